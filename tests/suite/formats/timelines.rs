//! Tests of the tracks and the details in timelines, and of streams that were not recorded.

use serde_json::{Value, json};

use super::hip_job;
use super::readers::query;
use super::synthetic::T0;

/// Each timeline, and what Perfetto puts before the key of a detail in it.
const FILES: [(&str, &str); 2] = [("t_results.pftrace", "debug"), ("t_chrome.json", "args")];

#[test]
fn slices_have_rocprofv3s_details() {
    let folder = hip_job::exported(&["-f", "pftrace", "chrome"]);
    let kernel = json!({
        "begin_ns": T0 + 1000, "end_ns": T0 + 1100, "delta_ns": 100, "agent": "Agent-1",
        "agent_type": "GPU", "kernel_id": 7, "stream_ID": 2, "queue": 1, "tid": 77,
        "grid_size": 256, "workgroup_size": 64, "VGPR_Count": 56, "grid": "128x2x1",
    });
    let copy = json!({
        "begin_ns": T0 + 4000, "delta_ns": 50, "copy_bytes": 4096, "src_agent": 0, "dst_agent": 1,
        "stream_ID": 2, "operation": 2,
    });
    let call = json!({"begin_ns": T0 + 100, "delta_ns": 100, "kind": 5, "operation": 214});
    for ((file, prefix), kernels) in FILES.into_iter().zip(["kernel_dispatch", "kernel"]) {
        let slices = [
            (kernels, 1, &kernel),
            ("memory_copy", 3, &copy),
            ("hip_api", 1, &call),
        ];
        let selects = slices.map(|(category, correlation, details)| {
            let of = |key: &str| format!("extract_arg(arg_set_id, '{prefix}.{key}')");
            let keys = details.as_object().unwrap().keys();
            let values = Vec::from_iter(keys.map(|key| format!("{} AS \"{key}\"", of(key))));
            format!(
                "SELECT {} FROM slice WHERE category = '{category}' AND {} = {correlation} \
                 ORDER BY ts LIMIT 1",
                values.join(", "),
                of("corr_id")
            )
        });
        let queries = selects.each_ref().map(|sql| ("perfetto", file, &**sql));
        let expected = slices.map(|(.., details)| {
            json!([Value::from_iter(
                details.as_object().unwrap().values().cloned()
            )])
        });
        assert_eq!(query(folder.path(), &queries), expected, "{file}");
    }
}

#[test]
fn each_known_stream_has_a_track_unless_queues_are_asked_for() {
    let by_stream = [
        "GPU 0 stream 2",
        "GPU 0 stream 0",
        "GPU 0 queue 1",
        "GPU 0 stream 2 copies",
        "GPU 0 copies",
    ];
    let (queue, copies) = ("GPU 0 queue 1", "GPU 0 copies");
    let by_queue = [queue, queue, queue, copies, copies];
    for (flag, tracks) in [(&[][..], by_stream), (&["--group-by-queue"], by_queue)] {
        let folder = hip_job::exported(&[&["-f", "pftrace", "chrome"], flag].concat());
        let selects = FILES.map(|(_, prefix)| {
            format!(
                "SELECT coalesce(thread.name, track.name) AS name FROM slice \
                 JOIN track ON track.id = track_id \
                 LEFT JOIN thread_track t ON t.id = track_id LEFT JOIN thread USING (utid) \
                 LEFT JOIN process_track p ON p.id = track_id \
                 JOIN process ON process.upid = coalesce(thread.upid, p.upid) \
                 WHERE process.pid = 10 \
                 AND extract_arg(slice.arg_set_id, '{prefix}.kind') IN (10, 11) \
                 ORDER BY ts"
            )
        });
        let queries = [0, 1].map(|n| ("perfetto", FILES[n].0, &*selects[n]));
        let expected = json!(tracks.map(|track| [track]));
        assert_eq!(query(folder.path(), &queries), [expected.clone(), expected]);
    }
}

#[test]
fn no_format_has_a_number_for_a_stream_that_was_not_recorded() {
    let folder = hip_job::exported(&["-f", "csv,json,rocpd,parquet,pftrace,chrome"]);
    let csv = "SELECT Stream_Id FROM read_csv($1)";
    let json = |list| {
        format!(
            "SELECT it.stream_id.handle FROM (SELECT \
             unnest(\"rocprofiler-sdk-tool\"[1].buffer_records.{list}) AS it FROM read_json($1))"
        )
    };
    let timeline = |prefix, kind| {
        let of = |key| format!("extract_arg(arg_set_id, '{prefix}.{key}')");
        let (stream, of_kind) = (of("stream_ID"), of("kind"));
        format!("SELECT {stream} AS stream FROM slice WHERE {of_kind} = {kind}")
    };
    let (db, [(pftrace, debug), (chrome, args)]) = ("t_results.db", FILES);
    let parquet = "SELECT stream_id FROM read_parquet($1)";
    let answers = query(
        folder.path(),
        &[
            ("duckdb", "t_kernel_trace.csv", csv),
            ("duckdb", "t_results.json", &json("kernel_dispatch")),
            ("sqlite", db, "SELECT stream_id FROM kernels"),
            ("duckdb", "t_kernels/*/*.parquet", parquet),
            ("perfetto", pftrace, &timeline(debug, 11)),
            ("perfetto", chrome, &timeline(args, 11)),
            ("duckdb", "t_memory_copy_trace.csv", csv),
            ("duckdb", "t_results.json", &json("memory_copy")),
            ("sqlite", db, "SELECT stream_id FROM memory_copies"),
            ("perfetto", pftrace, &timeline(debug, 10)),
            ("perfetto", chrome, &timeline(args, 10)),
        ],
    );
    let streams = answers.into_iter().map(|rows| {
        let mut streams: Vec<[Option<u32>; 1]> = serde_json::from_value(rows).unwrap();
        streams.sort();
        json!(streams.as_flattened())
    });
    let mut expected = vec![json!([null, null, 0, 0, 2, 4]); 6];
    expected.resize(11, json!([null, null, 2, 4]));
    assert_eq!(Vec::from_iter(streams), expected);
}
