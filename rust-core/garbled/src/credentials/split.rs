//! Making, restoring and refreshing a split. No device sees the key, unless it is imported.

use std::rc::Rc;

use quorate_threshold::ensure;
use quorate_threshold::transcript::{Hash, Transcript};
use rand_core::Rng as _;
use zeroize::Zeroizing;

use super::backup::{Backup, Description};
use super::circuits::{self, Block, Source};
use super::key::{Key, Split};
use super::request::{Action, Instance, Making};
use crate::circuit::{Value, bits};
use crate::protocol::{Io, Kind, Machine, Outputs, Parties, Plan, Role, execute};
use crate::{Code, Result, Rng};

pub enum Origin {
    Generate {
        name: String,
        key_bits: u16,
    },
    Import {
        name: String,
        key: Value,
    },
    /// From one of the backup's [`Backup::PAIRS`]. If it fails with `InvalidCiphertext`, try the next.
    Restore {
        backup: Box<Backup>,
        pair: u8,
    },
}

/// The client's machine. `parties` are the two holders and then this device.
pub fn create(parties: Parties, origin: Origin, mut rng: Rng) -> Result<Machine<Rc<Key>>> {
    let (name, key_bits, making, imported) = match origin {
        Origin::Generate { name, key_bits } => (name, key_bits, Making::Generate, None),
        Origin::Import { name, key } => {
            let length = key.len();
            ensure!(
                matches!(length, 16 | 32),
                InvalidInput,
                "An AES key has 16 or 32 bytes, not {length}."
            );
            (name, 8 * length as u16, Making::Import, Some(key))
        }
        Origin::Restore { backup, pair } => {
            let Description { name, key_bits, .. } = backup.description.clone();
            (name, key_bits, Making::Restore { backup, pair }, None)
        }
    };
    let description = Description {
        name,
        key_bits,
        parties,
    };
    making.validate(&description)?;
    let mut instance = Instance::default();
    rng.fill_bytes(&mut instance);
    Ok(Machine::new(parties, Role::Evaluator, async move |io| {
        io.ask_both(
            instance,
            Action::Create(description.clone(), making.clone()),
        )
        .await;
        make(io, instance, description, making, imported, &mut rng).await
    }))
}

/// What a party learns from the splitting circuit.
struct Splitting {
    id: Hash,
    check: Block,
    /// A holder's share, and then any halves of the backup.
    shares: std::vec::IntoIter<Value>,
}

impl Splitting {
    /// `secret` is this party's part of the key, if it has one. Its other inputs are random.
    /// Gives `None` if the parts do not make the right key.
    async fn run(
        io: &Io,
        plan: &Plan,
        secret: Option<&[u8]>,
        rng: &mut Rng,
    ) -> Result<Option<Self>> {
        let secret = secret.unwrap_or_default();
        let mut own_bits = bits::from_value(secret, 8 * secret.len(), "The key")?;
        let random_bits = plan.own_bits(io.me) - own_bits.len();
        let mut random = Zeroizing::new(vec![0; random_bits / 8]);
        rng.fill_bytes(&mut random);
        own_bits.extend(bits::unpack(&random, random_bits));

        let Outputs { id, values } = execute(io, plan, &own_bits, rng).await?;
        let mut values: Vec<Value> = values.into_iter().flatten().collect();
        let shares = values.split_off(2).into_iter();
        let check = values[1].as_chunks().0[0];
        Ok((values[0][0] == 1).then_some(Self { id, check, shares }))
    }

    fn take_split(&mut self) -> Split {
        let share = self.shares.next().expect("a holder gets a share");
        Split {
            id: self.id,
            share: share.to_vec(),
        }
    }
}

/// Every party's steps, once the request is sent or approved. The holders store before the client
/// does, so a key that the client has is one that works.
pub(super) async fn make(
    io: &Io,
    instance: Instance,
    description: Description,
    making: Making,
    imported: Option<Value>,
    rng: &mut Rng,
) -> Result<Rc<Key>> {
    let (source, secret) = match &making {
        Making::Generate => (Source::Random, None),
        Making::Import => (Source::Client, imported),
        Making::Restore { backup, pair } => {
            let pair = usize::from(*pair);
            let source = Source::Shares(backup.readers(pair, &io.parties), backup.check);
            (source, backup.read_half(io, pair).await?)
        }
    };
    // Holders that were told different things derive different seeds, and so get no further.
    let context = Transcript::new("quorate/garbled/create")
        .bytes(&instance)
        .value(&description)
        .value(&making)
        .hash();
    let plan = circuits::splitting(description.key_bits(), source, true, &context)?;
    let Some(mut splitting) =
        Splitting::run(io, &plan, secret.as_deref().map(Vec::as_slice), rng).await?
    else {
        return Err(
            Code::InvalidCiphertext.because("The halves of the backup do not make its key.")
        );
    };

    let splits = if io.me == Role::Evaluator {
        Vec::new()
    } else {
        vec![splitting.take_split()]
    };
    let backup = Backup::make(io, description, splitting.check, splitting.shares).await?;
    let key = Key::new(instance, backup, io.me);
    if io.me == Role::Evaluator {
        io.wait_until_stored(&Role::GARBLERS).await?;
    }
    key.store(io, splits).await;
    io.send_to_both(Kind::Stored, &[]).await;
    if io.me != Role::Evaluator {
        io.wait_until_stored(&io.me.others()).await?;
    }
    Ok(key)
}

impl Key {
    /// Gives the holders new shares of the same key.
    pub fn refresh(self: &Rc<Self>, mut rng: Rng) -> Machine<()> {
        self.machine(async move |key, io| {
            io.ask_both(key.instance, Action::Refresh).await;
            key.split_again(io, None, &mut rng).await?;
            io.wait_until_stored(&Role::GARBLERS).await
        })
    }

    /// A holder erases its old share only on the other's own word that it has stored the new one. So
    /// wherever this stops, and whatever the client does, the two still have a split in common.
    pub(super) async fn serve_refresh(&self, io: &Io, rng: &mut Rng) -> Result<()> {
        let [other, client] = io.me.others();
        let old = self.common_split(io).await?;
        let new = self
            .split_again(io, Some(&old.share), rng)
            .await?
            .take_split();
        self.store(io, vec![old, new.clone()]).await;
        io.send(other, Kind::Stored, &[]).await;
        io.wait_until_stored(&[other]).await?;
        self.store(io, vec![new]).await;
        io.send(client, Kind::Stored, &[]).await;
        Ok(())
    }

    async fn split_again(&self, io: &Io, share: Option<&[u8]>, rng: &mut Rng) -> Result<Splitting> {
        let source = Source::Shares(Role::GARBLERS, self.backup.check);
        let plan = circuits::splitting(
            self.backup.description.key_bits(),
            source,
            false,
            &self.context(),
        )?;
        Splitting::run(io, &plan, share, rng)
            .await?
            .ok_or_else(|| io.changed_share())
    }
}

impl Io {
    pub(super) fn changed_share(&self) -> crate::Error {
        let cause = "One of the two holders put in a changed share of the key. Restore the key from its backup.";
        self.blame(&Role::GARBLERS, Code::InvalidMessage, cause)
    }
}
