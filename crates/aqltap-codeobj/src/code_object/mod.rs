//! A linked AMDGPU code object: its target, functions and kernel descriptors.

mod read;
mod unnamed;

use std::ops::Range;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use crate::elf::{Elf, LE};
use crate::isa::Instruction;
use crate::{Error, Result, Target};

/// The section in which a patched file records its rules.
pub(crate) const RULES_SECTION: &str = ".aqltap.rules";

/// The name under which a code object is dumped and replaced: the first 16 hexadecimal digits of
/// its SHA-256, and `.co`. Padding after the end of the ELF file does not count.
pub fn file_name(code_object: &[u8]) -> String {
    let bytes = Elf::parse(code_object).map_or(code_object, |elf| elf.bytes);
    let digest = Sha256::digest(bytes);
    format!("{digest:.16x}.co")
}

/// A code object of version 4, 5 or 6.
pub struct CodeObject<'a> {
    pub(crate) elf: Elf<'a>,
    target: Target,
    functions: Vec<Function>,
    /// The parts of the executable sections that no symbol covers, by address.
    unnamed: Vec<Range<u64>>,
    /// The address just past the end of the code object's last loadable segment.
    pub(crate) end: u64,
}

/// A kernel or a device function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Function {
    /// Its symbol, still mangled.
    pub name: Arc<str>,
    /// Where it starts.
    pub address: u64,
    /// Its length in bytes.
    pub size: u64,
    /// The names of other symbols at the function's address.
    pub(crate) aliases: Vec<Arc<str>>,
    pub(crate) descriptors: Vec<Descriptor>,
    /// The offset of the function's first instruction in the file.
    pub(crate) offset: usize,
    /// The address just past the end of the function's section.
    section_end: u64,
    /// Whether the function's symbol gives no size, so that the function is taken to run up to the
    /// next one.
    pub(crate) open_ended: bool,
    /// Whether the size in the function's symbol reaches into the next function.
    overlaps: bool,
}

/// The 64 bytes from which the GPU launches a kernel.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Descriptor {
    pub address: u64,
    pub offset: usize,
    pub bytes: [u8; 64],
}

impl Descriptor {
    /// The byte offset, within a kernel descriptor, of the signed distance from the descriptor to
    /// the kernel's code.
    pub const ENTRY_FIELD: usize = 16;

    fn entry(&self) -> u64 {
        let distance = std::array::from_fn(|i| self.bytes[Self::ENTRY_FIELD + i]);
        self.address.wrapping_add(u64::from_le_bytes(distance))
    }

    pub fn preloads_arguments(&self) -> bool {
        const PRELOAD_LENGTH_FIELD: usize = 58;
        self.bytes[PRELOAD_LENGTH_FIELD] & 0x7f != 0
    }

    /// How many bytes of code gfx11 and later fetch ahead when the kernel starts, from the
    /// descriptor's `INST_PREF_SIZE` field.
    pub fn prefetch(&self) -> u64 {
        128 * u64::from(u16::from_le_bytes([self.bytes[44], self.bytes[45]]) >> 4 & 0xff)
    }
}

impl Function {
    /// Whether a kernel descriptor points here.
    pub fn is_kernel(&self) -> bool {
        !self.descriptors.is_empty()
    }

    pub(crate) fn range(&self) -> Range<u64> {
        self.address..self.address + self.size
    }

    /// The file offset of `address`, which must lie in this function.
    pub(crate) fn offset_of(&self, address: u64) -> usize {
        self.offset + (address - self.address) as usize
    }

    pub(crate) fn refuse(&self, address: u64, reason: impl Into<String>) -> Error {
        Error::Refused {
            function: self.name.to_string(),
            address,
            reason: reason.into(),
        }
    }
}

impl<'a> CodeObject<'a> {
    /// Reads the headers and symbols. Instructions are decoded only on demand.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let elf = Elf::parse(bytes)?;
        let target = read::identify(&elf)?;
        let end = read::check_addresses(&elf)?;
        let functions = read::functions(&elf)?;
        let unnamed = unnamed::find(&elf, target.family, &functions)?;
        Ok(Self {
            elf,
            target,
            functions,
            unnamed,
            end,
        })
    }

    /// The processor that it is built for.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The processor and the features that it needs, such as `gfx90a:xnack-`.
    pub fn target_id(&self) -> String {
        let flags = self.elf.header.e_flags.get(LE).0;
        let mut id = self.target.name().to_owned();
        for (feature, shift) in [("sramecc", 10), ("xnack", 8)] {
            match flags >> shift & 3 {
                2 => id += &format!(":{feature}-"),
                3 => id += &format!(":{feature}+"),
                _ => {}
            }
        }
        id
    }

    /// The code object version.
    pub fn version(&self) -> u8 {
        self.elf.header.e_ident.abi_version + 2
    }

    /// Its kernels and device functions, by address.
    pub fn functions(&self) -> &[Function] {
        &self.functions
    }

    /// The rules that it was patched with, if it was.
    pub fn patched_with(&self) -> Result<Option<String>> {
        let section = self.elf.section_named(RULES_SECTION)?;
        Ok(section.map(|section| String::from_utf8_lossy(self.elf.data(section)).into_owned()))
    }

    /// Decodes one of [`functions`](Self::functions), which must end where an instruction does.
    pub fn instructions(&self, function: &Function) -> Result<Vec<Instruction>> {
        if function.overlaps {
            return Err(function.refuse(function.range().end, "another function starts inside it"));
        }
        let mut code = self.code(function);
        let mut address = function.address;
        let mut instructions = Vec::with_capacity(code.len() / 5);
        while !code.is_empty() {
            let instruction = self.target.decode(code, address).ok_or_else(|| {
                let bytes = &code[..code.len().min(4)];
                let reason = format!(
                    "bytes {bytes:02x?} start no whole {} instruction",
                    self.target
                );
                function.refuse(address, reason)
            })?;
            code = &code[instruction.size.into()..];
            address = instruction.end();
            instructions.push(instruction);
        }
        while function.open_ended
            && instructions
                .pop_if(|last| self.target.family.is_padding(last.word))
                .is_some()
        {}
        Ok(instructions)
    }

    pub(crate) fn code(&self, function: &Function) -> &'a [u8] {
        let rest = self.elf.bytes.get(function.offset..).unwrap_or_default();
        rest.get(..function.size as usize).unwrap_or_default()
    }

    /// The address of the first bytes that may be code, but belong to no function.
    pub(crate) fn first_unnamed_code(&self) -> Option<u64> {
        self.unnamed.first().map(|code| code.start)
    }

    /// The address of the code that runs when execution passes the end of `function`, and any
    /// padding. A kernel after a function with a size does not count: compilers leave out the last
    /// instruction where they know that it is never reached.
    pub(crate) fn code_after(&self, function: &Function) -> Option<u64> {
        let end = function.range().end;
        let next = self.functions.partition_point(|f| f.address < end);
        let next = self.functions.get(next);
        let unnamed = self.unnamed.partition_point(|code| code.start < end);
        let unnamed = self.unnamed.get(unnamed).map(|code| code.start);
        let code = match (unnamed, next) {
            (Some(code), _) if next.is_none_or(|next| code < next.address) => code,
            (_, Some(next)) if function.open_ended || !next.is_kernel() => next.address,
            _ => return None,
        };
        // The next section counts only if it follows directly.
        (code <= function.section_end).then_some(code)
    }

    /// The index of the function that holds `address`.
    pub(crate) fn function_at(&self, address: u64) -> Option<usize> {
        let index = self
            .functions
            .partition_point(|f| f.address <= address)
            .checked_sub(1)?;
        self.functions[index]
            .range()
            .contains(&address)
            .then_some(index)
    }
}
