//! Every format is Borsh, which gives each value one encoding. Decoding validates.

use std::io::{self, Read, Write};

use borsh::{BorshDeserialize, BorshSerialize};
use ff::PrimeField;
use group::GroupEncoding;

use crate::{Code, Error, Result};

pub fn encode(value: &(impl BorshSerialize + ?Sized)) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(128);
    value
        .serialize(&mut bytes)
        .expect("writing to a vector cannot fail");
    bytes
}

/// Decodes all of `bytes`. On failure the error has the given code and names `what`.
pub fn decode<T: BorshDeserialize>(bytes: &[u8], code: Code, what: &str) -> Result<T> {
    borsh::from_slice(bytes).map_err(|cause| explain(&cause, code, what))
}

/// Decodes the start of `bytes`, and moves them on past it.
pub fn decode_start<T: BorshDeserialize>(bytes: &mut &[u8], code: Code, what: &str) -> Result<T> {
    T::deserialize(bytes).map_err(|cause| explain(&cause, code, what))
}

fn explain(cause: &io::Error, code: Code, what: &str) -> Error {
    code.because(format!("{what} is malformed: {cause}."))
}

fn read_count(most: usize, reader: &mut impl Read) -> io::Result<usize> {
    let count = u32::deserialize_reader(reader)? as usize;
    if count > most {
        return Err(malformed(format!(
            "a list or name is too long, as it may have at most {most} items"
        )));
    }
    Ok(count)
}

/// A list with a limit. A longer one is refused before any of its items is read.
pub fn read_at_most<const MOST: usize, T: BorshDeserialize, R: Read>(
    reader: &mut R,
) -> io::Result<Vec<T>> {
    let count = read_count(MOST, reader)?;
    (0..count).map(|_| T::deserialize_reader(reader)).collect()
}

/// As [`read_at_most`], but not a byte at a time.
pub fn read_bytes_at_most<const MOST: usize, R: Read>(reader: &mut R) -> io::Result<Vec<u8>> {
    let count = read_count(MOST, reader)? as u32;
    Vec::deserialize_reader(&mut count.to_le_bytes().as_slice().chain(reader))
}

pub fn read_text_at_most<const MOST: usize, R: Read>(reader: &mut R) -> io::Result<String> {
    let bytes = read_bytes_at_most::<MOST, R>(reader)?;
    String::from_utf8(bytes).map_err(|_| malformed("a name is not UTF-8"))
}

pub fn malformed(cause: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.into())
}

/// A group element in its standard encoding. Decoding checks that it is canonical and in the subgroup.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Point<G>(pub G);

impl<G: GroupEncoding> BorshSerialize for Point<G> {
    fn serialize<W: Write>(&self, writer: &mut W) -> io::Result<()> {
        writer.write_all(self.0.to_bytes().as_ref())
    }
}

impl<G: GroupEncoding> BorshDeserialize for Point<G> {
    fn deserialize_reader<R: Read>(reader: &mut R) -> io::Result<Self> {
        let mut bytes = G::Repr::default();
        reader.read_exact(bytes.as_mut())?;
        let point = G::from_bytes(&bytes).into_option();
        point
            .map(Self)
            .ok_or_else(|| malformed("a point is not in the group"))
    }
}

pub fn write_scalar<F: PrimeField, W: Write>(scalar: &F, writer: &mut W) -> io::Result<()> {
    writer.write_all(scalar.to_repr().as_ref())
}

pub fn read_scalar<F: PrimeField, R: Read>(reader: &mut R) -> io::Result<F> {
    let mut bytes = F::Repr::default();
    reader.read_exact(bytes.as_mut())?;
    let scalar = F::from_repr(bytes).into_option();
    scalar.ok_or_else(|| malformed("a scalar is out of range"))
}
