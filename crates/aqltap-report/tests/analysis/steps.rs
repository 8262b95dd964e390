use aqltap_report::steps::FoundBy;
use aqltap_trace::model::CodeLoad;

use super::program::{MS, Program, Setting, US, run, settings};
use super::*;

/// How a decode loop launches its steps, and whether it marks them.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Style {
    Eager,
    Graph,
    Marked,
}

fn graph(p: &mut Program, layers: u64, ns: u64) {
    p.call("hipGraphLaunch", |p| {
        p.work(5 * US);
        let layer = ["norm", "gemm", "attention", "gemm"].repeat(layers as usize);
        for name in [&["embed"], &layer[..], &["sample"]].concat() {
            let ns = p.vary(ns);
            p.submit(name, ns);
        }
    });
}

/// Runs 3 slow steps and 37 others, between some set-up and a last kernel.
fn decode(
    setting: Setting,
    style: Style,
    waits: bool,
    layers: fn(&mut Program, u64) -> u64,
) -> Report {
    run(setting, |p| {
        p.set_up();
        for n in 0..40 {
            let (layers, ns) = (layers(p, n), if n < 3 { 900 * US } else { 100 * US });
            match style {
                Style::Graph if n >= 3 => graph(p, layers, ns),
                Style::Marked => p.range(&format!("step {n}"), |p| p.decode(layers, ns)),
                _ => p.decode(layers, ns),
            }
            if waits {
                p.synchronize();
            }
        }
        p.synchronize();
        p.work(200 * MS);
        p.launch("checksum", 10 * US);
    })
}

#[test]
fn a_decode_loop_has_its_steps_however_it_is_launched() {
    let styles = [
        (Style::Eager, FoundBy::Kernels),
        (Style::Graph, FoundBy::Graphs),
        (Style::Marked, FoundBy::Ranges),
    ];
    let lengths: [fn(&mut Program, u64) -> u64; 4] = [
        |_, _| 8,
        |_, n| 6 + n % 5,
        |_, n| 6 + n / 4,
        |p, _| 4 + p.below(9),
    ];
    for setting in settings() {
        for (style, found_by) in styles {
            for (kind, layers) in lengths.into_iter().enumerate() {
                let report = decode(setting, style, setting.seed % 2 == 0, layers);
                let context = format!(
                    "{style:?}, lengths {kind}, {setting:?}\n{}",
                    report.display(WIDE)
                );
                let steps = report.steps.expect(&context);
                assert_eq!((steps.count, steps.found_by), (40, found_by), "{context}");
                assert!(
                    (3..=4).contains(&steps.warm_up) && steps.max_ns < 8 * MS,
                    "{context}"
                );
                assert!(report.findings.is_empty(), "{context}");
            }
        }
    }
}

#[test]
fn the_figures_of_steps_leave_the_warm_up_out() {
    let report = decode(Setting::default(), Style::Marked, true, |_, n| {
        8 + u64::from(n == 21)
    });
    let text = report.display(WIDE).to_string();
    let steps = report.steps.unwrap();
    // A step has 34 kernels, and waits 9 µs for the first.
    assert_eq!(
        [steps.p50_ns, steps.p99_ns, steps.max_ns].map(|ns| ns / US),
        [3409, 3809, 3809]
    );
    assert_eq!((steps.idle_ns as u64 / US, steps.time.calls), (9, 37));
    assert_eq!(steps.warm_up_ns / MS, 3 * 34 * 900 / 1000);
    assert_eq!(steps.slowest[0].range.as_deref(), Some("step 21"));
    assert!(
        text.contains("Steps: 40, from the ranges \"step #\""),
        "{text}"
    );
    assert!(
        text.contains("slowest: \"step 21\": its kernels ran for 400.00 µs more"),
        "{text}"
    );
}

#[test]
fn a_run_with_no_repetition_has_no_steps() {
    for seed in 0..60 {
        let report = run(
            Setting {
                seed,
                ..Setting::default()
            },
            |p| {
                let (kinds, count) = ([3, 5, 8, 40][seed as usize % 4], 30 + 10 * seed);
                for _ in 0..count {
                    let kernel = p.below(kinds);
                    p.launch(&format!("k{kernel}"), 50 * US);
                }
            },
        );
        assert!(report.steps.is_none(), "seed {seed}: {:?}", report.steps);
    }
    let phases = run(Setting::default(), |p| {
        for n in 0..12 {
            p.range(&format!("phase {n}"), |p| {
                (0..9).for_each(|_| p.launch(&format!("k{n}"), MS))
            });
        }
    });
    assert!(phases.steps.is_none(), "{:?}", phases.steps);
}

#[test]
fn the_step_is_neither_a_layer_nor_what_happens_every_few_steps() {
    let count = |step: fn(&mut Program, u64)| {
        let report = run(Setting::default(), |p| (0..60).for_each(|n| step(p, n)));
        report.steps.map(|steps| steps.count)
    };
    let logging = |p: &mut Program, n| {
        p.decode(8, 50 * US);
        if n % 5 == 4 {
            p.launch("log", 50 * US);
        }
    };
    let marked_layers = |p: &mut Program, _| {
        p.launch("embed", 50 * US);
        (0..12).for_each(|n| p.range(&format!("layer {n}"), |p| p.launch("gemm", 50 * US)));
        p.launch("sample", 50 * US);
    };
    let marked_parts = |p: &mut Program, _| {
        p.range("data", |p| p.work(US));
        p.range("forward", |p| p.decode(2, 50 * US));
        p.range("optimizer.step", |p| p.launch("adam", 50 * US));
    };
    let no_single_kernel = |p: &mut Program, _| {
        for name in ["forward"; 6].into_iter().chain(["backward"; 6]) {
            p.launch(name, 50 * US);
        }
    };
    let only_grids_differ = |p: &mut Program, _| {
        for workgroups in [200, 300, 300, 400] {
            p.workgroups = workgroups;
            p.launch("stencil", 50 * US);
        }
    };
    let loops = [
        logging,
        marked_layers,
        marked_parts,
        no_single_kernel,
        only_grids_differ,
    ];
    assert_eq!(loops.map(count), [Some(60); 5]);
}

#[test]
fn layers_whose_names_sound_like_steps_are_no_steps() {
    for name in [
        "decoder.layers.",
        "batch_norm",
        "layers.step",
        "attention.decode",
    ] {
        let report = run(Setting::default(), |p| {
            for _ in 0..30 {
                p.range("forward", |p| {
                    p.launch("embed", MS);
                    for n in 0..12 {
                        p.range(&format!("{name}{n}"), |p| p.launch("gemm", MS));
                    }
                    p.launch("head", 3 * MS);
                });
            }
        });
        assert!(report.findings.is_empty(), "{name}: {:?}", report.findings);
        let steps = report.steps.unwrap();
        assert_eq!(
            (steps.count, steps.marker.as_deref()),
            (30, Some("forward"))
        );
    }
}

#[test]
fn tokens_inside_requests_are_steps() {
    let report = run(Setting::default(), |p| {
        for _ in 0..5 {
            p.range("request", |p| {
                (0..20).for_each(|_| p.range("decode", |p| p.decode(4, MS)));
            });
        }
    });
    assert_eq!(report.steps.unwrap().count, 100);
}

#[test]
fn the_usual_time_of_a_kernel_leaves_out_every_slow_step() {
    for count in [30, 3000] {
        let report = run(Setting::default(), |p| {
            for n in 0..count {
                p.range("step", |p| {
                    p.launch("attention", if n % 10 == 0 { 40 * MS } else { MS });
                    p.launch("gemm", MS);
                });
            }
        });
        assert_eq!(
            report.steps.unwrap().slowest[0].difference.as_deref(),
            Some("attention took 40.00 ms against the usual 1.00 ms")
        );
    }
}

#[test]
fn steps_inside_epochs_hold_the_kernels_of_other_threads() {
    let report = run(Setting::default(), |p| {
        for epoch in 0..4 {
            p.range(&format!("epoch {epoch}"), |p| {
                for n in 0..10 {
                    p.in_range(&format!("batch {n}"), false, |p| {
                        p.launch("forward", MS);
                        p.thread += 1;
                        p.launch("backward", MS);
                        p.thread -= 1;
                    });
                }
            });
        }
    });
    let steps = report.steps.unwrap();
    assert_eq!(
        (steps.count, steps.dispatches, steps.p50_ns),
        (40, 2.0, 2 * MS)
    );
    let group = report
        .range_groups
        .iter()
        .find(|g| g.totals.name == "batch #");
    assert_eq!(
        group.map(|g| (g.totals.calls, g.totals.dispatches)),
        Some((40, 80))
    );
}

#[test]
fn steps_are_found_after_a_set_up_that_is_longer_than_the_window() {
    let setting = Setting {
        is_bare: true,
        ..Setting::default()
    };
    for repeats in [true, false] {
        let report = run(setting, |p| {
            for _ in 0..80_000 {
                let kernel = if repeats { 0 } else { p.below(50) };
                p.launch(&format!("tune {kernel}"), 5 * US);
                let kernel = if repeats { 1 } else { p.below(50) };
                p.launch(&format!("tune {kernel}"), 5 * US);
            }
            (0..6000).for_each(|_| p.decode(8, 50 * US));
        });
        let steps = report.steps.unwrap();
        assert_eq!((steps.count, steps.dispatches), (6000, 34.0));
    }
}

#[test]
fn a_tuners_trials_are_no_steps_if_a_loop_follows_them() {
    let setting = Setting {
        is_bare: true,
        ..Setting::default()
    };
    for (loads_code, count) in [(true, 100), (false, 2000)] {
        let report = run(setting, |p| {
            for _ in 0..2000 {
                // XLA loads each candidate on a thread of its own.
                if loads_code {
                    let (start_ns, end_ns) = (p.now + US, p.now + MS);
                    p.trace.code_load(make!(CodeLoad {
                        thread: 99,
                        start_ns,
                        end_ns
                    }));
                }
                p.work(2 * MS);
                (["fill", "candidate", "compare"].iter()).for_each(|name| p.launch(name, 300 * US));
                p.synchronize();
            }
            (0..100).for_each(|_| p.decode(4, 50 * US));
        });
        assert_eq!(report.steps.as_ref().unwrap().count, count);
        assert_eq!(report.findings.is_empty(), loads_code);
    }
}

#[test]
fn a_started_range_holds_what_any_thread_launches_while_it_is_open() {
    let report = run(Setting::default(), |p| {
        p.launch("before", MS);
        p.in_range("backward", false, |p| {
            (0..3).for_each(|_| p.launch("own", MS));
            p.thread += 1;
            p.in_range("backward", false, |p| {
                (0..5).for_each(|_| p.launch("other", 2 * MS))
            });
            p.thread -= 1;
        });
        p.launch("after", MS);
    });
    let range = &report.ranges[0];
    assert_eq!(
        (range.calls, range.dispatches, range.gpu_ns),
        (2, 8, 13 * MS)
    );
}

#[test]
fn started_ranges_are_counted_in_full_however_many_there_are() {
    let report = run(Setting::default(), |p| {
        p.in_range("all", false, |p| {
            for _ in 0..150_000 {
                p.in_range("request", false, |p| p.submit("serve", 10));
                p.submit("between", 1);
            }
        });
    });
    let ranges = report
        .ranges
        .iter()
        .map(|r| (&*r.name, r.dispatches, r.gpu_ns));
    let expected = [("all", 300_000, 1_650_000), ("request", 150_000, 1_500_000)];
    assert_eq!(Vec::from_iter(ranges), expected);
}
