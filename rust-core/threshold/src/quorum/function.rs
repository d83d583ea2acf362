//! What every distributed function offers to a request's two sides.

use zeroize::Zeroizing;

use crate::dprf::evaluation::Prover;
use crate::keys::{Key, KeyGroup, KeyId, KeyShare};
use crate::membership::{Epoch, Membership};
use crate::{Code, Result, Rng};

/// The encoding of one value of a function. Unless it is a signature, it opens a ciphertext.
pub type Output = Zeroizing<Vec<u8>>;

/// One key as one device has it in the present epoch.
pub struct Seat<'a> {
    pub membership: &'a Membership,
    pub epoch: &'a Epoch,
    pub key: &'a Key,
    /// This device's index and share, if it is a holder.
    pub own: Option<(u32, &'a KeyShare)>,
}

impl<'a> Seat<'a> {
    pub fn new(membership: &'a Membership, key: &KeyId) -> Result<Self> {
        let epoch = membership.epoch();
        let own = epoch.index_of(&membership.me()).zip(membership.share(key));
        let key = epoch
            .key(key)
            .ok_or(Code::Stale.because("This device does not have that key yet."))?;
        Ok(Self {
            membership,
            epoch,
            key,
            own,
        })
    }

    /// How many other holders must answer.
    pub fn needed(&self) -> usize {
        self.epoch.threshold() - usize::from(self.own.is_some())
    }

    pub fn prover<G: KeyGroup>(&self, index: u32) -> Result<Prover<'a, G>> {
        Ok(Prover {
            key: self.key.id,
            epoch: self.epoch.hash(),
            index,
            commitment: G::commitment_of(self.key)?,
        })
    }

    pub fn held(&self) -> Result<(u32, &'a KeyShare)> {
        self.own
            .ok_or(Code::Denied.because("This device holds no share of that key."))
    }
}

/// What an answer led to. A signature's liars show only once there are enough answers to combine.
#[derive(Default)]
pub struct Verdict {
    pub liars: Vec<u32>,
    pub outputs: Option<Vec<Output>>,
}

impl Verdict {
    pub fn blame(liar: u32) -> Self {
        Self {
            liars: vec![liar],
            outputs: None,
        }
    }

    pub fn done(outputs: Vec<Output>) -> Self {
        Self {
            liars: Vec::new(),
            outputs: Some(outputs),
        }
    }
}

pub trait Function {
    /// A holder's answer.
    fn answer(&self, seat: &Seat, rng: &mut Rng) -> Result<Vec<u8>>;

    /// Takes in the answer of the holder at `index`, which has not answered before.
    fn accept(&mut self, seat: &Seat, index: u32, answer: &[u8]) -> Result<Verdict>;
}
