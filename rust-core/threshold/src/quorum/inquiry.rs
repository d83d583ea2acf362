//! The holder's side: a request that has met the rules, to be shown to the policy and then answered.

use super::function::Seat;
use super::plan::Plan;
use super::request::{Ask, MAX_REQUEST_BYTES, Request};
use super::tickets::{Clocks, TicketBooth};
use crate::encoding::decode;
use crate::grants::Grants;
use crate::header::{Header, SignedHeader};
use crate::identity::DeviceId;
use crate::membership::{AuthorStatus, Membership, Role};
use crate::transcript::{Hash, Transcript};
use crate::{Code, Result, Rng, ensure};

const SIGNATURES_A_STEP: usize = 256;

pub struct Inquiry {
    plan: Plan,
    verified: usize,
    is_granted: bool,
}

impl Inquiry {
    /// `from` is the device that the channel authenticated, and `booth` holds that channel's tickets.
    pub fn admit(
        membership: &Membership,
        from: DeviceId,
        bytes: &[u8],
        booth: &mut TicketBooth,
        grants: &Grants,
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
        let is_reader = membership.role_of(&from) == Some(Role::Reader);
        let plan = Plan::new(membership, from, request, |ask| match is_reader {
            true => grants.require(membership, from, ask, now.wall as i64),
            false => Ok(()),
        })?;
        // In a restored group, a reader could otherwise sign a header of its own and be given its key.
        let is_known =
            |header: &Header| membership.author_status(&header.author) == AuthorStatus::Known;
        let is_granted = is_reader && plan.request.ask.headers().all(is_known);
        Ok(Self {
            plan,
            verified: 0,
            is_granted,
        })
    }

    /// Checks some more of the authors' signatures. Returns whether all are now checked.
    pub fn verify_authors(&mut self) -> Result<bool> {
        let step = (self.verified..self.verified + SIGNATURES_A_STEP)
            .map_while(|item| self.ask().signed_header(item));
        let count = step.clone().count();
        if count > 0 {
            SignedHeader::verify_all(step)?;
        }
        self.verified += count;
        Ok(self.ask().signed_header(self.verified).is_none())
    }

    /// Whether grants cover it, which t holders have approved already. A reader may ask for nothing else.
    pub fn is_granted(&self) -> bool {
        self.is_granted
    }

    /// The first header, if all that is asked for is parts of one stream that a policy would see as alike.
    pub fn stream_part(&self) -> Option<&Header> {
        let first = self.ask().header(0)?;
        let stream = first.stream()?;
        let is_alike = |part: &Header| {
            (part.stream(), part.key, part.author, &part.label)
                == (Some(stream), first.key, first.author, &first.label)
        };
        self.ask().headers().all(is_alike).then_some(first)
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
    /// epoch or freshness, as a retry does, or are for parts of one stream.
    pub fn subject(&self) -> Hash {
        let mut subject = Transcript::new("quorate/request/subject");
        if let Some(part) = self.stream_part() {
            let is_encrypt = matches!(self.ask(), Ask::Encrypt { .. });
            // A stream has no id until its first part is encrypted, which may take several tries.
            let stream = (
                part.stream().filter(|_| !is_encrypt),
                part.key,
                part.author,
                &part.label,
            );
            return Transcript::new("quorate/request/stream")
                .value(&stream)
                .hash();
        }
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

    /// The memory that it takes beyond the request's own size.
    pub fn overhead(&self) -> usize {
        self.plan.overhead()
    }

    pub fn part_count(&self) -> usize {
        self.plan.parts.len()
    }

    /// The caller must have the policy's approval.
    pub fn answer(&self, membership: &Membership, part: usize, rng: &mut Rng) -> Result<Vec<u8>> {
        ensure!(
            self.ask().signed_header(self.verified).is_none(),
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
