//! Revocations and enrolments. They need t holders' signatures and no new shares (rules 5 and 7).
//!
//! A device stores only the decrees that it approved or that bind it, so no minority can fill its
//! disk. A vote counts under one roster. Holders vote for whatever binds them, and again under each
//! new roster, so a decree stays provable when its first voters leave.

use borsh::{BorshDeserialize, BorshSerialize};

use super::epoch::{Charter, Epoch, Member};
use crate::identity::{DeviceId, Signature};
use crate::sorted::SortedMap;
use crate::transcript::Transcript;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub enum Decree {
    Revoke(DeviceId),
    Enrol(Member),
}

pub type Votes = SortedMap<DeviceId, Signature>;

#[derive(Clone, Default, BorshSerialize, BorshDeserialize)]
pub struct Support {
    /// Set for good once t holders have voted.
    pub binds: bool,
    pub votes: Votes,
}

impl Decree {
    pub fn statement(&self, epoch: &Epoch) -> Transcript {
        let mut statement = Transcript::new("quorate/decree");
        statement
            .value(&epoch.group_id())
            .value(epoch.roster())
            .value(self);
        statement
    }

    pub fn is_part_of(&self, charter: &Charter) -> bool {
        match self {
            Self::Revoke(device) => charter.revoked.contains(device),
            Self::Enrol(member) => {
                charter.knows(&member.id)
                    && (!member.role.may_encrypt() || charter.authors.contains(&member.id))
            }
        }
    }
}

/// The charter with the decrees written into it.
pub fn fold<'a>(charter: &Charter, decrees: impl IntoIterator<Item = &'a Decree>) -> Charter {
    let mut charter = charter.clone();
    for decree in decrees {
        match decree {
            Decree::Revoke(device) => charter.revoke(device),
            Decree::Enrol(member) if !charter.knows(&member.id) => charter.admit(member),
            // It may have written something before it was revoked or given another role.
            Decree::Enrol(member) if member.role.may_encrypt() => {
                _ = charter.authors.insert(member.id)
            }
            Decree::Enrol(_) => {}
        }
    }
    charter
}
