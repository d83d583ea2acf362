//! Points, scalars and versioned messages as bytes.

use borsh::{BorshDeserialize, BorshSerialize};
use ff::PrimeField;
use group::GroupEncoding;
use quorate_curve::{CurveGroup, G1, G1Affine, Scalar};
use quorate_threshold::encoding::{decode, encode};
use quorate_threshold::jobs::Jobs;
use quorate_threshold::{Code, Result, ensure};
use zeroize::Zeroizing;

use crate::cost;

pub const POINT_BYTES: usize = 48;
pub const SCALAR_BYTES: usize = 32;
const VERSION: u8 = 1;

/// A compressed point of G1, not yet checked. Points decode faster together.
pub type PointBytes = [u8; POINT_BYTES];
pub type ScalarBytes = [u8; SCALAR_BYTES];
pub type Scalars = Zeroizing<Vec<Scalar>>;

/// A format whose encoding starts with the version and its kind.
pub trait Format: BorshSerialize + BorshDeserialize {
    const KIND: u8;
    const NAME: &str;

    fn to_wire(&self) -> Vec<u8> {
        encode(&(VERSION, Self::KIND, self))
    }

    fn from_wire(bytes: &[u8], code: Code) -> Result<Self> {
        match *bytes {
            [VERSION, kind, ref body @ ..] if kind == Self::KIND => decode(body, code, Self::NAME),
            [version, kind, ..] if kind == Self::KIND && version > VERSION => {
                Err(Code::UnsupportedVersion.because(format!(
                    "{} has version {version}. Upgrade Quorate to read it.",
                    Self::NAME
                )))
            }
            _ => Err(code.because(format!(
                "{} is malformed: it does not start with its version and kind.",
                Self::NAME
            ))),
        }
    }

    /// Another player's message. What is wrong with it makes no difference to the protocol.
    fn from_peer(bytes: &[u8]) -> Option<Self> {
        Self::from_wire(bytes, Code::InvalidMessage).ok()
    }
}

pub fn compress(point: &G1) -> PointBytes {
    point.to_bytes().0
}

pub fn compress_many(points: &[G1]) -> Vec<PointBytes> {
    let points = G1::normalize_many(points);
    points.iter().map(|point| point.to_bytes().0).collect()
}

/// `None` unless every one is canonical and in the subgroup.
pub fn decompress(points: &[PointBytes]) -> Option<Vec<G1Affine>> {
    G1::decompress_many(points.as_flattened())
        .into_iter()
        .collect()
}

/// The caller's points, end to end.
pub fn read_points(bytes: &[u8], what: &str) -> Result<Vec<G1Affine>> {
    let points: Option<_> = G1::decompress_many(bytes).into_iter().collect();
    points.ok_or_else(|| not_a_point(what))
}

pub fn read_point(bytes: &[u8], what: &str) -> Result<G1Affine> {
    match read_points(bytes, what)?[..] {
        [point] => Ok(point),
        _ => Err(not_a_point(what)),
    }
}

pub fn not_a_point(what: &str) -> quorate_threshold::Error {
    Code::InvalidInput.because(format!(
        "{what} holds bytes that are not a compressed point of the group."
    ))
}

/// Decodes a long list with `decompress`, with pauses.
pub async fn read_many<G: CurveGroup>(
    jobs: &Jobs,
    bytes: &[u8],
    decompress: fn(&[u8]) -> Vec<Option<G::Affine>>,
    what: &str,
) -> Result<Vec<G::Affine>> {
    const AT_ONCE: usize = 16;
    let mut points = Vec::with_capacity(bytes.len() / G::COMPRESSED_BYTES);
    for bytes in bytes.chunks(AT_ONCE * G::COMPRESSED_BYTES) {
        for point in decompress(bytes) {
            let fault = || not_a_point(&format!("{what}[{}]", points.len()));
            points.push(point.ok_or_else(fault)?);
        }
        jobs.spend(AT_ONCE as f64 * cost::DECODE).await;
    }
    Ok(points)
}

pub fn scalar(bytes: &ScalarBytes) -> Option<Scalar> {
    Scalar::from_repr(*bytes).into_option()
}

pub fn read_scalar(bytes: &[u8], what: &str) -> Result<Scalar> {
    let value = bytes.try_into().ok().and_then(scalar);
    value.ok_or_else(|| {
        Code::InvalidInput.because(format!(
            "{what} must be 32 big-endian bytes, below the group order."
        ))
    })
}

/// The caller's scalars, end to end: from one to `most` of them.
pub fn read_scalars(bytes: &[u8], what: &str, most: usize) -> Result<Scalars> {
    let count = bytes.len().div_ceil(SCALAR_BYTES);
    ensure!(count > 0, InvalidInput, "There are no {what}.");
    ensure!(
        count <= most,
        LimitExceeded,
        "These parameters take at most {most} {what}, not {count}."
    );
    let what = format!("Each of the {what}");
    let mut scalars = Zeroizing::new(Vec::with_capacity(count));
    for bytes in bytes.chunks(SCALAR_BYTES) {
        scalars.push(read_scalar(bytes, &what)?);
    }
    Ok(scalars)
}
