//! The messages of a 2-of-3 sharing, whose dealer is player 2 and is accused by player 3. Then its record.

use std::sync::LazyLock;

use quorate_threshold::encoding::encode;
use quorate_threshold::fuzzing::{fixed_rng, tagged, take};
use quorate_threshold::jobs::{Bytes, block_on};

use super::{PARAMETERS, canonical};
use crate::answer::Answer;
use crate::dealing::{Dealing, Share};
use crate::encoding::Format;
use crate::kzg::Opening;
use crate::player::Complaints;
use crate::record::Record;
use crate::{Committee, Outcome, Player, ProofSystem, reconstruct};

const SECRET: [u8; 32] = [7; 32];
const DEALER: u32 = 2;

/// What one player hears, by sender: dealings, shares, complaints and answers.
type Heard = [Vec<Bytes>; 4];

fn seat(index: u32) -> (Player, Bytes) {
    let committee = Committee {
        parameters: PARAMETERS.with(Clone::clone),
        id: Vec::new(),
        threshold: 2,
        size: 3,
        proofs: ProofSystem::Amt,
        key_in_g2: true,
        dealer: Some(DEALER),
    };
    let secret = (index == DEALER).then_some(&SECRET[..]);
    let mut player = Player::new(committee, index, true, secret).unwrap();
    let dealing = block_on(async |jobs| player.deal(jobs, &mut fixed_rng()).await);
    (player, dealing.unwrap().into())
}

static HEARD: LazyLock<[Heard; 3]> = LazyLock::new(|| {
    let (mut players, dealings): (Vec<_>, Vec<_>) = (1..=3).map(seat).unzip();
    let mut shares =
        [1, 2, 3].map(|to| Vec::from_iter(players.iter().map(|it| it.share_for(to).unwrap())));
    shares[2][1].clear();
    let (mut complaints, mut answers) = (Vec::new(), Vec::new());
    block_on(async |jobs| {
        for (player, shares) in players.iter_mut().zip(&shares) {
            complaints.push(
                player
                    .verify(jobs, &dealings, shares, &mut fixed_rng())
                    .await?
                    .into(),
            );
        }
        for player in &mut players {
            answers.push(player.answer(jobs, &complaints).await?.unwrap().into());
        }
        Ok(())
    })
    .unwrap();
    shares.map(|shares| {
        [
            dealings.clone(),
            shares,
            complaints.clone(),
            answers.clone(),
        ]
    })
});

fn replay(index: u32, [dealings, shares, complaints, answers]: &Heard) -> Option<Outcome> {
    let (mut player, rng) = (seat(index).0, &mut fixed_rng());
    let outcome = block_on(async |jobs| {
        player.verify(jobs, dealings, shares, rng).await?;
        player.answer(jobs, complaints).await?;
        player.finish(jobs, answers, rng).await
    });
    outcome.ok()
}

static OUTCOMES: LazyLock<[Outcome; 3]> =
    LazyLock::new(|| [0, 1, 2].map(|at| replay(at as u32 + 1, &HEARD[at]).unwrap()));

pub fn seeds() -> Vec<Vec<u8>> {
    let message = |place @ (to, round, from): (u8, u8, u8)| {
        tagged(
            (4u8, place),
            &HEARD[usize::from(to)][usize::from(round)][usize::from(from)],
        )
    };
    let mut seeds = [(0, 0, 1), (0, 1, 1), (0, 2, 2), (1, 2, 2), (2, 3, 1)]
        .map(message)
        .to_vec();
    let shares = (1u32..)
        .zip(&*OUTCOMES)
        .map(|(index, it)| (index, it.share.to_vec(), &it.share_proof));
    let shares = encode(&Vec::from_iter(shares));
    let record = |check_all| tagged((5u8, check_all, &OUTCOMES[0].record), &shares);
    seeds.extend([false, true].map(record));
    seeds
}

pub fn run(mut input: &[u8]) -> Option<()> {
    match take(&mut input)? {
        4u8 => message(take(&mut input)?, input),
        5 => {
            let (check_all, record): (bool, Vec<u8>) = take(&mut input)?;
            let shares: Vec<(u32, Vec<u8>, Vec<u8>)> = take(&mut input)?;
            let shares = shares.into_iter().map(|(index, value, proof)| Opening {
                index,
                value: value.into(),
                proof,
            });
            let key = canonical::<Record>(&record).map(|record| record.key);
            let (parameters, rng) = (PARAMETERS.with(Clone::clone), &mut fixed_rng());
            let found = block_on(async |jobs| {
                reconstruct(jobs, &parameters, &record, shares.collect(), check_all, rng).await
            });
            let true_key = Record::from_peer(&OUTCOMES[0].record).unwrap().key;
            assert_eq!(*found.ok()?.secret == SECRET, key == Some(true_key));
            Some(())
        }
        _ => None,
    }
}

/// A player that finishes has the right share of the right key.
fn message((to, round, from): (u8, u8, u8), bytes: &[u8]) -> Option<()> {
    _ = (canonical::<Dealing>(bytes), canonical::<Share>(bytes));
    _ = (canonical::<Complaints>(bytes), canonical::<Answer>(bytes));
    let mut heard = HEARD.get(usize::from(to))?.clone();
    *heard
        .get_mut(usize::from(round))?
        .get_mut(usize::from(from))
        .filter(|_| from != to)? = bytes.to_vec().into();
    let (outcome, honest) = (
        replay(u32::from(to) + 1, &heard)?,
        &OUTCOMES[usize::from(to)],
    );
    assert!(outcome.share == honest.share && outcome.public_key == honest.public_key);
    Some(())
}
