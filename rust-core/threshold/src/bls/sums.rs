//! The two jobs that take most of an aggregation's time: decoding points, and weighing them.

use std::ops::Range;

use ff::PrimeField;
use group::{CurveAffine, UncompressedEncoding};
use quorate_curve::{CurveGroup, Scalar};

use super::groups::{Group, finite, in_group, read, write};
use crate::Result;
use crate::jobs::{Bytes, Jobs, Kind, malformed};

pub(super) const SCALAR_BYTES: usize = 32;

/// Uncompressed points, end to end. Zeros stand for one that did not decode, or was the identity.
pub(super) struct Decoded {
    group: Group,
    points: Vec<u8>,
}

impl Decoded {
    pub async fn new(
        jobs: &Jobs,
        group: Group,
        compressed: &[u8],
        check_subgroup: bool,
    ) -> Result<Self> {
        let (length, costs) = (group.length(), group.costs());
        let count = compressed.len() / length;
        let cost = costs.decode
            + if check_subgroup {
                costs.subgroup_check
            } else {
                0.0
            };
        jobs.expect(cost * count as f64);

        let mut points = Vec::with_capacity(2 * compressed.len());
        let header = [group as u8, check_subgroup.into()];
        let job = |range: Range<usize>| {
            Kind::DecodePoints.job(&[
                &header,
                &compressed[range.start * length..range.end * length],
            ])
        };
        let absorb = |range: Range<usize>, result: &[u8]| {
            let place = range.start * 2 * length..range.end * 2 * length;
            if result.len() != place.len() {
                return Err(malformed());
            }
            points.resize(points.len().max(place.end), 0);
            points[place].copy_from_slice(result);
            Ok(())
        };
        jobs.spread(count, cost, job, absorb).await?;
        Ok(Self { group, points })
    }

    pub fn get(&self, position: usize) -> &[u8] {
        let length = 2 * self.group.length();
        &self.points[position * length..][..length]
    }

    pub fn has(&self, position: usize) -> bool {
        self.get(position).iter().any(|&byte| byte != 0)
    }

    /// The sum of the points at `positions` times their encoded weights, uncompressed.
    pub async fn sum(&self, jobs: &Jobs, positions: &[usize], weights: &[u8]) -> Result<Vec<u8>> {
        let header = [self.group as u8];
        let job = |range: Range<usize>| {
            let mut parts = vec![&header[..]];
            for i in range {
                parts.extend([
                    self.get(positions[i]),
                    &weights[i * SCALAR_BYTES..][..SCALAR_BYTES],
                ]);
            }
            Kind::SumPoints.job(&parts)
        };
        let mut sums = Vec::new();
        let absorb = |_, sum: &[u8]| {
            sums.extend_from_slice(sum);
            Ok(())
        };
        jobs.spread(positions.len(), self.group.costs().sum, job, absorb)
            .await?;
        in_group!(self.group, add_up(&sums))
    }
}

fn add_up<G: CurveGroup>(points: &[u8]) -> Result<Vec<u8>> {
    if points.len() == 2 * G::COMPRESSED_BYTES {
        return Ok(points.to_vec());
    }
    let points = points.chunks(2 * G::COMPRESSED_BYTES);
    let sum: Result<G> = points.map(|point| Ok(read::<G>(point)?.to_curve())).sum();
    Ok(write(&sum?))
}

/// The body is the group, whether to check the subgroup, and compressed points.
pub fn run_decode(body: &[u8]) -> Result<Bytes> {
    fn decode<G: CurveGroup>(check_subgroup: bool, compressed: &[u8]) -> Bytes {
        let points = match check_subgroup {
            true => G::decompress_many(compressed),
            false => G::decompress_many_unchecked(compressed),
        };
        let mut result = vec![0; points.len() * 2 * G::COMPRESSED_BYTES];
        for (place, point) in result.chunks_mut(2 * G::COMPRESSED_BYTES).zip(points) {
            if let Some(point) = finite::<G>(point) {
                place.copy_from_slice(point.to_uncompressed().as_ref());
            }
        }
        result.into()
    }
    let (group, rest) = Group::of_job(body)?;
    let (&check_subgroup, compressed) = rest.split_first().ok_or_else(malformed)?;
    Ok(in_group!(group, decode(check_subgroup != 0, compressed)))
}

/// The body is the group, and then each uncompressed point with its weight.
pub fn run_sum(body: &[u8]) -> Result<Bytes> {
    fn sum<G: CurveGroup>(terms: &[u8]) -> Result<Bytes> {
        let terms = terms.chunks(2 * G::COMPRESSED_BYTES + SCALAR_BYTES);
        let mut points = Vec::with_capacity(terms.len());
        let mut weights = Vec::with_capacity(terms.len());
        for term in terms {
            let (point, weight) = term.split_last_chunk().ok_or_else(malformed)?;
            points.push(read::<G>(point)?);
            weights.push(
                Scalar::from_repr(*weight)
                    .into_option()
                    .ok_or_else(malformed)?,
            );
        }
        Ok(write(&G::msm_vartime(&points, &weights)).into())
    }
    let (group, terms) = Group::of_job(body)?;
    in_group!(group, sum(terms))
}
