use ark_bls12_381::{Bls12_381, Fq12, Fr};
use ark_ec::PrimeGroup;
use ark_ec::pairing::PairingOutput;
use ark_ff::{CyclotomicMultSubgroup, Field as _};
use ark_serialize::Compress;
use quorate_curve::ff::Field;
use quorate_curve::group::{Curve, CurveAffine, Group, GroupEncoding};
use quorate_curve::{G1, G1Affine, G2, G2Affine, G2Prepared, Gt, Scalar, multi_pairing, pairing};

use crate::{edge_and_random_scalars, repr, seeded, serialize, to_ark};

/// arkworks orders the coefficients as we do, but writes them little-endian.
fn encode(element: &Fq12) -> Vec<u8> {
    let mut bytes = serialize(element, Compress::Yes);
    bytes.chunks_mut(48).for_each(<[u8]>::reverse);
    bytes
}

#[track_caller]
fn assert_power(ours: Gt, exponent: Fr) {
    let theirs = PairingOutput::<Bls12_381>::generator() * exponent;
    assert_eq!(ours.to_bytes().as_ref(), encode(&theirs.0));
}

fn g1(log: &Scalar) -> G1Affine {
    G1::mul_by_generator(log).to_affine()
}

fn g2(log: &Scalar) -> G2Affine {
    G2::mul_by_generator(log).to_affine()
}

#[test]
fn pairings_match() {
    let mut rng = seeded(6);
    let logs = [
        Scalar::ZERO,
        Scalar::ONE,
        -Scalar::ONE,
        Scalar::random(&mut rng),
    ];
    for a in &logs {
        for b in &logs {
            assert_power(pairing(&g1(a), &g2(b)), to_ark(&(a * b)));
        }
    }
}

#[test]
fn products_of_pairings_match() {
    let mut rng = seeded(7);
    let [a, b, c] = [(); 3].map(|()| Scalar::random(&mut rng));
    let (prepared, identity) = (
        G2Prepared::from(g2(&b)),
        G2Prepared::from(G2Affine::identity()),
    );
    let terms = [
        (&g1(&a), &prepared),
        (&g1(&c), G2Prepared::generator()),
        (&g1(&c), &identity),
        (&G1Affine::identity(), &prepared),
    ];
    assert_power(multi_pairing(&terms), to_ark(&(a * b + c)));
    assert_eq!(multi_pairing(&[]), Gt::identity());
    let balanced = [
        (&g1(&a), &prepared),
        (&-g1(&(a * b)), G2Prepared::generator()),
    ];
    assert_eq!(multi_pairing(&balanced), Gt::identity());
}

#[test]
fn pairings_with_a_fixed_point_match() {
    let b = Scalar::random(&mut seeded(8));
    let logs = &edge_and_random_scalars(0)[..35];
    let points: Vec<G1Affine> = logs.iter().map(g1).collect();
    let results = G2Prepared::from(g2(&b)).pairings(&points);
    assert_eq!(results.len(), logs.len());
    for (result, a) in results.into_iter().zip(logs) {
        assert_power(result, to_ark(&(a * b)));
    }
    assert_eq!(
        G2Prepared::from(G2Affine::identity()).pairings(&points[..9]),
        [Gt::identity(); 9]
    );
}

#[test]
fn powers_match() {
    let scalars = edge_and_random_scalars(6);
    let powers: Vec<Gt> = scalars.iter().map(Gt::mul_by_generator).collect();
    for (power, scalar) in powers.iter().zip(&scalars) {
        assert_power(*power, to_ark(scalar));
        assert_eq!(Gt::generator() * scalar, *power);
        assert_eq!(Gt::generator().mul_vartime(scalar), *power);
    }
    let squares = scalars.iter().map(|scalar| to_ark(&scalar.square())).sum();
    assert_power(Gt::msm_vartime(&powers, &scalars), squares);
}

#[test]
fn only_the_target_group_decodes() {
    let decodes = |bytes: &[u8]| bool::from(Gt::from_bytes(&repr::<Gt>(bytes)).is_some());
    for element in [Gt::identity(), Gt::random(&mut seeded(9))] {
        assert_eq!(Gt::from_bytes(&element.to_bytes()).unwrap(), element);
    }
    let arbitrary = Fq12::from_base_prime_field_elems((1..13).map(Into::into)).unwrap();
    let unitary = arbitrary.cyclotomic_inverse().unwrap() / arbitrary;
    let cyclotomic = unitary.frobenius_map(2) * unitary;
    for element in [Fq12::default(), -Fq12::ONE, arbitrary, unitary, cyclotomic] {
        assert!(!decodes(&encode(&element)));
        assert!(bool::from(
            Gt::from_bytes_unchecked(&repr::<Gt>(&encode(&element))).is_some()
        ));
    }
    // The identity, with p in place of a zero.
    let mut bytes = Gt::identity().to_bytes().0;
    bytes[48..96].copy_from_slice(&encode(&-Fq12::ONE)[..48]);
    bytes[95] += 1;
    assert!(!decodes(&bytes));
}
