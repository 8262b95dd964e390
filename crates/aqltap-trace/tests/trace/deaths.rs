//! Checks that a process leaves a complete trace however and whenever it dies.

use crate::child::*;
use crate::data::*;
use aqltap_trace::fold::{fold, sweep_in};
use aqltap_trace::make;
use aqltap_trace::model::*;
use aqltap_trace::read::{ErrorKind, Trace};
use std::collections::VecDeque;
use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

const DEPTH: usize = 5;
const LIMIT: u64 = 256 << 10;

/// Submits and finishes dispatches until the process is killed, and calls `midway` once `count` have
/// been submitted. If `case` is odd, the trace has a size limit.
fn run_for_ever(dir: &Path, case: u64, count: u64, midway: impl Fn()) {
    let mut tracer = Tracer::start(dir, |options| {
        options.max_size = (case % 2 == 1).then_some(LIMIT)
    });
    tracer.recorder.kernel(&kernel(1, "first"));
    let mut flying = VecDeque::new();
    for n in 0.. {
        flying.push_back((tracer.submit(&pending(nth(n))), n));
        if let Some((slot, n)) = (flying.len() > DEPTH).then(|| flying.pop_front()).flatten() {
            tracer.finish(slot, &Packet::Dispatch(nth(n)));
        }
        if n == count {
            midway();
        }
    }
}

/// Checks that a killed child's trace has every dispatch exactly once, as finished or as in flight,
/// both before and after its segment is folded into its file.
fn check_remains(child: &Child, case: u64) {
    let trace = child.trace();
    let (records, summary) = trace.load().unwrap();
    let Ledger {
        seen,
        recorded,
        in_flight,
        lost,
        ..
    } = summary.ledger;
    assert!(
        summary.ledger.balances(),
        "case {case}: {:?}",
        summary.ledger
    );
    assert_eq!(
        (summary.ending, summary.exact, &summary.damage[..]),
        (Ending::CutShort, true, &[][..]),
        "case {case}"
    );
    assert!(
        [DEPTH, DEPTH + 1].contains(&(in_flight as usize)),
        "case {case}: {:?}",
        summary.ledger
    );
    // Only a trace with a size limit may lose records. Besides its oldest, it may lack some later
    // ones, if its log thread fell behind.
    assert!(lost == 0 || case % 2 == 1, "case {case}");
    let newest = (0..lost + recorded).rev().map(nth);
    let unbroken = records
        .dispatches
        .iter()
        .rev()
        .zip(newest)
        .take_while(|(a, b)| *a == b)
        .count() as u64;
    assert!(
        unbroken == recorded || (lost > 0 && unbroken > LIMIT / 16),
        "case {case}"
    );
    let rest: Vec<_> = (lost + recorded..seen).map(|n| pending(nth(n))).collect();
    assert_eq!(summary.in_flight.packets, rest, "case {case}");
    assert_eq!(summary.definitions.kernels[&1].name, b"first");

    let totals = trace.totals().unwrap();
    assert!(child.has_segment());
    assert!(fold(child.dir.path()).is_empty());
    assert!(!child.has_segment());
    let (folded_records, mut folded) = trace.load().unwrap();
    if case % 2 == 1 {
        assert!(fs::metadata(trace.path()).unwrap().len() <= LIMIT);
        assert!(
            folded.ledger.balances() && records.dispatches.ends_with(&folded_records.dispatches),
            "case {case}"
        );
        assert!(
            folded_records.dispatches.len() >= records.dispatches.len().min(10_000),
            "case {case}"
        );
        assert_eq!(
            folded.ledger.really_lost(),
            summary.ledger.really_lost(),
            "case {case}"
        );
        assert_eq!(trace.totals().unwrap(), totals, "case {case}");
        assert_eq!(
            totals.kernels[0].calls + totals.other.calls,
            lost + recorded - summary.ledger.really_lost()
        );
        (folded.ledger.recorded, folded.ledger.lost) = (recorded, lost);
        (folded.ledger.overwritten, folded.kept_from_ns) =
            (summary.ledger.overwritten, summary.kept_from_ns);
    } else {
        assert!(folded_records == records, "case {case}");
    }
    assert_eq!(folded, summary, "case {case}");
}

#[test]
fn a_kill_at_any_moment_loses_and_doubles_nothing() {
    for case in 0..60 {
        let mut child = Child::spawn(case, |dir, case| {
            // The later cases run long enough for the log thread to write chunks and to reuse cells.
            let count = 100 + Random(case).below(if case < 50 { 1_000 } else { 100_000 });
            run_for_ever(dir, case, count, || say(0));
        });
        child.hear();
        child.kill();
        check_remains(&child, case);
    }
}

#[test]
fn a_kill_in_the_middle_of_a_write_loses_nothing() {
    for case in 0..12 {
        let mut child = Child::spawn(case, |dir, case| {
            let bytes_until_kill = Random(case).below(2 * LIMIT) as i64;
            run_for_ever(dir, case, 100, || set_disk(bytes_until_kill));
        });
        child.wait();
        check_remains(&child, case);
    }
}

fn leave_work_unfinished(dir: &Path, _: u64) {
    let mut tracer = Tracer::start(dir, |_| {});
    tracer.run_steady(0..1000);
    tracer.recorder.range_opened(&make!(Range {
        id: 1,
        text: b"step".to_vec(),
    }));
    tracer.recorder.copy_submitted(&make!(MemoryCopy {
        id: 1,
        signal: 0x1040,
    }));
    let barrier = make!(Barrier {
        queue: 2,
        header: 3,
        words: [0x1040, 0, 0, 0, 0],
        flags: Flags::RECORDED,
    });
    tracer.submit(&Packet::Barrier(barrier));
    (1000..3000).for_each(|n| _ = tracer.submit(&pending(nth(n))));
    say(0);
    linger();
}

fn check_unfinished_work(summary: &Summary) {
    assert_eq!(
        (summary.ending, summary.ledger),
        (Ending::CutShort, ledger([3000, 1000, 0, 2000, 0]))
    );
    let in_flight = &summary.in_flight;
    assert_eq!(in_flight.depths, [(1, 2000), (2, 1)].into());
    assert_eq!(in_flight.packets[0], pending(nth(1000)));
    let Some(Packet::Barrier(barrier)) = in_flight.packets.last() else {
        panic!("no barrier")
    };
    assert!(barrier.dependencies().eq([in_flight.copies[0].signal]));
    assert_eq!(in_flight.ranges[0].text, b"step");
}

#[test]
fn a_checkpoint_alone_names_the_oldest_work_of_each_queue() {
    let mut child = Child::spawn(0, leave_work_unfinished);
    child.hear();
    let trace = child.trace();
    fs::remove_file(segment_in(&child.dir).unwrap()).unwrap();
    eventually(|| trace.summary().unwrap().in_flight.depths.get(&1) == Some(&2000));
    eventually(|| trace.summary().unwrap().ledger.seen == 3000);
    assert_eq!(trace.summary().unwrap().ending, Ending::Running);
    assert!(matches!(
        trace.set_capturing(false).unwrap_err().kind,
        ErrorKind::NoSegment(_)
    ));
    child.kill();
    let summary = trace.summary().unwrap();
    check_unfinished_work(&summary);
    assert!(!summary.exact && summary.lacks_its_end());
}

#[test]
fn folding_a_copy_leaves_the_segment_to_the_original() {
    let mut child = Child::spawn(0, leave_work_unfinished);
    child.hear();
    child.kill();
    let copy = tempfile::NamedTempFile::new().unwrap();
    fs::copy(child.trace().path(), copy.path()).unwrap();
    assert!(fold(copy.path()).is_empty());
    assert!(child.has_segment());
    fs::remove_file(segment_in(&child.dir).unwrap()).unwrap();
    check_unfinished_work(&Trace::open(copy.path()).unwrap().summary().unwrap());
}

#[test]
fn only_segments_of_dead_processes_are_swept() {
    let mut child = Child::spawn(0, leave_work_unfinished);
    child.hear();
    let trace = child.trace();
    let segment = segment_in(&child.dir).unwrap();
    let long_ago = SystemTime::now() - Duration::from_secs(100_000);
    File::open(&segment)
        .unwrap()
        .set_modified(long_ago)
        .unwrap();
    sweep_in(child.dir.path());
    assert!(fold(child.dir.path()).is_empty());
    assert!(child.has_segment(), "its process lives");
    child.kill();
    assert!(matches!(
        trace.set_capturing(false).unwrap_err().kind,
        ErrorKind::NotRunning
    ));
    let moved = child.dir.path().join("moved");
    fs::rename(trace.path(), &moved).unwrap();
    sweep_in(child.dir.path());
    assert!(child.has_segment(), "its trace may only have been moved");
    fs::rename(&moved, trace.path()).unwrap();
    sweep_in(child.dir.path());
    assert!(!child.has_segment());
    let summary = trace.summary().unwrap();
    check_unfinished_work(&summary);
    assert_eq!(summary.in_flight.packets.len(), 2001);
}

#[test]
fn a_forked_child_neither_writes_to_its_parents_trace_nor_keeps_it_alive() {
    let mut child = Child::spawn(0, |dir, _| {
        let mut tracer = Tracer::start(dir, |_| {});
        tracer.run_steady(0..100);
        let held = tracer.recorder.packets();
        // SAFETY: the forked child takes no lock that another thread of this process could hold at
        // the fork.
        if unsafe { libc::fork() } == 0 {
            tracer.run_steady(100..200);
            tracer.recorder.note("from the child");
            tracer.recorder.call(&Call::default());
            tracer.recorder.set_capturing(false);
            tracer.recorder.flush(true);
            say(0);
            linger();
            // SAFETY: `_exit` takes no pointer, and ends the forked child without running any
            // handler.
            unsafe { libc::_exit(0) };
        }
        drop(held);
        linger();
    });
    child.hear();
    child.kill();
    assert!(
        File::open(segment_in(&child.dir).unwrap())
            .unwrap()
            .try_lock()
            .is_ok()
    );
    let (records, summary) = child.trace().load().unwrap();
    assert_eq!(
        (summary.ending, summary.ledger),
        (Ending::CutShort, ledger([100, 100, 0, 0, 0]))
    );
    assert!(summary.capturing && summary.definitions.notes.is_empty() && records.calls.is_empty());
}
