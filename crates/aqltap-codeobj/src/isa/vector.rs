//! Decodes the lengths and classes of vector and memory instructions.

use super::Family::{self, *};
use super::{Class, LITERAL, literal_size};

/// This and the next three values of the first source operand each add a word to the instruction,
/// which selects lanes or parts of a register.
const SDWA: u32 = 249;
const DPP16: u32 = 250;
const DPP8: u32 = 233;
const DPP8_FETCH_INACTIVE: u32 = 234;

/// The length and class of the instruction whose first words are given.
pub(super) fn decode(family: Family, [word, second, third]: [u32; 3]) -> Option<(u8, Class)> {
    // A scale prefix and the matrix operation after it count as one instruction of 16 bytes, so
    // that nothing is ever inserted between them.
    if let (Gfx9, 0xd3ac, 0xd3) | (Gfx125, 0xcc35 | 0xcc3a, 0xcc) =
        (family, word >> 16, third >> 24)
    {
        return Some((16, Class::Matrix));
    }
    if word >> 31 == 0 {
        return Some((vop2(family, word), Class::Valu));
    }
    match family {
        Gfx9 => gfx9(word),
        Gfx101 | Gfx103 => gfx10(family, word, second),
        Gfx11 | Gfx12 | Gfx125 => gfx11(family, word, second),
    }
}

/// The length of an instruction in the VOP2 encoding, or in VOP1 or VOPC, which use two of VOP2's
/// opcodes as their prefixes.
fn vop2(family: Family, word: u32) -> u8 {
    let source = word & 0x1ff;
    match (family, word >> 25) {
        // These opcodes are the multiply-add instructions that always carry a literal.
        (Gfx9, 0x17 | 0x18 | 0x24 | 0x25)
        | (Gfx101 | Gfx103, 0x20 | 0x21 | 0x2c | 0x2d | 0x37 | 0x38)
        | (Gfx11 | Gfx12 | Gfx125, 0x2c | 0x2d | 0x37 | 0x38) => 8,
        (Gfx125, 0x23 | 0x24) => 12,
        _ if source == DPP16 => 8,
        _ if source == SDWA && family < Gfx11 => 8,
        _ if matches!(source, DPP8 | DPP8_FETCH_INACTIVE) && family > Gfx9 => 8,
        _ => 4 + literal_size(family, &[source]),
    }
}

/// The length of an instruction in the VOP3 or VOP3P encoding on gfx10 and later, where these can
/// take a literal.
fn vop3(family: Family, second: u32) -> u8 {
    let sources = [second & 0x1ff, second >> 9 & 0x1ff, second >> 18 & 0x1ff];
    let dpp = family >= Gfx11 && matches!(sources[0], DPP16 | DPP8 | DPP8_FETCH_INACTIVE);
    if dpp || sources.contains(&LITERAL) {
        12
    } else {
        8
    }
}

fn gfx9(word: u32) -> Option<(u8, Class)> {
    Some(match word >> 26 {
        0x30 => (8, Class::Smem),
        0x31 => (8, Class::Export),
        0x34 => match word >> 16 {
            0xd3ac..=0xd3ae | 0xd3b4..=0xd3d7 | 0xd3da..=0xd3ff => (8, Class::Matrix),
            _ => (8, Class::Valu),
        },
        0x35 => (4, Class::Valu),
        0x36 => (8, Class::Lds),
        0x37 | 0x38 | 0x3a | 0x3c => (8, Class::Vmem),
        _ => return None,
    })
}

fn gfx10(family: Family, word: u32, second: u32) -> Option<(u8, Class)> {
    Some(match word >> 26 {
        0x32 => (4, Class::Valu),
        0x33 | 0x35 => (vop3(family, second), Class::Valu),
        0x36 => (8, Class::Lds),
        0x37 | 0x38 | 0x3a => (8, Class::Vmem),
        // An image instruction has a field that counts the extra words of addresses that follow it.
        0x3c => (8 + 4 * (word >> 1 & 3) as u8, Class::Vmem),
        0x3d => (8, Class::Smem),
        0x3e => (8, Class::Export),
        _ => return None,
    })
}

fn gfx11(family: Family, word: u32, second: u32) -> Option<(u8, Class)> {
    Some(match (family, word >> 26) {
        (_, 0x32) => (vopd(word, second), Class::Valu),
        (_, 0x33) => match (family, word >> 24, word >> 16 & 0xff) {
            (Gfx125, 0xcc, 0x33 | 0x35 | 0x3a) | (_, 0xcc, 0x40..) => {
                (vop3(family, second), Class::Matrix)
            }
            (_, 0xcc, _) => (vop3(family, second), Class::Valu),
            (_, 0xcd, _) => (8, Class::Valu),
            (_, 0xce, _) => (4, Class::Lds),
            (Gfx125, 0xcf, _) => (12, Class::Valu),
            _ => return None,
        },
        (_, 0x35) => (vop3(family, second), Class::Valu),
        (_, 0x36) => (8, Class::Lds),
        (Gfx11, 0x37 | 0x38 | 0x3a) => (8, Class::Vmem),
        (Gfx11, 0x3c) => (8 + 4 * (word & 1) as u8, Class::Vmem),
        (Gfx12 | Gfx125, 0x31 | 0x34 | 0x39 | 0x3b) => (12, Class::Vmem),
        (_, 0x3d) => (8, Class::Smem),
        (_, 0x3e) => (8, Class::Export),
        _ => return None,
    })
}

/// The length of a VOPD instruction, which holds two operations. It has a literal if an operand
/// asks for one, or if either operation has opcode 1 or 2.
fn vopd(word: u32, second: u32) -> u8 {
    let constant = matches!(word >> 22 & 0xf, 1 | 2) || matches!(word >> 17 & 0x1f, 1 | 2);
    if constant || word & 0x1ff == LITERAL || second & 0x1ff == LITERAL {
        12
    } else {
        8
    }
}
