//! A protocol is written as an `async` function and driven by hand, one [`Effect`] at a time.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use quorate_threshold::identity::DeviceId;
use zeroize::Zeroizing;

use super::{Parties, Role};
use crate::{Code, Result};

pub type Bytes = Zeroizing<Vec<u8>>;

/// What a machine needs from its host. If the host cannot do it, it drops the machine.
pub enum Effect {
    Send {
        to: Role,
        message: Bytes,
    },
    /// Answered with the next message from that party.
    Receive {
        from: Role,
    },
    /// A chance to report progress, and to let other work run.
    Pause {
        fraction: f64,
    },
    /// Go on only if the policy agrees. For a computation, `owners` says who gives each input.
    Approve {
        owners: Vec<Role>,
    },
    /// Replace the key's record, durably.
    Store {
        record: Bytes,
    },
    /// Answered with the secret, encrypted by the group.
    Seal {
        label: String,
        secret: Bytes,
    },
    /// Answered with what the group decrypts, which must have this label and author.
    Unseal {
        label: String,
        author: DeviceId,
        ciphertext: Vec<u8>,
    },
}

pub enum Step<T> {
    Needs(Effect),
    Done(T),
}

#[derive(Default)]
struct Port {
    effect: Cell<Option<Effect>>,
    answer: Cell<Option<Bytes>>,
}

/// A protocol's side of its [`Machine`].
pub struct Io {
    port: Rc<Port>,
    pub parties: Parties,
    pub me: Role,
}

impl Io {
    pub async fn perform(&self, effect: Effect) -> Bytes {
        self.port.answer.take();
        self.port.effect.set(Some(effect));
        poll_fn(|_| self.port.answer.take().map_or(Poll::Pending, Poll::Ready)).await
    }
}

pub struct Machine<T> {
    port: Rc<Port>,
    protocol: Option<Pin<Box<dyn Future<Output = Result<T>>>>>,
}

impl<T: 'static> Machine<T> {
    pub fn new(
        parties: Parties,
        me: Role,
        protocol: impl AsyncFnOnce(&Io) -> Result<T> + 'static,
    ) -> Self {
        let port = Rc::<Port>::default();
        let io = Io {
            port: port.clone(),
            parties,
            me,
        };
        Self {
            port,
            protocol: Some(Box::pin(async move { protocol(&io).await })),
        }
    }

    /// Takes the answer to the last effect, which is empty where there is none, and runs to the next.
    pub fn resume(&mut self, answer: Vec<u8>) -> Result<Step<T>> {
        let ended = || Code::InvalidInput.because("This run has ended.");
        let mut protocol = self.protocol.take().ok_or_else(ended)?;
        self.port.answer.set(Some(answer.into()));
        match protocol
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()))
        {
            Poll::Ready(outcome) => outcome.map(Step::Done),
            Poll::Pending => {
                self.protocol = Some(protocol);
                self.port.effect.take().map(Step::Needs).ok_or_else(ended)
            }
        }
    }

    pub fn map<U>(self, convert: impl FnOnce(T) -> U + 'static) -> Machine<U> {
        let protocol = self.protocol.map(|protocol| {
            Box::pin(async move { protocol.await.map(convert) }) as Pin<Box<dyn Future<Output = _>>>
        });
        Machine {
            port: self.port,
            protocol,
        }
    }
}
