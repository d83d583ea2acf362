//! The device's side of a tally: what it lends to the tally module.

use quorate_threshold::Code;
use quorate_threshold::encoding::{decode, encode};
use quorate_threshold::keys::KeyId;
use quorate_threshold::tally_key::{self, TallyKey};
use wasm_bindgen::prelude::*;

use crate::Result;
use crate::identity::DeviceKey;
use crate::membership::Membership;

fn key_id(bytes: &[u8]) -> Result<KeyId> {
    Ok(decode(bytes, Code::InvalidMessage, "A key id")?)
}

#[wasm_bindgen(js_name = tallyKey)]
pub fn tally_key(group: &Membership, key: &[u8]) -> Result<Vec<u8>> {
    Ok(encode(&TallyKey::of(&group.0, &key_id(key)?)?))
}

/// The caller wipes it.
#[wasm_bindgen(js_name = tallyShare)]
pub fn tally_share(group: &Membership, key: &[u8]) -> Result<Vec<u8>> {
    Ok(tally_key::share(&group.0, &key_id(key)?)?
        .as_bytes()
        .to_vec())
}

#[wasm_bindgen(js_name = signTallyInput)]
pub fn sign_tally_input(key: &DeviceKey, digest: &[u8]) -> Vec<u8> {
    encode(&key.0.sign(&tally_key::input_statement(digest)))
}
