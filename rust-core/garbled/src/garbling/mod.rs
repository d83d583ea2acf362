//! Half-gates (Zahur, Rosulek and Evans) with free XOR.
//!
//! A wire's two labels differ by the secret `delta`, whose lowest bit is set. So a label's lowest bit,
//! its colour, tells the two apart without saying which one means true. Garblers hold each wire's label
//! for false. The evaluator holds the label of each wire's real value.

mod hash;

use subtle::Choice;
use zeroize::Zeroizing;

use crate::circuit::{Circuit, Segment, Step};
pub use hash::{Commitment, LabelHash};

pub type Label = u128;
pub type Labels = Zeroizing<Vec<Label>>;

pub const LABEL_BYTES: usize = 16;
pub const TABLE_BYTES: usize = 2 * LABEL_BYTES;

pub fn colour(label: Label) -> u8 {
    (label & 1) as u8
}

/// The label if `bit` is set, and otherwise zero. `Choice` keeps the compiler from making it a branch.
#[inline(always)]
pub fn masked(label: Label, bit: u8) -> Label {
    label & Label::from(Choice::from(bit).unwrap_u8()).wrapping_neg()
}

pub fn labels_from_bytes(bytes: &[u8]) -> Labels {
    let labels = bytes.as_chunks().0.iter().copied();
    Zeroizing::new(labels.map(Label::from_le_bytes).collect())
}

pub fn labels_to_bytes(labels: impl ExactSizeIterator<Item = Label>) -> Zeroizing<Vec<u8>> {
    let mut bytes = Zeroizing::new(Vec::with_capacity(labels.len() * LABEL_BYTES));
    labels.for_each(|label| bytes.extend_from_slice(&label.to_le_bytes()));
    bytes
}

/// One party's labels, as it goes through a circuit's segments in order.
pub struct Wires {
    slots: Labels,
    hash: LabelHash,
    /// Counts the AND gates done. Gate n has the tweaks 2n and 2n + 1.
    gates: u64,
}

impl Wires {
    /// `true_label` is `delta` for a garbler and zero for the evaluator, so that an XOR with it inverts.
    pub fn new(circuit: &Circuit, hash: LabelHash, true_label: Label, inputs: &[Label]) -> Self {
        let mut slots = Zeroizing::new(Vec::with_capacity(circuit.slots));
        slots.extend([0, true_label].iter().chain(inputs));
        slots.resize(circuit.slots, 0);
        Self {
            slots,
            hash,
            gates: 0,
        }
    }

    pub fn label(&self, slot: u32) -> Label {
        self.slots[slot as usize]
    }

    /// The segment's tables.
    pub fn garble(&mut self, segment: &Segment, delta: Label) -> Vec<u8> {
        let mut tables = Vec::with_capacity(segment.and_gates * TABLE_BYTES);
        for (ands, xors) in segment.layers() {
            for step in ands {
                let (left, right, tweak) = (
                    self.label(step.left),
                    self.label(step.right),
                    2 * self.gates,
                );
                let [left_false, left_true, right_false, right_true] = self.hash.pads(
                    [left, left ^ delta, right, right ^ delta],
                    [tweak, tweak, tweak + 1, tweak + 1],
                );
                let table = [
                    left_false ^ left_true ^ masked(delta, colour(right)),
                    right_false ^ right_true ^ left,
                ];
                self.finish_and(step, table, left_false ^ right_false);
                tables.extend_from_slice(table.map(Label::to_le_bytes).as_flattened());
            }
            self.xor(xors);
        }
        tables
    }

    /// `tables` has [`TABLE_BYTES`] for each of the segment's AND gates.
    pub fn evaluate(&mut self, segment: &Segment, tables: &[u8]) {
        let mut rows = tables
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(Label::from_le_bytes);
        let mut next_row = || rows.next().expect("the length was checked on arrival");
        for (ands, xors) in segment.layers() {
            for pair in ands.chunks(2) {
                let (first, last, tweak) = (pair[0], pair[pair.len() - 1], 2 * self.gates);
                let labels =
                    [first.left, first.right, last.left, last.right].map(|slot| self.label(slot));
                let pads = self
                    .hash
                    .pads(labels, [tweak, tweak + 1, tweak + 2, tweak + 3]);
                for (step, [left, right]) in pair.iter().zip(pads.as_chunks().0) {
                    self.finish_and(step, [next_row(), next_row()], left ^ right);
                }
            }
            self.xor(xors);
        }
    }

    /// A garbler finds the output's label for false just as an evaluator with false inputs would.
    #[inline(always)]
    fn finish_and(&mut self, step: &Step, [garbler_row, evaluator_row]: [Label; 2], pads: Label) {
        let (left, right) = (self.label(step.left), self.label(step.right));
        self.slots[step.output as usize] =
            pads ^ masked(garbler_row, colour(left)) ^ masked(evaluator_row ^ left, colour(right));
        self.gates += 1;
    }

    fn xor(&mut self, steps: &[Step]) {
        let slots = self.slots.as_mut_slice();
        for step in steps {
            slots[step.output as usize] = slots[step.left as usize] ^ slots[step.right as usize];
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::circuit::Builder;

    const DELTA: Label = 0x0123_4567_89ab_cdef_0f1e_2d3c_4b5a_6979;
    const LABEL: Label = 0xfedc_ba98_7654_3210_1122_3344_5566_7788;

    /// Garbles 40,000 copies of one AND gate, which take two segments.
    fn rows_of_repeated_gate() -> Labels {
        let mut builder = Builder::default();
        let bits = builder.input(2).unwrap();
        let copies = builder.gated(bits[0], &vec![bits[1]; 40_000]);
        let circuit = builder.finish(&[copies]).unwrap().finish();
        let mut wires = Wires::new(&circuit, LabelHash::new(&[7; 32]), DELTA, &[LABEL, LABEL]);
        let tables = circuit
            .segments
            .iter()
            .map(|segment| wires.garble(segment, DELTA));
        labels_from_bytes(&tables.collect::<Vec<_>>().concat())
    }

    #[test]
    fn no_two_half_gates_share_a_tweak() {
        // Rows under one tweak would be equal, or differ by no more than the input's label.
        let rows = rows_of_repeated_gate();
        let pads = rows
            .chunks(2)
            .flat_map(|table| [table[0], table[1] ^ LABEL]);
        assert_eq!(rows.len(), 80_000);
        assert_eq!(pads.collect::<BTreeSet<_>>().len(), rows.len());
    }
}
