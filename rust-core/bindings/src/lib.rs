//! The WebAssembly surface: bytes in, bytes out, no logic.
//!
//! Each cargo feature selects the exports of one wasm module.

mod allocator;
#[cfg(feature = "device")]
mod batch;
#[cfg(feature = "bls")]
mod bls;
#[cfg(feature = "curve")]
mod curve;
#[cfg(feature = "device")]
mod dise;
#[cfg(feature = "dise")]
mod dprf;
#[cfg(feature = "garbled")]
mod garbled;
#[cfg(feature = "device")]
mod grants;
mod host;
#[cfg(feature = "device")]
mod identity;
#[cfg(any(feature = "bls", feature = "device", feature = "dise", feature = "vss"))]
pub mod jobs;
mod known_answer;
#[cfg(feature = "device")]
mod log;
#[cfg(feature = "device")]
mod membership;
#[cfg(feature = "device")]
mod quorum;
#[cfg(feature = "tally")]
mod tally;
#[cfg(feature = "device")]
mod tally_key;
#[cfg(feature = "vss")]
mod vss;

pub use host::{Result, Thrown, fresh_rng};
