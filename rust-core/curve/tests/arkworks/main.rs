//! Seeded differential tests against arkworks, edge values included.
//! Run them again with `--features integer` for the other backend.

mod groups;
mod pairings;
mod scalars;

use ark_bls12_381::Fr;
use ark_ff::PrimeField as _;
use ark_serialize::{CanonicalSerialize, Compress};
use chacha20::ChaCha8Rng;
use quorate_curve::Scalar;
use quorate_curve::ff::{Field, PrimeField};
use quorate_curve::group::GroupEncoding;
use rand_core::SeedableRng;

fn seeded(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

fn to_ark(scalar: &Scalar) -> Fr {
    Fr::from_be_bytes_mod_order(&scalar.to_repr())
}

fn serialize(value: &impl CanonicalSerialize, compress: Compress) -> Vec<u8> {
    let mut bytes = Vec::new();
    value.serialize_with_mode(&mut bytes, compress).unwrap();
    bytes
}

fn repr<G: GroupEncoding>(bytes: &[u8]) -> G::Repr {
    let mut repr = G::Repr::default();
    repr.as_mut().copy_from_slice(bytes);
    repr
}

/// Scalars at the seams of words, windows and the endomorphisms' parts, then random ones.
fn edge_and_random_scalars(random: usize) -> Vec<Scalar> {
    let x = Scalar::from(0xd201_0000_0001_0000);
    let half_x = x * Scalar::TWO_INV;
    let mut seams = vec![
        Scalar::ZERO,
        Scalar::from(8),
        Scalar::TWO_INV,
        half_x,
        half_x * x,
    ];
    seams.extend([
        x,
        x.square(),
        x.cube(),
        x.cube() + half_x,
        Scalar::from_u128(u128::MAX / 15 * 8),
    ]);
    seams.extend([63, 64, 127, 128, 192, 254].map(|bits| Scalar::from(2).pow_vartime([bits])));
    let mut scalars: Vec<Scalar> = seams
        .iter()
        .flat_map(|&seam| [seam - Scalar::ONE, seam, seam + Scalar::ONE, -seam])
        .collect();
    let mut rng = seeded(1);
    scalars.extend((0..random).map(|_| Scalar::random(&mut rng)));
    scalars
}
