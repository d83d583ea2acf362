//! An input: a header, a ciphertext, and its author's signature on both.

use borsh::{BorshDeserialize, BorshSerialize};
use quorate_threshold::identity::{DeviceId, Signature};
use quorate_threshold::keys::{KeyId, Scheme};
use quorate_threshold::tally_key::input_statement;
use quorate_threshold::transcript::{Hash, Transcript};
use quorate_threshold::{Code, Error, Result};

use crate::{Settings, after_version};

pub type InputId = [u8; 16];

#[derive(BorshSerialize, BorshDeserialize)]
pub struct Header {
    pub scheme: Scheme,
    pub key: KeyId,
    pub author: DeviceId,
    pub slots: u16,
}

fn malformed() -> Error {
    Code::InvalidCiphertext.because("It is not an input of a tally, or it is cut short.")
}

impl Header {
    /// The header, which is not yet vouched for, and what follows it.
    pub fn read(input: &[u8]) -> Result<(Self, &[u8])> {
        let mut rest = after_version(input, Code::InvalidCiphertext, "An input")?;
        let header = Self::deserialize(&mut rest).map_err(|_| malformed())?;
        Ok((header, rest))
    }

    /// It covers the settings too, since they decide how values are encoded.
    pub(crate) fn hash(&self, settings: &Settings) -> Hash {
        let mut transcript = Transcript::new("quorate/tally/header");
        transcript.value(self).value(&settings.key_name()).hash()
    }
}

pub fn digest(header: &Hash, ciphertext: &[u8]) -> Hash {
    let mut transcript = Transcript::new("quorate/tally/input");
    transcript.bytes(header).bytes(ciphertext).hash()
}

/// An input whose signature holds.
pub struct Signed<'a> {
    pub id: InputId,
    pub header: Header,
    pub header_hash: Hash,
    pub ciphertext: &'a [u8],
}

impl<'a> Signed<'a> {
    pub fn read(input: &'a [u8], key: &KeyId, settings: &Settings) -> Result<Self> {
        let (header, rest) = Header::read(input)?;
        let (ciphertext, signature) = rest.split_last_chunk().ok_or_else(malformed)?;
        if (header.scheme, header.key) != (settings.scheme, *key) {
            return Err(Code::InvalidCiphertext.because("It was made for another tally."));
        }
        let header_hash = header.hash(settings);
        let digest = digest(&header_hash, ciphertext);
        if !(header.author).signed(&input_statement(&digest), &Signature(*signature)) {
            let cause = "It was changed, or its author did not sign it.";
            return Err(Code::InvalidCiphertext.because(cause));
        }
        Ok(Self {
            id: digest.as_chunks().0[0],
            header,
            header_hash,
            ciphertext,
        })
    }
}
