//! A log's files as its store, or a dishonest author, could write them.

use std::sync::LazyLock;

use super::chain::Summaries;
use super::entries::Leaf;
use super::seal::hash_of_spans;
use super::{Chain, Draft, Entries, PAGE_BATCHES, Reading, Summary, journal};
use crate::encoding::encode;
use crate::fuzzing::group::{DEVICES, bench, results_of, signed_again};
use crate::fuzzing::{Target, canonical, fixed_rng, tagged, take};
use crate::header::{Label, SignedHeader};
use crate::layout::{Layout, Span};
use crate::quorum::Ask;

pub const LOGS: Target = Target {
    seeds,
    run,
    parsers: &[
        ("index", &[0]),
        ("page", &[1]),
        ("journal", &[2, 3]),
        ("batch", &[4]),
        ("leaf", &[5]),
    ],
};

const KEY: journal::JournalKey = [1; 32];
const WINDOW: Span = Span {
    earliest: 5,
    latest: 25,
};

fn entries() -> Entries {
    let mut entries = Entries::default();
    for time in [21, 3, 20, 12, 22, 40] {
        entries.push(time, &[time as u8]);
    }
    entries
}

static BATCH: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let chain = Chain::new(Label::default());
    let Draft { batch, payload } = Draft::new(&chain, &entries(), 2, 10, &mut fixed_rng()).unwrap();
    bench().seal(batch, payload.to_vec())
});

/// A chain of one batch.
static CHAIN: LazyLock<Chain> = LazyLock::new(|| {
    let mut chain = Chain::new(Label::default());
    chain.push(&DEVICES[0], &BATCH, BATCH.len() as u64).unwrap();
    chain
});

fn seeds() -> Vec<Vec<u8>> {
    let newest = SignedHeader::parse(&BATCH).unwrap().0;
    let summary = Summary {
        span: WINDOW,
        hash: [2; 32],
    };
    let index =
        |pages, recent| encode(&(1u8, &newest, vec![summary; pages], vec![summary; recent]));
    let frame = |offset| journal::frame(&KEY, offset, &entries(), &mut fixed_rng()).unwrap();
    let mut leaf = Leaf::default();
    leaf.numbers.push(0);
    leaf.entries.push(7, b"record");
    vec![
        tagged(0u8, &index(2, 1)),
        tagged(0u8, &index(0, PAGE_BATCHES - 1)),
        tagged((1u8, 0u16), &CHAIN.unfilled_page()),
        tagged(
            (2u8, 0u16),
            &[frame(0), frame(frame(0).len() as u32)].concat(),
        ),
        tagged(3u8, &encode(&entries())),
        tagged((4u8, WINDOW), &BATCH),
        tagged((5u8, WINDOW), &encode(&leaf)),
    ]
}

fn run(mut input: &[u8]) -> Option<()> {
    match take(&mut input)? {
        0u8 => index(input),
        1 => page(take(&mut input)?, input),
        2 => frames(take(&mut input)?, input),
        3 => frame_contents(input),
        4 => batch(take(&mut input)?, input),
        5 => leaf(take(&mut input)?, input),
        _ => None,
    }
}

fn index(bytes: &[u8]) -> Option<()> {
    let (version, rest) = bytes.split_first()?;
    let rest = signed_again(rest, |header, summaries| {
        if let Layout::LogBatch(_, link) = &mut header.layout
            && let Some(summaries) = canonical::<Summaries>(summaries)
        {
            (link.sequence, link.previous) = (summaries.count() as u32, summaries.hash());
        }
    })?;
    let bytes = tagged(version, &rest);
    let (chain, filled) = Chain::from_index(&DEVICES[0], Label::default(), &bytes).ok()?;
    assert_eq!(chain.index().unwrap(), bytes);
    let pages = chain.pages_in(WINDOW);
    let last = filled.unwrap_or_else(|| chain.unfilled_page());
    let batches = chain.batches_in(*pages.last()?, &last, WINDOW).ok()?;
    assert!(batches.iter().all(|(number, _)| *number < chain.count()));
    Some(())
}

fn page(number: u16, bytes: &[u8]) -> Option<()> {
    CHAIN.batches_in(number.into(), bytes, WINDOW).ok()?;
    assert_eq!(bytes, CHAIN.unfilled_page());
    Some(())
}

/// Without the key, nobody can add an entry.
fn frames(acknowledged: u16, bytes: &[u8]) -> Option<()> {
    let read = |salvage| journal::read(&KEY, bytes, acknowledged.into(), salvage);
    let salvaged = read(true).unwrap();
    assert!(
        salvaged
            .times
            .chunks(6)
            .all(|times| times == entries().times)
    );
    assert_eq!(read(false).ok()?, salvaged);
    Some(())
}

fn frame_contents(contents: &[u8]) -> Option<()> {
    let frame = journal::seal(&KEY, 0, contents, &mut fixed_rng()).unwrap();
    let entries = journal::read(&KEY, &frame, frame.len(), false).ok()?;
    assert_eq!(encode(&entries), contents);
    Draft::new(&CHAIN, &entries, 2, 10, &mut fixed_rng())
        .ok()
        .map(drop)
}

fn batch(window: Span, bytes: &[u8]) -> Option<()> {
    let bytes = signed_again(bytes, |header, mut annex| {
        if let Layout::LogBatch(size, link) = &mut header.layout {
            let spans: Vec<Span> = (0..size.count).map_while(|_| take(&mut annex)).collect();
            link.leaf_spans = hash_of_spans(&spans);
        }
    })?;
    _ = Chain::new(Label::default()).push(&DEVICES[0], &bytes, bytes.len() as u64);
    let hash = SignedHeader::parse(&bytes).unwrap().0.header.hash();
    let mut reading = Reading::new(0, &hash, &bytes, window).ok()??;
    let results = results_of(Ask::DecryptRanges(vec![reading.ask()]))?;
    reading.unlock(&results).unwrap();
    let found = loop {
        if let Some(found) = reading.step().ok()? {
            break found;
        }
    };
    assert!(
        entries()
            .iter()
            .filter(|(time, _)| window.has(*time))
            .eq(found.iter())
    );
    Some(())
}

fn leaf(span: Span, bytes: &[u8]) -> Option<()> {
    let leaf = Leaf::decode(bytes, span).ok()?;
    assert_eq!(encode(&leaf), bytes);
    assert_eq!(leaf.entries.iter().count(), leaf.numbers.len());
    Some(())
}
