//! The sentences about a report that the terminal and the HTML page both show.

use crate::gather::machines::rank_or_pid;
use crate::memory::{Failure, Memory};
use crate::steps::{FoundBy, Steps};
use crate::summary::{Report, Span};
use crate::text::{bytes, count, ns, shorten};

/// The most characters of a step's marker that are shown.
const MARKER_WIDTH: usize = 60;

const UNKNOWN_GPU: &str = "one of the GPUs";

/// Where some memory was asked for, as in ` by main (app.py:3) in range "load"`.
pub fn place(caller: &Option<String>, range: &Option<String>) -> String {
    let by = caller.iter().map(|caller| format!(" by {caller}"));
    let within = range.iter().map(|range| format!(" in range \"{range}\""));
    by.chain(within).collect()
}

impl Report {
    /// The first line of a summary, which counts what it covers.
    pub(super) fn headline(&self) -> String {
        format!(
            "aqltap: {} of {} on {}, from {}",
            count(self.ledger.recorded, "dispatch"),
            count(self.kernels.len() as u64, "kernel"),
            count(self.gpus.len() as u64, "GPU"),
            count(
                (self.processes.len() + self.missing_traces()) as u64,
                "process"
            ),
        )
    }

    /// Returns the sentences that a user should read before any of the report's figures, such as
    /// that the times are modelled.
    pub(super) fn caveats(&self) -> impl Iterator<Item = String> {
        let modelled = "The times are modelled: the software GPU does not execute kernels.";
        let modelled = self.modelled_times.then(|| modelled.to_owned());
        let empty = self.empty_because.iter();
        let fault = self.processes.iter().find_map(|it| it.faults.first());
        let fault = fault.map(|text| format!("{text}. `aqltap explain` says what was running."));
        let reasons = self
            .processes
            .iter()
            .filter_map(|it| it.snapshot_reason.as_ref());
        let mut reasons = Vec::from_iter(reasons);
        reasons.sort_unstable();
        reasons.dedup();
        let snapshot = match reasons[..] {
            [] => None,
            [reason] => Some(format!("This is a snapshot: {reason}.")),
            _ => Some(format!(
                "These are {} snapshots together. Give one's folder to see it alone.",
                reasons.len()
            )),
        };
        let between = |it: Span| format!("from {} to {}", ns(it.from_ns), ns(it.to_ns));
        let window = (self.window).map(|it| format!("This covers the window {}.", between(it)));
        let kept = self.kept.map(|it| {
            let length = ns(it.to_ns - it.from_ns);
            format!(
                "--max-size has kept {length} of dispatches, {}.",
                between(it)
            )
        });
        let parts = snapshot.into_iter().chain(window).chain(kept);
        (fault.into_iter().chain(parts).chain(modelled))
            .chain(empty.map(|reason| format!("No kernel was recorded: {reason}.")))
    }

    /// Returns a sentence that counts the untimed dispatches and says why they are, if there are any.
    pub(super) fn about_untimed(&self) -> Option<String> {
        (self.untimed > 0).then(|| {
            format!(
                "untimed: {} with no barrier bit and a shared or hand-built completion signal, \
                 because timing such a kernel would hold back the ones behind it",
                count(self.untimed, "dispatch")
            )
        })
    }

    /// Returns a sentence for each GPU whose clock is off the host's.
    pub(super) fn about_clocks(&self) -> impl Iterator<Item = String> {
        /// A smaller offset is within the error with which we read the host's clock.
        const LEAST_NS: u64 = 1000;
        self.gpus.iter().filter_map(|gpu| {
            let [low, high] = gpu.clock_offset_range_ns?.map(i64::unsigned_abs);
            let (least, most) = (low.min(high), low.max(high));
            let side = if gpu.clock_offset_ns > 0 {
                "ahead of"
            } else {
                "behind"
            };
            (gpu.clock_offset_ns.unsigned_abs() >= LEAST_NS).then(|| {
                format!(
                    "clock offset: {} is {} to {} {side} the host, which changes no duration",
                    gpu.label,
                    ns(least),
                    ns(most)
                )
            })
        })
    }

    /// Returns the ledger written as an equation: the dispatches seen, as the sum of what became of
    /// them.
    pub(super) fn balance(&self) -> String {
        let ledger = self.ledger;
        let overwritten = match ledger.overwritten {
            0 => String::new(),
            n => format!(" + {n} overwritten"),
        };
        format!(
            "{} seen = {} recorded{overwritten} + {} filtered + {} in flight + {} lost",
            ledger.seen,
            ledger.recorded,
            ledger.filtered,
            ledger.in_flight,
            ledger.really_lost()
        )
    }

    /// Says how many steps there are, whose they are and how they were found.
    pub(super) fn title_of(&self, steps: &Steps) -> String {
        let marker = shorten(steps.marker.as_deref().unwrap_or_default(), MARKER_WIDTH);
        let how = match steps.found_by {
            FoundBy::Ranges => format!("from the ranges \"{marker}\""),
            FoundBy::Graphs => "from graph launches".to_owned(),
            FoundBy::Kernels => format!("from the kernel {marker}"),
        };
        let process = &self.processes[steps.process];
        let whose = match self.processes.len() {
            1 => String::new(),
            _ => format!(" of {}", rank_or_pid(process.rank, process.pid)),
        };
        format!(
            "Steps{whose}: {}, {how}; warm-up of {} ({}) left out",
            steps.count,
            count(steps.warm_up, "step"),
            ns(steps.warm_up_ns),
        )
    }

    /// Each GPU's and CPU's use of memory, with a name for that memory.
    pub(super) fn memories(&self) -> impl Iterator<Item = (String, &Memory)> {
        let gpus = self.gpus.iter();
        let gpus = gpus.map(|gpu| (gpu.label.clone(), &gpu.memory));
        let hosts = self.host_memory.iter().map(|host| {
            let name = &self.processes[host.process].host;
            (format!("the host {name}"), &host.memory)
        });
        (gpus.chain(hosts)).chain([(UNKNOWN_GPU.into(), &self.unknown_gpu_memory)])
    }

    /// The failure that is told of: the last on the GPU or CPU that had the latest.
    pub(super) fn last_failure(&self) -> Option<(String, &Failure)> {
        let last = (self.memories()).filter_map(|(name, it)| Some((name, it.failures.last()?)));
        last.max_by_key(|(_, failure)| failure.at_ns)
    }

    /// Names a process, unless it is the only one.
    pub(super) fn which(&self, process: usize) -> Option<String> {
        let process = &self.processes[process];
        (self.processes.len() > 1).then(|| rank_or_pid(process.rank, process.pid))
    }

    /// Says what the last failed allocation asked for, and how much was held then.
    pub(super) fn about_failed_allocation(&self) -> Option<String> {
        let counts = self.memories().map(|(_, memory)| memory.failure_count);
        let failures = Some(counts.fold(0, u64::saturating_add)).filter(|&all| all > 0)?;
        let failed = format!("{} failed", count(failures, "allocation"));
        let Some((memory, failure)) = self.last_failure() else {
            return Some(format!(
                "Out of memory: {failed}, of which the trace has no record left."
            ));
        };
        let who = (self.which(failure.process)).unwrap_or_else(|| "the process".into());
        let others = (failure.held_by_others_bytes.filter(|&held| held > 0))
            .map(|held| format!(" and other processes {}", bytes(held)));
        let held = match (&*memory, others.unwrap_or_default()) {
            (UNKNOWN_GPU, _) => String::new(),
            (_, others) => format!(" while {who} held {}{others}", bytes(failure.held_bytes)),
        };
        let asked = Some(place(&failure.caller, &failure.range)).filter(|it| !it.is_empty());
        Some(format!(
            "Out of memory: a request for {} on {memory}{} {}{held}.{}",
            bytes(failure.bytes),
            asked.map_or_else(String::new, |place| format!(",{place},")),
            match failure.refused {
                true => "was refused by a limit or a tool",
                false => "failed",
            },
            match failures {
                1 => String::new(),
                _ => format!(" In all, {failed}; this was the last."),
            },
        ))
    }
}
