//! Appends a segment to an ELF file, and moves nothing that is in it.
//!
//! After the original bytes come the new code, new symbol and string tables, the program headers
//! and the section headers. The order matters to the runtime's loader: it takes the file to end
//! with its section headers, and the image to end with the last `PT_LOAD` in the table.

use object::pod::{bytes_of, bytes_of_slice};
use object::{U16, U32, U64, elf};

use super::Route;
use super::layout::{Layout, PAGE};
use super::put;
use crate::code_object::RULES_SECTION;
use crate::elf::{Elf, LE, Rela, Section, Segment, Symbol};
use crate::{CodeObject, Error, Result};

const CODE_SECTION: &str = ".text.aqltap";
/// The limit on a patched file's sections and segments. From this number on, ELF stores the counts
/// in an extended form, which is not written here.
const MAX_TABLE_ENTRIES: usize = 0xff00;

/// The ELF file that is being appended to, and the section headers that will be written at its end.
struct GrowingFile {
    file: Vec<u8>,
    sections: Vec<Section>,
}

pub(super) fn append(
    object: &CodeObject,
    layout: &Layout,
    file: Vec<u8>,
    code: &[u8],
    rules: &str,
) -> Result<Vec<u8>> {
    let elf = &object.elf;
    if elf.sections.len().max(elf.segments.len()) + 2 >= MAX_TABLE_ENTRIES {
        return Err(Error::TooLarge(format!(
            "there are over {MAX_TABLE_ENTRIES} sections or segments"
        )));
    }
    let mut growing = GrowingFile {
        file,
        sections: elf.sections.to_vec(),
    };
    let names = elf.names_index()?;
    let mut section_names = elf.data(elf.section(names)?).to_vec();

    let code_index = growing.add_section(intern(&mut section_names, CODE_SECTION)?, code, PAGE);
    let section = &mut growing.sections[code_index];
    section
        .sh_flags
        .set(LE, elf::SHF_ALLOC | elf::SHF_EXECINSTR);
    section.sh_addr.set(LE, layout.segment.start);
    let load = Segment {
        p_type: U32::new(LE, elf::PT_LOAD),
        p_flags: U32::new(LE, elf::PF_R | elf::PF_X),
        p_offset: section.sh_offset,
        p_vaddr: section.sh_addr,
        p_paddr: section.sh_addr,
        p_filesz: section.sh_size,
        p_memsz: section.sh_size,
        p_align: section.sh_addralign,
    };
    // The rules are recorded in an ordinary section, not in an ELF note. The runtime's loader reads
    // only the last note section, and needs the one with the kernels' metadata.
    growing.add_section(
        intern(&mut section_names, RULES_SECTION)?,
        rules.as_bytes(),
        1,
    );

    if let Some(table) = elf.find(elf::SHT_SYMTAB) {
        let strings = elf.sections[table].sh_link.get(LE) as usize;
        if strings == names {
            growing.add_symbols(elf, layout, table, code_index, &mut section_names)?;
        } else {
            let mut symbol_names = elf.data(elf.section(strings)?).to_vec();
            growing.add_symbols(elf, layout, table, code_index, &mut symbol_names)?;
            growing.replace(strings, &symbol_names, 1)?;
        }
    }
    growing.replace(names, &section_names, 1)?;

    let mut segments = elf.segments.to_vec();
    let last_load = segments
        .iter()
        .rposition(|segment| segment.p_type.get(LE) == elf::PT_LOAD);
    segments.insert(last_load.map_or(0, |index| index + 1), load);
    let mut header = *elf.header;
    header
        .e_phoff
        .set(LE, push(&mut growing.file, bytes_of_slice(&segments), 8));
    header.e_phnum.set(LE, segments.len() as u16);
    header.e_shoff.set(
        LE,
        push(&mut growing.file, bytes_of_slice(&growing.sections), 8),
    );
    header.e_shnum.set(LE, growing.sections.len() as u16);
    put(&mut growing.file, 0, bytes_of(&header));
    Ok(growing.file)
}

/// Appends `bytes` at a multiple of `alignment`, and gives their offset.
fn push(file: &mut Vec<u8>, bytes: &[u8], alignment: u64) -> u64 {
    let offset = (file.len() as u64).next_multiple_of(alignment);
    file.resize(offset as usize, 0);
    file.extend_from_slice(bytes);
    offset
}

fn intern(strings: &mut Vec<u8>, name: &str) -> Result<u32> {
    let offset = u32::try_from(strings.len())
        .map_err(|_| Error::TooLarge("a string table passes 4 GiB".into()))?;
    strings.extend(name.bytes().chain([0]));
    Ok(offset)
}

impl GrowingFile {
    fn add_section(&mut self, name: u32, data: &[u8], alignment: u64) -> usize {
        self.sections.push(Section {
            sh_name: U32::new(LE, name),
            sh_type: U32::new(LE, elf::SHT_PROGBITS),
            sh_flags: U64::new(LE, elf::SectionFlags(0)),
            sh_addr: U64::new(LE, 0),
            sh_offset: U64::new(LE, push(&mut self.file, data, alignment)),
            sh_size: U64::new(LE, data.len() as u64),
            sh_link: U32::new(LE, 0),
            sh_info: U32::new(LE, 0),
            sh_addralign: U64::new(LE, alignment),
            sh_entsize: U64::new(LE, 0),
        });
        self.sections.len() - 1
    }

    /// Gives a string or symbol table new contents. The old ones stay in the file, unused.
    fn replace(&mut self, index: usize, data: &[u8], alignment: u64) -> Result<()> {
        let section = &mut self.sections[index];
        let is_table = [elf::SHT_STRTAB, elf::SHT_SYMTAB].contains(&section.sh_type.get(LE));
        if !is_table || section.sh_flags.get(LE).0 & elf::SHF_ALLOC.0 != 0 {
            return Err(Error::corrupt(format!(
                "section {index} is used as a table of names, but is none"
            )));
        }
        section
            .sh_offset
            .set(LE, push(&mut self.file, data, alignment));
        section.sh_size.set(LE, data.len() as u64);
        Ok(())
    }

    /// Adds a symbol for each function's new code, for disassemblers and debuggers. The symbols are
    /// local, so the runtime's loader ignores them.
    fn add_symbols(
        &mut self,
        elf: &Elf,
        layout: &Layout,
        table: usize,
        code_index: usize,
        names: &mut Vec<u8>,
    ) -> Result<()> {
        let old = elf.table::<Symbol>(&elf.sections[table])?;
        let first_global = self.sections[table].sh_info.get(LE);
        let (locals, globals) = old
            .split_at_checked(first_global as usize)
            .ok_or_else(|| Error::corrupt("the symbol table has fewer symbols than local ones"))?;
        let mut symbols = locals.to_vec();
        for placed in &layout.functions {
            let suffix = if placed.route == Route::Copy {
                "patched"
            } else {
                "trampolines"
            };
            symbols.push(Symbol {
                st_name: U32::new(
                    LE,
                    intern(names, &format!("{}.{suffix}", placed.edit.function.name))?,
                ),
                st_info: elf::SymbolInfo::new(elf::STB_LOCAL, elf::STT_FUNC),
                st_other: elf::SymbolOther(0),
                st_shndx: U16::new(LE, elf::SymbolSection(code_index as u16)),
                st_value: U64::new(LE, placed.range.start),
                st_size: U64::new(LE, placed.range.end - placed.range.start),
            });
        }
        self.sections[table].sh_info.set(LE, symbols.len() as u32);
        symbols.extend_from_slice(globals);
        self.replace(table, bytes_of_slice(&symbols), 8)?;

        // ELF puts local symbols before global ones, so the new symbols have shifted the index of
        // every global symbol. Relocations that name one are renumbered.
        let users = elf
            .sections
            .iter()
            .filter(|s| s.sh_type.get(LE) == elf::SHT_RELA && s.sh_link.get(LE) as usize == table);
        for section in users {
            for (index, relocation) in elf.table::<Rela>(section)?.iter().enumerate() {
                let info = relocation.r_info.get(LE);
                if info >> 32 >= u64::from(first_global) {
                    let info = info.wrapping_add((layout.functions.len() as u64) << 32);
                    let entry = section.sh_offset.get(LE) as usize + index * size_of::<Rela>();
                    put(
                        &mut self.file,
                        entry + std::mem::offset_of!(Rela, r_info),
                        &info.to_le_bytes(),
                    );
                }
            }
        }
        Ok(())
    }
}
