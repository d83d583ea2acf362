//! The journal that holds a batch's entries until a quorum seals them. One write is one frame.
//!
//! A frame is its own offset and length, a nonce, and entries under ChaCha20-Poly1305. A crash can
//! tear only the last frame, which was never acknowledged. Damage with a good frame after it is loss.

use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{ChaCha20Poly1305, KeyInit};
use rand_core::Rng as _;

use super::entries::Entries;
use crate::encoding::encode;
use crate::{Code, Result, Rng, ensure};

pub type JournalKey = [u8; 32];

const VERSION: u8 = 1;
const PREFIX_BYTES: usize = 1 + 4 + 4 + 12;
const TAG_BYTES: usize = 16;

pub fn frame(key: &JournalKey, offset: u32, entries: &Entries, rng: &mut Rng) -> Result<Vec<u8>> {
    entries.check()?;
    let mut nonce = [0; 12];
    rng.fill_bytes(&mut nonce);
    let msg = &encode(entries);
    let aad = &encode(&(VERSION, offset, (msg.len() + TAG_BYTES) as u32, nonce));
    let sealed = ChaCha20Poly1305::new(key.into()).encrypt(&nonce.into(), Payload { msg, aad });
    let sealed =
        sealed.map_err(|_| Code::LimitExceeded.because("Too many entries for one write."))?;
    Ok([&aad[..], &sealed].concat())
}

/// The entries of the frame at `offset`, and where the next frame starts.
fn frame_at(cipher: &ChaCha20Poly1305, journal: &[u8], offset: usize) -> Option<(Entries, usize)> {
    let (aad, rest) = journal.get(offset..)?.split_first_chunk::<PREFIX_BYTES>()?;
    if aad[0] != VERSION || aad[1..5] != (offset as u32).to_le_bytes() {
        return None;
    }
    let (length, nonce): (u32, [u8; 12]) = borsh::from_slice(&aad[5..]).ok()?;
    let msg = rest.get(..length as usize)?;
    let entries =
        borsh::from_slice(&cipher.decrypt(&nonce.into(), Payload { msg, aad }).ok()?).ok()?;
    Some((entries, offset + PREFIX_BYTES + msg.len()))
}

/// Reads a journal, of which `acknowledged` bytes are known to have been written whole.
/// With `salvage`, damage is skipped, and not an error.
pub fn read(
    key: &JournalKey,
    journal: &[u8],
    acknowledged: usize,
    salvage: bool,
) -> Result<Entries> {
    let cipher = ChaCha20Poly1305::new(key.into());
    let (mut all, mut end, mut is_whole) = (Entries::default(), 0, true);
    while let Some((start, (entries, next))) =
        (end..journal.len()).find_map(|at| Some((at, frame_at(&cipher, journal, at)?)))
    {
        is_whole &= start == end;
        end = next;
        entries
            .iter()
            .for_each(|(time, record)| all.push(time, record));
    }
    ensure!(
        salvage || (is_whole && end >= acknowledged),
        Storage,
        "A log's journal is damaged or missing. Put it back, or seal what is left with seal({{ salvage: true }})."
    );
    Ok(all)
}
