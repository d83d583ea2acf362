//! Judging the answers, and adding up the qualified dealings.

use std::collections::BTreeMap;

use ff::{Field, PrimeField};
use group::{Group, GroupEncoding};
use quorate_curve::{G1, G2, Scalar};
use quorate_threshold::jobs::{Bytes, Jobs};
use quorate_threshold::{Code, Result, Rng};
use zeroize::Zeroizing;

use super::verify::Batch;
use super::{Fault, Player, Stage};
use crate::encoding::{Format, compress, compress_many};
use crate::record::{Record, Revealed};

/// One addition of points.
const ADDITION: f64 = 1.0;

/// All but the share is the same for every honest player.
pub struct Outcome {
    pub public_key: Vec<u8>,
    pub record: Vec<u8>,
    pub share: Bytes,
    pub share_public_key: Vec<u8>,
    pub share_proof: Vec<u8>,
    pub disqualified: BTreeMap<u32, Fault>,
    /// For each accused dealer, its accusers.
    pub complaints: BTreeMap<u32, Vec<u32>>,
    /// The players that did not confirm the dealings, and so may hold no share.
    pub unconfirmed: Vec<u32>,
}

/// For each dealer that answered well, the shares that it revealed.
type Answers = BTreeMap<u32, Vec<Scalar>>;

impl Player {
    pub async fn finish(
        &mut self,
        jobs: &Jobs,
        answers: &[Bytes],
        rng: &mut Rng,
    ) -> Result<Outcome> {
        self.expect_stage(Stage::Finish)?;
        self.check_messages(answers)?;
        let levels = self.committee.levels();
        jobs.expect((self.accepted.len() * (levels + 2)) as f64 * ADDITION);
        let (answers, faults) = self.judge(jobs, answers, rng).await;

        let (mut commitment, mut key, mut key_in_g2) =
            (G1::identity(), G1::identity(), G2::identity());
        let (mut share, mut proof) = (Zeroizing::new(Scalar::ZERO), vec![G1::identity(); levels]);
        let mut revealed = BTreeMap::<u32, (G1, Scalar)>::new();
        let mut missing = Vec::new();
        for (dealer, entry) in self
            .accepted
            .iter()
            .filter(|(dealer, _)| !faults.contains_key(dealer))
        {
            commitment += *entry.announced.commitment;
            key += *entry.announced.key;
            if let Some(key) = &entry.announced.key_in_g2 {
                key_in_g2 += **key;
            }
            let accusers = self.complaints.get(dealer).map_or(&[][..], Vec::as_slice);
            for (accuser, value) in accusers
                .iter()
                .zip(answers.get(dealer).into_iter().flatten())
            {
                let sums = revealed.entry(*accuser).or_default();
                *sums = (sums.0 + *entry.announced.commitment, sums.1 + value);
                jobs.spend(ADDITION).await;
            }
            match &entry.share {
                _ if accusers.binary_search(&self.index).is_ok() => {}
                Some((value, nodes)) => {
                    *share += **value;
                    proof
                        .iter_mut()
                        .zip(nodes)
                        .for_each(|(sum, node)| *sum += **node);
                }
                None => missing.push(*dealer),
            }
            jobs.spend((levels + 2) as f64 * ADDITION).await;
        }
        *share += revealed
            .get(&self.index)
            .map_or(Scalar::ZERO, |sums| sums.1);

        let mut record = Record {
            parameters: self.committee.parameters.digest(),
            threshold: self.committee.threshold as u32,
            size: self.committee.size as u32,
            levels: levels as u8,
            commitment: compress(&commitment),
            key: compress(&key),
            revealed: BTreeMap::new(),
        };
        for (player, (commitment, value)) in revealed {
            let (commitment, value) = (compress(&commitment), value.to_repr());
            record
                .revealed
                .insert(player, Revealed { commitment, value });
            jobs.spend(10.0 * ADDITION).await;
        }

        for (dealer, fault) in faults {
            self.disqualify(dealer, fault);
        }
        self.require_dealers()?;
        if !missing.is_empty() {
            let sentence = "This player's complaints were not broadcast, so it has no share. It lacks the dealings of";
            return Err(self.abort(Code::NoQuorum, sentence, missing));
        }
        self.end();
        let (public_key, share_public_key) = match self.committee.key_in_g2 {
            true => (encoded(key_in_g2), encoded(G2::mul_by_generator(&share))),
            false => (encoded(key), encoded(G1::mul_by_generator(&share))),
        };
        Ok(Outcome {
            public_key,
            record: record.to_wire(),
            share: share.to_repr().to_vec().into(),
            share_public_key,
            share_proof: compress_many(&proof).into_flattened(),
            disqualified: std::mem::take(&mut self.disqualified),
            complaints: std::mem::take(&mut self.complaints),
            unconfirmed: std::mem::take(&mut self.unconfirmed),
        })
    }

    async fn judge(
        &self,
        jobs: &Jobs,
        messages: &[Bytes],
        rng: &mut Rng,
    ) -> (Answers, BTreeMap<u32, Fault>) {
        let (mut answers, mut faults, mut batch) =
            (Answers::new(), BTreeMap::new(), Batch::default());
        for (&dealer, accusers) in &self.complaints {
            let Some(entry) = self.accepted.get(&dealer) else {
                continue;
            };
            let (message, commitment) =
                (&messages[dealer as usize - 1], &entry.announced.commitment);
            match self
                .dealer(dealer)
                .read_answer(jobs, message, commitment, accusers)
                .await
            {
                Some((values, claim)) => {
                    answers.insert(dealer, values);
                    batch.push(dealer, claim);
                }
                None if message.is_empty() => _ = faults.insert(dealer, Fault::NoAnswer),
                None => _ = faults.insert(dealer, Fault::BadAnswer),
            }
        }
        let liars = batch.liars(jobs, self, rng).await;
        faults.extend(liars.into_iter().map(|dealer| (dealer, Fault::BadAnswer)));
        (answers, faults)
    }
}

fn encoded(point: impl GroupEncoding) -> Vec<u8> {
    point.to_bytes().as_ref().to_vec()
}
