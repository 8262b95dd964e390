//! Carries a branch of a copied function to a target that insertions have pushed out of its reach.
//!
//! A long jump would need spare registers. Instead the branch goes to an `s_branch` on the way, a
//! relay, which goes to the next one or to the target. Relays stand in islands between the
//! function's instructions, and each island starts with a branch over it.

use std::collections::{BTreeMap, BTreeSet};

use super::layout::Slot;
use super::select::Edit;
use crate::isa::{Class, Family, Flow};

/// The bytes between islands. It is half of a branch's reach, which leaves room for the islands.
const SPACING: u64 = 64 << 10;
/// Islands push other branches out of reach, so they are planned again, up to so many times. Real
/// code needs a round or two.
const MAX_ROUNDS: usize = 32;
const MAX_RELAYS: usize = 1 << 20;
/// The bytes at the start of a kernel that may be a prologue of fixed length.
const PROLOGUE: u64 = 256;

/// The islands of one function, by the index of the instruction that follows each.
#[derive(Default)]
pub(super) struct Islands(BTreeMap<usize, Island>);

#[derive(Default)]
struct Island {
    /// The address of the branch over the island.
    address: u64,
    /// The address of each relay, by the index of the instruction that it leads to.
    relays: BTreeMap<usize, u64>,
}

impl Islands {
    /// Plans the islands that the function's branches need, and moves `slots` to make room for
    /// them. A branch that they do not help is refused when it is written.
    pub fn insert(edit: &Edit, slots: &mut [Slot]) -> Self {
        let branches: Vec<_> = (edit.instructions.iter().enumerate())
            .filter(|(_, i)| i.flow == Flow::Relative)
            .filter_map(|(index, i)| Some((index, edit.index_of(i.branch_target())?)))
            .collect();
        let mut islands = Self::default();
        let (mut places, mut count) = (None, 0);
        for _ in 0..MAX_ROUNDS {
            let mut added = BTreeMap::<usize, u64>::new();
            for &(branch, target) in &branches {
                if reaches(slots[branch].address, slots[target].start) {
                    continue;
                }
                let places = places.get_or_insert_with(|| places_for_islands(edit, slots));
                let between = places.range(branch.min(target) + 1..branch.max(target) + 1);
                let mut between: Box<dyn Iterator<Item = &usize>> = match branch < target {
                    true => Box::new(between),
                    false => Box::new(between.rev()),
                };
                while let Some(&place) = between.next().filter(|_| count < MAX_RELAYS) {
                    let relays = &mut islands.0.entry(place).or_default().relays;
                    // A relay that is there already has the rest of its chain too.
                    if relays.insert(target, 0).is_some() {
                        break;
                    }
                    *added.entry(place).or_default() += if relays.len() == 1 { 8 } else { 4 };
                    count += 1;
                }
            }
            if added.is_empty() {
                break;
            }
            let mut shift = 0;
            for (index, slot) in slots.iter_mut().enumerate() {
                shift += added.get(&index).unwrap_or(&0);
                slot.start += shift;
                slot.address += shift;
                slot.end += shift;
            }
        }
        for (&place, island) in &mut islands.0 {
            island.address = slots[place - 1].end;
            for (relay, position) in island.relays.values_mut().zip(1..) {
                *relay = island.address + 4 * position;
            }
        }
        islands
    }

    /// The address to which the branch at the index `branch` goes, on its way to the instruction at
    /// the index `target`.
    pub fn first_hop(&self, slots: &[Slot], branch: usize, target: usize) -> u64 {
        if reaches(slots[branch].address, slots[target].start) {
            return slots[target].start;
        }
        self.hop(slots, branch + 1, branch + 1, target)
    }

    /// The nearest relay towards `target`, or else the target itself. Going forward, islands from
    /// the index `ahead` on count, and going backward, those below the index `behind`.
    fn hop(&self, slots: &[Slot], behind: usize, ahead: usize, target: usize) -> u64 {
        let island = if target >= ahead {
            self.0.range(ahead..=target).next()
        } else if target < behind {
            self.0.range(target + 1..behind).next_back()
        } else {
            None
        };
        let relay = island.and_then(|(_, island)| island.relays.get(&target));
        relay.copied().unwrap_or(slots[target].start)
    }

    /// Each branch of the islands: the index of the instruction that follows its island, its own
    /// address, and the address that it goes to.
    pub fn branches<'a>(&'a self, slots: &'a [Slot]) -> impl Iterator<Item = (usize, u64, u64)> {
        self.0.iter().flat_map(move |(&place, island)| {
            let relays = island.relays.iter().map(move |(&target, &address)| {
                (place, address, self.hop(slots, place, place + 1, target))
            });
            std::iter::once((place, island.address, slots[place].start)).chain(relays)
        })
    }
}

fn reaches(from: u64, to: u64) -> bool {
    Family::branch_offset(from, to).is_some()
}

/// The indices of the instructions before which an island may go. None is in a clause or a
/// prologue, and none is before a branch, where a disassembly would not show the island's end.
fn places_for_islands(edit: &Edit, slots: &[Slot]) -> BTreeSet<usize> {
    let mut places = BTreeSet::new();
    let (mut previous, mut clause_end) = (slots[0].start, 0);
    for (index, (instruction, slot)) in edit.instructions.iter().zip(slots).enumerate() {
        if slot.start - previous >= SPACING
            && index > clause_end
            && instruction.address > edit.function.address + PROLOGUE
            && instruction.class != Class::Branch
        {
            places.insert(index);
            previous = slot.start;
        }
        if instruction.flow == Flow::Clause {
            clause_end = index + instruction.clause_length();
        }
    }
    places
}
