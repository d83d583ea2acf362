//! What the rest of the library may ask of a membership. Every answer comes from durable state.

use super::change::Change;
use super::decree::Decree;
use super::epoch::{Charter, Epoch, Member, Role};
use super::message::Standing;
use super::progress::Need;
use super::state::Pending;
use super::{Membership, Millis};
use crate::identity::DeviceId;
use crate::keys::{Key, KeyId, KeyShare};
use crate::sorted::SortedSet;
use crate::{Code, Error, Result, ensure};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AuthorStatus {
    /// A present or former member with the right to encrypt.
    Known,
    Unknown,
    /// Unknown, but this group was restored from a backup that may be older than the author.
    UnknownSinceRestore,
}

/// A change that has begun and not committed.
pub struct PendingChange<'a> {
    pub proposer: DeviceId,
    /// Known only to the proposer.
    pub change: Option<&'a Change>,
    pub is_refresh: bool,
    pub next: Charter,
    /// Only the proposer knows who has answered. Any other device waits for the proposer.
    pub waiting_for: Vec<(DeviceId, Need)>,
    /// Those among them that are asking a person.
    pub deciding: Vec<DeviceId>,
    /// Whether it goes on when its caller gives up.
    pub must_go_on: bool,
}

impl Membership {
    pub fn me(&self) -> DeviceId {
        self.state.me
    }

    pub(crate) fn device_key(&self) -> &crate::identity::DeviceKey {
        &self.key
    }

    pub fn epoch(&self) -> &Epoch {
        &self.state.epoch
    }

    pub fn standing(&self) -> Standing {
        self.state.standing_of(&self.me())
    }

    /// A device that knows it has been revoked keeps its shares until the commit, but uses none.
    pub fn share(&self, key: &KeyId) -> Option<&KeyShare> {
        let position = self.epoch().keys().iter().position(|k| k.id == *key)?;
        self.state
            .shares
            .get(position)
            .filter(|_| self.standing() == Standing::Member)
    }

    /// `None` for strangers and for revoked devices.
    pub fn role_of(&self, device: &DeviceId) -> Option<Role> {
        let member = self
            .state
            .member(device)
            .filter(|_| self.standing() == Standing::Member);
        member.map(|member| member.role)
    }

    pub fn is_revoked(&self, device: &DeviceId) -> bool {
        self.state.is_revoked(device)
    }

    /// Everyone who has not been revoked.
    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.state.members()
    }

    /// Members that this device has revoked and that the epoch still lists, and whether that binds everyone.
    pub fn revocations(&self) -> impl Iterator<Item = (&Member, bool)> {
        let listed = self
            .epoch()
            .charter()
            .members
            .iter()
            .chain(self.state.enrolled());
        let revoked = listed.filter(|member| self.is_revoked(&member.id));
        let is_open = |member: &&Member| {
            !self.state.is_removed(&member.id) || self.epoch().index_of(&member.id).is_some()
        };
        revoked
            .filter(is_open)
            .map(|member| (member, self.state.is_removed(&member.id)))
    }

    pub fn author_status(&self, device: &DeviceId) -> AuthorStatus {
        let charter = self.epoch().charter();
        let is_enrolled = || {
            self.state
                .enrolled()
                .any(|member| member.id == *device && member.role.may_encrypt())
        };
        match charter.authors.contains(device) || is_enrolled() {
            true => AuthorStatus::Known,
            false if charter.restored => AuthorStatus::UnknownSinceRestore,
            false => AuthorStatus::Unknown,
        }
    }

    /// The keys to show and hand out: those that no transcript signed by this device would drop.
    pub fn lasting_keys(&self) -> impl Iterator<Item = &Key> {
        let keys = self.epoch().keys().iter();
        keys.filter(|key| self.state.is_lasting(&key.id))
    }

    /// Refuses while a transcript that this device signed could still commit without that key.
    pub fn may_sign_with(&self, key: &KeyId) -> Result<()> {
        ensure!(
            self.state.is_lasting(key),
            Stale,
            "An unfinished change could still drop that key. Finish it, or call refresh()."
        );
        Ok(())
    }

    /// Refuses while a transcript that this device signed could still commit without that key or author.
    pub fn may_encrypt_under(&self, key: &KeyId, author: &DeviceId) -> Result<()> {
        if !self.role_of(author).is_some_and(Role::may_encrypt) {
            return Err(Code::Denied
                .because("That device has no right to encrypt in this group.")
                .naming(*author));
        }
        ensure!(
            self.epoch().key(key).is_some(),
            Stale,
            "This device does not know that key yet."
        );
        let is_enrolled = || {
            let mut decrees = self.state.decrees.iter();
            decrees.any(|(decree, support)| {
                matches!(decree, Decree::Enrol(member) if member.id == *author)
                    && self.state.suffice(&support.votes)
            })
        };
        let keeps_both = |pending: &Pending| {
            let keeps_votes = || pending.epoch.roster() == self.epoch().roster() && is_enrolled();
            pending.epoch.key(key).is_some()
                && (pending.epoch.charter().authors.contains(author) || keeps_votes())
        };
        ensure!(
            self.state.pending.iter().all(keeps_both),
            Stale,
            "An unfinished change could still drop that key or author, and the data with it. Finish it, or call refresh()."
        );
        Ok(())
    }

    /// How long to hold a request back, on a device that has just woken and may have missed a revocation.
    pub fn wait_before_serving(&self, requester: &DeviceId, now: Millis) -> Millis {
        self.memory.wait_before_serving(&self.state, requester, now)
    }

    /// The devices to keep a connection to.
    pub fn contacts(&self) -> SortedSet<DeviceId> {
        self.state.contacts()
    }

    /// The contacts that have not yet said that they are where this device is.
    pub fn lagging(&self) -> impl Iterator<Item = DeviceId> {
        self.contacts().into_iter().filter(|device| {
            let heard = self
                .memory
                .heard
                .get(device)
                .filter(|position| position.number >= self.epoch().number());
            heard.is_none_or(|position| position.standing != self.state.standing_of(device))
        })
    }

    /// Whether this device has left the group holding a certificate that no holder has confirmed.
    pub fn holds_only_certificate(&self) -> bool {
        self.epoch()
            .holders()
            .iter()
            .all(|holder| self.state.untold.contains(holder))
    }

    pub fn pending_change(&self) -> Option<PendingChange<'_>> {
        let (state, progress) = (&self.state, &self.memory.progress);
        if let Some(job) = &state.job {
            return Some(PendingChange {
                proposer: self.me(),
                change: Some(&job.goal),
                is_refresh: job.goal == Change::Refresh,
                next: state
                    .review(&job.motion.change)
                    .unwrap_or_else(|_| state.present_charter()),
                waiting_for: progress.needs(state, job).into_iter().collect(),
                deciding: progress
                    .deciding
                    .iter()
                    .copied()
                    .filter(|_| job.signing.is_none())
                    .collect(),
                must_go_on: job.must_go_on(state),
            });
        }
        let pending = state
            .pending
            .iter()
            .rfind(|pending| !pending.is_abandoned)?;
        Some(PendingChange {
            proposer: pending.proposer,
            change: None,
            is_refresh: pending.is_refresh,
            next: pending.epoch.charter().clone(),
            waiting_for: vec![(pending.proposer, Need::Signature)],
            deciding: Vec::new(),
            must_go_on: true,
        })
    }

    /// Whether a backup that this device took part in, under the present recovery key, has the key.
    pub fn is_backed_up(&self, key: &KeyId) -> bool {
        self.state.backed_up.contains(key)
    }

    /// The last misdeed of each device since this one started. Each error names its device.
    pub fn faults(&self) -> impl Iterator<Item = &Error> {
        self.memory.faults.values()
    }

    /// Who brought this device in, once it has accepted.
    pub fn sponsor(&self) -> Option<DeviceId> {
        self.state.sponsor
    }

    /// Whether forgetting this group could cost anyone a share.
    pub fn is_relied_on(&self) -> bool {
        self.standing() != Standing::Candidate && self.sponsor().is_some()
            || !self.state.pending.is_empty()
            || self.state.job.is_some()
    }

    /// Whether it came to nothing: an offer that was refused or withdrawn, or a creation that failed.
    pub fn is_void(&self) -> bool {
        let is_prompting = self
            .memory
            .guests
            .values()
            .any(|guest| guest.prompt.is_some());
        !self.is_relied_on() && self.state.approved.is_empty() && !is_prompting
    }
}
