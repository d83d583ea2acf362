//! Sums of many products of public elements and public scalars.

mod batch_add;
mod buckets;
mod secret;
mod straus;

use group::CurveAffine;

use crate::Scalar;
use crate::affine::Affine;
use crate::curves::Curve;
use crate::multiply::{self, PARAMETER};
use crate::projective::Projective;
use crate::scalar::ORDER;
use crate::words;

pub use secret::FixedBases;
pub use straus::straus_vartime;

/// From this many points on, buckets repay their inversions.
const BUCKETS_FROM: usize = 7;

#[inline(never)]
pub fn msm_vartime<F: Curve>(points: &[Affine<F>], scalars: &[Scalar]) -> Projective<F> {
    assert_eq!(
        points.len(),
        scalars.len(),
        "an MSM takes one scalar for each point"
    );
    if points.len() >= BUCKETS_FROM {
        return buckets::sum_vartime(points, scalars);
    }
    straus_vartime(
        &points.iter().map(Affine::to_curve).collect::<Vec<_>>(),
        scalars,
    )
}

/// The length of a part, without its sign.
fn bits(part: i128) -> usize {
    part.unsigned_abs().bit_width() as usize
}

/// Splits a scalar for the endomorphism, into signed parts as short and as few as can be.
#[inline(never)]
fn split_vartime(scalar: &Scalar, parts: &mut [i128]) {
    let plain = scalar.to_words();
    let (negated, _) = words::subtract(&ORDER, &plain);
    let is_negative = words::subtract(&negated, &plain).1 != 0;
    let (sign, words) = if is_negative {
        (-1, negated)
    } else {
        (1, plain)
    };

    parts.fill(0);
    let low = u128::from(words[1]) << 64 | u128::from(words[0]);
    let (base, widest) = match parts.len() {
        4 => (u128::from(PARAMETER), u128::from(u64::MAX)),
        _ => (u128::from(PARAMETER).pow(2), i128::MAX as u128),
    };
    if words[2..] == [0, 0] && low <= widest {
        parts[0] = sign * low as i128;
        return;
    }

    let (digits, last) = (multiply::split(words, parts.len()), parts.len() - 1);
    let mut borrows = false;
    for (i, part) in parts.iter_mut().enumerate() {
        let digit = digits[i] + u128::from(borrows);
        borrows = digit > base / 2 && i < last;
        *part = sign * digit.wrapping_sub(if borrows { base } else { 0 }) as i128;
    }
}

/// The parts up to the last that is not zero.
#[inline(never)]
fn significant(parts: &[i128]) -> &[i128] {
    &parts[..parts
        .iter()
        .rposition(|&part| part != 0)
        .map_or(0, |last| last + 1)]
}
