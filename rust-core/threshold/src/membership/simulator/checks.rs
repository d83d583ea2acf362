//! The promises that every run must keep.

use std::sync::Arc;

use curve25519_dalek::RistrettoPoint;

use super::super::backup::interpolate;
use super::super::decree::Decree;
use super::super::message::{Body, Message, Reply};
use super::super::state::State;
use super::super::{Change, Epoch, Outcome, Output, Role, Standing, Step};
use super::World;
use crate::identity::DeviceId;
use crate::keys::{KeyShare, Scheme};
use crate::sorted::SortedSet;

#[derive(Debug, PartialEq, Eq)]
pub enum Violation {
    /// The newest epoch has t honest holders, and yet no epoch has t honest shares left.
    KeyLost,
    /// An honest holder of the newest epoch has no share of it.
    ShareMissing(usize),
    RevokedDeviceServed(usize),
    UnwantedChange(usize),
    /// The faults have stopped and a quorum of honest holders is left, but it cannot commit.
    Stuck(String),
}

fn require(holds: bool, violation: Violation) -> Result<(), Violation> {
    holds.ok_or(violation)
}

fn share_in<'a>(state: &'a State, epoch: &Epoch) -> Option<&'a KeyShare> {
    let pending = state
        .pending
        .iter()
        .map(|pending| (&pending.epoch, &pending.shares));
    let mut held = pending.chain([(&state.epoch, &state.shares)]);
    held.find(|(own, _)| own.hash() == epoch.hash())?.1.first()
}

impl World {
    /// An honest device neither answers a device that it has revoked, nor signs a roster that holds one.
    pub(super) fn check_step(&self, device: usize, step: &Step) -> Result<(), Violation> {
        let has_revoked = |id: &DeviceId| self.revocations.contains(&(device, *id));
        let served = step.outputs.iter().any(|output| match output {
            Output::Send { to, bytes } if to.iter().any(has_revoked) => {
                let body = Message::decode(bytes, step.next.epoch().group_id())
                    .unwrap()
                    .body;
                matches!(body, Body::Reply { reply, .. } if !matches!(reply, Reply::Refused(_)))
            }
            Output::Prompt(prompt) => has_revoked(&prompt.motion.proposer),
            _ => false,
        });
        let signed_before = self.network.nodes[device]
            .membership
            .as_ref()
            .map_or(0, |own| own.state.highest_signed);
        let mut signed = step
            .next
            .state
            .pending
            .iter()
            .filter(|pending| pending.epoch.number() > signed_before);
        let admitted = signed.any(|pending| {
            pending
                .epoch
                .charter()
                .members
                .iter()
                .any(|member| has_revoked(&member.id))
        });
        require(!served && !admitted, Violation::RevokedDeviceServed(device))
    }

    /// Runs after every write.
    pub(super) fn observe(&mut self, device: usize) -> Result<(), Violation> {
        let Some(membership) = self.network.nodes[device].membership.clone() else {
            return Ok(());
        };
        let state = &membership.state;
        if state.certificate().is_some() && !self.certified.contains_key(&state.epoch.hash()) {
            self.note_commit(&state.epoch);
            self.check_key()?;
        }
        if !self.is_honest(device) {
            return Ok(());
        }
        for decree in state.decrees.keys() {
            if let Decree::Revoke(revoked) = decree
                && self.revocations.insert((device, *revoked))
            {
                self.count("revocations");
            }
        }
        let mut revoked = self.revocations.iter().filter(|(by, _)| *by == device);
        require(
            revoked.all(|(_, id)| membership.role_of(id).is_none()),
            Violation::RevokedDeviceServed(device),
        )?;
        require(self.is_wanted(state), Violation::UnwantedChange(device))
    }

    pub(super) fn note_commit(&mut self, epoch: &Arc<Epoch>) {
        self.count("commits");
        if self
            .certified
            .get(&epoch.head.parent)
            .is_some_and(|parent| parent.roster() != epoch.roster())
        {
            self.count("commits of a new roster");
        }
        if self
            .certified
            .values()
            .any(|other| other.head.parent == epoch.head.parent)
        {
            self.count("rival commits");
        }
        self.certified.insert(epoch.hash(), epoch.clone());
    }

    fn is_wanted(&self, state: &State) -> bool {
        let intruder = self.network.nodes[self.intruder()].key.id();
        let is_removal_wanted = |id: &DeviceId| {
            self.wanted
                .iter()
                .any(|change| change.removed().contains(id))
        };
        let epochs = || {
            state
                .pending
                .iter()
                .map(|pending| &pending.epoch)
                .chain([&state.epoch])
        };
        state.member(&intruder).is_none()
            && state
                .decrees
                .keys()
                .all(|decree| !matches!(decree, Decree::Revoke(id) if !is_removal_wanted(id)))
            && epochs().all(|epoch| {
                let charter = epoch.charter();
                !charter.knows(&intruder)
                    && charter.revoked.iter().all(is_removal_wanted)
                    && epoch.threshold() > self.dishonest.len()
            })
    }

    /// Reads the honest devices' disks, as after a power cut.
    pub(super) fn check_key(&mut self) -> Result<(), Violation> {
        let honest = (0..self.network.nodes.len()).filter(|device| self.is_honest(*device));
        let disks: Vec<(usize, State)> = honest
            .filter_map(|device| {
                Some((
                    device,
                    State::decode(self.network.nodes[device].disk.as_ref()?).unwrap(),
                ))
            })
            .collect();
        let stored = disks
            .iter()
            .map(|(_, state)| &state.epoch)
            .filter(|epoch| epoch.number() > 0);
        let epochs: Vec<&Arc<Epoch>> = self.certified.values().chain(stored).collect();
        let Some(newest) = epochs.iter().max_by_key(|epoch| epoch.number()) else {
            return Ok(());
        };
        let secret = newest.keys()[0].commitment.constant();
        let reaches_key = |epoch: &&Arc<Epoch>| {
            let held = disks.iter().filter_map(|(_, state)| {
                Some((epoch.index_of(&state.me)?, share_in(state, epoch)?))
            });
            let (indexes, shares): (Vec<u32>, Vec<&KeyShare>) =
                held.take(epoch.threshold()).unzip();
            secret.opens_to(
                Scheme::Dise,
                0,
                &interpolate::<RistrettoPoint>(&indexes, shares.into_iter()).unwrap(),
            )
        };
        require(
            epochs
                .iter()
                .all(|epoch| epoch.keys()[0].commitment.constant() == secret),
            Violation::KeyLost,
        )?;

        let holders = newest
            .holders()
            .iter()
            .filter_map(|id| self.network.index_of(id));
        let holders: Vec<usize> = holders.filter(|device| self.is_honest(*device)).collect();
        require(
            holders.len() < newest.threshold() || epochs.iter().any(reaches_key),
            Violation::KeyLost,
        )?;
        holders.into_iter().try_for_each(|holder| {
            let has_share = disks
                .iter()
                .any(|(device, state)| *device == holder && share_in(state, newest).is_some());
            require(has_share, Violation::ShareMissing(holder))
        })
    }

    /// Ends the faults. The honest must then be able to remove the rest, and all reach one epoch.
    pub(super) fn check_recovery(&mut self) -> Result<(), Violation> {
        let honest: Vec<usize> = (0..self.network.nodes.len())
            .filter(|device| self.is_honest(*device))
            .collect();
        for node in &mut self.network.nodes {
            node.is_asleep = true;
            node.answer = Some(false);
        }
        self.network.packets.clear();
        self.network.now += 3_600_000;
        honest
            .iter()
            .for_each(|device| self.network.restart(*device));
        self.network.run();

        let views = || {
            honest
                .iter()
                .filter_map(|device| self.network.nodes[*device].membership.as_ref())
        };
        let Some(newest) = views()
            .max_by_key(|view| view.epoch().number())
            .filter(|view| view.epoch().number() > 0)
        else {
            return Ok(());
        };
        let is_unwanted = |id: &DeviceId| {
            views().any(|view| view.is_revoked(id))
                || !honest.contains(&self.network.index_of(id).unwrap())
        };
        let staying = newest
            .epoch()
            .holders()
            .iter()
            .filter(|id| !is_unwanted(id));
        let staying: Vec<usize> = staying.filter_map(|id| self.network.index_of(id)).collect();
        if staying.len() < newest.epoch().threshold() {
            return Ok(());
        }
        // Who is enrolled is asked of the proposer. `newest` may be a candidate, to which nobody sends news.
        let proposer = &self.network.at(staying[0]).state;
        let members = newest
            .epoch()
            .charter()
            .members
            .iter()
            .chain(proposer.enrolled());
        let remove: SortedSet<_> = members
            .map(|member| member.id)
            .filter(is_unwanted)
            .collect();

        let wanted = Change::Reshare {
            add: Vec::new(),
            remove: remove.into_iter().collect(),
            threshold: None,
        };
        // Removing only writers makes no epoch, and so does not replace a change that a dead proposer left.
        let same_roster = Change::Reshare {
            add: Vec::new(),
            remove: Vec::new(),
            threshold: None,
        };
        let needs_no_shares = wanted.needs_no_shares(newest.epoch(), &proposer.present_charter());
        self.network
            .nodes
            .iter_mut()
            .for_each(|node| node.answer = Some(true));
        for change in [
            wanted,
            if needs_no_shares {
                same_roster
            } else {
                Change::Refresh
            },
        ] {
            let outcome = self.network.change(staying[0], change);
            require(
                outcome == Some(Ok(Outcome::Changed)),
                Violation::Stuck(format!("{outcome:?}")),
            )?;
        }
        let end = self.network.at(staying[0]);
        for member in end.members().filter(|member| member.role == Role::Holder) {
            let view = self.network.at(self.network.index_of(&member.id).unwrap());
            let is_in_step =
                view.standing() == Standing::Member && view.epoch().hash() == end.epoch().hash();
            require(
                is_in_step,
                Violation::Stuck(format!("{} was left behind", member.name)),
            )?;
        }
        self.count("recoveries");
        self.check_key()
    }
}
