//! A device's stored state with a good checksum, and a backup whose makers seal what they like.

use std::sync::Arc;

use super::super::backup::{Contents, seal_file, seal_shares};
use super::super::state::checksum_of;
use super::super::testing::{id, member};
use super::super::{Backup, Change, Input, Membership, Role};
use super::{LIFE, handle, recovery};
use crate::encoding::encode;
use crate::fuzzing::{Target, canonical, fixed_rng, pick, tagged, take};

pub const STORED: Target = Target {
    seeds,
    run,
    parsers: &[("state", &[0]), ("backup", &[1, 2])],
};

/// The devices once the group has its recovery key.
fn devices() -> impl Iterator<Item = &'static Membership> + Clone {
    LIFE[LIFE.len() - 1].devices.iter().flatten()
}

fn seeds() -> Vec<Vec<u8>> {
    let epoch = &devices().next().unwrap().state.epoch;
    let holders = devices().filter(|device| !device.state.shares.is_empty());
    let contents = encode(&Contents {
        epoch: epoch.clone(),
        authors: epoch.charter().authors.clone(),
        sealed: holders
            .map(|holder| encode(&holder.state.shares).into())
            .collect(),
    });
    let mut seeds = vec![tagged(1u8, &contents), tagged(2u8, &backup_of(&contents))];
    for (number, moment) in (0u8..).zip(&*LIFE) {
        if let Some(device) = &moment.devices[moment.packet.to] {
            let stored = device.state.encode();
            seeds.push(tagged((0u8, number), &stored[..stored.len() - 32]));
        }
    }
    seeds
}

fn run(mut input: &[u8]) -> Option<()> {
    match take(&mut input)? {
        0u8 => state(take(&mut input)?, input),
        1 => restore(&backup_of(input)),
        2 => restore(input),
        _ => None,
    }
}

/// The device starts, gets the message of a moment, and proposes.
fn state(number: u8, body: &[u8]) -> Option<()> {
    let moment = pick(&LIFE, number);
    let (packet, now) = (&moment.packet, moment.now);
    let stored = [body, &checksum_of(body)].concat();
    let device = Membership::load(&moment.devices[packet.to].as_ref()?.key, &stored).ok()?;
    assert!(*super::super::State::decode(&stored).unwrap().encode() == stored);
    let (from, bytes) = (id(packet.from), &packet.bytes);
    let inputs = [
        Input::Connected(from),
        Input::Message {
            from,
            bytes,
            may_join_unasked: false,
        },
        Input::Propose {
            change: Change::Refresh,
            secrets: Vec::new(),
        },
    ];
    inputs
        .into_iter()
        .try_fold(device, |device, input| handle(&device, input, now));
    Some(())
}

/// In `contents`, each holder's shares are not yet sealed.
fn backup_of(contents: &[u8]) -> Vec<u8> {
    let (rng, real) = (&mut fixed_rng(), devices().next().unwrap().epoch());
    let Some(mut parsed) = canonical::<Contents>(contents) else {
        return seal_file(real, contents, rng);
    };
    if parsed.epoch.charter().recovery.is_some() {
        for (holder, shares) in parsed.epoch.holders().iter().zip(&mut parsed.sealed) {
            *shares = Arc::new(seal_shares(&parsed.epoch, holder, shares, rng));
        }
    }
    seal_file(real, &encode(&parsed), rng)
}

/// The keys of a backup that opens are the ones that it is committed to.
fn restore(file: &[u8]) -> Option<()> {
    let backup = Backup::open(file, &recovery()).ok()?;
    let (keys, secrets) = backup.assemble_keys().unwrap();
    for (key, secret) in keys.iter().zip(&secrets) {
        assert!(
            key.supplied
                .as_ref()
                .unwrap()
                .opens_to(key.scheme, 0, secret)
        );
    }
    let (key, members) = (
        &devices().next().unwrap().key,
        [0, 5].map(|it| member(it, Role::Holder)),
    );
    let founding = Membership::restore(key, 2, &members, &backup, &mut fixed_rng()).ok()?;
    let (change, secrets) = (founding.change, founding.secrets);
    handle(&founding.membership, Input::Propose { change, secrets }, 0).map(drop)
}
