//! Two 64-bit lanes with wrapping arithmetic: a SIMD register in WebAssembly, and an array elsewhere.

pub use backend::Lanes;

#[cfg(target_feature = "simd128")]
mod backend {
    use std::arch::wasm32::*;

    #[derive(Clone, Copy)]
    pub struct Lanes(v128);

    impl Lanes {
        pub fn new([first, second]: [u64; 2]) -> Self {
            Self(u64x2(first, second))
        }

        pub fn get(self) -> [u64; 2] {
            [
                u64x2_extract_lane::<0>(self.0),
                u64x2_extract_lane::<1>(self.0),
            ]
        }

        /// Both first lanes, and both second lanes.
        pub fn transpose(self, other: Self) -> (Self, Self) {
            (
                Self(u64x2_shuffle::<0, 2>(self.0, other.0)),
                Self(u64x2_shuffle::<1, 3>(self.0, other.0)),
            )
        }

        pub fn plus(self, other: Self) -> Self {
            Self(u64x2_add(self.0, other.0))
        }

        pub fn minus(self, other: Self) -> Self {
            Self(u64x2_sub(self.0, other.0))
        }

        pub fn times(self, other: Self) -> Self {
            Self(u64x2_mul(self.0, other.0))
        }

        pub fn shift_right(self, count: u32) -> Self {
            Self(u64x2_shr(self.0, count))
        }

        /// The product of the low 32 bits of each.
        pub fn times_low(self, other: Self) -> Self {
            let low = |lanes: v128| u32x4_shuffle::<0, 2, 0, 2>(lanes, lanes);
            Self(u64x2_extmul_low_u32x4(low(self.0), low(other.0)))
        }
    }
}

#[cfg(not(target_feature = "simd128"))]
mod backend {
    #[derive(Clone, Copy)]
    pub struct Lanes([u64; 2]);

    impl Lanes {
        pub fn new(values: [u64; 2]) -> Self {
            Self(values)
        }

        pub fn get(self) -> [u64; 2] {
            self.0
        }

        fn zip(self, other: Self, each: impl Fn(u64, u64) -> u64) -> Self {
            Self([0, 1].map(|lane| each(self.0[lane], other.0[lane])))
        }

        pub fn transpose(self, other: Self) -> (Self, Self) {
            (Self([self.0[0], other.0[0]]), Self([self.0[1], other.0[1]]))
        }

        pub fn plus(self, other: Self) -> Self {
            self.zip(other, u64::wrapping_add)
        }

        pub fn minus(self, other: Self) -> Self {
            self.zip(other, u64::wrapping_sub)
        }

        pub fn times(self, other: Self) -> Self {
            self.zip(other, u64::wrapping_mul)
        }

        pub fn shift_right(self, count: u32) -> Self {
            Self(self.0.map(|value| value >> count))
        }

        pub fn times_low(self, other: Self) -> Self {
            self.zip(other, |a, b| u64::from(a as u32) * u64::from(b as u32))
        }
    }
}
