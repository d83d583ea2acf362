//! Rules 1 and 8.

use std::sync::Arc;

use curve25519_dalek::RistrettoPoint;

use super::super::backup::interpolate;
use super::super::certificate::{DealingKey, Occasion};
use super::super::envelope::SecretKey;
use super::super::forgery::Flaw;
use super::super::message::Refusal;
use super::super::testing::{device_key, group};
use super::super::{MAX_HOLDERS, Membership};
use super::*;
use crate::keys::{KeyShare, in_group_of};

fn share(network: &Network, device: usize) -> KeyShare {
    network.at(device).state.shares[0].clone()
}

fn reach_key(network: &Network, indexes: &[u32], shares: &[KeyShare]) -> bool {
    let secret = interpolate::<RistrettoPoint>(indexes, shares.iter()).unwrap();
    network.at(0).epoch().keys()[0]
        .commitment
        .opens_to(Scheme::Dise, 0, &secret)
}

fn run_spoilt(network: &mut Network, dealer: usize, flaw: Flaw) {
    network.run_with(|network, packet| {
        if packet.from == dealer {
            network.spoil(packet, flaw);
        }
        true
    });
}

#[test]
fn a_new_group_has_independent_keys_that_any_quorum_reaches() {
    let members = group(2, 3);
    let keys = members[0].epoch().keys();
    assert_eq!(
        keys.iter().map(|key| key.scheme).collect::<Vec<_>>(),
        Scheme::DEFAULTS
    );
    let mut secrets = Vec::new();
    for key in keys {
        let shares = [&members[0], &members[2]].map(|member| member.share(&key.id).unwrap());
        let secret =
            in_group_of!(key.scheme, G => interpolate::<G>(&[1, 3], shares.into_iter()).unwrap());
        assert!(key.commitment.opens_to(key.scheme, 0, &secret));
        assert!(!key.commitment.opens_to(key.scheme, 0, shares[0]));
        let encoded = crate::encoding::encode(&secret);
        assert_eq!(
            encoded[33..] == [0; 32],
            matches!(key.scheme, Scheme::Bls | Scheme::HiseNodes),
            "only keys that have a public value are unblinded"
        );
        assert!(!secrets.contains(&encoded[1..33].to_vec()));
        secrets.push(encoded[1..33].to_vec());
    }
    assert!(
        members
            .iter()
            .all(|member| member.epoch() == members[0].epoch())
    );
}

#[test]
fn a_dealing_with_the_wrong_number_of_terms_is_refused_and_its_dealer_named() {
    for (flaw, terms) in [(Flaw::ExtraTerm, 3), (Flaw::MissingTerm, 1)] {
        let mut network = Network::new(3, 1);
        network
            .start_founding(2, &[Role::Holder; 3], &[Scheme::Dise])
            .unwrap();
        run_spoilt(&mut network, 2, flaw);
        let error = assert_failed(network.nodes[0].ended.take(), Code::InvalidMessage, &[2]);
        assert_eq!(
            error.message,
            format!("A dealing has {terms} terms where the threshold is 2.")
        );
        assert!(
            network.nodes.iter().all(|node| node.disk.is_none()),
            "nothing is left of the group"
        );
    }
}

#[test]
fn a_dealer_must_know_its_random_secret() {
    let mut network = Network::new(3, 1);
    network
        .start_founding(2, &[Role::Holder; 3], &[Scheme::Dise])
        .unwrap();
    run_spoilt(&mut network, 1, Flaw::OtherConstant);
    let error = assert_failed(network.nodes[0].ended.take(), Code::InvalidMessage, &[1]);
    assert!(error.message.contains("does not know the secret"));
}

#[test]
fn a_ceremony_goes_round_a_bad_dealer_and_names_it() {
    for (flaw, words) in [
        (Flaw::ExtraTerm, "3 terms"),
        (Flaw::OtherTerm, "does not match"),
        (Flaw::GarbageFor(2), "does not match"),
        (Flaw::MissingRecipient, "every new holder"),
        (Flaw::OtherSender, "does not hold"),
    ] {
        let mut network = holders(2, 3);
        network.propose(0, Change::Refresh).unwrap();
        let mut is_first_attempt = true;
        network.run_with(|network, packet| {
            is_first_attempt &= fault(network, 0, 1).is_empty();
            if packet.from == 1 {
                network.spoil(packet, flaw);
            }
            !(is_first_attempt && packet.from == 2 && is_dealing(packet))
        });
        assert_eq!(network.nodes[0].ended.take(), CHANGED, "{flaw:?}");
        assert!(fault(&network, 0, 1).contains(words), "{flaw:?}");
        assert_eq!(fault(&network, 0, 2), "");
        assert!(reach_key(
            &network,
            &[2, 3],
            &[share(&network, 1), share(&network, 2)]
        ));
    }
}

#[test]
fn a_dealer_cannot_deal_anything_but_its_own_share() {
    let mut network = holders(2, 2);
    let other = share(&network, 0);
    Arc::make_mut(&mut network.nodes[1].membership.as_mut().unwrap().state).shares[0] = other;
    let error = assert_failed(
        network.change(0, Change::Refresh),
        Code::InvalidMessage,
        &[1],
    );
    assert!(error.message.contains("other than the secret"));
}

#[test]
fn a_false_complaint_names_the_accuser() {
    let mut network = holders(2, 3);
    network.propose(0, Change::Refresh).unwrap();
    network.run_with(|network, packet| {
        if packet.from == 2 && is_signature(packet) {
            // The dealing is bad only under a key that is not the accuser's.
            let plan = network.at(0).memory.progress.plan.clone().unwrap();
            let dealing = network.at(0).memory.progress.dealings[&id(0)].clone();
            let complaint = dealing
                .complain(
                    &plan,
                    2,
                    &SecretKey::random(&mut network.rng),
                    &mut network.rng,
                )
                .unwrap();
            let refusal = Reply::Refused(Refusal::BadShare(Box::new(complaint)));
            packet.rewrite(|body| {
                *body = Body::Reply {
                    to: plan.head.proposal,
                    reply: refusal,
                }
            });
        }
        true
    });
    assert_failed(network.nodes[0].ended.take(), Code::InvalidMessage, &[2]);
}

#[test]
fn a_proposer_cannot_have_shares_dealt_to_its_own_keys() {
    for (change, victim) in [(Change::Refresh, 2), (add(3, Role::Holder), 3)] {
        for occasion in [Occasion::Holding, Occasion::Joining] {
            let mut network = holders(2, 3);
            let own = SecretKey::random(&mut network.rng).public();
            network.propose(0, change.clone()).unwrap();
            network.run_with(|_, packet| {
                assert!(!is_dealing(packet));
                packet.rewrite(|body| {
                    if let Body::Deal(proposal) = body {
                        proposal.dealing_keys[victim] = DealingKey::new(
                            &device_key(0),
                            occasion,
                            &proposal.motion.parent,
                            &own,
                        );
                    }
                });
                true
            });
            assert!(fault(&network, 1, 0).contains("did not sign"));
        }
    }
}

#[test]
fn a_dealing_key_of_an_earlier_epoch_is_refused() {
    let mut network = holders(2, 3);
    let old = network.at(0).state.certificate().unwrap().assents[2].clone();
    assert_eq!(network.change(0, Change::Refresh), CHANGED);
    assert!(network.at(0).state.certificate().unwrap().assents[2].point() != old.point());
    network.propose(0, Change::Refresh).unwrap();
    network.run_with(|_, packet| {
        packet.rewrite(|body| {
            if let Body::Deal(proposal) = body {
                proposal.dealing_keys[2] = old.clone();
            }
        });
        assert!(!is_dealing(packet));
        true
    });
}

#[test]
fn dealings_are_bound_to_their_proposal() {
    let mut network = holders(2, 3);
    network.propose(0, Change::Refresh).unwrap();
    network.run_with(|_, packet| {
        packet.rewrite(|body| {
            if let Body::Sign(bundle) = body {
                Arc::make_mut(bundle).proposal.motion.change = Change::SetRecovery(
                    SecretKey::derive(&crate::transcript::Transcript::new("test")).public(),
                );
            }
        });
        assert!(!is_signature(packet));
        true
    });
    assert!(fault(&network, 1, 0).contains("not signed for this proposal"));
}

#[test]
fn shares_of_different_epochs_do_not_combine() {
    let mut network = holders(2, 3);
    let (key, old) = (network.at(0).epoch().keys()[0].id, share(&network, 2));
    assert!(reach_key(
        &network,
        &[1, 3],
        &[share(&network, 0), old.clone()]
    ));
    assert_eq!(network.change(1, Change::Refresh), CHANGED);
    assert_eq!(network.at(0).epoch().keys()[0].id, key);
    assert!(!reach_key(&network, &[1, 3], &[share(&network, 0), old]));
    assert!(reach_key(
        &network,
        &[1, 3],
        &[share(&network, 0), share(&network, 2)]
    ));
}

#[test]
fn the_threshold_can_rise_and_fall() {
    let mut network = holders(2, 3);
    assert_eq!(
        network.change(0, reshare(&[(3, Role::Holder)], &[], Some(4))),
        CHANGED
    );
    let shares: Vec<_> = (0..4).map(|device| share(&network, device)).collect();
    assert!(
        reach_key(&network, &[1, 2, 3, 4], &shares)
            && !reach_key(&network, &[1, 2, 3], &shares[..3])
    );
    assert_eq!(network.change(3, reshare(&[], &[], Some(2))), CHANGED);
    assert!(reach_key(
        &network,
        &[2, 4],
        &[share(&network, 1), share(&network, 3)]
    ));
}

#[test]
fn a_holder_that_lost_its_storage_gets_no_share_back() {
    let mut network = holders(2, 3);
    network.nodes[2].disk = None;
    network.restart(2);
    assert_eq!(network.change(0, add(2, Role::Holder)), None);
    assert!(network.nodes[2].membership.is_none());
    let motion = network.at(0).state.job.as_ref().unwrap().motion.clone();
    let offer = network.forge(
        0,
        2,
        Body::Offer(motion, network.at(0).state.update_since(0)),
    );
    assert!(
        Membership::offered(&device_key(2), &offer.bytes)
            .unwrap()
            .is_none()
    );
}

#[test]
fn a_group_has_up_to_32_holders() {
    let mut network = holders(3, MAX_HOLDERS);
    assert_eq!(numbers(&network, MAX_HOLDERS), [1; MAX_HOLDERS]);
    assert_failed(
        network.change(0, add(MAX_HOLDERS, Role::Holder)),
        Code::LimitExceeded,
        &[],
    );
}
