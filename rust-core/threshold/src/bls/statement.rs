//! What an aggregate has to sign: a hashed message, under a public key.

use group::{CurveAffine, GroupEncoding, UncompressedEncoding};
use quorate_curve::Gt;

use super::groups::{Group, KeyAffine, SignatureGroup, in_group, parse, read, write};
use super::{Scheme, Suite, signs};
use crate::{Code, Result};

/// All points here are uncompressed.
pub(super) struct Statement {
    group: Group,
    pub hashed: Vec<u8>,
    pub key: Vec<u8>,
}

impl Statement {
    pub fn new(scheme: Scheme, public_key: &[u8], message: &[u8]) -> Result<Self> {
        fn points<G: SignatureGroup>(
            suite: Suite,
            key: &[u8],
            message: &[u8],
        ) -> Option<[Vec<u8>; 2]> {
            let key = parse::<G::Key>(key)?.to_uncompressed();
            Some([write(&suite.hash::<G>(message)), key.as_ref().to_vec()])
        }
        let group = scheme.signatures;
        let [hashed, key] = in_group!(group, points(scheme.suite, public_key, message))
            .ok_or_else(|| {
                Code::InvalidInput
                    .because("publicKey is malformed, outside the subgroup or infinite.")
            })?;
        Ok(Self { group, hashed, key })
    }

    /// The point, compressed, if it is in the subgroup and signs this.
    pub fn signature_from(&self, point: &[u8]) -> Option<Vec<u8>> {
        fn check<G: SignatureGroup>(this: &Statement, point: &[u8]) -> Option<Vec<u8>> {
            let (point, hashed) = (read::<G>(point).ok()?, read::<G>(&this.hashed).ok()?);
            let valid = point.to_curve().is_torsion_free().into()
                && signs::<G>(&point, &hashed, &read::<G::Key>(&this.key).ok()?);
            valid.then(|| point.to_bytes().as_ref().to_vec())
        }
        in_group!(self.group, check(self, point))
    }

    /// How far a point of the subgroup is from the signature if `signed`, and otherwise from zero.
    pub fn discrepancy(&self, point: &[u8], signed: bool) -> Result<Gt> {
        fn measure<G: SignatureGroup>(this: &Statement, point: &[u8], signed: bool) -> Result<Gt> {
            let key = if signed {
                read::<G::Key>(&this.key)?
            } else {
                KeyAffine::<G>::identity()
            };
            Ok(G::discrepancy(
                &read::<G>(point)?,
                &read::<G>(&this.hashed)?,
                &key,
            ))
        }
        in_group!(self.group, measure(self, point, signed))
    }
}
