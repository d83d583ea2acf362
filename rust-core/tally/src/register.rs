//! What a holder remembers of a group's tallies: which inputs are used, and which authors it trusts.
//!
//! It only grows, by records that the holder stores in order. Holders copy each other's records, so
//! that newcomers and sleepers learn the past. Whatever makes a holder stricter is taken on one
//! holder's word. An enrolment takes t.

use std::collections::{BTreeMap, BTreeSet};

use borsh::{BorshDeserialize, BorshSerialize};
use quorate_threshold::encoding::{decode, encode};
use quorate_threshold::identity::DeviceId;
use quorate_threshold::keys::KeyId;
use quorate_threshold::{Code, Result, ensure};

use crate::input::InputId;
use crate::{VERSION, after_version};

/// A hash of a question and its inputs.
pub type QueryId = [u8; 32];
type Author = (KeyId, DeviceId);

/// Stands for the query of an input that two have claimed, which is then of no use to either.
const CONTESTED: QueryId = [0; 32];
/// The version, and the number of entries.
const HEADER_BYTES: usize = 1 + 4;
/// The largest that a holder writes: one `Used`, with the 65,536 inputs of the largest query.
pub(crate) const MAX_RECORD_BYTES: usize = HEADER_BYTES + 1 + 32 + 4 + 16 * 65_536;

#[derive(BorshSerialize, BorshDeserialize)]
pub enum Entry {
    /// Until the query is answered it may be tried again, since its answer would be the same.
    Used(QueryId, Vec<InputId>),
    Answered(QueryId),
    Enrolled(Author),
    Revoked(Author),
    /// That holder has enrolled the author.
    Vouched(Author, DeviceId),
}

#[derive(Clone, Default)]
pub struct Register {
    used: BTreeMap<InputId, QueryId>,
    answered: BTreeSet<QueryId>,
    enrolled: BTreeSet<Author>,
    revoked: BTreeSet<Author>,
    vouchers: BTreeMap<Author, BTreeSet<DeviceId>>,
}

fn read(record: &[u8], code: Code) -> Result<Vec<Entry>> {
    let what = "A tally's record";
    decode(after_version(record, code, what)?, code, what)
}

/// Records that the next holder will accept. Each entry came in such a record, so it fits in one.
fn split(entries: &[Entry]) -> Vec<Vec<u8>> {
    let (mut records, mut start, mut bytes) = (Vec::new(), 0, HEADER_BYTES);
    for (at, entry) in entries.iter().enumerate() {
        let length = encode(entry).len();
        if bytes + length > MAX_RECORD_BYTES {
            records.push(encode(&(VERSION, &entries[start..at])));
            (start, bytes) = (at, HEADER_BYTES);
        }
        bytes += length;
    }
    if start < entries.len() {
        records.push(encode(&(VERSION, &entries[start..])));
    }
    records
}

impl Register {
    pub fn load(&mut self, record: &[u8]) -> Result<()> {
        self.take_in(read(record, Code::Storage)?);
        Ok(())
    }

    /// Takes in entries. Gives the record to store, if any of them is news.
    pub(crate) fn note(&mut self, entries: Vec<Entry>) -> Option<Vec<u8>> {
        let news = self.take_in(entries);
        (!news.is_empty()).then(|| encode(&(VERSION, news)))
    }

    /// Gives what was news.
    fn take_in(&mut self, mut entries: Vec<Entry>) -> Vec<Entry> {
        entries.retain_mut(|entry| match entry {
            Entry::Used(query, inputs) => {
                inputs.retain(|input| self.spend(*input, query));
                !inputs.is_empty()
            }
            Entry::Answered(query) => self.answered.insert(*query),
            Entry::Enrolled(author) => self.enrolled.insert(*author),
            Entry::Revoked(author) => self.revoked.insert(*author),
            Entry::Vouched(author, holder) => {
                !self.enrolled.contains(author)
                    && self.vouchers.entry(*author).or_default().insert(*holder)
            }
        });
        entries
    }

    /// Whether taking it in would change nothing.
    fn knows(&self, entry: &Entry) -> bool {
        match entry {
            Entry::Used(query, inputs) => inputs.iter().all(|input| {
                let owner = self.used.get(input);
                owner == Some(query) || owner == Some(&CONTESTED)
            }),
            Entry::Answered(query) => self.answered.contains(query),
            Entry::Enrolled(author) => self.is_enrolled(author),
            Entry::Revoked(author) => self.is_revoked(author),
            Entry::Vouched(author, holder) => {
                let vouchers = self.vouchers.get(author);
                self.is_enrolled(author) || vouchers.is_some_and(|ids| ids.contains(holder))
            }
        }
    }

    /// Returns whether that changed anything.
    fn spend(&mut self, input: InputId, query: &QueryId) -> bool {
        let before = self.used.get(&input).copied();
        let after = match before {
            Some(other) if other != *query => CONTESTED,
            _ => *query,
        };
        self.used.insert(input, after);
        before != Some(after)
    }

    /// Learns from a record of `from`, which is one of the present `holders`. Gives the
    /// records to store. Once `from` has no room left, only a record with no news passes.
    pub fn adopt(
        &mut self,
        from: DeviceId,
        record: &[u8],
        holders: &[DeviceId],
        threshold: usize,
        has_room: bool,
    ) -> Result<Vec<Vec<u8>>> {
        ensure!(
            record.len() <= MAX_RECORD_BYTES,
            InvalidMessage,
            "A tally's record is larger than any that a holder writes."
        );
        let weigh = |entry| match entry {
            Entry::Vouched(..) => None,
            Entry::Enrolled(author) => {
                let earlier = self.vouchers.get(&author).into_iter().flatten();
                let others = earlier.filter(|id| **id != from && holders.contains(id));
                Some(match others.count() + 1 >= threshold {
                    true => Entry::Enrolled(author),
                    false => Entry::Vouched(author, from),
                })
            }
            stricter => Some(stricter),
        };
        let entries = read(record, Code::InvalidMessage)?
            .into_iter()
            .filter_map(weigh);
        let entries = Vec::from_iter(entries);
        ensure!(
            has_room || entries.iter().all(|entry| self.knows(entry)),
            LimitExceeded,
            "Too many of a tally's records have come from one holder."
        );
        Ok(split(&self.take_in(entries)))
    }

    /// Notes that the requester has its answer, which ends the query's use of its inputs.
    pub fn close(&mut self, query: QueryId) -> Option<Vec<u8>> {
        self.note(vec![Entry::Answered(query)])
    }

    pub(crate) fn is_free_for(&self, input: &InputId, query: &QueryId) -> bool {
        let is_retry = |owner| owner == query && !self.answered.contains(query);
        self.used.get(input).is_none_or(is_retry)
    }

    pub(crate) fn is_enrolled(&self, author: &Author) -> bool {
        self.enrolled.contains(author)
    }

    pub(crate) fn is_revoked(&self, author: &Author) -> bool {
        self.revoked.contains(author)
    }
}
