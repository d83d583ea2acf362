use rand_core::SeedableRng;

use super::*;
use crate::jobs::{Bytes, block_on};
use crate::{Code, Result};

const KINDS: [Kind; 4] = [Kind::Pedersen, Kind::Equality, Kind::Ddh, Kind::Symmetric];
const ENCRYPT: u8 = 0;
const DECRYPT: u8 = 1;
const EVALUATE: u8 = 2;

fn rng() -> Rng {
    Rng::seed_from_u64(1)
}

fn parties(kind: Kind, threshold: u32, size: u32) -> Vec<Party> {
    deal(kind, threshold, size, &mut rng())
        .unwrap()
        .iter()
        .map(|share| Party::load(share).unwrap())
        .collect()
}

fn answer(party: &Party, job: &Job, from: u8, operation: u8) -> Result<Bytes> {
    block_on(async |jobs| {
        party
            .answer(&job.request(), from, operation, &mut rng(), jobs)
            .await
    })
}

fn evaluate(parties: &[Party], quorum: &[u8], spoil: impl Fn(&mut Vec<u8>)) -> Result<Bytes> {
    let (own, helpers) = (&parties[usize::from(quorum[0]) - 1], &quorum[1..]);
    let job = block_on(async |jobs| Job::evaluate(own, helpers, (b"abc", &[1, 2]), jobs).await)?;
    let mut answers: Vec<_> = helpers
        .iter()
        .map(|&index| answer(&parties[usize::from(index) - 1], &job, quorum[0], EVALUATE).unwrap())
        .collect();
    spoil(&mut answers[0]);
    block_on(async |jobs| {
        job.finish(
            helpers
                .iter()
                .copied()
                .zip(answers.iter().map(|answer| &answer[..]))
                .collect(),
            jobs,
        )
        .await
    })
}

#[test]
fn every_quorum_gets_the_same_values() {
    for kind in KINDS {
        for (threshold, size) in [(2, 2), (2, 4), (3, 5), (5, 5)] {
            let parties = parties(kind, threshold, size);
            let quorums = (0..1u32 << size).filter(|set| set.count_ones() == threshold);
            let members = |set: u32| {
                (1..=size as u8)
                    .rev()
                    .filter(|index| set >> (index - 1) & 1 == 1)
                    .collect::<Vec<_>>()
            };
            let values: Vec<_> = quorums
                .map(|set| evaluate(&parties, &members(set), |_| ()).unwrap())
                .collect();
            assert!(values.iter().all(|value| *value == values[0]), "{kind:?}");
            assert_ne!(values[0][..32], values[0][32..]);
        }
    }
}

#[test]
fn only_the_functions_with_proofs_notice_swapped_values() {
    for kind in KINDS {
        let outcome = evaluate(&parties(kind, 2, 3), &[1, 3], |answer| {
            answer[..64].rotate_left(32)
        });
        let expected = matches!(kind, Kind::Pedersen | Kind::Equality)
            .then_some("The answer of party 3 is false.");
        assert_eq!(
            outcome.err().map(|error| error.message).as_deref(),
            expected
        );
    }
}

#[test]
fn an_encrypt_request_is_answered_only_as_that_and_in_its_senders_name() {
    let parties = parties(Kind::Pedersen, 3, 3);
    let job = block_on(async |jobs| {
        Job::encrypt(&parties[0], &[2, 3], &[], (b"x", &[1]), &mut rng(), jobs).await
    })
    .unwrap();
    assert!(answer(&parties[1], &job, 1, ENCRYPT).is_ok());
    for (from, operation) in [(3, ENCRYPT), (1, DECRYPT), (1, EVALUATE)] {
        assert_eq!(
            answer(&parties[1], &job, from, operation).unwrap_err().code,
            Code::Denied
        );
    }
}
