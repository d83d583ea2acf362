//! The engine by itself, in both fields.

use rand_core::Rng as _;

use super::*;
use crate::field::{from_bits, read_all};
use crate::mpc::{Engine, Interpolation, Party, Seat};

const COMMITTEES: [(usize, &[u32]); 3] =
    [(2, &[1, 2, 3]), (2, &[1, 3, 4, 5]), (3, &[1, 2, 3, 4, 5])];

/// Runs `body` on each holder and opens what it outputs. Also gives the messages that the first sent.
fn compute<F: Field>(
    (threshold, indexes): (usize, &[u32]),
    body: impl AsyncFn(&mut Engine<'_, F>) -> Result<Vec<F>> + Clone + 'static,
) -> Result<(Vec<F>, usize)> {
    let committee = Vec::from_iter((0..indexes.len()).map(|number| device(number).id()));
    let run = |position| {
        let seat = Seat {
            position,
            threshold,
            committee: committee.clone(),
            indexes: indexes.to_vec(),
        };
        let (body, rng) = (body.clone(), Rng::seed_from_u64(position as u64));
        Run::new(seat, [0; 32], rng, async move |party: &Party| {
            let engine = &mut Engine::new(party);
            let shares = body(engine).await?;
            engine.output(&shares).await
        })
    };
    let (runs, mut messages) = ((0..indexes.len()).map(run).collect(), 0);
    let results = drive(runs, &committee, &mut |from, _| {
        messages += usize::from(from == 0)
    })?;
    let read = |bytes: &Vec<u8>| read_all(bytes, bytes.len() / F::BYTES).unwrap();
    let columns = Vec::from_iter(results.iter().map(read));
    Ok((
        Interpolation::new(indexes, threshold).open(&columns)?,
        messages,
    ))
}

async fn shared<F: Field>(engine: &mut Engine<'_, F>, values: &[u64]) -> Result<Vec<F>> {
    let values = Vec::from_iter(values.iter().map(|&value| F::from(value)));
    Ok(engine.input(1, &values).await?.remove(0))
}

fn integers<F: Field>(values: &[F]) -> Vec<u64> {
    Vec::from_iter(
        values
            .iter()
            .map(|value| value.integer_vartime().unwrap() as u64),
    )
}

fn divides_exactly<F: Field>(random_values: usize) {
    let rng = &mut Rng::seed_from_u64(3);
    for (committee, (width, shift)) in COMMITTEES.into_iter().zip([(51, 50), (20, 7), (2, 1)]) {
        let mut values = vec![0, 1, (1 << shift) - 1, 1 << shift, (1 << width) - 1];
        values.extend((0..random_values).map(|_| rng.next_u64() >> (64 - width)));
        let expected = Vec::from_iter(values.iter().map(|value| value >> shift));
        let quotients = compute::<F>(committee, async move |engine| {
            let values = shared(engine, &values).await?;
            engine.shift_right(&values, width, shift, 0).await
        });
        assert_eq!(integers(&quotients.unwrap().0), expected);
    }
}

#[test]
fn division_is_exact_in_both_fields() {
    divides_exactly::<Zq>(300);
    divides_exactly::<Scalar>(3);
}

#[test]
fn rounding_is_exact_up_to_the_edge_of_the_noise_budget() {
    let (shift, skipped) = (17, 13);
    let sums = [0, 1, 12_345, (1 << 35) - 2].repeat(50);
    let noisy = |offset: u64| sums.iter().map(move |sum| (sum << shift) + offset);
    let values = Vec::from_iter(noisy(1 << skipped).chain(noisy((1 << shift) - (1 << skipped))));
    let quotients = compute::<Zq>(COMMITTEES[0], async move |engine| {
        let values = shared(engine, &values).await?;
        engine.shift_right(&values, 52, shift, skipped).await
    });
    assert_eq!(integers(&quotients.unwrap().0), sums.repeat(2));
}

#[test]
fn a_mask_that_is_not_uniform_is_never_used() {
    let bound = Zq::TIGHT_MODULUS.unwrap() - 1;
    for mask in [
        0,
        bound - (1 << 17) + 5,
        bound - 1,
        bound,
        bound + 4096,
        (1 << 53) - 1,
    ] {
        let outcome = compute::<Zq>(COMMITTEES[0], async move |engine| {
            let bits = Vec::from_iter((0..53).map(|bit| mask >> bit & 1));
            let bits = shared(engine, &bits).await?;
            engine.require_below(&[&bits], bound).await?;
            Ok(vec![from_bits(&bits)])
        });
        assert_eq!(outcome.is_ok(), mask < bound, "{mask}");
    }
}

#[test]
fn random_bits_are_bits_and_even() {
    let bits = compute::<Zq>(COMMITTEES[2], async |engine| engine.random_bits(4000).await);
    let bits = integers(&bits.unwrap().0);
    assert!(bits.iter().all(|&bit| bit < 2));
    assert!((1850..2150).contains(&bits.iter().sum::<u64>()));
}

#[test]
fn rounds_do_not_grow_with_the_values() {
    let messages = [1, 500].map(|count| {
        let outcome = compute::<Zq>(COMMITTEES[0], async move |engine| {
            let values = shared(engine, &vec![77; count]).await?;
            engine.shift_right(&values, 20, 19, 0).await
        });
        outcome.unwrap().1
    });
    assert_eq!(messages[0], messages[1]);
}

fn catches_wrong_products<F: Field>() {
    for committee in COMMITTEES {
        let square = async |engine: &mut Engine<'_, F>| {
            let values = shared(engine, &[3, 4]).await?;
            engine.multiply(values.iter().map(|&x| (x, x))).await
        };
        cheating(Cheat::None);
        assert_eq!(integers(&compute(committee, square).unwrap().0), [9, 16]);
        // The products themselves, and then the sacrificed one.
        for multiplication in 0..2 {
            cheating(Cheat::Product(multiplication));
            assert_fails(
                compute(committee, square),
                Code::InvalidMessage,
                "a product is wrong",
            );
        }
    }
}

#[test]
fn the_sacrifice_catches_a_wrong_product() {
    catches_wrong_products::<Zq>();
    catches_wrong_products::<Scalar>();
}

#[test]
fn a_factor_that_is_no_sharing_is_caught_before_the_remainder_is_opened() {
    let outcome = compute::<Zq>(COMMITTEES[1], async |engine| {
        let values = shared(engine, &[3, 4]).await?;
        let off = Zq::from(u64::from(engine.party.seat.position == 3));
        engine.multiply([(values[0], values[1] + off)]).await
    });
    assert_fails(outcome, Code::InvalidMessage, "one polynomial");
    // Two coins, and nothing after them.
    assert_eq!(LOG.with_borrow(|log| log.opened.len()), 2);
}

/// The second and third are the edges of the conversion's limbs and of the field.
#[test]
fn lattice_noise_is_the_seeds_own_and_has_the_right_spread() {
    let seeds = [
        Field::random(&mut Rng::seed_from_u64(4)),
        Scalar::from(1u64 << 42),
        -Scalar::ONE,
    ];
    for (committee, seed) in COMMITTEES.into_iter().zip(seeds) {
        let key = KeyId([9; 16]);
        let derive = async move |engine: &mut Engine<'_, Zq>| {
            lattice::derive_noise(engine, &key, &seed, 64).await
        };
        assert_eq!(
            compute(committee, derive).unwrap().0,
            lattice::plain_noise(&key, &seed, 64)
        );
    }
    let noise = lattice::plain_noise(&KeyId([9; 16]), &seeds[0], 4096);
    let noise = noise
        .iter()
        .map(|&each| (each + 7.into()).value() as i64 - 7);
    assert!(noise.clone().all(|each| each.abs() <= 7));
    assert!(noise.clone().sum::<i64>().abs() < 800);
    let variance = noise.map(|each| each * each).sum::<i64>() as f64 / 4096.0;
    assert!((9.7..11.3).contains(&variance), "{variance}");
}

#[test]
fn a_dealer_cannot_shift_the_seed_between_the_fields() {
    for cheat in [Cheat::MismatchedBit, Cheat::NotABit] {
        cheating(cheat);
        let outcome = compute(COMMITTEES[0], async |engine| {
            lattice::derive_noise(engine, &KeyId([9; 16]), &Scalar::ONE, 1).await
        });
        assert_fails(outcome, Code::InvalidMessage, "the bits of a mask");
    }
}
