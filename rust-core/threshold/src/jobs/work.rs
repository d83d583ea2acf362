//! The state machine between a long computation and whatever drives it.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::ops::Range;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use super::{Bytes, run};
use crate::Result;

/// The cost of the work done between two pauses.
const STRETCH: f64 = 1000.0;

/// What the driver can take on in this step.
#[derive(Clone, Copy, Debug)]
pub enum Offer {
    /// Every worker is busy.
    Nothing,
    /// One job of about this cost, which the step runs itself.
    Here { cost: f64 },
    /// One job of about this cost, for one of so many workers.
    Worker { cost: f64, workers: usize },
}

pub enum Step<T> {
    /// There is more to do at once.
    Again,
    /// Run this job and [`Work::deliver`] its result. There may be more to do at once.
    Job {
        id: u32,
        bytes: Bytes,
    },
    /// Nothing can happen until a result arrives or the offer improves.
    Wait,
    Done(T),
}

struct Shared {
    offer: Cell<Offer>,
    outgoing: Cell<Option<(u32, Bytes)>>,
    incoming: RefCell<Vec<(u32, Option<Bytes>)>>,
    last_id: Cell<u32>,
    paused: Cell<bool>,
    since_pause: Cell<f64>,
    spent: Cell<f64>,
    expected: Cell<f64>,
}

/// A long computation's handle on its driver.
#[derive(Clone)]
pub struct Jobs(Rc<Shared>);

/// A long computation. Dropping it cancels it.
pub struct Work<'a, T> {
    shared: Rc<Shared>,
    future: Option<Pin<Box<dyn Future<Output = Result<T>> + 'a>>>,
}

impl<'a, T> Work<'a, T> {
    pub fn new(body: impl AsyncFnOnce(&Jobs) -> Result<T> + 'a) -> Self {
        let shared = Rc::new(Shared {
            offer: Cell::new(Offer::Nothing),
            outgoing: Cell::new(None),
            incoming: RefCell::default(),
            last_id: Cell::new(0),
            paused: Cell::new(false),
            since_pause: Cell::new(0.0),
            spent: Cell::new(0.0),
            expected: Cell::new(0.0),
        });
        let jobs = Jobs(shared.clone());
        let future = Box::pin(async move { body(&jobs).await });
        Self {
            shared,
            future: Some(future),
        }
    }

    /// Works for about a millisecond, and takes up the offer if there is a job to hand out.
    pub fn step(&mut self, offer: Offer) -> Result<Step<T>> {
        let future = self.future.as_mut().ok_or_else(super::malformed)?;
        self.shared.offer.set(offer);
        let context = &mut Context::from_waker(Waker::noop());
        if let Poll::Ready(outcome) = future.as_mut().poll(context) {
            self.future = None;
            return outcome.map(Step::Done);
        }
        let paused = self.shared.paused.take();
        Ok(match self.shared.outgoing.take() {
            Some((id, bytes)) => Step::Job { id, bytes },
            None if paused => Step::Again,
            None => Step::Wait,
        })
    }

    /// Takes a job's result. `None` gives the job back, to be handed out again in pieces that fit.
    pub fn deliver(&mut self, id: u32, result: Option<Bytes>) {
        self.shared.incoming.borrow_mut().push((id, result));
    }

    /// The cost of all that is done so far.
    pub fn spent(&self) -> f64 {
        self.shared.spent.get()
    }

    /// The cost of all that is announced so far.
    pub fn expected(&self) -> f64 {
        self.shared.expected.get()
    }
}

/// Runs a computation to its end, on this thread and without a break.
pub fn block_on<T>(body: impl AsyncFnOnce(&Jobs) -> Result<T>) -> Result<T> {
    let mut work = Work::new(body);
    loop {
        if let Step::Done(output) = work.step(Offer::Here { cost: 1e6 })? {
            return Ok(output);
        }
    }
}

impl Jobs {
    /// Announces more work. The total sets the scale of progress, and decides whether workers pay.
    pub fn expect(&self, cost: f64) {
        self.0.expected.update(|expected| expected + cost);
    }

    /// Accounts for work just done here, and pauses when a millisecond of it has added up.
    pub async fn spend(&self, cost: f64) {
        if self.charge(cost) {
            let mut resumed = false;
            poll_fn(|_| match std::mem::replace(&mut resumed, true) {
                true => Poll::Ready(()),
                false => Poll::Pending,
            })
            .await;
        }
    }

    fn charge(&self, cost: f64) -> bool {
        self.0.spent.update(|spent| spent + cost);
        let since_pause = self.0.since_pause.get() + cost;
        let due = since_pause >= STRETCH;
        self.0.since_pause.set(if due { 0.0 } else { since_pause });
        self.0.paused.update(|paused| paused | due);
        due
    }

    /// Calls `each` here, on consecutive ranges that cover `0..count`, with pauses between them.
    pub async fn slice(&self, count: usize, cost_each: f64, mut each: impl FnMut(Range<usize>)) {
        // A power of two, so that ranges keep to the callers' pairs and blocks.
        let size = ((STRETCH / cost_each) as usize).next_power_of_two();
        for start in (0..count).step_by(size) {
            let range = start..count.min(start + size);
            let cost = range.len() as f64 * cost_each;
            each(range);
            self.spend(cost).await;
        }
    }

    /// Covers `0..count` with jobs. `job` describes a range, and `absorb` takes that job's result.
    ///
    /// Ranges are cut to fit the driver's offers, and come back in any order, each item once.
    /// `job` may be asked for an item again, when its worker has died.
    pub async fn spread(
        &self,
        count: usize,
        cost_each: f64,
        mut job: impl FnMut(Range<usize>) -> Bytes,
        mut absorb: impl FnMut(Range<usize>, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut spread = Spread {
            jobs: self,
            count,
            cost_each,
            waiting: Vec::from_iter((count > 0).then_some(0..count)),
            running: Vec::new(),
        };
        poll_fn(|_| match spread.advance(&mut job, &mut absorb) {
            Ok(false) => Poll::Pending,
            outcome => Poll::Ready(outcome.map(drop)),
        })
        .await
    }
}

type Absorb<'a> = &'a mut dyn FnMut(Range<usize>, &[u8]) -> Result<()>;

struct Spread<'a> {
    jobs: &'a Jobs,
    count: usize,
    cost_each: f64,
    waiting: Vec<Range<usize>>,
    running: Vec<(u32, Range<usize>)>,
}

impl Spread<'_> {
    /// Takes in what has come back and takes up the offer. Returns whether every item is done.
    fn advance(
        &mut self,
        job: &mut dyn FnMut(Range<usize>) -> Bytes,
        absorb: Absorb,
    ) -> Result<bool> {
        let shared = &self.jobs.0;
        for (id, result) in shared.incoming.take() {
            let Some(position) = self.running.iter().position(|entry| entry.0 == id) else {
                shared.incoming.borrow_mut().push((id, result));
                continue;
            };
            let (_, range) = self.running.swap_remove(position);
            match result {
                Some(result) => self.finish(range, &result, absorb)?,
                None => self.waiting.push(range),
            }
        }
        match shared.offer.get() {
            Offer::Here { cost } if let Some(range) = self.take(cost, 1) => {
                let result = run(&job(range.clone()))?;
                self.finish(range, &result, absorb)?;
            }
            Offer::Worker { cost, workers } if let Some(range) = self.take(cost, workers) => {
                shared.last_id.update(|id| id.wrapping_add(1));
                let id = shared.last_id.get();
                shared.outgoing.set(Some((id, job(range.clone()))));
                self.running.push((id, range));
            }
            _ => {}
        }
        Ok(self.waiting.is_empty() && self.running.is_empty())
    }

    /// Uses up the offer on the next range. Ranges are equal, and as many for each worker.
    fn take(&mut self, cost: f64, workers: usize) -> Option<Range<usize>> {
        let Range { start, end } = self.waiting.pop()?;
        let most = ((cost / self.cost_each) as usize).max(1);
        let pieces = self.count.div_ceil(most).next_multiple_of(workers.max(1));
        let cut = end.min(start + self.count.div_ceil(pieces));
        self.waiting.extend((cut < end).then_some(cut..end));
        // Another job, of this spread or of a later one, may be ready for the next offer.
        self.jobs.0.offer.set(Offer::Nothing);
        self.jobs.0.paused.set(true);
        Some(start..cut)
    }

    fn finish(&self, range: Range<usize>, result: &[u8], absorb: Absorb) -> Result<()> {
        let cost = range.len() as f64 * self.cost_each;
        self.jobs.0.spent.update(|spent| spent + cost);
        absorb(range, result)
    }
}

/// Advances two computations in turn, so that one works here while the other's jobs are out.
pub async fn both<A, B>(
    first: impl Future<Output = Result<A>>,
    second: impl Future<Output = Result<B>>,
) -> Result<(A, B)> {
    let (mut first, mut second) = (pin!(first), pin!(second));
    let mut outputs = (None, None);
    poll_fn(|context| {
        if outputs.0.is_none()
            && let Poll::Ready(output) = first.as_mut().poll(context)?
        {
            outputs.0 = Some(output);
        }
        if outputs.1.is_none()
            && let Poll::Ready(output) = second.as_mut().poll(context)?
        {
            outputs.1 = Some(output);
        }
        match std::mem::take(&mut outputs) {
            (Some(first), Some(second)) => Poll::Ready(Ok((first, second))),
            unfinished => {
                outputs = unfinished;
                Poll::Pending
            }
        }
    })
    .await
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::jobs::Kind;

    /// Copies `data` through jobs that reverse their piece, while counting to 5000 locally.
    async fn copy_and_count(jobs: &Jobs, data: &[u8]) -> Result<(Vec<u8>, usize)> {
        jobs.expect(data.len() as f64 * 10.0 + 5000.0);
        let copy = async {
            let mut copy = vec![0; data.len()];
            let job = |range: Range<usize>| Kind::Reverse.job(&[&data[range]]);
            let absorb = |range: Range<usize>, result: &[u8]| {
                let pairs = copy[range].iter_mut().zip(result.iter().rev());
                pairs.for_each(|(sum, byte)| *sum += byte);
                Ok(())
            };
            jobs.spread(data.len(), 10.0, job, absorb).await?;
            Ok(copy)
        };
        let count = async {
            let mut count = 0;
            jobs.slice(5000, 1.0, |range| count += range.len()).await;
            Ok(count)
        };
        both(copy, count).await
    }

    proptest! {
        #[test]
        fn any_schedule_covers_each_item_once(data: Vec<u8>, schedule: Vec<u8>) {
            let mut work = Work::new(async |jobs| copy_and_count(jobs, &data).await);
            let mut out: Vec<(u32, Bytes)> = Vec::new();
            let mut schedule = schedule.into_iter().chain([0, 3].into_iter().cycle());
            let output = loop {
                let choice = usize::from(schedule.next().unwrap());
                let cost = (choice / 5 * 7) as f64;
                let offer = match choice % 5 {
                    0 => Offer::Here { cost },
                    1 | 2 => Offer::Worker { cost, workers: 3 },
                    fate => {
                        if !out.is_empty() {
                            let (id, job) = out.swap_remove(choice % out.len());
                            work.deliver(id, (fate == 3).then(|| run(&job).unwrap()));
                        }
                        Offer::Nothing
                    }
                };
                match work.step(offer).unwrap() {
                    Step::Job { id, bytes } => out.push((id, bytes)),
                    Step::Wait => prop_assert!(!out.is_empty() || matches!(offer, Offer::Nothing)),
                    Step::Again => {}
                    Step::Done(output) => break output,
                }
            };
            prop_assert_eq!(output, (data.clone(), 5000));
            prop_assert_eq!(work.spent(), work.expected());
        }
    }

    #[test]
    fn a_bad_job_fails_the_work() {
        let outcome = block_on(async |jobs| {
            let job = |_| Bytes::new(vec![255]);
            jobs.spread(1, 1.0, job, |_, _| Ok(())).await
        });
        assert_eq!(outcome, Err(crate::jobs::malformed()));
    }
}
