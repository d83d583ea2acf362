//! The ristretto255 point that the range proof library computes with.
//!
//! Its prover passes the bits of its values to variable-time routines, so with `SECRET` those names
//! stand for constant-time ones. Without it they skip the library's tables, which take longer to
//! build than a query takes to verify.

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
pub struct Point<const SECRET: bool>(RistrettoPoint);

#[derive(Clone, Copy)]
pub struct Compressed<const SECRET: bool>(CompressedRistretto);

pub struct Bases<const SECRET: bool>(Vec<Point<SECRET>>);

impl<const SECRET: bool> From<RistrettoPoint> for Point<SECRET> {
    fn from(point: RistrettoPoint) -> Self {
        Self(point)
    }
}

impl<const SECRET: bool> CurvePointProtocol for Point<SECRET> {}

impl<const SECRET: bool> Identity for Point<SECRET> {
    fn identity() -> Self {
        Self(RistrettoPoint::identity())
    }
}

impl<const SECRET: bool> FromUniformBytes for Point<SECRET> {
    fn from_uniform_bytes(bytes: &[u8; 64]) -> Self {
        Self(RistrettoPoint::from_uniform_bytes(bytes))
    }
}

impl<const SECRET: bool> Add for Point<SECRET> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl<const SECRET: bool> Add for &Point<SECRET> {
    type Output = Point<SECRET>;

    fn add(self, other: Self) -> Point<SECRET> {
        *self + *other
    }
}

impl<const SECRET: bool> AddAssign for Point<SECRET> {
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

impl<const SECRET: bool> Mul<Scalar> for &Point<SECRET> {
    type Output = Point<SECRET>;

    fn mul(self, factor: Scalar) -> Point<SECRET> {
        Point(self.0 * factor)
    }
}

impl<const SECRET: bool> MultiscalarMul for Point<SECRET> {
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

impl<const SECRET: bool> VartimeMultiscalarMul for Point<SECRET> {
    type Point = Self;

    fn optional_multiscalar_mul<I, J>(scalars: I, points: J) -> Option<Self>
    where
        I: IntoIterator<Item: Borrow<Scalar>>,
        J: IntoIterator<Item = Option<Self>>,
    {
        let points: Vec<Self> = points.into_iter().collect::<Option<_>>()?;
        if SECRET {
            return Some(Self::multiscalar_mul(scalars, points));
        }
        let terms = scalars.into_iter().zip(points);
        let (scalars, points): (Vec<Scalar>, Vec<_>) =
            terms.map(|(s, p)| (*s.borrow(), p.0)).unzip();
        Some(Self(RistrettoPoint::vartime_multiscalar_mul(
            &scalars, &points,
        )))
    }
}

impl<const SECRET: bool> Precomputable for Point<SECRET> {
    type Precomputation = Bases<SECRET>;
}

impl<const SECRET: bool> VartimePrecomputedMultiscalarMul for Bases<SECRET> {
    type Point = Point<SECRET>;

    fn new<I: IntoIterator<Item: Borrow<Point<SECRET>>>>(points: I) -> Self {
        Self(points.into_iter().map(|point| *point.borrow()).collect())
    }

    fn len(&self) -> usize {
        self.0.len()
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn optional_mixed_multiscalar_mul<I, J, K>(
        &self,
        own: I,
        more: J,
        points: K,
    ) -> Option<Point<SECRET>>
    where
        I: IntoIterator<Item: Borrow<Scalar>>,
        J: IntoIterator<Item: Borrow<Scalar>>,
        K: IntoIterator<Item = Option<Point<SECRET>>>,
    {
        Some(
            Point::vartime_multiscalar_mul(own, &self.0)
                + Point::optional_multiscalar_mul(more, points)?,
        )
    }
}

impl<const SECRET: bool> Compressable for Point<SECRET> {
    type Compressed = Compressed<SECRET>;

    fn compress(&self) -> Compressed<SECRET> {
        Compressed(self.0.compress())
    }
}

impl<const SECRET: bool> Decompressable for Compressed<SECRET> {
    type Decompressed = Point<SECRET>;

    fn decompress(&self) -> Option<Point<SECRET>> {
        self.0.decompress().map(Point)
    }
}

impl<const SECRET: bool> FixedBytesRepr for Compressed<SECRET> {
    fn as_fixed_bytes(&self) -> &[u8; 32] {
        self.0.as_bytes()
    }

    fn from_fixed_bytes(bytes: [u8; 32]) -> Self {
        Self(CompressedRistretto(bytes))
    }
}

impl<const SECRET: bool> Identity for Compressed<SECRET> {
    fn identity() -> Self {
        Self(CompressedRistretto::identity())
    }
}

impl<const SECRET: bool> IsIdentity for Compressed<SECRET> {
    fn is_identity(&self) -> bool {
        self.0.is_identity()
    }
}
