//! The base field's modulus p, and the constants that the backends derive from it.

use super::backend::{LIMBS, Limbs, WIDTH, from_digits};
use crate::words;

pub type Words = [u64; 6];
/// An integer in the backend's radix, least significant digit first.
pub type Digits = [i64; LIMBS];

pub const MODULUS: Words = words::from_hex(
    "1a0111ea397fe69a4b1ba7b6434bacd764774b84f38512bf6730d2a0f6b0f6241eabfffeb153ffffb9feffffffffaaab",
);
/// (p - 1) / 2.
pub const HALF_MODULUS: Words = words::from_hex(
    "d0088f51cbff34d258dd3db21a5d66bb23ba5c279c2895fb39869507b587b120f55ffff58a9ffffdcff7fffffffd555",
);
/// Elements are held times R = 2^392.
pub const RADIX_BITS: usize = LIMBS * WIDTH;
pub const HALF_DIGIT: i64 = 1 << (WIDTH - 1);
pub const DIGIT_MASK: u64 = (1 << WIDTH) - 1;
pub const MODULUS_DIGITS: Digits = centred_digits(&MODULUS);
const NEG_INVERSE: u64 = words::invert_word(MODULUS[0]).wrapping_neg();
/// -1 / p modulo one digit, centred.
pub const NEG_INVERSE_DIGIT: i64 = (NEG_INVERSE as i64) << (64 - WIDTH) >> (64 - WIDTH);

/// Adding this makes a column positive, so that its carry is an unsigned shift: x64 has no
/// signed shift of 64-bit lanes.
pub const BIAS: u64 = 1 << 63;
/// What the bias adds to a carry.
pub const CARRIED_BIAS: u64 = BIAS >> WIDTH;
/// Takes the bias out of the incoming carry, puts it in again, and centres the digit.
pub const CARRY_OFFSET: u64 = BIAS - CARRIED_BIAS + HALF_DIGIT as u64;

pub static MODULUS_LIMBS: Limbs = from_digits(&[MODULUS_DIGITS; 2]);

/// Row k is 2^(WIDTH (k + 1 - LIMBS)) mod p, within p / 2 of zero: what digit k of a product
/// is worth once the product is divided by all but the last digit of R. The last row is p.
pub static REDUCTION_ROWS: [Limbs; LIMBS] = {
    let mut rows = [MODULUS_LIMBS; LIMBS];
    let mut k = 0;
    while k < LIMBS - 1 {
        let exponent = PLAIN_RADIX_BITS - WIDTH * (LIMBS - 1 - k);
        let mut power = [0; 6];
        power[exponent / 64] = 1 << (exponent % 64);
        let value = plain_product(&power, &words::from_hex("1"));
        let (_, is_high) = words::subtract(&HALF_MODULUS, &value);
        let mut digits = centred_digits(&value);
        let mut j = 0;
        while j < LIMBS {
            digits[j] -= MODULUS_DIGITS[j] & is_high as i64;
            j += 1;
        }
        rows[k] = from_digits(&[words::carry(digits, WIDTH, -HALF_DIGIT); 2]);
        k += 1;
    }
    rows
};

#[inline(never)]
pub const fn centred_digits(value: &Words) -> Digits {
    words::carry(words::split(value, WIDTH), WIDTH, -HALF_DIGIT)
}

/// The residue in `0..p` of a value in `-p..p`.
#[inline(never)]
pub fn canonical_words(digits: Digits) -> Words {
    let value: Words = words::join(&words::carry(digits, WIDTH, 0), WIDTH);
    let is_negative = core::hint::black_box(value[5] as i64 >> 63);
    words::add_masked(&value, &MODULUS, is_negative as u64)
}

const PLAIN_RADIX_BITS: usize = 14 * words::MONTGOMERY_WIDTH;

const fn plain_product(a: &Words, b: &Words) -> Words {
    words::montgomery_product::<6, 14>(a, b, &MODULUS, NEG_INVERSE)
}

/// `value * R mod p`, for constants.
pub const fn times_radix(value: &Words) -> Words {
    const SCALE: Words = words::power_of_two_mod(RADIX_BITS + PLAIN_RADIX_BITS, &MODULUS);
    plain_product(value, &SCALE)
}
