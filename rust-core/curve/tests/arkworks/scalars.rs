use ark_bls12_381::Fr;
use ark_ff::{FftField, Field as _, PrimeField as _};
use quorate_curve::Scalar;
use quorate_curve::ff::{Field, FromUniformBytes, PrimeField};
use quorate_curve::ntt::{Domain, root_of_unity};
use rand_core::Rng;

use crate::{edge_and_random_scalars, seeded, to_ark};

#[test]
fn arithmetic_matches() {
    let scalars = edge_and_random_scalars(100);
    let mut inverses = scalars.clone();
    Scalar::batch_invert(&mut inverses);
    for (a, inverse) in scalars.iter().zip(&inverses) {
        assert_eq!(
            a.invert().into_option().as_ref().map(to_ark),
            to_ark(a).inverse()
        );
        assert_eq!(to_ark(inverse), to_ark(a).inverse().unwrap_or_default());
        assert_eq!(bool::from(a.sqrt().is_some()), to_ark(a).sqrt().is_some());
        assert_eq!(Scalar::from_repr(a.to_repr()).unwrap(), *a);
        for b in &scalars {
            let (x, y) = (to_ark(a), to_ark(b));
            assert_eq!(
                [a + b, a - b, a * b].each_ref().map(to_ark),
                [x + y, x - y, x * y]
            );
        }
    }
}

#[test]
fn constants_match() {
    assert_eq!(to_ark(&Scalar::from(u64::MAX)), Fr::from(u64::MAX));
    assert_eq!(to_ark(&Scalar::ROOT_OF_UNITY), Fr::TWO_ADIC_ROOT_OF_UNITY);
    assert_eq!(
        Scalar::ROOT_OF_UNITY * Scalar::ROOT_OF_UNITY_INV,
        Scalar::ONE
    );
    assert_eq!(Scalar::TWO_INV.double(), Scalar::ONE);
    assert_eq!(
        Scalar::MULTIPLICATIVE_GENERATOR.pow_vartime([1 << 32]),
        Scalar::DELTA
    );
    assert_eq!(
        root_of_unity(4096).as_ref().map(to_ark),
        Fr::get_root_of_unity(4096)
    );
}

#[test]
fn only_canonical_bytes_decode() {
    let mut order = (-Scalar::ONE).to_repr();
    order[31] += 1;
    assert!(bool::from(Scalar::from_repr(order).is_none()));
    assert!(bool::from(Scalar::from_repr([0xff; 32]).is_none()));
}

#[test]
fn wide_bytes_reduce_as_big_endian() {
    let (mut rng, mut bytes) = (seeded(2), [0xff; 64]);
    for _ in 0..100 {
        let reduced = Scalar::from_uniform_bytes(&bytes);
        assert_eq!(to_ark(&reduced), Fr::from_be_bytes_mod_order(&bytes));
        rng.fill_bytes(&mut bytes);
    }
}

#[test]
fn transforms_evaluate_and_interpolate() {
    let domain = Domain::new(128).unwrap();
    let scalars = edge_and_random_scalars(128);
    for size in [1, 2, 4, 8, 64, 128] {
        let coefficients = &scalars[..size];
        let mut values = coefficients.to_vec();
        domain.forward(&mut values);
        for (i, value) in (0..).zip(&values) {
            let x = Fr::get_root_of_unity(size as u64).unwrap().pow([i]);
            let horner = coefficients
                .iter()
                .rfold(Fr::default(), |sum, c| sum * x + to_ark(c));
            assert_eq!(to_ark(value), horner);
        }
        domain.inverse(&mut values);
        assert_eq!(values, coefficients);
    }
    assert!(
        [0, 3, 2 * Domain::MAX_SIZE]
            .into_iter()
            .all(|size| Domain::new(size).is_none())
    );
}
