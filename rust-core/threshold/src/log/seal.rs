//! From a journal's entries to the next batch of a log.

use zeroize::Zeroizing;

use super::chain::Chain;
use super::entries::{Entries, Leaf};
use crate::encoding::encode;
use crate::keys::Scheme;
use crate::layout::{LogLink, Span};
use crate::transcript::{Hash, Transcript};
use crate::{Code, Result, Rng, batch, ensure};

pub const MAX_BATCH_ENTRIES: usize = 1 << 16;
/// Of records. One record may have as much.
pub const MAX_BATCH_BYTES: usize = 4 << 20;

pub(super) fn hash_of_spans(spans: &[Span]) -> Hash {
    Transcript::new("quorate/log/spans").value(spans).hash()
}

/// A batch to be made, and its records: the encoded leaves, end to end.
pub struct Draft {
    pub batch: batch::Draft,
    pub payload: Zeroizing<Vec<u8>>,
}

impl Draft {
    /// A leaf has at most `granularity` entries, all between two multiples of `resolution`.
    pub fn new(
        chain: &Chain,
        entries: &Entries,
        granularity: u32,
        resolution: u32,
        rng: &mut Rng,
    ) -> Result<Self> {
        ensure!(
            granularity > 0 && resolution > 0,
            InvalidInput,
            "granularity and resolution must be at least 1."
        );
        // Leaves of one entry can be granted at any millisecond.
        let resolution = if granularity == 1 { 1 } else { resolution };
        let mut sorted: Vec<_> = entries.iter().zip(0..).collect();
        sorted.sort_unstable_by_key(|&((time, _), number)| (time, number));

        let bucket = |time: i64| time.div_euclid(resolution.into());
        let buckets = sorted.chunk_by(|((a, _), _), ((b, _), _)| bucket(*a) == bucket(*b));
        let (mut payload, mut lengths, mut spans) =
            (Zeroizing::new(Vec::new()), Vec::new(), Vec::new());
        for members in buckets.flat_map(|bucket| bucket.chunks(granularity as usize)) {
            let mut leaf = Leaf::default();
            for &((time, record), number) in members {
                leaf.numbers.push(number);
                leaf.entries.push(time, record);
            }
            let encoded = encode(&leaf);
            payload.extend_from_slice(&encoded);
            lengths.push(encoded.len() as u32);
            spans.push(Span {
                earliest: members[0].0.0,
                latest: members[members.len() - 1].0.0,
            });
        }

        let span = spans.iter().copied().reduce(Span::join);
        let link = LogLink {
            sequence: chain.count() as u32,
            previous: chain.hash(),
            span: span
                .ok_or(Code::InvalidInput.because("A log's batch needs at least one entry."))?,
            leaf_spans: hash_of_spans(&spans),
            resolution,
        };
        let batch = batch::Draft::new(Scheme::KeyTree, chain.name.clone(), 1, &lengths, rng)?;
        Ok(Self {
            batch: batch.in_log(link, spans),
            payload,
        })
    }
}
