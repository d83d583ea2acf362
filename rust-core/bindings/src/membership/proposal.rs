//! The arguments of a change.

use quorate_threshold::encoding::{Point, encode};
use quorate_threshold::identity::DeviceId;
use quorate_threshold::keys::{DEFAULT_NAME, KeyGroup, KeyShare, Scheme, bls_key_from_bytes};
use quorate_threshold::membership::{
    self, Change, Input, Member, NewKey, RecoverySecret, Role, recovery_fingerprint,
};
use wasm_bindgen::prelude::*;

use super::{Membership, describe};
use crate::identity::DeviceKey;
use crate::{Result, fresh_rng};

/// The devices that a call adds and removes.
#[wasm_bindgen]
#[derive(Default)]
pub struct Roll {
    add: Vec<Member>,
    remove: Vec<DeviceId>,
}

#[wasm_bindgen]
impl Roll {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    pub fn add(&mut self, device: &[u8], role: &str, name: String) -> Result<()> {
        self.add.push(Member {
            id: DeviceId::from_slice(device)?,
            role: Role::from_name(role)?,
            name,
        });
        Ok(())
    }

    pub fn remove(&mut self, device: &[u8]) -> Result<()> {
        self.remove.push(DeviceId::from_slice(device)?);
        Ok(())
    }
}

#[wasm_bindgen]
#[derive(Clone)]
pub struct Proposal {
    change: Change,
    secrets: Vec<KeyShare>,
}

impl From<Change> for Proposal {
    fn from(change: Change) -> Self {
        Self {
            change,
            secrets: Vec::new(),
        }
    }
}

#[wasm_bindgen]
impl Proposal {
    pub fn refresh() -> Self {
        Change::Refresh.into()
    }

    pub fn reshare(roll: &Roll, threshold: Option<u32>) -> Self {
        Change::Reshare {
            add: roll.add.clone(),
            remove: roll.remove.clone(),
            threshold,
        }
        .into()
    }

    #[wasm_bindgen(js_name = createKey)]
    pub fn create_key(scheme: &str, name: &str) -> Result<Self> {
        Ok(Change::AddKey(NewKey::generated(Scheme::from_name(scheme)?, name)).into())
    }

    #[wasm_bindgen(js_name = rotateKey)]
    pub fn rotate_key(scheme: &str, name: String) -> Result<Self> {
        Ok(Change::RotateKey {
            scheme: Scheme::from_name(scheme)?,
            name,
        }
        .into())
    }

    #[wasm_bindgen(js_name = importKey)]
    pub fn import_key(name: String, secret_key: &[u8]) -> Result<Self> {
        let (secret, commitment) = bls_key_from_bytes(secret_key)?;
        let key = NewKey {
            scheme: Scheme::Bls,
            name,
            imported: true,
            supplied: Some(commitment),
        };
        Ok(Self {
            change: Change::AddKey(key),
            secrets: vec![secret],
        })
    }

    #[wasm_bindgen(js_name = setRecovery)]
    pub fn set_recovery(entropy: &[u8]) -> Result<Self> {
        Ok(Change::SetRecovery(RecoverySecret::from_entropy(entropy)?.public()).into())
    }

    pub fn backup() -> Self {
        Change::Backup.into()
    }

    pub(super) fn input(&self) -> Input<'static> {
        Input::Propose {
            change: self.change.clone(),
            secrets: self.secrets.clone(),
        }
    }
}

/// A group's plan, and the proposal that starts its ceremony.
#[wasm_bindgen]
pub struct Founding(membership::Founding);

#[wasm_bindgen]
impl Founding {
    pub fn create(key: &DeviceKey, threshold: u32, roll: &Roll) -> Result<Self> {
        let keys = Scheme::DEFAULTS
            .map(|scheme| NewKey::generated(scheme, DEFAULT_NAME))
            .into();
        Ok(Self(membership::Membership::found(
            &key.0,
            threshold,
            &roll.add,
            keys,
            &mut fresh_rng(),
        )?))
    }

    pub fn restore(key: &DeviceKey, threshold: u32, roll: &Roll, backup: &Backup) -> Result<Self> {
        Ok(Self(membership::Membership::restore(
            &key.0,
            threshold,
            &roll.add,
            &backup.0,
            &mut fresh_rng(),
        )?))
    }

    pub fn membership(&self) -> Membership {
        Membership(self.0.membership.clone())
    }

    pub fn proposal(&self) -> Proposal {
        Proposal {
            change: self.0.change.clone(),
            secrets: self.0.secrets.clone(),
        }
    }
}

#[wasm_bindgen]
pub struct Backup(pub(super) membership::Backup);

#[wasm_bindgen]
impl Backup {
    pub fn open(file: &[u8], entropy: &[u8]) -> Result<Self> {
        Ok(Self(membership::Backup::open(
            file,
            &RecoverySecret::from_entropy(entropy)?,
        )?))
    }
}

#[wasm_bindgen(js_name = recoveryFingerprint)]
pub fn fingerprint_of_phrase(entropy: &[u8]) -> Result<String> {
    Ok(describe::hex(&recovery_fingerprint(
        &RecoverySecret::from_entropy(entropy)?.public(),
    )))
}

#[wasm_bindgen(js_name = blsPublicKey)]
pub fn bls_public_key(secret_key: &[u8]) -> Result<Vec<u8>> {
    let (_, commitment) = bls_key_from_bytes(secret_key)?;
    Ok(encode(&Point(
        quorate_curve::G1::commitment_in(&commitment)?.at(0),
    )))
}
