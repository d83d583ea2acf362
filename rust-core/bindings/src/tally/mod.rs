//! Tallies. A `key` is an encoded `TallyKey` from the device module, and a list of devices is their
//! keys, end to end.

mod author;
mod holder;
mod request;

use quorate_threshold::encoding::decode;
use quorate_threshold::identity::DeviceId;
use quorate_threshold::tally_key::TallyKey;
use quorate_threshold::{Code, Result};

fn tally_key(bytes: &[u8]) -> Result<TallyKey> {
    decode(bytes, Code::InvalidInput, "A tally's key")
}

fn devices(keys: &[u8]) -> Result<Vec<DeviceId>> {
    keys.chunks(32).map(DeviceId::from_slice).collect()
}

fn packed<'a>(devices: impl IntoIterator<Item = &'a DeviceId>) -> Vec<u8> {
    devices.into_iter().flat_map(|device| device.0).collect()
}
