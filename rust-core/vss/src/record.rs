//! The public result of a run, and getting the secret back with it.

use std::collections::BTreeMap;
use std::rc::Rc;

use borsh::{BorshDeserialize, BorshSerialize};
use ff::{Field, PrimeField};
use group::Group;
use quorate_curve::{G1, Scalar};
use quorate_threshold::jobs::{Bytes, Jobs};
use quorate_threshold::lagrange::{Basis, Domain};
use quorate_threshold::transcript::Hash;
use quorate_threshold::{Code, Result, Rng, ensure};
use zeroize::Zeroizing;

use crate::claims::{Claim, Memo, find_false};
use crate::committee::check_threshold;
use crate::encoding::{Format, PointBytes, ScalarBytes, read_point, read_scalar};
use crate::kzg::{Opening, sort_by_leaf};
use crate::openings::locator;
use crate::{Parameters, cost};

#[derive(BorshSerialize, BorshDeserialize)]
pub struct Record {
    pub parameters: Hash,
    pub threshold: u32,
    pub size: u32,
    /// The points in a share's proof.
    pub levels: u8,
    pub commitment: PointBytes,
    pub key: PointBytes,
    /// By player.
    pub revealed: BTreeMap<u32, Revealed>,
}

/// The part of a player's share that dealers revealed, and the sum of their commitments.
///
/// A batch proof does not split, so the player has no proof of its own for that part. Its proof
/// covers the rest, and whoever checks it takes this away first.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct Revealed {
    pub commitment: PointBytes,
    pub value: ScalarBytes,
}

impl Format for Record {
    const KIND: u8 = 6;
    const NAME: &str = "The record";
}

pub struct Reconstruction {
    pub secret: Bytes,
    /// The indexes of the bad shares, in rising order, if proofs were checked.
    pub rejected: Vec<u32>,
}

/// Interpolates the secret from the first shares and compares it with the public key. Only if that
/// fails, or for `check_all`, does it read the proofs.
pub async fn reconstruct(
    jobs: &Jobs,
    parameters: &Parameters,
    record: &[u8],
    mut shares: Vec<Opening>,
    check_all: bool,
    rng: &mut Rng,
) -> Result<Reconstruction> {
    let record = Record::from_wire(record, Code::InvalidInput)?;
    let (threshold, size) = (record.threshold as usize, record.size as usize);
    check_threshold(threshold, size)?;
    ensure!(
        record.parameters == parameters.digest()
            && (1..=parameters.levels.len()).contains(&record.levels.into()),
        InvalidInput,
        "The record was made under other parameters."
    );
    sort_by_leaf(&mut shares, size)?;
    ensure!(
        shares.len() >= threshold,
        NoQuorum,
        "It takes {threshold} shares, and there are {}. Gather more.",
        shares.len()
    );

    if !check_all && let Some(secret) = record.interpolate(jobs, &shares).await? {
        return Ok(Reconstruction {
            secret,
            rejected: Vec::new(),
        });
    }
    let rejected = record.find_bad(jobs, parameters, &shares, rng).await?;
    shares.retain(|share| rejected.binary_search(&share.index).is_err());
    ensure!(
        shares.len() >= threshold,
        NoQuorum,
        "It takes {threshold} good shares, and there are {}. Gather more. The bad ones: {}.",
        shares.len(),
        list(&rejected)
    );
    let secret = record.interpolate(jobs, &shares).await?.ok_or_else(|| {
        Code::InvalidInput.because("The record's key does not belong to its commitment.")
    })?;
    Ok(Reconstruction { secret, rejected })
}

/// Indexes for a sentence.
pub fn list(indexes: &[u32]) -> String {
    const SHOWN: usize = 10;
    let shown: Vec<String> = indexes.iter().take(SHOWN).map(u32::to_string).collect();
    match indexes.len().saturating_sub(SHOWN) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

impl Record {
    /// The secret, if the first shares give it.
    async fn interpolate(&self, jobs: &Jobs, shares: &[Opening]) -> Result<Option<Bytes>> {
        let key = read_point(&self.key, Self::NAME)?;
        let shares = &shares[..self.threshold as usize];
        let indexes: Vec<u32> = shares.iter().map(|share| share.index).collect();
        jobs.expect(Basis::cost(Domain::roots(self.size), indexes.len()));
        let basis = Basis::new(jobs, Domain::roots(self.size), &indexes).await;
        let mut secret = Zeroizing::new(Scalar::ZERO);
        for (share, weight) in shares.iter().zip(&basis.coefficients) {
            *secret += read_scalar(&share.value, "").unwrap_or(Scalar::ZERO) * weight;
        }
        let fits = G1::mul_by_generator(&secret) == key.into();
        Ok(fits.then(|| secret.to_repr().to_vec().into()))
    }

    async fn find_bad(
        &self,
        jobs: &Jobs,
        parameters: &Parameters,
        shares: &[Opening],
        rng: &mut Rng,
    ) -> Result<Vec<u32>> {
        jobs.expect(2.0 * shares.len() as f64 * cost::DECODE);
        let commitment = Rc::new(read_point(&self.commitment, Self::NAME)?);
        let (point, mut memo) = (locator(self.size as usize), Memo::default());
        let (mut claims, mut claimants, mut bad) = (Vec::new(), Vec::new(), Vec::new());
        for Opening {
            index,
            value,
            proof,
        } in shares
        {
            let proof = match proof.as_chunks() {
                (proof, []) if proof.len() == usize::from(self.levels) => {
                    memo.nodes(jobs, proof).await
                }
                _ => None,
            };
            let Some((value, proof)) = read_scalar(value, "").ok().zip(proof) else {
                bad.push(*index);
                continue;
            };
            let mut claim = Claim {
                commitment: commitment.clone(),
                less: None,
                point: point(*index),
                value: value.into(),
                proof,
            };
            if let Some(revealed) = self.revealed.get(index) {
                claim.less = Some((
                    read_point(&revealed.commitment, Self::NAME)?.into(),
                    Scalar::ONE,
                ));
                *claim.value -= read_scalar(&revealed.value, "A revealed value in the record")?;
            }
            claims.push(claim);
            claimants.push(*index);
        }
        let found = find_false(jobs, parameters, &claims, rng).await;
        bad.extend(found.into_iter().map(|at| claimants[at]));
        bad.sort_unstable();
        Ok(bad)
    }
}
