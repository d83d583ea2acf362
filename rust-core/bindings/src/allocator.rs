//! Wipes every heap block as it is freed.
//!
//! `zeroize` cannot reach wasm-bindgen's copies of arguments and results, nor the blocks that a
//! growing vector leaves behind.

use std::alloc::{GlobalAlloc, Layout, System};

#[global_allocator]
static ALLOCATOR: Wiping = Wiping;

struct Wiping;

// SAFETY: `System` does all the allocating. The default `realloc` goes through `alloc` and
// `dealloc`, so it wipes the old block too.
unsafe impl GlobalAlloc for Wiping {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is the same as `System`'s.
        unsafe { System.alloc(layout) }
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller hands over a live block of this layout, which came from `System`.
        unsafe {
            block.write_bytes(0, layout.size());
            // Without this, a write just before a free may be optimized away.
            zeroize::optimization_barrier(std::slice::from_raw_parts(block, layout.size()));
            System.dealloc(block, layout);
        }
    }
}
