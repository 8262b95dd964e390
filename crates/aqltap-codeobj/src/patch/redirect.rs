//! Redirects kernel descriptors, calls and relocated function pointers from the original functions
//! to their patched copies.

use object::elf;

use aqltap_trace::names::printable;

use super::layout::Layout;
use super::{put, references};
use crate::code_object::Descriptor;
use crate::elf::{LE, Rela, Symbol};
use crate::isa::{self, Flow, Instruction};
use crate::{CodeObject, Error, Function, Result};

const R_AMDGPU_ABS32_LO: u32 = 1;
const R_AMDGPU_ABS32_HI: u32 = 2;
const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_RELATIVE64: u32 = 13;

/// Redirects everything outside the copies that points at a copied function to that function's
/// copy, so that the function still has only one address. Returns a warning for each caller that
/// could not be fully redirected. `in_scope` says for each function whether a rule applies to it.
pub(super) fn redirect(
    object: &CodeObject,
    layout: &Layout,
    in_scope: &[bool],
    file: &mut [u8],
) -> Result<Vec<String>> {
    relocations(object, layout, file)?;
    let (mut copied, mut callable) = (false, false);
    for function in object
        .functions()
        .iter()
        .filter(|function| layout.is_copied(function))
    {
        copied = true;
        callable |= !function.is_kernel();
        let entry = layout
            .destination(function.address)
            .unwrap_or(function.address);
        for descriptor in &function.descriptors {
            let distance = entry.wrapping_sub(descriptor.address);
            put(
                file,
                descriptor.offset + Descriptor::ENTRY_FIELD,
                &distance.to_le_bytes(),
            );
        }
    }
    // Compiled code never enters a kernel, but assembly can. So if only kernels were copied, just
    // the functions that the rules apply to are searched.
    let callers = (object.functions().iter().zip(in_scope))
        .filter(|&(function, &in_scope)| {
            (callable || (copied && in_scope)) && !layout.is_copied(function)
        })
        .map(|(function, _)| function);
    let missed =
        callers.filter_map(|caller| Some((caller, calls(object, layout, caller, file).err()?)));
    Ok(missed
        .map(|(caller, address)| {
            let name = printable(&caller.name);
            format!(
                "{name} at {address:#x} may still reach the unpatched body of a copied function"
            )
        })
        .collect())
}

/// Redirects the calls that an uncopied function makes to copied ones. An error holds the address
/// of a call that could not be redirected.
fn calls(
    object: &CodeObject,
    layout: &Layout,
    caller: &Function,
    file: &mut [u8],
) -> Result<(), u64> {
    let instructions = object.instructions(caller).map_err(|_| caller.address)?;
    let family = object.target().family;
    let runs_into_copy = |last: &&Instruction| {
        let next = object.code_after(caller);
        !last.ends_flow(family)
            && !last.may_not_return(family)
            && next.is_some_and(|next| layout.copy_holding(next).is_some())
    };
    let last = instructions.last().filter(runs_into_copy);
    let mut outcome = last.map_or(Ok(()), |last| Err(last.address));
    for reference in references::find(object, caller, &instructions) {
        outcome = outcome.and(reference.and_then(|reference| {
            let anchor = &instructions[reference.anchor];
            let target = layout
                .target_of(family, &reference, &instructions)
                .ok_or(anchor.address)?;
            let stored =
                reference.store(target.wrapping_sub(anchor.end()), |index, offset, word| {
                    put(
                        file,
                        caller.offset_of(instructions[index].address + offset),
                        &word.to_le_bytes(),
                    );
                });
            if stored { Ok(()) } else { Err(anchor.address) }
        }));
    }
    let leaves = |i: &&Instruction| {
        i.flow == Flow::Relative && layout.copy_holding(i.branch_target()).is_some()
    };
    for branch in instructions.iter().filter(leaves) {
        let target = layout.destination(branch.branch_target());
        let offset = target.and_then(|target| isa::Family::branch_offset(branch.address, target));
        match offset.filter(|&offset| !family.forbids_branch_offset(offset)) {
            Some(offset) => put(
                file,
                caller.offset_of(branch.address),
                &offset.to_le_bytes(),
            ),
            None => outcome = Err(branch.address),
        }
    }
    outcome
}

/// Redirects the function pointers that the loader fills in, by changing the addends of their
/// relocations. Refuses the patch if a relocation writes into a patched function's code or into a
/// copied kernel's entry offset.
fn relocations(object: &CodeObject, layout: &Layout, file: &mut [u8]) -> Result<()> {
    let elf = &object.elf;
    // Only dynamic relocation tables count. A table that belongs to one section is a leftover of
    // the linker's `--emit-relocs`, and the runtime's loader skips it.
    let tables = elf
        .sections
        .iter()
        .filter(|s| s.sh_type.get(LE) == elf::SHT_RELA && s.sh_info.get(LE) == 0);
    let mut entry_fields: Vec<_> = (layout.functions.iter().map(|placed| placed.edit.function))
        .filter(|function| layout.is_copied(function))
        .flat_map(|function| {
            function
                .descriptors
                .iter()
                .map(move |d| (d.address + Descriptor::ENTRY_FIELD as u64, function))
        })
        .collect();
    entry_fields.sort_by_key(|field| field.0);
    for table in tables {
        let symbols = elf.table::<Symbol>(elf.section(table.sh_link.get(LE) as usize)?)?;
        for (index, relocation) in elf.table::<Rela>(table)?.iter().enumerate() {
            let place = relocation.r_offset.get(LE);
            let before = layout
                .functions
                .partition_point(|placed| placed.edit.function.address <= place);
            let in_code = layout.functions[..before]
                .last()
                .map(|placed| placed.edit.function)
                .filter(|f| f.range().contains(&place));
            let in_descriptor = entry_fields
                .binary_search_by_key(&place, |field| field.0)
                .ok()
                .map(|i| entry_fields[i].1);
            if let Some(function) = in_code.or(in_descriptor) {
                return Err(function.refuse(place, "the loader applies a relocation there"));
            }

            let (info, addend) = (relocation.r_info.get(LE), relocation.r_addend.get(LE));
            let base = match info as u32 {
                R_AMDGPU_RELATIVE64 => 0,
                R_AMDGPU_ABS32_LO | R_AMDGPU_ABS32_HI | R_AMDGPU_ABS64 => {
                    let symbol = symbols.get((info >> 32) as usize);
                    symbol
                        .ok_or_else(|| Error::corrupt("a relocation names no symbol"))?
                        .st_value
                        .get(LE)
                }
                _ => continue,
            };
            if let Some(target) = layout.destination(base.wrapping_add_signed(addend)) {
                let entry = table.sh_offset.get(LE) as usize + index * size_of::<Rela>();
                put(
                    file,
                    entry + std::mem::offset_of!(Rela, r_addend),
                    &target.wrapping_sub(base).to_le_bytes(),
                );
            }
        }
    }
    Ok(())
}
