//! Finds the addresses that GPU code computes from the program counter.
//!
//! The linker resolves such addresses and leaves no relocation behind, so they are found by
//! recognising the instruction sequences that compilers emit for them.

use crate::isa::{self, Flow, Instruction};
use crate::{CodeObject, Function, Result};

/// An address that code computes by adding a literal distance to the program counter. `anchor` is
/// the index of the instruction that reads the program counter.
pub(super) struct Reference {
    pub anchor: usize,
    pub target: u64,
    low: Literal,
    /// The literal that holds the upper 32 bits of the distance, or `None` if the hardware gets
    /// them by extending the sign of the lower 32.
    high: Option<Literal>,
}

/// The place of a 32-bit literal: the index of its instruction, and its byte offset within that
/// instruction.
#[derive(Clone, Copy)]
struct Literal(usize, u64);

impl Reference {
    /// Writes a new `distance` into the reference's literals, by calling `write` with an
    /// instruction's index, a byte offset and a word. Returns false, having written nothing, if the
    /// distance does not fit.
    pub fn store(&self, distance: u64, mut write: impl FnMut(usize, u64, u32)) -> bool {
        if self.high.is_none() && i32::try_from(distance as i64).is_err() {
            return false;
        }
        write(self.low.0, self.low.1, distance as u32);
        if let Some(Literal(instruction, offset)) = self.high {
            write(instruction, offset, (distance >> 32) as u32);
        }
        true
    }
}

/// Finds each use of the program counter in `function`. A use whose instruction sequence is not
/// recognised gives an error that holds its address.
pub(super) fn find<'a>(
    object: &'a CodeObject,
    function: &'a Function,
    instructions: &'a [Instruction],
) -> impl Iterator<Item = Result<Reference, u64>> + 'a {
    let code = object.code(function);
    let read = move |Literal(index, offset)| {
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
) -> Option<(Literal, Option<Literal>)> {
    let instruction = &instructions[anchor];
    if instruction.flow == Flow::AddPc {
        return (instruction.size > 4).then_some((
            Literal(anchor, 4),
            (instruction.size == 12).then_some(Literal(anchor, 8)),
        ));
    }
    let register = instruction.word >> 16 & 0x7f;
    let mut rest = (anchor + 1..)
        .zip(&instructions[anchor + 1..])
        .filter(|(_, i)| !isa::is_pc_filler(family, i, register));
    let (first, add) = rest.next()?;
    if isa::is_add_nc_u64(family, add, register) && add.size == 12 {
        return Some((Literal(first, 4), Some(Literal(first, 8))));
    }
    let (second, carry) = rest.next()?;
    (isa::is_add_u32(add, register) && isa::is_addc_u32(carry, register + 1))
        .then_some((Literal(first, 4), Some(Literal(second, 4))))
}
