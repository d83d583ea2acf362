//! Products modulo `x^2048 + 1`, by a negacyclic transform that does two butterflies at a time.

use std::sync::LazyLock;

use super::DEGREE;
use super::lanes::Lanes;
use super::zq::{BITS, Q, Zq};
use crate::field::Field;

fn splat(value: u64) -> Lanes {
    Lanes::new([value; 2])
}

/// Two public factors, each with `2^64` times its ratio to q, for Shoup's multiplication.
#[derive(Clone, Copy)]
struct Factor {
    value: Lanes,
    ratio: Lanes,
}

impl Factor {
    fn new(values: [Zq; 2]) -> Self {
        let ratio = |value: Zq| ((u128::from(value.value()) << 64) / u128::from(Q)) as u64;
        Self {
            value: Lanes::new(values.map(Zq::value)),
            ratio: Lanes::new(values.map(ratio)),
        }
    }

    /// Below 4q for any `x`: the ratio costs the quotient up to 1, and the dropped carries up to 2.
    #[inline]
    fn times(self, x: Lanes) -> Lanes {
        let (x_high, ratio_high) = (x.shift_right(32), self.ratio.shift_right(32));
        let quotient = (x_high.times_low(ratio_high))
            .plus(x_high.times_low(self.ratio).shift_right(32))
            .plus(x.times_low(ratio_high).shift_right(32));
        x.times(self.value).minus(quotient.times(splat(Q)))
    }
}

/// The powers of a 4096th root of unity, in the order of the butterflies.
struct Twiddles {
    /// Block `b` of a layer of `n` blocks has entry `n + b`, in both lanes.
    blocks: Vec<Factor>,
    /// The layer of neighbours, with a block in each lane.
    neighbours: Vec<Factor>,
}

impl Twiddles {
    fn new(root: Zq) -> Self {
        let powers = std::iter::successors(Some(Zq::ONE), |&power| Some(power * root));
        let powers = Vec::from_iter(powers.take(DEGREE));
        let entry = |at: usize| powers[at.reverse_bits() >> (usize::BITS - DEGREE.ilog2())];
        let pair = |at| Factor::new([entry(at), entry(at + 1)]);
        Self {
            blocks: Vec::from_iter((0..DEGREE / 2).map(|at| Factor::new([entry(at); 2]))),
            neighbours: (DEGREE / 2..DEGREE).step_by(2).map(pair).collect(),
        }
    }

    fn layer(&self, values: &mut [Lanes], blocks: usize, butterfly: impl Butterfly) {
        if blocks == DEGREE / 2 {
            for ([a, b], &factor) in values.as_chunks_mut().0.iter_mut().zip(&self.neighbours) {
                let (low, high) = a.transpose(*b);
                let (low, high) = butterfly(low, high, factor);
                (*a, *b) = low.transpose(high);
            }
            return;
        }
        let size = values.len() / blocks;
        for (block, &factor) in values.chunks_exact_mut(size).zip(&self.blocks[blocks..]) {
            let (lows, highs) = block.split_at_mut(size / 2);
            for (low, high) in lows.iter_mut().zip(highs) {
                (*low, *high) = butterfly(*low, *high, factor);
            }
        }
    }
}

trait Butterfly: Fn(Lanes, Lanes, Factor) -> (Lanes, Lanes) {}
impl<T: Fn(Lanes, Lanes, Factor) -> (Lanes, Lanes)> Butterfly for T {}

static FORWARD: LazyLock<Twiddles> = LazyLock::new(|| Twiddles::new(Zq::root_of_unity()));
static INVERSE: LazyLock<Twiddles> =
    LazyLock::new(|| Twiddles::new(Zq::root_of_unity().inverse_vartime()));

/// A polynomial's values at the roots of `x^2048 + 1`, not yet reduced.
pub struct Spectrum(Vec<Lanes>);

impl Spectrum {
    pub fn of(coefficients: &[Zq]) -> Self {
        let pairs = coefficients.as_chunks().0.iter();
        let mut values = Vec::from_iter(pairs.map(|pair| Lanes::new(pair.map(Zq::value))));
        // Each of the 11 layers adds at most 4q, so values stay below 45q, which is below 2^59.
        for layer in 0..DEGREE.ilog2() {
            FORWARD.layer(&mut values, 1 << layer, |low, high, factor| {
                let product = factor.times(high);
                (low.plus(product), low.plus(splat(4 * Q)).minus(product))
            });
        }
        Self(values)
    }
}

/// A public polynomial, ready to multiply others.
pub struct Multiplier(Vec<Factor>);

impl Multiplier {
    pub fn new(coefficients: &[Zq]) -> Self {
        // The inverse transform leaves a factor of the degree, which is cancelled here.
        let scale = Zq::from(DEGREE as u64).inverse_vartime();
        let scaled = |lanes: &Lanes| Factor::new(lanes.get().map(|value| Zq::from(value) * scale));
        Self(Spectrum::of(coefficients).0.iter().map(scaled).collect())
    }

    pub fn times(&self, other: &Spectrum) -> Vec<Zq> {
        let products = self.0.iter().zip(&other.0);
        let mut values = Vec::from_iter(products.map(|(factor, &value)| factor.times(value)));
        // Values enter each layer below 4q. A sum is brought back below 2q.
        for layer in (0..DEGREE.ilog2()).rev() {
            INVERSE.layer(&mut values, 1 << layer, |low, high, factor| {
                let (sum, difference) = (low.plus(high), low.plus(splat(4 * Q)).minus(high));
                let sum = sum.minus(sum.shift_right(BITS).times(splat(Q)));
                (sum, factor.times(difference))
            });
        }
        let reduced = values.iter().flat_map(|lanes| lanes.get().map(Zq::from));
        reduced.collect()
    }
}

#[cfg(test)]
mod tests {
    use quorate_threshold::Rng;
    use rand_core::SeedableRng;

    use super::*;

    #[test]
    fn products_wrap_with_a_change_of_sign() {
        let rng = &mut Rng::seed_from_u64(1);
        let random = Vec::from_iter((0..DEGREE).map(|_| Zq::random(rng)));
        let largest = vec![-Zq::ONE; DEGREE];
        for (a, b) in [
            (&random, &random),
            (&largest, &random),
            (&largest, &largest),
        ] {
            let mut plain = vec![Zq::ZERO; DEGREE];
            for (i, j) in (0..DEGREE).flat_map(|i| (0..DEGREE).map(move |j| (i, j))) {
                let term = a[i] * b[j];
                plain[(i + j) % DEGREE] += if i + j < DEGREE { term } else { -term };
            }
            assert_eq!(Multiplier::new(a).times(&Spectrum::of(b)), plain);
        }
    }
}
