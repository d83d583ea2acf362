//! The harness for this crate's parsers. docs/fuzzing.md is the manual.

mod files;
mod players;

use std::rc::Rc;

use quorate_threshold::fuzzing::{Target, fixed_rng, tagged};
use quorate_threshold::jobs::block_on;

use crate::Parameters;
use crate::ceremony::{self, Ceremony};
use crate::echo::fuzzing as frames;
use crate::encoding::Format;

pub const VSS: Target = Target {
    seeds,
    run,
    parsers: &[
        ("ceremony", &[0]),
        ("setup", &[1]),
        ("kzg", &[2, 3]),
        ("message", &[4]),
        ("record", &[5]),
        ("frame", &[6]),
    ],
};

fn seeds() -> Vec<Vec<u8>> {
    let frames = frames::seeds().into_iter().map(|it| tagged(6u8, &it));
    [files::seeds(), players::seeds(), frames.collect()].concat()
}

fn run(input: &[u8]) -> Option<()> {
    match input {
        [0..=3, ..] => files::run(input),
        [4 | 5, ..] => players::run(input),
        [6, rest @ ..] => frames::run(rest),
        _ => None,
    }
}

/// Decodes a message, and checks that these bytes are its one encoding.
pub(crate) fn canonical<T: Format>(bytes: &[u8]) -> Option<T> {
    T::from_peer(bytes).inspect(|value| assert_eq!(value.to_wire(), bytes))
}

fn ceremony_file() -> Vec<u8> {
    let rng = &mut fixed_rng();
    (0..2).fold(ceremony::start(4).unwrap(), |file, _| {
        block_on(async |jobs| ceremony::contribute(jobs, &file, rng).await)
            .unwrap()
            .1
    })
}

fn load(file: &[u8]) -> Option<Parameters> {
    let ceremony = block_on(async |jobs| Ceremony::verify(jobs, file, &mut fixed_rng()).await);
    ceremony.ok()?.into_parameters().ok()
}

thread_local! {
    static PARAMETERS: Rc<Parameters> = load(&ceremony_file()).unwrap().into();
}

quorate_threshold::mutation_tests! {
    vss: VSS * 300,
}
