//! Tests that a known clock offset changes no conclusion.

use aqltap_report::live::Monitor;
use aqltap_trace::model::{ClockOffset, Flags, MemoryCopy, Packet};

use super::explain::running;
use super::*;

const OFFSETS_NS: [i64; 3] = [-200_000, 0, 200_000];

/// Tells the trace its GPU's offset. Returns a function that turns a packet's true submission, start
/// and end into those that such a GPU would report.
fn offset_by(trace: &mut Builder, ns: i64) -> impl Fn([u64; 3]) -> [u64; 3] + use<> {
    let (at_least_ns, at_most_ns) = (ns, ns);
    trace.clock(
        0,
        ClockOffset {
            at_least_ns,
            at_most_ns,
        },
    );
    move |[submit, start, end]| {
        [
            submit,
            start.wrapping_add_signed(ns),
            end.wrapping_add_signed(ns),
        ]
    }
}

#[test]
fn gaps_have_the_same_causes_whatever_the_offset() {
    for (offset_ns, processes) in OFFSETS_NS.into_iter().flat_map(|ns| [(ns, 1), (ns, 2)]) {
        let folder = tempfile::tempdir().unwrap();
        for pid in 1..=processes {
            let mut trace = made(folder.path(), pid, None);
            let reported = offset_by(&mut trace, offset_ns);
            let at = |times: [u64; 3]| reported(times.map(|ns| SECOND + ns));
            trace.dispatch(&dispatch(1, A, at([0, 10, 1000])));
            trace.dispatch(&dispatch(1, B, at([6000, 6010, 7000])));
            trace.barrier(&make!(Barrier {
                flags: Flags::DEFERRED,
                ..barrier(1, &[], at([8000, 10_990, 11_000]))
            }));
            trace.dispatch(&dispatch(1, A, at([8000, 11_000, 12_000])));
            exit(trace);
        }
        let report = report(folder.path());
        let gpu = &report.gpus[0];
        assert_eq!(gpu.idle.causes.parts(), [6000, 0, 3000, 10]);
        assert_eq!(gpu.clock_offset_ns, offset_ns);
        let text = report.display(WIDE).to_string();
        assert_eq!(text.contains("clock offset: GPU 0"), offset_ns != 0);
    }
}

#[test]
fn a_stall_is_as_long_whatever_the_offset() {
    for offset_ns in OFFSETS_NS {
        let explanation = running(|trace| {
            let at = offset_by(trace, offset_ns);
            trace.dispatch(&dispatch(1, A, at([1, SECOND, 2 * SECOND])));
            trace.in_flight(&Packet::Dispatch(dispatch(1, B, [2, 0, 0])));
            let [submit_ns, start_ns, end_ns] = at([1, SECOND, 3 * SECOND]);
            trace.copy(&make!(MemoryCopy {
                submit_ns,
                start_ns,
                end_ns
            }));
        });
        let process = &explanation.processes[0];
        assert_eq!(process.queues[0].stalled_ns, 8 * SECOND);
        assert_eq!(process.stalled_ns, 7 * SECOND);
    }
}

#[test]
fn a_kernel_has_been_first_in_line_for_as_long_whatever_the_offset() {
    let folder = tempfile::tempdir().unwrap();
    let mut trace = made(folder.path(), 1, None);
    let at = offset_by(&mut trace, 500_000_000);
    trace.dispatch(&dispatch(1, A, at([1, 2, 60 * SECOND])));
    trace.in_flight(&Packet::Dispatch(dispatch(1, B, [2, 0, 0])));
    trace.finish(Ending::Running, 61 * SECOND).unwrap();

    let set = TraceSet::open([&folder]).unwrap();
    let mut monitor = Monitor::new(Naming::default());
    monitor.frame(&set.traces);
    let lines = monitor.frame(&set.traces).lines(usize::MAX, usize::MAX);
    assert!(
        lines.iter().any(|line| line.text.contains(" 1.00 s ")),
        "{lines:#?}"
    );
}
