//! Long computations, cut up so that they can yield to an event loop and spread over workers.
//!
//! A *job* is a pure function from bytes to bytes, which [`run`] can run in any instance of this
//! module. A [`Work`] is an `async` function that hands out jobs and takes their results in any
//! order. It waits on nothing else, so it needs no runtime: each [`Work::step`] polls it once.
//!
//! Costs are rough microseconds on a laptop. The driver measures how far off they are on the
//! machine at hand, so they only have to be right relative to each other, within a factor of two.

mod work;

use zeroize::Zeroizing;

pub use work::{Jobs, Offer, Step, Work, block_on, both};

use crate::{Code, Result};

/// A job or its result. Either may hold secrets.
pub type Bytes = Zeroizing<Vec<u8>>;

/// A job's first byte. Jobs never leave the process, so the numbers are not a stored format.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    #[cfg(test)]
    Reverse = 0,
    DecodePoints = 1,
    SumPoints = 2,
    ScreenPartials = 3,
    Pads = 4,
    HiseWrap = 5,
    HiseUnwrap = 6,
}

impl Kind {
    /// A job of this kind whose body is the parts, end to end.
    pub fn job(self, parts: &[&[u8]]) -> Bytes {
        // Allocated once, so that growing leaves no copy of a secret behind.
        let length = parts.iter().map(|part| part.len()).sum::<usize>();
        let mut job = Zeroizing::new(Vec::with_capacity(1 + length));
        job.push(self as u8);
        parts.iter().for_each(|part| job.extend_from_slice(part));
        job
    }
}

pub fn run(job: &[u8]) -> Result<Bytes> {
    match job.split_first() {
        #[cfg(test)]
        Some((0, body)) => Ok(Zeroizing::new(body.iter().rev().copied().collect())),
        #[cfg(any(test, feature = "bls-jobs"))]
        Some((1, body)) => crate::bls::run_decode(body),
        #[cfg(any(test, feature = "bls-jobs"))]
        Some((2, body)) => crate::bls::run_sum(body),
        #[cfg(any(test, feature = "bls-jobs"))]
        Some((3, body)) => crate::bls::run_screen(body),
        #[cfg(any(test, feature = "batch-jobs"))]
        Some((4, body)) => crate::batch::pads::run(body),
        #[cfg(any(test, feature = "batch-jobs"))]
        Some((5, body)) => crate::batch::hise::run_wrap(body),
        #[cfg(any(test, feature = "batch-jobs"))]
        Some((6, body)) => crate::batch::hise::run_unwrap(body),
        _ => Err(malformed()),
    }
}

pub fn malformed() -> crate::Error {
    Code::InvalidInput.because("A job or its result is malformed.")
}
