//! Gates in the order in which they were made. The parser and the builder both write this.

use super::{MAX_BITS, MAX_GATES};

/// Gates are compiled, garbled and sent this many at a time.
pub const SEGMENT_GATES: usize = 1 << 15;

/// A constant, an input's bit or a gate's output. Each kind has its own range of numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wire(pub(super) u32);

impl Wire {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);
    const FIRST_INPUT: usize = super::FIRST_INPUT_SLOT;
    const FIRST_GATE: usize = Self::FIRST_INPUT + MAX_BITS;

    pub(super) fn input(bit: usize) -> Self {
        Self((Self::FIRST_INPUT + bit) as u32)
    }

    pub fn number(self) -> u32 {
        self.0
    }

    /// The index of the gate that sets this wire, if one does.
    pub(super) fn gate(self) -> Option<usize> {
        (self.0 as usize).checked_sub(Self::FIRST_GATE)
    }
}

/// The top bit of the second wire's number marks an AND.
#[derive(Clone, Copy)]
pub struct Gate([u32; 2]);

impl Gate {
    const AND: u32 = 1 << 31;

    pub fn xor(left: Wire, right: Wire) -> Self {
        Self([left.0, right.0])
    }

    pub fn and(left: Wire, right: Wire) -> Self {
        Self([left.0, right.0 | Self::AND])
    }

    pub fn is_and(self) -> bool {
        self.0[1] & Self::AND != 0
    }

    pub fn wires(self) -> [Wire; 2] {
        [Wire(self.0[0]), Wire(self.0[1] & !Self::AND)]
    }

    pub fn to_bytes(self) -> [u8; 8] {
        (u64::from(self.0[0]) | u64::from(self.0[1]) << 32).to_le_bytes()
    }
}

#[derive(Default)]
pub struct Netlist {
    pub input_widths: Vec<u32>,
    pub input_bits: usize,
    /// In pieces of [`SEGMENT_GATES`], so that growing never copies the whole.
    pub pieces: Vec<Vec<Gate>>,
    pub gates: usize,
}

impl Netlist {
    /// The gate's output, or `None` if the netlist is full.
    pub fn push(&mut self, gate: Gate) -> Option<Wire> {
        if self.gates == MAX_GATES {
            return None;
        }
        if self.gates.is_multiple_of(SEGMENT_GATES) {
            self.pieces.push(Vec::new());
        }
        self.pieces.last_mut()?.push(gate);
        self.gates += 1;
        Some(Wire((Wire::FIRST_GATE + self.gates - 1) as u32))
    }

    pub fn wire(&self, number: u32) -> Option<Wire> {
        let exists = match Wire(number).gate() {
            Some(gate) => gate < self.gates,
            None => (number as usize) < Wire::FIRST_INPUT + self.input_bits,
        };
        exists.then_some(Wire(number))
    }
}
