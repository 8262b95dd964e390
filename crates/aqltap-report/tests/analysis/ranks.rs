use aqltap_report::Section;
use aqltap_report::findings::Kind;

use super::findings::assert_leads;
use super::program::{MS, Program, Setting, US, settings};
use super::*;

const STEPS: u64 = 30;

/// Runs a job in which each step does `work` and then meets the other ranks. Each rank has a host of
/// its own, whose two clocks are both far from the others'.
fn job(setting: Setting, ranks: u32, work: impl Fn(&mut Program, u32)) -> Report {
    let folder = tempfile::tempdir().unwrap();
    let boot = |rank: u32| u64::from(rank * 7 % 11) * 1000 * SECOND;
    let start = |rank| {
        let process = make!(Process {
            pid: 100 + rank,
            rank: Some(rank),
            host: format!("host{rank}"),
            start_ns: boot(rank),
            start_unix_ns: u64::from(rank * 5 % 7) * SECOND,
        });
        let mut program = Program::new(folder.path(), &process, setting);
        // The ranks start at different times, which only the first collective waits for.
        program.work(u64::from(ranks - rank) * 100 * MS);
        program
    };
    let mut programs: Vec<_> = (0..ranks).map(start).collect();
    for _ in 0..STEPS {
        (0..).zip(&mut programs).for_each(|(rank, p)| work(p, rank));
        let arrivals = (0..)
            .zip(&programs)
            .map(|(rank, p)| p.next_start() - boot(rank));
        let end = arrivals.max().unwrap() + 200 * US;
        for (rank, p) in (0..).zip(&mut programs) {
            p.workgroups = 8;
            p.submit("ncclDevKernel_AllReduce", end + boot(rank) - p.next_start());
            p.workgroups = 1000;
            p.synchronize();
        }
    }
    programs.into_iter().for_each(Program::exit);
    report(folder.path())
}

#[test]
fn the_rank_that_arrives_last_is_the_straggler_and_its_range_is_named() {
    for setting in settings() {
        let with_slow_load = |slow_ns: u64| {
            job(setting, 8, |p, rank| {
                p.range("load data", |p| {
                    p.work(if rank == 5 { slow_ns } else { 2 * MS })
                });
                p.decode(4, 2 * MS);
            })
        };
        let healthy = with_slow_load(2 * MS);
        assert!(healthy.findings.is_empty(), "{:?}", healthy.findings);

        let report = with_slow_load(25 * MS);
        let words = [
            "Rank 5 is the straggler",
            "last at 29 of 29",
            "range \"load data\"",
        ];
        let found = assert_leads(&report, Kind::Straggler, STEPS * 23 * MS, &words);
        assert_eq!((found.rank, report.findings.len()), (Some(5), 1));
        assert_eq!(report.steps.as_ref().unwrap().count, STEPS);
        let collective = report
            .kernels
            .iter()
            .find(|k| k.timed.name.starts_with("nccl"));
        assert!(collective.unwrap().fastest.is_none());
        let text = report.display_section(Section::Ranks, WIDE).to_string();
        let row = text
            .lines()
            .find(|line| line.ends_with("  rank 5"))
            .unwrap();
        assert!(row.split_whitespace().take(2).eq(["29", "29"]), "{text}");
    }
}

#[test]
fn a_straggler_with_a_slow_gpu_has_its_kernel_named() {
    for setting in settings() {
        let with_slow_kernel = |slow_ns: u64| {
            job(setting, 2, |p, rank| {
                p.launch("norm", MS);
                p.launch("gemm", if rank == 1 { slow_ns } else { 10 * MS });
            })
        };
        assert!(with_slow_kernel(10 * MS).findings.is_empty());
        let words = ["Rank 1", "in the kernel gemm"];
        assert_leads(
            &with_slow_kernel(30 * MS),
            Kind::Straggler,
            STEPS * 20 * MS,
            &words,
        );
    }
}

#[test]
fn ranks_that_are_equally_late_are_named_together() {
    for setting in settings() {
        let report = job(setting, 4, |p, rank| {
            p.decode(4, if rank >= 2 { 2 * MS } else { MS });
        });
        let words = ["Ranks 2 and 3 are the stragglers", "last at 29 of 29"];
        let found = assert_leads(&report, Kind::Straggler, STEPS * 18 * MS, &words);
        assert!(matches!(found.rank, Some(2 | 3)));
        let last = report
            .ranks
            .iter()
            .map(|r| r.collectives.as_ref().unwrap().last);
        if setting.jitter == 0.0 {
            assert_eq!(Vec::from_iter(last), [0, 0, 29, 29]);
        }
    }
}

#[test]
fn a_fault_of_all_ranks_is_one_finding_with_the_cost_of_one() {
    let report = job(Setting::default(), 4, |p, _| {
        p.range("load data", |p| p.work(10 * MS));
        p.decode(4, MS);
    });
    assert_leads(
        &report,
        Kind::HostElsewhere,
        STEPS * 10 * MS,
        &["and 3 more"],
    );
    assert_eq!(report.findings.len(), 1);
}

#[test]
fn collectives_are_not_matched_if_a_rank_lost_records() {
    let report = job(Setting::default(), 2, |p, rank| {
        p.launch("gemm", 10 * MS * u64::from(rank + 1));
        p.trace.lost(rank.into());
    });
    assert!(report.findings.is_empty());
    assert!(report.not_judged[0].contains("collectives cannot be matched"));
}

#[test]
fn in_a_window_collectives_are_matched_by_their_ends_and_the_finding_names_the_window() {
    let folder = tempfile::tempdir().unwrap();
    for rank in 0..2 {
        let mut builder = made(folder.path(), 1 + rank, Some(rank));
        builder.kernel(&make!(Kernel {
            id: 9,
            name: "ncclDevKernel_AllReduce".into()
        }));
        // The steps differ in length, so that calls which are matched wrongly give another lateness.
        let mut now = MS;
        for step in 0..100 {
            let (early, late) = (now + MS, now + (9 + step % 7) * MS);
            let arrival = [early, late][rank as usize];
            builder.dispatch(&dispatch(1, A, [now, now, arrival]));
            builder.dispatch(&dispatch(1, 9, [now + 1, arrival, late + MS]));
            now = late + MS;
        }
        exit(builder);
    }
    // The window ends while one rank waits in a collective that the other has not reached.
    let mut set = TraceSet::open([folder.path()]).unwrap();
    aqltap_report::window::narrow(&mut set, |_| Ok::<_, ()>(200 * MS..=1005 * MS)).unwrap();
    let report = summarize(&set, Naming::default());
    let finding = &report.findings[0];
    assert_eq!((finding.kind, finding.rank), (Kind::Straggler, Some(1)));
    assert!(finding.text.contains("--from 0.2s --to 1.005s"));
    assert_eq!(report.ranks[1].collectives.as_ref().unwrap().waited_ns, 0);
}
