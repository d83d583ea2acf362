//! A device is its Ed25519 key.

use std::fmt;

use borsh::{BorshDeserialize, BorshSerialize};
use ed25519_dalek::{Signer, SigningKey, VerifyingKey};

use crate::transcript::Transcript;
use crate::{Code, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub struct DeviceId(pub [u8; 32]);

#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Signature(pub [u8; 64]);

/// A device's signing key. It signs only transcript hashes, so a signature has one meaning.
#[derive(Clone)]
pub struct DeviceKey(SigningKey);

impl DeviceKey {
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(SigningKey::from_bytes(seed))
    }

    pub fn id(&self) -> DeviceId {
        DeviceId(self.0.verifying_key().to_bytes())
    }

    pub fn sign(&self, statement: &Transcript) -> Signature {
        Signature(self.0.sign(&statement.hash()).to_bytes())
    }
}

impl fmt::Debug for DeviceKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("DeviceKey(..)")
    }
}

impl DeviceId {
    pub fn from_slice(bytes: &[u8]) -> Result<Self> {
        let key = bytes.try_into().map(Self);
        key.map_err(|_| Code::InvalidInput.because("A device id is a 32-byte key."))
    }

    /// Whether this device signed the statement. Strict, so that no signature has a second form.
    pub fn signed(&self, statement: &Transcript, signature: &Signature) -> bool {
        let signature = ed25519_dalek::Signature::from_bytes(&signature.0);
        VerifyingKey::from_bytes(&self.0)
            .is_ok_and(|key| key.verify_strict(&statement.hash(), &signature).is_ok())
    }
}

/// Whether every signature is good, at half the cost of checking each. Only a device that crafts its
/// own signature can make this differ from [`DeviceId::signed`].
pub fn all_signed(claims: &[(DeviceId, Transcript, Signature)]) -> bool {
    if let [(signer, statement, signature)] = claims {
        return signer.signed(statement, signature);
    }
    let mut keys: Vec<VerifyingKey> = Vec::with_capacity(claims.len());
    for (signer, ..) in claims {
        let same_as_last = keys
            .last()
            .filter(|key| key.as_bytes() == &signer.0)
            .copied();
        match same_as_last.or_else(|| VerifyingKey::from_bytes(&signer.0).ok()) {
            Some(key) => keys.push(key),
            None => return false,
        }
    }
    let hashes: Vec<_> = claims.iter().map(|claim| claim.1.hash()).collect();
    let messages: Vec<&[u8]> = hashes.iter().map(|hash| &hash[..]).collect();
    let signatures: Vec<_> = claims
        .iter()
        .map(|claim| ed25519_dalek::Signature::from_bytes(&claim.2.0))
        .collect();
    ed25519_dalek::verify_batch(&messages, &signatures, &keys).is_ok()
}

impl From<DeviceId> for [u8; 32] {
    fn from(id: DeviceId) -> Self {
        id.0
    }
}
