//! The sections that measure the time which a tool adds to a kernel dispatch.

use aqltap_testbed::{Program, Run};

use crate::bench::{Bench, Contender, DEFAULT, cost, interleave, load, workload};
use crate::figures::{Figures, print_figure, ratio};

/// The two kinds of burst that are measured. Each has a description, and the value of
/// `LOAD_SIGNALS` that makes the workload submit it.
pub const SIGNALS: [(&str, &str); 2] = [("without signals", "0"), ("with a signal each", "1")];

fn bursts(bench: &Bench) -> Run {
    load("bursts", bench.sized(200))
}

/// Bursts that take their kernels from so many copies of a code object of a thousand.
fn with_thousands(bench: &Bench, copies: u64) -> Run {
    let thousand = Program::new("benches/programs/thousand.cl").code_object("gfx90a");
    (bursts(bench).env("LOAD_THOUSAND_PATH", thousand)).env("LOAD_THOUSANDS", copies.to_string())
}

pub fn dispatch(bench: &Bench) {
    let varied = (with_thousands(bench, 1).env("LOAD_KERNELS", "250")).env("LOAD_VARIED", "1");
    let workloads = SIGNALS.map(|(_, mode)| varied.clone().env("LOAD_SIGNALS", mode));
    let figures = interleave(&bench.contenders, bench.rounds, &workloads, |outcome| {
        let [mean, p99] = cost(outcome, "thread");
        [mean, p99, outcome.value::<f64>("process_ps") / 1000.0]
    });
    for ((kind, mode), [thread, p99, process]) in SIGNALS.into_iter().zip(figures) {
        thread.print_with_p99(
            &format!("The submitting thread, {kind}: ns a dispatch"),
            &p99,
        );
        bench.target(
            "added, over the baseline's",
            thread.added_over(&Contender::Baseline),
            0.7,
        );
        for peer in bench.peers().filter(|_| mode == "0") {
            let what = format!("added, over {}'s", peer.name());
            bench.target(&what, thread.added_over(peer), 1.0 / 7.0);
        }
        process.print(&format!(
            "The process less the software GPU, {kind}: ns a dispatch"
        ));
        bench.target(
            "added, over the baseline's",
            process.added_over(&Contender::Baseline),
            1.0,
        );
        for peer in bench.peers() {
            let what = format!("added, over {}'s", peer.name());
            bench.target(&what, process.added_over(peer), 0.25);
        }
    }
}

pub fn scale(bench: &Bench) {
    let loaded = with_thousands(bench, bench.sized(100));
    let workloads = [
        bursts(bench),
        bursts(bench).env("LOAD_QUEUES", "64"),
        loaded.clone(),
        loaded.env("LOAD_KERNELS", "1000"),
    ];
    let [[one, one_p99], queues, kernels, [cycled, cycled_p99]] =
        interleave(&bench.contenders, bench.rounds, &workloads, |outcome| {
            cost(outcome, "thread")
        });
    let growth = |figures: &Figures| ratio(figures.added(&DEFAULT), one.added(&DEFAULT));
    one.print_with_p99("One queue, one kernel: ns a dispatch", &one_p99);
    for ([mean, p99], case) in [
        (queues, "64 queues in turn"),
        (kernels, "100,000 kernels loaded"),
    ] {
        mean.print_with_p99(&format!("{case}: ns a dispatch"), &p99);
        bench.target("added, over that with one", growth(&mean), 1.2);
    }
    cycled.print_with_p99(
        "100,000 kernels loaded, 1,000 of them in turn: ns a dispatch",
        &cycled_p99,
    );
    bench.target("added, over that with one", growth(&cycled), 1.2);
}

pub fn wait(bench: &Bench) {
    // The time of a round trip depends on how far apart the submitting thread's core and the
    // software GPU's core are, and a virtual machine moves its cores every few seconds. The runs
    // are short and many, so that in most rounds all contenders have the cores in the same places.
    let workloads = [load("round_trips", bench.sized(2_000))];
    let [[trip, p99]] = interleave(&bench.contenders, bench.rounds * 5, &workloads, |outcome| {
        cost(outcome, "trip")
    });
    trip.print_with_p99("From submission until the signal is seen: ns", &p99);
    bench.target("whole, over untraced", trip.over_untraced(), 1.3);
}

pub fn hip(bench: &Bench) {
    let count = bench.sized(50_000);
    let launches = workload("launches.hip").env("LOAD_COUNT", count.to_string());
    let workloads = [
        launches.clone(),
        launches.clone().arg("250"),
        launches.env("LOAD_EMPTY", "1"),
    ];
    let [[each], [replayed], [empty]] =
        interleave(&bench.contenders, bench.rounds, &workloads, |outcome| {
            [outcome.value::<f64>("wall_ns") / count as f64]
        });
    each.print("Kernels of 10 µs, from the first launch to the last kernel's end: ns a kernel");
    bench.target("whole, over untraced", each.over_untraced(), 1.03);
    replayed.print("Kernels of 10 µs, as replays of a graph of 250 nodes: ns a kernel");
    bench.target("whole, over untraced", replayed.over_untraced(), 1.03);
    // Kernels of 10 µs keep the GPU busy for longer than the host needs to launch them, which hides
    // a tool's cost. With empty kernels the host is the slower side, so the cost shows.
    empty.print("Empty kernels, launched one by one: ns a kernel");
    print_figure("whole, over untraced", empty.over_untraced());
}
