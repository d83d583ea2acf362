//! The verification round.

use std::collections::BTreeMap;

use quorate_threshold::jobs::{Bytes, Jobs};
use quorate_threshold::transcript::Transcript;
use quorate_threshold::{Result, Rng};

use super::complaints::Complaints;
use super::{Accepted, Fault, Player, Stage};
use crate::claims::{Claim, find_false, nodes};
use crate::cost;
use crate::dealing::Share;
use crate::encoding::{Format, scalar};
use crate::openings::locator;

/// Claims, each with its dealer.
#[derive(Default)]
pub(super) struct Batch {
    pub dealers: Vec<u32>,
    pub claims: Vec<Claim>,
}

impl Batch {
    pub fn push(&mut self, dealer: u32, claim: Claim) {
        self.dealers.push(dealer);
        self.claims.push(claim);
    }

    /// The dealers whose claims are false, in the order given.
    pub async fn liars(&self, jobs: &Jobs, player: &Player, rng: &mut Rng) -> Vec<u32> {
        let found = find_false(jobs, &player.committee.parameters, &self.claims, rng).await;
        found.into_iter().map(|at| self.dealers[at]).collect()
    }
}

impl Player {
    /// Takes the dealings and this player's shares of them, and gives its complaints to broadcast.
    ///
    /// A fault in a broadcast is plain to all, so it disqualifies with no complaint.
    pub async fn verify(
        &mut self,
        jobs: &Jobs,
        dealings: &[Bytes],
        shares: &[Bytes],
        rng: &mut Rng,
    ) -> Result<Vec<u8>> {
        self.expect_stage(Stage::Verify)?;
        self.check_messages(dealings)?;
        self.check_messages(shares)?;
        let levels = self.committee.levels();
        let read_cost = self.dealer(self.index).read_cost() + levels as f64 * cost::DECODE;
        let each = read_cost + (levels + 7) as f64 * cost::PUBLIC_TERM;
        jobs.expect(self.committee.dealers().count() as f64 * each);

        let point = locator(self.committee.size)(self.index);
        let mut view = Transcript::new("quorate/vss/view");
        view.bytes(&self.session);
        let (mut accepted, mut faults) = (BTreeMap::new(), Vec::new());
        let (mut keys, mut degrees, mut own) = <(Batch, Batch, Batch)>::default();
        for dealer in self.committee.dealers() {
            jobs.spend(read_cost).await;
            let at = dealer as usize - 1;
            view.bytes(&dealings[at]);
            let (announced, pending) = match self.dealer(dealer).read(&dealings[at]) {
                Ok(read) => read,
                Err(fault) => {
                    faults.push((dealer, fault));
                    continue;
                }
            };
            keys.push(dealer, pending.key);
            if let Some(claim) = pending.degree {
                degrees.push(dealer, claim);
            }
            let read_share = |bytes: &[u8]| {
                let share = Share::from_peer(bytes).filter(|share| share.proof.len() == levels)?;
                Some(Claim {
                    commitment: announced.commitment.clone(),
                    less: None,
                    point,
                    value: scalar(&share.value)?.into(),
                    proof: nodes(&share.proof)?,
                })
            };
            let share = match dealer == self.index {
                true => read_share(&self.share_for(dealer)?),
                false => read_share(&shares[at]),
            };
            if let Some(claim) = share {
                own.push(dealer, claim);
            }
            accepted.insert(
                dealer,
                Accepted {
                    announced,
                    share: None,
                },
            );
        }

        for (batch, fault) in [(keys, Fault::BadKey), (degrees, Fault::BadDegree)] {
            let liars = batch.liars(jobs, self, rng).await;
            faults.extend(liars.into_iter().map(|dealer| (dealer, fault)));
        }
        let liars = own.liars(jobs, self, rng).await;
        for (dealer, claim) in own.dealers.into_iter().zip(own.claims) {
            if let (Some(entry), Err(_)) = (accepted.get_mut(&dealer), liars.binary_search(&dealer))
            {
                entry.share = Some((claim.value, claim.proof));
            }
        }

        (self.accepted, self.view, self.stage) = (accepted, view.hash(), Stage::Answer);
        for (dealer, fault) in faults {
            self.disqualify(dealer, fault);
        }
        self.require_dealers()?;
        let unsatisfied = self
            .accepted
            .iter()
            .filter(|(_, entry)| entry.share.is_none());
        let complaints = Complaints {
            view: self.view,
            accused: unsatisfied.map(|(dealer, _)| *dealer).collect(),
        };
        Ok(complaints.to_wire())
    }
}
