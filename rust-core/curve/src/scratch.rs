//! Working memory that may hold secrets.

use core::ops::{Deref, DerefMut};

/// A vector of fixed capacity that is wiped on drop. `Zeroizing<Vec<T>>` does that a byte at a
/// time, which shows in a pairing.
#[derive(Clone)]
pub struct Scratch<T: Copy>(Vec<T>);

impl<T: Copy> Scratch<T> {
    pub fn with_capacity(capacity: usize) -> Self {
        Self(Vec::with_capacity(capacity))
    }

    #[inline(never)]
    pub fn filled(value: &T, count: usize) -> Self {
        let mut scratch = Self::with_capacity(count);
        (0..count).for_each(|_| scratch.push(value));
        scratch
    }

    #[inline(never)]
    pub fn push(&mut self, value: &T) {
        // Growing would leave a copy behind.
        let count = self.0.len();
        self.0.spare_capacity_mut()[0].write(*value);
        // SAFETY: the element at `count` was just written.
        unsafe { self.0.set_len(count + 1) };
    }
}

impl<T: Copy> Deref for Scratch<T> {
    type Target = [T];
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Copy> DerefMut for Scratch<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

impl<T: Copy> Drop for Scratch<T> {
    #[inline(never)]
    fn drop(&mut self) {
        self.0.clear();
        let memory = self.0.spare_capacity_mut();
        memory.fill(core::mem::MaybeUninit::zeroed());
        zeroize::optimization_barrier(memory);
    }
}
