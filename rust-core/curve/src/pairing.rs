//! The optimal ate pairing. It is constant time in both points.

use core::fmt;
use std::sync::LazyLock;

use group::CurveAffine;
use subtle::{Choice, ConditionallySelectable};
use zeroize::{Zeroize, ZeroizeOnDrop, Zeroizing};

use crate::field::{Coordinate, Element, Fp2, Fp12};
use crate::multiply::{Module, PARAMETER};
use crate::scratch::Scratch;
use crate::{G1Affine, G2Affine, Gt};

/// A tangent for each bit of |x| after the first, and a chord for each of those that is set.
const LINES: usize = (PARAMETER.ilog2() + PARAMETER.count_ones() - 1) as usize;
/// How many final exponentiations share their inversions.
const BATCH: usize = 32;

/// The line whose value at (x, y) is `constant + x_factor x v + y_factor y v w`.
#[derive(Clone, Copy)]
struct Line {
    constant: Fp2,
    x_factor: Fp2,
    y_factor: Fp2,
}

/// For each step of Miller's loop, whether a chord follows the tangent.
fn steps() -> impl Iterator<Item = bool> {
    (0..PARAMETER.ilog2())
        .rev()
        .map(|bit| PARAMETER >> bit & 1 == 1)
}

/// A G2 point with its half of Miller's loop done. It may be secret: it is wiped on drop.
#[derive(Clone)]
pub struct G2Prepared {
    lines: Scratch<Line>,
    is_identity: Choice,
}

impl Zeroize for G2Prepared {
    /// Leaves the prepared identity.
    fn zeroize(&mut self) {
        *self = G2Affine::identity().into();
    }
}

impl ZeroizeOnDrop for G2Prepared {}

impl From<&G2Affine> for G2Prepared {
    #[inline(never)]
    fn from(point: &G2Affine) -> Self {
        let base = Zeroizing::new(point.to_curve());
        let mut t = base.clone();
        let mut lines = Scratch::with_capacity(LINES);
        for has_chord in steps() {
            let x_factor = t.x.square().times(3);
            t.double_with(|yy, w, yz| {
                let constant = (*w - *yy).normalized();
                lines.push(&Line {
                    constant,
                    x_factor,
                    y_factor: yz.times(-2),
                });
            });
            if has_chord {
                let (rise, run) = (base.y.mul(&t.z) - t.y, t.x - base.x.mul(&t.z));
                let constant = -Fp2::sum_of_products([&rise, &base.x, &run, &base.y]);
                lines.push(&Line {
                    constant,
                    x_factor: rise,
                    y_factor: run,
                });
                t.accumulate(&base);
            }
        }
        Self {
            lines,
            is_identity: point.is_identity(),
        }
    }
}

impl From<G2Affine> for G2Prepared {
    fn from(point: G2Affine) -> Self {
        Self::from(&point)
    }
}

impl G2Prepared {
    /// The generator, prepared on first use.
    pub fn generator() -> &'static Self {
        static GENERATOR: LazyLock<G2Prepared> = LazyLock::new(|| G2Affine::generator().into());
        &GENERATOR
    }

    /// The pairing of each point with this one, with shared inversions.
    pub fn pairings(&self, points: &[G1Affine]) -> Vec<Gt> {
        let mut results = Vec::with_capacity(points.len());
        for points in points.chunks(BATCH) {
            let mut values = Scratch::with_capacity(points.len());
            points
                .iter()
                .for_each(|point| values.push(&miller_loop(&[(point, self)])));
            Fp12::final_exponentiation(&mut values);
            results.extend(values.iter().copied().map(Gt));
        }
        results
    }
}

impl fmt::Debug for G2Prepared {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("G2Prepared(..)")
    }
}

#[inline(never)]
fn miller_loop(terms: &[(&G1Affine, &G2Prepared)]) -> Fp12 {
    // A term with an identity in it gets the point (0, 0) and the constant 1, so its lines are 1.
    let mut points = Scratch::with_capacity(terms.len());
    for (point, prepared) in terms {
        let is_trivial = point.is_identity() | prepared.is_identity;
        let point = G1Affine::conditional_select(point, &G1Affine::identity(), is_trivial);
        points.push(&(point.coordinates(), is_trivial));
    }

    let mut f = Fp12::ONE;
    let mut next = 0;
    for has_chord in steps() {
        if next > 0 {
            f.square_assign();
        }
        let count = 1 + usize::from(has_chord);
        for (([x, y], is_trivial), (_, prepared)) in points.iter().zip(terms) {
            for line in &prepared.lines[next..next + count] {
                let constant = Fp2::conditional_select(&line.constant, &Fp2::ONE, *is_trivial);
                f.mul_by_line(
                    &constant,
                    &line.x_factor.mul_by_fp(x),
                    &line.y_factor.mul_by_fp(y),
                );
            }
        }
        next += count;
    }
    // The parameter is negative.
    f.conjugate()
}

/// The sum in GT of the terms' pairings, for one final exponentiation.
/// An equation between pairings holds if this is the identity.
#[inline(never)]
pub fn multi_pairing(terms: &[(&G1Affine, &G2Prepared)]) -> Gt {
    let mut value = [miller_loop(terms)];
    Fp12::final_exponentiation(&mut value);
    Gt(value[0])
}

pub fn pairing(p: &G1Affine, q: &G2Affine) -> Gt {
    multi_pairing(&[(p, &q.into())])
}
