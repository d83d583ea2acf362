//! The distributed function of DiSE's Figure 5, which ATSE shares: a holder returns `share * base`
//! for each base, and proves that the share is the one under its Pedersen commitment.
//!
//! One proof covers all the bases, through a linear combination whose 128-bit weights are a hash of
//! everything claimed. Every claimed value is checked to be in the group first.

use ff::PrimeField;
use group::{Group, GroupEncoding};
use zeroize::Zeroizing;

use super::bases::{Linear, ScalarOf, weighted};
use super::function::{Function, Seat, Verdict};
use crate::encoding::encode;
use crate::groups::CommitmentGroup;
use crate::keys::KeyGroup;
use crate::proof::{Equation, Proof};
use crate::transcript::{Hash, Transcript};
use crate::{Result, Rng, lagrange};

/// The context of a holder's proof about these encoded values, and a weight for each.
pub fn weigh<F: PrimeField>(
    seat: &Seat,
    prover: u32,
    inputs: &Hash,
    values: &[u8],
    count: usize,
) -> (Transcript, Vec<F>) {
    let mut context = Transcript::new("quorate/evaluation");
    context
        .value(&(seat.key.id, seat.epoch.hash(), prover, inputs))
        .bytes(values);
    let mut stream = Transcript::new("quorate/evaluation/weights")
        .bytes(&context.hash())
        .reader();
    let draw = || {
        let mut bytes = [0; 16];
        stream.fill(&mut bytes);
        Some(F::from_u128(u128::from_le_bytes(bytes)))
    };
    // One weight may be fixed, which makes a single value free to weigh.
    (
        context,
        std::iter::once(F::ONE)
            .chain(std::iter::from_fn(draw))
            .take(count)
            .collect(),
    )
}

/// What a holder claims: these encoded values are the bases times its share.
struct Claim<L: Linear> {
    context: Transcript,
    weights: Vec<ScalarOf<L>>,
    base: [L::Value; 1],
    commitment: L::Committed,
    generators: [L::Committed; 2],
}

impl<L: Linear> Claim<L> {
    fn new(bases: &L, seat: &Seat, prover: u32, values: &[u8]) -> Result<Self> {
        let (context, weights) = weigh(seat, prover, bases.inputs(), values, bases.count());
        Ok(Self {
            base: [bases.weighted_base_vartime(&weights)],
            commitment: L::Committed::commitment_of(seat.key)?.at(prover),
            generators: [L::Committed::generator(), L::Committed::blinding_base()],
            context,
            weights,
        })
    }

    fn equations(
        &self,
        weighted_value: L::Value,
    ) -> (Equation<'_, L::Committed>, Equation<'_, L::Value>) {
        (
            Equation {
                image: self.commitment,
                bases: &self.generators,
            },
            Equation {
                image: weighted_value,
                bases: &self.base,
            },
        )
    }
}

pub struct Proven<L: Linear> {
    bases: L,
    verified: Vec<(u32, Zeroizing<Vec<L::Value>>)>,
}

impl<L: Linear> Proven<L> {
    pub fn new(bases: L) -> Self {
        Self {
            bases,
            verified: Vec::new(),
        }
    }

    fn verify(
        &self,
        seat: &Seat,
        index: u32,
        answer: &[u8],
    ) -> Result<Option<Zeroizing<Vec<L::Value>>>> {
        let mut encoding = <L::Value as GroupEncoding>::Repr::default();
        let size = encoding.as_ref().len();
        let Some((encoded, proof)) = answer.split_at_checked(size * self.bases.count()) else {
            return Ok(None);
        };
        let values = encoded.chunks(size).map(|bytes| {
            encoding.as_mut().copy_from_slice(bytes);
            L::Value::from_bytes(&encoding).into_option()
        });
        let (Some(values), Ok(proof)) = (
            values.collect::<Option<Vec<_>>>(),
            borsh::from_slice::<Proof<_, 2>>(proof),
        ) else {
            return Ok(None);
        };
        let claim = Claim::new(&self.bases, seat, index, encoded)?;
        let (committed, evaluated) = claim.equations(weighted(&values, &claim.weights));
        Ok(proof
            .holds(claim.context.clone(), &[&committed, &evaluated])
            .then(|| Zeroizing::new(values)))
    }
}

impl<L: Linear> Function for Proven<L> {
    fn answer(&self, seat: &Seat, rng: &mut Rng) -> Result<Vec<u8>> {
        let (index, share) = seat.held()?;
        let share = L::Committed::share_of(share)?;
        let values = self.bases.combine(Some(&share.value), &[], &[]);
        let mut answer: Vec<u8> = values
            .iter()
            .flat_map(|value| value.iter().copied())
            .collect();
        let claim = Claim::new(&self.bases, seat, index, &answer)?;
        let (committed, evaluated) = claim.equations(claim.base[0] * share.value);
        let witness = [&share.value, &share.blinding];
        answer.extend(encode(&Proof::new(
            claim.context.clone(),
            &[&committed, &evaluated],
            witness,
            rng,
        )));
        Ok(answer)
    }

    fn accept(&mut self, seat: &Seat, index: u32, answer: &[u8]) -> Result<Verdict> {
        match self.verify(seat, index, answer)? {
            Some(values) => self.verified.push((index, values)),
            None => {
                return Ok(Verdict::blame(index));
            }
        }
        if self.verified.len() < seat.needed() {
            return Ok(Verdict::default());
        }
        let others = self.verified.iter().map(|(index, _)| *index);
        let indexes: Vec<u32> = others.chain(seat.own.map(|(index, _)| index)).collect();
        let weights = lagrange::at_zero::<ScalarOf<L>>(&indexes);
        let (weights, own_weight) = weights.split_at(self.verified.len());
        let own_share = seat
            .own
            .map(|(_, share)| L::Committed::share_of(share))
            .transpose()?;
        let own = own_share.map(|share| Zeroizing::new(share.value * own_weight[0]));
        let values: Vec<_> = self
            .verified
            .iter()
            .map(|(_, values)| &values[..])
            .collect();
        Ok(Verdict::done(self.bases.combine(
            own.as_deref(),
            weights,
            &values,
        )))
    }
}
