//! Grants. Times are milliseconds since 1970.

use quorate_threshold::batch::Position;
use quorate_threshold::encoding::encode;
use quorate_threshold::grants::{self, Grant, Scope};
use quorate_threshold::header::Label;
use quorate_threshold::identity::DeviceId;
use quorate_threshold::quorum::{self, Ask};
use wasm_bindgen::prelude::*;

use crate::Result;
use crate::batch::Batch;
use crate::log::window;
use crate::membership::Membership;
use crate::quorum::Round;

#[wasm_bindgen]
pub struct GrantScope(Scope);

#[wasm_bindgen]
impl GrantScope {
    pub fn labels(prefix: String) -> Result<Self> {
        Ok(Self(Scope::Labels(Label::new(prefix)?)))
    }

    pub fn records(batch: &Batch, start: u32, end: u32) -> Self {
        Self(Scope::Records(
            Box::new(batch.0.signed.clone()),
            Position { start, end },
        ))
    }

    pub fn log(name: String, author: Option<Vec<u8>>, from: f64, until: f64) -> Result<Self> {
        let author = author.as_deref().map(DeviceId::from_slice).transpose()?;
        Ok(Self(Scope::Log {
            name: Label::new(name)?,
            author,
            window: window(from, until),
        }))
    }

    pub fn round(&self, membership: &Membership, reader: &[u8], expires: f64) -> Result<Round> {
        let grant = Grant {
            reader: DeviceId::from_slice(reader)?,
            expires: expires as i64,
            scope: self.0.clone(),
        };
        Ok(Round(quorum::Round::new(
            &membership.0,
            Ask::Grant(Box::new(grant)),
        )?))
    }
}

#[wasm_bindgen(getter_with_clone)]
pub struct GrantInfo {
    #[wasm_bindgen(readonly)]
    pub reader: Vec<u8>,
    #[wasm_bindgen(readonly)]
    pub expires: f64,
    #[wasm_bindgen(readonly)]
    pub scope: String,
    #[wasm_bindgen(readonly)]
    pub label: String,
    #[wasm_bindgen(readonly)]
    pub author: Option<Vec<u8>>,
    /// A range's start and end, or a window's first and last times.
    #[wasm_bindgen(readonly)]
    pub bounds: Vec<f64>,
}

impl From<&Grant> for GrantInfo {
    fn from(grant: &Grant) -> Self {
        let (scope, label, author, bounds) = match &grant.scope {
            Scope::Labels(prefix) => ("labels", prefix, None, [0.0; 2]),
            Scope::Records(batch, records) => (
                "batch",
                &batch.header.label,
                Some(batch.header.author),
                [records.start.into(), records.end.into()],
            ),
            Scope::Log {
                name,
                author,
                window,
            } => (
                "log",
                name,
                *author,
                [window.earliest as f64, window.latest as f64],
            ),
        };
        Self {
            reader: grant.reader.0.into(),
            expires: grant.expires as f64,
            scope: scope.into(),
            label: label.as_str().into(),
            author: author.map(|author| author.0.into()),
            bounds: bounds.into(),
        }
    }
}

#[wasm_bindgen]
pub struct Grants(pub(crate) grants::Grants);

#[wasm_bindgen]
impl Grants {
    #[wasm_bindgen(constructor)]
    pub fn new(stored: Option<Vec<u8>>) -> Result<Self> {
        Ok(Self(
            stored
                .as_deref()
                .map(grants::Grants::load)
                .transpose()?
                .unwrap_or_default(),
        ))
    }

    pub fn store(&self) -> Vec<u8> {
        self.0.store()
    }

    /// Returns whether the permit is news.
    pub fn add(&mut self, membership: &Membership, permit: &[u8], now: f64) -> Result<bool> {
        Ok(self.0.add(&membership.0, permit, now as i64)?)
    }

    pub fn list(&self, membership: &Membership, now: f64) -> Vec<GrantInfo> {
        self.0
            .in_force(&membership.0, now as i64)
            .map(|permit| (&permit.grant).into())
            .collect()
    }

    /// The permit of each grant in `list`.
    pub fn permits(&self, membership: &Membership, now: f64) -> Vec<Permit> {
        self.0
            .in_force(&membership.0, now as i64)
            .map(|permit| Permit {
                reader: permit.grant.reader.0.into(),
                bytes: encode(permit),
            })
            .collect()
    }
}

#[wasm_bindgen(getter_with_clone)]
pub struct Permit {
    #[wasm_bindgen(readonly)]
    pub reader: Vec<u8>,
    #[wasm_bindgen(readonly)]
    pub bytes: Vec<u8>,
}

/// What a round asks holders to grant.
#[wasm_bindgen(js_name = grantOf)]
pub fn grant_of(round: &Round) -> Option<GrantInfo> {
    match round.0.ask() {
        Ask::Grant(grant) => Some((&**grant).into()),
        _ => None,
    }
}
