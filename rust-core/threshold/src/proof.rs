//! One sigma proof for linear relations, made non-interactive by Fiat and Shamir's transform.
//!
//! The prover knows scalars `w` such that, in each equation, `image` is the sum of
//! `w[i] * bases[i]`. Equations may lie in different groups of one order. The challenge covers the
//! caller's context, every base and every image.

use std::io::{self, Read, Write};

use borsh::{BorshDeserialize, BorshSerialize};
use ff::{FromUniformBytes, PrimeField};
use zeroize::{Zeroize, Zeroizing};

use crate::Rng;
use crate::encoding::{read_scalar, write_scalar};
use crate::groups::ProofGroup;
use crate::transcript::Transcript;

/// `image = w[0] * bases[0] + w[1] * bases[1] + ...`. Later witnesses may have no base.
pub struct Equation<'a, G> {
    pub image: G,
    pub bases: &'a [G],
}

/// An [`Equation`] with its group hidden, so that one proof can span several.
pub trait Relation<F> {
    fn announce(&self, nonces: &[F], transcript: &mut Transcript);
    fn recover_announcement_vartime(
        &self,
        responses: &[F],
        challenge: F,
        transcript: &mut Transcript,
    );
}

impl<G: ProofGroup> Equation<'_, G> {
    fn absorb(&self, announcement: G, transcript: &mut Transcript) {
        transcript.value(&(self.bases.len() as u32));
        for point in self.bases.iter().chain([&self.image, &announcement]) {
            transcript.point(point);
        }
    }
}

impl<G: ProofGroup> Relation<G::Scalar> for Equation<'_, G> {
    fn announce(&self, nonces: &[G::Scalar], transcript: &mut Transcript) {
        let nonces = &nonces[..self.bases.len()];
        self.absorb(G::weighted_sum(self.bases, nonces), transcript);
    }

    fn recover_announcement_vartime(
        &self,
        responses: &[G::Scalar],
        challenge: G::Scalar,
        transcript: &mut Transcript,
    ) {
        let points = [self.bases, &[self.image]].concat();
        let weights = [&responses[..self.bases.len()], &[challenge]].concat();
        self.absorb(G::weighted_sum_vartime(&points, &weights), transcript);
    }
}

/// A proof of knowledge of `N` scalars: the challenge, then the responses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proof<F, const N: usize> {
    challenge: F,
    responses: [F; N],
}

impl<F: FromUniformBytes<64> + Zeroize, const N: usize> Proof<F, N> {
    pub fn new(
        mut context: Transcript,
        relations: &[&dyn Relation<F>],
        witness: [&F; N],
        rng: &mut Rng,
    ) -> Self {
        let nonces = Zeroizing::new(witness.map(|_| F::random(rng)));
        for relation in relations {
            relation.announce(nonces.as_ref(), &mut context);
        }
        let challenge: F = context.scalar();
        let responses = std::array::from_fn(|i| nonces[i] - challenge * witness[i]);
        Self {
            challenge,
            responses,
        }
    }

    pub fn holds(&self, mut context: Transcript, relations: &[&dyn Relation<F>]) -> bool {
        for relation in relations {
            relation.recover_announcement_vartime(&self.responses, self.challenge, &mut context);
        }
        self.challenge == context.scalar()
    }
}

impl<F: PrimeField, const N: usize> BorshSerialize for Proof<F, N> {
    fn serialize<W: Write>(&self, writer: &mut W) -> io::Result<()> {
        let mut scalars = std::iter::once(&self.challenge).chain(&self.responses);
        scalars.try_for_each(|scalar| write_scalar(scalar, writer))
    }
}

impl<F: PrimeField, const N: usize> BorshDeserialize for Proof<F, N> {
    fn deserialize_reader<R: Read>(reader: &mut R) -> io::Result<Self> {
        let challenge = read_scalar(reader)?;
        let mut responses = [F::ZERO; N];
        for response in &mut responses {
            *response = read_scalar(reader)?;
        }
        Ok(Self {
            challenge,
            responses,
        })
    }
}

#[cfg(test)]
mod tests {
    use curve25519_dalek::{RistrettoPoint, Scalar};
    use ff::Field;
    use group::Group;
    use rand_core::SeedableRng;

    use super::*;

    #[test]
    fn a_proof_holds_for_its_own_statement_only() {
        let rng = &mut Rng::seed_from_u64(2);
        let [g, h, w] = [(); 3].map(|()| <RistrettoPoint as Group>::random(rng));
        let [key, blinding] = [(); 2].map(|()| <Scalar as Field>::random(rng));
        let committed = Equation {
            image: g * key + h * blinding,
            bases: &[g, h],
        };
        let evaluated = Equation {
            image: w * key,
            bases: &[w],
        };
        let false_claim = Equation {
            image: w * blinding,
            bases: &[w],
        };
        let context = || Transcript::new("test");

        let proof = Proof::new(context(), &[&committed, &evaluated], [&key, &blinding], rng);
        assert!(proof.holds(context(), &[&committed, &evaluated]));
        assert!(!proof.holds(Transcript::new("other"), &[&committed, &evaluated]));
        assert!(!proof.holds(context(), &[&committed, &false_claim]));

        let lie = Proof::new(
            context(),
            &[&committed, &false_claim],
            [&key, &blinding],
            rng,
        );
        assert!(!lie.holds(context(), &[&committed, &false_claim]));
    }
}
