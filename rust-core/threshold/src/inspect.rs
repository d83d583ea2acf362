//! What a ciphertext says about itself, with no quorum.

use crate::header::{Header, SignedHeader};
use crate::membership::Membership;
use crate::quorum::check_authentic;
use crate::{Result, batch, dise};

/// `start` is the beginning of a message or batch that has `size` bytes in all, or of a stream.
pub fn inspect(membership: &Membership, start: &[u8], size: u64) -> Result<Header> {
    let signed = match SignedHeader::parse(start)?.0 {
        first if first.header.stream().is_some() => first,
        signed if signed.header.layout.batch().is_some() => {
            batch::Located::parse(start, size)?.signed
        }
        _ => dise::Sealed::parse(start, size)?.signed,
    };
    check_authentic(membership, [&signed].into_iter())?;
    Ok(signed.header)
}
