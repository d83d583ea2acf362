//! Domain-separated hashing. Every hash, challenge and derived key in this crate starts here.
//!
//! The input to BLAKE3 is the tag and then each field, every one preceded by its length as a
//! little-endian `u32`. So no two uses, and no two lists of fields, share an input.

use borsh::BorshSerialize;
use ff::FromUniformBytes;
use group::GroupEncoding;
use zeroize::Zeroizing;

use crate::encoding::encode;

pub type Hash = [u8; 32];

#[derive(Clone)]
pub struct Transcript(blake3::Hasher);

impl Transcript {
    /// Tags are spelled `quorate/<use>`, and each use has its own.
    pub fn new(tag: &'static str) -> Self {
        let mut transcript = Self(blake3::Hasher::new());
        transcript.bytes(tag.as_bytes());
        transcript
    }

    pub fn bytes(&mut self, field: &[u8]) -> &mut Self {
        let length = u32::try_from(field.len()).expect("a field fits in wasm's address space");
        self.begin_field(length).extend_field(field)
    }

    /// Starts a field whose bytes will come in pieces, through [`Self::extend_field`].
    pub fn begin_field(&mut self, length: u32) -> &mut Self {
        self.extend_field(&length.to_le_bytes())
    }

    pub fn extend_field(&mut self, piece: &[u8]) -> &mut Self {
        self.0.update(piece);
        self
    }

    /// Adds a public value as one field, in its Borsh encoding.
    pub fn value(&mut self, field: &(impl BorshSerialize + ?Sized)) -> &mut Self {
        self.bytes(&encode(field))
    }

    pub fn point(&mut self, point: &impl GroupEncoding) -> &mut Self {
        self.bytes(point.to_bytes().as_ref())
    }

    pub fn hash(&self) -> Hash {
        self.0.finalize().into()
    }

    /// BLAKE3's extendable output, whose first 32 bytes are [`Self::hash`].
    pub fn reader(&self) -> Zeroizing<blake3::OutputReader> {
        Zeroizing::new(self.0.finalize_xof())
    }

    pub fn fill(&self, output: &mut [u8]) {
        self.reader().fill(output);
    }

    pub fn secret<const N: usize>(&self) -> Zeroizing<[u8; N]> {
        let mut output = Zeroizing::new([0; N]);
        self.fill(output.as_mut());
        output
    }

    pub fn scalar<F: FromUniformBytes<64>>(&self) -> F {
        F::from_uniform_bytes(&self.secret())
    }
}

impl Drop for Transcript {
    fn drop(&mut self) {
        // Wiping the whole hasher costs more than a short hash, which never touches its 2 kB stack.
        if self.0.count() > blake3::CHUNK_LEN as u64 {
            zeroize::Zeroize::zeroize(&mut self.0);
        } else {
            std::hint::black_box(self.0.reset());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn field_boundaries_and_tags_matter() {
        let hash = |tag, fields: &[&[u8]]| {
            let mut transcript = Transcript::new(tag);
            for field in fields {
                transcript.bytes(field);
            }
            transcript.hash()
        };
        assert_ne!(hash("a", &[b"bc", b"d"]), hash("a", &[b"b", b"cd"]));
        assert_ne!(hash("a", &[b"b"]), hash("ab", &[]));
        assert_ne!(hash("a", &[b""]), hash("a", &[]));
    }
}
