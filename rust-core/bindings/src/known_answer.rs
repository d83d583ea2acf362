//! The loader runs this before it trusts a build, and holds the answer.

use std::hint::black_box;

use quorate_curve::G2;
use quorate_curve::group::{Group, GroupEncoding};
use wasm_bindgen::prelude::*;

/// Three times the generator of G2, compressed. It takes products, squares, reductions and an
/// inversion, in both lanes.
#[wasm_bindgen(js_name = knownAnswer)]
pub fn known_answer() -> Vec<u8> {
    // Hidden from the compiler, which would work it out with a sound multiplier of its own.
    let generator = black_box(G2::generator());
    (generator.double() + generator)
        .to_bytes()
        .as_ref()
        .to_vec()
}
