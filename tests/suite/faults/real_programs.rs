//! Tests that programs from other projects run under tracing, and that their traces equal what the
//! GPU ran.

use std::collections::BTreeSet;

use aqltap_testbed::{Backend, Outcome, Rocm, repository};

use super::{kernels_run, source};
use crate::support::{BED, assert_trace_equals_gpu_log};

#[test]
fn rocrand_from_python_is_traced_whole() {
    // This test runs on the oldest release only, because Debian builds rocRAND for its own ROCm.
    let script = repository().join("tests/programs/faults/rocrand.py");
    let run = BED
        .run("/usr/bin/python3")
        .arg(script)
        .on(&Rocm::installed()[0]);
    let untraced = kernels_run(&run.success());
    for backend in Backend::ALL {
        let outcome = run.clone().backend(backend).launched(&[]).success();
        assert_eq!(kernels_run(&outcome), untraced);
        let trace = assert_trace_equals_gpu_log(&outcome);
        let names = BTreeSet::from_iter(trace.dispatches().iter().map(|d| trace.name(d)));
        assert!(trace.dispatches().len() >= 100 && names.len() >= 10);
    }
}

#[test]
fn gccs_openmp_offload_is_traced_whole() {
    let offload = [
        "-fopenmp",
        "-foffload=amdgcn-amdhsa",
        "-foffload-options=-march=gfx906",
        "-no-pie",
    ];
    let run = BED.run(source("offload.c").flags(offload)).target("gfx906");
    // Preload the system's libgomp. The one beside conda-forge's ROCm would be found first, and it
    // finds no GPU to offload to.
    let run = run
        .env("OMP_TARGET_OFFLOAD", "mandatory")
        .preload("/usr/lib/x86_64-linux-gnu/libgomp.so.1");
    // libgomp spreads the target regions over its queues differently in each run, so the kernels of
    // all queues are compared as one sorted list.
    let kernels = |outcome: &Outcome| {
        let mut all = kernels_run(outcome).concat();
        all.sort();
        all
    };
    for rocm in Rocm::all() {
        let untraced = run.clone().on(rocm).success();
        for backend in Backend::ALL {
            let outcome = run.clone().on(rocm).traced(backend).success();
            assert_eq!(kernels(&outcome), kernels(&untraced));
            let trace = assert_trace_equals_gpu_log(&outcome);
            assert_eq!(
                trace.named("_omp_fn").len(),
                outcome.value::<usize>("regions")
            );
        }
    }
}
