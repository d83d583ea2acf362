//! A dealer's answer to complaints: the disputed shares, under one batch proof.
//!
//! The usual batch proof, a commitment to q = f div Z where Z vanishes at the complainers' points,
//! needs a power in G2 for each of them. A second point lifts that limit (Boneh, Drake, Fisch and
//! Gabizon): it opens f - Z(z) q at a hashed point z, where that equals the shares' interpolant.

use borsh::{BorshDeserialize, BorshSerialize};
use ff::{Field, PrimeField};
use group::GroupEncoding;
use quorate_curve::Scalar;
use quorate_threshold::jobs::Jobs;
use quorate_threshold::lagrange::{Basis, Domain, MULTIPLY, tabulate, vanishing_polynomial};
use zeroize::Zeroizing;

use crate::claims::{Claim, Node, nodes};
use crate::cost;
use crate::dealing::Dealer;
use crate::encoding::{Format, PointBytes, ScalarBytes, compress, scalar};
use crate::openings::{Openings, locator};
use crate::polynomial::{evaluate, quotient};

#[derive(BorshSerialize, BorshDeserialize)]
pub struct Answer {
    /// In the order of the complainers' indexes.
    pub values: Vec<ScalarBytes>,
    pub quotient: PointBytes,
    pub opening: PointBytes,
}

impl Format for Answer {
    const KIND: u8 = 5;
    const NAME: &str = "An answer";
}

impl Dealer<'_> {
    fn answer_challenge(
        &self,
        commitment: &Node,
        complainers: &[u32],
        values: &[ScalarBytes],
        quotient: &PointBytes,
    ) -> Scalar {
        let mut context = self.context("quorate/vss/answer", &commitment.to_bytes().0);
        context
            .value(complainers)
            .value(values)
            .bytes(quotient)
            .scalar()
    }

    pub async fn answer(
        &self,
        jobs: &Jobs,
        (terms, openings): (&[Scalar], &Openings),
        commitment: &Node,
        complainers: &[u32],
    ) -> Answer {
        let parameters = &self.committee.parameters;
        jobs.expect(2.0 * terms.len() as f64 * cost::SECRET_TERM);
        let point = locator(self.committee.size);
        let points = tabulate(jobs, complainers.len(), 8.0 * MULTIPLY, |at| {
            point(complainers[at])
        })
        .await;
        let divisor = vanishing_polynomial(jobs, &points).await;
        let quotient_terms = quotient(jobs, terms, &divisor).await;
        let quotient = compress(&parameters.commit(jobs, &quotient_terms).await);

        let values: Vec<_> = complainers
            .iter()
            .map(|&index| openings.value(index).to_repr())
            .collect();
        let z = self.answer_challenge(commitment, complainers, &values, &quotient);
        let factor = evaluate(&divisor, &z);
        let mut difference = Zeroizing::new(terms.to_vec());
        for (term, subtracted) in difference.iter_mut().zip(quotient_terms.iter()) {
            *term -= *subtracted * factor;
        }
        let (_, opening) = parameters.open(jobs, &difference, &z).await;
        Answer {
            values,
            quotient,
            opening: compress(&opening),
        }
    }

    /// The revealed shares, and the claim that makes them right. `None` if the answer is malformed.
    pub async fn read_answer(
        &self,
        jobs: &Jobs,
        bytes: &[u8],
        commitment: &Node,
        complainers: &[u32],
    ) -> Option<(Vec<Scalar>, Claim)> {
        let answer =
            Answer::from_peer(bytes).filter(|answer| answer.values.len() == complainers.len())?;
        let values: Vec<Scalar> = answer.values.iter().map(scalar).collect::<Option<_>>()?;
        let proof = nodes(&[answer.quotient, answer.opening])?;
        let z = self.answer_challenge(commitment, complainers, &answer.values, &answer.quotient);
        jobs.spend(2.0 * cost::DECODE).await;

        // A Lagrange polynomial at z is its value at zero times x Z(z) / ((x - z) Z(0)).
        let basis = Basis::new(jobs, Domain::roots(self.committee.size as u32), complainers).await;
        let vanishing_at = |x: Scalar| {
            basis
                .points
                .iter()
                .map(|point| x - point)
                .product::<Scalar>()
        };
        let mut inverses: Vec<Scalar> = basis.points.iter().map(|point| *point - z).collect();
        Scalar::batch_invert(&mut inverses);
        let term =
            |at: usize| values[at] * basis.coefficients[at] * basis.points[at] * inverses[at];
        let sum: Scalar = (0..values.len()).map(term).sum();
        let factor = vanishing_at(z);
        let value = sum * factor * vanishing_at(Scalar::ZERO).invert().into_option()?;
        jobs.spend(8.0 * values.len() as f64 * MULTIPLY).await;

        let claim = Claim {
            commitment: commitment.clone(),
            less: Some((proof[0].clone(), factor)),
            point: z,
            value: value.into(),
            proof: vec![proof[1].clone()],
        };
        Some((values, claim))
    }
}
