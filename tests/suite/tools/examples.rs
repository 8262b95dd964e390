//! Tests of each example tool, and of building and testing a tool in a crate outside the workspace.

use std::fs;
use std::path::Path;
use std::process::Command;

use aqltap_testbed::{Program, Rocm, repository};

use super::*;
use crate::support::{assert_trace_equals_gpu_log, each_setup, json, run_on_each_setup};

#[test]
fn a_counter_of_twenty_safe_lines_counts_right_everywhere() {
    let source = include_str!("../../../examples/counter.rs");
    assert!(source.lines().count() <= 20 && source.contains("#![forbid(unsafe_code)]"));
    each_setup(|rocm, backend| {
        for run in [
            scenario("no_signals"),
            scenario("four_threads"),
            scenario("restart"),
            BED.run("streams.hip"),
        ] {
            let outcome = run
                .on(rocm)
                .backend(backend)
                .tool(rust_tool("counter"))
                .success();
            let count = dispatches(&outcome).len();
            assert_eq!(
                said(&outcome, "counter:"),
                [format!("counter: {count} dispatches")]
            );
            assert!(count > 0 && !outcome.trace_dir().exists());
        }
    });
}

#[test]
fn a_tool_pulls_in_nothing_of_the_command_lines() {
    let tree = outside().cargo(&["tree", "--edges=normal,build", "--prefix=none"], &[]);
    let crates: Vec<_> = tree
        .lines()
        .filter_map(|line| line.split(' ').next())
        .collect();
    assert!(crates.contains(&"hsa-sys"), "{tree}");
    let manifest = fs::read_to_string(repository().join("Cargo.toml")).unwrap();
    let optional = manifest
        .lines()
        .filter(|line| line.contains("optional = true"));
    let optional: Vec<_> = optional.filter_map(|line| line.split(' ').next()).collect();
    assert!(optional.contains(&"clap"));
    assert!(!crates.iter().any(|name| optional.contains(name)), "{tree}");
}

#[test]
fn a_tool_exports_the_runtimes_entry_points_and_none_of_the_c_abi() {
    let mut nm = Command::new("nm");
    let listing = nm
        .args(["-D", "--defined-only", "-j"])
        .arg(rust_tool("counter"))
        .output()
        .unwrap();
    assert_eq!(
        String::from_utf8_lossy(&listing.stdout),
        "HSA_AMD_TOOL_PRIORITY\nOnLoad\nOnUnload\naqltap_attach\naqltap_join_1\n\
         rocprofiler_register_library_api_table\n"
    );
}

#[test]
fn an_outside_crate_can_test_itself_on_the_software_gpu() {
    let [in_rust, in_c] = [rust_tool("exerciser"), Program::new("c_tool.cpp").library()];
    let variables = [
        ("AQLTAP_COMMAND", Path::new(BED.aqltap)),
        ("TOOL_IN_RUST", &in_rust),
        ("TOOL_IN_C", &in_c),
        ("LD_LIBRARY_PATH", &Rocm::installed()[0].lib_dir),
    ];
    let report = outside().cargo(&["test", "--test=end_to_end"], &variables);
    assert!(report.contains("4 passed"), "{report}");
}

#[test]
fn the_manuals_code_compiles_and_passes_its_tests() {
    let manual = include_str!("../../../docs/writing-a-tool.md");
    assert!(manual.contains(include_str!("../../../examples/counter.rs")));
    let code = |language| -> String {
        let blocks = manual.split("```").skip(1).step_by(2);
        blocks.filter_map(|it| it.strip_prefix(language)).collect()
    };
    let outcome = scenario("signal_each").launched(&[]).success();
    let report = json(&["report"], &outcome.trace_dir());
    let reading = format!(
        "#[test] fn reads() {{ assert_eq!(kernel_times(Path::new({:?})).unwrap()[\"spin_ns\"], {}); }}",
        outcome.trace_dir(),
        report["kernels"][0]["total_ns"]
    );
    outside().add_test("manual", &(code("rust\n") + &reading));
    let variables = [
        ("AQLTAP_COMMAND", Path::new(BED.aqltap)),
        ("LD_LIBRARY_PATH", &Rocm::installed()[0].lib_dir),
    ];
    let tests = outside().cargo(&["test", "--test=manual"], &variables);
    assert!(tests.contains("4 passed"), "{tests}");

    let [source, tool] = ["tool.c", "tool.so"].map(|name| outcome.trace_dir().join(name));
    fs::write(&source, code("c\n")).unwrap();
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "-o"]).args([&tool, &source]);
    assert!(
        cc.arg("-I")
            .arg(repository().join("include"))
            .status()
            .unwrap()
            .success()
    );
    assert_trace_equals_gpu_log(&joined(scenario("signal_each"), tool).success());
}

#[test]
fn the_injector_puts_a_flushing_barrier_after_every_tenth_kernel() {
    let run = scenario("no_signals").tool(rust_tool("barriers"));
    run_on_each_setup(run, |outcome| {
        let ran = ran(&outcome);
        assert_eq!(ran.len(), 331);
        for run in ran.chunks_exact(11) {
            assert!(run[..10].iter().all(|packet| packet.kind == Kind::Dispatch));
            assert_eq!(
                (run[10].kind, run[10].header >> 8),
                (Kind::BarrierAnd, 0b10101)
            );
        }
    });
}

#[test]
fn the_table_hook_shrinks_queues_in_every_run_of_the_runtime() {
    for rocm in Rocm::all() {
        let run = scenario("restart").arg("1").on(rocm);
        let run = run.tool(rust_tool("table_hook"));
        assert_eq!(run.success().values::<u32>("queue_size"), [128; 3]);
    }
}

/// Finds the only line of stderr that contains the name `tool`, and returns the first two numbers
/// on it.
fn two_numbers(outcome: &Outcome, tool: &str) -> [u64; 2] {
    let [line] = said(outcome, tool)[..] else {
        panic!("not one line from {tool}")
    };
    let mut numbers = line.split(' ').filter_map(|word| word.parse().ok());
    [numbers.next().unwrap(), numbers.next().unwrap()]
}

#[test]
fn the_timer_reports_the_time_between_its_brackets() {
    let run = scenario("signal_each").tool(rust_tool("timer"));
    run_on_each_setup(run, |outcome| {
        assert_eq!(outline(&outcome), ["| spin_ns |"; 50].join(" "));
        let between_ns: u64 = ran(&outcome)
            .chunks(3)
            .map(|three| three[2].start_ns - three[0].end_ns)
            .sum();
        let [total_ns, count] = two_numbers(&outcome, "timer:");
        assert!(
            count == 50 && total_ns.abs_diff(between_ns) <= 50 * 1000,
            "{between_ns}"
        );
    });
}

#[test]
fn the_c_example_names_the_slowest_dispatch() {
    let tool = Program::new("examples/slowest.c").library();
    let run = scenario("signal_each").launched(&["--tool", tool.to_str().unwrap()]);
    run_on_each_setup(run, |outcome| {
        let last = dispatches(&outcome).pop().unwrap();
        let [longest_ns, count] = two_numbers(&outcome, "slowest:");
        assert!(count == 50 && longest_ns.abs_diff(last.end_ns - last.start_ns) <= 1000);
        assert_eq!(said(&outcome, "packet 49, spin_ns").len(), 1);
        assert_trace_equals_gpu_log(&outcome);
    });
}

#[test]
fn aqltap_and_a_tool_built_on_it_work_together_in_either_order() {
    each_setup(|rocm, backend| {
        for name in [
            "no_signals",
            "short_lived_signals",
            "counted_signal",
            "restart",
        ] {
            for tool in ["counter", "timer"] {
                let (run, library) = (scenario(name).on(rocm), rust_tool(tool));
                for run in [
                    run.clone().tool(&library).traced(backend),
                    run.traced(backend).tool(&library),
                ] {
                    let outcome = run.success();
                    let count = assert_trace_equals_gpu_log(&outcome).dispatches().len();
                    let lines = said(&outcome, &format!("{tool}:"));
                    let counted = lines.iter().map(|line| {
                        line.split(" dispatches")
                            .next()
                            .unwrap()
                            .rsplit(' ')
                            .next()
                            .unwrap()
                    });
                    assert_eq!(
                        counted
                            .map(|count| count.parse::<usize>().unwrap())
                            .sum::<usize>(),
                        count
                    );
                }
            }
        }
    });
}

#[test]
fn the_launcher_puts_a_rust_tool_ahead_of_the_tracer() {
    let folder = tempfile::tempdir().unwrap();
    let tool = folder.path().join(r#"my "first" tool.so"#);
    fs::copy(rust_tool("barriers"), &tool).unwrap();
    for rocm in Rocm::all() {
        let outcome = scenario("no_signals")
            .on(rocm)
            .launched(&["--tool", tool.to_str().unwrap()])
            .success();
        assert_eq!(assert_trace_equals_gpu_log(&outcome).barriers().len(), 31);
    }
}
