//! Finds the bytes of the executable sections that belong to no function.

use std::ops::Range;

use object::elf;

use super::Function;
use super::read::{is_code, symbol_table};
use crate::Result;
use crate::elf::{Elf, LE, Symbol};
use crate::isa::Family;

/// Each stretch of an executable section that is covered by no function and no variable, without
/// the padding at its start. They are sorted by address.
pub(super) fn find(elf: &Elf, family: Family, functions: &[Function]) -> Result<Vec<Range<u64>>> {
    let variables = elf
        .table::<Symbol>(symbol_table(elf)?)?
        .iter()
        .filter(|symbol| symbol.st_type() == elf::STT_OBJECT && symbol.st_size.get(LE) != 0)
        .map(|symbol| {
            let address = symbol.st_value.get(LE);
            address..address.saturating_add(symbol.st_size.get(LE))
        });
    let mut named: Vec<_> = functions.iter().map(Function::range).collect();
    named.extend(variables);
    named.sort_unstable_by_key(|range| range.start);
    let mut named = named.into_iter().peekable();

    let mut unnamed = Vec::new();
    for section in elf.sections.iter().filter(|section| is_code(section)) {
        let (start, bytes) = (section.sh_addr.get(LE), elf.data(section));
        let end = start + bytes.len() as u64;
        let mut add = |gap: Range<u64>| {
            let first = gap.start.next_multiple_of(4);
            let gap_bytes = bytes.get((first - start) as usize..(gap.end - start) as usize);
            let words = gap_bytes.unwrap_or_default().chunks_exact(4);
            let code = words
                .map(|word| u32::from_le_bytes(std::array::from_fn(|i| word[i])))
                .position(|word| !family.is_padding(word));
            unnamed.extend(code.map(|index| first + 4 * index as u64..gap.end));
        };
        let mut covered = start;
        while let Some(range) = named.next_if(|range| range.start < end) {
            if range.start >= start {
                add(covered..range.start);
                covered = covered.max(range.end.min(end));
            }
        }
        add(covered..end);
    }
    Ok(unnamed)
}
