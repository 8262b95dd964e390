//! Tests of tools, in C and in Rust, that watch API calls or patch the API tables.

use std::collections::BTreeSet;

use aqltap_testbed::{Outcome, OutsideCrate, Program, Rocm};

use super::routes::python;
use super::{assert_lines, hip_with_tables, names};
use crate::support::{BED, Traced, embedded_library};

#[test]
fn a_c_tool_gets_typed_calls_in_order_with_the_ids_that_kernels_carry() {
    let tool = Program::new("call_tool.c").library();
    let run = BED.run("api_calls.hip").arg("sequence");
    let outcome = run
        .launched(&["--hip-trace", "--tool", tool.to_str().unwrap()])
        .success();
    let expected = "
        all 4 hipGetDeviceCount(count=0x*)
        all 4 hipGetDeviceCount(count=[1]) = hipSuccess
        all 4 hipSetDevice(deviceId=-7)
        all 4 hipSetDevice(deviceId=-7) = hipErrorInvalidDevice
        all 4 hipGetLastError()
        all 4 hipGetLastError() = hipErrorInvalidDevice
        one 4 hipMalloc(ptr=NULL, size=4)
        all 4 hipMalloc(ptr=NULL, size=4)
        all 4 hipMalloc(ptr=NULL, size=4) = hipErrorInvalidValue
        one 4 hipMalloc(ptr=NULL, size=4) = hipErrorInvalidValue
    ";
    assert_lines(&outcome.values("call")[..10], expected);
    assert_eq!(
        outcome.value::<u64>("allocated"),
        outcome.value::<u64>("data")
    );
    assert_eq!(
        (outcome.value::<u64>("size"), outcome.values::<u32>("depth")),
        (4096, vec![4, 4])
    );

    let trace = Traced::of(&outcome);
    assert_eq!(
        outcome.values::<u64>("launch"),
        [trace.named("add_word")[0].correlation; 3]
    );
    assert!(!names(&trace).contains(&"hipGetDevice") && !outcome.stdout.contains("hipGetDevice("));
}

#[test]
fn a_c_tool_that_fails_to_configure_gets_no_calls() {
    let tool = Program::new("call_tool.c").library();
    let run = BED.run("api_calls.hip").arg("sequence").env("FAIL", "1");
    let outcome = run
        .launched(&["--hip-trace", "--tool", tool.to_str().unwrap()])
        .success();
    assert!(outcome.stderr.contains("is left out") && !outcome.stdout.contains("call="));
}

#[test]
fn a_tool_that_watches_hip_is_told_when_it_cannot() {
    let tool = Program::new("call_tool.c").library();
    let run = BED.run("api_calls.hip").arg("sequence");
    let outcome = run.launched(&["--tool", tool.to_str().unwrap()]).success();
    assert!(outcome.stderr.contains("HIP calls cannot be seen"));
}

fn rust_tool() -> std::path::PathBuf {
    OutsideCrate::new(env!("CARGO_TARGET_TMPDIR"), false).build("api_tool")
}

fn distinct(outcome: &Outcome, key: &str) -> String {
    Vec::from_iter(BTreeSet::from_iter(outcome.values::<String>(key))).join(", ")
}

#[test]
fn a_rust_tools_patches_and_callbacks_take_effect_by_preloading() {
    let tool = rust_tool();
    for rocm in Rocm::all() {
        let run = BED
            .run("api_calls.hip")
            .arg("copies")
            .on(rocm)
            .preload(&tool);
        let outcome = run
            .preload(embedded_library("--hip"))
            .preload(embedded_library("--roctx"))
            .success();
        assert_eq!(
            distinct(&outcome, "tables"),
            "1 x1 #0, 2 x1 #0, 4 x1 #0, 8 x3 #0"
        );
        assert_eq!(
            distinct(&outcome, "patched"),
            "__hipPopCallConfiguration, hipMalloc, hsa_amd_memory_pool_allocate, roctxRangePushA"
        );
        assert_eq!(outcome.values::<String>("malloc"), ["4194304 0"]);
        assert!(outcome.value::<u32>("hip_version") >= 50_200);
        assert_eq!(outcome.stderr.matches("panicked (on purpose)").count(), 1);
    }
}

#[test]
fn they_take_effect_in_a_librarys_own_tables_too() {
    let (folder, receiver) = (tempfile::tempdir().unwrap(), embedded_library("--register"));
    let hip = hip_with_tables(folder.path());
    let run = python("direct", &hip)
        .preload(rust_tool())
        .preload(&receiver);
    let outcome = run.env("ROCPROFILER_REGISTER_LIBRARY", &receiver).success();
    assert_eq!(
        distinct(&outcome, "patched"),
        "__hipPopCallConfiguration, hipMalloc, roctxRangePushA"
    );
    assert_eq!(outcome.values::<String>("malloc"), ["64 0"]);
    assert_eq!(outcome.value::<u32>("hip_version"), 60_402);
}

#[test]
fn hsas_instance_rises_with_each_start() {
    let outcome = BED
        .run("hsa_calls.cpp")
        .arg("calls")
        .tool(rust_tool())
        .success();
    assert_eq!(outcome.values::<String>("tables"), ["1 x1 #0", "1 x1 #1"]);
}
