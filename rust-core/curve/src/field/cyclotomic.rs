//! The cyclotomic subgroup of Fp12, where squaring is cheap, and the final exponentiation into it.
//!
//! Functions on slices share their inversions among the elements.

use subtle::{Choice, ConditionallySelectable};

use super::fp12::sum;
use super::{Coordinate, Element, Fp2, Fp12, Wide, batch_invert};
use crate::scratch::Scratch;

/// Squares a + b s in Fp4 = Fp2\[s\] / (s^2 - xi).
#[inline(never)]
fn fp4_square([even, odd]: &mut [Fp2; 2], a: &Fp2, b: &Fp2) {
    Wide::combine(
        [&mut even.0, &mut odd.0],
        [&a.wide_square(), &b.wide_square(), &sum(a, b).wide_square()],
        |[aa, bb, both]| [aa + bb.times_xi(), both.without(aa + bb)],
    );
}

impl Fp12 {
    /// Karabina's squaring, which neither reads nor updates g0 and g1.
    #[inline(never)]
    fn compressed_square(&mut self, [first, second]: &mut [[Fp2; 2]; 2]) {
        let [_, g4, g3, g2, _, g5] = &mut self.0;
        fp4_square(first, g2, g3);
        fp4_square(second, g4, g5);
        g4.blend(-2, &first[0], 3);
        g5.blend(2, &first[1], 3);
        g3.blend(-2, &second[0], 3);
        g2.blend(2, &second[1].times_xi(), 3);
    }

    /// Granger and Scott's squaring, `count` times.
    #[inline(never)]
    pub fn cyclotomic_square_assign(&mut self, count: usize) {
        let mut scratch = [[Fp2::ZERO; 2]; 2];
        for _ in 0..count {
            self.compressed_square(&mut scratch);
            let [g0, _, _, _, g1, _] = &mut self.0;
            fp4_square(&mut scratch[0], g0, g1);
            g0.blend(-2, &scratch[0][0], 3);
            g1.blend(2, &scratch[0][1], 3);
        }
    }

    /// Starts decompression: leaves the numerator of g1 in its place, and returns the denominator.
    pub(super) fn g1_as_fraction(&mut self) -> Fp2 {
        let [_, g4, g3, g2, g1, g5] = &mut self.0;
        let [g4_squared, g5_squared] = Fp2::square_two(g4, g5);
        *g1 = g5_squared.times_xi() + g4_squared.weighted_sum(3, g3, -2);
        let is_special = g2.is_zero();
        g1.conditional_assign(&g4.mul(g5).times(2), is_special);
        Fp2::conditional_select(&g2.times(4).normalized(), g3, is_special)
    }

    pub(super) fn finish_decompression(&mut self, denominator_inverse: &Fp2) {
        let [g0, g4, g3, g2, g1, g5] = &mut self.0;
        g1.mul_assign(denominator_inverse);
        let products = Fp2::sum_of_products([g2, g5, &g3.times(-3), g4]);
        *g0 = ((g1.square().times(2) + products).times_xi() + Fp2::ONE).normalized();
    }

    /// Whether the element has order dividing r (Scott, "A note on group membership tests for
    /// G1, G2 and GT on BLS pairing-friendly curves").
    pub fn is_in_target_group(&self) -> Choice {
        let image = self.frobenius_squared();
        let is_cyclotomic = image.frobenius_squared().mul(self).equals(&image);
        let is_zero = self.equals(&Self([Fp2::ZERO; 6]));
        !is_zero & is_cyclotomic & self.frobenius().equals(&power_of_x(&[*self])[0])
    }

    /// Raises each element to the power 3 (p^12 - 1) / r, as other libraries do.
    #[inline(never)]
    pub fn final_exponentiation(elements: &mut [Self]) {
        into_cyclotomic_subgroup(elements);
        // The rest is (x - 1)^2 (x + p) (x^2 + p^2 - 1) + 3 (Hayashida, Hayasaka and Teruya).
        let a = times(power_of_x(elements), elements, Self::conjugate);
        let b = times(power_of_x(&a), &a, Self::conjugate);
        let c = times(power_of_x(&b), &b, Self::frobenius);
        let d = times(power_of_x(&power_of_x(&c)), &c, Self::frobenius_squared);
        let e = times(d, &c, Self::conjugate);
        for (element, power) in elements.iter_mut().zip(e.iter()) {
            let rest = power.mul(element);
            element.cyclotomic_square_assign(1);
            element.mul_assign(&rest);
        }
    }
}

/// Multiplies each power by a function of its base.
#[inline(never)]
fn times(mut powers: Scratch<Fp12>, bases: &[Fp12], factor: fn(&Fp12) -> Fp12) -> Scratch<Fp12> {
    for (power, base) in powers.iter_mut().zip(bases) {
        power.mul_assign(&factor(base));
    }
    powers
}

/// Raises each element to the power (p^6 - 1) (p^2 + 1).
fn into_cyclotomic_subgroup(elements: &mut [Fp12]) {
    // f^(p^6 - 1) is conj(f)^2 / n, for n = f conj(f) in Fp6. The product of n's other two
    // conjugates takes that division down to Fp2.
    let mut norms = Scratch::with_capacity(elements.len());
    for f in elements.iter_mut() {
        let conjugate = f.conjugate();
        let n = f.mul(&conjugate);
        let image = n.frobenius_squared();
        let cofactor = image.frobenius_squared().mul(&image);
        let cross = Fp2::sum_of_products([&n.0[1], &cofactor.0[2], &n.0[2], &cofactor.0[1]]);
        norms.push(&(n.0[0].mul(&cofactor.0[0]) + cross.times_xi()).normalized());
        *f = conjugate;
        f.square_assign();
        f.mul_assign(&cofactor);
    }
    batch_invert(&mut norms);
    for (f, inverse) in elements.iter_mut().zip(norms.iter()) {
        for coefficient in &mut f.0 {
            coefficient.mul_assign(inverse);
        }
        f.mul_assign(&f.frobenius_squared());
    }
}

/// Raises each element to the curve's parameter, x = -(2^16 + 2^48 + 2^57 (2^3 - 1) (2^4 - 1)).
#[inline(never)]
fn power_of_x(elements: &[Fp12]) -> Scratch<Fp12> {
    let mut terms = Scratch::with_capacity(3 * elements.len());
    let mut denominators = Scratch::with_capacity(3 * elements.len());
    let mut scratch = [[Fp2::ZERO; 2]; 2];
    for element in elements {
        let mut power = *element;
        for squarings in [16, 48 - 16, 57 - 48] {
            for _ in 0..squarings {
                power.compressed_square(&mut scratch);
            }
            denominators.push(&power.g1_as_fraction());
            terms.push(&power);
        }
    }
    batch_invert(&mut denominators);
    for (term, inverse) in terms.iter_mut().zip(denominators.iter()) {
        term.finish_decompression(inverse);
    }
    let mut powers = Scratch::with_capacity(elements.len());
    for [low, middle, top] in terms.as_chunks_mut().0 {
        for squarings in [3, 4] {
            let inverse = top.conjugate();
            top.cyclotomic_square_assign(squarings);
            top.mul_assign(&inverse);
        }
        top.mul_assign(middle);
        top.mul_assign(low);
        powers.push(&top.conjugate());
    }
    powers
}
