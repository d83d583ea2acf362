//! Keyed BLAKE3 on many short inputs, where setting up a hasher costs as much as the hash.

use blake3::platform::{Platform, words_from_le_bytes_32};
use blake3::{BLOCK_LEN, IncrementCounter};
use zeroize::Zeroizing;

use crate::transcript::Hash;

// The flags of BLAKE3's specification, for a keyed input of one block or less.
const CHUNK_START: u8 = 1;
const CHUNK_END_AND_ROOT: u8 = 2 | 8;
const KEYED_HASH: u8 = 16;

const AT_ONCE: usize = 16;

/// Gives `take` the place and the `blake3::keyed_hash` of each input. Inputs of exactly one block
/// go four at a time, in SIMD lanes.
pub fn hash_each(key: &[u8; 32], inputs: &[impl AsRef<[u8]>], mut take: impl FnMut(usize, &Hash)) {
    let words = Zeroizing::new(words_from_le_bytes_32(key));
    let mut hashes = Zeroizing::new([Hash::default(); AT_ONCE]);
    for (first, inputs) in (0..).step_by(AT_ONCE).zip(inputs.chunks(AT_ONCE)) {
        if inputs.iter().all(|input| input.as_ref().len() == BLOCK_LEN) {
            let blocks: [&[u8; BLOCK_LEN]; AT_ONCE] = std::array::from_fn(|at| {
                let input = inputs.get(at).unwrap_or(&inputs[0]);
                input.as_ref().try_into().expect("checked above")
            });
            Platform::detect().hash_many(
                &blocks[..inputs.len()],
                &words,
                0,
                IncrementCounter::No,
                KEYED_HASH,
                CHUNK_START,
                CHUNK_END_AND_ROOT,
                hashes.as_flattened_mut(),
            );
        } else {
            for (hash, input) in hashes.iter_mut().zip(inputs) {
                *hash = blake3::keyed_hash(key, input.as_ref()).into();
            }
        }
        for (at, hash) in (first..).zip(&hashes[..inputs.len()]) {
            take(at, hash);
        }
    }
}

/// Appends `bytes`, XORed with the extendable output of the empty input under `key`.
pub fn append_masked(key: &[u8; 32], bytes: &[u8], output: &mut Vec<u8>) {
    const FLAGS: u8 = KEYED_HASH | CHUNK_START | CHUNK_END_AND_ROOT;
    let words = words_from_le_bytes_32(key);
    for (counter, bytes) in (0..).zip(bytes.chunks(BLOCK_LEN)) {
        let stream = Platform::detect().compress_xof(&words, &[0; BLOCK_LEN], 0, counter, FLAGS);
        output.extend(bytes.iter().zip(&stream).map(|(byte, mask)| byte ^ mask));
    }
}

/// `blake3::platform` is not a documented part of the library.
#[cfg(test)]
mod tests {
    use super::*;

    const KEY: [u8; 32] = *b"a key whose words are all unlike";

    #[test]
    fn hashing_in_lanes_equals_hashing_each() {
        let length = |number| if number == 20 { 63 } else { 64 };
        let inputs: Vec<_> = (0..37).map(|number| vec![number; length(number)]).collect();
        let mut hashes = Vec::new();
        hash_each(&KEY, &inputs, |at, hash| hashes.push((at, *hash)));
        let each = inputs.iter().map(|it| blake3::keyed_hash(&KEY, it).into());
        assert_eq!(hashes, Vec::from_iter(each.enumerate()));
    }

    #[test]
    fn the_keystream_is_the_extendable_output() {
        for length in [0, 1, 64, 65, 2000] {
            let (mut ours, mut theirs) = (Vec::new(), vec![0; length]);
            append_masked(&KEY, &theirs, &mut ours);
            let mut reader = blake3::Hasher::new_keyed(&KEY).finalize_xof();
            reader.fill(&mut theirs);
            assert_eq!(ours, theirs);
        }
    }
}
