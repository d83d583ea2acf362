//! Two base field elements side by side: the type that everything else is written over.

use core::ops::{Add, Neg, Sub};

use subtle::{Choice, ConditionallySelectable, ConstantTimeEq};

use super::backend::{self, Limbs, VECTORS};
use super::bound::{Bound, MAX_MAGNITUDE, MAX_TO_NORMALIZE};
use super::modulus::{self, HALF_MODULUS, MODULUS, RADIX_BITS, Words};
use super::selector::Selector;
use super::simd::{afresh, both, v128, v128_and, v128_or, v128_xor};
use super::{Element, Fp, Wide};
use crate::scratch::Scratch;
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

    #[inline(never)]
    pub(super) fn plus(&self, other: &Self) -> Self {
        self.zip(
            other,
            self.magnitude.plus(other.magnitude).get(),
            backend::add,
        )
    }

    #[inline(never)]
    fn minus(&self, other: &Self) -> Self {
        self.zip(
            other,
            self.magnitude.plus(other.magnitude).get(),
            backend::subtract,
        )
    }

    #[inline(always)]
    fn linear(&self, factor: i32, other: &Self, other_factor: i32) -> Self {
        let magnitude = self.magnitude.get() * factor.unsigned_abs()
            + other.magnitude.get() * other_factor.unsigned_abs();
        self.zip(other, magnitude, |a, b| {
            backend::add(
                backend::scale(a, [factor; 2]),
                backend::scale(b, [other_factor; 2]),
            )
        })
    }

    #[inline(always)]
    fn carried(&self) -> Self {
        debug_assert!(self.magnitude.get() <= MAX_TO_NORMALIZE);
        Self {
            limbs: backend::normalize(&self.limbs),
            magnitude: Bound::new(1),
        }
    }

    /// (a - b, b + a) for lanes (a, b).
    #[inline(always)]
    pub(super) fn plus_rotated(&self) -> Self {
        self.zip(self, 2 * self.magnitude.get(), |x, _| {
            backend::add(x, backend::scale(backend::pick::<1, 0>(x, x), [-1, 1]))
        })
    }

    /// (a + b, 2 a) and (a - b, b) for lanes (a, b): the factors of (a + b i)^2.
    #[inline(always)]
    pub(super) fn complex_square_factors(&self) -> [Self; 2] {
        use backend::{add, pick, subtract};
        let magnitude = 2 * self.magnitude.get();
        [
            self.zip(self, magnitude, |x, _| {
                add(pick::<0, 0>(x, x), pick::<1, 0>(x, x))
            }),
            self.zip(self, magnitude, |x, _| {
                subtract(x, pick::<1, 1>(x, both(0)))
            }),
        ]
    }

    /// Lane `A` of `self` beside lane `B` of `other`.
    #[inline(never)]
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

    #[inline(never)]
    pub fn lanes(&self) -> [Fp; 2] {
        let magnitude = self.magnitude.get();
        [
            Fp(self.zip(self, magnitude, backend::pick::<0, 0>)),
            Fp(self.zip(self, magnitude, backend::pick::<1, 1>)),
        ]
    }

    /// Multiplies each lane by its own small integer.
    #[inline(never)]
    pub fn scaled(&self, factors: [i32; 2]) -> Self {
        self.scaled_inline(factors)
    }

    #[inline(always)]
    fn scaled_inline(&self, factors: [i32; 2]) -> Self {
        let largest = factors[0].unsigned_abs().max(factors[1].unsigned_abs());
        self.zip(self, self.magnitude.get() * largest, |x, _| {
            backend::scale(x, factors)
        })
    }

    #[inline(never)]
    pub fn set_scaled(&mut self, source: &Self, factors: [i32; 2]) {
        *self = source.scaled_inline(factors);
    }

    /// The chosen entry, with the selector's sign in the lanes that are `signed`. It reads every
    /// entry, and they must have magnitude 1.
    ///
    /// The result is gathered in registers and stored once. Blending it into memory is measurably
    /// faster on some processors when that leaves the memory as it was.
    #[inline(never)]
    pub fn select<const N: usize>(
        entries: [&Self; N],
        selector: &Selector<N>,
        signed: [bool; 2],
    ) -> Self {
        let mut selected = entries[0].zip(entries[0], 1, |_, _| both(0));
        for (entry, &mask) in entries.iter().zip(&selector.masks) {
            debug_assert!(entry.magnitude.get() <= 1);
            selected = selected.zip(entry, 1, |a, b| v128_or(a, v128_and(both(mask), b)));
        }
        selected.scaled_inline(signed.map(|is_signed| if is_signed { selector.sign } else { 1 }))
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
        let mut odd_powers = Scratch::filled(self, 1 << (WINDOW - 1));
        for i in 1..odd_powers.len() {
            Wide::product(&odd_powers[i - 1], &square).reduce_into(&mut odd_powers[i]);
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
                Wide::square(&power).reduce_into(&mut power);
                window = 2 * window + bit(i);
            }
            if window != 0 {
                power.mul_assign(&odd_powers[window / 2]);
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

    #[inline(never)]
    fn weighted_sum(&self, factor: i32, other: &Self, other_factor: i32) -> Self {
        self.linear(factor, other, other_factor)
    }

    #[inline(never)]
    fn blend(&mut self, factor: i32, other: &Self, other_factor: i32) {
        *self = self.linear(factor, other, other_factor).carried();
    }

    #[inline(never)]
    fn mul_assign(&mut self, other: &Self) {
        Wide::product(self, other).reduce_into(self);
    }

    #[inline(never)]
    fn set(&mut self, other: &Self) {
        for (limb, source) in self.limbs.iter_mut().zip(&other.limbs) {
            *limb = *afresh(source);
        }
        self.magnitude = other.magnitude;
    }

    #[inline(never)]
    fn mul(&self, other: &Self) -> Self {
        Wide::product(self, other).reduce()
    }

    #[inline(never)]
    fn square(&self) -> Self {
        Wide::square(self).reduce()
    }

    #[inline(never)]
    fn normalized(&self) -> Self {
        self.carried()
    }

    #[inline(never)]
    fn normalized_times_12(&self) -> Self {
        let mut scaled = self.normalized().times(12);
        // Its limbs have magnitude 12, but its value is within 8 p, which the backends can take.
        scaled.magnitude = Bound::new(MAX_TO_NORMALIZE);
        scaled.normalized()
    }

    #[inline(never)]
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
        self.plus(&other)
    }
}

impl Sub for Pair {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self.minus(&other)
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
    #[inline(never)]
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
