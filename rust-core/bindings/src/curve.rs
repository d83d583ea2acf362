//! The bare curve, for tests and benchmarks. This module is never shipped.
//!
//! Points, scalars and GT elements cross as their encodings, end to end.

use quorate_curve::ff::PrimeField;
use quorate_curve::group::{Curve, CurveAffine, Group, GroupEncoding, UncompressedEncoding};
use quorate_curve::{CurveGroup, G1, G1Affine, G2, G2Affine, G2Prepared, Gt, Scalar, ntt};
use quorate_threshold::Code;
use wasm_bindgen::prelude::*;

use crate::Result;

fn accept<T>(value: Option<T>, fault: &'static str) -> Result<T> {
    Ok(value.ok_or_else(|| Code::InvalidInput.because(fault))?)
}

fn same_count(first: usize, second: usize) -> Result<()> {
    accept(
        (first == second).then_some(()),
        "The lists differ in length.",
    )
}

fn decode_all<Repr: Default + AsMut<[u8]>, T, Decoded: Into<Option<T>>>(
    packed: &[u8],
    decode: impl Fn(&Repr) -> Decoded,
) -> Result<Vec<T>> {
    let mut repr = Repr::default();
    let decoded = packed.chunks(repr.as_mut().len()).map(|bytes| {
        accept(
            (bytes.len() == repr.as_mut().len()).then_some(()),
            "An encoding is cut short.",
        )?;
        repr.as_mut().copy_from_slice(bytes);
        accept(decode(&repr).into(), "An encoding is not valid.")
    });
    decoded.collect()
}

fn encode_all<T, Repr: AsRef<[u8]>>(items: &[T], encode: impl Fn(&T) -> Repr) -> Vec<u8> {
    items
        .iter()
        .flat_map(|item| encode(item).as_ref().to_vec())
        .collect()
}

fn decode_scalars(packed: &[u8]) -> Result<Vec<Scalar>> {
    decode_all(packed, |bytes| Scalar::from_repr(*bytes))
}

/// Each element times its own scalar.
fn products<T: Copy, G>(elements: &[T], scalars: &[u8], f: fn(T, &Scalar) -> G) -> Result<Vec<G>> {
    let scalars = decode_scalars(scalars)?;
    same_count(elements.len(), scalars.len())?;
    Ok(elements
        .iter()
        .zip(&scalars)
        .map(|(&element, scalar)| f(element, scalar))
        .collect())
}

macro_rules! points {
    ($Points:ident, $G:ident, $Affine:ident) => {
        /// A list of parsed points.
        #[wasm_bindgen]
        pub struct $Points(Vec<$Affine>);

        #[wasm_bindgen]
        impl $Points {
            #[wasm_bindgen(js_name = fromCompressed)]
            pub fn from_compressed(packed: &[u8]) -> Result<Self> {
                let points: Option<_> = $G::decompress_many(packed).into_iter().collect();
                accept(points.map(Self), "An encoding is not valid.")
            }

            #[wasm_bindgen(js_name = fromUncompressed)]
            pub fn from_uncompressed(packed: &[u8]) -> Result<Self> {
                decode_all(packed, $Affine::from_uncompressed).map(Self)
            }

            /// Skips the subgroup check.
            #[wasm_bindgen(js_name = fromUncompressedUnchecked)]
            pub fn from_uncompressed_unchecked(packed: &[u8]) -> Result<Self> {
                decode_all(packed, $Affine::from_uncompressed_unchecked).map(Self)
            }

            #[wasm_bindgen(js_name = generatorTimes)]
            pub fn generator_times(scalars: &[u8]) -> Result<Self> {
                let points: Vec<$G> = decode_scalars(scalars)?
                    .iter()
                    .map($G::mul_by_generator)
                    .collect();
                Ok(Self($G::normalize_many(&points)))
            }

            #[wasm_bindgen(js_name = hashToCurve)]
            pub fn hash_to_curve(message: &[u8], dst: &[u8]) -> Self {
                Self(vec![$G::hash_to_curve(message, dst).to_affine()])
            }

            /// Hashes each piece of `length` bytes.
            #[wasm_bindgen(js_name = hashManyToCurve)]
            pub fn hash_many_to_curve(messages: &[u8], length: usize, dst: &[u8]) -> Self {
                let messages: Vec<&[u8]> = messages.chunks(length.max(1)).collect();
                Self($G::hash_many_to_curve(&messages, dst))
            }

            #[wasm_bindgen(js_name = encodeToCurve)]
            pub fn encode_to_curve(message: &[u8], dst: &[u8]) -> Self {
                Self(vec![$G::encode_to_curve(message, dst).to_affine()])
            }

            #[wasm_bindgen(js_name = mapToCurve)]
            pub fn map_to_curve(element: &[u8]) -> Result<Self> {
                let point = accept($G::map_to_curve(element), "The field element is not valid.")?;
                Ok(Self(vec![point.to_affine()]))
            }

            pub fn compressed(&self) -> Vec<u8> {
                encode_all(&self.0, $Affine::to_bytes)
            }

            pub fn uncompressed(&self) -> Vec<u8> {
                encode_all(&self.0, $Affine::to_uncompressed)
            }

            pub fn sum(&self) -> Self {
                Self(vec![
                    self.0.iter().map($Affine::to_curve).sum::<$G>().to_affine(),
                ])
            }

            pub fn times(&self, scalars: &[u8]) -> Result<Self> {
                Ok(Self($G::normalize_many(&products(
                    &self.0,
                    scalars,
                    |p, k| p * k,
                )?)))
            }

            #[wasm_bindgen(js_name = timesVartime)]
            pub fn times_vartime(&self, scalars: &[u8]) -> Result<Self> {
                let points = products(&self.0, scalars, |p, k| p.to_curve().mul_vartime(k))?;
                Ok(Self($G::normalize_many(&points)))
            }

            #[wasm_bindgen(js_name = msmVartime)]
            pub fn msm_vartime(&self, scalars: &[u8]) -> Result<Self> {
                let scalars = decode_scalars(scalars)?;
                same_count(self.0.len(), scalars.len())?;
                Ok(Self(vec![$G::msm_vartime(&self.0, &scalars).to_affine()]))
            }
        }
    };
}

points!(G1Points, G1, G1Affine);
points!(G2Points, G2, G2Affine);

/// The product of the pairings of corresponding points.
#[wasm_bindgen(js_name = pairingProduct)]
pub fn pairing_product(g1: &G1Points, g2: &G2Points) -> Result<Vec<u8>> {
    same_count(g1.0.len(), g2.0.len())?;
    let prepared: Vec<G2Prepared> = g2.0.iter().map(G2Prepared::from).collect();
    let terms: Vec<_> = g1.0.iter().zip(&prepared).collect();
    Ok(quorate_curve::multi_pairing(&terms).to_bytes().0.to_vec())
}

/// The pairing of each G1 point with the one G2 point.
#[wasm_bindgen(js_name = pairingsWithFixed)]
pub fn pairings_with_fixed(g1: &G1Points, g2: &G2Points) -> Result<Vec<u8>> {
    same_count(g2.0.len(), 1)?;
    Ok(encode_all(
        &G2Prepared::from(&g2.0[0]).pairings(&g1.0),
        Gt::to_bytes,
    ))
}

#[wasm_bindgen(js_name = gtTimes)]
pub fn gt_times(elements: &[u8], scalars: &[u8]) -> Result<Vec<u8>> {
    let powers = products(
        &decode_all(elements, Gt::from_bytes)?,
        scalars,
        |gt: Gt, k| gt * k,
    )?;
    Ok(encode_all(&powers, Gt::to_bytes))
}

#[wasm_bindgen(js_name = gtMsmVartime)]
pub fn gt_msm_vartime(elements: &[u8], scalars: &[u8]) -> Result<Vec<u8>> {
    let (elements, scalars) = (
        decode_all(elements, Gt::from_bytes)?,
        decode_scalars(scalars)?,
    );
    same_count(elements.len(), scalars.len())?;
    Ok(Gt::msm_vartime(&elements, &scalars).to_bytes().0.to_vec())
}

#[wasm_bindgen(js_name = invertScalars)]
pub fn invert_scalars(scalars: &[u8]) -> Result<Vec<u8>> {
    let mut scalars = decode_scalars(scalars)?;
    Scalar::batch_invert(&mut scalars);
    Ok(encode_all(&scalars, Scalar::to_repr))
}

#[wasm_bindgen]
pub fn transform(scalars: &[u8], inverse: bool) -> Result<Vec<u8>> {
    let mut scalars = decode_scalars(scalars)?;
    let domain = accept(
        ntt::Domain::new(scalars.len()),
        "The length is not a power of two.",
    )?;
    if inverse {
        domain.inverse(&mut scalars);
    } else {
        domain.forward(&mut scalars);
    }
    Ok(encode_all(&scalars, Scalar::to_repr))
}

#[wasm_bindgen(js_name = expandMessage)]
pub fn expand_message(message: &[u8], dst: &[u8], length: usize) -> Result<Vec<u8>> {
    let mut out = accept(
        (length <= 8160).then(|| vec![0; length]),
        "The length is over 8160.",
    )?;
    quorate_curve::expand_message_xmd(message, dst, &mut out);
    Ok(out)
}

#[wasm_bindgen]
pub fn backend() -> String {
    quorate_curve::BACKEND.into()
}
