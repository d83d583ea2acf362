//! The integers modulo q, the largest prime below 2^53 that is 1 modulo 4096.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul, Neg, Sub};
use std::sync::LazyLock;

use quorate_threshold::Rng;
use rand_core::Rng as _;

use crate::field::Field;

pub const BITS: u32 = 53;
/// What `2^53` is modulo q. It is below `2^17`.
pub const FOLD: u64 = 126_975;
pub const Q: u64 = (1 << BITS) - FOLD;
/// `q - 1` is 4096 times this.
const ODD_PART: u64 = Q >> 12;
/// The least number that is not a square.
pub const NON_SQUARE: Zq = Zq(3);

/// Always below q.
#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(test, derive(Debug))]
pub struct Zq(u64);

const fn low_bits(value: u64, count: u32) -> u64 {
    value & ((1 << count) - 1)
}

impl Zq {
    pub fn value(self) -> u64 {
        self.0
    }

    /// Takes a value from `-q` to `q - 1`, in two's complement.
    fn lift(value: u64) -> Self {
        Self(value.wrapping_add(Q & (value as i64 >> 63) as u64))
    }

    /// Of order 4096.
    pub fn root_of_unity() -> Self {
        NON_SQUARE.pow_vartime(ODD_PART)
    }

    fn square_times(self, times: u32) -> Self {
        (0..times).fold(self, |power, _| power * power)
    }

    pub fn pow_vartime(self, exponent: u64) -> Self {
        let bits = (0..exponent.bit_width()).rev();
        bits.fold(Self::ONE, |power, bit| match exponent >> bit & 1 {
            0 => power * power,
            _ => power * power * self,
        })
    }

    /// The power `(ODD_PART - 1) / 2`, which is 36 ones and then 4 zeros.
    fn half_odd_power(self) -> Self {
        const { assert!(ODD_PART / 2 == ((1 << 36) - 1) << 4) };
        let doubled = |power: Self, ones| power.square_times(ones) * power;
        let eight = doubled(doubled(doubled(self, 1), 2), 4);
        let nine = eight * eight * self;
        doubled(doubled(nine, 9), 18).square_times(4)
    }
}

/// Each square among the 4096th roots of unity, in order, with one over a root of it.
static INVERSE_ROOTS: LazyLock<Vec<(u64, Zq)>> = LazyLock::new(|| {
    let root = Zq::root_of_unity();
    let (square, inverse) = (root * root, root.inverse_vartime());
    let next = |&(a, b): &(Zq, Zq)| Some((a * square, b * inverse));
    let powers = std::iter::successors(Some((Zq::ONE, Zq::ONE)), next).take(2048);
    let mut table = Vec::from_iter(powers.map(|(square, inverse)| (square.0, inverse)));
    table.sort_unstable_by_key(|entry| entry.0);
    table
});

impl From<u64> for Zq {
    #[inline]
    fn from(value: u64) -> Self {
        // Below 2^53 + 2^28, and so below 2q.
        let folded = (value >> BITS) * FOLD + low_bits(value, BITS);
        Self::lift(folded.wrapping_sub(Q))
    }
}

impl Add for Zq {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self::lift((self.0 + other.0).wrapping_sub(Q))
    }
}

impl Sub for Zq {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self::lift(self.0.wrapping_sub(other.0))
    }
}

impl Mul for Zq {
    type Output = Self;

    /// By halves, since WebAssembly has no 128-bit product.
    #[inline]
    fn mul(self, other: Self) -> Self {
        let halves = |value: u64| (low_bits(value, 27), value >> 27);
        let ((a0, a1), (b0, b1)) = (halves(self.0), halves(other.0));
        let (middle0, middle1) = halves(a0 * b1 + a1 * b0);
        // The product is low + high * 2^54, with low below 2^55 and high below 2^53.
        let (low, high) = (a0 * b0 + (middle0 << 27), a1 * b1 + middle1);
        // The top of `high` folds to below 2^36, at a weight of 2^35, and then folds again.
        let top = (high >> 35) * (2 * FOLD);
        let folded = low_bits(high, 35) * (2 * FOLD) + (low_bits(top, 18) << 35);
        Self::from(low + folded + (top >> 18) * FOLD)
    }
}

impl Neg for Zq {
    type Output = Self;

    fn neg(self) -> Self {
        Self::ZERO - self
    }
}

impl AddAssign for Zq {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Zq {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::ZERO, Add::add)
    }
}

impl Field for Zq {
    const ZERO: Self = Self(0);
    const ONE: Self = Self(1);
    const BYTES: usize = 7;
    const TIGHT_MODULUS: Option<u64> = Some(Q);
    const ROOT_COST: f64 = 0.5;

    fn random(rng: &mut Rng) -> Self {
        loop {
            if let value @ ..Q = rng.next_u64() >> (u64::BITS - BITS) {
                return Self(value);
            }
        }
    }

    #[inline]
    fn write(self, output: &mut Vec<u8>) {
        output.extend_from_slice(&self.0.to_le_bytes()[..Self::BYTES]);
    }

    #[inline]
    fn read(bytes: &[u8]) -> Option<Self> {
        let &[a, b, c, d, e, f, g] = bytes else {
            return None;
        };
        let value = u64::from_le_bytes([a, b, c, d, e, f, g, 0]);
        (value < Q).then_some(Self(value))
    }

    fn inverse_vartime(self) -> Self {
        self.pow_vartime(Q - 2)
    }

    /// Tonelli and Shanks's method, with a table for its loop.
    fn inverse_root_vartime(self) -> Option<Self> {
        let guess = self.half_odd_power();
        let error = guess * guess * self;
        let found = INVERSE_ROOTS.binary_search_by_key(&error.0, |entry| entry.0);
        Some(guess * INVERSE_ROOTS[found.ok()?].1)
    }

    fn integer_vartime(self) -> Option<u128> {
        Some(self.0.into())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn element() -> impl Strategy<Value = u64> {
        prop_oneof![0..Q, 0..3u64, Q - 3..Q]
    }

    proptest! {
        #[test]
        fn arithmetic_matches_wide_integers(a in element(), b in element(), wide: u64) {
            let product = u128::from(a) * u128::from(b) % u128::from(Q);
            prop_assert_eq!((Zq(a) * Zq(b)).0, product as u64);
            prop_assert_eq!((Zq(a) + Zq(b)).0, (a + b) % Q);
            prop_assert_eq!((Zq(a) - Zq(b)).0, (a + Q - b) % Q);
            prop_assert_eq!(Zq::from(wide).0, wide % Q);
        }

        #[test]
        fn squares_alone_have_roots(a in 1..Q) {
            let square = Zq(a) * Zq(a);
            let inverse_root = square.inverse_root_vartime().unwrap();
            prop_assert_eq!(inverse_root * inverse_root * square, Zq::ONE);
            prop_assert_eq!((square * NON_SQUARE).inverse_root_vartime(), None);
            prop_assert_eq!(Zq::ZERO.inverse_root_vartime(), None);
        }
    }
}
