//! Finds a kernel's name in GPU memory. A loaded code object keeps its ELF header and its dynamic
//! symbols, so the name does not depend on the runtime's tables or on the tool under test.

use crate::memory::{PAGE, View};

const PT_DYNAMIC: u32 = 2;
const DT_HASH: u64 = 4;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_GNU_HASH: u64 = 0x6fff_fef5;
const SYMBOL_BYTES: usize = 24;

/// A loaded code object, and the symbol of one kernel descriptor in it.
pub struct Symbol {
    /// The kernel's name, without the `.kd` that ends its descriptor's symbol.
    pub name: String,
    pub object: CodeObject,
}

/// Finds the symbol of the kernel descriptor at `address`, by searching backwards through its
/// mapping for the code object's ELF header.
pub fn symbol_at(view: View<'_>, address: u64) -> Option<Symbol> {
    let first = view.mapping(address).ok()?.start / PAGE;
    (first..=address / PAGE).rev().find_map(|page| {
        let object = CodeObject::at(view, page * PAGE)?;
        let name =
            (object.symbols(view).filter(|symbol| symbol.0 == address)).find_map(|(_, name)| {
                Some(object.string(view, name)?.strip_suffix(".kd")?.to_owned())
            })?;
        Some(Symbol { name, object })
    })
}

/// The addresses of a loaded code object's tables.
pub struct CodeObject {
    base: u64,
    symbols: std::ops::Range<u64>,
    strings: u64,
}

impl CodeObject {
    fn at(view: View<'_>, base: u64) -> Option<Self> {
        if view.read(base).ok()? != *b"\x7fELF" {
            return None;
        }
        let word = |offset: u64| view.read64(base.checked_add(offset)?).ok();
        let (headers, count) = (word(32)?, word(56)? & 0xffff);
        let dynamic_in = |headers: u64| {
            (0..count).find_map(|number| {
                let header = headers.checked_add(56 * number)?;
                (word(header)? as u32 == PT_DYNAMIC).then(|| word(header + 16))?
            })
        };
        // A code object that aqltap has patched has its new program headers at the end of the file,
        // which is not loaded. The linker's original headers still follow the ELF header, so those
        // are tried first.
        let dynamic = dynamic_in(64).or_else(|| dynamic_in(headers))?;
        let entry = |number: u64| {
            let offset = dynamic.checked_add(16 * number)?;
            Some((word(offset)?, base.checked_add(word(offset + 8)?)?))
        };
        let entries: Vec<_> = (0..64)
            .map_while(entry)
            .take_while(|entry| entry.0 != 0)
            .collect();
        let table = |tag| Some(entries.iter().find(|entry| entry.0 == tag)?.1);
        let start = table(DT_SYMTAB)?;
        // ELF's dynamic section does not give the symbol table's size. The linker always puts a
        // hash table or the string table after it, so it ends where the next of those starts.
        let following = [DT_HASH, DT_GNU_HASH, DT_STRTAB]
            .into_iter()
            .filter_map(table);
        let end = following.filter(|&address| address > start).min()?;
        Some(Self {
            base,
            symbols: start..end,
            strings: table(DT_STRTAB)?,
        })
    }

    /// Each dynamic symbol's address, and the offset of its name in the string table.
    fn symbols(&self, view: View<'_>) -> impl Iterator<Item = (u64, u32)> {
        let base = self.base;
        self.symbols
            .clone()
            .step_by(SYMBOL_BYTES)
            .map_while(move |symbol| {
                Some((
                    base.wrapping_add(view.read64(symbol + 8).ok()?),
                    view.read32(symbol).ok()?,
                ))
            })
    }

    fn string(&self, view: View<'_>, offset: u32) -> Option<String> {
        let bytes = (self.strings.checked_add(offset.into())?..)
            .map_while(|address| view.read::<1>(address).ok());
        let bytes: Vec<u8> = bytes.flatten().take_while(|&byte| byte != 0).collect();
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The address of the symbol called `name`.
    pub fn find(&self, view: View<'_>, name: &str) -> Option<u64> {
        let is_it = |symbol: &(u64, u32)| {
            self.string(view, symbol.1)
                .is_some_and(|found| found == name)
        };
        Some(self.symbols(view).find(is_it)?.0)
    }
}
