//! What works without a group: the shares and messages of [`dprf`], BLS, and workers' jobs.

use std::sync::LazyLock;

use group::{Group as _, GroupEncoding};
use quorate_curve::{G1, G2};

use super::group::{DEVICES, signed};
use super::{Target, fixed_rng, pick, tagged, take};
use crate::Result;
use crate::batch::{Draft, Located, Opening, Position};
use crate::bls::{Group, Scheme, Shares, Suite};
use crate::dprf::{self, Job, Kind, Party, party::checksum};
use crate::encoding::encode;
use crate::header::Label;
use crate::jobs::{self, Bytes, Jobs, Offer, Step, Work, block_on};
use crate::keys::{self, bls_key_from_bytes};

pub const SHARES: Target = Target {
    seeds,
    run,
    parsers: &[
        ("share", &[0]),
        ("request", &[1]),
        ("answer", &[2]),
        ("ciphertext", &[3]),
        ("bls", &[4, 5, 6]),
        ("job", &[7]),
    ],
};

const MESSAGE: &[u8] = b"a message";
const SECRET: [u8; 32] = [7; 32];
const ENCRYPT: u8 = 0;
const DECRYPT: u8 = 1;

/// For each function, the shares of a 2-of-3 key.
static DEALT: LazyLock<[Vec<Bytes>; 4]> = LazyLock::new(|| {
    let kinds = [Kind::Pedersen, Kind::Equality, Kind::Ddh, Kind::Symmetric];
    kinds.map(|kind| dprf::deal(kind, 2, 3, &mut fixed_rng()).unwrap())
});

thread_local! {
    static PARTIES: [[Party; 2]; 4] = DEALT.each_ref().map(|shares| [0, 1].map(|at| Party::load(&shares[at]).unwrap()));
}

fn encrypting(party: &Party, helpers: &[u8]) -> Job {
    let (messages, rng) = ((MESSAGE, &[MESSAGE.len() as u32][..]), &mut fixed_rng());
    block_on(async |jobs| Job::encrypt(party, helpers, &[], messages, rng, jobs).await).unwrap()
}

fn answer(party: &Party, request: &[u8], from: u8, agreed: u8) -> Option<Bytes> {
    block_on(async |jobs| {
        party
            .answer(request, from, agreed, &mut fixed_rng(), jobs)
            .await
    })
    .ok()
}

fn finish(job: &Job, answer: &[u8]) -> Option<Bytes> {
    block_on(async |jobs| job.finish(vec![(2, answer)], jobs).await).ok()
}

fn scheme(number: u8) -> Scheme {
    Scheme {
        signatures: *pick(&[Group::G1, Group::G2], number),
        suite: Suite::Pop,
        roots: number & 2 != 0,
    }
}

/// The size of a sharing, and its partials' indexes, signatures and keys.
type Partials = (u32, Vec<u32>, Vec<u8>, Vec<u8>);

fn partials(scheme: Scheme) -> Partials {
    let dealt = scheme.split(&SECRET, 2, 4, &mut fixed_rng()).unwrap();
    let shares = dealt
        .chunks(dealt.len() / 4)
        .map(|share| share.split_at(32));
    let signatures = shares
        .clone()
        .flat_map(|(share, _)| scheme.sign(share, MESSAGE).unwrap());
    let keys = shares.flat_map(|(_, key)| key.to_vec());
    (4, vec![1, 2, 3, 4], signatures.collect(), keys.collect())
}

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for (number, [party, helper]) in (0u8..).zip(PARTIES.with(Clone::clone)) {
        let share = &DEALT[usize::from(number)][0];
        let job = encrypting(&party, &[2]);
        let answer = answer(&helper, &job.request(), 1, ENCRYPT).unwrap();
        let (scheme, ciphertext) = (scheme(number), finish(&job, &answer).unwrap());
        let (key, signature) = (scheme.public_key(&SECRET), scheme.sign(&SECRET, MESSAGE));
        seeds.extend([
            tagged((0u8, number), &share[..share.len() - 16]),
            tagged((1u8, number, 1u8, ENCRYPT), &job.request()),
            tagged((2u8, number), &answer),
            tagged((3u8, number, vec![ciphertext.len() as u32]), &ciphertext),
            tagged((4u8, number, key.unwrap()), &signature.unwrap()),
            tagged((5u8, number), &encode(&partials(scheme))),
        ]);
    }
    seeds.push(tagged((6u8, 0u8), &SECRET));
    seeds.extend(sample_jobs().iter().map(|job| tagged((7u8, 0u8), job)));
    seeds
}

/// Runs a computation, and keeps the jobs that it hands out.
fn recorded<T>(samples: &mut Vec<Bytes>, body: impl AsyncFnOnce(&Jobs) -> Result<T>) -> T {
    let mut work = Work::new(body);
    loop {
        match work
            .step(Offer::Worker {
                cost: 1e6,
                workers: 1,
            })
            .unwrap()
        {
            Step::Job { id, bytes } => {
                work.deliver(id, Some(jobs::run(&bytes).unwrap()));
                samples.push(bytes);
            }
            Step::Done(output) => return output,
            Step::Again | Step::Wait => {}
        }
    }
}

fn sample_jobs() -> Vec<Bytes> {
    let (g1, g2) = (G1::generator().to_bytes().0, G2::generator().to_bytes().0);
    let mut samples = Vec::new();
    // One bad partial makes an aggregation hand out its every kind of job.
    let mut partials = partials(scheme(0));
    partials.2[..48].copy_from_slice(&g1);
    recorded(&mut samples, async |jobs| {
        aggregate(scheme(0), &partials, jobs).await
    });

    let [_, hise] =
        [(keys::Scheme::Atse, &g2[..]), (keys::Scheme::Hise, &g1)].map(|(scheme, result)| {
            let draft = Draft::new(scheme, Label::default(), 1, &[0; 2], &mut fixed_rng()).unwrap();
            let mut draft = draft.under_keys_named(&DEVICES[0], "default").unwrap();
            draft
                .commit(&[])
                .and_then(|()| draft.encrypt(&mut []))
                .unwrap();
            let header = signed(draft.header(keys::KeyId([0; 16]), DEVICES[0].me(), [0; 32]));
            recorded(&mut samples, async |jobs| {
                draft.wrap(header, result, jobs).await
            })
        });
    let (batch, first) = (
        Located::parse(&hise, hise.len() as u64).unwrap(),
        Position { start: 0, end: 1 },
    );
    let index = batch
        .index_parts(first)
        .unwrap()
        .into_iter()
        .flat_map(|part| hise[part].to_vec());
    let opening = Opening::new(&batch, first, &index.collect::<Vec<_>>(), &[]).unwrap();
    recorded(
        &mut samples,
        opening.pads(&[[&g1[..], &g2].concat().into()]).unwrap(),
    );
    samples
}

fn run(mut input: &[u8]) -> Option<()> {
    let (format, number): (u8, u8) = take(&mut input)?;
    let [party, helper] = PARTIES.with(|parties| pick(parties, number).clone());
    match format {
        0 => share(input),
        1 => {
            let (from, agreed) = take(&mut input)?;
            answer(&helper, input, from, agreed).map(drop)
        }
        2 => finish(&encrypting(&party, &[2]), input).map(drop),
        3 => {
            let lengths = take(&mut input)?;
            let job = Job::decrypt(&party, &[2], &[], input.to_vec().into(), lengths).ok()?;
            let opened = finish(&job, &answer(&helper, &job.request(), 1, DECRYPT).unwrap())?;
            assert!(opened.chunks(MESSAGE.len()).all(|each| each == MESSAGE));
            Some(())
        }
        4 => {
            let key: Vec<u8> = take(&mut input)?;
            scheme(number).verify(&key, MESSAGE, input).then_some(())
        }
        5 => combine(scheme(number), &borsh::from_slice(input).ok()?),
        6 => {
            let is_key = bls_key_from_bytes(input).is_ok();
            assert_eq!(scheme(number).public_key(input).is_ok(), is_key);
            is_key.then_some(())
        }
        7 => jobs::run(input).ok().map(drop),
        _ => None,
    }
}

/// A share that loads can answer its own request.
fn share(body: &[u8]) -> Option<()> {
    let party = Party::load(&[body, &checksum(body)].concat()).ok()?;
    let seat = party.seat;
    let others = (1..=seat.size).filter(|&index| index != seat.index);
    let helpers: Vec<u8> = others.take(usize::from(seat.threshold) - 1).collect();
    answer(
        &party,
        &encrypting(&party, &helpers).request(),
        seat.index,
        ENCRYPT,
    )
    .unwrap();
    Some(())
}

async fn aggregate(scheme: Scheme, partials: &Partials, jobs: &Jobs) -> Result<Vec<u8>> {
    let (size, indexes, signatures, keys) = partials;
    let mut shares = Shares::new(scheme, 2, *size, indexes.len())?;
    shares.push(indexes, signatures, keys)?;
    let (key, rng) = (scheme.public_key(&SECRET)?, &mut fixed_rng());
    Ok(shares.aggregate(jobs, &key, MESSAGE, rng).await?.signature)
}

fn combine(scheme: Scheme, partials: &Partials) -> Option<()> {
    let (size, indexes, _, keys) = partials;
    _ = block_on(async |jobs| {
        let mut shares = Shares::new(scheme, 2, *size, indexes.len())?;
        shares.push(indexes, keys, &[])?;
        shares.recover_public_key(jobs, &mut fixed_rng()).await
    });
    let signature = block_on(async |jobs| aggregate(scheme, partials, jobs).await).ok()?;
    assert_eq!(signature, scheme.sign(&SECRET, MESSAGE).unwrap());
    Some(())
}
