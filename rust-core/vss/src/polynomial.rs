//! Polynomials as their coefficients, constant term first. Time never depends on a dividend.

use ff::Field;
use quorate_curve::Scalar;
use quorate_threshold::jobs::Jobs;
use quorate_threshold::lagrange::{MULTIPLY, Transforms};
use zeroize::Zeroizing;

use crate::encoding::Scalars;

pub fn evaluate(terms: &[Scalar], x: &Scalar) -> Scalar {
    let horner = |sum: Scalar, term| sum * x + term;
    terms.iter().rev().fold(Scalar::ZERO, horner)
}

/// The quotient by x - `root`, and the value at `root`.
pub fn divide_by_root(terms: &[Scalar], root: &Scalar) -> (Scalars, Scalar) {
    let mut quotient = Zeroizing::new(terms.to_vec());
    let mut carry = Scalar::ZERO;
    for term in quotient.iter_mut().rev() {
        (*term, carry) = (carry, carry * root + *term);
    }
    quotient.pop();
    (quotient, carry)
}

/// The quotient by a monic divisor, through the inverse of its reversal as a power series.
pub async fn quotient(jobs: &Jobs, terms: &[Scalar], divisor: &[Scalar]) -> Scalars {
    let count = (terms.len() + 1).saturating_sub(divisor.len());
    if count == 0 {
        return Scalars::default();
    }
    let reversed = |terms: &[Scalar]| {
        let padded = terms.iter().rev().chain(std::iter::repeat(&Scalar::ZERO));
        Zeroizing::new(padded.take(count).copied().collect::<Vec<_>>())
    };
    let transforms = Transforms::new(jobs, 2 * count.next_power_of_two()).await;
    let inverse = transforms.invert_series(&reversed(divisor)).await;
    let product = Zeroizing::new(transforms.multiply(&reversed(terms), &inverse).await);
    reversed(&product[..count])
}

/// The polynomial through a few distinct points, given their vanishing polynomial.
pub async fn interpolate(
    jobs: &Jobs,
    vanishing: &[Scalar],
    points: &[Scalar],
    values: &[Scalar],
) -> Vec<Scalar> {
    let mut sum = vec![Scalar::ZERO; points.len()];
    for (point, value) in points.iter().zip(values) {
        let (others, _) = divide_by_root(vanishing, point);
        let scale = evaluate(&others, point).invert().unwrap_or(Scalar::ZERO) * value;
        for (sum, term) in sum.iter_mut().zip(others.iter()) {
            *sum += *term * scale;
        }
        jobs.spend(3.0 * points.len() as f64 * MULTIPLY).await;
    }
    sum
}
