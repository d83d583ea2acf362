//! Any message, at any moment. With `is_plot`, every other device signs and deals whatever it says.

use std::sync::Arc;

use super::super::certificate::{Certificate, DealingKey, Endorsement, Evidence, Occasion};
use super::super::dealing::{Dealing, sealing_context};
use super::super::message::{Body, Bundle, Message, Refusal, Reply, Update};
use super::super::proposal::Plan;
use super::super::state::Approval;
use super::super::testing::{device_key, id};
use super::super::{Epoch, Input, Membership, group_of};
use super::{LIFE, Moment, handle};
use crate::fuzzing::group::key_of;
use crate::fuzzing::{Target, canonical, fixed_rng, pick, tagged, take};

pub const CEREMONY: Target = Target {
    seeds,
    run,
    parsers: &[],
};

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for (number, Moment { packet, .. }) in (0u8..).zip(&*LIFE) {
        let seed = |is_plot, bytes| tagged((number, packet.from as u8, is_plot), bytes);
        seeds.extend([seed(false, &packet.bytes), seed(true, &packet.bytes)]);
        if let Body::Sign(_) = packet.body() {
            let mut undealt = packet.clone();
            undealt.rewrite(|body| {
                if let Body::Sign(bundle) = body {
                    Arc::make_mut(bundle).dealings.clear();
                }
            });
            seeds.push(tagged((number, packet.from as u8, true), &undealt.bytes));
        }
    }
    seeds
}

fn run(mut input: &[u8]) -> Option<()> {
    let (number, from, is_plot): (u8, u8, bool) = take(&mut input)?;
    let (moment, mut bytes) = (pick(&LIFE, number), input.to_vec());
    let mut device = match &moment.devices[moment.packet.to] {
        Some(device) => device.clone(),
        // A device that has left, or not yet joined, reads only offers.
        None => match Membership::offered(&device_key(moment.packet.to), &bytes).ok()? {
            Some(device) => device,
            None => return Some(()),
        },
    };
    let message = bytes.get(17..).and_then(canonical::<Message>);
    if let Some(mut message) = message.filter(|_| is_plot) {
        plot(&mut message, &mut device, moment);
        bytes = [&bytes[..1], &message.encode(group_of(&bytes).unwrap())[1..]].concat();
    }
    let from = id(usize::from(from) % 8);
    let message = Input::Message {
        from,
        bytes: &bytes,
        may_join_unasked: false,
    };
    let next = handle(&device, message, moment.now).unwrap();
    let next = handle(&next, Input::Timer, moment.now + 60_000).unwrap();

    // Not even a plot can make a holder of a device that has no shares.
    let state = &next.state;
    let is_holding = state.certificate().is_some() && state.epoch.index_of(&state.me).is_some();
    assert!(!is_holding || state.shares.len() == state.epoch.keys().len());
    Some(())
}

fn plot(message: &mut Message, device: &mut Membership, moment: &Moment) {
    for (decree, votes) in &mut message.news.decrees {
        let statement = decree.statement(device.epoch());
        votes
            .iter_mut()
            .for_each(|(voter, vote)| *vote = key_of(voter).sign(&statement));
    }
    match &mut message.body {
        Body::Update(update) | Body::Offer(_, update) => certify(update),
        Body::Deal(proposal) => {
            proposal.evidence.iter_mut().for_each(endorse);
            let approval = Approval {
                motion: proposal.motion.hash(),
                is_backup: false,
            };
            Arc::make_mut(&mut device.state)
                .approved
                .insert(proposal.motion.proposer, approval);
        }
        Body::Sign(bundle) => _ = deal(Arc::make_mut(bundle), device, moment),
        Body::Reply {
            reply: Reply::Dealt(dealing),
            ..
        } => {
            if let Some(plan) = &device.memory.progress.plan {
                sign(dealing, plan);
            }
        }
        Body::Reply {
            reply: Reply::Refused(Refusal::NumberTaken(Some(evidence))),
            ..
        } => endorse(evidence),
        _ => {}
    }
}

fn endorse(evidence: &mut Evidence) {
    for endorsement in &mut evidence.endorsements {
        let dealer = key_of(&endorsement.dealer);
        *endorsement = Endorsement::new(dealer, &evidence.head, endorsement.digest);
    }
}

fn sign(dealing: &mut Dealing, plan: &Plan) {
    let dealer = key_of(&dealing.dealer());
    dealing.endorsement = Endorsement::new(dealer, &plan.head, dealing.body.digest());
}

fn certify(update: &mut Update) {
    if let Some(last) = update.certificates.last_mut()
        && let Ok(epoch) = Epoch::decode(&update.epoch)
    {
        let last = Arc::make_mut(last);
        (last.evidence.head, last.contents) = (epoch.head, epoch.contents);
    }
    for certificate in &mut update.certificates {
        let hash = certificate.epoch_hash();
        let Certificate {
            evidence, assents, ..
        } = Arc::make_mut(certificate);
        endorse(evidence);
        for (holder, assent) in evidence.head.roster.holders.iter().zip(assents) {
            if let Some(key) = assent.point() {
                *assent = DealingKey::new(key_of(holder), Occasion::Holding, &hash, &key);
            }
        }
    }
}

/// Deals for a transcript that has no dealings. In the others, seals again what the device will
/// open: its shares, with the input's damage to their ciphertext.
fn deal(bundle: &mut Bundle, device: &Membership, moment: &Moment) -> Option<()> {
    bundle.proposal.evidence.iter_mut().for_each(endorse);
    let plan = Plan::new(bundle.proposal.clone(), device.epoch(), None).ok()?;
    if bundle.dealings.is_empty() {
        let holders = moment.devices.iter().flatten();
        let holders = holders.filter(|holder| device.state.is_holder(&holder.me()));
        let dealings = holders.take(plan.dealers_needed).filter_map(|holder| {
            let (shares, supplied) = (&holder.state.shares, &holder.memory.progress.secrets);
            Dealing::new(&plan, &holder.key, shares, supplied, &mut fixed_rng()).ok()
        });
        bundle.dealings = dealings.collect();
        bundle.dealings.sort_by_key(Dealing::dealer);
        return Some(());
    }
    let position = plan.head.roster.index_of(&device.me())? as usize - 1;
    for dealing in &mut bundle.dealings {
        let context = sealing_context(&plan, &dealing.dealer(), &dealing.body.sender, position);
        let key = device
            .state
            .dealing_secret
            .as_ref()?
            .agree(&dealing.body.sender);
        if let Some(sealed) = dealing.body.sealed.get_mut(position) {
            // A stream cipher undoes itself, so sealing twice keeps the ciphertext and mends its tag.
            let length = sealed
                .len()
                .saturating_sub(super::super::envelope::TAG_BYTES);
            let plaintext = key.seal(context.clone(), &sealed[..length]);
            *sealed = key.seal(context, &plaintext[..length]);
        }
        sign(dealing, &plan);
    }
    Some(())
}
