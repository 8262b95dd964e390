//! Reads the operands of the few scalar instructions with which code computes an address and jumps
//! to it.

use super::scalar::{SOP1, SOPC, SOPP};
use super::{Class, Family, Flow, Instruction, LITERAL, LITERAL64, S_NOP};

/// The value of a source operand that stands for the constant 0.
pub(crate) const ZERO: u32 = 128;

/// The additions and subtractions, by their SOP2 opcodes. Only gfx125x has the 64-bit one.
#[derive(Clone, Copy)]
pub(crate) enum Arithmetic {
    Add = 0,
    Subtract = 1,
    AddSigned = 2,
    AddCarry = 4,
    SubtractBorrow = 5,
    Add64 = 0x53,
}

/// The integer that a source operand stands for, if it is one of the inline constants.
pub(crate) fn constant(operand: u32) -> Option<i32> {
    match operand {
        ZERO..=192 => Some(operand as i32 - 128),
        193..=208 => Some(192 - operand as i32),
        _ => None,
    }
}

impl Instruction {
    /// The register that a scalar instruction writes.
    pub(crate) fn destination(&self) -> u32 {
        self.word >> 16 & 0x7f
    }

    /// The two source operands, if this instruction is `operation`.
    pub(crate) fn sources(&self, operation: Arithmetic) -> Option<[u32; 2]> {
        (self.word >> 23 == 0x100 | operation as u32)
            .then_some([self.word & 0xff, self.word >> 8 & 0xff])
    }

    /// The other operand, if this instruction applies `operation` to `register` in place.
    pub(crate) fn applies(&self, operation: Arithmetic, register: u32) -> Option<u32> {
        let commutes = !matches!(operation, Arithmetic::Subtract | Arithmetic::SubtractBorrow);
        match self.sources(operation)? {
            _ if self.destination() != register => None,
            [first, other] if first == register => Some(other),
            [other, second] if second == register && commutes => Some(other),
            _ => None,
        }
    }

    /// Whether this instruction adds a 64-bit literal to the pair at `register`.
    pub(crate) fn adds_wide_literal(&self, register: u32) -> bool {
        self.size == 12 && self.applies(Arithmetic::Add64, register) == Some(LITERAL64)
    }

    /// The constant, if this instruction is `s_add_i32` of a literal and an inline constant.
    pub(crate) fn constant_added_to_literal(&self) -> Option<i32> {
        match self.sources(Arithmetic::AddSigned)? {
            [LITERAL, other] | [other, LITERAL] => constant(other),
            _ => None,
        }
    }

    /// Whether this instruction is `s_abs_i32` of `register` in place.
    pub(crate) fn takes_magnitude(&self, family: Family, register: u32) -> bool {
        let opcode = match family {
            Family::Gfx9 => 0x30,
            Family::Gfx101 | Family::Gfx103 => 0x34,
            Family::Gfx11 | Family::Gfx12 | Family::Gfx125 => 0x15,
        };
        self.word == SOP1 << 23 | register << 16 | opcode << 8 | register
    }

    /// Whether this instruction is `s_cmp_ge_i32` of `register` and 0.
    pub(crate) fn tests_sign(&self, register: u32) -> bool {
        self.word == SOPC << 23 | 3 << 16 | ZERO << 8 | register
    }

    /// Whether this instruction is `s_cbranch_scc1`.
    pub(crate) fn branches_if_true(&self, family: Family) -> bool {
        let opcode = if family >= Family::Gfx11 { 0x22 } else { 5 };
        self.word >> 16 == SOPP << 7 | opcode
    }

    /// The register pair that holds the address, if this instruction jumps to or calls an address
    /// in registers.
    pub(crate) fn jump_register(&self) -> Option<u32> {
        (self.class == Class::Branch && matches!(self.flow, Flow::Next | Flow::Call))
            .then_some(self.word & 0xff)
    }

    /// Whether this instruction may put an address into the pair at `register`. The masks that
    /// vector comparisons and carries write are no addresses, and do not count.
    pub(crate) fn may_write(&self, family: Family, register: u32) -> bool {
        const READ_FIRST_LANE: u32 = 0x7e00_0400;
        let read_lane = if family == Family::Gfx9 {
            0xd289
        } else {
            0xd760
        };
        let written = match self.class {
            Class::Smem => {
                let first = self.word >> 6 & 0x7f;
                // The low bits of a load's opcode give its length. Other opcodes count as long.
                let opcode = self.word >> if family >= Family::Gfx12 { 13 } else { 18 };
                let length = 1 << (opcode & 7).min(4);
                return first <= register + 1 && register < first + length;
            }
            Class::Valu if self.word & 0xfe01_fe00 == READ_FIRST_LANE => self.word >> 17 & 0xff,
            Class::Valu if self.word >> 16 == read_lane => self.word & 0xff,
            Class::Branch if self.flow == Flow::Next => return false,
            Class::Salu | Class::Branch if ![SOPC, SOPP].contains(&(self.word >> 23)) => {
                self.destination()
            }
            _ => return false,
        };
        written & !1 == register
    }

    /// Whether this instruction is one that compilers put between an `s_getpc_b64` into the pair at
    /// `register` and the additions to that pair. None of them changes the address in the pair.
    pub(crate) fn is_pc_filler(&self, family: Family, register: u32) -> bool {
        const S_DELAY_ALU: u32 = 0xbf87;
        const S_WAIT_ALU: u32 = 0xbf88;
        let high = register + 1;
        let sign_extend_high = SOP1 << 23 | high << 16 | 0x0f << 8 | high;
        match self.word >> 16 {
            opcode if opcode == S_NOP >> 16 => true,
            S_DELAY_ALU | S_WAIT_ALU => family >= Family::Gfx11,
            _ => family >= Family::Gfx12 && self.word == sign_extend_high,
        }
    }
}
