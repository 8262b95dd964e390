//! Runs random HSA programs untraced and traced, and checks that they observe the same.
//!
//! Each program is a script that states, after every few steps, which kernels have started, what
//! the signals hold and what the indices say. Both runs must meet every such statement.
//! `docs/testing.md` says how to run more programs, or to repeat one.

mod generator;
mod model;
mod style;

use std::sync::Mutex;
use std::{env, fs, panic, thread};

use aqltap_testbed::{Backend, Outcome, Program, Rocm};
use aqltap_trace::read::TraceSet;

use self::generator::{Script, generate};
use crate::support::BED;

/// How many scripts one process runs.
const BATCH: usize = 50;
/// How many processes run at once. Each spends much of its time asleep.
const PROCESSES: usize = 3;

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| text.parse().expect("a whole number"))
}

/// Describes the failure of a run, with the script that it had reached.
fn failure(outcome: &Outcome, scripts: &[Script], how: &str) -> String {
    let reached = outcome.values::<u64>("script").len();
    let Script { seed, text, .. } = &scripts[reached.saturating_sub(1)];
    let numbered = (1..).zip(text.lines());
    let listing = String::from_iter(numbered.map(|(number, line)| format!("{number:5} {line}\n")));
    format!(
        "{listing}\nThe script above fails {how} ({}):\n{}\nTo repeat it, set \
         AQLTAP_TEST_DIFFERENTIAL_SEED={seed} AQLTAP_TEST_DIFFERENTIAL_PROGRAMS=1",
        outcome.status, outcome.stderr
    )
}

fn compare(rocm: &Rocm, scripts: &[Script]) {
    let file = tempfile::NamedTempFile::new().expect("the temporary folder is writable");
    let text = String::from_iter(scripts.iter().map(|script| script.text.as_str()));
    fs::write(&file, text).expect("the file is ours");
    let store_signal = Program::new("faults/one_kernel.cl").code_object("gfx90a");
    let run = BED.run("differential.cpp").arg("scripts").arg(file.path());
    let run = run.on(rocm).kernel_ns(0).gpu_log(false);
    let run = run
        .env("TEST_MORE_KERNELS", store_signal)
        .env("AQLTAP_SOFTGPU_PREFETCH", "1");
    let succeed = |outcome: Outcome, how: &str| {
        let how = format!("{how} on ROCm {rocm}");
        let succeeded = outcome.status.success();
        assert!(succeeded, "{}", failure(&outcome, scripts, &how));
        assert_eq!(outcome.values::<u64>("script").len(), scripts.len());
        outcome
    };
    succeed(run.output(), "untraced");
    // ROCr's intercept queue has a read index and a doorbell of its own making.
    let traced = succeed(run.traced(Backend::OwnRing).output(), "only when traced");

    let set = TraceSet::open([traced.trace_dir()]).expect("there is a trace folder");
    let ledger = set.traces[0].summary().expect("it is readable").ledger;
    let started: u64 = scripts.iter().map(|script| script.kernels).sum();
    assert!(ledger.balances() && ledger.seen >= started, "{ledger:?}");
}

#[test]
fn a_random_program_observes_the_same_traced_and_untraced() {
    let first = setting("AQLTAP_TEST_DIFFERENTIAL_SEED", 1);
    let count = setting("AQLTAP_TEST_DIFFERENTIAL_PROGRAMS", 300);
    let seeds = Vec::from_iter((0..count).map(|offset| first.wrapping_add(offset)));
    for rocm in Rocm::all() {
        let batches = Mutex::new(seeds.chunks(BATCH));
        let next_batch = || batches.lock().unwrap().next();
        let run_batches = || {
            while let Some(batch) = next_batch() {
                let scripts = Vec::from_iter(batch.iter().copied().map(generate));
                if let Err(failure) = panic::catch_unwind(|| compare(rocm, &scripts)) {
                    // Leave the other threads nothing more to start.
                    *batches.lock().unwrap() = [].chunks(BATCH);
                    panic::resume_unwind(failure);
                }
            }
        };
        thread::scope(|scope| (0..PROCESSES).for_each(|_| _ = scope.spawn(run_batches)));
        println!("ROCm {rocm}: {count} programs agree");
    }
}
