//! Tests of what counts as an event for a snapshot.

use std::time::Duration;

use aqltap_report::triggers::{Trigger, Watcher};
use aqltap_trace::model::{Packet, Range};

use super::*;

const MS: u64 = 1_000_000;

/// The events in a trace that `record` makes, each as its text and its start in milliseconds. The times
/// in `triggers` are milliseconds too.
fn events(triggers: &[&str], record: impl FnOnce(&mut Builder)) -> Vec<(String, u64)> {
    let folder = tempfile::tempdir().unwrap();
    let mut builder = made(folder.path(), 7, None);
    record(&mut builder);
    exit(builder);
    let parse = |text| Trigger::parse(text, |ms| Ok(Duration::from_millis(ms.parse().unwrap())));
    let triggers = Vec::from_iter(triggers.iter().map(|text| parse(text).unwrap()));
    let mut watcher = Watcher::new(&triggers, Duration::from_millis(100), Naming::default());
    let traces = TraceSet::open([folder.path()]).unwrap().traces;
    let events = watcher.poll(&traces).into_iter();
    assert!(watcher.poll(&traces).is_empty());
    Vec::from_iter(events.map(|it| (it.text.replace(" in pid 7", ""), it.start_ns / MS)))
}

fn run(builder: &mut Builder, queue: u32, kernel: u32, [start, end]: [u64; 2]) {
    builder.dispatch(&dispatch(
        queue,
        kernel,
        [start, start, end].map(|ms| ms * MS),
    ));
}

#[test]
fn a_kernel_is_slow_by_the_shortest_trigger_that_covers_it_and_not_twice_in_a_row() {
    let found = events(&["kernel>50", "kernel:^sec>5"], |builder| {
        run(builder, 1, A, [0, 50]);
        run(builder, 1, B, [200, 206]);
        run(builder, 1, B, [210, 220]);
        run(builder, 1, A, [400, 451]);
    });
    let want = [
        ("the kernel second took 6.00 ms", 200),
        ("the kernel first took 51.00 ms", 400),
    ];
    assert_eq!(found, want.map(|(text, at)| (text.to_owned(), at)));
}

#[test]
fn a_gap_is_idle_only_if_no_other_kernel_ran_in_it_or_may_still_run() {
    let gap = |builder: &mut Builder| {
        run(builder, 1, A, [10, 11]);
        run(builder, 1, A, [311, 312]);
    };
    assert_eq!(
        events(&["idle>100"], gap),
        [("GPU 0 was idle for 300.00 ms".into(), 11)]
    );
    let others: [fn(&mut Builder); 3] = [
        |builder| run(builder, 2, B, [50, 400]),
        |builder| builder.in_flight(&Packet::Dispatch(dispatch(2, B, [5 * MS, 0, 0]))),
        |builder| builder.filtered(1),
    ];
    for other in others {
        let both = |builder: &mut Builder| [gap, other].iter().for_each(|record| record(builder));
        assert_eq!(events(&["idle>100"], both), []);
    }
}

#[test]
fn a_slow_step_is_found_by_its_range_or_else_by_the_kernels_that_repeat() {
    let steps = |builder: &mut Builder, is_marked: bool| {
        let mut now = 1;
        for step in 0..200 {
            let start_ns = now * MS;
            for kernel in [A, B, B, B, B, C] {
                now += if step == 150 && kernel == B { 10 } else { 0 };
                run(builder, 1, kernel, [now, now + 1]);
                now += 1;
            }
            let text = if is_marked {
                format!("step {step}")
            } else {
                "layer".into()
            };
            let (id, end_ns, text) = (step + 1, now * MS, text.into_bytes());
            builder.range(&make!(Range {
                id,
                start_ns,
                end_ns,
                text
            }));
        }
    };
    let marked = events(&["step>20"], |builder| steps(builder, true));
    assert_eq!(
        marked,
        [("the step \"step 150\" took 46.00 ms".into(), 901)]
    );
    let unmarked = events(&["step>20"], |builder| steps(builder, false));
    assert_eq!(unmarked, [("a step took 46.00 ms".into(), 901)]);
    assert_eq!(events(&["step>46"], |builder| steps(builder, false)), []);
}
