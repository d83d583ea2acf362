//! A polynomial's values at roots of unity, each with a proof, under either proof system.

use ff::Field;
use quorate_curve::{Scalar, ntt};
use quorate_threshold::jobs::Jobs;
use quorate_threshold::lagrange::{Domain, MULTIPLY, Transforms};
use quorate_threshold::{Result, ensure};
use zeroize::Zeroizing;

use crate::encoding::{PointBytes, Scalars, compress, compress_many};
use crate::parameters::BLOCK;
use crate::{MAX_PLAYERS, Parameters, cost};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProofSystem {
    /// One point a proof, and O(n t) for all of them.
    Kzg,
    /// log t points a proof, and O(n log t) for all of them.
    Amt,
}

impl ProofSystem {
    /// The points in a proof, for a polynomial of so many terms.
    pub fn levels(self, terms: usize) -> usize {
        match self {
            Self::Kzg => 1,
            Self::Amt => terms.max(2).next_power_of_two().ilog2() as usize,
        }
    }

    pub(crate) fn check(self, parameters: &Parameters, terms: usize) -> Result<()> {
        let (name, most) = match self {
            Self::Kzg => ("KZG", parameters.powers()),
            Self::Amt => ("AMT", parameters.max_amt_terms()),
        };
        ensure!(
            terms <= most,
            LimitExceeded,
            "These parameters serve {name} proofs up to a threshold of {most}, not {terms}. \
             A ceremony with more powers serves more."
        );
        Ok(())
    }

    pub(crate) fn cost(self, terms: usize, size: usize) -> f64 {
        let secret_terms = match self {
            Self::Kzg => size as f64 * terms as f64,
            Self::Amt => ((self.levels(terms) - 1) * size.next_power_of_two() + terms) as f64 / 2.0,
        };
        secret_terms * cost::SECRET_TERM
    }
}

pub fn check_size(size: usize) -> Result<()> {
    ensure!(size >= 2, InvalidInput, "size must be 2 or more.");
    ensure!(
        size <= MAX_PLAYERS,
        LimitExceeded,
        "size must be at most {MAX_PLAYERS}, not {size}."
    );
    Ok(())
}

/// The function from a player's index to its root of unity, as `quorate/bls` has it.
pub fn locator(size: usize) -> impl Fn(u32) -> Scalar {
    Domain::roots(size as u32).locator()
}

/// A player's place among the leaves of the tree, where near neighbours share most of a proof.
pub fn leaf(index: u32, size: usize) -> usize {
    Transforms::position(index - 1, size.next_power_of_two())
}

pub struct Openings {
    system: ProofSystem,
    size: usize,
    /// By leaf.
    values: Scalars,
    /// For each level, the commitments to its quotients, from left to right.
    levels: Vec<Vec<PointBytes>>,
}

impl Openings {
    /// Opens a polynomial of at most `size` terms for players 1 to `size`, in constant time.
    pub async fn new(
        jobs: &Jobs,
        parameters: &Parameters,
        system: ProofSystem,
        terms: &[Scalar],
        size: usize,
    ) -> Self {
        let mut openings = Self {
            system,
            size,
            values: Zeroizing::new(vec![Scalar::ZERO; size.next_power_of_two()]),
            levels: vec![Vec::new(); system.levels(terms.len())],
        };
        match system {
            ProofSystem::Kzg => openings.open_each(jobs, parameters, terms).await,
            ProofSystem::Amt => openings.grow_tree(jobs, parameters, terms).await,
        }
        openings
    }

    async fn open_each(&mut self, jobs: &Jobs, parameters: &Parameters, terms: &[Scalar]) {
        let point = locator(self.size);
        for index in 1..=self.size as u32 {
            let (value, proof) = parameters.open(jobs, terms, &point(index)).await;
            self.values[leaf(index, self.size)] = value;
            self.levels[0].push(compress(&proof));
        }
    }

    /// The paper's section III-B, as a transform that commits on its way down.
    ///
    /// A node holds the remainder modulo x^2h - c^2. Its children divide that by x^h - c and by
    /// x^h + c, and both get its upper half as their quotient. So siblings share one commitment,
    /// which halves the paper's work, and the two remainders are one row of butterflies.
    async fn grow_tree(&mut self, jobs: &Jobs, parameters: &Parameters, terms: &[Scalar]) {
        let domain = ntt::Domain::new(self.values.len()).expect("the size was checked");
        let top = self.levels.len() - 1;
        // Higher divisors leave the polynomial as it is, so every node of the top level holds it.
        for node in self.values.chunks_mut(2 << top) {
            node[..terms.len()].copy_from_slice(terms);
        }
        let first = compress(&parameters.commit(jobs, &terms[1 << top..]).await);
        self.levels[top] = vec![first; self.values.len() / (2 << top)];

        for (level, commitments) in self.levels.iter_mut().enumerate().rev() {
            let half = 1 << level;
            let mut block = 0;
            for nodes in self.values.chunks_mut(2 * half.max(BLOCK)) {
                let mut quotients = Zeroizing::new(Vec::with_capacity(nodes.len() / 2));
                for node in nodes.chunks_mut(2 * half) {
                    let (low, high) = node.split_at_mut(half);
                    quotients.extend_from_slice(high);
                    domain.forward_butterflies(low, high, block);
                    block += 1;
                }
                jobs.spend(quotients.len() as f64 * MULTIPLY).await;
                if level < top {
                    let sums = parameters.commit_each(jobs, half, &quotients).await;
                    commitments.extend(compress_many(&sums));
                }
            }
        }
    }

    pub fn value(&self, index: u32) -> &Scalar {
        &self.values[leaf(index, self.size)]
    }

    pub fn proof(&self, index: u32) -> Vec<PointBytes> {
        let node = |level: usize| match self.system {
            ProofSystem::Kzg => index as usize - 1,
            ProofSystem::Amt => leaf(index, self.size) >> (level + 1),
        };
        let levels = self.levels.iter().enumerate();
        levels.map(|(level, nodes)| nodes[node(level)]).collect()
    }
}
