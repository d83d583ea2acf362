//! DiSE (Figure 2) over any of the functions, for many messages at once, and the bare function too.
//!
//! A ciphertext is a version, the author's index, a commitment, and the commitment's randomness and
//! the message under a keystream. The function's input is the commitment and the author.

use rand_core::Rng as _;
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use super::party::{Party, VERSION};
use super::request::{MAX_MESSAGES, NOBODY, Operation, Request};
use super::{keyed, strides};
use crate::encoding::encode;
use crate::jobs::{Bytes, Jobs};
use crate::transcript::{Hash, Transcript};
use crate::{Code, Result, Rng, ensure};

const MAX_BYTES: u64 = 1 << 29;
/// The version, the author and the commitment.
const FRONT_BYTES: usize = 34;
pub const OVERHEAD_BYTES: usize = FRONT_BYTES + 32;
const BYTE_COST: f64 = 0.003;
/// One party's call, from its request to its result. Items are laid end to end, with their lengths apart.
pub struct Job {
    party: Party,
    request: Request,
    commitment_key: Hash,
    lengths: Vec<u32>,
    /// Laid out as ciphertexts, with the randomness and message bare while they are encrypted.
    bytes: Bytes,
}

fn check_items(bytes: &[u8], lengths: &[u32]) -> Result<()> {
    let total: u64 = lengths.iter().copied().map(u64::from).sum();
    ensure!(
        total == bytes.len() as u64,
        InvalidInput,
        "The items' lengths do not add up to their bytes."
    );
    ensure!(
        lengths.len() <= MAX_MESSAGES && total <= MAX_BYTES,
        LimitExceeded,
        "One call takes at most {MAX_MESSAGES} items, of 512 MiB in all."
    );
    Ok(())
}

impl Job {
    fn new(
        party: &Party,
        operation: Operation,
        helpers: &[u8],
        associated_data: &[u8],
        lengths: Vec<u32>,
    ) -> Result<Self> {
        let mut quorum = [helpers, &[party.seat.index]].concat();
        quorum.sort_unstable();
        let request = Request {
            version: VERSION,
            key: party.seat.key,
            operation,
            quorum,
            items: Vec::with_capacity(33 * lengths.len()),
        };
        request.check_quorum(party)?;
        let commitment_key = Transcript::new("quorate/dprf/commitment")
            .bytes(associated_data)
            .hash();
        Ok(Self {
            party: party.clone(),
            request,
            commitment_key,
            lengths,
            bytes: Bytes::default(),
        })
    }

    pub async fn encrypt(
        party: &Party,
        helpers: &[u8],
        associated_data: &[u8],
        (mut messages, lengths): (&[u8], &[u32]),
        rng: &mut Rng,
        jobs: &Jobs,
    ) -> Result<Self> {
        check_items(messages, lengths)?;
        let sealed_lengths = lengths
            .iter()
            .map(|length| length + OVERHEAD_BYTES as u32)
            .collect();
        let mut job = Self::new(
            party,
            Operation::Encrypt,
            helpers,
            associated_data,
            sealed_lengths,
        )?;
        job.bytes
            .resize(messages.len() + OVERHEAD_BYTES * lengths.len(), 0);
        let mut rest = &mut job.bytes[..];
        let cost = 0.1 + BYTE_COST * messages.len() as f64 / lengths.len().max(1) as f64;
        let commit = |items: std::ops::Range<usize>| {
            let draft = |&length: &u32| {
                let (front, body) = rest
                    .split_off_mut(..OVERHEAD_BYTES + length as usize)
                    .expect("sized above")
                    .split_at_mut(FRONT_BYTES);
                rng.fill_bytes(&mut body[..32]);
                body[32..].copy_from_slice(
                    messages
                        .split_off(..length as usize)
                        .expect("checked above"),
                );
                (front, body)
            };
            let (mut fronts, bodies): (Vec<_>, Vec<_>) = lengths[items].iter().map(draft).unzip();
            keyed::hash_each(&job.commitment_key, &bodies, |at, commitment| {
                let front = &mut fronts[at];
                front[..2].copy_from_slice(&[VERSION, party.seat.index]);
                front[2..].copy_from_slice(commitment);
                job.request.items.extend_from_slice(&front[1..]);
            });
        };
        jobs.slice(lengths.len(), cost, commit).await;
        Ok(job)
    }

    pub fn decrypt(
        party: &Party,
        helpers: &[u8],
        associated_data: &[u8],
        ciphertexts: Bytes,
        lengths: Vec<u32>,
    ) -> Result<Self> {
        check_items(&ciphertexts, &lengths)?;
        let mut job = Self::new(party, Operation::Decrypt, helpers, associated_data, lengths)?;
        let mut start = 0;
        for (item, &length) in job.lengths.iter().enumerate() {
            let front = ciphertexts
                .get(start..start + FRONT_BYTES)
                .filter(|_| length as usize >= OVERHEAD_BYTES);
            let front = front
                .filter(|front| front[0] == VERSION && (1..=party.seat.size).contains(&front[1]));
            let cause = "is cut short or damaged, or a later release of Quorate wrote it: upgrade";
            job.request.items.extend_from_slice(
                &front.ok_or_else(|| {
                    Code::InvalidCiphertext.because(format!("Ciphertext {item} {cause}."))
                })?[1..],
            );
            start += length as usize;
        }
        Ok(Self {
            bytes: ciphertexts,
            ..job
        })
    }

    /// The bare function, on inputs of any length.
    pub async fn evaluate(
        party: &Party,
        helpers: &[u8],
        (mut inputs, lengths): (&[u8], &[u32]),
        jobs: &Jobs,
    ) -> Result<Self> {
        check_items(inputs, lengths)?;
        let mut job = Self::new(
            party,
            Operation::Evaluate,
            helpers,
            &[],
            vec![0; lengths.len()],
        )?;
        for &length in lengths {
            let input = inputs.split_off(..length as usize).expect("checked above");
            job.request.items.push(NOBODY);
            job.request
                .items
                .extend(Transcript::new("quorate/dprf/bare").bytes(input).hash());
            jobs.spend(0.2 + BYTE_COST * f64::from(length)).await;
        }
        Ok(job)
    }

    pub fn request(&self) -> Vec<u8> {
        encode(&self.request)
    }

    /// `answers` are the helpers', by index. Returns ciphertexts, messages or 32-byte values, end to end.
    pub async fn finish(&self, mut answers: Vec<(u8, &[u8])>, jobs: &Jobs) -> Result<Bytes> {
        let (function, request) = (&self.party.function, &self.request);
        answers.sort_unstable_by_key(|(index, _)| *index);
        let helpers = request
            .quorum
            .iter()
            .filter(|&&index| index != self.party.seat.index);
        ensure!(
            helpers.eq(answers.iter().map(|(index, _)| index)),
            NoQuorum,
            "A job needs one answer from each of its helpers."
        );
        let lied = |index: u8| {
            Code::InvalidMessage.because(format!("The answer of party {index} is false."))
        };

        let (stride, cost) = function.stride(&request.quorum);
        jobs.expect(cost * self.lengths.len() as f64 + BYTE_COST * self.bytes.len() as f64);
        let (mut result, mut rest) = (
            Bytes::new(Vec::with_capacity(
                self.bytes.len().max(32 * self.lengths.len()),
            )),
            &self.bytes[..],
        );
        let mut keys = Zeroizing::new(vec![Hash::default(); stride.min(self.lengths.len())]);
        for items in strides(self.lengths.len(), stride) {
            let parts = answers.iter_mut().map(|(index, answer)| {
                Ok((
                    *index,
                    answer
                        .split_off(..function.answer_size(items.len()))
                        .ok_or_else(|| lied(*index))?,
                ))
            });
            let parts = parts.collect::<Result<Vec<_>>>()?;
            let keys = &mut keys[..items.len()];
            function
                .combine(
                    &Request::inputs(&request.items()[items.clone()]),
                    &request.quorum,
                    &parts,
                    keys,
                )
                .map_err(lied)?;
            let before = rest.len();
            for (item, key) in items.clone().zip(keys.iter()) {
                self.finish_item(
                    item,
                    key,
                    rest.split_off(..self.lengths[item] as usize)
                        .expect("checked when made"),
                    &mut result,
                )?;
            }
            jobs.spend(cost * items.len() as f64 + BYTE_COST * (before - rest.len()) as f64)
                .await;
        }
        match answers.iter().find(|(_, left_over)| !left_over.is_empty()) {
            Some((index, _)) => Err(lied(*index)),
            None => Ok(result),
        }
    }

    fn finish_item(
        &self,
        item: usize,
        key: &Hash,
        bytes: &[u8],
        result: &mut Vec<u8>,
    ) -> Result<()> {
        let Some((front, body)) = bytes.split_first_chunk::<FRONT_BYTES>() else {
            result.extend(key);
            return Ok(());
        };
        let is_encrypting = self.request.operation == Operation::Encrypt;
        if is_encrypting {
            result.extend_from_slice(front);
        }
        let start = result.len();
        keyed::append_masked(key, body, result);
        if !is_encrypting {
            let opens = blake3::keyed_hash(&self.commitment_key, &result[start..])
                .as_bytes()
                .ct_eq(&front[2..]);
            ensure!(
                bool::from(opens),
                InvalidCiphertext,
                "Ciphertext {item} is damaged, is under another key or associated data, or a helper's answer is false."
            );
            result.drain(start..start + 32);
        }
        Ok(())
    }
}
