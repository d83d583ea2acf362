//! The text of a circuit. The first byte picks the bit order and the size of the pieces.

use quorate_threshold::fuzzing::{Target, tagged};

use crate::Result;
use crate::circuit::{BitOrder, Circuit, Parser, Value};

pub const BRISTOL: Target = Target {
    seeds,
    run,
    parsers: &[],
};

pub const FASHION: &str = "6 11\n2 2 2\n1 4\n\n2 1 1 3 4 XOR\n4 2 0 1 2 3 5 6 MAND\n1 1 5 7 EQW\n1 1 4 8 INV\n1 1 1 9 EQ\n1 1 1 10 EQW\n";
const OLDER: &str = "3 7\r\n2 2 2\r\n\r\n2 1 0 2 4 AND\r\n2 1 1 3 5 XOR\r\n1 1 4 6 NOT";

fn seeds() -> Vec<Vec<u8>> {
    let written = parse(FASHION.as_bytes(), usize::MAX, None).unwrap();
    let texts = [FASHION, OLDER, &written.to_bristol()];
    let seeds = (0u8..).zip(texts);
    seeds.map(|(tag, it)| tagged(tag, it.as_bytes())).collect()
}

pub fn parse(text: &[u8], piece: usize, order: Option<BitOrder>) -> Result<Circuit> {
    let mut parser = Parser::new(order);
    text.chunks(piece).try_for_each(|it| parser.push(it))?;
    Ok(parser.finish()?.finish())
}

fn run(input: &[u8]) -> Option<()> {
    let (tag, text) = input.split_first()?;
    let order = [None, Some(BitOrder::LeastFirst), Some(BitOrder::MostFirst)][*tag as usize % 3];
    let whole = parse(text, usize::MAX, order);
    let in_pieces = parse(text, 1 + *tag as usize / 3, order);
    assert_eq!(
        whole.as_ref().map(Circuit::hash),
        in_pieces.as_ref().map(Circuit::hash)
    );
    let circuit = whole.ok()?;

    // A text has many spellings, so what must survive writing it again is its function.
    let again = parse(circuit.to_bristol().as_bytes(), usize::MAX, None).unwrap();
    let mut noise = text.iter().copied().cycle();
    let values = circuit.input_widths().iter().map(|&width| {
        let mut value: Vec<u8> = noise.by_ref().take(width.div_ceil(8) as usize).collect();
        value[0] &= u8::MAX >> (width.wrapping_neg() % 8);
        Value::new(value)
    });
    let values: Vec<Value> = values.collect();
    assert_eq!(
        circuit.evaluate(&values).unwrap(),
        again.evaluate(&values).unwrap()
    );
    Some(())
}
