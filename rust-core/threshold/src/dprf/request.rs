//! What a party asks of its helpers, and a helper's answer.

use borsh::{BorshDeserialize, BorshSerialize};

use super::Input;
use super::party::{Party, VERSION};
use crate::encoding::{decode, read_bytes_at_most};
use crate::jobs::{Bytes, Jobs};
use crate::keys::KeyId;
use crate::{Code, Result, Rng, ensure};

pub const MAX_MESSAGES: usize = 1 << 22;
/// The author of inputs to the bare function, which no party is.
pub const NOBODY: u8 = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Operation {
    Encrypt,
    Decrypt,
    Evaluate,
}

#[derive(BorshSerialize, BorshDeserialize)]
pub struct Request {
    pub version: u8,
    pub key: KeyId,
    pub operation: Operation,
    pub quorum: Vec<u8>,
    /// For each item, its author and its commitment.
    #[borsh(deserialize_with = "read_bytes_at_most::<{ 33 * MAX_MESSAGES }, _>")]
    pub items: Vec<u8>,
}

impl Request {
    pub fn items(&self) -> &[[u8; 33]] {
        self.items.as_chunks().0
    }

    pub fn inputs(items: &[[u8; 33]]) -> Vec<Input> {
        let pad = |item: &[u8; 33]| {
            let mut input = [0; 64];
            input[..33].copy_from_slice(item);
            input
        };
        items.iter().map(pad).collect()
    }

    pub fn check_quorum(&self, party: &Party) -> Result<()> {
        let (seat, quorum) = (party.seat, &self.quorum);
        let is_distinct = quorum.is_sorted_by(|a, b| a < b)
            && quorum.iter().all(|index| (1..=seat.size).contains(index));
        ensure!(
            is_distinct
                && quorum.len() == usize::from(seat.threshold)
                && quorum.contains(&seat.index),
            InvalidInput,
            "A request is for exactly {} distinct parties of the {}, this one among them.",
            seat.threshold,
            seat.size
        );
        Ok(())
    }
}

impl Party {
    /// Answers a request of the party at `from`, if it is for the operation that the caller has agreed to.
    pub async fn answer(
        &self,
        request: &[u8],
        from: u8,
        agreed: u8,
        rng: &mut Rng,
        jobs: &Jobs,
    ) -> Result<Bytes> {
        let request: Request = decode(request, Code::InvalidMessage, "The request")?;
        ensure!(
            request.version == VERSION,
            UnsupportedVersion,
            "A later release of Quorate made this request. Upgrade."
        );
        ensure!(
            request.key == self.seat.key,
            InvalidInput,
            "This request is for another key."
        );
        ensure!(
            request.items.len().is_multiple_of(33),
            InvalidMessage,
            "The request is malformed."
        );
        request.check_quorum(self)?;
        ensure!(
            request.operation as u8 == agreed && request.quorum.contains(&from),
            Denied,
            "This request is for another operation, or from another party."
        );
        let may_name = |author: u8| match request.operation {
            Operation::Encrypt => author == from,
            Operation::Decrypt => author != NOBODY,
            Operation::Evaluate => author == NOBODY,
        };
        ensure!(
            request.items().iter().all(|item| may_name(item[0])),
            Denied,
            "A party may encrypt only in its own name."
        );

        let (stride, cost) = self.function.stride(&request.quorum);
        jobs.expect(cost * request.items().len() as f64);
        let mut answer = Bytes::new(Vec::with_capacity(
            self.function.answer_size(request.items().len()),
        ));
        for items in request.items().chunks(stride) {
            answer.extend(
                self.function
                    .answer(&Request::inputs(items), &request.quorum, rng),
            );
            jobs.spend(cost * items.len() as f64).await;
        }
        Ok(answer)
    }
}

#[test]
fn a_long_list_is_refused_before_its_items_are_read() {
    let start = (VERSION, [0u8; 16], Operation::Encrypt, 0u32);
    crate::fuzzing::assert_list_limit::<Request>(start, 33 << 22);
}
