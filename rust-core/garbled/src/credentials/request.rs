//! The client's first message, and the holder's machine that answers it.

use std::rc::Rc;

use borsh::{BorshDeserialize, BorshSerialize};
use quorate_threshold::encoding::{decode, encode, read_at_most};
use quorate_threshold::ensure;
use quorate_threshold::identity::DeviceId;
use quorate_threshold::transcript::Hash;

use super::backup::{Backup, Description};
use super::circuits::Block;
use super::{Key, MAX_BLOCKS, split};
use crate::protocol::{Effect, Io, Kind, Machine, Parties, Role, unframe};
use crate::{Code, Result, Rng};

/// Names a key as three devices hold it. It is random, and a restore makes a new one.
pub type Instance = [u8; 16];

#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(super) enum Making {
    Generate,
    Import,
    Restore { backup: Box<Backup>, pair: u8 },
}

#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(super) enum Action {
    Create(Description, Making),
    Refresh,
    Prepare,
    /// For each block, a garbled circuit's id and this holder's share of the block.
    Encrypt(#[borsh(deserialize_with = "read_at_most::<MAX_BLOCKS, _, _>")] Vec<(Hash, Block)>),
    Delete,
}

#[derive(BorshSerialize, BorshDeserialize)]
pub struct Request {
    pub instance: Instance,
    action: Action,
}

impl Request {
    pub fn from_message(message: &[u8]) -> Result<Self> {
        let request: Self = decode(
            unframe(message, Kind::Request)?,
            Code::InvalidMessage,
            "The request",
        )?;
        match &request.action {
            Action::Create(description, making) => making.validate(description)?,
            Action::Encrypt(blocks) => ensure!(
                !blocks.is_empty(),
                InvalidMessage,
                "A request has 1 to {MAX_BLOCKS} blocks."
            ),
            _ => {}
        }
        Ok(request)
    }

    pub fn action(&self) -> &'static str {
        match &self.action {
            Action::Create(_, Making::Generate) => "generate",
            Action::Create(_, Making::Import) => "import",
            Action::Create(_, Making::Restore { .. }) => "restore",
            Action::Refresh => "refresh",
            Action::Prepare => "prepare",
            Action::Encrypt(_) => "encrypt",
            Action::Delete => "delete",
        }
    }

    pub fn blocks(&self) -> usize {
        match &self.action {
            Action::Encrypt(blocks) => blocks.len(),
            _ => 0,
        }
    }

    /// The key to be made, if this asks for one.
    pub fn description(&self) -> Option<&Description> {
        match &self.action {
            Action::Create(description, _) => Some(description),
            _ => None,
        }
    }

    /// The backup to be restored, if this asks for that.
    pub fn backup(&self) -> Option<&Backup> {
        match &self.action {
            Action::Create(_, Making::Restore { backup, .. }) => Some(backup),
            _ => None,
        }
    }

    /// `key` is what this device holds for the request's instance. The machine gives the key if it makes one.
    ///
    /// Requests that store, which are all but `prepare` and `encrypt`, must not overlap for one instance.
    pub fn serve(
        &self,
        key: Option<Rc<Key>>,
        me: DeviceId,
        from: DeviceId,
        mut rng: Rng,
    ) -> Result<Machine<Option<Rc<Key>>>> {
        let require_roles = |Description { parties, .. }: &Description| {
            let role = parties.role_of(me)?;
            ensure!(
                role != Role::Evaluator && parties.device(Role::Evaluator) == from,
                Denied,
                "A holder answers only the device for which the key was made."
            );
            Ok(role)
        };
        let (instance, action) = (self.instance, self.action.clone());
        if key.is_none() && matches!(action, Action::Delete) {
            // So that a deletion that was cut short can be repeated.
            return Ok(Machine::new(
                Parties([me, me, from]),
                Role::FirstGarbler,
                async |io| {
                    io.send(Role::Evaluator, Kind::Stored, &[]).await;
                    Ok(None)
                },
            ));
        }
        let Some(key) = key else {
            let Action::Create(description, making) = action else {
                return Err(Code::InvalidInput.because(
                    "This device has no share of that key. It was deleted, or restored to other devices.",
                ));
            };
            return Ok(Machine::new(
                description.parties,
                require_roles(&description)?,
                async move |io| {
                    io.approve().await;
                    split::make(io, instance, description, making, None, &mut rng)
                        .await
                        .map(Some)
                },
            ));
        };
        require_roles(&key.backup.description)?;
        Ok(key.machine(async move |key, io| {
            match action {
                Action::Create(..) => {
                    return Err(Code::InvalidMessage.because("That key has been made already."));
                }
                Action::Refresh => key.serve_refresh(io, &mut rng).await?,
                Action::Prepare => key.serve_prepare(io, &mut rng).await?,
                Action::Encrypt(blocks) => key.serve_encrypt(io, &blocks).await?,
                Action::Delete => key.serve_delete(io).await,
            }
            Ok(None)
        }))
    }
}

impl Making {
    pub fn validate(&self, description: &Description) -> Result<()> {
        if let Self::Restore { backup, pair } = self {
            backup.validate()?;
            let old = &backup.description;
            ensure!(
                *pair < Backup::PAIRS
                    && (&old.name, old.key_bits) == (&description.name, description.key_bits),
                InvalidInput,
                "A restored key keeps the name and size that its backup gives."
            );
        }
        description.validate()
    }
}

impl Io {
    pub(super) async fn ask(&self, holder: Role, instance: Instance, action: Action) {
        self.send(
            holder,
            Kind::Request,
            &[&encode(&Request { instance, action })],
        )
        .await;
    }

    pub(super) async fn ask_both(&self, instance: Instance, action: Action) {
        self.send_to_both(Kind::Request, &encode(&Request { instance, action }))
            .await;
    }

    pub(super) async fn approve(&self) {
        self.perform(Effect::Approve { owners: Vec::new() }).await;
    }

    pub(super) async fn wait_until_stored(&self, parties: &[Role]) -> Result<()> {
        for &from in parties {
            self.receive(from, Kind::Stored, 0).await?;
        }
        Ok(())
    }
}

#[test]
fn a_long_list_is_refused_before_its_items_are_read() {
    use quorate_threshold::fuzzing::assert_list_limit;
    assert_list_limit::<Action>(0u8, 64);
    assert_list_limit::<Action>(3u8, 4);
}
