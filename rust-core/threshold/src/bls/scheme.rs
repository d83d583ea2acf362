//! Keys, signatures and shares as bytes, in the IETF's encodings.

use ff::{Field, PrimeField};
use group::GroupEncoding;
use quorate_curve::{CurveGroup, Scalar};
use zeroize::Zeroizing;

use super::groups::{Group, SignatureGroup, in_group, parse};
use super::sums::SCALAR_BYTES;
use super::{Suite, hash_with_tag, signs};
use crate::jobs::{Bytes, block_on};
use crate::lagrange::Domain;
use crate::{Code, Result, Rng, ensure};

/// The most shares that are dealt or combined at once.
pub const MAX_SHARES: usize = 1 << 21;

#[derive(Clone, Copy, Debug)]
pub struct Scheme {
    pub signatures: Group,
    pub suite: Suite,
    /// Whether shares are taken at roots of unity, and not at their indexes.
    pub roots: bool,
}

pub fn random_secret_key(rng: &mut Rng) -> Bytes {
    // It is zero once in 2^255 draws.
    let secret = Zeroizing::new(Scalar::random(rng));
    Zeroizing::new(secret.to_repr()).to_vec().into()
}

fn secret_key(bytes: &[u8]) -> Result<Zeroizing<Scalar>> {
    let repr = bytes.try_into().map(Zeroizing::<[u8; SCALAR_BYTES]>::new);
    let secret = Zeroizing::new(repr.map_or(Scalar::ZERO, |repr| {
        Scalar::from_repr(*repr).unwrap_or(Scalar::ZERO)
    }));
    ensure!(
        !bool::from(secret.is_zero()),
        InvalidInput,
        "A secret key is 32 big-endian bytes, above 0 and below the group order."
    );
    Ok(secret)
}

pub(super) fn check_sharing(threshold: u32, size: u32) -> Result<()> {
    ensure!(
        (2..=size).contains(&threshold),
        InvalidInput,
        "threshold must be from 2 to size, which is {size}, not {threshold}."
    );
    Ok(())
}

/// What a signature is made on. Possession proofs have a tag of their own, so neither passes for the other.
#[derive(Clone, Copy)]
enum Signed<'a> {
    Message(Suite, &'a [u8]),
    PublicKey(&'a [u8]),
}

impl Signed<'_> {
    fn hash<G: SignatureGroup>(self) -> G {
        match self {
            Self::Message(suite, message) => suite.hash(message),
            Self::PublicKey(key) => hash_with_tag(key, "POP", "POP"),
        }
    }
}

fn sign<G: SignatureGroup>(secret: &Scalar, signed: Signed) -> Vec<u8> {
    (signed.hash::<G>() * secret).to_bytes().as_ref().to_vec()
}

fn verify<G: SignatureGroup>(key: &[u8], signed: Signed, signature: &[u8]) -> bool {
    let points = parse::<G>(signature).zip(parse::<G::Key>(key));
    points.is_some_and(|(signature, key)| {
        signs::<G>(&signature, &signed.hash::<G>().to_affine(), &key)
    })
}

/// Appends each secret's public key, after the secret itself if `with_secrets`.
fn append_keys<G: CurveGroup>(secrets: &[Scalar], with_secrets: bool, output: &mut Vec<u8>) {
    for secrets in secrets.chunks(256) {
        let keys: Vec<G> = secrets.iter().map(G::mul_by_generator).collect();
        for (secret, key) in secrets.iter().zip(G::normalize_many(&keys)) {
            if with_secrets {
                output.extend_from_slice(&*Zeroizing::new(secret.to_repr()));
            }
            output.extend_from_slice(key.to_bytes().as_ref());
        }
    }
}

impl Scheme {
    pub(super) fn domain(self, size: u32) -> Domain {
        if self.roots {
            Domain::roots(size)
        } else {
            Domain::Integers
        }
    }

    pub fn public_key(self, secret: &[u8]) -> Result<Vec<u8>> {
        let (secret, mut key) = (secret_key(secret)?, Vec::new());
        in_group!(
            self.signatures.other(),
            append_keys(std::slice::from_ref(&secret), false, &mut key)
        );
        Ok(key)
    }

    pub fn sign(self, secret: &[u8], message: &[u8]) -> Result<Vec<u8>> {
        let signed = Signed::Message(self.suite, message);
        Ok(in_group!(
            self.signatures,
            sign(&*secret_key(secret)?, signed)
        ))
    }

    /// False too for a key or signature that is malformed, outside the subgroup or the identity.
    pub fn verify(self, key: &[u8], message: &[u8], signature: &[u8]) -> bool {
        in_group!(
            self.signatures,
            verify(key, Signed::Message(self.suite, message), signature)
        )
    }

    pub fn prove_possession(self, secret: &[u8]) -> Result<Vec<u8>> {
        let key = self.public_key(secret)?;
        Ok(in_group!(
            self.signatures,
            sign(&*secret_key(secret)?, Signed::PublicKey(&key))
        ))
    }

    pub fn verify_possession(self, key: &[u8], proof: &[u8]) -> bool {
        in_group!(self.signatures, verify(key, Signed::PublicKey(key), proof))
    }

    /// For each index from 1 to `size`, a share of the secret key and then its public key.
    pub fn split(self, secret: &[u8], threshold: u32, size: u32, rng: &mut Rng) -> Result<Bytes> {
        let secret = secret_key(secret)?;
        check_sharing(threshold, size)?;
        let (domain, size) = (self.domain(size), size as usize);
        if size > MAX_SHARES {
            let message = format!("A key splits into at most {MAX_SHARES} shares, not {size}.");
            return Err(Code::LimitExceeded.because(message));
        }
        let shares = block_on(async |jobs| {
            Ok(domain
                .deal(jobs, &secret, threshold as usize, size, rng)
                .await)
        })?;
        let keys = self.signatures.other();
        let mut output = Bytes::new(Vec::with_capacity(size * (SCALAR_BYTES + keys.length())));
        in_group!(keys, append_keys(&shares, true, &mut output));
        Ok(output)
    }
}
