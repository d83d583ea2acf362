//! The dishonest members. They run the real code, and share keys, bend its messages and rewind it.

use std::sync::Arc;

use super::super::certificate::{DealingKey, Occasion};
use super::super::decree::Decree;
use super::super::envelope::SecretKey;
use super::super::forgery::Flaw;
use super::super::message::{Body, Bundle, Refusal, Reply};
use super::super::state::Approval;
use super::super::testing::{Packet, member};
use super::super::{Change, Input, Output, Role, Step};
use super::{Violation, World};

impl World {
    /// Returns whether the packet is sent now.
    pub(super) fn tamper(&mut self, packet: &mut Packet) -> bool {
        if !self.is_honest(packet.to) || self.chance(65) {
            return true;
        }
        let (roll, key) = (self.below(6), self.network.nodes[packet.from].key.clone());
        let own_dealing_key = SecretKey::random(&mut self.network.rng).public();
        match packet.body() {
            Body::Update(_) | Body::Sign(_) if roll > 0 => {
                self.withheld.push(packet.clone());
                return false;
            }
            Body::Reply {
                reply: Reply::Dealt(_),
                ..
            } => {
                self.count("spoilt dealings");
                let flaws = [
                    Flaw::ExtraTerm,
                    Flaw::MissingTerm,
                    Flaw::OtherTerm,
                    Flaw::OtherConstant,
                    Flaw::GarbageFor(self.below(8)),
                    Flaw::MissingRecipient,
                ];
                self.network.spoil(packet, flaws[roll]);
            }
            Body::Reply { .. } if roll < 2 => packet.rewrite(|body| {
                if let Body::Reply { reply, .. } = body {
                    *reply =
                        Reply::Refused([Refusal::NumberTaken(None), Refusal::Denied][roll].clone());
                }
            }),
            Body::Deal(_) | Body::Sign(_) => packet.rewrite(|body| match body {
                Body::Deal(proposal) if roll == 0 => proposal.number = u64::MAX,
                Body::Deal(proposal) if roll == 1 => {
                    proposal.dealing_keys.fill(DealingKey::new(
                        &key,
                        Occasion::Holding,
                        &proposal.motion.parent,
                        &own_dealing_key,
                    ));
                }
                Body::Deal(proposal) if roll == 2 => {
                    _ = proposal
                        .decrees
                        .insert(Decree::Enrol(member(self.intruder(), Role::Writer)))
                }
                Body::Sign(bundle) => _ = Arc::make_mut(bundle).dealings.pop(),
                _ => {}
            }),
            _ if roll == 0 => {
                let position = self.below(packet.bytes.len());
                packet.bytes[position] ^= 1 << self.below(8);
            }
            _ => {}
        }
        true
    }

    pub(super) fn act_dishonestly(&mut self) -> Result<(), Violation> {
        let Some(device) = self.pick(&self.dishonest.clone()) else {
            return Ok(());
        };
        if self
            .dishonest
            .iter()
            .any(|device| self.network.nodes[*device].membership.is_none())
        {
            return Ok(());
        }
        self.pasts.push((device, self.network.at(device).clone()));
        match self.below(10) {
            0 => self.certify_early(device),
            1..4 => {
                return self.feed(
                    device,
                    Input::Propose {
                        change: Change::Refresh,
                        secrets: Vec::new(),
                    },
                );
            }
            4 => return self.attempt_coup(device),
            5 => self.vote_alone(),
            6 | 7 => {
                let (device, past) = self.pick(&self.pasts.clone()).expect("one was just added");
                self.network.nodes[device].membership = Some(past);
            }
            _ => {
                let held = self.pick(&self.withheld.clone());
                self.network.packets.extend(held);
            }
        }
        Ok(())
    }

    /// Sometimes keeps a certificate back, to show it when a rival has been signed too.
    pub(super) fn conceal_commit(&mut self, device: usize, step: &mut Step) -> bool {
        let has_ended = step
            .outputs
            .iter()
            .any(|output| matches!(output, Output::Ended(Ok(_))));
        let number = self.network.nodes[device]
            .membership
            .as_ref()
            .map_or(0, |own| own.epoch().number());
        if !has_ended || number == 0 || step.next.epoch().number() == number || self.chance(50) {
            return false;
        }
        self.note_commit(&step.next.state.epoch);
        for output in step.outputs.drain(..) {
            if let Output::Send { to, bytes } = output {
                let recipients = to.iter().filter_map(|id| self.network.index_of(id));
                self.withheld.extend(recipients.map(|to| Packet {
                    from: device,
                    to,
                    bytes: bytes.clone(),
                }));
            }
        }
        true
    }

    pub(super) fn propose_rival(&mut self, device: usize) -> Result<(), Violation> {
        let proposer = self.network.nodes[device]
            .membership
            .as_mut()
            .expect("it has just committed");
        let state = Arc::make_mut(&mut proposer.state);
        (state.job, state.pending) = (None, Vec::new());
        let change = self
            .pick(&self.wanted.clone())
            .filter(|_| self.chance(50))
            .unwrap_or(Change::Refresh);
        self.feed(
            device,
            Input::Propose {
                change,
                secrets: Vec::new(),
            },
        )
    }

    fn broadcast(&mut self, from: usize, body: &Body) {
        for to in (0..self.network.nodes.len()).filter(|to| *to != from) {
            self.network
                .packets
                .push_back(self.network.forge(from, to, body.clone()));
        }
    }

    /// Calls the holders that have not signed absent.
    pub(super) fn certify_early(&mut self, device: usize) {
        if let Some(update) = self.network.certify_early(device, &self.dishonest) {
            self.count("early certificates");
            self.broadcast(device, &Body::Update(update));
        }
    }

    fn vote_alone(&mut self) {
        let (target, to) = (
            self.below(self.network.nodes.len()),
            self.below(self.network.nodes.len()),
        );
        let decree = match self.chance(50) {
            true => Decree::Revoke(self.network.nodes[target].key.id()),
            false => Decree::Enrol(member(self.intruder(), Role::Writer)),
        };
        self.network
            .packets
            .push_back(self.network.forge_votes(&self.dishonest, to, decree));
    }

    /// Tries to bring in the intruder as if everyone had approved, and then with dishonest dealings alone.
    fn attempt_coup(&mut self, device: usize) -> Result<(), Violation> {
        self.count("attempted coups");
        let progress = &self.network.at(device).memory.progress;
        if let Some(plan) = progress
            .plan
            .clone()
            .filter(|plan| !self.wanted.contains(&plan.proposal.motion.change))
        {
            let dealings = progress
                .dealings
                .values()
                .map(|checked| checked.dealing.clone());
            let dealings = dealings.cycle().take(plan.dealers_needed).collect();
            self.broadcast(
                device,
                &Body::Sign(Arc::new(Bundle {
                    proposal: plan.proposal.clone(),
                    dealings,
                })),
            );
            return Ok(());
        }
        let change = Change::Reshare {
            add: vec![member(self.intruder(), Role::Holder)],
            remove: Vec::new(),
            threshold: Some(2),
        };
        self.feed(
            device,
            Input::Propose {
                change,
                secrets: Vec::new(),
            },
        )?;
        let Some(proposer) = self.network.nodes[device].membership.as_mut() else {
            return Ok(());
        };
        if let Some(motion) = proposer.state.job.as_ref().map(|job| job.motion.clone()) {
            proposer
                .memory
                .progress
                .approved
                .extend(proposer.state.epoch.holders());
            for accomplice in &self.dishonest {
                if let Some(accomplice) = &mut self.network.nodes[*accomplice].membership {
                    let approval = Approval {
                        motion: motion.hash(),
                        is_backup: false,
                    };
                    Arc::make_mut(&mut accomplice.state)
                        .approved
                        .insert(motion.proposer, approval);
                }
            }
        }
        Ok(())
    }
}
