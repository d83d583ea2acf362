//! What a dealer says in the first round, and what anyone can check of it.
//!
//! The paper's parameters end at the threshold, which bounds the degree. Where s powers are left
//! over, the dealer also commits to x^s f, which it cannot do if f has a term too many. It ties
//! the two together by opening x^s f - z^s f to zero at a hashed point z. That reveals no value.

use borsh::{BorshDeserialize, BorshSerialize};
use ff::Field;
use group::{CurveAffine, Group, GroupEncoding};
use quorate_curve::{G1, G2, G2Affine, Scalar};
use quorate_threshold::Rng;
use quorate_threshold::jobs::Jobs;
use quorate_threshold::proof::{Equation, Proof, Relation};
use quorate_threshold::transcript::{Hash, Transcript};
use zeroize::Zeroizing;

use crate::claims::{Claim, Node, nodes};
use crate::encoding::{Format, PointBytes, ScalarBytes, compress};
use crate::{Committee, Fault, cost};

#[derive(BorshSerialize, BorshDeserialize)]
pub struct Dealing {
    pub commitment: PointBytes,
    /// The secret times the generator, and the proof that it is the value at zero.
    pub key: PointBytes,
    pub key_proof: PointBytes,
    pub possession: Proof<Scalar, 1>,
    pub key_in_g2: Option<[u8; 96]>,
    pub degree: Option<DegreeProof>,
}

#[derive(BorshSerialize, BorshDeserialize)]
pub struct DegreeProof {
    pub shifted: PointBytes,
    pub opening: PointBytes,
}

impl Format for Dealing {
    const KIND: u8 = 2;
    const NAME: &str = "A dealing";
}

#[derive(BorshSerialize, BorshDeserialize, zeroize::ZeroizeOnDrop)]
pub struct Share {
    pub value: ScalarBytes,
    pub proof: Vec<PointBytes>,
}

impl Format for Share {
    const KIND: u8 = 3;
    const NAME: &str = "A share";
}

/// One dealer in one run, which every challenge covers.
#[derive(Clone, Copy)]
pub struct Dealer<'a> {
    pub committee: &'a Committee,
    pub session: &'a Hash,
    pub index: u32,
}

/// A dealing whose points are sound and whose dealer knows its secret.
pub struct Announced {
    pub commitment: Node,
    pub key: Node,
    pub key_in_g2: Option<Box<G2Affine>>,
}

/// What is left to check of a dealing, in a batch with the others'.
pub struct Pending {
    pub key: Claim,
    pub degree: Option<Claim>,
}

/// Calls `use_them` with the equations that say that one secret is behind the keys.
fn with_relations<T>(
    key: G1,
    in_g2: Option<G2>,
    use_them: impl FnOnce(&[&dyn Relation<Scalar>]) -> T,
) -> T {
    let first = Equation {
        image: key,
        bases: &[G1::generator()],
    };
    match in_g2 {
        Some(image) => use_them(&[
            &first,
            &Equation {
                image,
                bases: &[G2::generator()],
            },
        ]),
        None => use_them(&[&first]),
    }
}

impl Dealer<'_> {
    pub fn context(&self, tag: &'static str, commitment: &PointBytes) -> Transcript {
        let mut transcript = Transcript::new(tag);
        transcript
            .bytes(self.session)
            .value(&self.index)
            .bytes(commitment);
        transcript
    }

    fn possession_context(&self, commitment: &PointBytes) -> Transcript {
        self.context("quorate/vss/possession", commitment)
    }

    /// The point z, and z^s.
    fn degree_challenge(&self, commitment: &PointBytes, shifted: &PointBytes) -> (Scalar, Scalar) {
        let z: Scalar = self
            .context("quorate/vss/degree", commitment)
            .bytes(shifted)
            .scalar();
        (z, z.pow_vartime([self.committee.spare_powers() as u64]))
    }

    pub fn announce_cost(&self) -> f64 {
        let Committee {
            threshold,
            parameters,
            ..
        } = self.committee;
        let degree = match self.committee.spare_powers() {
            0 => 0,
            _ => threshold + parameters.powers(),
        };
        (2 * threshold + degree) as f64 * cost::SECRET_TERM
    }

    pub async fn announce(&self, jobs: &Jobs, terms: &[Scalar], rng: &mut Rng) -> Dealing {
        let parameters = &self.committee.parameters;
        let commitment = compress(&parameters.commit(jobs, terms).await);
        let key_proof = compress(&parameters.commit(jobs, &terms[1..]).await);
        let key = G1::mul_by_generator(&terms[0]);
        let in_g2 = self
            .committee
            .key_in_g2
            .then(|| G2::mul_by_generator(&terms[0]));
        let context = self.possession_context(&commitment);
        Dealing {
            commitment,
            key: compress(&key),
            key_proof,
            possession: with_relations(key, in_g2, |relations| {
                Proof::new(context, relations, [&terms[0]], rng)
            }),
            key_in_g2: in_g2.map(|key| key.to_bytes().0),
            degree: self.prove_degree(jobs, terms, &commitment).await,
        }
    }

    async fn prove_degree(
        &self,
        jobs: &Jobs,
        terms: &[Scalar],
        commitment: &PointBytes,
    ) -> Option<DegreeProof> {
        let (parameters, shift) = (&self.committee.parameters, self.committee.spare_powers());
        if shift == 0 {
            return None;
        }
        let shifted = compress(&parameters.commit_shifted(jobs, shift, terms).await);
        let (z, factor) = self.degree_challenge(commitment, &shifted);
        let mut difference = Zeroizing::new(vec![Scalar::ZERO; parameters.powers()]);
        for (at, term) in terms.iter().enumerate() {
            difference[at + shift] += term;
            difference[at] -= *term * factor;
        }
        let (_, opening) = parameters.open(jobs, &difference, &z).await;
        Some(DegreeProof {
            shifted,
            opening: compress(&opening),
        })
    }

    pub fn read_cost(&self) -> f64 {
        5.0 * cost::DECODE + cost::PRODUCT * if self.committee.key_in_g2 { 4.0 } else { 1.0 }
    }

    pub fn read(&self, bytes: &[u8]) -> Result<(Announced, Pending), Fault> {
        if bytes.is_empty() {
            return Err(Fault::NoDealing);
        }
        let fits = |dealing: &Dealing| {
            dealing.key_in_g2.is_some() == self.committee.key_in_g2
                && dealing.degree.is_some() == (self.committee.spare_powers() > 0)
        };
        let dealing = Dealing::from_peer(bytes)
            .filter(fits)
            .ok_or(Fault::MalformedDealing)?;
        let mut points = vec![dealing.commitment, dealing.key, dealing.key_proof];
        points.extend(
            dealing
                .degree
                .iter()
                .flat_map(|proof| [proof.shifted, proof.opening]),
        );
        let points = nodes(&points).ok_or(Fault::MalformedDealing)?;
        let (commitment, key) = (&points[0], &points[1]);
        let decode = |key: [u8; 96]| {
            G2Affine::from_bytes(&key.into())
                .into_option()
                .ok_or(Fault::MalformedDealing)
        };
        let in_g2 = dealing.key_in_g2.map(decode).transpose()?;

        let context = self.possession_context(&dealing.commitment);
        let holds =
            |relations: &[&dyn Relation<Scalar>]| dealing.possession.holds(context, relations);
        if key.is_identity().into() || !with_relations(key.to_curve(), in_g2.map(G2::from), holds) {
            return Err(Fault::BadKey);
        }

        let vanishes = |commitment: &Node, less: (&Node, Scalar), point, proof: &Node| Claim {
            commitment: commitment.clone(),
            less: Some((less.0.clone(), less.1)),
            point,
            value: Scalar::ZERO.into(),
            proof: vec![proof.clone()],
        };
        let pending = Pending {
            key: vanishes(commitment, (key, Scalar::ONE), Scalar::ZERO, &points[2]),
            degree: dealing.degree.as_ref().map(|proof| {
                let (z, factor) = self.degree_challenge(&dealing.commitment, &proof.shifted);
                vanishes(&points[3], (commitment, factor), z, &points[4])
            }),
        };
        let announced = Announced {
            commitment: commitment.clone(),
            key: key.clone(),
            key_in_g2: in_g2.map(Box::new),
        };
        Ok((announced, pending))
    }
}
