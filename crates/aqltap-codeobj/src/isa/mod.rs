//! As much of the instruction sets as patching needs: lengths, classes and control flow.

mod operands;
mod scalar;
mod vector;

pub(crate) use operands::{Arithmetic, ZERO, constant};
pub(crate) use scalar::Flow;

/// A family of GPU processors that encode instructions alike. The oldest comes first, so that
/// families can be compared by age.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Family {
    /// The processors of gfx8, gfx9 and CDNA.
    Gfx9,
    Gfx101,
    Gfx103,
    Gfx11,
    Gfx12,
    Gfx125,
}

/// What kind of work an instruction does. Each has exactly one class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Class {
    /// Scalar arithmetic and program control, such as waits and nops.
    Salu,
    /// Branches, calls and returns.
    Branch,
    /// Work-group barriers.
    Barrier,
    /// Vector arithmetic.
    Valu,
    /// MFMA, SMFMAC, WMMA and SWMMAC.
    Matrix,
    /// Scalar memory.
    Smem,
    /// Buffer, image, flat, global and scratch memory.
    Vmem,
    /// The local data share.
    Lds,
    /// Graphics exports.
    Export,
}

impl std::fmt::Display for Class {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Salu => "salu",
            Self::Branch => "branch",
            Self::Barrier => "barrier",
            Self::Valu => "valu",
            Self::Matrix => "matrix",
            Self::Smem => "smem",
            Self::Vmem => "vmem",
            Self::Lds => "lds",
            Self::Export => "export",
        })
    }
}

/// One decoded instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Instruction {
    /// Where it is, as `llvm-objdump -d` numbers it.
    pub address: u64,
    /// Its length in bytes.
    pub size: u8,
    /// Its kind.
    pub class: Class,
    /// The instruction's first 32 bits, which hold its opcode.
    pub(crate) word: u32,
    pub(crate) flow: Flow,
}

impl Instruction {
    pub(crate) fn end(&self) -> u64 {
        self.address + u64::from(self.size)
    }

    /// The address that this instruction jumps to, if it is a branch with a 16-bit offset.
    pub(crate) fn branch_target(&self) -> u64 {
        self.end()
            .wrapping_add_signed(4 * i64::from(self.word as i16))
    }

    /// Whether execution never falls through from this instruction to the next, as with `s_endpgm`,
    /// `s_branch` and `s_setpc_b64`.
    pub(crate) fn ends_flow(&self, family: Family) -> bool {
        let (endpgm, branch) = if family >= Family::Gfx11 {
            (0xbfb0, 0xbfa0)
        } else {
            (0xbf81, 0xbf82)
        };
        [endpgm, branch].contains(&(self.word >> 16))
            || (self.class == Class::Branch && matches!(self.flow, Flow::Next | Flow::AddPc))
    }

    /// Whether this is a call or a trap. A compiled function ends with one that does not come back.
    pub(crate) fn may_not_return(&self, family: Family) -> bool {
        self.flow == Flow::Call || self.word >> 16 == family.trap()[0] >> 16
    }

    /// How many instructions the clause holds, if this is `s_clause`.
    pub(crate) fn clause_length(&self) -> usize {
        1 + (self.word & 63) as usize
    }

    /// Whether this is `v_wmma_i32_16x16x64_iu8` or `v_swmmac_i32_16x16x128_iu8` of gfx1250.
    pub(crate) fn is_integer_wmma(&self, family: Family) -> bool {
        family == Family::Gfx125 && matches!(self.word >> 16, 0xcc72 | 0xcc7b)
    }
}

pub(crate) const S_NOP: u32 = 0xbf80_0000;
pub(crate) const V_NOP: u32 = 0x7e00_0000;
/// The value of a source operand which says that a 32-bit literal follows the instruction.
pub(crate) const LITERAL: u32 = 255;
/// The value of a source operand which says, on gfx125x, that a 64-bit literal follows the
/// instruction.
const LITERAL64: u32 = 254;

pub(crate) fn decode(family: Family, code: &[u8], address: u64) -> Option<Instruction> {
    let word = u32::from_le_bytes(*code.first_chunk()?);
    let at = |offset| {
        code.get(offset..)
            .and_then(<[u8]>::first_chunk)
            .map_or(0, |b| u32::from_le_bytes(*b))
    };
    let (size, class, flow) = if word >> 30 == 0b10 {
        scalar::decode(family, word)
    } else {
        let (size, class) = vector::decode(family, [word, at(4), at(8)])?;
        (size, class, Flow::Next)
    };
    (usize::from(size) <= code.len()).then_some(Instruction {
        address,
        size,
        class,
        word,
        flow,
    })
}

/// The bytes that a literal adds to an instruction with the source operands `sources`. An
/// instruction has at most one literal, which its operands share.
fn literal_size(family: Family, sources: &[u32]) -> u8 {
    if family == Family::Gfx125 && sources.contains(&LITERAL64) {
        8
    } else if sources.contains(&LITERAL) {
        4
    } else {
        0
    }
}

impl Family {
    /// The 16-bit offset field for a branch at the address `from` that goes to `to`, or `None` if
    /// that is too far.
    pub(crate) fn branch_offset(from: u64, to: u64) -> Option<u16> {
        let words = to.wrapping_sub(from + 4) as i64 / 4;
        i16::try_from(words).ok().map(|offset| offset as u16)
    }

    /// Whether the hardware mishandles a branch with this offset.
    pub(crate) fn forbids_branch_offset(self, offset: u16) -> bool {
        self == Self::Gfx101 && offset == 0x3f
    }

    pub(crate) fn s_branch(self, from: u64, to: u64) -> Option<u32> {
        let opcode = if self >= Self::Gfx11 {
            0xbfa0_0000
        } else {
            0xbf82_0000
        };
        Self::branch_offset(from, to)
            .filter(|&offset| !self.forbids_branch_offset(offset))
            .map(|offset| opcode | u32::from(offset))
    }

    /// The encoding of `s_trap 2`, which is what `__builtin_trap` compiles to.
    pub(crate) fn trap(self) -> &'static [u32] {
        if self >= Self::Gfx11 {
            &[0xbf90_0002]
        } else {
            &[0xbf92_0002]
        }
    }

    /// Instructions that wait until every memory counter is zero.
    pub(crate) fn wait_for_memory(self) -> &'static [u32] {
        match self {
            // This is `s_waitcnt 0`, which on gfx9 covers both loads and stores.
            Self::Gfx9 => &[0xbf8c_0000],
            // These are `s_waitcnt 0` and then `s_waitcnt_vscnt null, 0`, since gfx10 and gfx11
            // count stores separately.
            Self::Gfx101 | Self::Gfx103 => &[0xbf8c_0000, 0xbbfd_0000],
            Self::Gfx11 => &[0xbf89_0000, 0xbc7c_0000],
            // This is `s_wait_idle`, which from gfx12 on waits for every counter.
            Self::Gfx12 | Self::Gfx125 => &[0xbf8a_0000],
        }
    }

    /// Whether `word` is one with which assemblers and linkers fill the room between functions.
    pub(crate) fn is_padding(self, word: u32) -> bool {
        [0, S_NOP, self.padding()].contains(&word)
    }

    /// The instruction with which compilers pad after the last function: `s_code_end`, or `s_nop`
    /// on gfx9, which lacks that.
    pub(crate) fn padding(self) -> u32 {
        if self == Self::Gfx9 {
            S_NOP
        } else {
            0xbf9f_0000
        }
    }
}
