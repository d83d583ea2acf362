//! Multiplication, and the sacrifice that checks it.

use quorate_threshold::Result;

use super::sharing::combine;
use super::{COIN, Engine, cheated, draw};
use crate::field::{Field, dot};

impl<F: Field> Engine<'_, F> {
    /// The products of pairs, in one round. They are checked before anything is next opened.
    pub async fn multiply(&mut self, pairs: impl IntoIterator<Item = (F, F)>) -> Result<Vec<F>> {
        let pairs = Vec::from_iter(pairs);
        if pairs.is_empty() {
            return Ok(Vec::new());
        }
        let own = Vec::from_iter(pairs.iter().map(|&(x, y)| x * y));
        let products = self.lower_degree(own).await?;
        let triples = pairs.iter().zip(&products).map(|(&(x, y), &z)| [x, y, z]);
        self.unchecked.extend(triples);
        Ok(products)
    }

    /// Each holder shares its local products, and all interpolate (Gennaro, Rabin and Rabin).
    async fn lower_degree(&mut self, own: Vec<F>) -> Result<Vec<F>> {
        #[cfg(test)]
        let own = self.party.watch.multiplied(own);
        let dealt = self.input(self.party.seat.committee.len(), &own).await?;
        Ok(combine(&self.dealer.recombination, &dealt))
    }

    /// Checks each triple `(x, y, z)` by sacrificing a Beaver triple `(a, y, a * y)`, `a` random.
    ///
    /// With a random `r` and `rho = r * x + a` open, `r * z + a * y - rho * y` must be zero. Only a
    /// random weighted sum of those is opened, so the sacrificed products cost one inner product.
    /// A wrong triple passes with a chance of 2 in the field's size.
    pub async fn check_products(&mut self) -> Result<()> {
        let triples = std::mem::take(&mut self.unchecked);
        if triples.is_empty() {
            return Ok(());
        }
        let random = self.random(2 * COIN + 1 + triples.len()).await?;
        let (coins, rest) = random.split_at(2 * COIN);
        let (pad, masks) = (rest[0], &rest[1..]);

        let weights: Vec<F> = draw(triples.len(), &mut self.toss(&coins[..COIN]).await?);
        let weighted = || triples.iter().zip(&weights);
        let ys = Vec::from_iter(weighted().map(|(&[_, y, _], &weight)| weight * y));
        let z: F = weighted().map(|(&[_, _, z], &weight)| weight * z).sum();
        let sacrificed = self.lower_degree(vec![dot(masks, &ys)]).await?[0];

        let r = F::random(&mut self.toss(&coins[COIN..]).await?);
        let masked = triples.iter().zip(masks).map(|(&[x, ..], &a)| r * x + a);
        // The last one is opened for its degree check alone. If a `y` were no sharing, the
        // remainder below could depend on a secret.
        let padded_ys = ys.iter().copied().sum::<F>() + pad;
        let masked = Vec::from_iter(masked.chain([padded_ys]));
        let rhos = self.reveal(&masked).await?;

        let remainder = r * z + sacrificed - dot(&rhos, &ys);
        match self.reveal(&[remainder]).await? == [F::ZERO] {
            true => Ok(()),
            false => Err(cheated("a product is wrong")),
        }
    }
}
