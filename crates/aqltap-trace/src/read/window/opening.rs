//! Works out what a window inherits from the time before it: ranges, and the memory that is held.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::RangeInclusive;

use super::overlaps;
use crate::account::Account;
use crate::model::{
    Barrier, Definitions, Dispatch, InFlight, InventoryLine, MemoryCopy, MemoryEvent, Packet, Range,
};
use crate::read::{Visitor, Wants};

/// What a visitor is told before the window's own records.
#[derive(Debug)]
pub struct Opening {
    /// The openings and closings of ranges, in their order. An opening has no end.
    pub ranges: Vec<Range>,
    pub inventory: Vec<InventoryLine>,
}

impl Opening {
    pub fn tell(&self, definitions: &Definitions, visitor: &mut (impl Visitor + ?Sized)) {
        for range in &self.ranges {
            match range.end_ns {
                0 => visitor.range_opened(definitions, range),
                _ => visitor.range(definitions, range),
            }
        }
        if visitor.wants().contains(Wants::MEMORY) {
            (self.inventory.iter()).for_each(|line| visitor.inventory(definitions, line));
        }
    }
}

/// Finds the ranges in which a window's work was launched before the window began.
pub struct Launches {
    window: RangeInclusive<u64>,
    ranges: HashSet<u64>,
    /// When the earliest of that work was launched.
    pub first_ns: u64,
    pub dispatches: u64,
}

impl Launches {
    pub fn new(window: RangeInclusive<u64>) -> Self {
        Self {
            first_ns: *window.start(),
            window,
            ranges: HashSet::new(),
            dispatches: 0,
        }
    }

    fn add(&mut self, range: u64, submit_ns: u64) {
        if range != 0 && submit_ns < *self.window.start() {
            self.ranges.insert(range);
            self.first_ns = self.first_ns.min(submit_ns);
        }
    }

    pub fn unfinished(&mut self, in_flight: &InFlight) {
        for packet in &in_flight.packets {
            match packet {
                Packet::Dispatch(it) => self.add(it.range, it.submit_ns),
                Packet::Barrier(it) => self.add(it.range, it.submit_ns),
            }
        }
        (in_flight.copies.iter()).for_each(|it| self.add(it.range, it.submit_ns));
    }
}

impl Visitor for Launches {
    fn wants(&self) -> Wants {
        Wants::DISPATCHES | Wants::BARRIERS
    }

    fn dispatch(&mut self, _: &Definitions, it: &Dispatch) {
        if overlaps(&self.window, Packet::Dispatch(*it).span()) {
            self.dispatches += 1;
            self.add(it.range, it.submit_ns);
        }
    }

    fn barrier(&mut self, _: &Definitions, it: &Barrier) {
        if overlaps(&self.window, Packet::Barrier(*it).span()) {
            self.add(it.range, it.submit_ns);
        }
    }

    fn copy(&mut self, _: &Definitions, it: &MemoryCopy) {
        if overlaps(&self.window, it.span()) {
            self.add(it.range, it.submit_ns);
        }
    }
}

/// Reads the markers and the memory events before a window.
pub struct Inheritance {
    from_ns: u64,
    /// The ranges that are wanted even if they close before the window.
    wanted: HashSet<u64>,
    /// The openings and closings so far, by their order, and the place of each open range's.
    events: BTreeMap<u64, Range>,
    opened_at: HashMap<u64, u64>,
    accounts: BTreeMap<u32, Account>,
}

impl Inheritance {
    pub fn new(from_ns: u64, launches: Launches) -> Self {
        Self {
            from_ns,
            wanted: launches.ranges,
            events: BTreeMap::new(),
            opened_at: HashMap::new(),
            accounts: BTreeMap::new(),
        }
    }

    fn push(&mut self, range: &Range) -> u64 {
        let place = self.events.last_key_value().map_or(0, |(last, _)| last + 1);
        self.events.insert(place, range.clone());
        place
    }
}

impl Visitor for Inheritance {
    fn wants(&self) -> Wants {
        Wants::MEMORY
    }

    fn range_opened(&mut self, _: &Definitions, range: &Range) {
        if range.start_ns < self.from_ns {
            let place = self.push(range);
            self.opened_at.insert(range.id, place);
        }
    }

    fn range(&mut self, _: &Definitions, range: &Range) {
        let place = self.opened_at.remove(&range.id);
        match place.filter(|_| range.end_ns < self.from_ns) {
            Some(_) if self.wanted.contains(&range.id) => {
                self.wanted.insert(range.parent);
                self.push(range);
            }
            Some(place) => _ = self.events.remove(&place),
            None => {}
        }
    }

    fn memory(&mut self, _: &Definitions, event: &MemoryEvent) {
        if let Some(agent) = event.buffer.agent.filter(|_| event.at_ns() < self.from_ns) {
            self.accounts.entry(agent).or_default().replay(event);
        }
    }

    fn inventory(&mut self, _: &Definitions, line: &InventoryLine) {
        if line.changed_ns < self.from_ns {
            self.accounts.entry(line.agent).or_default().restore(line);
        }
    }
}

impl From<Inheritance> for Opening {
    fn from(before: Inheritance) -> Self {
        let lines = (before.accounts.iter()).flat_map(|(&agent, it)| it.inventory(agent));
        let inventory = lines.map(|line| InventoryLine {
            peak: line.held,
            peak_ns: before.from_ns,
            at_peak: line.now,
            ..line
        });
        Self {
            inventory: inventory.collect(),
            ranges: before.events.into_values().collect(),
        }
    }
}
