use aqltap_report::diff::compare;

use super::*;

fn run(kernels: &[(u32, &[u64])]) -> Report {
    let folder = tempfile::tempdir().unwrap();
    let mut trace = made(folder.path(), 1, None);
    for &(kernel, times) in kernels {
        (times.iter()).for_each(|ns| trace.dispatch(&dispatch(1, kernel, [1, 1, 1 + ns])));
    }
    exit(trace);
    report(folder.path())
}

#[test]
fn a_rise_counts_only_beyond_the_threshold_and_the_spread() {
    let diff = compare(
        run(&[(A, &[990, 1000, 1010]), (B, &[10, 100, 190]), (C, &[5])]),
        run(&[(A, &[1190, 1200, 1210]), (B, &[60, 150, 240])]),
    );
    let [steady, noisy, gone] = &diff.kernels[..] else {
        panic!("{diff:?}");
    };
    assert_eq!(steady.change_percent, Some(20.0));
    // Student's t for 4 degrees of freedom is 2.776. The margin is that times the square root of
    // 100/3 + 100/3, as a percentage of the mean of 1000.
    assert!((steady.margin_percent.unwrap() - 2.267).abs() < 0.01);
    assert!(steady.rose_above(19.0) && !steady.rose_above(20.0));
    assert_eq!(noisy.change_percent, Some(50.0));
    assert!(!noisy.rose_above(10.0));
    assert!(gone.after.is_none() && !gone.rose_above(0.0));
    let text = diff.display(WIDE).to_string();
    assert!(text.contains(" +20.0%") && text.contains("~+50.0%") && text.contains("gone"));
    assert!(!text.contains('\x1b'));
}

#[test]
fn a_single_call_is_judged_by_its_change_alone() {
    let diff = compare(run(&[(A, &[100])]), run(&[(A, &[150])]));
    assert_eq!(diff.kernels[0].margin_percent, None);
    assert!(diff.kernels[0].rose_above(10.0));
}
