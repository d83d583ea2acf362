//! Bulletproofs+ that a value lies from 0 to `max`.
//!
//! The second half of a ciphertext, `x * G + r * key`, is a Pedersen commitment. The library proves
//! ranges of a power of two, so each value is proved twice: as `x`, and as `max - x`.

use std::cell::OnceCell;

use curve25519_dalek::constants::RISTRETTO_BASEPOINT_POINT as G;
use curve25519_dalek::traits::Identity;
use curve25519_dalek::{RistrettoPoint, Scalar};
use quorate_threshold::Rng;
use quorate_threshold::transcript::Hash;
use tari_bulletproofs_plus::commitment_opening::CommitmentOpening;
use tari_bulletproofs_plus::generators::pedersen_gens::ExtensionDegree;
use tari_bulletproofs_plus::range_parameters::RangeParameters;
use tari_bulletproofs_plus::range_proof::{RangeProof, VerifyAction};
use tari_bulletproofs_plus::range_statement::RangeStatement;
use tari_bulletproofs_plus::range_witness::RangeWitness;
use tari_bulletproofs_plus::traits::Compressable;
use tari_bulletproofs_plus::{PedersenGens, Transcript};

use super::point::Point;

pub const SLOTS_PER_PROOF: usize = 4;

type Parameters<const SECRET: bool> = RangeParameters<Point<SECRET>>;

/// A proof that has been read and not yet checked.
pub struct Claim {
    context: Hash,
    commitments: Vec<RistrettoPoint>,
    proof: RangeProof<Point<false>>,
}

pub struct Ranges {
    key: RistrettoPoint,
    max: u32,
    max_point: RistrettoPoint,
    /// For proofs of 2, 4 and 8 commitments.
    provers: [OnceCell<Parameters<true>>; 3],
    verifier: OnceCell<Parameters<false>>,
}

fn commitments_for(slots: usize) -> usize {
    (2 * slots.min(SLOTS_PER_PROOF)).next_power_of_two()
}

fn transcript(context: &Hash) -> Transcript {
    let mut transcript = Transcript::new(b"quorate/tally/range");
    transcript.append_message(b"context", context);
    transcript
}

impl Ranges {
    pub fn new(key: RistrettoPoint, max: u32) -> Self {
        Self {
            key,
            max,
            max_point: RistrettoPoint::mul_base(&max.into()),
            provers: Default::default(),
            verifier: OnceCell::new(),
        }
    }

    fn bits(&self) -> usize {
        (self.max.bit_width() as usize).next_power_of_two()
    }

    pub fn proof_bytes(&self, slots: usize) -> usize {
        1 + 32 * (6 + 2 * (self.bits() * commitments_for(slots)).ilog2() as usize)
    }

    fn parameters<const SECRET: bool>(&self, slots: usize) -> Parameters<SECRET> {
        let (value_base, blinding_base) = (Point::from(G), Point::from(self.key));
        let bases = PedersenGens {
            h_base_compressed: value_base.compress(),
            h_base: value_base,
            g_base_compressed_vec: vec![blinding_base.compress()],
            g_base_vec: vec![blinding_base],
            extension_degree: ExtensionDegree::DefaultPedersen,
        };
        RangeParameters::init(self.bits(), commitments_for(slots), bases)
            .expect("both sizes are small powers of two")
    }

    fn statement<const SECRET: bool>(
        &self,
        parameters: &Parameters<SECRET>,
        commitments: &[RistrettoPoint],
    ) -> RangeStatement<Point<SECRET>> {
        let count = commitments_for(commitments.len());
        let both_ends = commitments.iter().flat_map(|&d| [d, self.max_point - d]);
        let padded = both_ends.chain(std::iter::repeat(RistrettoPoint::identity()));
        let padded = padded.take(count).map(Point::from).collect();
        RangeStatement::init(parameters.clone(), padded, vec![None; count], None)
            .expect("the parameters were made for this many")
    }

    /// The values are at most `max`, and with the nonces they open the commitments.
    pub fn prove(
        &self,
        context: &Hash,
        commitments: &[RistrettoPoint],
        values: &[u32],
        nonces: &[Scalar],
        rng: &mut Rng,
    ) -> Vec<u8> {
        let count = commitments_for(values.len());
        let prover = &self.provers[count.ilog2() as usize - 1];
        let parameters = prover.get_or_init(|| self.parameters(values.len()));
        let openings = (values.iter().zip(nonces))
            .flat_map(|(&x, &r)| [(x, r), (self.max - x, -r)])
            .chain(std::iter::repeat((0, Scalar::ZERO)))
            .map(|(x, r)| CommitmentOpening::new(x.into(), vec![r]));
        let statement = self.statement(parameters, commitments);
        let proof = RangeWitness::init(openings.take(count).collect()).and_then(|witness| {
            RangeProof::prove_with_rng(&mut transcript(context), &statement, &witness, rng)
        });
        proof.expect("the witness fits the statement").to_bytes()
    }

    pub fn read(context: Hash, commitments: &[RistrettoPoint], proof: &[u8]) -> Option<Claim> {
        Some(Claim {
            context,
            commitments: commitments.to_vec(),
            proof: RangeProof::from_bytes(proof).ok()?,
        })
    }

    /// Checks a batch. `slots` is the length of the inputs, and the same in every call.
    pub fn hold(&self, claims: &[Claim], slots: usize) -> bool {
        let parameters = self.verifier.get_or_init(|| self.parameters(slots));
        let statement = |claim: &Claim| self.statement(parameters, &claim.commitments);
        RangeProof::verify_batch(
            &mut Vec::from_iter(claims.iter().map(|claim| transcript(&claim.context))),
            &Vec::from_iter(claims.iter().map(statement)),
            &Vec::from_iter(claims.iter().map(|claim| claim.proof.clone())),
            VerifyAction::VerifyOnly,
        )
        .is_ok()
    }
}
