//! One build as a bsdiff patch to the other. ts/engine/unpack.ts applies it and describes its layout.

use std::error::Error;

/// bsdiff writes a sign bit and a magnitude.
fn read_offset(bytes: [u8; 8]) -> Result<i32, Box<dyn Error>> {
    let value = i64::from_le_bytes(bytes);
    let magnitude = i32::try_from(value & i64::MAX)?;
    Ok(if value < 0 { -magnitude } else { magnitude })
}

pub fn between(base: &[u8], target: &[u8]) -> Result<Vec<u8>, Box<dyn Error>> {
    let mut interleaved = Vec::new();
    bsdiff::diff(base, target, &mut interleaved)?;

    // Each kind of data compresses far better among its own kind.
    let (mut steps, mut differences, mut insertions) = (Vec::new(), Vec::new(), Vec::new());
    let mut rest = &interleaved[..];
    while let ([change, insert, seek, ..], _) = rest.as_chunks::<8>() {
        let step = [
            read_offset(*change)?,
            read_offset(*insert)?,
            read_offset(*seek)?,
        ];
        let (changed, after) = rest[3 * 8..].split_at(step[0].try_into()?);
        let (inserted, after) = after.split_at(step[1].try_into()?);
        steps.extend(step.map(i32::to_le_bytes).as_flattened());
        differences.extend(changed);
        insertions.extend(inserted);
        rest = after;
    }
    let starts = [8 + steps.len(), 8 + steps.len() + differences.len()];
    let mut patch = Vec::new();
    for start in starts {
        patch.extend(u32::try_from(start)?.to_le_bytes());
    }
    Ok([patch, steps, differences, insertions].concat())
}
