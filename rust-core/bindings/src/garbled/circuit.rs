use std::rc::Rc;

use quorate_garbled::circuit::{self, BitOrder, Wire, Word};
use quorate_threshold::Code;
use wasm_bindgen::prelude::*;

use super::pieces;
use crate::Result;

#[wasm_bindgen(js_name = maxBits)]
pub fn max_bits() -> usize {
    circuit::MAX_BITS
}

#[wasm_bindgen]
pub struct Parser(circuit::Parser);

#[wasm_bindgen]
impl Parser {
    #[wasm_bindgen(constructor)]
    pub fn new(most_significant_first: Option<bool>) -> Self {
        let order = |most_first| {
            if most_first {
                BitOrder::MostFirst
            } else {
                BitOrder::LeastFirst
            }
        };
        Self(circuit::Parser::new(most_significant_first.map(order)))
    }

    pub fn push(&mut self, text: &[u8]) -> Result<()> {
        Ok(self.0.push(text)?)
    }

    /// Consumes the parser, even if it throws.
    pub fn finish(self) -> Result<Compiler> {
        Ok(Compiler(self.0.finish()?))
    }
}

fn numbers(word: Word) -> Vec<u32> {
    word.into_iter().map(Wire::number).collect()
}

/// Words cross as wire numbers, least significant first. Wire 0 is false.
#[wasm_bindgen]
#[derive(Default)]
pub struct Builder(circuit::Builder);

#[wasm_bindgen]
impl Builder {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    pub fn input(&mut self, width: usize) -> Result<Vec<u32>> {
        Ok(numbers(self.0.input(width)?))
    }

    pub fn constant(value: &[u8], width: usize) -> Result<Vec<u32>> {
        Ok(numbers(circuit::Builder::constant(value, width)?))
    }

    pub fn apply(&mut self, operation: &str, operands: &[u32], widths: &[u32]) -> Result<Vec<u32>> {
        let builder = &mut self.0;
        let operands = builder.word(operands)?;
        let word = match (operation, &pieces(&operands, widths)?[..]) {
            ("not", [word]) => builder.not(word),
            ("xor", [left, right]) => builder.xor(left, right)?,
            ("and", [left, right]) => builder.and(left, right)?,
            ("or", [left, right]) => builder.or(left, right)?,
            ("add", [left, right]) => builder.add(left, right)?,
            ("subtract", [left, right]) => builder.subtract(left, right)?,
            ("multiply", [left, right]) => builder.multiply(left, right)?,
            ("equal", [left, right]) => vec![builder.equal(left, right)?],
            ("lessThan", [left, right]) => vec![builder.less_than(left, right)?],
            ("select", [[condition], if_true, if_false]) => {
                builder.select(*condition, if_true, if_false)?
            }
            ("aes", [key, block]) => builder.aes(key, [block])?.concat(),
            ("sha256", [message]) => builder.sha256(message)?,
            ("sha256Compress", [block, state]) => builder.sha256_compress(block, state)?,
            _ => Err(Code::InvalidInput
                .because(format!("{operation} does not take words of those widths.")))?,
        };
        builder.require_room()?;
        Ok(numbers(word))
    }

    /// Consumes the builder, even if it throws.
    pub fn finish(self, outputs: &[u32], widths: &[u32]) -> Result<Compiler> {
        let outputs = self.0.word(outputs)?;
        let outputs: Vec<Word> = pieces(&outputs, widths)?
            .into_iter()
            .map(Word::from)
            .collect();
        Ok(Compiler(self.0.finish(&outputs)?))
    }
}

#[wasm_bindgen]
pub struct Compiler(circuit::Compiler);

#[wasm_bindgen]
impl Compiler {
    pub fn advance(&mut self) -> bool {
        self.0.advance()
    }

    /// Consumes the compiler.
    pub fn finish(self) -> Circuit {
        Circuit(Rc::new(self.0.finish()))
    }
}

#[wasm_bindgen]
pub struct Circuit(pub(super) Rc<circuit::Circuit>);

#[wasm_bindgen]
impl Circuit {
    pub fn hash(&self) -> Vec<u8> {
        self.0.hash().to_vec()
    }

    pub fn inputs(&self) -> Vec<u32> {
        self.0.input_widths().to_vec()
    }

    pub fn outputs(&self) -> Vec<u32> {
        self.0.output_widths().to_vec()
    }

    pub fn gates(&self) -> usize {
        self.0.gates()
    }

    #[wasm_bindgen(js_name = andGates)]
    pub fn and_gates(&self) -> usize {
        self.0.and_gates()
    }

    /// The outputs, end to end.
    pub fn evaluate(&self, inputs: &[u8], lengths: &[u32]) -> Result<Vec<u8>> {
        let inputs: Vec<_> = pieces(inputs, lengths)?
            .iter()
            .map(|value| value.to_vec().into())
            .collect();
        Ok(self
            .0
            .evaluate(&inputs)?
            .iter()
            .flat_map(|value| value.iter().copied())
            .collect())
    }

    #[wasm_bindgen(js_name = toBristol)]
    pub fn to_bristol(&self) -> String {
        self.0.to_bristol()
    }
}
