//! Compares the ledger with a program's own tally, and with the software GPU's count.

use std::collections::BTreeSet;

use aqltap_testbed::{Backend, Outcome, Program, Rocm};
use aqltap_trace::model::{BufferKind, MemoryAction, MemoryEvent};

use super::{by_range, memory, scenario};
use crate::support::Traced;

/// Checks that the trace has exactly the events that the program printed. Returns their kinds.
#[track_caller]
fn assert_events_equal_tally(outcome: &Outcome) -> BTreeSet<BufferKind> {
    let Traced { records, summary } = Traced::of(outcome);
    let line = |event: &MemoryEvent| {
        let MemoryEvent {
            action,
            buffer,
            held,
            ..
        } = event;
        let agent = buffer.agent.map(|node| &summary.definitions.agents[&node]);
        format!(
            "{action:?} {:?} {} {} owner {} holds {held} in {}",
            buffer.kind,
            Some(buffer.address)
                .filter(|&at| at != 0)
                .map_or("0".into(), |at| format!("{at:#x}")),
            buffer.bytes,
            agent.map_or(3, |agent| agent.gpu_index.unwrap_or(2)),
            String::from_utf8_lossy(&event.range_text),
        )
    };
    let tally = outcome.values::<String>("event");
    for (place, (event, expected)) in records.memory.iter().zip(&tally).enumerate() {
        assert_eq!(line(event).trim_end(), expected.trim_end(), "event {place}");
    }
    assert_eq!(records.memory.len(), tally.len());
    assert!(records.memory.is_sorted_by_key(MemoryEvent::at_ns));
    (records.memory.iter().map(|event| event.buffer.kind)).collect()
}

#[test]
fn the_ledger_agrees_with_the_programs_tally_through_every_kind_of_allocation_and_free() {
    let lends = Program::new("memory/lends.c").library();
    for rocm in Rocm::all() {
        let run = scenario(&["sequence", "1", "1500", "1"]).on(rocm).gpus(2);
        let outcome = run.tool(&lends).traced(Backend::OwnRing).success();
        let mut expected = BTreeSet::from_iter(BufferKind::ALL[1..].iter().copied());
        let is_virtual = |kind| matches!(kind, BufferKind::Handle | BufferKind::Mapping);
        expected.retain(|&kind| rocm.major() >= 6 || !is_virtual(kind));
        assert_eq!(assert_events_equal_tally(&outcome), expected);
    }
}

#[test]
fn each_gpus_peak_and_its_holders_agree_with_the_programs_tally() {
    for rocm in Rocm::all() {
        let run = scenario(&["sequence", "2", "1500"]).on(rocm).gpus(2);
        let outcome = run.launched(&["--marker-trace"]).success();
        assert_events_equal_tally(&outcome);
        let mut reported = Vec::new();
        for gpu in 0..2 {
            let memory = memory(&outcome, gpu);
            let holdings = by_range(&memory["at_peak"]);
            let sum: u64 = holdings.iter().map(|holding| holding.1).sum();
            assert_eq!(memory["peak_bytes"], sum);
            reported
                .extend((holdings.iter()).map(|(range, bytes)| format!("{gpu},{range},{bytes}")));
        }
        reported.sort();
        assert_eq!(reported, outcome.values::<String>("at_peak"));
        assert_eq!(reported.len(), 8);
    }
}

#[test]
fn the_ledger_follows_the_software_gpus_count_for_large_blocks() {
    // The runtime's own allocator rounds a large block up to a multiple of 2 MiB, and keeps a freed
    // block of just that size. Without that allocator, any number of pages agrees.
    let cases = [["0x400000", "0x200000", "0"], ["0x200000", "0x1000", "1"]];
    let cases = (Rocm::all().iter()).flat_map(|rocm| cases.map(|case| (rocm, case)));
    for (rocm, [least, unit, is_off]) in cases {
        let run = scenario(&["large_blocks", least, unit]).on(rocm);
        let run = run.env("HSA_DISABLE_FRAGMENT_ALLOCATOR", is_off);
        let outcome = run.traced(Backend::OwnRing).success();
        let mut events = Traced::of(&outcome).records.memory;
        events.retain(|event| event.action != MemoryAction::Dropped);
        let held = Vec::from_iter(events.iter().map(|event| event.held));
        assert_eq!(held, outcome.values::<u64>("in_use"));
        assert_eq!(held.len(), 200);
    }
}

#[test]
fn threads_that_reuse_each_others_memory_are_never_counted_twice() {
    const MOST_AT_ONCE: u64 = 4096 * (1 + 4 * 7);
    for rocm in Rocm::all() {
        let run = scenario(&["threads", "1000", "1000"]).on(rocm);
        let events = Traced::of(&run.traced(Backend::OwnRing).success())
            .records
            .memory;
        let mut live = BTreeSet::new();
        for MemoryEvent {
            action,
            buffer,
            held,
            ..
        } in &events
        {
            match action {
                MemoryAction::Allocated => assert!(live.insert(buffer.address)),
                _ => assert!(live.remove(&buffer.address)),
            }
            assert!(*held <= MOST_AT_ONCE);
        }
        assert_eq!((events.len(), events[events.len() - 1].held), (16_002, 0));
    }
}
