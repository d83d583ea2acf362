//! Honest-majority computation on Shamir shares, over any [`Field`], secure with abort.
//!
//! At least 2t - 1 holders take part, and fewer than t are corrupt. So the honest shares alone fix
//! every polynomial, and an opening that passes its degree check is right. A corrupt holder can
//! still add an error to a product. Nothing is opened until all products have passed a sacrifice.
//!
//! A share is a field element, so linear operations are the field's own, and a public constant is
//! its own share. Every operation takes a whole batch, in a number of rounds that does not depend
//! on the batch's length.

mod bits;
mod party;
mod products;
mod sharing;

pub use bits::Comparison;
pub use party::{Party, Run, Seat, Turn};
pub use sharing::Interpolation;

use quorate_threshold::transcript::Transcript;
use quorate_threshold::{Code, Error, Result, Rng};
use rand_core::SeedableRng;

use crate::field::{Field, read_all, write_all};
use sharing::{Dealer, combine};

/// Elements in a coin: over 128 bits in the smallest field.
const COIN: usize = 3;

pub fn cheated(check: &str) -> Error {
    Code::InvalidMessage.because(format!(
        "A holder departed from the protocol, so it was stopped with no answer: {check}."
    ))
}

/// A random value hit a case that has a chance below one in ten million.
pub fn unlucky() -> Error {
    Code::Stale.because("The holders drew a random value that cannot be used. Try again.")
}

pub struct Engine<'a, F> {
    pub party: &'a Party,
    pub interpolation: Interpolation<F>,
    dealer: Dealer<F>,
    /// The shares of `(x, y, x * y)` for each product that has not been checked yet.
    unchecked: Vec<[F; 3]>,
}

impl<'a, F: Field> Engine<'a, F> {
    pub fn new(party: &'a Party) -> Self {
        Self {
            party,
            interpolation: Interpolation::new(&party.seat.indexes, party.seat.threshold),
            dealer: Dealer::new(&party.seat),
            unchecked: Vec::new(),
        }
    }

    /// The first `dealers` holders each share as many values as `own` has. Gives a list for each.
    pub async fn input(&mut self, dealers: usize, own: &[F]) -> Result<Vec<Vec<F>>> {
        self.dealer.deal(self.party, dealers, own).await
    }

    /// Values that nobody knows. Of n dealt, n - t + 1 are honest, and a Vandermonde matrix extracts as many.
    pub async fn random(&mut self, count: usize) -> Result<Vec<F>> {
        let Seat {
            indexes, threshold, ..
        } = &self.party.seat;
        let batches = count.div_ceil(indexes.len() - threshold + 1);
        let own = self.party.with_rng(|rng| draw(batches, rng));
        let dealt = self.input(indexes.len(), &own).await?;
        let mut powers = vec![F::ONE; indexes.len()];
        let mut values = Vec::with_capacity(count + batches);
        while values.len() < count {
            values.extend(combine(&powers, &dealt));
            for (power, &index) in powers.iter_mut().zip(indexes) {
                *power = *power * F::from(index.into());
            }
        }
        values.truncate(count);
        Ok(values)
    }

    /// Reveals values to all holders, once every product so far has been checked.
    pub async fn open(&mut self, shares: &[F]) -> Result<Vec<F>> {
        self.check_products().await?;
        self.reveal(shares).await
    }

    /// This holder's message to the requester, who alone can open it.
    pub async fn output(&mut self, shares: &[F]) -> Result<Vec<u8>> {
        self.check_products().await?;
        Ok(write_all(shares))
    }

    /// Public randomness that no holder could foresee when it sent its earlier messages.
    pub async fn coin(&mut self) -> Result<Rng> {
        let shares = self.random(COIN).await?;
        self.toss(&shares).await
    }

    async fn toss(&mut self, shares: &[F]) -> Result<Rng> {
        // Without this round, a holder could hold a message back from one peer until it had seen
        // another's share of the coin.
        self.party.broadcast(Vec::new()).await?;
        let coin = write_all(&self.reveal(shares).await?);
        let seed = Transcript::new("quorate/tally/coin").bytes(&coin).hash();
        Ok(Rng::from_seed(seed))
    }

    async fn reveal(&mut self, shares: &[F]) -> Result<Vec<F>> {
        let messages = self.party.broadcast(write_all(shares)).await?;
        let read = |(from, bytes): (usize, &Vec<u8>)| {
            read_all(bytes, shares.len()).ok_or_else(|| self.party.malformed(from))
        };
        let columns = messages.iter().enumerate().map(read);
        let values = self
            .interpolation
            .open(&columns.collect::<Result<Vec<_>>>()?)?;
        #[cfg(test)]
        self.party.watch.opened(&values);
        Ok(values)
    }
}

fn draw<F: Field>(count: usize, rng: &mut Rng) -> Vec<F> {
    (0..count).map(|_| F::random(rng)).collect()
}
