//! What one device can ask of holders.

use borsh::{BorshDeserialize, BorshSerialize};

use super::tickets::Freshness;
use crate::batch::Position;
use crate::encoding::{read_at_most, read_bytes_at_most};
use crate::grants::Grant;
use crate::header::{Header, SignedHeader};
use crate::keys::KeyId;
use crate::layout::Span;
use crate::transcript::Hash;

pub const MAX_ITEMS: usize = 100_000;
pub const MAX_NODES: usize = 1 << 20;
pub const MAX_REQUEST_BYTES: usize = 32 << 20;
pub const MAX_SIGNED_MESSAGE_BYTES: usize = 16 << 20;

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub enum Ask {
    Encrypt {
        freshness: Freshness,
        #[borsh(deserialize_with = "read_at_most::<MAX_ITEMS, _, _>")]
        headers: Vec<Header>,
    },
    Decrypt(#[borsh(deserialize_with = "read_at_most::<MAX_ITEMS, _, _>")] Vec<SignedHeader>),
    DecryptRanges(
        #[borsh(deserialize_with = "read_at_most::<MAX_ITEMS, _, _>")]
        Vec<(SignedHeader, RangeAsk)>,
    ),
    Sign {
        key: KeyId,
        #[borsh(deserialize_with = "read_bytes_at_most::<MAX_SIGNED_MESSAGE_BYTES, _>")]
        message: Vec<u8>,
    },
    Grant(Box<Grant>),
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct RangeAsk {
    /// Whole leaves, so that they are all that the answer opens.
    pub records: Position,
    /// In a log, the times under each node of their cover.
    #[borsh(deserialize_with = "read_at_most::<MAX_NODES, _, _>")]
    pub times: Vec<Span>,
}

impl RangeAsk {
    pub fn span(&self) -> Option<Span> {
        self.times.iter().copied().reduce(Span::join)
    }
}

impl Ask {
    /// How many things the holder's policy is shown.
    pub fn item_count(&self) -> usize {
        match self {
            Self::Encrypt { headers, .. } => headers.len(),
            Self::Decrypt(headers) => headers.len(),
            Self::DecryptRanges(ranges) => ranges.len(),
            Self::Sign { .. } | Self::Grant(_) => 1,
        }
    }

    pub fn header(&self, item: usize) -> Option<&Header> {
        match self {
            Self::Encrypt { headers, .. } => headers.get(item),
            _ => self.signed_header(item).map(|signed| &signed.header),
        }
    }

    pub fn signed_header(&self, item: usize) -> Option<&SignedHeader> {
        match self {
            Self::Decrypt(headers) => headers.get(item),
            Self::DecryptRanges(ranges) => ranges.get(item).map(|(batch, _)| batch),
            Self::Grant(grant) => grant.batch().filter(|_| item == 0),
            Self::Encrypt { .. } | Self::Sign { .. } => None,
        }
    }

    pub fn range(&self, item: usize) -> Option<&RangeAsk> {
        match self {
            Self::DecryptRanges(ranges) => ranges.get(item).map(|(_, range)| range),
            _ => None,
        }
    }

    pub fn headers(&self) -> impl Iterator<Item = &Header> {
        (0..).map_while(|item| self.header(item))
    }
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Request {
    /// Its hash. Shares of different epochs never combine.
    pub epoch: Hash,
    pub ask: Ask,
}
