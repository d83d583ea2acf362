//! From partial signatures to a verified signature, going round the bad ones.
//!
//! 1. Interpolate every partial that decodes, and verify the result once. This checks them all.
//! 2. Only if that fails, screen each partial: its subgroup, and the public key that it came with.
//! 3. Keys may be missing or false, so if what passes still fails, search for the errors.
//!
//! Whatever the partials and their keys are, only a signature that verifies is returned.

use super::screen::{Verdict, screen};
use super::search::find_errors;
use super::shares::{Shares, Subset, release};
use super::statement::Statement;
use super::sums::Decoded;
use crate::jobs::Jobs;
use crate::{Code, Error, Result, Rng};

/// The most terms that go into sums which only tell a false key from a bad signature.
const ACQUITTAL_TERMS: usize = 2048;

#[derive(Debug, PartialEq, Eq)]
pub struct Aggregate {
    pub signature: Vec<u8>,
    /// The indexes of the partials that were left out.
    pub rejected: Vec<u32>,
}

pub(super) struct Aggregation<'a> {
    pub jobs: &'a Jobs,
    pub shares: &'a Shares,
    pub statement: Statement,
    pub signatures: Decoded,
    pub rng: &'a mut Rng,
}

impl Shares {
    pub async fn aggregate(
        mut self,
        jobs: &Jobs,
        public_key: &[u8],
        message: &[u8],
        rng: &mut Rng,
    ) -> Result<Aggregate> {
        let group = self.scheme.signatures;
        let count = self.indexes.len();
        let statement = Statement::new(self.scheme, public_key, message)?;
        jobs.expect(group.costs().sum * count as f64);
        let (signatures, all) = self.open(jobs, group, false).await?;
        let readable: Vec<usize> = (0..count).filter(|&at| signatures.has(at)).collect();
        let mut aggregation = Aggregation {
            jobs,
            shares: &self,
            statement,
            signatures,
            rng,
        };

        let first = if readable.len() == count {
            let signature = aggregation.attempt(&all).await?;
            release(jobs, count, all).await;
            signature
        } else {
            release(jobs, count, all).await;
            aggregation.attempt_with(&readable).await?
        };
        let (signature, good) = match first {
            Some(signature) => (signature, readable),
            None => aggregation.recover(&readable).await?,
        };
        release(jobs, count, aggregation).await;
        let rejected = self.indexes_other_than(&good);
        Ok(Aggregate {
            signature,
            rejected,
        })
    }

    fn indexes_other_than(&self, positions: &[usize]) -> Vec<u32> {
        let mut kept = vec![false; self.indexes.len()];
        positions.iter().for_each(|&at| kept[at] = true);
        let marked = self.indexes.iter().zip(kept);
        marked
            .filter_map(|(&index, kept)| (!kept).then_some(index))
            .collect()
    }
}

impl Aggregation<'_> {
    /// The signature, if every one of these partials is good.
    async fn attempt(&mut self, subset: &Subset) -> Result<Option<Vec<u8>>> {
        let sum = subset
            .interpolate(self.jobs, &self.signatures, self.rng)
            .await?;
        self.jobs.spend(super::PAIRING_CHECK).await;
        Ok(self.statement.signature_from(&sum))
    }

    async fn attempt_with(&mut self, positions: &[usize]) -> Result<Option<Vec<u8>>> {
        if positions.len() < self.shares.threshold {
            return Ok(None);
        }
        let group = self.shares.scheme.signatures;
        self.jobs.expect(group.costs().sum * positions.len() as f64);
        let subset = self.shares.subset(self.jobs, positions.to_vec()).await;
        self.attempt(&subset).await
    }

    /// The signature and the good partials, when some of `readable` are known to be bad.
    async fn recover(&mut self, readable: &[usize]) -> Result<(Vec<u8>, Vec<usize>)> {
        let verdicts = screen(self, readable).await?;
        let those = |keep: fn(Verdict) -> bool| -> Vec<usize> {
            readable
                .iter()
                .copied()
                .filter(|&at| keep(verdicts[at]))
                .collect()
        };
        let passed = those(|verdict| verdict == Verdict::Passed);
        let in_group = those(|verdict| verdict != Verdict::OutsideGroup);

        if let Some((signature, mut good)) = self.repair(&passed, readable.len()).await? {
            let suspects = those(|verdict| matches!(verdict, Verdict::Mismatch | Verdict::Unknown));
            self.acquit(&mut good, &suspects).await?;
            return Ok((signature, good));
        }
        // False keys may have ruled out good signatures.
        if in_group.len() > passed.len()
            && let Some((signature, mut good)) = self.repair(&in_group, readable.len()).await?
        {
            // Colluders can make another's partial look like the odd one out. Its true key clears it.
            let keyed = self.with_true_keys().await?;
            good.extend(passed.iter().filter(|at| keyed.binary_search(at).is_ok()));
            return Ok((signature, good));
        }
        Err(self.failure(&those(|verdict| {
            matches!(verdict, Verdict::Passed | Verdict::Unknown)
        })))
    }

    /// The signature from these partials, or from all but a few, and the ones that it came from.
    /// The set of all `tried` partials has failed already.
    async fn repair(
        &mut self,
        positions: &[usize],
        tried: usize,
    ) -> Result<Option<(Vec<u8>, Vec<usize>)>> {
        if positions.len() < tried
            && let Some(signature) = self.attempt_with(positions).await?
        {
            return Ok(Some((signature, positions.to_vec())));
        }
        let Some(errors) = find_errors(self, positions).await? else {
            return Ok(None);
        };
        let good: Vec<usize> = positions
            .iter()
            .copied()
            .filter(|at| !errors.contains(at))
            .collect();
        Ok(self
            .attempt_with(&good)
            .await?
            .map(|signature| (signature, good)))
    }

    /// The positions that have a key, if together those keys are shares of the public key.
    async fn with_true_keys(&mut self) -> Result<Vec<usize>> {
        let (jobs, shares) = (self.jobs, self.shares);
        let group = shares.scheme.signatures.other();
        let keys = Decoded::new(jobs, group, &shares.keys, true).await?;
        let count = shares.keys.len() / group.length();
        let keyed: Vec<usize> = (0..count).filter(|&at| keys.has(at)).collect();
        if keyed.len() < shares.threshold {
            return Ok(Vec::new());
        }
        jobs.expect(group.costs().sum * keyed.len() as f64);
        let subset = shares.subset(jobs, keyed).await;
        let are_true = subset.interpolate(jobs, &keys, self.rng).await? == self.statement.key;
        Ok(if are_true {
            subset.positions
        } else {
            Vec::new()
        })
    }

    /// Adds to `good` each suspect whose signature is right, and only its key false.
    async fn acquit(&mut self, good: &mut Vec<usize>, suspects: &[usize]) -> Result<()> {
        let threshold = self.shares.threshold;
        // A pairing check costs about as much as 32 terms.
        if suspects.len().saturating_mul(threshold + 32) > ACQUITTAL_TERMS {
            return Ok(());
        }
        for &suspect in suspects {
            let trial = [&good[..threshold - 1], &[suspect]].concat();
            if self.attempt_with(&trial).await?.is_some() {
                good.push(suspect);
            }
        }
        Ok(())
    }

    fn failure(&self, unblamed: &[usize]) -> Error {
        const MOST_NAMED: usize = 10;
        let (threshold, count) = (self.shares.threshold, self.shares.indexes.len());
        let bad = self.shares.indexes_other_than(unblamed);
        let advice = if bad.is_empty() {
            "Check both. To find bad partials, give each its signer's publicKey from your own records".into()
        } else {
            let named: Vec<String> = bad.iter().take(MOST_NAMED).map(u32::to_string).collect();
            let rest = if bad.len() > MOST_NAMED {
                " and more"
            } else {
                ""
            };
            format!(
                "Gather more: these indexes are bad: {}{rest}",
                named.join(", ")
            )
        };
        Code::NoQuorum.because(format!(
            "Found no {threshold} of the {count} partials that sign this message under this public key. {advice}."
        ))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rand_core::SeedableRng;

    use super::*;
    use crate::bls::{Group, Scheme, Suite, random_secret_key};
    use crate::jobs::{self, block_on};

    const SCHEME: Scheme = Scheme {
        signatures: Group::G1,
        suite: Suite::Basic,
        roots: false,
    };

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(8))]

        /// Each partial is pushed by itself, so keys may start at any of them.
        #[test]
        fn exactly_the_bad_partials_are_rejected(
            seed: u64,
            faults in prop::array::uniform6((prop::bool::weighted(0.3), 0..3)),
        ) {
            let rng = &mut crate::Rng::seed_from_u64(seed);
            let secret = random_secret_key(rng);
            let dealt = SCHEME.split(&secret, 3, 6, rng)?;
            let mut shares = Shares::new(SCHEME, 3, 6, 6)?;
            let mut rejected = Vec::new();
            for ((index, share), (is_bad, key_kind)) in (1..).zip(dealt.chunks(128)).zip(faults) {
                let (share, true_key) = share.split_at(32);
                let stranger = random_secret_key(rng);
                let signature = SCHEME.sign(if is_bad { &stranger } else { share }, b"m")?;
                let keys = [&[0; 96][..], true_key, &SCHEME.public_key(&stranger)?];
                shares.push(&[index], &signature, keys[key_kind as usize])?;
                rejected.extend(is_bad.then_some(index));
            }
            let key = SCHEME.public_key(&secret)?;
            let outcome = block_on(async |jobs| shares.aggregate(jobs, &key, b"m", rng).await);
            let signature = SCHEME.sign(&secret, b"m")?;
            let expected = (rejected.len() <= 3).then_some(Aggregate { signature, rejected });
            prop_assert_eq!(outcome.map_err(|error| error.code), expected.ok_or(Code::NoQuorum));
        }
    }

    proptest! {
        #[test]
        fn a_sum_of_anything_but_points_is_refused(group in 0u8..4, body in prop::collection::vec(any::<u8>(), 1..300)) {
            prop_assert!(jobs::run(&[&[jobs::Kind::SumPoints as u8, group], &body[..]].concat()).is_err());
        }
    }
}
