//! One holder's end of a computation: rounds of messages, as a state machine.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::Poll;

use quorate_threshold::identity::DeviceId;
use quorate_threshold::jobs::{Jobs, Offer, Step, Work};
use quorate_threshold::transcript::Hash;
use quorate_threshold::{Error, Result, Rng};
use rand_core::{Rng as _, SeedableRng};

use super::cheated;

/// An honest holder is at most one round ahead of another.
const MOST_QUEUED: usize = 2;

/// A holder's place in a committee.
#[derive(Clone)]
pub struct Seat {
    pub position: usize,
    pub threshold: usize,
    pub committee: Vec<DeviceId>,
    /// The index of each one's share.
    pub indexes: Vec<u32>,
}

impl Seat {
    /// Whether `holder` is one of the t - 1 after `dealer`, who take its shares from a seed.
    pub(super) fn is_seeded(&self, dealer: usize, holder: usize) -> bool {
        let size = self.committee.len();
        (1..self.threshold).contains(&((holder + size - dealer) % size))
    }

    fn malformed(&self, from: usize) -> Error {
        cheated("a message is malformed or out of turn").naming(self.committee[from])
    }
}

#[derive(Default)]
struct Post {
    inboxes: Vec<VecDeque<Vec<u8>>>,
    outbox: VecDeque<(usize, Vec<u8>)>,
}

pub struct Party {
    pub seat: Seat,
    pub jobs: Jobs,
    post: Rc<RefCell<Post>>,
    round: Cell<u32>,
    rng: RefCell<Rng>,
    /// For each position, the stream of shares that this holder deals it, or is dealt by it.
    pub(super) streams: RefCell<Vec<Option<Rng>>>,
    #[cfg(test)]
    pub watch: crate::tests::Watch,
}

impl Party {
    pub fn with_rng<T>(&self, body: impl FnOnce(&mut Rng) -> T) -> T {
        body(&mut self.rng.borrow_mut())
    }

    pub fn malformed(&self, from: usize) -> Error {
        self.seat.malformed(from)
    }

    /// One round: a message to each position, and then one from each.
    pub async fn exchange(&self, messages: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>> {
        let round = self.round.replace(self.round.get() + 1).to_le_bytes();
        for (to, body) in messages.into_iter().enumerate() {
            let (message, mut post) = ([&round, &body[..]].concat(), self.post.borrow_mut());
            match to == self.seat.position {
                true => post.inboxes[to].push_back(message),
                false => post.outbox.push_back((to, message)),
            }
        }
        let arrived = poll_fn(|_| {
            let inboxes = &mut self.post.borrow_mut().inboxes;
            match inboxes.iter().any(VecDeque::is_empty) {
                true => Poll::Pending,
                false => Poll::Ready(Vec::from_iter(
                    inboxes.iter_mut().filter_map(VecDeque::pop_front),
                )),
            }
        });
        let mut messages = arrived.await;
        for (from, message) in messages.iter_mut().enumerate() {
            if !message.starts_with(&round) {
                return Err(self.malformed(from));
            }
            message.drain(..round.len());
        }
        Ok(messages)
    }

    /// The same message to all. Nothing makes a corrupt holder do likewise.
    pub async fn broadcast(&self, message: Vec<u8>) -> Result<Vec<Vec<u8>>> {
        let (length, size) = (message.len(), self.seat.committee.len());
        let messages = self.exchange(vec![message; size]).await?;
        match messages.iter().position(|other| other.len() != length) {
            Some(from) => Err(self.malformed(from)),
            None => Ok(messages),
        }
    }

    /// Makes sure that all were asked the same thing, and hands out the seeds.
    async fn greet(&self, agreement: &Hash) -> Result<()> {
        let me = self.seat.position;
        let mut streams = Vec::from_iter(self.seat.committee.iter().map(|_| None));
        let mut greetings = vec![agreement.to_vec(); streams.len()];
        for to in (0..greetings.len()).filter(|&to| self.seat.is_seeded(me, to)) {
            let mut seed = [0; 32];
            self.with_rng(|rng| rng.fill_bytes(&mut seed));
            greetings[to].extend(seed);
            streams[to] = Some(Rng::from_seed(seed));
        }
        for (from, greeting) in self.exchange(greetings).await?.iter().enumerate() {
            let Some(seed) = greeting.strip_prefix(agreement) else {
                return Err(cheated("the holders were not all asked the same thing"));
            };
            // With 2t - 1 or more holders, no two are seeded by each other.
            match (self.seat.is_seeded(from, me), seed.try_into()) {
                (true, Ok(seed)) => streams[from] = Some(Rng::from_seed(seed)),
                (false, _) if seed.is_empty() => {}
                _ => return Err(self.malformed(from)),
            }
        }
        self.streams.replace(streams);
        Ok(())
    }
}

pub enum Turn {
    /// There is more to do at once.
    Again,
    /// Send this, and take another turn.
    Send(DeviceId, Vec<u8>),
    /// Nothing can happen until a message arrives.
    Wait,
    /// The message for the requester.
    Done(Vec<u8>),
}

/// A computation under way. Dropping it cancels it.
pub struct Run {
    seat: Seat,
    post: Rc<RefCell<Post>>,
    work: Work<'static, Vec<u8>>,
    outcome: Option<Vec<u8>>,
}

impl Run {
    pub(crate) fn new(
        seat: Seat,
        agreement: Hash,
        rng: Rng,
        body: impl AsyncFnOnce(&Party) -> Result<Vec<u8>> + 'static,
    ) -> Self {
        let post = Rc::new(RefCell::new(Post {
            inboxes: vec![VecDeque::new(); seat.committee.len()],
            outbox: VecDeque::new(),
        }));
        let (own_seat, own_post) = (seat.clone(), post.clone());
        let work = Work::new(async move |jobs| {
            let party = Party {
                #[cfg(test)]
                watch: crate::tests::Watch::of(own_seat.position),
                seat: own_seat,
                jobs: jobs.clone(),
                post: own_post,
                round: Cell::new(0),
                rng: RefCell::new(rng),
                streams: RefCell::default(),
            };
            party.greet(&agreement).await?;
            body(&party).await
        });
        Self {
            seat,
            post,
            work,
            outcome: None,
        }
    }

    /// Takes a message. One from outside the committee is ignored.
    pub fn deliver(&mut self, from: &DeviceId, message: Vec<u8>) -> Result<()> {
        let Some(from) = self.seat.committee.iter().position(|id| id == from) else {
            return Ok(());
        };
        let inbox = &mut self.post.borrow_mut().inboxes[from];
        if inbox.len() == MOST_QUEUED {
            return Err(self.seat.malformed(from));
        }
        inbox.push_back(message);
        Ok(())
    }

    /// The holders whose message for this round has not come.
    pub fn awaited(&self) -> Vec<DeviceId> {
        let post = self.post.borrow();
        let holders = self.seat.committee.iter().zip(&post.inboxes);
        let silent = holders.filter(|(_, inbox)| inbox.is_empty());
        silent.map(|(id, _)| *id).collect()
    }

    /// Works for a few milliseconds.
    pub fn turn(&mut self) -> Result<Turn> {
        if let Some((to, message)) = self.post.borrow_mut().outbox.pop_front() {
            return Ok(Turn::Send(self.seat.committee[to], message));
        }
        if let Some(outcome) = self.outcome.take() {
            return Ok(Turn::Done(outcome));
        }
        match self.work.step(Offer::Nothing)? {
            Step::Done(outcome) => self.outcome = Some(outcome),
            Step::Wait if self.post.borrow().outbox.is_empty() => return Ok(Turn::Wait),
            _ => {}
        }
        Ok(Turn::Again)
    }
}
