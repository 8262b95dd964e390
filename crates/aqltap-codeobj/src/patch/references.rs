//! Addresses that code computes from the program counter.
//!
//! The linker resolves them and leaves no relocation behind, so they are found by shape.

use crate::isa::{self, Flow, Instruction};
use crate::{CodeObject, Function, Result};

/// A distance that is added to the address after instruction `anchor`.
pub(super) struct Reference {
    pub anchor: usize,
    pub target: u64,
    low: Word,
    /// `None` if the hardware extends the sign of `low`.
    high: Option<Word>,
}

/// A literal: the index of its instruction, and its offset in that.
#[derive(Clone, Copy)]
struct Word(usize, u64);

impl Reference {
    /// Stores `distance`, given a way to write a word at an offset into an instruction. Returns
    /// whether it fits.
    pub fn store(&self, distance: u64, mut write: impl FnMut(usize, u64, u32)) -> bool {
        if self.high.is_none() && i32::try_from(distance as i64).is_err() {
            return false;
        }
        write(self.low.0, self.low.1, distance as u32);
        if let Some(Word(instruction, offset)) = self.high {
            write(instruction, offset, (distance >> 32) as u32);
        }
        true
    }
}

/// Each use of the program counter in `function`, or the address of one whose shape is unknown.
pub(super) fn find<'a>(
    object: &'a CodeObject,
    function: &'a Function,
    instructions: &'a [Instruction],
) -> impl Iterator<Item = Result<Reference, u64>> + 'a {
    let code = object.code(function);
    let read = move |Word(index, offset)| {
        let at = (instructions[index].address + offset - function.address) as usize;
        u32::from_le_bytes(std::array::from_fn(|i| code[at + i]))
    };
    let anchors = instructions
        .iter()
        .enumerate()
        .filter(|(_, i)| matches!(i.flow, Flow::GetPc | Flow::AddPc));
    anchors.map(move |(anchor, instruction)| {
        let (low, high) =
            literals(object.target().family, instructions, anchor).ok_or(instruction.address)?;
        let distance = match high {
            Some(high) => u64::from(read(high)) << 32 | u64::from(read(low)),
            None => i64::from(read(low) as i32) as u64,
        };
        Ok(Reference {
            anchor,
            target: instruction.end().wrapping_add(distance),
            low,
            high,
        })
    })
}

fn literals(
    family: isa::Family,
    instructions: &[Instruction],
    anchor: usize,
) -> Option<(Word, Option<Word>)> {
    let instruction = &instructions[anchor];
    if instruction.flow == Flow::AddPc {
        return (instruction.size > 4).then_some((
            Word(anchor, 4),
            (instruction.size == 12).then_some(Word(anchor, 8)),
        ));
    }
    let register = instruction.word >> 16 & 0x7f;
    let mut rest = (anchor + 1..)
        .zip(&instructions[anchor + 1..])
        .filter(|(_, i)| !isa::is_pc_filler(family, i, register));
    let (first, add) = rest.next()?;
    if isa::is_add_nc_u64(family, add, register) && add.size == 12 {
        return Some((Word(first, 4), Some(Word(first, 8))));
    }
    let (second, carry) = rest.next()?;
    (isa::is_add_u32(add, register) && isa::is_addc_u32(carry, register + 1))
        .then_some((Word(first, 4), Some(Word(second, 4))))
}
