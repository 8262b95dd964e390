//! Checks how traces are found in folders, how large they are, and who may touch them.

use crate::data::*;
use aqltap_trace::build::Builder;
use aqltap_trace::make;
use aqltap_trace::model::*;
use aqltap_trace::read::{ErrorKind, Trace, TraceSet};
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

#[test]
fn a_set_has_each_process_once_in_order_of_rank_and_names_what_it_cannot_open() {
    let dir = tempfile::tempdir().unwrap();
    let path = |name: &str| dir.path().join(name);
    fs::create_dir_all(path("a/b")).unwrap();
    for (name, rank) in [("a/b/x.aqltap", 0), ("a/y.aqltap", 2), ("z.aqltap", 1)] {
        let process = make!(Process {
            pid: 7,
            rank: Some(rank),
        });
        Builder::create(path(name), &process)
            .unwrap()
            .finish(Ending::Exited, 0)
            .unwrap();
    }
    fs::copy(path("z.aqltap"), path("copy.aqltap")).unwrap();
    fs::write(path("junk.aqltap"), "junk").unwrap();
    fs::write(path("results.csv"), "a,b").unwrap();
    symlink(dir.path(), path("a/loop")).unwrap();

    let set = TraceSet::open([path(""), path("a"), path("z.aqltap")]).unwrap();
    assert!(
        set.traces
            .iter()
            .map(|trace| trace.process().rank)
            .eq([0, 1, 2].map(Some))
    );
    assert!(
        set.unreadable
            .iter()
            .map(|error| &error.path)
            .eq([&path("junk.aqltap")])
    );
    assert!(matches!(
        TraceSet::open([path("results.csv")]).unwrap_err().kind,
        ErrorKind::NotATrace
    ));
    assert!(matches!(
        TraceSet::open([path("missing")]).unwrap_err().kind,
        ErrorKind::Io(_)
    ));
}

#[test]
fn a_segment_that_others_could_have_written_or_redirected_is_ignored() {
    let dir = tempfile::tempdir().unwrap();
    let tracer = Tracer::start(dir.path(), |_| {});
    let trace = tracer.trace();
    let segment = segment_in(&dir).unwrap();
    let mode = |path| fs::metadata(path).unwrap().permissions().mode();
    assert_eq!(
        (mode(&*segment) & 0o077, mode(trace.path()) & 0o022),
        (0, 0)
    );
    assert!(trace.set_capturing(true).is_ok());

    fs::set_permissions(&segment, Permissions::from_mode(0o666)).unwrap();
    assert!(trace.set_capturing(true).is_err());
    fs::set_permissions(&segment, Permissions::from_mode(0o600)).unwrap();
    fs::rename(&segment, dir.path().join("moved")).unwrap();
    symlink("moved", &segment).unwrap();
    assert!(trace.set_capturing(true).is_err());
}

/// Returns the bytes of trace per dispatch for a workload of 200 kernels on four queues, with
/// signals, correlation ids and uneven times. `grid` chooses each dispatch's grid.
fn bytes_per_dispatch(grid: impl Fn(&mut Random, u32) -> [u32; 3]) -> f64 {
    const COUNT: u64 = 100_000;
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut builder = Builder::create(file.path(), &Process::default()).unwrap();
    let mut random = Random(1);
    let (mut submit_ns, mut ends, mut sequences) = (1 << 50, [0; 4], [0; 4]);
    for n in 0..COUNT {
        let (kernel, queue) = (1 + (n % 200) as u32, (n / 10 % 4) as usize);
        submit_ns += 2_000 + random.below(20_000);
        let start_ns = submit_ns.max(ends[queue]) + 1_000 + random.below(4_000);
        ends[queue] = start_ns + 2_000 + random.below(60_000);
        sequences[queue] += 1;
        builder.dispatch(&make!(Dispatch {
            kernel,
            queue: 1 + queue as u32,
            sequence: sequences[queue],
            correlation: 3 * n,
            signal: 0x7f12_3456_0000 + 128 * random.below(64),
            grid: grid(&mut random, kernel),
            submit_ns,
            start_ns,
            end_ns: ends[queue],
            ..nth(n)
        }));
    }
    builder.finish(Ending::Exited, 0).unwrap();
    Trace::open(file.path()).unwrap().size() as f64 / COUNT as f64
}

#[test]
fn a_dispatch_takes_16_bytes_at_most_and_24_when_every_grid_differs() {
    let repeating = bytes_per_dispatch(|_, kernel| [4096 * kernel, 1, 1]);
    let differing = bytes_per_dispatch(|random, _| {
        [1 << 28, 1 << 14, 1 << 14].map(|most| 1 + random.below(most) as u32)
    });
    assert!(
        repeating <= 16.0 && differing <= 24.0,
        "{repeating} and {differing}"
    );
    println!("{repeating} and {differing} bytes");
}
