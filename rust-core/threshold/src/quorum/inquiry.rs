//! The holder's side: a request that has met the rules, to be shown to the policy and then answered.

use super::function::Seat;
use super::request::{Ask, MAX_REQUEST_BYTES, Plan, Request};
use super::tickets::{Clocks, TicketBooth};
use crate::encoding::decode;
use crate::header::{Header, SignedHeader};
use crate::identity::DeviceId;
use crate::membership::{AuthorStatus, Membership};
use crate::transcript::{Hash, Transcript};
use crate::{Code, Result, Rng, ensure};

const SIGNATURES_A_STEP: usize = 256;

pub struct Inquiry {
    plan: Plan,
    verified: usize,
}

impl Inquiry {
    /// `from` is the device that the channel authenticated, and `booth` holds that channel's tickets.
    pub fn admit(
        membership: &Membership,
        from: DeviceId,
        bytes: &[u8],
        booth: &mut TicketBooth,
        now: Clocks,
    ) -> Result<Self> {
        ensure!(
            bytes.len() <= MAX_REQUEST_BYTES,
            LimitExceeded,
            "A request has at most 32 MiB."
        );
        let request: Request = decode(bytes, Code::InvalidMessage, "The request")?;
        if let Ask::Encrypt { freshness, .. } = &request.ask {
            booth.redeem(freshness, now)?;
        }
        Ok(Self {
            plan: Plan::new(membership, from, request)?,
            verified: 0,
        })
    }

    /// Checks some more of the authors' signatures. Returns whether all are now checked.
    pub fn verify_authors(&mut self) -> Result<bool> {
        let unchecked = &self.plan.request.ask.signed_headers()[self.verified..];
        let step = &unchecked[..unchecked.len().min(SIGNATURES_A_STEP)];
        if !step.is_empty() {
            SignedHeader::verify_all(step)?;
        }
        self.verified += step.len();
        Ok(step.len() == unchecked.len())
    }

    pub fn ask(&self) -> &Ask {
        &self.plan.request.ask
    }

    pub fn header(&self, item: usize) -> Result<&Header> {
        self.ask()
            .header(item)
            .ok_or(Code::InvalidInput.because("A request has no such item."))
    }

    /// False only in a restored group, which may not know a later author.
    pub fn is_author_known(&self, membership: &Membership, item: usize) -> Result<bool> {
        Ok(membership.author_status(&self.header(item)?.author) == AuthorStatus::Known)
    }

    /// Equal for two requests exactly when one approval may serve both: when they differ only in
    /// epoch or freshness, as a retry does.
    pub fn subject(&self) -> Hash {
        let mut subject = Transcript::new("quorate/request/subject");
        match self.ask() {
            Ask::Encrypt { headers, .. } => {
                for header in headers {
                    subject.value(&Header {
                        freshness: Hash::default(),
                        ..header.clone()
                    });
                }
            }
            ask => drop(subject.value(ask)),
        }
        subject.hash()
    }

    pub fn part_count(&self) -> usize {
        self.plan.parts.len()
    }

    /// The caller must have the policy's approval.
    pub fn answer(&self, membership: &Membership, part: usize, rng: &mut Rng) -> Result<Vec<u8>> {
        ensure!(
            self.verified == self.ask().signed_headers().len(),
            Denied,
            "The authors' signatures are not checked."
        );
        self.plan.check_standing(membership)?;
        let part = self.plan.part(part)?;
        self.plan
            .function(part)
            .answer(&Seat::new(membership, &part.key)?, rng)
    }
}
