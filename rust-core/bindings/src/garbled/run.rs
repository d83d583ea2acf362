use std::rc::Rc;

use quorate_garbled::circuit::Value;
use quorate_garbled::credentials::{self, Key};
use quorate_garbled::protocol::{self, Effect, Job, Machine, Step};
use quorate_threshold::identity::DeviceId;
use wasm_bindgen::prelude::*;

use super::circuit::Circuit;
use super::credentials::{Prepared, SplitKey};
use super::{parties_from, pieces};
use crate::{Result, fresh_rng};

#[derive(Default)]
pub(super) enum Outcome {
    #[default]
    Nothing,
    Bytes(Value),
    Circuit(credentials::Prepared),
    Key(Rc<Key>),
}

#[wasm_bindgen]
pub enum Need {
    Send,
    Receive,
    Pause,
    Approve,
    Store,
    Seal,
    Unseal,
    /// The run is over, and its outcome can be taken.
    Nothing,
}

/// One party's machine. After each `resume`, the getters describe what it needs.
#[wasm_bindgen]
pub struct Run {
    machine: Machine<Outcome>,
    step: Step<Outcome>,
}

impl Run {
    pub(super) fn new<T: 'static>(
        machine: Machine<T>,
        outcome: impl FnOnce(T) -> Outcome + 'static,
    ) -> Self {
        Self {
            machine: machine.map(outcome),
            step: Step::Done(Outcome::Nothing),
        }
    }

    fn take_outcome(&mut self) -> Outcome {
        match &mut self.step {
            Step::Done(outcome) => std::mem::take(outcome),
            Step::Needs(_) => Outcome::Nothing,
        }
    }
}

#[wasm_bindgen]
impl Run {
    /// Its outcome is this party's outputs, end to end.
    #[expect(clippy::too_many_arguments)]
    pub fn compute(
        group: String,
        id: String,
        parties: &[u8],
        me: &[u8],
        circuit: &Circuit,
        positions: &[usize],
        inputs: &[u8],
        lengths: &[u32],
        recipients: Vec<u8>,
    ) -> Result<Self> {
        let values = pieces(inputs, lengths)?
            .into_iter()
            .map(|value| value.to_vec().into());
        let job = Job {
            group,
            id,
            parties: parties_from(parties)?,
            circuit: circuit.0.clone(),
            inputs: positions.iter().copied().zip(values).collect(),
            recipients,
        };
        let machine = protocol::compute(job, DeviceId::from_slice(me)?, fresh_rng())?;
        Ok(Self::new(machine, |outputs| {
            let bytes = outputs
                .iter()
                .flatten()
                .flat_map(|value| value.iter().copied());
            Outcome::Bytes(bytes.collect::<Vec<_>>().into())
        }))
    }

    pub fn resume(&mut self, answer: Option<Vec<u8>>) -> Result<Need> {
        self.step = self.machine.resume(answer.unwrap_or_default())?;
        Ok(match self.step {
            Step::Needs(Effect::Send { .. }) => Need::Send,
            Step::Needs(Effect::Receive { .. }) => Need::Receive,
            Step::Needs(Effect::Pause { .. }) => Need::Pause,
            Step::Needs(Effect::Approve { .. }) => Need::Approve,
            Step::Needs(Effect::Store { .. }) => Need::Store,
            Step::Needs(Effect::Seal { .. }) => Need::Seal,
            Step::Needs(Effect::Unseal { .. }) => Need::Unseal,
            Step::Done(_) => Need::Nothing,
        })
    }

    /// The place among the parties of the one to send to, or receive from.
    pub fn party(&self) -> u8 {
        match self.step {
            Step::Needs(Effect::Send { to: role, .. } | Effect::Receive { from: role }) => {
                role as u8
            }
            _ => 0,
        }
    }

    pub fn fraction(&self) -> f64 {
        match self.step {
            Step::Needs(Effect::Pause { fraction }) => fraction,
            _ => 0.0,
        }
    }

    pub fn label(&self) -> String {
        match &self.step {
            Step::Needs(Effect::Seal { label, .. } | Effect::Unseal { label, .. }) => label.clone(),
            _ => String::new(),
        }
    }

    pub fn author(&self) -> Vec<u8> {
        match &self.step {
            Step::Needs(Effect::Unseal { author, .. }) => author.0.to_vec(),
            _ => Vec::new(),
        }
    }

    /// The message, record, secret, ciphertext, owners or outputs.
    #[wasm_bindgen(js_name = takeBytes)]
    pub fn take_bytes(&mut self) -> Vec<u8> {
        match &mut self.step {
            Step::Needs(
                Effect::Send { message: bytes, .. }
                | Effect::Store { record: bytes }
                | Effect::Seal { secret: bytes, .. },
            )
            | Step::Done(Outcome::Bytes(bytes)) => std::mem::take(bytes),
            Step::Needs(Effect::Unseal { ciphertext, .. }) => std::mem::take(ciphertext),
            Step::Needs(Effect::Approve { owners }) => {
                owners.iter().map(|&role| role as u8).collect()
            }
            _ => Vec::new(),
        }
    }

    #[wasm_bindgen(js_name = takeCircuit)]
    pub fn take_circuit(&mut self) -> Option<Prepared> {
        match self.take_outcome() {
            Outcome::Circuit(circuit) => Some(Prepared(circuit)),
            _ => None,
        }
    }

    #[wasm_bindgen(js_name = takeKey)]
    pub fn take_key(&mut self) -> Option<SplitKey> {
        match self.take_outcome() {
            Outcome::Key(key) => Some(SplitKey(key)),
            _ => None,
        }
    }
}
