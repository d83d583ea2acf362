//! Plays three machines against each other, with a chance to meddle in every message.

use std::collections::VecDeque;

use quorate_garbled::protocol::{Effect, Kind, Machine, Parties, Role, Step};
use quorate_garbled::{Code, Error, Result, Rng};
use quorate_threshold::identity::DeviceId;
use rand_core::SeedableRng;

pub const PARTIES: Parties = Parties([device(1), device(2), device(3)]);

pub const fn device(number: u8) -> DeviceId {
    DeviceId([number; 32])
}

pub fn rng(seed: u64) -> Rng {
    Rng::seed_from_u64(seed)
}

pub fn digest<'a>(pieces: impl Iterator<Item = &'a Vec<u8>>) -> String {
    let bytes: Vec<u8> = pieces.flatten().copied().collect();
    blake3::hash(&bytes).to_hex()[..32].into()
}

#[derive(Clone)]
pub struct Message {
    pub from: Role,
    pub to: Role,
    pub bytes: Vec<u8>,
}

impl Message {
    pub fn is(&self, from: Role, kind: Kind) -> bool {
        self.from == from && self.bytes[1] == kind as u8
    }
}

/// `None` for a party that is left waiting.
pub type Ending<T> = Option<Result<T>>;

pub fn failure<T>(ending: &Ending<T>) -> &Error {
    ending
        .as_ref()
        .expect("it should have ended")
        .as_ref()
        .err()
        .expect("it should have failed")
}

pub fn success<T>(ending: Ending<T>) -> T {
    ending.expect("it should have ended").unwrap()
}

type Meddle<'a> = Box<dyn FnMut(&mut Message) -> bool + 'a>;

pub struct Stage<'a> {
    pub parties: Parties,
    /// Every message as it was delivered.
    pub log: Vec<Message>,
    /// The last record that each party stored.
    pub records: [Option<Vec<u8>>; 3],
    /// Who decrypted what, by label.
    pub unsealed: Vec<(Role, String)>,
    /// A party that encrypts rubbish in place of its halves of a backup.
    pub bad_sealer: Option<Role>,
    /// A party that dies just before it stores, after this many successes.
    pub crash: Option<(Role, usize)>,
    meddle: Meddle<'a>,
    queues: [[VecDeque<Vec<u8>>; 3]; 3],
}

impl<'a> Stage<'a> {
    pub fn honest() -> Self {
        Self::meddling(|_| true)
    }

    /// `meddle` may change a message, or return false to drop it.
    pub fn meddling(meddle: impl FnMut(&mut Message) -> bool + 'a) -> Self {
        let (log, records, unsealed, bad_sealer, crash, queues) = Default::default();
        Self {
            parties: PARTIES,
            log,
            records,
            unsealed,
            bad_sealer,
            crash,
            meddle: Box::new(meddle),
            queues,
        }
    }

    pub fn take(&mut self, from: Role, to: Role) -> Option<Vec<u8>> {
        self.queues[from as usize][to as usize].pop_front()
    }

    /// Runs a party until it ends or must wait. Returns whether it moved.
    pub fn advance<T: 'static>(&mut self, actor: &mut Actor<T>) -> bool {
        let mut moved = false;
        while let Some(machine) = &mut actor.machine {
            let answer = match actor.needs.take() {
                Some(Effect::Receive { from })
                    if self.queues[from as usize][actor.role as usize].is_empty() =>
                {
                    actor.needs = Some(Effect::Receive { from });
                    break;
                }
                Some(Effect::Store { .. }) if self.crashes(actor.role) => {
                    actor.machine = None;
                    break;
                }
                Some(effect) => self.perform(actor.role, effect),
                None => Ok(Vec::new()),
            };
            moved = true;
            match answer.and_then(|answer| machine.resume(answer)) {
                Ok(Step::Needs(effect)) => actor.needs = Some(effect),
                Ok(Step::Done(value)) => (actor.machine, actor.ending) = (None, Some(Ok(value))),
                Err(error) => (actor.machine, actor.ending) = (None, Some(Err(error))),
            }
        }
        moved
    }

    fn crashes(&mut self, role: Role) -> bool {
        match &mut self.crash {
            Some((victim, 0)) => *victim == role,
            Some((victim, left)) => {
                *left -= usize::from(*victim == role);
                false
            }
            None => false,
        }
    }

    fn perform(&mut self, me: Role, effect: Effect) -> Result<Vec<u8>> {
        match effect {
            Effect::Send { to, message } => {
                let mut message = Message {
                    from: me,
                    to,
                    bytes: message.to_vec(),
                };
                if (self.meddle)(&mut message) {
                    self.queues[me as usize][to as usize].push_back(message.bytes.clone());
                    self.log.push(message);
                }
            }
            Effect::Receive { from } => return Ok(self.take(from, me).unwrap()),
            Effect::Store { record } => self.records[me as usize] = Some(record.to_vec()),
            Effect::Seal { label, mut secret } => {
                secret[0] ^= u8::from(self.bad_sealer == Some(me));
                return Ok([label.as_bytes(), &self.parties.device(me).0, &secret].concat());
            }
            Effect::Unseal {
                label,
                author,
                ciphertext,
            } => {
                let secret = ciphertext.strip_prefix(&[label.as_bytes(), &author.0].concat()[..]);
                self.unsealed.push((me, label));
                return secret
                    .map(Vec::from)
                    .ok_or(Code::InvalidCiphertext.because("Wrong label or author."));
            }
            Effect::Pause { .. } | Effect::Approve { .. } => {}
        }
        Ok(Vec::new())
    }
}

pub struct Actor<T> {
    role: Role,
    machine: Option<Machine<T>>,
    needs: Option<Effect>,
    pub ending: Ending<T>,
}

impl<T> Actor<T> {
    pub fn new(role: Role, start: Result<Machine<T>>) -> Self {
        let (machine, ending) = match start {
            Ok(machine) => (Some(machine), None),
            Err(error) => (None, Some(Err(error))),
        };
        Self {
            role,
            machine,
            needs: None,
            ending,
        }
    }
}
