//! Tests that a dispatch which was left untimed counts as a call, and changes no time.

use aqltap_report::diff::compare;
use aqltap_report::explain::State;
use aqltap_trace::model::{Flags, Packet};

use super::explain::running;
use super::*;

fn untimed(kernel: u32, submit_ns: u64) -> Dispatch {
    make!(Dispatch {
        flags: Flags::BORROWED | Flags::SHARED,
        ..dispatch(1, kernel, [submit_ns, 0, 0])
    })
}

fn report_of(dispatches: &[Dispatch]) -> Report {
    let folder = tempfile::tempdir().unwrap();
    let mut trace = made(folder.path(), 1, None);
    dispatches.iter().for_each(|d| trace.dispatch(d));
    trace.untimed_finished(SECOND);
    exit(trace);
    report(folder.path())
}

fn two_timed(kernel: u32) -> [Dispatch; 2] {
    [[1000, 1000, 1100], [2000, 2000, 2300]].map(|times| dispatch(1, kernel, times))
}

#[test]
fn the_summary_counts_them_and_says_why() {
    let report = report_of(&[two_timed(A), [untimed(A, 1500), untimed(B, 9000)]].concat());
    assert_eq!((report.untimed, report.suspect_times), (2, 0));
    let [mixed, never_timed] = [0, 1].map(|row| &report.kernels[row].timed);
    assert_eq!(
        (mixed.calls, mixed.untimed_calls, mixed.total_ns),
        (3, 1, 400)
    );
    assert_eq!(
        (mixed.min_ns, mixed.p50_ns, mixed.mean_ns),
        (100, 100, 200.0)
    );
    assert_eq!((never_timed.calls, never_timed.untimed_calls), (1, 1));
    let gpu = &report.gpus[0];
    assert_eq!((gpu.dispatches, gpu.busy_ns, gpu.span_ns), (4, 400, 1300));
    assert!(report.processes[0].counters.is_empty());

    let text = report.display(WIDE).to_string();
    assert!(text.contains("untimed: 2 dispatches with no barrier bit"));
    assert!(text.contains("Untimed kernels may have run") && !text.contains("suspect"));
    let row = text.lines().find(|line| line.ends_with("second")).unwrap();
    assert_eq!(
        Vec::from_iter(row.split_whitespace()).join(" "),
        "1 - - - - - - second"
    );
}

#[test]
fn one_that_an_earlier_release_flagged_as_unstamped_too_stays_suspect() {
    let mut old = untimed(A, 1);
    old.flags |= Flags::UNSTAMPED;
    let report = report_of(&[old]);
    assert_eq!((report.untimed, report.suspect_times), (0, 1));
}

#[test]
fn a_kernel_is_compared_only_by_its_timed_calls() {
    let before = report_of(&[two_timed(A), two_timed(B)].concat());
    let after = report_of(&[two_timed(A), [untimed(A, 1), untimed(B, 2)]].concat());
    let diff = compare(before.into(), after.into(), &[], None);
    let changes = diff.kernels.iter().map(|k| (&*k.name, k.change_percent));
    assert_eq!(
        Vec::from_iter(changes),
        [("second", None), ("first", Some(0.0))]
    );
    let text = diff.display(WIDE).to_string();
    assert!(!text.contains("gone") && text.contains("were not timed"));
}

#[test]
fn a_queue_that_is_working_through_them_is_hung_only_once_they_stop_finishing() {
    for (last_end_ns, state) in [(9 * SECOND, State::Busy), (2 * SECOND, State::Hung)] {
        let explanation = running(|trace| {
            trace.dispatch(&dispatch(2, B, [1, 2, SECOND]));
            trace.dispatch(&untimed(A, 1));
            trace.untimed_finished(last_end_ns);
            trace.in_flight(&Packet::Dispatch(untimed(A, 2)));
        });
        let process = &explanation.processes[0];
        assert_eq!(process.state, state);
        assert_eq!(process.queues[0].stalled_ns, 10 * SECOND - last_end_ns);
        assert_eq!(process.last_kernel.as_deref(), Some("first"));
        let text = explanation.display(WIDE).to_string();
        assert_eq!(
            text.contains("1 earlier call, untimed"),
            state == State::Hung
        );
    }
}
