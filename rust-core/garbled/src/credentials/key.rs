//! What one of the three devices keeps for a key.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use borsh::{BorshDeserialize, BorshSerialize};
use quorate_threshold::encoding::decode;
use quorate_threshold::ensure;
use quorate_threshold::identity::DeviceId;
use quorate_threshold::transcript::{Hash, Transcript};
use zeroize::{Zeroize, ZeroizeOnDrop};

use super::backup::{Backup, after_preamble, with_preamble};
use super::circuits;
use super::pool::Pool;
use super::request::{Action, Instance};
use crate::protocol::{Effect, Io, Kind, Machine, Plan, Role};
use crate::{Code, Result};

const MAGIC: &[u8; 4] = b"QGKR";
const MAX_SPLITS: usize = 2;

/// A holder's share, from one splitting of the key.
#[derive(Clone, BorshSerialize, BorshDeserialize, Zeroize, ZeroizeOnDrop)]
pub(super) struct Split {
    pub id: Hash,
    pub share: Vec<u8>,
}

pub struct Key {
    pub instance: Instance,
    pub backup: Backup,
    pub me: Role,
    /// Oldest first. The client has none. A holder has one, or two after a refresh that was cut short.
    splits: RefCell<Vec<Split>>,
    pub(super) pool: RefCell<Pool>,
    plan: OnceCell<Plan>,
}

impl Key {
    pub(super) fn new(instance: Instance, backup: Backup, me: Role) -> Rc<Self> {
        let (splits, pool, plan) = Default::default();
        Rc::new(Self {
            instance,
            backup,
            me,
            splits,
            pool,
            plan,
        })
    }

    pub fn from_record(record: &[u8], me: DeviceId) -> Result<Rc<Self>> {
        let what = "The stored record";
        let body = after_preamble(record, MAGIC, Code::Storage, what)?;
        let (instance, backup, splits): (_, Backup, Vec<Split>) =
            decode(body, Code::Storage, what)?;
        backup.validate()?;
        let share_bytes = backup.description.key_bits() / 8;
        ensure!(
            splits.len() <= MAX_SPLITS
                && splits.iter().all(|split| split.share.len() == share_bytes),
            Storage,
            "{what} of a split AES key has a malformed share."
        );
        let role = backup.description.parties.role_of(me)?;
        let key = Self::new(instance, backup, role);
        key.splits.replace(splits);
        Ok(key)
    }

    /// Makes these the key's shares: first on disk, and only then in memory.
    pub(super) async fn store(&self, io: &Io, splits: Vec<Split>) {
        let record = with_preamble(MAGIC, &(&self.instance, &self.backup, &splits)).into();
        io.perform(Effect::Store { record }).await;
        self.pool.borrow_mut().retain_splits(&splits);
        self.splits.replace(splits);
    }

    pub(super) fn split(&self, id: &Hash) -> Option<Split> {
        self.splits
            .borrow()
            .iter()
            .find(|split| split.id == *id)
            .cloned()
    }

    /// The newest split of which the other holder has a share too.
    pub(super) async fn common_split(&self, io: &Io) -> Result<Split> {
        let [other, _] = io.me.others();
        let own = self.splits.borrow().clone();
        let ids: Vec<&[u8]> = own.iter().map(|split| &split.id[..]).collect();
        io.send(other, Kind::Splits, &ids).await;
        let theirs = io.receive_any(other, Kind::Splits).await?;
        let common = own
            .iter()
            .rfind(|split| theirs.as_chunks().0.contains(&split.id));
        common.cloned().ok_or_else(|| {
            let cause = "The two holders' shares are from different refreshes. If this goes on, restore the key from its backup.";
            io.blame(&Role::GARBLERS, Code::Stale, cause)
        })
    }

    pub(super) fn context(&self) -> Hash {
        Transcript::new("quorate/garbled/key")
            .bytes(&self.instance)
            .value(&self.backup.description)
            .hash()
    }

    pub(super) fn encryption(&self) -> Result<&Plan> {
        if let Some(plan) = self.plan.get() {
            return Ok(plan);
        }
        let key_bits = self.backup.description.key_bits();
        let plan = circuits::encryption(key_bits, &self.backup.check, &self.context())?;
        Ok(self.plan.get_or_init(|| plan))
    }

    pub(super) fn machine<T: 'static>(
        self: &Rc<Self>,
        protocol: impl AsyncFnOnce(&Self, &Io) -> Result<T> + 'static,
    ) -> Machine<T> {
        let key = self.clone();
        Machine::new(self.backup.description.parties, self.me, async move |io| {
            protocol(&key, io).await
        })
    }

    /// Asks both holders to erase their shares.
    pub fn delete(self: &Rc<Self>) -> Machine<()> {
        self.machine(async |key, io| {
            io.ask_both(key.instance, Action::Delete).await;
            io.wait_until_stored(&Role::GARBLERS).await
        })
    }

    /// An empty record is one to erase.
    pub(super) async fn serve_delete(&self, io: &Io) {
        io.approve().await;
        io.perform(Effect::Store {
            record: Default::default(),
        })
        .await;
        self.splits.take();
        self.pool.take();
        io.send(Role::Evaluator, Kind::Stored, &[]).await;
    }
}
