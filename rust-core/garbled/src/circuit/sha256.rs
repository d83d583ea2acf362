//! SHA-256 (FIPS 180-4) as a circuit.

use quorate_threshold::ensure;

use super::{Builder, Wire, Word};
use crate::Result;

const BLOCK_BITS: usize = 512;

/// The standard's constants: 32 fractional bits of this root of each of the first primes.
fn root_fractions(degree: u32) -> impl Iterator<Item = Word> {
    let is_prime = |number: &u128| (2..*number).all(|factor| !number.is_multiple_of(factor));
    (2..).filter(is_prime).map(move |prime| {
        let root = (0..36).rev().fold(0u128, |root, bit| {
            let tried = root | 1 << bit;
            if tried.pow(degree) <= prime << (32 * degree) {
                tried
            } else {
                root
            }
        });
        (0..32).map(|bit| Wire((root >> bit & 1) as u32)).collect()
    })
}

/// The 32-bit words of a value, most significant first, as the standard numbers them.
fn split(value: &[Wire]) -> Vec<Word> {
    value.rchunks(32).map(<[Wire]>::to_vec).collect()
}

fn join(words: Vec<Word>) -> Word {
    words.into_iter().rev().flatten().collect()
}

fn rotated(word: &[Wire], by: usize) -> Word {
    [&word[by..], &word[..by]].concat()
}

fn shifted(word: &[Wire], by: usize) -> Word {
    [&word[by..], &vec![Wire::FALSE; by]].concat()
}

impl Builder {
    /// The digest of a message of whole bytes, padding included.
    pub fn sha256(&mut self, message: &[Wire]) -> Result<Word> {
        let length = message.len();
        ensure!(
            length.is_multiple_of(8),
            InvalidInput,
            "SHA-256 takes whole bytes, not {length} bits."
        );
        let mut padded: Word = (0..64)
            .map(|bit| Wire((length as u64 >> bit & 1) as u32))
            .collect();
        padded.resize(
            (length + 65).next_multiple_of(BLOCK_BITS) - length - 1,
            Wire::FALSE,
        );
        padded.push(Wire::TRUE);
        padded.extend_from_slice(message);

        let initial = join(root_fractions(2).take(8).collect());
        let mut blocks = padded.rchunks(BLOCK_BITS);
        blocks.try_fold(initial, |state, block| self.sha256_compress(block, &state))
    }

    /// The next chaining state, after one block.
    pub fn sha256_compress(&mut self, block: &[Wire], state: &[Wire]) -> Result<Word> {
        self.require_room()?;
        ensure!(
            block.len() == BLOCK_BITS && state.len() == 256,
            InvalidInput,
            "SHA-256 compresses a block of 512 bits and a state of 256."
        );
        let mut schedule = split(block);
        for at in 16..64 {
            let (early, late) = (&schedule[at - 15], &schedule[at - 2]);
            let early = self.xor_all([rotated(early, 7), rotated(early, 18), shifted(early, 3)])?;
            let late = self.xor_all([rotated(late, 17), rotated(late, 19), shifted(late, 10)])?;
            let word = self.add_all(&schedule[at - 16], &[&early, &schedule[at - 7], &late])?;
            schedule.push(word);
        }

        let before = split(state);
        let mut working = before.clone();
        for (word, constant) in schedule.iter().zip(root_fractions(3)) {
            let [a, b, c, d, e, f, g, h] = std::array::from_fn(|at| &working[at]);
            let e_sigma = self.xor_all([6, 11, 25].map(|by| rotated(e, by)))?;
            let difference = self.xor(f, g)?;
            let change = self.and(e, &difference)?;
            let choice = self.xor(g, &change)?;
            let first = self.add_all(&constant, &[word, h, &e_sigma, &choice])?;
            let a_sigma = self.xor_all([2, 13, 22].map(|by| rotated(a, by)))?;
            let majority: Word = (0..32)
                .map(|at| self.majority(a[at], b[at], c[at]))
                .collect();
            (working[3], working[7]) = (
                self.add(d, &first)?,
                self.add_all(&first, &[&a_sigma, &majority])?,
            );
            working.rotate_right(1);
        }
        let sums = before
            .iter()
            .zip(&working)
            .map(|(old, new)| self.add(old, new));
        Ok(join(sums.collect::<Result<_>>()?))
    }

    fn xor_all(&mut self, [first, second, third]: [Word; 3]) -> Result<Word> {
        let pair = self.xor(&first, &second)?;
        self.xor(&pair, &third)
    }

    fn add_all(&mut self, first: &[Wire], others: &[&[Wire]]) -> Result<Word> {
        others
            .iter()
            .try_fold(first.to_vec(), |sum, word| self.add(&sum, word))
    }
}
