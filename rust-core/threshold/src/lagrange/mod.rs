//! Lagrange coefficients at zero: the weights that turn shares back into their secret.

mod domain;
mod fast;
mod polynomial;

use ff::{BatchInverter, PrimeField};

pub use domain::Domain;
pub use fast::{Basis, vanishing_polynomial};
pub use polynomial::{MULTIPLY, Transforms, tabulate};

/// The coefficients for shares taken at the integers `ids`, in quadratic time.
///
/// The ids must be distinct and not zero. They are public, and so is the result.
pub fn at_zero<F: PrimeField>(ids: &[u32]) -> Vec<F> {
    let points: Vec<F> = ids.iter().map(|&id| F::from(u64::from(id))).collect();
    at_zero_from_points(&points)
}

/// The same, for shares taken at any distinct points other than zero.
pub fn at_zero_from_points<F: PrimeField>(points: &[F]) -> Vec<F> {
    // The product of x_j / (x_j - x_i) over all j but i, with x_i put on both sides of the fraction.
    let denominator = |(i, x): (usize, &F)| {
        let others = points[..i].iter().chain(&points[i + 1..]);
        others.fold(*x, |product, other| product * (*other - x))
    };
    let mut weights: Vec<F> = points.iter().enumerate().map(denominator).collect();
    BatchInverter::invert_with_external_scratch(&mut weights, &mut points.to_vec());
    let numerator: F = points.iter().product();
    weights.iter_mut().for_each(|weight| *weight *= numerator);
    weights
}

#[cfg(test)]
mod tests {
    use curve25519_dalek::Scalar;

    use super::*;

    #[test]
    fn the_coefficients_recover_the_constant_term() {
        let polynomial = |x: Scalar| Scalar::from(42u32) + x * (Scalar::from(5u32) + x * x);
        for ids in [&[1, 2, 3, 4][..], &[9, u32::MAX, 2, 70_000, 5]] {
            let terms = ids.iter().zip(at_zero::<Scalar>(ids));
            let secret: Scalar = terms.map(|(&id, w)| polynomial(id.into()) * w).sum();
            assert_eq!(secret, Scalar::from(42u32));
        }
    }
}
