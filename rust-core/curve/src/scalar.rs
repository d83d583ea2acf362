//! The scalar field: integers modulo the group order r. All of it is constant time.

use core::fmt;

use ff::{Field, FromUniformBytes, PrimeField};
use rand_core::TryRng;
use subtle::{Choice, ConditionallySelectable, ConstantTimeEq, CtOption};
use zeroize::Zeroizing;

use crate::ops::{comparable_and_wipeable, fold, operator};
use crate::scratch::Scratch;
use crate::{inversion, words};

pub const ORDER: [u64; 4] =
    words::from_hex("73eda753299d7d483339d80809a1d80553bda402fffe5bfeffffffff00000001");
const DIGITS: usize = 9;
const RADIX_BITS: usize = DIGITS * words::MONTGOMERY_WIDTH;
const RADIX_SQUARED: Scalar = Scalar(words::power_of_two_mod(2 * RADIX_BITS, &ORDER));

/// An integer modulo r. It encodes as 32 big-endian bytes, and prints redacted.
// Held as its canonical residue times 2^261.
#[derive(Clone, Copy)]
pub struct Scalar([u64; 4]);

impl Scalar {
    /// Reduces any 256-bit integer.
    #[inline(never)]
    const fn from_words(value: [u64; 4]) -> Self {
        Self(value).times(&RADIX_SQUARED)
    }

    const fn from_hex(hex: &str) -> Self {
        Self::from_words(words::from_hex(hex))
    }

    #[inline(never)]
    pub(crate) fn to_words(self) -> [u64; 4] {
        self.times(&Self([1, 0, 0, 0])).0
    }

    #[inline(never)]
    fn plus(&self, other: &Self) -> Self {
        Self(words::add_mod(&self.0, &other.0, &ORDER))
    }

    #[inline(never)]
    fn minus(&self, other: &Self) -> Self {
        Self(words::subtract_mod(&self.0, &other.0, &ORDER))
    }

    #[inline(never)]
    const fn times(&self, other: &Self) -> Self {
        // The order is 1 modulo 2^32, so -1 / order is -1 modulo a digit.
        Self(words::montgomery_product::<4, DIGITS>(
            &self.0,
            &other.0,
            &ORDER,
            u64::MAX,
        ))
    }

    /// Inverts every element for the price of one inversion. Zeros stay zero.
    #[inline(never)]
    pub fn batch_invert(scalars: &mut [Self]) {
        let nonzero =
            |scalar: &Self| Self::conditional_select(scalar, &Self::ONE, scalar.is_zero());
        let mut prefixes = Scratch::with_capacity(scalars.len());
        let mut product = Self::ONE;
        for scalar in scalars.iter() {
            prefixes.push(&Self::conditional_select(
                &product,
                &Self::ZERO,
                scalar.is_zero(),
            ));
            product *= nonzero(scalar);
        }
        let mut inverse = product.invert().unwrap_or(Self::ZERO);
        for (scalar, prefix) in scalars.iter_mut().zip(prefixes.iter()).rev() {
            (*scalar, inverse) = (inverse * prefix, inverse * nonzero(scalar));
        }
    }
}

operator!([] Scalar, Scalar, Add::add, AddAssign::add_assign,
    |a, b| a.plus(b));
operator!([] Scalar, Scalar, Sub::sub, SubAssign::sub_assign,
    |a, b| a.minus(b));
operator!([] Scalar, Scalar, Mul::mul, MulAssign::mul_assign, |a, b| a.times(b));
fold!([] Scalar, Sum::sum, Scalar::ZERO, +);
fold!([] Scalar, Product::product, Scalar::ONE, *);
comparable_and_wipeable!([] Scalar, Scalar::ZERO);

impl core::ops::Neg for Scalar {
    type Output = Self;
    #[inline(never)]
    fn neg(self) -> Self {
        Self::ZERO - self
    }
}

impl From<u64> for Scalar {
    #[inline(never)]
    fn from(value: u64) -> Self {
        Self::from_words([value, 0, 0, 0])
    }
}

impl fmt::Debug for Scalar {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Scalar(..)")
    }
}

impl ConstantTimeEq for Scalar {
    #[inline(never)]
    fn ct_eq(&self, other: &Self) -> Choice {
        (0..4)
            .fold(0, |bits, i| bits | (self.0[i] ^ other.0[i]))
            .ct_eq(&0)
    }
}

impl ConditionallySelectable for Scalar {
    #[inline(never)]
    fn conditional_select(a: &Self, b: &Self, choice: Choice) -> Self {
        Self(core::array::from_fn(|i| {
            u64::conditional_select(&a.0[i], &b.0[i], choice)
        }))
    }
}

impl Field for Scalar {
    const ZERO: Self = Self([0; 4]);
    const ONE: Self = Self::from_hex("1");

    fn try_random<R: TryRng + ?Sized>(rng: &mut R) -> Result<Self, R::Error> {
        let mut bytes = Zeroizing::new([0; 64]);
        rng.try_fill_bytes(bytes.as_mut())?;
        Ok(Self::from_uniform_bytes(&bytes))
    }

    fn square(&self) -> Self {
        self * self
    }

    fn double(&self) -> Self {
        self + self
    }

    #[inline(never)]
    fn invert(&self) -> CtOption<Self> {
        let widen = |[a, b, c, d]: [u64; 4]| [a, b, c, d, 0, 0];
        let [inverse @ .., _, _] = inversion::invert(&widen(self.to_words()), &widen(ORDER), 256);
        CtOption::new(Self::from_words(inverse), !self.is_zero())
    }

    fn sqrt(&self) -> CtOption<Self> {
        /// (t - 1) / 2, where r - 1 = 2^32 t.
        const EXPONENT: [u64; 4] =
            words::from_hex("39f6d3a994cebea4199cec0404d0ec02a9ded2017fff2dff7fffffff");
        ff::helpers::sqrt_tonelli_shanks(self, EXPONENT)
    }

    fn sqrt_ratio(numerator: &Self, denominator: &Self) -> (Choice, Self) {
        ff::helpers::sqrt_ratio_generic(numerator, denominator)
    }
}

impl PrimeField for Scalar {
    type Repr = [u8; 32];

    const MODULUS: &str = "0x73eda753299d7d483339d80809a1d80553bda402fffe5bfeffffffff00000001";
    const NUM_BITS: u32 = 255;
    const CAPACITY: u32 = 254;
    const TWO_INV: Self =
        Self::from_hex("39f6d3a994cebea4199cec0404d0ec02a9ded2017fff2dff7fffffff80000001");
    const MULTIPLICATIVE_GENERATOR: Self = Self::from_hex("7");
    const S: u32 = 32;
    const ROOT_OF_UNITY: Self =
        Self::from_hex("16a2a19edfe81f20d09b681922c813b4b63683508c2280b93829971f439f0d2b");
    const ROOT_OF_UNITY_INV: Self =
        Self::from_hex("538a6f66e19c653ed4f2f74a35d01686f67d4a2b566f8330fb4d6e13cf19a78");
    const DELTA: Self =
        Self::from_hex("8634d0aa021aaf843cab354fabb0062f6502437c6a09c006c083479590189d7");

    #[inline(never)]
    fn from_repr(bytes: [u8; 32]) -> CtOption<Self> {
        let value = words::from_be_bytes(&bytes);
        let (_, is_below) = words::subtract(&value, &ORDER);
        CtOption::new(Self::from_words(value), Choice::from(is_below as u8 & 1))
    }

    fn from_u128(value: u128) -> Self {
        Self::from_words([value as u64, (value >> 64) as u64, 0, 0])
    }

    #[inline(never)]
    fn to_repr(&self) -> [u8; 32] {
        let mut bytes = [0; 32];
        words::write_be_bytes(&self.to_words(), &mut bytes);
        bytes
    }

    fn is_odd(&self) -> Choice {
        Choice::from(self.to_words()[0] as u8 & 1)
    }
}

impl FromUniformBytes<64> for Scalar {
    /// Reduces a 512-bit big-endian integer.
    #[inline(never)]
    fn from_uniform_bytes(bytes: &[u8; 64]) -> Self {
        const TWO_POW_256: Scalar = Scalar(words::power_of_two_mod(256 + RADIX_BITS, &ORDER));
        let half = |bytes| Self::from_words(words::from_be_bytes(bytes));
        half(&bytes[..32]) * TWO_POW_256 + half(&bytes[32..])
    }
}
