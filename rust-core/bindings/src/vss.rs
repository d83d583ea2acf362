//! The exports behind `quorate/vss`.

// A long call keeps its player borrowed across its pauses, which is how a second call is refused.
#![allow(clippy::await_holding_refcell_ref)]

use std::cell::{RefCell, RefMut};
use std::mem::take;
use std::rc::Rc;

use quorate_threshold::Code;
use quorate_threshold::identity::{DeviceId, DeviceKey};
use quorate_threshold::jobs::{self, Bytes, Jobs};
use quorate_vss::ceremony::{self, Ceremony};
use quorate_vss::kzg::{self, Opening};
use quorate_vss::setup::{self, Setup};
use quorate_vss::{Committee, Parameters, ProofSystem, echo};
use wasm_bindgen::prelude::*;

use crate::jobs::Work;
use crate::{Result, fresh_rng};

type Outcome<T> = quorate_threshold::Result<T>;

fn work(body: impl AsyncFnOnce(&Jobs) -> Outcome<Bytes> + 'static) -> Work {
    jobs::Work::new(body).into()
}

fn system(amt: bool) -> ProofSystem {
    if amt {
        ProofSystem::Amt
    } else {
        ProofSystem::Kzg
    }
}

fn little_endian(numbers: &[u32]) -> impl Iterator<Item = u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes())
}

#[wasm_bindgen(js_name = startCeremony)]
pub fn start_ceremony(powers: usize) -> Result<Vec<u8>> {
    Ok(ceremony::start(powers)?)
}

/// The output is the receipt, and then the file.
#[wasm_bindgen]
pub fn contribute(file: Vec<u8>) -> Work {
    work(async move |jobs| {
        let (receipt, file) = ceremony::contribute(jobs, &file, &mut fresh_rng()).await?;
        Ok([&receipt[..], &file].concat().into())
    })
}

/// The output is the number of powers as a little-endian `u32`, and then the receipts.
#[wasm_bindgen(js_name = verifyCeremony)]
pub fn verify_ceremony(file: Vec<u8>) -> Work {
    work(async move |jobs| {
        let ceremony = Ceremony::verify(jobs, &file, &mut fresh_rng()).await?;
        let powers = (ceremony.powers() as u32).to_le_bytes();
        Ok([&powers, ceremony.receipts().as_flattened()]
            .concat()
            .into())
    })
}

/// Where a long call leaves the parameters that it loads.
#[wasm_bindgen]
#[derive(Default)]
pub struct Loader(Rc<RefCell<Option<Parameters>>>);

#[wasm_bindgen]
impl Loader {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    pub fn setup(&self, g1: Vec<u8>, g2: Vec<u8>, lagrange: Vec<u8>, allow_unknown: bool) -> Work {
        let (slot, setup) = (self.0.clone(), Setup { g1, g2, lagrange });
        work(async move |jobs| {
            slot.replace(Some(match allow_unknown {
                true => setup.load_any(jobs, &mut fresh_rng()).await?,
                false => setup.load_ethereum(jobs).await?,
            }));
            Ok(Bytes::default())
        })
    }

    /// The output is the receipts.
    pub fn ceremony(&self, file: Vec<u8>) -> Work {
        let slot = self.0.clone();
        work(async move |jobs| {
            let ceremony = Ceremony::verify(jobs, &file, &mut fresh_rng()).await?;
            let receipts = ceremony.receipts().concat();
            slot.replace(Some(ceremony.into_parameters()?));
            Ok(receipts.into())
        })
    }

    pub fn take(&self) -> Option<Kzg> {
        self.0.take().map(Rc::new).map(Kzg)
    }
}

#[wasm_bindgen]
#[derive(Default)]
pub struct Openings(Vec<Opening>);

#[wasm_bindgen]
impl Openings {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    pub fn push(&mut self, index: u32, value: Vec<u8>, proof: Vec<u8>) {
        self.0.push(Opening {
            index,
            value: value.into(),
            proof,
        });
    }
}

/// One round's messages, by sender.
#[wasm_bindgen]
#[derive(Default)]
pub struct Messages(Vec<Bytes>);

#[wasm_bindgen]
impl Messages {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    pub fn push(&mut self, message: Vec<u8>) {
        self.0.push(message.into());
    }
}

/// Calls that take `Openings` or `Messages` empty them.
#[wasm_bindgen]
pub struct Kzg(Rc<Parameters>);

#[wasm_bindgen]
impl Kzg {
    pub fn digest(&self) -> Vec<u8> {
        self.0.digest().to_vec()
    }

    #[wasm_bindgen(js_name = isEthereum)]
    pub fn is_ethereum(&self) -> bool {
        self.0.digest() == setup::ETHEREUM
    }

    pub fn powers(&self) -> usize {
        self.0.powers()
    }

    #[wasm_bindgen(js_name = maxAmtTerms)]
    pub fn max_amt_terms(&self) -> usize {
        self.0.max_amt_terms()
    }

    #[wasm_bindgen(js_name = maxBatch)]
    pub fn max_batch(&self) -> usize {
        self.0.max_batch()
    }

    pub fn commit(&self, terms: Vec<u8>, vartime: bool) -> Work {
        let parameters = self.0.clone();
        work(async move |jobs| match vartime {
            true => kzg::commit_vartime(jobs, &parameters, &terms).await,
            false => kzg::commit(jobs, &parameters, &terms).await,
        })
    }

    #[wasm_bindgen(js_name = commitBlob)]
    pub fn commit_blob(&self, blob: Vec<u8>) -> Work {
        let parameters = self.0.clone();
        work(async move |jobs| kzg::commit_blob_vartime(jobs, &parameters, &blob).await)
    }

    pub fn open(&self, terms: Vec<u8>, z: Vec<u8>) -> Work {
        let parameters = self.0.clone();
        work(async move |jobs| kzg::open(jobs, &parameters, &terms, &z).await)
    }

    pub fn verify(&self, commitment: &[u8], z: &[u8], y: &[u8], proof: &[u8]) -> Result<bool> {
        Ok(kzg::verify(
            &self.0,
            [commitment, z, y, proof],
            &mut fresh_rng(),
        )?)
    }

    #[wasm_bindgen(js_name = openBatch)]
    pub fn open_batch(&self, terms: Vec<u8>, points: Vec<u8>) -> Work {
        let parameters = self.0.clone();
        work(async move |jobs| kzg::open_batch(jobs, &parameters, &terms, &points).await)
    }

    #[wasm_bindgen(js_name = verifyBatch)]
    pub fn verify_batch(
        &self,
        commitment: &[u8],
        points: &[u8],
        values: &[u8],
        proof: &[u8],
    ) -> Result<bool> {
        Ok(kzg::verify_batch(
            &self.0,
            [commitment, points, values, proof],
        )?)
    }

    #[wasm_bindgen(js_name = openAtRoots)]
    pub fn open_at_roots(&self, terms: Vec<u8>, size: usize, amt: bool) -> Work {
        let parameters = self.0.clone();
        work(async move |jobs| {
            kzg::open_at_roots(jobs, &parameters, system(amt), &terms, size).await
        })
    }

    /// The output is each rejected index as a little-endian `u32`.
    #[wasm_bindgen(js_name = verifyAtRoots)]
    pub fn verify_at_roots(
        &self,
        commitment: Vec<u8>,
        size: usize,
        openings: &mut Openings,
    ) -> Work {
        let (parameters, openings) = (self.0.clone(), take(&mut openings.0));
        work(async move |jobs| {
            let rng = &mut fresh_rng();
            let rejected =
                kzg::verify_at_roots(jobs, &parameters, &commitment, size, openings, rng).await?;
            Ok(Bytes::new(little_endian(&rejected).collect()))
        })
    }

    pub fn add(&self, first: &[u8], second: &[u8]) -> Result<Vec<u8>> {
        Ok(kzg::add(first, second)?)
    }

    /// The output is the secret, and then each rejected index as a little-endian `u32`.
    pub fn reconstruct(&self, record: Vec<u8>, shares: &mut Openings, check_all: bool) -> Work {
        let (parameters, shares) = (self.0.clone(), take(&mut shares.0));
        work(async move |jobs| {
            let rng = &mut fresh_rng();
            let mut found =
                quorate_vss::reconstruct(jobs, &parameters, &record, shares, check_all, rng)
                    .await?;
            found.secret.extend(little_endian(&found.rejected));
            Ok(found.secret)
        })
    }
}

#[wasm_bindgen]
pub struct Player {
    player: Rc<RefCell<quorate_vss::Player>>,
    outcome: Rc<RefCell<Option<quorate_vss::Outcome>>>,
}

fn lend(player: &RefCell<quorate_vss::Player>) -> Outcome<RefMut<'_, quorate_vss::Player>> {
    let busy = |_| Code::InvalidInput.because("The player is busy with another step. Wait for it.");
    player.try_borrow_mut().map_err(busy)
}

#[wasm_bindgen]
impl Player {
    #[wasm_bindgen(constructor)]
    #[allow(clippy::too_many_arguments)]
    pub fn new(
        kzg: &Kzg,
        id: Vec<u8>,
        threshold: usize,
        size: usize,
        amt: bool,
        key_in_g2: bool,
        dealer: Option<u32>,
        index: u32,
        has_broadcast: bool,
        secret: Option<Vec<u8>>,
    ) -> Result<Self> {
        let committee = Committee {
            parameters: kzg.0.clone(),
            id,
            threshold,
            size,
            proofs: system(amt),
            key_in_g2,
            dealer,
        };
        let player = quorate_vss::Player::new(committee, index, has_broadcast, secret.as_deref())?;
        Ok(Self {
            player: Rc::new(player.into()),
            outcome: Rc::default(),
        })
    }

    pub fn deal(&self) -> Work {
        let player = self.player.clone();
        work(async move |jobs| Ok(lend(&player)?.deal(jobs, &mut fresh_rng()).await?.into()))
    }

    #[wasm_bindgen(js_name = shareFor)]
    pub fn share_for(&self, index: u32) -> Result<Vec<u8>> {
        Ok(take(&mut *lend(&self.player)?.share_for(index)?))
    }

    pub fn verify(&self, dealings: &mut Messages, shares: &mut Messages) -> Work {
        let (player, dealings, shares) = (
            self.player.clone(),
            take(&mut dealings.0),
            take(&mut shares.0),
        );
        work(async move |jobs| {
            let rng = &mut fresh_rng();
            Ok(lend(&player)?
                .verify(jobs, &dealings, &shares, rng)
                .await?
                .into())
        })
    }

    /// The output is empty if no dealer has to answer, and otherwise a 1 and what to broadcast.
    pub fn answer(&self, complaints: &mut Messages) -> Work {
        let (player, complaints) = (self.player.clone(), take(&mut complaints.0));
        work(async move |jobs| {
            let answer = lend(&player)?.answer(jobs, &complaints).await?;
            Ok(answer
                .map(|answer| [vec![1], answer].concat())
                .unwrap_or_default()
                .into())
        })
    }

    /// The output is empty. `takeKey` then has the result.
    pub fn finish(&self, answers: &mut Messages) -> Work {
        let (player, outcome, answers) = (
            self.player.clone(),
            self.outcome.clone(),
            take(&mut answers.0),
        );
        work(async move |jobs| {
            outcome.replace(Some(
                lend(&player)?
                    .finish(jobs, &answers, &mut fresh_rng())
                    .await?,
            ));
            Ok(Bytes::default())
        })
    }

    #[wasm_bindgen(js_name = takeKey)]
    pub fn take_key(&self) -> Option<Key> {
        let mut outcome = self.outcome.take()?;
        let complaints = outcome.complaints.iter();
        let complaints = complaints.flat_map(|(dealer, accusers)| {
            [&[*dealer, accusers.len() as u32], &accusers[..]].concat()
        });
        Some(Key {
            complaints: complaints.collect(),
            disqualified: outcome.disqualified.keys().copied().collect(),
            reasons: outcome
                .disqualified
                .values()
                .map(|fault| fault.as_str())
                .collect::<Vec<_>>()
                .join(" "),
            share: take(&mut *outcome.share),
            public_key: outcome.public_key,
            record: outcome.record,
            share_public_key: outcome.share_public_key,
            share_proof: outcome.share_proof,
            unconfirmed: outcome.unconfirmed,
        })
    }

    pub fn blamed(&self) -> Vec<u32> {
        lend(&self.player)
            .map(|player| player.blamed().to_vec())
            .unwrap_or_default()
    }
}

#[wasm_bindgen(getter_with_clone)]
pub struct Key {
    #[wasm_bindgen(readonly, js_name = publicKey)]
    pub public_key: Vec<u8>,
    #[wasm_bindgen(readonly)]
    pub record: Vec<u8>,
    #[wasm_bindgen(readonly)]
    pub share: Vec<u8>,
    #[wasm_bindgen(readonly, js_name = sharePublicKey)]
    pub share_public_key: Vec<u8>,
    #[wasm_bindgen(readonly, js_name = shareProof)]
    pub share_proof: Vec<u8>,
    #[wasm_bindgen(readonly)]
    pub disqualified: Vec<u32>,
    /// A word for each of those, with spaces between.
    #[wasm_bindgen(readonly)]
    pub reasons: String,
    /// For each accused dealer: its index, the number of its accusers, and theirs.
    #[wasm_bindgen(readonly)]
    pub complaints: Vec<u32>,
    #[wasm_bindgen(readonly)]
    pub unconfirmed: Vec<u32>,
}

#[wasm_bindgen]
pub struct Echo(echo::Echo);

#[wasm_bindgen]
impl Echo {
    #[wasm_bindgen(constructor)]
    pub fn new(seed: &[u8], players: &[u8], threshold: usize, id: &[u8]) -> Result<Self> {
        let seed = seed
            .try_into()
            .map_err(|_| Code::InvalidInput.because("A private key has a 32-byte seed."))?;
        let players = players
            .chunks(32)
            .map(DeviceId::from_slice)
            .collect::<Outcome<_>>()?;
        Ok(Self(echo::Echo::new(
            DeviceKey::from_seed(seed),
            players,
            threshold,
            id,
        )?))
    }

    pub fn index(&self) -> u32 {
        self.0.index()
    }

    pub fn session(&self) -> Vec<u8> {
        self.0.session().to_vec()
    }

    pub fn start(&mut self, broadcast: Vec<u8>) -> Result<()> {
        Ok(self.0.start(broadcast)?)
    }

    #[wasm_bindgen(js_name = frameFor)]
    pub fn frame_for(&self, direct: Vec<u8>) -> Result<Vec<u8>> {
        Ok(take(&mut *self.0.frame_for(direct)?))
    }

    pub fn receive(&mut self, from: u32, frame: &[u8]) -> Result<()> {
        Ok(self.0.receive(from, frame)?)
    }

    #[wasm_bindgen(js_name = hangUp)]
    pub fn hang_up(&mut self, player: u32) {
        self.0.hang_up(player);
    }

    #[wasm_bindgen(js_name = isWaiting)]
    pub fn is_waiting(&self) -> bool {
        self.0.is_waiting()
    }

    pub fn advance(&mut self) -> Result<Option<Vec<u8>>> {
        Ok(self.0.advance()?)
    }

    pub fn broadcast(&self, player: u32) -> Option<Vec<u8>> {
        self.0
            .delivered(player)
            .map(|(broadcast, _)| broadcast.to_vec())
    }

    pub fn direct(&self, player: u32) -> Option<Vec<u8>> {
        self.0.delivered(player).map(|(_, direct)| direct.to_vec())
    }
}
