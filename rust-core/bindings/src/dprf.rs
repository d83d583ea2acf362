//! `quorate/dise`. Lists cross as their items' bytes, end to end, and their lengths.

use std::cell::OnceCell;
use std::rc::Rc;

use quorate_threshold::jobs::{self, Bytes};
use quorate_threshold::{Code, dprf};
use wasm_bindgen::prelude::*;

use crate::jobs::Work;
use crate::{Result, fresh_rng};

/// Every party's share, end to end. They are all of one length.
#[wasm_bindgen]
pub fn deal(kind: u8, threshold: u32, size: u32) -> Result<Vec<u8>> {
    let kind =
        quorate_threshold::encoding::decode(&[kind], Code::InvalidInput, "The function's number")?;
    Ok(dprf::deal(kind, threshold, size, &mut fresh_rng())?
        .iter()
        .flat_map(|share| share.iter().copied())
        .collect())
}

#[wasm_bindgen]
pub struct Party(dprf::Party);

#[wasm_bindgen]
impl Party {
    #[wasm_bindgen(constructor)]
    pub fn new(share: &[u8]) -> Result<Self> {
        Ok(Self(dprf::Party::load(share)?))
    }

    /// The function's number, the threshold, the size and the index.
    pub fn seat(&self) -> Vec<u8> {
        let seat = self.0.seat;
        vec![seat.kind as u8, seat.threshold, seat.size, seat.index]
    }

    pub fn answer(&self, request: Vec<u8>, from: u8, operation: u8) -> Work {
        let party = self.0.clone();
        jobs::Work::new(async move |jobs| {
            party
                .answer(&request, from, operation, &mut fresh_rng(), jobs)
                .await
        })
        .into()
    }
}

/// Filled by the work that `start` gives.
#[wasm_bindgen]
pub struct Job(Rc<OnceCell<dprf::Job>>);

#[wasm_bindgen]
impl Job {
    pub fn empty() -> Self {
        Self(Rc::default())
    }

    /// The work gives the request. Operations are numbered as in it.
    pub fn start(
        &self,
        party: &Party,
        operation: u8,
        helpers: Vec<u8>,
        associated_data: Vec<u8>,
        bytes: Vec<u8>,
        lengths: Vec<u32>,
    ) -> Work {
        let (cell, party) = (self.0.clone(), party.0.clone());
        let work = jobs::Work::new(async move |jobs| {
            let job = match operation {
                0 => {
                    dprf::Job::encrypt(
                        &party,
                        &helpers,
                        &associated_data,
                        (&bytes, &lengths),
                        &mut fresh_rng(),
                        jobs,
                    )
                    .await
                }
                1 => dprf::Job::decrypt(
                    &party,
                    &helpers,
                    &associated_data,
                    Bytes::new(bytes),
                    lengths,
                ),
                _ => dprf::Job::evaluate(&party, &helpers, (&bytes, &lengths), jobs).await,
            }?;
            Ok(cell.get_or_init(|| job).request().into())
        });
        work.into()
    }

    pub fn finish(&self, indexes: Vec<u8>, answers: Vec<u8>, lengths: Vec<usize>) -> Work {
        let cell = self.0.clone();
        let work = jobs::Work::new(async move |jobs| {
            let mut rest = &answers[..];
            let answers = indexes.into_iter().zip(
                lengths
                    .into_iter()
                    .map_while(|length| rest.split_off(..length)),
            );
            cell.get()
                .ok_or_else(jobs::malformed)?
                .finish(answers.collect(), jobs)
                .await
        });
        work.into()
    }
}
