//! The kernels at the very edge of their bounds, and the special cases that no random input meets.

use ark_bls12_381::{Fq, Fq2};
use ark_ff::{AdditiveGroup, BigInt, Field as _, PrimeField as _};
use chacha20::ChaCha8Rng;
use rand_core::{Rng, SeedableRng};

use super::backend::{self, LIMBS, WIDTH};
use super::bound::{Bound, MAX_TO_NORMALIZE, MAX_WEIGHT};
use super::modulus::{Digits, HALF_DIGIT, MODULUS_DIGITS, RADIX_BITS};
use super::*;

/// The largest top limb at magnitude 1.
fn top_limit() -> i64 {
    MODULUS_DIGITS[LIMBS - 1] * if BACKEND == "fma" { 5 } else { 8 } / 2
}

/// Elements of magnitude 1 whose limbs are all as large as can be: of one sign, of alternating
/// signs, and of random signs. A few are one short, so that the products have low bits too.
fn extremes() -> Vec<Pair> {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut patterns = vec![[0, 0], [!0, !0], [0, !0], [0x5555, 0xaaaa]];
    patterns.extend((0..12).map(|_| [rng.next_u32(), rng.next_u32()]));
    let element = |(index, signs): (usize, [u32; 2])| {
        let lanes = signs.map(|signs| -> Digits {
            core::array::from_fn(|i| {
                let size = if i + 1 < LIMBS {
                    HALF_DIGIT
                } else {
                    top_limit()
                };
                (size - i64::from(index >= 10)) * if signs >> i & 1 == 1 { -1 } else { 1 }
            })
        });
        Pair {
            limbs: backend::from_digits(&lanes),
            magnitude: Bound::new(1),
        }
    };
    patterns.into_iter().enumerate().map(element).collect()
}

fn digits(pair: &Pair) -> [Digits; 2] {
    [*pair, pair.swapped()].map(|lane| backend::to_digits(&lane.limbs))
}

/// What an element of magnitude 1 stands for, worked out from its limbs alone.
#[track_caller]
fn value(pair: &Pair) -> [Fq; 2] {
    let (base, radix) = (
        Fq::from(1u64 << WIDTH),
        Fq::from(2).pow([RADIX_BITS as u64]),
    );
    digits(pair).map(|digits| {
        assert!(digits.iter().all(|digit| digit.abs() <= HALF_DIGIT));
        assert!(digits[LIMBS - 1].abs() <= top_limit());
        digits
            .iter()
            .rfold(Fq::ZERO, |sum, &digit| sum * base + Fq::from(digit))
            / radix
    })
}

fn complex(pair: &Pair) -> Fq2 {
    let [c0, c1] = value(pair);
    Fq2::new(c0, c1)
}

fn import(x: Fq2) -> Fp2 {
    Fp2(Pair::from_words(
        &[x.c0, x.c1].map(|part| part.into_bigint().0),
    ))
}

#[test]
fn products_are_exact_at_the_largest_magnitudes() {
    for a in &extremes() {
        assert_eq!(
            value(&a.times(2).square()),
            value(a).map(|x| x.double().square())
        );
        assert_eq!(
            complex(&Fp2(a.times(2)).square().0),
            complex(a).double().square()
        );
        for b in &extremes() {
            let (x, y) = (value(a), value(b));
            for (m, n) in [(4, 4), (2, 8), (15, 1)] {
                let (left, right) = (a.times(m), b.times(n));
                assert_eq!(
                    value(&left.mul(&right)),
                    [0, 1].map(|i| x[i] * y[i] * Fq::from(m * n))
                );
                let expected = complex(a) * complex(b) * Fq2::from(m * n);
                assert_eq!(complex(&Fp2(left).mul(&Fp2(right)).0), expected);
            }
        }
    }
}

#[test]
fn reduction_is_exact_at_the_largest_weight() {
    for a in &extremes() {
        for b in &extremes() {
            let mut sum = Pair::ZERO;
            Wide::combine([&mut sum], [&Wide::product(a, b)], |[product]| {
                [(1..MAX_WEIGHT).fold(product, |sum, _| sum + product)]
            });
            let (x, y) = (value(a), value(b));
            assert_eq!(
                value(&sum),
                [0, 1].map(|i| x[i] * y[i] * Fq::from(MAX_WEIGHT))
            );
        }
    }
}

#[test]
fn normalising_is_exact_and_lands_near_zero() {
    for a in &extremes() {
        for factor in 1..=MAX_TO_NORMALIZE as i32 {
            let scaled = a.times(factor);
            assert_eq!(
                value(&scaled.normalized()),
                value(a).map(|x| x * Fq::from(factor))
            );
            let twelvefold = value(a).map(|x| x * Fq::from(12 * factor));
            assert_eq!(value(&scaled.normalized_times_12()), twelvefold);
            for digits in digits(&scaled.normalized()) {
                assert!(10 * digits[LIMBS - 1].abs() < 6 * MODULUS_DIGITS[LIMBS - 1]);
            }
        }
        assert_eq!(a.to_words().map(BigInt), value(a).map(Fq::into_bigint));
    }
}

#[test]
fn every_multiple_of_the_modulus_is_zero() {
    let limbs = backend::from_digits(&[MODULUS_DIGITS; 2]);
    let modulus = Pair {
        limbs,
        magnitude: Bound::new(1),
    };
    for factor in -7..=7 {
        assert!(bool::from(Fp2(modulus.times(factor)).is_zero()));
        assert_eq!(modulus.times(factor).to_words(), [[0; 6]; 2]);
        assert!(!bool::from((modulus.times(factor) + Pair::ONE).is_zero()));
    }
}

#[test]
#[cfg(debug_assertions)]
#[should_panic(expected = "MAX_PRODUCT")]
fn a_formula_past_its_bound_is_caught_whatever_its_data() {
    Pair::ZERO.times(3).mul(&Pair::ZERO.times(6));
}

#[test]
fn inversion_handles_sparse_and_dense_values() {
    let powers = (0..382).map(|exponent| Fq::from(2).pow([exponent]));
    for x in powers.flat_map(|power| [power, power - Fq::ONE, -power]) {
        let inverse = Fp(import(Fq2::new(x, x)).0).invert();
        assert_eq!(value(&inverse.0), [x.inverse().unwrap_or_default(); 2]);
    }
}

#[test]
fn square_roots_of_real_and_imaginary_fractions() {
    let denominator = Fq2::new(3.into(), 0.into());
    for (c0, c1) in (-4..5).flat_map(|c0| (-2..3).map(move |c1| (c0, c1))) {
        let numerator = Fq2::new(c0.into(), c1.into());
        let fraction = [&import(numerator), &import(denominator)];
        for (is_square, root) in Fp2::sqrt_ratios([fraction; 2]) {
            let ratio = numerator / denominator;
            assert_eq!(bool::from(is_square), ratio.sqrt().is_some());
            let expected = if is_square.into() {
                ratio
            } else {
                ratio * complex(&Fp2::Z.0)
            };
            assert_eq!(complex(&root.0).square(), expected);
        }
    }
}

#[test]
fn decompression_handles_a_zero_g2() {
    // Solving the subgroup's equations with g2 = 0 and g5 = t g4 leaves 1 + 3 xi t^2 = xi u^3.
    let (xi, three) = (Fq2::new(Fq::ONE, Fq::ONE), Fq2::from(3));
    let solve = |u: Fq2| Some((u, ((xi * u.pow([3]) - Fq2::ONE) / (three * xi)).sqrt()?));
    let (u, t) = (2..).map(Fq2::from).find_map(solve).unwrap();
    let g4 = u.double() / (three + xi * t.square());
    let (g3, g5) = (u * g4, t * g4);

    let mut element = Fp12([Fq2::ZERO, g4, g3, Fq2::ZERO, Fq2::ZERO, g5].map(import));
    let denominator = element.g1_as_fraction();
    element.finish_decompression(&denominator.invert());
    assert!(bool::from(
        element.mul(&element.conjugate()).equals(&Fp12::ONE)
    ));
    let image = element.frobenius_squared();
    assert!(bool::from(
        image.frobenius_squared().mul(&element).equals(&image)
    ));
}
