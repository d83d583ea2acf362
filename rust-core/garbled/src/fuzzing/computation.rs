//! The three parties' messages, and the requests, records and backups of split keys.

use std::sync::LazyLock;

use quorate_threshold::encoding::encode;
use quorate_threshold::fuzzing::{Target, canonical, pick, spliced, tagged, take, unchanged};
use quorate_threshold::transcript::Hash;

use super::scenes::{IMPORT, PARTIES, Recording, Scene, backup};
use crate::credentials::{Backup, Key, Request};
use crate::protocol::{Kind, Role, Step};

pub const COMPUTATION: Target = Target {
    seeds,
    run,
    parsers: &[
        ("request", &[0]),
        ("backup", &[1]),
        ("record", &[2]),
        ("message", &[3]),
    ],
};

/// One party in one scene: what it is told, and the outputs that it learns.
struct Part {
    scene: Scene,
    role: Role,
    answers: Vec<Vec<u8>>,
    outputs: Vec<u8>,
}

static PARTS: LazyLock<Vec<Part>> = LazyLock::new(|| {
    use Scene::*;
    let parts = [Compute, Import, Encrypt, Refresh, Restore, Delete].map(|scene| {
        let Recording { answers, .. } = scene.record();
        [Role::FirstGarbler, Role::Evaluator].map(|role| {
            let answers = answers[role as usize].clone();
            let outputs = replay(scene, role, answers.iter().cloned()).unwrap();
            Part {
                scene,
                role,
                answers,
                outputs,
            }
        })
    });
    parts.into_iter().flatten().collect()
});

fn replay(scene: Scene, role: Role, answers: impl Iterator<Item = Vec<u8>>) -> Option<Vec<u8>> {
    let mut machine = scene.machine(role);
    for answer in answers {
        if let Step::Done(outputs) = machine.resume(answer).ok()? {
            return Some(outputs);
        }
    }
    None
}

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = vec![
        tagged(1u8, &backup().to_bytes()),
        tagged(2u8, &IMPORT.records[0]),
    ];
    for (number, part) in (0u8..).zip(&*PARTS) {
        for (at, answer) in (0u8..).zip(&part.answers) {
            // Garbling is the same in every scene, and costs least in the first.
            let is_garbling = matches!(answer[..], [1, kind, ..] if kind < Kind::Request as u8);
            if !answer.is_empty() && (part.scene == Scene::Compute || !is_garbling) {
                seeds.push(tagged((3u8, number, at), &unchanged(answer)));
            }
            if Request::from_message(answer).is_ok() {
                seeds.push(tagged(0u8, answer));
            }
        }
    }
    seeds
}

fn run(mut input: &[u8]) -> Option<()> {
    match take(&mut input)? {
        0u8 => assert_eq!(encode(&Request::from_message(input).ok()?), input[2..]),
        1 => assert_eq!(Backup::from_bytes(input).ok()?.to_bytes(), input),
        2 => {
            Key::from_record(input, PARTIES.0[0]).ok()?;
            canonical::<([u8; 5], [u8; 16], Backup, Vec<(Hash, Vec<u8>)>)>(input).unwrap();
        }
        3 => {
            let (number, at): (u8, u8) = take(&mut input)?;
            let (part, at) = (pick(&PARTS, number), usize::from(at));
            let changed = spliced(part.answers.get(at)?, input)?;
            let (before, after) = (&part.answers[..at], &part.answers[at + 1..]);
            let answers = before.iter().chain([&changed]).chain(after).cloned();
            // A garbler takes the evaluator's shares as they come: those are its input.
            let outputs = replay(part.scene, part.role, answers)?;
            assert!(outputs == part.outputs || part.role != Role::Evaluator);
        }
        _ => return None,
    }
    Some(())
}
