//! What a holder can propose, and what each change does to a group.

use std::io::{self, Read};

use borsh::{BorshDeserialize, BorshSerialize};
use curve25519_dalek::RistrettoPoint;
use group::Group;

use super::epoch::{
    Charter, Epoch, MAX_KEYS, MAX_MEMBERS, MAX_NAME_BYTES, Member, RecoveryKey, Role, check_name,
};
use crate::encoding::{read_at_most, read_text_at_most};
use crate::identity::DeviceId;
use crate::keys::{KeyCommitment, KeyId, Scheme};
use crate::transcript::{Hash, Transcript};
use crate::{Code, Result, ensure};

#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Change {
    /// Gives epoch 0 its keys.
    Found(#[borsh(deserialize_with = "read_at_most::<MAX_KEYS, _, _>")] Vec<NewKey>),
    /// New shares for the same roster. The only change that needs no approval.
    Refresh,
    /// Adding a present member changes its role.
    Reshare {
        #[borsh(deserialize_with = "read_at_most::<MAX_MEMBERS, _, _>")]
        add: Vec<Member>,
        #[borsh(deserialize_with = "read_at_most::<MAX_MEMBERS, _, _>")]
        remove: Vec<DeviceId>,
        threshold: Option<u32>,
    },
    AddKey(NewKey),
    RotateKey {
        scheme: Scheme,
        #[borsh(deserialize_with = "read_text_at_most::<MAX_NAME_BYTES, _>")]
        name: String,
    },
    SetRecovery(RecoveryKey),
    /// Makes no epoch: each holder encrypts its shares to the recovery key.
    Backup,
}

#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct NewKey {
    pub scheme: Scheme,
    #[borsh(deserialize_with = "read_text_at_most::<MAX_NAME_BYTES, _>")]
    pub name: String,
    pub imported: bool,
    /// The commitment to a secret that the proposer alone deals. Otherwise the dealers make one.
    #[borsh(deserialize_with = "read_supplied")]
    pub supplied: Option<KeyCommitment>,
}

fn read_supplied<R: Read>(reader: &mut R) -> io::Result<Option<KeyCommitment>> {
    let is_supplied = bool::deserialize_reader(reader)?;
    is_supplied
        .then(|| KeyCommitment::read::<1, R>(reader))
        .transpose()
}

impl NewKey {
    pub fn generated(scheme: Scheme, name: &str) -> Self {
        Self {
            scheme,
            name: name.into(),
            imported: false,
            supplied: None,
        }
    }
}

/// One holder's request for one change to one epoch. This is what the others approve.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Motion {
    pub nonce: [u8; 16],
    pub proposer: DeviceId,
    pub parent: Hash,
    pub change: Change,
}

impl Motion {
    pub fn hash(&self) -> Hash {
        Transcript::new("quorate/motion").value(self).hash()
    }
}

impl Change {
    pub fn added(&self) -> &[Member] {
        match self {
            Self::Reshare { add, .. } => add,
            _ => &[],
        }
    }

    pub fn removed(&self) -> &[DeviceId] {
        match self {
            Self::Reshare { remove, .. } => remove,
            _ => &[],
        }
    }

    pub fn new_keys(&self) -> Vec<NewKey> {
        match self {
            Self::Found(keys) => keys.clone(),
            Self::AddKey(key) => vec![key.clone()],
            Self::RotateKey { scheme, name } => vec![NewKey::generated(*scheme, name)],
            _ => Vec::new(),
        }
    }

    /// Whether t approvals are all it takes, because it concerns only members without a share.
    pub(super) fn needs_no_shares(&self, parent: &Epoch, present: &Charter) -> bool {
        let Self::Reshare {
            add,
            remove,
            threshold,
        } = self
        else {
            return false;
        };
        let is_enrolment = |new: &Member| {
            new.role != Role::Holder
                && present
                    .member(&new.id)
                    .is_none_or(|old| old.role == new.role)
        };
        add.len() + remove.len() > 0
            && threshold.is_none_or(|threshold| threshold == present.threshold)
            && add.iter().all(is_enrolment)
            && remove
                .iter()
                .all(|device| parent.index_of(device).is_none())
    }

    /// The charter after this change. `charter` is the parent's, with any decrees folded in.
    pub(super) fn apply(&self, parent: &Epoch, mut charter: Charter) -> Result<Charter> {
        ensure!(
            matches!(self, Self::Found(_)) == (parent.number() == 0),
            InvalidInput,
            "A group is created once, before any other change."
        );
        match self {
            Self::Found(keys) => {
                ensure!(!keys.is_empty(), InvalidInput, "A group needs a key.");
                ensure!(
                    charter.restored || keys.iter().all(|key| key.supplied.is_none()),
                    InvalidInput,
                    "Only a restored group starts with keys that one device supplies."
                );
            }
            Self::Refresh => ensure!(
                charter.roster() == *parent.roster(),
                Denied,
                "A holder has been revoked. Finish removing it with reshare()."
            ),
            Self::Reshare {
                add,
                remove,
                threshold,
            } => {
                reshape(&mut charter, add, remove)?;
                charter.threshold = threshold.unwrap_or(charter.threshold);
            }
            Self::AddKey(key) => {
                ensure!(
                    parent.current_key(key.scheme, &key.name).is_none(),
                    InvalidInput,
                    "The group already has a key of that scheme and name."
                );
                ensure!(
                    key.imported == key.supplied.is_some(),
                    InvalidInput,
                    "A key that one device supplies is an import."
                );
            }
            Self::RotateKey { scheme, name } => ensure!(
                parent.current_key(*scheme, name).is_some(),
                InvalidInput,
                "The group has no key of that scheme and name."
            ),
            Self::SetRecovery(key) => {
                ensure!(
                    key.0 != RistrettoPoint::identity(),
                    InvalidInput,
                    "That recovery key is no secret."
                );
                charter.recovery = Some(*key);
            }
            Self::Backup => {
                ensure!(
                    charter.recovery.is_some(),
                    InvalidInput,
                    "The group has no recovery key. Call setRecovery() first."
                );
                ensure!(
                    charter.roster() == *parent.roster(),
                    Denied,
                    "A holder has been revoked. Finish removing it with reshare() before a backup."
                );
            }
        }
        let new_keys = self.new_keys();
        charter.validate(parent.keys().len() + new_keys.len())?;
        new_keys
            .iter()
            .try_for_each(|key| check_new_key(key, parent))?;
        Ok(charter)
    }
}

pub(super) fn reshape(charter: &mut Charter, add: &[Member], remove: &[DeviceId]) -> Result<()> {
    ensure!(
        add.len().max(remove.len()) <= MAX_MEMBERS,
        LimitExceeded,
        "A group has at most {MAX_MEMBERS} members."
    );
    for device in remove {
        if charter.member(device).is_none() && !charter.revoked.contains(device) {
            let error = Code::InvalidInput.because("A device to remove is not a member.");
            return Err(error.naming(*device));
        }
        charter.revoke(device);
    }
    for (position, member) in add.iter().enumerate() {
        if add[..position].iter().any(|other| other.id == member.id) {
            return Err(Code::InvalidInput
                .because("A device is listed twice.")
                .naming(member.id));
        }
        charter.admit(member);
    }
    Ok(())
}

fn check_new_key(key: &NewKey, parent: &Epoch) -> Result<()> {
    ensure!(!key.name.is_empty(), InvalidInput, "A key needs a name.");
    check_name(&key.name)?;
    if let Some(commitment) = &key.supplied {
        commitment.check(key.scheme, 1)?;
        ensure!(
            parent.key(&KeyId::of(key.scheme, commitment)).is_none(),
            InvalidInput,
            "The group already holds that key."
        );
    }
    Ok(())
}
