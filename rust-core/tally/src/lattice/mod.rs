//! Ring-LWE with a slot in each coefficient: the paper's Algorithm 6.
//!
//! The public key is `b = a * s + e`. A ciphertext is `u = a * f + g` and `v = b * f + h + step * x`.
//! Decryption is linear in the shares of `s`, up to the rounding.
//!
//! Nothing shows that a ciphertext is well formed, and one that is not can give `s` away. So
//! holders add only what trusted authors have signed.

mod lanes;
mod ntt;
mod secret;
mod zq;

pub use secret::derive_noise;
pub use zq::Zq;

use curve25519_dalek::Scalar;
use quorate_threshold::keys::KeyId;
use quorate_threshold::transcript::Transcript;
use quorate_threshold::{Result, Rng};
use rand_core::{Rng as _, SeedableRng};

use crate::field::{Field, read_all, write_all};
use crate::mpc::Engine;
use ntt::{Multiplier, Spectrum};

pub const DEGREE: usize = 2048;
/// The plaintext modulus m, times the root of the count, is at most `2^36`.
const BUDGET_BITS: u32 = 36;
/// `m * step`. Staying below half of q makes a wrapped mask easy to tell.
const SCALED_BITS: u32 = 52;
/// Rounding reads this many bits below the step, so it is exact for noise under 7/16 of a step.
const ROUNDING_BITS: usize = 4;

/// How a tally divides the modulus between its sums and their noise.
#[derive(Clone, Copy)]
pub struct Scale {
    pub step_bits: u32,
    /// The most inputs whose sum and noise both fit.
    pub max_count: u64,
}

impl Scale {
    /// The split that takes the most inputs, up to `enough`.
    pub fn for_max(max: u32, enough: u64) -> Self {
        let with = |sum_bits: u32| {
            let by_sum = ((1u64 << sum_bits) - 2) / u64::from(max);
            let by_noise = 1u64.checked_shl(2 * (BUDGET_BITS - sum_bits));
            Self {
                step_bits: SCALED_BITS - sum_bits,
                max_count: by_sum.min(by_noise.unwrap_or(u64::MAX)).min(enough),
            }
        };
        // Of equals this takes the last, which leaves the noise the most room.
        let splits = (2..BUDGET_BITS).rev().map(with);
        splits.max_by_key(|scale| scale.max_count).expect("some")
    }
}

/// Public and uniform elements, from a key's id.
fn expand(tag: &'static str, key: &KeyId, count: usize) -> Vec<Zq> {
    let rng = &mut Rng::from_seed(Transcript::new(tag).value(key).hash());
    (0..count).map(|_| Zq::random(rng)).collect()
}

fn public_a(key: &KeyId) -> Multiplier {
    Multiplier::new(&expand("quorate/tally/lattice-a", key, DEGREE))
}

/// A centred binomial of 42 coins, whose deviation is 3.24.
fn noise(rng: &mut Rng) -> Zq {
    Zq::from(u64::from((rng.next_u64() >> 22).count_ones())) - Zq::from(21)
}

pub struct Encryptor {
    a: Multiplier,
    b: Multiplier,
    step: Zq,
}

impl Encryptor {
    pub fn new(key: &KeyId, b: &[u8], scale: Scale) -> Option<Self> {
        Some(Self {
            b: Multiplier::new(&read_all(b, DEGREE)?),
            a: public_a(key),
            step: Zq::from(1 << scale.step_bits),
        })
    }

    /// All of `u`, and as much of `v` as there are values.
    pub fn encrypt(&self, values: &[u32], rng: &mut Rng) -> Vec<u8> {
        let f = Spectrum::of(&Vec::from_iter((0..DEGREE).map(|_| noise(rng))));
        let mut ciphertext = self.a.times(&f);
        let v = self.b.times(&f).into_iter().zip(values);
        ciphertext.extend(v.map(|(mask, &value)| mask + self.step * Zq::from(u64::from(value))));
        ciphertext.iter_mut().for_each(|each| *each += noise(rng));
        write_all(&ciphertext)
    }
}

/// A sum of ciphertexts: `u`, and then `v`.
#[derive(Clone)]
pub struct Total(Vec<Zq>);

impl Total {
    pub fn new(slots: usize) -> Self {
        Self(vec![Zq::ZERO; DEGREE + slots])
    }

    pub fn add(&mut self, ciphertext: &[u8]) -> Option<()> {
        let terms = read_all::<Zq>(ciphertext, self.0.len())?;
        (self.0.iter_mut().zip(terms)).for_each(|(sum, term)| *sum += term);
        Some(())
    }

    /// Shares of the sum in each slot, from a share of the key's seed.
    pub async fn decrypt(
        &self,
        engine: &mut Engine<'_, Zq>,
        key: &KeyId,
        seed: &Scalar,
        scale: Scale,
    ) -> Result<Vec<Zq>> {
        let s = derive_noise(engine, key, seed, DEGREE).await?;
        let (u, v) = self.0.split_at(DEGREE);
        let masks = Multiplier::new(u).times(&Spectrum::of(&s));
        // Half a step first: it rounds, and keeps a zero with negative noise from wrapping to m.
        let half_step = Zq::from(1 << (scale.step_bits - 1));
        let noisy = Vec::from_iter(v.iter().zip(masks).map(|(&v, mask)| v - mask + half_step));
        let (width, shift) = (SCALED_BITS as usize, scale.step_bits as usize);
        let skipped = shift - ROUNDING_BITS;
        engine.shift_right(&noisy, width, shift, skipped).await
    }
}

/// Shares of `b`. The same seed always gives the same one.
pub async fn generate(engine: &mut Engine<'_, Zq>, key: &KeyId, seed: &Scalar) -> Result<Vec<Zq>> {
    let noise = derive_noise(engine, key, seed, 2 * DEGREE).await?;
    let (s, e) = noise.split_at(DEGREE);
    let product = public_a(key).times(&Spectrum::of(s));
    Ok(product.into_iter().zip(e).map(|(a, &e)| a + e).collect())
}

#[cfg(test)]
pub use secret::plain_noise;
