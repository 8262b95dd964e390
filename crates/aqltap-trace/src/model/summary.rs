//! The state of a process and of its trace.

use super::{Definitions, MemoryCopy, MemoryTotals, Packet, Range};
use std::collections::BTreeMap;
use std::fmt;

/// What became of every dispatch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ledger {
    /// Dispatches that reached the tracer, as counted where they were submitted.
    pub seen: u64,
    /// Dispatches whose records can be read.
    pub recorded: u64,
    /// Dispatches that were left out on purpose.
    pub filtered: u64,
    /// Dispatches that were not seen to finish.
    pub in_flight: u64,
    /// Dispatches that went untimed, or whose records were dropped, overwritten or damaged.
    pub lost: u64,
    /// The part of `lost` that made way for newer records under a size limit.
    pub overwritten: u64,
}

impl Ledger {
    /// The dispatches that were lost, and not merely overwritten.
    pub fn really_lost(&self) -> u64 {
        self.lost.saturating_sub(self.overwritten)
    }

    /// Whether every dispatch seen is accounted for once.
    pub fn balances(&self) -> bool {
        let parts = [self.recorded, self.filtered, self.in_flight, self.lost];
        parts.into_iter().map(u128::from).sum::<u128>() == u128::from(self.seen)
    }
}

impl std::ops::AddAssign for Ledger {
    fn add_assign(&mut self, other: Self) {
        self.seen = self.seen.saturating_add(other.seen);
        self.recorded = self.recorded.saturating_add(other.recorded);
        self.filtered = self.filtered.saturating_add(other.filtered);
        self.in_flight = self.in_flight.saturating_add(other.in_flight);
        self.lost = self.lost.saturating_add(other.lost);
        self.overwritten = self.overwritten.saturating_add(other.overwritten);
    }
}

/// Counts of missing records, of the kinds that the [`Ledger`] does not cover.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Losses {
    /// Barrier records.
    pub barriers: u64,
    /// API call records.
    pub calls: u64,
    /// Marks, and openings and closings of ranges.
    pub markers: u64,
    /// Submissions and completions of copies.
    pub copies: u64,
    /// Allocations, frees and lines of inventories.
    pub memory: u64,
    /// Definitions.
    pub definitions: u64,
}

impl Losses {
    /// The lost records that are no dispatches, each count with the name of its kind.
    pub fn by_kind(&self) -> [(&'static str, u64); 6] {
        let Self {
            barriers,
            calls,
            markers,
            copies,
            memory,
            definitions,
        } = *self;
        [
            ("barriers", barriers),
            ("calls", calls),
            ("markers", markers),
            ("copies", copies),
            ("memory", memory),
            ("definitions", definitions),
        ]
    }
}

/// How a process ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// The process has not ended. For a process on another host, this means that it wrote a
    /// checkpoint in the last 30 seconds.
    Running,
    /// It exited, and closed its trace.
    #[default]
    Exited,
    /// It ended without closing its trace, and nothing says whether by a signal, `_exit` or `exec`.
    CutShort,
    /// It ended with this status, but ran no exit handler: it called `_exit`, or `exec` of a
    /// program that soon ended.
    Left(u8),
    /// It called `exec`.
    Replaced,
    /// It was a worker of the program's, and ended by SIGTERM. Pools stop their workers that way.
    Terminated,
    /// It was killed by this signal.
    Killed(u8),
    /// It was running at the end of the window that was read, or that this snapshot holds.
    Snapshot,
}

/// Work that was not seen to finish.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct InFlight {
    /// The packets, sorted by queue and sequence. A checkpoint lists only the oldest of each queue.
    pub packets: Vec<Packet>,
    /// How many packets each queue has in flight, listed or not, by queue id.
    pub depths: BTreeMap<u32, u64>,
    /// The memory copies, sorted by id.
    pub copies: Vec<MemoryCopy>,
    /// The ranges that are open, by id.
    pub ranges: Vec<Range>,
}

/// A named number, such as a GPU's peak memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counter {
    /// Its name.
    pub name: String,
    /// The logical node of the agent that it is about.
    pub agent: Option<u32>,
    /// Its latest value.
    pub value: u64,
}

impl Counter {
    /// The name of the counter in which a trace stores [`Summary::last_untimed_end_ns`].
    pub(crate) const LAST_UNTIMED_END: &str = "when the last untimed packet was seen to be done";
}

/// A part of a file that could not be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Damage {
    /// What is wrong.
    pub kind: DamageKind,
    /// Where it begins.
    pub offset: u64,
    /// How many bytes were skipped.
    pub bytes: u64,
}

/// What is wrong with a part of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DamageKind {
    /// The file ends too soon.
    Truncated,
    /// The bytes fail their checksum or make no sense.
    Corrupt,
    /// No checkpoint can be read, so the ledger counts only what the records show.
    NoCheckpoint,
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { offset, bytes, .. } = self;
        match self.kind {
            DamageKind::Truncated => write!(f, "the file is cut short after byte {offset}"),
            DamageKind::Corrupt => write!(f, "{bytes} bytes at offset {offset} are corrupt"),
            DamageKind::NoCheckpoint => {
                f.write_str("no checkpoint is readable, so the ledger may count too few")
            }
        }
    }
}

/// All that a trace says, apart from its records.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// The process and what it defined.
    pub definitions: Definitions,
    /// What became of every dispatch.
    pub ledger: Ledger,
    /// What else was lost.
    pub losses: Losses,
    /// What else made way for newer records under a size limit.
    pub overwritten: Losses,
    /// If dispatches have been overwritten, when the oldest one that is left ended.
    pub kept_from_ns: Option<u64>,
    /// The span of time that was read, if that was not the whole trace.
    pub window: Option<std::ops::RangeInclusive<u64>>,
    /// What had not finished.
    pub in_flight: InFlight,
    /// The process's counters, in the order of their creation.
    pub counters: Vec<Counter>,
    /// The totals of each agent whose memory the process asked for, by logical node.
    pub memory: BTreeMap<u32, MemoryTotals>,
    /// When an [untimed](super::Dispatch::untimed) packet was last seen to be done, or 0.
    pub last_untimed_end_ns: u64,
    /// How it ended.
    pub ending: Ending,
    /// Whether capture was on.
    pub capturing: bool,
    /// The time that the summary describes, on the process's clock. For a live process on this host
    /// that is now, and otherwise it is when the process was last known to be alive.
    pub as_of_ns: u64,
    /// The summary comes from the live segment or from the process's end, and not from a periodic
    /// checkpoint that may be out of date.
    pub exact: bool,
    /// The size limit that the trace was recorded under.
    pub max_size: Option<u64>,
    /// The first 100 parts of the file that could not be read.
    pub damage: Vec<Damage>,
}

impl Summary {
    /// Whether the process's end is a cause for alarm: it was killed, or it may have been and had
    /// work in flight.
    pub fn was_cut_short(&self) -> bool {
        let InFlight { depths, copies, .. } = &self.in_flight;
        let had_work = self.ledger.in_flight > 0 || !depths.is_empty() || !copies.is_empty();
        match self.ending {
            Ending::Killed(_) => true,
            Ending::CutShort | Ending::Terminated => had_work,
            _ => false,
        }
    }

    /// Whether the process may have made records after its last checkpoint that are neither here
    /// nor counted as lost. That takes an end with no warning, and no live segment to read.
    pub fn lacks_its_end(&self) -> bool {
        !self.exact
            && !matches!(
                self.ending,
                Ending::Running | Ending::Exited | Ending::Snapshot
            )
    }
}
