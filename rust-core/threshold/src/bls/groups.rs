//! G1 and G2 in their two roles, as types and as a value.
//!
//! Only short functions are generic in the group. The long computations hold points as bytes and
//! pick the group at run time, so that the module has one copy of them.

use group::{Curve, CurveAffine, GroupEncoding, UncompressedEncoding};
use quorate_curve::{CurveGroup, G1, G1Affine, G2, G2Affine, G2Prepared, Gt, multi_pairing};

use crate::Result;
use crate::jobs::malformed;

pub type KeyAffine<G> = <<G as SignatureGroup>::Key as Curve>::Affine;

pub trait SignatureGroup: CurveGroup {
    /// The other group, which holds the public keys.
    type Key: CurveGroup;
    const NAME: &str;

    /// e(hashed, key) less e(signature, generator): the identity if the signature is right.
    fn discrepancy(signature: &Self::Affine, hashed: &Self::Affine, key: &KeyAffine<Self>) -> Gt;
}

impl SignatureGroup for G1 {
    type Key = G2;
    const NAME: &str = "G1";

    fn discrepancy(signature: &G1Affine, hashed: &G1Affine, key: &G2Affine) -> Gt {
        multi_pairing(&[
            (hashed, &key.into()),
            (&-*signature, G2Prepared::generator()),
        ])
    }
}

impl SignatureGroup for G2 {
    type Key = G1;
    const NAME: &str = "G2";

    fn discrepancy(signature: &G2Affine, hashed: &G2Affine, key: &G1Affine) -> Gt {
        multi_pairing(&[
            (key, &hashed.into()),
            (&-G1Affine::generator(), &signature.into()),
        ])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    G1 = 1,
    G2 = 2,
}

/// Calls a function that is generic in its group.
macro_rules! in_group {
    ($group:expr, $function:ident($($argument:expr),*)) => {
        match $group {
            $crate::bls::Group::G1 => $function::<quorate_curve::G1>($($argument),*),
            $crate::bls::Group::G2 => $function::<quorate_curve::G2>($($argument),*),
        }
    };
}
pub(super) use in_group;

/// For one point.
pub(super) struct Costs {
    pub decode: f64,
    pub subgroup_check: f64,
    pub sum: f64,
}

impl Group {
    pub fn other(self) -> Self {
        match self {
            Self::G1 => Self::G2,
            Self::G2 => Self::G1,
        }
    }

    /// The bytes of a compressed point. An uncompressed one has twice as many.
    pub fn length(self) -> usize {
        48 * self as usize
    }

    pub(super) fn costs(self) -> Costs {
        match self {
            Self::G1 => Costs {
                decode: 22.0,
                subgroup_check: 55.0,
                sum: 18.0,
            },
            Self::G2 => Costs {
                decode: 48.0,
                subgroup_check: 65.0,
                sum: 50.0,
            },
        }
    }

    /// Splits a job's body into its group and the rest.
    pub(super) fn of_job(body: &[u8]) -> Result<(Self, &[u8])> {
        match body {
            [1, rest @ ..] => Ok((Self::G1, rest)),
            [2, rest @ ..] => Ok((Self::G2, rest)),
            _ => Err(malformed()),
        }
    }

    /// Compresses a point, unless it is the identity.
    pub(super) fn compress(self, point: &[u8]) -> Option<Vec<u8>> {
        fn compress<G: CurveGroup>(point: &[u8]) -> Option<Vec<u8>> {
            Some(
                finite::<G>(read::<G>(point).ok())?
                    .to_bytes()
                    .as_ref()
                    .to_vec(),
            )
        }
        in_group!(self, compress(point))
    }
}

pub(super) fn finite<G: CurveGroup>(point: Option<G::Affine>) -> Option<G::Affine> {
    point.filter(|point| (!point.is_identity()).into())
}

/// A key or a signature from outside: compressed, canonical, in the subgroup and not the identity.
pub(super) fn parse<G: CurveGroup>(bytes: &[u8]) -> Option<G::Affine> {
    (bytes.len() == G::COMPRESSED_BYTES).then(|| finite::<G>(G::decompress_many(bytes)[0]))?
}

/// A point that [`write`] encoded. It is on the curve, and no more is checked.
pub(super) fn read<G: CurveGroup>(bytes: &[u8]) -> Result<G::Affine> {
    let mut encoding = <G::Affine as UncompressedEncoding>::Uncompressed::default();
    if bytes.len() != encoding.as_ref().len() {
        return Err(malformed());
    }
    encoding.as_mut().copy_from_slice(bytes);
    let point = G::Affine::from_uncompressed_unchecked(&encoding);
    point.into_option().ok_or_else(malformed)
}

pub(super) fn write<G: CurveGroup>(point: &G) -> Vec<u8> {
    point.to_affine().to_uncompressed().as_ref().to_vec()
}
