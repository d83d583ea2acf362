//! Encryption to a ristretto255 key: hashed ElGamal, then ChaCha20-Poly1305.
//!
//! Unlike X25519, this lets a recipient prove what a ciphertext held, and so name a lying dealer.

use std::io::{self, Read, Write};

use borsh::{BorshDeserialize, BorshSerialize};
use chacha20poly1305::aead::Aead;
use chacha20poly1305::{ChaCha20Poly1305, KeyInit};
use curve25519_dalek::constants::RISTRETTO_BASEPOINT_POINT as GENERATOR;
use curve25519_dalek::{RistrettoPoint, Scalar};
use ff::Field;
use zeroize::Zeroizing;

use crate::Rng;
use crate::encoding::{Point, read_scalar, write_scalar};
use crate::proof::{Equation, Proof};
use crate::transcript::Transcript;

pub const TAG_BYTES: usize = 16;

pub type PublicKey = Point<RistrettoPoint>;

#[derive(Clone)]
pub struct SecretKey(Zeroizing<Scalar>);

/// What a sender and a recipient both compute. One of their two keys must be used only once.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct SharedKey(PublicKey);

/// A shared key, and the proof that it is the right one.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct Disclosure {
    shared: SharedKey,
    proof: Proof<Scalar, 1>,
}

impl SecretKey {
    pub fn random(rng: &mut Rng) -> Self {
        Self(Zeroizing::new(<Scalar as Field>::random(rng)))
    }

    pub fn derive(source: &Transcript) -> Self {
        Self(Zeroizing::new(source.scalar()))
    }

    pub fn public(&self) -> PublicKey {
        Point(RistrettoPoint::mul_base(&self.0))
    }

    pub fn agree(&self, other: &PublicKey) -> SharedKey {
        SharedKey(Point(other.0 * *self.0))
    }

    pub fn prove_possession(&self, context: Transcript, rng: &mut Rng) -> Proof<Scalar, 1> {
        Proof::new(context, &[&owns(&self.public())], [&self.0], rng)
    }

    /// Safe only once the sender has proved possession of its key: else it may be an honest sender's.
    pub fn disclose(&self, sender: &PublicKey, context: Transcript, rng: &mut Rng) -> Disclosure {
        let shared = self.agree(sender);
        let agreed = Equation {
            image: shared.0.0,
            bases: &[sender.0],
        };
        let proof = Proof::new(context, &[&owns(&self.public()), &agreed], [&self.0], rng);
        Disclosure { shared, proof }
    }
}

fn owns(key: &PublicKey) -> Equation<'static, RistrettoPoint> {
    Equation {
        image: key.0,
        bases: &[GENERATOR],
    }
}

pub fn is_possessed(key: &PublicKey, proof: &Proof<Scalar, 1>, context: Transcript) -> bool {
    proof.holds(context, &[&owns(key)])
}

impl Disclosure {
    pub fn verify(
        &self,
        sender: &PublicKey,
        recipient: &PublicKey,
        context: Transcript,
    ) -> Option<&SharedKey> {
        let agreed = Equation {
            image: self.shared.0.0,
            bases: &[sender.0],
        };
        self.proof
            .holds(context, &[&owns(recipient), &agreed])
            .then_some(&self.shared)
    }
}

impl SharedKey {
    /// Each context seals one message, so the nonce is zero.
    pub fn seal(&self, context: Transcript, plaintext: &[u8]) -> Vec<u8> {
        let sealed = self.cipher(context).encrypt(&Default::default(), plaintext);
        sealed.expect("a message is far below the cipher's limit")
    }

    pub fn open(&self, context: Transcript, sealed: &[u8]) -> Option<Zeroizing<Vec<u8>>> {
        let plaintext = self.cipher(context).decrypt(&Default::default(), sealed);
        plaintext.ok().map(Zeroizing::new)
    }

    fn cipher(&self, mut context: Transcript) -> ChaCha20Poly1305 {
        let key = context.point(&self.0.0).secret::<32>();
        ChaCha20Poly1305::new((&*key).into())
    }
}

impl Drop for SharedKey {
    fn drop(&mut self) {
        zeroize::Zeroize::zeroize(&mut self.0.0);
    }
}

/// Encodes into a buffer of the final size, so that growing it leaves no copy behind.
pub fn encode_secret(value: &impl BorshSerialize) -> Zeroizing<Vec<u8>> {
    let length = borsh::object_length(value).expect("counting bytes cannot fail");
    let mut bytes = Zeroizing::new(Vec::with_capacity(length));
    value
        .serialize(&mut *bytes)
        .expect("writing to a vector cannot fail");
    bytes
}

impl BorshSerialize for SecretKey {
    fn serialize<W: Write>(&self, writer: &mut W) -> io::Result<()> {
        write_scalar(&*self.0, writer)
    }
}

impl BorshDeserialize for SecretKey {
    fn deserialize_reader<R: Read>(reader: &mut R) -> io::Result<Self> {
        Ok(Self(Zeroizing::new(read_scalar(reader)?)))
    }
}
