//! Tests that every process of a job gets a trace of its own, and that none disturbs another's.

use std::collections::BTreeSet;

use aqltap_testbed::{Outcome, Run};

use super::{Kernels, report, scenario, unharmed};
use crate::support::{Traced, assert_trace_equals_gpu_log};

fn process_scenario(name: &str) -> Run {
    scenario("processes.cpp", name)
}

fn traces(outcome: &Outcome) -> Vec<Traced> {
    assert!(outcome.status.success());
    Traced::all(&outcome.trace_dir())
}

fn sizes(traces: &[Traced]) -> Vec<usize> {
    let mut sizes = Vec::from_iter(traces.iter().map(|trace| trace.dispatches().len()));
    sizes.sort_unstable();
    sizes
}

#[test]
fn forking_under_load_neither_hangs_a_child_nor_loses_or_doubles_a_record() {
    unharmed(
        &process_scenario("forks").kernel_ns(0),
        Kernels::Varying,
        |outcome| {
            let [3, 3, parents] = sizes(&traces(outcome))[..] else {
                panic!("not three traces")
            };
            assert_eq!(
                assert_trace_equals_gpu_log(outcome).dispatches().len(),
                parents
            );
        },
    );
}

#[test]
fn a_child_forked_before_the_runtime_starts_gets_its_own_trace() {
    let run = process_scenario("fork_before_the_runtime").arg("4");
    let check = |outcome: &Outcome| {
        assert_eq!(sizes(&traces(outcome)), [4, 4]);
        assert_trace_equals_gpu_log(outcome);
    };
    unharmed(&run, Kernels::Repeatable, check);
    check(&run.launched(&[]).output());
}

#[test]
fn the_workers_of_a_parent_without_gpu_work_are_all_traced() {
    unharmed(
        &process_scenario("eight_workers"),
        Kernels::Repeatable,
        |outcome| {
            assert_eq!(sizes(&traces(outcome)), [1, 2, 3, 4, 5, 6, 7, 8]);
            assert_trace_equals_gpu_log(outcome);
        },
    );
}

#[test]
fn ranks_that_start_at_once_share_a_folder_and_one_report_labels_them() {
    for variable in ["OMPI_COMM_WORLD_RANK", "SLURM_PROCID"] {
        let outcome = process_scenario("eight_workers")
            .arg(variable)
            .launched(&[])
            .success();
        let report = report(&outcome.trace_dir());
        let processes = report["processes"].as_array().unwrap();
        assert_eq!(processes.len(), 8);
        for (rank, process) in processes.iter().enumerate() {
            assert_eq!(process["rank"], rank);
            assert_eq!(process["ledger"]["recorded"], rank + 1);
        }
        let pids = BTreeSet::from_iter(processes.iter().map(|process| process["pid"].as_u64()));
        assert_eq!(pids.len(), 8);
    }
}

#[test]
fn two_programs_with_one_pid_keep_a_trace_each() {
    unharmed(
        &process_scenario("same_pid_twice").arg("5"),
        Kernels::Repeatable,
        |outcome| {
            let traces = traces(outcome);
            assert_eq!(sizes(&traces), [2, 5]);
            assert!(
                traces
                    .iter()
                    .all(|trace| trace.summary.definitions.process.pid == outcome.pid)
            );
            assert_eq!(report(&outcome.trace_dir())["ledger"]["recorded"], 7);
            aqltap_trace::fold::fold(&outcome.trace_dir());
        },
    );
}

#[test]
fn a_record_names_its_gpu_both_as_the_process_saw_it_and_physically() {
    unharmed(
        &process_scenario("different_gpus").gpus(4),
        Kernels::Repeatable,
        |outcome| {
            assert_trace_equals_gpu_log(outcome);
            let mut seen = Vec::new();
            for trace in traces(outcome) {
                for dispatch in trace.dispatches().iter().step_by(2) {
                    let gpu = trace
                        .summary
                        .definitions
                        .agent_of_queue(dispatch.queue)
                        .unwrap();
                    assert_eq!(gpu.gpu_index, Some(dispatch.grid[1] - 1));
                    seen.push((gpu.node, gpu.pci_bdf >> 8, gpu.uuid.clone()));
                }
            }
            assert_eq!(
                Vec::from_iter(seen.iter().map(|gpu| (gpu.0, gpu.1))),
                [(4, 4), (2, 2), (2, 2)]
            );
            assert!(seen[0].2 != seen[1].2 && seen[1].2 == seen[2].2);

            let report = report(&outcome.trace_dir());
            let gpus = report["gpus"].as_array().unwrap().iter();
            let used = gpus.map(|gpu| ["node", "dispatches"].map(|key| gpu[key].as_u64().unwrap()));
            assert_eq!(
                BTreeSet::from_iter(used.filter(|gpu| gpu[1] > 0)),
                [[2, 4], [4, 2]].into()
            );
        },
    );
}
