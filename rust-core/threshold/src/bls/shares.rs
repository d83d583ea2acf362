//! Points that were sent as shares, and interpolating them in the exponent.

use std::collections::BTreeSet;

use ff::{Field, PrimeField};
use quorate_curve::Scalar;

use super::groups::Group;
use super::scheme::{MAX_SHARES, Scheme, check_sharing};
use super::sums::{Decoded, SCALAR_BYTES};
use crate::jobs::{Jobs, both};
use crate::lagrange::{Basis, Domain, MULTIPLY};
use crate::{Code, Result, Rng, ensure};

/// Partial signatures or public key shares, with distinct indexes. Their bytes are not yet checked.
pub struct Shares {
    pub(super) scheme: Scheme,
    pub(super) threshold: usize,
    size: u32,
    count: usize,
    seen: BTreeSet<u32>,
    pub(super) indexes: Vec<u32>,
    points: Vec<u8>,
    /// The public key that each partial claims, or zeros. It is empty if none claims one.
    pub(super) keys: Vec<u8>,
}

impl Shares {
    /// Room for `count` shares of a `threshold`-of-`size` sharing.
    pub fn new(scheme: Scheme, threshold: u32, size: u32, count: usize) -> Result<Self> {
        check_sharing(threshold, size)?;
        ensure!(
            count <= MAX_SHARES,
            LimitExceeded,
            "At most {MAX_SHARES} shares combine, not {count}."
        );
        ensure!(
            count <= size as usize,
            InvalidInput,
            "There are {count} shares, but size is {size}."
        );
        ensure!(
            count >= threshold as usize,
            NoQuorum,
            "It takes {threshold} shares, and there are {count}. Gather more."
        );
        Ok(Self {
            scheme,
            threshold: threshold as usize,
            size,
            count,
            seen: BTreeSet::new(),
            indexes: Vec::with_capacity(count),
            points: Vec::new(),
            keys: Vec::new(),
        })
    }

    /// Adds some shares: their compressed points end to end, and their keys likewise or not at all.
    pub fn push(&mut self, indexes: &[u32], points: &[u8], keys: &[u8]) -> Result<()> {
        let most = if self.scheme.roots {
            self.size
        } else {
            u32::MAX
        };
        for &index in indexes {
            ensure!(
                (1..=most).contains(&index),
                InvalidInput,
                "An index must be from 1 to {most}, not {index}."
            );
            ensure!(
                self.seen.insert(index),
                InvalidInput,
                "The index {index} appears twice. Give one share for each signer."
            );
        }
        // Each is reserved whole, since growing would copy up to hundreds of megabytes at a go.
        let whole = |part: &[u8]| part.len() / indexes.len().max(1) * self.count;
        if self.points.is_empty() {
            self.points.reserve_exact(whole(points));
        }
        if !self.keys.is_empty() {
            self.keys.extend_from_slice(keys);
        } else if keys.iter().any(|&byte| byte != 0) {
            self.keys.reserve_exact(whole(keys));
            let earlier = self.indexes.len() * self.scheme.signatures.other().length();
            self.keys.resize(earlier, 0);
            self.keys.extend_from_slice(keys);
        }
        self.points.extend_from_slice(points);
        self.indexes.extend_from_slice(indexes);
        Ok(())
    }

    fn domain(&self) -> Domain {
        self.scheme.domain(self.size)
    }

    /// The shares at these positions.
    pub(super) async fn subset(&self, jobs: &Jobs, positions: Vec<usize>) -> Subset {
        jobs.expect(Basis::cost(self.domain(), positions.len()));
        let indexes: Vec<u32> = positions.iter().map(|&at| self.indexes[at]).collect();
        Subset {
            basis: Basis::new(jobs, self.domain(), &indexes).await,
            spare: positions.len() - self.threshold,
            positions,
        }
    }

    /// Decodes the points in jobs, and meanwhile works out the coefficients for all the shares.
    pub(super) async fn open(
        &mut self,
        jobs: &Jobs,
        group: Group,
        check_subgroup: bool,
    ) -> Result<(Decoded, Subset)> {
        let whole = self.indexes.len() == self.count
            && self.points.len() == self.count * group.length()
            && (self.keys.is_empty() || self.keys.len() == self.count * group.other().length());
        ensure!(
            whole,
            InvalidInput,
            "There must be one point for each index."
        );
        release(jobs, self.count, std::mem::take(&mut self.seen)).await;
        let points = std::mem::take(&mut self.points);
        let all = async { Ok(self.subset(jobs, (0..self.count).collect()).await) };
        let opened = both(Decoded::new(jobs, group, &points, check_subgroup), all).await;
        release(jobs, self.count, points).await;
        opened
    }

    /// The public key that these public key shares lie on.
    pub async fn recover_public_key(mut self, jobs: &Jobs, rng: &mut Rng) -> Result<Vec<u8>> {
        let group = self.scheme.signatures.other();
        let sums = if self.count > self.threshold {
            2.0
        } else {
            1.0
        };
        jobs.expect(sums * group.costs().sum * self.count as f64);
        let (keys, all) = self.open(jobs, group, true).await?;
        if let Some(at) = (0..self.count).find(|&at| !keys.has(at)) {
            let index = self.indexes[at];
            let message = format!("The share with index {index} is not a valid public key.");
            return Err(Code::InvalidInput.because(message));
        }
        let key = all.interpolate(jobs, &keys, rng).await?;
        let agreed = all.spare == 0 || key == all.interpolate(jobs, &keys, rng).await?;
        ensure!(
            agreed,
            InvalidInput,
            "The shares are not of one key with threshold {}.",
            self.threshold
        );
        let invalid = || {
            Code::InvalidInput.because("The shares give the point at infinity, which is no key.")
        };
        group.compress(&key).ok_or_else(invalid)
    }
}

/// Frees what was kept for `count` shares, in a slice of its own if they are many. Freeing wipes,
/// and for a million shares all of it at once would stall the event loop.
pub(super) async fn release<T>(jobs: &Jobs, count: usize, kept: T) {
    let cost = count as f64 * 0.005;
    jobs.spend(cost).await;
    drop(kept);
    jobs.spend(cost).await;
}

/// At least a threshold of the shares, ready to be interpolated.
pub(super) struct Subset {
    pub positions: Vec<usize>,
    pub basis: Basis,
    /// How many there are beyond the threshold.
    pub spare: usize,
}

impl Subset {
    /// The value at zero of the shares' polynomial f, uncompressed. If the shares lie on no
    /// polynomial of the threshold's degree, it is a random point instead.
    ///
    /// There are enough points to interpolate f(x) (1 - px)^spare, which equals f at zero. For a
    /// random p, the sum is a random combination of all the parity checks of the shares' code.
    pub async fn interpolate(
        &self,
        jobs: &Jobs,
        points: &Decoded,
        rng: &mut Rng,
    ) -> Result<Vec<u8>> {
        self.sum(jobs, points, &Scalar::random(rng), self.spare, 0)
            .await
    }

    /// The value at zero of f(x) (1 - px)^blinded x^shifted.
    pub async fn sum(
        &self,
        jobs: &Jobs,
        points: &Decoded,
        p: &Scalar,
        blinded: usize,
        shifted: usize,
    ) -> Result<Vec<u8>> {
        let count = self.positions.len();
        let mut weights = Vec::with_capacity(count * SCALAR_BYTES);
        let cost = (3.0 + 1.5 * f64::from((blinded + 1).ilog2())) * MULTIPLY;
        jobs.slice(count, cost, |range| {
            for i in range {
                let x = self.basis.points[i];
                let weight = times_power(self.basis.coefficients[i], Scalar::ONE - x * p, blinded);
                weights.extend_from_slice(times_power(weight, x, shifted).to_repr().as_ref());
            }
        })
        .await;
        points.sum(jobs, &self.positions, &weights).await
    }
}

/// `factor * base^exponent`. `Field::pow_vartime` would square 64 times for the smallest exponent.
fn times_power(mut factor: Scalar, mut base: Scalar, mut exponent: usize) -> Scalar {
    while exponent > 0 {
        if exponent & 1 == 1 {
            factor *= base;
        }
        base = base.square();
        exponent >>= 1;
    }
    factor
}
