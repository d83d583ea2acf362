use ff::{Field, PrimeField};
use group::Group;
use quorate_curve::{G1, Scalar};
use quorate_threshold::Code;

use super::*;
use crate::answer::Answer;
use crate::dealing::{Dealer, Dealing, Share};
use crate::encoding::{Format, compress, scalar};
use crate::kzg::Opening;
use crate::openings::Openings;
use crate::player::Complaints;
use crate::{Fault, reconstruct};

const SYSTEMS: [ProofSystem; 2] = [ProofSystem::Amt, ProofSystem::Kzg];

fn edit<T: Format>(message: &mut Bytes, change: impl FnOnce(&mut T)) {
    let mut value = T::from_peer(message).unwrap();
    change(&mut value);
    *message = value.to_wire().into();
}

fn shift_share(message: &mut Bytes, by: Scalar) {
    edit(message, |share: &mut Share| {
        share.value = (scalar(&share.value).unwrap() + by).to_repr()
    });
}

fn accuse(wire: &mut Wire, accusers: &[usize], dealer: u32) {
    for accuser in accusers {
        edit(
            &mut wire.complaints[accuser - 1],
            |list: &mut Complaints| list.accused.push(dealer),
        );
    }
}

/// Replaces a dealer's first round by a dealing of `terms`, made as well as that can be.
fn deal_instead(wire: &mut Wire, committee: &Committee, index: u32, terms: &[Scalar]) {
    let stretched = Committee {
        threshold: terms.len(),
        ..committee.clone()
    };
    let dealer = Dealer {
        committee: &stretched,
        session: &committee.session(),
        index,
    };
    let at = index as usize - 1;
    wire.dealings[at] = now(async |jobs| dealer.announce(jobs, terms, &mut seeded(3)).await)
        .to_wire()
        .into();
    let openings = now(async |jobs| {
        Openings::new(
            jobs,
            &committee.parameters,
            committee.proofs,
            terms,
            committee.size,
        )
        .await
    });
    for (to, message) in (1..).zip(&mut wire.shares[at]) {
        let share = Share {
            value: openings.value(to).to_repr(),
            proof: openings.proof(to),
        };
        *message = share.to_wire().into();
    }
}

fn random_terms(count: usize) -> Vec<Scalar> {
    let rng = &mut seeded(5);
    (0..count).map(|_| Scalar::random(rng)).collect()
}

/// Checks that all but the cheats hold good shares of one key, and gives one's outcome.
fn agreed(committee: &Committee, endings: Vec<Ending>, cheats: &[u32]) -> Outcome {
    let honest = (1..)
        .zip(endings)
        .filter(|(index, _)| !cheats.contains(index));
    let mut outcomes: Vec<(u32, Outcome)> = honest
        .map(|(index, ending)| (index, ending.unwrap()))
        .collect();
    let public = |o: &Outcome| {
        (
            o.record.clone(),
            o.disqualified.clone(),
            o.complaints.clone(),
            o.unconfirmed.clone(),
        )
    };
    assert!(
        outcomes
            .iter()
            .all(|(_, outcome)| public(outcome) == public(&outcomes[0].1))
    );

    let shares = outcomes.iter().map(|(index, outcome)| Opening {
        index: *index,
        value: outcome.share.clone(),
        proof: outcome.share_proof.clone(),
    });
    let (shares, outcome) = (shares.collect(), outcomes.swap_remove(0).1);
    let parameters = &committee.parameters;
    let found = block_on(async |jobs| {
        reconstruct(
            jobs,
            parameters,
            &outcome.record,
            shares,
            true,
            &mut seeded(1),
        )
        .await
    })
    .unwrap();
    assert_eq!(found.rejected, []);
    let secret = scalar(found.secret[..].try_into().unwrap()).unwrap();
    assert_eq!(outcome.public_key, compress(&G1::mul_by_generator(&secret)));
    outcome
}

fn faults(outcome: &Outcome) -> Vec<(u32, Fault)> {
    outcome.disqualified.clone().into_iter().collect()
}

fn complaints(outcome: &Outcome) -> Vec<(u32, Vec<u32>)> {
    outcome.complaints.clone().into_iter().collect()
}

fn assert_all_abort(endings: Vec<Ending>, code: Code, players: &[u32]) {
    for ending in endings {
        let (error, blamed) = ending.err().unwrap();
        assert_eq!((error.code, &blamed[..]), (code, players), "{error}");
    }
}

#[test]
fn honest_runs_agree_with_or_without_spare_powers() {
    for proofs in SYSTEMS {
        for (threshold, size, dealer) in
            [(2, 2, None), (3, 5, None), (8, 9, None), (5, 16, Some(4))]
        {
            let committee = Committee {
                threshold,
                size,
                dealer,
                ..committee(proofs)
            };
            let outcome = agreed(&committee, play(&committee, false, |_, _| ()), &[]);
            assert_eq!((faults(&outcome), complaints(&outcome)), (vec![], vec![]));
        }
    }
}

#[test]
fn a_bad_share_is_named_and_mended_or_costs_the_dealer_its_place() {
    let refusals: [(fn(&mut Bytes), _); 4] = [
        (|_| (), vec![]),
        (|answer| answer.clear(), vec![(2, Fault::NoAnswer)]),
        (
            |answer| edit(answer, |a: &mut Answer| a.values.swap(0, 1)),
            vec![(2, Fault::BadAnswer)],
        ),
        (
            |answer| edit(answer, |a: &mut Answer| a.values.truncate(1)),
            vec![(2, Fault::BadAnswer)],
        ),
    ];
    for committee in SYSTEMS.map(committee) {
        for (refuse, expected) in &refusals {
            let endings = play(&committee, true, |after, wire| match after {
                After::Dealings => {
                    shift_share(&mut wire.shares[1][3], Scalar::ONE);
                    wire.shares[1][4].clear();
                }
                After::Complaints => {}
                After::Answers => refuse(&mut wire.answers[1]),
            });
            let outcome = agreed(&committee, endings, &[]);
            assert_eq!(complaints(&outcome), [(2, vec![4, 5])]);
            assert_eq!(&faults(&outcome), expected);
        }
    }
}

#[test]
fn a_degree_too_high_is_caught_though_every_share_verifies() {
    for committee in SYSTEMS.map(committee) {
        for (terms, expected) in [(3, vec![]), (4, vec![(2, Fault::BadDegree)])] {
            let endings = play(&committee, true, |after, wire| {
                if after == After::Dealings {
                    deal_instead(wire, &committee, 2, &random_terms(terms));
                } else if after == After::Complaints {
                    // The cheat's own player still holds the polynomial that was replaced.
                    edit(&mut wire.complaints[1], |list: &mut Complaints| {
                        list.accused.clear()
                    });
                }
            });
            let outcome = agreed(&committee, endings, &[2]);
            assert_eq!((faults(&outcome), complaints(&outcome)), (expected, vec![]));
        }
    }
}

#[test]
fn a_degree_proof_cannot_be_left_out() {
    let committee = committee(ProofSystem::Amt);
    let endings = play(&committee, true, |after, wire| {
        if after == After::Dealings {
            edit(&mut wire.dealings[0], |dealing: &mut Dealing| {
                dealing.degree = None
            });
        }
    });
    assert_eq!(
        faults(&agreed(&committee, endings, &[])),
        [(1, Fault::MalformedDealing)]
    );
}

#[test]
fn two_dealers_whose_errors_cancel_are_both_named() {
    for committee in SYSTEMS.map(committee) {
        let endings = play(&committee, true, |after, wire| {
            if after == After::Dealings {
                shift_share(&mut wire.shares[0][4], Scalar::ONE);
                shift_share(&mut wire.shares[2][4], -Scalar::ONE);
            }
        });
        assert_eq!(
            complaints(&agreed(&committee, endings, &[])),
            [(1, vec![5]), (3, vec![5])]
        );
    }
}

#[test]
fn shares_under_a_second_commitment_disqualify() {
    let committee = committee(ProofSystem::Amt);
    let endings = play(&committee, true, |after, wire| {
        if after == After::Dealings {
            let first = wire.dealings[1].clone();
            deal_instead(wire, &committee, 2, &random_terms(3));
            wire.dealings[1] = first;
        }
    });
    assert_eq!(
        faults(&agreed(&committee, endings, &[])),
        [(2, Fault::TooManyComplaints)]
    );
}

#[test]
fn a_dealer_must_own_its_key() {
    let committee = committee(ProofSystem::Amt);
    let endings = play(&committee, true, |after, wire| {
        if after == After::Dealings {
            wire.dealings[0] = wire.dealings[4].clone();
            edit(&mut wire.dealings[1], |dealing: &mut Dealing| {
                dealing.key_proof = dealing.key
            });
        }
    });
    assert_eq!(
        faults(&agreed(&committee, endings, &[])),
        [(1, Fault::BadKey), (2, Fault::BadKey)]
    );
}

#[test]
fn false_complaints_do_not_disqualify() {
    for proofs in SYSTEMS {
        for dealer in [None, Some(1)] {
            let committee = Committee {
                dealer,
                ..committee(proofs)
            };
            let endings = play(&committee, true, |after, wire| {
                if after == After::Complaints {
                    // A complaint that is repeated counts for nothing, and not twice.
                    accuse(wire, &[3, 3, 4, 5], 1);
                }
            });
            let outcome = agreed(&committee, endings, &[]);
            assert_eq!(
                (faults(&outcome), complaints(&outcome)),
                (vec![], vec![(1, vec![4, 5])])
            );
            assert_eq!(outcome.unconfirmed, [3]);
        }
    }
}

#[test]
fn one_answer_covers_more_complaints_than_there_are_powers_in_g2() {
    let committee = Committee {
        parameters: parameters(140),
        threshold: 140,
        size: 150,
        ..committee(ProofSystem::Amt)
    };
    let (terms, parameters) = (random_terms(140), &committee.parameters);
    let dealer = Dealer {
        committee: &committee,
        session: &[0; 32],
        index: 1,
    };
    let complainers: Vec<u32> = (12..=150).collect();
    let found = now(async |jobs| {
        let commitment = Rc::new(parameters.commit(jobs, &terms).await.into());
        let openings = Openings::new(jobs, parameters, ProofSystem::Amt, &terms, 150).await;
        let mut answer = dealer
            .answer(jobs, (&terms, &openings), &commitment, &complainers)
            .await;
        let mut claims = Vec::new();
        for _ in 0..2 {
            let read = dealer
                .read_answer(jobs, &answer.to_wire(), &commitment, &complainers)
                .await;
            claims.push(read.unwrap().1);
            answer.values[138][31] ^= 1;
        }
        crate::claims::find_false(jobs, parameters, &claims, &mut seeded(1)).await
    });
    assert_eq!(found, [1]);
}

#[test]
fn no_share_is_revealed_without_a_broadcast_or_to_a_threshold_of_complaints() {
    let committee = committee(ProofSystem::Amt);
    let complain = |has_broadcast, accusers: &[usize]| {
        play(&committee, has_broadcast, |after, wire| match after {
            After::Dealings => {}
            After::Complaints => accuse(wire, accusers, 2),
            After::Answers => assert!(wire.answers.iter().all(|answer| answer.is_empty())),
        })
    };
    assert_all_abort(complain(false, &[4]), Code::InvalidMessage, &[2]);
    let outcome = agreed(&committee, complain(true, &[3, 4, 5]), &[]);
    assert_eq!(faults(&outcome), [(2, Fault::TooManyComplaints)]);
}

#[test]
fn without_a_broadcast_everyone_must_have_seen_the_same() {
    let endings = play(&committee(ProofSystem::Amt), false, |after, wire| {
        if after == After::Complaints {
            edit(&mut wire.complaints[2], |list: &mut Complaints| {
                list.view[0] ^= 1
            });
        }
    });
    assert_all_abort(endings, Code::NoQuorum, &[3]);
}

#[test]
fn a_key_takes_a_threshold_of_dealers() {
    let endings = play(&committee(ProofSystem::Amt), true, |_, wire| {
        wire.dealings[..3].fill(Bytes::default())
    });
    assert_all_abort(endings, Code::NoQuorum, &[1, 2, 3]);
}

#[test]
fn a_player_whose_complaint_is_lost_gets_no_share() {
    let committee = committee(ProofSystem::Amt);
    let mut endings = play(&committee, true, |after, wire| match after {
        After::Dealings => wire.shares[0][4].clear(),
        _ => wire.complaints[4].clear(),
    });
    assert_all_abort(endings.split_off(4), Code::NoQuorum, &[1]);
    assert_eq!(agreed(&committee, endings, &[]).unconfirmed, [5]);
}

#[test]
fn no_changed_byte_of_a_dealing_passes() {
    let committee = Committee {
        key_in_g2: true,
        ..committee(ProofSystem::Amt)
    };
    let dealer = Dealer {
        committee: &committee,
        session: &[0; 32],
        index: 1,
    };
    let bytes = now(async |jobs| {
        dealer
            .announce(jobs, &random_terms(3), &mut seeded(1))
            .await
    })
    .to_wire();
    let passes = |bytes: &[u8]| {
        dealer.read(bytes).is_ok_and(|(_, pending)| {
            let claims = [pending.key, pending.degree.unwrap()];
            now(async |jobs| {
                crate::claims::find_false(jobs, &committee.parameters, &claims, &mut seeded(1))
                    .await
            })
            .is_empty()
        })
    };
    assert!(passes(&bytes));
    for at in 0..bytes.len() {
        let mut changed = bytes.clone();
        // In a point's first byte, this bit gives the opposite point.
        changed[at] ^= 0x20;
        assert!(!passes(&changed) && !passes(&bytes[..at]), "byte {at}");
    }
}
