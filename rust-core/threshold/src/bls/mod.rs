//! BLS signatures as the IETF draft defines them, and their threshold form.
//!
//! A partial signature is a plain signature under a Shamir share of the key, so any t of them
//! interpolate to the signature that the key would have made. This file works on points.
//! [`Scheme`] and [`Shares`] work on bytes from outside, at any scale.

mod aggregate;
mod groups;
mod scheme;
mod screen;
mod search;
mod shares;
mod statement;
mod sums;

use group::{CurveAffine, Group as _};
use quorate_curve::Scalar;

pub use aggregate::Aggregate;
pub use groups::{Group, SignatureGroup};
pub use scheme::{Scheme, random_secret_key};
pub use screen::run_screen;
pub use shares::Shares;
pub use sums::{run_decode, run_sum};

/// The cost of comparing two pairings.
const PAIRING_CHECK: f64 = 1200.0;

/// The IETF's scheme, which decides the domain tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Suite {
    Basic,
    /// Ethereum's.
    Pop,
}

impl Suite {
    /// A signature in the group `G`, or a partial one if `secret` is a share.
    pub fn sign<G: SignatureGroup>(self, secret: &Scalar, message: &[u8]) -> G {
        self.hash::<G>(message) * secret
    }

    /// Checks a signature, or a partial one under its share's key. Both points must come from a
    /// decoding that checked their subgroup. The identity is no key.
    pub fn verify<G: SignatureGroup>(self, key: &G::Key, message: &[u8], signature: &G) -> bool {
        let hashed = self.hash::<G>(message).to_affine();
        signs::<G>(
            &signature.to_affine(),
            &hashed,
            &group::Curve::to_affine(key),
        )
    }

    pub fn hash<G: SignatureGroup>(self, message: &[u8]) -> G {
        match self {
            Self::Basic => hash_with_tag(message, "SIG", "NUL"),
            Self::Pop => hash_with_tag(message, "SIG", "POP"),
        }
    }
}

/// The signature that a few partial ones, by the signers with these distinct ids, interpolate to.
///
/// # Panics
/// If the slices differ in length.
pub fn combine_vartime<G: SignatureGroup>(ids: &[u32], partials: &[G]) -> G {
    G::msm_vartime(&G::normalize_many(partials), &crate::lagrange::at_zero(ids))
}

fn hash_with_tag<G: SignatureGroup>(message: &[u8], purpose: &str, scheme: &str) -> G {
    let tag = [
        "BLS_",
        purpose,
        "_BLS12381",
        G::NAME,
        "_XMD:SHA-256_SSWU_RO_",
        scheme,
        "_",
    ]
    .concat();
    G::hash_to_curve(message, tag.as_bytes())
}

fn signs<G: SignatureGroup>(
    signature: &G::Affine,
    hashed: &G::Affine,
    key: &groups::KeyAffine<G>,
) -> bool {
    (G::discrepancy(signature, hashed, key).is_identity() & !key.is_identity()).into()
}

#[cfg(test)]
mod tests {
    use ff::Field;
    use quorate_curve::{G1, G2};
    use rand_core::SeedableRng;

    use super::*;
    use crate::Rng;

    #[test]
    fn partial_signatures_combine_into_the_signature() {
        let rng = &mut Rng::seed_from_u64(1);
        let [secret, slope] = [(); 2].map(|()| Scalar::random(rng));
        let sign = |secret| Suite::Pop.sign::<G2>(&secret, b"message");
        let partials = [7, 2].map(|id| sign(secret + slope * Scalar::from(id)));
        let signature = combine_vartime(&[7, 2], &partials);
        assert_eq!(signature, sign(secret));

        let key = G1::mul_by_generator(&secret);
        assert!(Suite::Pop.verify(&key, b"message", &signature));
        assert!(!Suite::Basic.verify(&key, b"message", &signature));
        assert!(!Suite::Pop.verify(&key, b"message", &partials[0]));
        assert!(!Suite::Pop.verify(&G1::identity(), b"message", &G2::identity()));
    }
}
