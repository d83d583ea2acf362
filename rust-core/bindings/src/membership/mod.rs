//! The ceremony's state machine.

mod describe;
mod proposal;

use quorate_threshold::identity::DeviceId;
use quorate_threshold::membership::{self, Input};
use quorate_threshold::{Code, transcript::Hash};
use wasm_bindgen::prelude::*;

use crate::identity::DeviceKey;
use crate::{Result, fresh_rng};
use proposal::{Backup, Proposal};

/// Always the durable state: a [`Step`] changes it only when applied.
#[wasm_bindgen]
pub struct Membership(pub(crate) membership::Membership);

#[wasm_bindgen]
pub struct Step(membership::Step);

#[wasm_bindgen]
impl Step {
    /// What to write before the step is applied. It holds shares, so the caller wipes it.
    pub fn stored(&self) -> Option<Vec<u8>> {
        self.0.store.as_ref().map(|bytes| bytes.to_vec())
    }
}

#[wasm_bindgen(js_name = idOfDevice)]
pub fn id_of_device(key: &DeviceKey) -> JsValue {
    describe::device(key.0.id())
}

#[wasm_bindgen(js_name = groupOfMessage)]
pub fn group_of_message(message_start: &[u8]) -> Result<String> {
    Ok(describe::hex(&membership::group_of(message_start)?.0))
}

#[wasm_bindgen]
impl Membership {
    pub fn load(key: &DeviceKey, stored: &[u8]) -> Result<Self> {
        Ok(Self(membership::Membership::load(&key.0, stored)?))
    }

    pub fn offered(key: &DeviceKey, message: &[u8]) -> Result<Option<Membership>> {
        Ok(membership::Membership::offered(&key.0, message)?.map(Self))
    }

    pub fn receive(
        &self,
        from: &[u8],
        bytes: &[u8],
        may_join_unasked: bool,
        now: f64,
    ) -> Result<Step> {
        let from = DeviceId::from_slice(from)?;
        self.step(
            Input::Message {
                from,
                bytes,
                may_join_unasked,
            },
            now,
        )
    }

    pub fn connected(&self, peer: &[u8], now: f64) -> Result<Step> {
        self.step(Input::Connected(DeviceId::from_slice(peer)?), now)
    }

    pub fn disconnected(&self, peer: &[u8], now: f64) -> Result<Step> {
        self.step(Input::Disconnected(DeviceId::from_slice(peer)?), now)
    }

    pub fn decided(&self, prompt: &[u8], approved: bool, now: f64) -> Result<Step> {
        let prompt = Hash::try_from(prompt)
            .map_err(|_| Code::InvalidInput.because("A prompt's id is 32 bytes."))?;
        self.step(Input::Decided { prompt, approved }, now)
    }

    pub fn tick(&self, now: f64) -> Result<Step> {
        self.step(Input::Timer, now)
    }

    pub fn propose(&self, proposal: &Proposal, now: f64) -> Result<Step> {
        self.step(proposal.input(), now)
    }

    #[wasm_bindgen(js_name = giveUp)]
    pub fn give_up(&self, now: f64) -> Result<Step> {
        self.step(Input::GiveUp, now)
    }

    fn step(&self, input: Input<'_>, now: f64) -> Result<Step> {
        Ok(Step(self.0.handle(input, now as u64, &mut fresh_rng())?))
    }

    /// Consumes the step, and returns its outputs.
    pub fn apply(&mut self, step: Step) -> JsValue {
        self.0 = step.0.next;
        describe::list(step.0.outputs, |output| describe::output(&self.0, output))
    }

    /// The members that a step would revoke.
    #[wasm_bindgen(js_name = revokedBy)]
    pub fn revoked_by(&self, step: &Step) -> JsValue {
        let members = self.0.members().map(|member| member.id);
        describe::devices(members.filter(|id| step.0.next.is_revoked(id)))
    }

    pub fn deadline(&self) -> Option<f64> {
        self.0.deadline().map(|time| time as f64)
    }

    #[wasm_bindgen(js_name = waitBeforeServing)]
    pub fn wait_before_serving(&self, requester: &[u8], now: f64) -> Result<f64> {
        Ok(self
            .0
            .wait_before_serving(&DeviceId::from_slice(requester)?, now as u64) as f64)
    }

    #[wasm_bindgen(js_name = isVoid)]
    pub fn is_void(&self) -> bool {
        self.0.is_void()
    }

    /// What changes only when something is stored.
    pub fn snapshot(&self) -> JsValue {
        describe::snapshot(&self.0)
    }

    /// What can change with any step.
    pub fn activity(&self) -> JsValue {
        describe::activity(&self.0)
    }

    pub fn compare(&self, backup: &Backup) -> JsValue {
        describe::backup(&self.0, &backup.0)
    }
}
