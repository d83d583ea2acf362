//! Random bits, and the comparison and division that are built from them.

use quorate_threshold::Result;

use super::{Engine, cheated, unlucky};
use crate::field::{Field, from_bits};

/// How much wider than its value a mask is, where the field has room.
const SPARE_BITS: usize = 48;

/// What a stretch of bits says about a public number and a shared one.
#[derive(Clone, Copy)]
struct Verdict<F> {
    less: F,
    equal: F,
}

/// The question whether a public number is less than one whose bits are shared.
pub struct Comparison<F>(Vec<Verdict<F>>);

impl<F: Field> Comparison<F> {
    /// `public` gives the bit at each position of `shared`, which starts with the lowest.
    pub fn new(public: impl Fn(usize) -> bool, shared: &[F]) -> Self {
        let verdict = |(position, &bit): (usize, &F)| {
            let (less, equal) = match public(position) {
                true => (F::ZERO, bit),
                false => (bit, F::ONE - bit),
            };
            Verdict { less, equal }
        };
        Self(shared.iter().enumerate().map(verdict).collect())
    }
}

impl<F: Field> Engine<'_, F> {
    /// The sign of a random value, relative to a public root of its square, is a bit that nobody knows.
    pub async fn random_bits(&mut self, count: usize) -> Result<Vec<F>> {
        let mut values = self.random(count).await?;
        let squares = self.multiply(values.iter().map(|&a| (a, a))).await?;
        let squares = self.open(&squares).await?;
        let half = F::from(2).inverse_vartime();
        for (value, square) in values.iter_mut().zip(squares) {
            let inverse_root = square.inverse_root_vartime().ok_or_else(unlucky)?;
            *value = (*value * inverse_root + F::ONE) * half;
            self.party.jobs.spend(F::ROOT_COST).await;
        }
        Ok(values)
    }

    /// A shared bit for each comparison. Every round halves the stretches.
    pub async fn compare(&mut self, mut comparisons: Vec<Comparison<F>>) -> Result<Vec<F>> {
        while comparisons.iter().any(|each| each.0.len() > 1) {
            let mut factors = Vec::new();
            for Comparison(verdicts) in &comparisons {
                for (position, [low, high]) in verdicts.as_chunks().0.iter().enumerate() {
                    factors.push((high.equal, low.less));
                    // Nothing lies below the lowest stretch, so its equality is never read.
                    factors.extend((position > 0).then_some((high.equal, low.equal)));
                }
            }
            let mut products = self.multiply(factors).await?.into_iter();
            let mut next = || products.next().expect("one for each pair of factors");
            for Comparison(verdicts) in &mut comparisons {
                let (pairs, odd) = verdicts.as_chunks();
                let merge = |(position, [_, high]): (usize, &[Verdict<F>; 2])| Verdict {
                    less: high.less + next(),
                    equal: if position > 0 { next() } else { F::ZERO },
                };
                let merged = pairs.iter().enumerate().map(merge);
                *verdicts = merged.chain(odd.iter().copied()).collect();
            }
        }
        let less = |each: &Comparison<F>| each.0.first().map_or(F::ZERO, |all| all.less);
        Ok(comparisons.iter().map(less).collect())
    }

    /// Divides by `2^shift` and rounds down, exactly.
    ///
    /// Values are below `2^width`, and in a tight field also below half the modulus. The lowest
    /// `skipped` bits are not compared, so each value must be `2^skipped` or more away from a
    /// multiple of `2^shift`, unless `skipped` is 0.
    pub async fn shift_right(
        &mut self,
        values: &[F],
        width: usize,
        shift: usize,
        skipped: usize,
    ) -> Result<Vec<F>> {
        let mask_width = F::TIGHT_MODULUS.map_or(width + SPARE_BITS, |q| q.bit_width() as usize);
        let bits = self.random_bits(values.len() * mask_width).await?;
        let masks = Vec::from_iter(bits.chunks(mask_width));
        if let Some(modulus) = F::TIGHT_MODULUS {
            self.require_below(&masks, modulus - 1).await?;
        }
        let masked = values.iter().zip(&masks).map(|(&x, r)| x + from_bits(r));
        let opened = self.open(&Vec::from_iter(masked)).await?;
        let sums = opened.iter().map(|sum| sum.integer_vartime());
        let mut sums: Vec<u128> =
            Option::from_iter(sums).ok_or_else(|| cheated("a value is too large"))?;

        // A value is small, so a sum has wrapped just when its top bit is clear and its mask's is
        // set. Work out the quotient for both cases, and let the mask's top bit choose.
        if let Some(modulus) = F::TIGHT_MODULUS {
            let unwrap = |&sum: &u128| match sum >> (mask_width - 1) {
                0 => sum + u128::from(modulus),
                _ => sum,
            };
            sums.extend(Vec::from_iter(sums.iter().map(unwrap)));
        }
        let cases = || sums.iter().zip(masks.iter().cycle());
        let borrows = cases().map(|(sum, mask)| {
            Comparison::new(|bit| sum >> (skipped + bit) & 1 == 1, &mask[skipped..shift])
        });
        let borrows = self.compare(borrows.collect()).await?;
        let quotients = cases().zip(borrows).map(|((sum, mask), borrow)| {
            F::from_wide(sum >> shift) - from_bits(&mask[shift..]) - borrow
        });
        let mut quotients = Vec::from_iter(quotients);
        let if_wrapped = quotients.split_off(values.len());
        let choices = (if_wrapped.iter().zip(&quotients).zip(&masks))
            .map(|((&wrapped, &plain), mask)| (mask[mask_width - 1], wrapped - plain));
        let corrections = self.multiply(Vec::from_iter(choices)).await?;
        for (quotient, correction) in quotients.iter_mut().zip(corrections) {
            *quotient += correction;
        }
        Ok(quotients)
    }

    /// Fails unless every mask is below `bound`, which is a run of ones, some bits, and then zeros.
    ///
    /// That leaves a mask uniform, so it hides its value with no spare bits. A mask is too large
    /// if it has the whole run and its middle is not below the bound's.
    pub(crate) async fn require_below(&mut self, masks: &[&[F]], bound: u64) -> Result<()> {
        let start = bound.trailing_zeros() as usize;
        let end = (bound.bit_width() - (bound << bound.leading_zeros()).leading_ones()) as usize;
        let largest_middle = (bound >> start) - 1;
        let middles = masks
            .iter()
            .map(|mask| Comparison::new(|bit| largest_middle >> bit & 1 == 1, &mask[start..end]));
        let is_high = self.compare(middles.collect()).await?;
        let reasons_to_keep = masks.iter().zip(is_high).map(|(mask, is_high)| {
            let gaps: F = mask[end..].iter().map(|&bit| F::ONE - bit).sum();
            gaps + F::ONE - is_high
        });
        let blinds = self.random(masks.len()).await?;
        let blinded = self.multiply(reasons_to_keep.zip(blinds)).await?;
        match self.open(&blinded).await?.contains(&F::ZERO) {
            true => Err(unlucky()),
            false => Ok(()),
        }
    }
}
