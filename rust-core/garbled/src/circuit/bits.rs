//! Between integers, single bits and packed bits, with no branch on a bit.

use quorate_threshold::ensure;
use zeroize::Zeroizing;

use super::Value;
use crate::Result;

/// One bit a byte, least significant first.
pub type Bits = Zeroizing<Vec<u8>>;

/// `what` names the value in the error.
pub fn from_value(value: &[u8], width: usize, what: &str) -> Result<Bits> {
    let (expected, given) = (width.div_ceil(8), value.len());
    ensure!(
        given == expected,
        InvalidInput,
        "{what} has {width} bits, so it must be {expected} bytes long, not {given}."
    );
    ensure!(
        width.is_multiple_of(8) || value[0] >> (width % 8) == 0,
        InvalidInput,
        "{what} does not fit in {width} bits."
    );
    let bit = |at: usize| value[given - 1 - at / 8] >> (at % 8) & 1;
    Ok(Zeroizing::new((0..width).map(bit).collect()))
}

/// Takes the next `width` bits.
pub(crate) fn to_value(bits: &mut impl Iterator<Item = u8>, width: usize) -> Value {
    let mut value = pack(bits, width);
    value.reverse();
    value
}

/// Takes the next `count` bits. Bit `i` goes in byte `i / 8`, at weight `2^(i % 8)`.
pub(crate) fn pack(bits: impl Iterator<Item = u8>, count: usize) -> Zeroizing<Vec<u8>> {
    let mut packed = Zeroizing::new(vec![0; count.div_ceil(8)]);
    for (at, bit) in bits.take(count).enumerate() {
        packed[at / 8] |= bit << (at % 8);
    }
    packed
}

pub(crate) fn unpack(packed: &[u8], count: usize) -> impl Iterator<Item = u8> {
    (0..count).map(|at| packed[at / 8] >> (at % 8) & 1)
}
