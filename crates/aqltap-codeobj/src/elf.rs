//! A 64-bit little-endian ELF file whose tables and sections all lie inside it.

use std::cell::Cell;

use object::read::elf::{FileHeader as _, SectionHeader as _};
use object::{LittleEndian, Pod, elf};

use crate::{Error, Result};

pub(crate) const LE: LittleEndian = LittleEndian;
pub(crate) type Header = elf::FileHeader64<LittleEndian>;
pub(crate) type Segment = elf::ProgramHeader64<LittleEndian>;
pub(crate) type Section = elf::SectionHeader64<LittleEndian>;
pub(crate) type Symbol = elf::Sym64<LittleEndian>;
pub(crate) type Rela = elf::Rela64<LittleEndian>;

pub(crate) struct Elf<'a> {
    /// The file's bytes, without any padding after its last table, segment or section.
    pub bytes: &'a [u8],
    pub header: &'a Header,
    pub segments: &'a [Segment],
    pub sections: &'a [Section],
}

impl<'a> Elf<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        if !bytes.starts_with(&elf::ELFMAG) {
            return Err(Error::Unsupported(
                "it does not start as an ELF file does".into(),
            ));
        }
        let corrupt = |error: object::Error| Error::corrupt(error.to_string());
        let header = Header::parse(bytes).map_err(corrupt)?;
        header.endian().map_err(corrupt)?;
        let segments = header.program_headers(LE, bytes).map_err(corrupt)?;
        let sections = header.section_headers(LE, bytes).map_err(corrupt)?;

        let mut end = size_of::<Header>() as u64;
        let mut cover = |what: &str, offset: u64, size: u64| match offset.checked_add(size) {
            Some(last) if last <= bytes.len() as u64 => {
                end = end.max(last);
                Ok(())
            }
            _ => Err(Error::corrupt(format!(
                "{what} of {size} bytes at offset {offset} passes the end of the file at {}",
                bytes.len()
            ))),
        };
        cover(
            "a table",
            header.e_phoff.get(LE),
            size_of_val(segments) as u64,
        )?;
        cover(
            "a table",
            header.e_shoff.get(LE),
            size_of_val(sections) as u64,
        )?;
        for segment in segments {
            cover(
                "a segment",
                segment.p_offset.get(LE),
                segment.p_filesz.get(LE),
            )?;
        }
        let mut total = 0u64;
        for (offset, size) in sections.iter().filter_map(|section| section.file_range(LE)) {
            cover("a section", offset, size)?;
            total = total.saturating_add(size);
        }
        // Sections that add up to more than the file are refused, so that reading all sections
        // never takes more work than the file's size.
        if total > end {
            return Err(Error::corrupt("sections overlap"));
        }
        Ok(Self {
            bytes: &bytes[..end as usize],
            header,
            segments,
            sections,
        })
    }

    /// The bytes that `section` holds in the file.
    pub fn data(&self, section: &Section) -> &'a [u8] {
        section.data(LE, self.bytes).unwrap_or_default()
    }

    /// The contents of `section` as an array of entries, such as symbols or relocations.
    pub fn table<T: Pod>(&self, section: &Section) -> Result<&'a [T]> {
        object::pod::slice_from_all_bytes(self.data(section))
            .map_err(|()| Error::corrupt("a table of symbols or relocations ends inside an entry"))
    }

    pub fn section(&self, index: usize) -> Result<&'a Section> {
        self.sections
            .get(index)
            .ok_or_else(|| Error::corrupt(format!("there is no section {index}")))
    }

    /// The index of the first section of this type.
    pub fn find(&self, kind: elf::SectionType) -> Option<usize> {
        self.sections
            .iter()
            .position(|section| section.sh_type.get(LE) == kind)
    }

    /// The index of the section that holds the names of sections.
    pub fn names_index(&self) -> Result<usize> {
        let index = self.header.shstrndx(LE, self.bytes);
        Ok(index.map_err(|error| Error::corrupt(error.to_string()))? as usize)
    }

    pub fn section_named(&self, name: &str) -> Result<Option<&'a Section>> {
        let names = self.data(self.section(self.names_index()?)?);
        Ok(self.sections.iter().find(|section| {
            let rest = names
                .get(section.sh_name.get(LE) as usize..)
                .unwrap_or_default();
            rest.strip_prefix(name.as_bytes())
                .is_some_and(|rest| rest.starts_with(&[0]))
        }))
    }
}

/// An ELF string table that limits the total length of the names read from it. Symbols can share
/// the table's bytes, so a small hostile file could otherwise have terabytes of names.
pub(crate) struct Strings<'a> {
    bytes: &'a [u8],
    budget: Cell<usize>,
}

impl<'a> Strings<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            bytes,
            budget: Cell::new(8 * bytes.len() + (1 << 16)),
        }
    }

    pub fn get(&self, offset: u32) -> Result<&'a [u8]> {
        let rest = self.bytes.get(offset as usize..).unwrap_or_default();
        let name = std::ffi::CStr::from_bytes_until_nul(rest)
            .map_err(|_| Error::corrupt("a symbol's name passes the end of its string table"))?
            .to_bytes();
        let left = self.budget.get().checked_sub(name.len()).ok_or_else(|| {
            Error::TooLarge("symbol names add up to over 8 times their string table".into())
        })?;
        self.budget.set(left);
        Ok(name)
    }
}
