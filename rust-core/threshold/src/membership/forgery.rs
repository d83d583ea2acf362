//! What a dishonest member can do to messages, for tests.

use std::sync::Arc;

use curve25519_dalek::{RistrettoPoint, Scalar};
use group::Group;

use super::certificate::{Certificate, DealingKey, Endorsement, Occasion};
use super::dealing::Dealing;
use super::decree::Decree;
use super::envelope::SecretKey;
use super::group_of;
use super::message::{Body, Message, Reply, Update};
use super::testing::{Network, Packet};
use crate::encoding::{Point, encode};
use crate::proof::Proof;
use crate::sharing::Commitment;

/// Ways to spoil the dealing of a ristretto key.
#[derive(Clone, Copy, Debug)]
pub enum Flaw {
    ExtraTerm,
    MissingTerm,
    /// The commitment is sound, but no share matches it.
    OtherTerm,
    /// The proof of knowledge is left as it was.
    OtherConstant,
    GarbageFor(usize),
    MissingRecipient,
    OtherSender,
}

impl Packet {
    pub fn open(&self) -> Option<Message> {
        Message::decode(&self.bytes, group_of(&self.bytes).ok()?).ok()
    }

    pub fn body(&self) -> Body {
        self.open().map_or(Body::News, |message| message.body)
    }

    pub fn rewrite(&mut self, change: impl FnOnce(&mut Body)) {
        if let Some(mut message) = self.open() {
            change(&mut message.body);
            self.bytes = message.encode(group_of(&self.bytes).unwrap());
        }
    }
}

impl Network {
    pub fn forge(&self, from: usize, to: usize, body: Body) -> Packet {
        let state = &self.at(from).state;
        Packet {
            from,
            to,
            bytes: Message {
                news: state.news(),
                body,
            }
            .encode(state.epoch.group_id()),
        }
    }

    /// Spoils a dealing on its way to the proposer, and signs it again as its dealer.
    pub fn spoil(&self, packet: &mut Packet, flaw: Flaw) {
        let proposer = self.nodes[packet.to].membership.as_ref();
        let Some(plan) = proposer.and_then(|proposer| proposer.memory.progress.plan.as_ref())
        else {
            return;
        };
        let dealer = &self.nodes[packet.from].key;
        packet.rewrite(|body| {
            if let Body::Reply {
                reply: Reply::Dealt(dealing),
                ..
            } = body
            {
                spoil(dealing, flaw);
                dealing.endorsement = Endorsement::new(dealer, &plan.head, dealing.body.digest());
            }
        });
    }

    /// A certificate for the transcript that `proposer` is collecting signatures on. Its accomplices
    /// sign without storing anything, and a copy of the proposer's own signature stands in for the rest.
    pub fn certify_early(&mut self, proposer: usize, accomplices: &[usize]) -> Option<Update> {
        let signing = self.nodes[proposer]
            .membership
            .as_ref()?
            .state
            .job
            .as_ref()?
            .signing
            .clone()?;
        let dealing_key = SecretKey::random(&mut self.rng).public();
        let assents = signing.epoch.holders().iter().map(|holder| {
            let signer = self
                .index_of(holder)
                .filter(|device| accomplices.contains(device))
                .unwrap_or(proposer);
            let forged = || {
                DealingKey::new(
                    &self.nodes[signer].key,
                    Occasion::Holding,
                    &signing.epoch.hash(),
                    &dealing_key,
                )
            };
            signing.assents.get(holder).cloned().unwrap_or_else(forged)
        });
        let certificate = Certificate {
            evidence: signing.bundle.evidence_for(&signing.epoch.head),
            contents: signing.epoch.contents,
            assents: assents.collect(),
        };
        Some(Update {
            certificates: vec![Arc::new(certificate)],
            epoch: signing.epoch.as_bytes().to_vec(),
        })
    }

    /// News of a decree that only `voters` have signed.
    pub fn forge_votes(&self, voters: &[usize], to: usize, decree: Decree) -> Packet {
        let state = &self.at(voters[0]).state;
        let keys = voters.iter().map(|voter| &self.nodes[*voter].key);
        let votes = keys
            .map(|key| (key.id(), key.sign(&decree.statement(&state.epoch))))
            .collect();
        let mut news = state.news();
        news.decrees = vec![(decree, votes)];
        Packet {
            from: voters[0],
            to,
            bytes: Message {
                news,
                body: Body::News,
            }
            .encode(state.epoch.group_id()),
        }
    }
}

fn spoil(dealing: &mut Dealing, flaw: Flaw) {
    let body = &mut dealing.body;
    let decoded =
        borsh::from_slice::<(Commitment<RistrettoPoint>, Proof<Scalar, 2>)>(&body.contributions[0]);
    let (mut commitment, proof) = decoded.expect("the first key is a ristretto key");
    let generator = Point(RistrettoPoint::generator());
    match flaw {
        // The identity, so that every share still matches and only the count is wrong.
        Flaw::ExtraTerm => commitment.0.push(Point(RistrettoPoint::identity())),
        Flaw::MissingTerm => _ = commitment.0.pop(),
        Flaw::OtherTerm => commitment.0[1] = generator,
        Flaw::OtherConstant => commitment.0[0] = generator,
        Flaw::GarbageFor(recipient) => {
            let count = body.sealed.len();
            body.sealed[recipient % count][9] ^= 1;
        }
        Flaw::MissingRecipient => _ = body.sealed.pop(),
        Flaw::OtherSender => body.sender = generator,
    }
    body.contributions[0] = encode(&(commitment, proof));
}
