//! DiSE's four distributed pseudorandom functions behind one trait, and DiSE over any of them, with a
//! trusted dealer and no network. A group uses [`evaluation`] directly, with keys from its ceremony.

pub(crate) mod bases;
mod ddh;
pub(crate) mod evaluation;
mod keyed;
pub(crate) mod party;
mod replicated;
mod request;
mod scheme;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use party::{Kind, MAX_PARTIES, Party, deal};
pub use request::MAX_MESSAGES;
pub use scheme::{Job, OVERHEAD_BYTES};

use crate::Rng;
use crate::transcript::Hash;

/// One BLAKE3 block: the author's index, a commitment, and zeros.
type Input = [u8; 64];

/// One party's side of a function. `quorum` is the t parties that take part, in rising order.
trait Dprf {
    /// The most inputs to take at once, and roughly the microseconds that each costs.
    fn stride(&self, quorum: &[u8]) -> (usize, f64);
    fn answer_size(&self, count: usize) -> usize;
    fn answer(&self, inputs: &[Input], quorum: &[u8], rng: &mut Rng) -> Vec<u8>;
    /// Adds this party's own part to the others' answers. The error is a party that lied.
    fn combine(
        &self,
        inputs: &[Input],
        quorum: &[u8],
        answers: &[(u8, &[u8])],
        outputs: &mut [Hash],
    ) -> Result<(), u8>;
}

fn strides(count: usize, stride: usize) -> impl Iterator<Item = Range<usize>> {
    (0..count)
        .step_by(stride)
        .map(move |start| start..count.min(start + stride))
}
