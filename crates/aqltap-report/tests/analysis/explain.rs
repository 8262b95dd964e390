use std::time::Duration;

use aqltap_report::explain::{Cause, Explanation, Options, QueueOrCopy, State, explain};
use aqltap_trace::make;
use aqltap_trace::model::{Api, Call, MemoryCopy, Packet, Range};

use super::*;

const BARRIER_OR: u16 = 5;

fn explained(folder: &Path) -> Explanation {
    let options = Options {
        hang_timeout: Duration::from_secs(5),
        all: false,
        naming: Naming::default(),
    };
    explain(&TraceSet::open([folder]).unwrap(), options)
}

/// Explains a process whose trace `fill` writes, and that is still running ten seconds after its
/// start.
pub fn running(fill: impl FnOnce(&mut Builder)) -> Explanation {
    let folder = tempfile::tempdir().unwrap();
    let mut trace = made(folder.path(), 1, None);
    fill(&mut trace);
    trace.finish(Ending::Running, 10 * SECOND).unwrap();
    explained(folder.path())
}

fn waits(queue: u32, signals: &[u64]) -> Packet {
    Packet::Barrier(barrier(queue, signals, [1, 0, 0]))
}

fn completes(queue: u32, signal: u64) -> Packet {
    Packet::Dispatch(make!(Dispatch {
        signal,
        ..dispatch(queue, B, [2, 0, 0])
    }))
}

fn pending(packets: &[Packet]) -> Explanation {
    running(|trace| packets.iter().for_each(|packet| trace.in_flight(packet)))
}

fn causes(explanation: &Explanation) -> Vec<(Cause, &[u32])> {
    let findings = explanation.findings.iter();
    findings.map(|f| (f.cause, &f.queues[..])).collect()
}

#[test]
fn a_stuck_kernel_is_named_with_its_call_its_ranges_and_its_past() {
    let explanation = running(|trace| {
        for (id, text) in [(1, "epoch"), (2, "step")] {
            trace.range(&make!(Range {
                id,
                parent: id - 1,
                start_ns: 1,
                end_ns: 200,
                text: text.into(),
            }));
        }
        trace.api(&make!(Api {
            name: "hipLaunchKernel".into(),
        }));
        trace.call(&make!(Call { correlation: 9 }));
        trace.dispatch(&dispatch(1, C, [1, SECOND, 2 * SECOND]));
        trace.in_flight(&Packet::Dispatch(make!(Dispatch {
            correlation: 9,
            range: 2,
            ..dispatch(1, C, [100, 0, 0])
        })));
        (101..104).for_each(|at| trace.in_flight(&Packet::Dispatch(dispatch(1, A, [at, 0, 0]))));
    });
    assert_eq!(causes(&explanation), [(Cause::Kernel, &[1][..])]);
    assert_eq!(explanation.processes[0].queues[0].stalled_ns, 8 * SECOND);
    let text = explanation.display(WIDE).to_string();
    for part in [
        r"Kernel third\u{1b}[2J on queue 1",
        "at most 1.00 s in 1 earlier call",
        "in hipLaunchKernel, inside epoch > step",
        "behind it: 3 × first",
    ] {
        assert!(text.contains(part), "{text}");
    }
}

#[test]
fn an_old_packet_in_a_moving_queue_is_no_hang() {
    let explanation = running(|trace| {
        trace.dispatch(&dispatch(1, A, [1, 8 * SECOND, 9 * SECOND]));
        trace.in_flight(&completes(1, 64));
        trace.in_flight(&waits(2, &[64]));
    });
    assert_eq!(explanation.state, State::Busy);
    assert_eq!(causes(&explanation), []);
}

#[test]
fn only_the_root_of_a_chain_of_waits_is_blamed() {
    let chain = [
        waits(1, &[64]),
        waits(2, &[128]),
        completes(2, 64),
        completes(3, 128),
    ];
    assert_eq!(causes(&pending(&chain)), [(Cause::Kernel, &[3][..])]);
    assert_eq!(
        causes(&pending(&chain[..3])),
        [(Cause::HostSignal, &[2][..])]
    );
}

#[test]
fn a_cycle_holds_only_those_with_no_way_out() {
    let mut packets = vec![
        waits(1, &[64]),
        waits(2, &[128, 192]),
        completes(2, 64),
        completes(3, 128),
        waits(3, &[64]),
    ];
    assert_eq!(causes(&pending(&packets)), [(Cause::Cycle, &[2, 3][..])]);

    packets[1] = Packet::Barrier(make!(Barrier {
        header: BARRIER_OR,
        ..barrier(2, &[128, 192], [1, 0, 0])
    }));
    assert_eq!(causes(&pending(&packets)), [(Cause::HostSignal, &[2][..])]);

    let itself = [waits(1, &[64]), completes(1, 64)];
    assert_eq!(causes(&pending(&itself)), [(Cause::Cycle, &[1][..])]);
}

#[test]
fn a_copy_can_complete_a_signal_and_close_a_cycle() {
    let with_copy = |dependency| {
        running(|trace| {
            trace.in_flight(&waits(1, &[64]));
            trace.in_flight(&completes(1, 128));
            trace.copy_in_flight(&make!(MemoryCopy {
                id: 7,
                signal: 64,
                dependencies: [dependency, 0, 0, 0, 0],
            }));
        })
    };
    assert_eq!(causes(&with_copy(0)), [(Cause::Copy, &[][..])]);
    let cycles = &with_copy(128).processes[0].cycles;
    assert_eq!(*cycles, [[QueueOrCopy::Queue(1), QueueOrCopy::Copy(7)]]);
}

#[test]
fn a_signal_that_was_completed_is_not_the_suspect() {
    let explanation = running(|trace| {
        trace.dispatch(&make!(Dispatch {
            signal: 0x40,
            ..dispatch(2, A, [1, 2, 3])
        }));
        trace.in_flight(&waits(1, &[0x40, 0x80]));
    });
    let text = &explanation.findings[0].text;
    assert!(
        text.contains("signal 0x80.") && !text.contains("0x40"),
        "{text}"
    );
}

#[test]
fn a_rank_is_behind_even_if_all_have_launched_as_much() {
    let folder = tempfile::tempdir().unwrap();
    for rank in 0..4 {
        let mut trace = made(folder.path(), 10 + rank, Some(rank));
        let finished = if rank == 1 { 3 } else { 5 };
        (1..=finished).for_each(|at| trace.dispatch(&dispatch(1, A, [at, at, at + 1])));
        (finished + 1..10)
            .for_each(|at| trace.in_flight(&Packet::Dispatch(dispatch(1, B, [at, 0, 0]))));
        trace.finish(Ending::Running, 10 * SECOND).unwrap();
    }
    let explanation = explained(folder.path());
    assert_eq!(explanation.findings[0].cause, Cause::RankBehind);
    assert_eq!(explanation.behind.unwrap().ranks, [1]);
}

#[test]
fn the_death_of_an_earlier_run_is_not_held_against_the_latest() {
    let folder = tempfile::tempdir().unwrap();
    let (killed, exited) = (Ending::CutShort, Ending::Exited);
    for (pid, start, ending) in [(1, 0, killed), (2, 20, exited), (3, 25, exited)] {
        let process = make!(Process {
            pid,
            start_unix_ns: start * SECOND,
        });
        let trace = made_as(folder.path(), &process);
        trace.finish(ending, 10 * SECOND).unwrap();
    }
    let explanation = explained(folder.path());
    assert_eq!(explanation.state, State::Exited);
    assert_eq!(explanation.earlier_processes, 1);
}

#[test]
fn copies_are_counted_beyond_those_that_are_listed() {
    let folder = tempfile::tempdir().unwrap();
    let mut trace = made(folder.path(), 1, None);
    for id in 1..=300 {
        trace.copy_in_flight(&make!(MemoryCopy { id }));
    }
    trace.finish(Ending::CutShort, 10 * SECOND).unwrap();
    let layout = Layout { rows: 10, ..WIDE };
    let text = explained(folder.path()).display(layout).to_string();
    for part in [
        "with 300 packets in flight",
        "and 290 more; `aqltap explain --json` has the oldest 256",
    ] {
        assert!(text.contains(part), "{text}");
    }
}

/// Explains a process that ended at 10 s, with a kernel in flight if `submitted` gives its time.
fn after(ending: Ending, submitted: Option<u64>) -> (State, Vec<Cause>) {
    let folder = tempfile::tempdir().unwrap();
    let mut trace = made(folder.path(), 1, None);
    trace.dispatch(&dispatch(1, A, [1, 1, 2]));
    if let Some(at) = submitted {
        let pending = make!(Dispatch {
            submit_ns: at,
            ..dispatch(1, B, [0; 3])
        });
        trace.in_flight(&Packet::Dispatch(pending));
    }
    trace.finish(ending, 10 * SECOND).unwrap();
    let explanation = explained(folder.path());
    let causes = explanation.findings.iter().map(|finding| finding.cause);
    (explanation.state, causes.collect())
}

#[test]
fn only_work_that_was_stuck_is_blamed_for_an_end_and_only_a_kill_is_an_alarm_by_itself() {
    let cut_short = || (State::CutShort, vec![Cause::CutShort]);
    let quiet = |state| (state, Vec::new());
    for (ending, idle, busy) in [
        (Ending::Left(0), quiet(State::Exited), quiet(State::Exited)),
        (Ending::Replaced, quiet(State::Exited), quiet(State::Exited)),
        (Ending::Terminated, quiet(State::Ended), cut_short()),
        (Ending::CutShort, quiet(State::Ended), cut_short()),
        (Ending::Killed(9), cut_short(), cut_short()),
    ] {
        assert_eq!(after(ending, None), idle, "{ending:?}");
        assert_eq!(after(ending, Some(10 * SECOND - 1000)), busy, "{ending:?}");
        let stuck = (State::CutShort, vec![Cause::CutShort, Cause::Kernel]);
        assert_eq!(after(ending, Some(SECOND)), stuck, "{ending:?}");
    }
}
