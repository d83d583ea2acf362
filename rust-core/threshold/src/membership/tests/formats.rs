//! The stored and wire formats: frozen, versioned, and safe on any input.

use rand_core::Rng as _;

use super::super::testing::device_key;
use super::super::{Backup, Epoch, Membership, RecoverySecret};
use super::*;

#[test]
fn stored_state_is_checked_and_versioned() {
    let stored = holders(2, 2).nodes[0].disk.clone().unwrap();
    let code = |device, stored: &[u8]| {
        Membership::load(&device_key(device), stored)
            .err()
            .map(|error| error.code)
    };
    assert_eq!(
        (code(0, &stored), code(1, &stored)),
        (None, Some(Code::Storage))
    );
    for position in 0..stored.len() {
        let mut flipped = stored.clone();
        flipped[position] ^= 2;
        let expected = if position == 0 {
            Code::UnsupportedVersion
        } else {
            Code::Storage
        };
        assert_eq!(
            (code(0, &flipped), code(0, &stored[..position])),
            (Some(expected), Some(Code::Storage))
        );
    }
}

/// These files were written by version 1, and must work for good. They are a 2-of-2 group of test devices.
#[test]
fn state_messages_and_backups_of_version_1_still_work() {
    let mut network = Network::new(2, 0);
    network.nodes[0].disk = Some(include_bytes!("fixtures/proposer-1.bin").to_vec());
    network.nodes[1].disk = Some(include_bytes!("fixtures/holder-1.bin").to_vec());
    (0..2).for_each(|device| network.restart(device));
    network.packets.clear();
    network.deliver(&Packet {
        from: 0,
        to: 1,
        bytes: include_bytes!("fixtures/transcript-1.bin").to_vec(),
    });
    assert!(network.packets.iter().any(is_signature));
    network.run();
    assert_eq!(network.nodes[0].ended.take(), CHANGED);

    let secret = RecoverySecret::from_entropy(&[1; 32]).unwrap();
    let backup = Backup::open(include_bytes!("fixtures/backup-1.bin"), &secret).unwrap();
    let ids = |epoch: &Epoch| epoch.keys().iter().map(|key| key.id).collect::<Vec<_>>();
    assert_eq!(ids(&backup.epoch), ids(network.at(1).epoch()));
}

#[test]
fn a_message_of_another_version_says_to_upgrade() {
    let mut network = holders(2, 2);
    let mut packet = network.forge(1, 0, Body::Hello);
    packet.bytes[0] = 2;
    network.deliver(&packet);
    assert!(fault(&network, 0, 1).contains("Upgrade"));
}

#[test]
fn no_damaged_message_panics_or_stops_a_ceremony() {
    let mut network = holders(2, 3);
    network
        .propose(
            0,
            reshare(&[(3, Role::Holder), (4, Role::Writer)], &[2], None),
        )
        .unwrap();
    network.run_with(|network, packet| {
        for _ in 0..24 {
            let mut damaged = packet.clone();
            let (position, value) = (
                network.rng.next_u32() as usize % damaged.bytes.len(),
                network.rng.next_u32() as u8,
            );
            match value % 4 {
                0 => damaged.bytes.truncate(position),
                _ => damaged.bytes[position] = value,
            }
            let step = network.step(damaged.to, network.message(&damaged)).unwrap();
            assert!(step.is_none_or(|step| damaged.to >= 2 || step.next.state.shares.len() == 1));
        }
        true
    });
    assert_eq!(network.nodes[0].ended.take(), CHANGED);
}

#[test]
fn a_stranger_gets_no_answer() {
    let mut network = holders(2, 3);
    network.propose(0, Change::Refresh).unwrap();
    network.run_with(|network, packet| {
        if !matches!(packet.body(), Body::Update(_)) {
            let replayed = Packet {
                from: 4,
                ..packet.clone()
            };
            let step = network
                .step(packet.to, network.message(&replayed))
                .unwrap()
                .unwrap();
            assert!(step.store.is_none() && step.outputs.is_empty());
        }
        true
    });
}
