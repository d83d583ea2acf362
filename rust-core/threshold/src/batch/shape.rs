//! The shape that a batch's two trees share: RFC 6962's, for any number of leaves.
//!
//! Node `i` at height `h` spans leaves `i * 2^h` up to `(i + 1) * 2^h`, cut off at the last leaf.
//! A node with no right child is the same node as its left child: same position, seed and hash.

use std::iter::successors;
use std::ops::Range;

use borsh::BorshSerialize;

use crate::header::Header;
use crate::keys::Scheme;
use crate::layout::{BatchSize, Layout};
use crate::{Code, Result, ensure};

const MAX_RECORDS: u32 = 1 << 24;
pub const MAX_HEIGHT: u32 = 20;
/// A HiSE leaf carries a point for each level, so this many come to 125 MB.
const MAX_HISE_HEIGHT: u32 = 17;
/// Every third level is stored, which costs an author one pairing in seven more than leaves alone.
const STORED_LEVEL_STRIDE: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node {
    pub height: u32,
    pub index: u32,
}

impl Node {
    pub fn above(leaf: u32, height: u32) -> Self {
        Self {
            height,
            index: leaf >> height,
        }
    }

    pub fn first_leaf(self) -> u32 {
        self.index << self.height
    }
}

/// The records under a node. `end` is exclusive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, borsh::BorshDeserialize)]
pub struct Position {
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub scheme: Scheme,
    pub size: BatchSize,
    /// At least one: a batch of no records has one empty leaf.
    pub leaves: u32,
    pub height: u32,
}

impl Shape {
    pub fn new(scheme: Scheme, size: BatchSize) -> Result<Self> {
        let BatchSize { count, granularity } = size;
        ensure!(
            matches!(scheme, Scheme::KeyTree | Scheme::Atse | Scheme::Hise),
            InvalidInput,
            "That scheme is not one for batches."
        );
        ensure!(
            (1..=MAX_RECORDS).contains(&granularity),
            InvalidInput,
            "granularity must be from 1 to {MAX_RECORDS}, not {granularity}."
        );
        let leaves = count.div_ceil(granularity).max(1);
        let most = 1
            << if scheme == Scheme::Hise {
                MAX_HISE_HEIGHT
            } else {
                MAX_HEIGHT
            };
        ensure!(
            count <= MAX_RECORDS && leaves <= most,
            LimitExceeded,
            "A batch has at most {MAX_RECORDS} records in {most} leaves, and this one has {count} in {leaves}."
        );
        Ok(Self {
            scheme,
            size,
            leaves,
            height: leaves.next_power_of_two().ilog2(),
        })
    }

    pub fn of(header: &Header) -> Result<Self> {
        let size = header.layout.batch().ok_or(header.layout.misplaced())?;
        Self::new(header.scheme, size)
            .map_err(|_| Code::InvalidCiphertext.because("This batch's header is damaged."))
    }

    /// The bytes that follow a batch's signature: for each leaf, a log's times or HiSE's points.
    pub fn annex_size(&self, layout: Layout) -> usize {
        self.leaves as usize
            * match layout {
                Layout::LogBatch(..) => 16,
                Layout::HiseBatch(..) => super::hise::path_size(self),
                _ => 0,
            }
    }

    pub fn root(&self) -> Node {
        Node {
            height: self.height,
            index: 0,
        }
    }

    pub fn width(&self, height: u32) -> u32 {
        self.leaves.div_ceil(1 << height)
    }

    /// The first leaf past this node.
    pub fn end_leaf(&self, node: Node) -> u32 {
        self.leaves.min((node.index + 1) << node.height)
    }

    pub fn children(&self, node: Node) -> (Node, Option<Node>) {
        let child = |side| Node {
            height: node.height - 1,
            index: 2 * node.index + side,
        };
        (
            child(0),
            Some(child(1)).filter(|right| right.first_leaf() < self.leaves),
        )
    }

    pub fn records_in(&self, leaves: Range<u32>) -> Position {
        let record = |leaf: u32| self.size.count.min(leaf * self.size.granularity);
        Position {
            start: record(leaves.start),
            end: record(leaves.end),
        }
    }

    pub fn position(&self, node: Node) -> Position {
        self.records_in(node.first_leaf()..self.end_leaf(node))
    }

    /// The leaves that hold these records, of which there must be at least one.
    pub fn leaves_holding(&self, records: Position) -> Result<Range<u32>> {
        let (Position { start, end }, BatchSize { count, granularity }) = (records, self.size);
        ensure!(
            start < end && end <= count,
            InvalidInput,
            "Records {start} to {end} are not a range within this batch of {count}."
        );
        Ok(start / granularity..end.div_ceil(granularity))
    }

    pub fn is_stored(&self, height: u32) -> bool {
        height.is_multiple_of(STORED_LEVEL_STRIDE) || height == self.height
    }

    pub fn is_wrapped(&self, height: u32) -> bool {
        height == 0 || (self.scheme == Scheme::KeyTree && self.is_stored(height))
    }

    pub fn stored_heights(self) -> impl Iterator<Item = u32> {
        (0..=self.height).filter(move |&height| self.is_stored(height))
    }

    /// The stored nodes above `leaf`, lowest first, that a walk ending before `end` leaves behind there.
    pub fn stored_nodes_ending_with(self, leaf: u32, end: u32) -> impl Iterator<Item = Node> {
        let ancestors = self
            .stored_heights()
            .skip(1)
            .map(move |height| Node::above(leaf, height));
        ancestors.take_while(move |&node| self.end_leaf(node).min(end) == leaf + 1)
    }

    /// The fewest nodes that holders can open and that span exactly these leaves, from left to right.
    pub fn cover(self, leaves: Range<u32>) -> impl Iterator<Item = Node> + Clone {
        let widest_from = move |leaf: u32| {
            let heights = (0..=self.height.min(leaf.trailing_zeros())).rev();
            heights
                .map(|height| Node::above(leaf, height))
                .find(|&node| {
                    (self.is_wrapped(node.height) || self.scheme == Scheme::Hise)
                        && self.end_leaf(node) <= leaves.end
                })
        };
        let next = move |leaf| {
            (leaf < leaves.end).then(|| widest_from(leaf).expect("every leaf is wrapped"))
        };
        successors(next(leaves.start), move |&node| next(self.end_leaf(node)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cover_spans_exactly_its_range_in_few_nodes() {
        for count in [1, 2, 7, 8, 9, 64, 65, 100] {
            let shape = Shape::new(
                Scheme::KeyTree,
                BatchSize {
                    count,
                    granularity: 1,
                },
            )
            .unwrap();
            for start in 0..count {
                for end in start + 1..=count {
                    let cover = Vec::from_iter(shape.cover(start..end));
                    let positions = cover.iter().map(|&node| shape.position(node));
                    let records: Vec<_> = positions.flat_map(|at| at.start..at.end).collect();
                    assert_eq!(records, (start..end).collect::<Vec<_>>());
                    assert!(cover.len() as u32 <= 14 * shape.height.div_ceil(3).max(1));
                }
            }
            assert!(shape.cover(0..count).eq([shape.root()]));
        }
    }
}
