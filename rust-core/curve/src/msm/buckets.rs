//! Pippenger's bucket method with signed digits, where every addition is batched and affine.
//!
//! Points are sorted by bucket and summed as trees, so the cost does not depend on how evenly
//! the digits fall.

use group::CurveAffine;

use super::batch_add::BatchAdder;
use super::{bits, significant, split_vartime};
use crate::Scalar;
use crate::affine::Affine;
use crate::curves::Curve;
use crate::multiply::Module;
use crate::projective::Projective;

/// How many points are expanded by the endomorphism at a time. It bounds the memory.
const CHUNK: usize = 1 << 16;
/// How many points are staged before they are summed.
const STAGE: usize = 4096;
const MAX_WIDTH: usize = 16;

#[inline(never)]
pub fn sum_vartime<F: Curve>(points: &[Affine<F>], scalars: &[Scalar]) -> Projective<F> {
    let mut parts = vec![0; scalars.len() * F::PARTS];
    for (scalar, parts) in scalars.iter().zip(parts.chunks_mut(F::PARTS)) {
        split_vartime(scalar, parts);
    }
    let mut buckets = Buckets::new(Layout::cheapest(&parts));
    for (points, parts) in points.chunks(CHUNK).zip(parts.chunks(CHUNK * F::PARTS)) {
        let (terms, sizes) = expand(points, parts);
        buckets.fill(&terms, &sizes);
    }
    buckets.total()
}

/// Gives each significant part its own point, with the part's sign.
#[inline(never)]
fn expand<F: Curve>(points: &[Affine<F>], parts: &[i128]) -> (Vec<Affine<F>>, Vec<u128>) {
    let count = parts
        .chunks(F::PARTS)
        .map(|parts| significant(parts).len())
        .sum();
    let (mut terms, mut sizes) = (Vec::with_capacity(count), Vec::with_capacity(count));
    for (point, parts) in points.iter().zip(parts.chunks(F::PARTS)) {
        if point.is_identity_vartime() {
            continue;
        }
        let [x, y] = point.coordinates();
        let mut image = Projective { x, y, z: F::ONE };
        for (index, part) in significant(parts).iter().enumerate() {
            if index > 0 {
                image = image.endomorphism();
            }
            terms.push(Affine::new(&image.x, &image.y).with_sign(if *part < 0 { -1 } else { 1 }));
            sizes.push(part.unsigned_abs());
        }
    }
    (terms, sizes)
}

/// How parts are cut into digits.
#[derive(Clone, Copy)]
struct Layout {
    width: usize,
    windows: usize,
}

impl Layout {
    /// The layout that takes the fewest additions.
    #[inline(never)]
    fn cheapest(parts: &[i128]) -> Self {
        let mut counts = [0u64; 128];
        for &part in parts {
            counts[bits(part)] += 1;
        }
        let longest = counts.iter().rposition(|&count| count > 0).unwrap_or(0);
        let layout = |width| Self {
            width,
            windows: longest / width + 1,
        };
        let additions = |&Self { width, windows }: &Self| {
            let digits = (1..longest + 1).map(|bits| (bits / width + 1) as u64 * counts[bits]);
            // A bucket's first point is free, and the total costs two additions a bucket.
            digits.sum::<u64>() + ((windows as u64) << width) * 5 / 8
        };
        (2..MAX_WIDTH + 1)
            .map(layout)
            .min_by_key(additions)
            .unwrap_or(layout(MAX_WIDTH))
    }
}

/// Booth's digit at a position: within 2^(width - 1) of zero, and independent of the others.
/// A value of n bits has `n / width + 1` of them.
#[inline]
fn signed_digit(value: u128, position: usize, width: usize) -> i32 {
    let window = match position * width {
        0 => value << 1,
        start => value >> (start - 1),
    } as i32
        & ((2 << width) - 1);
    ((window + 1) >> 1) - (window >> width << width)
}

/// One window's digits, and the terms in order of their digit's size.
#[derive(Default)]
struct SortedDigits {
    digits: Vec<i32>,
    order: Vec<u32>,
    /// Where each size, from zero, starts in `order`, and where the last ends.
    starts: Vec<usize>,
}

impl SortedDigits {
    /// A counting sort.
    #[inline(never)]
    fn sort(&mut self, sizes: &[u128], window: usize, width: usize) {
        self.digits.clear();
        self.digits
            .extend(sizes.iter().map(|&size| signed_digit(size, window, width)));
        self.order.resize(sizes.len(), 0);
        self.starts.clear();
        self.starts.resize((1 << (width - 1)) + 2, 0);
        for digit in &self.digits {
            self.starts[digit.unsigned_abs() as usize] += 1;
        }
        for size in 1..self.starts.len() {
            self.starts[size] += self.starts[size - 1];
        }
        for (term, digit) in (0..).zip(&self.digits) {
            let slot = &mut self.starts[digit.unsigned_abs() as usize];
            *slot -= 1;
            self.order[*slot] = term;
        }
    }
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
    staged: usize,
    runs: Vec<Run>,
    adder: BatchAdder<F>,
}

impl<F: Curve> Buckets<F> {
    fn new(Layout { width, windows }: Layout) -> Self {
        Self {
            width,
            windows,
            sums: vec![Affine::identity(); windows << (width - 1)],
            stage: Vec::new(),
            staged: 0,
            runs: Vec::new(),
            adder: BatchAdder::new(),
        }
    }

    fn per_window(&self) -> usize {
        1 << (self.width - 1)
    }

    #[inline(never)]
    fn fill(&mut self, terms: &[Affine<F>], sizes: &[u128]) {
        let mut sorted = SortedDigits::default();
        let room = (2 * terms.len() * self.windows).min(STAGE);
        self.stage = vec![Affine::identity(); room];
        for window in 0..self.windows {
            sorted.sort(sizes, window, self.width);
            for (index, range) in sorted.starts[1..].windows(2).enumerate() {
                let bucket = window * self.per_window() + index;
                for members in sorted.order[range[0]..range[1]].chunks(STAGE - 1) {
                    self.stage_run(bucket, members, terms, &sorted.digits);
                }
            }
        }
        self.sum_stage();
    }

    fn stage_run(&mut self, bucket: usize, members: &[u32], terms: &[Affine<F>], digits: &[i32]) {
        // This also parts two runs of one bucket, since the first of them has STAGE - 1 members.
        if self.staged + members.len() >= STAGE {
            self.sum_stage();
        }
        let start = self.staged;
        if !self.sums[bucket].is_identity_vartime() {
            self.stage[start].set(&self.sums[bucket]);
            self.staged += 1;
        }
        for (&term, place) in members.iter().zip(&mut self.stage[self.staged..]) {
            F::copy_signed(
                &terms[term as usize].0,
                digits[term as usize].signum(),
                &mut place.0,
            );
        }
        self.staged += members.len();
        self.runs.push(Run {
            bucket,
            start,
            end: self.staged,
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
                    self.sums[run.bucket].set(&self.stage[run.start]);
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
        self.staged = 0;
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
