//! Boolean circuits of XOR and AND gates: parsed or built, and then compiled for garbling.

mod aes;
pub mod bits;
mod bristol;
mod builder;
mod compile;
mod export;
mod netlist;
mod sha256;

use quorate_threshold::ensure;
use quorate_threshold::transcript::Hash;
use zeroize::Zeroizing;

use crate::{Code, Result};
pub use bristol::{BitOrder, Parser};
pub use builder::{Builder, Word};
pub use compile::Compiler;
pub use netlist::Wire;

pub const MAX_GATES: usize = 1 << 23;
/// The most bits in all of a circuit's inputs, and in all of its outputs.
pub const MAX_BITS: usize = 1 << 17;
/// The most inputs, and the most outputs.
pub const MAX_VALUES: usize = 4096;

/// An input or output: a big-endian integer in the fewest bytes that hold its width.
pub type Value = Zeroizing<Vec<u8>>;

/// Slots 0 and 1 hold the constants, and the inputs' bits follow.
pub(crate) const FIRST_INPUT_SLOT: usize = 2;

/// A gate, as the slots that it reads and writes.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub left: u32,
    pub right: u32,
    pub output: u32,
}

/// The gates that are garbled, sent and evaluated in one piece.
#[derive(Default)]
pub(crate) struct Segment {
    steps: Vec<Step>,
    /// For each layer, its number of AND gates and then of XOR gates.
    layers: Vec<[u16; 2]>,
    pub and_gates: usize,
}

impl Segment {
    /// Each layer's AND gates, of which none depends on another, and the XOR gates that follow them.
    pub fn layers(&self) -> impl Iterator<Item = (&[Step], &[Step])> {
        let mut rest = self.steps.as_slice();
        self.layers.iter().map(move |&[ands, xors]| {
            let layer;
            (layer, rest) = rest.split_at(usize::from(ands) + usize::from(xors));
            layer.split_at(ands.into())
        })
    }
}

pub struct Circuit {
    hash: Hash,
    inputs: Vec<u32>,
    outputs: Vec<u32>,
    pub(crate) segments: Vec<Segment>,
    /// Wires share slots, so this is the most that are needed at once.
    pub(crate) slots: usize,
    /// Output by output, least significant bit first.
    pub(crate) output_slots: Vec<u32>,
}

impl Circuit {
    /// Names the gates, whatever the file's format, spacing or wire numbers.
    pub fn hash(&self) -> Hash {
        self.hash
    }

    pub fn input_widths(&self) -> &[u32] {
        &self.inputs
    }

    pub fn output_widths(&self) -> &[u32] {
        &self.outputs
    }

    pub fn gates(&self) -> usize {
        self.segments.iter().map(|each| each.steps.len()).sum()
    }

    pub fn and_gates(&self) -> usize {
        self.segments.iter().map(|each| each.and_gates).sum()
    }

    pub(crate) fn input_bits(&self) -> usize {
        self.inputs.iter().sum::<u32>() as usize
    }

    /// The bits of the input at `position`, once its value is known to fit.
    pub(crate) fn bits_of_input(&self, position: usize, value: &[u8]) -> Result<bits::Bits> {
        let Some(&width) = self.inputs.get(position) else {
            let count = self.inputs.len();
            return Err(Code::InvalidInput.because(format!(
                "The circuit has no input {position}. Its {count} inputs are numbered from 0."
            )));
        };
        bits::from_value(value, width as usize, &format!("Input {position}"))
    }

    /// Computes the outputs on this device alone.
    pub fn evaluate(&self, inputs: &[Value]) -> Result<Vec<Value>> {
        let (expected, given) = (self.inputs.len(), inputs.len());
        ensure!(
            given == expected,
            InvalidInput,
            "The circuit takes {expected} inputs, not {given}."
        );
        let mut slots = Zeroizing::new(Vec::with_capacity(self.slots));
        slots.extend([0, 1]);
        for (position, value) in inputs.iter().enumerate() {
            slots.extend_from_slice(&self.bits_of_input(position, value)?);
        }
        slots.resize(self.slots, 0);
        for (ands, xors) in self.segments.iter().flat_map(Segment::layers) {
            for step in ands {
                slots[step.output as usize] =
                    slots[step.left as usize] & slots[step.right as usize];
            }
            for step in xors {
                slots[step.output as usize] =
                    slots[step.left as usize] ^ slots[step.right as usize];
            }
        }
        let mut outputs = self.output_slots.iter().map(|&slot| slots[slot as usize]);
        let values = self.outputs.iter();
        Ok(values
            .map(|&width| bits::to_value(&mut outputs, width as usize))
            .collect())
    }
}
