//! The rules that a request must meet, and the parts into which both sides cut it.

use std::ops::Range;

use super::endorsing::Endorsing;
use super::function::Function;
use super::hise::NodeKeys;
use super::proven::Proven;
use super::request::{Ask, MAX_ITEMS, MAX_NODES, MAX_SIGNED_MESSAGE_BYTES, RangeAsk, Request};
use super::signing::Signing;
use crate::batch::{Place, Shape};
use crate::dprf::bases::{Bases, Pairings};
use crate::header::{Header, SignedHeader};
use crate::identity::DeviceId;
use crate::keys::{KeyId, Scheme};
use crate::layout::Layout;
use crate::membership::{AuthorStatus, Membership, Role};
use crate::{Code, Result, ensure};

/// Fails unless a header is of this group, and by a device that could have written it.
fn check_origin(membership: &Membership, header: &Header) -> Result<()> {
    let has = |id, scheme| {
        membership
            .epoch()
            .key(id)
            .is_some_and(|key| key.scheme == scheme)
    };
    ensure!(
        has(&header.key, header.scheme)
            && !matches!(&header.layout, Layout::HiseBatch(_, id) if !has(id, Scheme::HiseNodes)),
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
    /// The first item that it concerns.
    pub item: usize,
    pub results: Range<usize>,
}

pub struct Plan {
    pub request: Request,
    pub parts: Vec<Part>,
    requester: DeviceId,
    /// For ranges of batches, the nodes that are asked for.
    cover: Vec<Place>,
}

impl Plan {
    /// Applies every rule but freshness and authors' signatures. A requester holds itself to them too.
    /// `permit` has its say before anything is allocated.
    pub fn new(
        membership: &Membership,
        requester: DeviceId,
        request: Request,
        permit: impl FnOnce(&Ask) -> Result<()>,
    ) -> Result<Self> {
        let mut plan = Self {
            request,
            parts: Vec::new(),
            requester,
            cover: Vec::new(),
        };
        plan.check_standing(membership)?;
        plan.check_items(membership)?;
        permit(&plan.request.ask)?;
        plan.cut(membership)?;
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
            | (Some(Role::Reader), Ask::Decrypt(_) | Ask::DecryptRanges(_)) => Ok(()),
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
                    if let Layout::HiseBatch(_, node_key) = &header.layout {
                        membership.may_encrypt_under(node_key, &header.author)?;
                    }
                }
            }
            Ask::Decrypt(headers) => {
                let has_batch = headers
                    .iter()
                    .any(|signed| signed.header.layout.batch().is_some());
                ensure!(
                    !has_batch,
                    InvalidCiphertext,
                    "A batch is opened by range, never by its whole key."
                );
            }
            Ask::DecryptRanges(_) => {}
            Ask::Grant(grant) => grant.check(membership)?,
            Ask::Sign { key, message } => {
                let scheme = membership.epoch().key(key).map(|key| key.scheme);
                ensure!(
                    scheme == Some(Scheme::Bls),
                    InvalidInput,
                    "This group has no such signing key."
                );
                membership.may_sign_with(key)?;
                check_signed_length(message.len())?;
            }
        }
        ask.headers()
            .try_for_each(|header| check_origin(membership, header))
    }

    /// Parts shrink as the threshold grows, since combining one costs in proportion to both.
    fn cut(&mut self, membership: &Membership) -> Result<()> {
        let (parts, epoch) = (&mut self.parts, membership.epoch());
        let share_of = |budget: usize| (budget / epoch.threshold()).max(1);
        let mut add = |key: KeyId, item: usize, count: usize| {
            let start = parts.last().map_or(0, |last: &Part| last.results.end);
            parts.push(Part {
                key,
                item,
                results: start..start + count,
            });
        };
        match &self.request.ask {
            Ask::Sign { key, .. } => add(*key, 0, 1),
            // Any key tells who the holders are.
            Ask::Grant(_) => epoch
                .keys()
                .iter()
                .take(1)
                .for_each(|key| add(key.id, 0, 1)),
            Ask::DecryptRanges(ranges) => {
                self.cover.reserve_exact(count_nodes(ranges)?);
                for (item, (batch, range)) in ranges.iter().enumerate() {
                    let start = self.cover.len();
                    self.cover.extend(places_of(&batch.header, range)?);
                    self.cover[start..]
                        .chunks(share_of(24))
                        .for_each(|chunk| add(batch.header.key, item, chunk.len()));
                }
            }
            ask => {
                let (headers, mut item): (Vec<&Header>, _) = (ask.headers().collect(), 0);
                let share_a_proof =
                    |a: &&Header, b: &&Header| a.key == b.key && a.scheme == Scheme::Dise;
                for chunk in headers
                    .chunk_by(share_a_proof)
                    .flat_map(|run| run.chunks(share_of(256)))
                {
                    add(chunk[0].key, item, chunk.len());
                    item += chunk.len();
                }
            }
        }
        Ok(())
    }

    pub fn overhead(&self) -> usize {
        self.cover.capacity() * size_of::<Place>() + self.parts.capacity() * size_of::<Part>()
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
            Ask::Grant(grant) => Box::new(Endorsing::new(grant)),
            Ask::DecryptRanges(ranges) => {
                let (header, places) = (&ranges[part.item].0.header, &self.cover[results]);
                match header.layout {
                    Layout::HiseBatch(_, node_key) => {
                        Box::new(NodeKeys::new(&header.hash(), node_key, places))
                    }
                    _ => Box::new(Proven::new(Pairings::new(&header.hash(), places))),
                }
            }
            ask => {
                let headers: Vec<&Header> = results.filter_map(|item| ask.header(item)).collect();
                match headers[0].scheme {
                    Scheme::Dise => Box::new(Proven::new(Bases::of_messages(&headers))),
                    Scheme::Hise => Box::new(Proven::new(Bases::of_hise_batch(headers[0]))),
                    _ => Box::new(Proven::new(Bases::of_batch(headers[0]))),
                }
            }
        }
    }
}

/// The nodes that open a range. A holder works them out itself.
fn places_of(header: &Header, range: &RangeAsk) -> Result<impl Iterator<Item = Place>> {
    let shape = Shape::of(header)?;
    let leaves = shape.leaves_holding(range.records)?;
    ensure!(
        shape.records_in(leaves.clone()) == range.records,
        Denied,
        "A range may not split a leaf."
    );
    let cover = shape.cover(leaves);
    let timed = if matches!(header.layout, Layout::LogBatch(..)) {
        cover.clone().count()
    } else {
        0
    };
    ensure!(
        range.times.len() == timed,
        InvalidMessage,
        "A log's nodes are asked for with their times, and no others are."
    );
    Ok(cover.enumerate().map(move |(at, node)| Place {
        records: shape.position(node),
        times: range.times.get(at).copied(),
    }))
}

/// A few bytes can ask for a million nodes, so they are counted before any is kept.
fn count_nodes(ranges: &[(SignedHeader, RangeAsk)]) -> Result<usize> {
    ranges.iter().try_fold(0, |before, (batch, range)| {
        let count = before + places_of(&batch.header, range)?.count();
        ensure!(
            count <= MAX_NODES,
            LimitExceeded,
            "One request opens at most {MAX_NODES} nodes."
        );
        Ok(count)
    })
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
