//! Checks that every kind of record is read back exactly as it was written.

use crate::data::*;
use aqltap_trace::build::Builder;
use aqltap_trace::make;
use aqltap_trace::model::*;
use aqltap_trace::read::{Records, Trace};
use std::sync::atomic::Ordering::Relaxed;

fn add_records(builder: &mut Builder, all: &Records) {
    for i in 0..all.dispatches.len() {
        builder.dispatch(&all.dispatches[i]);
        builder.barrier(&all.barriers[i]);
        builder.call(&make!(Call {
            args: &all.calls[i].1,
            ..all.calls[i].0
        }));
        builder.copy(&all.copies[i]);
        builder.mark(&all.marks[i]);
        builder.range(&all.ranges[i]);
    }
}

#[test]
fn any_records_come_back_from_a_built_file() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("t.aqltap");
    for seed in 0..12 {
        let count = seed * seed * 20;
        let all = Random(seed).records(count);
        let mut builder = Builder::create(&path, &Process::default()).unwrap();
        add_records(&mut builder, &all);
        builder.finish(Ending::Exited, 7).unwrap();
        let (records, summary) = Trace::open(&path).unwrap().load().unwrap();
        assert!(records == all, "seed {seed}");
        assert_eq!(summary.ledger, ledger([count, count, 0, 0, 0]));
        assert_eq!(
            (summary.losses, &summary.damage[..]),
            (Losses::default(), &[][..])
        );
        assert_eq!(summary, Trace::open(&path).unwrap().summary().unwrap());
    }
}

#[test]
fn any_records_come_back_from_a_recorder_before_and_after_its_end() {
    for (seed, max_size) in [(1, None), (2, Some(64 << 20))] {
        let dir = tempfile::tempdir().unwrap();
        let mut tracer = Tracer::start(dir.path(), |options| options.max_size = max_size);
        let recorder = tracer.recorder;
        let mut all = Random(seed).records(1500);
        for i in 0..1500 {
            tracer.run(Packet::Dispatch(all.dispatches[i]));
            tracer.run(Packet::Barrier(all.barriers[i]));
            recorder.call(&make!(Call {
                args: &all.calls[i].1,
                ..all.calls[i].0
            }));
            recorder.copy_submitted(&all.copies[i]);
            recorder.copy_finished(&all.copies[i]);
            recorder.mark(&all.marks[i]);
            recorder.range_opened(&all.ranges[i]);
            recorder.range_closed(all.ranges[i].id, all.ranges[i].end_ns);
        }
        // The recorder clears the reserved fields of a barrier-value packet, so we expect them to
        // be 0.
        for barrier in &mut all.barriers {
            if barrier.kind() == BarrierKind::Value {
                barrier.setup &= 0xff;
                barrier.words[3] &= 0xffff_ffff;
                barrier.words[4] = 0;
            }
        }
        let agent = make!(Agent {
            node: 9,
            logical_node: 1,
            gpu_index: Some(0),
            name: "gfx90a".into(),
            properties: vec![("simd_count".into(), 440)],
        });
        let long = kernel(1, vec![0xff; 3_000_000]);
        recorder.agent(&agent);
        recorder.kernel(&long);
        recorder.counter("peak", Some(1)).store(77, Relaxed);
        tracer.submit(&pending(nth(5)));

        for ending in [Ending::Running, Ending::Exited] {
            let (mut records, summary) = tracer.trace().load().unwrap();
            // A thread that finds its stream of calls locked by the log thread moves to another
            // stream, so calls can be read out of order. We sort them back before comparing.
            records
                .calls
                .sort_by_key(|call| all.calls.iter().position(|other| other == call));
            assert!(records == all, "seed {seed}, {ending:?}");
            assert_eq!(
                (summary.ending, summary.ledger),
                (ending, ledger([1501, 1500, 0, 1, 0]))
            );
            assert_eq!(
                (summary.losses, &summary.damage[..]),
                (Losses::default(), &[][..])
            );
            assert_eq!(summary.definitions.agents[&1], agent);
            assert!(summary.definitions.kernels[&1] == long);
            assert_eq!(summary.definitions.process.pid, std::process::id());
            assert_eq!(
                summary.counters,
                [make!(Counter {
                    name: "peak".into(),
                    agent: Some(1),
                    value: 77
                })]
            );
            assert_eq!(
                summary.in_flight,
                make!(InFlight {
                    packets: vec![pending(nth(5))],
                    depths: [(1, 1)].into(),
                })
            );
            recorder.flush(true);
        }
        assert_eq!(
            dir.path().read_dir().unwrap().count(),
            1,
            "the segment is gone"
        );
    }
}
