//! Sums of many products of public elements and public scalars.

mod batch_add;
mod buckets;
mod straus;

use group::CurveAffine;

use crate::Scalar;
use crate::affine::Affine;
use crate::curves::Curve;
use crate::multiply::{self, Module, PARAMETER};
use crate::projective::Projective;

pub use straus::straus_vartime;

/// From this many points on, buckets repay their inversions.
const BUCKETS_FROM: usize = 10;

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

/// A signed part of a scalar.
#[derive(Clone, Copy, Default)]
struct Part {
    size: u128,
    is_negative: bool,
}

impl Part {
    fn bits(self) -> usize {
        (u128::BITS - self.size.leading_zeros()) as usize
    }

    fn sign(self) -> i32 {
        if self.is_negative { -1 } else { 1 }
    }
}

/// Splits a scalar for the endomorphism, into parts as short and as few as can be.
/// Those beyond the last that is needed are zero.
#[inline(never)]
fn split_vartime<G: Module>(scalar: &Scalar) -> [Part; 4] {
    let (plain, negated) = (scalar.to_words(), (-*scalar).to_words());
    let is_negative = negated.iter().rev().lt(plain.iter().rev());
    let words = if is_negative { negated } else { plain };

    let mut parts = [Part::default(); 4];
    if words[G::PART_BITS / 64..].iter().all(|&word| word == 0) {
        parts[0] = Part {
            size: u128::from(words[1]) << 64 | u128::from(words[0]),
            is_negative,
        };
        return parts;
    }
    let base = u128::from(PARAMETER).pow(4 / G::PARTS as u32);
    let mut borrows = false;
    for (i, digit) in multiply::split(words, G::PARTS)
        .into_iter()
        .enumerate()
        .take(G::PARTS)
    {
        let digit = digit + u128::from(borrows);
        borrows = digit > base / 2 && i + 1 < G::PARTS;
        let size = if borrows { base - digit } else { digit };
        parts[i] = Part {
            size,
            is_negative: is_negative != borrows,
        };
    }
    parts
}

/// The parts up to the last that is not zero.
#[inline(never)]
fn significant(parts: &[Part; 4]) -> &[Part] {
    &parts[..parts
        .iter()
        .rposition(|part| part.size != 0)
        .map_or(0, |last| last + 1)]
}
