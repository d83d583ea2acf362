//! Exponential ElGamal on ristretto255: `c = r * G` and `d = r * key + x * G` for each slot.
//!
//! An input proves that each `d` commits to a value in range, and that `c` has the same `r`. Both
//! proofs are bound to the author, so nobody can pass off another's ciphertext as its own.

mod decrypt;
mod logarithm;
mod point;
mod range;

pub use decrypt::{decrypt, open_plaintexts, share_plaintexts};
pub use logarithm::Logarithms;

use curve25519_dalek::constants::RISTRETTO_BASEPOINT_POINT as G;
use curve25519_dalek::ristretto::CompressedRistretto;
use curve25519_dalek::traits::Identity;
use curve25519_dalek::{RistrettoPoint, Scalar};
use quorate_threshold::Rng;
use quorate_threshold::encoding::encode;
use quorate_threshold::groups::ProofGroup;
use quorate_threshold::jobs::Jobs;
use quorate_threshold::proof::{Equation, Proof, Relation};
use quorate_threshold::transcript::{Hash, Transcript};
use zeroize::Zeroizing;

use crate::field::{Field, dot};
use range::{Claim, Ranges, SLOTS_PER_PROOF};

const POINT_BYTES: usize = 32;
const NONCE_PROOF_BYTES: usize = 96;
/// Range proofs that are checked together, in about 20 ms.
const BATCH: usize = 32;
/// Microseconds.
const PROVING_COST: f64 = 50_000.0;

fn write_points(points: &[RistrettoPoint]) -> Vec<u8> {
    points.iter().flat_map(|point| point.compress().0).collect()
}

fn read_points(bytes: &[u8]) -> Option<Vec<RistrettoPoint>> {
    let encodings = bytes.as_chunks().0.iter();
    Option::from_iter(encodings.map(|&bytes| CompressedRistretto(bytes).decompress()))
}

/// The claim that every `c` has the nonce of its `d`, folded into one by random weights.
struct SameNonces {
    context: Hash,
    weights: Vec<Scalar>,
    folded: [RistrettoPoint; 2],
}

impl SameNonces {
    /// `points` are all the `c` and then all the `d`.
    fn new(header: &Hash, encoded: &[u8], points: &[RistrettoPoint]) -> Self {
        let mut transcript = Transcript::new("quorate/tally/elgamal");
        let context = transcript.bytes(header).bytes(encoded).hash();
        let (c, d) = points.split_at(points.len() / 2);
        let weight = |slot: u32| {
            let mut transcript = Transcript::new("quorate/tally/elgamal-weight");
            transcript.bytes(&context).value(&slot).scalar()
        };
        let weights = Vec::from_iter((0..c.len() as u32).map(weight));
        Self {
            context,
            folded: [c, d].map(|half| RistrettoPoint::weighted_sum_vartime(half, &weights)),
            weights,
        }
    }

    fn with<T>(
        &self,
        key: RistrettoPoint,
        body: impl FnOnce(Transcript, &[&dyn Relation<Scalar>]) -> T,
    ) -> T {
        let mut transcript = Transcript::new("quorate/tally/elgamal-nonces");
        transcript.bytes(&self.context);
        let ([c, d], bases) = (self.folded, [G, key, G]);
        let [c, d] = [(c, &bases[..1]), (d, &bases[1..])];
        let [c, d] = [c, d].map(|(image, bases)| Equation { image, bases });
        body(transcript, &[&c, &d])
    }
}

pub struct Encryptor {
    key: RistrettoPoint,
    ranges: Ranges,
}

impl Encryptor {
    pub fn new(key: &[u8], max: u32) -> Option<Self> {
        let key = CompressedRistretto::from_slice(key).ok()?.decompress()?;
        let ranges = Ranges::new(key, max);
        (key != RistrettoPoint::identity()).then_some(Self { key, ranges })
    }

    /// The values are at most `max`. `header` is the hash of all that comes before in the input.
    pub async fn encrypt(
        &self,
        jobs: &Jobs,
        header: &Hash,
        values: &[u32],
        rng: &mut Rng,
    ) -> Vec<u8> {
        jobs.expect(values.len().div_ceil(SLOTS_PER_PROOF) as f64 * PROVING_COST);
        let nonces = Zeroizing::new(Vec::from_iter(values.iter().map(|_| Field::random(rng))));
        let scalars = Zeroizing::new(Vec::from_iter(values.iter().map(|&x| Scalar::from(x))));
        let c = nonces.iter().map(RistrettoPoint::mul_base);
        let d =
            (nonces.iter().zip(&*scalars)).map(|(r, x)| self.key * r + RistrettoPoint::mul_base(x));
        let points = Vec::from_iter(c.chain(d));
        let mut output = write_points(&points);

        let claim = SameNonces::new(header, &output, &points);
        let [r, x] = [&nonces, &scalars].map(|each| Zeroizing::new(dot(each, &claim.weights)));
        output.extend(claim.with(self.key, |context, relations| {
            encode(&Proof::new(context, relations, [&*r, &*x], rng))
        }));
        for start in (0..values.len()).step_by(SLOTS_PER_PROOF) {
            let slots = start..values.len().min(start + SLOTS_PER_PROOF);
            let d = &points[values.len()..][slots.clone()];
            let (values, nonces) = (&values[slots.clone()], &nonces[slots]);
            output.extend(self.ranges.prove(&claim.context, d, values, nonces, rng));
            jobs.spend(PROVING_COST).await;
        }
        output
    }
}

/// A sum of ciphertexts, and the range proofs that it still rests on.
pub struct Total {
    key: RistrettoPoint,
    ranges: Ranges,
    /// All the `c`, and then all the `d`.
    points: Vec<RistrettoPoint>,
    unchecked: Vec<Claim>,
    /// For each unchecked proof, the position of its input.
    positions: Vec<usize>,
}

impl Total {
    pub fn new(key: RistrettoPoint, max: u32, slots: usize) -> Self {
        Self {
            key,
            ranges: Ranges::new(key, max),
            points: vec![RistrettoPoint::identity(); 2 * slots],
            unchecked: Vec::new(),
            positions: Vec::new(),
        }
    }

    /// Fails with the position of a bad input, which may be an earlier one.
    pub fn add(&mut self, position: usize, header: &Hash, ciphertext: &[u8]) -> Result<(), usize> {
        let (points, claims) = self.read(header, ciphertext).ok_or(position)?;
        (self.points.iter_mut().zip(points)).for_each(|(sum, term)| *sum += term);
        self.positions.extend(claims.iter().map(|_| position));
        self.unchecked.extend(claims);
        match self.unchecked.len() < BATCH {
            true => Ok(()),
            false => self.check(),
        }
    }

    fn read(&self, header: &Hash, ciphertext: &[u8]) -> Option<(Vec<RistrettoPoint>, Vec<Claim>)> {
        let (encoded, rest) = ciphertext.split_at_checked(self.points.len() * POINT_BYTES)?;
        let (proof, mut rest) = rest.split_at_checked(NONCE_PROOF_BYTES)?;
        let points = read_points(encoded)?;
        let proof: Proof<Scalar, 2> = borsh::from_slice(proof).ok()?;
        let claim = SameNonces::new(header, encoded, &points);
        let mut claims = Vec::new();
        for d in points[points.len() / 2..].chunks(SLOTS_PER_PROOF) {
            let proof = rest.split_off(..self.ranges.proof_bytes(d.len()))?;
            claims.push(Ranges::read(claim.context, d, proof)?);
        }
        let holds = claim.with(self.key, |context, relations| {
            proof.holds(context, relations)
        });
        (holds && rest.is_empty()).then_some((points, claims))
    }

    /// Checks the remaining range proofs. Fails with the position of an input whose proof is false.
    pub fn check(&mut self) -> Result<(), usize> {
        let hold = |claims: &[Claim]| self.ranges.hold(claims, self.points.len() / 2);
        if !self.unchecked.is_empty() && !hold(&self.unchecked) {
            let bad = self.unchecked.chunks(1).position(|claim| !hold(claim));
            return Err(self.positions[bad.unwrap_or(0)]);
        }
        self.unchecked.clear();
        self.positions.clear();
        Ok(())
    }

    pub fn points(&self) -> &[RistrettoPoint] {
        &self.points
    }
}
