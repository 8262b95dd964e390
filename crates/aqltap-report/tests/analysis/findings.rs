use aqltap_report::Section;
use aqltap_report::findings::{Finding, Kind};
use aqltap_trace::model::{Buffer, CodeLoad, Frame, MemoryEvent};

use super::program::{COMPUTE_UNITS, MS, Program, Setting, US, run, settings};
use super::*;

const STEPS: u64 = 40;

/// Runs a loop with a fault and its healthy twin, under each setting. `step` gets the step's number
/// and whether to have the fault. The first finding must be of `kind` and hold `words`, and its cost
/// must be within 10% of `cost_ns`.
#[track_caller]
fn check(kind: Kind, cost_ns: u64, words: &[&str], step: impl Fn(&mut Program, u64, bool)) {
    for setting in settings() {
        let [healthy, faulty] = [false, true].map(|is_faulty| {
            run(setting, |program| {
                program.set_up();
                for n in 0..STEPS {
                    program.range(&format!("step {n}"), |p| step(p, n, is_faulty));
                }
            })
        });
        assert!(healthy.findings.is_empty(), "{}", healthy.display(WIDE));
        let first = assert_leads(&faulty, kind, cost_ns, words);
        assert!(first.flags.is_empty(), "{first:?}");
    }
}

#[track_caller]
pub fn assert_leads<'a>(
    report: &'a Report,
    kind: Kind,
    cost_ns: u64,
    words: &[&str],
) -> &'a Finding {
    let text = report.display(WIDE).to_string();
    let first = report.findings.first().unwrap_or_else(|| panic!("{text}"));
    assert_eq!(first.kind, kind, "{text}");
    assert!(
        first.cost_ns.abs_diff(cost_ns) <= cost_ns / 10,
        "not {cost_ns} ns\n{text}"
    );
    assert!(
        words.iter().all(|word| first.text.contains(word)),
        "no {words:?}\n{text}"
    );
    assert!(
        text.contains(&format!("Findings\n  1. {}", first.text)),
        "{text}"
    );
    first
}

#[test]
fn a_host_that_launches_too_slowly_is_told_what_a_graph_would_save() {
    // Each launch takes 44 µs in all, and its kernel runs for 10 of them.
    let cost_ns = STEPS * 50 * 34 * US;
    check(
        Kind::LaunchBound,
        cost_ns,
        &["as a graph"],
        |p, _, is_faulty| {
            for _ in 0..50 {
                p.work(if is_faulty { 40 * US } else { 0 });
                p.launch("add", 10 * US);
            }
        },
    );
}

#[test]
fn the_host_is_not_blamed_for_a_kernel_that_stood_in_the_queue() {
    // The GPU is held up in one step, or in all, just after the host has been a little late.
    for every in [STEPS / 2 + 1, 1] {
        let report = run(Setting::default(), |p| {
            for n in 1..=STEPS {
                p.range(&format!("step {n}"), |p| {
                    if n % every == 0 {
                        p.gpu_free = p.now + 9 * MS;
                    }
                    p.decode(1, 100 * US);
                    p.synchronize();
                });
            }
        });
        let text = report.display(WIDE).to_string();
        let mut kinds = report.findings.iter().map(|finding| finding.kind);
        assert!(kinds.all(|kind| kind == Kind::OutlierStep), "{text}");
        assert!(!text.contains("while the host was"), "{text}");
    }
}

#[test]
fn a_host_that_is_elsewhere_is_found_in_its_range() {
    let words = ["once a step", "in range \"load\""];
    check(
        Kind::HostElsewhere,
        STEPS * 3 * MS,
        &words,
        |p, _, is_faulty| {
            let load = |p: &mut Program| p.range("load", |p| p.work(3 * MS));
            if is_faulty {
                load(p);
            }
            p.decode(4, 300 * US);
            if !is_faulty {
                load(p);
            }
            p.synchronize();
        },
    );
}

#[test]
fn synchronisations_that_drain_the_queue_are_named() {
    let words = ["hipStreamSynchronize", "10 times a step"];
    for work_ns in [100 * US, 1500 * US] {
        let cost_ns = STEPS * 10 * (work_ns + 9 * US);
        check(Kind::Synchronization, cost_ns, &words, |p, _, is_faulty| {
            for _ in 0..10 {
                p.launch("reduce", 2 * work_ns);
                if is_faulty {
                    p.synchronize();
                }
                p.work(work_ns);
            }
        });
    }
}

#[test]
fn asking_whether_the_gpu_is_done_is_a_wait_only_if_it_is_asked_until_it_is() {
    for (polls, kind) in [(true, Kind::Synchronization), (false, Kind::LaunchBound)] {
        let report = run(Setting::default(), |p| {
            let ask = |p: &mut Program| p.call("hipStreamQuery", |p| p.work(3 * US));
            for _ in 0..500 {
                p.launch("add", 20 * US);
                while polls && p.now < p.gpu_free {
                    ask(p);
                }
                p.work(if polls { 0 } else { 30 * US });
                ask(p);
                p.work(30 * US);
            }
        });
        let kinds = Vec::from_iter(report.findings.iter().map(|finding| finding.kind));
        assert_eq!(kinds, [kind]);
    }
}

#[test]
fn only_work_that_kernels_can_hide_is_to_be_done_beside_them() {
    for (work_ns, fix) in [(3 * MS, "while kernels run"), (30 * MS, "speeding")] {
        let report = run(Setting::default(), |p| {
            for n in 0..STEPS {
                p.range(&format!("step {n}"), |p| {
                    p.work(work_ns + u64::from(n == 9) * MS);
                    p.decode(4, 300 * US);
                    p.synchronize();
                });
            }
        });
        assert_leads(&report, Kind::HostElsewhere, STEPS * work_ns, &[fix]);
        // The step's own range explains nothing.
        let why = report.steps.unwrap().slowest.remove(0).difference.unwrap();
        assert!(why.ends_with("waiting for the host"), "{why}");
    }
}

#[test]
fn a_copy_is_blamed_only_if_kernels_wait_for_it() {
    check(
        Kind::BlockingCopy,
        STEPS * 2 * MS,
        &["hipMemcpy"],
        |p, _, is_faulty| {
            p.decode(4, 200 * US);
            match is_faulty {
                true => p.call("hipMemcpy", |p| {
                    p.wait();
                    p.now = p.copy(2 * MS);
                }),
                false => p.call("hipMemcpyAsync", |p| _ = p.copy(2 * MS)),
            }
        },
    );
}

#[test]
fn a_wait_at_a_barrier_is_blamed_on_a_copy_if_the_trace_has_one() {
    let waiting = |has_copies: bool| {
        run(Setting::default(), |p| {
            for n in 0..STEPS {
                p.decode(4, 200 * US);
                let (submit, start) = (p.now, p.gpu_free);
                if has_copies {
                    p.now = start;
                    p.copy(2 * MS);
                    p.now = submit;
                }
                p.gpu_free += 2 * MS;
                let wait = barrier(1, &[64 + n], [submit, start, p.gpu_free]);
                p.trace.barrier(&wait);
            }
        })
    };
    assert_leads(
        &waiting(true),
        Kind::BlockingCopy,
        STEPS * 2 * MS,
        &["copy"],
    );
    let report = waiting(false);
    assert!(report.findings.is_empty() && report.not_judged[0].contains("`--memory-copy-trace`"));
}

#[test]
fn allocating_and_loading_count_only_in_steady_steps() {
    for (kind, function) in [
        (Kind::Allocation, "hipMalloc"),
        (Kind::CodeLoading, "hipModuleLoadData"),
    ] {
        check(
            kind,
            STEPS * 2 * MS,
            &[function, "steady steps"],
            |p, n, is_faulty| {
                if is_faulty || n == 0 {
                    p.call(function, |p| p.work(2 * MS));
                }
                p.decode(4, 300 * US);
                p.synchronize();
            },
        );
    }
}

#[test]
fn code_that_a_launch_loads_is_told_from_the_launch() {
    check(
        Kind::CodeLoading,
        30 * MS,
        &["loaded code in hipLaunchKernel"],
        |p, n, is_faulty| {
            if n == if is_faulty { 25 } else { 0 } {
                p.call("hipLaunchKernel", |p| {
                    let (thread, start_ns) = (p.thread, p.now + 20 * MS);
                    p.now += 30 * MS;
                    p.trace.code_load(make!(CodeLoad {
                        thread,
                        start_ns,
                        end_ns: p.now
                    }));
                    p.submit("rare", 100 * US);
                });
            }
            p.decode(4, 300 * US);
            p.synchronize();
        },
    );
}

#[test]
fn a_step_that_another_queue_overtook_is_no_outlier() {
    let report = run(Setting::default(), |p| {
        for n in 0..STEPS {
            p.decode(4, 100 * US);
            let free = p.gpu_free;
            p.gpu_free += if n == 20 { 10 * MS } else { 0 };
            p.submit("beside", 100 * US);
            p.gpu_free = free;
        }
    });
    assert!(report.findings.is_empty(), "{:?}", report.findings);
    let slowest = &report.steps.unwrap().slowest[0];
    assert!(slowest.difference.as_ref().unwrap().contains("ended late"));
}

#[test]
fn allocating_is_found_without_calls() {
    let with_work = |work_ns| {
        let setting = Setting {
            is_bare: true,
            ..Setting::default()
        };
        run(setting, |p| {
            for address in 1..=STEPS {
                p.work(work_ns + 3 * MS);
                let buffer = make!(Buffer {
                    address,
                    allocated_ns: p.now
                });
                p.trace.memory(&make!(MemoryEvent {
                    buffer,
                    thread: p.thread,
                    duration_ns: 3 * MS
                }));
                p.decode(4, 300 * US);
                p.synchronize();
            }
        })
    };
    assert_leads(
        &with_work(0),
        Kind::Allocation,
        STEPS * 3 * MS,
        &["--hip-trace"],
    );
    assert_leads(&with_work(9 * MS), Kind::HostElsewhere, STEPS * 9 * MS, &[]);
}

#[test]
fn an_outlier_step_is_blamed_on_its_kernel_or_on_the_host() {
    let words = ["\"step 17\"", "attention took"];
    check(Kind::OutlierStep, 50 * MS, &words, |p, n, is_faulty| {
        p.decode(4, 200 * US);
        if is_faulty && n == 17 {
            p.submit("attention", 50 * MS);
        } else {
            p.launch("attention", 200 * US);
        }
    });
    let words = ["\"step 30\"", "while the host was in range \"checkpoint\""];
    check(Kind::OutlierStep, 50 * MS, &words, |p, n, is_faulty| {
        if is_faulty && n == 30 {
            p.range("checkpoint", |p| p.now += 50 * MS);
        }
        p.decode(4, 200 * US);
        p.synchronize();
    });
}

#[test]
fn one_stall_is_one_finding() {
    let report = run(Setting::default(), |p| {
        for n in 0..STEPS {
            p.work(if n == 20 { 500 * MS } else { 0 });
            p.decode(4, 200 * US);
            p.synchronize();
        }
    });
    let kinds = Vec::from_iter(report.findings.iter().map(|finding| finding.kind));
    assert_eq!(kinds, [Kind::OutlierStep]);
}

#[test]
fn an_outlier_kernel_is_found_without_steps_and_a_slow_first_call_is_none() {
    for setting in settings() {
        let with_slow_call = |slow: u64| {
            run(setting, |p| {
                for n in 0..200 {
                    let ns = if n == slow { 21 * MS } else { p.vary(MS) };
                    p.submit("solve", ns);
                }
            })
        };
        assert!(with_slow_call(0).findings.is_empty());
        let report = with_slow_call(120);
        let found = assert_leads(
            &report,
            Kind::OutlierKernel,
            20 * MS,
            &["solve", "21.00 ms"],
        );
        assert!(found.at_ns.unwrap().abs_diff(120 * MS) < 5 * MS);
    }
}

#[test]
fn a_kernel_that_leaves_compute_units_unused_is_named() {
    let words = ["kernel scan is too small", "100 compute units"];
    check(
        Kind::SmallKernels,
        STEPS * 3 * MS,
        &words,
        |p, _, is_faulty| {
            p.workgroups = COMPUTE_UNITS as u32 / if is_faulty { 4 } else { 1 };
            p.launch("scan", 4 * MS);
            p.workgroups = 1000;
            p.launch("gemm", 2 * MS);
        },
    );
}

#[test]
fn small_kernels_that_run_side_by_side_are_no_fault() {
    let report = run(Setting::default(), |p| {
        p.workgroups = 25;
        for _ in 0..STEPS {
            let start = p.next_start();
            for _ in 0..4 {
                p.gpu_free = start;
                p.submit("scan", 4 * MS);
            }
        }
    });
    assert!(report.findings.is_empty(), "{:?}", report.findings);
}

#[test]
fn a_trace_of_kernels_alone_names_the_flags_that_would_say_more() {
    let setting = Setting {
        is_bare: true,
        ..Setting::default()
    };
    let report = run(setting, |p| {
        for _ in 0..STEPS {
            p.work(3 * MS);
            p.decode(4, 300 * US);
            p.synchronize();
        }
    });
    let words = ["`--hip-trace --marker-trace --stacks`"];
    assert_leads(&report, Kind::HostElsewhere, STEPS * 3 * MS, &words);
}

#[test]
fn idle_time_is_not_judged_if_kernels_were_filtered_out() {
    let report = run(Setting::default(), |p| {
        for _ in 0..STEPS {
            p.launch("chosen", MS);
            p.work(5 * MS);
            p.trace.filtered(4);
        }
    });
    assert!(report.findings.is_empty());
    assert!(
        report
            .display(WIDE)
            .to_string()
            .contains("idle time is not judged")
    );
}

#[test]
fn findings_come_costliest_first_and_are_at_most_five() {
    let report = run(Setting::default(), |p| {
        for _ in 0..STEPS {
            p.call("hipModuleLoad", |p| p.work(2 * MS));
            p.call("hipMalloc", |p| p.work(3 * MS));
            p.call("hipMemcpy", |p| p.now = p.copy(6 * MS));
            p.range("load\x1b[2J", |p| p.work(9 * MS));
            p.workgroups = 1;
            p.launch("scan", 7 * MS);
            p.workgroups = 1000;
            p.decode(1, 100 * US);
            p.synchronize();
            for _ in 0..100 {
                p.work(50 * US);
                p.launch("add", 4 * US);
            }
        }
    });
    let kinds = Vec::from_iter(report.findings.iter().map(|finding| finding.kind));
    let expected = [
        Kind::HostElsewhere,
        Kind::SmallKernels,
        Kind::BlockingCopy,
        Kind::LaunchBound,
        Kind::Allocation,
    ];
    assert_eq!(kinds, expected);
    let narrow = Layout {
        width: 100,
        rows: Layout::SUMMARY_ROWS,
    };
    let text = report.display(narrow).to_string();
    assert!(
        !text.contains('\x1b') && text.lines().count() <= 60,
        "{text}"
    );
    let mut prose = text.lines().take_while(|line| *line != "Kernels");
    assert!(prose.all(|line| line.chars().count() <= 100), "{text}");
}

#[test]
fn a_gap_says_when_it_was_and_what_the_host_was_in() {
    let report = run(Setting::default(), |p| {
        let frame = make!(Frame {
            function: "train".into(),
            file: "/home/ana/train.py".into(),
            line: 12,
        });
        p.stack = p.trace.stack(&[frame]);
        p.submit("first", MS);
        p.range("epoch", |p| {
            p.range("load", |p| {
                p.call("hipMalloc", |p| {
                    p.work(US);
                    p.call("hsa_amd_memory_pool_allocate", |p| p.work(31 * MS));
                });
                p.work(10 * MS);
            });
            p.submit("second", MS);
            p.range("left", |p| p.work(5 * MS));
            p.range("right", |p| p.work(4 * MS));
            p.work(2 * MS);
            p.submit("third", MS);
        });
        // What another thread does is not to blame.
        p.thread += 1;
        p.range("other thread", |p| p.work(4 * MS));
        p.thread -= 1;
        p.submit("fourth", MS);
    });
    let idle = &report.gpus[0].idle;
    let during = idle.largest.iter().map(|gap| &gap.during);
    let during = during.map(|during| (during.call.as_deref(), during.range.as_deref()));
    let expected = [
        (Some("hsa_amd_memory_pool_allocate"), Some("load")),
        (None, Some("epoch")),
        (None, None),
    ];
    assert_eq!(Vec::from_iter(during), expected);
    assert_eq!(idle.largest[0].at_ns / MS, 1);
    assert!(
        idle.largest[0]
            .during
            .caller
            .as_ref()
            .unwrap()
            .starts_with("train (")
    );

    let rounded = |shares: &[aqltap_report::idle::Share]| {
        assert_eq!(
            shares.iter().map(|s| s.total_ns).sum::<u64>(),
            idle.causes.host_ns
        );
        let share = |s: &aqltap_report::idle::Share| {
            format!(
                "{} {}",
                s.name.as_deref().unwrap_or("-"),
                (s.total_ns + MS / 2) / MS
            )
        };
        Vec::from_iter(shares.iter().map(share)).join(", ")
    };
    assert_eq!(rounded(&idle.by_call), "hipMalloc 30, - 23");
    assert_eq!(
        rounded(&idle.by_range),
        "load 40, right 4, left 4, - 3, epoch 2"
    );
    assert!(rounded(&idle.by_caller).ends_with("train.py:12) 53"));
    let text = report.display_section(Section::Idle, WIDE).to_string();
    assert!(
        text.contains("first → second; in hsa_amd_memory_pool_allocate; in range load"),
        "{text}"
    );
}

#[test]
fn a_gap_on_a_shared_gpu_says_what_the_host_was_in() {
    let folder = tempfile::tempdir().unwrap();
    let [mut one, mut two] =
        [1, 2].map(|pid| Program::new(folder.path(), &make!(Process { pid }), Setting::default()));
    one.submit("first", MS);
    one.range("early", |p| p.work(60 * MS));
    one.range("late", |p| p.call("hipFree", |p| p.work(40 * MS)));
    one.submit("second", MS);
    two.submit("beside", 70 * MS);
    [one, two].into_iter().for_each(Program::exit);
    let report = report(folder.path());
    let during = &report.gpus[0].idle.largest[0].during;
    assert_eq!(
        (during.call.as_deref(), during.range.as_deref()),
        (Some("hipFree"), Some("late"))
    );
}

#[test]
fn costs_and_steps_hold_in_a_trace_that_is_far_longer_than_the_window() {
    let report = run(Setting::default(), |p| {
        p.set_up();
        for n in 0..15_000 {
            p.range(&format!("step {n}"), |p| {
                p.range("load", |p| p.work(2 * MS));
                p.decode(4, 100 * US);
                p.synchronize();
            });
        }
    });
    let found = assert_leads(&report, Kind::HostElsewhere, 15_000 * 2 * MS, &["\"load\""]);
    assert!(
        found.cost_ns.abs_diff(15_000 * (2 * MS + 9 * US)) < MS,
        "{found:?}"
    );
    assert_eq!(report.steps.unwrap().count, 15_000);
    let load = &report.gpus[0].idle.by_range[0];
    assert_eq!(
        (load.name.as_deref(), load.total_ns),
        (Some("load"), 15_000 * 2 * MS + 15_000)
    );
}
