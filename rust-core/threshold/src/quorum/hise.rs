//! HiSE's decryption function, in its strong version: for each node a holder returns
//! `alpha_i * A + beta_i * B`, and once `beta_i * g2`, with one proof against both commitments.

use ff::Field;
use group::{Group, GroupEncoding};
use quorate_curve::{G1, G2, Scalar};
use zeroize::Zeroizing;

use super::function::{Function, Output, Seat, Verdict};
use crate::batch::{Place, hise};
use crate::encoding::{Point, encode};
use crate::groups::{CommitmentGroup, ProofGroup};
use crate::keys::{KeyGroup, KeyId};
use crate::proof::{Equation, Proof, Relation};
use crate::transcript::{Hash, Transcript};
use crate::{Result, Rng, lagrange};

const PROOF_BYTES: usize = 4 * 32;

#[derive(Clone)]
struct Values {
    nodes: Zeroizing<Vec<G1>>,
    public: G2,
}

pub struct NodeKeys {
    inputs: Hash,
    node_key: KeyId,
    batch_base: G1,
    node_bases: Vec<G1>,
    verified: Vec<(u32, Values)>,
}

impl NodeKeys {
    pub fn new(header_hash: &Hash, node_key: KeyId, places: &[Place]) -> Self {
        Self {
            inputs: Transcript::new("quorate/inputs/hise-nodes")
                .bytes(header_hash)
                .value(places)
                .hash(),
            batch_base: hise::batch_base(header_hash),
            node_bases: hise::node_bases(header_hash, places.iter().map(|place| place.records)),
            verified: Vec::new(),
            node_key,
        }
    }

    /// This device's index, and its witness: alpha, beta and alpha's blinding.
    fn secrets<'a>(&self, seat: &Seat<'a>) -> Result<(u32, [&'a Scalar; 3])> {
        let (index, alpha) = seat.held()?;
        let (alpha, beta) = (
            G1::share_of(alpha)?,
            G1::share_of(Seat::new(seat.membership, &self.node_key)?.held()?.1)?,
        );
        Ok((index, [&alpha.value, &beta.value, &alpha.blinding]))
    }

    fn evaluate(&self, [alpha, beta, _]: [&Scalar; 3]) -> Values {
        let z = Zeroizing::new(self.batch_base * alpha);
        Values {
            nodes: Zeroizing::new(
                self.node_bases
                    .iter()
                    .map(|base| *z + *base * beta)
                    .collect(),
            ),
            public: G2::mul_by_generator(beta),
        }
    }

    /// Gives `then` the context and equations of the claim that the holder at `index` has these values.
    fn claim<T>(
        &self,
        seat: &Seat,
        index: u32,
        values: &Values,
        encoded: &[u8],
        then: impl FnOnce(Transcript, &[&dyn Relation<Scalar>]) -> T,
    ) -> Result<T> {
        let (context, weights) =
            seat.prover::<G1>(index)?
                .weigh(&self.inputs, encoded, self.node_bases.len());
        let total = weights
            .iter()
            .fold(Scalar::ZERO, |sum, weight| sum + weight);
        let bases = [
            self.batch_base * total,
            G1::weighted_sum_vartime(&self.node_bases, &weights),
        ];
        let beta_commitment = G1::commitment_of(Seat::new(seat.membership, &self.node_key)?.key)?;
        let (g, none) = (G1::generator(), G1::identity());
        Ok(then(
            context,
            &[
                &Equation {
                    image: G1::commitment_of(seat.key)?.at(index),
                    bases: &[g, none, G1::blinding_base()],
                },
                &Equation {
                    image: beta_commitment.at(index),
                    bases: &[none, g],
                },
                &Equation {
                    image: values.public,
                    bases: &[G2::identity(), G2::generator()],
                },
                &Equation {
                    image: G1::weighted_sum(&values.nodes, &weights),
                    bases: &bases,
                },
            ],
        ))
    }

    fn verify(&self, seat: &Seat, index: u32, answer: &[u8]) -> Result<Option<Values>> {
        let length = 96 + 4 + 48 * self.node_bases.len();
        if answer.len() != length + PROOF_BYTES {
            return Ok(None);
        }
        let Ok((public, nodes, proof)) =
            borsh::from_slice::<(Point<G2>, Vec<Point<G1>>, Proof<Scalar, 3>)>(answer)
        else {
            return Ok(None);
        };
        let values = Values {
            nodes: Zeroizing::new(nodes.iter().map(|point| point.0).collect()),
            public: public.0,
        };
        let holds = self.claim(
            seat,
            index,
            &values,
            &answer[..length],
            |context, equations| proof.holds(context, equations),
        )?;
        Ok(holds.then_some(values))
    }
}

impl Function for NodeKeys {
    fn answer(&self, seat: &Seat, rng: &mut Rng) -> Result<Vec<u8>> {
        let (index, witness) = self.secrets(seat)?;
        let values = self.evaluate(witness);
        let encoded = encode(&(
            Point(values.public),
            values.nodes.iter().copied().map(Point).collect::<Vec<_>>(),
        ));
        let proof = self.claim(seat, index, &values, &encoded, |context, equations| {
            Proof::new(context, equations, witness, rng)
        })?;
        Ok([encoded, encode(&proof)].concat())
    }

    fn accept(&mut self, seat: &Seat, index: u32, answer: &[u8]) -> Result<Verdict> {
        match self.verify(seat, index, answer)? {
            Some(values) => self.verified.push((index, values)),
            None => return Ok(Verdict::blame(index)),
        }
        if self.verified.len() < seat.needed() {
            return Ok(Verdict::default());
        }
        if seat.own.is_some() {
            let (index, witness) = self.secrets(seat)?;
            self.verified.push((index, self.evaluate(witness)));
        }
        let (indexes, all): (Vec<u32>, Vec<Values>) = self.verified.drain(..).unzip();
        let weights = lagrange::at_zero::<Scalar>(&indexes);
        let public = G2::weighted_sum(
            &all.iter().map(|values| values.public).collect::<Vec<_>>(),
            &weights,
        )
        .to_bytes();
        let output = |at: usize| {
            let row = Zeroizing::new(
                all.iter()
                    .map(|values| values.nodes[at])
                    .collect::<Vec<_>>(),
            );
            Output::new(
                [
                    G1::weighted_sum(&row, &weights).to_bytes().as_ref(),
                    public.as_ref(),
                ]
                .concat(),
            )
        };
        Ok(Verdict::done(
            (0..self.node_bases.len()).map(output).collect(),
        ))
    }
}
