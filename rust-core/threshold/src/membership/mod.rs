//! One device's state in one group.

mod epoch;

pub use epoch::*;

use crate::identity::DeviceId;
use crate::keys::{KeyId, KeyShare};
use crate::{Result, ensure};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AuthorStatus {
    /// A present or former member with the right to encrypt.
    Known,
    Unknown,
    /// Unknown, but this group was restored from a backup that may be older than the author.
    UnknownSinceRestore,
}

#[derive(Clone)]
pub struct Membership {
    me: DeviceId,
    epoch: Epoch,
    shares: Vec<KeyShare>,
}

impl Membership {
    pub fn me(&self) -> DeviceId {
        self.me
    }

    pub fn epoch(&self) -> &Epoch {
        &self.epoch
    }

    pub fn share(&self, key: &KeyId) -> Option<&KeyShare> {
        self.shares
            .get(self.epoch.keys().iter().position(|k| k.id == *key)?)
    }

    pub fn role_of(&self, device: &DeviceId) -> Option<Role> {
        self.epoch.charter.member(device).map(|member| member.role)
    }

    pub fn author_status(&self, device: &DeviceId) -> AuthorStatus {
        match self.epoch.charter.authors.contains(device) {
            true => AuthorStatus::Known,
            false if self.epoch.charter.restored => AuthorStatus::UnknownSinceRestore,
            false => AuthorStatus::Unknown,
        }
    }

    pub fn may_encrypt_under(&self, key: &KeyId, author: &DeviceId) -> Result<()> {
        ensure!(
            self.epoch.key(key).is_some(),
            Stale,
            "This device does not know that key."
        );
        ensure!(
            self.role_of(author).is_some_and(Role::may_encrypt),
            Denied,
            "That device may not encrypt."
        );
        Ok(())
    }
}
