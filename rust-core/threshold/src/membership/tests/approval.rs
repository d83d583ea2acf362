//! Rule 6, and the bounds on what one member can make others store or ask.

use std::sync::Arc;

use super::super::decree::Decree;
use super::super::{NewKey, RecoverySecret};
use super::*;

fn new_key(name: &str) -> Change {
    Change::AddKey(NewKey::generated(Scheme::Dise, name))
}

#[test]
fn one_holder_can_change_nothing_and_can_only_refresh() {
    let mut network = holders(2, 3);
    network.nodes[1..3]
        .iter_mut()
        .for_each(|node| node.answer = Some(false));
    let recovery = Change::SetRecovery(RecoverySecret::from_entropy(&[1; 32]).unwrap().public());
    for change in [
        add(3, Role::Holder),
        add(3, Role::Reader),
        reshare(&[], &[], Some(3)),
        new_key("more"),
        recovery,
    ] {
        assert_failed(network.change(0, change), Code::Denied, &[1, 2]);
        assert!(network.nodes[3].disk.is_none() && network.at(0).state.decrees.is_empty());
    }
    assert_eq!(network.change(0, Change::Refresh), CHANGED);
    assert_eq!(network.nodes[1].prompts_raised, 5);
}

#[test]
fn a_dealer_deals_only_what_it_approved() {
    let mut network = holders(2, 3);
    network.propose(0, add(3, Role::Holder)).unwrap();
    network.run_with(|_, packet| {
        packet.rewrite(|body| {
            if let Body::Deal(proposal) = body {
                proposal.motion.change = reshare(&[(3, Role::Holder)], &[], Some(4));
            }
        });
        assert!(!is_dealing(packet));
        true
    });
}

#[test]
fn a_refresh_cannot_smuggle_in_a_member() {
    let mut network = holders(2, 3);
    network.propose(0, Change::Refresh).unwrap();
    network.run_with(|_, packet| {
        packet.rewrite(|body| {
            if let Body::Deal(proposal) = body {
                proposal
                    .decrees
                    .insert(Decree::Enrol(member(3, Role::Reader)));
            }
        });
        assert!(!is_dealing(packet));
        true
    });
}

#[test]
fn one_refusal_does_not_end_a_change_and_spare_prompts_are_withdrawn() {
    let mut network = holders(2, 4);
    network.nodes[1].answer = Some(false);
    network.nodes[2].answer = None;
    assert!(matches!(
        network.change(0, new_key("more")),
        Some(Ok(Outcome::Key(_)))
    ));
    assert_eq!(
        (
            network.nodes[2].prompts_raised,
            network.nodes[2].prompts.len()
        ),
        (1, 0)
    );
}

#[test]
fn a_prompt_expires() {
    let mut network = holders(2, 2);
    network.nodes[1].answer = None;
    assert_eq!(network.change(0, new_key("more")), None);
    network.now += 300_000;
    network.run();
    assert_failed(network.nodes[0].ended.take(), Code::Denied, &[1]);
    assert_eq!(
        (
            network.nodes[1].prompts_raised,
            network.nodes[1].prompts.len()
        ),
        (1, 0)
    );
}

#[test]
fn no_refresh_runs_while_a_change_is_pending() {
    let mut network = holders(2, 3);
    network.nodes[2].is_asleep = true;
    assert_eq!(network.change(0, add(3, Role::Holder)), None);
    assert_failed(network.change(1, Change::Refresh), Code::Denied, &[]);

    // The sleeper has signed nothing, so only the others can stop it.
    network.nodes[0].is_asleep = true;
    network.wake(2);
    assert_eq!(network.change(2, Change::Refresh), None);
    assert!(network.at(2).memory.progress.excluded.contains_key(&id(1)));
}

#[test]
fn refreshes_are_rate_limited() {
    let mut network = holders(2, 2);
    let hurry = |network: &mut Network| {
        network.propose(0, Change::Refresh).unwrap();
        while let Some(packet) = network.packets.pop_front() {
            network.deliver(&packet);
        }
        network.nodes[0].ended.take()
    };
    (0..16).for_each(|_| assert_eq!(hurry(&mut network), CHANGED));
    assert_failed(hurry(&mut network), Code::LimitExceeded, &[1]);
    network.now += 60_000;
    assert_eq!(hurry(&mut network), CHANGED);
}

#[test]
fn refused_prompts_are_rate_limited() {
    let mut network = holders(2, 2);
    network.nodes[1].answer = Some(false);
    (0..5).for_each(|_| _ = assert_failed(network.change(0, new_key("more")), Code::Denied, &[1]));
    assert_failed(
        network.change(0, new_key("more")),
        Code::LimitExceeded,
        &[1],
    );
    assert_eq!(network.nodes[1].prompts_raised, 5);
}

#[test]
fn a_proposer_that_never_commits_fills_only_its_own_quota() {
    let mut network = holders(2, 3);
    for _ in 0..12 {
        network.propose(2, Change::Refresh).unwrap();
        network.run_with(|_, packet| !is_signature(packet));
        let state = Arc::make_mut(&mut network.nodes[2].membership.as_mut().unwrap().state);
        (state.job, state.pending) = (None, Vec::new());
    }
    assert_eq!(network.at(0).state.pending.len(), 8);
    assert_eq!(network.change(0, remove(2)), CHANGED);
    assert!(network.at(0).state.pending.is_empty());
}

#[test]
fn votes_of_a_minority_are_not_stored() {
    let mut network = holders(3, 4);
    let packet = network.forge_votes(&[1, 2], 0, Decree::Enrol(member(4, Role::Writer)));
    assert!(
        network
            .step(0, network.message(&packet))
            .unwrap()
            .unwrap()
            .store
            .is_none()
    );
}

#[test]
fn only_an_inviter_adds_a_device_unasked() {
    let mut network = Network::new(2, 1);
    network.joins_unasked = false;
    network.nodes[1].answer = None;
    network
        .start_founding(2, &[Role::Holder; 2], &[Scheme::Dise])
        .unwrap();
    network.run();
    assert!(network.nodes[1].disk.is_none() && network.nodes[1].prompts[0].is_offer);
    network.nodes[1].answer = Some(false);
    network.answer_prompts(1);
    network.run();
    assert_failed(network.nodes[0].ended.take(), Code::Denied, &[1]);
    assert!(
        network
            .nodes
            .iter()
            .all(|node| node.membership.is_none() && node.disk.is_none())
    );

    assert_eq!(holders(2, 2).nodes[1].prompts_raised, 0);
}
