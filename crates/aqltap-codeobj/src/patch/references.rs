//! Finds the addresses that GPU code computes from the program counter.
//!
//! The linker resolves such addresses and leaves no relocation behind, so they are found by
//! recognising the instruction sequences that compilers and AMD's GEMM generator, Tensile, emit.

use std::ops::Range;

use crate::isa::{self, Arithmetic, Class, Family, Flow, Instruction, LITERAL, ZERO};
use crate::{CodeObject, Function, Result};

/// The distances that a sequence with one 32-bit literal can cover.
const EITHER_WAY: Range<i64> = -(1 << 31)..1 << 31;
const FORWARD: Range<i64> = 0..1 << 32;
const BACKWARD: Range<i64> = -(1 << 31)..0;

/// An address that code computes by adding a literal distance to the program counter.
pub(super) struct Reference {
    /// The index of the instruction that reads the program counter.
    pub anchor: usize,
    /// The index of the last instruction that takes part in computing the address.
    pub last: usize,
    pub target: u64,
    distance: Distance,
}

/// How a sequence of instructions holds its distance.
enum Distance {
    /// Two literals hold the lower and the upper 32 bits.
    Wide(Literal, Literal),
    /// The literal plus `addend` gives the lower 32 bits. The instructions supply the upper bits in
    /// such a way that the distance lies in `span`.
    Narrow {
        literal: Literal,
        addend: i32,
        span: Range<i64>,
    },
}

/// The place of a 32-bit literal: the index of its instruction, and its byte offset within that
/// instruction.
#[derive(Clone, Copy)]
struct Literal(usize, u64);

impl Distance {
    /// A distance whose literal directly follows the first word of the instruction at `index`.
    fn narrow(index: usize, addend: i32, span: Range<i64>) -> Self {
        Self::Narrow {
            literal: Literal(index, 4),
            addend,
            span,
        }
    }

    fn load(&self, read: impl Fn(Literal) -> u32) -> Option<u64> {
        match self {
            Self::Wide(low, high) => Some(u64::from(read(*high)) << 32 | u64::from(read(*low))),
            Self::Narrow {
                literal,
                addend,
                span,
            } => {
                let low = i64::from(read(*literal).wrapping_add_signed(*addend));
                let distance = [low, low - (1 << 32)]
                    .into_iter()
                    .find(|distance| span.contains(distance));
                distance.map(|distance| distance as u64)
            }
        }
    }
}

impl Reference {
    /// Writes a new `distance` into the reference's literals, by calling `write` with an
    /// instruction's index, a byte offset and a word. Returns false, having written nothing, if the
    /// distance does not fit.
    pub fn store(&self, distance: u64, mut write: impl FnMut(usize, u64, u32)) -> bool {
        match &self.distance {
            Distance::Wide(low, high) => {
                write(low.0, low.1, distance as u32);
                write(high.0, high.1, (distance >> 32) as u32);
            }
            Distance::Narrow { span, .. } if !span.contains(&(distance as i64)) => return false,
            Distance::Narrow {
                literal, addend, ..
            } => {
                let word = (distance as u32).wrapping_sub(*addend as u32);
                write(literal.0, literal.1, word);
            }
        }
        true
    }

    /// Whether the code goes on to add to the address, as it does to pick an entry of a table.
    pub fn is_indexed(&self, family: Family, instructions: &[Instruction]) -> bool {
        let anchor = &instructions[self.anchor];
        let register = anchor.destination();
        let mut rest = instructions[self.last + 1..].iter();
        anchor.flow == Flow::GetPc
            && rest
                .find(|i| {
                    i.class == Class::Branch
                        || i.flow == Flow::GetPc
                        || i.may_write(family, register)
                })
                .is_some_and(|next| {
                    [Arithmetic::Add, Arithmetic::Subtract, Arithmetic::Add64]
                        .into_iter()
                        .any(|operation| next.applies(operation, register).is_some())
                })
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
        let mut sequence = Sequence {
            family: object.target().family,
            instructions,
            register: instruction.destination(),
            at: anchor,
        };
        let distance = sequence.distance().ok_or(instruction.address)?;
        let bytes = distance.load(read).ok_or(instruction.address)?;
        Ok(Reference {
            anchor,
            last: sequence.at,
            target: instruction.end().wrapping_add(bytes),
            distance,
        })
    })
}

/// Reads the instructions that turn the program counter into an address.
struct Sequence<'a> {
    family: Family,
    instructions: &'a [Instruction],
    /// The first of the two registers that receive the program counter.
    register: u32,
    /// The index of the instruction that was read last.
    at: usize,
}

impl Sequence<'_> {
    fn next(&mut self) -> Option<Instruction> {
        self.at += 1 + self.instructions[self.at + 1..]
            .iter()
            .position(|i| !i.is_pc_filler(self.family, self.register))?;
        Some(self.instructions[self.at])
    }

    fn distance(&mut self) -> Option<Distance> {
        let wide = |index| Distance::Wide(Literal(index, 4), Literal(index, 8));
        let anchor = self.instructions[self.at];
        if anchor.flow == Flow::AddPc {
            return match anchor.size {
                8 => Some(Distance::narrow(self.at, 0, EITHER_WAY)),
                12 => Some(wide(self.at)),
                _ => None,
            };
        }
        let first = self.next()?;
        let low = self.at;
        if first.adds_wide_literal(self.register) {
            return Some(wide(low));
        }
        if let Some(addend) = first.constant_added_to_literal() {
            let span = self.span_through(first.destination())?;
            return Some(Distance::narrow(low, addend, span));
        }
        if first.applies(Arithmetic::Add, self.register)? != LITERAL {
            return None;
        }
        let carry = self.next()?;
        match carry.applies(Arithmetic::AddCarry, self.register + 1)? {
            LITERAL => Some(Distance::Wide(Literal(low, 4), Literal(self.at, 4))),
            operand => match isa::constant(operand)? {
                0 => Some(Distance::narrow(low, 0, FORWARD)),
                -1 => Some(Distance::narrow(low, 0, BACKWARD)),
                _ => None,
            },
        }
    }

    /// Reads the rest of a sequence of Tensile's, which has put the distance into the register
    /// `spare`. It then adds the distance, or subtracts its magnitude, or tests its sign and has an
    /// arm for each.
    fn span_through(&mut self, spare: u32) -> Option<Range<i64>> {
        if spare == self.register || spare == self.register + 1 {
            return None;
        }
        let first = self.next()?;
        if first.takes_magnitude(self.family, spare) {
            return self.subtracts(spare).then_some(BACKWARD);
        }
        if !first.tests_sign(spare) {
            return self.adds(first, spare).then_some(FORWARD);
        }
        let branch = self.next()?;
        let has_backward_arm = branch.branches_if_true(self.family)
            && self.next()?.takes_magnitude(self.family, spare)
            && self.subtracts(spare);
        let jump = self.next()?;
        let forward = self.next()?;
        (has_backward_arm
            && jump.jump_register() == Some(self.register)
            && jump.ends_flow(self.family)
            && branch.branch_target() == jump.end()
            && self.adds(forward, spare))
        .then_some(EITHER_WAY)
    }

    /// Whether `first` and the next instruction add `spare` to the address.
    fn adds(&mut self, first: Instruction, spare: u32) -> bool {
        first.applies(Arithmetic::Add, self.register) == Some(spare)
            && self.next_applies(Arithmetic::AddCarry, self.register + 1, ZERO)
    }

    /// Whether the next two instructions subtract `spare` from the address.
    fn subtracts(&mut self, spare: u32) -> bool {
        self.next_applies(Arithmetic::Subtract, self.register, spare)
            && self.next_applies(Arithmetic::SubtractBorrow, self.register + 1, ZERO)
    }

    fn next_applies(&mut self, operation: Arithmetic, register: u32, operand: u32) -> bool {
        self.next().and_then(|i| i.applies(operation, register)) == Some(operand)
    }
}
