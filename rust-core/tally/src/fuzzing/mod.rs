//! The harness for this crate's parsers. docs/fuzzing.md is the manual.

mod committee;

use quorate_threshold::encoding::encode;
use quorate_threshold::fuzzing::{Target, canonical, pick, spliced, tagged, take, unchanged};
use quorate_threshold::keys::Scheme;
use quorate_threshold::tally_key::input_statement;

use crate::input::digest;
use crate::public_key::checksum;
use crate::register::Entry;
use crate::*;
use committee::{QUERIES, TALLIES, Tally, author, query};

pub const TALLY: Target = Target {
    seeds,
    run,
    parsers: &[
        ("key", &[0]),
        ("input", &[1]),
        ("request", &[2]),
        ("record", &[3]),
        ("message", &[4]),
        ("result", &[5]),
    ],
};

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for (number, tally) in (0u8..).zip(&*TALLIES) {
        let request = |task| tagged((2u8, number), &tally.request(task).encode());
        seeds.extend([
            tagged((0u8, number), &unchanged(tally.unchecked_public_key())),
            tagged((1u8, number), &unchanged(tally.unsigned_input())),
            request(query(Question::Sum)),
            request(Task::Enrol(vec![author().id()])),
        ]);
    }
    for (number, query) in (0u8..).zip(&*QUERIES) {
        seeds.push(tagged((2u8, query.tally), &query.request.encode()));
        seeds.push(tagged((5u8, number), &unchanged(&query.results[1])));
        // Many rounds are alike.
        let mut lengths = Vec::new();
        for (at, (_, message)) in (0u16..).zip(&query.heard) {
            if !lengths.contains(&message.len()) {
                lengths.push(message.len());
                seeds.push(tagged((4u8, number, at), &unchanged(message)));
            }
        }
    }
    let author = (TALLIES[0].key.id, author().id());
    let entries = vec![
        Entry::Used([1; 32], vec![[2; 16]]),
        Entry::Answered([1; 32]),
        Entry::Vouched(author, author.1),
        Entry::Enrolled(author),
        Entry::Revoked(author),
    ];
    seeds.push(tagged((3u8, 0u8), &encode(&(VERSION, entries))));
    seeds
}

fn run(mut input: &[u8]) -> Option<()> {
    let (format, number): (u8, u8) = take(&mut input)?;
    let (tally, query) = (pick(&*TALLIES, number), pick(&*QUERIES, number));
    match format {
        0 => public_key(&spliced(tally.unchecked_public_key(), input)?),
        1 => authored(tally, &spliced(tally.unsigned_input(), input)?),
        2 => request(tally, input),
        3 => record(tally, input),
        4 => {
            let at = usize::from(take::<u16>(&mut input)?);
            let mut heard = query.heard.clone();
            heard.get_mut(at)?.1 = spliced(&heard.get(at)?.1, input)?;
            query.answer_with(0, query.replay(heard)?)
        }
        5 => query.answer_with(1, spliced(&query.results[1], input)?),
        _ => None,
    }
}

fn public_key(unchecked: &[u8]) -> Option<()> {
    let key = PublicKey::decode(&[unchecked, &checksum(unchecked.get(1..)?)].concat()).ok()?;
    let (scheme, _, name, _) =
        canonical::<(Scheme, [u8; 16], String, Vec<u8>)>(&unchecked[1..]).unwrap();
    assert_eq!(
        (key.settings.scheme, key.settings.key_name()),
        (scheme, name)
    );
    committee::encrypt(&key, key.settings.max);
    Some(())
}

fn signed(unsigned: &[u8], settings: &Settings) -> Option<Vec<u8>> {
    let (header, ciphertext) = Header::read(unsigned).ok()?;
    assert_eq!(
        [&encode(&(VERSION, &header)), ciphertext].concat(),
        unsigned
    );
    let statement = input_statement(&digest(&header.hash(settings), ciphertext));
    Some([unsigned, &author().sign(&statement).0].concat())
}

fn authored(tally: &Tally, unsigned: &[u8]) -> Option<()> {
    let mut case = Case::new(
        &tally.key,
        tally.key.me,
        tally.request(query(Question::Sum)),
    )
    .unwrap();
    case.add(&signed(unsigned, &case.settings)?).ok()?;
    case.review(&tally.key, &Register::default()).ok().map(drop)
}

/// A program that is accepted must run. That takes a lattice key too long to search with.
fn request(tally: &Tally, bytes: &[u8]) -> Option<()> {
    let request = Request::decode(bytes).ok()?;
    assert_eq!(request.encode(), bytes);
    Case::new(&tally.key, tally.key.me, request.clone()).ok()?;
    if tally.key.scheme == Scheme::ElGamal
        && matches!(
            request.task,
            Task::Query {
                count: 1,
                slots: 1,
                ..
            }
        )
    {
        let (results, _) = tally.serve(&request);
        request
            .answer(&tally.key, &tally.key.roster.holders, &results)
            .unwrap();
    }
    Some(())
}

/// What a holder stores of another's record must load, and is no news the second time.
fn record(tally: &Tally, bytes: &[u8]) -> Option<()> {
    let (holders, mut register) = (&tally.key.roster.holders, Register::default());
    let is_read = Register::default().load(bytes).is_ok();
    for from in &holders[1..] {
        for stored in register.adopt(*from, bytes, holders, 2).ok()? {
            Register::default().load_copied(&stored).unwrap();
        }
    }
    assert!(is_read && canonical::<(u8, Vec<Entry>)>(bytes).is_some());
    assert_eq!(
        register.adopt(holders[1], bytes, holders, 2),
        Ok(Vec::new())
    );
    Some(())
}

quorate_threshold::mutation_tests! {
    tally: TALLY * 100,
}
