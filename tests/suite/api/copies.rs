//! Tests of the tracing of memory copies.

use aqltap_testbed::{Outcome, Rocm};
use aqltap_trace::model::Direction::{DeviceToDevice, DeviceToHost, HostToDevice};
use aqltap_trace::model::MemoryCopy;

use super::{call, name, range};
use crate::support::{BED, Traced};

fn traced(scenario: &str, rocm: &Rocm, engines: bool) -> (Traced, Outcome) {
    let run = BED.run("hsa_calls.cpp").arg(scenario).on(rocm);
    let run = run.env("AQLTAP_SOFTGPU_SDMA", u8::from(engines).to_string());
    let outcome = run.launched(&["--memory-copy-trace"]).success();
    let mut trace = Traced::of(&outcome);
    trace.records.copies.sort_by_key(|copy| copy.id);
    (trace, outcome)
}

#[test]
fn copies_on_a_signal_that_is_reused_at_once_keep_their_own_times() {
    for (rocm, engines) in Rocm::all()
        .iter()
        .flat_map(|rocm| [(rocm, false), (rocm, true)])
    {
        let (trace, outcome) = traced("reused", rocm, engines);
        let (copies, took) = (trace.records.copies, outcome.values::<u64>("took"));
        assert_eq!((copies.len(), took.len()), (60, 60));
        for (n, (copy, took)) in copies.iter().zip(took).enumerate() {
            let route = [
                (HostToDevice, 0, 1),
                (DeviceToDevice, 1, 1),
                (DeviceToHost, 1, 0),
            ][n % 3];
            assert_eq!((copy.direction, copy.source, copy.destination), route);
            assert_eq!(copy.bytes, 65_536 - 4 * n as u64);
            assert!(
                !copy.suspect && took > 0 && took.abs_diff(copy.end_ns - copy.start_ns) <= 100,
                "{took} {copy:?}"
            );
        }
    }
}

#[test]
fn a_copy_keeps_its_times_when_another_thread_resets_its_signal() {
    let trace = traced("handed_over", Rocm::newest(), false).0;
    let timed = |copy: &&MemoryCopy| !copy.suspect && copy.start_ns < copy.end_ns;
    assert_eq!(trace.records.copies.iter().filter(timed).count(), 1500);
    assert_eq!(trace.summary.in_flight.copies, []);
}

#[test]
fn copies_on_a_signal_that_is_reset_in_its_memory_do_not_stay_in_flight() {
    let trace = traced("reset_in_place", Rocm::newest(), false).0;
    assert_eq!(trace.records.copies.len(), 60);
    assert_eq!(trace.summary.in_flight.copies, []);
}

#[test]
fn shared_signals_are_suspect_and_refused_or_unfinished_copies_are_not_recorded_as_done() {
    for rocm in Rocm::all() {
        let (trace, outcome) = traced("awkward", rocm, false);
        let copies = &trace.records.copies;
        let found: Vec<_> = copies
            .iter()
            .map(|copy| (copy.bytes, copy.suspect))
            .collect();
        assert_eq!(found, [(100, false), (200, true), (300, true), (400, true)]);
        assert!(outcome.stderr.contains("suspect times: 3 copies"));
        assert_eq!(copies[0].dependencies, [outcome.value("gate"), 0, 0, 0, 0]);
        assert_eq!(
            Vec::from_iter(trace.summary.in_flight.copies.iter().map(|copy| copy.bytes)),
            [600]
        );
    }
}

#[test]
fn a_rectangles_size_is_its_volume() {
    for rocm in Rocm::all() {
        let copies = traced("rectangle", rocm, true).0.records.copies;
        let found: Vec<_> = copies
            .iter()
            .map(|copy| (copy.direction, copy.bytes, copy.suspect))
            .collect();
        assert_eq!(found, [(HostToDevice, 64 * 8 * 2, false)]);
    }
}

#[test]
fn a_hip_copy_carries_its_call_stream_and_range() {
    for rocm in Rocm::all() {
        let run = BED
            .run("api_calls.hip")
            .arg("copies")
            .on(rocm)
            .env("AQLTAP_SOFTGPU_SDMA", "1");
        let mut trace = Traced::of(&run.launched(&["--sys-trace"]).success());
        trace.records.copies.retain(|copy| copy.bytes > 1 << 20);
        trace.records.copies.sort_by_key(|copy| copy.id);
        let found: Vec<_> = trace
            .records
            .copies
            .iter()
            .map(|copy| (copy.direction, copy.bytes))
            .collect();
        let both = [(HostToDevice, 4 << 20), (DeviceToHost, 2 << 20)];
        // HIP 7 copies from the device to the host with a kernel, so that copy is not recorded as a
        // copy.
        assert_eq!(found, both[..if rocm.major() < 7 { 2 } else { 1 }]);
        for copy in &trace.records.copies {
            let made_by = call(&trace, copy.correlation);
            assert_eq!(
                (name(&trace, made_by), made_by.thread),
                ("hipMemcpyAsync", copy.thread)
            );
            assert_eq!(
                (copy.stream, &*range(&trace, copy.range).text),
                (1, &b"transfer"[..])
            );
            assert!(!copy.suspect && copy.start_ns < copy.end_ns, "{copy:?}");
        }
    }
}
