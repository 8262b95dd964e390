//! Reads exports back with pandas, DuckDB, sqlite3 and Perfetto's trace processor.

use std::path::Path;

use aqltap_testbed::{python_env, repository};
use serde_json::Value;

use crate::support::BED;

pub const ALL_FORMATS: &str = "csv,json,rocprof,pftrace,chrome,rocpd,parquet";

/// A question for `query.py`: the name of the reader to use, the path of an exported file within
/// the output folder, and the query to run on it.
pub type Query<'a> = (&'a str, &'a str, &'a str);

/// Runs the queries on the files in `folder`, and returns each query's rows as a JSON array.
#[track_caller]
pub fn query(folder: &Path, queries: &[Query<'_>]) -> Vec<Value> {
    let mut run = BED.run(python_env().join("bin/python")).without_gpu();
    run = run.arg(repository().join("tests/readers/query.py"));
    for (reader, file, query) in queries {
        run = run.arg(reader).arg(folder.join(file)).arg(query);
    }
    serde_json::from_str(&run.success().stdout).expect("the readers print JSON")
}

/// A record's name, start time and duration, with the times in nanoseconds.
pub type Span = (String, u64, u64);

#[track_caller]
pub fn spans(rows: Value) -> Vec<Span> {
    let mut spans: Vec<Span> = serde_json::from_value(rows).expect("the rows are spans");
    spans.sort_by(|a, b| (a.1, a.2, &a.0).cmp(&(b.1, b.2, &b.0)));
    spans
}

const JSON_KERNELS: &str = r#"
    WITH tool AS (SELECT "rocprofiler-sdk-tool"[1] AS t FROM read_json($1)),
    dispatches AS (SELECT unnest(t.buffer_records.kernel_dispatch) AS d FROM tool),
    symbols AS (SELECT unnest(t.kernel_symbols) AS s FROM tool)
    SELECT s.formatted_kernel_name, d.start_timestamp, d.end_timestamp - d.start_timestamp
    FROM dispatches JOIN symbols ON s.kernel_id = d.dispatch_info.kernel_id"#;
const SLICES: &str = "SELECT name, ts, dur FROM slice WHERE category GLOB 'kernel*'";

/// For each export format, the query that returns every kernel's name, start time and duration. The
/// files must have been exported with `-o t`.
#[rustfmt::skip]
pub const KERNELS: [Query<'static>; 7] = [
    ("duckdb", "t_kernel_trace.csv",
        "SELECT Kernel_Name, Start_Timestamp, End_Timestamp - Start_Timestamp FROM read_csv($1)"),
    ("pandas", "t_results.csv", "KernelName,BeginNs,DurationNs"),
    ("duckdb", "t_results.json", JSON_KERNELS),
    ("perfetto", "t_results.pftrace", SLICES),
    ("perfetto", "t_chrome.json", SLICES),
    ("sqlite", "t_results.db", "SELECT name, start, duration FROM kernels"),
    ("duckdb", "t_kernels/*/*.parquet", "SELECT name, start, duration FROM read_parquet($1)"),
];

/// Reads the kernels back from every export format in `folder`, and also runs the queries in
/// `more`. Returns the kernels of each file, and the rows of each further query.
#[track_caller]
pub fn kernels(folder: &Path, more: &[Query<'_>]) -> (Vec<(&'static str, Vec<Span>)>, Vec<Value>) {
    let mut answers = query(folder, &[&KERNELS, more].concat());
    let more = answers.split_off(KERNELS.len());
    let by_file = KERNELS.iter().zip(answers).map(|(&(_, file, _), rows)| {
        let mut spans = spans(rows);
        if file == "t_results.csv" {
            for (name, ..) in &mut spans {
                let bare = name
                    .strip_suffix(" [clone .kd]")
                    .or(name.strip_suffix(".kd"));
                *name = bare.expect("rocprof names the descriptor").to_owned();
            }
        }
        (file, spans)
    });
    (by_file.collect(), more)
}
