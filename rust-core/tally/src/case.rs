//! One request at one holder, from its arrival until the computation starts.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

use curve25519_dalek::Scalar;
use quorate_threshold::identity::DeviceId;
use quorate_threshold::keys::Scheme;
use quorate_threshold::membership::Role;
use quorate_threshold::tally_key::TallyKey;
use quorate_threshold::transcript::Transcript;
use quorate_threshold::{Code, Error, Result, Rng, ensure};
use zeroize::Zeroizing;

use crate::input::{InputId, Signed};
use crate::mpc::{Engine, Run, Seat};
use crate::register::{Entry, QueryId};
use crate::request::indexes_of;
use crate::{Logarithms, Register, Request, Settings, Task, elgamal, lattice};

enum Total {
    ElGamal(Box<elgamal::Total>),
    RingLwe(lattice::Total),
}

pub struct Case {
    pub request: Request,
    pub settings: Settings,
    requester: DeviceId,
    count: usize,
    slots: usize,
    total: Total,
    /// The position of each input.
    positions: BTreeMap<InputId, usize>,
    /// The author at each position.
    authors: Vec<DeviceId>,
    /// An input was refused, so the total may hold what it must not.
    is_spoiled: bool,
}

/// What a holder's policy must approve, besides the request itself.
pub struct Review {
    /// How many inputs each author gave.
    pub authors: BTreeMap<DeviceId, u32>,
    /// Members who gave Ring-LWE inputs, and whom this holder does not yet trust with that key.
    pub to_enrol: Vec<DeviceId>,
}

/// The authors that a request enrols. It is empty until the run's greeting has shown that the whole
/// committee approved, since a requester can send its start to one holder alone.
#[derive(Clone, Default)]
pub struct Enrolment(Rc<Cell<Vec<Entry>>>);

impl Enrolment {
    /// Gives the record to store before the result is sent, if there is news.
    pub fn note_in(&self, register: &mut Register) -> Option<Vec<u8>> {
        register.note(self.0.take())
    }
}

impl Case {
    pub fn new(key: &TallyKey, requester: DeviceId, request: Request) -> Result<Self> {
        request.check(key, &requester)?;
        let settings = Settings::from_key_name(key.scheme, &key.name)?;
        let (count, slots) = match request.task {
            Task::Query { count, slots, .. } => (count as usize, usize::from(slots)),
            _ => (0, 0),
        };
        let total = match key.scheme {
            Scheme::RingLwe => Total::RingLwe(lattice::Total::new(slots)),
            _ => Total::ElGamal(Box::new(elgamal::Total::new(
                key.commitment.0,
                settings.max,
                slots,
            ))),
        };
        Ok(Self {
            request,
            settings,
            requester,
            count,
            slots,
            total,
            positions: BTreeMap::new(),
            authors: Vec::new(),
            is_spoiled: false,
        })
    }

    /// How many inputs are still to come.
    pub fn missing(&self) -> usize {
        self.count - self.authors.len()
    }

    /// Checks the next input and adds it to the total.
    pub fn add(&mut self, input: &[u8]) -> Result<()> {
        let outcome = self.add_next(input);
        self.is_spoiled |= outcome.is_err();
        outcome
    }

    fn add_next(&mut self, input: &[u8]) -> Result<()> {
        ensure!(
            self.missing() > 0,
            InvalidMessage,
            "A request has too many inputs."
        );
        let position = self.authors.len();
        let input = Signed::read(input, &self.request.key, &self.settings)
            .map_err(|error| refusal(position, error.code, &error.message))?;
        self.authors.push(input.header.author);
        // A slot that only one input filled would give that input away.
        if usize::from(input.header.slots) != self.slots {
            let cause = "Its number of values is not that of the first.";
            return Err(self.refuse(position, Code::InvalidInput, cause));
        }
        if self.positions.insert(input.id, position).is_some() {
            return Err(self.refuse(
                position,
                Code::InvalidCiphertext,
                "It is in the list twice.",
            ));
        }
        let added = match &mut self.total {
            Total::ElGamal(total) => total.add(position, &input.header_hash, input.ciphertext),
            Total::RingLwe(total) => total.add(input.ciphertext).ok_or(position),
        };
        added.map_err(|position| self.refuse_ciphertext(position))
    }

    fn refuse(&self, position: usize, code: Code, cause: &str) -> Error {
        refusal(position, code, cause).naming(self.authors[position])
    }

    fn refuse_ciphertext(&self, position: usize) -> Error {
        let cause = "It is malformed, or does not prove that its values are in range.";
        self.refuse(position, Code::InvalidCiphertext, cause)
    }

    /// The same for any requester, committee, epoch and order of the inputs.
    pub fn query_id(&self) -> QueryId {
        let mut transcript = Transcript::new("quorate/tally/query");
        transcript
            .value(&self.request.key)
            .value(&self.request.task);
        transcript
            .value(&Vec::from_iter(self.positions.keys()))
            .hash()
    }

    /// Every check that needs all the inputs, against the group and the register as they are now.
    pub fn review(&mut self, key: &TallyKey, register: &Register) -> Result<Review> {
        self.request.check(key, &self.requester)?;
        ensure!(
            self.missing() == 0 && !self.is_spoiled,
            InvalidMessage,
            "A request lacks some of its inputs."
        );
        if let Total::ElGamal(total) = &mut self.total
            && let Err(position) = total.check()
        {
            return Err(self.refuse_ciphertext(position));
        }
        let is_revoked = |author: &DeviceId| {
            register.is_revoked(&(key.id, *author)) || key.revoked.contains(author)
        };
        if let Task::Enrol(authors) = &self.request.task
            && let Some(author) = authors.iter().find(|author| is_revoked(author))
        {
            let cause = "A revoked author cannot come back. Give it a new signing key.";
            return Err(Code::InvalidInput.because(cause).naming(*author));
        }

        let (mut authors, mut to_enrol) = (BTreeMap::new(), Vec::new());
        for (position, author) in self.authors.iter().enumerate() {
            let count = authors.entry(*author).or_insert(0);
            *count += 1;
            if *count > 1 {
                continue;
            }
            let is_enrolled = register.is_enrolled(&(key.id, *author));
            let refuse = |cause| Err(self.refuse(position, Code::InvalidCiphertext, cause));
            if is_revoked(author) {
                return refuse("Its author has been revoked.");
            }
            if !is_enrolled && !key.role_of(author).is_some_and(Role::may_encrypt) {
                return refuse("Its author is not enrolled. Call enrol() to trust it.");
            }
            // An author can recover a lattice key, so being a member is not enough.
            if !is_enrolled && key.scheme == Scheme::RingLwe {
                to_enrol.push(*author);
            }
        }

        let query = self.query_id();
        let used = self
            .positions
            .iter()
            .filter(|(input, _)| !register.is_free_for(input, &query));
        if let Some(position) = used.map(|(_, &position)| position).min() {
            let cause = "It has been used already, and an input serves one query.";
            return Err(self.refuse(position, Code::InvalidCiphertext, cause));
        }
        Ok(Review { authors, to_enrol })
    }

    /// Call it once the policy has approved. Store the record durably before the run's first turn.
    pub fn start(
        mut self,
        key: &TallyKey,
        committee: Vec<DeviceId>,
        register: &mut Register,
        share: Zeroizing<Scalar>,
        logarithms: Logarithms,
        rng: Rng,
    ) -> Result<(Option<Vec<u8>>, Run, Enrolment)> {
        let Review { to_enrol, .. } = self.review(key, register)?;
        let position = committee.iter().position(|holder| *holder == key.me);
        let seat = Seat {
            position: position.ok_or_else(|| {
                Code::InvalidMessage.because("This holder is not on the committee.")
            })?,
            threshold: key.roster.threshold as usize,
            indexes: indexes_of(key, &committee)?,
            committee,
        };
        let query = self.query_id();
        let agreement = Transcript::new("quorate/tally/agreement")
            .value(&(self.requester, key.epoch, query, &seat.committee))
            .hash();

        let id = key.id;
        let enrol = |authors: &[DeviceId]| {
            Vec::from_iter(authors.iter().map(|&a| Entry::Enrolled((id, a))))
        };
        let (mut entries, mut enrolled) = (Vec::new(), enrol(&to_enrol));
        match &self.request.task {
            Task::PublicKey => {}
            Task::Query { .. } => {
                entries.push(Entry::Used(query, self.positions.into_keys().collect()))
            }
            Task::Enrol(authors) => enrolled.extend(enrol(authors)),
            Task::Revoke(authors) => {
                entries.extend(authors.iter().map(|&a| Entry::Revoked((id, a))))
            }
        }

        let plan = self.request.check(key, &self.requester)?;
        let (bound, scale) = (
            self.count as u64 * u64::from(self.settings.max),
            self.settings.scale(),
        );
        let (task, total) = (self.request.task, self.total);
        let enrolment = Enrolment::default();
        let agreed = enrolment.clone();
        let run = Run::new(seat, agreement, rng, async move |party| {
            agreed.0.set(enrolled);
            match (plan, total) {
                (_, Total::ElGamal(total)) if task.is_sum() => {
                    Ok(elgamal::share_plaintexts(total.points(), &share))
                }
                (Some(plan), Total::ElGamal(total)) => {
                    let engine = &mut Engine::new(party);
                    let sums = elgamal::decrypt(engine, total.points(), &share, bound, &logarithms)
                        .await?;
                    plan.run(engine, sums).await
                }
                (Some(plan), Total::RingLwe(total)) => {
                    let engine = &mut Engine::new(party);
                    let sums = total.decrypt(engine, &id, &share, scale).await?;
                    plan.run(engine, sums).await
                }
                (None, _) if task == Task::PublicKey => {
                    let engine = &mut Engine::new(party);
                    let b = lattice::generate(engine, &id, &share).await?;
                    engine.output(&b).await
                }
                (None, _) => Ok(Vec::new()),
            }
        });
        Ok((register.note(entries), run, enrolment))
    }
}

fn refusal(position: usize, code: Code, cause: &str) -> Error {
    code.because(format!("The input at index {position} is refused. {cause}"))
}
