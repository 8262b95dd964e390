//! Tests that aqltap either traces a program or says why it cannot, whichever other tools, runtimes
//! and sanitizers are in the process.

use std::collections::BTreeSet;
use std::fs;

use aqltap_testbed::{Backend, Outcome, Program, Rocm, Run};

use super::{library, scenario, source};
use crate::support::{BED, Traced, assert_trace_equals_gpu_log, each_setup};

fn process_scenario(name: &str, rocm: &Rocm) -> Run {
    scenario("processes.cpp", name).on(rocm)
}

fn dispatches(outcome: &Outcome) -> usize {
    assert_trace_equals_gpu_log(outcome).dispatches().len()
}

/// Checks that the program ran kernels untraced, and that the launcher said so: that the runtime
/// never loaded aqltap, and what the user can do about it.
#[track_caller]
fn assert_explained(outcome: &Outcome) {
    assert!(outcome.gpu_log().application_dispatches().count() > 0);
    for words in ["nothing was", "never loaded aqltap", "HSA_TOOLS_LIB"] {
        assert!(outcome.stderr.contains(words), "no word of {words:?}");
    }
}

#[test]
fn a_runtime_that_skips_tools_for_another_profiler_is_told_not_to() {
    each_setup(|rocm, backend| {
        let run = process_scenario("worker", rocm)
            .arg("3")
            .preload(library("skip_tools.c"));
        let skipped = run.clone().traced(backend).success();
        assert!(
            !skipped.trace_dir().exists(),
            "the stand-in skipped nothing"
        );
        let run = run.backend(backend);
        let preloaded = match rocm.loader {
            // Set `LD_PRELOAD` directly. For a release with its own dynamic loader, `preload` would
            // use the loader's `--preload` option, and aqltap could not tell that it had been
            // preloaded.
            Some(_) => run.clone().env("LD_PRELOAD", BED.tool),
            None => run.clone().preload(BED.tool),
        };
        assert_eq!(dispatches(&preloaded.success()), 3);
        assert_eq!(dispatches(&run.launched(&[]).success()), 3);
    });
}

#[test]
fn a_runtime_that_loads_no_tool_whatever_it_is_told_draws_an_explanation() {
    for rocm in Rocm::all() {
        let skipping_tools =
            |run: Run| run.preload(library("skip_tools.c")).env("SKIP_ALWAYS", "1");
        for shut_down in ["0", "1"] {
            let run = skipping_tools(process_scenario("overwrite_the_tools", rocm).arg(shut_down));
            assert_explained(&run.launched(&[]).success());
        }
    }
}

#[test]
fn a_program_that_overwrites_the_list_of_tools_is_traced_or_told() {
    for rocm in Rocm::all() {
        for shut_down in ["0", "1"] {
            let run = process_scenario("overwrite_the_tools", rocm).arg(shut_down);
            let outcome = run.launched(&[]).success();
            match rocm.version {
                // Up to ROCm 5.2 the runtime loads only the tools in `HSA_TOOLS_LIB`, and does not
                // look for tools among the libraries that are already loaded.
                [5, ..=2, _] => assert_explained(&outcome),
                _ => assert_eq!(dispatches(&outcome), 1),
            }
        }
    }
}

#[test]
fn a_run_without_gpu_work_says_how_far_it_got() {
    for rocm in Rocm::all() {
        let idle = process_scenario("no_runtime", rocm).launched(&[]).success();
        assert!(idle.stderr.contains("runtime never started"));
        let started = process_scenario("no_queue", rocm).launched(&[]).success();
        assert!(started.stderr.contains("queue"));
        assert!(!started.stderr.contains("never started"));
    }
}

#[test]
fn a_private_copy_of_the_runtime_is_traced_and_no_other_is_loaded() {
    let linked = Rocm::installed()[0].runtime().display().to_string();
    let program = Program::new("dispatch.cpp")
        .flags([format!("-Wl,{linked}")])
        .library();
    for rocm in Rocm::all() {
        let wheel = tempfile::tempdir().unwrap();
        let private = wheel.path().join("libhsa-runtime64.so");
        fs::copy(rocm.runtime(), &private).unwrap();
        let run = BED.run(source("private_runtime.c")).on(rocm);
        let run = run.args([&private, &program]).arg("shut_down");
        let libraries =
            |outcome: &Outcome| BTreeSet::from_iter(outcome.values::<String>("library"));
        let untraced = libraries(&run.success());
        assert_eq!(
            untraced
                .iter()
                .filter(|path| path.contains("libhsa-runtime"))
                .count(),
            1
        );

        for backend in Backend::ALL {
            for run in [
                run.clone().traced(backend),
                run.clone().backend(backend).preload(BED.tool),
            ] {
                let outcome = run.success();
                let trace = assert_trace_equals_gpu_log(&outcome);
                let queue = &trace.summary.definitions.queues[&1];
                assert_eq!(queue.runtime_back_end, backend == Backend::Runtime);
                assert_eq!(
                    Vec::from_iter(libraries(&outcome).difference(&untraced)),
                    [BED.tool]
                );
            }
        }
    }
}

#[test]
fn another_intercepting_tool_and_ours_each_see_every_packet_once() {
    let other_tool = library("other_tool.c");
    each_setup(|rocm, backend| {
        let run = process_scenario("worker", rocm)
            .arg("40")
            .env("OTHER_TOOL_INTERCEPTS", "1");
        let alone = run.clone().tool(&other_tool).backend(backend);
        let after_ours = run.traced(backend).tool(&other_tool);
        let seen = |outcome: &Outcome| outcome.stderr.matches("other_tool=40\n").count();
        assert_eq!(seen(&alone.success()), 40);
        for run in [
            alone.clone().tool(BED.tool),
            after_ours,
            alone.launched(&[]),
        ] {
            let outcome = run.success();
            assert_eq!((seen(&outcome), dispatches(&outcome)), (40, 40));
        }
    });
}

#[test]
fn the_launcher_inside_itself_records_nothing_twice() {
    each_setup(|rocm, backend| {
        let run = process_scenario("worker", rocm).arg("3").backend(backend);
        let outcome = run.launched(&[]).launched(&[]).success();
        assert_eq!(Traced::of(&outcome).dispatches().len(), 3);
        assert_eq!(outcome.gpu_log().application_dispatches().count(), 3);
    });
}

#[test]
fn a_program_built_with_a_sanitizer_is_traced_or_told_why_not_and_no_fault_is_found_in_it() {
    let program = source("processes.cpp").flags(["-fsanitize=address,undefined"]);
    let suppressions = tempfile::NamedTempFile::new().unwrap();
    fs::write(&suppressions, "leak:ld-linux\n").unwrap();
    let leaked = |outcome: &Outcome| -> u64 {
        let summary = outcome.stderr.split_once(" byte(s) leaked");
        summary.map_or(0, |(before, _)| {
            before.rsplit(' ').next().unwrap().parse().unwrap()
        })
    };
    for rocm in Rocm::all() {
        let run = BED.run(program.clone()).args(["worker", "3"]).on(rocm);
        // LeakSanitizer recognises only the system's dynamic loader. With a release's own loader it
        // would report that loader's memory as leaked, so those reports are suppressed.
        let options = match rocm.loader {
            Some(_) => format!("suppressions={}", suppressions.path().display()),
            None => String::new(),
        };
        // Measure how much the program leaks untraced; it never frees its code object. Stacks and
        // registers are not searched for pointers, because a stale pointer there could hide that
        // leak.
        let untraced = run.clone().env("ASAN_OPTIONS", "verify_asan_link_order=0");
        let strictly = format!("use_stacks=0:use_registers=0:{options}");
        let own_leaks = leaked(&untraced.env("LSAN_OPTIONS", strictly).output());
        assert!(own_leaks > 0);
        for backend in Backend::ALL {
            let run = run.clone().backend(backend).env("LSAN_OPTIONS", &options);
            let outcome = run.launched(&["--sys-trace", "--args"]).output();
            assert!(!outcome.stderr.contains("ERROR: AddressSanitizer"));
            assert_eq!(outcome.status.code(), Some((leaked(&outcome) > 0).into()));
            assert!(leaked(&outcome) <= own_leaks, "{}", outcome.stderr);
            if backend == Backend::OwnRing && rocm.version[0] == 5 {
                assert_eq!(outcome.gpu_log().application_dispatches().count(), 3);
                assert!(outcome.stderr.contains("a sanitizer would end the program"));
            } else {
                assert_eq!(dispatches(&outcome), 3);
            }
        }
    }
}
