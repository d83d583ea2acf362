//! The WebAssembly vector instructions that the backends use, with stand-ins for other targets.

#[cfg(target_arch = "wasm32")]
pub use core::arch::wasm32::*;

#[cfg(not(target_arch = "wasm32"))]
pub use super::simd_native::*;

/// A value that the optimiser knows nothing of. Not for vectors, which rustc would read in halves.
#[inline(always)]
fn opaque<T: Copy>(source: &T) -> T {
    // SAFETY: a reference is valid for reads.
    unsafe { core::ptr::read_volatile(source) }
}

/// An eight-byte constant in both lanes, from memory. V8 rebuilds a vector constant at every use.
#[inline(always)]
pub fn broadcast<T: bytemuck::Pod>(constant: &'static T) -> v128 {
    both(bytemuck::must_cast(opaque(constant)))
}

/// Reads through the result are loads, made here. Left alone, LLVM hoists loads until registers spill.
#[inline(always)]
pub fn afresh<T>(source: &T) -> &T {
    // SAFETY: the offset is zero.
    unsafe { &*core::ptr::from_ref(source).byte_add(opaque(&0)) }
}

/// `0..COUNT` with an end that the optimiser cannot see, so that a loop stays a loop.
#[inline(always)]
pub fn rolled<const COUNT: usize>() -> core::ops::Range<usize> {
    let end = opaque(&COUNT);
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
