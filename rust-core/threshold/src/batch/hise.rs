//! HiSE (Hierarchical Threshold Symmetric-key Encryption, section 7), with hashes to G1.
//!
//! The author gets `z = alpha * A`, where `A` is the header's hash. A leaf draws `r`, and carries
//! `R = r * g2` and, for each node above it up to the root, `S = r * B`, where `B` is the hash of the
//! header and that node's position. Its pad comes from `e(z, g2)^r`. For a node, holders return
//! `z + beta * B` and `beta * g2`, which give that pairing for each leaf below: `e(z + beta * B, R)`
//! over `e(S, beta * g2)`.
//!
//! `B` depends on the header, so answers for two batches do not combine. The header then cannot commit
//! to the points directly. It commits to the seed that `r` comes from, and the pad covers every point.

use std::ops::Range;

use borsh::{BorshDeserialize, BorshSerialize};
use group::{Curve, CurveAffine, Group, GroupEncoding};
use quorate_curve::{
    CurveGroup, G1, G1Affine, G2, G2Affine, G2Prepared, Gt, Scalar, multi_pairing,
};
use zeroize::Zeroizing;

use super::open::damaged;
use super::pads::Pad;
use super::seeds::Seed;
use super::shape::{Node, Position, Shape};
use super::table::Table;
use crate::encoding::encode;
use crate::jobs::{self, Bytes, Jobs, Kind};
use crate::keys::Scheme;
use crate::layout::BatchSize;
use crate::transcript::{Hash, Transcript};
use crate::{Result, ensure};

const BATCH_TAG: &[u8] = b"QUORATE-V1-HISE-BATCH-BLS12381G1_XMD:SHA-256_SSWU_RO_";
const NODE_TAG: &[u8] = b"QUORATE-V1-HISE-NODE-BLS12381G1_XMD:SHA-256_SSWU_RO_";
const G1_BYTES: usize = 48;
const G2_BYTES: usize = 96;
const GT_BYTES: usize = 576;
const PAD_BYTES: usize = 32;

// Roughly, in microseconds.
const UNWRAP_COST: f64 = 1200.0;

pub fn batch_base(header_hash: &Hash) -> G1 {
    G1::hash_to_curve(header_hash, BATCH_TAG)
}

pub fn node_bases(header_hash: &Hash, positions: impl Iterator<Item = Position>) -> Vec<G1> {
    let inputs: Vec<_> = positions
        .map(|position| encode(&(header_hash, position)))
        .collect();
    G1::hash_many_to_curve(&inputs, NODE_TAG)
        .into_iter()
        .map(G1::from)
        .collect()
}

/// The bytes of `R`, and of `S` at each height from the leaf's own.
pub fn path_size(shape: &Shape) -> usize {
    G2_BYTES + G1_BYTES * (shape.height as usize + 1)
}

fn pad(header_hash: &Hash, pairing: &[u8], path: &[u8]) -> Pad {
    Transcript::new("quorate/hise/pad")
        .bytes(header_hash)
        .bytes(pairing)
        .bytes(path)
        .secret()
}

/// One thing that each leaf multiplies by its `r`. A job covers one of these for many leaves, so that
/// they share the table of its multiples.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
enum Column {
    R,
    S { height: u32 },
    Pairing { base: Box<[u8; GT_BYTES]> },
}

impl Column {
    /// For each leaf: the bytes, and roughly the microseconds.
    fn size_and_cost(&self) -> (usize, f64) {
        match self {
            Self::R => (G2_BYTES, 120.0),
            Self::S { height } => (G1_BYTES, 80.0 + 160.0 / f64::from(1 << height)),
            Self::Pairing { .. } => (GT_BYTES, 250.0),
        }
    }
}

#[derive(BorshSerialize, BorshDeserialize)]
struct WrapJob {
    header_hash: Hash,
    size: BatchSize,
    column: Column,
    first_leaf: u32,
    seeds: Vec<Seed>,
}

/// Wraps every leaf's seed, and returns the leaves' paths.
pub async fn wrap_leaves(
    shape: &Shape,
    table: &mut Table,
    header_hash: &Hash,
    z: &[u8],
    jobs: &Jobs,
) -> Result<Vec<u8>> {
    let (count, path_size) = (shape.leaves as usize, path_size(shape));
    let seeds = Zeroizing::new(
        (0..shape.leaves)
            .map(|leaf| *table.seed(Node::above(leaf, 0)))
            .collect::<Vec<_>>(),
    );
    let z = G1::decompress_many_unchecked(z).pop().flatten();
    let z = Zeroizing::new(z.ok_or_else(jobs::malformed)?);
    let base = multi_pairing(&[(&z, G2Prepared::generator())]).to_bytes().0;
    // The pairing comes last, as a pad covers the whole path.
    let mut columns = vec![Column::R];
    columns.extend((0..=shape.height).map(|height| Column::S { height }));
    columns.push(Column::Pairing { base: base.into() });
    let costs = columns.iter().map(|column| column.size_and_cost().1);
    jobs.expect(count as f64 * costs.sum::<f64>());

    let mut paths = vec![0; count * path_size];
    let mut filled = 0;
    for column in &columns {
        let (size, cost) = column.size_and_cost();
        let job = |leaves: Range<usize>| {
            Kind::HiseWrap.job(&[&encode(&WrapJob {
                header_hash: *header_hash,
                size: shape.size,
                column: column.clone(),
                first_leaf: leaves.start as u32,
                seeds: seeds[leaves].to_vec(),
            })])
        };
        let absorb = |leaves: Range<usize>, products: &[u8]| {
            ensure!(
                products.len() == leaves.len() * size,
                InvalidInput,
                "A worker returned too few products."
            );
            for (leaf, product) in leaves.zip(products.chunks(size)) {
                let path = &mut paths[leaf * path_size..][..path_size];
                if let Column::Pairing { .. } = column {
                    let pad = pad(header_hash, product, path);
                    table.wrap(Node::above(leaf as u32, 0), &pad[..]);
                } else {
                    path[filled..][..size].copy_from_slice(product);
                }
            }
            Ok(())
        };
        jobs.spread(count, cost, job, absorb).await?;
        filled += size;
    }
    Ok(paths)
}

pub fn run_wrap(body: &[u8]) -> Result<Bytes> {
    let job: WrapJob = borsh::from_slice(body).map_err(|_| jobs::malformed())?;
    let draw = |seed: &Seed| {
        Transcript::new("quorate/hise/randomness")
            .bytes(seed)
            .scalar()
    };
    let randomness = Zeroizing::new(job.seeds.iter().map(draw).collect::<Vec<Scalar>>());
    let mut products = Bytes::default();
    match job.column {
        Column::R => {
            let points: Vec<G2> = randomness.iter().map(G2::mul_by_generator).collect();
            for point in G2::normalize_many(&points) {
                products.extend(point.to_bytes().0);
            }
        }
        Column::S { height } => {
            let shape = Shape::new(Scheme::Hise, job.size)?;
            let leaves = job.first_leaf..job.first_leaf.saturating_add(randomness.len() as u32);
            if height > shape.height || leaves.end > shape.leaves {
                return Err(jobs::malformed());
            }
            let nodes = (leaves.start >> height..leaves.end.div_ceil(1 << height))
                .map(|index| Node { height, index });
            let positions = nodes.clone().map(|node| shape.position(node));
            let mut points = Vec::with_capacity(leaves.len());
            for (node, base) in nodes.zip(node_bases(&job.header_hash, positions)) {
                let [start, end] = [node.first_leaf(), shape.end_leaf(node)]
                    .map(|leaf| (leaf.clamp(leaves.start, leaves.end) - leaves.start) as usize);
                points.extend(base.multiply_many(&randomness[start..end]));
            }
            for point in G1::normalize_many(&points) {
                products.extend(point.to_bytes().0);
            }
        }
        Column::Pairing { base } => {
            let base = Gt::from_bytes_unchecked(&(*base).into()).into_option();
            let base = Zeroizing::new(base.ok_or_else(jobs::malformed)?);
            for pairing in Zeroizing::new(base.multiply_many(&randomness)).iter() {
                products.extend(pairing.to_bytes().0);
            }
        }
    }
    Ok(products)
}

#[derive(BorshSerialize, BorshDeserialize)]
struct UnwrapJob {
    header_hash: Hash,
    /// Runs of leaves: the height of the node above them, the quorum's result for it, and their paths.
    runs: Vec<(u32, Vec<u8>, Vec<Vec<u8>>)>,
}

/// The pad of each leaf under `nodes`, given the quorum's result for each node and the leaves' paths.
pub async fn leaf_pads(
    shape: &Shape,
    header_hash: &Hash,
    nodes: &[Node],
    results: &[Bytes],
    paths: &[u8],
    jobs: &Jobs,
) -> Result<Bytes> {
    let paths: Vec<&[u8]> = paths.chunks(path_size(shape)).collect();
    let first_leaf = nodes.first().map_or(0, |node| node.first_leaf());
    let mut pads = Bytes::new(vec![0; PAD_BYTES * paths.len()]);
    jobs.expect(paths.len() as f64 * UNWRAP_COST);
    let job = |wanted: Range<usize>| {
        let run = |(node, result): (&Node, &Bytes)| {
            let [start, end] = [node.first_leaf(), shape.end_leaf(*node)]
                .map(|leaf| ((leaf - first_leaf) as usize).clamp(wanted.start, wanted.end));
            (start < end).then(|| {
                (
                    node.height,
                    result.to_vec(),
                    paths[start..end].iter().map(|path| path.to_vec()).collect(),
                )
            })
        };
        Kind::HiseUnwrap.job(&[&encode(&UnwrapJob {
            header_hash: *header_hash,
            runs: nodes.iter().zip(results).filter_map(run).collect(),
        })])
    };
    let absorb = |leaves: Range<usize>, result: &[u8]| {
        if result.len() != PAD_BYTES * leaves.len() {
            return Err(damaged());
        }
        pads[PAD_BYTES * leaves.start..PAD_BYTES * leaves.end].copy_from_slice(result);
        Ok(())
    };
    jobs.spread(paths.len(), UNWRAP_COST, job, absorb).await?;
    Ok(pads)
}

/// Leaves out the pad of a leaf whose points are not in their groups.
pub fn run_unwrap(body: &[u8]) -> Result<Bytes> {
    let job: UnwrapJob = borsh::from_slice(body).map_err(|_| jobs::malformed())?;
    let mut pads = Bytes::default();
    for (height, result, paths) in &job.runs {
        // Leaves are counted in a `u32`, so no node is higher. Such an offset could overflow.
        if *height >= u32::BITS {
            return Err(jobs::malformed());
        }
        let (node_key, public) = result
            .split_at_checked(G1_BYTES)
            .ok_or_else(jobs::malformed)?;
        let node_key: Option<G1Affine> = G1::decompress_many_unchecked(node_key).pop().flatten();
        let public: Option<G2Affine> = G2::decompress_many_unchecked(public).pop().flatten();
        let (node_key, public) = node_key.zip(public).ok_or_else(jobs::malformed)?;
        let (node_key, minus_public) = (
            Zeroizing::new(node_key),
            G2Prepared::from(&(-public.to_curve()).to_affine()),
        );

        let column = |at: usize, size: usize| {
            paths
                .iter()
                .flat_map(|path| path.iter().skip(at).take(size).copied())
                .collect::<Vec<u8>>()
        };
        let rs = G2::decompress_many(&column(0, G2_BYTES));
        let ss = G1::decompress_many(&column(G2_BYTES + G1_BYTES * *height as usize, G1_BYTES));
        for ((r, s), path) in rs.into_iter().zip(ss).zip(paths) {
            if let Some((r, s)) = r.zip(s) {
                let pairing = Zeroizing::new(multi_pairing(&[
                    (&node_key, &G2Prepared::from(&r)),
                    (&s, &minus_public),
                ]));
                let pairing = Zeroizing::new(pairing.to_bytes().0);
                pads.extend(*pad(&job.header_hash, &pairing[..], path));
            }
        }
    }
    Ok(pads)
}

#[test]
fn a_job_outside_its_batch_is_refused() {
    for (height, first_leaf) in [(32, 0), (0, 4), (0, u32::MAX)] {
        let job = WrapJob {
            header_hash: Hash::default(),
            size: BatchSize {
                count: 4,
                granularity: 1,
            },
            column: Column::S { height },
            first_leaf,
            seeds: vec![Seed::default()],
        };
        assert_eq!(run_wrap(&encode(&job)).err(), Some(jobs::malformed()));
    }
}

#[test]
fn a_run_above_every_tree_is_refused() {
    let (g1, g2) = (G1::generator().to_bytes().0, G2::generator().to_bytes().0);
    let unwrap = |height| {
        let job = UnwrapJob {
            header_hash: Hash::default(),
            runs: vec![(height, [&g1[..], &g2].concat(), vec![])],
        };
        run_unwrap(&encode(&job)).err()
    };
    assert_eq!(unwrap(31), None);
    for height in [32, u32::MAX] {
        assert_eq!(unwrap(height), Some(jobs::malformed()));
    }
}
