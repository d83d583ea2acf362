//! Answers are right, or there is none, and nothing else comes out.

use std::collections::BTreeSet;

use rand_core::Rng as _;

use super::*;

fn plain_sums(rows: &[Vec<u32>]) -> Vec<i64> {
    let sum = |slot| rows.iter().map(|row: &Vec<u32>| i64::from(row[slot])).sum();
    (0..rows[0].len()).map(sum).collect()
}

/// The sums by way of shares, which a plain ElGamal sum has no need of.
fn shared_sums(slots: u32) -> Question {
    Question::Custom(Program {
        steps: Vec::new(),
        outputs: (0..slots).collect(),
    })
}

fn encrypt_rows(group: &mut Group, rows: &[Vec<u32>]) -> Vec<Vec<u8>> {
    group.encrypt(&Vec::from_iter(rows.iter().map(Vec::as_slice)))
}

#[test]
fn answers_equal_the_plain_ones() {
    let maxes = [[1, 255, 1000], [1, 1000, u32::MAX]];
    for (scheme, maxes) in SCHEMES.into_iter().zip(maxes) {
        for (seed, (shape, max)) in (0..).zip([(3, 5), (2, 5), (2, 3)].into_iter().zip(maxes)) {
            let mut group = Group::new(scheme, max, shape, seed);
            let rng = &mut Rng::seed_from_u64(seed);
            let mut random = || (rng.next_u64() % (u64::from(max) + 1)) as u32;
            let mut row = |_| vec![0, max, random(), random(), random()];
            let rows = Vec::from_iter((0..2 + seed).map(&mut row));
            let sums = plain_sums(&rows);
            let inputs = encrypt_rows(&mut group, &rows);
            for question in [Question::Sum, shared_sums(5)] {
                assert_eq!(group.ask(question, &inputs).as_ref(), Ok(&sums));
                group.registers.fill(Register::default());
            }

            let limits = vec![0, sums[1] - 1, sums[2], i64::MIN, i64::MAX];
            let answer = group.ask(Question::Exceeds(limits), &inputs);
            assert_eq!(answer, Ok(vec![0, 1, 0, 1, 0]));
        }
    }
}

#[test]
fn the_largest_count_adds_up_and_one_more_is_refused() {
    for (scheme, max, count) in [
        (Scheme::ElGamal, 1 << 24, 4),
        (Scheme::RingLwe, 1 << 24, 255),
    ] {
        let mut group = Group::new(scheme, max, (2, 3), 1);
        assert_eq!(
            group.public_key.as_ref().unwrap().settings.max_count(),
            count
        );
        let row = if scheme == Scheme::RingLwe {
            [0, max].repeat(1024)
        } else {
            vec![max]
        };
        let rows = vec![row; count as usize + 1];
        let inputs = encrypt_rows(&mut group, &rows);
        assert_fails(
            group.ask(Question::Sum, &inputs),
            Code::LimitExceeded,
            "at most",
        );
        assert_eq!(
            group.ask(Question::Sum, &inputs[1..]),
            Ok(plain_sums(&rows[1..]))
        );
    }
}

#[test]
fn every_scale_keeps_to_the_noise_budget() {
    for max in (0..32).flat_map(|bits| [1 << bits, u32::MAX >> bits]) {
        let scale = lattice::Scale::for_max(max, 1 << 16);
        let (modulus, count) = (1u128 << (52 - scale.step_bits), u128::from(scale.max_count));
        assert!(count >= 4 && modulus * modulus * count <= 1 << 72);
        assert!(count * u128::from(max) + 2 <= modulus);
    }
}

#[test]
fn a_program_matches_plain_arithmetic() {
    use Step::*;
    // (a - b) * c * -3, whether that is positive, and that bit times a.
    let steps = vec![
        Subtract(0, 1),
        Multiply(3, 2),
        Constant(-3),
        Multiply(4, 5),
        IsPositive(6),
        Multiply(7, 0),
        Add(8, 5),
    ];
    let program = Question::Custom(Program {
        steps,
        outputs: vec![4, 7, 9, 5],
    });
    for scheme in SCHEMES {
        let mut group = Group::new(scheme, 9, (2, 3), 2);
        let inputs = group.encrypt(&[&[1, 9, 2], &[3, 1, 5]]);
        assert_eq!(group.ask(program.clone(), &inputs), Ok(vec![-42, 1, 1, -3]));
    }
}

#[test]
fn a_program_that_could_overflow_or_is_malformed_is_refused() {
    let group = Group::new(Scheme::ElGamal, 1 << 24, (2, 3), 2);
    let check = |steps, outputs| {
        let question = Question::Custom(Program { steps, outputs });
        group.case(
            Task::Query {
                count: 2,
                slots: 1,
                question,
            },
            &[],
        )
    };
    assert_fails(
        check(vec![Step::Multiply(0, 0)], vec![1]),
        Code::LimitExceeded,
        "2^50",
    );
    assert_fails(
        check(vec![Step::Constant(i64::MIN)], vec![1]),
        Code::LimitExceeded,
        "2^50",
    );
    assert_fails(
        check(vec![Step::Add(0, 1)], vec![1]),
        Code::InvalidInput,
        "does not have",
    );
    assert_fails(check(vec![], vec![1]), Code::InvalidInput, "does not have");
    assert_fails(
        check((0..33).map(Step::IsPositive).collect(), vec![1]),
        Code::LimitExceeded,
        "chain",
    );
    assert_fails(
        check(vec![Step::IsPositive(0); 257], vec![1]),
        Code::LimitExceeded,
        "comparisons",
    );
}

#[test]
fn any_committee_with_any_shares_makes_the_same_lattice_key() {
    let mut group = Group::new(Scheme::RingLwe, 9, (2, 5), 3);
    let (first, inputs) = (group.generate(), group.encrypt(&[&[4], &[5]]));
    group.refresh();
    group.committee = vec![1, 2, 3, 4];
    assert_eq!(group.generate(), first);
    assert_eq!(group.ask(Question::Sum, &inputs), Ok(vec![9]));
}

/// Each message of a holder in turn, the last of which is its share of the answer.
#[test]
fn a_holder_that_alters_any_message_causes_an_abort() {
    for scheme in SCHEMES {
        let mut group = Group::new(scheme, 3, (2, 3), 4);
        let inputs = group.encrypt(&[&[1], &[2]]);
        let rng = &mut Rng::seed_from_u64(5);
        let mut altered = 0;
        for target in 0.. {
            let (liar, mut sent, mut was_altered) = (target % 3, 0, false);
            let outcome =
                group.ask_over(Question::Exceeds(vec![2]), &inputs, &mut |from, message| {
                    if from == liar && (sent == target) {
                        // Past the round's number, where there is more.
                        let start = if message.len() > 7 { 4 } else { 0 };
                        let place = start + rng.next_u32() as usize % (message.len() - start);
                        message[place] ^= 1;
                        was_altered = true;
                    }
                    sent += usize::from(from == liar);
                });
            if !was_altered {
                assert_eq!(outcome, Ok(vec![1]));
                break;
            }
            assert_fails(outcome, Code::InvalidMessage, "departed from the protocol");
            altered += 1;
        }
        assert!(altered > 60, "{altered}");
    }
}

#[test]
fn a_false_share_of_a_plain_elgamal_sum_causes_an_abort() {
    let mut group = Group::new(Scheme::ElGamal, 3, (2, 3), 4);
    let inputs = group.encrypt(&[&[1], &[2]]);
    for liar in 0..3 {
        let outcome = group.ask_over(Question::Sum, &inputs, &mut |from, message| {
            if let (true, Ok(Point(share))) = (
                from == liar,
                borsh::from_slice::<Point<RistrettoPoint>>(message),
            ) {
                *message = (share - RistrettoPoint::mul_base(&Scalar::ONE))
                    .compress()
                    .0
                    .to_vec();
            }
        });
        assert_fails(outcome, Code::InvalidMessage, "one polynomial");
    }
}

#[test]
fn a_wrong_product_anywhere_causes_an_abort() {
    for scheme in SCHEMES {
        let mut group = Group::new(scheme, 3, (2, 3), 4);
        let inputs = group.encrypt(&[&[1], &[2]]);
        cheating(Cheat::None);
        assert_eq!(group.ask(Question::Exceeds(vec![2]), &inputs), Ok(vec![1]));
        for multiplication in 0..LOG.with_borrow(|log| log.multiplications) {
            cheating(Cheat::Product(multiplication));
            let outcome = group.ask(Question::Exceeds(vec![2]), &inputs);
            assert_fails(outcome, Code::InvalidMessage, "a product is wrong");
        }
    }
}

#[test]
fn holders_that_were_asked_different_things_stop() {
    let mut group = Group::new(Scheme::ElGamal, 3, (2, 3), 4);
    let inputs = group.encrypt(&[&[1], &[2]]);
    let runs = (0..3).map(|number| {
        let question = Question::Exceeds(vec![number.min(1)]);
        group
            .start(
                number as usize,
                group.case(query(question, &inputs), &inputs).unwrap(),
            )
            .unwrap()
            .0
    });
    let outcome = drive(runs.collect(), &group.committee_ids(), &mut |_, _| {});
    assert_fails(outcome, Code::InvalidMessage, "not all asked the same");
}

/// An unmasked value would be the same each time that one query is run.
#[test]
fn exceeds_opens_only_masked_values_and_the_one_bit() {
    for scheme in SCHEMES {
        let mut group = Group::new(scheme, 1000, (2, 3), 6);
        let inputs = group.encrypt(&[&[700], &[77]]);
        let (mut seen, mut logarithms) = (BTreeSet::new(), BTreeSet::new());
        let mut zeros = BTreeSet::new();
        for limit in [776; 4].into_iter().chain([777; 4]) {
            group.registers.fill(Register::default());
            cheating(Cheat::None);
            let task = query(Question::Exceeds(vec![limit]), &inputs);
            let results = group.serve(task.clone(), &inputs, &mut |_, _| {}).unwrap();
            let bit = group
                .request(task)
                .answer(&group.key, &group.committee_ids(), &results);
            assert_eq!(bit, Ok(vec![i64::from(limit == 776)]));
            assert!(results.iter().all(|result| [7, 32].contains(&result.len())));

            let log = LOG.take();
            let is_zero = |value: &Vec<u8>| value.iter().all(|&byte| byte == 0);
            // The checks open zeros, in places that do not depend on the answer.
            zeros.insert(Vec::from_iter(log.opened.iter().flatten().map(is_zero)));
            let mut own = BTreeSet::new();
            for mut value in log
                .opened
                .into_iter()
                .flatten()
                .filter(|value| !is_zero(value))
            {
                value.resize(32, 0);
                assert!(value[3..] != [0; 29], "a small value was opened");
                own.insert(value);
            }
            assert!(seen.is_disjoint(&own));
            seen.extend(own);
            assert!(
                log.logarithms
                    .iter()
                    .all(|&z| z > 1 << 20 && logarithms.insert(z))
            );
        }
        assert_eq!(zeros.len(), 1);
        assert_eq!(
            logarithms.len(),
            if scheme == Scheme::ElGamal { 8 } else { 0 }
        );
    }
}

/// Without the flip, the masked sums of zero and of the largest value would differ in their means.
#[test]
fn algorithm_5_flips_its_plaintexts_and_masks_them_with_two_uniform_numbers() {
    let mut group = Group::new(Scheme::ElGamal, 1, (2, 3), 7);
    let mut logarithms_of = |value| {
        let inputs = group.encrypt(&[&[value; 64], &[value; 64]]);
        // The same masks for both.
        let rng = std::mem::replace(&mut group.rng, Rng::seed_from_u64(8));
        assert_eq!(
            group.ask(shared_sums(64), &inputs),
            Ok(vec![2 * i64::from(value); 64])
        );
        group.rng = rng;
        LOG.take().logarithms
    };
    let (of_zeros, of_ones) = (logarithms_of(0), logarithms_of(1));
    let gaps = of_zeros
        .iter()
        .zip(&of_ones)
        .map(|(&zero, &one)| one as i64 - zero as i64);
    assert_eq!(BTreeSet::from_iter(gaps), BTreeSet::from([-2, 2]));
    // Three quarters of a triangle lie in its middle half, against half of a rectangle.
    let central = of_zeros.iter().filter(|&&z| z.abs_diff(1 << 21) < 1 << 20);
    assert!((41..58).contains(&central.count()));
}
