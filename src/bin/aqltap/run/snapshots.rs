//! The option `--snapshot-on`, and the thread that saves the time around each event.

use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use aqltap_report::text::printable;
use aqltap_report::triggers::{Event, Kind, Trigger, Watcher};
use aqltap_report::{Naming, window};
use aqltap_trace::os::clock;
use aqltap_trace::read::{Trace, TraceSet};

use super::background::{Program, beside};
use super::run_traces::RunTraces;
use super::{Environment, OptionGroup, tracing};
use crate::say;
use crate::snapshot::{Admission, Shelf, Taking};
use crate::window::{at_least, length, length_ns, wall_clock};

/// The time between two looks at the traces. They are written this often.
const INTERVAL: Duration = Duration::from_millis(100);
/// The most that a snapshot holds of the time after its event.
const AFTER_NS: u64 = 1_000_000_000;

#[derive(clap::Args)]
#[command(next_help_heading = "Snapshots")]
pub struct Snapshots {
    /// Save the seconds around an event in DIR/snapshots: 'kernel>50ms', 'range:REGEX>1s', 'step>2s', 'idle>1s', 'hang>30s', fault or oom
    #[arg(
        long,
        env = "AQLTAP_SNAPSHOT_ON",
        value_name = "EVENT",
        value_delimiter = ','
    )]
    #[arg(value_parser = |text: &str| Trigger::parse(text, length))]
    snapshot_on: Vec<Trigger>,

    /// How much of the time before an event to save
    #[arg(long, env = "AQLTAP_SNAPSHOT_BEFORE", value_name = "TIME")]
    #[arg(value_parser = length_ns, default_value = "5s")]
    snapshot_before: u64,

    /// The least time between two snapshots of one kind of event, on one host
    #[arg(long, env = "AQLTAP_SNAPSHOT_INTERVAL", value_name = "TIME")]
    #[arg(value_parser = at_least(INTERVAL), default_value = "10s")]
    snapshot_interval: Duration,

    /// Keep this many of a host's snapshots. The oldest of the commonest kind makes way for a new one
    #[arg(
        long,
        env = "AQLTAP_MAX_SNAPSHOTS",
        value_name = "N",
        default_value_t = 100
    )]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    max_snapshots: u16,
}

impl OptionGroup for Snapshots {
    fn configure(&self, environment: &mut Environment) -> Result<()> {
        let needs_ranges = |it: &Trigger| matches!(it.kind, Kind::Range | Kind::Step);
        match self.snapshot_on.iter().any(needs_ranges) {
            true => tracing::trace_markers(environment),
            false => Ok(()),
        }
    }
}

/// Where a run's traces are.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub run: &'a str,
    pub folder: &'a Path,
    /// The folders of all the job's ranks, in their order. Some may not be on this host.
    pub of_ranks: &'a [PathBuf],
}

impl Snapshots {
    /// Calls `job`, and meanwhile saves a snapshot of each event among the run's processes.
    pub fn during<T>(
        &self,
        place: Place<'_>,
        naming: Naming,
        job: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        match self.snapshot_on.is_empty() {
            true => job(),
            false => beside(
                "--snapshot-on",
                |program| self.watch(place, naming, &program),
                job,
            ),
        }
    }

    fn watch(&self, place: Place<'_>, naming: Naming, program: &Program) {
        let mut watcher = Watcher::new(&self.snapshot_on, self.snapshot_interval, naming);
        let mut ours = RunTraces::new(place.folder, place.run);
        // Relaxed, throughout: the flag publishes no other data, and only cuts a wait short.
        let has_ended = &AtomicBool::new(false);
        thread::scope(|scope| {
            while !has_ended.load(Relaxed) {
                // One more look follows the end, which a fault may have brought about.
                has_ended.store(!program.runs_after(INTERVAL), Relaxed);
                for event in watcher.poll(ours.look()) {
                    let started = self.begin(&event, place, &mut watcher).and_then(|taking| {
                        let finish = move |taking| move || self.finish(taking, &event, has_ended);
                        let thread =
                            taking.map(|it| thread::Builder::new().spawn_scoped(scope, finish(it)));
                        Ok(thread.transpose()?)
                    });
                    _ = started.inspect_err(warn);
                }
            }
        });
    }

    /// Saves what came before an event, unless the limit on the rate forbids that.
    fn begin(
        &self,
        event: &Event,
        place: Place<'_>,
        watcher: &mut Watcher<'_>,
    ) -> Result<Option<Taking>> {
        let booted = clock::unix_ns().saturating_sub(clock::boottime_ns());
        let unix_ns = booted.saturating_add(event.end_ns);
        let (apart, most) = (self.snapshot_interval, self.max_snapshots.into());
        // All ranks use the first one's folder, so that they do not each save the same event.
        let folders = Vec::from_iter(place.of_ranks.iter().filter(|it| it.is_dir()));
        let shelf = Shelf::open(folders.first().map_or(place.folder, |it| it));
        let admission = shelf.and_then(|it| it.add((event.kind, unix_ns), apart, most));
        let latest_ns = match admission {
            Ok(Admission::TooNear(other)) => other.saturating_sub(booted),
            _ => event.end_ns,
        };
        watcher.rest_after(event.kind, latest_ns);
        let Admission::Made(place) = admission? else {
            return Ok(None);
        };
        // A process that is just starting may not have written its header yet, so what cannot be read
        // draws no warning.
        let traces = folders
            .iter()
            .flat_map(|it| TraceSet::directly_in(it).traces);
        let mut set = TraceSet::of(traces.filter(Trace::is_from_this_host).collect());
        let span = event.start_ns.saturating_sub(self.snapshot_before)..=self.end_ns(event);
        let Ok(_) = window::narrow(&mut set, |_| Ok::<_, Infallible>(span));
        let reason = format!("{}, at {}", event.text, wall_clock(unix_ns));
        Taking::begin(place, &set, &reason).map(Some)
    }

    fn end_ns(&self, event: &Event) -> u64 {
        event
            .end_ns
            .saturating_add(AFTER_NS.min(self.snapshot_before))
    }

    /// Adds what comes after an event.
    fn finish(&self, mut taking: Taking, event: &Event, has_ended: &AtomicBool) {
        let until = self.end_ns(event).min(clock::boottime_ns() + AFTER_NS);
        // Relaxed: as in `watch`.
        while clock::boottime_ns() < until && !has_ended.load(Relaxed) {
            thread::sleep(INTERVAL);
            taking.catch_up();
        }
        match taking.finish() {
            Ok(folder) => say(format_args!(
                "aqltap: saved {folder:?}: {}",
                printable(&event.text)
            )),
            Err(error) => warn(&error),
        }
    }
}

fn warn(error: &anyhow::Error) {
    say(format_args!("warning: a snapshot was not saved: {error:#}"));
}
