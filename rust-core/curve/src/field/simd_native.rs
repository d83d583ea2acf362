//! WebAssembly's vector instructions in plain Rust, so that native tests run the same kernels.

// Each backend uses only some of them.
#![allow(dead_code, non_camel_case_types)]

use core::array::from_fn;

use bytemuck::must_cast as cast;

/// A real vector type keeps the lanes in one register.
#[cfg(target_arch = "x86_64")]
pub type v128 = core::arch::x86_64::__m128i;
#[cfg(not(target_arch = "x86_64"))]
pub type v128 = [u64; 2];

pub const fn u64x2(a: u64, b: u64) -> v128 {
    cast([a, b])
}

pub const fn f64x2(a: f64, b: f64) -> v128 {
    cast([a, b])
}

pub const fn i32x4(a: i32, b: i32, c: i32, d: i32) -> v128 {
    cast([a, b, c, d])
}

macro_rules! lanewise {
    ($($name:ident($($argument:ident),+; $($shift:ident)?): $lanes:ty = $lane:expr;)+) => {$(
        #[inline(always)]
        pub fn $name($($argument: v128),+ $(, $shift: u32)?) -> v128 {
            $(let $argument: $lanes = cast($argument);)+
            let mut result = <$lanes>::default();
            for (i, lane) in result.iter_mut().enumerate() {
                $(let $argument = $argument[i];)+
                *lane = $lane;
            }
            cast(result)
        }
    )+};
}

/// Lane by lane, LLVM leaves these in scalar registers, which triples the time of every test.
macro_rules! lanewise_or_sse2 {
    ($($name:ident($a:ident, $b:ident): $lanes:ty = $lane:expr, $sse2:ident;)+) => {$(
        #[cfg(not(target_arch = "x86_64"))]
        lanewise! { $name($a, $b;): $lanes = $lane; }

        #[cfg(target_arch = "x86_64")]
        #[inline(always)]
        pub fn $name($a: v128, $b: v128) -> v128 {
            // SAFETY: every x86-64 processor has SSE2.
            cast(unsafe { core::arch::x86_64::$sse2(cast($a), cast($b)) })
        }
    )+};
}

lanewise_or_sse2! {
    v128_and(a, b): [u64; 2] = a & b, _mm_and_si128;
    v128_or(a, b): [u64; 2] = a | b, _mm_or_si128;
    v128_xor(a, b): [u64; 2] = a ^ b, _mm_xor_si128;
    i64x2_add(a, b): [u64; 2] = a.wrapping_add(b), _mm_add_epi64;
    i64x2_sub(a, b): [u64; 2] = a.wrapping_sub(b), _mm_sub_epi64;
    f64x2_add(a, b): [f64; 2] = a + b, _mm_add_pd;
    f64x2_sub(a, b): [f64; 2] = a - b, _mm_sub_pd;
    f64x2_mul(a, b): [f64; 2] = a * b, _mm_mul_pd;
    i32x4_add(a, b): [i32; 4] = a.wrapping_add(b), _mm_add_epi32;
    i32x4_sub(a, b): [i32; 4] = a.wrapping_sub(b), _mm_sub_epi32;
}

lanewise! {
    u64x2_shr(a; bits): [u64; 2] = a >> bits;
    f64x2_relaxed_madd(a, b, c;): [f64; 2] = a.mul_add(b, c);
    i32x4_mul(a, b;): [i32; 4] = a.wrapping_mul(b);
    i32x4_shl(a; bits): [i32; 4] = a << bits;
    i32x4_shr(a; bits): [i32; 4] = a >> bits;
}

#[inline(always)]
pub fn i64x2_shuffle<const I: usize, const J: usize>(a: v128, b: v128) -> v128 {
    let lanes: [u64; 4] = cast([a, b]);
    cast([lanes[I], lanes[J]])
}

#[inline(always)]
pub fn i32x4_shuffle<const I: usize, const J: usize, const K: usize, const L: usize>(
    a: v128,
    b: v128,
) -> v128 {
    let lanes: [u32; 8] = cast([a, b]);
    cast([lanes[I], lanes[J], lanes[K], lanes[L]])
}

#[inline(always)]
fn extended_product(a: v128, b: v128, first: usize) -> v128 {
    let (a, b): ([i32; 4], [i32; 4]) = (cast(a), cast(b));
    cast::<[i64; 2], _>(from_fn(|i| {
        i64::from(a[first + i]) * i64::from(b[first + i])
    }))
}

#[inline(always)]
pub fn i64x2_extmul_low_i32x4(a: v128, b: v128) -> v128 {
    extended_product(a, b, 0)
}

#[inline(always)]
pub fn i64x2_extmul_high_i32x4(a: v128, b: v128) -> v128 {
    extended_product(a, b, 2)
}
