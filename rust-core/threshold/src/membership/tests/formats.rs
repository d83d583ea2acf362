//! The stored and wire formats: frozen, versioned, and safe on any input.

use rand_core::Rng as _;

use super::super::Membership;
use super::super::testing::device_key;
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
