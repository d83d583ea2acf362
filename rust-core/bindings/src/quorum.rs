//! The two sides of a request.

use quorate_threshold::header::{self, Header};
use quorate_threshold::identity::DeviceId;
use quorate_threshold::quorum::tickets::{self, Clocks, Freshness};
use quorate_threshold::quorum::{self, Ask};
use quorate_threshold::{log, stream};
use wasm_bindgen::prelude::*;

use crate::grants::{GrantInfo, Grants};
use crate::membership::Membership;
use crate::{Result, fresh_rng};

/// The limits that TypeScript applies before it copies anything into the module.
#[wasm_bindgen]
pub struct Limits {
    #[wasm_bindgen(readonly)]
    pub items: usize,
    #[wasm_bindgen(readonly, js_name = labelBytes)]
    pub label_bytes: usize,
    #[wasm_bindgen(readonly, js_name = headerBytes)]
    pub header_bytes: usize,
    #[wasm_bindgen(readonly, js_name = plaintextBytes)]
    pub plaintext_bytes: u32,
    #[wasm_bindgen(readonly, js_name = signedMessageBytes)]
    pub signed_message_bytes: usize,
    #[wasm_bindgen(readonly, js_name = ticketMilliseconds)]
    pub ticket_milliseconds: f64,
    #[wasm_bindgen(readonly, js_name = streamPartBytes)]
    pub stream_part_bytes: u32,
    #[wasm_bindgen(readonly, js_name = logBatchEntries)]
    pub log_batch_entries: usize,
    #[wasm_bindgen(readonly, js_name = logBatchBytes)]
    pub log_batch_bytes: usize,
}

#[wasm_bindgen]
pub fn limits() -> Limits {
    Limits {
        items: quorum::MAX_ITEMS,
        label_bytes: header::MAX_LABEL_BYTES,
        header_bytes: header::MAX_SIGNED_HEADER_BYTES,
        plaintext_bytes: header::MAX_PLAINTEXT_BYTES,
        signed_message_bytes: quorum::MAX_SIGNED_MESSAGE_BYTES,
        ticket_milliseconds: tickets::RENEW_AFTER_MS,
        stream_part_bytes: stream::MAX_PART_BYTES,
        log_batch_entries: log::MAX_BATCH_ENTRIES,
        log_batch_bytes: log::MAX_BATCH_BYTES,
    }
}

/// What a header says.
#[wasm_bindgen(getter_with_clone)]
pub struct Description {
    #[wasm_bindgen(readonly)]
    pub label: String,
    #[wasm_bindgen(readonly)]
    pub scheme: String,
    #[wasm_bindgen(readonly)]
    pub kind: String,
    #[wasm_bindgen(readonly)]
    pub author: Vec<u8>,
    #[wasm_bindgen(readonly)]
    pub key: Vec<u8>,
    #[wasm_bindgen(readonly)]
    pub length: u32,
    #[wasm_bindgen(readonly)]
    pub count: Option<u32>,
    #[wasm_bindgen(readonly)]
    pub granularity: Option<u32>,
}

impl From<&Header> for Description {
    fn from(header: &Header) -> Self {
        Self {
            label: header.label.as_str().into(),
            scheme: header.scheme.name().into(),
            kind: header.layout.name().into(),
            author: header.author.0.into(),
            key: header.key.0.into(),
            length: header.length,
            count: header.layout.batch().map(|size| size.count),
            granularity: header.layout.batch().map(|size| size.granularity),
        }
    }
}

#[wasm_bindgen]
#[derive(Default)]
pub struct TicketBooth(tickets::TicketBooth);

#[wasm_bindgen]
impl TicketBooth {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    pub fn issue(&mut self, wall: f64, monotonic: f64) -> Vec<u8> {
        self.0
            .issue(Clocks { wall, monotonic }, &mut fresh_rng())
            .into()
    }

    #[wasm_bindgen(js_name = hasLiveTicket)]
    pub fn has_live_ticket(&self, wall: f64, monotonic: f64) -> bool {
        self.0.has_live_ticket(Clocks { wall, monotonic })
    }
}

/// `tickets` are laid end to end.
pub(crate) fn freshness(tickets: &[u8], counter: u64) -> Freshness {
    Freshness {
        tickets: tickets.as_chunks().0.into(),
        counter,
    }
}

#[wasm_bindgen]
pub struct Round(pub(crate) quorum::Round);

#[wasm_bindgen]
impl Round {
    pub fn sign(membership: &Membership, key_name: &str, message: Vec<u8>) -> Result<Self> {
        Ok(Self(quorum::Round::sign(&membership.0, key_name, message)?))
    }

    pub fn request(&self) -> Result<Vec<u8>> {
        Ok(self.0.request()?)
    }

    #[wasm_bindgen(getter, js_name = partCount)]
    pub fn part_count(&self) -> usize {
        self.0.part_count()
    }

    #[wasm_bindgen(getter, js_name = partsLeft)]
    pub fn parts_left(&self) -> usize {
        self.0.parts_left()
    }

    /// Returns the keys of the holders that lied, end to end.
    pub fn accept(
        &mut self,
        membership: &Membership,
        holder: &[u8],
        part: usize,
        answer: &[u8],
    ) -> Result<Vec<u8>> {
        let liars = self
            .0
            .accept(&membership.0, DeviceId::from_slice(holder)?, part, answer)?;
        Ok(liars.iter().flat_map(|liar| liar.0).collect())
    }

    /// A signature or a permit.
    pub fn output(&self) -> Result<Vec<u8>> {
        Ok(self.0.public_output()?.into())
    }
}

#[wasm_bindgen]
pub struct Inquiry(quorum::Inquiry);

#[wasm_bindgen]
impl Inquiry {
    #[wasm_bindgen(constructor)]
    pub fn admit(
        membership: &Membership,
        from: &[u8],
        request: &[u8],
        booth: &mut TicketBooth,
        grants: &Grants,
        wall: f64,
        monotonic: f64,
    ) -> Result<Self> {
        let (from, now) = (DeviceId::from_slice(from)?, Clocks { wall, monotonic });
        Ok(Self(quorum::Inquiry::admit(
            &membership.0,
            from,
            request,
            &mut booth.0,
            &grants.0,
            now,
        )?))
    }

    #[wasm_bindgen(js_name = verifyAuthors)]
    pub fn verify_authors(&mut self) -> Result<bool> {
        Ok(self.0.verify_authors()?)
    }

    #[wasm_bindgen(
        getter,
        unchecked_return_type = "'encrypt' | 'decrypt' | 'sign' | 'grant'"
    )]
    pub fn operation(&self) -> String {
        match self.0.ask() {
            Ask::Encrypt { .. } => "encrypt",
            Ask::Decrypt(_) | Ask::DecryptRanges(_) => "decrypt",
            Ask::Grant(_) => "grant",
            Ask::Sign { .. } => "sign",
        }
        .into()
    }

    #[wasm_bindgen(getter, js_name = itemCount)]
    pub fn item_count(&self) -> usize {
        self.0.ask().item_count()
    }

    #[wasm_bindgen(getter, js_name = partCount)]
    pub fn part_count(&self) -> usize {
        self.0.part_count()
    }

    #[wasm_bindgen(getter)]
    pub fn overhead(&self) -> usize {
        self.0.overhead()
    }

    pub fn subject(&self) -> Vec<u8> {
        self.0.subject().into()
    }

    pub fn describe(&self, item: usize) -> Result<Description> {
        Ok(self.0.header(item)?.into())
    }

    #[wasm_bindgen(js_name = isAuthorKnown)]
    pub fn is_author_known(&self, membership: &Membership, item: usize) -> Result<bool> {
        Ok(self.0.is_author_known(&membership.0, item)?)
    }

    #[wasm_bindgen(getter, js_name = isGranted)]
    pub fn is_granted(&self) -> bool {
        self.0.is_granted()
    }

    #[wasm_bindgen(getter, js_name = isStreamPart)]
    pub fn is_stream_part(&self) -> bool {
        self.0.stream_part().is_some()
    }

    /// The start and end of the records that are asked for and, in a log, their first and last times.
    pub fn range(&self, item: usize) -> Option<Vec<f64>> {
        let range = self.0.ask().range(item)?;
        let times = range
            .span()
            .into_iter()
            .flat_map(|span| [span.earliest as f64, span.latest as f64]);
        Some(
            [range.records.start.into(), range.records.end.into()]
                .into_iter()
                .chain(times)
                .collect(),
        )
    }

    pub fn grant(&self) -> Option<GrantInfo> {
        match self.0.ask() {
            Ask::Grant(grant) => Some((&**grant).into()),
            _ => None,
        }
    }

    /// The signing key's id, and then the message.
    #[wasm_bindgen(js_name = toSign)]
    pub fn to_sign(&self) -> Option<Vec<u8>> {
        match self.0.ask() {
            Ask::Sign { key, message } => Some([&key.0, &message[..]].concat()),
            _ => None,
        }
    }

    pub fn answer(&self, membership: &Membership, part: usize) -> Result<Vec<u8>> {
        Ok(self.0.answer(&membership.0, part, &mut fresh_rng())?)
    }
}
