//! Commitments and proofs, from the caller's bytes to bytes. Lists lie end to end.

use std::collections::BTreeSet;
use std::rc::Rc;

use ff::PrimeField;
use group::{Curve, Group};
use quorate_curve::{CurveGroup, G1, G2, G2Prepared, Scalar, multi_pairing, ntt};
use quorate_threshold::jobs::{Bytes, Jobs, block_on};
use quorate_threshold::lagrange::{MULTIPLY, vanishing_polynomial};
use quorate_threshold::{Result, Rng, ensure};
use zeroize::Zeroizing;

use crate::claims::{Claim, Memo, find_false, sum_vartime};
use crate::encoding::{POINT_BYTES, SCALAR_BYTES, Scalars, compress, compress_many, not_a_point};
use crate::encoding::{read_point, read_points, read_scalar, read_scalars};
use crate::openings::{Openings, check_size, leaf, locator};
use crate::polynomial::{evaluate, interpolate, quotient};
use crate::{Parameters, ProofSystem, cost};

/// The field elements of one of Ethereum's blobs.
const BLOB_TERMS: usize = 4096;

/// A value that a player claims, with its proof. Neither is checked yet.
pub struct Opening {
    pub index: u32,
    pub value: Bytes,
    pub proof: Vec<u8>,
}

fn coefficients(jobs: &Jobs, parameters: &Parameters, bytes: &[u8]) -> Result<Scalars> {
    let terms = read_scalars(bytes, "coefficients", parameters.powers())?;
    jobs.expect(terms.len() as f64 * cost::SECRET_TERM);
    Ok(terms)
}

pub async fn commit(jobs: &Jobs, parameters: &Parameters, terms: &[u8]) -> Result<Bytes> {
    let terms = coefficients(jobs, parameters, terms)?;
    Ok(compress(&parameters.commit(jobs, &terms).await)
        .to_vec()
        .into())
}

pub async fn commit_vartime(jobs: &Jobs, parameters: &Parameters, terms: &[u8]) -> Result<Bytes> {
    let terms = read_scalars(terms, "coefficients", parameters.powers())?;
    Ok(commit_public(jobs, parameters, &terms).await)
}

/// EIP-4844's commitment: the blob holds a polynomial's values, in bit-reversed order.
pub async fn commit_blob_vartime(
    jobs: &Jobs,
    parameters: &Parameters,
    blob: &[u8],
) -> Result<Bytes> {
    let mut terms = read_scalars(blob, "values of a blob", parameters.powers())?;
    ensure!(
        terms.len() == BLOB_TERMS,
        InvalidInput,
        "A blob has {BLOB_TERMS} values."
    );
    let domain = ntt::Domain::new(BLOB_TERMS).expect("that is a power of two");
    domain.inverse_from_bit_reversed(&mut terms);
    Ok(commit_public(jobs, parameters, &terms).await)
}

async fn commit_public(jobs: &Jobs, parameters: &Parameters, terms: &[Scalar]) -> Bytes {
    jobs.expect(terms.len() as f64 * cost::PUBLIC_TERM);
    let sum = sum_vartime(jobs, &parameters.g1[..terms.len()], terms).await;
    compress(&sum).to_vec().into()
}

/// The value, and then its proof.
pub async fn open(jobs: &Jobs, parameters: &Parameters, terms: &[u8], z: &[u8]) -> Result<Bytes> {
    let terms = coefficients(jobs, parameters, terms)?;
    let (value, proof) = parameters.open(jobs, &terms, &read_scalar(z, "z")?).await;
    Ok([&value.to_repr()[..], &compress(&proof)].concat().into())
}

pub fn verify(
    parameters: &Parameters,
    [commitment, z, y, proof]: [&[u8]; 4],
    rng: &mut Rng,
) -> Result<bool> {
    let claim = Claim {
        commitment: Rc::new(read_point(commitment, "commitment")?),
        less: None,
        point: read_scalar(z, "z")?,
        value: read_scalar(y, "y")?.into(),
        proof: vec![Rc::new(read_point(proof, "proof")?)],
    };
    block_on(async |jobs| Ok(find_false(jobs, parameters, &[claim], rng).await.is_empty()))
}

fn batch_points(parameters: &Parameters, bytes: &[u8]) -> Result<Scalars> {
    let points = read_scalars(bytes, "points in a batch", parameters.max_batch())?;
    let distinct: BTreeSet<_> = bytes.chunks(SCALAR_BYTES).collect();
    ensure!(
        distinct.len() == points.len(),
        InvalidInput,
        "The points of a batch must be distinct."
    );
    Ok(points)
}

/// One proof, and then the values that it covers.
pub async fn open_batch(
    jobs: &Jobs,
    parameters: &Parameters,
    terms: &[u8],
    points: &[u8],
) -> Result<Bytes> {
    let terms = coefficients(jobs, parameters, terms)?;
    let points = batch_points(parameters, points)?;
    let quotient = quotient(jobs, &terms, &vanishing_polynomial(jobs, &points).await).await;
    let mut output = Bytes::new(compress(&parameters.commit(jobs, &quotient).await).to_vec());
    for point in points.iter() {
        output.extend(evaluate(&terms, point).to_repr());
        jobs.spend(terms.len() as f64 * MULTIPLY).await;
    }
    Ok(output)
}

pub fn verify_batch(
    parameters: &Parameters,
    [commitment, points, values, proof]: [&[u8]; 4],
) -> Result<bool> {
    let commitment = read_point(commitment, "commitment")?;
    let proof = read_point(proof, "proof")?;
    let points = batch_points(parameters, points)?;
    let values = read_scalars(values, "values in a batch", parameters.max_batch())?;
    ensure!(
        values.len() == points.len(),
        InvalidInput,
        "A batch needs one value for each point."
    );
    block_on(async |jobs| {
        let divisor = vanishing_polynomial(jobs, &points).await;
        let remainder = Zeroizing::new(interpolate(jobs, &divisor, &points, &values).await);
        let rest = parameters.commit(jobs, &remainder).await - commitment;
        let divisor = G2::msm_vartime(&parameters.g2[..divisor.len()], &divisor);
        let product = multi_pairing(&[
            (&rest.to_affine(), G2Prepared::generator()),
            (&proof, &divisor.to_affine().into()),
        ]);
        Ok(product.is_identity().into())
    })
}

/// For each index from 1 to `size`, the value and then its proof.
pub async fn open_at_roots(
    jobs: &Jobs,
    parameters: &Parameters,
    system: ProofSystem,
    terms: &[u8],
    size: usize,
) -> Result<Bytes> {
    check_size(size)?;
    let terms = read_scalars(terms, "coefficients", parameters.powers())?;
    ensure!(
        terms.len() <= size,
        InvalidInput,
        "size must be at least the number of coefficients, which is {}.",
        terms.len()
    );
    system.check(parameters, terms.len())?;
    jobs.expect(system.cost(terms.len(), size));
    let openings = Openings::new(jobs, parameters, system, &terms, size).await;
    let stride = SCALAR_BYTES + system.levels(terms.len()) * POINT_BYTES;
    let mut output = Bytes::new(Vec::with_capacity(size * stride));
    jobs.slice(size, 1.0, |range| {
        for index in range.start as u32 + 1..=range.end as u32 {
            output.extend(openings.value(index).to_repr());
            output.extend(openings.proof(index).as_flattened());
        }
    })
    .await;
    Ok(output)
}

/// Puts openings in the order of the tree, so that those that share nodes are neighbours.
pub(crate) fn sort_by_leaf(openings: &mut [Opening], size: usize) -> Result<()> {
    for Opening { index, .. } in &*openings {
        ensure!(
            (1..=size).contains(&(*index as usize)),
            InvalidInput,
            "An index must be from 1 to {size}, not {index}."
        );
    }
    openings.sort_by_cached_key(|opening| leaf(opening.index, size));
    for pair in openings.windows(2) {
        ensure!(
            pair[0].index != pair[1].index,
            InvalidInput,
            "The index {} appears twice.",
            pair[0].index
        );
    }
    Ok(())
}

/// The indexes of the false openings, in rising order. Proofs may be of either system.
pub async fn verify_at_roots(
    jobs: &Jobs,
    parameters: &Parameters,
    commitment: &[u8],
    size: usize,
    mut openings: Vec<Opening>,
    rng: &mut Rng,
) -> Result<Vec<u32>> {
    check_size(size)?;
    let commitment = Rc::new(read_point(commitment, "commitment")?);
    sort_by_leaf(&mut openings, size)?;
    jobs.expect(2.0 * openings.len() as f64 * cost::DECODE);
    let (point, mut memo) = (locator(size), Memo::default());
    let mut claims = Vec::with_capacity(openings.len());
    for Opening {
        index,
        value,
        proof,
    } in &openings
    {
        let what = format!("The proof with index {index}");
        let (proof, rest) = proof.as_chunks();
        let most = parameters.levels.len();
        ensure!(
            rest.is_empty() && (1..=most).contains(&proof.len()),
            InvalidInput,
            "{what} must be from 1 to {most} points of {POINT_BYTES} bytes."
        );
        claims.push(Claim {
            commitment: commitment.clone(),
            less: None,
            point: point(*index),
            value: read_scalar(value, &format!("The value with index {index}"))?.into(),
            proof: memo
                .nodes(jobs, proof)
                .await
                .ok_or_else(|| not_a_point(&what))?,
        });
    }
    let found = find_false(jobs, parameters, &claims, rng).await;
    let mut rejected: Vec<u32> = found.iter().map(|&at| openings[at].index).collect();
    rejected.sort_unstable();
    Ok(rejected)
}

/// The commitment or proof for the sum of two polynomials. A shorter proof's missing quotients are zero.
pub fn add(first: &[u8], second: &[u8]) -> Result<Vec<u8>> {
    let mut sums = Vec::new();
    for operand in [first, second] {
        let points = read_points(operand, "A commitment or proof")?;
        ensure!(
            !points.is_empty(),
            InvalidInput,
            "A commitment or proof is empty."
        );
        sums.resize(sums.len().max(points.len()), G1::identity());
        sums.iter_mut()
            .zip(points)
            .for_each(|(sum, point)| *sum += point);
    }
    Ok(compress_many(&sums).into_flattened())
}
