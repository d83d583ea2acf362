//! What the harnesses of every crate have in common.

use std::collections::BTreeSet;
use std::panic::catch_unwind;

use borsh::{BorshDeserialize, BorshSerialize};
use rand_core::{Rng as _, SeedableRng};

use crate::Rng;
use crate::encoding::encode;

/// A family of formats. The first byte of an input picks one of them.
pub struct Target {
    /// Valid inputs, made by the code under test.
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// `None` if the input was refused. No seed may be, which shows that the harness reaches the end.
    pub run: fn(&[u8]) -> Option<()>,
    /// Each parser's name, and the first bytes that lead to it. Empty if there is only one.
    pub parsers: &'static [(&'static str, &'static [u8])],
}

/// The same on every run, so that a finding repeats.
pub fn fixed_rng() -> Rng {
    Rng::seed_from_u64(0)
}

/// An input: some fields, of which the first picks the format, and then the bytes to parse.
pub fn tagged(fields: impl BorshSerialize, body: &[u8]) -> Vec<u8> {
    [&encode(&fields), body].concat()
}

/// Takes fields off the front of an input.
pub fn take<T: BorshDeserialize>(input: &mut &[u8]) -> Option<T> {
    T::deserialize(input).ok()
}

/// Any number picks one.
pub fn pick<T>(items: &[T], number: impl Into<usize>) -> &T {
    &items[number.into() % items.len()]
}

/// Decodes all of `bytes`, and checks that they are the value's one encoding.
pub fn canonical<T: BorshSerialize + BorshDeserialize>(bytes: &[u8]) -> Option<T> {
    let value = borsh::from_slice(bytes).ok()?;
    assert_eq!(encode(&value), bytes, "a value has a second encoding");
    Some(value)
}

/// Checks the limit on the list that follows `start` in a `T`. The list is cut off after its length,
/// so only a check of the length can find it too long.
#[track_caller]
pub fn assert_list_limit<T: BorshDeserialize>(start: impl BorshSerialize, most: u32) {
    let is_too_long = |length: u32| {
        let decoded = borsh::from_slice::<T>(&encode(&(&start, length)));
        decoded.is_err_and(|error| error.to_string().contains("too long"))
    };
    assert_eq!([most, most + 1].map(is_too_long), [false, true]);
}

/// An input for [`spliced`] that leaves the message as it is. A long one stays mostly out of the corpus.
pub fn unchanged(message: &[u8]) -> Vec<u8> {
    let start = &message[..message.len().min(512)];
    tagged((0u32, start.len() as u32), start)
}

/// The message with a part replaced: the input is where that starts, its length, and the new bytes.
pub fn spliced(message: &[u8], mut input: &[u8]) -> Option<Vec<u8>> {
    let (start, length): (u32, u32) = take(&mut input)?;
    let (before, rest) = message.split_at_checked(start as usize)?;
    let after = rest.get(length as usize..).unwrap_or_default();
    Some([before, input, after].concat())
}

impl Target {
    /// Runs every seed, and then `rounds` damaged ones. PROPTEST_RNG_SEED picks the damage.
    pub fn mutate_and_run(&self, rounds: usize) {
        let seed = std::env::var("PROPTEST_RNG_SEED").map_or(0, |seed| seed.parse().unwrap());
        let mut rng = Rng::seed_from_u64(seed);
        let seeds = (self.seeds)();
        for (number, seed) in seeds.iter().enumerate() {
            assert!((self.run)(seed).is_some(), "seed {number} was refused");
        }
        let named = self.parsers.iter().flat_map(|(_, tags)| *tags);
        let seeded = seeds.iter().map(|seed| &seed[0]);
        assert!(
            self.parsers.is_empty() || BTreeSet::from_iter(named) == BTreeSet::from_iter(seeded),
            "every format needs a name and a seed"
        );
        for seed in seeds.iter().cycle().take(rounds) {
            let input = mutated(seed, &mut rng);
            let outcome = catch_unwind(|| (self.run)(&input));
            assert!(outcome.is_ok(), "the input was {input:02x?}");
        }
    }
}

fn mutated(seed: &[u8], rng: &mut Rng) -> Vec<u8> {
    const EDGES: [u32; 6] = [0, 1, 256, 1 << 16, 1 << 31, u32::MAX];
    let mut below = |bound: usize| rng.next_u32() as usize % bound;
    let mut bytes = seed.to_vec();
    for _ in 0..=below(2) {
        // Counts and tags mostly come early, so early places are likelier.
        let reach = 1 + below(bytes.len());
        let at = below(reach);
        let end = bytes.len().min(at + 4);
        match below(6) {
            0 => bytes[at] ^= 1 << below(8),
            1 => bytes[at] = bytes[at].wrapping_add([1, u8::MAX][below(2)]),
            2 => bytes[at..end].copy_from_slice(&EDGES[below(6)].to_le_bytes()[..end - at]),
            3 => bytes.truncate(reach),
            4 => bytes.insert(reach, below(256) as u8),
            _ => bytes.extend_from_within(at..reach),
        }
    }
    bytes
}

/// A test for each target, with so many damaged inputs.
#[macro_export]
macro_rules! mutation_tests {
    ($($name:ident: $target:ident * $rounds:literal,)+) => {$(
        #[test]
        fn $name() {
            $target.mutate_and_run($rounds);
        }
    )+};
}
