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
use quorate_threshold::{Code, Result};

use crate::input::InputId;
use crate::{VERSION, after_version};

/// A hash of a question and its inputs.
pub type QueryId = [u8; 32];
type Author = (KeyId, DeviceId);

/// Stands for the query of an input that two have claimed, which is then of no use to either.
const CONTESTED: QueryId = [0; 32];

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

impl Register {
    pub fn load(&mut self, record: &[u8]) -> Result<()> {
        self.note(read(record, Code::Storage)?);
        Ok(())
    }

    /// Takes in entries. Gives the record to store, if any of them is news.
    pub(crate) fn note(&mut self, mut entries: Vec<Entry>) -> Option<Vec<u8>> {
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
        (!entries.is_empty()).then(|| encode(&(VERSION, entries)))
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

    /// Learns from a record of `from`, which is one of the present `holders`.
    pub fn adopt(
        &mut self,
        from: DeviceId,
        record: &[u8],
        holders: &[DeviceId],
        threshold: usize,
    ) -> Result<Option<Vec<u8>>> {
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
        let entries = entries.collect();
        Ok(self.note(entries))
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
