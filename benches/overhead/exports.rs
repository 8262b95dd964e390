//! The section that measures `report` and `export` on long traces.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{fs, mem};

use aqltap_testbed::python_env;
use aqltap_trace::model::{Definitions, Dispatch};
use aqltap_trace::read::{TraceSet, Visitor};

use crate::bench::{Bench, DEFAULT, load};
use crate::figures::{median, number};

const FORMATS: [&str; 7] = [
    "csv", "json", "rocprof", "pftrace", "chrome", "rocpd", "parquet",
];

/// A Python script that has DuckDB compute the table of kernels which `aqltap report` prints, from
/// aqltap's CSV export. It prints the seconds that the query took, without Python's start-up.
const DUCKDB: &str = "
import duckdb, sys, time
duckdb.execute('SET enable_progress_bar = false')
began = time.perf_counter()
duckdb.execute('''
    SELECT Kernel_Name, count(*), sum(ns), avg(ns), approx_quantile(ns, [0.5, 0.99]),
        sum(ns) / sum(sum(ns)) OVER ()
    FROM (SELECT Kernel_Name, End_Timestamp - Start_Timestamp AS ns FROM read_csv($1))
    GROUP BY 1 ORDER BY 3 DESC''', [sys.argv[1]]).fetchall()
print(time.perf_counter() - began)
";

struct Cost {
    seconds: f64,
    mib: f64,
}

fn aqltap(args: &[&OsStr]) -> Cost {
    let began = Instant::now();
    let mut command = Command::new(env!("CARGO_BIN_EXE_aqltap"));
    let child = command.args(args).stdout(Stdio::null()).spawn();
    let (pid, mut status) = (child.expect("aqltap starts").id() as libc::pid_t, 0);
    // SAFETY: all zero is a valid `rusage`, and the call writes only to it and to `status`.
    let usage = unsafe {
        let mut usage: libc::rusage = mem::zeroed();
        assert_eq!(libc::wait4(pid, &mut status, 0, &mut usage), pid);
        usage
    };
    assert_eq!(status, 0, "aqltap {args:?} failed");
    Cost {
        seconds: began.elapsed().as_secs_f64(),
        mib: usage.ru_maxrss as f64 / 1024.0,
    }
}

fn duckdb_seconds(csv: &Path) -> f64 {
    let mut python = Command::new(python_env().join("bin/python"));
    let output = python
        .args(["-c", DUCKDB])
        .arg(csv)
        .stderr(Stdio::inherit())
        .output();
    let seconds = String::from_utf8(output.expect("python starts").stdout).expect("it is text");
    seconds.trim().parse().expect("DuckDB answers")
}

/// The time that `report` took for its tables alone, before it had findings and steps, over that of
/// only reading the trace.
const TABLES_ALONE: f64 = 1.75;

/// The time that `report` of the first release takes, over that of only reading the same trace. It lets
/// each export be compared with something that is timed beside it.
const FIRST_REPORT: f64 = 2.5;
/// How many times as long as that `report` each of these exports may take.
const EXPORT_TARGETS: [(&str, f64); 4] = [
    ("csv", 3.0),
    ("parquet", 3.0),
    ("pftrace", 5.0),
    ("chrome", 5.0),
];

/// How long it takes to decode a folder's trace and add up its kernels' times.
fn reading_seconds(folder: &Path) -> f64 {
    struct Sum(u64);
    impl Visitor for Sum {
        fn dispatch(&mut self, _: &Definitions, dispatch: &Dispatch) {
            self.0 += dispatch.duration_ns();
        }
    }
    let (began, mut sum) = (Instant::now(), Sum(0));
    for trace in TraceSet::open([folder]).expect("there is a folder").traces {
        trace.read(&mut sum).expect("the trace is readable");
    }
    assert!(sum.0 > 0);
    began.elapsed().as_secs_f64()
}

pub fn exports(bench: &Bench) {
    let runs = [1_000_000, 10_000_000]
        .map(|count| DEFAULT.run(&load("flat_out", bench.sized(count)).env("LOAD_VARIED", "1")));
    let traces = runs.each_ref().map(|run| run.trace_dir());
    let out = runs[1].dir().join("exported");
    let run = |command: &str, trace: &Path| {
        let _ = fs::remove_dir_all(&out);
        let export = ["export", "--format", command, "-d"].map(OsStr::new);
        match command {
            "report" | "explain" => aqltap(&[command.as_ref(), trace.as_ref()]),
            "diff" => aqltap(&[command.as_ref(), trace.as_ref(), trace.as_ref()]),
            "html" => aqltap(&[
                "report".as_ref(),
                trace.as_ref(),
                "--html".as_ref(),
                out.join("page.html").as_ref(),
            ]),
            _ => aqltap(&[&export[..], &[out.as_ref(), trace.as_ref()]].concat()),
        }
    };

    // The exports write gigabytes, so this section runs at most three rounds.
    let rounds = bench.rounds.min(3);
    println!(
        "\n  {:10}{:>12}{:>12}{:>10}",
        "", "1 M, s", "10 M, s", "MiB"
    );
    let (mut worst_mib, mut worst_growth, mut report_mib) = (0.0f64, 0.0f64, 0.0);
    for command in ["report", "explain", "diff", "html"]
        .into_iter()
        .chain(FORMATS)
    {
        let costs = (0..rounds).map(|_| traces.each_ref().map(|trace| run(command, trace)));
        let costs: Vec<_> = costs.collect();
        let [short, long] =
            [0, 1].map(|n| median(&Vec::from_iter(costs.iter().map(|c| c[n].seconds))));
        let mib = costs.iter().map(|c| c[1].mib).fold(0.0, f64::max);
        println!(
            "  {command:10}{:>12}{:>12}{:>10}",
            number(short),
            number(long),
            number(mib)
        );
        if command == "report" {
            report_mib = mib;
        }
        (worst_mib, worst_growth) = (worst_mib.max(mib), worst_growth.max(long / short));
    }

    run("html", &traces[1]);
    let page = fs::metadata(out.join("page.html")).expect("the page was written");
    bench.target(
        "MB of the HTML page for the long trace",
        page.len() as f64 / 1e6,
        10.0,
    );

    run("csv", &traces[1]);
    let report = || aqltap(&["report".as_ref(), traces[1].as_ref()]).seconds;
    let csv = out.join("aqltap_kernel_trace.csv");
    let (ours, theirs): (Vec<_>, Vec<_>) = (0..rounds)
        .map(|_| (report(), duckdb_seconds(&csv)))
        .unzip();
    let (ours, theirs) = (median(&ours), median(&theirs));
    println!(
        "\n  report {} s, DuckDB on the CSV {} s",
        number(ours),
        number(theirs)
    );
    bench.target("report's time over DuckDB's", ours / theirs, 1.0);
    let (ours, reading): (Vec<_>, Vec<_>) = (0..rounds)
        .map(|_| (report(), reading_seconds(&traces[1])))
        .unzip();
    bench.target(
        "report's time over that of only reading the trace",
        median(&ours) / median(&reading),
        2.0 * TABLES_ALONE,
    );
    for (format, at_most) in EXPORT_TARGETS {
        let ratios = (0..rounds).map(|_| {
            let first_report = FIRST_REPORT * reading_seconds(&traces[1]);
            run(format, &traces[1]).seconds / first_report
        });
        let what = format!("{format}'s time over that of the first release's report");
        bench.target(&what, median(&Vec::from_iter(ratios)), at_most);
    }
    bench.target("MiB of report", report_mib, 100.0);
    bench.target("MiB of the largest command", worst_mib, 256.0);
    bench.target(
        "time on 10 million over time on 1 million, at worst",
        worst_growth,
        12.0,
    );
}
