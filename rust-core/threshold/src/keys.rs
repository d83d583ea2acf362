//! The keys of a group. Each serves one scheme.
//!
//! The ceremony deals any scheme listed here. A new one needs its name, its hiding and its group.

use std::io::{self, Read};

use borsh::{BorshDeserialize, BorshSerialize};
use curve25519_dalek::RistrettoPoint;
use ff::{Field, PrimeField};
use group::Group;
use quorate_curve::G1;

use crate::encoding::{Point, malformed, read_at_most, read_text_at_most};
use crate::groups::CommitmentGroup;
use crate::membership::{MAX_HOLDERS, MAX_NAME_BYTES};
use crate::sharing::{Commitment, Hiding, Share};
use crate::transcript::Transcript;
use crate::{Code, Error, Result, ensure};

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
    /// HiSE's alpha. Pedersen commitments in G1.
    Hise = 5,
    /// A tally's key. Feldman commitments in ristretto255, whose constant term is the public key.
    ElGamal = 6,
    /// The seed of a tally's lattice key. Pedersen commitments in ristretto255.
    RingLwe = 7,
    /// HiSE's beta, which blinds an answer to one node. Feldman commitments in G1.
    HiseNodes = 8,
}

/// Names a key for good: through every reshare, and after a restore.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub struct KeyId(pub [u8; 16]);

impl Scheme {
    /// What a new group gets a key for.
    pub const DEFAULTS: [Self; 6] = [
        Self::Dise,
        Self::KeyTree,
        Self::Atse,
        Self::Bls,
        Self::Hise,
        Self::HiseNodes,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Dise => "dise",
            Self::KeyTree => "key-tree",
            Self::Atse => "atse",
            Self::Bls => "bls",
            Self::Hise => "hise",
            Self::HiseNodes => "hise-nodes",
            Self::ElGamal => "elgamal",
            Self::RingLwe => "ring-lwe",
        }
    }

    pub fn from_name(name: &str) -> Result<Self> {
        let scheme = Self::DEFAULTS
            .into_iter()
            .chain([Self::ElGamal, Self::RingLwe])
            .find(|scheme| scheme.name() == name);
        scheme.ok_or_else(|| {
            Code::InvalidInput.because(
                "A key's scheme is 'dise', 'key-tree', 'atse', 'hise', 'hise-nodes' or 'bls'.",
            )
        })
    }

    pub fn hiding(self) -> Hiding {
        match self {
            Self::Dise | Self::KeyTree | Self::Atse | Self::Hise | Self::RingLwe => {
                Hiding::Pedersen
            }
            Self::Bls | Self::HiseNodes | Self::ElGamal => Hiding::Feldman,
        }
    }
}

/// Evaluates `$body` with `$G` standing for the group in which a scheme's shares are committed.
macro_rules! in_group_of {
    ($scheme:expr, $G:ident => $body:expr) => {
        match $scheme {
            $crate::keys::Scheme::Dise
            | $crate::keys::Scheme::ElGamal
            | $crate::keys::Scheme::RingLwe => {
                type $G = curve25519_dalek::RistrettoPoint;
                $body
            }
            $crate::keys::Scheme::KeyTree
            | $crate::keys::Scheme::Atse
            | $crate::keys::Scheme::Hise
            | $crate::keys::Scheme::HiseNodes
            | $crate::keys::Scheme::Bls => {
                type $G = quorate_curve::G1;
                $body
            }
        }
    };
}
pub(crate) use in_group_of;

impl KeyId {
    /// A hash of the commitment to the secret, so that one id never stands for two secrets.
    pub fn of(scheme: Scheme, commitment: &KeyCommitment) -> Self {
        Self(
            *Transcript::new("quorate/key-id")
                .value(&scheme)
                .value(&commitment.constant())
                .secret(),
        )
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
    #[borsh(deserialize_with = "read_text_at_most::<MAX_NAME_BYTES, _>")]
    pub name: String,
    /// Whether the secret once existed in one place.
    pub imported: bool,
    pub commitment: KeyCommitment,
}

#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize)]
pub enum KeyCommitment {
    Ristretto(Commitment<RistrettoPoint>),
    Bls(Commitment<G1>),
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub enum KeyShare {
    Ristretto(Share<<RistrettoPoint as Group>::Scalar>),
    Bls(Share<<G1 as Group>::Scalar>),
}

/// A group that [`KeyCommitment`] and [`KeyShare`] have a variant for.
pub trait KeyGroup: CommitmentGroup {
    fn commitment_in(commitment: &KeyCommitment) -> Result<&Commitment<Self>>;
    fn share_of(share: &KeyShare) -> Result<&Share<Self::Scalar>>;
    fn wrap_commitment(commitment: Commitment<Self>) -> KeyCommitment;
    fn wrap_share(share: Share<Self::Scalar>) -> KeyShare;

    fn commitment_of(key: &Key) -> Result<&Commitment<Self>> {
        Self::commitment_in(&key.commitment)
    }
}

fn wrong_group() -> Error {
    Code::InvalidMessage.because("A key is not in the group of its scheme.")
}

macro_rules! key_group {
    ($G:ty, $variant:ident) => {
        impl KeyGroup for $G {
            fn commitment_in(commitment: &KeyCommitment) -> Result<&Commitment<Self>> {
                match commitment {
                    KeyCommitment::$variant(commitment) => Ok(commitment),
                    _ => Err(wrong_group()),
                }
            }

            fn share_of(share: &KeyShare) -> Result<&Share<Self::Scalar>> {
                match share {
                    KeyShare::$variant(share) => Ok(share),
                    _ => Err(wrong_group()),
                }
            }

            fn wrap_commitment(commitment: Commitment<Self>) -> KeyCommitment {
                KeyCommitment::$variant(commitment)
            }

            fn wrap_share(share: Share<Self::Scalar>) -> KeyShare {
                KeyShare::$variant(share)
            }
        }
    };
}
key_group!(RistrettoPoint, Ristretto);
key_group!(G1, Bls);

impl Key {
    /// The public key of a signing key. Pedersen commitments have none.
    pub fn public_key(&self) -> Option<G1> {
        let commitment = G1::commitment_of(self)
            .ok()
            .filter(|_| self.scheme == Scheme::Bls);
        commitment.map(|commitment| commitment.at(0))
    }
}

impl BorshDeserialize for KeyCommitment {
    fn deserialize_reader<R: Read>(reader: &mut R) -> io::Result<Self> {
        Self::read::<MAX_HOLDERS, R>(reader)
    }
}

impl KeyCommitment {
    /// Refuses more than `TERMS` terms before it checks any point.
    pub(crate) fn read<const TERMS: usize, R: Read>(reader: &mut R) -> io::Result<Self> {
        match u8::deserialize_reader(reader)? {
            0 => Ok(Self::Ristretto(Commitment(read_at_most::<TERMS, _, R>(
                reader,
            )?))),
            1 => Ok(Self::Bls(Commitment(read_at_most::<TERMS, _, R>(reader)?))),
            _ => Err(malformed("a commitment is in no known group")),
        }
    }

    /// The commitment to the secret alone.
    pub fn constant(&self) -> Self {
        match self {
            Self::Ristretto(terms) => Self::Ristretto(terms.constant()),
            Self::Bls(terms) => Self::Bls(terms.constant()),
        }
    }

    /// Checks the group and the number of terms, and that the secret is not zero.
    pub fn check(&self, scheme: Scheme, terms: usize) -> Result<()> {
        let is_sound = in_group_of!(scheme, G => {
            let commitment = G::commitment_in(self)?;
            commitment.0.len() == terms && !bool::from(commitment.at(0).is_identity())
        });
        ensure!(
            is_sound,
            InvalidMessage,
            "A key needs a commitment of {terms} terms to a secret that is not zero."
        );
        Ok(())
    }

    pub fn opens_to(&self, scheme: Scheme, index: u32, share: &KeyShare) -> bool {
        in_group_of!(scheme, G => match (G::commitment_in(self), G::share_of(share)) {
            (Ok(commitment), Ok(share)) => {
                let is_blinded = !bool::from(share.blinding.is_zero());
                commitment.opens_to(index, share) && !(is_blinded && scheme.hiding() == Hiding::Feldman)
            }
            _ => false,
        })
    }
}

/// A whole BLS key from its 32 big-endian bytes, ready to be dealt, and its commitment.
pub fn bls_key_from_bytes(bytes: &[u8]) -> Result<(KeyShare, KeyCommitment)> {
    let value = bytes
        .try_into()
        .ok()
        .and_then(|bytes| quorate_curve::Scalar::from_repr(bytes).into_option());
    let value = value
        .filter(|value| !bool::from(value.is_zero()))
        .ok_or_else(|| {
            Code::InvalidInput.because(
                "A BLS secret key is 32 big-endian bytes, above zero and below the group's order.",
            )
        })?;
    let commitment = Commitment(vec![Point(G1::mul_by_generator(&value))]);
    let secret = Share {
        value,
        blinding: Field::ZERO,
    };
    Ok((KeyShare::Bls(secret), KeyCommitment::Bls(commitment)))
}
