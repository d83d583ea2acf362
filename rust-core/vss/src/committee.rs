//! What all the players of one run agree on beforehand.

use std::ops::RangeInclusive;
use std::rc::Rc;

use quorate_threshold::transcript::{Hash, Transcript};
use quorate_threshold::{Result, ensure};

use crate::openings::check_size;
use crate::{Parameters, ProofSystem};

#[derive(Clone)]
pub struct Committee {
    pub parameters: Rc<Parameters>,
    /// Never used for a second run.
    pub id: Vec<u8>,
    pub threshold: usize,
    pub size: usize,
    pub proofs: ProofSystem,
    /// Whether the public key is wanted in G2, for signatures in G1.
    pub key_in_g2: bool,
    /// The one dealer of a secret sharing. In key generation, everyone deals.
    pub dealer: Option<u32>,
}

pub fn check_threshold(threshold: usize, size: usize) -> Result<()> {
    check_size(size)?;
    ensure!(
        (2..=size).contains(&threshold),
        InvalidInput,
        "threshold must be from 2 to size, which is {size}, not {threshold}."
    );
    Ok(())
}

impl Committee {
    pub(crate) fn check(&self) -> Result<()> {
        check_threshold(self.threshold, self.size)?;
        self.proofs.check(&self.parameters, self.threshold)?;
        self.dealer
            .map_or(Ok(()), |dealer| self.check_index(dealer, "dealer"))
    }

    pub(crate) fn check_index(&self, index: u32, what: &str) -> Result<()> {
        ensure!(
            self.players().contains(&index),
            InvalidInput,
            "{what} must be from 1 to {}, not {index}.",
            self.size
        );
        Ok(())
    }

    pub(crate) fn players(&self) -> RangeInclusive<u32> {
        1..=self.size as u32
    }

    pub(crate) fn dealers(&self) -> RangeInclusive<u32> {
        self.dealer.map_or(self.players(), |dealer| dealer..=dealer)
    }

    /// The points in a share's proof.
    pub(crate) fn levels(&self) -> usize {
        self.proofs.levels(self.threshold)
    }

    /// How many powers the parameters have beyond those that a dealer may use.
    pub(crate) fn spare_powers(&self) -> usize {
        self.parameters.powers() - self.threshold
    }

    pub(crate) fn session(&self) -> Hash {
        let mut transcript = Transcript::new("quorate/vss/session");
        transcript.bytes(&self.parameters.digest()).bytes(&self.id);
        let (threshold, size) = (self.threshold as u32, self.size as u32);
        let is_amt = self.proofs == ProofSystem::Amt;
        let dealer = self.dealer.unwrap_or(0);
        transcript
            .value(&(threshold, size, dealer, is_amt, self.key_in_g2))
            .hash()
    }
}
