//! Where shares are taken, and dealing many of them at once.

use ff::{Field, PrimeField};
use quorate_curve::Scalar;
use zeroize::Zeroizing;

use super::polynomial::Transforms;
use crate::Rng;
use crate::jobs::Jobs;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    /// Share i is the polynomial's value at i.
    Integers,
    /// Share i is its value at w^(i - 1), where w = 7^((r - 1) / 2^log_order).
    Roots { log_order: u32 },
}

impl Domain {
    /// The roots of the least order that has room for `size` shares.
    pub fn roots(size: u32) -> Self {
        let log_order = u64::from(size).next_power_of_two().ilog2();
        Self::Roots { log_order }
    }

    /// The function from an id to its point.
    pub fn locator(self) -> impl Fn(u32) -> Scalar {
        // w, w^2, w^4 and so on.
        let mut squares = Vec::new();
        if let Self::Roots { log_order } = self {
            let all = std::iter::successors(Some(Scalar::ROOT_OF_UNITY), |w| Some(w.square()));
            let all = all.take(Scalar::S as usize);
            squares.extend(all.skip((Scalar::S - log_order) as usize));
        }
        move |id| match self {
            Self::Integers => Scalar::from(u64::from(id)),
            Self::Roots { .. } => {
                let bits = squares.iter().enumerate();
                let set = bits.filter(|(bit, _)| (id - 1) >> bit & 1 == 1);
                set.map(|(_, square)| square).product()
            }
        }
    }

    /// The size of the one transform that evaluates at these roots, unless `count` is too few to pay for it.
    pub(super) fn transform_size(self, count: usize) -> Option<usize> {
        let Self::Roots { log_order } = self else {
            return None;
        };
        (log_order <= count.next_power_of_two().ilog2() + 2).then(|| 1 << log_order)
    }

    /// Shares 1 to `size` of `secret`, under a uniformly random polynomial with `threshold` terms.
    /// It takes O(n log n), and its time does not depend on the secret.
    pub async fn deal(
        self,
        jobs: &Jobs,
        secret: &Scalar,
        threshold: usize,
        size: usize,
        rng: &mut Rng,
    ) -> Zeroizing<Vec<Scalar>> {
        let term = |k| if k == 0 { *secret } else { Scalar::random(rng) };
        let terms = Zeroizing::new((0..threshold).map(term).collect::<Vec<_>>());

        if let Self::Roots { log_order } = self {
            let order = 1 << log_order;
            let transforms = Transforms::new(jobs, order).await;
            let values = Zeroizing::new(transforms.forward(&terms, order).await);
            let share = |i| values[Transforms::position(i, order)];
            return Zeroizing::new((0..size as u32).map(share).collect());
        }

        // Random terms make a random polynomial in any basis. In that of falling factorials,
        // f(i) = i! * sum(terms[k] / (i - k)!), which is one product of polynomials.
        let mut factorials = vec![Scalar::ONE; size + 1];
        for i in 1..=size {
            factorials[i] = factorials[i - 1] * Scalar::from(i as u64);
        }
        let mut inverses = vec![factorials[size].invert().unwrap_or(Scalar::ZERO); size + 1];
        for i in (0..size).rev() {
            inverses[i] = inverses[i + 1] * Scalar::from(i as u64 + 1);
        }
        let transforms = Transforms::new(jobs, (threshold + size).next_power_of_two()).await;
        let sums = Zeroizing::new(transforms.multiply(&terms, &inverses).await);
        Zeroizing::new((1..=size).map(|i| sums[i] * factorials[i]).collect())
    }
}

#[cfg(test)]
mod tests {
    use rand_core::SeedableRng;

    use super::*;
    use crate::jobs::block_on;
    use crate::lagrange::at_zero_from_points;

    #[test]
    fn it_takes_exactly_the_threshold_of_dealt_shares() {
        let rng = &mut Rng::seed_from_u64(1);
        for (threshold, size) in [(2, 2), (2, 3), (3, 5), (4, 4), (8, 8), (17, 40), (2, 63)] {
            for domain in [Domain::Integers, Domain::roots(size)] {
                let secret = Scalar::random(rng);
                let deal = async |jobs: &Jobs| {
                    Ok(domain
                        .deal(jobs, &secret, threshold, size as usize, rng)
                        .await)
                };
                let shares = block_on(deal).unwrap();
                let from_last = |count: usize| -> Scalar {
                    let points: Vec<_> =
                        (1..=size).rev().take(count).map(domain.locator()).collect();
                    let terms = at_zero_from_points(&points)
                        .into_iter()
                        .zip(shares.iter().rev());
                    terms.map(|(weight, share)| weight * share).sum()
                };
                assert_eq!(from_last(size as usize), secret);
                assert_eq!(from_last(threshold), secret);
                assert_ne!(from_last(threshold - 1), secret);
            }
        }
    }
}
