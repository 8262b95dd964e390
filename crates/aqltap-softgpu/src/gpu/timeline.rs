//! One queue's modelled time: what is running, and when the next packet may start.

use std::collections::VecDeque;
use std::sync::Arc;

use super::work::{Condition, Effect};
use crate::clock::{Nanos, TICK, next_tick};
use crate::config::{Config, Injection};
use crate::packet::Raw;

/// How many kernels of one queue can run at once.
const MOST_RUNNING: usize = 256;
/// From the end of one packet to the start of the one that waited for it.
const LAUNCH_GAP: Nanos = 1_000;
/// Longer than any run, yet far from overflowing.
pub const FOR_EVER: Nanos = 1 << 62;

/// A packet that has left the ring and has not finished.
pub struct Running {
    pub index: u64,
    pub packet: Raw,
    pub start: Nanos,
    pub end: Nanos,
    /// Whether the queue was being profiled when it started.
    pub profiled: bool,
    pub is_dispatch: bool,
    /// The kernel's name, if there is a log to put it in.
    pub name: Option<Arc<str>>,
    pub effect: Option<Box<Effect>>,
    pub injection: Option<Injection>,
}

pub struct Timeline {
    /// The packets whose ends are known, soonest first.
    timed: VecDeque<Running>,
    /// The kernels that end when memory changes.
    pub polling: Vec<(Box<Condition>, Running)>,
    /// No packet starts before this.
    not_before: Nanos,
    /// The latest end of the packets that have finished.
    last_end: Nanos,
    gap: Nanos,
    /// The stamps of the dispatch that finished last.
    last_stamps: Option<[Nanos; 2]>,
}

impl Timeline {
    pub fn new(config: &Config) -> Self {
        Self {
            timed: VecDeque::new(),
            polling: Vec::new(),
            not_before: 0,
            last_end: 0,
            gap: if config.kernel_ns == Some(0) {
                TICK
            } else {
                LAUNCH_GAP
            },
            last_stamps: None,
        }
    }

    pub fn is_idle(&self) -> bool {
        self.timed.is_empty() && self.polling.is_empty()
    }

    fn is_full(&self) -> bool {
        self.timed.len() + self.polling.len() >= MOST_RUNNING
    }

    /// Lets no later packet start before `time`.
    pub fn hold_until(&mut self, time: Nanos) {
        self.not_before = self.not_before.max(next_tick(time));
    }

    /// Ends a stall: what was running ends no earlier than `now`.
    pub fn resume(&mut self, now: Nanos) {
        self.hold_until(now);
        for running in &mut self.timed {
            running.end = running.end.max(next_tick(now));
        }
    }

    /// When a packet that was ready at `ready` starts, unless it has to wait for running ones.
    #[inline]
    pub fn start_of(&self, ready: Nanos, after_all: bool) -> Option<Nanos> {
        let start = ready.max(self.not_before);
        match after_all {
            true => self.is_idle().then(|| start.max(self.last_end + self.gap)),
            false => (!self.is_full()).then_some(start),
        }
    }

    #[inline]
    pub fn add(&mut self, running: Running, until: Option<Box<Condition>>) {
        self.not_before = running.start + TICK;
        match until {
            Some(condition) => self.polling.push((condition, running)),
            None => self.schedule(running),
        }
    }

    /// Adds a packet whose end is known.
    #[inline]
    pub fn schedule(&mut self, running: Running) {
        if self.timed.back().is_none_or(|last| last.end <= running.end) {
            return self.timed.push_back(running);
        }
        let position = self.timed.partition_point(|other| other.end <= running.end);
        self.timed.insert(position, running);
    }

    /// Takes the packet that ends first, if `has_come` says that its end has.
    #[inline]
    pub fn take_finished(&mut self, has_come: impl FnOnce(Nanos) -> bool) -> Option<Running> {
        let end = self.timed.front()?.end;
        if !has_come(end) {
            return None;
        }
        if self.is_full() {
            self.hold_until(end);
        }
        self.last_end = self.last_end.max(end);
        self.timed.pop_front()
    }

    /// The start and end to report for a packet that has just finished.
    #[inline]
    pub fn stamps(&mut self, running: &Running) -> [Nanos; 2] {
        let (start, end) = (running.start, running.end);
        let stamps = match (running.injection, self.last_stamps) {
            (Some(Injection::Zero), _) => return [0, 0],
            (Some(Injection::Reversed), _) => return [end, start],
            (Some(Injection::Touch), Some([_, before])) => [before, end],
            (Some(Injection::Overlap), Some([_, before])) => [before - 27, end],
            (Some(Injection::Inside), Some([from, to])) => {
                let margin = to.saturating_sub(from) / 4 / TICK * TICK;
                [from + margin, to - margin]
            }
            _ => [start, end],
        };
        if running.is_dispatch {
            self.last_stamps = Some(stamps);
        }
        stamps
    }
}
