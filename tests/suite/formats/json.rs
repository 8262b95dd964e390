//! Tests that the JSON export can be read as scripts for rocprofv3 read it.

use std::fs;
use std::path::Path;

use aqltap_trace::make;
use aqltap_trace::model::Kernel;
use serde_json::{Value, json};

use super::hip_job::{self, MARK};
use super::synthetic::{SyntheticTrace, columns, export};

fn read(folder: &Path) -> Value {
    let text = fs::read(folder.join("t_results.json")).unwrap();
    serde_json::from_slice::<Value>(&text).unwrap()["rocprofiler-sdk-tool"][0].take()
}

fn job() -> Value {
    read(hip_job::exported(&["-f", "json"]).path())
}

fn list(value: &Value) -> &[Value] {
    value.as_array().expect("it is a list")
}

/// The element of `list` whose place is `index`.
fn at<'a>(list: &'a Value, index: &Value) -> &'a Value {
    &list[index.as_u64().expect("it is an index") as usize]
}

#[test]
fn an_id_is_a_place_in_its_list() {
    let tool = job();
    let dispatches = list(&tool["buffer_records"]["kernel_dispatch"]);
    let found = dispatches.iter().map(|dispatch| {
        let info = &dispatch["dispatch_info"];
        let symbol = at(&tool["kernel_symbols"], &info["kernel_id"]);
        let code_object = at(&tool["code_objects"], &symbol["code_object_id"]);
        assert_eq!(code_object["agent_id"], info["agent_id"]);
        let keys = ["kernel_id", "kernel_name", "formatted_kernel_name"];
        Value::from_iter(keys.map(|key| symbol[key].clone()))
    });
    let beta = |id| json!([id, "beta.kd", "beta"]);
    let alpha = |id| json!([id, "_Z5alphaf.kd", "alpha(float)"]);
    assert_eq!(
        Vec::from_iter(found),
        [beta(7), alpha(2), alpha(2), beta(14), alpha(9), alpha(9)]
    );
}

#[test]
fn a_wild_or_undefined_kernel_id_still_finds_its_name() {
    let folder = tempfile::tempdir().unwrap();
    let mut synthetic = SyntheticTrace::plain(folder.path());
    let (id, name) = (4_000_000_000, "far".into());
    synthetic.builder.kernel(&make!(Kernel { id, name }));
    for (start, kernel) in [(100, id), (200, 1), (300, 5)] {
        synthetic.ran_with("near", start, start + 10, |d| d.kernel = kernel);
    }
    synthetic.exit();
    export(folder.path(), &["-f", "json"]);

    let tool = read(folder.path());
    let names = Vec::from_iter(
        list(&tool["buffer_records"]["kernel_dispatch"])
            .iter()
            .map(|it| {
                let symbol = at(&tool["kernel_symbols"], &it["dispatch_info"]["kernel_id"]);
                symbol["formatted_kernel_name"].as_str().unwrap()
            }),
    );
    assert_eq!(names[..2], ["far", "near"]);
    assert!(names[2].contains('5'), "{names:?}");
    assert_eq!(list(&tool["kernel_symbols"]).len(), 6);
}

#[test]
fn kinds_and_operations_have_rocprofv3s_numbers() {
    let tool = job();
    let numbered = |group: &str, place: usize| {
        let record = &tool["buffer_records"][group][place];
        assert!(record["size"].as_u64() > Some(0));
        let kind = at(&tool["strings"]["buffer_records"], &record["kind"]);
        let name = at(&kind["operations"], &record["operation"]);
        json!([record["kind"], kind["kind"], record["operation"], name])
    };
    assert_eq!(
        numbered("kernel_dispatch", 0),
        json!([11, "KERNEL_DISPATCH", 2, "KERNEL_DISPATCH_COMPLETE"])
    );
    assert_eq!(
        numbered("memory_copy", 1),
        json!([10, "MEMORY_COPY", 3, "MEMORY_COPY_DEVICE_TO_HOST"])
    );
    assert_eq!(
        numbered("hip_api", 0),
        json!([5, "HIP_RUNTIME_API", 214, "hipLaunchKernel"])
    );
    assert_eq!(numbered("hip_api", 1)[3], "hipFromTheFuture");
    assert_eq!(
        numbered("marker_api", 0),
        json!([7, "MARKER_CORE_API", 1, "roctxRangePushA"])
    );
    assert_eq!(
        tool["strings"]["marker_api"][1],
        json!({"key": 6, "value": MARK})
    );
    let kinds = &tool["strings"]["buffer_records"];
    assert_eq!(kinds[1]["operations"][0], "hsa_init");
    assert_eq!(kinds[16]["kind"], "MEMORY_ALLOCATION");
}

#[test]
fn the_summary_has_each_domain_and_name() {
    let tool = job();
    assert_eq!(
        columns(&tool["summary"], &["domain"]),
        json!([
            ["KERNEL_DISPATCH"],
            ["HIP_API"],
            ["MARKER_API"],
            ["MEMORY_COPY"]
        ])
    );
    let kernels = &tool["summary"][0]["stats"];
    assert_eq!([&kernels["count"], &kernels["sum"]], [6, 1200]);
    let alpha = &kernels["operations"][0];
    assert_eq!(alpha["key"], "alpha(float)");
    let keys = ["count", "sum", "sqr", "min", "max", "mean"];
    assert_eq!(
        columns(&json!([alpha["value"]]), &keys),
        json!([[4, 1000, 260_000, 200, 300, 250.0]])
    );
    assert!((alpha["value"]["variance"].as_f64().unwrap() - 1e4 / 3.0).abs() < 1e-6);
}

#[test]
fn agents_and_empty_lists_have_rocprofv3s_shape() {
    let tool = job();
    let (cpu, gpu) = (&tool["agents"][0], &tool["agents"][1]);
    let copy = &tool["buffer_records"]["memory_copy"][0];
    assert_eq!(copy["src_agent_id"], cpu["id"]);
    assert_eq!(copy["dst_agent_id"], gpu["id"]);
    assert_ne!(cpu["id"]["handle"], 0, "that handle means no agent");
    let keys = ["type", "node_id", "logical_node_id", "logical_node_type_id"];
    assert_eq!(columns(&tool["agents"], &keys)[1], json!([2, 3, 1, 0]));
    assert_eq!(gpu["grid_max_dim"], json!({"x": 0, "y": 65535, "z": 0}));
    let fields = [
        "WatchPointsSupported",
        "WatchPointsTotalBits",
        "DoorbellType",
    ];
    assert_eq!(fields.map(|it| &gpu["capability"][it]), [1, 2, 2]);
    for path in [
        "/counters",
        "/host_functions",
        "/callback_records/counter_collection",
        "/buffer_records/scratch_memory",
        "/buffer_records/rccl_api",
        "/agents/1/mem_banks",
    ] {
        assert_eq!(tool.pointer(path), Some(&json!([])), "{path}");
    }
}
