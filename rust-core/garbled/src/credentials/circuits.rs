//! The circuit that uses a split key, and the one that splits a key.

use std::rc::Rc;

use quorate_threshold::transcript::Hash;

use super::backup::AUTHORS;
use crate::Result;
use crate::circuit::{Builder, Wire, Word};
use crate::protocol::{Plan, Role};

pub type Block = [u8; 16];

/// Its encryption is a key's check value. It is not zero, whose encryption GCM and CMAC keep secret.
const CHECK_BLOCK: &Block = b"quorate keycheck";
const EVERYONE: u8 = 0b111;

/// A circuit under construction, with the owner of each input and the recipients of each output.
#[derive(Default)]
struct Draft {
    builder: Builder,
    owners: Vec<Role>,
    outputs: Vec<Word>,
    recipients: Vec<u8>,
}

impl Draft {
    fn input(&mut self, owner: Role, bits: usize) -> Result<Word> {
        self.owners.push(owner);
        self.builder.input(bits)
    }

    fn xor_of_inputs(&mut self, [first, second]: [Role; 2], bits: usize) -> Result<Word> {
        let (first, second) = (self.input(first, bits)?, self.input(second, bits)?);
        self.builder.xor(&first, &second)
    }

    fn output(&mut self, recipients: u8, word: Word) {
        self.recipients.push(recipients);
        self.outputs.push(word);
    }

    fn equals(&mut self, word: &[Wire], expected: &Block) -> Result<Wire> {
        self.builder.equal(word, &Builder::constant(expected, 128)?)
    }

    fn finish(self, context: &Hash) -> Result<Plan> {
        let circuit = Rc::new(self.builder.finish(&self.outputs)?.finish());
        Ok(Plan::new(circuit, context, &self.owners, self.recipients))
    }
}

/// Inputs: the two shares, and the client's block. The client gets whether the key is right, and the ciphertext.
pub fn encryption(key_bits: usize, check: &Block, context: &Hash) -> Result<Plan> {
    let mut draft = Draft::default();
    let key = draft.xor_of_inputs(Role::GARBLERS, key_bits)?;
    let block = draft.input(Role::Evaluator, 128)?;
    let [found, ciphertext] = draft
        .builder
        .aes(&key, [&Builder::constant(CHECK_BLOCK, 128)?, &block])?;
    let is_right = draft.equals(&found, check)?;
    let ciphertext = draft.builder.gated(is_right, &ciphertext);
    draft.output(Role::Evaluator.bit(), vec![is_right]);
    draft.output(Role::Evaluator.bit(), ciphertext);
    draft.finish(context)
}

/// Where the key that is to be split comes from.
#[derive(Clone, Copy)]
pub enum Source {
    /// The XOR of a random input from each holder.
    Random,
    Client,
    /// The XOR of these parties' inputs, which must have this check value.
    Shares([Role; 2], Block),
}

/// Inputs: those of the source, and for each sharing a random mask from both of its parties.
///
/// Outputs: whether the key is right, its check value, and the two shares of each sharing. The first
/// sharing is the holders'. The others, if `with_backup`, are those of [`AUTHORS`].
pub fn splitting(
    key_bits: usize,
    source: Source,
    with_backup: bool,
    context: &Hash,
) -> Result<Plan> {
    let mut draft = Draft::default();
    let key = match source {
        Source::Random => draft.xor_of_inputs(Role::GARBLERS, key_bits)?,
        Source::Client => draft.input(Role::Evaluator, key_bits)?,
        Source::Shares(owners, _) => draft.xor_of_inputs(owners, key_bits)?,
    };
    let [found] = draft
        .builder
        .aes(&key, [&Builder::constant(CHECK_BLOCK, 128)?])?;
    let is_right = match source {
        Source::Shares(_, check) => draft.equals(&found, &check)?,
        _ => Wire::TRUE,
    };
    let [key, check] = [key, found].map(|word| draft.builder.gated(is_right, &word));
    draft.output(EVERYONE, vec![is_right]);
    draft.output(EVERYONE, check);

    let backups: &[[Role; 2]] = if with_backup { &AUTHORS } else { &[] };
    for &[first, second] in [Role::GARBLERS].iter().chain(backups) {
        let mask = draft.xor_of_inputs([first, second], key_bits)?;
        let rest = draft.builder.xor(&key, &mask)?;
        draft.output(first.bit(), mask);
        draft.output(second.bit(), rest);
    }
    draft.finish(context)
}

#[cfg(test)]
mod tests {
    use aes::cipher::{BlockCipherEncrypt, KeyInit};

    use super::*;

    fn check_of(key: &Block) -> Block {
        let mut block = (*CHECK_BLOCK).into();
        aes::Aes128::new(key.into()).encrypt_block(&mut block);
        block.into()
    }

    fn outputs(plan: &Plan, inputs: &[Block]) -> Vec<Vec<u8>> {
        let inputs: Vec<_> = inputs.iter().map(|block| block.to_vec().into()).collect();
        plan.circuit
            .evaluate(&inputs)
            .unwrap()
            .iter()
            .map(|value| value.to_vec())
            .collect()
    }

    #[test]
    fn a_changed_share_yields_nothing_under_the_related_key() {
        let check = check_of(&[3; 16]);
        let plan = encryption(128, &check, &[0; 32]).unwrap();
        assert_eq!(
            outputs(&plan, &[[1; 16], [2; 16], *CHECK_BLOCK]),
            [vec![1], check.to_vec()]
        );
        assert_eq!(
            outputs(&plan, &[[1; 16], [4; 16], *CHECK_BLOCK]),
            [vec![0], vec![0; 16]]
        );

        let plan = splitting(128, Source::Shares(Role::GARBLERS, check), false, &[0; 32]).unwrap();
        let split = |share| outputs(&plan, &[[1; 16], share, [8; 16], [16; 16]]);
        assert_eq!(
            split([2; 16]),
            [vec![1], check.to_vec(), vec![24; 16], vec![27; 16]]
        );
        assert_eq!(
            split([4; 16]),
            [vec![0], vec![0; 16], vec![24; 16], vec![24; 16]]
        );
    }
}
