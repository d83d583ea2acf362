//! Makes circuits from unsigned integers of any width. Gates on constants are worked out at once.

use quorate_threshold::ensure;

use super::netlist::{Gate, Netlist, Wire};
use super::{Compiler, MAX_BITS, MAX_GATES, MAX_VALUES, bits};
use crate::{Code, Result};

/// An unsigned integer, least significant bit first.
pub type Word = Vec<Wire>;

/// A product takes three gates for each pair of bits, and more would not fit in a circuit.
const MAX_FACTOR_BITS: usize = 1024;

#[derive(Default)]
pub struct Builder {
    netlist: Netlist,
    overflowed: bool,
}

fn require_same_width(left: &[Wire], right: &[Wire]) -> Result<()> {
    let (left, right) = (left.len(), right.len());
    ensure!(
        left == right,
        InvalidInput,
        "The two words have {left} and {right} bits. Resize one, so that they have the same width."
    );
    Ok(())
}

impl Builder {
    pub fn input(&mut self, width: usize) -> Result<Word> {
        let first = self.netlist.input_bits;
        ensure!(width > 0, InvalidInput, "An input needs at least one bit.");
        ensure!(
            width <= MAX_BITS - first && self.netlist.input_widths.len() < MAX_VALUES,
            LimitExceeded,
            "A circuit has at most {MAX_VALUES} inputs, of {MAX_BITS} bits in all."
        );
        self.netlist.input_widths.push(width as u32);
        self.netlist.input_bits += width;
        Ok((first..first + width).map(Wire::input).collect())
    }

    /// A public value, as big-endian bytes.
    pub fn constant(value: &[u8], width: usize) -> Result<Word> {
        let bits = bits::from_value(value, width, "The constant")?;
        Ok(bits.iter().map(|&bit| Wire(bit.into())).collect())
    }

    /// The word with these [`Wire::number`]s.
    pub fn word(&self, numbers: &[u32]) -> Result<Word> {
        let word: Option<Word> = numbers
            .iter()
            .map(|&number| self.netlist.wire(number))
            .collect();
        word.ok_or_else(|| Code::InvalidInput.because("That word belongs to another circuit."))
    }

    /// Fails once more gates have been asked for than a circuit may have.
    pub fn require_room(&self) -> Result<()> {
        ensure!(
            !self.overflowed,
            LimitExceeded,
            "A circuit has at most {MAX_GATES} gates."
        );
        Ok(())
    }

    pub fn finish(self, outputs: &[Word]) -> Result<Compiler> {
        self.require_room()?;
        ensure!(
            self.netlist.input_bits > 0
                && !outputs.is_empty()
                && !outputs.iter().any(Vec::is_empty),
            InvalidInput,
            "A circuit needs at least one input and one output."
        );
        ensure!(
            outputs.len() <= MAX_VALUES && outputs.iter().map(Vec::len).sum::<usize>() <= MAX_BITS,
            LimitExceeded,
            "A circuit has at most {MAX_VALUES} outputs, of {MAX_BITS} bits in all."
        );
        let widths = outputs.iter().map(|word| word.len() as u32).collect();
        Ok(Compiler::new(self.netlist, widths, &outputs.concat()))
    }

    pub fn xor(&mut self, left: &[Wire], right: &[Wire]) -> Result<Word> {
        self.bitwise(left, right, Self::xor_bit)
    }

    pub fn and(&mut self, left: &[Wire], right: &[Wire]) -> Result<Word> {
        self.bitwise(left, right, Self::and_bit)
    }

    pub fn or(&mut self, left: &[Wire], right: &[Wire]) -> Result<Word> {
        self.bitwise(left, right, |builder, left, right| {
            let (either, both) = (builder.xor_bit(left, right), builder.and_bit(left, right));
            builder.xor_bit(either, both)
        })
    }

    pub fn not(&mut self, word: &[Wire]) -> Word {
        word.iter().map(|&bit| self.not_bit(bit)).collect()
    }

    /// Like all arithmetic here, it wraps around.
    pub fn add(&mut self, left: &[Wire], right: &[Wire]) -> Result<Word> {
        Ok(self.add_with_carry(left, right, Wire::FALSE)?.0)
    }

    pub fn subtract(&mut self, left: &[Wire], right: &[Wire]) -> Result<Word> {
        let complement = self.not(right);
        Ok(self.add_with_carry(left, &complement, Wire::TRUE)?.0)
    }

    pub fn multiply(&mut self, left: &[Wire], right: &[Wire]) -> Result<Word> {
        require_same_width(left, right)?;
        ensure!(
            left.len() <= MAX_FACTOR_BITS,
            LimitExceeded,
            "Words of at most {MAX_FACTOR_BITS} bits can be multiplied."
        );
        let mut product = vec![Wire::FALSE; left.len()];
        for (shift, &bit) in right.iter().enumerate() {
            let row = self.gated(bit, &left[..left.len() - shift]);
            let sum = self.add(&product[shift..], &row)?;
            product[shift..].copy_from_slice(&sum);
        }
        Ok(product)
    }

    pub fn equal(&mut self, left: &[Wire], right: &[Wire]) -> Result<Wire> {
        let difference = self.xor(left, right)?;
        let same = self.not(&difference);
        Ok(same
            .iter()
            .fold(Wire::TRUE, |all, &bit| self.and_bit(all, bit)))
    }

    pub fn less_than(&mut self, left: &[Wire], right: &[Wire]) -> Result<Wire> {
        // !left + right = 2^width - 1 + (right - left), which carries just when right is greater.
        let complement = self.not(left);
        Ok(self.add_with_carry(&complement, right, Wire::FALSE)?.1)
    }

    pub fn select(&mut self, condition: Wire, if_true: &[Wire], if_false: &[Wire]) -> Result<Word> {
        let difference = self.xor(if_true, if_false)?;
        let change = self.gated(condition, &difference);
        self.xor(if_false, &change)
    }

    /// The word if `condition` is set, and otherwise zero.
    pub fn gated(&mut self, condition: Wire, word: &[Wire]) -> Word {
        word.iter()
            .map(|&bit| self.and_bit(condition, bit))
            .collect()
    }

    pub(super) fn xor_bit(&mut self, left: Wire, right: Wire) -> Wire {
        match (left, right) {
            _ if left == right => Wire::FALSE,
            (Wire::FALSE, other) | (other, Wire::FALSE) => other,
            (Wire::TRUE, other) => self.push(Gate::xor(other, Wire::TRUE)),
            _ => self.push(Gate::xor(left, right)),
        }
    }

    pub(super) fn and_bit(&mut self, left: Wire, right: Wire) -> Wire {
        match (left, right) {
            _ if left == right => left,
            (Wire::FALSE, _) | (_, Wire::FALSE) => Wire::FALSE,
            (Wire::TRUE, other) | (other, Wire::TRUE) => other,
            _ => self.push(Gate::and(left, right)),
        }
    }

    /// The value that at least two of the three have, for one AND.
    pub(super) fn majority(&mut self, first: Wire, second: Wire, third: Wire) -> Wire {
        let (left, right) = (self.xor_bit(first, third), self.xor_bit(second, third));
        let both_differ = self.and_bit(left, right);
        self.xor_bit(third, both_differ)
    }

    fn not_bit(&mut self, bit: Wire) -> Wire {
        self.xor_bit(bit, Wire::TRUE)
    }

    fn push(&mut self, gate: Gate) -> Wire {
        let output = self.netlist.push(gate);
        self.overflowed |= output.is_none();
        output.unwrap_or(Wire::FALSE)
    }

    fn bitwise(
        &mut self,
        left: &[Wire],
        right: &[Wire],
        mut gate: impl FnMut(&mut Self, Wire, Wire) -> Wire,
    ) -> Result<Word> {
        require_same_width(left, right)?;
        let pairs = left.iter().zip(right);
        Ok(pairs
            .map(|(&left, &right)| gate(self, left, right))
            .collect())
    }

    /// The sum and the carry out. Compiling drops the gates of whichever is not used.
    fn add_with_carry(
        &mut self,
        left: &[Wire],
        right: &[Wire],
        mut carry: Wire,
    ) -> Result<(Word, Wire)> {
        let sum = self.bitwise(left, right, |builder, left, right| {
            let (left_differs, right_differs) =
                (builder.xor_bit(left, carry), builder.xor_bit(right, carry));
            let flips = builder.and_bit(left_differs, right_differs);
            carry = builder.xor_bit(carry, flips);
            builder.xor_bit(left_differs, right)
        })?;
        Ok((sum, carry))
    }
}
