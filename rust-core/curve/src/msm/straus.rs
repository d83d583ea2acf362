//! Straus's method: each element has a table of its odd multiples, and all share the doublings.

use super::{bits, significant, split_vartime};
use crate::Scalar;
use crate::multiply::{Module, odd_multiples};

/// How many elements share the doublings. It bounds the tables' memory.
const CHUNK: usize = 64;

/// An addition. The schedule lists them by the number of doublings that follow.
struct Step {
    multiple: usize,
    is_negative: bool,
}

#[inline(never)]
pub fn straus_vartime<G: Module>(elements: &[G], scalars: &[Scalar]) -> G {
    assert_eq!(
        elements.len(),
        scalars.len(),
        "an MSM takes one scalar for each element"
    );
    let sums = elements
        .chunks(CHUNK)
        .zip(scalars.chunks(CHUNK))
        .map(|(e, s)| sum_chunk(e, s));
    sums.reduce(|total, sum| total.plus(&sum))
        .unwrap_or(G::IDENTITY)
}

fn sum_chunk<G: Module>(elements: &[G], scalars: &[Scalar]) -> G {
    let mut multiples: Vec<G> = Vec::new();
    let mut schedule: Vec<Vec<Step>> = Vec::new();
    for (element, scalar) in elements.iter().zip(scalars) {
        let parts = &mut [0; 4][..G::PARTS];
        split_vartime(scalar, parts);
        let width = match parts.iter().map(|&part| bits(part)).sum() {
            0..=16 => 2,
            17..=40 => 3,
            41..=128 => 4,
            _ => 5,
        };
        let count = 1 << (width - 2);
        for (index, &part) in significant(parts).iter().enumerate() {
            let start = multiples.len();
            multiples.resize(start + count, *element);
            if index > 0 {
                for i in start..start + count {
                    multiples[i] = multiples[i - count].endomorphism();
                }
            } else if count > 1 {
                odd_multiples(element, &mut multiples[start..]);
            }
            plan(&mut schedule, part, width, start);
        }
    }

    let mut sum: Option<G> = None;
    for steps in schedule.iter().rev() {
        if let Some(sum) = &mut sum {
            sum.double_assign(1);
        }
        for step in steps {
            let multiple = &multiples[step.multiple];
            let term = if step.is_negative {
                &-*multiple
            } else {
                multiple
            };
            match &mut sum {
                Some(sum) => sum.accumulate(term),
                None => sum = Some(*term),
            }
        }
    }
    sum.unwrap_or(G::IDENTITY)
}

/// Enters a part's non-adjacent form in the schedule. Its table begins at `start`.
#[inline(never)]
fn plan(schedule: &mut Vec<Vec<Step>>, part: i128, width: usize, start: usize) {
    let (mut rest, mut position) = (part.unsigned_abs(), 0);
    while rest != 0 {
        position += rest.trailing_zeros() as usize;
        rest >>= rest.trailing_zeros();
        let window = rest as usize & ((1 << width) - 1);
        let borrows = window >> (width - 1) == 1;
        let size = if borrows {
            (1 << width) - window
        } else {
            window
        };
        if schedule.len() <= position {
            schedule.resize_with(position + 1, Vec::new);
        }
        let is_negative = (part < 0) != borrows;
        schedule[position].push(Step {
            multiple: start + size / 2,
            is_negative,
        });
        rest = (rest >> width) + u128::from(borrows);
        position += width;
    }
}
