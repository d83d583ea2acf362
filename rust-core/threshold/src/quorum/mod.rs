//! The one path of every operation that needs a quorum: build a request, ask, verify, combine.
//!
//! A requester makes a [`Round`] and sends its bytes to the holders. Each holder turns them into an
//! [`Inquiry`], shows that to its policy, and answers part by part. A part is bounded work under
//! one key with one proof, so that neither side ever blocks for long. A part is finished by the
//! first t good answers, the requester's own share included. A bad answer names its sender.
//!
//! Channels must be private and authenticated: t answers give a ciphertext's key.

mod endorsing;
mod function;
mod hise;
mod inquiry;
mod plan;
mod proven;
mod request;
mod round;
mod signing;
pub mod tickets;

#[cfg(any(test, feature = "fuzzing"))]
pub mod harness;
#[cfg(test)]
mod limit_tests;
#[cfg(test)]
mod tests;

pub use inquiry::Inquiry;
pub use plan::check_authentic;
pub use request::{Ask, MAX_ITEMS, MAX_SIGNED_MESSAGE_BYTES, RangeAsk};
pub use round::{Round, current_key};
