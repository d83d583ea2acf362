//! Messages, streams and batches. Whatever opens must be what was encrypted.

use std::ops::Range;

use super::group::{DEVICES, bench, results_of, signed_again};
use super::{Target, fixed_rng, tagged, take};
use crate::batch::{Located, Opening, Position};
use crate::dise::{self, Digest, Sealed};
use crate::header::Label;
use crate::jobs::block_on;
use crate::keys::Scheme;
use crate::quorum::{Ask, current_key};
use crate::stream::StreamCursor;

pub const CIPHERTEXTS: Target = Target {
    seeds,
    run,
    parsers: &[("message", &[0]), ("stream", &[1]), ("batch", &[2])],
};

const MESSAGE: &[u8] = b"a message";
/// Longer ranges would only slow the search.
const MOST_RECORDS: u32 = 64;

fn record(number: u32) -> Vec<u8> {
    vec![number as u8; number as usize % 3]
}

fn seeds() -> Vec<Vec<u8>> {
    let mut bench = bench();
    let mut seeds = vec![
        tagged(0u8, &bench.encrypt(&[MESSAGE])[0]),
        tagged(1u8, &stream()),
    ];
    for (scheme, granularity, count, start) in [
        (Scheme::KeyTree, 1, 10, 0),
        (Scheme::KeyTree, 3, 8, 4),
        (Scheme::Atse, 2, 5, 1),
        (Scheme::Hise, 2, 4, 2),
    ] {
        let records: Vec<_> = (0..count).map(record).collect();
        let batch = bench.encrypt_batch(scheme, granularity, &records);
        let wanted = Position { start, end: count };
        seeds.push(tagged((2u8, batch.len() as u64, wanted), &batch));
    }
    seeds
}

/// Three empty parts. Reading a part needs no key, so they have none.
fn stream() -> Vec<u8> {
    let (author, mut cursor) = (&DEVICES[0], StreamCursor::default());
    let key = current_key(author, Scheme::Dise, "default").unwrap();
    let part = |is_last| {
        let (label, digest) = (Label::new("film".into()), Digest::new([0; 32], 0));
        let draft = dise::Draft::new(label.unwrap(), &digest.unwrap(), &mut fixed_rng());
        let mut header = draft.header(key, author.me(), [0; 32]);
        cursor.chain(std::slice::from_mut(&mut header), is_last);
        cursor.advance(&header);
        draft.seal(header, &[], author.device_key()).0
    };
    [false, false, true].map(part).concat()
}

fn run(mut input: &[u8]) -> Option<()> {
    match take(&mut input)? {
        0u8 => message(&signed_again(input, |_, _| {})?),
        1 => parts(input),
        2 => {
            let (size, wanted) = take(&mut input)?;
            batch(&signed_again(input, |_, _| {})?, size, wanted)
        }
        _ => None,
    }
}

fn message(bytes: &[u8]) -> Option<()> {
    crate::inspect(&DEVICES[0], bytes, bytes.len() as u64).ok()?;
    let opened = bench().decrypt(&[bytes.to_vec()]).ok()?;
    assert_eq!(opened, [MESSAGE]);
    Some(())
}

fn parts(mut stream: &[u8]) -> Option<()> {
    let mut cursor = StreamCursor::default();
    while !stream.is_empty() {
        let Sealed { size, .. } = cursor.read(stream).ok()?;
        stream = stream.get(size as usize..)?;
    }
    cursor.has_ended().then_some(())
}

/// The file has `size` bytes, and is zeros after `start`. So a short input can be a huge batch.
fn batch(start: &[u8], size: u64, wanted: Position) -> Option<()> {
    let read = |part: Range<usize>| {
        assert!(part.start <= part.end && part.end as u64 <= size);
        part.map(|at| start.get(at).copied().unwrap_or(0))
    };
    crate::inspect(&DEVICES[0], start, size).ok()?;
    let batch = Located::parse(start, size).ok()?.outside_any_log().ok()?;
    let parts = batch.index_parts(wanted).ok()?;
    let whole = batch
        .shape
        .records_in(batch.shape.leaves_holding(wanted).ok()?);
    if whole.end - whole.start > MOST_RECORDS {
        return None;
    }
    let index: Vec<u8> = parts.into_iter().flat_map(read).collect();
    let mut opening = Opening::new(&batch, wanted, &index, &[]).ok()?;
    let results = results_of(Ask::DecryptRanges(vec![(batch.signed, opening.range())]))?;
    opening.unlock(&block_on(opening.pads(&results).unwrap()).ok()?);

    let (mut at, mut opened) = (
        batch.payload_start + opening.bounds()[0] as usize,
        Vec::new(),
    );
    while let Some(length) = opening.step_length() {
        let mut step: Vec<u8> = read(at..at + length as usize).collect();
        opening.decrypt(&mut step).ok()?;
        at += step.len();
        opened.extend(step);
    }
    let records: Vec<_> = (whole.start..whole.end).map(record).collect();
    let lengths = opening
        .bounds()
        .windows(2)
        .map(|pair| (pair[1] - pair[0]) as usize);
    assert!(opened == records.concat() && lengths.eq(records.iter().map(Vec::len)));
    Some(())
}
