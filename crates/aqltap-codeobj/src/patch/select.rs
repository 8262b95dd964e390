//! Finds each rule's sites, which are the instructions next to which the rule inserts code.

use regex_lite::Regex;

use super::reach::{self, Reach};
use crate::isa::{Family, Instruction, S_NOP, V_NOP};
use crate::rules::{Action, MEMORY, Side, Where};
use crate::{CodeObject, Error, Function, Result, Rules};

/// The number of `v_nop` instructions that the A0 revision of gfx1250 needs after an integer WMMA,
/// before its result may be touched.
const WMMA_NOPS: usize = 8;
/// The length in bytes of the prologue of a kernel that preloads its arguments. Firmware that can
/// preload them enters the kernel after the prologue. Older firmware runs the prologue, which loads
/// the arguments and waits for them.
const PRELOAD_PROLOGUE: u64 = 256;
const MAX_SITES: usize = 1 << 24;

/// A function to be patched, with its decoded instructions and all that the rules insert into it.
pub(super) struct Edit<'a> {
    pub function: &'a Function,
    pub instructions: Vec<Instruction>,
    /// The insertions, sorted by instruction, then with those before it ahead of those after it,
    /// and then by rule.
    pub insertions: Vec<Insertion>,
}

/// The code that one rule inserts next to one instruction: the instruction words `words`, `repeat`
/// times over.
pub(super) struct Insertion {
    pub instruction: usize,
    pub side: Side,
    pub rule: usize,
    pub number: u64,
    pub words: &'static [u32],
    pub repeat: usize,
}

impl Insertion {
    pub fn count(&self) -> usize {
        self.words.len() * self.repeat
    }
}

/// The functions into which the rules insert something, in the order of their addresses, and for
/// each function of the code object, whether any rule applies to it. It also counts in `candidates`
/// how many sites each rule has before `--sites` narrows them.
pub(super) fn edits<'a>(
    object: &'a CodeObject,
    rules: &Rules,
    candidates: &mut [u64],
) -> Result<(Vec<Edit<'a>>, Vec<bool>)> {
    let family = object.target().family;
    let scopes = rules
        .list
        .iter()
        .map(|rule| scope(object, rule.action, rule.kernel.as_ref()))
        .collect::<Result<Vec<_>>>()?;
    let in_scope: Vec<_> = (0..object.functions().len())
        .map(|index| scopes.iter().any(|scope| scope[index]))
        .collect();
    let mut edits = Vec::new();
    let mut total = 0;
    for (index, function) in object.functions().iter().enumerate() {
        if !in_scope[index] {
            continue;
        }
        let instructions = object.instructions(function)?;
        let mut insertions = Vec::new();
        for (rule_index, rule) in rules
            .list
            .iter()
            .enumerate()
            .filter(|(r, _)| scopes[*r][index])
        {
            for instruction in sites(family, rule.action, function, &instructions)? {
                let number = candidates[rule_index];
                candidates[rule_index] += 1;
                let (side, words, repeat) =
                    inserted_code(family, rule.action, &instructions[instruction + 1..]);
                if repeat > 0 && rule.sites.contains(&number) {
                    insertions.push(Insertion {
                        instruction,
                        side,
                        rule: rule_index,
                        number,
                        words,
                        repeat,
                    });
                    total += 1;
                }
                if total > MAX_SITES {
                    return Err(Error::TooLarge(format!(
                        "the rules select over {MAX_SITES} sites; narrow them with --kernel"
                    )));
                }
            }
        }
        if !insertions.is_empty() {
            insertions.sort_by_key(|insertion| (insertion.instruction, insertion.side));
            edits.push(Edit {
                function,
                instructions,
                insertions,
            });
        }
    }
    Ok((edits, in_scope))
}

/// For each function of the code object, whether a rule with this action and `--kernel` pattern
/// applies to it.
fn scope(object: &CodeObject, action: Action, pattern: Option<&Regex>) -> Result<Vec<bool>> {
    let named = |function: &Function| {
        let mut names = std::iter::once(&function.name).chain(&function.aliases);
        pattern.is_none_or(|pattern| names.any(|name| pattern.is_match(name)))
    };
    let select =
        |wanted: &dyn Fn(&Function) -> bool| object.functions().iter().map(wanted).collect();
    let all_reached = || {
        let Reach { functions, refusal } = reach::from(object, select(&named));
        refusal.map_or(Ok(functions), Err)
    };
    Ok(match action {
        Action::WmmaHazard if object.target().family != Family::Gfx125 => select(&|_| false),
        Action::WmmaHazard | Action::WaitAfterMemory => all_reached()?,
        Action::Nops { at, .. } | Action::Trap(at) => match at {
            Where::Entry => select(&|f| f.is_kernel() && named(f)),
            Where::Offset(offset) => {
                select(&|f| offset < f.size && (f.is_kernel() || pattern.is_some()) && named(f))
            }
            Where::Address(address) => {
                // The rule has one site, so code that cannot be read hides none from it.
                let reached = reach::from(object, select(&named)).functions;
                object
                    .functions()
                    .iter()
                    .zip(reached)
                    .map(|(f, reached)| reached && f.range().contains(&address))
                    .collect()
            }
            Where::Group(_) => all_reached()?,
        },
    })
}

/// The indices of the instructions that are sites of `action`.
fn sites(
    family: Family,
    action: Action,
    function: &Function,
    instructions: &[Instruction],
) -> Result<Vec<usize>> {
    let preloads =
        family == Family::Gfx9 && function.descriptors.iter().any(|d| d.preloads_arguments());
    let entry = function.address + if preloads { PRELOAD_PROLOGUE } else { 0 };
    let matching = |wanted: &dyn Fn(&Instruction) -> bool| {
        let indices = 0..instructions.len();
        Ok(indices
            .filter(|&i| instructions[i].address >= entry && wanted(&instructions[i]))
            .collect())
    };
    let exactly = |address: u64| match instructions.binary_search_by_key(&address, |i| i.address) {
        Ok(_) if address < entry => Err(function.refuse(
            address,
            "the 256 bytes that load preloaded arguments must keep their length",
        )),
        Ok(index) => Ok(vec![index]),
        Err(_) => Err(function.refuse(address, "no instruction starts there")),
    };
    match action {
        Action::WmmaHazard => matching(&|i| i.is_integer_wmma(family)),
        Action::WaitAfterMemory => matching(&|i| MEMORY.contains(&i.class)),
        Action::Nops { at, .. } | Action::Trap(at) => match at {
            Where::Entry => exactly(entry),
            Where::Address(address) => exactly(address),
            Where::Offset(offset) => exactly(function.address + offset),
            Where::Group((_, classes)) => matching(&|i| classes.contains(&i.class)),
        },
    }
}

/// What `action` inserts at a site: on which side, which instruction words, and how many times.
/// `following` holds the instructions after the site.
fn inserted_code(
    family: Family,
    action: Action,
    following: &[Instruction],
) -> (Side, &'static [u32], usize) {
    match action {
        Action::WaitAfterMemory => (Side::After, family.wait_for_memory(), 1),
        Action::Nops { count, side, .. } => (side, &[S_NOP], count.into()),
        Action::Trap(_) => (Side::Before, family.trap(), 1),
        // The decoder does not know instructions' operands, so the first instruction after any
        // existing `v_nop`s is assumed to touch the WMMA's result. Only the missing `v_nop`s are
        // added.
        Action::WmmaHazard => {
            let present = following
                .iter()
                .take(WMMA_NOPS)
                .take_while(|i| i.word == V_NOP)
                .count();
            (Side::After, &[V_NOP], WMMA_NOPS - present)
        }
    }
}
