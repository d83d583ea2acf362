//! Products before their reduction. Adding them up first saves all reductions but one.

use core::mem::MaybeUninit;
use core::ops::{Add, Sub};

use super::Pair;
use super::backend::{self, COLUMNS, Columns};
use super::bound::{Bound, MAX_PRODUCT, MAX_WEIGHT};
use super::simd::{i64x2_add, i64x2_shuffle, i64x2_sub, rolled, v128};

pub struct Wide {
    columns: [MaybeUninit<v128>; COLUMNS],
    weight: Bound,
}

impl Wide {
    /// `kernel` must write every column.
    #[inline(always)]
    fn new(weight: u32, kernel: impl FnOnce(&mut [MaybeUninit<v128>; COLUMNS])) -> Self {
        let mut columns = [const { MaybeUninit::uninit() }; COLUMNS];
        kernel(&mut columns);
        Self {
            columns,
            weight: Bound::new(weight),
        }
    }

    #[inline(always)]
    fn columns(&self) -> &Columns {
        // SAFETY: the backend's kernels and `combine` write every column before it is read.
        unsafe { &*self.columns.as_ptr().cast() }
    }

    #[inline(always)]
    fn weight_of(a: &Pair, b: &Pair) -> u32 {
        let weight = a.magnitude.get() * b.magnitude.get();
        debug_assert!(weight <= MAX_PRODUCT);
        weight
    }

    #[inline(always)]
    pub fn product(a: &Pair, b: &Pair) -> Self {
        Self::new(Self::weight_of(a, b), |out| {
            backend::product(out, &a.limbs, &b.limbs)
        })
    }

    #[inline(always)]
    pub fn square(a: &Pair) -> Self {
        // The kernels double one factor of each cross term.
        debug_assert!(2 * Self::weight_of(a, a) <= MAX_PRODUCT);
        Self::new(Self::weight_of(a, a), |out| backend::square(out, &a.limbs))
    }

    /// The product in Fp2.
    #[inline(always)]
    pub fn complex_product(a: &Pair, b: &Pair) -> Self {
        let weight = 2 * Self::weight_of(a, b);
        Self::new(weight, |out| {
            backend::complex_product(out, &a.limbs, &b.limbs)
        })
    }

    /// The square in Fp2: (a0 + a1, 2 a0) (a0 - a1, a1).
    #[inline(always)]
    pub fn complex_square(a: &Pair) -> Self {
        #[inline(never)]
        fn kernel(out: &mut [MaybeUninit<v128>; COLUMNS], a: &Pair) {
            let [left, right] = &a.complex_square_factors();
            Wide::weight_of(left, right);
            backend::product(out, &left.limbs, &right.limbs);
        }
        // The cross terms cancel, limb by limb.
        Self::new(2 * Self::weight_of(a, a), |out| kernel(out, a))
    }

    #[inline(always)]
    fn reduced(&self) -> Pair {
        debug_assert!(self.weight.get() <= MAX_WEIGHT);
        Pair {
            limbs: backend::reduce(self.columns()),
            magnitude: Bound::new(1),
        }
    }

    #[inline(never)]
    pub fn reduce(&self) -> Pair {
        self.reduced()
    }

    /// Saves the copy that assigning the result of `reduce` costs.
    #[inline(never)]
    pub fn reduce_into(&self, out: &mut Pair) {
        *out = self.reduced();
    }

    /// Applies a linear `formula` to the inputs, in one pass over their columns, and reduces
    /// its results into `outputs`.
    #[inline(always)]
    pub fn combine<const IN: usize, const OUT: usize>(
        outputs: [&mut Pair; OUT],
        inputs: [&Self; IN],
        formula: impl Fn([Column; IN]) -> [Column; OUT],
    ) {
        let mut sums: [Self; OUT] = core::array::from_fn(|_| Self::new(0, |_| ()));
        for k in rolled::<COLUMNS>() {
            let column = |wide: &Self| Column {
                lanes: wide.columns()[k],
                weight: wide.weight,
            };
            let mut columns = [column(inputs[0]); IN];
            for i in 1..IN {
                columns[i] = column(inputs[i]);
            }
            let results = formula(columns);
            for i in 0..OUT {
                sums[i].columns[k].write(results[i].lanes);
                sums[i].weight = results[i].weight;
            }
        }
        for i in 0..OUT {
            sums[i].reduce_into(outputs[i]);
        }
    }
}

/// One column of a `Wide`, as the formulas of `Wide::combine` see it.
#[derive(Clone, Copy)]
pub struct Column {
    lanes: v128,
    weight: Bound,
}

impl Column {
    /// Subtracts terms that `self` is known to contain, as in Karatsuba's middle product.
    #[inline(always)]
    pub fn without(self, part: Self) -> Self {
        Self {
            weight: Bound::new(self.weight.get() - part.weight.get()),
            ..self - part
        }
    }

    #[inline(always)]
    pub fn swapped(self) -> Self {
        Self {
            lanes: i64x2_shuffle::<1, 0>(self.lanes, self.lanes),
            ..self
        }
    }

    /// Multiplies by 1 + i in Fp2.
    #[inline(always)]
    pub fn times_xi(self) -> Self {
        let (difference, sum) = (self - self.swapped(), self + self.swapped());
        Self {
            lanes: i64x2_shuffle::<0, 3>(difference.lanes, sum.lanes),
            ..sum
        }
    }
}

impl Add for Column {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self {
            lanes: i64x2_add(self.lanes, other.lanes),
            weight: self.weight.plus(other.weight),
        }
    }
}

impl Sub for Column {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self {
            lanes: i64x2_sub(self.lanes, other.lanes),
            weight: self.weight.plus(other.weight),
        }
    }
}
