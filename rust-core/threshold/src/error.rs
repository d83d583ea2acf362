//! The one error type. Its codes and sentences reach users unchanged, as a `QuorateError`.

use std::borrow::Cow;
use std::fmt;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    Denied,
    InvalidCiphertext,
    InvalidInput,
    /// Another device sent something that no honest device would.
    InvalidMessage,
    LimitExceeded,
    NoQuorum,
    /// The two devices are out of step, through nobody's fault. Trying again can succeed.
    Stale,
    Storage,
    /// Written by a later release.
    UnsupportedVersion,
}

impl Code {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Denied => "DENIED",
            Self::InvalidCiphertext => "INVALID_CIPHERTEXT",
            Self::InvalidInput => "INVALID_INPUT",
            Self::InvalidMessage => "INVALID_MESSAGE",
            Self::LimitExceeded => "LIMIT_EXCEEDED",
            Self::NoQuorum => "NO_QUORUM",
            Self::Stale => "STALE",
            Self::Storage => "STORAGE",
            Self::UnsupportedVersion => "UNSUPPORTED_VERSION",
        }
    }

    /// An error of this code. The message names the cause and holds no secret.
    pub fn because(self, message: impl Into<Cow<'static, str>>) -> Error {
        Error {
            code: self,
            message: message.into(),
            devices: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub code: Code,
    pub message: Cow<'static, str>,
    /// The public keys of the devices concerned.
    pub devices: Vec<[u8; 32]>,
}

impl Error {
    pub fn naming(mut self, device: impl Into<[u8; 32]>) -> Self {
        self.devices.push(device.into());
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Returns an error of the given code unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $code:ident, $($message:tt)+) => {
        if !$condition {
            return Err($crate::Code::$code.because(format!($($message)+)));
        }
    };
}
