use ark_ec::hashing::curve_maps::wb::{WBConfig, WBMap};
use ark_ec::hashing::map_to_curve_hasher::MapToCurve;
use ark_ec::short_weierstrass::{Affine, Projective};
use ark_ec::{AffineRepr, CurveGroup as _, PrimeGroup, VariableBaseMSM};
use ark_ff::{Field as _, PrimeField as _, Zero};
use ark_serialize::{CanonicalDeserialize, Compress};
use quorate_curve::ff::{Field, PrimeField};
use quorate_curve::group::{CurveAffine, GroupEncoding, UncompressedEncoding};
use quorate_curve::{CurveGroup, Scalar, expand_message_xmd};
use rand_core::Rng;

use crate::{edge_and_random_scalars, repr, seeded, serialize, to_ark};

type Fr = ark_bls12_381::Fr;

trait Oracle: WBConfig<ScalarField = Fr> {}
impl<C: WBConfig<ScalarField = Fr>> Oracle for C {}

#[track_caller]
fn assert_same<G: CurveGroup, C: Oracle>(ours: G, theirs: Projective<C>) {
    assert_eq!(ours.to_bytes().as_ref(), serialize(&theirs, Compress::Yes));
}

fn import<G: CurveGroup, C: Oracle>(point: &Affine<C>) -> G {
    G::from_bytes_unchecked(&repr::<G>(&serialize(point, Compress::Yes))).unwrap()
}

/// Points outside the subgroup. With small x, their y is often special too: G1's first has order 3.
fn stray_points<C: Oracle>() -> Vec<Affine<C>> {
    let points = (0u64..).filter_map(|x| Affine::get_point_from_x_unchecked(x.into(), x % 2 == 0));
    points.take(12).collect()
}

fn multiplication<G: CurveGroup, C: Oracle>() {
    let base = G::generator() * Scalar::from(77);
    for scalar in edge_and_random_scalars(20) {
        let expected = Projective::<C>::generator() * to_ark(&scalar);
        assert_same(G::mul_by_generator(&scalar), expected);
        assert_same(base * scalar, expected * Fr::from(77));
        assert_same(base.mul_vartime(&scalar), expected * Fr::from(77));
        assert_eq!(G::identity() * scalar, G::identity());
    }
}

fn addition<G: CurveGroup, C: Oracle>() {
    let mut points = stray_points::<C>();
    points.extend([
        Affine::identity(),
        Affine::generator(),
        -Affine::generator(),
    ]);
    for a in &points {
        let ours: G = import(a);
        assert_same(ours.double(), *a + a);
        for b in &points {
            let other: G = import(b);
            assert_same(ours + other, *a + b);
            assert_same(ours - other.to_affine(), *a - b);
            assert_eq!(ours == other, a == b);
        }
    }
}

fn subgroup_check<G: CurveGroup, C: Oracle>() {
    for stray in stray_points::<C>() {
        let torsion = stray.into_group().mul_bigint(Fr::MODULUS);
        for point in [
            stray,
            torsion.into(),
            (torsion + C::GENERATOR).into(),
            stray.clear_cofactor(),
        ] {
            let expected = point.is_in_correct_subgroup_assuming_on_curve();
            let ours: G = import(&point);
            assert_eq!(bool::from(ours.is_torsion_free()), expected);
            assert_eq!(
                bool::from(G::from_bytes(&ours.to_bytes()).is_some()),
                expected
            );
            let uncompressed = ours.to_affine().to_uncompressed();
            assert_eq!(uncompressed.as_ref(), serialize(&point, Compress::No));
            assert_eq!(
                bool::from(G::Affine::from_uncompressed(&uncompressed).is_some()),
                expected
            );
            assert_eq!(
                G::Affine::from_uncompressed_unchecked(&uncompressed)
                    .unwrap()
                    .to_curve(),
                ours
            );
        }
    }
}

fn decoding<G: CurveGroup, C: Oracle>() {
    let (mut rng, size) = (seeded(3), G::COMPRESSED_BYTES);
    let mut packed = Vec::new();
    for case in 0..201 {
        let mut bytes = vec![0; size];
        match case / 8 {
            0 => {}
            1 => bytes[size - 1] = 1,
            2 => bytes.fill(0xff),
            3 => bytes.copy_from_slice(G::generator().to_bytes().as_ref()),
            _ => rng.fill_bytes(&mut bytes),
        }
        if case >= 64 {
            bytes[size - 48] &= 0x1f;
        }
        bytes[0] = bytes[0] & 0x1f
            | if case < 64 {
                case << 5
            } else {
                0x80 | (case % 2) << 5
            };
        packed.extend(bytes);
    }
    packed.push(0xc0);
    let (checked, unchecked) = (
        G::decompress_many(&packed),
        G::decompress_many_unchecked(&packed),
    );
    assert_eq!(checked.len(), 202);
    for (i, bytes) in packed.chunks(size).enumerate() {
        let theirs = Affine::<C>::deserialize_compressed_unchecked(bytes).ok();
        assert_eq!(unchecked[i].is_some(), theirs.is_some(), "case {i}");
        assert_eq!(
            checked[i].is_some(),
            Affine::<C>::deserialize_compressed(bytes).is_ok()
        );
        if let (Some(ours), Some(theirs)) = (unchecked[i], theirs) {
            assert_eq!(ours.to_bytes().as_ref(), bytes);
            assert_eq!(
                ours.to_uncompressed().as_ref(),
                serialize(&theirs, Compress::No)
            );
        }
    }

    for point in [G::Affine::generator(), G::Affine::identity()] {
        for bit in (0..16 * size).filter(|bit| bit % 61 < 8) {
            let mut bytes = point.to_uncompressed();
            bytes.as_mut()[bit / 8] ^= 1 << (bit % 8);
            assert!(bool::from(
                G::Affine::from_uncompressed_unchecked(&bytes).is_none()
            ));
        }
    }
}

fn hashing<G: CurveGroup, C: Oracle>() {
    let map = |u: C::BaseField| WBMap::<C>::map_to_curve(u).unwrap();
    let degree = G::COMPRESSED_BYTES / 48;
    let element = |bytes: &[u8]| {
        let parts = bytes
            .chunks(64)
            .map(ark_ff::PrimeField::from_be_bytes_mod_order);
        C::BaseField::from_base_prime_field_elems(parts).unwrap()
    };
    let messages: Vec<Vec<u8>> = (0..25)
        .map(|length| vec![length; length as usize * 7])
        .collect();
    for (message, point) in messages
        .iter()
        .zip(G::hash_many_to_curve(&messages, b"tag"))
    {
        let mut bytes = vec![0; 128 * degree];
        expand_message_xmd(message, b"tag", &mut bytes);
        let sum: Projective<C> = bytes.chunks(64 * degree).map(|u| map(element(u))).sum();
        assert_same(
            point.to_curve(),
            sum.into_affine().clear_cofactor().into_group(),
        );
    }
    for small in -3i64..4 {
        let u = C::BaseField::from(small);
        let mut bytes = serialize(&u, Compress::Yes);
        bytes.reverse();
        assert_same(
            G::map_to_curve(&bytes).unwrap(),
            map(u).clear_cofactor().into_group(),
        );
    }
}

fn msm<G: CurveGroup, C: Oracle>() {
    let mut rng = seeded(4);
    let edges = edge_and_random_scalars(0);
    // Few distinct points, so that equal, opposite and identity operands meet in the buckets.
    for (count, spread) in [
        (0, 1),
        (1, 9),
        (2, 1),
        (6, 99),
        (7, 99),
        (33, 2),
        (300, 3),
        (700, 9999),
    ] {
        let logs: Vec<i64> = (0..count)
            .map(|_| i64::from(rng.next_u32()) % (2 * spread + 1) - spread)
            .collect();
        let signed = |log: i64| Scalar::from((log + spread) as u64) - Scalar::from(spread as u64);
        let points: Vec<G> = logs
            .iter()
            .map(|&log| G::generator().mul_vartime(&signed(log)))
            .collect();
        let points = G::normalize_many(&points);
        for shape in 0..6 {
            let scalars: Vec<Scalar> = (0..count)
                .map(|i| match shape {
                    0 => Scalar::random(&mut rng),
                    1 => Scalar::from(rng.next_u64()),
                    2 => Scalar::from_u128(u128::from(rng.next_u64()) << 64 | 5),
                    3 => edges[i % edges.len()],
                    4 => Scalar::ZERO,
                    _ => Scalar::DELTA,
                })
                .collect();
            let log: Fr = logs
                .iter()
                .zip(&scalars)
                .map(|(&l, s)| Fr::from(l) * to_ark(s))
                .sum();
            assert_same(
                G::msm_vartime(&points, &scalars),
                Projective::<C>::generator() * log,
            );
        }
    }
}

/// More points than one chunk holds, and more in one bucket than one stage holds.
fn long_msm<G: CurveGroup, C: Oracle>() {
    let distinct = G::normalize_many(&[1, 2, 5].map(|k| G::generator() * Scalar::from(k)));
    let points: Vec<G::Affine> = distinct.iter().copied().cycle().take(66_000).collect();
    let sum = G::msm_vartime(&points, &vec![Scalar::ONE; points.len()]);
    assert_same(sum, Projective::<C>::generator() * Fr::from(22_000 * 8));
}

fn msm_outside_the_subgroup<G: CurveGroup, C: Oracle>() {
    let (mut rng, strays) = (seeded(5), stray_points::<C>());
    for count in [2, strays.len()] {
        let points: Vec<G> = strays[..count].iter().map(import).collect();
        let scalars: Vec<Scalar> = (0..count).map(|_| Scalar::random(&mut rng)).collect();
        let sum = G::msm_vartime(&G::normalize_many(&points), &scalars).to_bytes();
        let ours = Affine::<C>::deserialize_compressed_unchecked(sum.as_ref()).unwrap();
        let cleared: Vec<_> = strays[..count].iter().map(Affine::clear_cofactor).collect();
        let scalars: Vec<Fr> = scalars.iter().map(to_ark).collect();
        let theirs = Projective::msm(&cleared, &scalars).unwrap();
        assert!((theirs - ours.clear_cofactor()).is_zero());
    }
}

macro_rules! in_both_groups {
    ($($test:ident),+) => {
        mod g1 {$(
            #[test]
            fn $test() {
                super::$test::<quorate_curve::G1, ark_bls12_381::g1::Config>();
            }
        )+}
        mod g2 {$(
            #[test]
            fn $test() {
                super::$test::<quorate_curve::G2, ark_bls12_381::g2::Config>();
            }
        )+}
    };
}

in_both_groups!(
    multiplication,
    addition,
    subgroup_check,
    decoding,
    hashing,
    msm,
    long_msm,
    msm_outside_the_subgroup
);
