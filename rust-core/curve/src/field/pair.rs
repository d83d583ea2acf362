//! Two base field elements side by side: the type that everything else is written over.

use core::ops::{Add, Neg, Sub};

use subtle::{Choice, ConditionallySelectable, ConstantTimeEq};

use super::backend::{self, Limbs, VECTORS};
use super::bound::{Bound, MAX_MAGNITUDE, MAX_TO_NORMALIZE};
use super::modulus::{self, HALF_MODULUS, MODULUS, RADIX_BITS, Words};
use super::simd::{both, v128, v128_and, v128_or, v128_xor};
use super::{Element, Fp, Wide};
use crate::words;

/// Two residues in Montgomery form, one a lane. Sums and differences do not carry: see `bound`.
#[derive(Clone, Copy)]
pub struct Pair {
    pub(super) limbs: Limbs,
    pub(super) magnitude: Bound,
}

impl Pair {
    pub const fn constant(first: &str, second: &str) -> Self {
        let first = modulus::times_radix(&words::from_hex(first));
        Self::raw(&[first, modulus::times_radix(&words::from_hex(second))])
    }

    /// Takes integers below 2 p as they are, with no change to Montgomery form.
    const fn raw([first, second]: &[Words; 2]) -> Self {
        let digits = [
            modulus::centred_digits(first),
            modulus::centred_digits(second),
        ];
        Self {
            limbs: backend::from_digits(&digits),
            magnitude: Bound::new(1),
        }
    }

    /// Converts integers below 2^381.
    #[inline(never)]
    pub fn from_words(lanes: &[Words; 2]) -> Self {
        static RADIX_SQUARED: Pair =
            Pair::raw(&[words::power_of_two_mod(2 * RADIX_BITS, &MODULUS); 2]);
        Self::raw(lanes).mul(&RADIX_SQUARED)
    }

    /// The canonical residues.
    #[inline(never)]
    pub fn to_words(self) -> [Words; 2] {
        static RAW_ONE: Pair = Pair::raw(&[words::from_hex("1"); 2]);
        let plain = self.mul(&RAW_ONE).normalized();
        [plain, plain.swapped()].map(|x| modulus::canonical_words(backend::to_digits(&x.limbs)))
    }

    #[inline(always)]
    fn zip(&self, other: &Self, magnitude: u32, f: impl Fn(v128, v128) -> v128) -> Self {
        debug_assert!(magnitude <= MAX_MAGNITUDE);
        let mut limbs = [both(0); VECTORS];
        for (i, limb) in limbs.iter_mut().enumerate() {
            *limb = f(self.limbs[i], other.limbs[i]);
        }
        Self {
            limbs,
            magnitude: Bound::new(magnitude),
        }
    }

    /// Lane `A` of `self` beside lane `B` of `other`.
    #[inline(always)]
    pub fn pick<const A: usize, const B: usize>(&self, other: &Self) -> Self {
        let magnitude = self.magnitude.get().max(other.magnitude.get());
        self.zip(other, magnitude, backend::pick::<A, B>)
    }

    #[inline(always)]
    pub fn swapped(&self) -> Self {
        self.pick::<1, 0>(self)
    }

    #[inline(always)]
    pub fn join(first: &Fp, second: &Fp) -> Self {
        first.0.pick::<0, 0>(&second.0)
    }

    #[inline(always)]
    pub fn lanes(&self) -> [Fp; 2] {
        [Fp(self.pick::<0, 0>(self)), Fp(self.pick::<1, 1>(self))]
    }

    /// Multiplies each lane by its own small integer.
    #[inline(always)]
    pub fn scaled(&self, factors: [i32; 2]) -> Self {
        let largest = factors[0].unsigned_abs().max(factors[1].unsigned_abs());
        self.zip(self, self.magnitude.get() * largest, |x, _| {
            backend::scale(x, factors)
        })
    }

    /// Twelve times the value, at magnitude 1.
    #[inline(never)]
    pub fn times_twelve(&self) -> Self {
        // The scaled limbs have magnitude 12, but the value is within 12 p only,
        // which the backends can normalise.
        let limbs = backend::normalize(&self.normalized().scaled([12; 2]).limbs);
        Self {
            limbs,
            magnitude: Bound::new(1),
        }
    }

    /// For each lane, a word that is zero only if all its limbs are.
    #[inline(always)]
    pub fn nonzero_bits(&self) -> [u64; 2] {
        backend::nonzero_bits(
            self.limbs
                .iter()
                .fold(both(0), |all, &limb| v128_or(all, limb)),
        )
    }

    #[inline(never)]
    pub fn zero_lanes(&self) -> [Choice; 2] {
        // Zero is the only multiple of p that normalising leaves, and it has only one form.
        self.normalized().nonzero_bits().map(|bits| bits.ct_eq(&0))
    }

    /// Raises both lanes to the power (p - 3) / 4. The result t has t^2 x = 1 if x is a square,
    /// and -1 if it is not, so one exponentiation gives a root, an inverse and that answer.
    #[inline(never)]
    pub fn inverse_sqrt(&self) -> Self {
        const WINDOW: usize = 5;
        // The exponent is (p - 1) / 2 without its lowest bit.
        let bit = |i: usize| (HALF_MODULUS[i / 64] >> (i % 64)) as usize & 1;
        let square = self.square();
        let mut odd_powers = [*self; 1 << (WINDOW - 1)];
        for i in 1..odd_powers.len() {
            odd_powers[i] = odd_powers[i - 1].mul(&square);
        }
        let mut power = *self;
        let mut end: usize = 379;
        while end > 1 {
            let lowest = end.saturating_sub(WINDOW).max(1);
            let start = (lowest..end)
                .find(|&i| bit(end - 1) & bit(i) == 1)
                .unwrap_or(end - 1);
            let mut window = 0;
            for i in (start..end).rev() {
                power = power.square();
                window = 2 * window + bit(i);
            }
            if window != 0 {
                power = power.mul(&odd_powers[window / 2]);
            }
            end = start;
        }
        power
    }
}

/// The ring Fp x Fp. An element counts as zero, and has no inverse, if either lane is zero.
impl Element for Pair {
    const ZERO: Self = Self::constant("0", "0");
    const ONE: Self = Self::constant("1", "1");

    #[inline(always)]
    fn times(&self, factor: i32) -> Self {
        self.scaled([factor; 2])
    }

    #[inline(always)]
    fn mul(&self, other: &Self) -> Self {
        Wide::product(self, other).reduce()
    }

    #[inline(always)]
    fn square(&self) -> Self {
        Wide::square(self).reduce()
    }

    #[inline(always)]
    fn normalized(&self) -> Self {
        debug_assert!(self.magnitude.get() <= MAX_TO_NORMALIZE);
        Self {
            limbs: backend::normalize(&self.limbs),
            magnitude: Bound::new(1),
        }
    }

    fn invert(&self) -> Self {
        let swapped = self.swapped();
        Fp(self.mul(&swapped)).invert().0.mul(&swapped)
    }

    fn is_zero(&self) -> Choice {
        let [first, second] = self.zero_lanes();
        first | second
    }
}

impl Add for Pair {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.zip(
            &other,
            self.magnitude.plus(other.magnitude).get(),
            backend::add,
        )
    }
}

impl Sub for Pair {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self.zip(
            &other,
            self.magnitude.plus(other.magnitude).get(),
            backend::subtract,
        )
    }
}

impl Neg for Pair {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        self.times(-1)
    }
}

impl ConditionallySelectable for Pair {
    #[inline(always)]
    fn conditional_select(a: &Self, b: &Self, choice: Choice) -> Self {
        let mut selected = *a;
        selected.conditional_assign(b, choice);
        selected
    }

    #[inline(never)]
    fn conditional_assign(&mut self, other: &Self, choice: Choice) {
        let mask = both(u64::from(choice.unwrap_u8()).wrapping_neg());
        let magnitude = self.magnitude.get().max(other.magnitude.get());
        *self = self.zip(other, magnitude, |a, b| {
            v128_xor(a, v128_and(mask, v128_xor(a, b)))
        });
    }
}
