//! The node table of a batch: for each stored level, from the leaves up, an entry for each node.
//!
//! An entry is the node's Merkle hash and, on a wrapped level, its wrapped seed and a check of that.
//! The check lets a reader who derived the seed notice damage to a wrapping that it did not need.

use std::ops::Range;

use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use super::seeds::Seed;
use super::shape::{Node, Shape};
use crate::transcript::{Hash, Transcript};

const HASH: Range<usize> = 0..32;
const SEED: Range<usize> = 32..64;
const CHECK: Range<usize> = 64..80;

#[derive(Clone, Copy, Default)]
struct Level {
    first_index: u32,
    offset: usize,
}

/// The entries that are needed to write or check some leaves: all of them, or a window on each level.
pub struct Table {
    shape: Shape,
    levels: Vec<Level>,
    /// While a batch is being sealed, these hold bare seeds.
    pub bytes: Zeroizing<Vec<u8>>,
    /// Where each level's window lies in the whole table.
    pub windows: Vec<Range<usize>>,
}

fn entry_size(shape: &Shape, height: u32) -> usize {
    if shape.is_wrapped(height) {
        CHECK.end
    } else {
        HASH.end
    }
}

fn wrapping_check(seed: &Seed, wrapped: &[u8]) -> [u8; 16] {
    *Transcript::new("quorate/batch/check")
        .bytes(seed)
        .bytes(wrapped)
        .secret()
}

impl Table {
    pub fn whole_size(shape: &Shape) -> usize {
        let level_size = |height| shape.width(height) as usize * entry_size(shape, height);
        shape.stored_heights().map(level_size).sum()
    }

    /// Each window holds the ancestors of `leaves`, and their siblings under the next stored level.
    /// `bytes` starts empty.
    pub fn around(shape: Shape, leaves: &Range<u32>) -> Self {
        let mut levels = vec![Level::default(); shape.height as usize + 1];
        let mut windows = Vec::new();
        let (mut offset, mut level_start) = (0, 0);
        for height in shape.stored_heights() {
            let next = shape
                .stored_heights()
                .find(|&other| other > height)
                .unwrap_or(height);
            let first_index = (leaves.start >> next) << (next - height);
            let end_index = shape
                .width(height)
                .min(leaves.end.div_ceil(1 << next) << (next - height));
            let byte = |index: u32| level_start + index as usize * entry_size(&shape, height);
            let window = byte(first_index)..byte(end_index);
            levels[height as usize] = Level {
                first_index,
                offset,
            };
            offset += window.len();
            level_start = byte(shape.width(height));
            windows.push(window);
        }
        Self {
            shape,
            levels,
            bytes: Zeroizing::default(),
            windows,
        }
    }

    fn locate(&self, node: Node, field: Range<usize>) -> Range<usize> {
        let level = self.levels[node.height as usize];
        let entry = level.offset
            + (node.index - level.first_index) as usize * entry_size(&self.shape, node.height);
        entry + field.start..entry + field.end
    }

    fn field(&self, node: Node, field: Range<usize>) -> [u8; 32] {
        self.bytes[self.locate(node, field)]
            .try_into()
            .expect("a 32-byte field")
    }

    fn set(&mut self, node: Node, field: Range<usize>, value: &[u8]) {
        let place = self.locate(node, field);
        self.bytes[place].copy_from_slice(value);
    }

    /// A node's Merkle hash, as stored or else from its nearest stored descendants.
    pub fn hash(&self, node: Node) -> Hash {
        if self.shape.is_stored(node.height) {
            self.field(node, HASH)
        } else {
            self.hash_of_children(node)
        }
    }

    pub fn hash_of_children(&self, node: Node) -> Hash {
        match self.shape.children(node) {
            (only, None) => self.hash(only),
            (left, Some(right)) => Transcript::new("quorate/batch/node")
                .value(&self.shape.position(node))
                .bytes(&self.hash(left))
                .bytes(&self.hash(right))
                .hash(),
        }
    }

    pub fn set_hash(&mut self, node: Node, hash: &Hash) {
        self.set(node, HASH, hash);
    }

    pub fn seed(&self, node: Node) -> Zeroizing<Seed> {
        Zeroizing::new(self.field(node, SEED))
    }

    pub fn set_bare_seed(&mut self, node: Node, seed: &Seed) {
        self.set(node, SEED, seed);
    }

    /// The seed field under a pad: the bare seed if it is wrapped, and the reverse.
    pub fn padded_seed(&self, node: Node, pad: &[u8]) -> Zeroizing<Seed> {
        let mut seed = self.seed(node);
        crate::xor(seed.as_mut(), pad);
        seed
    }

    pub fn wrap(&mut self, node: Node, pad: &[u8]) {
        let wrapped = self.padded_seed(node, pad);
        self.set(
            node,
            CHECK,
            &wrapping_check(&self.seed(node), wrapped.as_ref()),
        );
        self.set(node, SEED, wrapped.as_ref());
    }

    pub fn wraps(&self, node: Node, seed: &Seed) -> bool {
        let check = wrapping_check(seed, self.seed(node).as_ref());
        check.ct_eq(&self.bytes[self.locate(node, CHECK)]).into()
    }
}
