//! What a device lends to the tally module, which is a separate program.
//!
//! A tally's key is one of its group's keys, so ceremonies and backups carry it whether or not
//! that module is loaded.

use borsh::{BorshDeserialize, BorshSerialize};
use curve25519_dalek::{RistrettoPoint, Scalar};

use crate::encoding::Point;
use crate::identity::DeviceId;
use crate::keys::{Key, KeyGroup, KeyId, Scheme};
use crate::membership::{Membership, Role, Roster};
use crate::transcript::{Hash, Transcript};
use crate::{Code, Result};

/// One tally key and its group, as a member sees them now.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct TallyKey {
    pub me: DeviceId,
    pub epoch: Hash,
    pub roster: Roster,
    /// Everyone who has not been revoked.
    pub members: Vec<(DeviceId, Role)>,
    pub revoked: Vec<DeviceId>,
    pub id: KeyId,
    pub scheme: Scheme,
    pub name: String,
    /// The commitment to the secret, which for ElGamal is the public key.
    pub commitment: Point<RistrettoPoint>,
}

fn find<'a>(membership: &'a Membership, id: &KeyId) -> Result<&'a Key> {
    let key = membership.epoch().key(id);
    key.filter(|key| matches!(key.scheme, Scheme::ElGamal | Scheme::RingLwe))
        .ok_or_else(|| Code::Stale.because("This device knows no tally with that key."))
}

impl TallyKey {
    pub fn of(membership: &Membership, id: &KeyId) -> Result<Self> {
        let (epoch, key) = (membership.epoch(), find(membership, id)?);
        let members = membership.members();
        let newly_revoked = membership.revocations().map(|(member, _)| member.id);
        let revoked = epoch.charter().revoked.iter().copied();
        Ok(Self {
            me: membership.me(),
            epoch: epoch.hash(),
            roster: epoch.roster().clone(),
            members: members.map(|member| (member.id, member.role)).collect(),
            revoked: revoked.chain(newly_revoked).collect(),
            id: key.id,
            scheme: key.scheme,
            name: key.name.clone(),
            commitment: Point(RistrettoPoint::commitment_of(key)?.at(0)),
        })
    }

    pub fn role_of(&self, device: &DeviceId) -> Option<Role> {
        let member = self.members.iter().find(|(id, _)| id == device);
        member.map(|(_, role)| *role)
    }
}

/// This holder's share of a tally key. No other scheme's share is ever lent.
pub fn share<'a>(membership: &'a Membership, id: &KeyId) -> Result<&'a Scalar> {
    let share = membership.share(&find(membership, id)?.id);
    let share = share.ok_or_else(|| Code::Denied.because("This device holds no share."))?;
    Ok(&RistrettoPoint::share_of(share)?.value)
}

/// What the author of an input signs.
pub fn input_statement(digest: &[u8]) -> Transcript {
    let mut statement = Transcript::new("quorate/tally/author");
    statement.bytes(digest);
    statement
}
