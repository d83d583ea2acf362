//! Number-theoretic transforms over the scalar field.

use ff::{Field, PrimeField};

use crate::Scalar;

/// 7^((r - 1) / size), the root that Ethereum uses, if `size` is a power of two up to 2^32.
#[inline(never)]
pub fn root_of_unity(size: usize) -> Option<Scalar> {
    (size.is_power_of_two() && size.ilog2() <= Scalar::S)
        .then(|| (size.ilog2()..Scalar::S).fold(Scalar::ROOT_OF_UNITY, |root, _| root.square()))
}

/// The powers of a root of unity, ready for transforms.
///
/// A domain also transforms any shorter slice whose length is a power of two, over the root of
/// that order. Any other length panics.
#[derive(Clone, Debug)]
pub struct Domain {
    size: usize,
    root: Scalar,
    /// The first `size / 2` powers in bit-reversed order. Those of a smaller domain are a prefix.
    twiddles: Vec<Scalar>,
}

impl Domain {
    /// The largest size, whose table takes 256 MiB.
    pub const MAX_SIZE: usize = 1 << 24;

    /// `None` unless `size` is a power of two up to `MAX_SIZE`.
    #[inline(never)]
    pub fn new(size: usize) -> Option<Self> {
        let mut domain = Self::unprepared(size)?;
        domain.prepare(size / 2);
        Some(domain)
    }

    /// `new` in slices. The domain cannot transform until `prepare` has reached `size / 2`.
    pub fn unprepared(size: usize) -> Option<Self> {
        let root = root_of_unity(size).filter(|_| size <= Self::MAX_SIZE)?;
        let mut twiddles = Vec::with_capacity(size / 2);
        twiddles.push(Scalar::ONE);
        Some(Self {
            size,
            root,
            twiddles,
        })
    }

    /// Fills the table up to its first `count` entries.
    pub fn prepare(&mut self, count: usize) {
        let count = count.min(self.size / 2);
        while self.twiddles.len() < count {
            let half: usize = 1 << self.twiddles.len().ilog2();
            let step =
                ((4 * half).ilog2()..self.size.ilog2()).fold(self.root, |root, _| root.square());
            for i in self.twiddles.len()..count.min(2 * half) {
                self.twiddles.push(self.twiddles[i - half] * step);
            }
        }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn root(&self) -> Scalar {
        self.root
    }

    /// Turns coefficients, constant first, into the values at root^0, root^1 and so on.
    pub fn forward(&self, values: &mut [Scalar]) {
        self.forward_to_bit_reversed(values);
        reverse_index_bits(values);
    }

    /// Undoes `forward`.
    pub fn inverse(&self, values: &mut [Scalar]) {
        self.check_length(values);
        reverse_index_bits(values);
        self.inverse_from_bit_reversed(values);
    }

    /// `forward` without its final permutation, which a convolution does not need.
    pub fn forward_to_bit_reversed(&self, values: &mut [Scalar]) {
        self.check_length(values);
        self.forward_block(values, 0);
    }

    /// Undoes `forward_to_bit_reversed`.
    pub fn inverse_from_bit_reversed(&self, values: &mut [Scalar]) {
        self.check_length(values);
        self.inverse_block(values, 0);
        let scale: Scalar = (0..values.len().ilog2()).map(|_| Scalar::TWO_INV).product();
        for value in values {
            *value *= scale;
        }
    }

    fn check_length(&self, values: &[Scalar]) {
        assert!(
            values.len().is_power_of_two() && values.len() <= self.size,
            "a transform's length must be a power of two within its domain"
        );
    }

    /// Finishes the forward transform of one block, depth first so as to stay in the cache.
    ///
    /// This and the next three methods let a long transform run in slices. The whole input is
    /// block 0, and the halves of block b are blocks 2 b and 2 b + 1.
    #[inline(never)]
    pub fn forward_block(&self, values: &mut [Scalar], block: usize) {
        let (low, high) = values.split_at_mut(values.len() / 2);
        self.forward_butterflies(low, high, block);
        if low.len() > 1 {
            self.forward_block(low, 2 * block);
            self.forward_block(high, 2 * block + 1);
        }
    }

    /// One level of `forward_block`, on matching stretches of the block's halves. It splits a
    /// residue modulo x^2n - t^2 into those modulo x^n - t and x^n + t.
    #[inline(never)]
    pub fn forward_butterflies(&self, low: &mut [Scalar], high: &mut [Scalar], block: usize) {
        let twiddle = &self.twiddles[block];
        for (a, b) in low.iter_mut().zip(high) {
            let twisted = if block == 0 { *b } else { *b * twiddle };
            (*a, *b) = (*a + twisted, *a - twisted);
        }
    }

    /// Undoes `forward_block`, except that the result is too large by a factor of its length.
    #[inline(never)]
    pub fn inverse_block(&self, values: &mut [Scalar], block: usize) {
        let (low, high) = values.split_at_mut(values.len() / 2);
        if low.len() > 1 {
            self.inverse_block(low, 2 * block);
            self.inverse_block(high, 2 * block + 1);
        }
        self.inverse_butterflies(low, high, block);
    }

    /// Undoes `forward_butterflies`, except that the result is doubled.
    #[inline(never)]
    pub fn inverse_butterflies(&self, low: &mut [Scalar], high: &mut [Scalar], block: usize) {
        // Mirroring an index among those of its bit length gives minus the twiddle's inverse.
        let mirrored = block
            .checked_ilog2()
            .map_or(0, |bits| block ^ ((1 << bits) - 1));
        let twiddle = &self.twiddles[mirrored];
        for (a, b) in low.iter_mut().zip(high) {
            (*a, *b) = (
                *a + *b,
                if block == 0 {
                    *a - *b
                } else {
                    (*b - *a) * twiddle
                },
            );
        }
    }
}

fn reverse_index_bits(values: &mut [Scalar]) {
    for i in 1..values.len() {
        let reversed = i.reverse_bits() >> (usize::BITS - values.len().ilog2());
        if i < reversed {
            values.swap(i, reversed);
        }
    }
}
