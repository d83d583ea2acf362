//! The FMA backend: eight signed 49-bit limbs a lane, each an integer held in an f64.
//!
//! Correct only where `f64x2.relaxed_madd` is fused. Every value is zero or far above the
//! subnormal range, so no operation's time depends on its operands.

use core::array::from_fn;
use core::mem::MaybeUninit;

use super::modulus::*;
use super::simd::*;

pub const NAME: &str = "fma";
pub const LIMBS: usize = 8;
pub const WIDTH: usize = 49;
pub const VECTORS: usize = LIMBS;
pub const COLUMNS: usize = 2 * LIMBS;

pub type Limbs = [v128; VECTORS];
/// A double-width value as signed 64-bit sums, not yet carried.
pub type Columns = [v128; COLUMNS];

/// Adding this to a product within 2^100 rounds it to a multiple of 2^49, left in the mantissa.
const HIGH_MAGIC: f64 = (3u128 << (51 + WIDTH)) as f64;
/// Adding this to a number within 2^51 rounds it to an integer, left in the mantissa.
const LOW_MAGIC: f64 = (3u64 << 51) as f64;
const TWO_POW_52: f64 = (1u64 << 52) as f64;
const DIGIT_BASE: f64 = (1u64 << WIDTH) as f64;

const fn splat(value: f64) -> v128 {
    f64x2(value, value)
}

pub const fn from_digits(lanes: &[Digits; 2]) -> Limbs {
    let mut limbs = [splat(0.0); VECTORS];
    let mut i = 0;
    while i < LIMBS {
        // Through the mantissa: a conversion instruction may branch on its operand.
        let first = f64::from_bits(LOW_MAGIC.to_bits().wrapping_add_signed(lanes[0][i]));
        let second = f64::from_bits(LOW_MAGIC.to_bits().wrapping_add_signed(lanes[1][i]));
        limbs[i] = f64x2(first - LOW_MAGIC, second - LOW_MAGIC);
        i += 1;
    }
    limbs
}

/// The first lane of normalised limbs.
pub fn to_digits(limbs: &Limbs) -> Digits {
    limbs.map(|limb| {
        let integers = i64x2_sub(f64x2_add(limb, splat(LOW_MAGIC)), splat(LOW_MAGIC));
        bytemuck::must_cast::<_, [i64; 2]>(integers)[0]
    })
}

#[inline(always)]
pub fn add(a: v128, b: v128) -> v128 {
    f64x2_add(a, b)
}

#[inline(always)]
pub fn subtract(a: v128, b: v128) -> v128 {
    f64x2_sub(a, b)
}

#[inline(always)]
pub fn scale(limb: v128, factors: [i32; 2]) -> v128 {
    f64x2_mul(limb, f64x2(factors[0].into(), factors[1].into()))
}

/// Lane `A` of `a` beside lane `B` of `b`.
#[inline(always)]
pub fn pick<const A: usize, const B: usize>(a: v128, b: v128) -> v128 {
    match (A, B) {
        (0, 0) => i64x2_shuffle::<0, 2>(a, b),
        (0, _) => i64x2_shuffle::<0, 3>(a, b),
        (_, 0) => i64x2_shuffle::<1, 2>(a, b),
        _ => i64x2_shuffle::<1, 3>(a, b),
    }
}

/// Given the bitwise or of some limbs, a word for each lane that is zero only if they all are.
#[inline(always)]
pub fn nonzero_bits(union: v128) -> [u64; 2] {
    // The shift drops the sign of -0.
    bytemuck::must_cast::<_, [u64; 2]>(union).map(|bits| bits << 1)
}

/// Runs a kernel. Baseline x86-64 lacks the FMA instruction, and would call libm for each one.
#[inline(always)]
fn fused<T>(kernel: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if std::is_x86_feature_detected!("fma") {
        #[target_feature(enable = "fma")]
        fn with_fma<T>(kernel: impl FnOnce() -> T) -> T {
            kernel()
        }
        // SAFETY: this processor has the feature.
        return unsafe { with_fma(kernel) };
    }
    kernel()
}

/// Splits products exactly in two with two FMAs, and sums the halves as integers.
#[derive(Clone, Copy)]
struct Splitter {
    high: v128,
    high_and_low: v128,
}

impl Splitter {
    #[inline(always)]
    fn new() -> Self {
        Self {
            high: broadcast(&HIGH_MAGIC),
            high_and_low: broadcast(&(HIGH_MAGIC + LOW_MAGIC)),
        }
    }

    /// Adds `x * y` at column `j`, and with it the bits of the magic numbers.
    #[inline(always)]
    fn accumulate(self, columns: &mut [v128], j: usize, x: v128, y: v128) {
        let high = f64x2_relaxed_madd(x, y, self.high);
        let low = f64x2_relaxed_madd(x, y, f64x2_sub(self.high_and_low, high));
        columns[j] = i64x2_add(columns[j], low);
        columns[j + 1] = i64x2_add(columns[j + 1], high);
    }
}

/// Cancels the magic bits that so many low and high halves bring to a column.
const fn without_magic(lows: usize, highs: usize) -> u64 {
    let low_bits = LOW_MAGIC.to_bits().wrapping_mul(lows as u64);
    let high_bits = HIGH_MAGIC.to_bits().wrapping_mul(highs as u64);
    low_bits.wrapping_add(high_bits).wrapping_neg()
}

/// How many low and high halves of one product fall in a column.
const fn halves_in_column(k: usize) -> (usize, usize) {
    (LIMBS - k.abs_diff(LIMBS - 1), LIMBS - k.abs_diff(LIMBS))
}

/// Where the columns of a sum of `terms` products start.
const fn product_starts(terms: usize) -> Columns {
    let mut starts = [both(0); COLUMNS];
    let mut k = 0;
    while k < COLUMNS {
        let (lows, highs) = halves_in_column(k);
        starts[k] = both(without_magic(terms * lows, terms * highs));
        k += 1;
    }
    starts
}

/// Sums `TERMS` products, row by row. `multipliers` gives one limb of each left factor.
#[inline(always)]
fn sum_of_products<const TERMS: usize>(
    out: &mut [MaybeUninit<v128>; COLUMNS],
    multipliers: impl Fn(usize) -> [v128; TERMS],
    factors: [&Limbs; TERMS],
) {
    let starts = afresh(const { &product_starts(TERMS) });
    let splitter = Splitter::new();
    let mut columns: [v128; LIMBS + 1] = from_fn(|j| starts[j]);
    for row in rolled::<LIMBS>() {
        columns[LIMBS] = starts[LIMBS + row];
        let (x, factors) = (multipliers(row), factors.map(afresh));
        unrolled!(j in [0 1 2 3 4 5 6 7] {
            for (&x, factor) in x.iter().zip(&factors) {
                splitter.accumulate(&mut columns, j, x, factor[j]);
            }
        });
        out[row].write(columns[0]);
        columns = from_fn(|j| columns[LIMBS.min(j + 1)]);
    }
    for j in 0..LIMBS {
        out[LIMBS + j].write(columns[j]);
    }
}

#[inline(never)]
pub fn product(out: &mut [MaybeUninit<v128>; COLUMNS], a: &Limbs, b: &Limbs) {
    fused(
        #[inline(always)]
        || sum_of_products(out, |row| [a[row]], [b]),
    )
}

/// Takes each cross term once, with one factor doubled.
#[inline(never)]
pub fn square(out: &mut [MaybeUninit<v128>; COLUMNS], a: &Limbs) {
    static STARTS: Columns = {
        let mut starts = [both(0); COLUMNS];
        let mut k = 0;
        while k < COLUMNS {
            let (lows, highs) = halves_in_column(k);
            starts[k] = both(without_magic(lows.div_ceil(2), highs.div_ceil(2)));
            k += 1;
        }
        starts
    };
    fused(
        #[inline(always)]
        || {
            let splitter = Splitter::new();
            let starts = afresh(&STARTS);
            let mut column = starts[0];
            unrolled!(k in [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14] {
                let (mut sums, others) = ([column, starts[k + 1]], afresh(a));
                for i in k.saturating_sub(LIMBS - 1)..k / 2 + 1 {
                    let factor = if 2 * i == k { a[i] } else { add(a[i], a[i]) };
                    splitter.accumulate(&mut sums, 0, factor, others[k - i]);
                }
                out[k].write(sums[0]);
                column = sums[1];
            });
            out[COLUMNS - 1].write(column);
        },
    )
}

/// The product in Fp2: (a0, a0) (b0, b1) + (a1, a1) (-b1, b0).
#[inline(never)]
pub fn complex_product(out: &mut [MaybeUninit<v128>; COLUMNS], a: &Limbs, b: &Limbs) {
    fused(
        #[inline(always)]
        || {
            let rotated = from_fn(|j| scale(pick::<1, 0>(b[j], b[j]), [-1, 1]));
            let parts = |row: usize| [pick::<0, 0>(a[row], a[row]), pick::<1, 1>(a[row], a[row])];
            sum_of_products(out, parts, [b, &rotated]);
        },
    )
}

/// Turns the low 49 bits of columns into f64s.
#[derive(Clone, Copy)]
struct Extractor {
    mask: v128,
    exponent: v128,
    offset: v128,
}

impl Extractor {
    #[inline(always)]
    fn new() -> Self {
        Self {
            mask: broadcast(&DIGIT_MASK),
            exponent: broadcast(&TWO_POW_52),
            offset: broadcast(&(TWO_POW_52 + HALF_DIGIT as f64)),
        }
    }

    #[inline(always)]
    fn plus_two_pow_52(self, column: v128) -> v128 {
        v128_or(v128_and(column, self.mask), self.exponent)
    }

    /// The centred digit of a column that holds `CARRY_OFFSET`.
    #[inline(always)]
    fn digit(self, column: v128) -> v128 {
        f64x2_sub(self.plus_two_pow_52(column), self.offset)
    }
}

/// Montgomery reduction. The seven low digits fold in through `REDUCTION_ROWS`, independently of each
/// other, so that only the last row waits for a quotient. Gives a value within 2.25 p + wide / R.
#[inline(always)]
pub fn reduce(wide: &Columns) -> Limbs {
    static STARTS: [v128; LIMBS + 1] = {
        let inner = without_magic(LIMBS, LIMBS).wrapping_add(CARRY_OFFSET);
        let mut starts = [both(inner); LIMBS + 1];
        starts[0] = both(without_magic(LIMBS, 0).wrapping_add(BIAS - CARRIED_BIAS));
        let top = LOW_MAGIC.to_bits() - CARRIED_BIAS;
        starts[LIMBS] = both(without_magic(0, LIMBS).wrapping_add(top));
        starts
    };

    fused(
        #[inline(always)]
        || {
            let splitter = Splitter::new();
            let (starts, rows) = (afresh(&STARTS), afresh(&REDUCTION_ROWS));
            let start = |j: usize| i64x2_add(wide[LIMBS - 1 + j], starts[j]);

            // The lowest column comes first, so that the other rows hide the quotient's latency.
            let mut multipliers = [MaybeUninit::uninit(); LIMBS];
            let mut lowest = [start(0), start(1)];
            let mut carry = broadcast(&CARRIED_BIAS);
            let (offset, extractor) = (broadcast(&CARRY_OFFSET), Extractor::new());
            for row in 0..LIMBS - 1 {
                let column = i64x2_add(i64x2_add(wide[row], offset), carry);
                carry = u64x2_shr(column, WIDTH as u32);
                let digit = extractor.digit(column);
                multipliers[row].write(digit);
                splitter.accumulate(&mut lowest, 0, digit, rows[row][0]);
            }
            lowest[0] = i64x2_add(lowest[0], carry);
            let residue = f64x2_sub(extractor.plus_two_pow_52(lowest[0]), extractor.exponent);
            let inverse = broadcast(&(NEG_INVERSE_DIGIT as f64));
            let rounded = f64x2_relaxed_madd(residue, inverse, splitter.high);
            let quotient = f64x2_relaxed_madd(residue, inverse, f64x2_sub(splitter.high, rounded));
            multipliers[LIMBS - 1].write(quotient);
            splitter.accumulate(&mut lowest, 0, quotient, rows[LIMBS - 1][0]);

            let mut columns: [v128; LIMBS + 1] =
                from_fn(|j| if j < 2 { lowest[j] } else { start(j) });
            for row in rolled::<LIMBS>() {
                // SAFETY: every row's multiplier was written above.
                let multiplier = unsafe { multipliers[row].assume_init() };
                unrolled!(j in [1 2 3 4 5 6 7] {
                    splitter.accumulate(&mut columns, j, multiplier, rows[row][j]);
                });
            }

            let extractor = Extractor::new();
            let mut limbs = [quotient; LIMBS];
            let mut column = columns[0];
            for j in 0..LIMBS - 1 {
                column = i64x2_add(columns[j + 1], u64x2_shr(column, WIDTH as u32));
                limbs[j] = extractor.digit(column);
            }
            let top = i64x2_add(columns[LIMBS], u64x2_shr(column, WIDTH as u32));
            limbs[LIMBS - 1] = f64x2_sub(top, broadcast(&LOW_MAGIC));
            limbs
        },
    )
}

/// Subtracts the nearest multiple q of p, and carries. Exact while the limbs' magnitude plus q is
/// under 32, which keeps every sum within 2^53.
#[inline(always)]
pub fn normalize(limbs: &Limbs) -> Limbs {
    const NEG_TOP_INVERSE: f64 = -1.0 / MODULUS_DIGITS[LIMBS - 1] as f64;
    const BASE_INVERSE: f64 = 1.0 / DIGIT_BASE;

    fused(
        #[inline(always)]
        || {
            let (low, modulus) = (broadcast(&LOW_MAGIC), afresh(&MODULUS_LIMBS));
            let (base_inverse, neg_base) = (broadcast(&BASE_INVERSE), broadcast(&-DIGIT_BASE));
            let rounded = f64x2_relaxed_madd(limbs[LIMBS - 1], broadcast(&NEG_TOP_INVERSE), low);
            let multiple = f64x2_sub(rounded, low);
            let mut out: Limbs = from_fn(|j| f64x2_relaxed_madd(multiple, modulus[j], limbs[j]));
            for j in 0..LIMBS - 1 {
                let carry = f64x2_sub(f64x2_relaxed_madd(out[j], base_inverse, low), low);
                out[j] = f64x2_relaxed_madd(carry, neg_base, out[j]);
                out[j + 1] = f64x2_add(out[j + 1], carry);
            }
            out
        },
    )
}
