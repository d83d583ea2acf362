//! One verifier for every proof of an evaluation, KZG or AMT, alone or in a batch.
//!
//! A proof that f(x) = y commits to quotients q_k with f(X) - y = sum of q_k(X) (X^2^k - x^2^k).
//! An AMT proof has one for each level of its tree, and a KZG proof has only q_0. Moving the
//! multiples of x into G1 leaves fixed points in G2, so any number of claims takes one Miller
//! loop for each level, and one more.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use ff::{Field, PrimeField};
use group::Group;
use quorate_curve::{CurveGroup, G1, G1Affine, G2Prepared, Gt, Scalar, multi_pairing};
use quorate_threshold::Rng;
use quorate_threshold::jobs::Jobs;
use rand_core::Rng as _;
use zeroize::Zeroizing;

use crate::encoding::{PointBytes, decompress};
use crate::{Parameters, cost};

/// The most terms of a public sum, and the most claims of a batch, between two pauses.
const AT_ONCE: usize = 4096;

/// A checked point. Neighbouring claims that share one have it multiplied once.
pub type Node = Rc<G1Affine>;

/// That the polynomial under `commitment`, less a multiple of another, has `value` at `point`.
pub struct Claim {
    pub commitment: Node,
    pub less: Option<(Node, Scalar)>,
    pub point: Scalar,
    pub value: Zeroizing<Scalar>,
    /// No longer than the parameters have levels.
    pub proof: Vec<Node>,
}

pub fn nodes(points: &[PointBytes]) -> Option<Vec<Node>> {
    Some(decompress(points)?.into_iter().map(Rc::new).collect())
}

/// Decodes each distinct node of a tree once, however many proofs pass through it.
#[derive(Default)]
pub struct Memo(BTreeMap<PointBytes, Node>);

impl Memo {
    pub async fn nodes(&mut self, jobs: &Jobs, proof: &[PointBytes]) -> Option<Vec<Node>> {
        let is_new = |bytes: &&PointBytes| !self.0.contains_key(*bytes);
        let new: Vec<PointBytes> = proof.iter().filter(is_new).copied().collect();
        jobs.spend(new.len() as f64 * cost::DECODE + 5.0).await;
        self.0.extend(new.iter().copied().zip(nodes(&new)?));
        Some(proof.iter().map(|bytes| self.0[bytes].clone()).collect())
    }
}

/// Numbers of 128 bits. They must be drawn after whatever they weigh is fixed.
pub fn random_weights(count: usize, rng: &mut Rng) -> Vec<Scalar> {
    let weight = |_| {
        let mut bytes = [0; 32];
        rng.fill_bytes(&mut bytes[16..]);
        Scalar::from_repr(bytes).unwrap_or(Scalar::ONE)
    };
    (0..count).map(weight).collect()
}

pub async fn sum_vartime(jobs: &Jobs, points: &[G1Affine], weights: &[Scalar]) -> G1 {
    let mut sum = G1::identity();
    for (points, weights) in points.chunks(AT_ONCE).zip(weights.chunks(AT_ONCE)) {
        sum += G1::msm_vartime(points, weights);
        jobs.spend(points.len() as f64 * cost::PUBLIC_TERM).await;
    }
    sum
}

/// The positions of the claims that are false, in order.
///
/// The fast track checks one sum of them all. It is weighted at random, since errors could cancel
/// in a plain sum. A batch that fails is halved, and the second half's discrepancy is what the
/// first leaves over. So even if every claim is false, there is only one check for each.
pub async fn find_false(
    jobs: &Jobs,
    parameters: &Parameters,
    claims: &[Claim],
    rng: &mut Rng,
) -> Vec<usize> {
    let mut found = Vec::new();
    for (batch, claims) in claims.chunks(AT_ONCE).enumerate() {
        let weights = [vec![Scalar::ONE], random_weights(claims.len() - 1, rng)].concat();
        let check = async |range: Range<usize>| {
            discrepancy(jobs, parameters, &claims[range.clone()], &weights[range]).await
        };
        let mut pending = vec![(0..claims.len(), check(0..claims.len()).await)];
        while let Some((range, whole)) = pending.pop() {
            if whole.is_identity().into() {
                continue;
            }
            if range.len() == 1 {
                found.push(batch * AT_ONCE + range.start);
                continue;
            }
            let middle = range.start.midpoint(range.end);
            let first = check(range.start..middle).await;
            pending.push((middle..range.end, whole - first));
            pending.push((range.start..middle, first));
        }
    }
    found
}

#[derive(Default)]
struct Terms<'a> {
    last: Option<&'a Node>,
    points: Vec<G1Affine>,
    weights: Vec<Scalar>,
}

impl<'a> Terms<'a> {
    fn add(&mut self, node: &'a Node, weight: Scalar) {
        match (self.last.replace(node), self.weights.last_mut()) {
            (Some(last), Some(sum)) if Rc::ptr_eq(last, node) => *sum += weight,
            _ => {
                self.points.push(**node);
                self.weights.push(weight);
            }
        }
    }

    async fn sum(&self, jobs: &Jobs) -> G1 {
        sum_vartime(jobs, &self.points, &self.weights).await
    }
}

/// The weighted sum of the claims' errors, in GT. Only the values are secret.
async fn discrepancy(
    jobs: &Jobs,
    parameters: &Parameters,
    claims: &[Claim],
    weights: &[Scalar],
) -> Gt {
    let weighted = || claims.iter().zip(weights);
    let value = Zeroizing::new(weighted().map(|(c, w)| *c.value * w).sum::<Scalar>());
    let (mut commitments, mut subtracted) = (Terms::default(), Terms::default());
    for (claim, weight) in weighted() {
        commitments.add(&claim.commitment, *weight);
        if let Some((node, factor)) = &claim.less {
            subtracted.add(node, *factor * weight);
        }
    }
    let mut rest = commitments.sum(jobs).await - subtracted.sum(jobs).await;
    rest -= G1::mul_by_generator(&value);

    let at_one_point = claims.iter().all(|claim| claim.point == claims[0].point);
    let mut powers: Vec<Scalar> = claims.iter().map(|claim| claim.point).collect();
    let mut sums = Vec::new();
    for level in 0..claims.iter().map(|c| c.proof.len()).max().unwrap_or(0) {
        let (mut plain, mut scaled) = (Terms::default(), Terms::default());
        for ((claim, weight), power) in weighted().zip(&powers) {
            let Some(node) = claim.proof.get(level) else {
                continue;
            };
            plain.add(node, *weight);
            if !at_one_point {
                scaled.add(node, *power * weight);
            }
        }
        let sum = plain.sum(jobs).await;
        rest += match at_one_point {
            true => sum.mul_vartime(&powers[0]),
            false => scaled.sum(jobs).await,
        };
        sums.push(sum);
        powers.iter_mut().for_each(|power| *power = power.square());
        jobs.spend(cost::MILLER_LOOP).await;
    }

    let sums = G1::normalize_many(&[&[-rest], &sums[..]].concat());
    let fixed = std::iter::once(G2Prepared::generator()).chain(&parameters.levels);
    multi_pairing(&sums.iter().zip(fixed).collect::<Vec<_>>())
}
