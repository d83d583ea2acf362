use quorate_threshold::{Code, identity};
use wasm_bindgen::prelude::*;

use crate::Result;

#[wasm_bindgen]
pub struct DeviceKey(pub(crate) identity::DeviceKey);

#[wasm_bindgen]
impl DeviceKey {
    #[wasm_bindgen(constructor)]
    pub fn new(seed: &[u8]) -> Result<Self> {
        let seed = seed
            .try_into()
            .map_err(|_| Code::Storage.because("The device's stored key is damaged."))?;
        Ok(Self(identity::DeviceKey::from_seed(seed)))
    }
}
