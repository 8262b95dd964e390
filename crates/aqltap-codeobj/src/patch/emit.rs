//! Writes the code of the appended segment: the trampolines, and the patched copies of functions.

use super::Route;
use super::layout::{Layout, Placed, Slot};
use super::{put, references};
use crate::isa::{Family, Flow, S_NOP};
use crate::rules::Side;
use crate::{CodeObject, Result};

const OUT_OF_REACH: &str =
    "with the insertions, a branch here would pass its reach of 128 KiB; select fewer with --sites";

/// The bytes of the appended code segment, which are written by their load address.
struct NewCode {
    start: u64,
    bytes: Vec<u8>,
}

impl NewCode {
    fn put(&mut self, address: u64, value: &[u8]) {
        put(&mut self.bytes, (address - self.start) as usize, value);
    }
}

/// Returns the contents of the appended code segment, and writes the branches to its trampolines
/// into the original code in `file`.
pub(super) fn code(object: &CodeObject, layout: &Layout, file: &mut [u8]) -> Result<Vec<u8>> {
    let family = object.target().family;
    let words = (layout.segment.end - layout.segment.start) as usize / 4;
    let mut segment = NewCode {
        start: layout.segment.start,
        bytes: family.padding().to_le_bytes().repeat(words),
    };
    for placed in &layout.functions {
        let (function, instructions) = (placed.edit.function, &placed.edit.instructions);
        for slot in &placed.slots {
            fill(placed, slot, file, &mut segment);
        }
        match placed.route {
            Route::Trampoline => branch_to_trampolines(family, placed, file, &mut segment)?,
            Route::Copy => relocate(object, layout, placed, &mut segment)?,
        }
        for clause in broken_clauses(placed) {
            match placed
                .slots
                .binary_search_by_key(&clause, |slot| slot.instruction)
            {
                Ok(slot) => segment.put(placed.slots[slot].address, &S_NOP.to_le_bytes()),
                Err(_) => put(
                    file,
                    function.offset_of(instructions[clause].address),
                    &S_NOP.to_le_bytes(),
                ),
            }
        }
    }
    Ok(segment.bytes)
}

/// Writes one original instruction at its new address, with the instructions that the rules insert
/// before and after it.
fn fill(placed: &Placed, slot: &Slot, file: &[u8], segment: &mut NewCode) {
    let edit = &placed.edit;
    let instruction = &edit.instructions[slot.instruction];
    let original = edit.function.offset_of(instruction.address);
    segment.put(slot.address, &file[original..][..instruction.size.into()]);

    let after = slot.address + u64::from(instruction.size);
    for (side, gap) in [
        (Side::Before, slot.start..slot.address),
        (Side::After, after..slot.end),
    ] {
        let insertions = edit.insertions[slot.insertions.clone()]
            .iter()
            .filter(|i| i.side == side);
        let words = insertions.flat_map(|i| i.words.iter().cycle().take(i.count()));
        for (address, word) in gap.step_by(4).zip(words.chain(std::iter::repeat(&S_NOP))) {
            segment.put(address, &word.to_le_bytes());
        }
    }
}

/// Replaces each patched instruction with a branch to its trampoline, and ends the trampoline with
/// a branch back. Exactly one instruction is replaced, so no other branch can land inside the
/// replacement.
fn branch_to_trampolines(
    family: Family,
    placed: &Placed,
    file: &mut [u8],
    segment: &mut NewCode,
) -> Result<()> {
    let function = placed.edit.function;
    for slot in &placed.slots {
        let site = &placed.edit.instructions[slot.instruction];
        let branch = |from, to| {
            family
                .s_branch(from, to)
                .ok_or_else(|| function.refuse(site.address, "its trampoline is out of reach"))
        };
        segment.put(slot.end, &branch(slot.end, site.end())?.to_le_bytes());
        for address in (site.address..site.end()).step_by(4) {
            let word = if address == site.address {
                branch(address, slot.start)?
            } else {
                S_NOP
            };
            put(file, function.offset_of(address), &word.to_le_bytes());
        }
    }
    Ok(())
}

/// Corrects the branches and the uses of the program counter in a copied function, so that they are
/// right at its new address.
fn relocate(
    object: &CodeObject,
    layout: &Layout,
    placed: &Placed,
    segment: &mut NewCode,
) -> Result<()> {
    let family = object.target().family;
    let (function, instructions) = (placed.edit.function, &placed.edit.instructions);
    for (branch, slot) in instructions
        .iter()
        .zip(&placed.slots)
        .filter(|(i, _)| i.flow == Flow::Relative)
    {
        let old = branch.branch_target();
        let Some(target) = placed.edit.index_of(old) else {
            return Err(function.refuse(
                branch.address,
                format!("the function must be copied, but this branch leaves it for {old:#x}"),
            ));
        };
        let hop = placed
            .islands
            .first_hop(&placed.slots, slot.instruction, target);
        let offset = Family::branch_offset(slot.address, hop)
            .ok_or_else(|| function.refuse(branch.address, OUT_OF_REACH))?;
        segment.put(slot.address, &offset.to_le_bytes());
    }
    for (place, from, to) in placed.islands.branches(&placed.slots) {
        let word = family
            .s_branch(from, to)
            .ok_or_else(|| function.refuse(instructions[place].address, OUT_OF_REACH))?;
        segment.put(from, &word.to_le_bytes());
    }
    for reference in references::find(object, function, instructions) {
        let reference = reference.map_err(|address| {
            function.refuse(
                address,
                "the function must be copied, but uses the program counter here in an unknown way",
            )
        })?;
        let anchor = &instructions[reference.anchor];
        let base = placed.slots[reference.anchor].address + u64::from(anchor.size);
        let stored = layout
            .target_of(family, &reference, instructions)
            .is_some_and(|target| {
                reference.store(target.wrapping_sub(base), |index, offset, word| {
                    segment.put(placed.slots[index].address + offset, &word.to_le_bytes());
                })
            });
        if !stored {
            let reason = format!(
                "its reference to {:#x} cannot be carried into the copy",
                reference.target
            );
            return Err(function.refuse(anchor.address, reason));
        }
    }
    Ok(())
}

/// The indices of the `s_clause` instructions that are patched themselves, or whose clause holds a
/// patched instruction. A clause may hold only one kind of instruction, and is only a performance
/// hint, so the caller turns these into nops.
fn broken_clauses<'a>(placed: &'a Placed) -> impl Iterator<Item = usize> + 'a {
    let insertions = &placed.edit.insertions;
    let clauses = placed
        .edit
        .instructions
        .iter()
        .enumerate()
        .filter(|(_, i)| i.flow == Flow::Clause);
    clauses.filter_map(|(index, clause)| {
        let last = index + clause.clause_length();
        let next = insertions.get(insertions.partition_point(|i| i.instruction < index))?;
        (next.instruction <= last).then_some(index)
    })
}
