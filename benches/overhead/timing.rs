//! The sections that measure time.

use aqltap_testbed::{Outcome, Program, Run};

use crate::bench::{Bench, Contender, DEFAULT, load, workload};
use crate::figures::ratio;

/// The two kinds of burst, with their value of `LOAD_SIGNALS`.
pub const SIGNALS: [(&str, &str); 2] = [("without signals", "0"), ("with a signal each", "1")];

fn bursts(bench: &Bench) -> Run {
    load("bursts", bench.sized(200))
}

fn nanoseconds(outcome: &Outcome, picoseconds: &str) -> f64 {
    outcome.value::<f64>(picoseconds) / 1000.0
}

pub fn dispatch(bench: &Bench) {
    let workloads = SIGNALS.map(|(_, mode)| bursts(bench).env("LOAD_SIGNALS", mode));
    let figures = bench.interleave(bench.rounds, &workloads, |outcome| {
        ["thread_ps", "process_ps"].map(|key| nanoseconds(outcome, key))
    });
    for ((kind, mode), [thread, process]) in SIGNALS.into_iter().zip(figures) {
        thread.print(&format!("The submitting thread, {kind}: ns a dispatch"));
        bench.target(
            "added, over the baseline's",
            thread.added_over(&Contender::Baseline),
            1.0,
        );
        for peer in bench.peers().filter(|_| mode == "0") {
            let what = format!("added, over {}'s", peer.name());
            bench.target(&what, thread.added_over(peer), 1.0 / 7.0);
        }
        process.print(&format!(
            "The process less the software GPU, {kind}: ns a dispatch"
        ));
        for peer in bench.peers() {
            let what = format!("added, over {}'s", peer.name());
            bench.target(&what, process.added_over(peer), 0.25);
        }
    }
}

pub fn scale(bench: &Bench) {
    let thousand = Program::new("benches/programs/thousand.cl").code_object("gfx90a");
    let loaded = bursts(bench)
        .env("LOAD_THOUSAND_PATH", thousand)
        .env("LOAD_THOUSANDS", bench.sized(100).to_string());
    let workloads = [
        bursts(bench),
        bursts(bench).env("LOAD_QUEUES", "64"),
        loaded.clone(),
        loaded.env("LOAD_KERNELS", "1000"),
    ];
    let [[one], [queues], [kernels], [cycled]] =
        bench.interleave(bench.rounds, &workloads, |outcome| {
            [nanoseconds(outcome, "thread_ps")]
        });
    one.print("One queue, one kernel: ns a dispatch");
    for (figures, case) in [
        (queues, "64 queues in turn"),
        (kernels, "100,000 kernels loaded"),
    ] {
        figures.print(&format!("{case}: ns a dispatch"));
        let growth = ratio(figures.added(&DEFAULT), one.added(&DEFAULT));
        bench.target("added, over that with one", growth, 1.2);
    }
    cycled.print("100,000 kernels loaded, 1,000 of them in turn: ns a dispatch");
}

pub fn wait(bench: &Bench) {
    // A trip's length jumps with the distance between the two cores, which a virtual machine changes
    // every few seconds. Many short runs let most rounds see one distance.
    let workloads = [load("round_trips", bench.sized(2_000))];
    let [[trip]] = bench.interleave(bench.rounds * 5, &workloads, |outcome| {
        [outcome.value("trip_ns")]
    });
    trip.print("From submission until the signal is seen: ns");
    bench.target("whole, over untraced", trip.over_untraced(), 1.3);
}

pub fn hip(bench: &Bench) {
    let count = bench.sized(50_000);
    let launches = workload("launches.hip").env("LOAD_COUNT", count.to_string());
    let workloads = [launches.clone(), launches.arg("250")];
    let [[each], [replayed]] = bench.interleave(bench.rounds, &workloads, |outcome| {
        [outcome.value::<f64>("wall_ns") / count as f64]
    });
    each.print("From the first launch to the last kernel's end: ns a kernel");
    bench.target("whole, over untraced", each.over_untraced(), 1.03);
    replayed.print("The same, as replays of a graph of 250 nodes");
    bench.target("whole, over untraced", replayed.over_untraced(), 1.03);
}
