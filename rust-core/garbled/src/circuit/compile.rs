//! Turns a netlist into a [`Circuit`], one segment at a time, from the last gate to the first.
//!
//! Going backwards, a wire is first met at its last use. So one pass drops the gates that no output
//! needs, and lets wires whose lives do not overlap share a slot. Within a segment, gates are sorted
//! into layers by their depth in AND gates, so that a layer's gates can be hashed together.

use quorate_threshold::transcript::{Hash, Transcript};

use super::netlist::{Gate, Netlist, Wire};
use super::{Circuit, FIRST_INPUT_SLOT, Segment, Step};

const NO_SLOT: u32 = u32::MAX;

struct Slots {
    of_gate: Vec<u32>,
    free: Vec<u32>,
    count: u32,
}

impl Slots {
    fn read(&mut self, wire: Wire) -> u32 {
        let Some(gate) = wire.gate() else {
            return wire.number();
        };
        if self.of_gate[gate] == NO_SLOT {
            self.of_gate[gate] = self.free.pop().unwrap_or_else(|| {
                self.count += 1;
                self.count - 1
            });
        }
        self.of_gate[gate]
    }

    /// Before its gate writes it, a slot is free for others.
    fn write(&mut self, gate: usize) -> u32 {
        self.free.push(self.of_gate[gate]);
        self.of_gate[gate]
    }
}

pub struct Compiler {
    netlist: Netlist,
    output_widths: Vec<u32>,
    output_wires: Vec<u32>,
    output_slots: Vec<u32>,
    slots: Slots,
    /// Last first, as are the hashes.
    segments: Vec<Segment>,
    hashes: Vec<Hash>,
}

impl Compiler {
    pub(super) fn new(netlist: Netlist, output_widths: Vec<u32>, outputs: &[Wire]) -> Self {
        let mut slots = Slots {
            of_gate: vec![NO_SLOT; netlist.gates],
            free: Vec::new(),
            count: (FIRST_INPUT_SLOT + netlist.input_bits) as u32,
        };
        Self {
            output_wires: outputs.iter().map(|wire| wire.number()).collect(),
            output_slots: outputs.iter().map(|&wire| slots.read(wire)).collect(),
            netlist,
            output_widths,
            slots,
            segments: Vec::new(),
            hashes: Vec::new(),
        }
    }

    /// Does a few milliseconds of the work. Returns false when none was left.
    pub fn advance(&mut self) -> bool {
        let Some(gates) = self.netlist.pieces.pop() else {
            return false;
        };
        self.netlist.gates -= gates.len();
        let bytes: Vec<[u8; 8]> = gates.iter().map(|gate| gate.to_bytes()).collect();
        let mut transcript = Transcript::new("quorate/garbled/gates");
        self.hashes
            .push(transcript.bytes(bytes.as_flattened()).hash());
        let segment = self.schedule(&gates, self.netlist.gates);
        self.segments.push(segment);
        true
    }

    pub fn finish(mut self) -> Circuit {
        while self.advance() {}
        self.segments.reverse();
        self.hashes.reverse();
        let hash = Transcript::new("quorate/garbled/circuit")
            .value(&self.netlist.input_widths)
            .value(&self.output_widths)
            .value(&self.output_wires)
            .value(&self.hashes)
            .hash();
        Circuit {
            hash,
            inputs: self.netlist.input_widths,
            outputs: self.output_widths,
            segments: self.segments,
            slots: self.slots.count as usize,
            output_slots: self.output_slots,
        }
    }

    /// `first` is the index of the first of these gates in the whole netlist.
    fn schedule(&mut self, gates: &[Gate], first: usize) -> Segment {
        let local = |wire: Wire| wire.gate()?.checked_sub(first);

        let later_slots = &self.slots.of_gate[first..first + gates.len()];
        let mut needed: Vec<bool> = later_slots.iter().map(|&slot| slot != NO_SLOT).collect();
        for (at, gate) in gates.iter().enumerate().rev() {
            if needed[at] {
                let sources = gate.wires().into_iter().filter_map(local);
                sources.for_each(|source| needed[source] = true);
            }
        }

        let mut segment = Segment::default();
        let mut depths = vec![0; gates.len()];
        let mut order = Vec::with_capacity(gates.len());
        for (at, gate) in gates.iter().enumerate().filter(|&(at, _)| needed[at]) {
            let [left, right] = gate
                .wires()
                .map(|wire| local(wire).map_or(0, |at| depths[at]));
            let depth = left.max(right) + usize::from(gate.is_and());
            depths[at] = depth;
            if segment.layers.len() <= depth {
                segment.layers.resize(depth + 1, [0; 2]);
            }
            segment.layers[depth][usize::from(!gate.is_and())] += 1;
            segment.and_gates += usize::from(gate.is_and());
            order.push((depth as u16, !gate.is_and(), at as u16));
        }
        order.sort_unstable();

        let steps = order.iter().rev().map(|&(.., at)| {
            let output = self.slots.write(first + usize::from(at));
            let [left, right] = gates[usize::from(at)]
                .wires()
                .map(|wire| self.slots.read(wire));
            Step {
                left,
                right,
                output,
            }
        });
        segment.steps = steps.collect();
        segment.steps.reverse();
        segment
    }
}
