//! The hash under the gates and the input commitments: keyed BLAKE3 of one block, four at a time.
//!
//! Half-gates need a tweakable, circular correlation robust hash, which a random oracle is. The block
//! is the label, the tweak and a byte for the use, so no two of these share an input. The key is public
//! and new for each garbling, so work against one garbled circuit is of no use against another.

use blake3::IncrementCounter;
use blake3::platform::{Platform, words_from_le_bytes_32};
use quorate_threshold::transcript::Hash;
use zeroize::Zeroize;

use super::Label;

pub type Commitment = [u8; 32];

// The flags of BLAKE3's specification.
const CHUNK_START: u8 = 1;
const CHUNK_END: u8 = 2;
const ROOT: u8 = 8;
const KEYED_HASH: u8 = 16;

#[derive(Clone, Copy)]
enum Use {
    Gate = 0,
    Commitment = 1,
}

pub struct LabelHash {
    platform: Platform,
    key: [u32; 8],
    blocks: [[u8; 64]; 4],
    digests: [[u8; 32]; 4],
}

impl LabelHash {
    pub fn new(key: &Hash) -> Self {
        Self {
            platform: Platform::detect(),
            key: words_from_le_bytes_32(key),
            blocks: [[0; 64]; 4],
            digests: [[0; 32]; 4],
        }
    }

    #[inline(always)]
    pub fn pads(&mut self, labels: [Label; 4], tweaks: [u64; 4]) -> [Label; 4] {
        self.hash(Use::Gate, labels, tweaks);
        std::array::from_fn(|at| Label::from_le_bytes(self.digests[at].as_chunks().0[0]))
    }

    /// Commits to each label, as one of the input wire with the number beside it.
    pub fn commitments(&mut self, labels: impl Iterator<Item = (Label, u64)>) -> Vec<Commitment> {
        let mut labels = labels.fuse();
        let mut commitments = Vec::new();
        loop {
            let batch: [_; 4] = std::array::from_fn(|_| labels.next());
            let count = batch.iter().flatten().count();
            if count == 0 {
                return commitments;
            }
            let batch = batch.map(Option::unwrap_or_default);
            self.hash(
                Use::Commitment,
                batch.map(|each| each.0),
                batch.map(|each| each.1),
            );
            commitments.extend_from_slice(&self.digests[..count]);
        }
    }

    #[inline(always)]
    fn hash(&mut self, purpose: Use, labels: [Label; 4], tweaks: [u64; 4]) {
        for (at, block) in self.blocks.iter_mut().enumerate() {
            block[..16].copy_from_slice(&labels[at].to_le_bytes());
            block[16..24].copy_from_slice(&tweaks[at].to_le_bytes());
            block[24] = purpose as u8;
        }
        self.platform.hash_many(
            &self.blocks.each_ref(),
            &self.key,
            0,
            IncrementCounter::No,
            KEYED_HASH,
            CHUNK_START,
            CHUNK_END | ROOT,
            self.digests.as_flattened_mut(),
        );
    }
}

impl Drop for LabelHash {
    fn drop(&mut self) {
        self.blocks.zeroize();
        self.digests.zeroize();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn plain(key: &Hash, purpose: u8, label: Label, tweak: u64) -> Hash {
        let block = [
            &label.to_le_bytes()[..],
            &tweak.to_le_bytes(),
            &[purpose],
            &[0; 39],
        ]
        .concat();
        blake3::keyed_hash(key, &block).into()
    }

    proptest! {
        #[test]
        fn is_standard_keyed_blake3(key: Hash, labels: [Label; 4], tweaks: [u64; 4], count in 0..10usize) {
            let mut hash = LabelHash::new(&key);
            for (at, pad) in hash.pads(labels, tweaks).iter().enumerate() {
                prop_assert_eq!(&pad.to_le_bytes(), &plain(&key, 0, labels[at], tweaks[at])[..16]);
            }
            let items = labels.into_iter().zip(tweaks).cycle().take(count);
            let expected: Vec<_> = items.clone().map(|(label, wire)| plain(&key, 1, label, wire)).collect();
            prop_assert_eq!(hash.commitments(items), expected);
        }
    }
}
