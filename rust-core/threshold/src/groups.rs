//! What the protocols need of a group, beyond the `group` crate's traits.

use std::sync::LazyLock;

use curve25519_dalek::traits::{MultiscalarMul, VartimeMultiscalarMul};
use curve25519_dalek::{RistrettoPoint, Scalar};
use ff::FromUniformBytes;
use group::{Group, GroupEncoding};
use quorate_curve::{CurveGroup, G1};
use zeroize::Zeroize;

use crate::transcript::Transcript;

pub trait ProofGroup:
    Group<Scalar: FromUniformBytes<64> + Zeroize> + GroupEncoding + Zeroize
{
    /// The sum of `weights[i] * points[i]`, in constant time.
    fn weighted_sum(points: &[Self], weights: &[Self::Scalar]) -> Self {
        let terms = points.iter().zip(weights);
        terms.map(|(point, weight)| *point * weight).sum()
    }

    /// The same sum. Its time depends on the weights, which must be public.
    fn weighted_sum_vartime(points: &[Self], weights: &[Self::Scalar]) -> Self;
}

/// A group in which shares are committed.
pub trait CommitmentGroup: ProofGroup {
    /// Pedersen's second generator. It is a hash, so nobody knows its logarithm.
    fn blinding_base() -> Self;
}

pub fn hash_to_ristretto(input: &Transcript) -> RistrettoPoint {
    RistrettoPoint::from_uniform_bytes(&input.secret())
}

impl ProofGroup for RistrettoPoint {
    fn weighted_sum(points: &[Self], weights: &[Scalar]) -> Self {
        Self::multiscalar_mul(weights, points)
    }

    fn weighted_sum_vartime(points: &[Self], weights: &[Scalar]) -> Self {
        Self::vartime_multiscalar_mul(weights, points)
    }
}

impl CommitmentGroup for RistrettoPoint {
    fn blinding_base() -> Self {
        static BASE: LazyLock<RistrettoPoint> =
            LazyLock::new(|| hash_to_ristretto(&Transcript::new("quorate/pedersen")));
        *BASE
    }
}

impl ProofGroup for G1 {
    fn weighted_sum_vartime(points: &[Self], weights: &[Self::Scalar]) -> Self {
        Self::msm_vartime(&Self::normalize_many(points), weights)
    }
}

impl CommitmentGroup for G1 {
    fn blinding_base() -> Self {
        static BASE: LazyLock<G1> = LazyLock::new(|| {
            G1::hash_to_curve(b"", b"QUORATE-V1-PEDERSEN-BLS12381G1_XMD:SHA-256_SSWU_RO_")
        });
        *BASE
    }
}
