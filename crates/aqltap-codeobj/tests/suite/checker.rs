//! Decides from `llvm-objdump` text alone whether a patched file is the original plus the expected
//! insertions: the same instructions, branch edges, PC-relative targets and data.

use std::collections::HashMap;

use crate::listing::{Line, Listing, is_memory};

/// The texts of the instructions that a patch should insert before and after one original
/// instruction.
pub type Around = (Vec<&'static str>, Vec<&'static str>);
/// A function that gives the expected insertions around an instruction, from the instruction and
/// the name of the function that holds it.
pub type Expect<'a> = &'a dyn Fn(&str, &Line) -> Around;

/// The insertions that `--wait-after-memory` should make on `target`, spelled as in the manuals of
/// the instruction sets.
pub fn waits(target: &str) -> impl Fn(&str, &Line) -> Around + use<> {
    const ALL: &str = "s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)";
    let wait = match &target[..5] {
        "gfx10" | "gfx11" => vec![ALL, "s_waitcnt_vscnt null, 0x0"],
        "gfx12" => vec!["s_wait_idle"],
        _ => vec![ALL],
    };
    move |_, line| {
        (
            vec![],
            if is_memory(line.mnemonic()) {
                wait.clone()
            } else {
                vec![]
            },
        )
    }
}

struct Checker<'a> {
    old: &'a Listing,
    new: &'a Listing,
    expect: Expect<'a>,
    /// The old and the new address of each function met so far.
    entries: HashMap<u64, u64>,
    unwalked: Vec<u64>,
    /// The target of each branch that only passes a stretched branch on, by its address.
    relays: HashMap<u64, u64>,
    /// The patched file's memory image, in which each change is undone once it has been explained.
    /// At the end it must match the original image.
    restored: Vec<u8>,
    sites: usize,
}

/// Compares a patched file with its original. Returns the number of instructions that had something
/// inserted next to them, or else the first unexpected difference.
pub fn check(old: &Listing, new: &Listing, expect: Expect) -> Result<usize, String> {
    let restored = new.image[..old.image.len()].to_vec();
    let mut checker = Checker {
        old,
        new,
        expect,
        entries: HashMap::new(),
        unwalked: Vec::new(),
        relays: HashMap::new(),
        restored,
        sites: 0,
    };
    checker.excuse(0, 64);
    for (_, &descriptor) in old.symbols.iter().filter(|(name, _)| name.ends_with(".kd")) {
        let entry = new.entry(descriptor);
        if !entry.is_multiple_of(256) {
            return Err(format!("misaligned entry {entry:#x}"));
        }
        checker.same_target(old.entry(descriptor), entry)?;
        checker.excuse(descriptor + 16, 8);
    }
    if old
        .pointers
        .iter()
        .map(|pointer| pointer.0)
        .ne(new.pointers.iter().map(|pointer| pointer.0))
    {
        return Err("different relocations".into());
    }
    for (before, after) in old.pointers.iter().zip(&new.pointers) {
        checker.same_target(before.1, after.1)?;
    }
    if let Some(table) = old.sections.get(".rela.dyn") {
        checker.excuse(table.start, table.end - table.start);
    }
    while let Some(function) = checker.unwalked.pop() {
        checker.walk(function)?;
    }
    if checker.restored != old.image {
        let address = old
            .image
            .iter()
            .zip(&checker.restored)
            .position(|(a, b)| a != b)
            .unwrap();
        return Err(format!("changed byte at {address:#x}"));
    }
    Ok(checker.sites)
}

impl<'a> Checker<'a> {
    fn excuse(&mut self, address: u64, size: u64) {
        let range = address as usize..(address + size) as usize;
        self.restored[range.clone()].copy_from_slice(&self.old.image[range]);
    }

    /// Checks that an address in the patched code means the same as `old` did in the original. Data
    /// must keep its address. A function may move, but to only one new address, where its code is
    /// compared later.
    fn same_target(&mut self, old: u64, new: u64) -> Result<(), String> {
        let expected = match self.old.functions.contains_key(&old) {
            true => *self.entries.entry(old).or_insert_with(|| {
                self.unwalked.push(old);
                new
            }),
            false => old,
        };
        if new == expected {
            Ok(())
        } else {
            Err(format!("reference to {old:#x} now goes to {new:#x}"))
        }
    }

    /// Returns the patched file's instruction at the address `cursor`, and moves the cursor past
    /// it.
    fn take(&self, cursor: &mut u64) -> Result<&'a Line, String> {
        let line = self
            .new
            .from(*cursor)
            .first()
            .ok_or(format!("no instruction at {cursor:#x}"))?;
        *cursor = line.end();
        Ok(line)
    }

    fn take_insertions(&self, cursor: &mut u64, expected: &[&str]) -> Result<(), String> {
        for text in expected {
            let line = self.take(cursor)?;
            if line.text != *text {
                return Err(format!("missing insertion `{text}` at {:#x}", line.address));
            }
        }
        Ok(())
    }

    /// Moves the cursor past an island of relays, if one is there: a branch over other branches.
    fn skip_island(&mut self, cursor: &mut u64) -> Result<(), String> {
        let first = self.new.from(*cursor).first();
        let Some(over) = first.filter(|line| line.mnemonic() == "s_branch") else {
            return Ok(());
        };
        *cursor = over.end();
        while Some(*cursor) != over.branch_target() {
            let relay = self.take(cursor)?;
            let target = relay.branch_target();
            let target = target.filter(|_| relay.mnemonic() == "s_branch");
            let target = target.ok_or(format!("no relay at {:#x}", relay.address))?;
            self.relays.insert(relay.address, target);
        }
        Ok(())
    }

    /// Where a branch to `target` ends up, after any relays.
    fn through_relays(&self, target: u64) -> u64 {
        let hops = std::iter::successors(Some(target), |hop| self.relays.get(hop).copied());
        hops.take(self.relays.len() + 1).last().unwrap()
    }

    fn walk(&mut self, function: u64) -> Result<(), String> {
        let (body, name) = (self.old.body(function), &self.old.functions[&function].0);
        let around: Vec<_> = body.iter().map(|line| (self.expect)(name, line)).collect();
        let gains = |around: &Around| !around.0.is_empty() || !around.1.is_empty();
        let old_end = self.old.image.len() as u64;
        let mut cursor = self.entries[&function];
        if cursor == function {
            self.excuse(function, self.old.functions[&function].1);
        }

        // For each original instruction, these collect the new address at which jumps to it must
        // land, and the instruction that it became.
        let (mut labels, mut twins) = (Vec::new(), Vec::new());
        for (index, (line, inserted)) in body.iter().zip(&around).enumerate() {
            if cursor > old_end && line.branch_target().is_none() {
                self.skip_island(&mut cursor)?;
            }
            labels.push(cursor);
            let detour = (cursor < old_end && gains(inserted))
                .then(|| self.new.from(cursor).first())
                .flatten();
            let detour = detour
                .filter(|first| first.mnemonic() == "s_branch")
                .and_then(Line::branch_target);
            cursor = detour.unwrap_or(cursor);
            self.take_insertions(&mut cursor, &inserted.0)?;
            twins.push(self.take(&mut cursor)?);
            self.take_insertions(&mut cursor, &inserted.1)?;
            self.sites += usize::from(gains(inserted));
            if detour.is_some() {
                let back = self.take(&mut cursor)?;
                if back.mnemonic() != "s_branch" || back.branch_target() != Some(line.end()) {
                    return Err(format!(
                        "branch at {:#x} does not return from the trampoline",
                        back.address
                    ));
                }
                cursor = line.end();
            }
            // A copied function may have a nop after a branch, as assemblers add on gfx101x to
            // avoid an offset that it mishandles.
            let next = around
                .get(index + 1)
                .map(|around| around.0.first().copied().unwrap_or(&body[index + 1].text));
            if cursor > old_end
                && line.branch_target().is_some()
                && next.is_some_and(|next| next != "s_nop 0" && !next.starts_with("s_clause"))
            {
                cursor += 4 * u64::from(
                    self.new
                        .from(cursor)
                        .first()
                        .is_some_and(|line| line.text == "s_nop 0"),
                );
            }
        }

        let is_far_jump = |index: usize| {
            matches!(body[index].mnemonic(), "s_getpc_b64" | "s_get_pc_i64")
                && body.get(index + 1).and_then(Line::distance).is_some()
        };
        let mut relative = Vec::new();
        for (index, (line, twin)) in body.iter().zip(&twins).enumerate() {
            let mnemonic = line.mnemonic();
            let target = match line.branch_target() {
                Some(target) => {
                    relative.push(index);
                    let new = self.through_relays(twin.branch_target().unwrap_or(0));
                    Some(("branch", target, new))
                }
                None if is_far_jump(index) => {
                    let sum = |anchor: &Line, add: &Line| {
                        anchor.end().wrapping_add(add.distance().map_or(0, |d| d.1))
                    };
                    let (old, new) = (sum(line, &body[index + 1]), sum(twin, twins[index + 1]));
                    Some(("reference", old, new))
                }
                None if matches!(mnemonic, "s_getpc_b64" | "s_get_pc_i64" | "s_add_pc_i64") => {
                    let adds = (index..body.len()).filter(|&i| body[i].text.starts_with("s_add"));
                    let adds: Vec<_> = adds
                        .take(if mnemonic == "s_getpc_b64" { 2 } else { 1 })
                        .collect();
                    let sum = |anchor: &Line, line_of: &dyn Fn(usize) -> &'a Line| {
                        let parts = adds
                            .iter()
                            .enumerate()
                            .map(|(half, &i)| line_of(i).split_constant().1 << (32 * half));
                        parts.fold(anchor.end(), u64::wrapping_add)
                    };
                    relative.extend(&adds);
                    Some((
                        "reference",
                        sum(line, &|i| &body[i]),
                        sum(twin, &|i| twins[i]),
                    ))
                }
                None => None,
            };
            if let Some((kind, old, new)) = target {
                match body.binary_search_by_key(&old, |line| line.address) {
                    Ok(inside) if labels[inside] == new => {}
                    Ok(_) => return Err(format!("{kind} at {:#x} goes to {new:#x}", twin.address)),
                    Err(_) => self.same_target(old, new)?,
                }
            }

            let same = if mnemonic == "s_clause" {
                let covered = &around[index..][..line.split_constant().1 as usize % 64 + 2];
                twin.text
                    == if covered.iter().any(gains) {
                        "s_nop 0"
                    } else {
                        &line.text
                    }
            } else if index > 0 && is_far_jump(index - 1) {
                twin.distance().map(|d| d.0) == line.distance().map(|d| d.0)
            } else if relative.iter().rev().take(2).any(|&i| i == index) {
                twin.mnemonic() == mnemonic && twin.split_constant().0 == line.split_constant().0
            } else {
                twin.text == line.text
            };
            if !same {
                return Err(format!(
                    "`{}` at {:#x} became `{}`",
                    line.text, line.address, twin.text
                ));
            }
        }
        Ok(())
    }
}
