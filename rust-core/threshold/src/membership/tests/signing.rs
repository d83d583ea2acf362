//! Rules 2, 3 and 4.

use std::sync::Arc;

use super::super::state::State;
use super::super::{Input, Need, Standing};
use super::*;

fn rotate() -> Change {
    Change::RotateKey {
        scheme: Scheme::Dise,
        name: "default".into(),
    }
}

#[test]
fn a_signature_leaves_only_with_a_write_that_holds_the_share_and_the_number() {
    let mut network = holders(2, 3);
    network.propose(0, Change::Refresh).unwrap();
    let mut checked = 0;
    network.run_with(|network, packet| {
        if matches!(packet.body(), Body::Sign(_)) {
            let step = network
                .step(packet.to, network.message(packet))
                .unwrap()
                .unwrap();
            let stored = State::decode(&step.store.unwrap()).unwrap();
            assert_eq!(
                (
                    stored.highest_signed,
                    stored.pending[0].shares.len(),
                    stored.shares.len()
                ),
                (2, 1, 1)
            );
            assert!(
                network.at(packet.to).state.pending.is_empty(),
                "a dropped step leaves no trace"
            );
            checked += 1;
        }
        true
    });
    assert_eq!(checked, 2);
}

#[test]
fn a_holder_signs_each_number_once_even_across_a_restart() {
    let mut network = holders(2, 3);
    let before = network.at(0).clone();
    commit_in_secret(&mut network, 0, Change::Refresh);
    network.nodes[0].membership = Some(before);
    network.restart(1);
    network.restart(2);
    assert_eq!(network.change(0, Change::Refresh), CHANGED);
    assert_eq!(numbers(&network, 3), [3; 3]);
}

#[test]
fn a_holder_signs_only_children_of_its_epoch() {
    let mut network = holders(2, 3);
    let (before, mut transcripts) = (network.at(0).clone(), Vec::new());
    network.propose(0, Change::Refresh).unwrap();
    network.run_with(|_, packet| !matches!(packet.body(), Body::Sign(_)));
    // A second attempt, whose number will still be above the epoch's.
    let mut rival = network.at(0).clone();
    Arc::make_mut(&mut rival.state).job = None;
    network.nodes[0].membership = Some(rival);
    network.propose(0, Change::Refresh).unwrap();
    network.run_with(|_, packet| {
        let is_transcript = matches!(packet.body(), Body::Sign(_));
        transcripts.extend(is_transcript.then(|| packet.clone()));
        !is_transcript
    });
    network.nodes[0].membership = Some(before);
    assert_eq!(network.change(1, Change::Refresh), CHANGED);
    assert!(matches!(transcripts[0].body(), Body::Sign(bundle) if bundle.proposal.number == 3));
    transcripts
        .iter()
        .for_each(|packet| network.deliver(packet));
    assert!(!network.packets.iter().any(is_signature));
}

#[test]
fn a_number_cannot_jump() {
    for number in [3, u64::MAX] {
        let mut network = holders(2, 3);
        network.propose(0, Change::Refresh).unwrap();
        network.run_with(|_, packet| {
            packet.rewrite(|body| {
                if let Body::Deal(proposal) = body {
                    proposal.number = number;
                }
            });
            assert!(!is_dealing(packet));
            true
        });
        assert!(fault(&network, 1, 0).contains("number must follow"));
    }
}

#[test]
fn evidence_for_a_number_needs_t_dealers() {
    let mut network = holders(2, 3);
    network.propose(0, Change::Refresh).unwrap();
    let mut evidence = network.at(0).state.certificate().unwrap().evidence.clone();
    evidence.head.number = u64::MAX - 1;
    let endorsement =
        super::super::certificate::Endorsement::new(&network.nodes[0].key, &evidence.head, [0; 32]);
    evidence.endorsements = vec![endorsement; 2];
    network.run_with(|_, packet| {
        packet.rewrite(|body| {
            if let Body::Deal(proposal) = body {
                (proposal.number, proposal.evidence) = (u64::MAX, Some(evidence.clone()));
            }
        });
        assert!(!is_dealing(packet));
        true
    });
    assert!(fault(&network, 1, 0).contains("never dealt"));
}

#[test]
fn nothing_commits_until_the_sleeper_has_signed() {
    let mut network = holders(3, 5);
    network.nodes[4].is_asleep = true;
    assert_eq!(network.change(0, Change::Refresh), None);
    assert_eq!(
        network.at(0).pending_change().unwrap().waiting_for,
        [(id(4), Need::Signature)]
    );

    let early = Body::Update(network.certify_early(0, &[0]).unwrap());
    (1..4).for_each(|device| network.deliver(&network.forge(0, device, early.clone())));
    assert_eq!(numbers(&network, 5), [1; 5]);

    (0..4).for_each(|device| network.restart(device));
    network.nodes[1].is_asleep = true;
    network.wake(4);
    network.run();
    assert_eq!(network.nodes[0].ended.take(), CHANGED);
    network.wake(1);
    network.run();
    assert_eq!(numbers(&network, 5), [2; 5]);
    assert!((0..5).all(|device| network.at(device).state.pending.is_empty()));
}

#[test]
fn a_holder_keeps_a_higher_share_and_never_goes_back() {
    let mut network = holders(2, 3);
    let before = network.at(0).clone();
    let lower = commit_in_secret(&mut network, 0, Change::Refresh);
    network.nodes[0].membership = Some(before);
    let higher = commit_in_secret(&mut network, 0, Change::Refresh);

    for (certificates, number) in [(&lower, 2), (&higher, 3), (&lower, 3)] {
        certificates
            .iter()
            .for_each(|packet| network.deliver(packet));
        network.packets.clear();
        assert_eq!(numbers(&network, 3)[1..], [number; 2]);
        let (key, holder) = (&network.at(1).epoch().keys()[0], network.at(1));
        assert!(
            key.commitment
                .opens_to(key.scheme, 2, holder.share(&key.id).unwrap())
        );
    }
}

#[test]
fn a_holder_does_not_adopt_an_epoch_whose_share_it_lacks() {
    let mut network = holders(2, 3);
    let old_disk = network.nodes[2].disk.clone();
    assert_eq!(network.change(0, Change::Refresh), CHANGED);
    network.nodes[2].disk = old_disk;
    network.restart(2);
    network.run();
    assert_eq!(
        (numbers(&network, 3), network.at(2).state.shares.len()),
        (vec![2, 2, 1], 1)
    );
}

#[test]
fn a_removed_holder_erases_only_for_a_descendant_of_its_epoch() {
    let mut network = holders(2, 3);
    let mut outsiders = network.at(0).clone();
    // One holder and a stranger run a ceremony of their own under the group's id.
    let mut charter = outsiders.epoch().charter().clone();
    charter.members = vec![member(0, Role::Holder), member(3, Role::Holder)];
    let head = super::super::Head {
        number: 0,
        roster: charter.roster(),
        ..outsiders.epoch().head.clone()
    };
    let plan = State {
        sponsor: Some(id(0)),
        ..State::new(id(0), super::super::Epoch::new(head, charter, Vec::new()))
    };
    outsiders.state = Arc::new(plan);
    let mut other = Network::new(4, 7);
    other.nodes[0].membership = Some(outsiders);
    assert_eq!(
        other.change(
            0,
            Change::Found(vec![super::super::NewKey::generated(
                Scheme::Dise,
                "default"
            )])
        ),
        CHANGED
    );
    assert_eq!(other.change(0, Change::Refresh), CHANGED);
    network.deliver(&other.forge(0, 2, Body::Update(other.at(0).state.update_since(0))));
    assert_eq!(
        (network.at(2).standing(), network.at(2).state.shares.len()),
        (Standing::Member, 1)
    );

    network.packets.clear();
    network.nodes[2].is_asleep = true;
    for change in [remove(2), add(3, Role::Holder), Change::Refresh] {
        assert_eq!(network.change(0, change), CHANGED);
    }
    network.wake(2);
    network.run();
    let stored = State::decode(network.nodes[2].disk.as_ref().unwrap()).unwrap();
    assert_eq!(
        (network.at(2).standing(), stored.shares.len()),
        (Standing::Removed, 0)
    );
}

#[test]
fn nothing_is_encrypted_under_a_key_that_a_withheld_rival_would_drop() {
    let mut network = holders(2, 3);
    let (before, old_key) = (network.at(0).clone(), network.at(0).epoch().keys()[0].id);
    let with_key = commit_in_secret(&mut network, 0, rotate());
    let honest_proposer = network.nodes[0].membership.replace(before);
    commit_in_secret(&mut network, 0, reshare(&[], &[], None));
    network.nodes[0].membership = honest_proposer;
    with_key.iter().for_each(|packet| network.deliver(packet));

    let new_key = network.at(1).epoch().keys()[1].id;
    assert_eq!(network.at(1).may_encrypt_under(&old_key, &id(2)), Ok(()));
    assert_eq!(
        network
            .at(1)
            .may_encrypt_under(&new_key, &id(2))
            .unwrap_err()
            .code,
        Code::Stale
    );
    assert_eq!(network.change(1, Change::Refresh), CHANGED);
    assert_eq!(network.at(1).may_encrypt_under(&new_key, &id(2)), Ok(()));
}

#[test]
fn a_writer_waits_while_a_new_roster_that_lacks_it_is_pending() {
    for (pending, expected) in [
        (Change::Refresh, None),
        (reshare(&[], &[], Some(3)), Some(Code::Stale)),
    ] {
        let mut network = holders(2, 3);
        network.nodes[2].is_asleep = true;
        assert_eq!(network.change(0, pending), None);
        assert_eq!(network.change(1, add(3, Role::Writer)), CHANGED);
        let key = network.at(1).epoch().keys()[0].id;
        assert_eq!(
            network
                .at(1)
                .may_encrypt_under(&key, &id(3))
                .err()
                .map(|error| error.code),
            expected
        );

        network.wake(2);
        network.run();
        assert_eq!(network.nodes[0].ended.take(), CHANGED);
        assert!((0..3).all(|holder| network.at(holder).may_encrypt_under(&key, &id(3)).is_ok()));
        assert!(network.at(2).epoch().charter().authors.contains(&id(3)) == expected.is_some());
    }
}

#[test]
fn concurrent_changes_all_take_effect() {
    let mut network = holders(2, 3);
    network.propose(0, rotate()).unwrap();
    network.propose(1, add(3, Role::Holder)).unwrap();
    network
        .propose(2, reshare(&[(4, Role::Holder)], &[], Some(3)))
        .unwrap();
    network.run();
    assert!((0..3).all(|device| matches!(network.nodes[device].ended, Some(Ok(_)))));
    let epoch = network.at(4).epoch();
    assert_eq!(
        (epoch.keys().len(), epoch.holders().len(), epoch.threshold()),
        (2, 5, 3)
    );
}

#[test]
fn a_ceremony_resumes_whichever_message_the_power_fails_before() {
    for cut in 0.. {
        let mut network = holders(2, 3);
        network
            .propose(0, reshare(&[(3, Role::Holder)], &[2], None))
            .unwrap();
        let mut delivered = 0;
        while delivered < cut
            && let Some(packet) = network.packets.pop_front()
        {
            network.deliver(&packet);
            delivered += 1;
        }
        network.packets.clear();
        (0..4).for_each(|device| network.restart(device));
        network.run();
        assert_eq!(numbers(&network, 4), [2; 4], "cut after {cut} messages");
        assert_eq!(
            network.nodes[1].prompts_raised, 1,
            "an approval is not asked for twice"
        );
        if delivered < cut {
            break;
        }
    }
}

#[test]
fn giving_up_ends_only_a_change_that_nobody_relies_on() {
    let mut network = holders(2, 3);
    network.nodes.iter_mut().for_each(|node| node.answer = None);
    assert_eq!(network.change(0, rotate()), None);
    network.input(0, Input::GiveUp).unwrap();
    network.run();
    assert!(network.at(0).pending_change().is_none() && network.nodes[1].prompts.is_empty());

    assert_eq!(network.change(0, remove(2)), None);
    network.input(0, Input::GiveUp).unwrap();
    assert!(network.at(0).pending_change().is_some());
}

#[test]
fn a_signing_key_is_held_back_until_the_holders_have_buried_its_rival() {
    let mut network = Network::found(2, &[Role::Holder; 3], &[Scheme::Bls]);
    let rotate = Change::RotateKey {
        scheme: Scheme::Bls,
        name: "default".into(),
    };
    let before = network.at(0).clone();
    let with_key = commit_in_secret(&mut network, 0, rotate.clone());
    let committed = network.nodes[0].membership.replace(before);
    let rival = commit_in_secret(&mut network, 0, rotate);
    network.nodes[0].membership = committed;
    with_key.iter().for_each(|packet| network.deliver(packet));

    let key = network.at(1).epoch().keys()[1].id;
    let outlook = |holder: &super::super::Membership| {
        let round = crate::quorum::Round::sign(holder, "default", b"pay".to_vec());
        (
            holder.lasting_keys().any(|listed| listed.id == key),
            round.err().map(|error| error.code),
        )
    };
    assert_eq!(outlook(network.at(1)), (false, Some(Code::Stale)));
    network.run();
    rival.iter().for_each(|packet| network.deliver(packet));
    assert_eq!(numbers(&network, 3), [4; 3]);
    for holder in 1..3 {
        assert_eq!(outlook(network.at(holder)), (true, None));
        assert_eq!(
            network.nodes[holder].ended, None,
            "nobody called for that refresh"
        );
    }
}

#[test]
fn calling_a_signed_change_abandoned_does_not_let_a_refresh_undo_it() {
    let mut network = holders(2, 3);
    let before = network.at(0).clone();
    commit_in_secret(&mut network, 0, reshare(&[], &[], Some(3)));
    network.nodes[0].membership = Some(before);
    let motion = network.at(1).state.pending[0].motion;
    for holder in 1..3 {
        network.deliver(&network.forge(
            0,
            holder,
            Body::Close {
                motion,
                succeeded: false,
            },
        ));
        assert!(network.at(holder).state.pending[0].is_abandoned);
    }
    assert_failed(network.change(0, Change::Refresh), Code::Denied, &[1, 2]);
    assert_eq!(network.change(1, reshare(&[], &[], None)), CHANGED);
    assert_eq!(network.change(0, Change::Refresh), CHANGED);
}
