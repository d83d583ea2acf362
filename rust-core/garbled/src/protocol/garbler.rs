//! A garbler's steps. Each one consumes what it must not use twice.

use quorate_threshold::transcript::{Hash, Transcript};
use rand_core::{Rng as _, SeedableRng};
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use super::{Io, Kind, Plan, Role};
use crate::circuit::{Value, bits};
use crate::garbling::{
    LABEL_BYTES, Label, LabelHash, Labels, Wires, colour, labels_from_bytes, labels_to_bytes,
    masked,
};
use crate::{Code, Result, Rng};

/// The input wires whose commitments travel in one piece.
pub const WIRES_A_PIECE: usize = 4096;

/// Shows that the sender holds these labels, in 32 bytes.
pub fn hash_labels(labels: impl ExactSizeIterator<Item = Label>) -> Hash {
    Transcript::new("quorate/garbled/output")
        .bytes(&labels_to_bytes(labels))
        .hash()
}

/// The secrets of one garbling, which both garblers have.
pub struct Garbler {
    /// Public. It keys the hash, and names this garbling.
    pub id: Hash,
    delta: Zeroizing<Label>,
    /// Each input wire's label for false.
    labels: Labels,
}

impl Garbler {
    /// Agrees on a seed with the other garbler, and commits to the input labels.
    pub async fn start(io: &Io, plan: &Plan, rng: &mut Rng) -> Result<(Self, Opener)> {
        let [other, _] = io.me.others();
        let mut halves = Zeroizing::new([[0; 32]; 2]);
        rng.fill_bytes(&mut halves[io.me as usize]);
        io.send(other, Kind::Seed, &[&halves[io.me as usize]]).await;
        halves[other as usize].copy_from_slice(&io.receive(other, Kind::Seed, 32).await?);

        let mut seed = Transcript::new("quorate/garbled/seed");
        seed.bytes(&plan.hash).bytes(halves.as_flattened());
        let garbler = Self::from_seed(plan, &seed.secret());
        garbler.commit(io).await;
        let opener = Opener {
            delta: garbler.delta.clone(),
            labels: garbler.labels[plan.wires_of(io.me)].to_vec().into(),
        };
        Ok((garbler, opener))
    }

    fn from_seed(plan: &Plan, seed: &[u8; 32]) -> Self {
        let mut stream = Rng::from_seed(*seed);
        let mut id = Hash::default();
        stream.fill_bytes(&mut id);
        let mut bytes = Zeroizing::new(vec![0; (1 + plan.all_input_wires()) * LABEL_BYTES]);
        stream.fill_bytes(&mut bytes);
        let mut labels = labels_from_bytes(&bytes);
        let delta = Zeroizing::new(labels.remove(0) | 1);
        // On the evaluator's shares the colour is the bit itself, so that it can tell if one is flipped.
        for garbler in Role::GARBLERS {
            let shares = &mut labels[plan.wires_of(garbler)][plan.own_bits(garbler)..];
            shares.iter_mut().for_each(|label| *label &= !1);
        }
        Self { id, delta, labels }
    }

    /// A wire's two commitments go in the order of their colours, which hides what they mean.
    async fn commit(&self, io: &Io) {
        io.send_jointly(Kind::Commitments, &self.id).await;
        let mut hash = LabelHash::new(&self.id);
        for (piece, labels) in self.labels.chunks(WIRES_A_PIECE).enumerate() {
            let wires = labels.iter().zip((piece * WIRES_A_PIECE) as u64..);
            let commitments = hash.commitments(wires.flat_map(|(&label, wire)| {
                let even = label ^ masked(*self.delta, colour(label));
                [(even, wire), (even ^ *self.delta, wire)]
            }));
            io.send_jointly(Kind::Commitments, commitments.as_flattened())
                .await;
        }
    }

    /// Sends the tables a segment at a time, and keeps none.
    pub async fn garble(self, io: &Io, plan: &Plan) -> Decoder {
        let (hash, inputs) = (LabelHash::new(&self.id), plan.join_shares(&self.labels));
        let mut wires = Wires::new(&plan.circuit, hash, *self.delta, &inputs);
        let segments = &plan.circuit.segments;
        for (at, segment) in segments.iter().enumerate() {
            io.send_jointly(Kind::Tables, &wires.garble(segment, *self.delta))
                .await;
            io.pause((at + 1) as f64 / (segments.len() + 1) as f64)
                .await;
        }
        let labels = |role| {
            plan.output_slots(role)
                .iter()
                .map(|&slot| wires.label(slot))
        };
        let theirs = labels(Role::Evaluator);
        Decoder {
            decoding: bits::pack(theirs.clone().map(colour), theirs.len()),
            labels: Zeroizing::new(labels(io.me).collect()),
            delta: self.delta,
        }
    }
}

/// One garbler's input labels. Opening a wire both ways would give away `delta`, and with it every
/// input, so this cannot be cloned or stored, and opening consumes it.
pub struct Opener {
    delta: Zeroizing<Label>,
    labels: Labels,
}

impl Opener {
    /// `share` is this garbler's share of the evaluator's input, packed.
    pub async fn open(self, io: &Io, own_bits: &[u8], share: &[u8]) {
        let shared = bits::unpack(share, self.labels.len() - own_bits.len());
        let bits = Zeroizing::new(own_bits.iter().copied().chain(shared).collect::<Vec<_>>());
        let labels = self.labels.iter().zip(bits.iter());
        let opened = labels_to_bytes(labels.map(|(label, &bit)| label ^ masked(*self.delta, bit)));
        io.send(Role::Evaluator, Kind::Openings, &[&opened]).await;
    }
}

/// What the output labels mean.
pub struct Decoder {
    delta: Zeroizing<Label>,
    /// The labels for false of this garbler's outputs.
    labels: Labels,
    /// The colours that mean false on the evaluator's outputs.
    decoding: Zeroizing<Vec<u8>>,
}

impl Decoder {
    /// This must wait until the inputs are fixed. Half-gates are not known to be safe if the evaluator
    /// can choose its input after it has seen both the tables and the decoding.
    pub async fn send_decoding(&self, io: &Io) {
        io.send_jointly(Kind::Decoding, &self.decoding).await;
    }

    pub async fn receive_outputs(self, io: &Io, plan: &Plan) -> Result<Vec<Option<Value>>> {
        let count = self.labels.len();
        let body = io
            .receive(Role::Evaluator, Kind::Output, 32 + count.div_ceil(8))
            .await?;
        let (proof, colours) = body.split_at(32);
        let claims = self.labels.iter().zip(bits::unpack(colours, count));
        let bits = Zeroizing::new(
            claims
                .map(|(&label, claimed)| colour(label) ^ claimed)
                .collect::<Vec<_>>(),
        );
        let labels = self.labels.iter().zip(bits.iter());
        let expected = hash_labels(labels.map(|(label, &bit)| label ^ masked(*self.delta, bit)));
        if !bool::from(expected.ct_eq(proof)) {
            return Err(io.blame(
                &[Role::Evaluator],
                Code::InvalidMessage,
                "The evaluator forged an output label.",
            ));
        }
        Ok(plan.values(io.me, bits.iter().copied()))
    }
}
