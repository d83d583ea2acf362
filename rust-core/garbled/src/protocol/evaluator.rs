//! The evaluator's steps.

use quorate_threshold::transcript::Hash;
use rand_core::Rng as _;
use subtle::{Choice, ConstantTimeEq};
use zeroize::Zeroizing;

use super::garbler::{WIRES_A_PIECE, hash_labels};
use super::{Io, Kind, Plan, Role};
use crate::circuit::{Segment, Value, bits};
use crate::garbling::{
    Commitment, LABEL_BYTES, Label, LabelHash, TABLE_BYTES, Wires, colour, labels_from_bytes,
};
use crate::{Code, Result, Rng};

/// The evaluator's input as two random shares, packed, one for each garbler.
pub type Shares = [Zeroizing<Vec<u8>>; 2];

pub fn share(input: &[u8], rng: &mut Rng) -> Shares {
    let count = input.len();
    let mut random = Zeroizing::new(vec![0; count.div_ceil(8)]);
    rng.fill_bytes(&mut random);
    let rest = bits::unpack(&random, count)
        .zip(input)
        .map(|(mask, bit)| mask ^ bit);
    [
        bits::pack(bits::unpack(&random, count), count),
        bits::pack(rest, count),
    ]
}

/// Both garblers' word on the labels of every input wire.
pub struct Commitments {
    pub id: Hash,
    /// For each wire, by colour.
    pairs: Vec<[Commitment; 2]>,
}

impl Commitments {
    pub async fn receive(io: &Io, plan: &Plan) -> Result<Self> {
        let mut id = Hash::default();
        id.copy_from_slice(&io.receive_jointly(Kind::Commitments, 32).await?);
        let wires = plan.all_input_wires();
        let mut pairs = Vec::with_capacity(wires);
        while pairs.len() < wires {
            let length = WIRES_A_PIECE.min(wires - pairs.len()) * size_of::<[Commitment; 2]>();
            let piece = io.receive_jointly(Kind::Commitments, length).await?;
            pairs.extend_from_slice(piece.as_chunks().0.as_chunks().0);
        }
        Ok(Self { id, pairs })
    }

    /// Checks a garbler's openings, and adds their labels to `labels`.
    async fn receive_openings(
        &self,
        io: &Io,
        plan: &Plan,
        from: Role,
        share: &[u8],
        labels: &mut Vec<Label>,
    ) -> Result<()> {
        let wires = plan.wires_of(from);
        let opened = labels_from_bytes(
            &io.receive(from, Kind::Openings, wires.len() * LABEL_BYTES)
                .await?,
        );
        let found =
            LabelHash::new(&self.id).commitments(opened.iter().copied().zip(wires.start as u64..));

        // Which colour was opened must not show, since a garbler knows what each colour means.
        let mut are_committed = Choice::from(1);
        for ((&label, found), [even, odd]) in opened.iter().zip(&found).zip(&self.pairs[wires]) {
            let is_odd = Choice::from(colour(label));
            are_committed &= (is_same(found, even) & !is_odd) | (is_same(found, odd) & is_odd);
        }
        if !bool::from(are_committed) {
            let cause = "A garbler opened a label that it had not committed to.";
            return Err(io.blame(&[from], Code::InvalidMessage, cause));
        }
        let colours = opened[plan.own_bits(from)..].iter().copied().map(colour);
        if !bool::from(bits::pack(colours, plan.own_bits(Role::Evaluator)).ct_eq(share)) {
            let cause = "A garbler changed its share of the evaluator's input.";
            return Err(io.blame(&[from], Code::InvalidMessage, cause));
        }
        labels.extend_from_slice(&opened);
        Ok(())
    }

    /// Takes both garblers' openings, and gets ready to evaluate.
    pub async fn open(self, io: &Io, plan: &Plan, shares: &Shares) -> Result<Wires> {
        let mut labels = Zeroizing::new(Vec::with_capacity(self.pairs.len()));
        for (from, share) in Role::GARBLERS.into_iter().zip(shares) {
            self.receive_openings(io, plan, from, share, &mut labels)
                .await?;
        }
        Ok(Wires::new(
            &plan.circuit,
            LabelHash::new(&self.id),
            0,
            &plan.join_shares(&labels),
        ))
    }
}

fn is_same(left: &Commitment, right: &Commitment) -> Choice {
    left.iter()
        .zip(right)
        .fold(0, |difference, (left, right)| difference | (left ^ right))
        .ct_eq(&0)
}

pub async fn receive_tables(io: &Io, segment: &Segment) -> Result<Vec<u8>> {
    io.receive_jointly(Kind::Tables, segment.and_gates * TABLE_BYTES)
        .await
}

/// The evaluator's own outputs.
pub async fn decode(io: &Io, plan: &Plan, wires: &Wires) -> Result<Vec<Option<Value>>> {
    let slots = plan.output_slots(Role::Evaluator);
    let decoding = io
        .receive_jointly(Kind::Decoding, slots.len().div_ceil(8))
        .await?;
    let colours = slots.iter().map(|&slot| colour(wires.label(slot)));
    let bits = colours
        .zip(bits::unpack(&decoding, slots.len()))
        .map(|(colour, of_false)| colour ^ of_false);
    Ok(plan.values(Role::Evaluator, bits))
}

/// A garbler knows both labels of each output, so their colours and one hash stand for the labels.
pub async fn send_outputs(io: &Io, plan: &Plan, wires: &Wires) {
    for to in Role::GARBLERS {
        let labels = plan.output_slots(to).iter().map(|&slot| wires.label(slot));
        let colours = bits::pack(labels.clone().map(colour), labels.len());
        io.send(to, Kind::Output, &[&hash_labels(labels), &colours])
            .await;
    }
}
