//! Products of polynomials by number-theoretic transforms, in pieces short enough to pause between.
//!
//! A polynomial is its coefficients, constant term first. Values are in bit-reversed order.

use std::ops::Range;

use ff::{Field, PrimeField};
use quorate_curve::{Scalar, ntt};

use crate::jobs::Jobs;

/// The cost of a scalar multiplication with an addition or two.
pub const MULTIPLY: f64 = 0.05;
/// The longest transform that runs in one piece.
const BLOCK: usize = 2048;

/// `item(0)`, `item(1)` and so on, with pauses.
pub async fn tabulate<T>(
    jobs: &Jobs,
    count: usize,
    cost_each: f64,
    item: impl Fn(usize) -> T,
) -> Vec<T> {
    let mut items = Vec::with_capacity(count);
    jobs.slice(count, cost_each, |range| items.extend(range.map(&item)))
        .await;
    items
}

/// A monic polynomial of degree one or more.
#[derive(Clone)]
pub struct Monic {
    pub terms: Vec<Scalar>,
    /// The values that it was interpolated from, if any. They are half of what its next product needs.
    pub values: Vec<Scalar>,
}

pub struct Transforms<'a> {
    pub jobs: &'a Jobs,
    domain: ntt::Domain,
}

impl<'a> Transforms<'a> {
    /// For sizes that are powers of two, from 2 up to `largest`.
    pub async fn new(jobs: &'a Jobs, largest: usize) -> Self {
        let mut domain =
            ntt::Domain::unprepared(largest).expect("the limit on shares bounds the size");
        jobs.slice(largest / 2, MULTIPLY, |range| domain.prepare(range.end))
            .await;
        Self { jobs, domain }
    }

    /// Where a transform of this size puts the value at the `power`th power of its root.
    pub fn position(power: u32, size: usize) -> usize {
        (u64::from(power.reverse_bits()) << size.ilog2() >> 32) as usize
    }

    /// The values at the roots of unity of order `size`, which is at least the number of terms.
    pub async fn forward(&self, terms: &[Scalar], size: usize) -> Vec<Scalar> {
        let term = |i| terms.get(i).copied().unwrap_or(Scalar::ZERO);
        let mut values = tabulate(self.jobs, size, MULTIPLY / 4.0, term).await;
        self.transform(&mut values, 0, true).await;
        values
    }

    /// Multiplies values pointwise, in place.
    async fn pointwise(&self, product: &mut [Scalar], factor: &[Scalar]) {
        let each = |range: Range<usize>| range.for_each(|i| product[i] *= factor[i]);
        self.jobs.slice(factor.len(), MULTIPLY, each).await;
    }

    /// Undoes [`Self::forward`].
    async fn inverse(&self, values: &[Scalar]) -> Vec<Scalar> {
        let scale: Scalar = (0..values.len().ilog2()).map(|_| Scalar::TWO_INV).product();
        // With room for the leading term of a monic polynomial.
        let mut terms = Vec::with_capacity(values.len() + 1);
        let each =
            |range: Range<usize>| terms.extend(values[range].iter().map(|value| *value * scale));
        self.jobs.slice(values.len(), MULTIPLY, each).await;
        self.transform(&mut terms, 0, false).await;
        terms
    }

    /// [`ntt::Domain::forward_block`] or its unscaled inverse, with pauses.
    async fn transform(&self, values: &mut [Scalar], block: usize, forward: bool) {
        let half = values.len() / 2;
        if values.len() <= BLOCK {
            match forward {
                true => self.domain.forward_block(values, block),
                false => self.domain.inverse_block(values, block),
            }
            let butterflies = half * values.len().ilog2() as usize;
            return self.jobs.spend(butterflies as f64 * MULTIPLY).await;
        }
        let (low, high) = values.split_at_mut(half);
        for butterflies_now in [forward, !forward] {
            if !butterflies_now {
                Box::pin(self.transform(low, 2 * block, forward)).await;
                Box::pin(self.transform(high, 2 * block + 1, forward)).await;
                continue;
            }
            let each = |range: Range<usize>| {
                let (low, high) = (&mut low[range.clone()], &mut high[range]);
                match forward {
                    true => self.domain.forward_butterflies(low, high, block),
                    false => self.domain.inverse_butterflies(low, high, block),
                }
            };
            self.jobs.slice(half, MULTIPLY, each).await;
        }
    }

    /// The product of a polynomial with one that is given by n values, modulo x^n - 1.
    pub async fn multiply_wrapped(&self, terms: &[Scalar], values: &[Scalar]) -> Vec<Scalar> {
        let mut product = self.forward(terms, values.len()).await;
        self.pointwise(&mut product, values).await;
        self.inverse(&product).await
    }

    /// The product, with zeros after it up to a power of two.
    pub async fn multiply(&self, a: &[Scalar], b: &[Scalar]) -> Vec<Scalar> {
        let size = (a.len() + b.len() - 1).next_power_of_two();
        self.multiply_wrapped(a, &self.forward(b, size).await).await
    }

    /// The leading term may wrap around, as it is known. So a degree that is a power of two takes
    /// transforms of that size, not of twice it.
    pub async fn multiply_monic(&self, a: &Monic, b: &Monic) -> Monic {
        let degree = a.terms.len() + b.terms.len() - 2;
        let size = degree.next_power_of_two();
        let mut values = self.values_of(a, size).await;
        self.pointwise(&mut values, &self.values_of(b, size).await)
            .await;
        let mut terms = self.inverse(&values).await;
        if degree == size {
            terms[0] -= Scalar::ONE;
        }
        terms.truncate(degree);
        terms.push(Scalar::ONE);
        Monic { terms, values }
    }

    /// The first half of the values is the residue modulo x^half - 1, and the second modulo x^half + 1.
    async fn values_of(&self, Monic { terms, values }: &Monic, size: usize) -> Vec<Scalar> {
        let half = size / 2;
        if values.len() != half {
            return self.forward(terms, size).await;
        }
        let term = |i| terms.get(i).copied().unwrap_or(Scalar::ZERO);
        let known_then_terms = |i| if i < half { values[i] } else { term(i - half) };
        let mut values = tabulate(self.jobs, size, MULTIPLY / 4.0, known_then_terms).await;
        values[half] -= term(half);
        self.transform(&mut values[half..], 1, true).await;
        values
    }

    /// As many terms of 1 / series as `series` has, by Newton's method. Its first term must be one.
    pub async fn invert_series(&self, series: &[Scalar]) -> Vec<Scalar> {
        let mut inverse = Vec::with_capacity(series.len());
        inverse.push(Scalar::ONE);
        while inverse.len() < series.len() {
            let (known, wanted) = (inverse.len(), series.len().min(2 * inverse.len()));
            let values = self.forward(&inverse, 2 * known).await;
            // series * inverse = 1 + x^known * excess. Wrapping spoils only the known terms.
            let product = self.multiply_wrapped(&series[..wanted], &values).await;
            let correction = self
                .multiply_wrapped(&product[known..wanted], &values)
                .await;
            let append =
                |range: Range<usize>| inverse.extend(correction[range].iter().map(|term| -*term));
            self.jobs
                .slice(wanted - known, MULTIPLY / 2.0, append)
                .await;
        }
        inverse
    }
}
