//! A small job with every kind of record, for the tests of rocprofv3's formats.

use aqltap_trace::make;
use aqltap_trace::model::{Agent, Call, Direction, Dispatch, Domain, Flags, Hip, Kernel};
use aqltap_trace::model::{Mark, MemoryCopy, Queue, Range};
use tempfile::TempDir;

use super::synthetic::{SyntheticTrace, T0, THREAD, export, process};

/// The text of the job's mark, which would end a string in SQL or JSON if it were not escaped.
pub const MARK: &str = "it's \"here\"";

/// Exports two ranks that have the same pid and the same ids, on the hosts `a` and `b`. Each runs,
/// on a GPU that is node 3:
///
/// - `beta`, kernel 7, on stream 2, from a traced `hipLaunchKernel` in the range `step`
/// - `alpha(float)`, kernel 2, on the default stream
/// - `alpha(float)` again, on a stream that was not recorded
/// - a copy to the GPU on stream 2, and one back on a stream that was not recorded
pub fn exported(options: &[&str]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (rank, host) in (0..).zip(["a", "b"]) {
        let mut trace = SyntheticTrace::new(folder.path(), &process(host, 10, Some(rank)), &[3]);
        define(&mut trace);
        record(&mut trace);
        trace.exit();
    }
    export(folder.path(), options);
    folder
}

fn define(trace: &mut SyntheticTrace) {
    let properties = [("capability", 0x2280), ("grid_max_dim_y", 65535)];
    trace.builder.agent(&make!(Agent {
        node: 3,
        logical_node: 1,
        gpu_index: Some(0),
        name: "gfx90a".into(),
        properties: properties.map(|(key, value)| (key.into(), value)).into(),
    }));
    trace.builder.queue(&make!(Queue {
        id: 1,
        agent: 1,
        hip: Hip::Followed,
    }));
    for (id, name) in [(2, "_Z5alphaf"), (7, "beta")] {
        trace.builder.kernel(&make!(Kernel {
            id,
            name: name.into(),
            vgprs: 8 * id,
        }));
    }
    trace.hip_function(1, "hipLaunchKernel");
    trace.hip_function(2, "hipFromTheFuture");
}

fn record(trace: &mut SyntheticTrace) {
    let (builder, thread) = (&mut trace.builder, THREAD);
    builder.range(&make!(Range {
        id: 1,
        thread,
        correlation: 5,
        text: "step".into(),
        start_ns: T0 + 50,
        end_ns: T0 + 450,
    }));
    builder.mark(&make!(Mark {
        thread,
        correlation: 6,
        text: MARK.into(),
        at_ns: T0 + 500,
    }));
    for (api, correlation, start) in [(1, 1, 100), (2, 4, 300)] {
        builder.call(&make!(Call {
            domain: Domain::HIP_RUNTIME,
            api,
            thread,
            correlation,
            start_ns: T0 + start,
            end_ns: T0 + start + 100,
        }));
    }
    for (id, kernel, stream, correlation) in [(1, 7, 2, 1), (2, 2, 0, 2), (3, 2, 0, 0)] {
        builder.dispatch(&make!(Dispatch {
            id,
            sequence: id,
            queue: 1,
            kernel,
            stream,
            correlation,
            range: u64::from(id == 1),
            thread,
            flags: Flags::RECORDED,
            header: 2,
            grid: [128, 2, 1],
            workgroup: [64, 1, 1],
            submit_ns: T0 + 150 * id,
            start_ns: T0 + 1000 * id,
            end_ns: T0 + 1100 * id,
        }));
    }
    for (id, direction, source, stream) in [
        (1, Direction::HostToDevice, 0, 2),
        (2, Direction::DeviceToHost, 1, Hip::UNKNOWN_STREAM),
    ] {
        builder.copy(&make!(MemoryCopy {
            id,
            direction,
            bytes: 4096,
            source,
            destination: 1 - source,
            stream,
            correlation: 3,
            thread,
            submit_ns: T0 + 600,
            start_ns: T0 + 4000 * id,
            end_ns: T0 + 4000 * id + 50,
        }));
    }
}
