//! A ristretto255 point whose every multiplication takes constant time.
//!
//! The range proof library's prover passes the bits of its values to variable-time routines. It is
//! generic over the point, so this type gives it constant-time ones under those names.

use std::borrow::Borrow;
use std::ops::{Add, AddAssign, Mul};

use curve25519_dalek::ristretto::CompressedRistretto;
use curve25519_dalek::traits::{
    Identity, IsIdentity, MultiscalarMul, VartimeMultiscalarMul, VartimePrecomputedMultiscalarMul,
};
use curve25519_dalek::{RistrettoPoint, Scalar};
use tari_bulletproofs_plus::protocols::curve_point_protocol::CurvePointProtocol;
use tari_bulletproofs_plus::traits::{
    Compressable, Decompressable, FixedBytesRepr, FromUniformBytes, Precomputable,
};

#[derive(Clone, Copy, PartialEq)]
pub struct Point(RistrettoPoint);

#[derive(Clone, Copy)]
pub struct Compressed(CompressedRistretto);

pub struct Bases(Vec<Point>);

impl From<RistrettoPoint> for Point {
    fn from(point: RistrettoPoint) -> Self {
        Self(point)
    }
}

impl CurvePointProtocol for Point {}

impl Identity for Point {
    fn identity() -> Self {
        Self(RistrettoPoint::identity())
    }
}

impl FromUniformBytes for Point {
    fn from_uniform_bytes(bytes: &[u8; 64]) -> Self {
        Self(RistrettoPoint::from_uniform_bytes(bytes))
    }
}

impl Add for Point {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl Add for &Point {
    type Output = Point;

    fn add(self, other: Self) -> Point {
        *self + *other
    }
}

impl AddAssign for Point {
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

impl Mul<Scalar> for &Point {
    type Output = Point;

    fn mul(self, factor: Scalar) -> Point {
        Point(self.0 * factor)
    }
}

impl MultiscalarMul for Point {
    type Point = Self;

    fn multiscalar_mul<I, J>(scalars: I, points: J) -> Self
    where
        I: IntoIterator<Item: Borrow<Scalar>>,
        J: IntoIterator<Item: Borrow<Self>>,
    {
        let terms = scalars.into_iter().zip(points);
        let (scalars, points): (Vec<Scalar>, Vec<_>) =
            terms.map(|(s, p)| (*s.borrow(), p.borrow().0)).unzip();
        Self(RistrettoPoint::multiscalar_mul(&scalars, &points))
    }
}

impl VartimeMultiscalarMul for Point {
    type Point = Self;

    fn optional_multiscalar_mul<I, J>(scalars: I, points: J) -> Option<Self>
    where
        I: IntoIterator<Item: Borrow<Scalar>>,
        J: IntoIterator<Item = Option<Self>>,
    {
        let points: Vec<Self> = points.into_iter().collect::<Option<_>>()?;
        Some(Self::multiscalar_mul(scalars, points))
    }
}

impl Precomputable for Point {
    type Precomputation = Bases;
}

impl VartimePrecomputedMultiscalarMul for Bases {
    type Point = Point;

    fn new<I: IntoIterator<Item: Borrow<Point>>>(points: I) -> Self {
        Self(points.into_iter().map(|point| *point.borrow()).collect())
    }

    fn len(&self) -> usize {
        self.0.len()
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn optional_mixed_multiscalar_mul<I, J, K>(&self, own: I, more: J, points: K) -> Option<Point>
    where
        I: IntoIterator<Item: Borrow<Scalar>>,
        J: IntoIterator<Item: Borrow<Scalar>>,
        K: IntoIterator<Item = Option<Point>>,
    {
        Some(Point::multiscalar_mul(own, &self.0) + Point::optional_multiscalar_mul(more, points)?)
    }
}

impl Compressable for Point {
    type Compressed = Compressed;

    fn compress(&self) -> Compressed {
        Compressed(self.0.compress())
    }
}

impl Decompressable for Compressed {
    type Decompressed = Point;

    fn decompress(&self) -> Option<Point> {
        self.0.decompress().map(Point)
    }
}

impl FixedBytesRepr for Compressed {
    fn as_fixed_bytes(&self) -> &[u8; 32] {
        self.0.as_bytes()
    }

    fn from_fixed_bytes(bytes: [u8; 32]) -> Self {
        Self(CompressedRistretto(bytes))
    }
}

impl Identity for Compressed {
    fn identity() -> Self {
        Self(CompressedRistretto::identity())
    }
}

impl IsIdentity for Compressed {
    fn is_identity(&self) -> bool {
        self.0.is_identity()
    }
}
