//! ATSE's pads: `KDF(e(H1(header, position), z))`, where `z = k * H2(header)`.

use group::{Curve, GroupEncoding};
use quorate_curve::{CurveGroup, G1, G1Affine, G2, G2Prepared, Gt, Scalar};
use zeroize::Zeroizing;

use super::shape::Position;
use crate::Result;
use crate::encoding::encode;
use crate::jobs::{self, Bytes, Kind};
use crate::transcript::{Hash, Transcript};

const BATCH_TAG: &[u8] = b"QUORATE-V1-BATCH-BLS12381G2_XMD:SHA-256_SSWU_RO_";
const POSITION_TAG: &[u8] = b"QUORATE-V1-POSITION-BLS12381G1_XMD:SHA-256_SSWU_RO_";

/// Roughly the microseconds that one pad takes.
pub const COST: f64 = 700.0;
/// Pairings that are computed together share their inversions.
const PAIRINGS_AT_ONCE: usize = 64;

pub fn batch_base(header_hash: &Hash) -> G2 {
    G2::hash_to_curve(header_hash, BATCH_TAG)
}

pub fn pad(header_hash: &Hash, position: Position, pairing: &[u8]) -> Zeroizing<[u8; 32]> {
    Transcript::new("quorate/batch/pad")
        .bytes(header_hash)
        .value(&position)
        .bytes(pairing)
        .secret()
}

pub struct PositionBases(pub Vec<G1Affine>);

impl PositionBases {
    pub fn new(header_hash: &Hash, positions: &[Position]) -> Self {
        let inputs: Vec<_> = positions
            .iter()
            .map(|position| encode(&(header_hash, position)))
            .collect();
        Self(G1::hash_many_to_curve(&inputs, POSITION_TAG))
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

/// A job that derives the pads at some positions. It carries `z`, which opens this one batch.
pub fn job(header_hash: &Hash, z: &[u8], positions: impl Iterator<Item = Position>) -> Bytes {
    Kind::Pads.job(&[header_hash, z, &encode(&positions.collect::<Vec<_>>())])
}

pub fn run(body: &[u8]) -> Result<Bytes> {
    let (header_hash, z, positions): (Hash, [u8; 96], Vec<Position>) =
        borsh::from_slice(body).map_err(|_| jobs::malformed())?;
    // The sum of verified answers is in the subgroup.
    let z = G2::from_bytes_unchecked(&z.into())
        .into_option()
        .ok_or_else(jobs::malformed)?;
    let z = prepare(&Zeroizing::new(z));
    let mut pads = Bytes::new(Vec::with_capacity(32 * positions.len()));
    for positions in positions.chunks(PAIRINGS_AT_ONCE) {
        let pairings = PositionBases::new(&header_hash, positions).pair_with(&z);
        for (&position, pairing) in positions.iter().zip(pairings.iter()) {
            pads.extend(*pad(
                &header_hash,
                position,
                &Zeroizing::new(pairing.to_bytes().0)[..],
            ));
        }
    }
    Ok(pads)
}
