//! Finds the ways in which execution can go on from a function's instructions, other than to the
//! next one.

use std::collections::HashSet;

use super::references::{self, Reference};
use crate::isa::{Class, Family, Flow, Instruction};
use crate::{CodeObject, Function};

/// The register pair in which compiled functions get their return address.
const RETURN_ADDRESS: u32 = 30;

/// An instruction, by its address, and where it leads.
pub(super) struct Exit {
    pub from: u64,
    pub to: Destination,
}

pub(super) enum Destination {
    /// The instruction branches to this address, or calls it.
    Jump(u64),
    /// The instruction computes this address, which may be that of code or of data.
    Pointer(u64),
    /// The instruction is the function's last, and execution can run on past it.
    RunsOn,
    /// The instruction jumps to an address that is known only when it runs.
    Unknown,
}

pub(super) fn find(
    object: &CodeObject,
    function: &Function,
    instructions: &[Instruction],
) -> Vec<Exit> {
    let family = object.target().family;
    let references: Vec<_> = references::find(object, function, instructions)
        .flatten()
        .collect();
    let mut exits = Vec::new();
    let mut add = |instruction: &Instruction, to| {
        exits.push(Exit {
            from: instruction.address,
            to,
        })
    };
    let mut labels = Vec::new();
    for branch in instructions.iter().filter(|i| i.flow == Flow::Relative) {
        labels.push(branch.branch_target());
        add(branch, Destination::Jump(branch.branch_target()));
    }
    for reference in &references {
        labels.push(reference.target);
        let anchor = &instructions[reference.anchor];
        match anchor.flow {
            Flow::AddPc => add(anchor, Destination::Jump(reference.target)),
            _ => add(anchor, Destination::Pointer(reference.target)),
        }
    }
    labels.sort_unstable();

    let registers = Registers {
        family,
        function,
        instructions,
        references: &references,
        labels,
    };
    // The jumps through one register pair share their possible targets, which are listed once.
    let mut listed = HashSet::new();
    for (index, jump) in instructions.iter().enumerate() {
        if jump.flow == Flow::AddPc && jump.size == 4 {
            add(jump, Destination::Unknown);
        }
        let Some(register) = jump.jump_register() else {
            continue;
        };
        if let Some(reference) = registers.computed_before(index, register) {
            add(jump, Destination::Jump(reference.target));
        } else if !registers.is_return(index, register) && listed.insert(register) {
            match registers.only_computed(register) {
                Some(targets) => targets
                    .into_iter()
                    .for_each(|target| add(jump, Destination::Jump(target))),
                None => add(jump, Destination::Unknown),
            }
        }
    }
    match instructions.last() {
        Some(last) if !last.ends_flow(family) => add(last, Destination::RunsOn),
        _ => {}
    }
    exits
}

/// Works out what a pair of registers holds when a function jumps through it.
struct Registers<'a> {
    family: Family,
    function: &'a Function,
    instructions: &'a [Instruction],
    references: &'a [Reference],
    /// The sorted addresses at which execution can arrive from elsewhere.
    labels: Vec<u64>,
}

impl Registers<'_> {
    /// The reference into `register` of which the instruction at `index` is a part.
    fn reference_at(&self, index: usize, register: u32) -> Option<&Reference> {
        let started = self.references.partition_point(|r| r.anchor <= index);
        self.references[..started].last().filter(|reference| {
            let anchor = &self.instructions[reference.anchor];
            index <= reference.last
                && anchor.flow == Flow::GetPc
                && anchor.destination() == register
        })
    }

    /// The index of the instruction that wrote `register` last, if nothing branches between it and
    /// the instruction at `index`, and no branch lands there.
    fn last_write(&self, index: usize, register: u32) -> Option<usize> {
        for earlier in (0..index).rev() {
            let instruction = &self.instructions[earlier];
            if instruction.class == Class::Branch
                || self.labels.binary_search(&instruction.end()).is_ok()
            {
                break;
            }
            if instruction.may_write(self.family, register) {
                return Some(earlier);
            }
        }
        None
    }

    /// The reference that `register` is sure to hold at the instruction at `index`.
    fn computed_before(&self, index: usize, register: u32) -> Option<&Reference> {
        self.reference_at(self.last_write(index, register)?, register)
    }

    /// Whether the jump at `index` returns to a caller. A compiled function that makes calls reads
    /// its return address back from a vector register first.
    fn is_return(&self, index: usize, register: u32) -> bool {
        let is_restored = |write: usize| self.instructions[write].class == Class::Valu;
        register == RETURN_ADDRESS
            && !self.function.is_kernel()
            && self.instructions[index].flow != Flow::Call
            && self.last_write(index, register).is_none_or(is_restored)
    }

    /// The addresses that `register` can hold, if the function writes nothing else into it. That is
    /// the case where a compiler computes the address of a call ahead of a loop.
    fn only_computed(&self, register: u32) -> Option<Vec<u64>> {
        let targets = (0..self.instructions.len())
            .filter(|&index| self.instructions[index].may_write(self.family, register))
            .map(|index| Some(self.reference_at(index, register)?.target));
        targets
            .collect::<Option<Vec<_>>>()
            .filter(|targets| !targets.is_empty())
    }
}
