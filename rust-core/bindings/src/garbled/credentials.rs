use std::rc::Rc;

use quorate_garbled::credentials::{self, Backup, Description, Key, Origin};
use quorate_threshold::encoding::encode;
use quorate_threshold::identity::DeviceId;
use wasm_bindgen::prelude::*;

use super::parties_from;
use super::run::{Outcome, Run};
use crate::{Result, fresh_rng};

/// The public facts of a key.
#[wasm_bindgen(getter_with_clone)]
pub struct KeyFacts {
    #[wasm_bindgen(readonly)]
    pub name: String,
    #[wasm_bindgen(readonly)]
    pub bits: u16,
    #[wasm_bindgen(readonly)]
    pub parties: Vec<u8>,
    /// Unknown until the key has been made.
    #[wasm_bindgen(readonly, js_name = keyId)]
    pub key_id: Option<String>,
}

impl KeyFacts {
    fn new(description: &Description, backup: Option<&Backup>) -> Self {
        Self {
            name: description.name.clone(),
            bits: description.key_bits,
            parties: encode(&description.parties),
            key_id: backup.map(Backup::key_id),
        }
    }
}

#[wasm_bindgen(js_name = describeBackup)]
pub fn describe_backup(backup: &[u8]) -> Result<KeyFacts> {
    let backup = Backup::from_bytes(backup)?;
    Ok(KeyFacts::new(&backup.description, Some(&backup)))
}

#[wasm_bindgen(js_name = backupPairs)]
pub fn backup_pairs() -> u8 {
    Backup::PAIRS
}

#[wasm_bindgen(js_name = maxBlocks)]
pub fn max_blocks() -> usize {
    credentials::MAX_BLOCKS
}

#[wasm_bindgen]
pub struct Prepared(pub(super) credentials::Prepared);

#[wasm_bindgen]
pub struct SplitKey(pub(super) Rc<Key>);

fn create(parties: &[u8], origin: Origin) -> Result<Run> {
    Ok(Run::new(
        credentials::create(parties_from(parties)?, origin, fresh_rng())?,
        Outcome::Key,
    ))
}

#[wasm_bindgen]
impl SplitKey {
    pub fn generate(parties: &[u8], name: String, key_bits: u16) -> Result<Run> {
        create(parties, Origin::Generate { name, key_bits })
    }

    #[wasm_bindgen(js_name = importKey)]
    pub fn import(parties: &[u8], name: String, key: Vec<u8>) -> Result<Run> {
        create(
            parties,
            Origin::Import {
                name,
                key: key.into(),
            },
        )
    }

    pub fn restore(parties: &[u8], backup: &[u8], pair: u8) -> Result<Run> {
        create(
            parties,
            Origin::Restore {
                backup: Backup::from_bytes(backup)?.into(),
                pair,
            },
        )
    }

    #[wasm_bindgen(js_name = fromRecord)]
    pub fn from_record(record: &[u8], me: &[u8]) -> Result<Self> {
        Ok(Self(Key::from_record(record, DeviceId::from_slice(me)?)?))
    }

    pub fn facts(&self) -> KeyFacts {
        KeyFacts::new(&self.0.backup.description, Some(&self.0.backup))
    }

    pub fn backup(&self) -> Vec<u8> {
        self.0.backup.to_bytes()
    }

    pub fn prepare(&self) -> Run {
        Run::new(self.0.prepare(), Outcome::Circuit)
    }

    /// Consumes the circuits.
    pub fn encrypt(&self, circuits: Vec<Prepared>, plaintext: &[u8]) -> Result<Run> {
        let circuits = circuits.into_iter().map(|circuit| circuit.0).collect();
        Ok(Run::new(
            self.0.encrypt(circuits, plaintext, fresh_rng())?,
            Outcome::Bytes,
        ))
    }

    pub fn refresh(&self) -> Run {
        Run::new(self.0.refresh(fresh_rng()), |()| Outcome::Nothing)
    }

    pub fn delete(&self) -> Run {
        Run::new(self.0.delete(), |()| Outcome::Nothing)
    }
}

#[wasm_bindgen]
pub struct Request(credentials::Request);

#[wasm_bindgen]
impl Request {
    #[wasm_bindgen(constructor)]
    pub fn new(message: &[u8]) -> Result<Self> {
        Ok(Self(credentials::Request::from_message(message)?))
    }

    pub fn instance(&self) -> Vec<u8> {
        self.0.instance.to_vec()
    }

    pub fn action(&self) -> String {
        self.0.action().into()
    }

    pub fn blocks(&self) -> usize {
        self.0.blocks()
    }

    /// Of the key to be made, if this asks for one.
    pub fn facts(&self) -> Option<KeyFacts> {
        Some(KeyFacts::new(self.0.description()?, self.0.backup()))
    }

    #[wasm_bindgen(js_name = serveWith)]
    pub fn serve_with(&self, key: &SplitKey, me: &[u8], from: &[u8]) -> Result<Run> {
        self.start(Some(key.0.clone()), me, from)
    }

    /// For an instance that this device does not hold.
    pub fn serve(&self, me: &[u8], from: &[u8]) -> Result<Run> {
        self.start(None, me, from)
    }

    fn start(&self, key: Option<Rc<Key>>, me: &[u8], from: &[u8]) -> Result<Run> {
        let (me, from) = (DeviceId::from_slice(me)?, DeviceId::from_slice(from)?);
        let machine = self.0.serve(key, me, from, fresh_rng())?;
        Ok(Run::new(machine, |key| {
            key.map_or(Outcome::Nothing, Outcome::Key)
        }))
    }
}
