//! Tests of how `diff` brings two runs to the same number of steps.

use aqltap_report::diff::{Diff, Outcome, compare};

use super::program::{MS, Program, Setting, US, run};
use super::*;

fn looping(count: u64, body: impl Fn(&mut Program, u64)) -> Report {
    run(Setting::default(), |p| (0..count).for_each(|n| body(p, n)))
}

fn gate(before: Report, after: Report) -> Diff {
    compare(before.into(), after.into(), &[], Some(5.0))
}

fn two_kernels(p: &mut Program) {
    p.launch("a", 2 * MS);
    p.launch("b", 3 * MS);
}

#[test]
fn twice_the_layers_fail_even_if_the_layers_were_taken_for_steps() {
    for name in ["decoder.layers.#", "step"] {
        let model = |layers| {
            looping(30, |p, _| {
                p.launch("embed", 100 * US);
                (0..layers).for_each(|_| p.range(name, two_kernels));
                p.launch("head", 100 * US);
            })
        };
        let diff = gate(model(12), model(24));
        assert_eq!(diff.verdict.outcome, Outcome::Fail, "{}", diff.verdict);
        assert!((diff.totals[0].shift.change_percent - 99.7).abs() < 0.1);
    }
}

#[test]
fn a_step_of_two_iterations_counts_as_two() {
    let every = |count, nth| {
        looping(count, |p, n| {
            two_kernels(p);
            if (n + 1) % nth == 0 {
                p.launch("optimizer", 100 * US);
            }
        })
    };
    let diff = gate(every(30, 1), every(60, 2));
    assert_eq!(diff.steps, Some([30, 60]));
    assert!((diff.totals.iter()).all(|total| (total.shift.change_percent + 1.0).abs() < 0.1));
    let last = diff.verdict.to_string();
    assert!(last.starts_with("inconclusive: nothing rose"), "{last}");
    assert!(last.contains("counted as 2 of A's") && last.ends_with("303.00 ms (+98.0%)"));
    assert_eq!(
        gate(every(30, 1), every(30, 2)).verdict.outcome,
        Outcome::Pass
    );
    assert_eq!(
        gate(every(60, 2), every(30, 1)).verdict.outcome,
        Outcome::Pass
    );
}

#[test]
fn eight_times_the_launches_of_a_plain_loop_fail_unless_its_steps_are_marked() {
    let plain = |count| looping(count, |p, _| two_kernels(p));
    let verdict = gate(plain(30), plain(240)).verdict;
    assert_eq!(verdict.outcome, Outcome::Fail);
    assert!(verdict.reason.contains("240 times against 30"), "{verdict}");

    let marked = |count| looping(count, |p, _| p.range("step", two_kernels));
    assert_eq!(
        gate(marked(30), marked(240)).verdict.to_string(),
        "pass: nothing rose by more than 5%; B's 240 steps were scaled to A's 30, and its unscaled \
         kernel time is 1.20 s (+700.0%)"
    );
}

#[test]
fn work_that_is_done_once_is_not_scaled_with_the_steps() {
    for once_ns in [20 * MS, 900 * MS] {
        let program = |count| {
            looping(count, |p, n| {
                p.range("step", |p| {
                    two_kernels(p);
                    if n == 10 || n == 11 {
                        p.launch("once", once_ns);
                    }
                });
            })
        };
        for (a, b) in [(90, 30), (30, 90)] {
            let diff = gate(program(a), program(b));
            let totals = diff.totals.iter().map(|total| total.shift.change_percent);
            assert!(totals.map(f64::abs).all(|change| change < 0.1), "{diff:?}");
            assert!((diff.groups.iter()).all(|g| (g.after_ns - g.before_ns).abs() < 1.0));
            assert_eq!(diff.verdict.outcome, Outcome::Pass);
        }
    }
}
