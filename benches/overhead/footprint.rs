//! The sections that measure the memory, the disk space and the extra packets that tracing uses.

use std::fs;

use aqltap_testbed::Outcome;

use crate::bench::{Bench, Contender, DEFAULT, interleave, load, unrecorded};
use crate::figures::number;

/// Memory use counts as flat if the long run needs at most this many MiB more than the short run.
const SAME_MIB: f64 = 1.0;

struct Footprint {
    lost: f64,
    more_mib: f64,
    bytes_each: f64,
}

fn trace_bytes(outcome: &Outcome) -> u64 {
    let files = fs::read_dir(outcome.trace_dir()).expect("there is a trace");
    files
        .map(|file| {
            file.and_then(|file| file.metadata())
                .expect("it is readable")
                .len()
        })
        .sum()
}

fn footprint(count: u64, varied: bool) -> Footprint {
    let workload = load("flat_out", count).env("LOAD_VARIED", u8::from(varied).to_string());
    let [untraced, traced] = [Contender::Untraced, DEFAULT].map(|one| one.run(&workload));
    let mib = |outcome: &Outcome| outcome.value::<f64>("resident_kib") / 1024.0;
    let ns_each = |outcome: &Outcome| number(outcome.value::<f64>("wall_ns") / count as f64);
    let footprint = Footprint {
        lost: unrecorded(&traced) as f64,
        more_mib: mib(&traced) - mib(&untraced),
        bytes_each: trace_bytes(&traced) as f64 / count as f64,
    };
    println!(
        "  {count:>8} dispatches: {} lost, {} MiB more, {} bytes each, {} ns each ({} untraced)",
        footprint.lost,
        number(footprint.more_mib),
        number(footprint.bytes_each),
        ns_each(&traced),
        ns_each(&untraced),
    );
    footprint
}

pub fn flat_out(bench: &Bench) {
    for (title, varied, bytes) in [
        ("Three kernels in turn", false, 16.0),
        ("Every grid differs", true, 24.0),
    ] {
        println!("\n  {title}");
        let [short, long] =
            [1_000_000, 10_000_000].map(|count| footprint(bench.sized(count), varied));
        bench.target("records lost", short.lost + long.lost, 0.0);
        bench.target("MiB more resident memory", long.more_mib, 32.0);
        bench.target(
            "MiB more than in the short run",
            long.more_mib - short.more_mib,
            SAME_MIB,
        );
        bench.target("bytes a dispatch on disk", long.bytes_each, bytes);
    }
}

pub fn packets(bench: &Bench) {
    for (kind, mode, limit) in [
        ("without signals", "0", 0.0),
        ("with a signal each", "1", 1.0),
        ("with one counted signal", "2", 1.0),
    ] {
        let workloads = [load("bursts", 1).env("LOAD_SIGNALS", mode).gpu_log(true)];
        let [[packets]] = interleave(&bench.contenders, 1, &workloads, |outcome| {
            let ran = outcome.gpu_log().application_packets().count();
            [ran as f64 / outcome.value::<f64>("dispatches")]
        });
        packets.print(&format!(
            "Packets that the GPU ran for each dispatch, {kind}"
        ));
        // The count of added packets is rounded to six decimals, so that a floating-point error in
        // the last bit cannot push it over its target.
        bench.target(
            "added",
            (packets.added(&DEFAULT) * 1e6).round() / 1e6,
            limit,
        );
    }
}
