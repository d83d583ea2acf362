//! Threshold encryption, signatures and the ceremony that makes their keys.
//!
//! Nothing here does I/O or reads a clock: messages, time and randomness are arguments.

pub mod bls;
pub mod encoding;
pub mod error;
pub mod groups;
pub mod identity;
pub mod jobs;
pub mod keys;
pub mod lagrange;
pub mod membership;
pub mod proof;
pub mod sharing;
pub mod transcript;

pub use error::{Code, Error, Result};

/// The generator behind every secret. The caller seeds one afresh for each call.
pub type Rng = chacha20::ChaCha20Rng;
