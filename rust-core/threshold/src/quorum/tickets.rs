//! Tickets, which stop an encrypt request from being replayed to decrypt.
//!
//! Encrypting and decrypting evaluate the same function, and a member may encrypt unasked. So a
//! holder hands each connected device a random ticket, and evaluates an encrypt request only if its
//! header commits to that live ticket and to a counter that the holder has not seen.

use borsh::{BorshDeserialize, BorshSerialize};
use rand_core::Rng as _;

use crate::encoding::read_at_most;
use crate::membership::MAX_HOLDERS;
use crate::transcript::{Hash, Transcript};
use crate::{Result, Rng, ensure};

pub type Ticket = [u8; 16];

pub const RENEW_AFTER_MS: f64 = 60_000.0;
/// For a request that was on its way when its ticket was replaced.
const GRACE_MS: f64 = 5_000.0;

/// Milliseconds on both clocks. The monotonic one stops during suspend, and the other can be set.
#[derive(Clone, Copy, Debug)]
pub struct Clocks {
    pub wall: f64,
    pub monotonic: f64,
}

impl Clocks {
    fn is_within(self, span: f64, since: Self) -> bool {
        (self.wall - since.wall).abs() <= span && self.monotonic - since.monotonic <= span
    }
}

/// What a header's `freshness` is the hash of.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Freshness {
    /// One from each holder that is asked.
    #[borsh(deserialize_with = "read_at_most::<MAX_HOLDERS, _, _>")]
    pub tickets: Vec<Ticket>,
    /// Rises with each request that a device sends.
    pub counter: u64,
}

impl Freshness {
    pub fn hash(&self) -> Hash {
        Transcript::new("quorate/freshness").value(self).hash()
    }
}

struct Issued {
    ticket: Ticket,
    at: Clocks,
}

impl Issued {
    fn is_live(&self, now: Clocks) -> bool {
        now.is_within(RENEW_AFTER_MS + GRACE_MS, self.at)
    }
}

/// The tickets given to one device on one stream. Drop it when the stream ends.
#[derive(Default)]
pub struct TicketBooth {
    current: Option<Issued>,
    replaced: Option<Issued>,
    highest_counter: u64,
}

impl TicketBooth {
    pub fn issue(&mut self, now: Clocks, rng: &mut Rng) -> Ticket {
        let mut ticket = Ticket::default();
        rng.fill_bytes(&mut ticket);
        self.replaced = self.current.replace(Issued { ticket, at: now });
        ticket
    }

    pub fn has_live_ticket(&self, now: Clocks) -> bool {
        self.current
            .as_ref()
            .is_some_and(|issued| issued.is_live(now))
    }

    /// Spends the counter, whether or not the request goes on to be answered.
    pub fn redeem(&mut self, freshness: &Freshness, now: Clocks) -> Result<()> {
        let is_new = freshness.counter > self.highest_counter;
        self.highest_counter = self.highest_counter.max(freshness.counter);
        let in_grace = self
            .current
            .as_ref()
            .is_some_and(|issued| now.is_within(GRACE_MS, issued.at));
        let mut tickets = self
            .current
            .iter()
            .chain(self.replaced.iter().filter(|_| in_grace));
        ensure!(
            is_new && tickets.any(|issued| issued.is_live(now) && freshness.tickets.contains(&issued.ticket)),
            Stale,
            "This encrypt request is not fresh."
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use rand_core::SeedableRng;

    use super::*;

    fn at(wall: f64, monotonic: f64) -> Clocks {
        Clocks { wall, monotonic }
    }

    fn redeems(booth: &mut TicketBooth, ticket: Ticket, counter: u64, now: Clocks) -> bool {
        booth
            .redeem(
                &Freshness {
                    tickets: vec![[0; 16], ticket],
                    counter,
                },
                now,
            )
            .is_ok()
    }

    #[test]
    fn a_counter_works_once() {
        let (booth, now) = (&mut TicketBooth::default(), at(0.0, 0.0));
        let ticket = booth.issue(now, &mut Rng::seed_from_u64(1));
        assert!(redeems(booth, ticket, 1, now));
        assert!(!redeems(booth, ticket, 1, now));
        assert!(redeems(booth, ticket, 3, now));
        assert!(!redeems(booth, ticket, 2, now));
        assert!(!redeems(booth, [7; 16], 4, now));
    }

    #[test]
    fn a_ticket_dies_on_either_clock() {
        for (now, live) in [
            (at(64e3, 64e3), true),
            (at(66e3, 1.0), false),
            (at(1.0, 66e3), false),
            (at(-66e3, 1.0), false),
        ] {
            let booth = &mut TicketBooth::default();
            let ticket = booth.issue(at(0.0, 0.0), &mut Rng::seed_from_u64(2));
            assert_eq!(redeems(booth, ticket, 1, now), live, "{now:?}");
        }
    }

    #[test]
    fn a_replaced_ticket_has_a_short_grace() {
        let (booth, rng) = (&mut TicketBooth::default(), &mut Rng::seed_from_u64(3));
        let old = booth.issue(at(0.0, 0.0), rng);
        let new = booth.issue(at(10e3, 10e3), rng);
        assert!(redeems(booth, old, 1, at(14e3, 14e3)));
        assert!(!redeems(booth, old, 2, at(16e3, 16e3)));
        assert!(redeems(booth, new, 3, at(16e3, 16e3)));
    }
}
