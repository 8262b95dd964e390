//! Reads the exported allocations and counter tracks back with other people's readers.

use serde_json::json;

use super::{MIB, scenario};
use crate::formats::readers::query;
use crate::support::{BED, Traced};

const COUNTER: &str = "SELECT cast(value AS INT) FROM counter JOIN process_counter_track t ON t.id = track_id \
    WHERE t.name LIKE 'GPU 0 memory%' ORDER BY ts";
const JSON: &str = r#"
    WITH tool AS (SELECT "rocprofiler-sdk-tool"[1] AS t FROM read_json($1)),
    rows AS (SELECT t, unnest(t.buffer_records.memory_allocation) AS a FROM tool)
    SELECT t.strings.buffer_records[a.kind + 1].operations[a.operation + 1], a.allocation_size
    FROM rows ORDER BY a.start_timestamp"#;

#[test]
fn allocations_are_exported_as_rocprofv3_has_them_and_timelines_get_a_counter() {
    let options = "--kernel-trace=no --memory-allocation-trace --stats -d out -o t \
        -f csv,json,rocpd,pftrace,chrome";
    let options = Vec::from_iter(options.split(' '));
    let outcome = scenario(&["out_of_memory"]).launched(&options).success();
    let folder = outcome.dir().join("out");
    let events = Traced::all(&folder).remove(0).records.memory;
    let from = (events[2].at_ns() - 1).to_string();
    let export = BED.aqltap([
        "export", "-f", "pftrace", "-o", "late", "--from", &from, "--",
    ]);
    export.arg(&folder).success();

    let csv = std::fs::read_to_string(folder.join("t_memory_allocation_trace.csv")).unwrap();
    let lines = Vec::from_iter(csv.lines());
    let header = "Kind Operation Agent_Id Allocation_Size Address Correlation_Id Start_Timestamp End_Timestamp";
    assert_eq!(lines[0], format!("\"{}\"", header.replace(' ', "\",\"")));
    for (place, start) in [(1, r#"ALLOCATE","Agent 1",16777216"#), (2, r#"FREE","",0"#)] {
        let (event, end_ns) = (&events[place], events[place].at_ns());
        let (address, start_ns) = (event.buffer.address, end_ns - event.duration_ns);
        let row = format!(r#"{start},"0x{address:016x}",0,{start_ns},{end_ns}"#);
        assert_eq!(
            lines[place + 1],
            format!(r#""MEMORY_ALLOCATION","MEMORY_ALLOCATION_{row}"#)
        );
    }

    #[rustfmt::skip]
    let answers = query(&folder, &[
        ("pandas", "t_memory_allocation_trace.csv", "Operation,Allocation_Size"),
        ("duckdb", "t_results.json", JSON),
        ("sqlite", "t_results.db", "SELECT 'MEMORY_ALLOCATION_' || replace(type, 'ALLOC', 'ALLOCATE'), size FROM memory_allocations"),
        ("pandas", "t_memory_allocation_stats.csv", "Calls"),
        ("perfetto", "t_results.pftrace", COUNTER),
        ("perfetto", "t_chrome.json", COUNTER),
        ("perfetto", "late_results.pftrace", COUNTER),
    ]);
    let rows = [32, 16, 0, 4, 60].map(|mib| {
        let operation = if mib == 0 { "FREE" } else { "ALLOCATE" };
        json!([format!("MEMORY_ALLOCATION_{operation}"), mib * MIB])
    });
    assert_eq!(answers[..3], [json!(rows), json!(rows), json!(rows)]);
    assert!([json!([[4], [1]]), json!([[1], [4]])].contains(&answers[3]));
    let held = [32, 48, 32, 36].map(|mib| [mib * MIB]);
    assert_eq!(answers[4..], [json!(held), json!(held), json!(held[1..])]);
}

#[test]
fn a_run_exports_allocations_only_when_asked() {
    let options = ["--kernel-trace", "-d", "out", "-o", "t"];
    let outcome = scenario(&["out_of_memory"]).launched(&options).success();
    assert!(outcome.dir().join("out/t_agent_info.csv").exists());
    assert!(
        !outcome
            .dir()
            .join("out/t_memory_allocation_trace.csv")
            .exists()
    );
}
