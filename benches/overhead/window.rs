//! The section that measures what a window of a long trace costs.

use std::path::Path;
use std::time::Instant;

use aqltap_trace::model::{Definitions, Dispatch, Ending};
use aqltap_trace::{build::Builder, make, read};

use crate::bench::{BED, Bench, DEFAULT, load};
use crate::figures::{median, print_figure, spread};

pub fn window(bench: &Bench) {
    // A server's trace of this length takes 200 s to record, so one that was made flat out is stretched.
    let outcome = DEFAULT.run(&load("flat_out", bench.sized(10_000_000)).env("LOAD_VARIED", "1"));
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    stretch(&outcome.trace_dir(), &folder.path().join("long.aqltap"));
    for (what, traces) in [
        ("50,000 a second", folder.path()),
        ("flat out", &outcome.trace_dir()),
    ] {
        let seconds = |window: &[&str]| {
            let began = Instant::now();
            let mut report = std::process::Command::new(BED.aqltap);
            assert!(
                report
                    .arg("report")
                    .args(window)
                    .arg(traces)
                    .output()
                    .expect("it starts")
                    .status
                    .success()
            );
            began.elapsed().as_secs_f64()
        };
        let (last, whole): (Vec<_>, Vec<_>) = (0..bench.rounds.min(5))
            .map(|_| (seconds(&["--last=1s"]), seconds(&[])))
            .unzip();
        println!(
            "\n  {what}: report --last 1s {} s, report {} s",
            spread(&last),
            spread(&whole)
        );
        match what {
            "flat out" => print_figure("the window over the whole", median(&last) / median(&whole)),
            _ => bench.target(
                "the window over the whole",
                median(&last) / median(&whole),
                0.1,
            ),
        }
    }
}

/// Writes a trace's dispatches again, 20 µs apart.
fn stretch(traces: &Path, to: &Path) {
    struct Stretcher(Builder, u64);
    impl read::Visitor for Stretcher {
        fn begin(&mut self, all: &Definitions) {
            all.agents.values().for_each(|it| self.0.agent(it));
            all.queues.values().for_each(|it| self.0.queue(it));
            all.kernels.values().for_each(|it| self.0.kernel(it));
        }
        fn dispatch(&mut self, _: &Definitions, it: &Dispatch) {
            self.1 += 20_000;
            let (submit_ns, start_ns) = (self.1, self.1 + 2000);
            let end_ns = start_ns + 5000 + it.duration_ns();
            self.0.dispatch(&make!(Dispatch {
                submit_ns,
                start_ns,
                end_ns,
                ..*it
            }));
        }
    }
    let trace = &read::TraceSet::open([traces])
        .expect("there is a folder")
        .traces[0];
    let builder = Builder::create(to, trace.process()).expect("the folder is writable");
    let mut stretcher = Stretcher(builder, trace.process().start_ns);
    trace.read(&mut stretcher).expect("the trace is readable");
    stretcher
        .0
        .finish(Ending::Exited, stretcher.1)
        .expect("the folder is writable");
}
