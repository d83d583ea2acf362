//! Batches. Their bytes stay in JavaScript, and pass through in steps.

use quorate_threshold::batch::{self, Position};
use quorate_threshold::header::Label;
use quorate_threshold::jobs::{self, Bytes};
use quorate_threshold::keys::Scheme;
use quorate_threshold::quorum::{self, Ask};
use wasm_bindgen::prelude::*;

use crate::identity::DeviceKey;
use crate::jobs::Work;
use crate::membership::Membership;
use crate::quorum::{Description, Round, freshness};
use crate::{Result, fresh_rng};

#[wasm_bindgen]
pub struct BatchDraft(pub(crate) batch::Draft);

#[wasm_bindgen]
impl BatchDraft {
    #[wasm_bindgen(constructor)]
    pub fn new(
        membership: &Membership,
        key_name: &str,
        scheme: &str,
        label: String,
        granularity: u32,
        lengths: &[u32],
    ) -> Result<Self> {
        let (scheme, label) = (Scheme::from_name(scheme)?, Label::new(label)?);
        let draft = batch::Draft::new(scheme, label, granularity, lengths, &mut fresh_rng())?;
        Ok(Self(draft.under_keys_named(&membership.0, key_name)?))
    }

    #[wasm_bindgen(getter, js_name = frontSize)]
    pub fn front_size(&self) -> usize {
        self.0.front_size()
    }

    #[wasm_bindgen(js_name = commitLength)]
    pub fn commit_length(&self) -> Option<u32> {
        self.0.commit_length()
    }

    pub fn commit(&mut self, step: &[u8]) -> Result<()> {
        Ok(self.0.commit(step)?)
    }

    #[wasm_bindgen(js_name = encryptLength)]
    pub fn encrypt_length(&self) -> Option<u32> {
        self.0.encrypt_length()
    }

    pub fn encrypt(&mut self, step: &mut [u8]) -> Result<()> {
        Ok(self.0.encrypt(step)?)
    }

    pub fn round(
        &self,
        membership: &Membership,
        key_name: &str,
        tickets: &[u8],
        counter: u64,
    ) -> Result<Round> {
        let headers = |key, author, freshness| vec![self.0.header(key, author, freshness)];
        Ok(Round(quorum::Round::encrypt(
            &membership.0,
            self.0.scheme(),
            key_name,
            freshness(tickets, counter),
            headers,
        )?))
    }

    /// Consumes the draft. The work gives all of the batch that precedes the payload.
    pub fn wrap(self, round: &Round, author: &DeviceKey) -> Result<Work> {
        let (header, result) = round.0.result(0)?;
        let (signed, result) = (header.clone().sign(&author.0), Bytes::new(result.into()));
        Ok(
            jobs::Work::new(async move |jobs| Ok(self.0.wrap(signed, &result, jobs).await?.into()))
                .into(),
        )
    }
}

#[wasm_bindgen]
pub struct Batch(pub(crate) batch::Located);

#[wasm_bindgen]
impl Batch {
    /// `start` is the beginning of a batch that has `size` bytes in all.
    #[wasm_bindgen(constructor)]
    pub fn new(membership: &Membership, start: &[u8], size: f64) -> Result<Self> {
        let batch = batch::Located::parse(start, size as u64)?.outside_any_log()?;
        quorum::check_authentic(&membership.0, [&batch.signed].into_iter())?;
        Ok(Self(batch))
    }

    pub fn describe(&self) -> Description {
        (&self.0.signed.header).into()
    }

    /// The start and end of each part of the batch that `open` needs.
    #[wasm_bindgen(js_name = indexParts)]
    pub fn index_parts(&self, start: u32, end: u32) -> Result<Vec<usize>> {
        let parts = self.0.index_parts(Position { start, end })?;
        Ok(parts
            .iter()
            .flat_map(|part| [part.start, part.end])
            .collect())
    }

    pub fn open(&self, start: u32, end: u32, index: &[u8]) -> Result<BatchOpening> {
        let opening = batch::Opening::new(&self.0, Position { start, end }, index, &[])?;
        Ok(BatchOpening {
            batch: self.0.clone(),
            opening,
        })
    }
}

#[wasm_bindgen]
pub struct BatchOpening {
    batch: batch::Located,
    opening: batch::Opening,
}

#[wasm_bindgen]
impl BatchOpening {
    #[wasm_bindgen(getter, js_name = firstRecord)]
    pub fn first_record(&self) -> u32 {
        self.opening.records().start
    }

    /// Where in the batch each record starts, from the first record on, and where the last ends.
    pub fn bounds(&self) -> Vec<usize> {
        self.opening
            .bounds()
            .iter()
            .map(|&bound| self.batch.payload_start + bound as usize)
            .collect()
    }

    pub fn round(&self, membership: &Membership) -> Result<Round> {
        let ask = Ask::DecryptRanges(vec![(self.batch.signed.clone(), self.opening.range())]);
        Ok(Round(quorum::Round::new(&membership.0, ask)?))
    }

    #[wasm_bindgen(js_name = stepLength)]
    pub fn step_length(&self) -> Option<u32> {
        self.opening.step_length()
    }

    /// The work gives what `unlock` takes.
    pub fn pads(&self, round: &Round) -> Result<Work> {
        Ok(jobs::Work::new(self.opening.pads(round.0.outputs()?)?).into())
    }

    pub fn unlock(&mut self, pads: &[u8]) {
        self.opening.unlock(pads);
    }

    pub fn decrypt(&mut self, step: &mut [u8]) -> Result<()> {
        Ok(self.opening.decrypt(step)?)
    }
}

/// Describes a message or a batch, once its size, signature and origin are checked.
#[wasm_bindgen]
pub fn inspect(membership: &Membership, start: &[u8], size: f64) -> Result<Description> {
    Ok((&quorate_threshold::inspect(&membership.0, start, size as u64)?).into())
}
