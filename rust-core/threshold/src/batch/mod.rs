//! Batches: many records under one round trip, any range of which can be opened alone.
//!
//! ATSE (Christodorescu, Gaddam, Mukherjee and Sinha, CCS 2021) gives the author
//! `z = k * H2(header)`, and so a pad `KDF(e(H1(header, position), z))` for every position. A reader
//! gets the pairings at the positions that it asks for, and never `z`.
//!
//! The pads wrap the seeds of a GGM tree, whose leaves encrypt the records. The `atse` scheme wraps
//! only leaves. The `key-tree` scheme also wraps every third level, so that a range costs
//! O(log N) pairings. A Merkle tree of the same shape commits to the leaves, and its root is in the
//! header: so any two readers get the same records or an error.
//!
//! [`hise`] wraps the leaves another way, in the same container.
//!
//! Records stream through in steps of bounded work, and never sit whole in wasm memory.

pub mod hise;
mod leaves;
mod open;
pub mod pads;
mod seal;
mod seeds;
mod shape;
mod table;

pub(crate) use open::damaged;
pub use open::{Located, Opening};
pub use pads::Place;
pub use seal::Draft;
pub use shape::{Position, Shape};
