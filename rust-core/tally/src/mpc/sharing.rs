//! Dealing and opening batches of Shamir shares.

use quorate_threshold::Result;

use super::{Party, Seat, cheated, draw};
use crate::field::{Field, read_all, write_all};

/// The weights that take a polynomial's values at `known` to its value at `target`.
fn weights<F: Field>(known: &[u32], target: u32) -> Vec<F> {
    let gap = |a: u32, b: u32| F::from(a.into()) - F::from(b.into());
    let weight = |&own: &u32| {
        let others = known.iter().filter(|&&other| other != own);
        let (above, below) = others.fold((F::ONE, F::ONE), |(above, below), &other| {
            (above * gap(target, other), below * gap(own, other))
        });
        above * below.inverse_vartime()
    };
    known.iter().map(weight).collect()
}

/// The weighted sum of the first columns, one for each weight.
pub fn combine<F: Field>(weights: &[F], columns: &[Vec<F>]) -> Vec<F> {
    let mut sums = vec![F::ZERO; columns[0].len()];
    for (&weight, column) in weights.iter().zip(columns) {
        for (sum, &value) in sums.iter_mut().zip(column) {
            *sum += weight * value;
        }
    }
    sums
}

/// How the first t shares give the secret, and what they say that each later share must be.
pub struct Interpolation<F> {
    secret: Vec<F>,
    later: Vec<Vec<F>>,
}

impl<F: Field> Interpolation<F> {
    pub fn new(indexes: &[u32], threshold: usize) -> Self {
        let (first, later) = indexes.split_at(threshold);
        Self {
            secret: weights(first, 0),
            later: later.iter().map(|&index| weights(first, index)).collect(),
        }
    }

    /// Opens a column of shares from each holder.
    pub fn open(&self, columns: &[Vec<F>]) -> Result<Vec<F>> {
        self.open_with(columns, combine)
    }

    /// The same for anything that `combine` can take weighted sums of, such as points.
    pub fn open_with<T: PartialEq>(
        &self,
        shares: &[T],
        combine: impl Fn(&[F], &[T]) -> T,
    ) -> Result<T> {
        let (first, later) = shares.split_at(self.secret.len());
        let mut checks = self.later.iter().zip(later);
        match checks.all(|(weights, share)| combine(weights, first) == *share) {
            true => Ok(combine(&self.secret, first)),
            false => Err(cheated("shares do not lie on one polynomial")),
        }
    }
}

/// The secret and t - 1 seeded shares fix a polynomial, so only the other shares are sent.
pub struct Dealer<F> {
    /// For each position that is not seeded, its weights on the secret and the seeded shares.
    rows: Vec<Option<Vec<F>>>,
    /// Takes everyone's values of a polynomial of twice the degree to its secret.
    pub recombination: Vec<F>,
}

impl<F: Field> Dealer<F> {
    pub fn new(seat: &Seat) -> Self {
        let holders = || seat.indexes.iter().copied().enumerate();
        let is_seeded = |holder| seat.is_seeded(seat.position, holder);
        let seeded = holders().filter_map(|(holder, index)| is_seeded(holder).then_some(index));
        let known = Vec::from_iter([0].into_iter().chain(seeded));
        let row = |(holder, index)| (!is_seeded(holder)).then(|| weights(&known, index));
        Self {
            rows: holders().map(row).collect(),
            recombination: weights(&seat.indexes, 0),
        }
    }

    pub async fn deal(&self, party: &Party, dealers: usize, own: &[F]) -> Result<Vec<Vec<F>>> {
        let (me, count) = (party.seat.position, own.len());
        let seeded = |peer: usize| {
            let stream = &mut party.streams.borrow_mut()[peer];
            draw(count, stream.as_mut().expect("the greeting made it"))
        };
        let mut messages = vec![Vec::new(); self.rows.len()];
        if me < dealers {
            let peers = (0..self.rows.len()).filter(|&peer| self.rows[peer].is_none());
            let known = Vec::from_iter([own.to_vec()].into_iter().chain(peers.map(seeded)));
            for (message, row) in messages.iter_mut().zip(&self.rows) {
                if let Some(row) = row {
                    *message = write_all(&combine(row, &known));
                    party.jobs.spend((count * row.len()) as f64 / 100.0).await;
                }
            }
        }
        let mut dealt = Vec::new();
        for (from, message) in party.exchange(messages).await?.iter().enumerate() {
            let (deals, is_seeded) = (from < dealers, party.seat.is_seeded(from, me));
            let sent = if deals && !is_seeded { count } else { 0 };
            let shares = read_all(message, sent).ok_or_else(|| party.malformed(from))?;
            if deals {
                dealt.push(if is_seeded { seeded(from) } else { shares });
            }
        }
        Ok(dealt)
    }
}
