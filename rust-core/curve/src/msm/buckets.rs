//! Pippenger's bucket method with signed digits, where every addition is batched and affine.
//!
//! Points are sorted by bucket and summed as trees, so the cost does not depend on how evenly
//! the digits fall.

use group::CurveAffine;

use super::batch_add::BatchAdder;
use super::{Part, significant, split_vartime};
use crate::Scalar;
use crate::affine::Affine;
use crate::curves::Curve;
use crate::multiply::{Module, signed_digit};
use crate::projective::Projective;

/// How many points are expanded by the endomorphism at a time. It bounds the memory.
const CHUNK: usize = 1 << 16;
/// How many points are staged before they are summed.
const STAGE: usize = 4096;
const MAX_WIDTH: usize = 16;

#[inline(never)]
pub fn sum_vartime<F: Curve>(points: &[Affine<F>], scalars: &[Scalar]) -> Projective<F> {
    let parts: Vec<[Part; 4]> = scalars.iter().map(split_vartime::<Projective<F>>).collect();
    let mut parts_by_bits = [0u64; 129];
    for part in parts.iter().flatten() {
        parts_by_bits[part.bits()] += 1;
    }
    let mut buckets = Buckets::new(&parts_by_bits);
    for (points, parts) in points.chunks(CHUNK).zip(parts.chunks(CHUNK)) {
        let (terms, sizes) = expand(points, parts);
        buckets.fill(&terms, &sizes);
    }
    buckets.total()
}

/// Gives each nonzero part its own point, with the part's sign.
#[inline(never)]
fn expand<F: Curve>(points: &[Affine<F>], parts: &[[Part; 4]]) -> (Vec<Affine<F>>, Vec<u128>) {
    let count = parts.iter().map(|parts| significant(parts).len()).sum();
    let (mut terms, mut sizes) = (Vec::with_capacity(count), Vec::with_capacity(count));
    for (point, parts) in points
        .iter()
        .zip(parts)
        .filter(|(p, _)| !p.is_identity_vartime())
    {
        let [x, y] = point.coordinates();
        let mut image = Projective { x, y, z: F::ONE };
        for (index, part) in significant(parts).iter().enumerate() {
            if index > 0 {
                image = image.endomorphism();
            }
            terms.push(Affine(F::with_sign(
                &F::pack(&image.x, &image.y),
                part.sign(),
            )));
            sizes.push(part.size);
        }
    }
    (terms, sizes)
}

/// Staged points that belong to one bucket.
struct Run {
    bucket: usize,
    start: usize,
    end: usize,
}

struct Buckets<F: Curve> {
    width: usize,
    windows: usize,
    /// For each window, the sums of the points with digit 1, 2 and so on up to 2^(width - 1).
    sums: Vec<Affine<F>>,
    stage: Vec<Affine<F>>,
    runs: Vec<Run>,
    adder: BatchAdder<F>,
}

impl<F: Curve> Buckets<F> {
    /// Picks the width with the fewest additions, given how many parts have each length.
    fn new(parts_by_bits: &[u64]) -> Self {
        let longest = parts_by_bits
            .iter()
            .rposition(|&count| count > 0)
            .unwrap_or(0);
        let additions = |width: &usize| {
            let lengths = parts_by_bits.iter().enumerate().skip(1);
            let digits: u64 = lengths
                .map(|(bits, count)| (bits / width + 1) as u64 * count)
                .sum();
            // A bucket's first point is free, and the total costs two additions a bucket.
            digits + (((longest / width + 1) as u64) << width) * 5 / 8
        };
        let width = (2..=MAX_WIDTH).min_by_key(additions).unwrap_or(MAX_WIDTH);
        let windows = longest / width + 1;
        Self {
            width,
            windows,
            sums: vec![Affine::identity(); windows << (width - 1)],
            stage: Vec::new(),
            runs: Vec::new(),
            adder: BatchAdder::new(),
        }
    }

    fn per_window(&self) -> usize {
        1 << (self.width - 1)
    }

    #[inline(never)]
    fn fill(&mut self, terms: &[Affine<F>], sizes: &[u128]) {
        let mut digits = vec![0; terms.len()];
        let mut order = vec![0u32; terms.len()];
        let mut starts = vec![0; self.per_window() + 2];
        self.stage.reserve((terms.len() * self.windows).min(STAGE));
        for window in 0..self.windows {
            // A counting sort by the digit's size.
            starts.fill(0);
            for (digit, &size) in digits.iter_mut().zip(sizes) {
                *digit = signed_digit(size, window, self.width);
                starts[digit.unsigned_abs() as usize] += 1;
            }
            for size in 1..starts.len() {
                starts[size] += starts[size - 1];
            }
            for (term, digit) in (0..).zip(&digits) {
                let slot = &mut starts[digit.unsigned_abs() as usize];
                *slot -= 1;
                order[*slot] = term;
            }
            for size in 1..=self.per_window() {
                let bucket = window * self.per_window() + size - 1;
                for members in order[starts[size]..starts[size + 1]].chunks(STAGE - 1) {
                    self.stage_run(bucket, members, terms, &digits);
                }
            }
        }
        self.sum_stage();
    }

    fn stage_run(&mut self, bucket: usize, members: &[u32], terms: &[Affine<F>], digits: &[i32]) {
        // This also parts two runs of one bucket, since the first of them has STAGE - 1 members.
        if self.stage.len() + members.len() >= STAGE {
            self.sum_stage();
        }
        let start = self.stage.len();
        if !self.sums[bucket].is_identity_vartime() {
            self.stage.push(self.sums[bucket]);
        }
        self.stage.extend(members.iter().map(|&term| {
            Affine(F::with_sign(
                &terms[term as usize].0,
                digits[term as usize].signum(),
            ))
        }));
        self.runs.push(Run {
            bucket,
            start,
            end: self.stage.len(),
        });
    }

    /// Sums every run as a tree, all of them level by level.
    #[inline(never)]
    fn sum_stage(&mut self) {
        let mut stride = 1;
        while !self.runs.is_empty() {
            self.runs.retain(|run| {
                let is_summed = run.start + stride >= run.end;
                if is_summed {
                    self.sums[run.bucket] = self.stage[run.start];
                } else {
                    for target in (run.start..run.end - stride).step_by(2 * stride) {
                        self.adder
                            .add_vartime(&mut self.stage, target, target + stride);
                    }
                }
                !is_summed
            });
            self.adder.flush_vartime(&mut self.stage);
            stride *= 2;
        }
        self.stage.clear();
    }

    /// The sum of every bucket times its digit and its window's weight.
    #[inline(never)]
    fn total(mut self) -> Projective<F> {
        // Fold each window's upper half onto its lower, and go on folding both. In the end place
        // 2^b holds the sum of the buckets whose index has bit b set, and place 0 the sum of all.
        let per_window = self.per_window();
        for level in (0..self.width - 1).rev() {
            let half = 1 << level;
            for window in (0..self.sums.len()).step_by(per_window) {
                for segment in (level + 1..self.width - 1).map(|bit| 1 << bit).chain([0]) {
                    for target in window + segment..window + segment + half {
                        self.adder
                            .add_vartime(&mut self.sums, target, target + half);
                    }
                }
            }
            self.adder.flush_vartime(&mut self.sums);
        }
        // A bucket's digit is its index plus one, so the sum of all counts with bit 0.
        for window in (0..self.sums.len()).step_by(per_window) {
            self.adder.add_vartime(&mut self.sums, window + 1, window);
        }
        self.adder.flush_vartime(&mut self.sums);

        let mut total = Projective::IDENTITY;
        for sums in self.sums.chunks(per_window).rev() {
            total.double_assign(1);
            for bit in (0..self.width - 1).rev() {
                total.double_assign(1);
                if !sums[1 << bit].is_identity_vartime() {
                    total.accumulate(&sums[1 << bit].to_curve());
                }
            }
        }
        total
    }
}
