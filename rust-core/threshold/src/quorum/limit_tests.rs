//! A request past a limit, or outside a grant, is refused before memory is spent on it.

use super::harness::NOW;
use super::request::{MAX_NODES, Request};
use super::tickets::{Freshness, TicketBooth};
use super::{Ask, Inquiry, MAX_ITEMS, MAX_SIGNED_MESSAGE_BYTES, RangeAsk, current_key};
use crate::batch::Position;
use crate::encoding::encode;
use crate::fuzzing::group::{DEVICES, READER, signed};
use crate::grants::Grants;
use crate::header::{Header, Label};
use crate::keys::Scheme;
use crate::layout::{BatchSize, Layout, Span};
use crate::membership::MAX_HOLDERS;
use crate::{Code, Result};

/// Room for an error's message, and the few items of a short request.
const LITTLE_MEMORY: u64 = 4096;

/// What holder 1 says to a device, and the most memory that it took.
fn admit(from: usize, ask: Ask) -> (Result<()>, u64) {
    let (holder, from, mut outcome) = (&DEVICES[1], DEVICES[from].me(), Ok(()));
    let (epoch, booth) = (holder.epoch().hash(), &mut TicketBooth::default());
    let bytes = encode(&Request { epoch, ask });
    let used = allocation_counter::measure(|| {
        outcome = Inquiry::admit(holder, from, &bytes, booth, &Grants::default(), NOW).map(drop);
    });
    (outcome, used.bytes_max)
}

fn assert_refused_at_once(from: usize, ask: Ask, code: Code) {
    let (outcome, memory) = admit(from, ask);
    assert_eq!(outcome.unwrap_err().code, code);
    assert!(memory < LITTLE_MEMORY, "it took {memory} bytes");
}

fn header(scheme: Scheme, layout: Layout) -> Header {
    Header {
        scheme,
        key: current_key(&DEVICES[0], scheme, "default").unwrap(),
        author: DEVICES[0].me(),
        freshness: [0; 32],
        commitment: [0; 32],
        length: 0,
        layout,
        label: Label::default(),
    }
}

/// Ranges of the largest ATSE batch, in which each record is a node.
fn ranges(lengths: &[usize], times: usize) -> Ask {
    let size = BatchSize {
        count: MAX_NODES as u32,
        granularity: 1,
    };
    let batch = signed(header(Scheme::Atse, Layout::Batch(size)));
    let range = |&length: &usize| RangeAsk {
        records: Position {
            start: 0,
            end: length as u32,
        },
        times: vec![
            Span {
                earliest: 0,
                latest: 0
            };
            times
        ],
    };
    Ask::DecryptRanges(
        lengths
            .iter()
            .map(|it| (batch.clone(), range(it)))
            .collect(),
    )
}

#[test]
fn a_list_that_is_too_long_is_not_read() {
    let message = header(Scheme::Dise, Layout::Message);
    let encrypt = |tickets, headers| Ask::Encrypt {
        freshness: Freshness {
            tickets: vec![[0; 16]; tickets],
            counter: 1,
        },
        headers: vec![message.clone(); headers],
    };
    for ask in [
        encrypt(1, MAX_ITEMS + 1),
        encrypt(MAX_HOLDERS + 1, 1),
        Ask::Decrypt(vec![signed(message.clone()); MAX_ITEMS + 1]),
        ranges(&[1; MAX_ITEMS + 1], 0),
        ranges(&[1], MAX_NODES + 1),
        Ask::Sign {
            key: message.key,
            message: vec![0; MAX_SIGNED_MESSAGE_BYTES + 1],
        },
    ] {
        assert_refused_at_once(0, ask, Code::InvalidMessage);
    }
}

#[test]
fn nodes_are_counted_before_any_is_kept() {
    assert_eq!(admit(0, ranges(&[MAX_NODES - 1, 1], 0)).0, Ok(()));
    assert_refused_at_once(0, ranges(&[MAX_NODES, 1], 0), Code::LimitExceeded);
}

#[test]
fn a_reader_needs_a_grant_before_any_node_is_kept() {
    assert_refused_at_once(READER, ranges(&[MAX_NODES], 0), Code::Denied);
}
