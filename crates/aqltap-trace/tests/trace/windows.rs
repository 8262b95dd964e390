//! Checks that a window holds exactly what overlaps it, and that the rest of the file is not read.

use crate::data::*;
use aqltap_trace::account::Account;
use aqltap_trace::build::{Builder, Snapshot};
use aqltap_trace::make;
use aqltap_trace::model::*;
use aqltap_trace::read::{Records, Trace, Visitor};
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::Path;

const MS: u64 = 1_000_000;
const STEPS: u64 = 12_000;
/// The steps in which a kernel of 3 s begins, on a queue of its own.
const LONG: [u64; 2] = [3000, 9000];

fn step_ns(step: u64) -> u64 {
    1000 * MS + step * 5 * MS
}

/// Writes a minute of steps. Each is a range with a long text inside one that never closes, and launches
/// kernels that run after it has closed. Epochs of 2,000 steps are ranges too.
fn write(path: &Path, limit: Option<u64>) -> Trace {
    let process = make!(Process { start_ns: 1 });
    let mut out = Builder::with_limit(path, &process, limit).unwrap();
    (1..=2).for_each(|id| out.queue(&make!(Queue { id, agent: 1 })));
    out.kernel(&kernel(1, "k"));
    let range = |id, parent, start_ns, end_ns, text: &str| {
        make!(Range {
            id,
            parent,
            start_ns,
            end_ns,
            text: text.into()
        })
    };
    out.range(&range(1, 0, 2, 0, "all"));
    out.copy_in_flight(&make!(MemoryCopy {
        id: u64::MAX,
        submit_ns: 3
    }));
    for step in 0..STEPS {
        let (now, epoch) = (step_ns(step), 2 + step / 2000);
        if step % 2000 == 0 {
            out.range(&range(epoch, 1, now, 0, "epoch"));
        }
        out.range(&range(
            100 + step,
            epoch,
            now + 1,
            now + MS,
            &format!("step {step:300}"),
        ));
        if step % 2000 == 1999 {
            out.close_range(&range(epoch, 1, 0, now + 2 * MS, ""));
        }
        out.call(&make!(Call {
            start_ns: now + 2,
            end_ns: now + 20
        }));
        for n in 0..4 {
            let start_ns = now + 2 * MS + n * MS / 2;
            out.dispatch(&make!(Dispatch {
                id: 4 * step + n,
                queue: 1,
                kernel: 1,
                range: 100 + step,
                submit_ns: now + 9,
                start_ns,
                end_ns: start_ns + MS / 4
            }));
        }
        if let Some(began) = step.checked_sub(600).filter(|it| LONG.contains(it)) {
            let start_ns = step_ns(began) + 10;
            out.dispatch(&make!(Dispatch {
                queue: 2,
                kernel: 1,
                range: 100 + began,
                submit_ns: start_ns,
                start_ns,
                end_ns: now + 4 * MS
            }));
        }
        if step % 100 == 0 {
            out.copy(&make!(MemoryCopy {
                id: step,
                submit_ns: now,
                start_ns: now,
                end_ns: now + MS
            }));
            let buffer = make!(Buffer {
                agent: Some(1),
                bytes: 10,
                allocated_ns: now
            });
            out.memory(&make!(MemoryEvent {
                action: MemoryAction::Allocated,
                buffer,
                counted: 10
            }));
        }
    }
    out.finish(Ending::Exited, step_ns(STEPS)).unwrap();
    Trace::open(path).unwrap()
}

fn within(trace: &Trace, window: RangeInclusive<u64>) -> Trace {
    trace.index().unwrap().window(window).unwrap().trace
}

/// Checks that each dispatch's range has been opened, and follows the memory and the bytes read.
#[derive(Default)]
struct Checker {
    parents: BTreeMap<u64, u64>,
    account: Account,
    bytes: u64,
}

impl Visitor for Checker {
    fn range_opened(&mut self, _: &Definitions, range: &Range) {
        assert!(range.parent == 0 || self.parents.contains_key(&range.parent));
        assert_eq!(self.parents.insert(range.id, range.parent), None);
    }
    fn dispatch(&mut self, _: &Definitions, dispatch: &Dispatch) {
        assert!(self.parents.contains_key(&dispatch.range), "{dispatch:?}");
    }
    fn memory(&mut self, _: &Definitions, event: &MemoryEvent) {
        self.account.replay(event);
    }
    fn inventory(&mut self, _: &Definitions, line: &InventoryLine) {
        self.account.restore(line);
    }
    fn progress(&mut self, bytes: u64) {
        self.bytes += bytes;
    }
}

#[test]
fn a_window_has_what_overlaps_it_with_its_ranges_and_memory_and_reads_little_else() {
    let dir = tempfile::tempdir().unwrap();
    let trace = write(&dir.path().join("t.aqltap"), None);
    let (all, whole) = trace.load().unwrap();
    assert_eq!(
        trace.index().unwrap().newest_ns(),
        all.dispatches.last().unwrap().end_ns
    );
    let mut random = Random(7);
    let inside_the_long_kernel = step_ns(LONG[1] + 100);
    let starts = [
        0,
        inside_the_long_kernel,
        step_ns(STEPS - 50),
        step_ns(STEPS + 50),
    ];
    for from in starts
        .into_iter()
        .chain((0..8).map(|_| 1000 * MS + random.below(60_000 * MS)))
    {
        let to = from + 700 * MS;
        let has = |start, end| start <= to && end >= from;
        let narrow = within(&trace, from..=to);
        let (mut got, summary) = narrow.load().unwrap();
        let mut want = all.clone();
        want.dispatches.retain(|it| has(it.start_ns, it.end_ns));
        want.calls.retain(|it| has(it.0.start_ns, it.0.end_ns));
        want.copies.retain(|it| has(it.start_ns, it.end_ns));
        want.memory.retain(|it| has(it.at_ns(), it.at_ns()));
        let launched = Vec::from_iter(want.dispatches.iter().map(|it| it.range));
        want.ranges
            .retain(|it| has(it.start_ns, it.end_ns) || launched.contains(&it.id));
        got.ranges
            .retain(|it| has(it.start_ns, it.end_ns) || it.text != b"epoch");
        got.ranges.sort_by_key(|it| it.end_ns);
        assert!(got == want, "from {from}");

        let count = want.dispatches.len() as u64;
        assert_eq!(summary.ledger, ledger([count, count, 0, 0, 0]));
        assert_eq!(narrow.summary().unwrap(), summary);
        assert_eq!(
            (summary.losses, &summary.in_flight),
            (Losses::default(), &whole.in_flight)
        );
        let totals = narrow.totals().unwrap();
        assert_eq!(totals.kernels.iter().map(|it| it.calls).sum::<u64>(), count);

        let mut checker = Checker::default();
        narrow.read(&mut checker).unwrap();
        let held = all
            .memory
            .iter()
            .rfind(|it| it.at_ns() <= to)
            .map_or(0, |it| it.held);
        let holders: u64 = checker.account.holders().map(|it| it.1.bytes).sum();
        assert_eq!(
            [checker.account.held(), checker.account.peak(), holders],
            [held; 3]
        );
        assert!(
            checker.bytes < trace.size() * 2 / 5,
            "{} bytes from {from}",
            checker.bytes
        );
    }
}

#[test]
fn what_is_open_outlives_the_record_of_its_opening_under_a_size_limit() {
    let dir = tempfile::tempdir().unwrap();
    let trace = write(&dir.path().join("t.aqltap"), Some(256 << 10));
    let early = within(&trace, 0..=u64::MAX);
    for trace in [
        &trace,
        &early,
        &within(&trace, step_ns(STEPS - 20)..=u64::MAX),
    ] {
        let (Records { ranges, .. }, summary) = trace.load().unwrap();
        let (open, epoch) = (&summary.in_flight, ranges.last().unwrap());
        assert_eq!(
            (&*open.ranges[0].text, open.ranges.len(), open.copies.len()),
            (&b"all"[..], 1, 1)
        );
        assert_eq!(
            (&*epoch.text, epoch.start_ns),
            (&b"epoch"[..], step_ns(10_000))
        );
        assert_eq!(
            (summary.ledger.really_lost(), summary.losses),
            (0, Losses::default())
        );
    }
    let (records, summary) = trace.load().unwrap();
    assert!(summary.overwritten.markers > 0 && summary.overwritten.calls > 0);
    assert_eq!(summary.kept_from_ns, Some(records.dispatches[0].end_ns));
    assert_eq!(early.summary().unwrap().kept_from_ns, summary.kept_from_ns);
}

#[test]
fn a_snapshot_reads_as_its_window_does() {
    let dir = tempfile::tempdir().unwrap();
    let trace = write(&dir.path().join("t.aqltap"), None);
    let narrow = within(&trace, step_ns(LONG[0] + 50)..=step_ns(LONG[0] + 300));
    let path = dir.path().join("s.aqltap");
    Snapshot::begin(&narrow, &path, "run", "why")
        .unwrap()
        .finish()
        .unwrap();
    let snapshot = Trace::open(path).unwrap();
    let ((got, summary), (want, original)) = (snapshot.load().unwrap(), narrow.load().unwrap());
    assert!(got == want && got.dispatches.len() == 1001);
    assert_eq!(
        (summary.ledger, summary.losses),
        (original.ledger, Losses::default())
    );
    assert_eq!(summary.in_flight, original.in_flight);
    assert_eq!(summary.definitions.kernels, original.definitions.kernels);
    assert_eq!(snapshot.process().snapshot_reason.as_deref(), Some("why"));
    let mut checker = Checker::default();
    snapshot.read(&mut checker).unwrap();
    assert_eq!(checker.account.held(), 340);
}
