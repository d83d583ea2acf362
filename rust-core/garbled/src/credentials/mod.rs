//! AES under a key that two devices share: section 5 of Mohassel, Rosulek and Zhang.
//!
//! The two holders are the garblers, and the key is the XOR of their shares. The client, a login
//! server, is the evaluator and starts everything with a [`Request`].
//!
//! The paper lets a holder put in any share, and so change the key unseen. Here every circuit also
//! encrypts a fixed block, and gives nothing but zeros unless the result is the key's check value.

mod backup;
mod circuits;
mod key;
mod pool;
mod request;
mod split;

pub use backup::{Backup, Description};
pub use key::Key;
pub use pool::{MAX_BLOCKS, Prepared};
pub use request::Request;
pub use split::{Origin, create};
