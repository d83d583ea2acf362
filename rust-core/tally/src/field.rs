//! What the engine needs of a prime field.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul, Neg, Sub};

use curve25519_dalek::Scalar;
use quorate_threshold::Rng;

pub trait Field:
    Copy
    + Eq
    + From<u64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Neg<Output = Self>
    + AddAssign
    + Sum
    + 'static
{
    const ZERO: Self;
    const ONE: Self;
    const BYTES: usize;
    /// The modulus, if it leaves no room for a mask much wider than the value that it hides.
    const TIGHT_MODULUS: Option<u64>;
    /// Microseconds for [`Self::inverse_root_vartime`].
    const ROOT_COST: f64;

    fn random(rng: &mut Rng) -> Self;
    /// Appends [`Self::BYTES`] bytes, little-endian.
    fn write(self, output: &mut Vec<u8>);
    fn read(bytes: &[u8]) -> Option<Self>;
    fn inverse_vartime(self) -> Self;
    /// One over a square root, and always over the same one. Zero has none.
    fn inverse_root_vartime(self) -> Option<Self>;
    /// The element as an integer, if it fits.
    fn integer_vartime(self) -> Option<u128>;

    fn from_wide(value: u128) -> Self {
        let word = Self::from(1 << 32);
        Self::from((value >> 64) as u64) * word * word + Self::from(value as u64)
    }

    fn from_signed_vartime(value: i64) -> Self {
        let magnitude = Self::from(value.unsigned_abs());
        if value < 0 { -magnitude } else { magnitude }
    }
}

pub fn write_all<F: Field>(values: &[F]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(values.len() * F::BYTES);
    values.iter().for_each(|value| value.write(&mut bytes));
    bytes
}

/// Exactly `count` elements, each in its one encoding.
pub fn read_all<F: Field>(bytes: &[u8], count: usize) -> Option<Vec<F>> {
    if bytes.len() != count * F::BYTES {
        return None;
    }
    let mut values = Vec::with_capacity(count);
    for encoded in bytes.chunks_exact(F::BYTES) {
        values.push(F::read(encoded)?);
    }
    Some(values)
}

pub fn dot<F: Field>(left: &[F], right: &[F]) -> F {
    left.iter().zip(right).map(|(&a, &b)| a * b).sum()
}

/// The number that has these bits, lowest first.
pub fn from_bits<F: Field>(bits: &[F]) -> F {
    bits.iter().rfold(F::ZERO, |sum, &bit| sum + sum + bit)
}

impl Field for Scalar {
    const ZERO: Self = Scalar::ZERO;
    const ONE: Self = Scalar::ONE;
    const BYTES: usize = 32;
    const TIGHT_MODULUS: Option<u64> = None;
    const ROOT_COST: f64 = 150.0;

    fn random(rng: &mut Rng) -> Self {
        <Self as ff::Field>::random(rng)
    }

    fn write(self, output: &mut Vec<u8>) {
        output.extend_from_slice(self.as_bytes());
    }

    fn read(bytes: &[u8]) -> Option<Self> {
        Self::from_canonical_bytes(bytes.try_into().ok()?).into()
    }

    fn inverse_vartime(self) -> Self {
        self.invert()
    }

    fn inverse_root_vartime(self) -> Option<Self> {
        let root = ff::Field::sqrt(&self).into_option()?;
        // The even one, so that holders agree whatever the library's choice.
        let root = if root[0] & 1 == 0 { root } else { -root };
        (root != Scalar::ZERO).then(|| root.invert())
    }

    fn integer_vartime(self) -> Option<u128> {
        let (low, high) = self.as_bytes().split_first_chunk()?;
        (high == [0; 16]).then(|| u128::from_le_bytes(*low))
    }
}
