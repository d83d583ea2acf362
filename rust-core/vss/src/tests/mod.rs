//! Seeded runs in which some players cheat.

mod echo;
mod proofs;
mod protocol;

use std::rc::Rc;

use quorate_threshold::jobs::{Bytes, Jobs, block_on};
use quorate_threshold::{Error, Result, Rng};
use rand_core::SeedableRng;

use crate::ceremony::{self, Ceremony};
use crate::{Committee, Outcome, Parameters, Player, ProofSystem};

fn seeded(seed: u64) -> Rng {
    Rng::seed_from_u64(seed)
}

fn now<T>(body: impl AsyncFnOnce(&Jobs) -> T) -> T {
    block_on(async |jobs| Ok(body(jobs).await)).unwrap()
}

fn ceremony_file(powers: usize, contributions: u64) -> Vec<u8> {
    (0..contributions).fold(ceremony::start(powers).unwrap(), |file, seed| {
        let contribute =
            async |jobs: &Jobs| ceremony::contribute(jobs, &file, &mut seeded(seed)).await;
        block_on(contribute).unwrap().1
    })
}

fn load(file: &[u8]) -> Result<Parameters> {
    block_on(async |jobs| {
        Ceremony::verify(jobs, file, &mut seeded(99))
            .await?
            .into_parameters()
    })
}

fn parameters(powers: usize) -> Rc<Parameters> {
    load(&ceremony_file(powers, 2)).unwrap().into()
}

/// Three of five, under parameters with powers to spare.
fn committee(proofs: ProofSystem) -> Committee {
    Committee {
        parameters: parameters(8),
        id: b"test".to_vec(),
        threshold: 3,
        size: 5,
        proofs,
        key_in_g2: false,
        dealer: None,
    }
}

/// Every message of a run, by the sender's position, and then the receiver's.
#[derive(Default)]
struct Wire {
    dealings: Vec<Bytes>,
    shares: Vec<Vec<Bytes>>,
    complaints: Vec<Bytes>,
    answers: Vec<Bytes>,
}

#[derive(Clone, Copy, PartialEq)]
enum After {
    Dealings,
    Complaints,
    Answers,
}

/// An outcome, or an error with the players that it names.
type Ending = std::result::Result<Outcome, (Error, Vec<u32>)>;

/// Plays a run. After each round, `cheat` may change what was sent in it.
fn play(
    committee: &Committee,
    has_broadcast: bool,
    mut cheat: impl FnMut(After, &mut Wire),
) -> Vec<Ending> {
    let rng = &mut seeded(7);
    let seat = |index| Ok(Player::new(committee.clone(), index, has_broadcast, None).unwrap());
    let mut players: Vec<std::result::Result<Player, _>> = committee.players().map(seat).collect();
    let mut wire = Wire::default();
    for player in players.iter_mut().flatten() {
        wire.dealings.push(
            block_on(async |jobs| player.deal(jobs, rng).await)
                .unwrap()
                .into(),
        );
        wire.shares.push(
            committee
                .players()
                .map(|to| player.share_for(to).unwrap())
                .collect(),
        );
    }
    cheat(After::Dealings, &mut wire);

    let mut round = |step: &mut dyn FnMut(usize, &mut Player) -> Result<Vec<u8>>| -> Vec<Bytes> {
        let turn = |(at, seat): (usize, &mut std::result::Result<Player, _>)| {
            let Ok(player) = seat else {
                return Bytes::default();
            };
            match step(at, player) {
                Ok(message) => message.into(),
                Err(error) => {
                    *seat = Err((error, player.blamed().to_vec()));
                    Bytes::default()
                }
            }
        };
        players.iter_mut().enumerate().map(turn).collect()
    };
    wire.complaints = round(&mut |at, player| {
        let shares: Vec<_> = wire.shares.iter().map(|sent| sent[at].clone()).collect();
        block_on(async |jobs| player.verify(jobs, &wire.dealings, &shares, rng).await)
    });
    cheat(After::Complaints, &mut wire);
    wire.answers = round(&mut |_, player| {
        block_on(async |jobs| {
            Ok(player
                .answer(jobs, &wire.complaints)
                .await?
                .unwrap_or_default())
        })
    });
    cheat(After::Answers, &mut wire);
    let finish = |seat: std::result::Result<Player, _>| {
        let mut player = seat?;
        let outcome = block_on(async |jobs| player.finish(jobs, &wire.answers, rng).await);
        outcome.map_err(|error| (error, player.blamed().to_vec()))
    };
    players.into_iter().map(finish).collect()
}
