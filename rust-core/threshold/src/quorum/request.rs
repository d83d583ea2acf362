//! A request, the rules that it must meet, and the parts into which both sides cut it.

use std::ops::Range;

use borsh::{BorshDeserialize, BorshSerialize};

use super::bases::{Bases, Pairings};
use super::function::Function;
use super::proven::Proven;
use super::signing::Signing;
use super::tickets::Freshness;
use crate::batch::{Position, Shape};
use crate::header::{Header, SignedHeader};
use crate::identity::DeviceId;
use crate::keys::{KeyId, Scheme};
use crate::membership::{AuthorStatus, Membership, Role};
use crate::transcript::Hash;
use crate::{Code, Result, ensure};

pub const MAX_ITEMS: usize = 100_000;
pub const MAX_REQUEST_BYTES: usize = 32 << 20;
pub const MAX_SIGNED_MESSAGE_BYTES: usize = 16 << 20;

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub enum Ask {
    Encrypt {
        freshness: Freshness,
        headers: Vec<Header>,
    },
    Decrypt {
        headers: Vec<SignedHeader>,
    },
    /// `records` are whole leaves, so that they are all that the answer opens.
    DecryptRange {
        batch: SignedHeader,
        records: Position,
    },
    Sign {
        key: KeyId,
        message: Vec<u8>,
    },
}

impl Ask {
    /// How many things the holder's policy is shown.
    pub fn item_count(&self) -> usize {
        match self {
            Self::Encrypt { headers, .. } => headers.len(),
            Self::Decrypt { headers } => headers.len(),
            Self::DecryptRange { .. } | Self::Sign { .. } => 1,
        }
    }

    pub fn header(&self, item: usize) -> Option<&Header> {
        match self {
            Self::Encrypt { headers, .. } => headers.get(item),
            _ => self.signed_headers().get(item).map(|signed| &signed.header),
        }
    }

    pub fn signed_headers(&self) -> &[SignedHeader] {
        match self {
            Self::Decrypt { headers } => headers,
            Self::DecryptRange { batch, .. } => std::slice::from_ref(batch),
            Self::Encrypt { .. } | Self::Sign { .. } => &[],
        }
    }

    fn headers(&self) -> impl Iterator<Item = &Header> {
        (0..).map_while(|item| self.header(item))
    }
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Request {
    /// Its hash. Shares of different epochs never combine.
    pub epoch: Hash,
    pub ask: Ask,
}

/// Fails unless a header is of this group, and by a device that could have written it.
fn check_origin(membership: &Membership, header: &Header) -> Result<()> {
    let key = membership.epoch().key(&header.key);
    ensure!(
        key.is_some_and(|key| key.scheme == header.scheme),
        InvalidCiphertext,
        "This ciphertext is another group's, or is damaged: this group does not have its key."
    );
    if membership.author_status(&header.author) == AuthorStatus::Unknown {
        let message = "This ciphertext's author has never had the right to encrypt in this group.";
        return Err(Code::InvalidCiphertext
            .because(message)
            .naming(header.author));
    }
    Ok(())
}

/// Fails unless each header was signed by its author, and is of this group.
pub fn check_authentic<'a>(
    membership: &Membership,
    headers: impl Iterator<Item = &'a SignedHeader> + Clone,
) -> Result<()> {
    SignedHeader::verify_all(headers.clone())?;
    headers
        .into_iter()
        .try_for_each(|signed| check_origin(membership, &signed.header))
}

/// Some consecutive results, all under one key.
pub struct Part {
    pub key: KeyId,
    pub results: Range<usize>,
}

pub struct Plan {
    pub request: Request,
    pub parts: Vec<Part>,
    requester: DeviceId,
    /// For a range of a batch, the nodes whose pads are asked for.
    cover: Vec<Position>,
}

impl Plan {
    /// Applies every rule but freshness and authors' signatures. A requester holds itself to them too.
    pub fn new(membership: &Membership, requester: DeviceId, request: Request) -> Result<Self> {
        let mut plan = Self {
            request,
            parts: Vec::new(),
            requester,
            cover: Vec::new(),
        };
        plan.check_standing(membership)?;
        plan.check_items(membership)?;
        plan.cut(membership.epoch().threshold())?;
        Ok(plan)
    }

    /// The rules that can stop holding while a request waits, and so are checked for each part.
    pub fn check_standing(&self, membership: &Membership) -> Result<()> {
        let denied =
            |message: &'static str| Err(Code::Denied.because(message).naming(self.requester));
        let role = membership.role_of(&self.requester);
        if role.is_none() && membership.is_revoked(&self.requester) {
            return denied("The requesting device has been removed from this group.");
        }
        ensure!(
            self.request.epoch == membership.epoch().hash(),
            Stale,
            "The devices are in different epochs."
        );
        match (role, &self.request.ask) {
            (None, _) => denied("The requesting device is not a member of this group."),
            (Some(Role::Holder), _)
            | (Some(Role::Writer), Ask::Encrypt { .. })
            | (Some(Role::Reader), Ask::Decrypt { .. } | Ask::DecryptRange { .. }) => Ok(()),
            (Some(Role::Writer), _) => {
                denied("The requesting device is a writer, which may only encrypt.")
            }
            (Some(Role::Reader), _) => {
                denied("The requesting device is a reader, which may only ask to decrypt.")
            }
        }
    }

    fn check_items(&self, membership: &Membership) -> Result<()> {
        let ask = &self.request.ask;
        check_item_count(ask.item_count())?;
        ensure!(
            ask.item_count() > 0,
            InvalidInput,
            "A request needs at least one item."
        );
        match ask {
            Ask::Encrypt { freshness, headers } => {
                let freshness = freshness.hash();
                for header in headers {
                    ensure!(
                        header.author == self.requester,
                        Denied,
                        "A device may encrypt only in its own name."
                    );
                    ensure!(
                        header.freshness == freshness,
                        Denied,
                        "A header does not commit to its request's tickets."
                    );
                    membership.may_encrypt_under(&header.key, &header.author)?;
                }
            }
            Ask::Decrypt { headers } => {
                let has_batch = headers.iter().any(|signed| signed.header.batch.is_some());
                ensure!(
                    !has_batch,
                    InvalidCiphertext,
                    "A batch is opened by range, never by its whole key."
                );
            }
            Ask::DecryptRange { .. } => {}
            Ask::Sign { key, message } => {
                let scheme = membership.epoch().key(key).map(|key| key.scheme);
                ensure!(
                    scheme == Some(Scheme::Bls),
                    InvalidInput,
                    "This group has no such signing key."
                );
                check_signed_length(message.len())?;
            }
        }
        ask.headers()
            .try_for_each(|header| check_origin(membership, header))
    }

    /// Parts shrink as the threshold grows, since combining one costs in proportion to both.
    fn cut(&mut self, threshold: usize) -> Result<()> {
        let parts = &mut self.parts;
        let mut add = |key: KeyId, most: usize| match parts.last_mut() {
            Some(last) if last.key == key && last.results.len() < most => last.results.end += 1,
            last => {
                let start = last.map_or(0, |last| last.results.end);
                parts.push(Part {
                    key,
                    results: start..start + 1,
                });
            }
        };
        match &self.request.ask {
            Ask::Sign { key, .. } => add(*key, 1),
            Ask::DecryptRange { batch, records } => {
                let shape = Shape::of(&batch.header)?;
                let leaves = shape.leaves_holding(*records)?;
                ensure!(
                    shape.records_in(leaves.clone()) == *records,
                    Denied,
                    "A range may not split a leaf."
                );
                self.cover = shape
                    .cover(&leaves)
                    .into_iter()
                    .map(|node| shape.position(node))
                    .collect();
                self.cover
                    .iter()
                    .for_each(|_| add(batch.header.key, (24 / threshold).max(1)));
            }
            ask => {
                for header in ask.headers() {
                    add(
                        header.key,
                        if header.batch.is_some() {
                            1
                        } else {
                            (256 / threshold).max(1)
                        },
                    );
                }
            }
        }
        Ok(())
    }

    pub fn part(&self, number: usize) -> Result<&Part> {
        self.parts
            .get(number)
            .ok_or(Code::InvalidMessage.because("A request has no such part."))
    }

    /// Each side hashes the inputs to the group itself, and takes no base from the other.
    pub fn function(&self, part: &Part) -> Box<dyn Function> {
        let results = part.results.clone();
        match &self.request.ask {
            Ask::Sign { message, .. } => Box::new(Signing::new(message)),
            Ask::DecryptRange { batch, .. } => Box::new(Proven::new(Pairings::new(
                &batch.header.hash(),
                &self.cover[results],
            ))),
            ask => {
                let headers: Vec<&Header> = results.filter_map(|item| ask.header(item)).collect();
                match headers[0].batch {
                    Some(_) => Box::new(Proven::new(Bases::of_batch(headers[0]))),
                    None => Box::new(Proven::new(Bases::of_messages(&headers))),
                }
            }
        }
    }
}

fn check_item_count(count: usize) -> Result<()> {
    ensure!(
        count <= MAX_ITEMS,
        LimitExceeded,
        "One call takes at most {MAX_ITEMS} items, not {count}. Split the list."
    );
    Ok(())
}

fn check_signed_length(length: usize) -> Result<()> {
    ensure!(
        length <= MAX_SIGNED_MESSAGE_BYTES,
        LimitExceeded,
        "Every holder is sent the message that it signs, so one has at most 16 MiB. Sign a hash of this one."
    );
    Ok(())
}
