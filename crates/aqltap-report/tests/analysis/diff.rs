use aqltap_report::diff::{Diff, Outcome, Run, compare};
use aqltap_report::groups::Key;

use super::program::{self, MS, Program, Setting, US};
use super::*;

fn run(kernels: &[(u32, &[u64])]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let mut trace = made(folder.path(), 1, None);
    for &(kernel, times) in kernels {
        (times.iter()).for_each(|ns| trace.dispatch(&dispatch(1, kernel, [1, 1, 1 + ns])));
    }
    exit(trace);
    report(folder.path()).into()
}

/// A run of `count` steps that leaves only dispatches, whose times are off by up to `jitter`.
fn steps(count: u64, (seed, jitter): (u64, f64), step: impl Fn(&mut Program)) -> Report {
    let setting = Setting {
        seed,
        jitter,
        is_bare: true,
    };
    program::run(setting, |p| {
        p.set_up();
        (0..count).for_each(|_| step(p));
    })
}

/// Compares two runs of 30 steps with a threshold of 5%, and returns the last line of the text too.
fn gate(before: impl Fn(&mut Program), after: impl Fn(&mut Program)) -> (Diff, String) {
    let (before, after) = (steps(30, (1, 0.02), before), steps(30, (2, 0.02), after));
    let diff = compare(before.into(), after.into(), &[], Some(5.0));
    let text = diff.display(WIDE).to_string();
    (diff, text.lines().last().unwrap().to_owned())
}

#[test]
fn a_rise_counts_only_beyond_the_threshold_and_the_spread() {
    let with_limit = |limit| {
        compare(
            run(&[(A, &[990, 1000, 1010]), (B, &[10, 100, 190]), (C, &[5])]),
            run(&[(A, &[1190, 1200, 1210]), (B, &[60, 150, 240])]),
            &[],
            limit,
        )
    };
    let diff = with_limit(None);
    let [steady, noisy, gone] = &diff.kernels[..] else {
        panic!("{diff:?}");
    };
    assert_eq!(steady.change_percent, Some(20.0));
    // Student's t for 4 degrees of freedom is 2.776. The margin is that times the square root of
    // 100/3 + 100/3, as a percentage of the mean of 1000.
    assert!((steady.margin_percent.unwrap() - 2.267).abs() < 0.01);
    assert_eq!(noisy.change_percent, Some(50.0));
    assert!(gone.after.is_none());
    let text = diff.display(WIDE).to_string();
    assert!(text.contains(" +20.0%") && text.contains("~+50.0%") && text.contains("gone"));
    assert!(!text.contains('\x1b'));
    let outcomes = [None, Some(19.0), Some(21.0)].map(|limit| with_limit(limit).verdict.outcome);
    assert_eq!(
        outcomes,
        [Outcome::Pass, Outcome::Fail, Outcome::Inconclusive]
    );
}

#[test]
fn a_single_call_is_judged_by_its_change_alone() {
    let diff = compare(run(&[(A, &[100])]), run(&[(A, &[150])]), &[], Some(10.0));
    assert_eq!(diff.kernels[0].margin_percent, None);
    assert_eq!(diff.verdict.outcome, Outcome::Fail);
}

#[test]
fn slower_calls_with_one_grid_do_not_hide_behind_those_with_another() {
    let step = |small_ns| {
        move |p: &mut Program| {
            p.workgroups = 200;
            (0..16).for_each(|_| p.launch("gemm", small_ns));
            p.workgroups = 50_000;
            p.launch("gemm", 50 * MS);
        }
    };
    let (diff, last) = gate(step(100 * US), step(145 * US));
    assert!(diff.totals[0].shift.change_percent < 5.0);
    assert!(
        last.starts_with("fail: ") && last.ends_with("gemm, grid 12800x1x1"),
        "{last}"
    );
}

#[test]
fn a_new_kernel_and_more_launches_fail_the_gate() {
    let step = |name, ns, launches| {
        move |p: &mut Program| {
            p.launch("gemm", 2 * MS);
            (0..launches).for_each(|_| p.launch(name, ns));
        }
    };
    let (_, last) = gate(step("softmax", 100 * US, 1), step("fused", MS, 1));
    assert!(
        last.starts_with("fail: ") && last.ends_with("fused is new"),
        "{last}"
    );
    let (_, last) = gate(step("softmax", 100 * US, 1), step("softmax", 100 * US, 8));
    assert!(
        last.starts_with("fail: ") && last.ends_with("240 times against 30"),
        "{last}"
    );
    let (_, last) = gate(step("softmax", 100 * US, 8), step("fused", 300 * US, 1));
    assert_eq!(last, "pass: nothing rose by more than 5%");
}

#[test]
fn a_slower_step_fails_the_gate_though_its_kernels_are_the_same() {
    let step = |work_ns| {
        move |p: &mut Program| {
            p.work(work_ns);
            p.decode(4, 100 * US);
            p.synchronize();
        }
    };
    let (_, last) = gate(step(100 * US), step(500 * US));
    assert!(
        last.starts_with("fail: ") && last.ends_with("step time"),
        "{last}"
    );
}

#[test]
fn runs_of_different_lengths_compare_step_for_step() {
    let run = |count, ns| steps(count, (count, 0.05), move |p| p.decode(4, ns)).into();
    let outcome = |before, after| compare(before, after, &[], Some(5.0)).verdict.outcome;
    assert_eq!(outcome(run(30, MS), run(90, MS)), Outcome::Pass);
    assert_eq!(outcome(run(90, MS), run(30, 1100 * US)), Outcome::Fail);
}

#[test]
fn a_range_that_got_slower_is_found_by_its_total_time() {
    let run = |count, launches| {
        let folder = tempfile::tempdir().unwrap();
        let setting = Setting {
            seed: count,
            jitter: 0.1,
            is_bare: false,
        };
        let mut p = Program::new(folder.path(), &Process::default(), setting);
        p.range("set-up", |p| p.launch("fill", MS));
        for _ in 0..count {
            p.range("step", |p| {
                p.launch("gemm", 100 * MS);
                p.range("optimizer", |p| {
                    p.launch("adam", MS);
                    (0..launches).for_each(|_| p.launch("clip", 50 * US));
                });
            });
        }
        p.exit();
        let mut run = Run::from(report(folder.path()));
        assert!(run.knows(&[Key::Kernel]) && !run.knows(&[Key::Range]));
        let set = TraceSet::open([folder.path()]).unwrap();
        run.divide(&set, &[Key::Range], Naming::default());
        run
    };
    let by_range = |launches| compare(run(60, 4), run(20, launches), &[Key::Range], Some(5.0));
    assert_eq!(by_range(4).verdict.outcome, Outcome::Pass);
    let diff = by_range(8);
    assert!(
        diff.verdict.outcome == Outcome::Fail && diff.verdict.reason.contains("% range optimizer;")
    );
    let optimizer = diff
        .groups
        .iter()
        .find(|g| g.key["range"] == "optimizer")
        .unwrap();
    assert!(
        (optimizer.shift.unwrap().change_percent - 100.0 / 6.0).abs() < 3.0,
        "{optimizer:?}"
    );
    assert_eq!(diff.groups.len(), 3);
}

#[test]
fn a_saved_summary_serves_as_well_as_its_traces() {
    let run = |seed, ns| steps(30, (seed, 0.05), move |p| p.decode(4, ns));
    let saved = serde_json::to_vec(&run(1, MS)).unwrap();
    let [from_json, from_traces] =
        [Run::from_json(&saved[..]).unwrap(), run(1, MS).into()].map(|before| {
            compare(before, run(2, 1100 * US).into(), &[], Some(5.0))
                .display(WIDE)
                .to_string()
        });
    assert_eq!(from_json, from_traces);

    let mut old: serde_json::Value = serde_json::from_slice(&saved).unwrap();
    (old.as_object_mut().unwrap())
        .retain(|field, _| !["grids", "steps", "untimed"].contains(&&**field));
    let old = Run::from_json(old.to_string().as_bytes()).unwrap();
    let diff = compare(old, run(2, 1100 * US).into(), &[], Some(5.0));
    assert_eq!(diff.verdict.outcome, Outcome::Fail);
    assert!(Run::from_json(&b"{\"kernels\": 3}"[..]).is_err());
}

#[test]
fn the_gate_seldom_errs_on_noisy_runs() {
    const PAIRS: u64 = 200;
    /// Evenly distributed noise of this width has a standard deviation of 10%.
    const JITTER: f64 = 0.1732;
    let failures = |ns: u64| {
        let fails = |&pair: &u64| {
            let run = |seed, ns| {
                steps(30, (seed, JITTER), move |p| {
                    p.decode(2, ns);
                    p.synchronize();
                })
            };
            let (before, after) = (run(2 * pair, 100 * US), run(2 * pair + 1, ns));
            compare(before.into(), after.into(), &[], Some(5.0))
                .verdict
                .outcome
                == Outcome::Fail
        };
        (0..PAIRS).filter(fails).count() as u64
    };
    let (equal, worse) = (failures(100 * US), failures(110 * US));
    println!("{equal} equal pairs and {worse} worse ones failed, of {PAIRS} each");
    assert!(equal * 100 < 2 * PAIRS && worse * 100 > 98 * PAIRS);
}
