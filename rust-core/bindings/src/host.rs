//! What the module needs from JavaScript. `host` is the `Host` of ts/engine/instantiate.ts.

use quorate_threshold::{Error, Rng};
use rand_core::SeedableRng;
use wasm_bindgen::prelude::*;
use zeroize::Zeroizing;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = crypto, js_name = getRandomValues)]
    fn fill_random(bytes: &mut [u8]);

    #[wasm_bindgen(js_namespace = host, js_name = error)]
    fn host_error(code: &str, message: &str, device_keys: &[u8]) -> JsValue;

    #[wasm_bindgen(js_namespace = console, js_name = error)]
    fn print_error(message: &str);
}

/// What an export returns. `?` converts the core's errors, and JavaScript sees a `QuorateError`.
pub type Result<T> = std::result::Result<T, Thrown>;

#[derive(Debug)]
pub struct Thrown(Error);

impl From<Error> for Thrown {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl From<Thrown> for JsValue {
    fn from(Thrown(error): Thrown) -> Self {
        let device_keys = error.devices.as_flattened();
        host_error(error.code.as_str(), &error.message, device_keys)
    }
}

/// A generator for one call. None is kept, so a copied or restored instance repeats no secret.
pub fn fresh_rng() -> Rng {
    let mut seed = Zeroizing::new([0; 32]);
    fill_random(&mut *seed);
    Rng::from_seed(*seed)
}

/// A panic is a bug of ours, and its trap alone would not say where.
#[wasm_bindgen(start, private)]
fn report_panics() {
    std::panic::set_hook(Box::new(|panic| print_error(&format!("Quorate {panic}"))));
}
