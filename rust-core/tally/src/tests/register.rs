//! What holders learn from each other's records.

use super::*;
use crate::register::Entry;

fn record(entry: Entry) -> Vec<u8> {
    Register::default().note(vec![entry]).unwrap()
}

#[test]
fn an_enrolment_takes_the_word_of_t_present_holders() {
    let [first, second, third] = [0, 1, 2].map(|number| device(number).id());
    let author = (KeyId([1; 16]), device(9).id());
    let (mut register, mut stored) = (Register::default(), Vec::new());
    let mut adopt = |from, entry, holders: &[DeviceId]| {
        stored.extend(register.adopt(from, &record(entry), holders, 2).unwrap());
        register.is_enrolled(&author)
    };
    assert!(!adopt(
        first,
        Entry::Vouched(author, second),
        &[first, second]
    ));
    assert!(!adopt(first, Entry::Enrolled(author), &[first, second]));
    assert!(!adopt(first, Entry::Enrolled(author), &[first, second]));
    assert!(!adopt(second, Entry::Enrolled(author), &[second, third]));
    assert!(adopt(third, Entry::Enrolled(author), &[second, third]));

    let mut restarted = Register::default();
    stored
        .iter()
        .for_each(|record| restarted.load(record).unwrap());
    assert!(restarted.is_enrolled(&author));
}

#[test]
fn a_liar_that_speaks_first_cannot_free_a_used_input() {
    let (liar, honest, input) = (device(0).id(), device(1).id(), [7; 16]);
    let (mut register, mut restarted) = (Register::default(), Register::default());
    for (from, query) in [(liar, [1; 32]), (honest, [2; 32])] {
        let record = record(Entry::Used(query, vec![input]));
        let news = register.adopt(from, &record, &[liar, honest], 2).unwrap();
        restarted.load(&news.unwrap()).unwrap();
        assert_eq!(register.adopt(from, &record, &[liar, honest], 2), Ok(None));
    }
    assert!(!register.is_free_for(&input, &[1; 32]) && !restarted.is_free_for(&input, &[1; 32]));
}

#[test]
fn a_record_of_a_later_release_is_refused() {
    assert_fails(
        Register::default().load(&[2, 0, 0, 0, 0]),
        Code::UnsupportedVersion,
        "later release",
    );
    assert_fails(
        Register::default().load(&[1, 9]),
        Code::Storage,
        "malformed",
    );
}
