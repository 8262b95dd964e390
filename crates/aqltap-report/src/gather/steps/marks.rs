//! Finds the families of marker ranges that may mark a process's steps.

use std::cmp::Reverse;

use aqltap_trace::model::Range;
use rustc_hash::FxHashMap;

use super::FEWEST_STEPS;
use super::naming::{Claim, claim};
use crate::gather::families::{Families, Label};
use crate::gather::host::{Owner, owner};

/// The most families that are followed, counting each once for each thread that uses it.
const MAX_FOLLOWED: usize = 1 << 15;
/// The most of them that are tried as steps.
const MAX_TRIED: usize = 32;

/// The ranges of one family on one thread.
#[derive(Clone, Copy, Debug, Default)]
pub struct Candidate {
    pub family: Label,
    pub owner: Owner,
    /// Its name is taken as proof that it is a step.
    pub is_named: bool,
    claim: Claim,
    pub last_start: u64,
    last_end: u64,
    count: u64,
    /// How many began before the previous one had ended.
    overlaps: u64,
    open_ns: u64,
}

/// The families that may mark one process's steps, the likeliest first.
#[derive(Default)]
pub struct Marks(pub Vec<Candidate>);

/// Counts one process's ranges, to choose the [`Marks`].
#[derive(Default)]
pub struct MarkCounter(FxHashMap<(Label, Owner), Candidate>);

impl MarkCounter {
    /// Counts a range that has closed.
    pub fn add(&mut self, range: &Range, label: Label) {
        let key = (label.family(), owner(range));
        if self.0.len() >= MAX_FOLLOWED && !self.0.contains_key(&key) {
            return;
        }
        let candidate = self.0.entry(key).or_default();
        (candidate.family, candidate.owner) = key;
        candidate.count += 1;
        candidate.overlaps += u64::from(range.start_ns < candidate.last_end);
        (candidate.last_start, candidate.last_end) = (range.start_ns, range.end_ns);
        let ns = range.end_ns.saturating_sub(range.start_ns);
        candidate.open_ns = candidate.open_ns.saturating_add(ns);
    }

    pub fn finish(self, families: &Families) -> Marks {
        let mut all: Vec<_> = self.0.into_values().collect();
        all.retain_mut(|one| {
            let name = families.name(one.family).unwrap_or_default();
            one.claim = claim(&name);
            one.count >= FEWEST_STEPS as u64
                && one.overlaps <= one.count / 4
                && one.family != Families::OTHERS
                && (one.claim != Claim::Nothing || !name.to_lowercase().contains("epoch"))
        });
        // A range such as `decode` may be a part of one around it. Then the kernels have to decide.
        let outermost = all
            .iter()
            .max_by_key(|one| (one.open_ns, one.family))
            .copied();
        for one in &mut all {
            let is_inside = outermost.is_some_and(|outer| 2 * outer.count <= one.count);
            one.is_named = one.claim == Claim::Plain || one.claim == Claim::Likely && !is_inside;
        }
        // A range such as `optimizer.step` vouches for any other that comes as often, since that
        // one may hold the whole step.
        let named = all.iter().filter(|one| one.is_named);
        if let Some(likeliest) = named.max_by_key(|one| one.open_ns).copied() {
            for one in &mut all {
                one.is_named |= one.count == likeliest.count && one.owner == likeliest.owner;
            }
        }
        // A range is open for longer than those inside it, so the outermost comes first.
        all.sort_by_key(|one| {
            let is_likely = !one.is_named && one.claim == Claim::Likely;
            (
                Reverse((one.is_named, is_likely, one.open_ns)),
                one.family,
                one.owner,
            )
        });
        all.truncate(MAX_TRIED);
        Marks(all)
    }
}
