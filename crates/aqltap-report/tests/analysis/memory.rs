//! Tests of the peak of a GPU that several processes share.

use std::path::Path;

use aqltap_trace::make;
use aqltap_trace::model::{Buffer, Ending, MemoryAction, MemoryEvent};

use super::{WIDE, made, report};

/// Writes the trace of a process that ends at `end_ns`. Each event is a time, and a number of bytes:
/// allocated if positive, and freed if negative. 1000 bytes cannot be had.
fn process(folder: &Path, pid: u32, events: &[(u64, i64)], end_ns: u64) {
    let mut builder = made(folder, pid, None);
    for &(allocated_ns, change) in events {
        let bytes = change.unsigned_abs();
        builder.memory(&make!(MemoryEvent {
            action: match change {
                1000 => MemoryAction::Failed,
                0.. => MemoryAction::Allocated,
                _ => MemoryAction::Freed,
            },
            buffer: make!(Buffer {
                bytes,
                agent: Some(0),
                allocated_ns
            }),
            range_text: format!("of {pid}\x1b[2J").as_bytes().into(),
            counted: bytes,
        }));
    }
    builder.finish(Ending::Exited, end_ns).unwrap();
}

#[test]
fn a_shared_gpus_peak_is_that_of_the_sum_over_time() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    process(folder, 1, &[(10, 50), (20, -50), (30, 40), (65, 1000)], 100);
    process(folder, 2, &[(40, 30), (50, -30), (60, 5)], 100);
    process(folder, 3, &[(1, 15)], 25);
    let report = report(folder);
    let memory = &report.gpus[0].memory;
    let at_peak = Vec::from_iter(memory.at_peak.iter().map(|it| (it.process, it.bytes)));
    assert_eq!((memory.peak_bytes, memory.peak_ns), (70, Some(40)));
    assert_eq!(at_peak, [(0, 40), (1, 30)]);
    assert!(!memory.peak_is_lower_bound);

    let text = report.display(WIDE).to_string();
    assert!(
        text.contains("while pid 1 held 40 B and other processes 5 B."),
        "{text}"
    );
    assert!(!text.contains('\x1b'));
}
