//! The requester's side: one request, and the answers to it so far.

use super::function::{Function, Output, Seat, Verdict};
use super::plan::Plan;
use super::request::{Ask, MAX_REQUEST_BYTES, Request};
use super::tickets::Freshness;
use crate::encoding::encode;
use crate::header::Header;
use crate::identity::DeviceId;
use crate::keys::{KeyId, Scheme};
use crate::membership::Membership;
use crate::transcript::Hash;
use crate::{Code, Result, ensure};

pub fn current_key(membership: &Membership, scheme: Scheme, name: &str) -> Result<KeyId> {
    let key = membership
        .epoch()
        .current_key(scheme, name)
        .map(|key| key.id);
    key.ok_or(
        Code::InvalidInput
            .because("This group has no key of that name and scheme. See group.keys()."),
    )
}

enum Progress {
    Untouched,
    Gathering(Box<dyn Function>),
    Done,
}

pub struct Round {
    plan: Plan,
    progress: Vec<Progress>,
    parts_left: usize,
    /// How many parts each holder has answered, in share order.
    answered: Vec<usize>,
    outputs: Vec<Output>,
}

impl Round {
    pub fn new(membership: &Membership, ask: Ask) -> Result<Self> {
        let epoch = membership.epoch();
        let plan = Plan::new(
            membership,
            membership.me(),
            Request {
                epoch: epoch.hash(),
                ask,
            },
            |_| Ok(()),
        )?;
        Ok(Self {
            progress: plan.parts.iter().map(|_| Progress::Untouched).collect(),
            parts_left: plan.parts.len(),
            answered: vec![0; epoch.holders().len()],
            outputs: vec![Output::default(); plan.parts.last().map_or(0, |part| part.results.end)],
            plan,
        })
    }

    /// Asks for the keys of new ciphertexts. `headers` is given the key, the author and the freshness.
    pub fn encrypt(
        membership: &Membership,
        scheme: Scheme,
        key_name: &str,
        freshness: Freshness,
        headers: impl FnOnce(KeyId, DeviceId, Hash) -> Vec<Header>,
    ) -> Result<Self> {
        let headers = headers(
            current_key(membership, scheme, key_name)?,
            membership.me(),
            freshness.hash(),
        );
        Self::new(membership, Ask::Encrypt { freshness, headers })
    }

    pub fn sign(membership: &Membership, key_name: &str, message: Vec<u8>) -> Result<Self> {
        Self::new(
            membership,
            Ask::Sign {
                key: current_key(membership, Scheme::Bls, key_name)?,
                message,
            },
        )
    }

    pub fn request(&self) -> Result<Vec<u8>> {
        let bytes = encode(&self.plan.request);
        ensure!(
            bytes.len() <= MAX_REQUEST_BYTES,
            LimitExceeded,
            "The headers of one call come to over 32 MiB. Split the list."
        );
        Ok(bytes)
    }

    pub fn ask(&self) -> &Ask {
        &self.plan.request.ask
    }

    pub fn part_count(&self) -> usize {
        self.plan.parts.len()
    }

    pub fn parts_left(&self) -> usize {
        self.parts_left
    }

    /// Takes a holder's answer to a part, and returns the holders that this shows to have lied.
    /// Parts come in order. One that was answered before, as after a reconnect, is ignored.
    pub fn accept(
        &mut self,
        membership: &Membership,
        holder: DeviceId,
        part: usize,
        answer: &[u8],
    ) -> Result<Vec<DeviceId>> {
        self.plan.check_standing(membership)?;
        let epoch = membership.epoch();
        let index = epoch
            .index_of(&holder)
            .ok_or(Code::InvalidMessage.because("That device is not a holder."))?;
        let answered = &mut self.answered[index as usize - 1];
        if part < *answered {
            return Ok(Vec::new());
        }
        if part > *answered || part >= self.progress.len() {
            return Ok(vec![holder]);
        }
        *answered += 1;

        let (progress, part) = (&mut self.progress[part], self.plan.part(part)?);
        if let Progress::Untouched = progress {
            *progress = Progress::Gathering(self.plan.function(part));
        }
        let Progress::Gathering(function) = progress else {
            return Ok(Vec::new());
        };
        let Verdict { liars, outputs } =
            function.accept(&Seat::new(membership, &part.key)?, index, answer)?;
        if let Some(outputs) = outputs {
            self.outputs.splice(part.results.clone(), outputs);
            *progress = Progress::Done;
            self.parts_left -= 1;
        }
        Ok(liars
            .into_iter()
            .map(|index| epoch.holders()[index as usize - 1])
            .collect())
    }

    /// The function's value for each item or, for a range of a batch, each node of its cover.
    pub fn outputs(&self) -> Result<&[Output]> {
        ensure!(
            self.parts_left == 0,
            NoQuorum,
            "Too few holders have answered."
        );
        Ok(&self.outputs)
    }

    /// The outputs for one range of a batch.
    pub fn outputs_of(&self, item: usize) -> Result<&[Output]> {
        let parts = &self.plan.parts;
        let start_of = |item| parts.get(parts.partition_point(|part| part.item < item));
        let [start, end] = [item, item + 1]
            .map(|item| start_of(item).map_or(self.outputs.len(), |part| part.results.start));
        Ok(&self.outputs()?[start..end])
    }

    /// A signature or a permit: the outputs that are no secret.
    pub fn public_output(&self) -> Result<&[u8]> {
        let is_public = matches!(self.plan.request.ask, Ask::Sign { .. } | Ask::Grant(_));
        ensure!(
            is_public,
            InvalidInput,
            "That request's output is a secret."
        );
        Ok(&self.outputs()?[0])
    }

    /// An item's header, and the function's value on it.
    pub fn result(&self, item: usize) -> Result<(&Header, &[u8])> {
        let found = self
            .plan
            .request
            .ask
            .header(item)
            .zip(self.outputs()?.get(item));
        let (header, output) =
            found.ok_or(Code::InvalidInput.because("A request has no such item."))?;
        Ok((header, output))
    }
}
