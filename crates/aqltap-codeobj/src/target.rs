//! The processors whose code we can decode.

use std::fmt;

use crate::isa::{self, Family, Instruction};

/// An AMDGPU processor, such as gfx90a.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    name: &'static str,
    pub(crate) family: Family,
}

/// For each known processor: its number in the low byte of the ELF header's `e_flags`
/// (`EF_AMDGPU_MACH`), its name, and its family of instruction encodings.
const TARGETS: &[(u8, &str, Family)] = &[
    (0x28, "gfx801", Family::Gfx9),
    (0x29, "gfx802", Family::Gfx9),
    (0x2a, "gfx803", Family::Gfx9),
    (0x3c, "gfx805", Family::Gfx9),
    (0x2b, "gfx810", Family::Gfx9),
    (0x2c, "gfx900", Family::Gfx9),
    (0x2d, "gfx902", Family::Gfx9),
    (0x2e, "gfx904", Family::Gfx9),
    (0x2f, "gfx906", Family::Gfx9),
    (0x30, "gfx908", Family::Gfx9),
    (0x31, "gfx909", Family::Gfx9),
    (0x3f, "gfx90a", Family::Gfx9),
    (0x32, "gfx90c", Family::Gfx9),
    (0x40, "gfx940", Family::Gfx9),
    (0x4b, "gfx941", Family::Gfx9),
    (0x4c, "gfx942", Family::Gfx9),
    (0x4f, "gfx950", Family::Gfx9),
    (0x51, "gfx9-generic", Family::Gfx9),
    (0x5f, "gfx9-4-generic", Family::Gfx9),
    (0x33, "gfx1010", Family::Gfx101),
    (0x34, "gfx1011", Family::Gfx101),
    (0x35, "gfx1012", Family::Gfx101),
    (0x42, "gfx1013", Family::Gfx101),
    (0x52, "gfx10-1-generic", Family::Gfx101),
    (0x36, "gfx1030", Family::Gfx103),
    (0x37, "gfx1031", Family::Gfx103),
    (0x38, "gfx1032", Family::Gfx103),
    (0x39, "gfx1033", Family::Gfx103),
    (0x3e, "gfx1034", Family::Gfx103),
    (0x3d, "gfx1035", Family::Gfx103),
    (0x45, "gfx1036", Family::Gfx103),
    (0x53, "gfx10-3-generic", Family::Gfx103),
    (0x41, "gfx1100", Family::Gfx11),
    (0x46, "gfx1101", Family::Gfx11),
    (0x47, "gfx1102", Family::Gfx11),
    (0x44, "gfx1103", Family::Gfx11),
    (0x43, "gfx1150", Family::Gfx11),
    (0x4a, "gfx1151", Family::Gfx11),
    (0x55, "gfx1152", Family::Gfx11),
    (0x58, "gfx1153", Family::Gfx11),
    (0x54, "gfx11-generic", Family::Gfx11),
    (0x48, "gfx1200", Family::Gfx12),
    (0x4e, "gfx1201", Family::Gfx12),
    (0x59, "gfx12-generic", Family::Gfx12),
    (0x49, "gfx1250", Family::Gfx125),
    (0x5a, "gfx1251", Family::Gfx125),
];

impl Target {
    /// The processor of this name, without features such as `:xnack+`.
    pub fn named(name: &str) -> Option<Self> {
        Self::find(|entry| entry.1 == name)
    }

    pub(crate) fn from_elf_flags(flags: u32) -> Option<Self> {
        Self::find(|entry| entry.0 == flags as u8)
    }

    fn find(wanted: impl Fn(&(u8, &str, Family)) -> bool) -> Option<Self> {
        let &(_, name, family) = TARGETS.iter().find(|entry| wanted(entry))?;
        Some(Self { name, family })
    }

    /// The name that LLVM's `-mcpu` takes.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Decodes the instruction that `code` starts with, taking it to lie at `address`.
    /// Gives `None` if its encoding is unknown or `code` ends inside it.
    pub fn decode(self, code: &[u8], address: u64) -> Option<Instruction> {
        isa::decode(self.family, code, address)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}
