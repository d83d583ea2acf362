//! Opening a range of a batch. The work, and the bytes read, are in proportion to the range.

use std::ops::Range;

use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use super::hise;
use super::leaves::{Cursor, Keystream, Offsets};
use super::pads::{Pad, Place, pad};
use super::seeds::SeedPath;
use super::shape::{Node, Position, Shape};
use super::table::Table;
use crate::header::{SignedHeader, check_size};
use crate::jobs::{Bytes, Jobs};
use crate::keys::Scheme;
use crate::layout::{Layout, Span};
use crate::quorum::RangeAsk;
use crate::transcript::{Hash, Transcript};
use crate::{Code, Error, Result, ensure};

pub(crate) fn damaged() -> Error {
    Code::InvalidCiphertext.because("This batch is damaged within the range that was asked for.")
}

/// A batch whose header has been read, and whose size agrees with it.
#[derive(Clone)]
pub struct Located {
    pub signed: SignedHeader,
    pub shape: Shape,
    pub annex: Range<usize>,
    table_start: usize,
    pub payload_start: usize,
}

impl Located {
    /// `start` is the beginning of a batch that has `size` bytes in all.
    pub fn parse(start: &[u8], size: u64) -> Result<Self> {
        let (signed, rest) = SignedHeader::parse(start)?;
        let shape = Shape::of(&signed.header)?;
        let annex_start = start.len() - rest.len();
        let annex = annex_start..annex_start + shape.annex_size(signed.header.layout);
        let table_start = annex.end + 4 * shape.size.count as usize;
        let payload_start = table_start + Table::whole_size(&shape);
        check_size(size, payload_start as u64 + u64::from(signed.header.length))?;
        Ok(Self {
            signed,
            shape,
            annex,
            table_start,
            payload_start,
        })
    }

    pub fn outside_any_log(self) -> Result<Self> {
        match self.signed.header.layout {
            layout @ Layout::LogBatch(..) => Err(layout.misplaced()),
            _ => Ok(self),
        }
    }

    /// The parts of the batch that [`Opening::new`] needs, concatenated, to open these records.
    pub fn index_parts(&self, records: Position) -> Result<Vec<Range<usize>>> {
        let leaves = self.shape.leaves_holding(records)?;
        let whole = self.shape.records_in(leaves.clone());
        let end_of = |record: u32| self.annex.end + 4 * record as usize;
        let ends = end_of(whole.start.saturating_sub(1))..end_of(whole.end);
        let windows = Table::around(self.shape, &leaves).windows.into_iter();
        let windows =
            windows.map(|window| self.table_start + window.start..self.table_start + window.end);
        let path_size = if self.shape.scheme == Scheme::Hise {
            hise::path_size(&self.shape)
        } else {
            0
        };
        let path_of = |leaf: u32| self.annex.start + path_size * leaf as usize;
        Ok([ends, path_of(leaves.start)..path_of(leaves.end)]
            .into_iter()
            .chain(windows)
            .collect())
    }
}

/// Decrypts the leaves that hold some records. Nothing is authentic until the last step succeeds.
pub struct Opening {
    shape: Shape,
    header_hash: Hash,
    root: Hash,
    leaves: Range<u32>,
    offsets: Offsets,
    table: Table,
    cover: Vec<(Node, Place)>,
    /// HiSE's points, for each leaf.
    paths: Vec<u8>,
    /// The wrapped nodes that are still to come, last first, and their pads.
    pads: Vec<(Node, Pad)>,
    path: SeedPath,
    cursor: Cursor,
    leaf: Option<(Keystream, Transcript)>,
}

impl Opening {
    /// `leaf_spans` are those of a log's batch, already checked against its header.
    pub fn new(
        batch: &Located,
        records: Position,
        index: &[u8],
        leaf_spans: &[Span],
    ) -> Result<Self> {
        let (shape, header) = (batch.shape, &batch.signed.header);
        let parts = batch.index_parts(records)?;
        check_size(
            index.len() as u64,
            parts.iter().map(|part| part.len() as u64).sum(),
        )?;
        let (ends, rest) = index.split_at(parts[0].len());
        let (paths, entries) = rest.split_at(parts[1].len());

        let leaves = shape.leaves_holding(records)?;
        let whole = shape.records_in(leaves.clone());
        let ends = ends
            .as_chunks()
            .0
            .iter()
            .map(|&end| u32::from_le_bytes(end));
        let bounds: Vec<u32> = (whole.start == 0)
            .then_some(0)
            .into_iter()
            .chain(ends)
            .collect();
        let last = bounds[bounds.len() - 1];
        if !bounds.is_sorted()
            || last > header.length
            || (whole.end == shape.size.count && last != header.length)
        {
            return Err(damaged());
        }
        let offsets = Offsets {
            first_record: whole.start,
            bounds,
        };

        let mut table = Table::around(shape, &leaves);
        table.bytes = Zeroizing::new(entries.to_vec());
        Ok(Self {
            header_hash: header.hash(),
            root: header.commitment,
            cover: shape
                .cover(leaves.clone())
                .map(|node| (node, Place::of(&shape, node, leaf_spans)))
                .collect(),
            paths: paths.to_vec(),
            pads: Vec::new(),
            cursor: Cursor::new(&shape, &offsets, leaves.clone()),
            path: SeedPath::default(),
            leaf: None,
            shape,
            leaves,
            offsets,
            table,
        })
    }

    /// The records that holders are asked for: the range, widened to whole leaves.
    pub fn records(&self) -> Position {
        self.shape.records_in(self.leaves.clone())
    }

    /// Where each of [`Self::records`] starts in the payload, and then where the last ends.
    pub fn bounds(&self) -> &[u32] {
        &self.offsets.bounds
    }

    /// What holders are asked for.
    pub fn range(&self) -> RangeAsk {
        RangeAsk {
            records: self.records(),
            times: self
                .cover
                .iter()
                .filter_map(|(_, place)| place.times)
                .collect(),
        }
    }

    /// Turns the quorum's results, one for each node of the cover, into what [`Self::unlock`] takes.
    pub fn pads(
        &self,
        results: &[Bytes],
    ) -> Result<impl AsyncFnOnce(&Jobs) -> Result<Bytes> + use<>> {
        ensure!(
            results.len() == self.cover.len(),
            InvalidInput,
            "A batch is opened with all of its quorum's results."
        );
        let (shape, header_hash) = (self.shape, self.header_hash);
        let (cover, results, paths) = (self.cover.clone(), results.to_vec(), self.paths.clone());
        Ok(async move |jobs: &Jobs| {
            if shape.scheme == Scheme::Hise {
                let nodes: Vec<Node> = cover.iter().map(|(node, _)| *node).collect();
                return hise::leaf_pads(&shape, &header_hash, &nodes, &results, &paths, jobs).await;
            }
            let mut pads = Bytes::default();
            jobs.expect(cover.len() as f64 * 2.0);
            let derive = |at: usize| *pad(&header_hash, cover[at].1, &results[at]);
            jobs.slice(cover.len(), 2.0, |range| {
                pads.extend(range.flat_map(derive))
            })
            .await;
            Ok(pads)
        })
    }

    pub fn unlock(&mut self, pads: &[u8]) {
        let nodes: Vec<Node> = match self.shape.scheme {
            Scheme::Hise => self
                .leaves
                .clone()
                .map(|leaf| Node::above(leaf, 0))
                .collect(),
            _ => self.cover.iter().map(|(node, _)| *node).collect(),
        };
        self.pads = nodes
            .into_iter()
            .zip(pads.as_chunks().0.iter().map(|pad| Pad::new(*pad)))
            .collect();
        self.pads.reverse();
    }

    /// How many payload bytes [`Self::decrypt`] takes next.
    pub fn step_length(&self) -> Option<u32> {
        self.cursor.step_length(&self.shape, &self.offsets)
    }

    pub fn decrypt(&mut self, step: &mut [u8]) -> Result<()> {
        for piece in self.cursor.step(&self.shape, &self.offsets, step.len())? {
            let (mut keystream, mut commitment) = match self.leaf.take() {
                Some(begun) => begun,
                None => self.begin_leaf(piece.leaf)?,
            };
            let bytes = &mut step[piece.bytes];
            keystream.apply(bytes);
            commitment.extend_field(bytes);
            if piece.ends_leaf {
                self.end_leaf(piece.leaf, &commitment.hash())?;
            } else {
                self.leaf = Some((keystream, commitment));
            }
        }
        Ok(())
    }

    fn begin_leaf(&mut self, leaf: u32) -> Result<(Keystream, Transcript)> {
        let shape = &self.shape;
        let top = match self.pads.pop_if(|(node, _)| node.first_leaf() == leaf) {
            Some((node, pad)) => {
                self.path
                    .enter(shape, node, &self.table.padded_seed(node, pad.as_ref()));
                node.height
            }
            None if leaf > self.leaves.start => self.path.advance(shape, leaf),
            None => {
                return Err(
                    Code::InvalidInput.because("A batch is unlocked before it is decrypted.")
                );
            }
        };
        let mut wrapped_heights = (0..=top).filter(|&height| shape.is_wrapped(height));
        if !wrapped_heights.all(|height| {
            self.table
                .wraps(Node::above(leaf, height), self.path.at(height))
        }) {
            return Err(damaged());
        }
        let seed = self.path.at(0);
        let keystream = Keystream::new(seed, &self.table.hash(Node::above(leaf, 0)));
        Ok((keystream, self.offsets.begin_commitment(shape, leaf, seed)))
    }

    /// Checks a leaf against the table, and each stored ancestor once its last leaf is in.
    fn end_leaf(&self, leaf: u32, commitment: &Hash) -> Result<()> {
        let table = &self.table;
        let mut ancestors = self.shape.stored_nodes_ending_with(leaf, self.leaves.end);
        let intact = bool::from(commitment.ct_eq(&table.hash(Node::above(leaf, 0))))
            && ancestors.all(|node| table.hash(node) == table.hash_of_children(node))
            && table.hash(self.shape.root()) == self.root;
        if intact { Ok(()) } else { Err(damaged()) }
    }
}
