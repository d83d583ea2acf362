//! Finds bad partials with no help from their public keys.
//!
//! The partials are a Reed-Solomon word in the exponent. The usual decoders would need discrete
//! logarithms, so this tries sets of errors, smallest first. A trial needs no pairing and no sum.
//!
//! Let S_l be the pairing of the value at zero of f(x) x^l, less e(H(m), key) for l = 0. All of
//! them vanish if no partial is bad. Multiplying f by (x - x_j) silences partial j, and turns each
//! S_l into S_(l+1) - x_j S_l. So after silencing k partials, one value is left of k + 1, and it
//! vanishes if the others are good.

use ff::Field;
use group::Group as _;
use quorate_curve::{Gt, Scalar};

use super::aggregate::Aggregation;
use crate::Result;
use crate::jobs::Jobs;

/// One error is always looked for, and k errors if there are at most this many ways to choose them.
const MOST_TRIALS: f64 = 5000.0;

/// The fewest of these partials without which the rest are good.
pub(super) async fn find_errors(
    aggregation: &mut Aggregation<'_>,
    positions: &[usize],
) -> Result<Option<Vec<usize>>> {
    let Aggregation {
        jobs,
        shares,
        statement,
        signatures,
        rng,
    } = aggregation;
    let count = positions.len();
    if count <= shares.threshold {
        return Ok(None);
    }
    let subset = shares.subset(jobs, positions.to_vec()).await;
    let sum_cost = shares.scheme.signatures.costs().sum * count as f64 + super::PAIRING_CHECK;
    let trial_cost = if shares.scheme.roots { 600.0 } else { 60.0 };

    let mut trials = 1.0;
    for errors in 1..=subset.spare {
        trials *= (count + 1 - errors) as f64 / errors as f64;
        if errors > 1 && trials > MOST_TRIALS {
            break;
        }
        jobs.expect((errors + 1) as f64 * sum_cost + trials * trial_cost);
        let blinding = Scalar::random(*rng);
        let mut syndromes = Vec::new();
        for shift in 0..=errors {
            let sum = subset
                .sum(jobs, signatures, &blinding, subset.spare - errors, shift)
                .await?;
            syndromes.push(statement.discrepancy(&sum, shift == 0)?);
            jobs.spend(super::PAIRING_CHECK).await;
        }
        // The partials agree with each other, on some other message or key.
        if errors == 1 && bool::from(syndromes[1].is_identity()) {
            break;
        }
        if let Some(found) = silence(jobs, &syndromes, &subset.basis.points, trial_cost).await {
            return Ok(Some(found.into_iter().map(|i| positions[i]).collect()));
        }
    }
    Ok(None)
}

/// Looks for the `syndromes.len() - 1` points whose silencing leaves zero.
async fn silence(
    jobs: &Jobs,
    syndromes: &[Gt],
    points: &[Scalar],
    cost: f64,
) -> Option<Vec<usize>> {
    let wanted = syndromes.len() - 1;
    if wanted == 0 {
        return bool::from(syndromes[0].is_identity()).then(Vec::new);
    }
    for last in wanted - 1..points.len() {
        let fold = |pair: &[Gt]| pair[1] - pair[0].mul_vartime(&points[last]);
        let folded: Vec<Gt> = syndromes.windows(2).map(fold).collect();
        jobs.spend(wanted as f64 * cost).await;
        if let Some(mut found) = Box::pin(silence(jobs, &folded, &points[..last], cost)).await {
            found.push(last);
            return Some(found);
        }
    }
    None
}
