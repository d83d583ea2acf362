//! An epoch: who belongs to a group, and the commitments to the shares of its keys.

use std::io::{self, Read, Write};

use borsh::{BorshDeserialize, BorshSerialize};
use curve25519_dalek::RistrettoPoint;

use crate::encoding::{Point, decode_start, encode, read_at_most, read_text_at_most};
use crate::identity::DeviceId;
use crate::keys::{Key, KeyId, Scheme};
use crate::sorted::SortedSet;
use crate::transcript::{Hash, Transcript};
use crate::{Code, Result, ensure};

pub const MAX_HOLDERS: usize = 32;
pub const MAX_MEMBERS: usize = 256;
pub const MAX_KEYS: usize = 256;
/// The most devices, present and former, that a group can have had.
pub const MAX_DEVICES: usize = 4096;
pub const MAX_NAME_BYTES: usize = 64;

/// A ceremony's transcript grows with the keys and the square of the holders. This keeps it under 4 MiB.
pub fn max_keys(holders: usize) -> usize {
    (32_768 / holders.max(1).pow(2)).min(MAX_KEYS)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub struct GroupId(pub [u8; 16]);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub enum Role {
    /// Has a share of every key, and may ask for anything.
    Holder,
    /// Has no share, and may only encrypt.
    Writer,
    /// Has no share, and may only ask to decrypt.
    Reader,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Holder => "holder",
            Self::Writer => "writer",
            Self::Reader => "reader",
        }
    }

    pub fn from_name(name: &str) -> Result<Self> {
        let role = [Self::Holder, Self::Writer, Self::Reader]
            .into_iter()
            .find(|role| role.name() == name);
        role.ok_or_else(|| Code::InvalidInput.because("A role is 'holder', 'writer' or 'reader'."))
    }

    pub fn may_encrypt(self) -> bool {
        self != Self::Reader
    }

    pub fn may_decrypt(self) -> bool {
        self != Self::Writer
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub struct Member {
    pub id: DeviceId,
    pub role: Role,
    #[borsh(deserialize_with = "read_text_at_most::<MAX_NAME_BYTES, _>")]
    pub name: String,
}

/// The public key that backups are encrypted to.
pub type RecoveryKey = Point<RistrettoPoint>;

/// All that an epoch says but its keys.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Charter {
    pub threshold: u32,
    #[borsh(deserialize_with = "read_at_most::<MAX_MEMBERS, _, _>")]
    pub members: Vec<Member>,
    /// Everyone who has ever had the right to encrypt.
    #[borsh(deserialize_with = "SortedSet::read_at_most::<MAX_DEVICES, _>")]
    pub authors: SortedSet<DeviceId>,
    #[borsh(deserialize_with = "SortedSet::read_at_most::<MAX_DEVICES, _>")]
    pub revoked: SortedSet<DeviceId>,
    pub recovery: Option<RecoveryKey>,
    /// Whether the keys came from a backup, which may not know all their authors.
    pub restored: bool,
}

impl Charter {
    pub fn member(&self, device: &DeviceId) -> Option<&Member> {
        self.members.iter().find(|member| member.id == *device)
    }

    pub(super) fn knows(&self, device: &DeviceId) -> bool {
        self.member(device).is_some() || self.revoked.contains(device)
    }

    pub(super) fn admit(&mut self, member: &Member) {
        match self.members.iter_mut().find(|old| old.id == member.id) {
            Some(old) => *old = member.clone(),
            None => self.members.push(member.clone()),
        }
        if member.role.may_encrypt() {
            self.authors.insert(member.id);
        }
    }

    pub(super) fn revoke(&mut self, device: &DeviceId) {
        self.members.retain(|member| member.id != *device);
        self.revoked.insert(*device);
    }

    pub fn roster(&self) -> Roster {
        let holders = self.members.iter().filter(|m| m.role == Role::Holder);
        Roster {
            threshold: self.threshold,
            holders: holders.map(|member| member.id).collect(),
        }
    }

    pub(super) fn validate(&self, keys: usize) -> Result<()> {
        let holders = self.roster().holders.len();
        let threshold = self.threshold as usize;
        ensure!(
            holders <= MAX_HOLDERS,
            LimitExceeded,
            "A group has at most {MAX_HOLDERS} holders."
        );
        ensure!(
            self.members.len() <= MAX_MEMBERS,
            LimitExceeded,
            "A group has at most {MAX_MEMBERS} members."
        );
        ensure!(
            self.members.len() + self.revoked.len() <= MAX_DEVICES
                && self.authors.len() <= MAX_DEVICES,
            LimitExceeded,
            "A group has at most {MAX_DEVICES} devices in its lifetime."
        );
        ensure!(
            keys <= max_keys(holders),
            LimitExceeded,
            "A group of {holders} holders has at most {} keys.",
            max_keys(holders)
        );
        ensure!(
            holders >= 2,
            InvalidInput,
            "A group needs at least 2 holders, and this one would have {holders}."
        );
        ensure!(
            (2..=holders).contains(&threshold),
            InvalidInput,
            "With {holders} holders the threshold must be from 2 to {holders}, not {threshold}."
        );
        let mut seen = SortedSet::new();
        for member in &self.members {
            check_name(&member.name)?;
            let refuse = |cause| Err(Code::InvalidInput.because(cause).naming(member.id));
            if !seen.insert(member.id) {
                return refuse("A device is listed twice.");
            }
            if self.revoked.contains(&member.id) {
                return refuse(
                    "A removed device cannot come back. Give it new storage, and pair it again.",
                );
            }
        }
        Ok(())
    }
}

pub(super) fn check_name(name: &str) -> Result<()> {
    ensure!(
        name.len() <= MAX_NAME_BYTES,
        LimitExceeded,
        "A name has at most {MAX_NAME_BYTES} bytes."
    );
    ensure!(
        !name.contains(char::is_control),
        InvalidInput,
        "A name must have no control characters."
    );
    Ok(())
}

/// Who decides: any `threshold` of `holders`.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Roster {
    pub threshold: u32,
    #[borsh(deserialize_with = "read_at_most::<MAX_HOLDERS, _, _>")]
    pub holders: Vec<DeviceId>,
}

impl Roster {
    /// The index of a holder's share, from 1.
    pub fn index_of(&self, device: &DeviceId) -> Option<u32> {
        let position = self.holders.iter().position(|holder| holder == device)?;
        Some(position as u32 + 1)
    }

    /// Whether enough distinct holders are among `devices`.
    pub fn has_quorum<'a>(&self, devices: impl IntoIterator<Item = &'a DeviceId>) -> bool {
        let holders = devices.into_iter().filter(|id| self.holders.contains(id));
        holders.collect::<SortedSet<_>>().len() >= self.threshold as usize
    }
}

/// What is known of an epoch before it is dealt. Dealers sign it.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Head {
    pub group: GroupId,
    pub number: u64,
    pub parent: Hash,
    pub proposal: Hash,
    pub roster: Roster,
}

impl Head {
    pub fn epoch_hash(&self, contents: &Hash) -> Hash {
        Transcript::new("quorate/epoch")
            .value(self)
            .bytes(contents)
            .hash()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Epoch {
    pub(super) head: Head,
    pub(super) charter: Charter,
    pub(super) contents: Hash,
    keys: Vec<Key>,
    hash: Hash,
    /// Kept because compressing points is slow, and every write of the state needs it.
    encoded: Vec<u8>,
}

impl Epoch {
    pub fn new(head: Head, charter: Charter, keys: Vec<Key>) -> Self {
        let encoded = encode(&(&head, &charter, &keys));
        Self::assemble(head, charter, keys, encoded)
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        // Points are costly to check, so each part is judged before the next is read.
        let mut rest = bytes;
        let (head, charter, count): (Head, Charter, u32) =
            decode_start(&mut rest, Code::InvalidMessage, "An epoch")?;
        charter.validate(count as usize)?;
        ensure!(
            head.roster == charter.roster(),
            InvalidMessage,
            "An epoch lists two sets of holders."
        );
        let mut keys = Vec::new();
        for _ in 0..count {
            let key: Key = decode_start(&mut rest, Code::InvalidMessage, "An epoch")?;
            check_name(&key.name)?;
            key.commitment
                .check(key.scheme, charter.threshold as usize)?;
            keys.push(key);
        }
        ensure!(
            rest.is_empty(),
            InvalidMessage,
            "An epoch has bytes after its end."
        );
        Ok(Self::assemble(head, charter, keys, bytes.to_vec()))
    }

    fn assemble(head: Head, charter: Charter, keys: Vec<Key>, encoded: Vec<u8>) -> Self {
        let contents = Transcript::new("quorate/epoch-contents")
            .bytes(&encoded)
            .hash();
        let hash = head.epoch_hash(&contents);
        Self {
            head,
            charter,
            contents,
            keys,
            hash,
            encoded,
        }
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.encoded
    }

    pub fn group_id(&self) -> GroupId {
        self.head.group
    }

    /// 1 for a new group. Numbers rise, and may skip. Epoch 0 is a group's plan, which has no keys.
    pub fn number(&self) -> u64 {
        self.head.number
    }

    pub fn hash(&self) -> Hash {
        self.hash
    }

    pub fn charter(&self) -> &Charter {
        &self.charter
    }

    pub fn roster(&self) -> &Roster {
        &self.head.roster
    }

    pub fn threshold(&self) -> usize {
        self.head.roster.threshold as usize
    }

    /// In share order: a holder's index is its position plus one. Some may since have been revoked.
    pub fn holders(&self) -> &[DeviceId] {
        &self.head.roster.holders
    }

    pub fn index_of(&self, device: &DeviceId) -> Option<u32> {
        self.head.roster.index_of(device)
    }

    /// Oldest first.
    pub fn keys(&self) -> &[Key] {
        &self.keys
    }

    pub fn key(&self, id: &KeyId) -> Option<&Key> {
        self.keys.iter().find(|key| key.id == *id)
    }

    /// The newest rotation of a name.
    pub fn current_key(&self, scheme: Scheme, name: &str) -> Option<&Key> {
        self.keys
            .iter()
            .rfind(|key| key.scheme == scheme && key.name == name)
    }
}

impl BorshSerialize for Epoch {
    fn serialize<W: Write>(&self, writer: &mut W) -> io::Result<()> {
        self.encoded.serialize(writer)
    }
}

impl BorshDeserialize for Epoch {
    fn deserialize_reader<R: Read>(reader: &mut R) -> io::Result<Self> {
        Self::decode(&Vec::deserialize_reader(reader)?).map_err(io::Error::other)
    }
}
