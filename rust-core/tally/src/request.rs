//! What a member asks of the holders, who may answer, and how their answers combine.

use borsh::{BorshDeserialize, BorshSerialize};
use curve25519_dalek::Scalar;
use quorate_threshold::encoding::{decode, encode, read_at_most};
use quorate_threshold::identity::DeviceId;
use quorate_threshold::keys::{KeyId, Scheme};
use quorate_threshold::membership::Role;
use quorate_threshold::tally_key::TallyKey;
use quorate_threshold::transcript::Hash;
use quorate_threshold::{Code, Error, Result, ensure};

use crate::field::{Field, read_all, write_all};
use crate::lattice::{DEGREE, Zq};
use crate::mpc::{Interpolation, cheated};
use crate::program::{Plan, Program, Step};
use crate::{PublicKey, Settings, VERSION, after_version, elgamal};

const MAX_AUTHORS_AT_ONCE: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Question {
    Sum,
    /// A limit for each slot.
    Exceeds(#[borsh(deserialize_with = "read_at_most::<DEGREE, _, _>")] Vec<i64>),
    Custom(Program),
}

#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Task {
    /// Generates the public half of a Ring-LWE key.
    PublicKey,
    /// The inputs follow apart.
    Query {
        count: u32,
        slots: u16,
        question: Question,
    },
    Enrol(#[borsh(deserialize_with = "read_at_most::<MAX_AUTHORS_AT_ONCE, _, _>")] Vec<DeviceId>),
    Revoke(#[borsh(deserialize_with = "read_at_most::<MAX_AUTHORS_AT_ONCE, _, _>")] Vec<DeviceId>),
}

#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Request {
    pub epoch: Hash,
    pub key: KeyId,
    pub task: Task,
}

/// How many holders must take part.
///
/// 2t - 1 make an honest majority. In a larger group, any two committees must also share an honest
/// holder, or each could use the same input once.
pub fn committee_size(key: &TallyKey) -> Result<usize> {
    let listed = &key.roster.holders;
    let present = listed.iter().filter(|id| key.role_of(id).is_some());
    committee_size_for(key.roster.threshold as usize, listed.len(), present.count())
}

/// The same, where `holders` of the `listed` ones have not been revoked.
pub fn committee_size_for(threshold: usize, listed: usize, holders: usize) -> Result<usize> {
    let size = (2 * threshold - 1).max((listed + threshold).div_ceil(2));
    ensure!(
        holders >= size,
        NoQuorum,
        "A tally needs an honest majority, which at a threshold of {threshold} takes {size} holders. This group has {holders}. Add holders or lower the threshold with reshare()."
    );
    Ok(size)
}

/// The share index of each member of a committee that is fit to serve.
pub fn indexes_of(key: &TallyKey, committee: &[DeviceId]) -> Result<Vec<u32>> {
    let index = |id| key.role_of(id).and(key.roster.index_of(id));
    let size = committee_size(key)?;
    let indexes = Option::<Vec<_>>::from_iter(committee.iter().map(index));
    let indexes = indexes.filter(|list| list.len() == size && list.is_sorted_by(|a, b| a < b));
    indexes.ok_or_else(|| {
        Code::InvalidMessage.because(format!(
            "A committee is {size} holders, in the roster's order."
        ))
    })
}

impl Task {
    pub(crate) fn is_sum(&self) -> bool {
        matches!(
            self,
            Self::Query {
                question: Question::Sum,
                ..
            }
        )
    }
}

impl Question {
    fn program(&self, slots: u32, bound: u64) -> Result<Program> {
        let (mut steps, mut outputs) = (Vec::new(), Vec::new());
        match self {
            Self::Custom(program) => return Ok(program.clone()),
            Self::Sum => outputs.extend(0..slots),
            Self::Exceeds(limits) => {
                ensure!(
                    limits.len() == slots as usize,
                    InvalidInput,
                    "The inputs have {slots} values each, so give one limit or {slots}."
                );
                for (slot, &limit) in (0..).zip(limits) {
                    let next = slots + steps.len() as u32;
                    let limit = Step::Constant(limit.clamp(-1, bound as i64));
                    steps.extend([
                        limit,
                        Step::Subtract(slot, next),
                        Step::IsPositive(next + 1),
                    ]);
                    outputs.push(next + 2);
                }
            }
        }
        Ok(Program { steps, outputs })
    }
}

impl Request {
    pub fn new(key: &TallyKey, requester: &DeviceId, task: Task) -> Result<Self> {
        let request = Self {
            epoch: key.epoch,
            key: key.id,
            task,
        };
        request.check(key, requester)?;
        Ok(request)
    }

    pub fn encode(&self) -> Vec<u8> {
        encode(&(VERSION, self))
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let (code, what) = (Code::InvalidMessage, "A request");
        decode(after_version(bytes, code, what)?, code, what)
    }

    /// A holder's memory for the computation, in units of about 24 kB: what one comparison takes.
    pub fn weight(&self) -> usize {
        const LEAST: usize = 512;
        let Task::Query {
            slots, question, ..
        } = &self.task
        else {
            return LEAST;
        };
        let comparisons = match question {
            Question::Sum => 0,
            Question::Exceeds(limits) => limits.len(),
            Question::Custom(program) => program.comparisons(),
        };
        LEAST + usize::from(*slots) + comparisons
    }

    /// All that can be refused without the inputs. A query's plan comes out of it.
    pub(crate) fn check(&self, key: &TallyKey, requester: &DeviceId) -> Result<Option<Plan>> {
        let may_ask = |role: Role| role.may_decrypt() || self.task == Task::PublicKey;
        if !key.role_of(requester).is_some_and(may_ask) {
            let cause = "Only the group's holders and readers may ask that of a tally.";
            return Err(Code::Denied.because(cause).naming(*requester));
        }
        ensure!(
            (self.epoch, self.key) == (key.epoch, key.id),
            Stale,
            "The devices are in different epochs of the group. Try again."
        );
        committee_size(key)?;
        let settings = Settings::from_key_name(key.scheme, &key.name)?;
        match &self.task {
            Task::PublicKey => ensure!(
                key.scheme == Scheme::RingLwe,
                InvalidMessage,
                "That public key is in the roster."
            ),
            Task::Enrol(authors) | Task::Revoke(authors) => ensure!(
                (1..=MAX_AUTHORS_AT_ONCE).contains(&authors.len()),
                InvalidInput,
                "Name from 1 to {MAX_AUTHORS_AT_ONCE} authors at once."
            ),
            Task::Query {
                count,
                slots,
                question,
            } => {
                settings.check_count(*count)?;
                settings.check_slots((*slots).into())?;
                let bound = u64::from(*count) * u64::from(settings.max);
                let program = question.program((*slots).into(), bound)?;
                return Plan::new(program, (*slots).into(), bound, settings.max_slots()).map(Some);
            }
        }
        Ok(None)
    }

    /// The answer to a query, from the last message of each member of the committee.
    pub fn answer(
        &self,
        key: &TallyKey,
        committee: &[DeviceId],
        results: &[Vec<u8>],
    ) -> Result<Vec<i64>> {
        let Some(plan) = self.check(key, &key.me)? else {
            return Ok(Vec::new());
        };
        let (count, results) = (plan.output_count(), Results::new(key, committee, results)?);
        match key.scheme {
            Scheme::RingLwe => plan.integers(&results.open::<Zq>(count)?),
            _ if self.task.is_sum() => {
                let (interpolation, blame) = (results.interpolation(), |from| results.blame(from));
                elgamal::open_plaintexts(
                    &interpolation,
                    results.messages,
                    (count, plan.bound()),
                    blame,
                )
            }
            _ => plan.integers(&results.open::<Scalar>(count)?),
        }
    }

    /// The same for [`Task::PublicKey`].
    pub fn public_key(
        key: &TallyKey,
        committee: &[DeviceId],
        results: &[Vec<u8>],
    ) -> Result<Vec<u8>> {
        let b = Results::new(key, committee, results)?.open::<Zq>(DEGREE)?;
        Ok(PublicKey::encode(key, write_all(&b)))
    }
}

/// The committee's last messages, which only the requester gets.
struct Results<'a> {
    indexes: Vec<u32>,
    threshold: usize,
    committee: &'a [DeviceId],
    messages: &'a [Vec<u8>],
}

impl<'a> Results<'a> {
    fn new(key: &TallyKey, committee: &'a [DeviceId], messages: &'a [Vec<u8>]) -> Result<Self> {
        ensure!(
            messages.len() == committee.len(),
            InvalidInput,
            "Each holder gives one result."
        );
        Ok(Self {
            indexes: indexes_of(key, committee)?,
            threshold: key.roster.threshold as usize,
            committee,
            messages,
        })
    }

    fn blame(&self, from: usize) -> Error {
        cheated("a share of the answer is malformed").naming(self.committee[from])
    }

    fn interpolation<F: Field>(&self) -> Interpolation<F> {
        Interpolation::new(&self.indexes, self.threshold)
    }

    fn open<F: Field>(&self, count: usize) -> Result<Vec<F>> {
        let read = |(from, bytes): (usize, &Vec<u8>)| {
            read_all(bytes, count).ok_or_else(|| self.blame(from))
        };
        let columns = self.messages.iter().enumerate().map(read);
        self.interpolation()
            .open(&columns.collect::<Result<Vec<_>>>()?)
    }
}

#[test]
fn a_long_list_is_refused_before_its_items_are_read() {
    use quorate_threshold::fuzzing::assert_list_limit;
    assert_list_limit::<Task>(2u8, 4096);
    assert_list_limit::<Task>(3u8, 4096);
    assert_list_limit::<Question>(1u8, 2048);
    assert_list_limit::<Program>((), 32_768);
    assert_list_limit::<Program>(0u32, 32_768);
}
