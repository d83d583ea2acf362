//! The lattice secret, derived under MPC from one of the group's own keys.
//!
//! A stored sharing of `s` would be stranded by any reshare that ran without this module. So none
//! is stored. The ceremony keeps a seed `k`, shared in ristretto255's scalar field, and each
//! computation expands it afresh:
//!
//! 1. `k` moves to the field of q, as six limbs of 42 bits.
//! 2. The limbs are the lower coefficients of a monic polynomial `f`. Whether `f` is a square at a
//!    public point is one shared bit. This is Damgård's Legendre generator, of degree 6.
//! 3. Six bits make a coefficient: the difference of two 3-bit numbers, whose deviation is 3.24.

use curve25519_dalek::Scalar;
use quorate_threshold::Result;
use quorate_threshold::keys::KeyId;
use rand_core::Rng as _;

use super::expand;
use super::zq::{NON_SQUARE, Zq};
use crate::field::{Field, from_bits};
use crate::mpc::{Comparison, Engine, cheated, unlucky};

const LIMBS: usize = 6;
const LIMB_BITS: usize = 42;
/// The scalar field has `2^252` elements, to within a factor of `1 + 2^-127`.
const MASK_BITS: usize = LIMBS * LIMB_BITS;
const BITS_PER_COEFFICIENT: usize = 6;
/// Each catches a dealer whose bits differ between the fields half of the time.
const CHECKS: usize = 64;
/// A pad hides a sum of 252 bits.
const PAD_BITS: u32 = 51;

/// Shares of the first `count` coefficients that the seed gives: those of `s`, then those of `e`.
pub async fn derive_noise(
    engine: &mut Engine<'_, Zq>,
    key: &KeyId,
    seed: &Scalar,
    count: usize,
) -> Result<Vec<Zq>> {
    let limbs = convert(engine, seed).await?;
    let values = evaluations(&limbs, key, count);
    let bits = are_non_squares(engine, &values).await?;
    Ok(coefficients(&bits))
}

fn evaluations(limbs: &[Zq], key: &KeyId, count: usize) -> Vec<Zq> {
    let count = count * BITS_PER_COEFFICIENT;
    let points = expand("quorate/tally/lattice-points", key, count);
    let at = |x: Zq| limbs.iter().rfold(Zq::ONE, |sum, &limb| sum * x + limb);
    points.into_iter().map(at).collect()
}

fn coefficients(bits: &[Zq]) -> Vec<Zq> {
    let difference = |bits: &[Zq]| from_bits(&bits[..3]) - from_bits(&bits[3..]);
    bits.chunks(BITS_PER_COEFFICIENT).map(difference).collect()
}

/// Opens each value times a random square, and times a non-square if a random shared bit says so.
async fn are_non_squares(engine: &mut Engine<'_, Zq>, values: &[Zq]) -> Result<Vec<Zq>> {
    let mut flips = engine.random_bits(values.len()).await?;
    let roots = engine.random(values.len()).await?;
    let twist = |&flip: &Zq| Zq::ONE + flip * (NON_SQUARE - Zq::ONE);
    let twisted = values.iter().copied().zip(flips.iter().map(twist));
    let squared = roots.iter().map(|&root| (root, root));
    let factors = engine.multiply(twisted.chain(squared)).await?;
    let (twisted, squares) = factors.split_at(values.len());
    let pairs = twisted.iter().copied().zip(squares.iter().copied());
    let masked = engine.multiply(pairs).await?;
    for (flip, masked) in flips.iter_mut().zip(engine.open(&masked).await?) {
        match masked.inverse_root_vartime() {
            Some(_) => {}
            None if masked == Zq::ZERO => return Err(unlucky()),
            None => *flip = Zq::ONE - *flip,
        }
        engine.party.jobs.spend(Zq::ROOT_COST).await;
    }
    Ok(flips)
}

/// A scalar's limbs. The last also takes the bits above the others.
fn limbs_of(scalar: &Scalar) -> [u64; LIMBS] {
    let mut limbs = [0; LIMBS];
    for bit in 0..256 {
        let limb = (bit / LIMB_BITS).min(LIMBS - 1);
        limbs[limb] |= u64::from(scalar[bit / 8] >> (bit % 8) & 1) << (bit - limb * LIMB_BITS);
    }
    limbs
}

fn plus_order(limbs: [u64; LIMBS]) -> [u64; LIMBS] {
    let (mut sum, mut carry) = (limbs_of(&-Scalar::ONE), 1);
    for (position, limb) in sum.iter_mut().enumerate() {
        *limb += limbs[position] + carry;
        if position + 1 < LIMBS {
            (carry, *limb) = (*limb >> LIMB_BITS, *limb & ((1 << LIMB_BITS) - 1));
        }
    }
    sum
}

/// Opens the seed under a mask whose bits both fields share, and subtracts the mask limb by limb.
async fn convert(engine: &mut Engine<'_, Zq>, seed: &Scalar) -> Result<Vec<Zq>> {
    let wide = &mut Engine::<Scalar>::new(engine.party);
    let (mut mask, wide_mask) = bits_in_both_fields(engine, wide).await?;
    let sum = limbs_of(&wide.open(&[seed + from_bits(&wide_mask)]).await?[0]);
    // A sum may have one bit more than the mask.
    mask.push(Zq::ZERO);

    // The seed is `sum - mask`, or that plus the order if the sum is less than the mask.
    let cases = [sum, plus_order(sum)];
    let below = |limbs: &[u64; LIMBS], bits: usize| {
        let limb = |bit: usize| (bit / LIMB_BITS).min(LIMBS - 1);
        let public = |bit| limbs[limb(bit)] >> (bit - limb(bit) * LIMB_BITS) & 1 == 1;
        Comparison::new(public, &mask[..bits])
    };
    let borrows = (0..2 * LIMBS).map(|at| below(&cases[at / LIMBS], at % LIMBS * LIMB_BITS));
    let comparisons = borrows.chain([below(&sum, mask.len())]);
    let answers = engine.compare(comparisons.collect()).await?;
    let has_wrapped = answers[2 * LIMBS];
    let difference = |case: usize, limb: usize| {
        let borrows = &answers[case * LIMBS..][..LIMBS];
        let lent = borrows.get(limb + 1).copied().unwrap_or(Zq::ZERO);
        let taken = from_bits(&mask[limb * LIMB_BITS..][..LIMB_BITS]) + borrows[limb];
        Zq::from(cases[case][limb]) + lent * Zq::from(1 << LIMB_BITS) - taken
    };
    let choices = (0..LIMBS).map(|limb| (has_wrapped, difference(1, limb) - difference(0, limb)));
    let corrections = engine.multiply(choices).await?.into_iter().enumerate();
    Ok(Vec::from_iter(corrections.map(|(limb, correction)| {
        difference(0, limb) + correction
    })))
}

/// The exclusive or of t holders' bits, each of whom shares its own in both fields.
async fn bits_in_both_fields(
    engine: &mut Engine<'_, Zq>,
    wide: &mut Engine<'_, Scalar>,
) -> Result<(Vec<Zq>, Vec<Scalar>)> {
    let (party, dealers) = (engine.party, engine.party.seat.threshold);
    let widths = [[1; MASK_BITS].as_slice(), &[PAD_BITS; CHECKS]].concat();
    let draw = |width: &u32| party.with_rng(|rng| rng.next_u64() >> (u64::BITS - width));
    let own = Vec::from_iter(widths.iter().map(draw));
    let narrow_own = Vec::from_iter(own.iter().map(|&value| Zq::from(value)));
    let wide_own = Vec::from_iter(own.iter().map(|&value| Scalar::from(value)));
    #[cfg(test)]
    let (narrow_own, wide_own) = party.watch.dealt_twice(narrow_own, wide_own);
    let narrow_dealt = engine.input(dealers, &narrow_own).await?;
    let wide_dealt = wide.input(dealers, &wide_own).await?;

    // Padded sums of random subsets must be the same small integers in both fields. Then the
    // values are the same, so it is enough that they are bits in one.
    let coin = &mut engine.coin().await?;
    let subsets = Vec::from_iter((0..CHECKS * MASK_BITS).map(|_| coin.next_u32() & 1 == 1));
    let bits = narrow_dealt.iter().flat_map(|dealt| &dealt[..MASK_BITS]);
    let zeros = engine.multiply(bits.map(|&b| (b, b - Zq::ONE))).await?;
    let narrow_sums = padded_sums(&narrow_dealt, &subsets);
    let opened = engine.open(&[&narrow_sums[..], &zeros].concat()).await?;
    let (narrow_sums, zeros) = opened.split_at(narrow_sums.len());
    let wide_sums = wide.open(&padded_sums(&wide_dealt, &subsets)).await?;
    let agree = |(narrow, wide): (&Zq, Scalar)| {
        narrow.value() >> (PAD_BITS + 1) == 0 && Scalar::from(narrow.value()) == wide
    };
    let are_bits = zeros.iter().all(|&zero| zero == Zq::ZERO);
    if !(are_bits && narrow_sums.iter().zip(wide_sums).all(agree)) {
        return Err(cheated("the bits of a mask are not what they must be"));
    }
    let narrow = exclusive_or(engine, &narrow_dealt).await?;
    Ok((narrow, exclusive_or(wide, &wide_dealt).await?))
}

fn padded_sums<F: Field>(dealt: &[Vec<F>], subsets: &[bool]) -> Vec<F> {
    let mut sums = Vec::new();
    for (bits, pads) in dealt.iter().map(|dealt| dealt.split_at(MASK_BITS)) {
        for (subset, &pad) in subsets.chunks(MASK_BITS).zip(pads) {
            let chosen = bits.iter().zip(subset).filter(|(_, is_in)| **is_in);
            sums.push(chosen.fold(pad, |sum, (&bit, _)| sum + bit));
        }
    }
    sums
}

async fn exclusive_or<F: Field>(engine: &mut Engine<'_, F>, dealt: &[Vec<F>]) -> Result<Vec<F>> {
    let mut bits = dealt[0][..MASK_BITS].to_vec();
    for next in &dealt[1..] {
        let pairs = bits.iter().copied().zip(next.iter().copied());
        let products = engine.multiply(Vec::from_iter(pairs)).await?;
        for ((bit, &other), both) in bits.iter_mut().zip(next).zip(products) {
            *bit += other - both - both;
        }
    }
    Ok(bits)
}

/// What [`derive_noise`] shares, computed in the clear.
#[cfg(test)]
pub fn plain_noise(key: &KeyId, seed: &Scalar, count: usize) -> Vec<Zq> {
    let values = evaluations(&limbs_of(seed).map(Zq::from), key, count);
    let euler = |value: &Zq| value.pow_vartime(super::zq::Q / 2) != Zq::ONE;
    let bits = values.iter().map(|value| Zq::from(u64::from(euler(value))));
    coefficients(&Vec::from_iter(bits))
}
