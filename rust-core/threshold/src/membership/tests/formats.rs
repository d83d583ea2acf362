//! The stored and wire formats: frozen, versioned, and safe on any input.

use super::super::certificate::Evidence;
use super::super::message::{Bundle, Kind, Message, News, Update};
use super::super::proposal::Proposal;
use super::super::testing::device_key;
use super::super::{Backup, Charter, Epoch, Membership, NewKey, RecoverySecret, Roster};
use super::*;
use crate::encoding::encode;
use crate::fuzzing::assert_list_limit;
use crate::keys::Key;
use crate::keys::KeyCommitment;
use crate::membership::Member;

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

#[test]
fn a_long_list_is_refused_before_its_items_are_read() {
    let mut network = holders(2, 2);
    network.propose(0, Change::Refresh).unwrap();
    let mut proposal = None;
    network.run_with(|_, packet| {
        if let Body::Deal(seen) = packet.body() {
            proposal = Some(seen);
        }
        true
    });
    let proposal = proposal.unwrap();
    assert_list_limit::<KeyCommitment>(1u8, 32);
    assert_list_limit::<NewKey>(Scheme::Bls, 64);
    assert_list_limit::<NewKey>((Scheme::Bls, "key", true, Some(1u8)), 1);
    assert_list_limit::<Key>(([0u8; 16], Scheme::Bls), 64);
    assert_list_limit::<Member>((network.at(0).me(), Role::Holder), 64);
    assert_list_limit::<Change>(0u8, 256);
    assert_list_limit::<Change>(2u8, 256);
    assert_list_limit::<Change>((2u8, 0u32), 256);
    assert_list_limit::<Change>((4u8, Scheme::Bls), 64);
    assert_list_limit::<Bundle>(&proposal, 32);
    assert_list_limit::<Proposal>((&proposal.motion, 2u64, 0u8), 4096);
    assert_list_limit::<Proposal>((&proposal.motion, 2u64, 0u8, 0u32), 32);
    assert_list_limit::<Update>((), 128);
    assert_list_limit::<Evidence>(&network.at(0).epoch().head, 32);
    assert_list_limit::<Roster>(2u32, 32);
    assert_list_limit::<Charter>(2u32, 256);
    assert_list_limit::<Charter>([2u32, 0], 4096);
    assert_list_limit::<Charter>([2u32, 0, 0], 4096);
    assert_list_limit::<News>(network.at(0).state.position(), 4096);
    let epoch = network.at(0).epoch();
    let crowded = encode(&(&epoch.head, epoch.charter(), 257u32));
    assert_eq!(
        Epoch::decode(&crowded).unwrap_err().code,
        Code::LimitExceeded
    );
}

#[test]
fn a_glance_gives_the_kind_of_every_body() {
    let mut network = holders(2, 3);
    network.restart(1);
    network.propose(0, add(3, Role::Holder)).unwrap();
    let group = network.at(0).epoch().group_id();
    let mut seen = [false; 9];
    network.run_with(|_, packet| {
        let kind = match packet.body() {
            Body::Hello => Kind::Hello,
            Body::News => Kind::News,
            Body::Update(_) => Kind::Update,
            Body::Offer(..) => Kind::Offer,
            Body::Ask(_) => Kind::Ask,
            Body::Deal(_) => Kind::Deal,
            Body::Sign(_) => Kind::Sign,
            Body::Close { .. } => Kind::Close,
            Body::Reply { .. } => Kind::Reply,
        };
        assert_eq!(Message::glance(&packet.bytes, group).unwrap().1, kind);
        seen[kind as usize] = true;
        true
    });
    assert_eq!(seen, [true; 9]);
}

#[test]
fn no_body_is_read_from_a_revoked_device_or_for_an_unknown_group() {
    let mut network = holders(2, 3);
    network.nodes[2].is_asleep = true;
    assert_eq!(network.change(0, remove(2)), CHANGED);
    network.nodes[2].is_asleep = false;
    let mut packet = network.forge(2, 0, Body::Hello);
    *packet.bytes.last_mut().unwrap() = Kind::Sign as u8;
    assert!(packet.open().is_none());
    network.deliver(&packet);
    assert!(matches!(network.packets[0].body(), Body::Update(_)));
    assert!(
        Membership::offered(&device_key(4), &packet.bytes)
            .unwrap()
            .is_none()
    );
}
