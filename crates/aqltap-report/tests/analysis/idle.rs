use aqltap_report::idle::IdleCause;
use aqltap_trace::make;
use aqltap_trace::model::Flags;

use super::*;

#[test]
fn each_part_of_a_gap_goes_to_what_held_the_next_kernel() {
    let folder = tempfile::tempdir().unwrap();
    let mut trace = made(folder.path(), 1, None);
    trace.dispatch(&dispatch(1, A, [1, 10, 100]));
    trace.dispatch(&dispatch(1, B, [5100, 5110, 6000]));
    trace.barrier(&barrier(1, &[64], [5200, 6001, 8001]));
    trace.barrier(&barrier(1, &[128], [5201, 8001, 10_001]));
    trace.dispatch(&dispatch(1, C, [5300, 10_003, 11_000]));
    // The next gap must not be blamed on a barrier, since one of these barriers has no dependencies
    // and the other is on another queue.
    trace.barrier(&barrier(1, &[], [5400, 11_000, 13_990]));
    trace.barrier(&barrier(2, &[64], [5400, 11_000, 13_990]));
    trace.dispatch(&dispatch(1, A, [5500, 14_000, 15_000]));
    trace.dispatch(&make!(Dispatch {
        flags: Flags::DEFERRED,
        ..dispatch(1, B, [5600, 17_000, 18_000])
    }));
    trace.barrier(&make!(Barrier {
        flags: Flags::INJECTED,
        ..barrier(1, &[192], [5700, 18_000, 19_000])
    }));
    trace.dispatch(&dispatch(1, B, [5800, 19_000, 20_000]));
    exit(trace);

    let report = report(folder.path());
    let gpu = &report.gpus[0];
    assert_eq!(gpu.idle.causes.parts(), [5000, 4000, 3000, 10 + 3 + 3000]);
    assert_eq!(gpu.idle.total_ns, gpu.span_ns - gpu.busy_ns);
    let gaps = gpu.idle.largest.iter();
    let gaps: Vec<_> = gaps.map(|g| (g.length_ns, g.cause, &*g.before)).collect();
    let expected = [
        (5010, IdleCause::Host, "first"),
        (4003, IdleCause::Barrier, "second"),
        (3000, IdleCause::Queued, KERNELS[2]),
        (2000, IdleCause::Throttled, "first"),
        (1000, IdleCause::Throttled, "second"),
    ];
    assert_eq!(gaps, expected);
    let text = report.display(WIDE).to_string();
    assert!(text.contains("first → second") && !text.contains('\x1b'));
}

#[test]
fn a_gpu_is_idle_only_while_no_process_uses_it() {
    let folder = tempfile::tempdir().unwrap();
    let [mut one, mut two, mut later] = [1, 2, 3].map(|pid| made(folder.path(), pid, None));
    for n in 0..50_000 {
        let at = 100 + 100 * n;
        one.dispatch(&dispatch(1, A, [at, at, at + 40]));
        two.barrier(&barrier(1, &[64], [2 * n + 1, at, at + 50]));
        two.dispatch(&dispatch(1, B, [2 * n + 2, at + 50, at + 70]));
    }
    later.dispatch(&dispatch(1, C, [6_000_070, 6_000_070, 6_000_080]));
    [one, two, later].into_iter().for_each(exit);

    let idle = &report(folder.path()).gpus[0].idle;
    let host = 49_999 * 30 + 1_000_000;
    assert_eq!(idle.causes.parts(), [host, 50_000 * 10, 0, 0]);
    let gap = &idle.largest[0];
    assert_eq!((&*gap.before, &*gap.after), ("second", KERNELS[2]));
    assert_eq!((gap.length_ns, gap.process), (1_000_000, 2));
}

#[test]
fn a_long_wait_is_found_among_more_than_are_kept_however_late_it_is_recorded() {
    let folder = tempfile::tempdir().unwrap();
    let mut trace = made(folder.path(), 1, None);
    trace.dispatch(&dispatch(1, A, [1, 1, 2]));
    for n in 0..40_000 {
        trace.dispatch(&dispatch(1, B, [4 + n, SECOND + 2 * n, SECOND + 2 * n + 1]));
    }
    trace.barrier(&barrier(1, &[64], [3, 4, SECOND]));
    (0..600_000).for_each(|n| trace.barrier(&barrier(2, &[64], [2 * n, 9 * n, 9 * n + 1 + n % 7])));
    exit(trace);
    let idle = &report(folder.path()).gpus[0].idle;
    assert_eq!(idle.causes.parts(), [2, SECOND - 4, 0, 39_999]);
}

#[test]
fn the_time_between_two_runs_in_a_folder_is_not_idle() {
    let busy_percent = |runs: [&str; 2]| {
        let folder = tempfile::tempdir().unwrap();
        for (pid, run) in (1..).zip(runs) {
            let start_ns = u64::from(pid) * 3 * SECOND;
            let run = run.into();
            let mut trace = made_as(folder.path(), &make!(Process { pid, start_ns, run }));
            trace.dispatch(&dispatch(1, A, [start_ns, start_ns, start_ns + 49]));
            trace.dispatch(&dispatch(1, B, [start_ns, start_ns + 51, start_ns + 100]));
            trace.finish(Ending::Exited, start_ns + 200).unwrap();
        }
        let gpu = report(folder.path()).gpus.remove(0);
        assert_eq!(gpu.span_ns, gpu.busy_ns + gpu.idle.total_ns);
        gpu.busy_percent.round()
    };
    assert_eq!(
        [["a", "b"], ["", ""], ["a", "a"]].map(busy_percent),
        [98.0, 98.0, 0.0]
    );
}
