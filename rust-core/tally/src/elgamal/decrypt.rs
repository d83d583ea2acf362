//! Decryption to shares: the paper's Algorithm 5.
//!
//! The plaintext `x` is at most `bound`. A shared coin flips it to `y = bound - x` or leaves it,
//! and two uniform masks are added. Only `Z = (y + r1 + r2) * G` is opened, from shares in the
//! exponent. Its logarithm is found in the clear, and the masks come off again under MPC.

use curve25519_dalek::{RistrettoPoint, Scalar};
use quorate_threshold::groups::ProofGroup;
use quorate_threshold::jobs::{Jobs, block_on};
use quorate_threshold::{Error, Result};

use super::logarithm::Logarithms;
use super::{POINT_BYTES, read_points, write_points};
use crate::field::from_bits;
use crate::mpc::{Engine, Interpolation, cheated};

/// `2^19.5`, rounded up. Masks this much wider than the bound give the paper's `sigma = 40`.
const MASK_FACTOR: u64 = 741_456;
/// The most rounds that the holders take to search their parts of the range.
const SEARCH_ROUNDS: u64 = 16;
const NOT_FOUND: u64 = u64::MAX;

/// `points` are all the `c` and then all the `d`. Gives shares of the plaintexts.
pub async fn decrypt(
    engine: &mut Engine<'_, Scalar>,
    points: &[RistrettoPoint],
    key: &Scalar,
    bound: u64,
    logarithms: &Logarithms,
) -> Result<Vec<Scalar>> {
    let (c, d) = points.split_at(points.len() / 2);
    let mask_range = (bound * MASK_FACTOR).next_power_of_two();
    let width = mask_range.ilog2() as usize;
    let bits = engine.random_bits(c.len() * (2 * width + 1)).await?;
    let split = |bits: &[Scalar]| {
        let (first, second) = bits[1..].split_at(width);
        (bits[0], from_bits(first) + from_bits(second))
    };
    let (flips, masks): (Vec<_>, Vec<_>) = bits.chunks(2 * width + 1).map(split).unzip();

    // Z = sign * (d - key * c) + (flip * bound + mask) * G, where sign = 1 - 2 * flip.
    let signs = Vec::from_iter(flips.iter().map(|flip| Scalar::ONE - flip - flip));
    let signed_keys = engine
        .multiply(signs.iter().map(|&sign| (sign, *key)))
        .await?;
    engine.check_products().await?;
    let offset = |slot: usize| flips[slot] * Scalar::from(bound) + masks[slot];
    let share = |slot: usize| {
        d[slot] * signs[slot] - c[slot] * signed_keys[slot]
            + RistrettoPoint::mul_base(&offset(slot))
    };
    let shares = Vec::from_iter((0..c.len()).map(share));
    let party = engine.party;
    let messages = party.broadcast(write_points(&shares)).await?;
    let blame = |from| party.malformed(from);
    let masked = open_points(
        &party.jobs,
        &engine.interpolation,
        &messages,
        c.len(),
        blame,
    )
    .await?;

    let exponents = search(engine, &masked, mask_range, bound, logarithms).await?;
    let unmask = |(slot, z)| (signs[slot], Scalar::from(z) - offset(slot));
    engine
        .multiply(exponents.into_iter().enumerate().map(unmask))
        .await
}

/// Opens points from each holder's shares in the exponent. `blame` names one whose message is malformed.
async fn open_points(
    jobs: &Jobs,
    interpolation: &Interpolation<Scalar>,
    messages: &[Vec<u8>],
    count: usize,
    blame: impl Fn(usize) -> Error,
) -> Result<Vec<RistrettoPoint>> {
    let read = |(from, bytes): (usize, &Vec<u8>)| {
        let points = read_points(bytes).filter(|_| bytes.len() == count * POINT_BYTES);
        points.ok_or_else(|| blame(from))
    };
    let columns = messages.iter().enumerate().map(read);
    let columns: Vec<_> = columns.collect::<Result<_>>()?;
    let mut opened = Vec::new();
    for slot in 0..count {
        let shares = Vec::from_iter(columns.iter().map(|column| column[slot]));
        opened.push(interpolation.open_with(&shares, |weights, points| {
            RistrettoPoint::weighted_sum_vartime(points, weights)
        })?);
        jobs.spend(100.0 * shares.len() as f64).await;
    }
    Ok(opened)
}

/// A holder's shares of each `x * G`, for a requester who is to learn the plaintexts whole.
///
/// Nothing is then left to hide from it, and unmasked logarithms are a thousand times quicker.
pub fn share_plaintexts(points: &[RistrettoPoint], key: &Scalar) -> Vec<u8> {
    let (c, d) = points.split_at(points.len() / 2);
    write_points(&Vec::from_iter(c.iter().zip(d).map(|(c, d)| d - c * key)))
}

/// The requester's side of [`share_plaintexts`].
pub fn open_plaintexts(
    interpolation: &Interpolation<Scalar>,
    results: &[Vec<u8>],
    (slots, bound): (usize, u64),
    blame: impl Fn(usize) -> Error,
) -> Result<Vec<i64>> {
    block_on(async |jobs| {
        let logarithms = Logarithms::default();
        logarithms.prepare(jobs, slots as u64 * bound / 4).await;
        let mut plaintexts = Vec::new();
        for point in open_points(jobs, interpolation, results, slots, blame).await? {
            let found = logarithms.find_vartime(jobs, &point, bound / 2, 0..bound / 2 + 2);
            let plaintext = found
                .await
                .ok_or_else(|| cheated("a sum is out of range"))?;
            plaintexts.push(plaintext as i64);
        }
        Ok(plaintexts)
    })
}

/// Finds each logarithm, outward from the likeliest one. Holders take a stripe each in every round,
/// and check what the others say that they found.
async fn search(
    engine: &Engine<'_, Scalar>,
    points: &[RistrettoPoint],
    centre: u64,
    bound: u64,
    logarithms: &Logarithms,
) -> Result<Vec<u64>> {
    let party = engine.party;
    let holders = party.seat.committee.len() as u64;
    let stripe = (centre + bound + 1).div_ceil(SEARCH_ROUNDS * holders);
    // A logarithm lies a third of the way out, on average.
    logarithms
        .prepare(&party.jobs, points.len() as u64 * centre / (3 * holders))
        .await;
    let mut exponents = vec![NOT_FOUND; points.len()];
    for round in 0..SEARCH_ROUNDS {
        let start = (round * holders + party.seat.position as u64) * stripe;
        let open = Vec::from_iter((0..points.len()).filter(|&slot| exponents[slot] == NOT_FOUND));
        let mut report = Vec::new();
        for &slot in &open {
            let found =
                logarithms.find_vartime(&party.jobs, &points[slot], centre, start..start + stripe);
            report.extend(found.await.unwrap_or(NOT_FOUND).to_le_bytes());
        }
        for (from, report) in party.broadcast(report).await?.iter().enumerate() {
            for (&slot, &claim) in open.iter().zip(report.as_chunks().0) {
                match u64::from_le_bytes(claim) {
                    NOT_FOUND => {}
                    z if RistrettoPoint::mul_base(&z.into()) == points[slot] => exponents[slot] = z,
                    _ => return Err(party.malformed(from)),
                }
            }
        }
        if !exponents.contains(&NOT_FOUND) {
            #[cfg(test)]
            party.watch.found(&exponents);
            return Ok(exponents);
        }
    }
    Err(cheated("a logarithm was withheld"))
}
