//! The exports of `quorate/garbled`.

mod circuit;
mod credentials;
mod run;

use quorate_garbled::protocol::Parties;
use quorate_threshold::Code;
use quorate_threshold::encoding::decode;

use crate::Result;

/// Three device keys, end to end.
fn parties_from(keys: &[u8]) -> Result<Parties> {
    Ok(decode(keys, Code::InvalidInput, "The list of parties")?)
}

/// Cuts items that lie end to end.
fn pieces<'a, T>(mut items: &'a [T], lengths: &[u32]) -> Result<Vec<&'a [T]>> {
    let pieces = lengths
        .iter()
        .map(|&length| items.split_off(..length as usize));
    let pieces: Option<Vec<_>> = pieces.collect();
    Ok(pieces
        .ok_or_else(|| Code::InvalidInput.because("A list is shorter than its lengths say."))?)
}
