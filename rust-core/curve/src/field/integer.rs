//! The integer backend: fourteen signed 28-bit limbs a lane, two limbs of both lanes to a vector.

use core::array::from_fn;
use core::mem::MaybeUninit;

use super::modulus::*;
use super::simd::*;

pub const NAME: &str = "integer";
pub const LIMBS: usize = 14;
pub const WIDTH: usize = 28;
pub const VECTORS: usize = LIMBS / 2;
pub const COLUMNS: usize = 2 * LIMBS;

pub type Limbs = [v128; VECTORS];
/// A double-width value as signed 64-bit sums, not yet carried. They may wrap on the way.
pub type Columns = [v128; COLUMNS];

const fn splat(value: i32) -> v128 {
    i32x4(value, value, value, value)
}

pub const fn from_digits([a, b]: &[Digits; 2]) -> Limbs {
    let mut limbs = [splat(0); VECTORS];
    let mut i = 0;
    while i < LIMBS {
        limbs[i / 2] = i32x4(a[i] as i32, b[i] as i32, a[i + 1] as i32, b[i + 1] as i32);
        i += 2;
    }
    limbs
}

/// The first lane of normalised limbs.
pub fn to_digits(limbs: &Limbs) -> Digits {
    bytemuck::must_cast::<_, [[i32; 2]; LIMBS]>(*limbs).map(|lanes| lanes[0].into())
}

#[inline(always)]
pub fn add(a: v128, b: v128) -> v128 {
    i32x4_add(a, b)
}

#[inline(always)]
pub fn subtract(a: v128, b: v128) -> v128 {
    i32x4_sub(a, b)
}

#[inline(always)]
pub fn scale(limbs: v128, [a, b]: [i32; 2]) -> v128 {
    i32x4_mul(limbs, i32x4(a, b, a, b))
}

/// Lane `A` of `a` beside lane `B` of `b`.
#[inline(always)]
pub fn pick<const A: usize, const B: usize>(a: v128, b: v128) -> v128 {
    match (A, B) {
        (0, 0) => i32x4_shuffle::<0, 4, 2, 6>(a, b),
        (0, _) => i32x4_shuffle::<0, 5, 2, 7>(a, b),
        (_, 0) => i32x4_shuffle::<1, 4, 3, 6>(a, b),
        _ => i32x4_shuffle::<1, 5, 3, 7>(a, b),
    }
}

/// Given the bitwise or of some limbs, a word for each lane that is zero only if they all are.
#[inline(always)]
pub fn nonzero_bits(union: v128) -> [u64; 2] {
    let [a, b, c, d]: [u32; 4] = bytemuck::must_cast(union);
    [(a | c).into(), (b | d).into()]
}

/// Adds one limb, repeated in both halves of `x`, times `y` to the columns.
#[inline(always)]
fn accumulate(columns: &mut [v128], x: v128, y: &[v128]) {
    for (j, &limbs) in y.iter().enumerate() {
        columns[2 * j] = i64x2_add(columns[2 * j], i64x2_extmul_low_i32x4(x, limbs));
        columns[2 * j + 1] = i64x2_add(columns[2 * j + 1], i64x2_extmul_high_i32x4(x, limbs));
    }
}

#[inline(never)]
pub fn product(out: &mut [MaybeUninit<v128>; COLUMNS], a: &Limbs, b: &Limbs) {
    let a: &[u64; LIMBS] = bytemuck::must_cast_ref(a);
    let mut columns = [both(0); LIMBS];
    for row in rolled::<LIMBS>() {
        accumulate(&mut columns, both(a[row]), afresh::<Limbs>(b));
        out[row].write(columns[0]);
        columns = from_fn(|j| {
            if j + 1 < LIMBS {
                columns[j + 1]
            } else {
                both(0)
            }
        });
    }
    for j in 0..LIMBS {
        out[LIMBS + j].write(columns[j]);
    }
}

/// Takes the cross terms between different vectors once, with one factor doubled.
#[inline(never)]
pub fn square(out: &mut [MaybeUninit<v128>; COLUMNS], a: &Limbs) {
    let mut columns = [both(0); COLUMNS];
    unrolled!(row in [0 1 2 3 4 5 6 7 8 9 10 11 12 13] {
        let a = afresh(a);
        let limbs: &[u64; LIMBS] = bytemuck::must_cast_ref(a);
        let (x, own) = (both(limbs[row]), row / 2);
        accumulate(&mut columns[row + 2 * own..], x, &a[own..own + 1]);
        accumulate(&mut columns[row + 2 * own + 2..], add(x, x), &a[own + 1..]);
        // Later rows start beyond these columns.
        if row % 2 == 1 {
            for k in 4 * own..4 * own + 4 {
                // SAFETY: a reference is valid for writes. Volatile pins the order.
                unsafe { out[k].as_mut_ptr().write_volatile(columns[k]) };
            }
        }
    });
}

/// The product in Fp2: (a0, a0) (b0, b1) + (a1, a1) (-b1, b0).
#[inline(never)]
pub fn complex_product(out: &mut [MaybeUninit<v128>; COLUMNS], a: &Limbs, b: &Limbs) {
    let mut other = [MaybeUninit::uninit(); COLUMNS];
    product(out, &a.map(|x| pick::<0, 0>(x, x)), b);
    let rotated = b.map(|x| scale(pick::<1, 0>(x, x), [-1, 1]));
    product(&mut other, &a.map(|x| pick::<1, 1>(x, x)), &rotated);
    for k in 0..COLUMNS {
        // SAFETY: `product` wrote every column.
        out[k].write(unsafe { i64x2_add(out[k].assume_init(), other[k].assume_init()) });
    }
}

/// Turns columns into centred digits.
#[derive(Clone, Copy)]
struct Carrier {
    offset: v128,
    mask: v128,
    half: v128,
}

impl Carrier {
    #[inline(always)]
    fn new() -> Self {
        Self {
            offset: broadcast(&CARRY_OFFSET),
            mask: broadcast(&[DIGIT_MASK as i32; 2]),
            half: broadcast(&[HALF_DIGIT as i32; 2]),
        }
    }

    /// Adds the incoming carry to a column, and leaves the outgoing one in its place.
    #[inline(always)]
    fn carried(self, column: v128, carry: &mut v128) -> v128 {
        let column = i64x2_add(i64x2_add(column, self.offset), *carry);
        *carry = u64x2_shr(column, WIDTH as u32);
        column
    }

    /// The digits of two carried columns.
    #[inline(always)]
    fn digits(self, first: v128, second: v128) -> v128 {
        let low_words = i32x4_shuffle::<0, 2, 4, 6>(first, second);
        i32x4_sub(v128_and(low_words, self.mask), self.half)
    }
}

/// Carries columns into limbs. The value must be small enough that the top one fits.
#[inline(always)]
fn carry_out(columns: &[v128], mut carry: v128) -> Limbs {
    let carrier = Carrier::new();
    let mut limbs = [carry; VECTORS];
    for j in 0..VECTORS {
        let first = carrier.carried(columns[2 * j], &mut carry);
        limbs[j] = carrier.digits(first, carrier.carried(columns[2 * j + 1], &mut carry));
    }
    limbs
}

/// Montgomery reduction. The 13 low digits fold in through `REDUCTION_ROWS`, independently of each
/// other, so that only the last row waits for a quotient. Gives a value within 3.75 p + wide / R.
#[inline(always)]
pub fn reduce(wide: &Columns) -> Limbs {
    const SPARE_BITS: u32 = 32 - WIDTH as u32;

    let mut columns: [v128; LIMBS + 1] = from_fn(|j| wide[LIMBS - 1 + j]);
    let mut carry = broadcast(&CARRIED_BIAS);
    let folds = afresh(&REDUCTION_ROWS);
    for row in rolled::<{ LIMBS - 1 }>() {
        let carrier = Carrier::new();
        let column = carrier.carried(wide[row], &mut carry);
        accumulate(&mut columns, carrier.digits(column, column), &folds[row]);
    }
    // The bias of a carry lies above the low 32 bits.
    let lowest = i64x2_add(columns[0], carry);
    let quotient = i32x4_mul(
        i32x4_shuffle::<0, 2, 0, 2>(lowest, lowest),
        broadcast(&[NEG_INVERSE_DIGIT as i32; 2]),
    );
    let quotient = i32x4_shr(i32x4_shl(quotient, SPARE_BITS), SPARE_BITS);
    accumulate(&mut columns, quotient, &folds[LIMBS - 1]);
    Carrier::new().carried(columns[0], &mut carry);
    carry_out(&columns[1..], carry)
}

/// Subtracts the nearest multiple of p, and carries.
#[inline(always)]
pub fn normalize(limbs: &Limbs) -> Limbs {
    /// For a value within 32 p, the scaled quotient fits 32 bits and errs by under 0.07.
    const PRECISION: u32 = 25;
    const NEG_TOP_INVERSE: i32 = -((1 << PRECISION) / MODULUS_DIGITS[LIMBS - 1]) as i32;
    const ROUNDING: i32 = 1 << (PRECISION - 1);

    let top = i32x4_shuffle::<2, 3, 2, 3>(limbs[VECTORS - 1], limbs[VECTORS - 1]);
    let scaled = i32x4_mul(top, broadcast(&[NEG_TOP_INVERSE; 2]));
    let scaled = i32x4_add(scaled, broadcast(&[ROUNDING; 2]));
    let mut columns = [both(0); LIMBS];
    accumulate(&mut columns, broadcast(&[1i32; 2]), limbs);
    accumulate(
        &mut columns,
        i32x4_shr(scaled, PRECISION),
        afresh::<Limbs>(&MODULUS_LIMBS),
    );
    carry_out(&columns, broadcast(&CARRIED_BIAS))
}
