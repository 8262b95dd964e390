//! Tests that each record either has its own packet's times, or is flagged to say that its times
//! cannot be trusted.

use aqltap_testbed::{Outcome, Run};
use aqltap_trace::model::Flags;

use super::{Kernels, report, scenario, traced_whole, unharmed};
use crate::support::Traced;

/// The flags of suspicion on a dispatch whose times can be trusted, which is to say none.
const TRUSTED: Flags = Flags::empty();

fn signals(name: &str) -> Run {
    scenario("signals.cpp", name)
}

fn timed_exactly(name: &str, way: Flags) {
    traced_whole(&signals(name), Kernels::Repeatable, 60, |_, trace| {
        let ways = Flags::BORROWED | Flags::SERIALIZED;
        assert!(trace.dispatches().iter().all(|d| d.flags & ways == way));
    });
}

#[test]
fn a_signal_may_be_reset_as_it_fires() {
    timed_exactly("reset", Flags::BORROWED);
}

#[test]
fn a_signal_may_be_resubmitted_as_it_fires() {
    timed_exactly("resubmitted", Flags::BORROWED);
}

#[test]
fn a_signal_may_be_given_to_a_copy_as_it_fires() {
    timed_exactly("given_to_a_copy", Flags::BORROWED);
}

#[test]
fn a_signal_may_be_destroyed_as_it_fires() {
    timed_exactly("destroyed", Flags::BORROWED);
}

#[test]
fn a_signal_that_is_counted_up_is_never_borrowed() {
    timed_exactly("counted_up", Flags::SERIALIZED);
}

#[test]
fn a_counted_signal_is_not_borrowed_once_it_is_down_to_one() {
    timed_exactly("counted_down", Flags::SERIALIZED);
}

/// Checks that each dispatch in the trace has the times that the GPU gave it, or zeros if it is
/// flagged as having none, and that the report counts the suspect ones. Returns the flags that make
/// each dispatch's times suspect.
fn suspicions(outcome: &Outcome) -> Vec<Flags> {
    assert!(outcome.status.success());
    let (log, trace) = (outcome.gpu_log(), Traced::of(outcome));
    assert_eq!(
        trace.dispatches().len(),
        log.application_dispatches().count()
    );
    for (ours, truth) in trace.dispatches().iter().zip(log.application_dispatches()) {
        let expected = match ours.flags & (Flags::UNSTAMPED | Flags::SHARED) {
            TRUSTED => [truth.start_ns, truth.end_ns],
            _ => [0, 0],
        };
        let error = ours
            .start_ns
            .abs_diff(expected[0])
            .max(ours.end_ns.abs_diff(expected[1]));
        assert!(error <= 2, "{ours:?}\n{truth:?}");
    }
    let flags = Vec::from_iter(trace.dispatches().iter().map(|d| d.flags & Flags::SUSPECT));
    let report = report(&outcome.trace_dir());
    assert_eq!(
        report["suspect_times"],
        flags.iter().filter(|flags| !flags.is_empty()).count()
    );
    assert_eq!(report["ledger"]["recorded"], flags.len());
    assert!(report["gpus"][0]["busy_percent"].as_f64().unwrap() <= 100.0);
    flags
}

#[test]
fn a_signal_that_turns_out_to_be_shared_costs_one_packet_its_times_and_says_so() {
    unharmed(&signals("shared"), Kernels::Repeatable, |outcome| {
        assert_eq!(suspicions(outcome), [TRUSTED; 3]);
        assert!(Traced::of(outcome).dispatches()[0].untimed());
        assert_eq!(report(&outcome.trace_dir())["untimed"], 1);
    });
}

/// Runs eight kernels while the software GPU falsifies their timestamps as `injections` says, and
/// passes each run to `check`. The kernels run with no completion signal, with one each, and with
/// one that they share.
fn with_odd_stamps(injections: &str, check: impl Fn(&Outcome)) {
    for signal_mode in ["0", "1", "2"] {
        let run = signals("eight_in_a_row").arg(signal_mode);
        unharmed(
            &run.env("AQLTAP_SOFTGPU_INJECT", injections),
            Kernels::Repeatable,
            &check,
        );
    }
}

#[test]
fn touching_overlapping_and_nested_times_are_stored_as_they_came() {
    with_odd_stamps("touch@1,overlap@3,inside@5", |outcome| {
        assert_eq!(suspicions(outcome), [TRUSTED; 8]);
        let trace = Traced::of(outcome);
        let all = trace.dispatches();
        assert_eq!(all[1].start_ns, all[0].end_ns);
        assert_eq!(all[3].start_ns + 27, all[2].end_ns);
        assert!(all[4].start_ns < all[5].start_ns && all[5].end_ns < all[4].end_ns);
    });
}

#[test]
fn missing_and_reversed_stamps_are_kept_flagged_and_counted() {
    with_odd_stamps("zero@0,reversed@2,zero@4,reversed@7", |outcome| {
        let (missing, reversed) = (Flags::UNSTAMPED, Flags::SKEWED);
        assert_eq!(
            suspicions(outcome),
            [
                missing, TRUSTED, reversed, TRUSTED, missing, TRUSTED, TRUSTED, reversed
            ]
        );
    });
}

#[test]
fn the_program_reads_its_own_kernels_times_and_its_signal_falls_by_one_a_packet() {
    traced_whole(
        &signals("own_times"),
        Kernels::Repeatable,
        11,
        |outcome, trace| {
            let lines = outcome.stderr.lines();
            let read: Vec<_> = lines
                .filter_map(|line| line.strip_prefix("times=")?.split_once(' '))
                .collect();
            assert_eq!(read.len(), 11);
            for ((start, end), truth) in read
                .into_iter()
                .zip(outcome.gpu_log().application_dispatches())
            {
                let error = |text: &str, truth: u64| text.parse::<u64>().unwrap().abs_diff(truth);
                assert!(
                    error(start, truth.start_ns).max(error(end, truth.end_ns)) <= 1000,
                    "{truth:?}"
                );
            }
            assert!(trace.dispatches()[0].duration_ns().abs_diff(5_000_000) <= 1000);
        },
    );
}

#[test]
fn a_signal_that_the_program_built_by_hand_is_never_touched() {
    let run = signals("hand_made").env("AQLTAP_SOFTGPU_LARGE_BAR", "0");
    unharmed(&run, Kernels::Repeatable, |outcome| {
        assert!(outcome.status.success());
        assert_eq!(suspicions(outcome), [TRUSTED]);
    });
}
