//! Lagrange coefficients in O(t log^2 t), after Tomescu and others, "Towards Scalable Threshold
//! Cryptosystems", section III-A.
//!
//! With N(x) the product of (x - x_i), the ith coefficient is N(0) / (-x_i N'(x_i)). N comes from a
//! tree of products. At roots of unity, one transform evaluates N'. At any other points,
//! Bernstein's scaled remainder tree does, which needs one division in all and not one a node.

use ff::{BatchInverter, Field};
use quorate_curve::Scalar;

use super::polynomial::{MULTIPLY, Monic, Transforms, tabulate};
use super::{Domain, at_zero_from_points};
use crate::jobs::Jobs;

/// Up to here the quadratic method is faster.
const FEW: usize = 128;
/// The points under one leaf of the tree.
const LEAF: usize = 16;

/// Where some shares were taken, and their coefficients at zero. All of it is public.
pub struct Basis {
    pub points: Vec<Scalar>,
    pub coefficients: Vec<Scalar>,
}

impl Basis {
    /// The ids must be distinct, and in the domain.
    pub async fn new(jobs: &Jobs, domain: Domain, ids: &[u32]) -> Self {
        let point = domain.locator();
        let points = tabulate(jobs, ids.len(), 8.0 * MULTIPLY, |i| point(ids[i])).await;
        let coefficients = if ids.len() <= FEW {
            jobs.spend(ids.len().pow(2) as f64 * MULTIPLY).await;
            at_zero_from_points(&points)
        } else {
            coefficients(jobs, domain, ids, &points).await
        };
        Self {
            points,
            coefficients,
        }
    }

    /// About what [`Self::new`] spends.
    pub fn cost(domain: Domain, count: usize) -> f64 {
        let log = f64::from(count.max(1).ilog2());
        let multiplications = match domain.transform_size(count) {
            _ if count <= FEW => count as f64,
            Some(_) => 0.5 * log * log + 5.0 * log,
            None => 1.75 * log * log + 16.0 * log,
        };
        count as f64 * multiplications * MULTIPLY
    }
}

/// One level of the tree: monic polynomials, constant term first. A last node may have one child.
type Level = Vec<Vec<Scalar>>;

async fn coefficients(jobs: &Jobs, domain: Domain, ids: &[u32], points: &[Scalar]) -> Vec<Scalar> {
    let count = points.len();
    let roots = domain.transform_size(count);
    let largest = roots.unwrap_or(2 * count.next_power_of_two());
    let transforms = &Transforms::new(jobs, largest).await;

    // Only the remainder tree comes back down.
    let (product, lower_levels) = product_tree(transforms, points, roots.is_none()).await;
    let slope = |i: usize| product[i + 1] * Scalar::from(i as u64 + 1);
    let derivative = tabulate(jobs, count, 2.0 * MULTIPLY, slope).await;

    let mut weights = if let Some(size) = roots {
        let values = transforms.forward(&derivative, size).await;
        let value = |i: usize| values[Transforms::position(ids[i] - 1, size)];
        tabulate(jobs, count, MULTIPLY, value).await
    } else {
        let scaled = divide_scaled(transforms, &derivative, &product).await;
        descend(transforms, scaled, lower_levels, points).await
    };

    let numerator = -product[0];
    jobs.slice(count, 5.0 * MULTIPLY, |range| {
        let (weights, points) = (&mut weights[range.clone()], &points[range]);
        weights.iter_mut().zip(points).for_each(|(w, x)| *w *= x);
        BatchInverter::invert_with_external_scratch(weights, &mut points.to_vec());
        weights.iter_mut().for_each(|weight| *weight *= numerator);
    })
    .await;
    weights
}

/// The product of (x - point) over one or more points, in O(t log^2 t).
pub async fn vanishing_polynomial(jobs: &Jobs, points: &[Scalar]) -> Vec<Scalar> {
    let transforms = Transforms::new(jobs, points.len().max(2).next_power_of_two()).await;
    product_tree(&transforms, points, false).await.0
}

/// That product, and the levels of its tree from the leaves up, which are empty unless kept.
async fn product_tree(
    transforms: &Transforms<'_>,
    points: &[Scalar],
    keep_levels: bool,
) -> (Vec<Scalar>, Vec<Level>) {
    let (jobs, count) = (transforms.jobs, points.len());
    let leaf = |i: usize| Monic {
        terms: vanishing(&points[i * LEAF..count.min((i + 1) * LEAF)]),
        values: Vec::new(),
    };
    let leaf_cost = (LEAF * LEAF / 2) as f64 * MULTIPLY;
    let mut nodes = tabulate(jobs, count.div_ceil(LEAF), leaf_cost, leaf).await;
    let mut lower_levels = Vec::new();
    while nodes.len() > 1 {
        let mut level = Level::new();
        let mut children = std::mem::take(&mut nodes).into_iter();
        while let Some(left) = children.next() {
            let right = children.next();
            nodes.push(match &right {
                Some(right) => transforms.multiply_monic(&left, right).await,
                None => left.clone(),
            });
            if keep_levels {
                level.extend([left].into_iter().chain(right).map(|child| child.terms));
            }
        }
        lower_levels.push(level);
    }
    (nodes.swap_remove(0).terms, lower_levels)
}

/// The product of (x - point), multiplied out.
fn vanishing(points: &[Scalar]) -> Vec<Scalar> {
    // After k points, the last k + 1 places hold their product.
    let mut product = vec![Scalar::ZERO; points.len() + 1];
    product[points.len()] = Scalar::ONE;
    for (start, point) in points.iter().enumerate().rev() {
        for i in start..points.len() {
            product[i] = product[i] - product[i + 1] * point;
        }
    }
    product
}

/// The quotient of `f x^d` by a monic `divisor` of degree d, where `f` has d coefficients. These
/// are the first d digits after the point of f / divisor, which determine f modulo the divisor.
async fn divide_scaled(
    transforms: &Transforms<'_>,
    f: &[Scalar],
    divisor: &[Scalar],
) -> Vec<Scalar> {
    let degree = f.len();
    let reversed = async |terms: &[Scalar]| {
        let term = |i: usize| terms[terms.len() - 1 - i];
        tabulate(transforms.jobs, degree, MULTIPLY, term).await
    };
    let inverse = transforms.invert_series(&reversed(divisor).await).await;
    let quotient = transforms.multiply(&reversed(f).await, &inverse).await;
    reversed(&quotient[..degree]).await
}

/// Takes the root's scaled remainder down the tree, and gives its polynomial's value at each point.
async fn descend(
    transforms: &Transforms<'_>,
    root: Vec<Scalar>,
    mut levels: Vec<Level>,
    points: &[Scalar],
) -> Vec<Scalar> {
    let mut remainders = vec![root];
    let mut level = Level::new();
    while let Some(lower) = levels.pop() {
        level = lower;
        let mut children = Vec::with_capacity(level.len());
        for (remainder, pair) in remainders.into_iter().zip(level.chunks(2)) {
            let [left, right] = pair else {
                children.push(remainder);
                continue;
            };
            // A child's digits are the middle of its parent's times its sibling. Wrapping around
            // spoils only the low terms, which are dropped.
            let size = remainder.len().next_power_of_two();
            let values = transforms.forward(&remainder, size).await;
            for sibling in [right, left] {
                let product = transforms.multiply_wrapped(sibling, &values).await;
                children.push(product[sibling.len() - 1..remainder.len()].to_vec());
            }
        }
        remainders = children;
    }

    let mut values = Vec::with_capacity(points.len());
    for ((scaled, leaf), points) in remainders.iter().zip(&level).zip(points.chunks(LEAF)) {
        let degree = scaled.len();
        let term = |k| (k..degree).map(|i| scaled[i] * leaf[degree + k - i]).sum();
        let remainder: Vec<Scalar> = (0..degree).map(term).collect();
        let at = |x: &Scalar| remainder.iter().rfold(Scalar::ZERO, |sum, c| sum * x + c);
        values.extend(points.iter().map(at));
        let cost = 1.5 * (LEAF * LEAF) as f64 * MULTIPLY;
        transforms.jobs.spend(cost).await;
    }
    values
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rand_core::{Rng as _, SeedableRng};

    use super::*;
    use crate::Rng;
    use crate::jobs::block_on;

    fn random_basis(domain: Domain, count: usize, most: u32) -> Basis {
        let rng = &mut Rng::seed_from_u64(count as u64);
        let mut seen = BTreeSet::new();
        let random = std::iter::repeat_with(|| 1 + rng.next_u32() % most);
        let ids = [most, 1].into_iter().chain(random);
        let ids: Vec<u32> = ids.filter(|&id| seen.insert(id)).take(count).collect();
        block_on(async |jobs| Ok(Basis::new(jobs, domain, &ids).await)).unwrap()
    }

    #[test]
    fn the_tree_agrees_with_the_quadratic_method() {
        for count in [129, 144, 145, 255, 256, 257, 400] {
            for most in [count as u32, 2 * count as u32 - 1, u32::MAX] {
                for domain in [Domain::Integers, Domain::roots(most)] {
                    let basis = random_basis(domain, count, most);
                    assert!(basis.coefficients == at_zero_from_points(&basis.points));
                }
            }
        }
    }

    /// Large enough for transforms that are cut into slices.
    #[test]
    fn many_coefficients_recover_a_polynomial_of_full_degree() {
        let (count, most) = (4100, 8199);
        for domain in [Domain::Integers, Domain::roots(most)] {
            let basis = random_basis(domain, count, most);
            let polynomial = |x: &Scalar| (*x + Scalar::from(3)).pow_vartime([count as u64 - 1]);
            let terms = basis.points.iter().zip(&basis.coefficients);
            let constant: Scalar = terms.map(|(x, weight)| polynomial(x) * weight).sum();
            assert_eq!(constant, polynomial(&Scalar::ZERO));
        }
    }
}
