//! Points in affine coordinates: the compact form, which encodings, pairings and MSMs take.

use core::fmt;
use core::ops::{Mul, Neg};

use group::{Curve as _, CurveAffine, Group};
use subtle::{Choice, ConditionallySelectable, ConstantTimeEq};

use crate::Scalar;
use crate::curves::Curve;
use crate::field::batch_invert;
use crate::ops::comparable_and_wipeable;
use crate::projective::Projective;
use crate::scratch::Scratch;

/// How many points share an inversion. More would gain nothing, and leave the cache.
pub const NORMALIZE_BATCH: usize = 512;

/// The point (x, y) at magnitude 1. No point has y = 0, so limbs of zero stand for the identity.
#[derive(Clone, Copy)]
pub struct Affine<F: Curve>(pub(crate) F::Packed);

impl<F: Curve> Affine<F> {
    #[inline(never)]
    pub(crate) fn new(x: &F, y: &F) -> Self {
        Self(F::pack(x, y))
    }

    #[inline(never)]
    pub(crate) fn coordinates(&self) -> [F; 2] {
        F::unpack(&self.0)
    }

    #[inline(never)]
    pub(crate) fn with_sign(&self, sign: i32) -> Self {
        let mut signed = *self;
        F::copy_signed(&self.0, sign, &mut signed.0);
        signed
    }

    /// Normalises a point given 1 / z, or zero for the identity.
    #[inline(never)]
    pub(crate) fn scaled(point: &Projective<F>, z_inverse: &F) -> Self {
        let [x, y] = F::mul_two([&point.x, z_inverse], [&point.y, z_inverse]);
        // Normalising leaves limbs of zero for any multiple of p.
        Self::new(&x, &y.normalized())
    }

    #[inline(never)]
    pub(crate) fn normalize(points: &[Projective<F>], out: &mut [Self]) {
        for (points, out) in points
            .chunks(NORMALIZE_BATCH)
            .zip(out.chunks_mut(NORMALIZE_BATCH))
        {
            let mut inverses = Scratch::with_capacity(points.len());
            points.iter().for_each(|point| inverses.push(&point.z));
            batch_invert(&mut inverses);
            for (i, affine) in out.iter_mut().enumerate() {
                *affine = Self::scaled(&points[i], &inverses[i]);
            }
        }
    }

    /// Copies a point with no call to `memory.copy`.
    #[inline(always)]
    pub(crate) fn set(&mut self, other: &Self) {
        F::copy_signed(&other.0, 1, &mut self.0);
    }

    #[inline(always)]
    pub(crate) fn is_identity_vartime(&self) -> bool {
        F::is_blank_vartime(&self.0)
    }

    /// Whether the point lies in the subgroup of order r.
    #[inline(never)]
    pub fn is_torsion_free(&self) -> Choice {
        self.to_curve().is_in_subgroup()
    }
}

impl<F: Curve> CurveAffine for Affine<F> {
    type Curve = Projective<F>;
    type Scalar = Scalar;

    #[inline(never)]
    fn identity() -> Self {
        Self::new(&F::ZERO, &F::ZERO)
    }

    #[inline(never)]
    fn generator() -> Self {
        let [x, y] = &F::GENERATOR;
        Self::new(x, y)
    }

    #[inline(never)]
    fn is_identity(&self) -> Choice {
        self.coordinates()[1].is_zero()
    }

    #[inline(never)]
    fn to_curve(&self) -> Projective<F> {
        let [x, y] = self.coordinates();
        let mut point = Projective { x, y, z: F::ONE };
        point.conditional_assign(&Projective::identity(), y.is_zero());
        point
    }
}

impl<F: Curve> From<&Affine<F>> for Projective<F> {
    fn from(point: &Affine<F>) -> Self {
        point.to_curve()
    }
}

impl<F: Curve> From<Affine<F>> for Projective<F> {
    fn from(point: Affine<F>) -> Self {
        point.to_curve()
    }
}

impl<F: Curve> From<&Projective<F>> for Affine<F> {
    fn from(point: &Projective<F>) -> Self {
        point.to_affine()
    }
}

impl<F: Curve> From<Projective<F>> for Affine<F> {
    fn from(point: Projective<F>) -> Self {
        point.to_affine()
    }
}

impl<F: Curve> Neg for Affine<F> {
    type Output = Self;
    #[inline(never)]
    fn neg(self) -> Self {
        self.with_sign(-1)
    }
}

impl<F: Curve> Mul<&Scalar> for Affine<F> {
    type Output = Projective<F>;
    fn mul(self, scalar: &Scalar) -> Projective<F> {
        self.to_curve() * scalar
    }
}

impl<F: Curve> Mul<Scalar> for Affine<F> {
    type Output = Projective<F>;
    fn mul(self, scalar: Scalar) -> Projective<F> {
        self.to_curve() * scalar
    }
}

impl<F: Curve> ConstantTimeEq for Affine<F> {
    #[inline(never)]
    fn ct_eq(&self, other: &Self) -> Choice {
        let ([x, y], [u, v]) = (self.coordinates(), other.coordinates());
        x.equals(&u) & y.equals(&v)
    }
}

impl<F: Curve> ConditionallySelectable for Affine<F> {
    #[inline(never)]
    fn conditional_select(a: &Self, b: &Self, choice: Choice) -> Self {
        let ([x, y], [u, v]) = (a.coordinates(), b.coordinates());
        Self::new(
            &F::conditional_select(&x, &u, choice),
            &F::conditional_select(&y, &v, choice),
        )
    }
}

comparable_and_wipeable!([F: Curve] Affine<F>, Self::identity());

impl<F: Curve> fmt::Debug for Affine<F> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.to_curve().fmt(formatter)
    }
}
