//! Combining a transcript's dealings into the next epoch, and into one holder's shares of it.

use ff::Field;

use super::dealing::{CheckedDealing, Complaint};
use super::envelope::SecretKey;
use super::epoch::Epoch;
use super::proposal::{Plan, Slot, Source};
use crate::encoding::Point;
use crate::keys::{Key, KeyCommitment, KeyGroup, KeyId, KeyShare, in_group_of};
use crate::sharing::{Commitment, Share};
use crate::{Result, Rng, ensure, lagrange};

/// The dealings of one transcript.
pub struct Dealt<'a> {
    plan: &'a Plan,
    dealings: Vec<&'a CheckedDealing>,
}

impl<'a> Dealt<'a> {
    pub fn new(plan: &'a Plan, dealings: Vec<&'a CheckedDealing>) -> Result<Self> {
        ensure!(
            dealings.len() == plan.dealers_needed
                && dealings.is_sorted_by(|a, b| a.dealing.dealer() < b.dealing.dealer()),
            InvalidMessage,
            "A transcript needs the dealings of {} different holders, in order.",
            plan.dealers_needed
        );
        ensure!(
            !plan.needs_proposer()
                || dealings
                    .iter()
                    .any(|checked| checked.dealing.dealer() == plan.proposer()),
            InvalidMessage,
            "A transcript lacks the key that its proposer brings."
        );
        Ok(Self { plan, dealings })
    }

    /// Dealt shares are interpolated. Dealt random secrets are added up.
    fn weights<G: KeyGroup>(&self, slot: &Slot) -> Option<Vec<G::Scalar>> {
        let indexes: Vec<u32> = self.dealings.iter().map(|checked| checked.index).collect();
        matches!(slot.source, Source::Carried).then(|| lagrange::at_zero(&indexes))
    }

    pub fn epoch(&self) -> Result<Epoch> {
        let keys = self.plan.slots.iter().enumerate().map(|(position, slot)| {
            let commitment = in_group_of!(slot.scheme, G => self.commitment::<G>(position, slot)?);
            commitment.check(slot.scheme, self.plan.head.roster.threshold as usize)?;
            Ok(Key {
                id: KeyId::of(slot.scheme, &commitment),
                scheme: slot.scheme,
                name: slot.name.clone(),
                imported: slot.imported,
                commitment,
            })
        });
        Ok(Epoch::new(
            self.plan.head.clone(),
            self.plan.charter.clone(),
            keys.collect::<Result<_>>()?,
        ))
    }

    fn commitment<G: KeyGroup>(&self, position: usize, slot: &Slot) -> Result<KeyCommitment> {
        let parts = self
            .dealings
            .iter()
            .filter_map(|checked| checked.commitments[position].as_ref());
        let parts = parts.map(G::commitment_in).collect::<Result<Vec<_>>>()?;
        let weights = self.weights::<G>(slot);
        let terms = (0..self.plan.head.roster.threshold as usize).map(|term| {
            let points: Vec<G> = parts.iter().map(|part| part.0[term].0).collect();
            Point(match &weights {
                Some(weights) => G::weighted_sum_vartime(&points, weights),
                None => points.into_iter().sum(),
            })
        });
        Ok(G::wrap_commitment(Commitment(terms.collect())))
    }

    /// The shares of the holder at position `recipient`, if they match `epoch`'s commitments.
    pub fn shares(
        &self,
        epoch: &Epoch,
        recipient: usize,
        secret: &SecretKey,
    ) -> Option<Vec<KeyShare>> {
        let open = |checked: &&CheckedDealing| {
            checked.open(
                self.plan,
                recipient,
                &secret.agree(&checked.dealing.body.sender),
            )
        };
        let opened = self.dealings.iter().map(open).collect::<Option<Vec<_>>>()?;
        let mut shares = Vec::with_capacity(epoch.keys().len());
        for (position, (slot, key)) in self.plan.slots.iter().zip(epoch.keys()).enumerate() {
            let parts = opened.iter().filter_map(|shares| shares[position].as_ref());
            let share = in_group_of!(slot.scheme, G => self.share::<G>(slot, parts).ok()?);
            if !key
                .commitment
                .opens_to(key.scheme, recipient as u32 + 1, &share)
            {
                return None;
            }
            shares.push(share);
        }
        Some(shares)
    }

    fn share<'b, G: KeyGroup>(
        &self,
        slot: &Slot,
        parts: impl Iterator<Item = &'b KeyShare>,
    ) -> Result<KeyShare> {
        let weights = self
            .weights::<G>(slot)
            .unwrap_or_else(|| vec![G::Scalar::ONE; self.dealings.len()]);
        weighted_sum::<G>(parts, weights)
    }

    /// Finds the dealer to blame when [`Self::shares`] fails.
    pub fn complain(
        &self,
        recipient: usize,
        secret: &SecretKey,
        rng: &mut Rng,
    ) -> Option<Complaint> {
        self.dealings
            .iter()
            .find_map(|checked| checked.complain(self.plan, recipient, secret, rng))
    }
}

pub fn weighted_sum<'a, G: KeyGroup>(
    shares: impl Iterator<Item = &'a KeyShare>,
    weights: Vec<G::Scalar>,
) -> Result<KeyShare> {
    let mut sum = Share::zero();
    for (share, weight) in shares.zip(weights) {
        sum = G::share_of(share)?.mul_add(weight, &sum);
    }
    Ok(G::wrap_share(sum))
}
