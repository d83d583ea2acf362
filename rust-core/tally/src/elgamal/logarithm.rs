//! Discrete logarithms of public points, by baby steps and giant steps.
//!
//! The steps are taken on the Edwards curve under ristretto255. There a point's `y` costs a third
//! of a ristretto encoding, and is the same for its negative. So one giant step covers twice
//! the table's length.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use curve25519_dalek::{EdwardsPoint, MontgomeryPoint, RistrettoPoint, Scalar};
use num_bigint::BigUint;
use quorate_threshold::jobs::Jobs;

/// Steps that share one inversion.
const BATCH: u64 = 512;
/// Microseconds.
const STEP_COST: f64 = 0.8;
/// The table then takes 32 MiB.
const MOST_BABY_STEPS: u64 = 1 << 21;
/// An entry is a count of baby steps, plus one, below the high bits of that point's `y`.
const COUNT_BITS: u32 = 22;

/// Eight times a point that differs from this one, or from its negative, by a torsion point.
fn to_edwards(point: &RistrettoPoint) -> EdwardsPoint {
    // The encoding s stands for y = (1 - s^2) / (1 + s^2), so s^2 is a Montgomery u for -y.
    let s = BigUint::from_bytes_le(point.compress().as_bytes());
    let square = (&s * &s % ((BigUint::from(1u8) << 255u8) - 19u8)).to_bytes_le();
    let mut u = MontgomeryPoint::default();
    u.0[..square.len()].copy_from_slice(&square);
    let lifted = u.to_edwards(0).expect("an encoding is of a curve point");
    lifted.mul_by_cofactor()
}

fn multiple(count: u64) -> EdwardsPoint {
    EdwardsPoint::mul_base(&Scalar::from(count)).mul_by_cofactor()
}

/// The tags of `count` points, from `position` on, which moves past them.
fn walk(position: &mut EdwardsPoint, step: &EdwardsPoint, count: u64) -> Vec<u64> {
    let advance = |_| std::mem::replace(position, *position + step);
    let points = Vec::from_iter((0..count).map(advance));
    let encodings = EdwardsPoint::compress_batch_alloc(&points).into_iter();
    Vec::from_iter(encodings.map(|y| u64::from_le_bytes(y.0.as_chunks().0[0]) >> COUNT_BITS))
}

/// Open addressing, at most half full.
#[derive(Default)]
struct Table {
    entries: Vec<u64>,
    length: u64,
    /// How far all searches so far were expected to go.
    distance: u64,
}

impl Table {
    fn places(&self, tag: u64) -> impl Iterator<Item = usize> + use<> {
        let last = self.entries.len() - 1;
        (tag as usize & last..).map(move |place| place & last)
    }

    fn insert(&mut self, entry: u64) {
        let mut places = self.places(entry >> COUNT_BITS);
        let free = places.find(|&place| self.entries[place] == 0);
        self.entries[free.expect("half of them are free")] = entry;
    }

    fn reserve(&mut self, length: u64) {
        let size = 2 * length.next_power_of_two() as usize;
        if size > self.entries.len() {
            let old = std::mem::replace(&mut self.entries, vec![0; size]);
            (old.into_iter().filter(|&entry| entry != 0)).for_each(|entry| self.insert(entry));
        }
    }

    fn extend(&mut self, step: &EdwardsPoint) {
        for tag in walk(&mut multiple(self.length), step, BATCH) {
            self.length += 1;
            self.insert(tag << COUNT_BITS | self.length);
        }
    }

    /// The counts of baby steps that may lead to a point with this tag.
    fn matches(&self, tag: u64) -> impl Iterator<Item = u64> {
        let entries = self.places(tag).map(|place| self.entries[place]);
        let cluster = entries.take_while(|&entry| entry != 0);
        let hits = cluster.filter(move |entry| entry >> COUNT_BITS == tag);
        hits.map(|entry| (entry & ((1 << COUNT_BITS) - 1)) - 1)
    }
}

/// The baby steps, which are the same for every key. Clones share them.
#[derive(Clone, Default)]
pub struct Logarithms(Rc<RefCell<Table>>);

impl Logarithms {
    /// Grows the table for searches that will go about this far in all. Its length follows the root
    /// of the total so far, so building it never costs more than searching has.
    pub(crate) async fn prepare(&self, jobs: &Jobs, distance: u64) {
        let distance = self.0.borrow().distance.saturating_add(distance);
        self.0.borrow_mut().distance = distance;
        let length = (distance.isqrt().next_multiple_of(BATCH)).clamp(BATCH, MOST_BABY_STEPS);
        self.0.borrow_mut().reserve(length);
        let step = multiple(1);
        while self.0.borrow().length < length {
            self.0.borrow_mut().extend(&step);
            jobs.spend(BATCH as f64 * STEP_COST).await;
        }
    }

    /// The logarithm of `point`, if its distance from `centre` is among `distances`.
    pub(crate) async fn find_vartime(
        &self,
        jobs: &Jobs,
        point: &RistrettoPoint,
        centre: u64,
        distances: Range<u64>,
    ) -> Option<u64> {
        let reach = self.0.borrow().length - 1;
        let stride = 2 * reach + 1;
        let step = -multiple(stride);
        // One side of the centre and then the other, though which is which is lost on the way.
        let offset = to_edwards(&(point - RistrettoPoint::mul_base(&centre.into())));
        for offset in [offset, -offset] {
            let mut middle = distances.start + reach;
            let mut position = offset - multiple(middle);
            while middle - reach < distances.end {
                let count = (distances.end - (middle - reach))
                    .div_ceil(stride)
                    .min(BATCH);
                for tag in walk(&mut position, &step, count) {
                    let table = self.0.borrow();
                    let distances = table
                        .matches(tag)
                        .flat_map(|steps| [middle + steps, middle.abs_diff(steps)]);
                    let mut guesses = distances
                        .flat_map(|distance| [centre + distance, centre.abs_diff(distance)]);
                    if let Some(z) =
                        guesses.find(|&z| RistrettoPoint::mul_base(&z.into()) == *point)
                    {
                        return Some(z);
                    }
                    middle += stride;
                }
                jobs.spend(100.0 + count as f64 * STEP_COST).await;
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use quorate_threshold::jobs::block_on;

    use super::*;

    #[test]
    fn finds_logarithms_at_the_edges_of_steps_and_stripes() {
        let (logarithms, centre) = (Logarithms::default(), 1 << 21);
        let found = block_on(async |jobs| {
            for growth in [1, 1 << 22] {
                logarithms.prepare(jobs, growth).await;
                for distance in [
                    0,
                    1,
                    511,
                    512,
                    1022,
                    1023,
                    1024,
                    523_776,
                    centre - 1,
                    centre,
                ] {
                    for z in [centre - distance, centre + distance] {
                        let point = RistrettoPoint::mul_base(&z.into());
                        for stripe in [0..distance + 1, distance..distance + 1] {
                            let found = logarithms.find_vartime(jobs, &point, centre, stripe);
                            assert_eq!(found.await, Some(z));
                        }
                    }
                }
            }
            let far = RistrettoPoint::mul_base(&(3 * centre).into());
            Ok(logarithms.find_vartime(jobs, &far, centre, 0..centre).await)
        });
        assert_eq!(found, Ok(None));
    }
}
