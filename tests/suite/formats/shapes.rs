//! Exports encode once what many dispatches share. These tests check that each dispatch keeps its own values.

use aqltap_trace::model::{Dispatch, Hip};
use serde_json::json;

use super::readers::query;
use super::synthetic::{SyntheticTrace, export, process};

#[test]
fn dispatches_that_differ_in_one_thing_are_told_apart() {
    let changes: [fn(&mut Dispatch); 11] = [
        |_| {},
        |d| d.queue = 2,
        |d| d.thread += 1,
        |d| d.stream = 1,
        |d| d.stream = Hip::UNKNOWN_STREAM,
        |d| d.lds = 512,
        |d| d.scratch = 16,
        |d| d.workgroup[0] = 32,
        |d| d.workgroup[1] = 2,
        |d| d.workgroup[2] = 2,
        |d| d.grid[1] = 2,
    ];
    let folder = tempfile::tempdir().unwrap();
    let mut trace = SyntheticTrace::new(folder.path(), &process("node", 10, None), &[1, 2]);
    let mut expected = Vec::new();
    for (start, change) in (100..).step_by(100).zip(changes.repeat(2)) {
        trace.ran_with("k", start, start + 50, |d| {
            change(d);
            let stream = (d.stream != Hip::UNKNOWN_STREAM).then_some(d.stream);
            let [workgroup, grid] =
                [d.workgroup.map(u32::from), d.grid].map(|[x, y, z]| format!("{x}x{y}x{z}"));
            expected.push(json!([
                d.queue, d.thread, stream, d.scratch, workgroup, grid, d.lds
            ]));
        });
    }
    trace.exit();
    export(folder.path(), &["-f", "csv,parquet,pftrace,chrome"]);

    let parquet = "SELECT queue_id, tid, stream_id, scratch_size, \
        concat_ws('x', workgroup_x, workgroup_y, workgroup_z), concat_ws('x', grid_x, grid_y, grid_z), \
        lds_size FROM read_parquet($1) ORDER BY start";
    let csv = "SELECT Queue_Id, Thread_Id, Stream_Id, Scratch_Size, \
        concat_ws('x', Workgroup_Size_X, Workgroup_Size_Y, Workgroup_Size_Z), \
        concat_ws('x', Grid_Size_X, Grid_Size_Y, Grid_Size_Z) FROM read_csv($1)";
    let slices = |prefix| {
        let keys = "queue tid stream_ID Scratch_Size workgroup grid LDS_Block_Size".split(' ');
        let values = keys.map(|key| format!("extract_arg(arg_set_id, '{prefix}.{key}')"));
        let values = Vec::from_iter(values).join(", ");
        format!("SELECT {values} FROM slice WHERE name = 'k' ORDER BY ts")
    };
    let answers = query(
        folder.path(),
        &[
            ("duckdb", "t_kernels/*/*.parquet", parquet),
            ("perfetto", "t_results.pftrace", &slices("debug")),
            ("perfetto", "t_chrome.json", &slices("args")),
            ("duckdb", "t_kernel_trace.csv", csv),
        ],
    );
    for answer in &answers[..3] {
        assert_eq!(*answer, json!(expected));
    }
    // The LDS in a CSV file is the kernel's, and not the dispatch's.
    (expected.iter_mut()).for_each(|row| _ = row.as_array_mut().unwrap().pop());
    assert_eq!(answers[3], json!(expected));
}

#[test]
fn parquet_keeps_long_runs_nulls_and_many_values_over_row_groups() {
    const ROWS: u64 = (1 << 17) + 1003;
    let folder = tempfile::tempdir().unwrap();
    let mut trace = SyntheticTrace::plain(folder.path());
    for id in 1..=ROWS {
        trace.ran_with(
            ["a", "b", "c"][id as usize % 3],
            10 * id,
            10 * id + 5,
            |d| {
                (d.lds, d.scratch, d.grid[0]) = (id as u32 / 2000, id as u32 % 300 / 30, id as u32);
                if id % 7 == 0 || id / 1000 == 5 {
                    d.stream = Hip::UNKNOWN_STREAM;
                }
            },
        );
    }
    trace.exit();
    export(folder.path(), &["-f", "parquet"]);

    let right = "SELECT count(*) FROM (SELECT *, dispatch_id AS id FROM read_parquet($1)) \
        WHERE name = chr(97 + id::int % 3) AND lds_size = id // 2000 AND scratch_size = id % 300 // 30 \
        AND grid_x = id AND (stream_id IS NULL) = (id % 7 = 0 OR id // 1000 = 5)";
    let bounds = "SELECT stats_min_value::int, stats_max_value::int FROM parquet_metadata($1) \
        WHERE path_in_schema = 'lds_size' ORDER BY row_group_id";
    let queries = [right, bounds].map(|sql| ("duckdb", "t_kernels/*/*.parquet", sql));
    assert_eq!(
        query(folder.path(), &queries),
        [json!([[ROWS]]), json!([[0, 65], [65, 66]])]
    );
}

#[test]
fn pftrace_names_a_kernel_again_after_it_has_forgotten_all_names() {
    let folder = tempfile::tempdir().unwrap();
    let mut trace = SyntheticTrace::plain(folder.path());
    let long = "k".repeat(70_000);
    for n in 1..=250 {
        trace.ran("short", 100 * n, 100 * n + 10);
        trace.ran(format!("{n}{long}"), 100 * n + 20, 100 * n + 30);
    }
    trace.exit();
    export(folder.path(), &["-f", "pftrace"]);

    let slices = "SELECT name, count(*), sum(extract_arg(arg_set_id, 'debug.delta_ns')) FROM slice \
        WHERE length(name) < 10 GROUP BY 1 ORDER BY 1";
    assert_eq!(
        query(folder.path(), &[("perfetto", "t_results.pftrace", slices)]),
        [json!([["launch", 500, null], ["short", 250, 2500]])]
    );
}
