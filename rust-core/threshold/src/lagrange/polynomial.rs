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

pub struct Transforms<'a> {
    pub jobs: &'a Jobs,
    blocks: ntt::Domain,
}

impl<'a> Transforms<'a> {
    /// For sizes that are powers of two, up to `largest`.
    pub fn new(jobs: &'a Jobs, largest: usize) -> Self {
        let blocks =
            ntt::Domain::new(largest.min(BLOCK)).expect("the size is a small power of two");
        Self { jobs, blocks }
    }

    /// Where a transform of this size puts the value at the `power`th power of its root.
    pub fn position(power: u32, size: usize) -> usize {
        (u64::from(power.reverse_bits()) << size.ilog2() >> 32) as usize
    }

    /// The values at the roots of unity of order `size`, which is at least the number of terms.
    ///
    /// A long transform first splits the residue modulo x^2n - t^2 into those modulo x^n - t and
    /// x^n + t, down to blocks. Substituting sx for x turns a block's modulus into x^BLOCK - 1.
    pub async fn forward(&self, terms: &[Scalar], size: usize) -> Vec<Scalar> {
        let term = |i| terms.get(i).copied().unwrap_or(Scalar::ZERO);
        let mut values = tabulate(self.jobs, size, MULTIPLY / 4.0, term).await;
        let shifts = block_shifts(size, false);
        for log_half in (BLOCK.ilog2()..size.ilog2()).rev() {
            self.butterflies(&mut values, log_half, &shifts, |a, b, t| {
                let twisted = *b * t;
                (*a, *b) = (*a + twisted, *a - twisted);
            })
            .await;
        }
        for (i, block) in values.chunks_mut(BLOCK).enumerate() {
            if i > 0 {
                scale_by_powers(block, Scalar::ONE, &shifts[i]);
            }
            self.blocks.forward_to_bit_reversed(block);
            self.jobs.spend(block_cost(block.len())).await;
        }
        values
    }

    /// Undoes [`Self::forward`].
    async fn inverse(&self, values: &mut [Scalar]) {
        let size = values.len();
        let shifts = block_shifts(size, true);
        let outer_levels = BLOCK.ilog2()..size.ilog2();
        let scale: Scalar = outer_levels.clone().map(|_| Scalar::TWO_INV).product();
        for (i, block) in values.chunks_mut(BLOCK).enumerate() {
            self.blocks.inverse_from_bit_reversed(block);
            if size > BLOCK {
                scale_by_powers(block, scale, &shifts[i]);
            }
            self.jobs.spend(block_cost(block.len())).await;
        }
        for log_half in outer_levels {
            let merge =
                |a: &mut Scalar, b: &mut Scalar, t: &Scalar| (*a, *b) = (*a + *b, (*a - *b) * t);
            self.butterflies(values, log_half, &shifts, merge).await;
        }
    }

    /// One outer level of a transform, whose residues have halves of `2^log_half` terms.
    async fn butterflies(
        &self,
        values: &mut [Scalar],
        log_half: u32,
        shifts: &[Scalar],
        butterfly: impl Fn(&mut Scalar, &mut Scalar, &Scalar),
    ) {
        let half = 1 << log_half;
        for (residue, shift) in values
            .chunks_mut(2 * half)
            .zip(shifts.iter().step_by(2 * half / BLOCK))
        {
            let twiddle = (0..log_half).fold(*shift, |power, _| power.square());
            let (low, high) = residue.split_at_mut(half);
            let mut each = |i: usize| butterfly(&mut low[i], &mut high[i], &twiddle);
            self.jobs
                .slice(half, MULTIPLY, |range| range.for_each(&mut each))
                .await;
        }
    }

    /// The product of a polynomial with one that is given by n values, modulo x^n - 1.
    pub async fn multiply_wrapped(&self, terms: &[Scalar], values: &[Scalar]) -> Vec<Scalar> {
        let mut product = self.forward(terms, values.len()).await;
        let pointwise = |range: Range<usize>| range.for_each(|i| product[i] *= values[i]);
        self.jobs.slice(values.len(), MULTIPLY, pointwise).await;
        self.inverse(&mut product).await;
        product
    }

    /// The product, with zeros after it up to a power of two.
    pub async fn multiply(&self, a: &[Scalar], b: &[Scalar]) -> Vec<Scalar> {
        let size = (a.len() + b.len() - 1).next_power_of_two();
        self.multiply_wrapped(a, &self.forward(b, size).await).await
    }

    /// The product of two monic polynomials of degree one or more. Its leading term may wrap
    /// around, as that is known: a degree that is a power of two then needs half the size.
    pub async fn multiply_monic(&self, a: &[Scalar], b: &[Scalar]) -> Vec<Scalar> {
        let degree = a.len() + b.len() - 2;
        let size = degree.next_power_of_two();
        let mut wrapped = self.multiply_wrapped(a, &self.forward(b, size).await).await;
        if degree == size {
            wrapped[0] -= Scalar::ONE;
        }
        let term = |i| if i < degree { wrapped[i] } else { Scalar::ONE };
        tabulate(self.jobs, degree + 1, MULTIPLY / 4.0, term).await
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

fn block_cost(length: usize) -> f64 {
    length as f64 * f64::from(length.ilog2() + 2) / 2.0 * MULTIPLY
}

/// For each block of a long transform, the s (or 1 / s) that makes its modulus x^BLOCK - s^BLOCK.
fn block_shifts(size: usize, inverted: bool) -> Vec<Scalar> {
    let count = size / BLOCK;
    let Some(mut root) = (count > 1).then(|| ntt::root_of_unity(size)).flatten() else {
        return Vec::new();
    };
    if inverted {
        root = root.invert().unwrap_or(Scalar::ZERO);
    }
    let mut powers = vec![Scalar::ONE; count];
    scale_by_powers(&mut powers, Scalar::ONE, &root);
    (0..count as u32)
        .map(|i| powers[Transforms::position(i, count)])
        .collect()
}

fn scale_by_powers(terms: &mut [Scalar], mut factor: Scalar, ratio: &Scalar) {
    for term in terms {
        *term *= factor;
        factor *= ratio;
    }
}
