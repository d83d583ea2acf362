//! Threshold BLS. Partial signatures need no proof: the combined signature is verified once, and
//! only if that fails is each checked against its holder's commitment.

use group::GroupEncoding;
use quorate_curve::{CurveGroup, G1, G2};

use super::function::{Function, Output, Seat, Verdict};
use crate::bls::{Suite, combine_vartime};
use crate::keys::KeyGroup;
use crate::{Result, Rng};

pub struct Signing {
    message: Vec<u8>,
    partials: Vec<(u32, G2)>,
}

impl Signing {
    pub fn new(message: &[u8]) -> Self {
        Self {
            message: message.into(),
            partials: Vec::new(),
        }
    }

    fn own_partial(&self, seat: &Seat) -> Result<(u32, G2)> {
        let (index, share) = seat.held()?;
        Ok((
            index,
            Suite::Pop.sign::<G2>(&G1::share_of(share)?.value, &self.message),
        ))
    }

    fn verifies(&self, key: G1, signature: &G2) -> bool {
        bool::from(signature.is_torsion_free())
            && Suite::Pop.verify::<G2>(&key, &self.message, signature)
    }
}

impl Function for Signing {
    fn answer(&self, seat: &Seat, _: &mut Rng) -> Result<Vec<u8>> {
        Ok(self.own_partial(seat)?.1.to_bytes().0.into())
    }

    fn accept(&mut self, seat: &Seat, index: u32, answer: &[u8]) -> Result<Verdict> {
        let encoding = <[u8; 96]>::try_from(answer).ok();
        let Some(partial) =
            encoding.and_then(|bytes| G2::from_bytes_unchecked(&bytes.into()).into_option())
        else {
            return Ok(Verdict::blame(index));
        };
        self.partials.push((index, partial));
        if self.partials.len() < seat.needed() {
            return Ok(Verdict::default());
        }

        let commitment = G1::commitment_of(seat.key)?;
        let own = seat.own.map(|_| self.own_partial(seat)).transpose()?;
        let (indexes, partials): (Vec<u32>, Vec<G2>) =
            self.partials.iter().copied().chain(own).unzip();
        let signature = combine_vartime::<G2>(&indexes, &partials);
        if self.verifies(commitment.at(0), &signature) {
            return Ok(Verdict::done(vec![Output::new(
                signature.to_bytes().0.into(),
            )]));
        }
        let (good, bad): (Vec<_>, Vec<_>) = self
            .partials
            .iter()
            .partition(|(index, partial)| self.verifies(commitment.at(*index), partial));
        self.partials = good;
        Ok(Verdict {
            liars: bad.into_iter().map(|(index, _)| index).collect(),
            outputs: None,
        })
    }
}
