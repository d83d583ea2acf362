//! Settings, public keys and encryption.

use std::rc::Rc;

use quorate_tally as tally;
use quorate_threshold::Code;
use quorate_threshold::encoding::{decode, encode};
use quorate_threshold::identity::{DeviceId, DeviceKey};
use quorate_threshold::jobs::{Offer, Step, Work};
use quorate_threshold::keys::Scheme;
use quorate_threshold::tally_key::input_statement;
use quorate_threshold::transcript::Hash;
use wasm_bindgen::prelude::*;

use super::tally_key;
use crate::{Result, fresh_rng};

#[wasm_bindgen(getter_with_clone)]
pub struct Settings {
    #[wasm_bindgen(readonly)]
    pub scheme: String,
    #[wasm_bindgen(readonly)]
    pub name: String,
    #[wasm_bindgen(readonly, js_name = keyName)]
    pub key_name: String,
    #[wasm_bindgen(readonly)]
    pub max: u32,
    #[wasm_bindgen(readonly, js_name = minCount)]
    pub min_count: u32,
    #[wasm_bindgen(readonly, js_name = maxCount)]
    pub max_count: u32,
    #[wasm_bindgen(readonly, js_name = maxSlots)]
    pub max_slots: usize,
}

#[wasm_bindgen]
impl Settings {
    #[wasm_bindgen(constructor)]
    pub fn new(scheme: &str, name: &str, max: u32, min_count: u32) -> Result<Self> {
        let scheme = Scheme::from_name(scheme)?;
        Ok(Self::of(&tally::Settings::new(
            scheme, name, max, min_count,
        )?))
    }

    pub(super) fn of(settings: &tally::Settings) -> Self {
        Self {
            scheme: settings.scheme.name().into(),
            name: settings.name.clone(),
            key_name: settings.key_name(),
            max: settings.max,
            min_count: settings.min_count,
            max_count: settings.max_count(),
            max_slots: settings.max_slots(),
        }
    }
}

#[wasm_bindgen(js_name = publicKeyInRoster)]
pub fn public_key_in_roster(key: &[u8]) -> Result<Option<Vec<u8>>> {
    Ok(tally::PublicKey::from_roster(&tally_key(key)?))
}

#[wasm_bindgen]
pub struct PublicKey(Rc<tally::PublicKey>);

#[wasm_bindgen]
impl PublicKey {
    #[wasm_bindgen(constructor)]
    pub fn new(bytes: &[u8]) -> Result<Self> {
        Ok(Self(Rc::new(tally::PublicKey::decode(bytes)?)))
    }

    pub fn settings(&self) -> Settings {
        Settings::of(&self.0.settings)
    }

    pub fn encrypt(&self, author: &[u8], values: Vec<u32>) -> Result<Encryption> {
        let (key, author) = (self.0.clone(), DeviceId::from_slice(author)?);
        Ok(Encryption(Work::new(async move |jobs| {
            key.encrypt(jobs, author, &values, &mut fresh_rng()).await
        })))
    }
}

#[wasm_bindgen]
pub struct Encryption(Work<'static, (Vec<u8>, Hash)>);

#[wasm_bindgen]
impl Encryption {
    /// At the end it gives the unsigned input, followed by the 32 bytes to sign.
    pub fn step(&mut self) -> Result<Option<Vec<u8>>> {
        Ok(match self.0.step(Offer::Nothing)? {
            Step::Done((unsigned, digest)) => Some([&unsigned[..], &digest].concat()),
            _ => None,
        })
    }

    pub fn progress(&self) -> f64 {
        self.0.spent() / self.0.expected()
    }
}

#[wasm_bindgen]
pub struct SigningKey(DeviceKey);

#[wasm_bindgen]
impl SigningKey {
    #[wasm_bindgen(constructor)]
    pub fn new(seed: &[u8]) -> Result<Self> {
        let seed = decode(seed, Code::InvalidInput, "A signing key")?;
        Ok(Self(DeviceKey::from_seed(&seed)))
    }

    pub fn id(&self) -> Vec<u8> {
        encode(&self.0.id())
    }

    pub fn sign(&self, digest: &[u8]) -> Vec<u8> {
        encode(&self.0.sign(&input_statement(digest)))
    }
}
