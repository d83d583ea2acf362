//! A member's requests to a holder, a holder's answers, and the permits of readers.

use std::sync::LazyLock;

use super::group::{DEVICES, READER, bench, key_of, signed};
use super::{Target, canonical, fixed_rng, pick, tagged, take};
use crate::batch::Position;
use crate::encoding::encode;
use crate::grants::{Grant, Grants, Permit, Scope};
use crate::header::{Header, Label, SignedHeader};
use crate::jobs::Bytes;
use crate::keys::Scheme;
use crate::layout::{BatchSize, Layout, LogLink, Span};
use crate::quorum::harness::NOW;
use crate::quorum::{Ask, Inquiry, RangeAsk, Round, current_key};
use crate::transcript::Hash;

pub const REQUESTS: Target = Target {
    seeds,
    run,
    parsers: &[
        ("request", &[0]),
        ("answer", &[1]),
        ("permit", &[2]),
        ("grants", &[3]),
    ],
};

/// An honest request of one part, the other holder's answer, and what that gives.
struct Exchange {
    ask: Ask,
    answer: Vec<u8>,
    results: Vec<Bytes>,
}

fn asks() -> Vec<Ask> {
    let key = |scheme| current_key(&DEVICES[0], scheme, "default").unwrap();
    let freshness = bench().fresh();
    let (size, span) = (
        BatchSize {
            count: 9,
            granularity: 1,
        },
        Span {
            earliest: 1,
            latest: 9,
        },
    );
    let link = LogLink {
        sequence: 0,
        previous: [0; 32],
        resolution: 1,
        span,
        leaf_spans: [0; 32],
    };
    let [message, tree, atse, hise, log] = [
        (Scheme::Dise, Layout::Message),
        (Scheme::KeyTree, Layout::Batch(size)),
        (Scheme::Atse, Layout::Batch(size)),
        (
            Scheme::Hise,
            Layout::HiseBatch(size, key(Scheme::HiseNodes)),
        ),
        (Scheme::KeyTree, Layout::LogBatch(size, link)),
    ]
    .map(|(scheme, layout)| Header {
        scheme,
        key: key(scheme),
        author: DEVICES[0].me(),
        freshness: freshness.hash(),
        commitment: [0; 32],
        length: 9,
        layout,
        label: Label::default(),
    });
    let records = Position { start: 8, end: 9 };
    let encrypt = |headers: &[Header]| Ask::Encrypt {
        freshness: freshness.clone(),
        headers: headers.to_vec(),
    };
    let open = |header: &Header, times| {
        Ask::DecryptRanges(vec![(signed(header.clone()), RangeAsk { records, times })])
    };
    let grant = |scope| {
        Ask::Grant(Box::new(Grant {
            reader: DEVICES[READER].me(),
            expires: 1,
            scope,
        }))
    };
    vec![
        grant(Scope::Labels(Label::default())),
        grant(Scope::Records(Box::new(signed(tree.clone())), records)),
        grant(Scope::Log {
            name: Label::default(),
            author: Some(log.author),
            window: span,
        }),
        open(&tree, Vec::new()),
        open(&atse, Vec::new()),
        open(&hise, Vec::new()),
        open(&log, vec![span]),
        Ask::Decrypt(vec![signed(message.clone()); 2]),
        Ask::Sign {
            key: key(Scheme::Bls),
            message: b"text".to_vec(),
        },
        encrypt(&[message.clone(), message]),
        encrypt(&[tree]),
        encrypt(&[hise]),
    ]
}

static EXCHANGES: LazyLock<Vec<Exchange>> = LazyLock::new(|| {
    let exchange = |ask: Ask| {
        let answer = bench().answers_to(ask.clone()).unwrap().remove(0);
        let results = results_with(&ask, &answer).unwrap();
        Exchange {
            ask,
            answer,
            results,
        }
    };
    asks().into_iter().map(exchange).collect()
});

fn permits() -> impl Iterator<Item = &'static [u8]> {
    let grants = EXCHANGES
        .iter()
        .filter(|it| matches!(it.ask, Ask::Grant(_)));
    grants.map(|exchange| &exchange.results[0][..])
}

static GRANTS: LazyLock<Grants> = LazyLock::new(|| {
    let mut grants = Grants::default();
    permits().for_each(|permit| assert!(grants.add(&DEVICES[1], permit, 0).unwrap()));
    grants
});

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = vec![tagged(3u8, &GRANTS.store())];
    seeds.extend(permits().map(|permit| tagged(2u8, permit)));
    for (number, Exchange { ask, answer, .. }) in (0u8..).zip(&*EXCHANGES) {
        let is_opening = matches!(ask, Ask::Decrypt(_) | Ask::DecryptRanges(_));
        let from = if is_opening { READER as u8 } else { 0 };
        seeds.push(tagged((0u8, from, DEVICES[0].epoch().hash()), &encode(ask)));
        seeds.push(tagged((1u8, number), answer));
    }
    seeds
}

fn run(mut input: &[u8]) -> Option<()> {
    match take(&mut input)? {
        0u8 => request(take(&mut input)?, input),
        1 => {
            let exchange = pick(&EXCHANGES, take::<u8>(&mut input)?);
            assert!(results_with(&exchange.ask, input)? == exchange.results);
            Some(())
        }
        2 => permit(input),
        3 => {
            let grants = Grants::load(input).ok()?;
            assert_eq!(grants.store(), input);
            consult(&grants);
            Some(())
        }
        _ => None,
    }
}

fn request(from: u8, bytes: &[u8]) -> Option<()> {
    let (epoch, mut ask): (Hash, Ask) = canonical(bytes)?;
    let sign = |old: &mut SignedHeader| *old = signed(old.header.clone());
    match &mut ask {
        Ask::Encrypt { freshness, headers } => {
            headers
                .iter_mut()
                .for_each(|it| it.freshness = freshness.hash());
        }
        Ask::Decrypt(headers) => headers.iter_mut().for_each(sign),
        Ask::DecryptRanges(ranges) => ranges.iter_mut().for_each(|(batch, _)| sign(batch)),
        Ask::Grant(grant) => {
            if let Scope::Records(batch, _) = &mut grant.scope {
                sign(batch);
            }
        }
        Ask::Sign { .. } => {}
    }
    let (holder, from, booth) = (
        &DEVICES[1],
        pick(&DEVICES, from).me(),
        &mut bench().booths[1],
    );
    let bytes = encode(&(epoch, ask));
    let mut inquiry = Inquiry::admit(holder, from, &bytes, booth, &GRANTS, NOW).ok()?;
    while !inquiry.verify_authors().ok()? {}
    inquiry.subject();
    let last_part = inquiry.part_count() - 1;
    inquiry.answer(holder, last_part, &mut fixed_rng()).unwrap();
    Some(())
}

/// An answer either finishes the round or names its sender.
fn results_with(ask: &Ask, answer: &[u8]) -> Option<Vec<Bytes>> {
    let (me, holder) = (&DEVICES[0], DEVICES[1].me());
    let mut round = Round::new(me, ask.clone()).unwrap();
    let liars = round.accept(me, holder, 0, answer).unwrap();
    assert_eq!(round.outputs().is_err(), liars == [holder]);
    round.outputs().ok().map(Vec::from)
}

fn permit(bytes: &[u8]) -> Option<()> {
    let mut permit: Permit = canonical(bytes)?;
    let statement = permit.grant.statement(DEVICES[0].epoch());
    for (signer, signature) in permit.signatures.iter_mut() {
        *signature = key_of(signer).sign(&statement);
    }
    let mut grants = Grants::default();
    let is_new = grants.add(&DEVICES[1], &encode(&permit), 0).ok()?;
    consult(&Grants::load(&grants.store()).unwrap());
    is_new.then_some(())
}

fn consult(grants: &Grants) {
    for Exchange { ask, .. } in &*EXCHANGES {
        _ = grants.require(&DEVICES[1], DEVICES[READER].me(), ask, 0);
    }
}
