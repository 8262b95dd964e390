//! Patch rules, which say what to insert into kernels, and next to which instructions.

mod parse;

use std::fmt;
use std::ops::Range;

use regex_lite::Regex;

use crate::isa::Class;

/// A list of patch rules, as `aqltap patch` and `aqltap run --patch` take them.
///
/// Make one with [`Rules::from_words`], or with `parse` from a line. It displays as a line that
/// parses back to the same rules.
///
/// | Words | Meaning |
/// |---|---|
/// | `--wait-after-memory` | wait for all memory counters after each memory instruction |
/// | `--nops N --before WHERE`, `--nops N --after WHERE` | insert 1 to 1024 `s_nop` |
/// | `--wmma-hazard` | pad integer WMMA and SWMMAC to 8 `v_nop`, for gfx1250 A0 |
/// | `--trap [WHERE]` | insert `s_trap 2`, by default at each kernel's entry |
/// | `--kernel REGEX` | only functions whose mangled name matches, and those that they call |
/// | `--sites A..B` | only the rule's sites from A up to but not including B |
/// | `--placement auto\|trampoline\|copy` | how new code is reached |
///
/// `--kernel` and `--sites` narrow the rule before them, or all rules if they come first. `WHERE` is
/// `entry`, an address (`0x1a40`), an offset into the kernel (`+0x40`), or one of `memory`, `vmem`,
/// `smem`, `lds`, `valu`, `matrix`, `salu`, `branch`, `barrier` and `all`.
#[derive(Clone, Debug)]
pub struct Rules {
    pub(crate) list: Vec<Rule>,
    pub(crate) placement: Placement,
}

#[derive(Clone, Debug)]
pub(crate) struct Rule {
    pub action: Action,
    pub kernel: Option<Regex>,
    /// Which of the rule's sites to patch, counted from 0 in order of address.
    pub sites: Range<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    WaitAfterMemory,
    Nops { count: u16, side: Side, at: Where },
    WmmaHazard,
    Trap(Where),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Side {
    Before,
    After,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Where {
    /// The rule applies at the first instruction of each kernel.
    Entry,
    /// Every instruction whose class is in one of the named [`GROUPS`], such as `memory`.
    Group(&'static Group),
    Address(u64),
    /// The instruction that starts this many bytes into a function.
    Offset(u64),
}

/// Whether a patched function must use trampolines, must be copied whole, or may use whichever
/// works.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Placement {
    Auto,
    Trampoline,
    Copy,
}

/// A word that rules may use for some classes of instruction, with those classes.
pub(crate) type Group = (&'static str, &'static [Class]);

pub(crate) const MEMORY: &[Class] = &[Class::Vmem, Class::Smem, Class::Lds];

const GROUPS: &[Group] = {
    use Class::*;
    &[
        ("memory", MEMORY),
        ("vmem", &[Vmem]),
        ("smem", &[Smem]),
        ("lds", &[Lds]),
        ("valu", &[Valu, Matrix]),
        ("matrix", &[Matrix]),
        ("salu", &[Salu]),
        ("branch", &[Branch]),
        ("barrier", &[Barrier]),
        (
            "all",
            &[Salu, Branch, Barrier, Valu, Matrix, Smem, Vmem, Lds, Export],
        ),
    ]
};

const EVERY_SITE: Range<u64> = 0..u64::MAX;

impl Rules {
    /// Each rule in words, in the order in which [`Site::rule`](crate::Site::rule) counts them.
    pub fn each(&self) -> impl Iterator<Item = String> {
        self.list.iter().map(Rule::to_string)
    }
}

impl fmt::Display for Rules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.each().collect::<Vec<_>>().join(" "))?;
        match self.placement {
            Placement::Auto => Ok(()),
            Placement::Trampoline => f.write_str(" --placement trampoline"),
            Placement::Copy => f.write_str(" --placement copy"),
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.action {
            Action::WaitAfterMemory => f.write_str("--wait-after-memory"),
            Action::Nops {
                count,
                side: Side::Before,
                at,
            } => write!(f, "--nops {count} --before {at}"),
            Action::Nops {
                count,
                side: Side::After,
                at,
            } => write!(f, "--nops {count} --after {at}"),
            Action::WmmaHazard => f.write_str("--wmma-hazard"),
            Action::Trap(at) => write!(f, "--trap {at}"),
        }?;
        if let Some(pattern) = &self.kernel {
            write!(
                f,
                " --kernel='{}'",
                pattern.as_str().replace('\'', r#"'"'"'"#)
            )?;
        }
        match self.sites {
            EVERY_SITE => Ok(()),
            Range {
                start,
                end: u64::MAX,
            } => write!(f, " --sites {start}.."),
            Range { start, end } => write!(f, " --sites {start}..{end}"),
        }
    }
}

impl fmt::Display for Where {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Entry => f.write_str("entry"),
            Self::Group((name, _)) => f.write_str(name),
            Self::Address(address) => write!(f, "{address:#x}"),
            Self::Offset(offset) => write!(f, "+{offset:#x}"),
        }
    }
}
