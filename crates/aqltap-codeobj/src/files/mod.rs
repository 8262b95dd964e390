//! The files that carry code objects, and what a code object says about its kernels.

mod bundle;
mod compressed;
mod metadata;

use object::elf::EM_AMDGPU;

pub use bundle::{Bundle, Entry};
pub use metadata::{Kernel, kernels};

use crate::elf::{Elf, LE};
use crate::{Error, Result};

/// What a file is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// One bare code object.
    CodeObject,
    /// Offload bundles, plain or compressed, as `hipcc --genco` writes one.
    Bundle,
    /// A host program, library or object file with a `.hip_fatbin` section.
    HostFile,
}

/// A file that carries code objects.
pub struct Container<'a> {
    format: Format,
    /// The part of the file that holds device code: one bare code object, or a sequence of offload
    /// bundles.
    device_code: &'a [u8],
}

impl<'a> Container<'a> {
    /// Finds out what `file` is.
    pub fn parse(file: &'a [u8]) -> Result<Self> {
        if file.starts_with(bundle::MAGIC) || file.starts_with(compressed::MAGIC) {
            return Ok(Self {
                format: Format::Bundle,
                device_code: file,
            });
        }
        if !file.starts_with(b"\x7fELF") {
            return Err(Error::Unsupported(
                "it is not a code object, an offload bundle or a host program or library".into(),
            ));
        }
        let elf = Elf::parse(file)?;
        if elf.header.e_machine.get(LE) == EM_AMDGPU {
            return Ok(Self {
                format: Format::CodeObject,
                device_code: file,
            });
        }
        match elf
            .section_named(".hip_fatbin")?
            .map(|section| elf.data(section))
        {
            Some(device_code) if !device_code.is_empty() => Ok(Self {
                format: Format::HostFile,
                device_code,
            }),
            _ => Err(Error::Unsupported(
                "this host file has no HIP device code (no .hip_fatbin section)".into(),
            )),
        }
    }

    /// What the file is.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Its bundles, of which a bare code object has none. Each is decompressed when it is
    /// reached, and the first error ends the walk.
    pub fn bundles(&self) -> impl Iterator<Item = Result<Bundle<'a>>> + use<'a> {
        let mut rest = if self.format == Format::CodeObject {
            &[]
        } else {
            self.device_code
        };
        let mut budget = compressed::Budget::for_input(rest.len());
        std::iter::from_fn(move || {
            // A library has a bundle for each of its source files, and the linker puts zero bytes
            // between them, which are skipped.
            let start = rest.iter().position(|&byte| byte != 0)?;
            let input = &std::mem::take(&mut rest)[start..];
            Some(Bundle::read(input, &mut budget).map(|(bundle, length)| {
                rest = &input[length..];
                bundle
            }))
        })
    }

    /// Calls `visit` with each code object in turn.
    pub fn for_each<E: From<Error>>(
        &self,
        mut visit: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        if self.format == Format::CodeObject {
            return visit(self.device_code);
        }
        for bundle in self.bundles() {
            bundle?
                .entries()
                .filter(Entry::is_code_object)
                .try_for_each(|entry| visit(entry.bytes))?;
        }
        Ok(())
    }
}

/// Reads little-endian fields from the front of a header.
struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn bytes(&mut self, length: u64) -> Result<&'a [u8]> {
        let bytes = usize::try_from(length)
            .ok()
            .and_then(|length| self.0.split_off(..length));
        bytes.ok_or_else(|| Error::corrupt("the file ends inside a bundle's header"))
    }

    fn number(&mut self, width: u64) -> Result<u64> {
        Ok(self
            .bytes(width)?
            .iter()
            .rfold(0, |value, &byte| value << 8 | u64::from(byte)))
    }
}
