//! A linked AMDGPU code object: its target, functions and kernel descriptors.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use object::elf;
use object::read::elf::Sym as _;
use sha2::{Digest, Sha256};

use crate::elf::{Elf, LE, Section, Strings, Symbol};
use crate::isa::{Instruction, S_NOP};
use crate::{Error, Result, Target};

/// The section in which a patched file records its rules.
pub(crate) const RULES_SECTION: &str = ".aqltap.rules";
/// GPU addresses have 48 bits. Below this, sums of addresses and sizes cannot overflow.
const ADDRESS_LIMIT: u64 = 1 << 48;

/// The name under which a code object is dumped and replaced: the first 16 hexadecimal digits of
/// its SHA-256, and `.co`. Padding after the end of the ELF file does not count.
pub fn file_name(code_object: &[u8]) -> String {
    let bytes = Elf::parse(code_object).map_or(code_object, |elf| elf.bytes);
    let digits: String = Sha256::digest(bytes)[..8]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    digits + ".co"
}

/// A code object of version 4, 5 or 6.
pub struct CodeObject<'a> {
    pub(crate) elf: Elf<'a>,
    target: Target,
    functions: Vec<Function>,
    /// The address just past all that is loaded.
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
    /// Other symbols for the same address.
    pub(crate) aliases: Vec<Arc<str>>,
    pub(crate) descriptors: Vec<Descriptor>,
    /// Where it starts in the file.
    pub(crate) offset: usize,
    /// Whether its symbol gives no size, so that it is taken to run up to the next function.
    pub(crate) open_ended: bool,
    /// Whether its symbol claims bytes of the next function.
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
    /// Where the signed distance from the descriptor to the kernel's code is kept.
    pub const ENTRY_FIELD: usize = 16;

    fn entry(&self) -> u64 {
        let distance = std::array::from_fn(|i| self.bytes[Self::ENTRY_FIELD + i]);
        self.address.wrapping_add(u64::from_le_bytes(distance))
    }

    pub fn preloads_arguments(&self) -> bool {
        self.bytes[58] & 0x7f != 0
    }

    /// How many bytes gfx11 and later fetch ahead at the entry: `INST_PREF_SIZE`.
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

    /// Where `address`, which is in this function, is in the file.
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
        let target = identify(&elf)?;
        let end = check_addresses(&elf)?;
        let functions = functions(&elf)?;
        Ok(Self {
            elf,
            target,
            functions,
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
        let padding = [0, S_NOP, self.target.family.padding()];
        while function.open_ended
            && instructions
                .pop_if(|last| padding.contains(&last.word))
                .is_some()
        {}
        Ok(instructions)
    }

    pub(crate) fn code(&self, function: &Function) -> &'a [u8] {
        let rest = self.elf.bytes.get(function.offset..).unwrap_or_default();
        rest.get(..function.size as usize).unwrap_or_default()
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

fn identify(elf: &Elf) -> Result<Target> {
    const OS_ABI_HSA: u8 = 64;
    let unsupported = |why: String| Err(Error::Unsupported(why));
    let header = elf.header;
    if header.e_machine.get(LE) != elf::EM_AMDGPU || header.e_ident.os_abi.0 != OS_ABI_HSA {
        return unsupported("it is an ELF file, but not an AMDGPU code object for HSA".into());
    }
    let version = u32::from(header.e_ident.abi_version) + 2;
    if !(4..=6).contains(&version) {
        return unsupported(format!(
            "code object version {version}; 4, 5 and 6 are known"
        ));
    }
    if header.e_type.get(LE) != elf::ET_DYN {
        return unsupported("the code object is not linked; run `ld.lld -shared` on it".into());
    }
    let flags = header.e_flags.get(LE).0;
    Target::from_elf_flags(flags)
        .ok_or_else(|| Error::Unsupported(format!("unknown processor {:#04x}", flags as u8)))
}

/// Checks that the sections and the loadable segments describe one image, and gives its end.
fn check_addresses(elf: &Elf) -> Result<u64> {
    let loads: Vec<_> = elf
        .segments
        .iter()
        .filter(|s| s.p_type.get(LE) == elf::PT_LOAD)
        .collect();
    let mut end = 0;
    for load in &loads {
        let (address, size) = (load.p_vaddr.get(LE), load.p_memsz.get(LE));
        if address < end
            || address.saturating_add(size) > ADDRESS_LIMIT
            || size < load.p_filesz.get(LE)
        {
            return Err(Error::corrupt(format!(
                "the segment at {address:#x} overlaps another or has an impossible size"
            )));
        }
        end = address + size;
    }
    let mut code_end = 0;
    for section in elf.sections.iter().filter(|section| is_loaded(section)) {
        let (address, size) = (section.sh_addr.get(LE), section.sh_size.get(LE));
        let index = loads.partition_point(|load| load.p_vaddr.get(LE) <= address);
        let inside = loads[..index].last().is_some_and(|load| {
            let start = address - load.p_vaddr.get(LE);
            start.saturating_add(size) <= load.p_filesz.get(LE)
                && load.p_offset.get(LE) + start == section.sh_offset.get(LE)
        });
        if !inside || (is_code(section) && address < code_end) {
            return Err(Error::corrupt(format!(
                "no segment loads the section at {address:#x} as it says"
            )));
        }
        if is_code(section) {
            code_end = address + size;
        }
    }
    Ok(end)
}

fn is_loaded(section: &Section) -> bool {
    section.sh_type.get(LE) == elf::SHT_PROGBITS
        && section.sh_flags.get(LE).0 & elf::SHF_ALLOC.0 != 0
        && section.sh_size.get(LE) != 0
}

fn is_code(section: &Section) -> bool {
    is_loaded(section) && section.sh_flags.get(LE).0 & elf::SHF_EXECINSTR.0 != 0
}

/// Where `size` bytes at `address` are in the file, and how far `section` goes on from there.
fn locate(section: &Section, address: u64, size: u64) -> Option<(usize, u64)> {
    let start = address.checked_sub(section.sh_addr.get(LE))?;
    let room = section.sh_size.get(LE).checked_sub(start)?;
    (is_loaded(section) && size <= room)
        .then(|| ((section.sh_offset.get(LE) + start) as usize, room))
}

fn functions(elf: &Elf) -> Result<Vec<Function>> {
    let table = elf
        .find(elf::SHT_SYMTAB)
        .or_else(|| elf.find(elf::SHT_DYNSYM));
    let table = elf.section(table.ok_or_else(|| Error::corrupt("there is no symbol table"))?)?;
    let strings = Strings::new(elf.data(elf.section(table.sh_link.get(LE) as usize)?));
    let code: Vec<_> = elf
        .sections
        .iter()
        .filter(|section| is_code(section))
        .collect();
    let mut found = BTreeMap::<u64, Function>::new();
    let mut add = |name: &[u8], address: u64, size: u64, descriptor: Option<Descriptor>| {
        let name = Arc::<str>::from(String::from_utf8_lossy(name));
        let index = code.partition_point(|section| section.sh_addr.get(LE) <= address);
        let place = code[..index]
            .last()
            .and_then(|section| locate(section, address, size));
        let Some((offset, room)) = place.filter(|_| address.is_multiple_of(4)) else {
            return Err(Error::corrupt(format!(
                "the function at {address:#x} is misaligned or outside the code"
            )));
        };
        let function = found.entry(address).or_insert_with(|| Function {
            name: name.clone(),
            address,
            size: room,
            aliases: Vec::new(),
            descriptors: Vec::new(),
            offset,
            open_ended: true,
            overlaps: false,
        });
        if size != 0 {
            function.size = if function.open_ended {
                size
            } else {
                size.max(function.size)
            };
            function.open_ended = false;
        }
        if name != function.name {
            function.aliases.push(name);
        }
        function.descriptors.extend(descriptor);
        Ok(())
    };

    for symbol in elf
        .table::<Symbol>(table)?
        .iter()
        .filter(|symbol| !symbol.is_undefined(LE))
    {
        let (address, name) = (symbol.st_value.get(LE), symbol.st_name.get(LE));
        if symbol.st_type() == elf::STT_FUNC {
            add(strings.get(name)?, address, symbol.st_size.get(LE), None)?;
        } else if symbol.st_type() == elf::STT_OBJECT
            && let Some(kernel) = strings.get(name)?.strip_suffix(b".kd")
        {
            let section = elf.section(symbol.st_shndx.get(LE).0.into())?;
            let (offset, _) = locate(section, address, 64).ok_or_else(|| {
                Error::corrupt(format!(
                    "the kernel descriptor at {address:#x} is outside its section"
                ))
            })?;
            let descriptor = Descriptor {
                address,
                offset,
                bytes: std::array::from_fn(|i| elf.bytes[offset + i]),
            };
            add(kernel, descriptor.entry(), 0, Some(descriptor))?;
        }
    }

    let mut functions: Vec<_> = found.into_values().collect();
    let mut next = u64::MAX;
    for function in functions.iter_mut().rev() {
        function.overlaps = !function.open_ended && function.range().end > next;
        function.size = function.size.min(next - function.address);
        next = function.address;
    }
    Ok(functions)
}
