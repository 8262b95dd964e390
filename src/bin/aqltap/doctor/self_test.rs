//! The doctor's self-test. It runs two small HSA programs without aqltap and then through each of the
//! two queue back ends, and compares what the three runs observed.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};
use aqltap_report::explain::{Options, explain};
use aqltap_report::text::{Layout, duration};
use aqltap_trace::fold::fold;
use aqltap_trace::model::Flags;
use aqltap_trace::model::{ClockOffset, Dispatch, Summary};
use aqltap_trace::read::TraceSet;
use clap::ValueEnum;
use serde::de::DeserializeOwned;

use super::probes::Probed;
use super::workload::{BURST, BURSTS, COUNTED, Observed, STEPS};
use super::{Checklist, Program, probe_checks};
use crate::embedded;
use crate::options;
use crate::run::Environment;

const TIME_LIMIT: Duration = Duration::from_secs(60);
/// By how much longer the diffusion steps may take on the GPU's clock than on the host's.
const CLOCK_TOLERANCE_NS: u64 = 100_000;
/// How far the GPU's clock may be from the host's without a warning. Real cards are known to be 200 µs off.
const OFFSET_TOLERANCE_NS: i64 = 1_000_000;
/// By how much a kernel's start stamp may precede the end stamp of the one that it waited for.
const OVERLAP_TOLERANCE_NS: u64 = 5_000;
/// The most lines of a failed run's messages that are shown.
const LAST_LINES: usize = 8;

/// For each queue back end: the value of `ROCP_PROXY_QUEUE` that selects it, and the name under
/// which the doctor shows it.
const BACK_ENDS: [(&str, &str); 2] = [
    ("rocp", "aqltap's own ring, the default"),
    ("hsa", "the runtime's intercept queue"),
];

pub fn run(checklist: &mut Checklist, software_gpu: bool) -> Result<()> {
    let scratch = tempfile::tempdir().context("cannot make a folder for the self-test")?;
    checklist.section("Self-test without aqltap");
    let probe = |back_end: Option<&str>| -> Result<Probed> {
        let name = format!("probes-{}", back_end.unwrap_or("plain"));
        let folder = scratch.path().join(name);
        launch(Program::Probes, &folder, software_gpu, back_end)
    };
    let folder = scratch.path().join("plain");
    let plain = launch::<Observed>(Program::Workload, &folder, software_gpu, None);
    let summary = plain.as_ref().map(|seen| {
        let targets = seen.targets.join(", ");
        format!("ran on {}; the GPUs are {targets}", seen.target)
    });
    checklist.check("run", summary);
    let Ok(plain) = plain else {
        return Ok(());
    };
    checklist.check("signals", signals(&plain));
    let plain_probes = probe(None).inspect_err(|error| {
        checklist.warn("probes", format_args!("they are left out: {error:#}"));
    });

    for (value, name) in BACK_ENDS {
        checklist.section(format_args!("Self-test through {name}"));
        let folder = scratch.path().join(value);
        let seen = launch(Program::Workload, &folder, software_gpu, Some(value));
        let traced = seen.and_then(|seen| Traced::read(&folder, seen));
        let traced = match traced {
            Ok(traced) => traced,
            Err(error) => {
                checklist.check("run", Err(error));
                continue;
            }
        };
        checklist.check("trace", traced.completeness(value == "hsa"));
        checklist.check("order", traced.order(&plain));
        checklist.check("signals", signals(&traced.seen));
        checklist.check("times", traced.times());
        // Analyses and limits correct for an offset, so none is a failure.
        match traced.clock() {
            Err(offset) => checklist.warn("clock", offset),
            close => _ = checklist.check("clock", close),
        }
        checklist.check("scratch", traced.scratch(&plain));
        if let Ok(plain) = &plain_probes {
            match probe(Some(value)) {
                Ok(probed) => probe_checks::check(checklist, plain, &probed, value != "hsa"),
                Err(error) => _ = checklist.check("probes", Err(error)),
            }
        }
        let (with, without) = (traced.seen.submit_ns as f64, plain.submit_ns as f64);
        let (added, without) = (duration(with - without), duration(without));
        checklist.note(
            "cost",
            format_args!("{added} added to the {without} that a submission takes"),
        );
        for note in &traced.summary.definitions.notes {
            checklist.note("note", note);
        }
    }
    Ok(())
}

/// Runs one of the self-test's programs as a child process, with its files in `folder`. It is traced
/// through `back_end`, or runs without aqltap if that is `None`.
fn launch<T: DeserializeOwned>(
    program: Program,
    folder: &Path,
    software_gpu: bool,
    back_end: Option<&str>,
) -> Result<T> {
    fs::create_dir(folder)?;
    let mut command = Command::new(env::current_exe().context("cannot find our own program")?);
    let program = program.to_possible_value().context("it has no name")?;
    command.args(["doctor-workload", program.get_name()]);
    command.stdin(Stdio::null());
    command.stdout(File::create(folder.join("out"))?);
    command.stderr(File::create(folder.join("err"))?);
    // The user's own `AQLTAP_*` filters, rules and limits would change the test's results, so they
    // are removed. The software GPU's settings are kept.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("AQLTAP_") && !text.starts_with("AQLTAP_SOFTGPU_") {
            command.env_remove(name);
        }
    }
    let mut environment = Environment::default();
    environment.set(options::OUTPUT.name, folder);
    environment.option(options::PROXY_QUEUE.name, back_end);
    if software_gpu {
        environment.preload(&embedded::SOFTWARE_GPU.unpack()?);
    }
    if back_end.is_some() {
        let tool = embedded::TOOL.unpack()?;
        environment.load_tool(&tool);
        environment.preload(&tool);
        environment.switch(options::LOAD_OLD_TOOLS.name, true);
    } else {
        environment.switch(options::TOOLS_LIB.name, false);
    }
    environment.apply(&mut command);

    let mut child = command.spawn().context("cannot start the workload")?;
    let deadline = Instant::now() + TIME_LIMIT;
    let status = loop {
        match child.try_wait()? {
            None if Instant::now() < deadline => thread::sleep(Duration::from_millis(10)),
            status => break status,
        }
    };
    let stuck = status.is_none().then(|| why_stuck(folder));
    // The workload is killed but not waited for, because a process that hangs in the driver may
    // never end.
    let _ = child.kill();
    fold(folder);
    let said = String::from_utf8_lossy(&fs::read(folder.join("err"))?).into_owned();
    let said: Vec<_> = said.lines().collect();
    let said = said[said.len().saturating_sub(LAST_LINES)..].join("\n");
    match status {
        None => bail!(
            "it hung for {TIME_LIMIT:?}\n{said}\n{}",
            stuck.unwrap_or_default()
        ),
        Some(status) => ensure!(status.success(), "it ended with {status}\n{said}"),
    }
    // The workload prints its observations as one line of JSON. Other tools that are loaded into it
    // may print lines too, and those are skipped.
    let out = String::from_utf8_lossy(&fs::read(folder.join("out"))?).into_owned();
    let seen = out.lines().find_map(|line| serde_json::from_str(line).ok());
    seen.context("it reported nothing")
}

fn why_stuck(folder: &Path) -> String {
    let set = TraceSet::open([folder]).unwrap_or_default();
    let options = Options {
        hang_timeout: TIME_LIMIT / 2,
        all: true,
        naming: Default::default(),
    };
    let layout = Layout {
        width: usize::MAX,
        rows: LAST_LINES,
    };
    if set.traces.is_empty() {
        return String::new();
    }
    // Users paste the doctor's report in public, so the host's name is hidden. Messages about
    // unreadable traces are dropped too, since a trace's file name contains the host's.
    let mut explanation = explain(&set, options);
    explanation.unreadable.clear();
    for process in &mut explanation.processes {
        process.host = "this host".into();
    }
    explanation.display(layout).to_string()
}

fn signals(seen: &Observed) -> Result<String> {
    let expected = [1, COUNTED as i64 + 1, 1, 0, 1, 0];
    for ((name, value), expected) in seen.signals.iter().zip(expected) {
        ensure!(*value == expected, "signal {name}: {value}, not {expected}");
    }
    Ok("own, counted and cross-queue signals fell neither early nor twice".into())
}

struct Traced {
    seen: Observed,
    summary: Summary,
    /// The traced dispatches, in the order of submission: the kernel that heats the plate, the
    /// diffusion steps, the kernel that uses scratch memory, and the bursts that measure the cost.
    dispatches: Vec<Dispatch>,
}

impl Traced {
    fn read(folder: &Path, seen: Observed) -> Result<Self> {
        let set = TraceSet::open([folder])?;
        let trace = set.traces.first();
        let (records, summary) = trace.context("the runtime did not load aqltap")?.load()?;
        let mut dispatches = records.dispatches;
        dispatches.sort_by_key(|d| (d.queue, d.sequence));
        let expected = 1 + STEPS + 1 + BURST * BURSTS;
        ensure!(
            dispatches.len() == expected,
            "the trace has {} dispatches, not {expected}: {:?}\n{}",
            dispatches.len(),
            summary.ledger,
            Vec::from_iter(summary.definitions.notes.iter().map(|note| note.as_str())).join("\n")
        );
        Ok(Self {
            seen,
            summary,
            dispatches,
        })
    }

    fn completeness(&self, runtime_back_end: bool) -> Result<String> {
        let Summary {
            ledger,
            definitions,
            ..
        } = &self.summary;
        ensure!(
            ledger.balances() && ledger.seen == ledger.recorded,
            "{ledger:?}"
        );
        let mut queues = definitions.queues.values();
        ensure!(
            queues.all(|queue| queue.runtime_back_end == runtime_back_end),
            "the queues went through the other back end"
        );
        Ok(format!("all {} dispatches are recorded", ledger.recorded))
    }

    fn name(&self, dispatch: &Dispatch) -> String {
        let kernel = self.summary.definitions.kernels.get(&dispatch.kernel);
        String::from_utf8_lossy(kernel.map_or(&[], |kernel| &kernel.name)).into_owned()
    }

    fn order(&self, plain: &Observed) -> Result<String> {
        ensure!(
            self.seen.plate == plain.plate,
            "the kernels computed something else than without aqltap"
        );
        let steps = &self.dispatches[1..=STEPS];
        let stray = steps.iter().find(|d| !self.name(d).contains("diffuse"));
        ensure!(stray.is_none(), "a step has the wrong name: {stray:?}");
        let pairs = self.dispatches.windows(2);
        let trusted = pairs.filter(|pair| pair.iter().all(Dispatch::has_times));
        let overlaps = trusted.map(|pair| pair[0].end_ns.saturating_sub(pair[1].start_ns));
        let overlap = overlaps.max().unwrap_or(0);
        ensure!(
            overlap <= OVERLAP_TOLERANCE_NS,
            "a kernel is stamped as starting {overlap} ns before the previous one ended"
        );
        Ok(format!(
            "the result is the same; stamps overlap by {overlap} ns at most"
        ))
    }

    fn times(&self) -> Result<String> {
        let flagged = |bit| {
            self.dispatches
                .iter()
                .filter(|d| d.flags.intersects(bit))
                .count()
        };
        ensure!(
            flagged(Flags::WITHOUT_TIMES) == 0,
            "dispatches without usable times: {} have no stamps, {} end before they start, {} were not timed",
            flagged(Flags::UNSTAMPED),
            flagged(Flags::SKEWED),
            flagged(Flags::SHARED)
        );
        let [released, start, end, seen] = self.steps_ns();
        let on_gpu = end.saturating_sub(start);
        let on_host = seen.saturating_sub(released);
        let text = format!(
            "the kernels took {} of the {} that the host waited",
            duration(on_gpu as f64),
            duration(on_host as f64)
        );
        ensure!(on_gpu <= on_host + CLOCK_TOLERANCE_NS, "{text}");
        Ok(text)
    }

    /// When the diffusion steps were let go, started, ended, and were seen to have ended.
    fn steps_ns(&self) -> [u64; 4] {
        let [released, seen] = self.seen.steps_ns;
        let (first, last) = (self.dispatches[0], self.dispatches[STEPS]);
        [released, first.start_ns, last.end_ns, seen]
    }

    fn clock(&self) -> Result<String> {
        let traced = self.summary.definitions.clocks.values().copied();
        let offset = traced.fold(ClockOffset::of_packet(self.steps_ns()), ClockOffset::and);
        let [low, high] = offset.range_ns().map(|ns| ns as f64 / 1e3);
        let text = format!("the GPU's clock is {low:+.1} to {high:+.1} µs from the host's");
        ensure!(
            offset.at_least_ns <= OFFSET_TOLERANCE_NS && offset.at_most_ns >= -OFFSET_TOLERANCE_NS,
            "{text}\nDurations are right, but exports misplace kernels beside the host's calls."
        );
        Ok(text)
    }

    fn scratch(&self, plain: &Observed) -> Result<String> {
        let (recorded, bytes) = (self.dispatches[1 + STEPS].scratch, self.seen.scratch_bytes);
        ensure!(bytes > 0, "the test's kernel uses no scratch on this GPU");
        ensure!(
            recorded == bytes,
            "{recorded} bytes are recorded, not {bytes}"
        );
        ensure!(
            self.seen.spilled == plain.spilled,
            "the kernel computed something else than without aqltap"
        );
        Ok(format!(
            "a kernel with {bytes} bytes a work-item gave the same result"
        ))
    }
}

#[cfg(test)]
mod tests {
    use aqltap_trace::build::Builder;
    use aqltap_trace::model::{Ending, Process};

    #[test]
    fn a_hang_is_explained_without_the_host_name() {
        let folder = tempfile::tempdir().unwrap();
        let process = aqltap_trace::make!(Process {
            pid: 7,
            host: "private".into(),
        });
        let trace = Builder::create(folder.path().join("private-7.aqltap"), &process).unwrap();
        trace.finish(Ending::Running, 1).unwrap();
        std::fs::write(folder.path().join("private-8.aqltap"), "").unwrap();
        let text = super::why_stuck(folder.path());
        assert!(
            text.contains("pid 7 on this host") && !text.contains("private"),
            "{text}"
        );
    }
}
