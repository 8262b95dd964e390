//! Chooses between trampolines and a copy for each function, and gives all new code its address.

use std::ops::Range;

use super::references::Reference;
use super::relays::Islands;
use super::select::{Edit, Insertion};
use super::{Moved, Route, Site};
use crate::isa::{Family, Flow, Instruction};
use crate::rules::{Placement, Side};
use crate::{CodeObject, Error, Function, Result};

pub(super) const PAGE: u64 = 4096;
/// The alignment of a copied function. The hardware drops the low 8 bits of a kernel's address.
const FUNCTION_ALIGNMENT: u64 = 256;
/// The bytes of padding after the new code, which must be mapped because the instruction cache
/// reads ahead of the last instruction.
const PREFETCH_PADDING: u64 = 1024;
const MAX_NEW_CODE: u64 = 1 << 30;
/// How many times nops may be added to a copied function to keep its branches off the offset that
/// gfx101x mishandles, before it is refused. Real code needs a round or two.
const MAX_PADDING_ROUNDS: usize = 256;

/// The addresses of the appended code segment, and of each patched function's new code in it.
pub(super) struct Layout<'a> {
    pub segment: Range<u64>,
    /// The patched functions, sorted by their original addresses.
    pub functions: Vec<Placed<'a>>,
}

/// One patched function's part of the appended segment: its trampolines, or its copy.
pub(super) struct Placed<'a> {
    pub edit: Edit<'a>,
    pub route: Route,
    pub range: Range<u64>,
    /// The new place of each instruction that moves. With trampolines only the patched instructions
    /// move, and in a copy all do.
    pub slots: Vec<Slot>,
    pub islands: Islands,
}

/// The new place of one original instruction, together with the instructions that are inserted
/// before and after it.
pub(super) struct Slot {
    pub instruction: usize,
    /// The range of [`Edit::insertions`] that belongs to this instruction.
    pub insertions: Range<usize>,
    /// The address at which branches to the instruction land, which is the start of what is
    /// inserted before it.
    pub start: u64,
    /// The new address of the original instruction itself.
    pub address: u64,
    /// The address just past what is inserted after the instruction, and past any padding. A
    /// trampoline's branch back is placed here.
    pub end: u64,
}

impl<'a> Layout<'a> {
    pub fn plan(object: &CodeObject, edits: Vec<Edit<'a>>, placement: Placement) -> Result<Self> {
        let family = object.target().family;
        let start = object.end.next_multiple_of(PAGE);
        let mut end = start;
        let mut functions = Vec::with_capacity(edits.len());
        // Trampolines go at the start of the new segment, so that a 16-bit branch from the original
        // code is most likely to reach them, and the function that is farthest away gets the first.
        // Copies need no such branch, and are placed afterwards.
        let mut copies = Vec::new();
        for edit in edits {
            check_branches(&edit)?;
            let tried = (placement != Placement::Copy).then(|| trampolines(family, &edit, end));
            match tried {
                Some(Ok(slots)) => {
                    let range = end..slots.last().map_or(end, |slot| slot.end + 4);
                    end = range.end;
                    functions.push(Placed {
                        edit,
                        route: Route::Trampoline,
                        range,
                        slots,
                        islands: Islands::default(),
                    });
                }
                Some(Err(refusal)) if placement == Placement::Trampoline => return Err(refusal),
                _ => copies.push(edit),
            }
        }
        let mut prefetched = 0;
        for edit in copies {
            let entry = end.next_multiple_of(FUNCTION_ALIGNMENT);
            check_end(object, &edit)?;
            let mut slots = copy(family, &edit, entry)?;
            // On gfx101x a new branch can itself be a hazard.
            let islands = match family {
                Family::Gfx101 => Islands::default(),
                _ => Islands::insert(&edit, &mut slots),
            };
            end = slots.last().map_or(entry, |slot| slot.end);
            if family >= Family::Gfx11 {
                prefetched = edit
                    .function
                    .descriptors
                    .iter()
                    .fold(prefetched, |most, d| most.max(entry + d.prefetch()));
            }
            functions.push(Placed {
                edit,
                route: Route::Copy,
                range: entry..end,
                slots,
                islands,
            });
        }
        if end - start > MAX_NEW_CODE {
            return Err(Error::TooLarge(
                "the rules make over 1 GiB of code; narrow them with --kernel".into(),
            ));
        }
        functions.sort_by_key(|placed| placed.edit.function.address);
        let end = (end.max(prefetched) + PREFETCH_PADDING).next_multiple_of(FUNCTION_ALIGNMENT);
        Ok(Self {
            segment: start..end,
            functions,
        })
    }

    /// The copy of the function that holds `address`, if there is one.
    pub fn copy_holding(&self, address: u64) -> Option<&Placed<'a>> {
        let index = self
            .functions
            .partition_point(|placed| placed.edit.function.address <= address);
        self.functions[..index].last().filter(|placed| {
            placed.route == Route::Copy && placed.edit.function.range().contains(&address)
        })
    }

    /// The address that a jump or a pointer to `address` must have after patching. Returns `None`
    /// if `address` is in a copied function but no instruction starts there.
    pub fn destination(&self, address: u64) -> Option<u64> {
        match self.copy_holding(address) {
            Some(copy) => Some(copy.slots[copy.edit.index_of(address)?].start),
            None => Some(address),
        }
    }

    /// The address that `reference`, which is among `instructions`, must have after patching.
    /// Returns `None` also if the code adds to an address in a copy, where distances have changed.
    pub fn target_of(
        &self,
        family: Family,
        reference: &Reference,
        instructions: &[Instruction],
    ) -> Option<u64> {
        let is_copied = self.copy_holding(reference.target).is_some();
        self.destination(reference.target)
            .filter(|_| !(is_copied && reference.is_indexed(family, instructions)))
    }

    pub fn is_copied(&self, function: &Function) -> bool {
        self.copy_holding(function.address).is_some()
    }

    pub fn report(&self) -> (Vec<Site>, Vec<Moved>) {
        let (mut sites, mut moved) = (Vec::new(), Vec::<Moved>::new());
        for Placed {
            edit, route, slots, ..
        } in &self.functions
        {
            let (function, first_run) = (edit.function, moved.len());
            for slot in slots {
                let instruction = &edit.instructions[slot.instruction];
                let (old, new, size) = (
                    instruction.address,
                    slot.address,
                    u64::from(instruction.size),
                );
                match moved[first_run..].last_mut() {
                    Some(run) if run.old + run.size == old && run.new + run.size == new => {
                        run.size += size
                    }
                    _ => moved.push(Moved {
                        function: function.name.clone(),
                        old,
                        new,
                        size,
                    }),
                }
                sites.extend(
                    edit.insertions[slot.insertions.clone()]
                        .iter()
                        .map(|insertion| Site {
                            rule: insertion.rule,
                            number: insertion.number,
                            function: function.name.clone(),
                            offset: old - function.address,
                            address: old,
                            new_address: new,
                            class: instruction.class,
                            inserted: insertion.count(),
                            route: *route,
                        }),
                );
            }
        }
        (sites, moved)
    }
}

impl Edit<'_> {
    pub fn index_of(&self, address: u64) -> Option<usize> {
        self.instructions
            .binary_search_by_key(&address, |i| i.address)
            .ok()
    }

    /// Places one instruction and its insertions, beginning at the address `start`. `first` is the
    /// index in the function's list of insertions at which this instruction's would begin.
    fn slot(&self, instruction: usize, first: usize, start: u64) -> Slot {
        let count = self.insertions[first..]
            .iter()
            .take_while(|i| i.instruction == instruction)
            .count();
        let insertions = first..first + count;
        let bytes = |side| {
            let on_side = self.insertions[insertions.clone()]
                .iter()
                .filter(|i| i.side == side);
            4 * on_side.map(Insertion::count).sum::<usize>() as u64
        };
        let address = start + bytes(Side::Before);
        let end = address + u64::from(self.instructions[instruction].size) + bytes(Side::After);
        Slot {
            instruction,
            insertions,
            start,
            address,
            end,
        }
    }
}

/// Refuses a function that has a branch into the middle of an instruction. That shows that the
/// function holds data, or that it was decoded wrongly.
fn check_branches(edit: &Edit) -> Result<()> {
    for branch in edit
        .instructions
        .iter()
        .filter(|i| i.flow == Flow::Relative)
    {
        let target = branch.branch_target();
        if edit.function.range().contains(&target) && edit.index_of(target).is_none() {
            return Err(edit.function.refuse(
                branch.address,
                format!("it branches to {target:#x}, where no instruction starts"),
            ));
        }
    }
    Ok(())
}

fn trampolines(family: Family, edit: &Edit, mut start: u64) -> Result<Vec<Slot>> {
    let mut slots = Vec::new();
    let mut first = 0;
    while let Some(insertion) = edit.insertions.get(first) {
        let instruction = &edit.instructions[insertion.instruction];
        let slot = edit.slot(insertion.instruction, first, start);
        let obstacle = if family == Family::Gfx101 {
            "on gfx101x a new branch between LDS and vector memory instructions is itself a hazard"
        } else if !matches!(instruction.flow, Flow::Next | Flow::Clause) {
            "the instruction depends on its own address"
        } else if family
            .s_branch(instruction.address, start)
            .and(family.s_branch(slot.end, instruction.end()))
            .is_none()
        {
            "the appended code is beyond the 128 KiB that s_branch reaches"
        } else {
            (first, start) = (slot.insertions.end, slot.end + 4);
            slots.push(slot);
            continue;
        };
        return Err(edit.function.refuse(
            instruction.address,
            format!("no trampoline is possible: {obstacle}"),
        ));
    }
    Ok(slots)
}

/// Refuses to copy a function whose execution runs on into the code that follows it.
fn check_end(object: &CodeObject, edit: &Edit) -> Result<()> {
    let (family, function) = (object.target().family, edit.function);
    let Some(last) = edit.instructions.last().filter(|i| !i.ends_flow(family)) else {
        return Ok(());
    };
    let is_needed = |next| object.function_at(next).is_none() || !last.may_not_return(family);
    if function.open_ended || object.code_after(function).is_some_and(is_needed) {
        let reason = "the function must be copied, but runs on into what follows it";
        return Err(function.refuse(last.address, reason));
    }
    Ok(())
}

fn copy(family: Family, edit: &Edit, entry: u64) -> Result<Vec<Slot>> {
    let mut slots = Vec::<Slot>::with_capacity(edit.instructions.len());
    for index in 0..edit.instructions.len() {
        let (first, start) = slots
            .last()
            .map_or((0, entry), |slot| (slot.insertions.end, slot.end));
        slots.push(edit.slot(index, first, start));
    }
    // gfx101x mishandles a branch with the offset 0x3f. A nop after such a branch changes its
    // offset, but may give another branch that offset, so the padding is repeated until no branch
    // has it.
    let is_forbidden = |slots: &[Slot], index: usize| {
        let branch = &edit.instructions[index];
        let target = (branch.flow == Flow::Relative)
            .then(|| edit.index_of(branch.branch_target()))
            .flatten();
        let offset = target
            .and_then(|target| Family::branch_offset(slots[index].address, slots[target].start));
        offset.is_some_and(|offset| family.forbids_branch_offset(offset))
    };
    for _ in 0..MAX_PADDING_ROUNDS {
        let padded: Vec<_> = (0..slots.len())
            .filter(|&index| family == Family::Gfx101 && is_forbidden(&slots, index))
            .collect();
        if padded.is_empty() {
            return Ok(slots);
        }
        for (index, slot) in slots.iter_mut().enumerate() {
            let earlier = 4 * padded.partition_point(|&branch| branch < index) as u64;
            slot.start += earlier;
            slot.address += earlier;
            slot.end += 4 * padded.partition_point(|&branch| branch <= index) as u64;
        }
    }
    Err(edit.function.refuse(
        edit.function.address,
        "its branches cannot all avoid offset 0x3f, which gfx101x mishandles",
    ))
}
