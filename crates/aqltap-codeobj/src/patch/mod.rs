//! Turns rules into a patched file in four steps: select the instructions to patch, lay out the new
//! code, write that code, and append it to the ELF file.

mod emit;
mod exits;
mod grow;
mod layout;
mod reach;
mod redirect;
mod references;
mod relays;
mod select;

use std::borrow::Cow;
use std::sync::Arc;

use crate::{Class, CodeObject, Error, Result, Rules};

/// The outcome of [`patch`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Patched<'a> {
    /// The code object. It is the input, borrowed, if there was nothing to do.
    pub bytes: Cow<'a, [u8]>,
    /// Whether the input had these very rules applied already.
    pub already_patched: bool,
    /// For each rule, how many sites it has here before `--sites` narrows them.
    pub candidates: Vec<u64>,
    /// Each insertion, by address.
    pub sites: Vec<Site>,
    /// Each run of original instructions that now executes elsewhere, by old address.
    pub moved: Vec<Moved>,
    /// Ways in which the unpatched body of a copied function might still be reached.
    pub warnings: Vec<String>,
}

/// An instruction next to which a rule inserted something.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Site {
    /// The rule's index in [`Rules::each`].
    pub rule: usize,
    /// The number by which `--sites` selects it.
    pub number: u64,
    /// The kernel or device function.
    pub function: Arc<str>,
    /// The instruction's distance from the start of that function, in the input.
    pub offset: u64,
    /// The instruction's address in the input.
    pub address: u64,
    /// The address at which it now executes.
    pub new_address: u64,
    /// The instruction's kind.
    pub class: Class,
    /// How many instructions the rule inserted.
    pub inserted: usize,
    /// How execution gets there.
    pub route: Route,
}

/// How execution reaches new code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Route {
    /// The instruction became a branch to the new code, which branches back.
    Trampoline,
    /// The whole function was copied, with the insertions inline.
    Copy,
}

impl std::fmt::Display for Route {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Trampoline => "trampoline",
            Self::Copy => "copy",
        })
    }
}

/// Consecutive original instructions that execute at a new address.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Moved {
    /// The kernel or device function.
    pub function: Arc<str>,
    /// Where they start in the input.
    pub old: u64,
    /// Where they start in the output.
    pub new: u64,
    /// Their length in bytes.
    pub size: u64,
}

/// Applies `rules` to one code object. Either every selected site is patched, or none is and the
/// error says why.
///
/// A code object that already has the same rules is returned as it is.
pub fn patch<'a>(input: &'a [u8], rules: &Rules) -> Result<Patched<'a>> {
    let object = CodeObject::parse(input)?;
    let mut patched = Patched {
        bytes: Cow::Borrowed(input),
        already_patched: false,
        candidates: vec![0; rules.list.len()],
        sites: Vec::new(),
        moved: Vec::new(),
        warnings: Vec::new(),
    };
    let words = rules.to_string();
    match object.patched_with()? {
        Some(earlier) if earlier == words => {
            return Ok(Patched {
                already_patched: true,
                ..patched
            });
        }
        Some(earlier) => return Err(Error::AlreadyPatched(earlier)),
        None => {}
    }

    let (edits, in_scope) = select::edits(&object, rules, &mut patched.candidates)?;
    if edits.is_empty() {
        return Ok(patched);
    }
    let layout = layout::Layout::plan(&object, edits, rules.placement)?;
    let mut file = object.elf.bytes.to_vec();
    patched.warnings = redirect::redirect(&object, &layout, &in_scope, &mut file)?;
    let code = emit::code(&object, &layout, &mut file)?;
    patched.bytes = Cow::Owned(grow::append(&object, &layout, file, &code, &words)?);
    (patched.sites, patched.moved) = layout.report();
    Ok(patched)
}

fn put(bytes: &mut [u8], offset: usize, value: &[u8]) {
    bytes[offset..offset + value.len()].copy_from_slice(value);
}
