//! Tests that no pattern of submission hangs under tracing, runs out of order or goes unrecorded.

use std::collections::{BTreeMap, BTreeSet};

use aqltap_softgpu::log::Kind;
use aqltap_testbed::{Backend, Rocm, Run};
use aqltap_trace::names::demangle;

use super::{
    Kernels, assert_whole_trace, library, only_trace, scenario, source, traced_whole, unharmed,
    unharmed_with,
};
use crate::support::{
    BED, Traced, assert_trace_equals_gpu_log, each_setup, test_releases, test_setups,
    test_with_a_full_ring,
};

fn submissions(name: &str) -> Run {
    scenario("submissions.cpp", name)
}

#[test]
fn no_queue_or_gpu_waits_for_another() {
    let count = 1 + 7 * 53 + 8;
    traced_whole(
        &submissions("eight_gpus").gpus(8),
        Kernels::Repeatable,
        count,
        |_, trace| {
            let met = trace.named("meet_word");
            let last_start = met.iter().map(|d| d.start_ns).max().unwrap();
            assert!(met.iter().all(|d| last_start <= d.end_ns + 1000));
        },
    );
}

#[test]
fn switching_capture_under_load_runs_each_packet_once_and_records_it_whole_or_not_at_all() {
    each_setup(|rocm, backend| {
        let run = submissions("until_told").on(rocm).kernel_ns(0);
        if backend == Backend::OwnRing {
            let mut untraced = run.spawn();
            untraced.send_line("stop");
            assert!(untraced.wait().status.success());
        }
        let mut running = run.traced(backend).spawn();
        running.wait_for_output("running=");
        let live = only_trace(&running.trace_dir());
        for switch in 0..2000 {
            live.set_capturing(switch % 2 == 1).unwrap();
            if switch == 1000 {
                let filtered = || live.summary().unwrap().ledger.filtered;
                running.wait_until("a dispatch to be left out", || filtered() > 0);
            }
        }
        running.send_line("stop");
        let outcome = running.wait();
        assert!(outcome.status.success());

        let (log, trace) = (outcome.gpu_log(), Traced::of(&outcome));
        let ran: BTreeMap<_, _> = log.application_dispatches().map(|p| (p.grid, p)).collect();
        let submitted = outcome.value::<u64>("submitted");
        assert_eq!(log.application_dispatches().count() as u64, submitted);
        assert_eq!(ran.len() as u64, submitted);

        let ledger = trace.summary.ledger;
        let recorded: BTreeSet<_> = trace.dispatches().iter().map(|d| d.grid).collect();
        assert_eq!(
            (ledger.seen, ledger.recorded),
            (submitted, recorded.len() as u64)
        );
        assert_eq!(ledger.recorded + ledger.filtered, submitted);
        assert!(ledger.recorded >= 32);
        for ours in trace.dispatches() {
            let truth = ran[&ours.grid];
            let error = ours
                .start_ns
                .abs_diff(truth.start_ns)
                .max(ours.end_ns.abs_diff(truth.end_ns));
            assert!(error <= 1000 && !ours.suspect(), "{ours:?}\n{truth:?}");
            assert_eq!(
                (ours.thread, trace.name(ours)),
                (ours.grid[0], truth.name.clone())
            );
        }
    });
}

test_with_a_full_ring!(batches_that_wrap_or_fill_the_ring_run_in_order);
fn batches_that_wrap_or_fill_the_ring_run_in_order(rocm: &Rocm, backend: Backend) {
    let run = submissions("wrapping_batches").kernel_ns(0).on(rocm);
    let count = 4 * (200 + 257 + 1000 + 1024);
    unharmed_with(&[backend], &run, Kernels::Repeatable, |outcome| {
        let trace = assert_whole_trace(outcome, count);
        assert!(
            (1..)
                .zip(trace.dispatches())
                .all(|(number, d)| d.grid[0] == number)
        );
    });
    // Run the program again with capture off, when the tracer passes every packet on unchanged.
    let paused = run.env("AQLTAP_PAUSED", "1");
    unharmed_with(&[backend], &paused, Kernels::Repeatable, |outcome| {
        assert_eq!(Traced::of(outcome).summary.ledger.filtered, count as u64);
    });
}

test_setups!(
    short_batches_that_wrap_run_in_order,
    unless: |rocm, backend| matches!(rocm.version, [7, 2, _]) && backend == Backend::Runtime,
    because: "ROCr 7.2's intercept queue crashes on any batch that wraps around its ring",
);
fn short_batches_that_wrap_run_in_order(rocm: &Rocm, backend: Backend) {
    let run = submissions("wrapping_batches").arg("257").kernel_ns(0);
    assert_whole_trace(&run.on(rocm).traced(backend).output(), 4 * (200 + 257));
}

#[test]
fn a_replayed_batch_is_recorded_each_time_and_never_gets_a_signal_of_ours() {
    traced_whole(
        &submissions("replay").kernel_ns(0),
        Kernels::Repeatable,
        6400,
        |_, trace| {
            let signalled = trace.dispatches().iter().filter(|d| d.signal != 0);
            assert_eq!(signalled.count(), 100);
        },
    );
}

#[test]
fn the_cooperative_queue_is_shared_counted_and_traced() {
    traced_whole(
        &submissions("cooperative"),
        Kernels::Repeatable,
        6,
        |outcome, trace| {
            assert_eq!(outcome.values::<u32>("same"), [1, 1]);
            let queues = &trace.summary.definitions.queues;
            assert!(queues.len() == 2 && queues.values().all(|queue| queue.cooperative));
        },
    );
}

#[test]
fn hips_graphs_waits_and_cooperative_launch_are_traced() {
    let run = BED.run("software_gpu.hip").arg("everything");
    unharmed(&run, Kernels::Varying, |outcome| {
        let trace = assert_trace_equals_gpu_log(outcome);
        let queues = &trace.summary.definitions.queues;
        let last = trace.dispatches().iter().max_by_key(|d| d.submit_ns);
        assert!(queues[&last.unwrap().queue].cooperative);
    });
}

test_setups!(
    a_doorbell_that_a_kernel_rings_is_heard,
    unless: |_, backend| backend == Backend::Runtime,
    because: "ROCr's intercept queue does not notice a doorbell that a kernel rings",
);
fn a_doorbell_that_a_kernel_rings_is_heard(rocm: &Rocm, backend: Backend) {
    let kernel = source("one_kernel.cl").code_object("gfx90a");
    let run = submissions("rung_by_a_kernel").env("TEST_MORE_KERNELS", kernel);
    unharmed_with(&[backend], &run.on(rocm), Kernels::Repeatable, |outcome| {
        assert_whole_trace(outcome, 30 * 4);
    });
}

test_releases!(
    hip_is_not_given_a_doorbell_that_bypasses_the_proxy,
    unless: |rocm| rocm.version < [6, 2, 0],
    because: "before ROCm 6.2, no function gives a doorbell's address",
);
fn hip_is_not_given_a_doorbell_that_bypasses_the_proxy(rocm: &Rocm) {
    let run = submissions("direct_doorbell").env("DEBUG_CLR_DIRECT_DOORBELL", "1");
    unharmed_with(
        &Backend::ALL,
        &run.on(rocm),
        Kernels::Repeatable,
        |outcome| {
            assert_whole_trace(outcome, 2);
        },
    );
}

#[test]
fn vendor_dispatches_are_timed_and_reach_the_gpu_as_they_are() {
    unharmed(
        &submissions("vendor_dispatches"),
        Kernels::Repeatable,
        |outcome| {
            assert!(outcome.status.success());
            let (log, trace) = (outcome.gpu_log(), Traced::of(outcome));
            assert_eq!(trace.named("add_word").len(), 4);
            for (ours, truth) in trace.dispatches().iter().zip(log.application_dispatches()) {
                assert_eq!((truth.kind, truth.header & 0xff), (Kind::Dispatch, 0));
                assert_eq!((ours.grid, ours.workgroup), ([80, 12, 16], [8, 4, 2]));
                assert!(ours.end_ns.abs_diff(truth.end_ns) <= 1000 && !ours.suspect());
            }
        },
    );
}

#[test]
fn a_record_has_the_name_that_its_address_had_at_the_time() {
    let code = |name| {
        source("one_kernel.cl")
            .flags([format!("-DNAME={name}")])
            .code_object("gfx90a")
    };
    let run = submissions("reloads").env("TEST_KERNEL_A", code("kernel_a"));
    unharmed(
        &run.env("TEST_KERNEL_B", code("kernel_b")),
        Kernels::Repeatable,
        |outcome| {
            assert!(outcome.status.success());
            let trace = Traced::of(outcome);
            let kernel = |id| &trace.summary.definitions.kernels[&id];
            let mut names_at = BTreeMap::<_, BTreeSet<_>>::new();
            for dispatch in trace.dispatches() {
                let address = kernel(dispatch.kernel).address;
                let expected = match dispatch.grid[0] {
                    99 => format!("<unknown kernel at {address:#x}>"),
                    round => ["kernel_b", "kernel_a"][round as usize % 2].to_owned(),
                };
                assert_eq!(trace.name(dispatch), expected);
                names_at.entry(address).or_default().insert(expected);
            }
            assert_eq!(trace.dispatches().len(), 8 * 15 + 3);
            assert!(
                names_at.values().any(|names| names.len() == 2),
                "no address was reused"
            );

            let unknown: BTreeSet<_> = trace.named("unknown").iter().map(|d| d.kernel).collect();
            let truth = outcome
                .gpu_log()
                .application_dispatches()
                .last()
                .unwrap()
                .kernel_object;
            assert_eq!(
                Vec::from_iter(unknown.iter().map(|&id| kernel(id).address)),
                [truth]
            );
        },
    );
}

#[test]
fn any_kernel_name_reaches_the_trace_and_the_report_whole() {
    let run = submissions("every_kernel").env(
        "TEST_MORE_KERNELS",
        source("names.cl").code_object("gfx90a"),
    );
    let long = "longest".repeat(10_000);
    let plain = [
        "comma, \"quote\" and 'apostrophe';",
        "first line\nsecond line\r\n\ttab",
        "copy.kd.twice",
        &long,
    ];
    let mangled = [
        ("_Z4gemmIDF16_EvPT_", "_Float16"),
        ("_Z4gemmIDF16bEvPT_", "bfloat16"),
        ("_Z3addPf.jit.123", "add"),
        ("_Z3addPf$jit$1$", "add"),
        ("_Z5scaleIfLi2EEvPT_", "scale<float, 2>"),
        ("_Z5scaleIfLi3EEvPT_", "scale<float, 3>"),
    ];
    let all = BTreeSet::from_iter(
        plain
            .into_iter()
            .chain(mangled.map(|name| name.0))
            .map(String::from),
    );
    // The program runs the kernels in the order in which the runtime lists them, which varies from
    // run to run.
    traced_whole(&run, Kernels::Varying, all.len(), |outcome, trace| {
        assert!(BTreeSet::from_iter(trace.dispatches().iter().map(|d| trace.name(d))) == all);
        let report = super::report(&outcome.trace_dir());
        let rows = report["kernels"].as_array().unwrap();
        assert_eq!(rows.len(), all.len());
        assert!(
            plain
                .iter()
                .all(|name| rows.iter().any(|row| row["name"] == *name))
        );
    });
    for (symbol, part) in mangled {
        assert!(demangle(symbol.as_bytes()).contains(part), "{symbol}");
    }
}

#[test]
fn memory_signals_and_files_level_off_as_threads_and_queues_come_and_go() {
    let counter = library("other_tool.c");
    let run = submissions("short_lived_threads")
        .kernel_ns(0)
        .gpu_log(false);
    let run = run.preload(&counter).tool(&counter);
    for rocm in Rocm::all() {
        // Run the program, and measure how its open files, signals and memory grew from the first
        // phase to the last. The tool that counts signals is loaded before aqltap, so it counts
        // aqltap's signals as well as the program's.
        let growth = |run: Run| {
            let outcome = run.on(rocm).success();
            let growth = ["files", "signals", "resident_kib"].map(|key| {
                let [first, .., last] = outcome.values::<i64>(key)[..] else {
                    panic!("no {key}")
                };
                last - first
            });
            (outcome, growth)
        };
        let (_, [_, _, kib_untraced]) = growth(run.clone());
        for backend in Backend::ALL {
            let (outcome, [files, signals, kib]) = growth(run.clone().traced(backend));
            println!("on ROCm {rocm}, with {backend:?}: {signals} signals, {kib} KiB");
            assert_eq!(files, 0);
            // If a busy machine delays the thread that recycles aqltap's signals, aqltap creates
            // more. That growth is bounded by the size of the rings, and does not go on from phase
            // to phase.
            assert!(signals <= 2 * 4096 + 512 && kib - kib_untraced < 8192);
            let ledger = only_trace(&outcome.trace_dir()).summary().unwrap().ledger;
            assert_eq!((ledger.seen, ledger.recorded), (3 * 440 * 50, ledger.seen));
        }
    }
}
