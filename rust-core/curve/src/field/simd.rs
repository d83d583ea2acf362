//! The WebAssembly vector instructions that the backends use, with stand-ins for other targets.

#[cfg(target_arch = "wasm32")]
pub use core::arch::wasm32::*;

#[cfg(not(target_arch = "wasm32"))]
pub use super::simd_native::*;

/// Loads at the point of use. Left alone, LLVM hoists loads until registers spill, and V8
/// rebuilds a vector constant at every use.
#[inline(always)]
pub fn load<T: Copy>(source: &T) -> T {
    // SAFETY: a reference is valid for reads.
    unsafe { core::ptr::read_volatile(source) }
}

/// `0..COUNT` with an end that the optimiser cannot see, so that a loop stays a loop.
#[inline(always)]
pub fn rolled<const COUNT: usize>() -> core::ops::Range<usize> {
    let end = load(&COUNT);
    // SAFETY: `end` is `COUNT`. Saying so lifts the loop's bounds checks.
    unsafe { core::hint::assert_unchecked(end > 0 && end <= COUNT) };
    0..end
}

/// Repeats a block for each listed index, whatever the optimisation level.
macro_rules! unrolled {
    ($index:ident in [$($value:literal)+] $body:block) => {$({
        let $index: usize = $value;
        $body
    })+};
}
pub(super) use unrolled;

pub const fn both(value: u64) -> v128 {
    u64x2(value, value)
}
