//! Checks that a size limit holds however many kernels, queues and notes a process defines, and that
//! the records that stay keep their names.

use crate::child::*;
use crate::data::*;
use aqltap_trace::fold::fold;
use aqltap_trace::make;
use aqltap_trace::model::*;
use aqltap_trace::read::Trace;
use aqltap_trace::write::MIN_SIZE;
use std::path::Path;

const LIMIT: u64 = 128 << 10;

fn start(dir: &Path, limit: u64) -> Tracer {
    let tracer = Tracer::start(dir, |options| options.max_size = Some(limit));
    tracer.recorder.agent(&make!(Agent { logical_node: 1 }));
    tracer.recorder.note("an early note");
    define_queue(&tracer, 1);
    tracer
}

fn define_queue(tracer: &Tracer, id: u32) {
    tracer.recorder.queue(&make!(Queue { id, agent: 1 }));
}

/// A name of at least `len` bytes that only this id has.
fn name(id: u32, len: usize) -> Vec<u8> {
    format!("{id:.<len$}").into_bytes()
}

fn packet(n: u64, queue: u32, kernel: u32) -> Dispatch {
    make!(Dispatch {
        queue,
        kernel,
        ..nth(n)
    })
}

fn run(tracer: &mut Tracer, n: u64, queue: u32, kernel: u32) {
    tracer.run(Packet::Dispatch(packet(n, queue, kernel)));
}

/// Checks what must hold of any trace from [`start`]. Returns its dispatches and its summary.
#[track_caller]
fn load(trace: &Trace, limit: u64) -> (Vec<Dispatch>, Summary) {
    let (records, summary) = trace.load().unwrap();
    assert!(trace.size() <= limit, "{} bytes", trace.size());
    assert!(
        summary.ledger.balances() && summary.damage.is_empty(),
        "{:?}",
        summary.damage
    );
    assert_eq!(summary.losses, Losses::default());
    assert_eq!(summary.definitions.notes[0].as_str(), "an early note");
    assert!(summary.definitions.agent_of_queue(1).is_some());
    (records.dispatches, summary)
}

/// How many of the newest dispatches have their queue, and the name that `expected` gives.
fn named(dispatches: &[Dispatch], summary: &Summary, expected: impl Fn(u32) -> Vec<u8>) -> usize {
    let all = &summary.definitions;
    assert!(
        all.kernels
            .values()
            .all(|k| *k == kernel(k.id, expected(k.id)))
    );
    let is_named = |d: &&Dispatch| {
        all.kernels.contains_key(&d.kernel) && all.agent_of_queue(d.queue).is_some()
    };
    dispatches.iter().rev().take_while(is_named).count()
}

#[test]
fn a_code_object_that_is_loaded_again_and_again_keeps_every_name() {
    let dir = tempfile::tempdir().unwrap();
    let mut tracer = start(dir.path(), LIMIT);
    let expected = |id| name(id % 3, 10_000);
    for id in 1..=300 {
        tracer.recorder.kernel(&kernel(id, expected(id)));
        run(&mut tracer, id.into(), 1, id);
    }
    tracer.recorder.flush(true);
    let (dispatches, summary) = load(&tracer.trace(), LIMIT);
    assert_eq!(named(&dispatches, &summary, expected), 300);
    assert_eq!(summary.overwritten, Losses::default());
}

#[test]
fn queues_that_come_and_go_displace_no_name_that_a_record_needs() {
    let dir = tempfile::tempdir().unwrap();
    let mut tracer = start(dir.path(), LIMIT);
    tracer.recorder.kernel(&kernel(1, name(1, 5000)));
    for id in 2..20_000 {
        define_queue(&tracer, id);
        if id < 100 {
            run(&mut tracer, id.into(), id, 1);
        }
        tracer.recorder.queue_destroyed(id, 5_000_000_000);
        if id % 5000 == 0 {
            tracer.recorder.flush(false);
        }
    }
    tracer.recorder.flush(true);
    let (dispatches, summary) = load(&tracer.trace(), LIMIT);
    assert_eq!(named(&dispatches, &summary, |id| name(id, 5000)), 98);
    let all = &summary.definitions;
    let kept = (all.queues.len() - 1 + all.destroyed_queues.len()) as u64;
    assert!(all.queues.contains_key(&19_999) && summary.overwritten.definitions > 0);
    assert_eq!(kept + summary.overwritten.definitions, 2 * 19_998);
}

#[test]
fn a_name_that_was_given_up_comes_back_when_its_kernel_runs_again() {
    let dir = tempfile::tempdir().unwrap();
    let mut tracer = start(dir.path(), LIMIT);
    // Kernels 2, 4 … 60 share the name of the one before, which takes several chunks.
    let expected = |id: u32| match id {
        ..=60 => name(id.div_ceil(2), 6000),
        _ => name(id, 200),
    };
    for id in 1..=2000 {
        tracer.recorder.kernel(&kernel(id, expected(id)));
        run(&mut tracer, id.into(), 1, id);
    }
    tracer.recorder.flush(false);
    let (dispatches, summary) = load(&tracer.trace(), LIMIT);
    assert!(named(&dispatches, &summary, expected) > 150 && summary.overwritten.definitions > 0);
    // Which of the old names are still there depends on when the log's thread wrote them.
    let is_gone = |id: &u32| !summary.definitions.kernels.contains_key(id);
    let sharing = (2..=60).step_by(2).find(is_gone).unwrap();
    let plain = (61..1000).find(is_gone).unwrap();

    run(&mut tracer, 2001, 1, sharing);
    tracer.submit(&pending(packet(2002, 1, plain)));
    tracer.recorder.flush(true);
    let (dispatches, summary) = load(&tracer.trace(), LIMIT);
    assert!(named(&dispatches, &summary, expected) > 100);
    assert!(
        [sharing, plain]
            .iter()
            .all(|id| summary.definitions.kernels.contains_key(id))
    );
}

#[test]
fn a_name_or_a_note_that_is_larger_than_the_limit_does_not_break_it() {
    let dir = tempfile::tempdir().unwrap();
    let mut tracer = start(dir.path(), MIN_SIZE);
    tracer.recorder.kernel(&kernel(1, vec![b'k'; 200_000]));
    run(&mut tracer, 0, 1, 1);
    tracer.recorder.note(&"n".repeat(200_000));
    tracer.recorder.flush(true);
    let (dispatches, summary) = load(&tracer.trace(), MIN_SIZE);
    let name = &summary.definitions.kernels[&dispatches[0].kernel].name;
    assert!(name.len() > 10_000 && name.ends_with(b"kkk..."));
    assert!(summary.definitions.notes.len() == 1 && summary.overwritten.definitions > 0);
}

#[test]
fn the_limit_and_the_newest_names_hold_whenever_a_process_is_killed_and_folded() {
    let expected = |id| name(id % 700, 20 + (id % 700 % 41 * (id % 700 % 13)) as usize);
    for seed in 0..8 {
        let mut child = Child::spawn(seed, |dir, seed| {
            let (mut tracer, mut random) = (start(dir, LIMIT), Random(seed));
            let (mut queue, mut newest) = (1, 0);
            for n in 0..3000 + random.below(20_000) {
                if newest == 0 || random.below(5) == 0 {
                    newest += 1;
                    tracer.recorder.kernel(&kernel(newest, expected(newest)));
                }
                if random.below(4) == 0 {
                    if queue > 1 {
                        tracer.recorder.queue_destroyed(queue, n);
                    }
                    queue += 1;
                    define_queue(&tracer, queue);
                }
                // Only a kernel that runs in the very last moments can miss its turn to be restored.
                let old = 1 + random.below(newest.into()) as u32;
                if random.below(500) == 0 {
                    run(&mut tracer, n, 1, old);
                    tracer.recorder.flush(false);
                } else {
                    run(&mut tracer, n, queue, newest);
                }
            }
            say(0);
            linger();
        });
        child.hear();
        child.kill();
        let ledger = child.trace().summary().unwrap().ledger;
        assert!(fold(child.dir.path()).is_empty() && segment_in(&child.dir).is_none());
        let (dispatches, summary) = load(&child.trace(), LIMIT);
        assert_eq!(summary.ledger.seen, ledger.seen);
        assert_eq!(dispatches.last().unwrap().id, ledger.seen);
        let named = named(&dispatches, &summary, expected);
        assert!(named > 400, "seed {seed}: {named} of {}", dispatches.len());
    }
}
