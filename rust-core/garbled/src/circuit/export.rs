//! Writes a circuit as Bristol Fashion, with only the gates that every tool reads: XOR, AND and INV.

use std::fmt::Write;

use super::{Circuit, FIRST_INPUT_SLOT, Segment};

fn widths_line(widths: &[u32]) -> String {
    let line = widths.len().to_string();
    widths
        .iter()
        .fold(line, |line, width| format!("{line} {width}"))
}

impl Circuit {
    pub fn to_bristol(&self) -> String {
        let input_bits = self.input_bits();
        // Two gates make the constants, and one copies each output bit to the last wires.
        let gates = 2 + self.gates() + self.output_slots.len();
        let (inputs, outputs) = (widths_line(&self.inputs), widths_line(&self.outputs));
        let mut text = format!("{gates} {}\n{inputs}\n{outputs}\n\n", input_bits + gates);

        let (zero, one) = (input_bits, input_bits + 1);
        let mut next = input_bits;
        let mut write = |kind: &str, left: usize, right: Option<usize>| {
            let written = match right {
                Some(right) => writeln!(text, "2 1 {left} {right} {next} {kind}"),
                None => writeln!(text, "1 1 {left} {next} {kind}"),
            };
            written.expect("writing to a string cannot fail");
            next += 1;
            next - 1
        };
        write("XOR", 0, Some(0));
        write("INV", zero, None);

        let mut wires: Vec<usize> = [zero, one].into_iter().chain(0..input_bits).collect();
        debug_assert_eq!(wires.len(), FIRST_INPUT_SLOT + input_bits);
        wires.resize(self.slots, zero);
        for (ands, xors) in self.segments.iter().flat_map(Segment::layers) {
            for (kind, steps) in [("AND", ands), ("XOR", xors)] {
                for step in steps {
                    let (left, right) = (wires[step.left as usize], wires[step.right as usize]);
                    wires[step.output as usize] = match kind {
                        "XOR" if right == one => write("INV", left, None),
                        _ => write(kind, left, Some(right)),
                    };
                }
            }
        }
        for &slot in &self.output_slots {
            write("XOR", wires[slot as usize], Some(zero));
        }
        text
    }
}
