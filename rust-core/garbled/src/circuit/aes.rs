//! AES (FIPS 197) as a circuit, at 32 AND gates for each S-box.
//!
//! The S-box inverts in a tower of fields, where only multiplications cost AND gates:
//!
//! - GF(4) = GF(2)[w] with w^2 = w + 1,
//! - GF(16) = GF(4)[z] with z^2 = z + w,
//! - GF(256) = GF(16)[y] with y^2 = y + lambda.
//!
//! The inverse of `high y + low` is `(high y + high + low) / norm`, where the norm
//! `lambda high^2 + low (high + low)` lies in GF(16). That is three products of 9 AND gates, and an
//! inversion of 5. The changes of basis are worked out from w, z and y, as elements of AES's field.

use std::array::from_fn;

use quorate_threshold::ensure;

use super::{Builder, Wire, Word};
use crate::Result;

type Byte = [Wire; 8];
type Nibble = [Wire; 4];
type Column = [Byte; 4];
/// What Karatsuba's method multiplies, bit by bit: the halves and their sum, at both levels.
type Factors = [[Wire; 3]; 3];
/// A linear map, as the image of each input bit.
type Map<const BITS: usize> = [u8; BITS];

/// Multiplies public elements of AES's field.
fn times(left: u8, right: u8) -> u8 {
    (0..8).rev().fold(0, |sum: u8, bit| {
        (sum << 1) ^ ((sum >> 7) * 0x1b) ^ ((right >> bit & 1) * left)
    })
}

fn constant(value: u8) -> Byte {
    from_fn(|bit| Wire((value >> bit & 1).into()))
}

struct Tower {
    to_tower: Map<8>,
    lambda_times_square: Map<4>,
    /// Back to AES's basis, and through the linear part of the S-box's affine map.
    to_output: Map<8>,
}

impl Tower {
    fn new() -> Self {
        let find =
            |test: &dyn Fn(u8) -> bool| (0..=255).find(|&x| test(x)).expect("the field has one");
        let square_plus_self = |x| times(x, x) ^ x;
        let sixteenth_power = |x| (0..4).fold(x, |power, _| times(power, power));
        let w = find(&|x| square_plus_self(x) == 1);
        let z = find(&|x| square_plus_self(x) == w);
        let y = find(&|x| sixteenth_power(x) == x ^ 1);

        let subfield = [1, w, z, times(z, w)];
        let basis: Map<8> = from_fn(|at| times(subfield[at % 4], [1, y][at / 4]));
        let element = |bits: u8| (0..8).fold(0, |sum, at| sum ^ ((bits >> at & 1) * basis[at]));
        let coordinates = |value| find(&|bits| element(bits) == value);
        Self {
            to_tower: from_fn(|bit| coordinates(1 << bit)),
            lambda_times_square: subfield
                .map(|x| coordinates(times(square_plus_self(y), times(x, x)))),
            to_output: basis.map(|x| (0..5).fold(0, |sum, by| sum ^ x.rotate_left(by))),
        }
    }
}

struct Aes<'a> {
    builder: &'a mut Builder,
    tower: Tower,
}

impl Builder {
    /// Encrypts each block under one key, of 128 or 256 bits.
    pub fn aes<const BLOCKS: usize>(
        &mut self,
        key: &[Wire],
        blocks: [&[Wire]; BLOCKS],
    ) -> Result<[Word; BLOCKS]> {
        ensure!(
            matches!(key.len(), 128 | 256) && blocks.iter().all(|block| block.len() == 128),
            InvalidInput,
            "AES takes a key of 128 or 256 bits and a block of 128."
        );
        let mut aes = Aes {
            builder: self,
            tower: Tower::new(),
        };
        let round_keys = aes.expand(columns(key));
        Ok(blocks.map(|block| {
            let state = aes.encrypt(&round_keys, &columns(block));
            state
                .as_flattened()
                .iter()
                .rev()
                .flatten()
                .copied()
                .collect()
        }))
    }
}

/// A value's bytes, first to last, in fours.
fn columns(value: &[Wire]) -> Vec<Column> {
    let column = |wires: &[Wire]| from_fn(|row| from_fn(|bit| wires[24 - 8 * row + bit]));
    value.rchunks(32).map(column).collect()
}

impl Aes<'_> {
    fn expand(&mut self, mut words: Vec<Column>) -> Vec<Column> {
        let key_words = words.len();
        let mut round_constant = 1;
        for at in key_words..4 * (key_words + 7) {
            let mut word = words[at - 1];
            if at % 4 == 0 {
                word = word.map(|byte| self.substitute(byte));
            }
            if at % key_words == 0 {
                word.rotate_left(1);
                word[0] = self.xor(word[0], constant(round_constant));
                round_constant = times(round_constant, 2);
            }
            let word = self.add_columns(words[at - key_words], word);
            words.push(word);
        }
        words
    }

    fn encrypt(&mut self, round_keys: &[Column], block: &[Column]) -> [Column; 4] {
        let mut state: [Column; 4] = from_fn(|at| self.add_columns(block[at], round_keys[at]));
        let mut rounds = round_keys.chunks(4).skip(1).peekable();
        while let Some(round_key) = rounds.next() {
            state = from_fn(|at| {
                let mut column = from_fn(|row| self.substitute(state[(at + row) % 4][row]));
                if rounds.peek().is_some() {
                    column = self.mix(column);
                }
                self.add_columns(column, round_key[at])
            });
        }
        state
    }

    /// Row i becomes 2 a[i] + 3 a[i+1] + a[i+2] + a[i+3].
    fn mix(&mut self, column: Column) -> Column {
        let pairs: Column = from_fn(|row| self.xor(column[row], column[(row + 1) % 4]));
        from_fn(|row| {
            let doubled = self.apply(&from_fn(|bit| times(1 << bit, 2)), pairs[row]);
            let others = self.xor(column[(row + 1) % 4], pairs[(row + 2) % 4]);
            self.xor(doubled, others)
        })
    }

    fn substitute(&mut self, byte: Byte) -> Byte {
        let Tower {
            to_tower,
            lambda_times_square,
            to_output,
        } = self.tower;
        let element: Byte = self.apply(&to_tower, byte);
        let [low, high]: [Nibble; 2] = from_fn(|half| from_fn(|bit| element[4 * half + bit]));
        let sum = self.xor(low, high);
        let [low_factors, high_factors, sum_factors] = [low, high, sum].map(|x| self.factors(x));

        let scaled_square = self.apply(&lambda_times_square, high);
        let cross_term = self.multiply(low_factors, sum_factors);
        let norm = self.xor(scaled_square, cross_term);
        let inverse_norm = self.invert(norm);
        let inverse_norm = self.factors(inverse_norm);
        let inverse = [sum_factors, high_factors].map(|half| self.multiply(half, inverse_norm));

        let output = self.apply(&to_output, from_fn(|bit| inverse[bit / 4][bit % 4]));
        self.xor(output, constant(0x63))
    }

    fn factors(&mut self, [a, b, c, d]: Nibble) -> Factors {
        let halves = [[a, b], [c, d], self.xor([a, b], [c, d])];
        halves.map(|[low, high]| [low, high, self.sum([low, high])])
    }

    fn multiply(&mut self, left: Factors, right: Factors) -> Nibble {
        let [lows, highs, sums] = from_fn(|half| {
            let [lows, highs, sums] =
                from_fn(|at| self.builder.and_bit(left[half][at], right[half][at]));
            self.xor([lows, lows], [highs, sums])
        });
        let w_times_highs = [highs[1], self.sum(highs)];
        let ([a, b], [c, d]) = (self.xor(lows, w_times_highs), self.xor(lows, sums));
        [a, b, c, d]
    }

    /// Inverts in GF(16), and leaves zero as it is. A search over short programs gave these five products.
    fn invert(&mut self, [a, b, c, d]: Nibble) -> Nibble {
        let p = self.product([a, b], [c]);
        let q = self.product([c, d], [a, p]);
        let r = self.product([p, q], [d]);
        let s = self.product([c, r], [b]);
        let t = self.product([b, d], [b, p, r]);
        [
            self.sum([a, c, t]),
            self.sum([b, c, d, p, s]),
            self.sum([c, q]),
            self.sum([c, d, r]),
        ]
    }

    /// The AND of two sums.
    fn product<const LEFT: usize, const RIGHT: usize>(
        &mut self,
        left: [Wire; LEFT],
        right: [Wire; RIGHT],
    ) -> Wire {
        let (left, right) = (self.sum(left), self.sum(right));
        self.builder.and_bit(left, right)
    }

    fn apply<const BITS: usize>(&mut self, map: &Map<BITS>, input: [Wire; BITS]) -> [Wire; BITS] {
        from_fn(|bit| {
            self.sum(
                (0..BITS)
                    .filter(|&at| map[at] >> bit & 1 == 1)
                    .map(|at| input[at]),
            )
        })
    }

    fn sum(&mut self, bits: impl IntoIterator<Item = Wire>) -> Wire {
        bits.into_iter()
            .fold(Wire::FALSE, |sum, bit| self.builder.xor_bit(sum, bit))
    }

    fn xor<const BITS: usize>(&mut self, left: [Wire; BITS], right: [Wire; BITS]) -> [Wire; BITS] {
        from_fn(|at| self.builder.xor_bit(left[at], right[at]))
    }

    fn add_columns(&mut self, left: Column, right: Column) -> Column {
        from_fn(|row| self.xor(left[row], right[row]))
    }
}
