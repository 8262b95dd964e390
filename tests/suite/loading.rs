//! Tests of the ways to load aqltap into a program, and of what it changes in the runtime's API
//! tables.

use std::collections::BTreeSet;
use std::fs;

use aqltap_testbed::{Backend, Outcome, Program, Rocm, Run};
use aqltap_trace::model::Ending;

use crate::support::{BED, Traced, assert_trace_equals_gpu_log, each_setup};

fn scenario(name: &str, rocm: &Rocm) -> Run {
    BED.run("dispatch.cpp").arg(name).on(rocm)
}

#[track_caller]
fn assert_ten_kernels_traced(run: Run) -> Traced {
    let outcome = run.success();
    let trace = assert_trace_equals_gpu_log(&outcome);
    assert_eq!(trace.dispatches().len(), 10);
    assert_eq!(trace.summary.ending, Ending::Exited);
    assert_eq!(outcome.stdout, "");
    trace
}

fn with_and_without_shut_down(way_in: impl Fn(Run) -> Run) {
    each_setup(|rocm, backend| {
        for name in ["shut_down", "no_shut_down"] {
            assert_ten_kernels_traced(way_in(scenario(name, rocm).backend(backend)));
        }
    });
}

#[test]
fn hsa_tools_lib_needs_no_launcher() {
    let printed = BED.aqltap(["lib"]).success().stdout;
    with_and_without_shut_down(|run| run.env("HSA_TOOLS_LIB", printed.trim_end()));
}

#[test]
fn ld_preload_needs_no_launcher() {
    with_and_without_shut_down(|run| run.preload(BED.tool));
}

#[test]
fn both_ways_in_at_once_record_nothing_twice() {
    with_and_without_shut_down(|run| run.preload(BED.tool).tool(BED.tool));
}

#[test]
fn the_launcher_traces_on_every_release_and_back_end() {
    each_setup(|rocm, backend| {
        assert_ten_kernels_traced(scenario("shut_down", rocm).backend(backend).launched(&[]));
    });
}

#[test]
fn a_restarted_runtime_is_traced_again() {
    each_setup(|rocm, backend| {
        let outcome = scenario("restart", rocm).traced(backend).success();
        assert_trace_equals_gpu_log(&outcome);
        assert_eq!(outcome.gpu_log().application_dispatches().count(), 30);
    });
}

#[test]
fn rocp_proxy_queue_picks_the_own_ring_unless_it_names_another() {
    let run = scenario("shut_down", Rocm::newest()).tool(BED.tool);
    let with = |value| run.clone().env("ROCP_PROXY_QUEUE", value);
    for (run, runtimes) in [
        (run.clone(), false),
        (with(""), false),
        (with("rocprofiler"), false),
        (with("0"), true),
    ] {
        let queues = assert_ten_kernels_traced(run).summary.definitions.queues;
        assert_eq!(queues[&1].runtime_back_end, runtimes);
    }
}

/// Prepares to run ten kernels with one copy of `probe.c` loaded before aqltap and one after it.
/// The two copies report which entries of the API tables aqltap changed.
fn probed(rocm: &Rocm, backend: Backend) -> Run {
    let first = Program::new("probe.c").flags(["-DPROBE_FIRST"]).library();
    let last = Program::new("probe.c").library();
    scenario("shut_down", rocm)
        .tool(first)
        .traced(backend)
        .tool(last)
}

/// Returns the names of the functions in the core table and in the AMD table, in order, from the
/// release's own header. `probe.c` reports these as tables 1 and 2.
fn slot_names(rocm: &Rocm) -> [Vec<String>; 2] {
    // Releases from later Debian suites are unpacked without headers, so the newest installed
    // header stands in. Their tables have the same entries in the same order, and differ only in
    // length.
    let newest_installed = Rocm::installed().last().unwrap();
    let rocm = rocm.loader.as_ref().map_or(rocm, |_| newest_installed);
    let header = fs::read_to_string(rocm.prefix.join("include/hsa/hsa_api_trace.h")).unwrap();
    ["CoreApiTable", "AmdExtTable"].map(|table| {
        let (_, rest) = header.split_once(&format!("struct {table} {{")).unwrap();
        let (body, _) = rest.split_once("};").unwrap();
        let words = body.split(|c: char| !c.is_alphanumeric() && c != '_');
        words
            .filter_map(|word| Some(word.strip_suffix("_fn")?.to_owned()))
            .collect()
    })
}

/// Returns the function names of the table entries that `probe.c` reported under `key`.
fn reported_slots(outcome: &Outcome, rocm: &Rocm, key: &str) -> BTreeSet<String> {
    assert!(
        outcome
            .values::<String>("compared")
            .contains(&key.to_owned())
    );
    let [core, amd] = slot_names(rocm);
    let name = |slot: String| match slot.split_once(':') {
        Some(("1", index)) => core[index.parse::<usize>().unwrap()].clone(),
        Some(("2", index)) => amd[index.parse::<usize>().unwrap()].clone(),
        _ => slot,
    };
    outcome.values(key).into_iter().map(name).collect()
}

#[test]
fn exactly_the_declared_hooks_are_installed_and_then_restored() {
    each_setup(|rocm, backend| {
        let outcome = probed(rocm, backend).success();
        let [core, mut amd] = slot_names(rocm);
        amd.truncate(outcome.value("amd_entries"));
        let present = [core, amd].concat();
        let declared = aqltap::internal::declared_hooks()
            .into_iter()
            .map(|name| name.to_string());
        let expected: BTreeSet<_> = declared.filter(|name| present.contains(name)).collect();
        assert!(expected.contains("hsa_queue_create"));

        assert_eq!(reported_slots(&outcome, rocm, "changed"), expected);
        assert_eq!(
            reported_slots(&outcome, rocm, "unrestored"),
            BTreeSet::new()
        );
    });
}

#[test]
fn a_table_of_unknown_layout_is_left_alone_and_named() {
    for rocm in Rocm::all() {
        let mut fakes = vec![("0:0:9", "root"), ("1:0:9", "core"), ("2:0:9", "AMD")];
        // ROCm 5 has several layouts of the AMD table under one major version, which differ only in
        // size. On that release an unknown size must be refused too.
        fakes.extend((rocm.major() == 5).then_some(("2:1:408", "AMD")));
        for (fake, table) in fakes {
            let outcome = probed(rocm, Backend::OwnRing)
                .env("PROBE_FAKE", fake)
                .success();
            assert_eq!(reported_slots(&outcome, rocm, "changed"), BTreeSet::new());
            assert!(
                outcome
                    .stderr
                    .contains(&format!("{table} table has an unknown layout"))
            );
            assert_eq!(outcome.gpu_log().application_dispatches().count(), 10);
        }
    }
}

fn binutil(program: &str, args: &[&str]) -> String {
    BED.run(program).args(args).without_gpu().success().stdout
}

#[test]
fn the_library_exports_only_what_is_listed() {
    let symbols = binutil(
        "nm",
        &["--dynamic", "--defined-only", "--just-symbols", BED.tool],
    );
    let exported: BTreeSet<_> = symbols.lines().collect();
    assert_eq!(exported, include_str!("exports.txt").lines().collect());
}

#[test]
fn nothing_links_a_rocm_library() {
    let allowed = [
        "libc.so.6",
        "libm.so.6",
        "libgcc_s.so.1",
        "ld-linux-x86-64.so.2",
    ];
    for file in [BED.tool, BED.aqltap] {
        let headers = binutil("objdump", &["--private-headers", file]);
        let needed = headers
            .lines()
            .filter_map(|line| Some(line.trim().strip_prefix("NEEDED")?.trim()));
        let needed: Vec<_> = needed.collect();
        assert!(needed.contains(&"libc.so.6"), "{headers}");
        assert!(
            needed.iter().all(|name| allowed.contains(name)),
            "{file} needs {needed:?}"
        );
    }
}
