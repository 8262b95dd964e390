//! One queue's modelled time: what is running, and when the next packet may start.

use std::collections::VecDeque;
use std::sync::Arc;

use super::work::{Condition, Effect};
use crate::clock::{Nanos, TICK, next_tick};
use crate::config::{Config, Injection};
use crate::packet::Raw;

/// How many kernels of one queue can run at once.
const MOST_RUNNING: usize = 256;
/// The modelled time from the end of one packet to the start of a packet that waited for it.
const LAUNCH_GAP: Nanos = 1_000;
/// By how much a dispatch with an injected overlap seems to start before the previous one ended.
const INJECTED_OVERLAP: Nanos = 27;
/// The duration of a kernel that never ends. It is longer than any run, yet adding it to a time
/// cannot overflow.
pub const FOR_EVER: Nanos = 1 << 62;

/// A packet that has left the ring and has not finished.
pub struct Running {
    pub index: u64,
    pub packet: Raw,
    pub start: Nanos,
    pub end: Nanos,
    /// Whether profiling was enabled on the queue when the packet started, so that its signal gets
    /// timestamps.
    pub profiled: bool,
    pub is_dispatch: bool,
    /// The kernel's name. It is kept only if the software GPU writes a log.
    pub name: Option<Arc<str>>,
    pub effect: Option<Box<Effect>>,
    pub injection: Option<Injection>,
}

pub struct Timeline {
    /// The running packets whose end times are known, with the soonest first.
    timed: VecDeque<Running>,
    /// The running kernels that wait for a word in memory, each with the condition that ends it.
    pub polling: Vec<(Box<Condition>, Running)>,
    /// The earliest time at which the queue's next packet may start.
    not_before: Nanos,
    /// The latest end of the packets that have finished.
    last_end: Nanos,
    gap: Nanos,
    /// The timestamps of the dispatch that finished last, against which injected timestamp faults
    /// are placed.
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

    /// Continues after the queue was paused or stalled. The packets that were running end no
    /// earlier than `now`.
    pub fn resume(&mut self, now: Nanos) {
        self.hold_until(now);
        for running in &mut self.timed {
            running.end = running.end.max(next_tick(now));
        }
    }

    /// The start time of a packet that became ready at `ready`, or `None` if it must first wait for
    /// running packets. `after_all` is the packet's barrier bit.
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

    /// Adds a running packet whose end time is known, keeping the running packets sorted by that
    /// time.
    #[inline]
    pub fn schedule(&mut self, running: Running) {
        let position = self.timed.partition_point(|other| other.end <= running.end);
        self.timed.insert(position, running);
    }

    /// Removes and returns the running packet that ends first, if `is_due` says that its end time
    /// has come.
    #[inline]
    pub fn take_finished(&mut self, is_due: impl FnOnce(Nanos) -> bool) -> Option<Running> {
        let end = self.timed.front()?.end;
        if !is_due(end) {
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
            (Some(Injection::Overlap), Some([_, before])) => [before - INJECTED_OVERLAP, end],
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
