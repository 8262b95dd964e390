//! Adds up who holds one agent's memory, now and at its peak. A traced process and the readers of
//! its trace both do that here, so they come to the same result.
#![forbid(unsafe_code)]

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Amount, Holder, InventoryLine, MemoryAction, MemoryEvent};

/// One process's share of one agent's memory. Its size depends on the number of live buffers, and
/// not on the number of events.
///
/// If events are missing, the totals stay right and the holders may add up to less.
#[derive(Debug, Default)]
pub struct Account {
    number: u64,
    changed_ns: u64,
    held: u64,
    peak: u64,
    peak_ns: u64,
    now: BTreeMap<Holder, Amount>,
    /// What each holder had at the peak, where that differs from `now`.
    at_peak: BTreeMap<Holder, Amount>,
    gap: Option<Gap>,
}

/// What is known from before the latest events that were missed.
#[derive(Debug)]
struct Gap {
    /// Buffers that were allocated from this time on are in `Account::now`.
    ended_ns: u64,
    /// So are all the buffers of these holders, which an inventory has listed.
    listed: BTreeSet<Holder>,
    /// The number of that inventory, and whether its peak was taken over.
    inventory: Option<(u64, bool)>,
}

impl Account {
    /// The bytes that are held now.
    pub fn held(&self) -> u64 {
        self.held
    }

    /// The most bytes that were seen to be held.
    pub fn peak(&self) -> u64 {
        self.peak
    }

    /// When the peak was first reached.
    pub fn peak_ns(&self) -> u64 {
        self.peak_ns
    }

    /// How many times the total has changed.
    pub fn changes(&self) -> u64 {
        self.number
    }

    /// Whether it has had every event up to its latest.
    pub fn is_complete(&self) -> bool {
        self.gap.is_none()
    }

    /// The known holders, in no useful order.
    pub fn holders(&self) -> impl Iterator<Item = (&Holder, Amount)> {
        self.now.iter().map(|(holder, &amount)| (holder, amount))
    }

    /// The known holders at the peak, in no useful order.
    pub fn holders_at_peak(&self) -> impl Iterator<Item = (&Holder, Amount)> {
        let unchanged = (self.now.iter()).filter(|(holder, _)| !self.at_peak.contains_key(holder));
        let all = unchanged.chain(&self.at_peak);
        all.map(|(holder, &amount)| (holder, amount))
            .filter(|(_, amount)| amount.buffers > 0)
    }

    /// Takes in an event that is happening now, and fills in its `held` and `number`.
    pub fn enter(&mut self, event: &mut MemoryEvent) {
        event.held = match change(event) {
            Some(Change::More) => self.held.saturating_add(event.counted),
            Some(Change::Less) => self.held.saturating_sub(event.counted),
            None => self.held,
        };
        event.number = self.number + u64::from(change(event).is_some());
        self.replay(event);
    }

    /// Takes in an event from a trace.
    pub fn replay(&mut self, event: &MemoryEvent) {
        let change = change(event);
        if event.number != self.number.wrapping_add(change.is_some().into()) {
            self.forget_holders(event.at_ns());
        }
        (self.number, self.held) = (event.number, event.held);
        if let Some(change) = change {
            self.changed_ns = event.at_ns();
            self.change_holder(event, change);
        }
        if self.held > self.peak {
            (self.peak, self.peak_ns) = (self.held, event.at_ns());
            self.at_peak.clear();
        }
    }

    fn change_holder(&mut self, event: &MemoryEvent, change: Change) {
        let holder = event.holder();
        let Amount { bytes, buffers } = self.now.get(&holder).copied().unwrap_or_default();
        let is_known = self.gap.as_ref().is_none_or(|gap| {
            event.buffer.allocated_ns >= gap.ended_ns || gap.listed.contains(&holder)
        });
        let (bytes, buffers) = match change {
            Change::More => (
                bytes.saturating_add(event.counted),
                buffers.saturating_add(1),
            ),
            Change::Less if is_known => (
                bytes.saturating_sub(event.counted),
                buffers.saturating_sub(1),
            ),
            Change::Less => return,
        };
        self.set(holder, Amount { bytes, buffers }, None);
    }

    /// Sets what a holder has now. What it had at the peak stays as it is, unless that is given.
    fn set(&mut self, holder: Holder, now: Amount, at_peak: Option<Amount>) {
        let before = match now.buffers {
            0 => self.now.remove(&holder),
            _ => self.now.insert(holder.clone(), now),
        };
        let stored = self.at_peak.remove(&holder);
        let at_peak = at_peak.or(stored).or(before).unwrap_or_default();
        if at_peak != now {
            self.at_peak.insert(holder, at_peak);
        }
    }

    /// Notes that events before `until_ns` are missing, so that the present holders are not known.
    fn forget_holders(&mut self, until_ns: u64) {
        for (holder, amount) in std::mem::take(&mut self.now) {
            self.at_peak.entry(holder).or_insert(amount);
        }
        self.at_peak.retain(|_, amount| amount.buffers > 0);
        self.gap = Some(Gap {
            ended_ns: until_ns,
            listed: BTreeSet::new(),
            inventory: None,
        });
    }

    /// The lines of an inventory of `agent`, largest holder first.
    pub fn inventory(&self, agent: u32) -> impl Iterator<Item = InventoryLine> {
        let mut holders = BTreeMap::<_, [Amount; 2]>::new();
        for (holder, amount) in self.holders() {
            holders.entry(holder).or_default()[0] = amount;
        }
        for (holder, amount) in self.holders_at_peak() {
            holders.entry(holder).or_default()[1] = amount;
        }
        let mut holders = Vec::from_iter(holders);
        holders.sort_by_key(|(_, [now, at_peak])| Reverse(now.bytes.max(at_peak.bytes)));
        (holders.into_iter()).map(move |(holder, [now, at_peak])| InventoryLine {
            agent,
            number: self.number,
            changed_ns: self.changed_ns,
            held: self.held,
            peak: self.peak,
            peak_ns: self.peak_ns,
            holder: holder.clone(),
            now,
            at_peak,
        })
    }

    /// Takes in a line of an inventory from a trace. It adds nothing to a complete account.
    pub fn restore(&mut self, line: &InventoryLine) {
        if self.is_complete() && line.number == self.number {
            return;
        }
        let takes_peak = match self.gap.as_ref().and_then(|gap| gap.inventory) {
            Some((number, takes_peak)) if number == line.number => takes_peak,
            _ => self.begin_inventory(line),
        };
        if let Some(gap) = &mut self.gap {
            gap.inventory = Some((line.number, takes_peak));
            gap.listed.insert(line.holder.clone());
        }
        let at_peak = takes_peak.then_some(line.at_peak);
        self.set(line.holder.clone(), line.now, at_peak);
    }

    /// Takes over an inventory's totals. Returns whether it may know more of the peak than we do.
    fn begin_inventory(&mut self, line: &InventoryLine) -> bool {
        self.forget_holders(line.changed_ns.saturating_add(1));
        (self.number, self.changed_ns, self.held) = (line.number, line.changed_ns, line.held);
        let amounts = self.at_peak.values();
        let known = amounts.fold(0, |sum, amount| amount.bytes.saturating_add(sum));
        let takes_peak = line.peak > known;
        if takes_peak {
            (self.peak, self.peak_ns) = (line.peak, line.peak_ns);
            self.at_peak.clear();
        }
        takes_peak
    }
}

#[derive(Clone, Copy)]
enum Change {
    More,
    Less,
}

/// Which way an event moves its agent's total, if at all.
fn change(event: &MemoryEvent) -> Option<Change> {
    match event.action {
        _ if event.counted == 0 => None,
        MemoryAction::Allocated => Some(Change::More),
        MemoryAction::Freed | MemoryAction::Dropped => Some(Change::Less),
        MemoryAction::Failed | MemoryAction::Refused => None,
    }
}
