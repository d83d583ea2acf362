//! What recovers a key when a device is lost.
//!
//! The circuit that makes a key also splits it once for each pair of the three parties. Each party has
//! the group encrypt its two halves, and forgets them. Nobody can check another's ciphertext, but one of
//! the three pairs has no cheat in it.

use borsh::{BorshDeserialize, BorshSerialize};
use quorate_threshold::encoding::{decode, encode, read_text_at_most};
use quorate_threshold::ensure;
use quorate_threshold::identity::DeviceId;
use quorate_threshold::transcript::Transcript;

use super::circuits::Block;
use crate::circuit::Value;
use crate::protocol::{Effect, Io, Kind, Parties, Role};
use crate::{Code, Result};

const MAGIC: &[u8; 4] = b"QGKB";
const VERSION: u8 = 1;
const MAX_NAME_BYTES: usize = 64;
const MAX_CIPHERTEXT_BYTES: usize = 2048;

/// Who gets, and encrypts, the two halves of each pair.
pub const AUTHORS: [[Role; 2]; 3] = [
    Role::GARBLERS,
    [Role::FirstGarbler, Role::Evaluator],
    [Role::SecondGarbler, Role::Evaluator],
];

/// The public facts that a key is made with.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Description {
    #[borsh(deserialize_with = "read_text_at_most::<MAX_NAME_BYTES, _>")]
    pub name: String,
    pub key_bits: u16,
    /// The two holders, and the client.
    pub parties: Parties,
}

impl Description {
    pub fn validate(&self) -> Result<()> {
        ensure!(
            (1..=MAX_NAME_BYTES).contains(&self.name.len())
                && !self.name.contains(|c: char| c.is_control() || c == '/'),
            InvalidInput,
            "A key's name has 1 to {MAX_NAME_BYTES} bytes, with no slash or control character."
        );
        ensure!(
            matches!(self.key_bits, 128 | 256),
            InvalidInput,
            "An AES key has 128 or 256 bits."
        );
        self.parties.role_of(self.parties.0[0]).map(drop)
    }

    pub fn key_bits(&self) -> usize {
        self.key_bits.into()
    }
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Backup {
    pub description: Description,
    pub(super) check: Block,
    /// In the order of [`AUTHORS`].
    ciphertexts: [[Vec<u8>; 2]; 3],
}

fn halves_by(author: Role) -> impl Iterator<Item = (usize, usize)> {
    let halves = (0..AUTHORS.len()).flat_map(|pair| [(pair, 0), (pair, 1)]);
    halves.filter(move |&(pair, half)| AUTHORS[pair][half] == author)
}

/// Checks a record's magic and version, and gives the rest.
pub(super) fn after_preamble<'a>(
    bytes: &'a [u8],
    magic: &[u8; 4],
    code: Code,
    what: &str,
) -> Result<&'a [u8]> {
    match bytes.strip_prefix(magic) {
        Some([VERSION, rest @ ..]) => Ok(rest),
        Some([version, ..]) if *version > VERSION => Err(Code::UnsupportedVersion.because(
            format!("{what} is from a later release of Quorate. Upgrade to use it."),
        )),
        _ => Err(code.because(format!("{what} is not that of a split AES key."))),
    }
}

pub(super) fn with_preamble(magic: &[u8; 4], body: &impl BorshSerialize) -> Vec<u8> {
    encode(&(magic, VERSION, body))
}

impl Backup {
    pub const PAIRS: u8 = AUTHORS.len() as u8;

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let body = after_preamble(bytes, MAGIC, Code::InvalidInput, "The backup")?;
        let backup: Self = decode(body, Code::InvalidInput, "The backup")?;
        backup.validate()?;
        Ok(backup)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        with_preamble(MAGIC, self)
    }

    pub(super) fn validate(&self) -> Result<()> {
        let fits = self
            .ciphertexts
            .as_flattened()
            .iter()
            .all(|each| each.len() <= MAX_CIPHERTEXT_BYTES);
        ensure!(
            fits,
            InvalidInput,
            "The backup is malformed: a ciphertext is too long."
        );
        self.description.validate()
    }

    /// Stays the same through refreshes and restores.
    pub fn key_id(&self) -> String {
        let hash = Transcript::new("quorate/garbled/key-id")
            .bytes(&self.check)
            .hash();
        hash[..16]
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect()
    }

    fn label(&self, pair: usize, half: usize) -> String {
        format!(
            "credentials/{}/{}/{pair}/{half}",
            self.description.name,
            self.key_id()
        )
    }

    fn author(&self, pair: usize, half: usize) -> DeviceId {
        self.description.parties.device(AUTHORS[pair][half])
    }

    /// Encrypts this party's two halves, and collects the others'.
    pub(super) async fn make(
        io: &Io,
        description: Description,
        check: Block,
        halves: impl Iterator<Item = Value>,
    ) -> Result<Self> {
        let mut backup = Self {
            description,
            check,
            ciphertexts: Default::default(),
        };
        for ((pair, half), secret) in halves_by(io.me).zip(halves) {
            let ciphertext = io
                .perform(Effect::Seal {
                    label: backup.label(pair, half),
                    secret,
                })
                .await;
            io.send_to_both(Kind::Backup, &ciphertext).await;
            backup.ciphertexts[pair][half] = ciphertext.to_vec();
        }
        for from in io.me.others() {
            for (pair, half) in halves_by(from) {
                let ciphertext = io.receive_any(from, Kind::Backup).await?;
                if ciphertext.len() > MAX_CIPHERTEXT_BYTES {
                    return Err(io.malformed(from, Kind::Backup));
                }
                backup.ciphertexts[pair][half] = ciphertext.to_vec();
            }
        }
        Ok(backup)
    }

    /// Which of the new parties decrypts each half of a pair. An author may have kept its half, so it
    /// must never see the other: it takes its own, and a holder that wrote neither stands in for one that is gone.
    pub(super) fn readers(&self, pair: usize, parties: &Parties) -> [Role; 2] {
        let authors = [0, 1].map(|half| parties.role_of(self.author(pair, half)).ok());
        let mut stand_ins = Role::GARBLERS
            .into_iter()
            .filter(|&role| !authors.contains(&Some(role)));
        authors.map(|author| {
            author
                .or_else(|| stand_ins.next())
                .expect("two holders cover two halves")
        })
    }

    /// The half of the pair that this party is to read, if any.
    pub(super) async fn read_half(&self, io: &Io, pair: usize) -> Result<Option<Value>> {
        let Some(half) = self
            .readers(pair, &io.parties)
            .iter()
            .position(|&role| role == io.me)
        else {
            return Ok(None);
        };
        let (label, author) = (self.label(pair, half), self.author(pair, half));
        let ciphertext = self.ciphertexts[pair][half].clone();
        let secret = io
            .perform(Effect::Unseal {
                label,
                author,
                ciphertext,
            })
            .await;
        if secret.len() != self.description.key_bits() / 8 {
            let cause = "A half of the backup has the wrong length.";
            return Err(Code::InvalidCiphertext.because(cause).naming(author));
        }
        Ok(Some(secret))
    }
}
