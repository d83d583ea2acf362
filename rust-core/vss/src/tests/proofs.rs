use ff::{Field, PrimeField};
use quorate_curve::Scalar;
use quorate_threshold::Code;
use rand_core::Rng as _;

use super::*;
use crate::kzg::{self, Opening};
use crate::openings::locator;
use crate::polynomial::evaluate;

#[test]
fn openings_are_the_values_and_exactly_the_spoiled_ones_fail() {
    let (parameters, rng) = (parameters(40), &mut seeded(1));
    for (count, size) in [
        (1, 2),
        (2, 2),
        (2, 3),
        (3, 4),
        (5, 17),
        (16, 16),
        (17, 31),
        (40, 300),
    ] {
        let terms: Vec<Scalar> = (0..count).map(|_| Scalar::random(rng)).collect();
        let bytes: Vec<u8> = terms.iter().flat_map(Scalar::to_repr).collect();
        let system = if count % 2 == 1 && size < 20 {
            ProofSystem::Kzg
        } else {
            ProofSystem::Amt
        };
        let commitment =
            block_on(async |jobs| kzg::commit_vartime(jobs, &parameters, &bytes).await).unwrap();
        let opened = block_on(async |jobs| {
            kzg::open_at_roots(jobs, &parameters, system, &bytes, size).await
        })
        .unwrap();

        let (mut openings, mut spoiled) = (Vec::new(), Vec::new());
        for (index, opening) in (1..).zip(opened.chunks(opened.len() / size)) {
            let (mut value, mut proof) = (opening[..32].to_vec(), opening[32..].to_vec());
            assert_eq!(value, evaluate(&terms, &locator(size)(index)).to_repr());
            let dice = rng.next_u32() as usize % size.max(4);
            match dice {
                0 => value[31] ^= 1,
                1 => proof[..48].copy_from_slice(&commitment),
                _ => {}
            }
            spoiled.extend((dice < 2).then_some(index));
            openings.push(Opening {
                index,
                value: value.into(),
                proof,
            });
        }
        let verify = async |jobs: &Jobs| {
            kzg::verify_at_roots(jobs, &parameters, &commitment, size, openings, rng).await
        };
        assert_eq!(block_on(verify).unwrap(), spoiled, "{count} of {size}");
    }
}

#[test]
fn a_ceremony_needs_two_contributions() {
    for contributions in [0, 1] {
        let error = load(&ceremony_file(4, contributions)).err().unwrap();
        assert!(error.message.contains("one party knows"), "{error}");
    }
}

#[test]
fn a_ceremony_file_cannot_be_changed() {
    let file = ceremony_file(4, 2);
    for at in (0..file.len()).filter(|at| at % 7 == 0 || at % 48 == 6 || at % 48 == 10) {
        let mut changed = file.clone();
        changed[at] ^= 0x20;
        assert!(
            load(&changed).is_err() && load(&file[..at]).is_err(),
            "byte {at}"
        );
    }
}

#[test]
fn a_contribution_cannot_replace_the_powers_or_drop_some() {
    let (g1_end, contributions) = (|powers: usize| 6 + 48 * powers, 4 + 2 * 112);
    let (file, fresh) = (ceremony_file(4, 2), ceremony_file(4, 1));
    let (powers, history) = file.split_at(file.len() - contributions);
    let replaced = [&fresh[..powers.len()], history].concat();
    assert!(
        load(&replaced)
            .err()
            .unwrap()
            .message
            .contains("not those of its last")
    );

    let three = 3u32.to_le_bytes();
    let g2 = &file[g1_end(4) + 4..][..3 * 96];
    let cut = [&file[..2], &three, &file[6..g1_end(3)], &three, g2, history].concat();
    let error = load(&cut).err().unwrap();
    assert_eq!(error.code, Code::InvalidInput);
    assert!(
        error.message.starts_with("Contribution 1 does not prove"),
        "{error}"
    );
}
