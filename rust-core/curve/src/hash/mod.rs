//! Hashing to the curves by RFC 9380: SHA-256, the simplified SWU map, and an isogeny.

mod g1_constants;
mod g2_constants;

use sha2::{Digest, Sha256};

use crate::curves::Curve;
use crate::field::{Coordinate, each_lane};
use crate::projective::Projective;

use group::Group;
use subtle::ConditionallySelectable;

const DIGEST_BYTES: usize = 32;

/// The curve y^2 = x^3 + A x + B that the map lands on, and the isogeny that leads from it.
pub trait MapToCurve: Coordinate {
    const MAP_A: Self;
    const MAP_B: Self;
    const MAP_Z: Self;
    /// The numerator and denominator of x, then those of y, each with its constant term first.
    const ISOGENY: [&'static [Self]; 4];
}

/// Fills `out` by `expand_message_xmd` with SHA-256.
///
/// # Panics
/// If `out` is longer than the 8160 bytes that RFC 9380 allows.
#[inline(never)]
pub fn expand_message_xmd(message: &[u8], dst: &[u8], out: &mut [u8]) {
    assert!(
        out.len() <= 255 * DIGEST_BYTES,
        "expand_message_xmd gives at most 8160 bytes"
    );
    let shortened = (dst.len() > 255).then(|| {
        Sha256::new_with_prefix(b"H2C-OVERSIZE-DST-")
            .chain_update(dst)
            .finalize()
    });
    let dst = shortened.as_ref().map_or(dst, |digest| digest.as_slice());
    let finish = |mut hasher: Sha256, index: u8| -> [u8; DIGEST_BYTES] {
        for piece in [&[index], dst, &[dst.len() as u8]] {
            hasher.update(piece);
        }
        hasher.finalize().into()
    };

    let length = (out.len() as u16).to_be_bytes();
    let seed = finish(
        Sha256::new_with_prefix([0; 64])
            .chain_update(message)
            .chain_update(length),
        0,
    );
    let mut block = [0; DIGEST_BYTES];
    for (chunk, index) in out.chunks_mut(DIGEST_BYTES).zip(1..=255) {
        let mixed: [u8; DIGEST_BYTES] = core::array::from_fn(|i| seed[i] ^ block[i]);
        block = finish(Sha256::new_with_prefix(mixed), index);
        chunk.copy_from_slice(&block[..chunk.len()]);
    }
}

fn hash_to_field<F: Curve, const COUNT: usize>(message: &[u8], dst: &[u8]) -> [F; COUNT] {
    let each = F::BYTES / 48 * 64;
    let bytes = &mut [0; 256][..COUNT * each];
    expand_message_xmd(message, dst, bytes);
    core::array::from_fn(|i| F::from_uniform_bytes(&bytes[i * each..][..each]))
}

#[inline(never)]
pub fn hash_to_curve<F: Curve>(message: &[u8], dst: &[u8]) -> Projective<F> {
    let [first, second] = map_two(&hash_to_field::<F, 2>(message, dst));
    F::clear_cofactor(&(first + second))
}

pub fn encode_to_curve<F: Curve>(message: &[u8], dst: &[u8]) -> Projective<F> {
    let [u] = hash_to_field(message, dst);
    map_to_subgroup(u)
}

pub fn map_to_subgroup<F: Curve>(u: F) -> Projective<F> {
    F::clear_cofactor(&map_two(&[u; 2])[0])
}

/// The simplified SWU map's first candidate for x, and the y^2 that goes with it.
struct Candidate<F> {
    /// Z u^2, the ratio of the second candidate to the first.
    ratio: F,
    x: [F; 2],
    y_squared: [F; 2],
}

impl<F: Curve> Candidate<F> {
    #[inline(never)]
    fn new(u: &F) -> Self {
        let ratio = u.square().mul(&F::MAP_Z);
        let t = ratio.square() + ratio;
        let scale = F::conditional_select(&-t, &F::MAP_Z, t.is_zero());
        let x = F::mul_two([&F::MAP_B, &(t + F::ONE)], [&F::MAP_A, &scale]);
        let [n, d] = &x;
        let [nn, dd] = &F::square_two(n, d);
        let [add, ddd] = F::mul_two([&F::MAP_A, dd], [d, dd]);
        let y_squared = [F::sum_of_products([&(*nn + add), n, &F::MAP_B, &ddd]), ddd];
        Self {
            ratio,
            x,
            y_squared,
        }
    }
}

/// Maps two field elements to the curve, with their square roots side by side.
#[inline(never)]
fn map_two<F: Curve>(inputs: &[F; 2]) -> [Projective<F>; 2] {
    let candidates = inputs.each_ref().map(Candidate::new);
    let roots = F::sqrt_ratios(candidates.each_ref().map(|c| c.y_squared.each_ref()));
    each_lane(&|i| {
        let (u, (is_square, root)) = (&inputs[i], &roots[i]);
        let Candidate {
            ratio, x: [n, d], ..
        } = &candidates[i];
        let [mut x, mut y] = F::mul_two([ratio, n], [&ratio.mul(u), root]);
        x.conditional_assign(n, *is_square);
        y.conditional_assign(root, *is_square);
        y.negate_if(y.is_odd() ^ u.is_odd());
        isogeny(&x, d, &y)
    })
}

/// Carries the point (n / d, y) to the real curve.
#[inline(never)]
fn isogeny<F: Curve>(n: &F, d: &F, y: &F) -> Projective<F> {
    // Horner's rule on homogeneous polynomials: one of degree k comes out times d^k.
    let mut values = F::ISOGENY.map(|coefficients| coefficients[coefficients.len() - 1]);
    let mut power = *d;
    for step in 2..=F::ISOGENY[3].len() {
        for (value, coefficients) in values.iter_mut().zip(F::ISOGENY) {
            if let Some(index) = coefficients.len().checked_sub(step) {
                value.set(&F::sum_of_products([
                    value,
                    n,
                    &coefficients[index],
                    &power,
                ]));
            }
        }
        power.mul_assign(d);
    }
    // The numerator of x is one degree above its denominator, and those of y are level.
    let [x_top, x_bottom, y_top, y_bottom] = &values;
    let [x_bottom, y_top] = &F::mul_two([x_bottom, d], [y_top, y]);
    let [x, y] = F::mul_two([x_top, y_bottom], [y_top, x_bottom]);
    let mut point = Projective {
        x,
        y,
        z: x_bottom.mul(y_bottom),
    };
    point.conditional_assign(&Projective::identity(), point.z.is_zero());
    point
}
