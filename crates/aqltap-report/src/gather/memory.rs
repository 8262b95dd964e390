//! Follows what one process holds of each agent's memory, and who held it when an allocation failed.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use aqltap_trace::account::Account;
use aqltap_trace::model::{Amount, Definitions, Holder, InventoryLine, MemoryAction, MemoryEvent};
use aqltap_trace::read::{Trace, Visitor, Wants};

/// How many of a process's latest failures on one agent are kept.
const MOST_FAILURES: usize = 100;

pub type Holders = Rc<[(Holder, Amount)]>;

/// One process's use of one agent's memory.
#[derive(Default)]
pub struct AgentMemory {
    pub account: Account,
    /// How many recorded allocations counted toward the account.
    pub allocations: u64,
    /// The latest failures, each with the holders at that time.
    pub failures: VecDeque<(MemoryEvent, Holders)>,
    pub failure_count: u64,
    pub last_event_ns: u64,
}

impl AgentMemory {
    fn add(&mut self, event: &MemoryEvent) {
        self.account.replay(event);
        self.last_event_ns = event.at_ns();
        self.allocations += u64::from(event.action == MemoryAction::Allocated && event.counted > 0);
        if event.action.is_failure() {
            // A program that tries again and again has the same holders each time.
            let holders = match self.failures.back() {
                Some((last, holders)) if last.number == event.number => holders.clone(),
                _ => (self.account.holders().map(|(it, has)| (it.clone(), has))).collect(),
            };
            if self.failures.len() == MOST_FAILURES {
                self.failures.pop_front();
            }
            self.failures.push_back((event.clone(), holders));
            self.failure_count += 1;
        }
    }
}

/// One process's use of each agent's memory, by logical node. Failures on an unknown GPU are under
/// `None`.
#[derive(Default)]
pub struct ProcessMemory(pub BTreeMap<Option<u32>, AgentMemory>);

impl ProcessMemory {
    pub fn event(&mut self, event: &MemoryEvent) {
        if event.buffer.agent.is_some() || event.action.is_failure() {
            self.0.entry(event.buffer.agent).or_default().add(event);
        }
    }

    pub fn inventory(&mut self, line: &InventoryLine) {
        self.0
            .entry(Some(line.agent))
            .or_default()
            .account
            .restore(line);
    }
}

/// Reads a trace again, and passes on its events for one agent up to a time.
struct Replay<F> {
    node: u32,
    until_ns: u64,
    account: Account,
    on_change: F,
}

impl<F: FnMut(u64, u64)> Visitor for Replay<F> {
    fn wants(&self) -> Wants {
        Wants::MEMORY
    }

    fn memory(&mut self, _: &Definitions, event: &MemoryEvent) {
        if event.buffer.agent == Some(self.node) && event.at_ns() <= self.until_ns {
            let before = self.account.held();
            self.account.replay(event);
            if event.held != before {
                (self.on_change)(event.at_ns(), event.held);
            }
        }
    }

    fn inventory(&mut self, _: &Definitions, line: &InventoryLine) {
        if line.agent == self.node && line.changed_ns <= self.until_ns {
            self.account.restore(line);
        }
    }
}

/// A process's account of an agent as it was at `until_ns`, if its trace can still be read.
/// `on_change` gets the time and the new total of each change on the way.
pub fn replay(
    (trace, node): (&Trace, u32),
    until_ns: u64,
    on_change: impl FnMut(u64, u64),
) -> Option<(Account, Definitions)> {
    let mut replay = Replay {
        node,
        until_ns,
        account: Account::default(),
        on_change,
    };
    let summary = trace.read(&mut replay).ok()?;
    Some((replay.account, summary.definitions))
}
