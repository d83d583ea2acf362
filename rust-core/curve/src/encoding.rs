//! The Zcash encodings of points: big-endian coordinates, under three flags in the first byte.

use group::{Curve as _, CurveAffine, GroupEncoding, UncompressedEncoding};
use subtle::{Choice, ConditionallySelectable, ConstantTimeEq, CtOption};
use zeroize::Zeroize;

use crate::affine::Affine;
use crate::curves::Curve;
use crate::field::each_lane;
use crate::projective::Projective;

const COMPRESSED: u8 = 0x80;
const INFINITY: u8 = 0x40;
const LARGER_ROOT: u8 = 0x20;

/// An encoding of `N` bytes. Arrays this long lack the `Default` that `GroupEncoding` needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Zeroize)]
pub struct Bytes<const N: usize>(pub [u8; N]);

impl<const N: usize> Default for Bytes<N> {
    fn default() -> Self {
        Self([0; N])
    }
}

impl<const N: usize> AsRef<[u8]> for Bytes<N> {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl<const N: usize> AsMut<[u8]> for Bytes<N> {
    fn as_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}

impl<const N: usize> From<[u8; N]> for Bytes<N> {
    fn from(bytes: [u8; N]) -> Self {
        Self(bytes)
    }
}

/// The start of an encoding: its flags and its x.
struct Head<F> {
    x: F,
    is_canonical: Choice,
    is_compressed: Choice,
    is_infinity: Choice,
    is_larger_root: Choice,
}

impl<F: Curve> Head<F> {
    #[inline(never)]
    fn read(bytes: &[u8]) -> Self {
        let has = |flag: u8| (bytes[0] & flag).ct_eq(&flag);
        let mut bare = F::Compressed::default();
        bare.as_mut().copy_from_slice(bytes);
        bare.as_mut()[0] &= !(COMPRESSED | INFINITY | LARGER_ROOT);
        let x = F::read(bare.as_ref());
        Self {
            x: x.unwrap_or(F::ZERO),
            is_canonical: x.is_some(),
            is_compressed: has(COMPRESSED),
            is_infinity: has(INFINITY),
            is_larger_root: has(LARGER_ROOT),
        }
    }

    #[inline(never)]
    fn y_squared(&self) -> F {
        self.x.square().mul(&self.x) + F::B
    }
}

fn flag(flag: u8, is_set: Choice) -> u8 {
    u8::conditional_select(&0, &flag, is_set)
}

/// Decompresses two encodings of `F::BYTES` bytes, with their square roots side by side.
#[inline(never)]
pub fn decompress_two<F: Curve>(encodings: [&[u8]; 2]) -> [CtOption<Affine<F>>; 2] {
    let heads = encodings.map(Head::<F>::read);
    let roots = F::sqrt_ratios([
        [&heads[0].y_squared(), &F::ONE],
        [&heads[1].y_squared(), &F::ONE],
    ]);
    each_lane(&|i| {
        let (head, (is_on_curve, root)) = (&heads[i], &roots[i]);
        let mut y = *root;
        y.negate_if(root.is_larger_root() ^ head.is_larger_root);
        y.conditional_assign(&F::ZERO, head.is_infinity);
        let is_identity = head.is_infinity & !head.is_larger_root & head.x.is_zero();
        let is_point = is_identity | (!head.is_infinity & *is_on_curve);
        CtOption::new(
            Affine::new(&head.x, &y),
            head.is_canonical & head.is_compressed & is_point,
        )
    })
}

#[inline(never)]
pub fn in_subgroup<F: Curve>(point: CtOption<Affine<F>>) -> CtOption<Affine<F>> {
    point.and_then(|point| CtOption::new(point, point.is_torsion_free()))
}

impl<F: Curve> GroupEncoding for Affine<F> {
    type Repr = F::Compressed;

    fn from_bytes(bytes: &Self::Repr) -> CtOption<Self> {
        in_subgroup(Self::from_bytes_unchecked(bytes))
    }

    /// Skips only the subgroup check.
    fn from_bytes_unchecked(bytes: &Self::Repr) -> CtOption<Self> {
        decompress_two([bytes.as_ref(); 2])[0]
    }

    #[inline(never)]
    fn to_bytes(&self) -> Self::Repr {
        let [x, y] = self.coordinates();
        let mut bytes = Self::Repr::default();
        x.write(bytes.as_mut());
        bytes.as_mut()[0] |=
            COMPRESSED | flag(INFINITY, y.is_zero()) | flag(LARGER_ROOT, y.is_larger_root());
        bytes
    }
}

impl<F: Curve> UncompressedEncoding for Affine<F> {
    type Uncompressed = F::Uncompressed;

    fn from_uncompressed(bytes: &Self::Uncompressed) -> CtOption<Self> {
        in_subgroup(Self::from_uncompressed_unchecked(bytes))
    }

    /// Skips only the subgroup check.
    #[inline(never)]
    fn from_uncompressed_unchecked(bytes: &Self::Uncompressed) -> CtOption<Self> {
        let (head, y) = bytes.as_ref().split_at(F::BYTES);
        let head = Head::<F>::read(head);
        let read = F::read(y);
        let y = read.unwrap_or(F::ZERO);
        let is_identity = head.is_infinity & head.x.is_zero() & y.is_zero();
        let is_point = is_identity | (!head.is_infinity & y.square().equals(&head.y_squared()));
        let has_plain_flags = !head.is_compressed & !head.is_larger_root;
        let is_canonical = head.is_canonical & read.is_some() & has_plain_flags;
        CtOption::new(Self::new(&head.x, &y), is_canonical & is_point)
    }

    #[inline(never)]
    fn to_uncompressed(&self) -> Self::Uncompressed {
        let [x, y] = self.coordinates();
        let mut bytes = Self::Uncompressed::default();
        let (head, tail) = bytes.as_mut().split_at_mut(F::BYTES);
        x.write(head);
        y.write(tail);
        head[0] |= flag(INFINITY, y.is_zero());
        bytes
    }
}

impl<F: Curve> GroupEncoding for Projective<F> {
    type Repr = F::Compressed;

    fn from_bytes(bytes: &Self::Repr) -> CtOption<Self> {
        Affine::from_bytes(bytes).map(|point| point.to_curve())
    }

    /// Skips only the subgroup check.
    fn from_bytes_unchecked(bytes: &Self::Repr) -> CtOption<Self> {
        Affine::from_bytes_unchecked(bytes).map(|point| point.to_curve())
    }

    #[inline(never)]
    fn to_bytes(&self) -> Self::Repr {
        self.to_affine().to_bytes()
    }
}
