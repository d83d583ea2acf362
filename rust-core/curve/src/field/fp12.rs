//! Fp12 = Fp6\[w\] / (w^2 - v), over Fp6 = Fp2\[v\] / (v^3 - xi).
//!
//! Both levels use Karatsuba on unreduced products, so a multiplication reduces only its six
//! results. Every coefficient has magnitude 1.

use subtle::{Choice, ConditionallySelectable};

use super::{Column, Element, Fp, Fp2, Wide};

/// The coefficients of 1, v, v^2, w, v w and v^2 w.
#[derive(Clone, Copy)]
pub struct Fp12(pub [Fp2; 6]);

type Fp6 = [Fp2; 3];

/// Karatsuba's six products for a multiplication in Fp6.
#[inline(never)]
fn products(a: &Fp6, b: &Fp6) -> [Wide; 6] {
    let cross = |i, j| sum(&a[i], &a[j]).wide_mul(&sum(&b[i], &b[j]));
    [
        a[0].wide_mul(&b[0]),
        a[1].wide_mul(&b[1]),
        a[2].wide_mul(&b[2]),
        cross(1, 2),
        cross(0, 1),
        cross(0, 2),
    ]
}

/// `products(a, a)`, at half the cost.
#[inline(never)]
fn squares(a: &Fp6) -> [Wide; 6] {
    let cross = |i, j| sum(&a[i], &a[j]).wide_square();
    [
        a[0].wide_square(),
        a[1].wide_square(),
        a[2].wide_square(),
        cross(1, 2),
        cross(0, 1),
        cross(0, 2),
    ]
}

/// Turns `products` into coefficients.
#[inline(always)]
fn interpolate(p: &[Column]) -> [Column; 3] {
    [
        p[0] + p[3].without(p[1] + p[2]).times_xi(),
        p[4].without(p[0] + p[1]) + p[2].times_xi(),
        p[5].without(p[0] + p[2]) + p[1],
    ]
}

/// The five products for multiplying by b0 + b1 v.
#[inline(never)]
fn sparse_products(a: &Fp6, b0: &Fp2, b1: &Fp2) -> [Wide; 5] {
    let cross = || sum(&a[0], &a[1]).wide_mul(&sum(b0, b1));
    [
        a[0].wide_mul(b0),
        a[1].wide_mul(b1),
        cross(),
        a[2].wide_mul(b0),
        a[2].wide_mul(b1),
    ]
}

/// Turns `sparse_products` into coefficients.
#[inline(always)]
fn interpolate_sparse(p: &[Column]) -> [Column; 3] {
    [
        p[0] + p[4].times_xi(),
        p[2].without(p[0] + p[1]),
        p[1] + p[3],
    ]
}

/// Karatsuba's outer level: (low + high v) + (sums - low - high) w.
#[inline(always)]
fn assemble(
    low: [Column; 3],
    high: [Column; 3],
    sums: [Column; 3],
    subtract: impl Fn(Column, Column) -> Column,
) -> [Column; 6] {
    let middle = |i: usize| subtract(sums[i], low[i] + high[i]);
    [
        low[0] + high[2].times_xi(),
        low[1] + high[0],
        low[2] + high[1],
        middle(0),
        middle(1),
        middle(2),
    ]
}

#[inline(always)]
pub(super) fn sum(a: &Fp2, b: &Fp2) -> Fp2 {
    Fp2(a.0.plus(&b.0))
}

impl Fp12 {
    pub const ONE: Self = Self([
        Fp2::ONE,
        Fp2::ZERO,
        Fp2::ZERO,
        Fp2::ZERO,
        Fp2::ZERO,
        Fp2::ZERO,
    ]);

    #[inline(always)]
    fn half(&self, index: usize) -> &Fp6 {
        &self.0.as_chunks().0[index]
    }

    #[inline(never)]
    fn sum_of_halves(&self) -> Fp6 {
        let c = &self.0;
        [sum(&c[0], &c[3]), sum(&c[1], &c[4]), sum(&c[2], &c[5])]
    }

    #[inline(always)]
    fn set<const N: usize>(&mut self, inputs: [&Wide; N], f: impl Fn([Column; N]) -> [Column; 6]) {
        Wide::combine(self.0.each_mut().map(|c| &mut c.0), inputs, f);
    }

    #[inline(always)]
    fn set_from_products(
        &mut self,
        products: [&[Wide; 6]; 3],
        subtract: impl Fn(Column, Column) -> Column + Copy,
    ) {
        self.set::<18>(
            core::array::from_fn(|i| &products[i / 6][i % 6]),
            #[inline(always)]
            |p| {
                assemble(
                    interpolate(&p),
                    interpolate(&p[6..]),
                    interpolate(&p[12..]),
                    subtract,
                )
            },
        );
    }

    #[inline(never)]
    pub fn mul_assign(&mut self, other: &Self) {
        let low = products(self.half(0), other.half(0));
        let high = products(self.half(1), other.half(1));
        let sums = products(&self.sum_of_halves(), &other.sum_of_halves());
        self.set_from_products([&low, &high, &sums], Column::without);
    }

    #[inline(never)]
    pub fn mul(&self, other: &Self) -> Self {
        let mut product = *self;
        product.mul_assign(other);
        product
    }

    #[inline(never)]
    pub fn square_assign(&mut self) {
        let (low, high) = (squares(self.half(0)), squares(self.half(1)));
        // Squaring doubles its operand, so these need normalising, and then no limbs cancel.
        let [a, b, c] = &self.sum_of_halves();
        let sums = squares(&[a.normalized(), b.normalized(), c.normalized()]);
        self.set_from_products([&low, &high, &sums], |all, part| all - part);
    }

    /// Multiplies by a + b v + c v w, the shape of a line in Miller's loop.
    #[inline(never)]
    pub fn mul_by_line(&mut self, a: &Fp2, b: &Fp2, c: &Fp2) {
        let l = sparse_products(self.half(0), a, b);
        let h = [
            &self.0[3].wide_mul(c),
            &self.0[4].wide_mul(c),
            &self.0[5].wide_mul(c),
        ];
        let s = sparse_products(&self.sum_of_halves(), a, &sum(b, c));
        self.set(
            [
                &l[0], &l[1], &l[2], &l[3], &l[4], h[0], h[1], h[2], &s[0], &s[1], &s[2], &s[3],
                &s[4],
            ],
            #[inline(always)]
            |p| {
                let high = [p[7].times_xi(), p[5], p[6]];
                assemble(
                    interpolate_sparse(&p),
                    high,
                    interpolate_sparse(&p[8..]),
                    Column::without,
                )
            },
        );
    }

    /// Raises to the power p^6, which inverts an element of the cyclotomic subgroup.
    #[inline(never)]
    pub fn conjugate(&self) -> Self {
        let mut conjugate = *self;
        for coefficient in &mut conjugate.0[3..] {
            coefficient.set(&coefficient.times(-1));
        }
        conjugate
    }

    /// Raises to the power p.
    #[inline(never)]
    pub fn frobenius(&self) -> Self {
        /// xi^(k (p - 1) / 6) for the coefficient of w^k.
        static FACTORS: [Fp2; 5] = [
            Fp2::constant(
                "0",
                "1a0111ea397fe699ec02408663d4de85aa0d857d89759ad4897d29650fb85f9b409427eb4f49fffd8bfd00000000aaac",
            ),
            Fp2::constant(
                "1a0111ea397fe699ec02408663d4de85aa0d857d89759ad4897d29650fb85f9b409427eb4f49fffd8bfd00000000aaad",
                "0",
            ),
            Fp2::constant(
                "1904d3bf02bb0667c231beb4202c0d1f0fd603fd3cbd5f4f7b2443d784bab9c4f67ea53d63e7813d8d0775ed92235fb8",
                "fc3e2b36c4e03288e9e902231f9fb854a14787b6c7b36fec0c8ec971f63c5f282d5ac14d6c7ec22cf78a126ddc4af3",
            ),
            Fp2::constant(
                "6af0e0437ff400b6831e36d6bd17ffe48395dabc2d3435e77f76e17009241c5ee67992f72ec05f4c81084fbede3cc09",
                "6af0e0437ff400b6831e36d6bd17ffe48395dabc2d3435e77f76e17009241c5ee67992f72ec05f4c81084fbede3cc09",
            ),
            Fp2::constant(
                "5b2cfd9013a5fd8df47fa6b48b1e045f39816240c0b8fee8beadf4d8e9c0566c63a3e6e257f87329b18fae980078116",
                "144e4211384586c16bd3ad4afa99cc9170df3560e77982d0db45f3536814f0bd5871c1908bd478cd1ee605167ff82995",
            ),
        ];
        let mut image = *self;
        image.0[0] = image.0[0].conjugate();
        for (coefficient, factor) in image.0[1..].iter_mut().zip(&FACTORS) {
            coefficient.set(&coefficient.conjugate().mul(factor));
        }
        image
    }

    /// Raises to the power p^2.
    #[inline(never)]
    pub fn frobenius_squared(&self) -> Self {
        /// xi^(k (p^2 - 1) / 6) for the coefficient of w^k.
        static FACTORS: [Fp; 5] = [
            Fp::constant(
                "5f19672fdf76ce51ba69c6076a0f77eaddb3a93be6f89688de17d813620a00022e01fffffffefffe",
            ),
            Fp::constant(
                "1a0111ea397fe699ec02408663d4de85aa0d857d89759ad4897d29650fb85f9b409427eb4f49fffd8bfd00000000aaac",
            ),
            Fp::constant(
                "5f19672fdf76ce51ba69c6076a0f77eaddb3a93be6f89688de17d813620a00022e01fffffffeffff",
            ),
            Fp::constant(
                "1a0111ea397fe69a4b1ba7b6434bacd764774b84f38512bf6730d2a0f6b0f6241eabfffeb153ffffb9feffffffffaaaa",
            ),
            Fp::constant(
                "1a0111ea397fe699ec02408663d4de85aa0d857d89759ad4897d29650fb85f9b409427eb4f49fffd8bfd00000000aaad",
            ),
        ];
        let mut image = *self;
        for (coefficient, factor) in image.0[1..].iter_mut().zip(&FACTORS) {
            coefficient.0.mul_assign(&factor.0);
        }
        image
    }

    #[inline(never)]
    pub fn equals(&self, other: &Self) -> Choice {
        let pairs = self.0.iter().zip(&other.0);
        pairs.fold(Choice::from(1), |all, (a, b)| all & a.equals(b))
    }

    #[inline(never)]
    pub fn conditional_assign(&mut self, other: &Self, choice: Choice) {
        for (mine, theirs) in self.0.iter_mut().zip(&other.0) {
            mine.conditional_assign(theirs, choice);
        }
    }
}
