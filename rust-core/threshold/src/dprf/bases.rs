//! The bases that holders multiply by their shares, in each of the three groups.

use curve25519_dalek::RistrettoPoint;
use ff::PrimeField;
use group::{Group, GroupEncoding};
use quorate_curve::{G1, G2, Gt, Scalar, pairing};
use zeroize::Zeroizing;

use crate::batch::{Place, hise, pads};
use crate::groups::{ProofGroup, hash_to_ristretto};
use crate::header::Header;
use crate::jobs::Bytes;
use crate::keys::KeyGroup;
use crate::transcript::{Hash, Transcript};

pub type ScalarOf<L> = <<L as Linear>::Value as Group>::Scalar;

/// A list of bases in one group, however they are best multiplied.
pub trait Linear {
    type Value: ProofGroup;
    type Committed: KeyGroup<Scalar = ScalarOf<Self>>;

    /// Determines the bases.
    fn inputs(&self) -> &Hash;
    fn count(&self) -> usize;
    fn weighted_base_vartime(&self, weights: &[ScalarOf<Self>]) -> Self::Value;
    /// For each base: `own` times it, plus the others' values times their public `weights`.
    fn combine(
        &self,
        own: Option<&ScalarOf<Self>>,
        weights: &[ScalarOf<Self>],
        values: &[&[Self::Value]],
    ) -> Vec<Bytes>;
}

fn encodings<G: GroupEncoding>(values: impl IntoIterator<Item = G>) -> impl Iterator<Item = Bytes> {
    values
        .into_iter()
        .map(|value| Bytes::new(value.to_bytes().as_ref().to_vec()))
}

/// Headers hashed to a curve: ristretto255 for messages, and G2 or G1 for a batch's author.
pub struct Bases<G> {
    inputs: Hash,
    points: Vec<G>,
}

impl Bases<RistrettoPoint> {
    pub fn of_messages(headers: &[&Header]) -> Self {
        let hashes: Vec<Hash> = headers.iter().map(|header| header.hash()).collect();
        Self::of_hashes(&hashes)
    }

    pub fn of_hashes(hashes: &[Hash]) -> Self {
        let base =
            |hash: &Hash| hash_to_ristretto(Transcript::new("quorate/dise/base").bytes(hash));
        Self {
            inputs: Transcript::new("quorate/inputs/dise").value(hashes).hash(),
            points: hashes.iter().map(base).collect(),
        }
    }
}

impl Bases<G2> {
    pub fn of_batch(header: &Header) -> Self {
        let hash = header.hash();
        Self {
            inputs: Transcript::new("quorate/inputs/batch").bytes(&hash).hash(),
            points: vec![pads::batch_base(&hash)],
        }
    }
}

impl Bases<G1> {
    pub fn of_hise_batch(header: &Header) -> Self {
        let hash = header.hash();
        Self {
            inputs: Transcript::new("quorate/inputs/hise").bytes(&hash).hash(),
            points: vec![hise::batch_base(&hash)],
        }
    }
}

/// A curve that headers are hashed to.
pub trait BaseGroup: ProofGroup {
    type Committed: KeyGroup<Scalar = Self::Scalar>;

    /// For each row, the encoding of its points' sum under the secret weights. Constant time.
    fn encoded_sums(weights: &[Self::Scalar], rows: impl Iterator<Item = Vec<Self>>) -> Vec<Bytes> {
        encodings(rows.map(|row| Self::weighted_sum(&row, weights))).collect()
    }
}

impl BaseGroup for RistrettoPoint {
    type Committed = Self;

    fn encoded_sums(weights: &[Self::Scalar], rows: impl Iterator<Item = Vec<Self>>) -> Vec<Bytes> {
        // Encoding a point's double takes no square root, and its one inversion is shared.
        let halves = Zeroizing::new(
            weights
                .iter()
                .map(|weight| weight * Self::Scalar::TWO_INV)
                .collect::<Vec<_>>(),
        );
        let sums = Zeroizing::new(
            rows.map(|row| Self::weighted_sum(&row, &halves))
                .collect::<Vec<_>>(),
        );
        let encoded = Self::double_and_compress_batch(sums.iter());
        encoded
            .iter()
            .map(|point| Bytes::new(point.as_bytes().to_vec()))
            .collect()
    }
}

impl BaseGroup for G1 {
    type Committed = G1;
}

impl BaseGroup for G2 {
    type Committed = G1;
}

impl<G: BaseGroup> Linear for Bases<G> {
    type Value = G;
    type Committed = G::Committed;

    fn inputs(&self) -> &Hash {
        &self.inputs
    }

    fn count(&self) -> usize {
        self.points.len()
    }

    fn weighted_base_vartime(&self, weights: &[G::Scalar]) -> G {
        weighted(&self.points, weights)
    }

    fn combine(
        &self,
        own: Option<&G::Scalar>,
        weights: &[G::Scalar],
        values: &[&[G]],
    ) -> Vec<Bytes> {
        let weights = Zeroizing::new(weights.iter().chain(own).copied().collect::<Vec<_>>());
        let columns = || values.iter().copied().chain(own.map(|_| &self.points[..]));
        G::encoded_sums(
            &weights,
            (0..self.count()).map(|at| columns().map(|column| column[at]).collect()),
        )
    }
}

/// The pairings whose multiples give a batch's pads. The secret goes into the G2 side, once for all.
pub struct Pairings {
    inputs: Hash,
    batch: G2,
    places: pads::PlaceBases,
}

impl Pairings {
    pub fn new(header_hash: &Hash, places: &[Place]) -> Self {
        Self {
            inputs: Transcript::new("quorate/inputs/pads")
                .bytes(header_hash)
                .value(places)
                .hash(),
            batch: pads::batch_base(header_hash),
            places: pads::PlaceBases::new(header_hash, places),
        }
    }
}

impl Linear for Pairings {
    type Value = Gt;
    type Committed = G1;

    fn inputs(&self) -> &Hash {
        &self.inputs
    }

    fn count(&self) -> usize {
        self.places.0.len()
    }

    fn weighted_base_vartime(&self, weights: &[Scalar]) -> Gt {
        pairing(
            &self.places.weighted_sum_vartime(weights),
            &self.batch.into(),
        )
    }

    fn combine(&self, own: Option<&Scalar>, weights: &[Scalar], values: &[&[Gt]]) -> Vec<Bytes> {
        let mut sums = match own {
            Some(secret) => self
                .places
                .pair_with(&pads::prepare(&Zeroizing::new(self.batch * secret))),
            None => Zeroizing::new(vec![Gt::identity(); self.count()]),
        };
        for (at, sum) in sums.iter_mut().enumerate().filter(|_| !values.is_empty()) {
            let row = Zeroizing::new(values.iter().map(|column| column[at]).collect::<Vec<_>>());
            *sum += Gt::weighted_sum_vartime(&row, weights);
        }
        encodings(sums.iter().copied()).collect()
    }
}

/// The first weight is always one.
pub fn weighted<G: ProofGroup>(points: &[G], weights: &[G::Scalar]) -> G {
    match points {
        [only] => *only,
        _ => G::weighted_sum_vartime(points, weights),
    }
}

impl ProofGroup for G2 {
    /// Here the points are secret, and only ever one or two.
    fn weighted_sum_vartime(points: &[Self], weights: &[Scalar]) -> Self {
        Self::weighted_sum(points, weights)
    }
}

impl ProofGroup for Gt {
    fn weighted_sum_vartime(points: &[Self], weights: &[Scalar]) -> Self {
        Self::msm_vartime(points, weights)
    }
}
