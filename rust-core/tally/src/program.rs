//! What to compute from the shared sums. It is data, so that every holder can check it and run it.

use borsh::{BorshDeserialize, BorshSerialize};
use quorate_threshold::encoding::read_at_most;
use quorate_threshold::{Code, Result, ensure};

use crate::field::Field;
use crate::mpc::Engine;

/// Every value stays below this in size. It leaves a comparison room in the smaller field.
const LARGEST: i128 = 1 << 50;
const MAX_STEPS: usize = 1 << 15;
/// The longest chain of products and comparisons.
const MAX_DEPTH: usize = 32;
const COMPARISONS_PER_SLOT: usize = 4;

/// Values are numbered: first the sum in each slot, and then the result of each step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Step {
    Constant(i64),
    Add(u32, u32),
    Subtract(u32, u32),
    Multiply(u32, u32),
    /// 1 if the value is above zero, and otherwise 0.
    IsPositive(u32),
}

#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Program {
    #[borsh(deserialize_with = "read_at_most::<MAX_STEPS, _, _>")]
    pub steps: Vec<Step>,
    /// The values that the requester learns.
    #[borsh(deserialize_with = "read_at_most::<MAX_STEPS, _, _>")]
    pub outputs: Vec<u32>,
}

impl Program {
    pub(crate) fn comparisons(&self) -> usize {
        let is_comparison = |step: &&Step| matches!(step, Step::IsPositive(_));
        self.steps.iter().filter(is_comparison).count()
    }
}

/// What is known of a value before the program runs.
#[derive(Clone, Copy)]
struct Shape {
    least: i128,
    most: i128,
    /// How many interactive steps lead up to it, itself included.
    depth: usize,
    is_public: bool,
}

/// A program that cannot overflow.
pub struct Plan {
    program: Program,
    slots: usize,
    shapes: Vec<Shape>,
}

fn shape_of(step: Step, earlier: &[Shape]) -> Option<Shape> {
    let get = |value: u32| earlier.get(value as usize).copied();
    let joined = |a: Shape, b: Shape, least, most| Shape {
        least,
        most,
        depth: a.depth.max(b.depth),
        is_public: a.is_public && b.is_public,
    };
    Some(match step {
        Step::Constant(value) => Shape {
            least: value.into(),
            most: value.into(),
            depth: 0,
            is_public: true,
        },
        Step::Add(a, b) => {
            let (a, b) = (get(a)?, get(b)?);
            joined(a, b, a.least + b.least, a.most + b.most)
        }
        Step::Subtract(a, b) => {
            let (a, b) = (get(a)?, get(b)?);
            joined(a, b, a.least - b.most, a.most - b.least)
        }
        Step::Multiply(a, b) => {
            let (a, b) = (get(a)?, get(b)?);
            let corners = [
                a.least * b.least,
                a.least * b.most,
                a.most * b.least,
                a.most * b.most,
            ];
            let mut shape = joined(a, b, *corners.iter().min()?, *corners.iter().max()?);
            shape.depth += usize::from(!a.is_public && !b.is_public);
            shape
        }
        Step::IsPositive(a) => Shape {
            least: 0,
            most: 1,
            depth: get(a)?.depth + 1,
            is_public: false,
        },
    })
}

impl Plan {
    /// Each of the `slots` sums is at most `bound`. `max_slots` scales the limit on comparisons.
    pub fn new(program: Program, slots: usize, bound: u64, max_slots: usize) -> Result<Self> {
        let Program { steps, outputs } = &program;
        let max_comparisons = COMPARISONS_PER_SLOT * max_slots;
        ensure!(
            steps.len().max(outputs.len()) <= MAX_STEPS && program.comparisons() <= max_comparisons,
            LimitExceeded,
            "A computation has at most {MAX_STEPS} steps and results, and under this scheme {max_comparisons} comparisons."
        );
        let unknown =
            || Code::InvalidInput.because("A computation uses a value that it does not have.");
        let sum = Shape {
            least: 0,
            most: bound.into(),
            depth: 0,
            is_public: false,
        };
        let mut shapes = vec![sum; slots];
        for &step in steps {
            let shape = shape_of(step, &shapes).ok_or_else(unknown)?;
            ensure!(
                -LARGEST < shape.least && shape.most < LARGEST,
                LimitExceeded,
                "A value in this computation could reach 2^50, which is too large."
            );
            ensure!(
                shape.depth <= MAX_DEPTH,
                LimitExceeded,
                "A computation has at most {MAX_DEPTH} products and comparisons in a chain."
            );
            shapes.push(shape);
        }
        ensure!(
            !outputs.is_empty(),
            InvalidInput,
            "A computation needs a result."
        );
        match outputs.iter().all(|&value| (value as usize) < shapes.len()) {
            true => Ok(Self {
                program,
                slots,
                shapes,
            }),
            false => Err(unknown()),
        }
    }

    /// Gives this holder's shares of the outputs. Steps of one depth share their rounds.
    pub async fn run<F: Field>(
        &self,
        engine: &mut Engine<'_, F>,
        mut values: Vec<F>,
    ) -> Result<Vec<u8>> {
        values.resize(self.shapes.len(), F::ZERO);
        let deepest = self.shapes.iter().map(|shape| shape.depth).max();
        for depth in 0..=deepest.unwrap_or(0) {
            let steps = (self.slots..).zip(self.program.steps.iter().copied());
            let steps = steps.filter(|&(value, _)| self.shapes[value].depth == depth);
            let (mut products, mut tests, mut local) = (Vec::new(), Vec::new(), Vec::new());
            let is_secret = |value: u32| !self.shapes[value as usize].is_public;
            for (value, step) in steps {
                match step {
                    Step::Multiply(a, b) if is_secret(a) && is_secret(b) => {
                        products.push((value, (values[a as usize], values[b as usize])));
                    }
                    Step::IsPositive(a) => tests.push((value, a as usize)),
                    _ => local.push((value, step)),
                }
            }
            let results = engine
                .multiply(products.iter().map(|product| product.1))
                .await?;
            for ((value, _), result) in products.into_iter().zip(results) {
                values[value] = result;
            }
            self.test_signs(engine, &tests, &mut values).await?;
            for (value, step) in local {
                let get = |operand: u32| values[operand as usize];
                values[value] = match step {
                    Step::Constant(constant) => F::from_signed_vartime(constant),
                    Step::Add(a, b) => get(a) + get(b),
                    Step::Subtract(a, b) => get(a) - get(b),
                    Step::Multiply(a, b) => get(a) * get(b),
                    Step::IsPositive(_) => unreachable!("it is not local"),
                };
            }
        }
        let outputs = self
            .program
            .outputs
            .iter()
            .map(|&value| values[value as usize]);
        engine.output(&Vec::from_iter(outputs)).await
    }

    /// For `a` smaller than `2^bits`, bit `bits` of `a - 1 + 2^bits` says whether `a` is positive.
    async fn test_signs<F: Field>(
        &self,
        engine: &mut Engine<'_, F>,
        tests: &[(usize, usize)],
        values: &mut [F],
    ) -> Result<()> {
        let size = |&(_, a): &(usize, usize)| self.shapes[a].most.max(-self.shapes[a].least);
        let Some(largest) = tests.iter().map(size).max() else {
            return Ok(());
        };
        let bits = largest.max(1).ilog2() as usize + 1;
        let offset = F::from((1 << bits) - 1);
        let shifted = Vec::from_iter(tests.iter().map(|&(_, a)| values[a] + offset));
        let signs = engine.shift_right(&shifted, bits + 1, bits, 0).await?;
        for (&(value, _), sign) in tests.iter().zip(signs) {
            values[value] = sign;
        }
        Ok(())
    }

    /// The largest that a sum can be.
    pub fn bound(&self) -> u64 {
        self.shapes[0].most as u64
    }

    pub fn output_count(&self) -> usize {
        self.program.outputs.len()
    }

    /// The opened outputs as integers.
    pub fn integers<F: Field>(&self, outputs: &[F]) -> Result<Vec<i64>> {
        let integer = |(&output, &value): (&F, &u32)| {
            let Shape { least, most, .. } = self.shapes[value as usize];
            let above_least = (output - F::from_signed_vartime(least as i64)).integer_vartime()?;
            (above_least <= (most - least) as u128).then(|| least as i64 + above_least as i64)
        };
        Option::from_iter(outputs.iter().zip(&self.program.outputs).map(integer)).ok_or_else(|| {
            Code::InvalidCiphertext.because(
                "The answer is out of range, so an author signed an input that is not well formed.",
            )
        })
    }
}
