//! Scalars and points of BLS12-381, in every encoding.

use ff::{Field, PrimeField};
use group::{Group, GroupEncoding, UncompressedEncoding};
use quorate_curve::{CurveGroup, G1, G2, Gt, Scalar};

use super::{Target, canonical, tagged};
use crate::encoding::Point;

pub const POINTS: Target = Target {
    seeds,
    run,
    parsers: &[
        ("element", &[0, 6, 7]),
        ("gt", &[1]),
        ("compressed", &[2, 3]),
        ("uncompressed", &[4, 5]),
    ],
};

fn seeds() -> Vec<Vec<u8>> {
    let scalars = [Scalar::ZERO, Scalar::ONE, -Scalar::ONE, Scalar::from(7)];
    let seeds = scalars.iter().flat_map(|scalar| {
        let (g1, g2) = (G1::generator() * scalar, G2::generator() * scalar);
        [
            tagged(0u8, &scalar.to_repr()),
            tagged(1u8, (Gt::generator() * scalar).to_bytes().as_ref()),
            tagged(2u8, &[g1.to_bytes().0, (-g1).to_bytes().0].concat()),
            tagged(3u8, &[g2.to_bytes().0, (-g2).to_bytes().0].concat()),
            tagged(4u8, &uncompressed_bytes(g1)),
            tagged(5u8, &uncompressed_bytes(g2)),
            tagged(6u8, &[0; 48]),
            tagged(7u8, &[1; 96]),
        ]
    });
    seeds.collect()
}

fn uncompressed_bytes<G: CurveGroup<Affine: UncompressedEncoding>>(point: G) -> Vec<u8> {
    point.to_affine().to_uncompressed().as_ref().to_vec()
}

fn run(input: &[u8]) -> Option<()> {
    match input {
        [0, bytes @ ..] => scalar(bytes),
        [1, bytes @ ..] => drop(canonical::<Point<Gt>>(bytes)),
        [2, bytes @ ..] => compressed::<G1>(bytes),
        [3, bytes @ ..] => compressed::<G2>(bytes),
        [4, bytes @ ..] => uncompressed::<G1>(bytes),
        [5, bytes @ ..] => uncompressed::<G2>(bytes),
        [6, bytes @ ..] => mapped::<G1>(bytes),
        [7, bytes @ ..] => mapped::<G2>(bytes),
        _ => return None,
    }
    Some(())
}

fn scalar(bytes: &[u8]) {
    let Ok(bytes) = bytes.try_into() else { return };
    let scalar = Scalar::from_repr(bytes).into_option();
    let is_reduced = bytes <= (-Scalar::ONE).to_repr();
    assert_eq!(scalar.map(|it| it.to_repr()), is_reduced.then_some(bytes));
}

/// The fast subgroup check must agree with its definition.
fn has_prime_order<G: CurveGroup>(point: G) -> bool {
    let order_less_one = (-Scalar::ONE).to_repr();
    let bits = order_less_one.iter();
    let bits = bits.flat_map(|byte| (0..8).rev().map(move |bit| byte >> bit & 1));
    let multiple = bits.fold(G::identity(), |sum, bit| match bit {
        0 => sum.double(),
        _ => sum.double() + point,
    });
    multiple == -point
}

/// Decoding many at once must agree with decoding each.
fn compressed<G: CurveGroup>(bytes: &[u8]) {
    let size = G::COMPRESSED_BYTES;
    let bytes = &bytes[..(bytes.len() / size).min(3) * size];
    let checked = G::decompress_many(bytes);
    let unchecked = G::decompress_many_unchecked(bytes);
    for (at, bytes) in bytes.chunks(size).enumerate() {
        let point = canonical::<Point<G>>(bytes).map(|point| point.0.to_affine());
        assert_eq!(checked[at], point);
        let Some(on_curve) = unchecked[at] else {
            assert_eq!(point, None);
            continue;
        };
        assert_eq!(on_curve.to_bytes().as_ref(), bytes);
        let is_in_group = has_prime_order(G::identity() + on_curve);
        assert_eq!(point, is_in_group.then_some(on_curve));
        // Signatures are summed before their subgroup is checked.
        G::msm_vartime(&[on_curve; 2], &[Scalar::from(3), -Scalar::ONE]);
    }
}

fn uncompressed<G: CurveGroup<Affine: UncompressedEncoding>>(bytes: &[u8]) {
    let mut encoding = <G::Affine as UncompressedEncoding>::Uncompressed::default();
    if bytes.len() != encoding.as_ref().len() {
        return;
    }
    encoding.as_mut().copy_from_slice(bytes);
    let point = G::Affine::from_uncompressed(&encoding).into_option();
    let on_curve = G::Affine::from_uncompressed_unchecked(&encoding).into_option();
    assert!(on_curve.is_none_or(|point| point.to_uncompressed().as_ref() == bytes));
    let in_group = on_curve.filter(|point| has_prime_order(G::identity() + point));
    assert_eq!(point, in_group);
}

fn mapped<G: CurveGroup>(element: &[u8]) {
    assert!(G::map_to_curve(element).is_none_or(has_prime_order));
}
