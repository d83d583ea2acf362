//! Whole committees in one thread, with a network that can lie.

mod engine;
mod inputs;
mod queries;
mod register;

use std::cell::RefCell;

use curve25519_dalek::{RistrettoPoint, Scalar};
use quorate_threshold::encoding::Point;
use quorate_threshold::identity::{DeviceId, DeviceKey};
use quorate_threshold::jobs::block_on;
use quorate_threshold::keys::{KeyId, Scheme};
use quorate_threshold::membership::{Role, Roster};
use quorate_threshold::sharing::{Hiding, Polynomial, Share};
use quorate_threshold::tally_key::{TallyKey, input_statement};
use quorate_threshold::{Result, Rng};
use rand_core::SeedableRng;
use zeroize::Zeroizing;

use crate::field::Field;
use crate::lattice::Zq;
use crate::*;

/// How the second holder cheats. It keeps all its messages consistent with the lie.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Cheat {
    #[default]
    None,
    /// Adds one to the last product of the multiplication with this number.
    Product(usize),
    /// Deals a bit in one field and its opposite in the other.
    MismatchedBit,
    /// Deals 2 as a bit in both.
    NotABit,
}

#[derive(Default)]
pub struct Log {
    pub cheat: Cheat,
    pub multiplications: usize,
    /// Every batch that the first holder saw opened, encoded.
    pub opened: Vec<Vec<Vec<u8>>>,
    pub logarithms: Vec<u64>,
}

thread_local! {
    pub static LOG: RefCell<Log> = RefCell::default();
    static LOGARITHMS: Logarithms = Logarithms::default();
}

/// A party's hooks into [`LOG`].
pub struct Watch(usize);

impl Watch {
    pub fn of(position: usize) -> Self {
        Self(position)
    }

    pub fn opened<F: Field>(&self, values: &[F]) {
        if self.0 == 0 {
            let encoded = values.iter().map(|&value| field::write_all(&[value]));
            LOG.with_borrow_mut(|log| log.opened.push(encoded.collect()));
        }
    }

    pub fn found(&self, logarithms: &[u64]) {
        LOG.with_borrow_mut(|log| log.logarithms = logarithms.to_vec());
    }

    pub fn multiplied<F: Field>(&self, mut products: Vec<F>) -> Vec<F> {
        LOG.with_borrow_mut(|log| {
            if self.0 == 1 {
                if log.cheat == Cheat::Product(log.multiplications) {
                    *products.last_mut().unwrap() += F::ONE;
                }
                log.multiplications += 1;
            }
        });
        products
    }

    pub fn dealt_twice(
        &self,
        mut narrow: Vec<Zq>,
        mut wide: Vec<Scalar>,
    ) -> (Vec<Zq>, Vec<Scalar>) {
        match LOG.with_borrow(|log| log.cheat) {
            Cheat::MismatchedBit if self.0 == 1 => wide[7] = Scalar::ONE - wide[7],
            Cheat::NotABit if self.0 == 1 => (narrow[7], wide[7]) = (2.into(), 2u64.into()),
            _ => {}
        }
        (narrow, wide)
    }
}

pub fn cheating(cheat: Cheat) {
    LOG.set(Log {
        cheat,
        ..Log::default()
    });
}

pub fn device(number: usize) -> DeviceKey {
    DeviceKey::from_seed(&[number as u8; 32])
}

/// Sees each message, with its sender's position, before it is delivered.
pub type Wire<'a> = &'a mut dyn FnMut(usize, &mut Vec<u8>);

/// Runs a committee until each has its result, or one fails.
pub fn drive(mut runs: Vec<Run>, committee: &[DeviceId], wire: Wire) -> Result<Vec<Vec<u8>>> {
    let mut results = vec![None; runs.len()];
    while results.contains(&None) {
        for from in 0..runs.len() {
            while results[from].is_none() {
                match runs[from].turn()? {
                    Turn::Again => {}
                    Turn::Wait => break,
                    Turn::Send(to, mut message) => {
                        wire(from, &mut message);
                        let to = committee.iter().position(|id| *id == to).unwrap();
                        runs[to].deliver(&committee[from], message)?;
                    }
                    Turn::Done(mut result) => {
                        wire(from, &mut result);
                        results[from] = Some(result);
                    }
                }
            }
        }
    }
    Ok(results.into_iter().flatten().collect())
}

/// Holders `0..size` with a tally key. Device 0 makes the requests.
pub struct Group {
    pub key: TallyKey,
    pub secret: Scalar,
    pub public_key: Option<PublicKey>,
    pub registers: Vec<Register>,
    /// The holders that serve the next request.
    pub committee: Vec<usize>,
    pub rng: Rng,
    shares: Vec<Scalar>,
}

impl Group {
    pub fn new(scheme: Scheme, max: u32, (threshold, size): (u32, usize), seed: u64) -> Self {
        let mut rng = Rng::seed_from_u64(seed);
        let secret = Share::<Scalar>::random(Hiding::Feldman, &mut rng);
        let holders = Vec::from_iter((0..size).map(|number| device(number).id()));
        let key = TallyKey {
            me: holders[0],
            epoch: [1; 32],
            members: holders.iter().map(|&id| (id, Role::Holder)).collect(),
            roster: Roster { threshold, holders },
            revoked: Vec::new(),
            id: KeyId([seed as u8; 16]),
            scheme,
            name: Settings::new(scheme, "test", max, 2).unwrap().key_name(),
            commitment: Point(RistrettoPoint::mul_base(&secret.value)),
        };
        let mut group = Self {
            committee: (0..committee_size(&key).unwrap()).collect(),
            key,
            secret: secret.value,
            public_key: None,
            registers: vec![Register::default(); size],
            rng,
            shares: Vec::new(),
        };
        group.refresh();
        let encoded =
            PublicKey::from_roster(&group.key).unwrap_or_else(|| group.generate().unwrap());
        group.public_key = Some(PublicKey::decode(&encoded).unwrap());
        group
    }

    /// New shares of the same secret.
    pub fn refresh(&mut self) {
        let secret = Share {
            value: self.secret,
            blinding: Scalar::ZERO,
        };
        let threshold = self.key.roster.threshold as usize;
        let polynomial = Polynomial::random(secret, threshold, Hiding::Feldman, &mut self.rng);
        let indexes = 1..=self.registers.len() as u32;
        self.shares = indexes.map(|index| polynomial.share(index).value).collect();
    }

    pub fn generate(&mut self) -> Result<Vec<u8>> {
        let results = self.serve(Task::PublicKey, &[], &mut |_, _| {})?;
        Request::public_key(&self.key, &self.committee_ids(), &results)
    }

    pub fn committee_ids(&self) -> Vec<DeviceId> {
        Vec::from_iter(
            self.committee
                .iter()
                .map(|&number| self.key.roster.holders[number]),
        )
    }

    pub fn encrypt_as(&mut self, author: &DeviceKey, values: &[u32]) -> Vec<u8> {
        let key = self.public_key.as_ref().unwrap();
        let encrypted =
            block_on(async |jobs| key.encrypt(jobs, author.id(), values, &mut self.rng).await);
        let (unsigned, digest) = encrypted.unwrap();
        [&unsigned[..], &author.sign(&input_statement(&digest)).0].concat()
    }

    pub fn encrypt(&mut self, rows: &[&[u32]]) -> Vec<Vec<u8>> {
        Vec::from_iter(
            rows.iter()
                .map(|values| self.encrypt_as(&device(0), values)),
        )
    }

    /// A holder's case, with all the inputs in it. The request comes unchecked, as from an attacker.
    pub fn case(&self, task: Task, inputs: &[Vec<u8>]) -> Result<Case> {
        let mut case = Case::new(&self.key, self.key.me, self.request(task))?;
        inputs.iter().try_for_each(|input| case.add(input))?;
        Ok(case)
    }

    fn request(&self, task: Task) -> Request {
        Request {
            epoch: self.key.epoch,
            key: self.key.id,
            task,
        }
    }

    pub fn start(&mut self, number: usize, case: Case) -> Result<(Run, Enrolment)> {
        let key = TallyKey {
            me: self.key.roster.holders[number],
            ..self.key.clone()
        };
        let (committee, share) = (self.committee_ids(), Zeroizing::new(self.shares[number]));
        let (logarithms, rng) = (LOGARITHMS.with(Clone::clone), Rng::from_rng(&mut self.rng));
        let register = &mut self.registers[number];
        let (_, run, enrolment) = case.start(&key, committee, register, share, logarithms, rng)?;
        Ok((run, enrolment))
    }

    pub fn serve(&mut self, task: Task, inputs: &[Vec<u8>], wire: Wire) -> Result<Vec<Vec<u8>>> {
        let (mut runs, mut enrolments) = (Vec::new(), Vec::new());
        for number in self.committee.clone() {
            let (run, enrolment) = self.start(number, self.case(task.clone(), inputs)?)?;
            runs.push(run);
            enrolments.push((number, enrolment));
        }
        let results = drive(runs, &self.committee_ids(), wire)?;
        for (number, enrolment) in enrolments {
            enrolment.note_in(&mut self.registers[number]);
        }
        Ok(results)
    }

    pub fn ask_over(
        &mut self,
        question: Question,
        inputs: &[Vec<u8>],
        wire: Wire,
    ) -> Result<Vec<i64>> {
        let task = query(question, inputs);
        let results = self.serve(task.clone(), inputs, wire)?;
        self.request(task)
            .answer(&self.key, &self.committee_ids(), &results)
    }

    pub fn ask(&mut self, question: Question, inputs: &[Vec<u8>]) -> Result<Vec<i64>> {
        self.ask_over(question, inputs, &mut |_, _| {})
    }
}

pub fn query(question: Question, inputs: &[Vec<u8>]) -> Task {
    Task::Query {
        count: inputs.len() as u32,
        slots: Header::read(&inputs[0]).map_or(1, |(header, _)| header.slots),
        question,
    }
}

pub const SCHEMES: [Scheme; 2] = [Scheme::ElGamal, Scheme::RingLwe];

#[track_caller]
pub fn assert_fails<T>(outcome: Result<T>, code: Code, words: &str) {
    let error = outcome.err().expect("a failure");
    assert!(
        error.code == code && error.message.contains(words),
        "{error:?}"
    );
}
