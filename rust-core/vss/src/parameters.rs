//! Powers of a trapdoor tau in both groups, and commitments under them.

use std::cell::OnceCell;

use group::{Curve, CurveAffine, Group};
use quorate_curve::{CurveGroup, FixedBases, G1, G1Affine, G2, G2Affine, G2Prepared, Scalar};
use quorate_curve::{multi_pairing, pairing};
use quorate_threshold::jobs::Jobs;
use quorate_threshold::lagrange::MULTIPLY;
use quorate_threshold::transcript::{Hash, Transcript};
use quorate_threshold::{Result, Rng, ensure};

use crate::claims::{random_weights, sum_vartime};
use crate::cost;
use crate::encoding::read_many;
use crate::polynomial::divide_by_root;

/// G2 has every power up to this one, and from there on only those at powers of two.
pub const DENSE_G2_DEGREE: usize = 64;
/// How many secret terms are summed at once, and how many bases have their tables made at once.
pub const BLOCK: usize = 128;
/// Sums of up to this many terms would spend much of their time on doublings.
const SHORT: usize = 16;

pub struct Parameters {
    pub(crate) g1: Vec<G1Affine>,
    /// At the exponents that [`g2_exponents`] lists.
    pub(crate) g2: Vec<G2Affine>,
    /// tau, tau^2, tau^4 and so on: one for each level of a proof.
    pub(crate) levels: Vec<G2Prepared>,
    digest: Hash,
    blocks: Vec<OnceCell<FixedBases>>,
    short: OnceCell<FixedBases>,
}

pub fn g2_exponents() -> impl Iterator<Item = usize> {
    (0..DENSE_G2_DEGREE).chain((0..24).map(|doublings| DENSE_G2_DEGREE << doublings))
}

pub fn digest(g1: &[u8], g2: &[u8]) -> Hash {
    let mut transcript = Transcript::new("quorate/vss/parameters");
    transcript.bytes(g1).bytes(g2).hash()
}

impl Parameters {
    /// Decodes points and checks that they are the powers of one trapdoor. The caller has checked
    /// that each list has two or more, and that G2 goes no higher than G1.
    pub(crate) async fn decode(jobs: &Jobs, g1: &[u8], g2: &[u8], rng: &mut Rng) -> Result<Self> {
        let count = g1.len() / G1::COMPRESSED_BYTES;
        jobs.expect(count as f64 * (cost::DECODE + 2.0 * cost::PUBLIC_TERM));
        let parameters = Self::new(
            read_many::<G1>(jobs, g1, G1::decompress_many, "The powers in G1").await?,
            read_many::<G2>(jobs, g2, G2::decompress_many, "The powers in G2").await?,
            digest(g1, g2),
        );
        ensure!(
            parameters.are_powers(jobs, rng).await,
            InvalidInput,
            "The parameters are not successive powers of one trapdoor, from the generators on."
        );
        Ok(parameters)
    }

    pub(crate) fn new(g1: Vec<G1Affine>, g2: Vec<G2Affine>, digest: Hash) -> Self {
        let levels = g2_exponents()
            .zip(&g2)
            .filter(|(exponent, _)| exponent.is_power_of_two())
            .map(|(_, power)| power.into());
        Self {
            levels: levels.collect(),
            blocks: g1.chunks(BLOCK).map(|_| OnceCell::new()).collect(),
            short: OnceCell::new(),
            g1,
            g2,
            digest,
        }
    }

    async fn are_powers(&self, jobs: &Jobs, rng: &mut Rng) -> bool {
        let (g1, g2) = (&self.g1, &self.g2);
        let starts_well = g1[0] == G1Affine::generator()
            && g2[0] == G2Affine::generator()
            && !bool::from(g1[1].is_identity());

        // Each power in G1 is tau times the one before.
        let weights = random_weights(g1.len() - 1, rng);
        let lower = sum_vartime(jobs, &g1[..g1.len() - 1], &weights).await;
        let higher = sum_vartime(jobs, &g1[1..], &weights).await;
        let step = multi_pairing(&[
            (&lower.to_affine(), &self.levels[0]),
            (&-higher.to_affine(), G2Prepared::generator()),
        ]);

        // Each power in G2 equals its twin in G1.
        let weights = random_weights(g2.len(), rng);
        let twins: Vec<_> = g2_exponents().take(g2.len()).map(|e| g1[e]).collect();
        let in_g1 = G1::msm_vartime(&twins, &weights).to_affine();
        let in_g2 = G2::msm_vartime(g2, &weights).to_affine();
        let twins_agree = pairing(&in_g1, &g2[0]) == pairing(&g1[0], &in_g2);
        starts_well && bool::from(step.is_identity()) && twins_agree
    }

    /// The hash of all the points, which names the parameters.
    pub fn digest(&self) -> Hash {
        self.digest
    }

    /// The most terms of a polynomial.
    pub fn powers(&self) -> usize {
        self.g1.len()
    }

    /// The most terms of a polynomial that has AMT proofs.
    pub fn max_amt_terms(&self) -> usize {
        self.powers().min(1 << self.levels.len())
    }

    /// The most points of a batch proof.
    pub fn max_batch(&self) -> usize {
        (self.g2.len() - 1).min(DENSE_G2_DEGREE)
    }

    /// The commitment to x^`shift` times a polynomial, in constant time.
    pub(crate) async fn commit_shifted(&self, jobs: &Jobs, shift: usize, terms: &[Scalar]) -> G1 {
        let (mut sum, mut done) = (G1::identity(), 0);
        while done < terms.len() {
            let (block, first) = ((shift + done) / BLOCK, (shift + done) % BLOCK);
            let count = (BLOCK - first).min(terms.len() - done);
            sum += self
                .block(block)
                .sums(first, count, &terms[done..][..count])[0];
            done += count;
            jobs.spend(count as f64 * cost::SECRET_TERM).await;
        }
        sum
    }

    /// In constant time.
    pub(crate) async fn commit(&self, jobs: &Jobs, terms: &[Scalar]) -> G1 {
        self.commit_shifted(jobs, 0, terms).await
    }

    /// The commitment to each run of `length` terms, in constant time.
    /// It pauses once for short runs, so give it about a [`BLOCK`] of those at a time.
    pub(crate) async fn commit_each(
        &self,
        jobs: &Jobs,
        length: usize,
        terms: &[Scalar],
    ) -> Vec<G1> {
        if length > BLOCK {
            let mut sums = Vec::new();
            for terms in terms.chunks(length) {
                sums.push(self.commit(jobs, terms).await);
            }
            return sums;
        }
        let tables = if length <= SHORT {
            let bases = &self.g1[..self.powers().min(SHORT)];
            self.short
                .get_or_init(|| FixedBases::without_doublings(bases))
        } else {
            self.block(0)
        };
        let sums = tables.sums(0, length, terms);
        jobs.spend(terms.len() as f64 * cost::SECRET_TERM).await;
        sums
    }

    /// The value at `point` and its KZG proof, in constant time.
    pub(crate) async fn open(&self, jobs: &Jobs, terms: &[Scalar], point: &Scalar) -> (Scalar, G1) {
        let (quotient, value) = divide_by_root(terms, point);
        jobs.spend(terms.len() as f64 * MULTIPLY).await;
        (value, self.commit(jobs, &quotient).await)
    }

    fn block(&self, block: usize) -> &FixedBases {
        let bases = &self.g1[block * BLOCK..self.powers().min((block + 1) * BLOCK)];
        self.blocks[block].get_or_init(|| FixedBases::new(bases))
    }
}
