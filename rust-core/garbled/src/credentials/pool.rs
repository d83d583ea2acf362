//! Circuits that are garbled ahead of time, and the short online phase that spends one.
//!
//! A holder keeps its part of each only in memory, and takes it out before it opens anything. So neither
//! a crash nor a disk that is put back can make it open a circuit twice: it has simply forgotten it.

use std::collections::VecDeque;
use std::rc::Rc;

use quorate_threshold::ensure;
use quorate_threshold::transcript::Hash;

use super::circuits::Block;
use super::key::{Key, Split};
use super::request::Action;
use crate::circuit::{Value, bits};
use crate::protocol::evaluator::{self, Commitments};
use crate::protocol::garbler::{Decoder, Garbler, Opener};
use crate::protocol::{Io, Kind, Machine, Role};
use crate::{Code, Result, Rng};

/// The most blocks in one request. Each takes a circuit.
pub const MAX_BLOCKS: usize = 4;
/// More than a client keeps. Beyond it the oldest go, such as those of a client that has restarted.
const MAX_UNOPENED: usize = 512;

/// A holder's part of a garbled circuit.
struct Unopened {
    id: Hash,
    split: Hash,
    opener: Opener,
    decoder: Decoder,
}

#[derive(Default)]
pub(super) struct Pool(VecDeque<Unopened>);

impl Pool {
    pub fn retain_splits(&mut self, splits: &[Split]) {
        self.0
            .retain(|circuit| splits.iter().any(|split| split.id == circuit.split));
    }

    fn add(&mut self, circuit: Unopened) {
        if self.0.len() == MAX_UNOPENED {
            self.0.pop_front();
        }
        self.0.push_back(circuit);
    }

    fn take(&mut self, id: &Hash) -> Option<Unopened> {
        self.0
            .remove(self.0.iter().position(|circuit| circuit.id == *id)?)
    }
}

/// The client's part of a garbled circuit. It has no input label and no decoding, so it reveals nothing.
pub struct Prepared {
    key: Hash,
    commitments: Commitments,
    tables: Vec<Vec<u8>>,
}

impl Key {
    /// The offline phase.
    pub fn prepare(self: &Rc<Self>) -> Machine<Prepared> {
        self.machine(async |key, io| {
            io.ask_both(key.instance, Action::Prepare).await;
            let plan = key.encryption()?;
            let commitments = Commitments::receive(io, plan).await?;
            let mut tables = Vec::new();
            for segment in &plan.circuit.segments {
                tables.push(evaluator::receive_tables(io, segment).await?);
            }
            io.wait_until_stored(&Role::GARBLERS).await?;
            Ok(Prepared {
                key: plan.hash,
                commitments,
                tables,
            })
        })
    }

    pub(super) async fn serve_prepare(&self, io: &Io, rng: &mut Rng) -> Result<()> {
        let (plan, split) = (self.encryption()?, self.common_split(io).await?.id);
        let (garbler, opener) = Garbler::start(io, plan, rng).await?;
        let id = garbler.id;
        let decoder = garbler.garble(io, plan).await;
        self.pool.borrow_mut().add(Unopened {
            id,
            split,
            opener,
            decoder,
        });
        io.send(Role::Evaluator, Kind::Stored, &[]).await;
        Ok(())
    }

    /// The online phase: one round trip, and one circuit for each 16 bytes of `plaintext`.
    pub fn encrypt(
        self: &Rc<Self>,
        circuits: Vec<Prepared>,
        plaintext: &[u8],
        mut rng: Rng,
    ) -> Result<Machine<Value>> {
        let plan = self.encryption()?;
        ensure!(
            (1..=MAX_BLOCKS).contains(&circuits.len())
                && plaintext.len() == circuits.len() * size_of::<Block>()
                && circuits.iter().all(|circuit| circuit.key == plan.hash),
            InvalidInput,
            "Each of 1 to {MAX_BLOCKS} blocks needs a circuit that was garbled for this key."
        );
        let blocks = plaintext.chunks(size_of::<Block>());
        let shares = blocks.map(|block| {
            Ok(evaluator::share(
                &bits::from_value(block, 128, "A block")?,
                &mut rng,
            ))
        });
        let shares = shares.collect::<Result<Vec<_>>>()?;

        Ok(self.machine(async move |key, io| {
            for holder in Role::GARBLERS {
                let ids = circuits.iter().map(|circuit| circuit.commitments.id);
                let own = shares
                    .iter()
                    .map(|shares| shares[holder as usize].as_chunks().0[0]);
                io.ask(
                    holder,
                    key.instance,
                    Action::Encrypt(ids.zip(own).collect()),
                )
                .await;
            }
            let plan = key.encryption()?;
            let mut ciphertext = Value::default();
            for (
                Prepared {
                    commitments,
                    tables,
                    ..
                },
                shares,
            ) in circuits.into_iter().zip(&shares)
            {
                let mut wires = commitments.open(io, plan, shares).await?;
                for (segment, tables) in plan.circuit.segments.iter().zip(&tables) {
                    wires.evaluate(segment, tables);
                }
                match &evaluator::decode(io, plan, &wires).await?[..] {
                    [Some(is_right), Some(block)] if is_right[0] == 1 => {
                        ciphertext.extend_from_slice(block)
                    }
                    _ => return Err(io.changed_share()),
                }
            }
            Ok(ciphertext)
        }))
    }

    pub(super) async fn serve_encrypt(&self, io: &Io, blocks: &[(Hash, Block)]) -> Result<()> {
        let spent = || {
            Code::Stale.because(
                "That garbled circuit has been used, or was forgotten in a restart or a refresh.",
            )
        };
        let circuits = blocks
            .iter()
            .map(|(id, _)| self.pool.borrow_mut().take(id).ok_or_else(spent));
        let circuits = circuits.collect::<Result<Vec<_>>>()?;
        io.approve().await;
        for (circuit, (_, block_share)) in circuits.into_iter().zip(blocks) {
            let split = self.split(&circuit.split).ok_or_else(spent)?;
            let key_share = bits::from_value(&split.share, 8 * split.share.len(), "The share")?;
            circuit.opener.open(io, &key_share, block_share).await;
            circuit.decoder.send_decoding(io).await;
        }
        Ok(())
    }
}
