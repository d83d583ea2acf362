//! Reads Bristol Fashion and the older Bristol format, in pieces of any size.
//!
//! Both start with the numbers of gates and wires. Bristol Fashion then has a line for its inputs and
//! one for its outputs, where the older format has one line of three widths. Inputs take the first
//! wires and outputs the last.

use super::netlist::{Gate, Netlist, Wire};
use super::{Compiler, MAX_BITS, MAX_GATES, MAX_VALUES};
use crate::{Code, Error, Result};

const MAX_WIRES: usize = MAX_GATES + MAX_BITS;
const MAX_LINE_BYTES: usize = 1 << 20;
const MAX_TEXT_BYTES: usize = 1 << 29;
const UNSET: Wire = Wire(u32::MAX);

/// Which end of a value its first wire is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BitOrder {
    LeastFirst,
    MostFirst,
}

#[derive(Default)]
enum Expecting {
    #[default]
    Counts,
    Widths,
    /// The second line cannot be understood until the third shows which format this is.
    OutputsOrGate {
        line: usize,
        second: Vec<u32>,
    },
    Gates,
}

#[derive(Default)]
pub struct Parser {
    order: Option<BitOrder>,
    expecting: Expecting,
    /// The number of the line being read, from 1.
    line: usize,
    unfinished_line: Vec<u8>,
    after_carriage_return: bool,
    bytes_read: usize,
    numbers: Vec<u32>,
    counts_line: usize,
    declared_gates: usize,
    declared_wires: usize,
    gates_read: usize,
    output_widths: Vec<u32>,
    /// By the file's wire numbers. It grows with the gates, so a header alone costs nothing.
    wires: Vec<Wire>,
    netlist: Netlist,
}

fn fault(code: Code, line: usize, cause: impl std::fmt::Display) -> Error {
    code.because(format!("Line {line} of the circuit: {cause}."))
}

/// A word of the file, made safe to print.
fn quoted(word: &[u8]) -> String {
    let cut = if word.len() > 24 { "..." } else { "" };
    format!("\"{}{cut}\"", word[..word.len().min(24)].escape_ascii())
}

fn number(word: &[u8]) -> Option<u32> {
    word.iter().try_fold(0u32, |value, letter| {
        let digit = letter.is_ascii_digit().then(|| u32::from(letter - b'0'))?;
        Some(value.saturating_mul(10).saturating_add(digit))
    })
}

impl Parser {
    /// Without an `order`, Bristol Fashion is least significant bit first, and the older format most.
    pub fn new(order: Option<BitOrder>) -> Self {
        Self {
            order,
            line: 1,
            ..Self::default()
        }
    }

    pub fn push(&mut self, text: &[u8]) -> Result<()> {
        self.bytes_read = self.bytes_read.saturating_add(text.len());
        if self.bytes_read > MAX_TEXT_BYTES {
            return Err(self.too_large("the text is over the limit of 512 MiB"));
        }
        let is_break = |letter: &u8| matches!(letter, b'\n' | b'\r');
        for piece in text.split_inclusive(is_break) {
            let ends_pair = self.after_carriage_return && piece == b"\n";
            self.after_carriage_return = piece.ends_with(b"\r");
            if ends_pair {
                continue;
            }
            if self.unfinished_line.len() + piece.len() > MAX_LINE_BYTES {
                return Err(self.too_large("it is over the limit of 1 MiB for a line"));
            }
            if !piece.last().is_some_and(is_break) {
                self.unfinished_line.extend_from_slice(piece);
                continue;
            }
            if self.unfinished_line.is_empty() {
                self.read_line(piece)?;
            } else {
                let line = [&std::mem::take(&mut self.unfinished_line), piece].concat();
                self.read_line(&line)?;
            }
            self.line += 1;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Compiler> {
        let last = std::mem::take(&mut self.unfinished_line);
        self.read_line(&last)?;
        if !matches!(self.expecting, Expecting::Gates) {
            return Err(self.malformed("the text ends before its first gate"));
        }
        let (read, declared) = (self.gates_read, self.declared_gates);
        if read < declared {
            let cause = format!("the text ends after {read} of its {declared} gates");
            return Err(self.malformed(cause));
        }

        let first = self.declared_wires - self.output_widths.iter().sum::<u32>() as usize;
        let unset = |at| {
            let cause = format!("the outputs are the last wires, but no gate sets wire {at}");
            fault(Code::InvalidInput, self.counts_line, cause)
        };
        let outputs = (first..self.declared_wires).map(|at| self.wire(at).ok_or_else(|| unset(at)));
        let mut outputs = outputs.collect::<Result<Vec<_>>>()?;
        self.reorder(&mut outputs, &self.output_widths);
        Ok(Compiler::new(self.netlist, self.output_widths, &outputs))
    }

    fn malformed(&self, cause: impl std::fmt::Display) -> Error {
        fault(Code::InvalidInput, self.line, cause)
    }

    fn too_large(&self, cause: impl std::fmt::Display) -> Error {
        fault(Code::LimitExceeded, self.line, cause)
    }

    /// Every line is numbers, and a gate's has one word after them.
    fn read_line(&mut self, line: &[u8]) -> Result<()> {
        let mut words = line
            .split(u8::is_ascii_whitespace)
            .filter(|word| !word.is_empty());
        let mut numbers = std::mem::take(&mut self.numbers);
        numbers.clear();
        let name = words.find(|word| number(word).map(|value| numbers.push(value)).is_none());
        match (name, &self.expecting) {
            (None, _) if numbers.is_empty() => {}
            (None, _) => self.read_numbers(&numbers)?,
            (Some(name), Expecting::OutputsOrGate { .. } | Expecting::Gates)
                if name[0].is_ascii_alphabetic() =>
            {
                if let Some(extra) = words.next() {
                    let (name, extra) = (quoted(name), quoted(extra));
                    let cause =
                        format!("a gate is numbers and then a type, but {extra} follows {name}");
                    return Err(self.malformed(cause));
                }
                self.start_older_format()?;
                self.read_gate(name, &numbers)?;
            }
            (Some(word), _) => {
                return Err(self.malformed(format!("{} is not a whole number", quoted(word))));
            }
        }
        self.numbers = numbers;
        Ok(())
    }

    fn read_numbers(&mut self, numbers: &[u32]) -> Result<()> {
        self.expecting = match std::mem::take(&mut self.expecting) {
            Expecting::Counts => {
                self.read_counts(numbers)?;
                Expecting::Widths
            }
            Expecting::Widths => Expecting::OutputsOrGate {
                line: self.line,
                second: numbers.to_vec(),
            },
            Expecting::OutputsOrGate { line, second } => {
                let inputs = self.counted_widths(line, &second, "input")?;
                let outputs = self.counted_widths(self.line, numbers, "output")?;
                self.start_gates(inputs, outputs, BitOrder::LeastFirst);
                Expecting::Gates
            }
            Expecting::Gates => return Err(self.malformed("the gate has no type, such as XOR")),
        };
        Ok(())
    }

    fn read_counts(&mut self, numbers: &[u32]) -> Result<()> {
        let &[gates, wires] = numbers else {
            return Err(
                self.malformed("a circuit starts with two numbers, of its gates and its wires")
            );
        };
        (self.declared_gates, self.declared_wires) = (gates as usize, wires as usize);
        self.counts_line = self.line;
        if self.declared_gates > MAX_GATES || self.declared_wires > MAX_WIRES {
            let cause = format!("it is over the limit of {MAX_GATES} gates and {MAX_WIRES} wires");
            return Err(self.too_large(cause));
        }
        Ok(())
    }

    fn counted_widths(&self, line: usize, numbers: &[u32], what: &str) -> Result<Vec<u32>> {
        let (count, widths) = (numbers[0] as usize, &numbers[1..]);
        if count != widths.len() {
            let cause = format!(
                "it counts {count} {what}s but gives {} widths",
                widths.len()
            );
            return Err(fault(Code::InvalidInput, line, cause));
        }
        self.checked_widths(line, widths.to_vec(), what)
    }

    fn checked_widths(&self, line: usize, widths: Vec<u32>, what: &str) -> Result<Vec<u32>> {
        let bits: u64 = widths.iter().copied().map(u64::from).sum();
        let wires = self.declared_wires;
        let (code, cause) = if widths.is_empty() || widths.contains(&0) {
            (
                Code::InvalidInput,
                format!("a circuit needs an {what}, and each {what} a bit"),
            )
        } else if widths.len() > MAX_VALUES || bits > MAX_BITS as u64 {
            let cause =
                format!("it is over the limit of {MAX_VALUES} {what}s and {MAX_BITS} {what} bits");
            (Code::LimitExceeded, cause)
        } else if bits > wires as u64 {
            (
                Code::InvalidInput,
                format!("its {bits} {what} bits do not fit in the circuit's {wires} wires"),
            )
        } else {
            return Ok(widths);
        };
        Err(fault(code, line, cause))
    }

    /// Does nothing unless this gate is the third line.
    fn start_older_format(&mut self) -> Result<()> {
        let expecting = std::mem::replace(&mut self.expecting, Expecting::Gates);
        let Expecting::OutputsOrGate { line, second } = expecting else {
            return Ok(());
        };
        let &[first, second, output] = second.as_slice() else {
            return Err(self.malformed("a gate comes before the line of the outputs' widths"));
        };
        let inputs = [first, second]
            .into_iter()
            .filter(|&width| width > 0)
            .collect();
        let inputs = self.checked_widths(line, inputs, "input")?;
        let outputs = self.checked_widths(line, vec![output], "output")?;
        self.start_gates(inputs, outputs, BitOrder::MostFirst);
        Ok(())
    }

    fn start_gates(&mut self, inputs: Vec<u32>, outputs: Vec<u32>, usual_order: BitOrder) {
        self.order.get_or_insert(usual_order);
        self.netlist.input_bits = inputs.iter().sum::<u32>() as usize;
        let mut wires: Vec<Wire> = (0..self.netlist.input_bits).map(Wire::input).collect();
        self.reorder(&mut wires, &inputs);
        (self.wires, self.netlist.input_widths, self.output_widths) = (wires, inputs, outputs);
    }

    /// Between the file's order and least significant bit first.
    fn reorder(&self, mut wires: &mut [Wire], widths: &[u32]) {
        if self.order == Some(BitOrder::MostFirst) {
            for &width in widths {
                let value;
                (value, wires) = wires.split_at_mut(width as usize);
                value.reverse();
            }
        }
    }

    fn read_gate(&mut self, name: &[u8], numbers: &[u32]) -> Result<()> {
        self.gates_read += 1;
        if self.gates_read > self.declared_gates {
            let declared = self.declared_gates;
            return Err(
                self.malformed(format!("there are more gates than the {declared} declared"))
            );
        }
        match (name, numbers) {
            (b"XOR", &[2, 1, left, right, output]) => {
                self.add(Gate::xor(self.read(left)?, self.read(right)?), output)
            }
            (b"AND", &[2, 1, left, right, output]) => {
                self.add(Gate::and(self.read(left)?, self.read(right)?), output)
            }
            (b"INV" | b"NOT", &[1, 1, input, output]) => {
                self.add(Gate::xor(self.read(input)?, Wire::TRUE), output)
            }
            (b"EQW", &[1, 1, input, output]) => self.set(output, self.read(input)?),
            (b"EQ", &[1, 1, constant @ (0 | 1), output]) => self.set(output, Wire(constant)),
            (b"MAND", &[inputs, count @ (1..), ref wires @ ..])
                if u64::from(inputs) == 2 * u64::from(count)
                    && wires.len() as u64 == 3 * u64::from(count) =>
            {
                let count = count as usize;
                (0..count).try_for_each(|at| {
                    let gate = Gate::and(self.read(wires[at])?, self.read(wires[count + at])?);
                    self.add(gate, wires[2 * count + at])
                })
            }
            _ => Err(self.misshapen(name)),
        }
    }

    fn misshapen(&self, name: &[u8]) -> Error {
        let shape = match name {
            b"XOR" | b"AND" => "2 1, two input wires and an output wire",
            b"INV" | b"NOT" | b"EQW" => "1 1, an input wire and an output wire",
            b"EQ" => "1 1, the constant 0 or 1 and an output wire",
            b"MAND" => "2n n, 2n input wires and n output wires",
            _ => {
                let known = "XOR, AND, INV, NOT, EQ, EQW or MAND";
                return self.malformed(format!("{} is not a type of gate: {known}", quoted(name)));
            }
        };
        self.malformed(format!("{} must come after {shape}", quoted(name)))
    }

    fn wire(&self, at: usize) -> Option<Wire> {
        self.wires.get(at).copied().filter(|&wire| wire != UNSET)
    }

    fn in_range(&self, number: u32) -> Result<usize> {
        if number as usize >= self.declared_wires {
            let last = self.declared_wires - 1;
            return Err(self.malformed(format!(
                "it names a wire beyond {last}, the last one declared"
            )));
        }
        Ok(number as usize)
    }

    fn read(&self, number: u32) -> Result<Wire> {
        let wire = self.wire(self.in_range(number)?);
        wire.ok_or_else(|| self.malformed(format!("wire {number} is read before any gate sets it")))
    }

    fn set(&mut self, number: u32, wire: Wire) -> Result<()> {
        let at = self.in_range(number)?;
        if self.wire(at).is_some() {
            return Err(
                self.malformed(format!("wire {number} is an input or has been set already"))
            );
        }
        if at >= self.wires.len() {
            self.wires.resize(at + 1, UNSET);
        }
        self.wires[at] = wire;
        Ok(())
    }

    fn add(&mut self, gate: Gate, output: u32) -> Result<()> {
        match self.netlist.push(gate) {
            Some(wire) => self.set(output, wire),
            None => Err(self.too_large(format!("it is over the limit of {MAX_GATES} gates"))),
        }
    }
}
