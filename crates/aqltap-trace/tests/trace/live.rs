//! Checks the reading of a trace while its process is still writing it.

use crate::child::eventually;
use crate::data::*;
use aqltap_trace::make;
use aqltap_trace::model::*;
use aqltap_trace::read::{ErrorKind, Records};
use std::sync::atomic::Ordering::Release;
use std::{fs, thread};

#[test]
fn a_follower_gets_each_record_once_and_every_ledger_balances() {
    for with_segment in [true, false] {
        let dir = tempfile::tempdir().unwrap();
        let mut tracer = Tracer::start(dir.path(), |options| {
            options.segment_dir = Some(dir.path().join(if with_segment { "." } else { "missing" }));
        });
        let mut follower = tracer.trace().follow().unwrap();
        let writer = thread::spawn(move || {
            for n in 0..150_000 {
                if n % 1000 == 0 {
                    tracer.recorder.kernel(&kernel(1 + (n / 1000) as u32, "k"));
                }
                tracer.run(Packet::Dispatch(nth(n)));
            }
            tracer.recorder.flush(true);
        });
        let mut records = Records::default();
        eventually(|| {
            let finished = writer.is_finished();
            let summary = follower.poll(&mut records).unwrap();
            let count = records.dispatches.len() as u64;
            assert!(summary.ledger.balances(), "{:?}", summary.ledger);
            assert_eq!((summary.ledger.recorded, summary.ledger.lost), (count, 0));
            assert_eq!(
                (summary.losses, &summary.damage[..]),
                (Losses::default(), &[][..])
            );
            assert!(summary.definitions.kernels.len() as u64 >= count.div_ceil(1000));
            finished
        });
        assert!(records.dispatches.into_iter().eq((0..150_000).map(nth)));
        assert_eq!(follower.poll(&mut ()).unwrap().ending, Ending::Exited);
    }
}

#[test]
fn a_follower_of_a_flight_recorder_counts_what_it_missed() {
    let dir = tempfile::tempdir().unwrap();
    let mut tracer = Tracer::start(dir.path(), |options| options.max_size = Some(0));
    let mut follower = tracer.trace().follow().unwrap();
    let writer = thread::spawn(move || {
        tracer.run_steady(0..200_000);
        tracer.recorder.flush(true);
    });
    let mut records = Records::default();
    eventually(|| {
        let finished = writer.is_finished();
        let summary = follower.poll(&mut records).unwrap();
        assert!(
            summary.ledger.balances() && summary.damage.is_empty(),
            "{summary:?}"
        );
        assert_eq!(summary.ledger.recorded, records.dispatches.len() as u64);
        finished
    });
    assert!(
        records
            .dispatches
            .iter()
            .all(|dispatch| *dispatch == nth(dispatch.sequence))
    );
    assert!(records.dispatches.is_sorted_by(|a, b| a.id < b.id));
    assert_eq!(records.dispatches.last(), Some(&nth(199_999)));
}

#[test]
fn a_hung_process_does_not_grow_its_file() {
    let dir = tempfile::tempdir().unwrap();
    let mut tracer = Tracer::start(dir.path(), |options| {
        options.segment_dir = Some(dir.path().join("missing"))
    });
    (0..5000).for_each(|n| _ = tracer.submit(&pending(nth(n))));
    tracer.recorder.flush(false);
    let size = tracer.trace().size();
    for filtered in 1..=3 {
        tracer.tally.filtered.fetch_add(1, Release);
        tracer.tally.seen.fetch_add(1, Release);
        // With no segment to read, the count can come only from a periodic checkpoint.
        eventually(|| tracer.trace().summary().unwrap().ledger.seen == 5000 + filtered);
        tracer.recorder.flush(false);
    }
    assert_eq!(tracer.trace().size(), size);
    assert_eq!(
        tracer.trace().summary().unwrap().ledger,
        ledger([5003, 0, 3, 5000, 0])
    );
}

#[test]
fn a_dispatch_that_vanishes_unbalances_the_ledger() {
    let dir = tempfile::tempdir().unwrap();
    let mut tracer = Tracer::start(dir.path(), |_| {});
    tracer.run_steady(0..10);
    tracer.tally.seen.fetch_add(1, Release);
    tracer.recorder.flush(true);
    assert_eq!(
        tracer.trace().summary().unwrap().ledger,
        ledger([11, 10, 0, 0, 0])
    );
}

#[test]
fn an_abandoned_packet_stays_in_flight_once_and_records_may_follow_the_exit() {
    let dir = tempfile::tempdir().unwrap();
    let mut tracer = Tracer::start(dir.path(), |_| {});
    let slot = tracer.submit(&pending(nth(0)));
    tracer.recorder.packets().abandoned(slot);
    tracer.recorder.flush(true);
    tracer.run_steady(1..3);
    tracer.recorder.flush(true);
    let summary = tracer.trace().summary().unwrap();
    assert_eq!(
        (summary.ending, summary.ledger),
        (Ending::Exited, ledger([3, 2, 0, 1, 0]))
    );
    assert_eq!(summary.in_flight.packets, [pending(nth(0))]);
}

#[test]
fn capture_is_switched_from_outside_until_the_exit() {
    let dir = tempfile::tempdir().unwrap();
    let tracer = Tracer::start(dir.path(), |options| options.paused = true);
    let trace = tracer.trace();
    assert!(!tracer.recorder.capturing() && !trace.summary().unwrap().capturing);
    assert!(!trace.set_capturing(true).unwrap());
    assert!(tracer.recorder.capturing() && trace.summary().unwrap().capturing);
    tracer.recorder.flush(true);
    assert!(matches!(
        trace.set_capturing(false).unwrap_err().kind,
        ErrorKind::NotRunning
    ));
}

#[test]
fn calls_of_thousands_of_threads_all_arrive_in_flat_memory() {
    use std::os::unix::fs::MetadataExt;
    let dir = tempfile::tempdir().unwrap();
    let tracer = Tracer::start(dir.path(), |_| {});
    let recorder = tracer.recorder;
    for wave in 0..40 {
        thread::scope(|scope| {
            for thread in wave * 50..(wave + 1) * 50 {
                scope.spawn(move || {
                    (0..20).for_each(|correlation| {
                        recorder.call(&make!(Call {
                            thread,
                            correlation,
                        }))
                    })
                });
            }
        });
    }
    let segment = segment_in(&dir);
    assert!(fs::metadata(segment.unwrap()).unwrap().blocks() * 512 < 10 << 20);
    recorder.flush(true);
    let mut calls: Vec<_> = tracer
        .trace()
        .load()
        .unwrap()
        .0
        .calls
        .iter()
        .map(|(call, _)| (call.thread, call.correlation))
        .collect();
    calls.sort_unstable();
    assert!(
        calls
            .into_iter()
            .eq((0..2000).flat_map(|thread| (0..20).map(move |n| (thread, n))))
    );
}
