//! Worst-case bounds that travel with every field element in debug builds.
//!
//! They follow the formulas and ignore the data, so one run of a formula proves it for all inputs.
//!
//! An element of *magnitude* m has limbs within m 2^(WIDTH - 1). Its value is within 2.5 m p on
//! the FMA backend and 4 m p on the integer one. A double-width value of *weight* w is a sum of
//! products of elements whose magnitudes multiply and add up to w.

/// Integer limbs must fit 32 bits.
pub const MAX_MAGNITUDE: u32 = 15;
/// The product of two factors' magnitudes: an FMA splits a product exactly up to 16 * 2^96.
pub const MAX_PRODUCT: u32 = 16;
/// An integer column holds 14 (w + 1) products within 2^54, and must stay within 2^63.
/// With R above 2500 p, such a value adds under 0.09 p (FMA) or 0.23 p to a reduction's result,
/// which therefore has magnitude 1.
pub const MAX_WEIGHT: u32 = 35;
/// On the FMA backend, normalising needs m + 2.5 m + 1 below 32.
pub const MAX_TO_NORMALIZE: u32 = 8;

/// A magnitude or a weight. It takes no space in release builds, where it reads as zero.
#[derive(Clone, Copy)]
pub struct Bound(#[cfg(debug_assertions)] u32);

impl Bound {
    #[inline(always)]
    pub const fn new(value: u32) -> Self {
        let _ = value;
        Self(
            #[cfg(debug_assertions)]
            value,
        )
    }

    /// The bound of a sum or a difference.
    #[inline(always)]
    pub const fn plus(self, other: Self) -> Self {
        Self::new(self.get() + other.get())
    }

    #[inline(always)]
    pub const fn get(self) -> u32 {
        #[cfg(debug_assertions)]
        return self.0;
        #[cfg(not(debug_assertions))]
        0
    }
}
