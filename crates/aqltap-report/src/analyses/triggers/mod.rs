//! Watches running processes for the events that `run --snapshot-on` names.

mod rule;
mod spotter;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use aqltap_trace::os::clock;
use aqltap_trace::read::Trace;

use crate::Naming;
use crate::explain::HangDetector;
use crate::text::duration;
pub use rule::{Kind, Trigger};
use spotter::Spotter;

/// Something that a trigger asked to hear of. Its times are on this host's clock.
#[derive(Clone, Debug)]
pub struct Event {
    /// The kind of its trigger.
    pub kind: Kind,
    /// When it began.
    pub start_ns: u64,
    /// When it ended, or was noticed.
    pub end_ns: u64,
    /// What happened, as part of a sentence.
    pub text: String,
}

type PerKind = [u64; Kind::ALL.len()];

/// Follows the traces of processes on this host. They do nothing for it, and never wait for it.
pub struct Watcher<'a> {
    triggers: &'a [Trigger],
    apart: Duration,
    naming: Naming,
    /// For each kind, the time before which an event that ends is left out.
    quiet_until: PerKind,
    /// The entry is `None` once a process has ended, or if its trace could not be opened.
    processes: HashMap<PathBuf, Option<Spotter<'a>>>,
    hangs: Option<(HangDetector, Duration)>,
}

impl<'a> Watcher<'a> {
    /// A poll gives a process's events of one kind at least `apart` apart.
    pub fn new(triggers: &'a [Trigger], apart: Duration, naming: Naming) -> Self {
        let hangs = triggers.iter().filter(|it| it.kind == Kind::Hang);
        let timeout = hangs
            .map(|it| Duration::from_nanos(it.longer_than_ns))
            .min();
        Self {
            triggers,
            apart,
            naming,
            quiet_until: PerKind::default(),
            processes: HashMap::new(),
            hangs: timeout.map(|timeout| (HangDetector::new(timeout), timeout)),
        }
    }

    /// Leaves out the events of a kind that end less than `apart` after this time.
    pub fn rest_after(&mut self, kind: Kind, ns: u64) {
        let apart_ns = u64::try_from(self.apart.as_nanos()).unwrap_or(u64::MAX);
        let until = &mut self.quiet_until[kind as usize];
        *until = ns.saturating_add(apart_ns).max(*until);
    }

    /// Returns the events since the last call, in the order of their ends.
    pub fn poll(&mut self, traces: &[Trace]) -> Vec<Event> {
        let present = HashSet::<_>::from_iter(traces.iter().map(Trace::path));
        self.processes.retain(|path, _| present.contains(&**path));
        let mut events = Vec::new();
        for trace in traces {
            let start = || Spotter::new(trace, self.triggers, self.apart, self.naming);
            let entry = self.processes.entry(trace.path().into());
            (entry.or_insert_with(start))
                .take_if(|spotter| !spotter.poll(self.quiet_until, &mut events));
        }
        if let Some((detector, timeout)) = &mut self.hangs
            && detector.poll(traces)
        {
            detector.reported();
            let (now, ns) = (clock::boottime_ns(), timeout.as_nanos() as u64);
            events.push(Event {
                kind: Kind::Hang,
                start_ns: now.saturating_sub(ns),
                end_ns: now,
                text: format!("a process finished no packet for {}", duration(ns as f64)),
            });
        }
        events.sort_by_key(|event| event.end_ns);
        events
    }
}
