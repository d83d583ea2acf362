//! ATSE's pads: `KDF(e(H1(header, place), z))`, where `z = k * H2(header)`.

use borsh::{BorshDeserialize, BorshSerialize};
use group::{Curve, GroupEncoding};
use quorate_curve::{CurveGroup, G1, G1Affine, G2, G2Prepared, Gt, Scalar};
use zeroize::Zeroizing;

use super::shape::{Node, Position, Shape};
use crate::Result;
use crate::encoding::encode;
use crate::jobs::{self, Bytes, Kind};
use crate::layout::Span;
use crate::transcript::{Hash, Transcript};

const BATCH_TAG: &[u8] = b"QUORATE-V1-BATCH-BLS12381G2_XMD:SHA-256_SSWU_RO_";
const PLACE_TAG: &[u8] = b"QUORATE-V1-PLACE-BLS12381G1_XMD:SHA-256_SSWU_RO_";

/// Roughly the microseconds that one pad takes.
pub const COST: f64 = 700.0;
/// Pairings that are computed together share their inversions.
const PAIRINGS_AT_ONCE: usize = 64;

pub type Pad = Zeroizing<[u8; 32]>;

/// A node as its pad knows it. A holder that is told false times gives a useless pad.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Place {
    pub records: Position,
    /// In a log.
    pub times: Option<Span>,
}

impl Place {
    /// `leaf_spans` are in order of time, and empty unless the batch is a log's.
    pub fn of(shape: &Shape, node: Node, leaf_spans: &[Span]) -> Self {
        let (first, last) = (
            leaf_spans.get(node.first_leaf() as usize),
            leaf_spans.get(shape.end_leaf(node) as usize - 1),
        );
        Self {
            records: shape.position(node),
            times: first.zip(last).map(|(first, last)| first.join(*last)),
        }
    }
}

pub fn batch_base(header_hash: &Hash) -> G2 {
    G2::hash_to_curve(header_hash, BATCH_TAG)
}

pub fn pad(header_hash: &Hash, place: Place, pairing: &[u8]) -> Pad {
    Transcript::new("quorate/batch/pad")
        .bytes(header_hash)
        .value(&place)
        .bytes(pairing)
        .secret()
}

pub struct PlaceBases(pub Vec<G1Affine>);

impl PlaceBases {
    pub fn new(header_hash: &Hash, places: &[Place]) -> Self {
        let inputs: Vec<_> = places
            .iter()
            .map(|place| encode(&(header_hash, place)))
            .collect();
        Self(G1::hash_many_to_curve(&inputs, PLACE_TAG))
    }

    pub fn pair_with(&self, key: &G2Prepared) -> Zeroizing<Vec<Gt>> {
        Zeroizing::new(key.pairings(&self.0))
    }

    pub fn weighted_sum_vartime(&self, weights: &[Scalar]) -> G1Affine {
        G1::msm_vartime(&self.0, weights).to_affine()
    }
}

pub fn prepare(key: &G2) -> G2Prepared {
    G2Prepared::from(&*Zeroizing::new(key.to_affine()))
}

/// A job that derives the pads at some places. It carries `z`, which opens this one batch.
pub fn job(header_hash: &Hash, z: &[u8], places: impl Iterator<Item = Place>) -> Bytes {
    Kind::Pads.job(&[header_hash, z, &encode(&places.collect::<Vec<_>>())])
}

pub fn run(body: &[u8]) -> Result<Bytes> {
    let (header_hash, z, places): (Hash, [u8; 96], Vec<Place>) =
        borsh::from_slice(body).map_err(|_| jobs::malformed())?;
    // The sum of verified answers is in the subgroup.
    let z = G2::from_bytes_unchecked(&z.into())
        .into_option()
        .ok_or_else(jobs::malformed)?;
    let z = prepare(&Zeroizing::new(z));
    let mut pads = Bytes::new(Vec::with_capacity(32 * places.len()));
    for places in places.chunks(PAIRINGS_AT_ONCE) {
        let pairings = PlaceBases::new(&header_hash, places).pair_with(&z);
        for (&place, pairing) in places.iter().zip(pairings.iter()) {
            pads.extend(*pad(
                &header_hash,
                place,
                &Zeroizing::new(pairing.to_bytes().0)[..],
            ));
        }
    }
    Ok(pads)
}
