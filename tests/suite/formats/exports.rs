//! Tests of every export format. Each export is read back with another project's reader.

use std::fs;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use aqltap_trace::make;
use aqltap_trace::model::Flags;
use aqltap_trace::model::{Barrier, Call, Direction, Domain, Mark, MemoryCopy, Process, Range};
use serde_json::json;

use super::readers::{ALL_FORMATS, Span, kernels, query, spans};
use super::synthetic::{SyntheticTrace, T0, THREAD, export, process};
use crate::support::BED;

const ARROWS: &str = "SELECT a.name AS source, b.name AS target, count(*) AS arrows FROM flow \
    JOIN slice a ON a.id = slice_out JOIN slice b ON b.id = slice_in GROUP BY 1, 2 ORDER BY 1, 2";
const PROBLEMS: &str = "SELECT name FROM stats WHERE value > 0 AND severity != 'info'";

fn span(name: &str, start: u64, end: u64) -> Span {
    (name.to_owned(), T0 + start, end - start)
}

#[test]
fn every_format_holds_what_the_gpu_ran() {
    let options = ["--stats", "-M", "-o", "t", "-f", ALL_FORMATS];
    let outcome = BED.run("streams.hip").launched(&options).success();
    let log = outcome.gpu_log();
    let mut ran: Vec<_> = log.application_dispatches().collect();
    ran.sort_by_key(|packet| packet.start_ns);
    assert!(ran.len() >= 25);

    let arrows = "SELECT count(*) AS n FROM flow JOIN slice s ON s.id = slice_in \
        WHERE s.category GLOB 'kernel*'";
    let (formats, more) = kernels(
        &outcome.trace_dir(),
        &[
            ("pandas", "t_kernel_stats.csv", "Name,Calls,TotalDurationNs"),
            (
                "sqlite",
                "t_results.db",
                "SELECT name, total_calls, \
                cast(round(total_duration * 1000) AS int) FROM top_kernels",
            ),
            (
                "pandas",
                "t_agent_info.csv",
                "Node_Id,Agent_Type,Wave_Front_Size",
            ),
            ("perfetto", "t_results.pftrace", arrows),
            ("perfetto", "t_chrome.json", arrows),
        ],
    );
    for (file, spans) in &formats {
        assert_eq!(spans.len(), ran.len(), "{file}");
        for truth in &ran {
            let is_it = |(name, start, duration): &Span| {
                *name == truth.name
                    && start.abs_diff(truth.start_ns) <= 1000
                    && duration.abs_diff(truth.end_ns - truth.start_ns) <= 1000
            };
            assert!(spans.iter().any(is_it), "{file} lacks {truth:?}");
        }
        assert_eq!(*spans, formats[0].1, "{file}");
    }
    let stats = spans(more[0].clone());
    assert_eq!(stats, spans(more[1].clone()));
    assert_eq!(stats.iter().map(|row| row.1).sum::<u64>(), ran.len() as u64);
    for (name, calls, total) in stats {
        let own = formats[0].1.iter().filter(|span| span.0 == name);
        assert_eq!(
            (own.clone().count() as u64, own.map(|span| span.2).sum()),
            (calls, total)
        );
    }
    assert_eq!(more[2], json!([[0, "CPU", 0], [1, "GPU", 64]]));
    assert_eq!(more[3..], [json!([[ran.len()]]), json!([[ran.len()]])]);
}

#[test]
fn any_name_comes_through_whole_and_as_text() {
    let long = "k".repeat(70_000);
    let names: [(&[u8], &str); 8] = [
        (b"a,b", "a,b"),
        (
            b"say \"hi\" \\ 'x'); DROP TABLE dispatch;--",
            "say \"hi\" \\ 'x'); DROP TABLE dispatch;--",
        ),
        (b"two\nlines\r\n", "two\nlines\r\n"),
        (b"\x1b[2J\x07", "\x1b[2J\x07"),
        (b"bad\xff\xc3\xa9", "bad\\xffé"),
        (long.as_bytes(), &long),
        (b"_Z3addIDF16_Li2EEvPT_", "void add<_Float16, 2>(_Float16*)"),
        (b"=cmd|'/c calc'!A0", "=cmd|'/c calc'!A0"),
    ];
    let folder = tempfile::tempdir().unwrap();
    let mut synthetic = SyntheticTrace::plain(folder.path());
    let mut expected = Vec::new();
    for (start, (symbol, shown)) in (100..).step_by(100).zip(names) {
        synthetic.ran(symbol, start, start + 50);
        let (at_ns, text) = (T0 + start, symbol.to_vec());
        synthetic.builder.mark(&make!(Mark {
            thread: THREAD,
            at_ns,
            text,
        }));
        expected.push(span(shown, start, start + 50));
    }
    synthetic.exit();
    export(folder.path(), &["-f", ALL_FORMATS]);

    let marks = "SELECT name FROM slice WHERE category = 'marker_api' ORDER BY ts";
    // Perfetto's JSON importer leaves some escapes undecoded, so DuckDB reads the names there.
    let events = |category| {
        format!(
            "SELECT e.name, round(e.ts * 1000)::bigint, round(coalesce(e.dur, 0) * 1000)::bigint \
             FROM (SELECT unnest(traceEvents) AS e FROM read_json($1)) WHERE e.cat = '{category}'"
        )
    };
    let (mut formats, more) = kernels(
        folder.path(),
        &[
            ("pandas", "t_marker_api_trace.csv", "Function"),
            (
                "sqlite",
                "t_results.db",
                "SELECT name FROM regions ORDER BY start",
            ),
            ("perfetto", "t_results.pftrace", marks),
            (
                "duckdb",
                "t_chrome.json",
                &format!("SELECT name FROM ({})", events("marker_api")),
            ),
            ("pandas", "t_kernel_stats.csv", "Name"),
            ("duckdb", "t_chrome.json", &events("kernel")),
        ],
    );
    formats.retain(|(file, _)| *file != "t_chrome.json");
    formats.push(("t_chrome.json", spans(more[5].clone())));
    let mut in_csv = expected.clone();
    in_csv[7].0.insert(0, '\'');
    for (file, spans) in formats {
        let expected = if file.ends_with(".csv") {
            &in_csv
        } else {
            &expected
        };
        assert!(spans == *expected, "{file}: {:.2000}", format!("{spans:?}"));
    }
    let texts = |spans: &[Span]| {
        let mut texts: Vec<_> = spans.iter().map(|span| [span.0.clone()]).collect();
        texts[6][0] = "_Z3addIDF16_Li2EEvPT_".into();
        json!(texts)
    };
    assert!(more[0] == texts(&in_csv));
    assert!(more[1..4].iter().all(|rows| *rows == texts(&expected)));
    let in_stats = more[4].as_array().unwrap();
    assert!(
        in_csv
            .iter()
            .all(|span| in_stats.contains(&json!([span.0])))
    );

    let text = BED.aqltap(["report"]).arg(folder.path()).success().stdout;
    assert!(text.contains(&long) && text.contains(r"\u{1b}[2J"));
    assert!(!text.contains(|c: char| c.is_control() && c != '\n'));
}

#[test]
fn timelines_keep_true_lengths_and_link_launches() {
    let folder = tempfile::tempdir().unwrap();
    let mut synthetic = SyntheticTrace::plain(folder.path());
    let (domain, thread) = (Domain::HIP_RUNTIME, THREAD);
    synthetic.hip_function(1, "hipLaunchKernel");
    synthetic.hip_function(2, "hipMalloc");
    let call = |api, correlation, start, end| {
        make!(Call {
            domain,
            api,
            thread,
            correlation,
            start_ns: T0 + start,
            end_ns: T0 + end,
        })
    };
    let range = |id, text: &str, detached, start, end| {
        make!(Range {
            id,
            thread,
            detached,
            text: text.into(),
            start_ns: T0 + start,
            end_ns: T0 + end,
        })
    };
    synthetic.builder.call(&call(2, 2, 110, 120));
    synthetic.builder.call(&call(1, 1, 100, 200));
    synthetic.builder.range(&range(2, "inner", false, 50, 300));
    synthetic.builder.range(&range(1, "outer", false, 50, 400));
    synthetic.builder.range(&range(3, "first", true, 10, 60));
    synthetic.builder.range(&range(4, "second", true, 30, 90));
    synthetic.ran_with("called", 1000, 2000, |d| {
        (d.correlation, d.submit_ns) = (1, T0 + 150)
    });
    synthetic.ran("touching", 2000, 3000);
    synthetic.ran("inside", 3500, 3600);
    synthetic.ran("overlapping", 2973, 5000);
    synthetic.builder.barrier(&make!(Barrier {
        queue: 1,
        sequence: 9,
        header: 3,
        words: [0xabc, 0, 0, 0, 0],
        flags: Flags::RECORDED,
        submit_ns: T0 + 4000,
        start_ns: T0 + 4000,
        end_ns: T0 + 7000,
    }));
    synthetic.builder.copy(&make!(MemoryCopy {
        id: 1,
        direction: Direction::HostToDevice,
        bytes: 4096,
        destination: 1,
        thread,
        submit_ns: T0 + 500,
        start_ns: T0 + 600,
        end_ns: T0 + 900,
    }));
    synthetic.exit();
    export(
        folder.path(),
        &["-f", "pftrace", "chrome", "rocpd", "csv", "json"],
    );

    let host = [
        span("first", 10, 60),
        span("second", 30, 90),
        span("inner", 50, 300),
        span("outer", 50, 400),
        span("hipLaunchKernel", 100, 200),
        span("hipMalloc", 110, 120),
    ];
    let copy = "MEMORY_COPY_HOST_TO_DEVICE";
    let gpu = [
        span(copy, 600, 900),
        span("called", 1000, 2000),
        span("touching", 2000, 3000),
        span("overlapping", 2973, 5000),
        span("inside", 3500, 3600),
        span("barrier-AND", 4000, 7000),
    ];
    for file in ["t_results.pftrace", "t_chrome.json"] {
        let slices = "SELECT name, ts, dur FROM slice WHERE category != 'launch'";
        let nested = "SELECT name FROM slice WHERE depth > 0 AND category != 'launch'";
        let queries = [slices, ARROWS, nested, PROBLEMS].map(|sql| ("perfetto", file, sql));
        let answers = query(folder.path(), &queries);
        assert_eq!(
            spans(answers[0].clone()),
            [&host[..], &gpu].concat(),
            "{file}"
        );
        let arrows = json!([
            ["hipLaunchKernel", "called", 1],
            ["launch", copy, 1],
            ["launch", "inside", 1],
            ["launch", "overlapping", 1],
            ["launch", "touching", 1],
        ]);
        assert_eq!(
            answers[1..],
            [arrows, json!([["hipMalloc"]]), json!([])],
            "{file}"
        );
    }

    let json_calls = r#"SELECT t.strings.buffer_records[c.kind + 1].operations[c.operation + 1]
        FROM (SELECT t, unnest(t.buffer_records.hip_api) AS c
        FROM (SELECT "rocprofiler-sdk-tool"[1] AS t FROM read_json($1)))"#;
    let answers = query(
        folder.path(),
        &[
            (
                "sqlite",
                "t_results.db",
                "SELECT name, start, duration FROM regions",
            ),
            (
                "sqlite",
                "t_results.db",
                "SELECT name, size, duration FROM memory_copies",
            ),
            (
                "sqlite",
                "t_results.db",
                "SELECT k.name, r.name FROM kernels k \
                JOIN regions r USING (stack_id) WHERE stack_id != 0",
            ),
            (
                "sqlite",
                "t_results.db",
                "SELECT name, total_duration FROM top LIMIT 1",
            ),
            (
                "pandas",
                "t_hip_api_trace.csv",
                "Domain,Function,Thread_Id,Correlation_Id",
            ),
            (
                "pandas",
                "t_memory_copy_trace.csv",
                "Direction,Source_Agent_Id,Destination_Agent_Id",
            ),
            ("pandas", "t_domain_stats.csv", "Name,Calls,TotalDurationNs"),
            ("duckdb", "t_results.json", json_calls),
        ],
    );
    assert_eq!(spans(answers[0].clone()), host);
    let hip = "HIP_RUNTIME_API";
    let expected = [
        json!([[copy, 4096, 300]]),
        json!([["called", "hipLaunchKernel"]]),
        json!([["overlapping", 2.027]]),
        json!([
            [hip, "hipMalloc", THREAD, 2],
            [hip, "hipLaunchKernel", THREAD, 1]
        ]),
        json!([[copy, "Agent 0", "Agent 1"]]),
        json!([
            ["KERNEL_DISPATCH", 4, 4127],
            ["MARKER_API", 4, 710],
            ["MEMORY_COPY", 1, 300],
            ["HIP_API", 2, 110],
        ]),
        json!([["hipMalloc"], ["hipLaunchKernel"]]),
    ];
    assert_eq!(answers[1..], expected);
}

#[test]
fn hosts_line_up_and_their_ids_stay_apart() {
    let folder = tempfile::tempdir().unwrap();
    // Two processes have the same pid and the same time since boot, but the second is on a host
    // that booted 5 µs later.
    let early = process("a", 10, Some(0));
    let late = make!(Process {
        start_unix_ns: early.start_unix_ns + 5000,
        ..process("b", 10, Some(1))
    });
    for (process, name) in [(early, "early"), (late, "late")] {
        let mut synthetic = SyntheticTrace::new(folder.path(), &process, &[1]);
        synthetic.ran(name, 100, 200);
        synthetic.exit();
    }
    export(folder.path(), &["-f", ALL_FORMATS]);
    let processes = "SELECT count(DISTINCT upid) AS n FROM slice \
        JOIN process_track t ON t.id = track_id WHERE category GLOB 'kernel*'";
    let (formats, more) = kernels(
        folder.path(),
        &[
            (
                "pandas",
                "t_kernel_trace.csv",
                "Agent_Id,Queue_Id,Dispatch_Id,Kernel_Id",
            ),
            (
                "duckdb",
                "t_kernels/*/*.parquet",
                "SELECT rank, hostname FROM read_parquet($1, hive_partitioning = 1) ORDER BY 1",
            ),
            ("perfetto", "t_results.pftrace", processes),
            (
                "duckdb",
                "t_kernels/*/*.parquet",
                "SELECT column_name FROM (DESCRIBE FROM read_parquet($1, hive_partitioning = 1)) ORDER BY 1",
            ),
            (
                "sqlite",
                "t_results.db",
                "SELECT name FROM pragma_table_info('kernels') ORDER BY 1",
            ),
        ],
    );
    for (file, spans) in formats {
        assert_eq!(
            spans,
            [span("early", 100, 200), span("late", 5100, 5200)],
            "{file}"
        );
    }
    assert_eq!(more[0], json!([["Agent 1", 1, 1, 1], ["Agent 3", 2, 2, 2]]));
    assert_eq!(more[1..3], [json!([[0, "a"], [1, "b"]]), json!([[2]])]);
    let [in_parquet, in_sqlite] = [3, 4].map(|n| more[n].as_array().unwrap());
    assert_eq!(in_parquet.len(), 35);
    assert!(in_parquet.iter().all(|column| in_sqlite.contains(column)));

    export(&folder.path().join("a-10.aqltap"), &["-f", "parquet"]);
    assert!(
        !folder
            .path()
            .join("t_kernels/rank=1/kernels.parquet")
            .exists()
    );
}

#[test]
fn csv_is_laid_out_as_rocprofv3_lays_it_out() {
    let folder = tempfile::tempdir().unwrap();
    let mut synthetic = SyntheticTrace::plain(folder.path());
    synthetic.ran("_Z1kf", 100, 200);
    synthetic.ran("_Z1kf", 200, 500);
    synthetic.ran_with("_Z1kf", 900, 800, |d| d.flags |= Flags::SKEWED);
    synthetic.exit();
    export(folder.path(), &["-f", "csv"]);
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();

    let trace = read("t_kernel_trace.csv");
    let lines: Vec<_> = trace.lines().collect();
    assert_eq!(
        lines[0].replace('"', ""),
        "Kind,Agent_Id,Queue_Id,Stream_Id,Thread_Id,Dispatch_Id,Kernel_Id,Kernel_Name,\
         Correlation_Id,Start_Timestamp,End_Timestamp,LDS_Block_Size,Scratch_Size,VGPR_Count,\
         Accum_VGPR_Count,SGPR_Count,Workgroup_Size_X,Workgroup_Size_Y,Workgroup_Size_Z,\
         Grid_Size_X,Grid_Size_Y,Grid_Size_Z"
    );
    assert_eq!(
        lines[1],
        r#""KERNEL_DISPATCH","Agent 1",1,0,77,1,1,"k(float)",0,1000000000100,1000000000200,0,0,0,0,0,64,1,1,64,1,1"#
    );
    assert_eq!(lines.len(), 4, "a suspect dispatch keeps its row");
    assert_eq!(
        read("t_kernel_stats.csv"),
        "\"Name\",\"Calls\",\"TotalDurationNs\",\"AverageNs\",\"Percentage\",\"MinNs\",\"MaxNs\",\"StdDev\"\n\
         \"k(float)\",2,400,200.000000,100.00,100,300,141.421356\n"
    );
    assert!(
        read("t_agent_info.csv")
            .lines()
            .all(|line| line.split(',').count() == 53)
    );
    assert!(!folder.path().join("t_hip_api_trace.csv").exists());
}

#[test]
fn an_untimed_dispatch_is_exported_as_a_call_that_changes_no_time() {
    let folder = tempfile::tempdir().unwrap();
    let mut synthetic = SyntheticTrace::plain(folder.path());
    synthetic.ran("mixed", 100, 200);
    for name in ["mixed", "never"] {
        synthetic.ran_with(name, 151, 0, |d| {
            d.flags |= Flags::BORROWED | Flags::SHARED;
            (d.start_ns, d.end_ns) = (0, 0);
        });
    }
    synthetic.ran("mixed", 200, 500);
    synthetic.exit();
    export(folder.path(), &["-f", ALL_FORMATS]);

    let figures = "SELECT count(*), avg(duration), min(start), max(suspect) FROM";
    let [sqlite, parquet] = ["kernels", "read_parquet($1)"].map(|from| format!("{figures} {from}"));
    let slices =
        "SELECT count(*), sum(dur) / 2.0, min(ts), 0 FROM slice WHERE category GLOB 'kernel*'";
    let top = "SELECT name, total_calls, average FROM top";
    let stats = "SELECT Name, Calls, AverageNs FROM read_csv($1)";
    let answers = query(
        folder.path(),
        &[
            ("sqlite", "t_results.db", &sqlite),
            ("duckdb", "t_kernels/*/*.parquet", &parquet),
            ("perfetto", "t_results.pftrace", slices),
            ("perfetto", "t_chrome.json", slices),
            ("sqlite", "t_results.db", top),
            ("duckdb", "t_kernel_stats.csv", stats),
            ("duckdb", "t_results.stats.csv", stats),
        ],
    );
    for answer in &answers[..4] {
        assert_eq!(*answer, json!([[4, 200.0, T0 + 100, 0]]));
    }
    assert_eq!(answers[4], json!([["mixed", 3, 0.2], ["never", 1, null]]));
    assert_eq!(answers[5], json!([["mixed", 3, 200.0], ["never", 1, 0.0]]));
    assert_eq!(
        answers[6],
        json!([["mixed.kd", 3, 200], ["never.kd", 1, 0]])
    );
}

#[test]
fn a_window_keeps_what_touches_it() {
    let folder = tempfile::tempdir().unwrap();
    let mut synthetic = SyntheticTrace::plain(folder.path());
    for (name, start) in [
        ("before", 500),
        ("into", 1900),
        ("out", 2900),
        ("after", 3001),
    ] {
        synthetic.ran(name, start, start + 200);
    }
    synthetic.exit();
    let timestamp = (T0 + 3000).to_string();
    for to in ["0.003ms", &timestamp] {
        export(folder.path(), &["-f", "csv", "--from", "2us", "--to", to]);
        let stats = fs::read_to_string(folder.path().join("t_kernel_stats.csv")).unwrap();
        let names: Vec<_> = stats
            .lines()
            .filter_map(|line| line.split('"').nth(1))
            .collect();
        assert_eq!(names, ["Name", "into", "out"]);
    }
    let empty = export(folder.path(), &["-f", "csv", "--to", "2"]);
    assert!(empty.stderr.contains("the window holds no dispatch"));
    assert!(
        !folder.path().join("t_kernel_trace.csv").exists(),
        "an old file stands for the new"
    );
}

/// Returns the path and the contents of each file below `folder`, sorted by path.
fn contents(folder: &Path) -> Vec<(std::path::PathBuf, Vec<u8>)> {
    let mut files = Vec::new();
    for path in fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        match fs::read(&path) {
            Ok(bytes) => files.push((path, bytes)),
            Err(_) => files.extend(contents(&path)),
        }
    }
    files.sort();
    files
}

#[test]
fn a_failed_or_interrupted_export_changes_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let mut synthetic = SyntheticTrace::plain(folder.path());
    (1..50_000).for_each(|n| synthetic.ran("k", n * 10, n * 10 + n % 7));
    synthetic.exit();
    fs::write(
        folder.path().join("t_kernel_trace.csv"),
        "an earlier export",
    )
    .unwrap();
    let before = contents(folder.path());
    let export = |formats| {
        BED.aqltap(["export", "-o", "t"])
            .arg(folder.path())
            .args(["-f", formats])
    };

    for format in ALL_FORMATS.split(',') {
        let small_disk = ["sh", "-c", "ulimit -f 8; exec \"$@\"", "sh"];
        let failed = export(format).under(small_disk).output();
        assert_eq!(failed.status.code(), Some(1), "{format}: {failed}");
        assert!(failed.stderr.contains("cannot write"), "{failed}");
        assert!(contents(folder.path()) == before, "{format}");
    }

    // One output is a pipe that nobody reads, so the export cannot finish before the signal comes.
    let pipe = folder.path().join("t_chrome.json");
    BED.run("mkfifo").arg(&pipe).without_gpu().success();
    let running = export(ALL_FORMATS).spawn();
    running.wait_until("its first file", || {
        fs::read_dir(&folder).unwrap().count() > 5
    });
    running.signal(libc::SIGTERM);
    assert_eq!(running.wait().status.signal(), Some(libc::SIGTERM));
    fs::remove_file(pipe).unwrap();
    assert!(contents(folder.path()) == before);
}

#[test]
fn a_pipe_that_is_not_read_cannot_keep_an_export_from_being_interrupted() {
    let [folder, staged] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let mut synthetic = SyntheticTrace::plain(folder.path());
    // This many dispatches make a CSV file that is larger than a pipe's buffer, so writing it
    // blocks.
    (1..20_000).for_each(|n| synthetic.ran("k", n * 10, n * 10 + 5));
    synthetic.exit();
    let pipe = folder.path().join("t_kernel_trace.csv");
    BED.run("mkfifo").arg(&pipe).without_gpu().success();
    let count = |folder: &Path| fs::read_dir(folder).unwrap().count();

    for has_reader in [false, true] {
        let mut open = fs::File::options();
        open.read(true).custom_flags(libc::O_NONBLOCK);
        let mut reader = has_reader.then(|| open.open(&pipe).unwrap());
        let export = BED.aqltap(["export", "-o", "t"]).arg(folder.path());
        // Restore SIGINT's default action for the export. If the tests run as a shell's background
        // job, they inherit that signal as ignored.
        let export = export.under(["env", "--default-signal=INT"]);
        let running = export.arg("-fcsv").env("TMPDIR", staged.path()).spawn();
        running.wait_until("the wait for the pipe", || match &mut reader {
            Some(reader) => matches!(reader.read(&mut [0]), Ok(1)),
            None => holds_a_deleted_file(running.pid(), staged.path()),
        });
        running.signal(libc::SIGINT);
        assert_eq!(running.wait().status.signal(), Some(libc::SIGINT));
        assert_eq!([folder.path(), staged.path()].map(count), [2, 0]);
    }
}

/// Whether the process has a deleted temporary file from `folder` open. An export that goes to a
/// pipe is staged in such a file, which is deleted just before the pipe is opened, so this shows
/// that the export has reached the pipe.
fn holds_a_deleted_file(pid: u32, folder: &Path) -> bool {
    let open = fs::read_dir(format!("/proc/{pid}/fd")).unwrap().flatten();
    open.filter_map(|entry| fs::read_link(entry.path()).ok())
        .any(|file| file.starts_with(folder) && file.to_string_lossy().ends_with(".part (deleted)"))
}

#[test]
fn only_a_terminal_gets_a_progress_bar() {
    let folder = tempfile::tempdir().unwrap();
    let mut synthetic = SyntheticTrace::plain(folder.path());
    synthetic.ran("k", 10, 20);
    synthetic.exit();
    assert_eq!(export(folder.path(), &["-f", "csv"]).stderr, "");
    let command = format!("{} export {} -f csv", BED.aqltap, folder.path().display());
    let terminal = BED.run("script").args(["-qec", &command, "/dev/null"]);
    let shown = terminal
        .env("TERM", "xterm")
        .env_remove("NO_COLOR")
        .without_gpu()
        .success();
    assert!(shown.stdout.contains("exporting"));
}
