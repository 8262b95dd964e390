//! Tests that the rocpd export can be read as AMD's importer and converters read it. Those ignore
//! a file's views, and build their own from its tables.

use std::path::Path;

use aqltap_trace::make;
use aqltap_trace::model::{Call, Domain, MemoryCopy};
use serde_json::{Value, json};

use super::hip_job::{self, MARK};
use super::readers::query;
use super::synthetic::{SyntheticTrace, T0, export, process};

fn ask<const N: usize>(folder: &Path, queries: [&str; N]) -> Vec<Value> {
    query(folder, &queries.map(|sql| ("sqlite", "t_results.db", sql)))
}

/// Each of rocpd's tables, and how many columns it has.
const TABLES: [(&str, u32); 20] = [
    ("arg", 8),
    ("event", 9),
    ("info_agent", 15),
    ("info_code_object", 11),
    ("info_kernel_symbol", 16),
    ("info_node", 10),
    ("info_pmc", 20),
    ("info_process", 12),
    ("info_queue", 6),
    ("info_stream", 6),
    ("info_thread", 10),
    ("kernel_dispatch", 23),
    ("memory_allocate", 16),
    ("memory_copy", 18),
    ("metadata", 3),
    ("pmc_event", 6),
    ("region", 10),
    ("sample", 6),
    ("string", 3),
    ("track", 7),
];

#[test]
fn the_metadata_leads_to_every_table_and_every_view_can_be_read() {
    let [folder, other] = [(); 2].map(|()| hip_job::exported(&["-f", "rocpd"]));
    let tables = "SELECT substr(replace(t.name, value, ''), 7), \
        (SELECT count(*) FROM pragma_table_info(replace(t.name, value, ''))) \
        FROM sqlite_master t, rocpd_metadata \
        WHERE type = 'table' AND tag = 'uuid' AND instr(t.name, value) ORDER BY 1";
    let guid = "SELECT value FROM rocpd_metadata WHERE tag = 'guid'";
    let answers = ask(
        folder.path(),
        [
            tables,
            "SELECT value FROM rocpd_metadata WHERE tag = 'schema_version'",
            guid,
            "SELECT guid FROM kernels UNION SELECT guid FROM rocpd_string",
            "SELECT name FROM sqlite_master WHERE type = 'view' AND name NOT LIKE 'rocpd%'",
        ],
    );
    assert_eq!(answers[..2], [json!(TABLES), json!([["3"]])]);
    assert_eq!(answers[2], answers[3]);
    assert_ne!(answers[2], ask(other.path(), [guid])[0]);

    let views: Vec<[String; 1]> = serde_json::from_value(answers[4].clone()).unwrap();
    assert_eq!(views.len(), 21);
    let selects = Vec::from_iter(views.iter().map(|[view]| format!("SELECT * FROM {view}")));
    let queries = selects.iter().map(|sql| ("sqlite", "t_results.db", &**sql));
    let rows = query(folder.path(), &Vec::from_iter(queries));
    assert_eq!(rows.iter().filter(|rows| **rows == json!([])).count(), 8);
}

/// AMD's views drop a record if any of these columns names no row.
#[test]
fn whatever_a_row_refers_to_is_there() {
    let folder = hip_job::exported(&["-f", "rocpd"]);
    let mut references = vec![
        ("kernel_dispatch", "agent_id", "info_agent"),
        ("kernel_dispatch", "kernel_id", "info_kernel_symbol"),
        ("kernel_dispatch", "queue_id", "info_queue"),
        ("kernel_dispatch", "region_name_id", "string"),
        ("memory_copy", "src_agent_id", "info_agent"),
        ("memory_copy", "dst_agent_id", "info_agent"),
        ("memory_copy", "name_id", "string"),
        ("region", "name_id", "string"),
        ("event", "category_id", "string"),
        ("sample", "track_id", "track"),
        ("sample", "event_id", "event"),
        ("track", "tid", "info_thread"),
        ("info_queue", "pid", "info_process"),
        ("info_kernel_symbol", "code_object_id", "info_code_object"),
        ("info_code_object", "agent_id", "info_agent"),
    ];
    for table in ["kernel_dispatch", "memory_copy", "region"] {
        references.extend([
            (table, "nid", "info_node"),
            (table, "pid", "info_process"),
            (table, "tid", "info_thread"),
            (table, "event_id", "event"),
        ]);
    }
    let selects = Vec::from_iter(references.iter().map(|(from, column, to)| {
        format!(
            "SELECT count(*) > 0 AND count(*) = count(b.id) FROM rocpd_{from} a \
             LEFT JOIN rocpd_{to} b ON b.id = a.{column} AND b.guid = a.guid"
        )
    }));
    let queries = selects.iter().map(|sql| ("sqlite", "t_results.db", &**sql));
    for (reference, whole) in
        (references.iter()).zip(query(folder.path(), &Vec::from_iter(queries)))
    {
        assert_eq!(whole, json!([[1]]), "{reference:?}");
    }
}

#[test]
fn the_views_have_rocpds_columns_and_ours() {
    let folder = hip_job::exported(&["-f", "rocpd"]);
    let answers = ask(
        folder.path(),
        [
            "SELECT category, name, region, stream, queue, agent_type, agent_abs_index, stack_id, \
             vgpr_count, pid, tid, mangled_name, agent_id, submit, hostname \
             FROM kernels WHERE rank = 1 AND region != ''",
            "SELECT hostname, pid, fini - init, command FROM processes",
            "SELECT kernel_name, display_name, truncated_kernel_name FROM kernel_symbols LIMIT 1",
            "SELECT name, json_extract(extdata, '$.message'), duration FROM regions_and_samples \
             WHERE category LIKE 'MARKER%' AND rank = 0 ORDER BY start",
            "SELECT name, timestamp FROM samples WHERE rank = 0",
            "SELECT src_agent_type, dst_agent_type, dst_device, stream_name, size \
             FROM memory_copies ORDER BY rank, start LIMIT 1",
            "SELECT GpuTime, WallTime FROM busy WHERE type = 'GPU'",
            "SELECT json_extract(extdata, '$.grid_max_dim.y') FROM rocpd_info_agent WHERE id = 3",
        ],
    );
    #[rustfmt::skip]
    let expected = [
        json!([["KERNEL_DISPATCH", "beta", "step", "Stream 4", "Queue 2", "GPU", 3, 7, 56, 10, 77,
            "beta", 3, T0 + 150, "b"]]),
        json!([["a", 10, 10_000_000_000u64, "/opt/app"], ["b", 10, 10_000_000_000u64, "/opt/app"]]),
        json!([["_Z5alphaf.kd", "alpha(float)", "alpha"]]),
        json!([["step", "step", 400], [MARK, MARK, 0]]),
        json!([[MARK, T0 + 500]]),
        json!([["CPU", "GPU", "gfx90a", "Stream 2", 4096]]),
        json!([[650, 7050], [650, 7050]]),
        json!([[65535]]),
    ];
    assert_eq!(answers, expected);
}

#[test]
fn a_renamed_kernel_keeps_its_symbol() {
    let folder = hip_job::exported(&["-f", "rocpd", "--kernel-rename"]);
    let names = "SELECT k.name, s.display_name FROM kernels k JOIN kernel_symbols s \
        ON s.id = k.kernel_id WHERE dispatch_id = 1";
    assert_eq!(ask(folder.path(), [names]), [json!([["step", "beta"]])]);
}

/// AMD's converter to Perfetto crashes on an empty command, and hangs on a copy that ends before it
/// starts. Its converter to OTF2 reports each call that ends after its process.
#[test]
fn odd_records_are_written_so_that_the_converters_can_take_them() {
    let folder = tempfile::tempdir().unwrap();
    let mut nameless = process("node", 10, None);
    nameless.command.clear();
    let mut trace = SyntheticTrace::new(folder.path(), &nameless, &[1]);
    trace.builder.copy(&make!(MemoryCopy {
        id: 1,
        destination: 1,
        suspect: true,
        submit_ns: T0 + 100,
        start_ns: T0 + 900,
        end_ns: T0 + 200,
    }));
    trace.hip_function(1, "hipDeviceReset");
    let late_ns = T0 + 11_000_000_000;
    trace.builder.call(&make!(Call {
        domain: Domain::HIP_RUNTIME,
        api: 1,
        start_ns: T0 + 1000,
        end_ns: late_ns,
    }));
    trace.exit();
    export(folder.path(), &["-f", "rocpd"]);
    let queries = [
        "SELECT command, fini FROM rocpd_info_process",
        "SELECT start, duration, suspect FROM memory_copies",
    ];
    assert_eq!(
        ask(folder.path(), queries),
        [json!([["unknown", late_ns]]), json!([[T0 + 900, 0, 1]])]
    );
}
