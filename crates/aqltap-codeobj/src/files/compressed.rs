//! The wrapper that `--offload-compress` puts around a bundle.

use std::io::Read;

use flate2::bufread::ZlibDecoder;
use ruzstd::decoding::StreamingDecoder;

use super::Fields;
use crate::{Error, Result};

pub(super) const MAGIC: &[u8] = b"CCOB";
const ZLIB: u64 = 0;
const ZSTD: u64 = 1;
const MIB: u64 = 1 << 20;
const MAX_BUNDLE: u64 = 4096 * MIB;
/// The largest zstd window that is accepted. The decoder fills its whole window before it gives out
/// a byte, so the window bounds what a hostile file can make it allocate. Clang never asks for more
/// than this, nor for more than the bundle needs.
const MAX_WINDOW: u64 = 128 * MIB;

/// How many bytes the bundles of one file may still expand to.
pub(super) struct Budget(u64);

impl Budget {
    pub fn for_input(length: usize) -> Self {
        Self(64 * MIB + 256 * length as u64)
    }
}

/// Decompresses the bundle at the start of `input`, and returns it with the number of input bytes
/// that it took.
pub(super) fn expand(input: &[u8], budget: &mut Budget) -> Result<(Vec<u8>, usize)> {
    let mut fields = Fields(&input[MAGIC.len()..]);
    let (version, method) = (fields.number(2)?, fields.number(2)?);
    let (total, size) = match version {
        1 => (None, fields.number(4)?),
        2 => (Some(fields.number(4)?), fields.number(4)?),
        3 => (Some(fields.number(8)?), fields.number(8)?),
        _ => {
            return Err(Error::Unsupported(format!(
                "compressed bundle version {version}; 1 to 3 are known"
            )));
        }
    };
    let _hash = fields.number(8)?;
    let header = input.len() - fields.0.len();
    let mut data = match total {
        Some(total) => input
            .get(header..total as usize)
            .ok_or_else(|| Error::corrupt("a compressed bundle passes the end of the file"))?,
        None => fields.0,
    };
    budget.0 = budget.0.checked_sub(size).filter(|_| size <= MAX_BUNDLE).ok_or_else(|| {
        Error::TooLarge(format!(
            "a compressed bundle claims {size} bytes; the limits are 4 GiB a bundle, and for all of them 64 MiB plus 256 times their compressed size"
        ))
    })?;

    let length = data.len();
    let plain = match method {
        ZLIB => read_exactly(ZlibDecoder::new(&mut data), size)?,
        ZSTD => {
            let window = size.next_power_of_two().clamp(8 * MIB, MAX_WINDOW);
            let decoder = StreamingDecoder::new_with_max_window_size(&mut data, window);
            read_exactly(decoder.map_err(undecodable)?, size)?
        }
        _ => {
            return Err(Error::Unsupported(format!(
                "compression method {method}; zlib and zstd are known"
            )));
        }
    };
    Ok((
        plain,
        header
            + if total.is_some() {
                length
            } else {
                length - data.len()
            },
    ))
}

fn undecodable(error: impl std::fmt::Display) -> Error {
    Error::corrupt(format!("a bundle does not decompress: {error}"))
}

/// Reads a decompressed bundle that must be exactly `size` bytes long. Memory is allocated only as
/// data really arrives, and reading stops just past `size`, so a false size in the header costs
/// nothing.
fn read_exactly(stream: impl Read, size: u64) -> Result<Vec<u8>> {
    let mut stream = stream.take(size + 1);
    let mut plain = Vec::new();
    let magic = super::bundle::MAGIC;
    (&mut stream)
        .take(magic.len() as u64)
        .read_to_end(&mut plain)
        .map_err(undecodable)?;
    if plain != magic {
        return Err(Error::corrupt(
            "what a compressed bundle holds is not a bundle",
        ));
    }
    stream.read_to_end(&mut plain).map_err(undecodable)?;
    if plain.len() as u64 != size {
        return Err(Error::corrupt(format!(
            "a compressed bundle does not expand to the {size} bytes that it claims"
        )));
    }
    Ok(plain)
}
