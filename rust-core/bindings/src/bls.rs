//! The exports behind `quorate/bls`.

use std::mem::take;

use quorate_threshold::bls::{self, Group, Scheme, Suite};
use quorate_threshold::jobs;
use wasm_bindgen::prelude::*;

use crate::jobs::Work;
use crate::{Result, fresh_rng};

#[wasm_bindgen]
pub struct Bls(Scheme);

#[wasm_bindgen]
impl Bls {
    #[wasm_bindgen(constructor)]
    pub fn new(signatures_in_g1: bool, pop: bool, roots: bool) -> Self {
        Self(Scheme {
            signatures: if signatures_in_g1 {
                Group::G1
            } else {
                Group::G2
            },
            suite: if pop { Suite::Pop } else { Suite::Basic },
            roots,
        })
    }

    #[wasm_bindgen(js_name = randomSecretKey)]
    pub fn random_secret_key() -> Vec<u8> {
        take(&mut bls::random_secret_key(&mut fresh_rng()))
    }

    #[wasm_bindgen(js_name = publicKey)]
    pub fn public_key(&self, secret: &[u8]) -> Result<Vec<u8>> {
        Ok(self.0.public_key(secret)?)
    }

    pub fn sign(&self, secret: &[u8], message: &[u8]) -> Result<Vec<u8>> {
        Ok(self.0.sign(secret, message)?)
    }

    pub fn verify(&self, key: &[u8], message: &[u8], signature: &[u8]) -> bool {
        self.0.verify(key, message, signature)
    }

    #[wasm_bindgen(js_name = provePossession)]
    pub fn prove_possession(&self, secret: &[u8]) -> Result<Vec<u8>> {
        Ok(self.0.prove_possession(secret)?)
    }

    #[wasm_bindgen(js_name = verifyPossession)]
    pub fn verify_possession(&self, key: &[u8], proof: &[u8]) -> bool {
        self.0.verify_possession(key, proof)
    }

    pub fn split(&self, secret: &[u8], threshold: u32, size: u32) -> Result<Vec<u8>> {
        let mut shares = self.0.split(secret, threshold, size, &mut fresh_rng())?;
        Ok(take(&mut shares))
    }

    pub fn collect(&self, threshold: u32, size: u32, count: usize) -> Result<Shares> {
        Ok(Shares(bls::Shares::new(self.0, threshold, size, count)?))
    }
}

#[wasm_bindgen]
pub struct Shares(bls::Shares);

#[wasm_bindgen]
impl Shares {
    pub fn push(&mut self, indexes: &[u32], points: &[u8], keys: &[u8]) -> Result<()> {
        Ok(self.0.push(indexes, points, keys)?)
    }

    /// Consumes the shares. The output is the signature, and then each rejected index as a little-endian `u32`.
    pub fn aggregate(self, key: Vec<u8>, message: Vec<u8>) -> Work {
        Work::from(jobs::Work::new(async move |jobs| {
            let aggregate = self
                .0
                .aggregate(jobs, &key, &message, &mut fresh_rng())
                .await?;
            let mut output = aggregate.signature;
            output.extend(aggregate.rejected.into_iter().flat_map(u32::to_le_bytes));
            Ok(output.into())
        }))
    }

    /// Consumes the shares.
    #[wasm_bindgen(js_name = recoverPublicKey)]
    pub fn recover_public_key(self) -> Work {
        Work::from(jobs::Work::new(async move |jobs| {
            Ok(self
                .0
                .recover_public_key(jobs, &mut fresh_rng())
                .await?
                .into())
        }))
    }
}
