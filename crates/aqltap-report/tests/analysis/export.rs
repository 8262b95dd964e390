use std::fs;

use aqltap_report::export::{Format, Options, export};
use aqltap_trace::make;
use aqltap_trace::model::{Api, Call, Domain};
use serde_json::Value;

use super::*;

fn chrome(folder: &Path) -> Options {
    Options {
        formats: vec![Format::Chrome],
        folder: folder.to_owned(),
        ..Options::default()
    }
}

#[test]
fn an_export_can_be_stopped_after_its_files_are_whole() {
    let [traces, out] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    exit(made(traces.path(), 1, None));
    let files = || fs::read_dir(&out).unwrap().map(|file| file.unwrap().path());
    let mut stop_when_whole = |_, _| {
        let whole = files().any(|file| fs::read(file).unwrap().ends_with(b"]}\n"));
        anyhow::ensure!(!whole, "interrupted");
        Ok(())
    };
    let set = TraceSet::open([&traces]).unwrap();
    let result = export(&set.traces, &chrome(out.path()), &mut stop_when_whole);
    assert_eq!(result.unwrap_err().to_string(), "interrupted");
    assert_eq!(files().count(), 0);
}

#[test]
fn each_call_has_one_arrow_in_whatever_order_its_kernels_finish() {
    let folder = tempfile::tempdir().unwrap();
    let mut trace = made(folder.path(), 1, None);
    let domain = Domain::HIP_RUNTIME;
    trace.api(&make!(Api {
        domain,
        id: 0,
        name: "hipLaunchKernel".into(),
    }));
    for correlation in [1, 2] {
        let (start_ns, end_ns) = (correlation * 1000, correlation * 1000 + 500);
        trace.call(&make!(Call {
            domain,
            correlation,
            start_ns,
            end_ns,
        }));
    }
    for (correlation, queue, times) in [
        (2, 2, [2100, 4000, 5000]),
        (1, 1, [1100, 3000, 9000]),
        (2, 2, [2200, 9000, 9500]),
    ] {
        trace.dispatch(&make!(Dispatch {
            correlation,
            ..dispatch(queue, A, times)
        }));
    }
    exit(trace);

    let set = TraceSet::open([&folder]).unwrap();
    let exported = export(&set.traces, &chrome(folder.path()), &mut |_, _| Ok(())).unwrap();
    let json: Value = serde_json::from_slice(&fs::read(&exported.files[0]).unwrap()).unwrap();
    let events = json["traceEvents"].as_array().unwrap();
    let bounds = |phase| events.iter().filter(move |event| event["ph"] == phase);
    let arrows = bounds("f").map(|to| {
        let from = bounds("s").find(|from| from["id"] == to["id"]).unwrap();
        [from, to].map(|end| end["ts"].as_f64().unwrap())
    });
    assert_eq!(Vec::from_iter(arrows), [[2.0, 4.0], [1.0, 3.0], [2.2, 9.0]]);
}
