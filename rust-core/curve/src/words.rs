//! Plain multi-word integers: parsing, changes of radix and Montgomery multiplication.
//!
//! Words are little-endian. Everything here is `const`, so constants cost nothing at load,
//! and free of branches on values, apart from the hex parser.

pub const fn from_hex<const N: usize>(hex: &str) -> [u64; N] {
    let hex = hex.as_bytes();
    let mut words = [0; N];
    let mut i = 0;
    while i < hex.len() {
        let digit = (hex[hex.len() - 1 - i] as char).to_digit(16).unwrap();
        words[i / 16] |= (digit as u64) << (i % 16 * 4);
        i += 1;
    }
    words
}

/// Reads a big-endian integer of whole words, at most `N` of them.
#[inline(never)]
pub fn from_be_bytes<const N: usize>(bytes: &[u8]) -> [u64; N] {
    let mut words = [0; N];
    for (word, chunk) in words.iter_mut().zip(bytes.as_chunks().0.iter().rev()) {
        *word = u64::from_be_bytes(*chunk);
    }
    words
}

#[inline(never)]
pub fn write_be_bytes(words: &[u64], bytes: &mut [u8]) {
    for (word, chunk) in words.iter().zip(bytes.as_chunks_mut().0.iter_mut().rev()) {
        *chunk = word.to_be_bytes();
    }
}

/// `a + (b & mask)`, wrapping.
#[inline(always)]
pub const fn add_masked<const N: usize>(a: &[u64; N], b: &[u64; N], mask: u64) -> [u64; N] {
    let mut sum = [0; N];
    let (mut i, mut carry) = (0, false);
    while i < N {
        let (partial, first) = a[i].overflowing_add(b[i] & mask);
        let (word, second) = partial.overflowing_add(carry as u64);
        (sum[i], carry) = (word, first | second);
        i += 1;
    }
    sum
}

/// `a - b`, wrapping, and a mask that is all ones if `a < b`.
#[inline(always)]
pub const fn subtract<const N: usize>(a: &[u64; N], b: &[u64; N]) -> ([u64; N], u64) {
    let mut difference = [0; N];
    let (mut i, mut borrow) = (0, false);
    while i < N {
        let (partial, first) = a[i].overflowing_sub(b[i]);
        let (word, second) = partial.overflowing_sub(borrow as u64);
        (difference[i], borrow) = (word, first | second);
        i += 1;
    }
    // Hidden, or the optimiser may turn what is masked with it into a branch.
    let mask = core::hint::black_box((borrow as u64).wrapping_neg());
    (difference, mask)
}

/// `a - b`, plus the modulus if that is negative.
#[inline(always)]
pub const fn subtract_mod<const N: usize>(
    a: &[u64; N],
    b: &[u64; N],
    modulus: &[u64; N],
) -> [u64; N] {
    let (difference, is_negative) = subtract(a, b);
    add_masked(&difference, modulus, is_negative)
}

#[inline(always)]
pub const fn add_mod<const N: usize>(a: &[u64; N], b: &[u64; N], modulus: &[u64; N]) -> [u64; N] {
    subtract_mod(&add_masked(a, b, !0), modulus, modulus)
}

pub const fn power_of_two_mod<const N: usize>(exponent: usize, modulus: &[u64; N]) -> [u64; N] {
    let mut power = from_hex("1");
    let mut i = 0;
    while i < exponent {
        power = add_mod(&power, &power, modulus);
        i += 1;
    }
    power
}

/// The inverse of an odd word modulo 2^64. Each Newton step doubles the correct bits.
pub const fn invert_word(odd: u64) -> u64 {
    let mut inverse = odd;
    while odd.wrapping_mul(inverse) != 1 {
        inverse = inverse.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(inverse)));
    }
    inverse
}

/// Cuts an integer into `L` digits of `width` bits.
#[inline(always)]
pub const fn split<const N: usize, const L: usize>(words: &[u64; N], width: usize) -> [i64; L] {
    let mut digits = [0; L];
    let mut i = 0;
    while i < L {
        let (word, shift) = (i * width / 64, i * width % 64);
        let mut bits = words[word] >> shift;
        if shift + width > 64 && word + 1 < N {
            bits |= words[word + 1] << (64 - shift);
        }
        digits[i] = (bits & ((1 << width) - 1)) as i64;
        i += 1;
    }
    digits
}

/// Undoes `split`. A negative top digit gives two's complement.
#[inline(always)]
pub const fn join<const N: usize, const L: usize>(digits: &[i64; L], width: usize) -> [u64; N] {
    let mut words = [0; N];
    let mut i = 0;
    while i < L {
        let (word, shift) = (i * width / 64, i * width % 64);
        words[word] |= (digits[i] as u64) << shift;
        if shift + width > 64 && word + 1 < N {
            words[word + 1] |= (digits[i] >> (64 - shift)) as u64;
        }
        i += 1;
    }
    words
}

/// Carries until every digit but the top one lies in `lowest..lowest + 2^width`.
#[inline(always)]
pub const fn carry<const L: usize>(mut digits: [i64; L], width: usize, lowest: i64) -> [i64; L] {
    let mut i = 0;
    while i + 1 < L {
        let excess = digits[i].wrapping_sub(lowest) >> width;
        digits[i] = digits[i].wrapping_sub(excess << width);
        digits[i + 1] = digits[i + 1].wrapping_add(excess);
        i += 1;
    }
    digits
}

/// WebAssembly has no 128-bit product, so `montgomery_product` works on digits this wide.
pub const MONTGOMERY_WIDTH: usize = 29;

/// `a * b / 2^(29 L)` modulo an odd modulus, for `b` below the modulus and `L` up to 15.
#[inline(always)]
pub const fn montgomery_product<const N: usize, const L: usize>(
    a: &[u64; N],
    b: &[u64; N],
    modulus: &[u64; N],
    neg_inverse: u64,
) -> [u64; N] {
    const WIDTH: usize = MONTGOMERY_WIDTH;
    let (a, b): ([i64; L], [i64; L]) = (split(a, WIDTH), split(b, WIDTH));
    let m: [i64; L] = split(modulus, WIDTH);
    // A column sums at most 2 L products below 2^58, so it stays below 2^63.
    let mut columns = [0i64; L];
    let mut i = 0;
    while i < L {
        let lowest = columns[0].wrapping_add(a[i].wrapping_mul(b[0]));
        let quotient = lowest.wrapping_mul(neg_inverse as i64) & ((1 << WIDTH) - 1);
        let mut j = 1;
        while j < L {
            columns[j - 1] = columns[j]
                .wrapping_add(a[i].wrapping_mul(b[j]))
                .wrapping_add(quotient.wrapping_mul(m[j]));
            j += 1;
        }
        let excess = lowest.wrapping_add(quotient.wrapping_mul(m[0])) >> WIDTH;
        columns[0] = columns[0].wrapping_add(excess);
        i += 1;
    }
    subtract_mod(&join(&carry(columns, WIDTH, 0), WIDTH), modulus, modulus)
}
