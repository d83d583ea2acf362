//! What players send each other, and how large it may be.

use borsh::{BorshDeserialize, BorshSerialize};
use quorate_threshold::encoding::{read_at_most, read_bytes_at_most};
use quorate_threshold::identity::Signature;
use quorate_threshold::transcript::{Hash, Transcript};
use quorate_threshold::{Code, Result, ensure};

use super::Phase;
use crate::encoding::Format;

/// Every player keeps a link to every other.
pub const MAX_LINKED_PLAYERS: usize = 1024;
/// Room for a dispute among that many.
pub const MAX_FRAME_BYTES: usize = 128 * 1024;
const MAX_MESSAGE_BYTES: usize = 60 * 1024;

/// For each player, the hash of its broadcast and its signature on that, if it was heard.
pub(super) type View = Vec<Option<(Hash, Signature)>>;

#[derive(BorshSerialize, BorshDeserialize)]
pub(super) enum Body {
    Send {
        #[borsh(deserialize_with = "read_bytes_at_most::<MAX_MESSAGE_BYTES, _>")]
        broadcast: Vec<u8>,
        #[borsh(deserialize_with = "read_bytes_at_most::<MAX_MESSAGE_BYTES, _>")]
        direct: Vec<u8>,
    },
    Confirm(Hash),
    /// An empty place is one byte here and 97 in memory, so the count is checked first.
    Dispute(#[borsh(deserialize_with = "read_at_most::<MAX_LINKED_PLAYERS, _, _>")] View),
}

#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Frame {
    pub round: u32,
    pub signature: Signature,
    pub body: Body,
}

impl Format for Frame {
    const KIND: u8 = 7;
    const NAME: &str = "A frame";
}

impl Frame {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        ensure!(
            bytes.len() <= MAX_FRAME_BYTES,
            LimitExceeded,
            "A frame is too long."
        );
        Self::from_wire(bytes, Code::InvalidMessage)
    }
}

impl Body {
    /// What the signature covers. The private message is left out, so that others can check it.
    pub fn summary(&self) -> (Phase, Hash) {
        let mut transcript = Transcript::new("quorate/vss/frame-body");
        match self {
            Self::Send { broadcast, .. } => (Phase::Send, transcript.bytes(broadcast).hash()),
            Self::Confirm(hash) => (Phase::Confirm, *hash),
            Self::Dispute(view) => (Phase::Dispute, transcript.value(view).hash()),
        }
    }
}

pub(super) fn check_length(message: &[u8]) -> Result<()> {
    ensure!(
        message.len() <= MAX_MESSAGE_BYTES,
        LimitExceeded,
        "This channel carries messages of at most {MAX_MESSAGE_BYTES} bytes."
    );
    Ok(())
}
