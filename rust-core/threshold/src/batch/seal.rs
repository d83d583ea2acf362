//! Making a batch. The records stream through twice, to be committed to and then encrypted.
//! Only then is a quorum needed, to wrap the seeds.

use std::ops::Range;

use rand_core::Rng as _;
use zeroize::Zeroizing;

use super::hise;
use super::leaves::{Cursor, Keystream, Offsets};
use super::pads::{self, Place};
use super::seeds::{Seed, SeedPath};
use super::shape::{Node, Shape};
use super::table::Table;
use crate::encoding::encode;
use crate::header::{Header, Label, SignedHeader, check_plaintext_length};
use crate::identity::{DeviceId, Signature};
use crate::jobs::Jobs;
use crate::keys::{DEFAULT_NAME, KeyId, Scheme};
use crate::layout::{BatchSize, Layout, LogLink, Span};
use crate::membership::Membership;
use crate::quorum::current_key;
use crate::transcript::{Hash, Transcript};
use crate::{Result, Rng, ensure};

pub struct Draft {
    shape: Shape,
    label: Label,
    layout: Layout,
    leaf_spans: Vec<Span>,
    offsets: Offsets,
    table: Table,
    root_seed: Zeroizing<Seed>,
    path: SeedPath,
    committing: Cursor,
    commitment: Option<Transcript>,
    encrypting: Cursor,
    keystream: Option<Keystream>,
}

impl Draft {
    pub fn new(
        scheme: Scheme,
        label: Label,
        granularity: u32,
        lengths: &[u32],
        rng: &mut Rng,
    ) -> Result<Self> {
        let shape = Shape::new(
            scheme,
            BatchSize {
                count: lengths.len() as u32,
                granularity,
            },
        )?;
        check_plaintext_length(lengths.iter().copied().map(u64::from).sum())?;
        let mut bounds = vec![0];
        for length in lengths {
            bounds.push(bounds[bounds.len() - 1] + length);
        }
        let offsets = Offsets {
            first_record: 0,
            bounds,
        };
        let mut table = Table::around(shape, &(0..shape.leaves));
        table.bytes.resize(Table::whole_size(&shape), 0);
        let mut root_seed = Zeroizing::new(Seed::default());
        rng.fill_bytes(root_seed.as_mut());
        Ok(Self {
            committing: Cursor::new(&shape, &offsets, 0..shape.leaves),
            encrypting: Cursor::new(&shape, &offsets, 0..shape.leaves),
            commitment: None,
            keystream: None,
            path: SeedPath::default(),
            layout: Layout::Batch(shape.size),
            leaf_spans: Vec::new(),
            shape,
            label,
            offsets,
            table,
            root_seed,
        })
    }

    /// Makes this a batch of a log, whose records are its leaves.
    pub fn in_log(self, link: LogLink, leaf_spans: Vec<Span>) -> Self {
        Self {
            layout: Layout::LogBatch(self.shape.size, link),
            leaf_spans,
            ..self
        }
    }

    /// Finds the second key that a HiSE batch needs: the one of the same name, or else the default.
    pub fn under_keys_named(self, membership: &Membership, name: &str) -> Result<Self> {
        if self.shape.scheme != Scheme::Hise {
            return Ok(self);
        }
        let named = |name| current_key(membership, Scheme::HiseNodes, name);
        Ok(Self {
            layout: Layout::HiseBatch(
                self.shape.size,
                named(name).or_else(|_| named(DEFAULT_NAME))?,
            ),
            ..self
        })
    }

    /// How many bytes of the concatenated records [`Self::commit`] takes next.
    pub fn commit_length(&self) -> Option<u32> {
        self.committing.step_length(&self.shape, &self.offsets)
    }

    pub fn commit(&mut self, step: &[u8]) -> Result<()> {
        for piece in self
            .committing
            .step(&self.shape, &self.offsets, step.len())?
        {
            let mut commitment = self
                .commitment
                .take()
                .unwrap_or_else(|| self.begin_leaf(piece.leaf));
            commitment.extend_field(&step[piece.bytes]);
            if piece.ends_leaf {
                self.end_leaf(piece.leaf, &commitment.hash());
            } else {
                self.commitment = Some(commitment);
            }
        }
        Ok(())
    }

    fn begin_leaf(&mut self, leaf: u32) -> Transcript {
        let shape = &self.shape;
        let top = if leaf == 0 {
            self.path.enter(shape, shape.root(), &self.root_seed);
            shape.height
        } else {
            self.path.advance(shape, leaf)
        };
        for height in (0..=top).filter(|&height| shape.is_wrapped(height)) {
            self.table
                .set_bare_seed(Node::above(leaf, height), self.path.at(height));
        }
        self.offsets.begin_commitment(shape, leaf, self.path.at(0))
    }

    fn end_leaf(&mut self, leaf: u32, commitment: &Hash) {
        self.table.set_hash(Node::above(leaf, 0), commitment);
        for node in self.shape.stored_nodes_ending_with(leaf, self.shape.leaves) {
            self.table
                .set_hash(node, &self.table.hash_of_children(node));
        }
    }

    /// How many bytes [`Self::encrypt`] takes next, once all are committed to.
    pub fn encrypt_length(&self) -> Option<u32> {
        self.encrypting.step_length(&self.shape, &self.offsets)
    }

    pub fn encrypt(&mut self, step: &mut [u8]) -> Result<()> {
        ensure!(
            self.committing.is_done(),
            InvalidInput,
            "A batch is committed to before it is encrypted."
        );
        for piece in self
            .encrypting
            .step(&self.shape, &self.offsets, step.len())?
        {
            let leaf = Node::above(piece.leaf, 0);
            let fresh = || Keystream::new(&self.table.seed(leaf), &self.table.hash(leaf));
            let mut keystream = self.keystream.take().unwrap_or_else(fresh);
            keystream.apply(&mut step[piece.bytes]);
            self.keystream = (!piece.ends_leaf).then_some(keystream);
        }
        Ok(())
    }

    pub fn scheme(&self) -> Scheme {
        self.shape.scheme
    }

    pub fn header(&self, key: KeyId, author: DeviceId, freshness: Hash) -> Header {
        Header {
            scheme: self.shape.scheme,
            key,
            author,
            freshness,
            commitment: self.table.hash(self.shape.root()),
            length: self.offsets.bytes_of(&self.shape, 0..self.shape.leaves).end,
            layout: self.layout,
            label: self.label.clone(),
        }
    }

    /// The size of all that precedes the payload.
    pub fn front_size(&self) -> usize {
        let header = self.header(KeyId([0; 16]), DeviceId([0; 32]), Hash::default());
        encode(&(header, Signature([0; 64]))).len()
            + self.shape.annex_size(self.layout)
            + 4 * self.shape.size.count as usize
            + self.table.bytes.len()
    }

    /// Wraps the seeds, given the quorum's result for the header. Returns all that precedes the payload.
    pub async fn wrap(
        mut self,
        signed: SignedHeader,
        result: &[u8],
        jobs: &Jobs,
    ) -> Result<Vec<u8>> {
        ensure!(
            self.encrypting.is_done(),
            InvalidInput,
            "A batch is encrypted before its seeds are wrapped."
        );
        let (header_hash, mut front) = (signed.header.hash(), encode(&signed));
        if self.shape.scheme == Scheme::Hise {
            front.extend(
                hise::wrap_leaves(&self.shape, &mut self.table, &header_hash, result, jobs).await?,
            );
        } else {
            self.wrap_nodes(&header_hash, result, jobs).await?;
            front.extend(self.leaf_spans.iter().flat_map(encode));
        }
        front.extend(
            self.offsets.bounds[1..]
                .iter()
                .flat_map(|end| end.to_le_bytes()),
        );
        front.extend_from_slice(&self.table.bytes);
        Ok(front)
    }

    async fn wrap_nodes(&mut self, header_hash: &Hash, z: &[u8], jobs: &Jobs) -> Result<()> {
        let shape = self.shape;
        let level = |height| (0..shape.width(height)).map(move |index| Node { height, index });
        let heights = shape
            .stored_heights()
            .filter(|&height| shape.is_wrapped(height));
        let nodes: Vec<Node> = heights.flat_map(level).collect();

        jobs.expect(nodes.len() as f64 * pads::COST);
        let place = |&node: &Node| Place::of(&shape, node, &self.leaf_spans);
        let job = |range: Range<usize>| pads::job(header_hash, z, nodes[range].iter().map(place));
        let wrap = |range: Range<usize>, pads: &[u8]| {
            ensure!(
                pads.len() == 32 * range.len(),
                InvalidInput,
                "A worker returned too few pads."
            );
            for (&node, pad) in nodes[range].iter().zip(pads.chunks(32)) {
                self.table.wrap(node, pad);
            }
            Ok(())
        };
        jobs.spread(nodes.len(), pads::COST, job, wrap).await
    }
}
