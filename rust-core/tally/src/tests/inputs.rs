//! What a holder refuses to add.

use quorate_threshold::encoding::encode;

use super::*;

fn review(group: &Group, inputs: &[Vec<u8>]) -> Result<Review> {
    let mut case = group.case(query(Question::Sum, inputs), inputs)?;
    case.review(&group.key, &group.registers[0])
}

/// An input that `author` really signed, around a ciphertext made from its header's hash.
fn signed(
    group: &Group,
    author: &DeviceKey,
    slots: u16,
    ciphertext: impl FnOnce(&[u8; 32]) -> Vec<u8>,
) -> Vec<u8> {
    let header = Header {
        scheme: group.key.scheme,
        key: group.key.id,
        author: author.id(),
        slots,
    };
    let hash = header.hash(&group.public_key.as_ref().unwrap().settings);
    let ciphertext = ciphertext(&hash);
    let signature = author.sign(&input_statement(&input::digest(&hash, &ciphertext)));
    [encode(&(VERSION, header)), ciphertext, encode(&signature)].concat()
}

fn ciphertext_of(input: &[u8]) -> Vec<u8> {
    let rest = Header::read(input).unwrap().1;
    rest[..rest.len() - 64].to_vec()
}

#[test]
fn a_changed_unsigned_or_foreign_input_is_refused() {
    for scheme in SCHEMES {
        let mut group = Group::new(scheme, 9, (2, 3), 1);
        let inputs = group.encrypt(&[&[1], &[2]]);
        let with = |second: Vec<u8>| review(&group, &[inputs[0].clone(), second]);
        assert!(with(inputs[1].clone()).is_ok());
        let length = inputs[1].len();
        for place in (0..60).chain((60..length).step_by(length / 40)) {
            let mut changed = inputs[1].clone();
            changed[place] ^= 1;
            assert!(with(changed).is_err() && with(inputs[1][..place].to_vec()).is_err());
        }
        let unsigned = [&inputs[1][..length - 64], &[0; 64]].concat();
        assert_fails(with(unsigned), Code::InvalidCiphertext, "did not sign");
        let foreign = Group::new(scheme, 9, (2, 3), 2).encrypt(&[&[2]]).remove(0);
        assert_fails(with(foreign), Code::InvalidCiphertext, "another tally");
        let short = signed(&group, &device(0), 1, |_| {
            ciphertext_of(&inputs[1])[1..].to_vec()
        });
        assert_fails(with(short), Code::InvalidCiphertext, "malformed");
    }
}

#[test]
fn a_value_out_of_range_is_refused_although_its_author_signed_it() {
    let mut group = Group::new(Scheme::ElGamal, 1000, (2, 3), 1);
    let honest = group.encrypt(&[&[1000], &[0], &[5]]);
    let key = group.public_key.as_ref().unwrap();
    let rng = &mut Rng::seed_from_u64(1);
    let outcome = block_on(async |jobs| key.encrypt(jobs, device(0).id(), &[1001], rng).await);
    assert_fails(outcome, Code::InvalidInput, "max");

    // Proofs of the same size, that are true of a larger max.
    let lax = elgamal::Encryptor::new(&encode(&group.key.commitment), 1023).unwrap();
    let forged = signed(&group, &device(1), 1, |hash| {
        block_on(async |jobs| Ok(lax.encrypt(jobs, hash, &[1001], rng).await)).unwrap()
    });
    let error = review(&group, &[&honest[..2], &[forged], &honest[2..]].concat())
        .err()
        .unwrap();
    assert!(error.message.contains("index 2") && error.message.contains("in range"));
    assert_eq!(error.devices, [device(1).id().0]);
}

#[test]
fn an_elgamal_ciphertext_is_bound_to_its_author_and_its_nonce() {
    let mut group = Group::new(Scheme::ElGamal, 9, (2, 3), 1);
    let inputs = group.encrypt(&[&[1], &[2]]);
    let original = ciphertext_of(&inputs[1]);
    let with = |author, ciphertext: Vec<u8>| {
        review(
            &group,
            &[
                inputs[0].clone(),
                signed(&group, &device(author), 1, |_| ciphertext),
            ],
        )
    };
    assert!(with(0, original.clone()).is_ok());
    assert_fails(
        with(1, original.clone()),
        Code::InvalidCiphertext,
        "does not prove",
    );
    // The range proof is untouched, so only the proof of the nonce can refuse this one.
    let mut other_proof = original;
    other_proof[64..160].copy_from_slice(&ciphertext_of(&inputs[0])[64..160]);
    assert_fails(
        with(0, other_proof),
        Code::InvalidCiphertext,
        "does not prove",
    );
}

#[test]
fn only_trusted_authors_count() {
    for scheme in SCHEMES {
        let mut group = Group::new(scheme, 9, (2, 3), 1);
        let (sensor, reader) = (device(10), device(11));
        group.key.members.push((reader.id(), Role::Reader));
        let own = group.encrypt(&[&[1]]).remove(0);
        let [of_sensor, of_reader, of_holder] = [&sensor, &reader, &device(2)]
            .map(|author| vec![own.clone(), group.encrypt_as(author, &[2])]);
        assert_fails(
            review(&group, &of_sensor),
            Code::InvalidCiphertext,
            "not enrolled",
        );
        assert_fails(
            review(&group, &of_reader),
            Code::InvalidCiphertext,
            "not enrolled",
        );
        let members_to_approve = review(&group, &of_holder).unwrap().to_enrol.len();
        assert_eq!(
            members_to_approve,
            if scheme == Scheme::RingLwe { 2 } else { 0 }
        );

        let authors = vec![sensor.id(), device(2).id()];
        group
            .serve(Task::Enrol(authors), &[], &mut |_, _| {})
            .unwrap();
        assert_eq!(review(&group, &of_sensor).unwrap().authors.len(), 2);
        group
            .serve(Task::Revoke(vec![sensor.id()]), &[], &mut |_, _| {})
            .unwrap();
        assert_fails(
            review(&group, &of_sensor),
            Code::InvalidCiphertext,
            "revoked",
        );
        let again = group.serve(Task::Enrol(vec![sensor.id()]), &[], &mut |_, _| {});
        assert_fails(again, Code::InvalidInput, "cannot come back");
        group.key.revoked.push(device(2).id());
        assert_fails(
            review(&group, &of_holder),
            Code::InvalidCiphertext,
            "revoked",
        );
    }
}

#[test]
fn holders_enforce_the_least_count_and_use_an_input_once() {
    for scheme in SCHEMES {
        let mut group = Group::new(scheme, 9, (2, 3), 1);
        let [a, b, c, wide] = group
            .encrypt(&[&[1], &[2], &[4], &[1, 8]])
            .try_into()
            .unwrap();
        assert_fails(
            review(&group, std::slice::from_ref(&a)),
            Code::InvalidInput,
            "minCount",
        );
        assert_fails(
            review(&group, &[a.clone(), a.clone()]),
            Code::InvalidCiphertext,
            "twice",
        );
        assert_fails(
            review(&group, &[a.clone(), wide]),
            Code::InvalidInput,
            "number of values",
        );

        let pair = [a.clone(), b.clone()];
        assert_eq!(group.ask(Question::Sum, &pair), Ok(vec![3]));
        assert_fails(
            review(&group, &[c, b.clone()]),
            Code::InvalidCiphertext,
            "index 1 is refused. It has been used",
        );
        assert_fails(
            group.ask(Question::Exceeds(vec![1]), &pair),
            Code::InvalidCiphertext,
            "used",
        );

        // The same query may be tried again until its answer has arrived.
        assert_eq!(group.ask(Question::Sum, &[b, a]), Ok(vec![3]));
        let id = group
            .case(query(Question::Sum, &pair), &pair)
            .unwrap()
            .query_id();
        group.registers[0].close(id);
        assert_fails(review(&group, &pair), Code::InvalidCiphertext, "used");
    }
}

#[test]
fn a_committee_is_an_honest_majority_that_meets_every_other() {
    let mut group = Group::new(Scheme::ElGamal, 9, (2, 5), 1);
    let inputs = group.encrypt(&[&[1], &[2]]);
    // {0, 1, 2} and {0, 3, 4} would share only a holder that may be corrupt.
    for committee in [vec![0, 1, 2], vec![0, 1, 2, 2], vec![1, 0, 2, 3]] {
        group.committee = committee;
        assert_fails(
            group.ask(Question::Sum, &inputs),
            Code::InvalidMessage,
            "4 holders",
        );
    }
    group.key.roster.threshold = 4;
    assert_fails(
        committee_size(&group.key),
        Code::NoQuorum,
        "takes 7 holders",
    );
}

#[test]
fn a_writer_or_a_stranger_may_not_query() {
    let mut group = Group::new(Scheme::ElGamal, 9, (2, 3), 1);
    let inputs = group.encrypt(&[&[1], &[2]]);
    group.key.members.push((device(10).id(), Role::Writer));
    for requester in [10, 11] {
        group.key.me = device(requester).id();
        assert_fails(review(&group, &inputs), Code::Denied, "holders and readers");
    }
}

#[test]
fn a_damaged_public_key_is_refused() {
    let encoded = PublicKey::from_roster(&Group::new(Scheme::ElGamal, 9, (2, 3), 1).key).unwrap();
    for place in 0..encoded.len() {
        let mut changed = encoded.clone();
        changed[place] ^= 2;
        assert!(
            PublicKey::decode(&changed).is_err() && PublicKey::decode(&encoded[..place]).is_err()
        );
    }
}
