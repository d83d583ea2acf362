//! The complaint round.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};
use quorate_threshold::jobs::{Bytes, Jobs};
use quorate_threshold::transcript::Hash;
use quorate_threshold::{Code, Result};

use super::{Fault, Player, Stage};
use crate::encoding::Format;

/// Every player sends this, with or without a complaint, to confirm the dealings that it saw.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct Complaints {
    pub view: Hash,
    /// Strictly rising.
    pub accused: Vec<u32>,
}

impl Format for Complaints {
    const KIND: u8 = 4;
    const NAME: &str = "A list of complaints";
}

impl Player {
    /// Takes everyone's complaints. Gives `None` if no dealer has to answer, and otherwise what to
    /// broadcast, which is empty unless this player is accused.
    pub async fn answer(&mut self, jobs: &Jobs, messages: &[Bytes]) -> Result<Option<Vec<u8>>> {
        self.expect_stage(Stage::Answer)?;
        self.check_messages(messages)?;
        let mut complaints = BTreeMap::<u32, Vec<u32>>::new();
        let mut unconfirmed = Vec::new();
        for (player, message) in self.committee.players().zip(messages) {
            let counts = |message: &Complaints| {
                message.view == self.view && message.accused.is_sorted_by(|a, b| a < b)
            };
            let Some(Complaints { accused, .. }) = Complaints::from_peer(message).filter(counts)
            else {
                unconfirmed.push(player);
                continue;
            };
            for dealer in accused
                .iter()
                .filter(|dealer| self.accepted.contains_key(dealer))
            {
                complaints.entry(*dealer).or_default().push(player);
            }
            jobs.spend(1.0 + accused.len() as f64 / 8.0).await;
        }

        if !self.has_broadcast && !complaints.is_empty() {
            let sentence = "A player complained of a bad share, which only a reliable broadcast can settle. Accused";
            return Err(self.abort(
                Code::InvalidMessage,
                sentence,
                complaints.into_keys().collect(),
            ));
        }
        // Without a broadcast, only everyone's word shows that everyone saw the same.
        let threshold = self.committee.threshold;
        let needed = if self.has_broadcast {
            threshold
        } else {
            self.committee.size
        };
        if self.committee.size - unconfirmed.len() < needed {
            let sentence = format!(
                "{needed} players must confirm that they saw the same dealings. These did not"
            );
            return Err(self.abort(Code::NoQuorum, &sentence, unconfirmed));
        }

        // An answer to t complaints would be the secret. At least one of them is honest.
        let must_answer = |accusers: &&Vec<u32>| accusers.len() < threshold;
        let mut answer = Vec::new();
        if let Some(accusers) = complaints.get(&self.index).filter(must_answer)
            && let Some((terms, openings)) = &self.dealt
        {
            let commitment = &self.accepted[&self.index].announced.commitment;
            let dealer = self.dealer(self.index);
            answer = dealer
                .answer(jobs, (terms, openings), commitment, accusers)
                .await
                .to_wire();
        }
        for (dealer, accusers) in &complaints {
            if !must_answer(&accusers) {
                self.disqualify(*dealer, Fault::TooManyComplaints);
            }
        }
        let is_due = complaints.values().any(|accusers| must_answer(&accusers));
        (self.complaints, self.unconfirmed) = (complaints, unconfirmed);
        (self.dealt, self.stage) = (None, Stage::Finish);
        self.require_dealers()?;
        Ok(is_due.then_some(answer))
    }
}
