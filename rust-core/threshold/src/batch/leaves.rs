//! Walking the leaves of a batch in steps of bounded work, and what is done to each leaf.

use std::ops::Range;

use zeroize::Zeroizing;

use super::seeds::Seed;
use super::shape::{Node, Shape};
use crate::transcript::{Hash, Transcript};
use crate::{Result, ensure};

const STEP_BYTES: u32 = 1 << 20;
const STEP_LEAVES: u32 = 2048;

/// Where some consecutive records lie in a batch's payload.
pub struct Offsets {
    pub first_record: u32,
    /// The start of each record, and then the end of the last. Never decreasing.
    pub bounds: Vec<u32>,
}

impl Offsets {
    fn of_leaves(&self, shape: &Shape, leaves: Range<u32>) -> &[u32] {
        let records = shape.records_in(leaves);
        &self.bounds[(records.start - self.first_record) as usize
            ..=(records.end - self.first_record) as usize]
    }

    pub fn bytes_of(&self, shape: &Shape, leaves: Range<u32>) -> Range<u32> {
        let bounds = self.of_leaves(shape, leaves);
        bounds[0]..bounds[bounds.len() - 1]
    }

    /// Starts a leaf's commitment. Its records follow, as one field.
    pub fn begin_commitment(&self, shape: &Shape, leaf: u32, seed: &Seed) -> Transcript {
        let bounds = self.of_leaves(shape, leaf..leaf + 1);
        let mut commitment = Transcript::new("quorate/batch/leaf");
        commitment
            .bytes(seed)
            .value(&shape.position(Node::above(leaf, 0)))
            .value(bounds);
        commitment.begin_field(bounds[bounds.len() - 1] - bounds[0]);
        commitment
    }
}

/// A leaf's keystream. It depends on the commitment, so a repeated seed cannot repeat it.
pub struct Keystream(Zeroizing<blake3::OutputReader>);

impl Keystream {
    pub fn new(seed: &Seed, commitment: &Hash) -> Self {
        Self(
            Transcript::new("quorate/batch/keystream")
                .bytes(seed)
                .bytes(commitment)
                .reader(),
        )
    }

    pub fn apply(&mut self, piece: &mut [u8]) {
        let mut stream = Zeroizing::new(vec![0; piece.len()]);
        self.0.fill(&mut stream);
        crate::xor(piece, &stream);
    }
}

/// The part of one leaf that falls in a step.
pub struct Piece {
    pub leaf: u32,
    /// Within the step's bytes.
    pub bytes: Range<usize>,
    pub ends_leaf: bool,
}

pub struct Cursor {
    leaves: Range<u32>,
    offset: u32,
}

impl Cursor {
    pub fn new(shape: &Shape, offsets: &Offsets, leaves: Range<u32>) -> Self {
        Self {
            offset: offsets.bytes_of(shape, leaves.clone()).start,
            leaves,
        }
    }

    pub fn is_done(&self) -> bool {
        self.leaves.is_empty()
    }

    fn step_leaves(&self) -> Range<u32> {
        self.leaves.start..self.leaves.end.min(self.leaves.start + STEP_LEAVES)
    }

    /// How many payload bytes the next step takes, which is zero where records are empty.
    pub fn step_length(&self, shape: &Shape, offsets: &Offsets) -> Option<u32> {
        (!self.is_done())
            .then(|| STEP_BYTES.min(offsets.bytes_of(shape, self.step_leaves()).end - self.offset))
    }

    pub fn step(&mut self, shape: &Shape, offsets: &Offsets, length: usize) -> Result<Vec<Piece>> {
        ensure!(
            self.step_length(shape, offsets) == Some(length as u32),
            InvalidInput,
            "A batch step has the wrong length."
        );
        let (step_start, step_end) = (self.offset, self.offset + length as u32);
        let mut pieces = Vec::new();
        for leaf in self.step_leaves() {
            let leaf_end = offsets.bytes_of(shape, leaf..leaf + 1).end;
            let (end, ends_leaf) = (leaf_end.min(step_end), leaf_end <= step_end);
            let bytes = (self.offset - step_start) as usize..(end - step_start) as usize;
            pieces.push(Piece {
                leaf,
                bytes,
                ends_leaf,
            });
            self.offset = end;
            if !ends_leaf {
                break;
            }
            self.leaves.start += 1;
        }
        Ok(pieces)
    }
}
