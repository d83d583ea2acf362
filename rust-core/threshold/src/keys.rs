//! The keys of a group. Each serves one scheme.

use borsh::{BorshDeserialize, BorshSerialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
#[borsh(use_discriminant = true)]
pub enum Scheme {
    /// Pedersen commitments in ristretto255.
    Dise = 1,
    /// Pedersen commitments in G1.
    KeyTree = 2,
    /// Pedersen commitments in G1.
    Atse = 3,
    /// Feldman commitments in G1, whose constant term is the public key.
    Bls = 4,
}

/// Names a key for good: through every reshare, and after a restore.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub struct KeyId(pub [u8; 16]);
