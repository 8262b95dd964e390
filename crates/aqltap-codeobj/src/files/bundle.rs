//! Clang's offload bundle: a table of named entries, one for each target.

use std::borrow::Cow;
use std::ops::Range;

use super::Fields;
use super::compressed::{self, Budget};
use crate::{Error, Result};

pub(super) const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const MAX_ENTRIES: u64 = 4096;
const MAX_ID_BYTES: u64 = 4096;
/// The alignment of each entry in a rewritten bundle. HIP's own bundles align their code objects to
/// pages.
const ALIGNMENT: usize = 4096;

/// One offload bundle, decompressed.
pub struct Bundle<'a> {
    bytes: Cow<'a, [u8]>,
    entries: Vec<(String, Range<usize>)>,
}

/// A member of a [`Bundle`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Entry<'a> {
    /// Its offload kind, triple and target, such as `hipv4-amdgcn-amd-amdhsa--gfx90a`.
    pub id: &'a str,
    /// Its contents.
    pub bytes: &'a [u8],
}

impl Entry<'_> {
    /// False for the host's empty entry, and for SPIR-V and LLVM bitcode.
    pub fn is_code_object(&self) -> bool {
        let bitcode = self.bytes.starts_with(b"BC\xc0\xde");
        self.id.contains("-amdgcn-")
            && !self.id.contains("spirv")
            && !bitcode
            && !self.bytes.is_empty()
    }
}

impl<'a> Bundle<'a> {
    /// Reads the plain or compressed bundle at the start of `input`, and returns it with the number
    /// of input bytes that it took.
    pub(super) fn read(input: &'a [u8], budget: &mut Budget) -> Result<(Self, usize)> {
        if input.starts_with(compressed::MAGIC) {
            let (plain, length) = compressed::expand(input, budget)?;
            return Ok((Self::read_plain(Cow::Owned(plain))?.0, length));
        }
        Self::read_plain(Cow::Borrowed(input))
    }

    fn read_plain(bytes: Cow<'a, [u8]>) -> Result<(Self, usize)> {
        let mut fields =
            Fields(bytes.strip_prefix(MAGIC).ok_or_else(|| {
                Error::corrupt("an offload bundle should start here, but none does")
            })?);
        let count = fields.number(8)?;
        if count > MAX_ENTRIES {
            return Err(Error::TooLarge(format!(
                "a bundle claims {count} entries; the limit is {MAX_ENTRIES}"
            )));
        }
        let mut entries = Vec::new();
        for index in 0..count {
            let (offset, size, id_length) =
                (fields.number(8)?, fields.number(8)?, fields.number(8)?);
            if id_length > MAX_ID_BYTES {
                return Err(Error::TooLarge(format!(
                    "a bundle's entry has a name of {id_length} bytes; the limit is {MAX_ID_BYTES}"
                )));
            }
            let id = String::from_utf8_lossy(fields.bytes(id_length)?).into_owned();
            let end = offset
                .checked_add(size)
                .filter(|&end| end <= bytes.len() as u64);
            let end = end.ok_or_else(|| {
                Error::corrupt(format!(
                    "entry {index} of a bundle passes the end of the file"
                ))
            })?;
            entries.push((id, offset as usize..end as usize));
        }
        let length = entries
            .iter()
            .fold(bytes.len() - fields.0.len(), |length, entry| {
                length.max(entry.1.end)
            });
        // A bundle whose entries overlap is refused, since a small hostile file could otherwise
        // have the same bytes processed thousands of times.
        if entries.iter().map(|entry| entry.1.len()).sum::<usize>() > length {
            return Err(Error::corrupt("the entries of a bundle overlap"));
        }
        Ok((Self { bytes, entries }, length))
    }

    /// Its members, in order.
    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.entries.iter().map(|(id, range)| Entry {
            id,
            bytes: &self.bytes[range.clone()],
        })
    }

    /// An uncompressed bundle like this one, with each code object passed through `change`.
    pub fn rewrite<E>(
        &self,
        mut change: impl FnMut(&[u8]) -> Result<Vec<u8>, E>,
    ) -> Result<Vec<u8>, E> {
        let mut header = MAGIC.to_vec();
        header.extend((self.entries.len() as u64).to_le_bytes());
        let header_length = header.len()
            + self
                .entries()
                .map(|entry| 24 + entry.id.len())
                .sum::<usize>();
        let mut bundle = vec![0; header_length];
        for entry in self.entries() {
            let contents = if entry.is_code_object() {
                Cow::Owned(change(entry.bytes)?)
            } else {
                Cow::Borrowed(entry.bytes)
            };
            bundle.resize(bundle.len().next_multiple_of(ALIGNMENT), 0);
            for field in [bundle.len(), contents.len(), entry.id.len()] {
                header.extend((field as u64).to_le_bytes());
            }
            header.extend(entry.id.bytes());
            bundle.extend_from_slice(&contents);
        }
        bundle[..header_length].copy_from_slice(&header);
        Ok(bundle)
    }
}
