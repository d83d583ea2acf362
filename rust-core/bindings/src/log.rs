//! Logs. Times are milliseconds since 1970, and a window's end is exclusive.

use quorate_threshold::header::Label;
use quorate_threshold::layout::Span;
use quorate_threshold::log::{self, journal};
use quorate_threshold::quorum::{self, Ask};
use quorate_threshold::{Code, Error};
use wasm_bindgen::prelude::*;

use crate::batch::BatchDraft;
use crate::membership::Membership;
use crate::quorum::Round;
use crate::{Result, fresh_rng};

pub(crate) fn window(from: f64, until: f64) -> Span {
    Span {
        earliest: from as i64,
        latest: (until as i64).saturating_sub(1),
    }
}

fn journal_key(key: &[u8]) -> std::result::Result<&journal::JournalKey, Error> {
    key.try_into()
        .map_err(|_| Code::Storage.because("A journal's stored key is damaged."))
}

#[wasm_bindgen]
pub struct LogEntries(log::Entries);

#[wasm_bindgen]
impl LogEntries {
    #[wasm_bindgen(constructor)]
    pub fn new(times: &[f64], lengths: Vec<u32>, bytes: Vec<u8>) -> Self {
        Self(log::Entries {
            times: times.iter().map(|&time| time as i64).collect(),
            lengths,
            bytes,
        })
    }

    #[wasm_bindgen(js_name = fromJournal)]
    pub fn from_journal(
        key: &[u8],
        journal: &[u8],
        acknowledged: usize,
        salvage: bool,
    ) -> Result<Self> {
        Ok(Self(journal::read(
            journal_key(key)?,
            journal,
            acknowledged,
            salvage,
        )?))
    }

    /// What to append to a journal that has `offset` bytes.
    pub fn frame(&self, key: &[u8], offset: u32) -> Result<Vec<u8>> {
        Ok(journal::frame(
            journal_key(key)?,
            offset,
            &self.0,
            &mut fresh_rng(),
        )?)
    }

    #[wasm_bindgen(getter)]
    pub fn count(&self) -> usize {
        self.0.times.len()
    }

    pub fn times(&self) -> Vec<f64> {
        self.0.times.iter().map(|&time| time as f64).collect()
    }

    pub fn lengths(&self) -> Vec<u32> {
        self.0.lengths.clone()
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.0.bytes.clone()
    }
}

#[wasm_bindgen]
pub struct LogDraft(log::Draft);

#[wasm_bindgen]
impl LogDraft {
    pub fn payload(&self) -> Vec<u8> {
        self.0.payload.to_vec()
    }

    /// Consumes this.
    #[wasm_bindgen(js_name = intoBatch)]
    pub fn into_batch(self) -> BatchDraft {
        BatchDraft(self.0.batch)
    }
}

#[wasm_bindgen]
pub struct LogChain(log::Chain);

#[wasm_bindgen]
impl LogChain {
    #[wasm_bindgen(constructor)]
    pub fn new(name: String) -> Result<Self> {
        Ok(Self(log::Chain::new(Label::new(name)?)))
    }

    /// Like `push`, this returns the page that the newest batch fills, if it fills one.
    #[wasm_bindgen(js_name = loadIndex)]
    pub fn load_index(&mut self, membership: &Membership, index: &[u8]) -> Result<Option<Vec<u8>>> {
        let page;
        (self.0, page) = log::Chain::from_index(&membership.0, self.0.name.clone(), index)?;
        Ok(page)
    }

    pub fn push(
        &mut self,
        membership: &Membership,
        start: &[u8],
        size: f64,
    ) -> Result<Option<Vec<u8>>> {
        Ok(self.0.push(&membership.0, start, size as u64)?)
    }

    pub fn index(&self) -> Option<Vec<u8>> {
        self.0.index()
    }

    #[wasm_bindgen(getter)]
    pub fn count(&self) -> usize {
        self.0.count()
    }

    #[wasm_bindgen(getter, js_name = fullPages)]
    pub fn full_pages(&self) -> usize {
        self.0.count() / log::PAGE_BATCHES
    }

    pub fn hash(&self) -> Vec<u8> {
        self.0.hash().into()
    }

    pub fn author(&self) -> Option<Vec<u8>> {
        Some(self.0.newest()?.author.0.into())
    }

    pub fn resolution(&self) -> Option<u32> {
        self.0.resolution()
    }

    pub fn draft(
        &self,
        entries: &LogEntries,
        granularity: u32,
        resolution: u32,
    ) -> Result<LogDraft> {
        Ok(LogDraft(log::Draft::new(
            &self.0,
            &entries.0,
            granularity,
            resolution,
            &mut fresh_rng(),
        )?))
    }

    #[wasm_bindgen(js_name = pagesIn)]
    pub fn pages_in(&self, from: f64, until: f64) -> Vec<usize> {
        self.0.pages_in(window(from, until))
    }

    /// Leave `page` out for the one that is not yet full.
    #[wasm_bindgen(js_name = batchesIn)]
    pub fn batches_in(
        &self,
        number: usize,
        page: Option<Vec<u8>>,
        from: f64,
        until: f64,
    ) -> Result<Vec<WantedBatch>> {
        let page = page.unwrap_or_else(|| self.0.unfilled_page());
        let batches = self.0.batches_in(number, &page, window(from, until))?;
        Ok(batches
            .into_iter()
            .map(|(number, summary)| WantedBatch {
                number,
                hash: summary.hash.into(),
            })
            .collect())
    }
}

#[wasm_bindgen(getter_with_clone)]
pub struct WantedBatch {
    #[wasm_bindgen(readonly)]
    pub number: usize,
    #[wasm_bindgen(readonly)]
    pub hash: Vec<u8>,
}

/// Batches whose windows are asked for in one request.
#[wasm_bindgen]
pub struct LogReadings(Vec<log::Reading>);

#[wasm_bindgen]
impl LogReadings {
    pub fn empty() -> Self {
        Self(Vec::new())
    }

    pub fn add(
        &mut self,
        number: usize,
        hash: &[u8],
        batch: &[u8],
        from: f64,
        until: f64,
    ) -> Result<()> {
        self.0
            .extend(log::Reading::new(number, hash, batch, window(from, until))?);
        Ok(())
    }

    #[wasm_bindgen(getter)]
    pub fn count(&self) -> usize {
        self.0.len()
    }

    #[wasm_bindgen(getter)]
    pub fn size(&self) -> usize {
        self.0.iter().map(log::Reading::size).sum()
    }

    pub fn round(&self, membership: &Membership) -> Result<Round> {
        Ok(Round(quorum::Round::new(
            &membership.0,
            Ask::DecryptRanges(self.0.iter().map(log::Reading::ask).collect()),
        )?))
    }

    pub fn unlock(&mut self, round: &Round) -> Result<()> {
        for (item, reading) in self.0.iter_mut().enumerate() {
            reading.unlock(round.0.outputs_of(item)?)?;
        }
        Ok(())
    }

    /// Decrypts some more of the first batch. When that is done, drops it and returns its entries.
    pub fn step(&mut self) -> Result<Option<LogEntries>> {
        let entries = self
            .0
            .first_mut()
            .map(log::Reading::step)
            .transpose()?
            .flatten();
        if entries.is_some() {
            self.0.remove(0);
        }
        Ok(entries.map(LogEntries))
    }
}
