//! Tests that the gate tells a workload's own variation from noise.

use aqltap_report::diff::{Outcome, Run, Verdict, compare};

use super::program::{MS, Program, Setting, US, run};
use super::*;

/// Evenly distributed noise of this width has a standard deviation of 10%.
const JITTER: f64 = 0.1732;

/// Runs the step with a number, in its slower version or not.
type Workload = fn(&mut Program, u64, bool);

const WORKLOADS: [(&str, Workload); 5] = [
    ("growing", |p, n, is_slower| {
        let ns = (MS + 100 * US * n) * if is_slower { 12 } else { 10 } / 10;
        p.launch("a", ns);
        p.launch("b", ns);
    }),
    ("spikes", |p, n, is_slower| {
        p.launch("a", 2 * MS);
        p.launch(
            "b",
            if is_slower && n % 10 == 5 {
                53 * MS
            } else {
                3 * MS
            },
        );
    }),
    ("prefill", |p, n, is_slower| {
        let prefill_ns = if is_slower { 80 * MS } else { 40 * MS };
        p.launch("a", if n % 10 == 0 { prefill_ns } else { MS });
        p.launch("b", MS);
    }),
    ("hidden", |p, n, is_slower| {
        let slower_ns = if n == 15 { 20 * MS } else { 400 * US };
        p.launch("a", 5 * MS);
        p.launch("b", if is_slower { slower_ns } else { 200 * US });
    }),
    ("checkpoints", |p, n, is_slower| {
        p.launch("a", 2 * MS);
        p.launch("b", 3 * MS);
        p.synchronize();
        if n % 10 == 9 {
            p.work(if is_slower { 100 * MS } else { MS });
        }
    }),
];

fn steps(count: u64, (seed, jitter): (u64, f64), step: impl Fn(&mut Program, u64)) -> Report {
    let setting = Setting {
        seed,
        jitter,
        is_bare: false,
    };
    run(setting, |p| {
        (0..count).for_each(|n| p.range("step", |p| step(p, n)))
    })
}

/// Judges by a threshold of 5%, with a saved summary as the baseline.
fn judge(before: &Report, after: Report) -> Verdict {
    let saved = serde_json::to_vec(before).unwrap();
    compare(
        Run::from_json(&saved[..]).unwrap(),
        after.into(),
        &[],
        Some(5.0),
    )
    .verdict
}

#[test]
fn a_regression_fails_however_much_the_steps_vary() {
    for (name, workload) in WORKLOADS {
        for (a, b) in [(30, 30), (30, 45), (90, 30), (1000, 1000)] {
            let before = steps(a, (0, 0.0), |p, n| workload(p, n, false));
            let verdict = judge(&before, steps(b, (0, 0.0), |p, n| workload(p, n, true)));
            assert_eq!(
                verdict.outcome,
                Outcome::Fail,
                "{name}, {a}, {b}: {verdict}"
            );
        }
    }
}

#[test]
fn the_gate_seldom_errs_on_noisy_runs_whose_steps_vary() {
    const PAIRS: u64 = 200;
    for (name, workload) in WORKLOADS {
        let mut failures = [0; 3];
        for pair in 0..PAIRS {
            let [fast, also_fast, slow, also_slow] = [0, 1, 2, 3].map(|side| {
                let report = steps(30, (4 * pair + side, JITTER), |p, n| {
                    workload(p, n, side > 1)
                });
                serde_json::to_vec(&report).unwrap()
            });
            let sides = [[&fast, &also_fast], [&slow, &also_slow], [&fast, &slow]];
            for (count, saved) in failures.iter_mut().zip(sides) {
                let [a, b] = saved.map(|json| Run::from_json(&json[..]).unwrap());
                *count += u64::from(compare(a, b, &[], Some(5.0)).verdict.outcome == Outcome::Fail);
            }
        }
        let [fast, slow, worse] = failures;
        println!("{name}: {fast} and {slow} equal pairs and {worse} worse ones failed");
        assert!(fast.max(slow) * 100 < 2 * PAIRS, "{name}: {fast}, {slow}");
        assert!(worse * 100 >= 95 * PAIRS, "{name}: {worse}");
    }
}

fn with_stalls(stalls: &[u64]) -> Report {
    steps(30, (stalls[0], 0.02), |p, n| {
        p.work(if stalls.contains(&n) { 50 * MS } else { 0 });
        p.decode(1, MS);
        p.synchronize();
    })
}

#[test]
fn one_large_stall_neither_fails_nor_passes() {
    let verdict = judge(&with_stalls(&[99]), with_stalls(&[12]));
    assert!(
        verdict.to_string().starts_with("inconclusive: "),
        "{verdict}"
    );
}

#[test]
fn stalls_that_the_baseline_has_at_other_times_are_noise() {
    let verdict = judge(&with_stalls(&[4, 17]), with_stalls(&[2, 9, 21, 26]));
    assert_eq!(verdict.outcome, Outcome::Inconclusive, "{verdict}");
}

#[test]
fn a_baseline_without_series_does_not_let_spikes_excuse_themselves() {
    let [before, after] = [false, true].map(|is_slower| {
        steps(30, (is_slower.into(), JITTER), |p, n| {
            WORKLOADS[1].1(p, n, is_slower)
        })
    });
    let saved = serde_json::to_string(&before).unwrap();
    let before = Run::from_json(saved.replace("series\"", "unknown\"").as_bytes()).unwrap();
    assert_eq!(
        compare(before, after.into(), &[], Some(5.0))
            .verdict
            .outcome,
        Outcome::Fail
    );
}
