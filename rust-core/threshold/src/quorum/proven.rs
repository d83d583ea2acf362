//! The function of DiSE's Figure 5, on any bases, under one of a group's keys.

use super::function::{Function, Seat, Verdict};
use crate::dprf::bases::Linear;
use crate::dprf::evaluation::{self, Values};
use crate::keys::KeyGroup;
use crate::{Result, Rng};

const PEDERSEN: usize = 2;

pub struct Proven<L: Linear> {
    bases: L,
    verified: Vec<(u32, Values<L>)>,
}

impl<L: Linear> Proven<L> {
    pub fn new(bases: L) -> Self {
        Self {
            bases,
            verified: Vec::new(),
        }
    }
}

impl<L: Linear> Function for Proven<L> {
    fn answer(&self, seat: &Seat, rng: &mut Rng) -> Result<Vec<u8>> {
        let (index, share) = seat.held()?;
        Ok(evaluation::answer::<L, PEDERSEN>(
            &self.bases,
            &seat.prover(index)?,
            L::Committed::share_of(share)?,
            rng,
        ))
    }

    fn accept(&mut self, seat: &Seat, index: u32, answer: &[u8]) -> Result<Verdict> {
        match evaluation::verify::<L, PEDERSEN>(&self.bases, &seat.prover(index)?, answer) {
            Some(values) => self.verified.push((index, values)),
            None => return Ok(Verdict::blame(index)),
        }
        if self.verified.len() < seat.needed() {
            return Ok(Verdict::default());
        }
        let own = seat
            .own
            .map(|(index, share)| L::Committed::share_of(share).map(|share| (index, share)));
        Ok(Verdict::done(evaluation::interpolate(
            &self.bases,
            own.transpose()?,
            &self.verified,
        )))
    }
}
