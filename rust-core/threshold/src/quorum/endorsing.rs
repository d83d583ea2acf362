//! Holders each sign a grant with their device keys. Any t signatures make a permit.

use super::function::{Function, Output, Seat, Verdict};
use crate::encoding::encode;
use crate::grants::{Grant, Permit};
use crate::{Result, Rng};

pub struct Endorsing(Permit);

impl Endorsing {
    pub fn new(grant: &Grant) -> Self {
        Self(Permit {
            grant: grant.clone(),
            signatures: Default::default(),
        })
    }
}

impl Function for Endorsing {
    fn answer(&self, seat: &Seat, _: &mut Rng) -> Result<Vec<u8>> {
        seat.held()?;
        Ok(encode(
            &seat
                .membership
                .device_key()
                .sign(&self.0.grant.statement(seat.epoch)),
        ))
    }

    fn accept(&mut self, seat: &Seat, index: u32, answer: &[u8]) -> Result<Verdict> {
        let (holder, statement) = (
            seat.epoch.holders()[index as usize - 1],
            self.0.grant.statement(seat.epoch),
        );
        match borsh::from_slice(answer)
            .ok()
            .filter(|signature| holder.signed(&statement, signature))
        {
            Some(signature) => self.0.signatures.insert(holder, signature),
            None => return Ok(Verdict::blame(index)),
        };
        if self.0.signatures.len() < seat.needed() {
            return Ok(Verdict::default());
        }
        let own = seat.membership.device_key();
        self.0.signatures.insert(own.id(), own.sign(&statement));
        Ok(Verdict::done(vec![Output::new(encode(&self.0))]))
    }
}
