//! One party's answer in the functions of DiSE's Figures 3, 5 and 6, which ATSE shares: `share * base`
//! for each base, and a proof that the share is the one under its commitment.
//!
//! `N` counts the proof's witnesses: 2 under Pedersen's commitments, 1 under Feldman's, where it is
//! Chaum and Pedersen's proof over both bases, and 0 for no proof. One proof covers all the bases,
//! through a linear combination whose 128-bit weights are a hash of everything claimed. Every claimed
//! value is checked to be in the group first.

use ff::PrimeField;
use group::GroupEncoding;
use zeroize::Zeroizing;

use super::bases::{Linear, ScalarOf, weighted};
use crate::encoding::encode;
use crate::groups::CommitmentGroup;
use crate::jobs::Bytes;
use crate::keys::KeyId;
use crate::proof::{Equation, Proof};
use crate::sharing::{Commitment, Share};
use crate::transcript::{Hash, Transcript};
use crate::{Rng, lagrange};

pub type Values<L> = Zeroizing<Vec<<L as Linear>::Value>>;

/// The party that an answer is from.
pub struct Prover<'a, G: CommitmentGroup> {
    pub key: KeyId,
    pub epoch: Hash,
    pub index: u32,
    pub commitment: &'a Commitment<G>,
}

impl<G: CommitmentGroup> Prover<'_, G> {
    /// The context of its proof about these encoded values, and a weight for each.
    pub fn weigh(
        &self,
        inputs: &Hash,
        values: &[u8],
        count: usize,
    ) -> (Transcript, Vec<G::Scalar>) {
        let mut context = Transcript::new("quorate/evaluation");
        context
            .value(&(self.key, self.epoch, self.index, inputs))
            .bytes(values);
        let mut stream = Transcript::new("quorate/evaluation/weights")
            .bytes(&context.hash())
            .reader();
        // `from_u128` doubles 64 times, so it is called once and not for each weight.
        let shift = G::Scalar::from_u128(1 << 64);
        let draw = || {
            let mut halves = [[0; 8]; 2];
            stream.fill(halves.as_flattened_mut());
            let [low, high] = halves.map(|half| G::Scalar::from(u64::from_le_bytes(half)));
            Some(high * shift + low)
        };
        // One weight may be fixed, which makes a single value free to weigh.
        (
            context,
            std::iter::once(ff::Field::ONE)
                .chain(std::iter::from_fn(draw))
                .take(count)
                .collect(),
        )
    }

    fn generators<const N: usize>() -> [G; N] {
        std::array::from_fn(|at| [G::generator, G::blinding_base][at]())
    }
}

pub fn answer_size<L: Linear, const N: usize>(count: usize) -> usize {
    let proof = if N == 0 { 0 } else { 32 * (N + 1) };
    count * <L::Value as GroupEncoding>::Repr::default().as_ref().len() + proof
}

pub fn answer<L: Linear, const N: usize>(
    bases: &L,
    prover: &Prover<L::Committed>,
    share: &Share<ScalarOf<L>>,
    rng: &mut Rng,
) -> Vec<u8> {
    let evaluate = |weights: &[ScalarOf<L>]| {
        let base = bases.weighted_base_vartime(weights);
        (base, base * share.value)
    };
    // A lone base has the weight one, so its value serves the proof too.
    let lone = (N > 0 && bases.count() == 1).then(|| evaluate(&[ff::Field::ONE]));
    let mut answer: Vec<u8> = match lone {
        Some((_, value)) => value.to_bytes().as_ref().to_vec(),
        None => {
            let values = bases.combine(Some(&share.value), &[], &[]);
            let bytes = values.iter().flat_map(|value| value.iter().copied());
            bytes.collect()
        }
    };
    if N > 0 {
        let (context, weights) = prover.weigh(bases.inputs(), &answer, bases.count());
        let (base, image) = lone.unwrap_or_else(|| evaluate(&weights));
        let committed = Equation {
            image: prover.commitment.at(prover.index),
            bases: &Prover::generators::<N>(),
        };
        let evaluated = Equation {
            image,
            bases: &[base],
        };
        let witness = std::array::from_fn(|at| [&share.value, &share.blinding][at]);
        answer.extend(encode(&Proof::<_, N>::new(
            context,
            &[&committed, &evaluated],
            witness,
            rng,
        )));
    }
    answer
}

/// The values in an answer, if it is well formed and its proof holds.
pub fn verify<L: Linear, const N: usize>(
    bases: &L,
    prover: &Prover<L::Committed>,
    answer: &[u8],
) -> Option<Values<L>> {
    if answer.len() != answer_size::<L, N>(bases.count()) {
        return None;
    }
    let mut encoding = <L::Value as GroupEncoding>::Repr::default();
    let size = encoding.as_ref().len();
    let (encoded, proof) = answer.split_at(size * bases.count());
    let values = encoded.chunks(size).map(|bytes| {
        encoding.as_mut().copy_from_slice(bytes);
        L::Value::from_bytes(&encoding).into_option()
    });
    let values = Zeroizing::new(values.collect::<Option<Vec<_>>>()?);
    if N == 0 {
        return Some(values);
    }
    let proof = borsh::from_slice::<Proof<_, N>>(proof).ok()?;
    let (context, weights) = prover.weigh(bases.inputs(), encoded, bases.count());
    let committed = Equation {
        image: prover.commitment.at(prover.index),
        bases: &Prover::generators::<N>(),
    };
    let evaluated = Equation {
        image: weighted(&values, &weights),
        bases: &[bases.weighted_base_vartime(&weights)],
    };
    proof
        .holds(context, &[&committed, &evaluated])
        .then_some(values)
}

/// The function's encoded values, from t parties' by index. The caller's own share needs no answer.
pub fn interpolate<L: Linear>(
    bases: &L,
    own: Option<(u32, &Share<ScalarOf<L>>)>,
    others: &[(u32, Values<L>)],
) -> Vec<Bytes> {
    let indexes: Vec<u32> = others
        .iter()
        .map(|(index, _)| *index)
        .chain(own.map(|(index, _)| index))
        .collect();
    let weights = lagrange::at_zero::<ScalarOf<L>>(&indexes);
    let (weights, own_weight) = weights.split_at(others.len());
    let own = own.map(|(_, share)| Zeroizing::new(share.value * own_weight[0]));
    let values: Vec<_> = others.iter().map(|(_, values)| &values[..]).collect();
    bases.combine(own.as_deref(), weights, &values)
}
