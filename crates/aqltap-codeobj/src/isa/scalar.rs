//! Decodes the scalar ALU instructions, which include all branches and calls.

use super::{Class, Family, literal_size};

/// How an instruction depends on its own address or on its neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flow {
    /// The instruction does the same at any address, so it can be moved freely.
    Next,
    /// A branch or call whose low 16 bits count words from the next instruction.
    Relative,
    /// The instruction is `s_getpc_b64`, which reads the address of the next instruction.
    GetPc,
    /// The instruction is `s_add_pc_i64`, which jumps by a distance from its own end.
    AddPc,
    /// The instruction is the call `s_swappc_b64`, whose own address determines the return address.
    Call,
    /// The instruction is `s_clause`, and the next `(word & 63) + 1` instructions must follow it
    /// directly.
    Clause,
}

pub(super) const SOP1: u32 = 0x17d;
pub(super) const SOPC: u32 = 0x17e;
pub(super) const SOPP: u32 = 0x17f;

pub(super) fn decode(family: Family, word: u32) -> (u8, Class, Flow) {
    let sources = [word & 0xff, word >> 8 & 0xff];
    let with = |sources: &[u32]| 4 + literal_size(family, sources);
    match word >> 23 {
        SOPP => {
            let (class, flow) = sopp(family, word >> 16 & 0x7f);
            (4, class, flow)
        }
        // The second source field of `s_set_gpr_idx_on` is a mode, not an operand, so it never
        // brings a literal.
        SOPC if family == Family::Gfx9 && word >> 16 & 0x7f == 0x11 => {
            (with(&sources[..1]), Class::Salu, Flow::Next)
        }
        SOPC => (with(&sources), Class::Salu, Flow::Next),
        // The source field of `s_sendmsg_rtn` is a message number, not an operand, so it never
        // brings a literal.
        SOP1 if family >= Family::Gfx11 && matches!(sources[1], 0x4c | 0x4d) => {
            (4, Class::Salu, Flow::Next)
        }
        SOP1 => {
            let (class, flow) = sop1(family, sources[1]);
            (with(&sources[..1]), class, flow)
        }
        _ if word >> 28 == 0xb => sopk(family, word >> 23 & 0x1f),
        _ => match (family, word >> 23 & 0x7f) {
            // These opcodes are `s_fmaak_f32` and `s_fmamk_f32`, which always carry a literal.
            (Family::Gfx11 | Family::Gfx12 | Family::Gfx125, 0x45 | 0x46) => {
                (8, Class::Salu, Flow::Next)
            }
            // These opcodes are `s_cbranch_g_fork` and `s_rfe_restore_b64`, which jump to an
            // address in registers.
            (Family::Gfx9, 0x29 | 0x2b) => (with(&sources), Class::Branch, Flow::Next),
            _ => (with(&sources), Class::Salu, Flow::Next),
        },
    }
}

fn sopp(family: Family, opcode: u32) -> (Class, Flow) {
    use Family::*;
    match (family, opcode) {
        (Gfx9 | Gfx101 | Gfx103, 2 | 4..=9 | 0x17..=0x1a)
        | (Gfx11 | Gfx12 | Gfx125, 0x20..=0x2a) => (Class::Branch, Flow::Relative),
        (Gfx101 | Gfx103, 0x21) | (Gfx11 | Gfx12 | Gfx125, 0x05) => (Class::Salu, Flow::Clause),
        (Gfx9 | Gfx101 | Gfx103, 0x0a) | (Gfx11, 0x3d) | (Gfx12 | Gfx125, 0x14 | 0x15) => {
            (Class::Barrier, Flow::Next)
        }
        _ => (Class::Salu, Flow::Next),
    }
}

fn sop1(family: Family, opcode: u32) -> (Class, Flow) {
    use Family::*;
    // `s_getpc`, `s_setpc`, `s_swappc` and `s_rfe` have consecutive opcodes in every family, so
    // they are recognised by their distance from the opcode of `s_getpc`.
    let getpc = match family {
        Gfx9 => 0x1c,
        Gfx101 | Gfx103 => 0x1f,
        Gfx11 | Gfx12 | Gfx125 => 0x47,
    };
    match (family, opcode, opcode.wrapping_sub(getpc)) {
        (_, _, 0) => (Class::Salu, Flow::GetPc),
        (_, _, 1 | 3) | (Gfx9, 0x2e, _) => (Class::Branch, Flow::Next),
        (_, _, 2) => (Class::Branch, Flow::Call),
        (Gfx125, 0x4b, _) => (Class::Branch, Flow::AddPc),
        (Gfx12 | Gfx125, 0x4e | 0x4f | 0x51 | 0x52, _) => (Class::Barrier, Flow::Next),
        _ => (Class::Salu, Flow::Next),
    }
}

fn sopk(family: Family, opcode: u32) -> (u8, Class, Flow) {
    use Family::*;
    match (family, opcode) {
        // This opcode is `s_setreg_imm32_b32`, which always carries a literal.
        (Gfx9, 20) | (Gfx101 | Gfx103, 21) | (Gfx11 | Gfx12 | Gfx125, 19) => {
            (8, Class::Salu, Flow::Next)
        }
        // These opcodes are `s_call_b64`, `s_cbranch_i_fork` and `s_subvector_loop_*`, which branch
        // by a 16-bit offset.
        (Gfx9, 0x10 | 0x15)
        | (Gfx101 | Gfx103, 0x16 | 0x1b | 0x1c)
        | (Gfx11, 0x14 | 0x16 | 0x17)
        | (Gfx12 | Gfx125, 0x14) => (4, Class::Branch, Flow::Relative),
        _ => (4, Class::Salu, Flow::Next),
    }
}
