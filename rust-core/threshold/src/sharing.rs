//! Shamir sharing with public commitments: Feldman's, or Pedersen's where the key must stay hidden.
//!
//! Feldman's scheme is Pedersen's with a blinding of zero, so one implementation serves both.

use std::fmt;
use std::io::{self, Read, Write};

use borsh::{BorshDeserialize, BorshSerialize};
use ff::PrimeField;
use group::Group;
use zeroize::Zeroize;

use crate::Rng;
use crate::encoding::{Point, read_scalar, write_scalar};
use crate::groups::CommitmentGroup;

/// A secret and the blinding of its commitment.
#[derive(Clone)]
pub struct Share<F: Zeroize> {
    pub value: F,
    pub blinding: F,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hiding {
    Feldman,
    Pedersen,
}

impl<F: PrimeField + Zeroize> Share<F> {
    pub fn zero() -> Self {
        Self {
            value: F::ZERO,
            blinding: F::ZERO,
        }
    }

    pub fn random(hiding: Hiding, rng: &mut Rng) -> Self {
        let blinding = match hiding {
            Hiding::Feldman => F::ZERO,
            Hiding::Pedersen => F::random(rng),
        };
        Self {
            value: F::random(rng),
            blinding,
        }
    }

    /// `self * factor + addend`.
    pub fn mul_add(&self, factor: F, addend: &Self) -> Self {
        Self {
            value: self.value * factor + addend.value,
            blinding: self.blinding * factor + addend.blinding,
        }
    }

    pub fn commit<G: CommitmentGroup<Scalar = F>>(&self, blinding_base: G) -> G {
        G::mul_by_generator(&self.value) + blinding_base * self.blinding
    }
}

impl<F: Zeroize> Drop for Share<F> {
    fn drop(&mut self) {
        self.value.zeroize();
        self.blinding.zeroize();
    }
}

impl<F: Zeroize> fmt::Debug for Share<F> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Share(..)")
    }
}

impl<F: PrimeField + Zeroize> BorshSerialize for Share<F> {
    fn serialize<W: Write>(&self, writer: &mut W) -> io::Result<()> {
        write_scalar(&self.value, writer)?;
        write_scalar(&self.blinding, writer)
    }
}

impl<F: PrimeField + Zeroize> BorshDeserialize for Share<F> {
    fn deserialize_reader<R: Read>(reader: &mut R) -> io::Result<Self> {
        Ok(Self {
            value: read_scalar(reader)?,
            blinding: read_scalar(reader)?,
        })
    }
}

/// A dealer's secret polynomial, constant term first.
pub struct Polynomial<F: Zeroize>(Vec<Share<F>>);

impl<F: PrimeField + Zeroize> Polynomial<F> {
    /// A random polynomial whose shares give `secret` back, `threshold` at a time.
    pub fn random(secret: Share<F>, threshold: usize, hiding: Hiding, rng: &mut Rng) -> Self {
        let higher_terms = (1..threshold).map(|_| Share::random(hiding, rng));
        Self(std::iter::once(secret).chain(higher_terms).collect())
    }

    pub fn share(&self, index: u32) -> Share<F> {
        let x = F::from(u64::from(index));
        let terms = self.0.iter().rev();
        terms.fold(Share::zero(), |sum, term| sum.mul_add(x, term))
    }

    pub fn commit<G: CommitmentGroup<Scalar = F>>(&self) -> Commitment<G> {
        let base = G::blinding_base();
        Commitment(self.0.iter().map(|term| Point(term.commit(base))).collect())
    }
}

/// Commitments to a polynomial's terms, constant term first.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Commitment<G: CommitmentGroup>(
    #[borsh(bound(serialize = "", deserialize = ""))] pub Vec<Point<G>>,
);

impl<G: CommitmentGroup> Commitment<G> {
    /// The commitment to the share at `index`.
    pub fn at(&self, index: u32) -> G {
        let terms = self.0.iter().rev().map(|term| term.0);
        let value = terms.reduce(|sum, term| times_vartime(sum, index) + term);
        value.unwrap_or_else(G::identity)
    }

    pub fn constant(&self) -> Self {
        Self(self.0.iter().take(1).copied().collect())
    }

    pub fn opens_to(&self, index: u32, share: &Share<G::Scalar>) -> bool {
        self.at(index) == share.commit(G::blinding_base())
    }
}

/// Double and add. A share's index is public and a few bits long.
fn times_vartime<G: Group>(point: G, factor: u32) -> G {
    let Some(top_bit) = factor.checked_ilog2() else {
        return G::identity();
    };
    (0..top_bit)
        .rev()
        .fold(point, |sum, bit| match factor >> bit & 1 {
            0 => sum.double(),
            _ => sum.double() + point,
        })
}

#[cfg(test)]
mod tests {
    use curve25519_dalek::RistrettoPoint;
    use rand_core::SeedableRng;

    use super::*;

    #[test]
    fn a_share_opens_its_own_commitment_only() {
        let rng = &mut Rng::seed_from_u64(1);
        for hiding in [Hiding::Feldman, Hiding::Pedersen] {
            let polynomial = Polynomial::random(Share::random(hiding, rng), 3, hiding, rng);
            let commitment = polynomial.commit::<RistrettoPoint>();
            assert_eq!(commitment.0.len(), 3);
            assert!(commitment.opens_to(4, &polynomial.share(4)));
            assert!(!commitment.opens_to(5, &polynomial.share(4)));
        }
    }
}
