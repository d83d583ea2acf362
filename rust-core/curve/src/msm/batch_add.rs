//! Many affine additions for one inversion, at six multiplications each. In G1, two share the lanes.

use group::CurveAffine;

use crate::affine::Affine;
use crate::curves::Curve;
use crate::field::Element;

/// How many additions share an inversion. More would leave the cache.
const BATCH: usize = 1024;

/// `points[target] += points[source]`.
#[derive(Clone, Copy)]
struct Addition {
    target: usize,
    source: usize,
}

/// Queues additions within a slice. Until `flush`, no target may take part in a second one.
pub struct BatchAdder<F: Curve> {
    queue: Vec<Addition>,
    /// For each step, its slope's numerator times the denominators before it, and its denominator.
    fractions: Vec<[F::Lanes; 2]>,
}

impl<F: Curve> BatchAdder<F> {
    pub fn new() -> Self {
        Self {
            queue: Vec::new(),
            fractions: Vec::new(),
        }
    }

    #[inline(never)]
    pub fn add_vartime(&mut self, points: &mut [Affine<F>], target: usize, source: usize) {
        if points[source].is_identity_vartime() {
            return;
        }
        if points[target].is_identity_vartime() {
            points[target] = points[source];
            return;
        }
        self.queue.push(Addition { target, source });
        if self.queue.len() == BATCH {
            self.flush_vartime(points);
        }
    }

    #[inline(never)]
    pub fn flush_vartime(&mut self, points: &mut [Affine<F>]) {
        let mut queue = core::mem::take(&mut self.queue);
        // Equal x is rare, so look for it only once it has spoilt the shared inverse.
        if !self.try_add(points, &queue, false) {
            let mut doublings = Vec::new();
            queue.retain(|&addition| {
                let [x, y] = points[addition.target].coordinates();
                let [u, v] = points[addition.source].coordinates();
                let is_chord = !bool::from(x.equals(&u));
                if !is_chord && y.equals(&v).into() {
                    doublings.push(addition);
                } else if !is_chord {
                    points[addition.target] = Affine::identity();
                }
                is_chord
            });
            let done = self.try_add(points, &queue, false) & self.try_add(points, &doublings, true);
            debug_assert!(done);
        }
        queue.clear();
        self.queue = queue;
    }

    /// Adds along chords, or along tangents. Changes nothing and returns false if one is vertical.
    #[inline(never)]
    fn try_add(&mut self, points: &mut [Affine<F>], queue: &[Addition], tangent: bool) -> bool {
        if queue.is_empty() {
            return true;
        }
        // An odd addition at the end fills both lanes.
        let targets = |points: &[Affine<F>], step: &[Addition]| {
            F::gather([
                &points[step[0].target].0,
                &points[step[step.len() - 1].target].0,
            ])
        };
        let steps = queue.len().div_ceil(F::LANES);
        if self.fractions.len() < steps {
            self.fractions.resize(steps, [F::Lanes::ZERO; 2]);
        }

        let mut product = F::Lanes::ONE;
        for (step, [numerator, run]) in queue.chunks(F::LANES).zip(&mut self.fractions) {
            let [x, y] = &targets(points, step);
            let [u, v] = &F::gather([
                &points[step[0].source].0,
                &points[step[step.len() - 1].source].0,
            ]);
            let rise = if tangent {
                x.square().times(3)
            } else {
                *v - *y
            };
            run.set(&if tangent { y.times(2) } else { *u - *x });
            numerator.set(&rise);
            numerator.mul_assign(&product);
            product.mul_assign(run);
        }
        if product.is_zero().into() {
            return false;
        }

        let mut inverse = product.invert();
        for (step, [numerator, run]) in queue.chunks(F::LANES).zip(&self.fractions).rev() {
            let slope = numerator.mul(&inverse);
            inverse.mul_assign(run);
            let [x, y] = &targets(points, step);
            // The two points' x sum to 2 x + run, or to 2 x on a tangent.
            let mut sum_x = slope
                .square()
                .weighted_sum(1, run, if tangent { 0 } else { -1 });
            sum_x.blend(1, x, -2);
            let mut sum_y = slope.mul(&(*x - sum_x));
            sum_y.blend(1, y, -1);
            for (lane, addition) in step.iter().enumerate() {
                F::scatter(&sum_x, &sum_y, lane, &mut points[addition.target].0);
            }
        }
        true
    }
}
