//! DiSE's Figure 7: a key for each set of n - t + 1 parties, and the XOR of a PRF under all of them.
//! Any t parties have every key. Each key is used by one of them, so an answer is 32 bytes an input.

use rand_core::Rng as _;
use zeroize::Zeroizing;

use super::party::Seat;
use super::{Dprf, Input, keyed};
use crate::transcript::Hash;
use crate::{Result, Rng, ensure, xor};

pub const MAX_KEYS: u64 = 1 << 16;
const MAX_PARTIES: u8 = 32;

type Key = [u8; 32];

fn bit(index: u8) -> u64 {
    1 << (index - 1)
}

/// The sets of n - t + 1 parties, as bit masks in rising order.
fn sets(threshold: u8, size: u8) -> Result<impl Iterator<Item = u64>> {
    ensure!(
        size <= MAX_PARTIES,
        LimitExceeded,
        "The symmetric function has at most {MAX_PARTIES} parties."
    );
    let count = (1..u64::from(threshold)).fold(1, |count, k| count * (u64::from(size) + 1 - k) / k);
    ensure!(
        count <= MAX_KEYS,
        LimitExceeded,
        "The symmetric function has at most {MAX_KEYS} keys, and {threshold} of {size} needs {count}."
    );
    // Gosper's step to the next number with as many bits set.
    let next = |&set: &u64| {
        let carried = set + (1 << set.trailing_zeros());
        Some(carried | (set ^ carried) >> (set.trailing_zeros() + 2))
    };
    Ok(std::iter::successors(Some((1 << (size - threshold + 1)) - 1), next).take(count as usize))
}

pub struct Replicated {
    index: u8,
    /// This party's sets, each with its number among all sets.
    sets: Vec<(u64, u32)>,
    keys: Zeroizing<Vec<Key>>,
}

impl Replicated {
    pub fn deal(threshold: u8, size: u8, rng: &mut Rng) -> Result<Vec<Vec<u8>>> {
        let mut secrets = vec![Vec::new(); size.into()];
        for set in sets(threshold, size)? {
            let mut key = Zeroizing::new(Key::default());
            rng.fill_bytes(key.as_mut());
            let holders = (1..=size)
                .zip(&mut secrets)
                .filter(|(index, _)| set & bit(*index) != 0);
            holders.for_each(|(_, secret)| secret.extend(*key));
        }
        Ok(secrets)
    }

    pub fn load(seat: Seat, secret: &[u8]) -> Option<Self> {
        let all = sets(seat.threshold, seat.size).ok()?.zip(0..);
        let sets: Vec<_> = all.filter(|(set, _)| set & bit(seat.index) != 0).collect();
        let keys = Zeroizing::new(secret.as_chunks().0.to_vec());
        (secret.len() == 32 * sets.len()).then_some(Self {
            index: seat.index,
            sets,
            keys,
        })
    }

    /// XORs in the PRF under each key that falls to this party. Its holders in the quorum take turns.
    fn add_own_part(&self, inputs: &[Input], quorum: &[u8], sums: &mut [Hash]) {
        let present: u64 = quorum.iter().map(|&index| bit(index)).sum();
        for (&(set, number), key) in self.sets.iter().zip(self.keys.iter()) {
            let holders = set & present;
            if (holders & (bit(self.index) - 1)).count_ones() == number % holders.count_ones() {
                keyed::hash_each(key, inputs, |at, value| xor(&mut sums[at], value));
            }
        }
    }
}

impl Dprf for Replicated {
    fn stride(&self, _: &[u8]) -> (usize, f64) {
        (
            (65_536 / self.keys.len()).clamp(4, 1024),
            0.03 * self.keys.len() as f64,
        )
    }

    fn answer_size(&self, count: usize) -> usize {
        32 * count
    }

    fn answer(&self, inputs: &[Input], quorum: &[u8], _: &mut Rng) -> Vec<u8> {
        let mut answer = vec![Hash::default(); inputs.len()];
        self.add_own_part(inputs, quorum, &mut answer);
        answer.into_flattened()
    }

    fn combine(
        &self,
        inputs: &[Input],
        quorum: &[u8],
        answers: &[(u8, &[u8])],
        outputs: &mut [Hash],
    ) -> std::result::Result<(), u8> {
        outputs.fill(Hash::default());
        self.add_own_part(inputs, quorum, outputs);
        let sums = outputs.as_flattened_mut();
        answers.iter().for_each(|(_, answer)| xor(sums, answer));
        Ok(())
    }
}
