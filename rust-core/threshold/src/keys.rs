//! The keys of a group. Each serves one scheme.

use borsh::{BorshDeserialize, BorshSerialize};
use curve25519_dalek::RistrettoPoint;
use group::Group;

use crate::sharing::{Commitment, Hiding, Share};

type G1 = RistrettoPoint;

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

impl Scheme {
    /// What a new group gets a key for.
    pub const DEFAULTS: [Self; 4] = [Self::Dise, Self::KeyTree, Self::Atse, Self::Bls];

    pub fn hiding(self) -> Hiding {
        match self {
            Self::Dise | Self::KeyTree | Self::Atse => Hiding::Pedersen,
            Self::Bls => Hiding::Feldman,
        }
    }
}

/// The name of the keys that a group starts with.
pub const DEFAULT_NAME: &str = "default";

/// The public side of a key in one epoch.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Key {
    pub id: KeyId,
    pub scheme: Scheme,
    /// Shared by the rotations of a key. The last of them in an epoch's list is the current one.
    pub name: String,
    /// Whether the secret once existed in one place.
    pub imported: bool,
    pub commitment: KeyCommitment,
}

#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum KeyCommitment {
    Ristretto(Commitment<RistrettoPoint>),
    Bls(Commitment<G1>),
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub enum KeyShare {
    Ristretto(Share<<RistrettoPoint as Group>::Scalar>),
    Bls(Share<<G1 as Group>::Scalar>),
}
