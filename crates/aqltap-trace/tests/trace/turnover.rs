//! Checks that totals survive turnover and never fall, and that turnover is told from loss.

use crate::child::*;
use crate::data::*;
use aqltap_trace::build::Snapshot;
use aqltap_trace::make;
use aqltap_trace::model::*;
use aqltap_trace::read::Trace;
use aqltap_trace::totals::Totals;
use aqltap_trace::write::MIN_SIZE;
use std::path::Path;

fn start(dir: &Path, name_len: usize) -> Tracer {
    let tracer = Tracer::start(dir, |options| options.max_size = Some(MIN_SIZE));
    tracer.recorder.queue(&make!(Queue { id: 1, agent: 1 }));
    (1..=7).for_each(|id| {
        tracer
            .recorder
            .kernel(&kernel(id, format!("{id:.<name_len$}")))
    });
    tracer
}

fn numbers(totals: &Totals) -> Vec<u64> {
    let kernels = [&totals.other].into_iter().chain(&totals.kernels);
    let gpus = totals.gpus.values().flat_map(|gpu| {
        let idle = gpu.idle_ns().map(|it| it.1);
        idle.chain([gpu.calls, gpu.busy_ns()]).chain(gpu.durations)
    });
    gpus.chain(kernels.flat_map(|it| [it.calls, it.total_ns]))
        .collect()
}

#[test]
fn totals_are_exact_and_never_fall_for_any_reader_while_the_ring_turns() {
    const COUNT: u64 = 210_000;
    let dir = tempfile::tempdir().unwrap();
    // Only three of the names fit in the totals.
    let mut tracer = start(dir.path(), 600);
    let trace = tracer.trace();
    let (mut follower, mut last) = (trace.follow().unwrap(), [Vec::new(), Vec::new()]);
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            for round in 0..COUNT / 7000 {
                tracer.run_steady(round * 7000..(round + 1) * 7000);
                tracer.recorder.flush(false);
            }
        });
        while !writer.is_finished() {
            let (followed, summary) = follower.poll_totals(&mut ()).unwrap();
            assert_eq!(summary.ledger.really_lost(), 0);
            for (last, now) in last
                .iter_mut()
                .zip([followed, &trace.totals().unwrap()].map(numbers))
            {
                assert!(
                    last.len() < 30 || last.iter().zip(&now).all(|(a, b)| a <= b),
                    "{last:?} {now:?}"
                );
                *last = now;
            }
        }
    });
    let totals = trace.totals().unwrap();
    assert_eq!(follower.poll_totals(&mut ()).unwrap().0, &totals);
    let of = |kernel| (0..COUNT).map(nth).filter(move |it| it.kernel == kernel);
    let want = [1, 2, 3].map(|id| (COUNT / 7, of(id).map(|it| it.duration_ns()).sum()));
    assert_eq!(
        Vec::from_iter(totals.kernels.iter().map(|it| (it.calls, it.total_ns))),
        want
    );
    assert_eq!(totals.other.calls, COUNT / 7 * 4);
    let gpu = &totals.gpus[&1];
    assert_eq!(
        gpu.busy_ns(),
        (0..COUNT).map(|n| nth(n).duration_ns()).sum()
    );
    let host = (1..COUNT)
        .map(|n| nth(n).submit_ns - nth(n - 1).end_ns)
        .sum();
    assert_eq!(gpu.idle_ns().next(), Some(("host", host)));
    assert_eq!(gpu.durations.iter().sum::<u64>(), COUNT);
    let ledger = trace.summary().unwrap().ledger;
    assert!(ledger.recorded < COUNT / 10 && ledger.overwritten == COUNT - ledger.recorded);
}

#[test]
fn a_real_loss_stays_one_after_the_ring_has_turned_past_it() {
    for rounds_after in [0, 1, 20] {
        let mut child = Child::spawn(rounds_after, |dir, rounds_after| {
            let mut tracer = start(dir, 10);
            for round in 0..11 + rounds_after {
                set_disk(if round == 10 { BROKEN } else { WORKING });
                tracer.run_steady(round * 2000..(round + 1) * 2000);
                tracer.recorder.flush(false);
            }
            set_disk(WORKING);
            tracer.recorder.flush(true);
        });
        assert!(child.wait().success());
        let (ledger, totals) = (
            child.trace().summary().unwrap().ledger,
            child.trace().totals().unwrap(),
        );
        assert!(ledger.balances() && ledger.overwritten > 0);
        assert_eq!(
            (ledger.really_lost(), totals.gpus[&1].calls),
            (2000, ledger.seen - 2000)
        );
    }
}

#[test]
fn what_a_snapshot_misses_because_the_ring_turned_counts_as_lost_in_it() {
    let dir = tempfile::tempdir().unwrap();
    let mut tracer = start(dir.path(), 10);
    let mut run = |numbers| {
        tracer.run_steady(numbers);
        tracer.recorder.flush(false);
        tracer.trace()
    };
    let window = run(0..1000).index().unwrap().window(0..=u64::MAX).unwrap();
    let path = dir.path().join("snapshot");
    let snapshot = Snapshot::begin(&window.trace, &path, "run", "why").unwrap();
    run(1000..30_000);
    snapshot.finish().unwrap();
    let summary = Trace::open(path).unwrap().summary().unwrap();
    assert!(summary.ledger.balances() && summary.ledger.really_lost() > 20_000);
    assert_eq!(
        (summary.ledger.seen, summary.ending),
        (30_000, Ending::Snapshot)
    );
}
