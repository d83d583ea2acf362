//! Checks partial signatures against the keys that they came with, by batches and bisection.
//!
//! A batch is one pairing check on sums under random weights. When it fails, only its first half
//! is checked again: the second half's discrepancy is the difference.

use std::ops::Range;

use group::{CurveAffine, Group as _};
use quorate_curve::{CurveGroup, Gt, Scalar};
use rand_core::{Rng as _, SeedableRng};

use super::PAIRING_CHECK;
use super::aggregate::Aggregation;
use super::groups::{Group, KeyAffine, SignatureGroup, finite, in_group, read};
use crate::jobs::{Bytes, Kind, malformed};
use crate::{Result, Rng};

/// In the first pass a job may spend one pairing check on so many partials, which bounds its time.
const PARTIALS_PER_CHECK: usize = 6;
/// The second pass stops between blocks once too few partials can still pass.
const BLOCK: usize = 128;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    /// In the subgroup, and right under its key if it has a valid one.
    Passed,
    OutsideGroup,
    /// Its signature or its key is false.
    Mismatch,
    /// In the subgroup, and in a batch that failed and was not searched.
    Unknown,
}

const VERDICTS: [Verdict; 4] = [
    Verdict::Passed,
    Verdict::OutsideGroup,
    Verdict::Mismatch,
    Verdict::Unknown,
];

/// A verdict for each position. Those that are not in `positions` count as outside the group.
pub(super) async fn screen(
    aggregation: &mut Aggregation<'_>,
    positions: &[usize],
) -> Result<Vec<Verdict>> {
    let mut verdicts = vec![Verdict::OutsideGroup; aggregation.shares.indexes.len()];
    pass(aggregation, positions, PARTIALS_PER_CHECK, &mut verdicts).await?;

    let unknown = positions
        .iter()
        .copied()
        .filter(|&at| verdicts[at] == Verdict::Unknown);
    let mut hopeful = positions.len();
    for block in unknown.collect::<Vec<_>>().chunks(BLOCK) {
        pass(aggregation, block, 1, &mut verdicts).await?;
        hopeful -= block
            .iter()
            .filter(|&&at| verdicts[at] != Verdict::Passed)
            .count();
        if hopeful < aggregation.shares.threshold {
            break;
        }
    }
    Ok(verdicts)
}

async fn pass(
    Aggregation {
        jobs,
        shares,
        statement,
        signatures,
        rng,
    }: &mut Aggregation<'_>,
    positions: &[usize],
    partials_per_check: usize,
    verdicts: &mut [Verdict],
) -> Result<()> {
    let group = shares.scheme.signatures;
    let (key_length, key_costs) = (group.other().length(), group.other().costs());
    let mut cost = group.costs().subgroup_check;
    if !shares.keys.is_empty() {
        cost += key_costs.decode + key_costs.subgroup_check + group.costs().sum + key_costs.sum;
        cost += PAIRING_CHECK / partials_per_check as f64;
    }
    jobs.expect(cost * positions.len() as f64);

    let job = |range: Range<usize>| {
        let mut seed = [0; 32];
        rng.fill_bytes(&mut seed);
        let header = [group as u8, partials_per_check as u8];
        let count = (range.len() as u32).to_le_bytes();
        let mut parts = vec![&header[..], &count, &seed, &statement.hashed];
        let positions = positions[range].iter();
        parts.extend(positions.clone().map(|&at| signatures.get(at)));
        parts.extend(
            positions.filter_map(|&at| shares.keys.get(at * key_length..(at + 1) * key_length)),
        );
        Kind::ScreenPartials.job(&parts)
    };
    let absorb = |range: Range<usize>, result: &[u8]| {
        for (&at, &byte) in positions[range].iter().zip(result) {
            verdicts[at] = *VERDICTS.get(usize::from(byte)).ok_or_else(malformed)?;
        }
        Ok(())
    };
    jobs.spread(positions.len(), cost, job, absorb).await
}

/// The body is the group, the partials for each check, their count, a seed, the hashed message, the
/// uncompressed signatures, and the compressed keys if there are any. The result is the verdicts.
pub fn run_screen(body: &[u8]) -> Result<Bytes> {
    let (group, rest) = Group::of_job(body)?;
    let (&partials_per_check, rest) = rest.split_first().ok_or_else(malformed)?;
    let (&count, rest) = rest.split_first_chunk().ok_or_else(malformed)?;
    let (&seed, rest) = rest.split_first_chunk().ok_or_else(malformed)?;
    let count = u32::from_le_bytes(count) as usize;
    let (hashed, rest) = rest
        .split_at_checked(2 * group.length())
        .ok_or_else(malformed)?;
    let (signatures, keys) = rest
        .split_at_checked(count.saturating_mul(hashed.len()))
        .ok_or_else(malformed)?;
    let checks = count.div_ceil(partials_per_check.max(1).into());
    let rng = &mut Rng::from_seed(seed);
    in_group!(group, judge(hashed, signatures, keys, checks, rng))
}

fn judge<G: SignatureGroup>(
    hashed: &[u8],
    signatures: &[u8],
    keys: &[u8],
    mut checks: usize,
    rng: &mut Rng,
) -> Result<Bytes> {
    let mut batch = Batch::<G> {
        hashed: read::<G>(hashed)?,
        places: Vec::new(),
        signatures: Vec::new(),
        keys: Vec::new(),
        weights: Vec::new(),
    };
    let mut keys = G::Key::decompress_many(keys)
        .into_iter()
        .map(finite::<G::Key>);
    let mut verdicts = Vec::new();
    for (place, signature) in signatures.chunks(hashed.len()).enumerate() {
        let (signature, key) = (read::<G>(signature)?, keys.next().flatten());
        let in_group = bool::from(signature.to_curve().is_torsion_free());
        verdicts.push(if in_group {
            Verdict::Passed
        } else {
            Verdict::OutsideGroup
        } as u8);
        if in_group && let Some(key) = key {
            batch.places.push(place);
            batch.signatures.push(signature);
            batch.keys.push(key);
            // Short weights are enough: a miss cannot spoil the aggregate, which is verified again.
            batch.weights.push(Scalar::from(1 + (rng.next_u64() >> 1)));
        }
    }

    let all = 0..batch.places.len();
    let mut pending =
        Vec::from_iter((!all.is_empty()).then(|| (all.clone(), batch.discrepancy(all))));
    while let Some((range, discrepancy)) = pending.pop() {
        if discrepancy.is_identity().into() {
            continue;
        }
        if range.len() == 1 || checks == 0 {
            let verdict = if range.len() == 1 {
                Verdict::Mismatch
            } else {
                Verdict::Unknown
            };
            batch.places[range]
                .iter()
                .for_each(|&place| verdicts[place] = verdict as u8);
            continue;
        }
        checks -= 1;
        let middle = range.start + range.len() / 2;
        let first = batch.discrepancy(range.start..middle);
        pending.extend([
            (middle..range.end, discrepancy - first),
            (range.start..middle, first),
        ]);
    }
    Ok(verdicts.into())
}

/// The partials of one job that have a key.
struct Batch<G: SignatureGroup> {
    hashed: G::Affine,
    places: Vec<usize>,
    signatures: Vec<G::Affine>,
    keys: Vec<KeyAffine<G>>,
    weights: Vec<Scalar>,
}

impl<G: SignatureGroup> Batch<G> {
    fn discrepancy(&self, range: Range<usize>) -> Gt {
        let weights = &self.weights[range.clone()];
        let signature = G::msm_vartime(&self.signatures[range.clone()], weights);
        let key = G::Key::msm_vartime(&self.keys[range], weights);
        G::discrepancy(
            &signature.to_affine(),
            &self.hashed,
            &group::Curve::to_affine(&key),
        )
    }
}
