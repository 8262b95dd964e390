//! Reads a code object's target, extent and functions out of its ELF headers and symbols.

use std::collections::BTreeMap;
use std::sync::Arc;

use object::elf;
use object::read::elf::Sym as _;

use super::{Descriptor, Function};
use crate::elf::{Elf, LE, Section, Strings, Symbol};
use crate::{Error, Result, Target};

/// The limit on a code object's addresses, since GPU addresses have 48 bits. Below it, a sum of an
/// address and a size cannot overflow.
const ADDRESS_LIMIT: u64 = 1 << 48;

pub(super) fn identify(elf: &Elf) -> Result<Target> {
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

/// Checks that the sections and the loadable segments agree on what is loaded where, and returns
/// the address just past the last segment.
pub(super) fn check_addresses(elf: &Elf) -> Result<u64> {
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

pub(super) fn is_code(section: &Section) -> bool {
    is_loaded(section) && section.sh_flags.get(LE).0 & elf::SHF_EXECINSTR.0 != 0
}

/// The file offset of the `size` bytes at `address`, and the number of bytes from there to the end
/// of `section`. Returns `None` unless the section is loaded and holds them all.
fn locate(section: &Section, address: u64, size: u64) -> Option<(usize, u64)> {
    let start = address.checked_sub(section.sh_addr.get(LE))?;
    let room = section.sh_size.get(LE).checked_sub(start)?;
    (is_loaded(section) && size <= room)
        .then(|| ((section.sh_offset.get(LE) + start) as usize, room))
}

pub(super) fn symbol_table<'a>(elf: &Elf<'a>) -> Result<&'a Section> {
    let table = elf
        .find(elf::SHT_SYMTAB)
        .or_else(|| elf.find(elf::SHT_DYNSYM));
    elf.section(table.ok_or_else(|| Error::corrupt("there is no symbol table"))?)
}

pub(super) fn functions(elf: &Elf) -> Result<Vec<Function>> {
    let table = symbol_table(elf)?;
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
            section_end: address + room,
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
