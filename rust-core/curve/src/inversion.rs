//! Constant-time modular inversion by division steps (Bernstein and Yang, "Fast constant-time
//! gcd computation and modular inversion"), in the variant that starts delta at one half.

use crate::words;

/// Bits in a digit, and division steps in a round.
const WIDTH: usize = 30;
/// Digits enough for a 384-bit prime and two bits more.
const L: usize = 13;
const MASK: i64 = (1 << WIDTH) - 1;

/// Inverts `value` modulo a prime of `bits` bits, and maps zero to zero.
#[inline(never)]
pub fn invert(value: &[u64; 6], prime: &[u64; 6], bits: usize) -> [u64; 6] {
    // The proven bound on the steps that bring g to zero.
    let steps = (45907 * bits + 26313) / 19929 + 1;
    let modulus: [i64; L] = digits_of(prime);
    let modulus_inverse = words::invert_word(prime[0]) as i64;

    // Throughout, f = d * value and g = e * value modulo the prime, and -2 prime < d, e < prime.
    let (mut f, mut g) = (modulus, digits_of(value));
    let (mut d, mut e) = ([0; L], [0; L]);
    e[0] = 1;
    let mut zeta = -1;
    for _ in 0..steps.div_ceil(WIDTH) {
        let matrix = division_steps(&mut zeta, f[0], g[0]);
        // The multiples of the prime that keep d and e in range and clear their low digits.
        let multiples = matrix.map(|[u, v]| {
            let lift = (u & sign(&d)) + (v & sign(&e));
            let lowest = u * d[0] + v * e[0];
            lift - (modulus_inverse.wrapping_mul(lowest).wrapping_add(lift) & MASK)
        });
        transform(&matrix, &mut d, &mut e, |i| {
            multiples.map(|k| k * modulus[i])
        });
        transform(&matrix, &mut f, &mut g, |_| [0, 0]);
    }

    // Now f is 1 or -1.
    d = sum(&d, 1, &modulus, sign(&d));
    d = sum(&d, sign(&f) | 1, &modulus, 0);
    words::join(&sum(&d, 1, &modulus, sign(&d)), WIDTH)
}

#[inline(never)]
fn digits_of(value: &[u64; 6]) -> [i64; L] {
    words::split(value, WIDTH)
}

/// `factor * x + (y & mask)`.
#[inline(never)]
fn sum(x: &[i64; L], factor: i64, y: &[i64; L], mask: i64) -> [i64; L] {
    words::carry(
        core::array::from_fn(|i| factor * x[i] + (y[i] & mask)),
        WIDTH,
        0,
    )
}

/// All ones if the number is negative.
fn sign(digits: &[i64; L]) -> i64 {
    core::hint::black_box(digits[L - 1] >> 63)
}

/// Runs a round on the low digits alone. Returns its effect on (f, g), times 2^30.
fn division_steps(zeta: &mut i64, mut f: i64, mut g: i64) -> [[i64; 2]; 2] {
    // A matrix row shares one word: its entries stay within 2^30.
    let (mut f_row, mut g_row) = (1i64, 1i64 << 32);
    // With an opaque one the optimiser cannot tell that these are masks, and branch on them.
    let one = core::hint::black_box(1);
    for _ in 0..WIDTH {
        let is_odd = (g & one).wrapping_neg();
        let subtracts = *zeta >> 63;
        g = g.wrapping_add((f ^ subtracts).wrapping_sub(subtracts) & is_odd);
        g_row = g_row.wrapping_add((f_row ^ subtracts).wrapping_sub(subtracts) & is_odd);
        let swaps = subtracts & is_odd;
        *zeta = (*zeta ^ swaps).wrapping_sub(1);
        f = f.wrapping_add(g & swaps);
        f_row = f_row.wrapping_add(g_row & swaps) << 1;
        g >>= 1;
    }
    [f_row, g_row].map(|row| {
        let low = i64::from(row as i32);
        [low, (row - low) >> 32]
    })
}

/// Sets (x, y) to (matrix * (x, y) + offset) / 2^30, a division that is exact.
#[inline(always)]
fn transform(
    [[u, v], [q, r]]: &[[i64; 2]; 2],
    x: &mut [i64; L],
    y: &mut [i64; L],
    offset: impl Fn(usize) -> [i64; 2],
) {
    let (mut next_x, mut next_y) = (0, 0);
    for i in 0..L {
        let [x_offset, y_offset] = offset(i);
        next_x += u * x[i] + v * y[i] + x_offset;
        next_y += q * x[i] + r * y[i] + y_offset;
        if i > 0 {
            (x[i - 1], y[i - 1]) = (next_x & MASK, next_y & MASK);
        }
        next_x >>= WIDTH;
        next_y >>= WIDTH;
    }
    (x[L - 1], y[L - 1]) = (next_x, next_y);
}
