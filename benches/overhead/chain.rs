//! What each further interceptor costs, if it only forwards.

use aqltap_testbed::{Backend, Outcome, OutsideCrate, Program, Run};

use crate::bench::{Bench, Contender, load};
use crate::figures::{Figures, number, ratio};
use crate::instructions::{CALLGRIND, instructions_each};

/// How many interceptors a long chain has beyond a short one's single one.
const FURTHER: u32 = 16;

pub fn forwarders(bench: &Bench) {
    let outside = OutsideCrate::new(env!("CARGO_TARGET_TMPDIR"), !cfg!(debug_assertions));
    let in_rust = outside.build("forwarders");
    let in_c = Program::new("benches/programs/forwarders.c")
        .flags(["-O2"])
        .library();
    // These contenders only name rows; `run` knows what to load for them.
    let row = |language: &str, count: u32| Contender::Peer(format!("{count} in {language}").into());
    let chains = [
        ("Rust", 1),
        ("Rust", 1 + FURTHER),
        ("C", 1),
        ("C", 1 + FURTHER),
    ];
    let mut rows = vec![Contender::Untraced, Contender::Baseline];
    rows.extend(chains.map(|(language, count)| row(language, count)));

    let run = |contender: &Contender, workload: &Run| {
        let chain = chains
            .into_iter()
            .find(|&(language, count)| row(language, count) == *contender);
        let Some((language, count)) = chain else {
            return contender.run(workload);
        };
        let workload = workload.clone().env("FORWARDERS", count.to_string());
        match language {
            "C" => workload
                .traced(Backend::OwnRing)
                .env("AQLTAP_TOOLS", &in_c)
                .success(),
            _ => workload.tool(&in_rust).success(),
        }
    };
    let measure = |unit: &str, rounds: u32, workload: Run, read: &dyn Fn(&Outcome) -> f64| {
        let (mut figures, mut order) = (Figures::new(&rows), rows.clone());
        for _ in 0..rounds {
            order
                .iter()
                .for_each(|contender| figures.push(contender, read(&run(contender, &workload))));
            order.rotate_left(1);
        }
        figures.print(&format!(
            "Forwarding interceptors (those in C ahead of the tracer): {unit} a dispatch"
        ));
        let [rust, c] = ["Rust", "C"].map(|language| {
            (figures.added(&row(language, 1 + FURTHER)) - figures.added(&row(language, 1)))
                / f64::from(FURTHER)
        });
        let baseline = figures.added(&Contender::Baseline);
        println!(
            "  Each further one adds {} in Rust, and {} in C.",
            number(rust),
            number(c)
        );
        for (language, added) in [("Rust", rust), ("C", c)] {
            let what = format!("each further one in {language}, over the baseline's");
            bench.target(&what, ratio(added, baseline), 0.1);
        }
    };
    measure(
        "ns",
        bench.rounds,
        load("bursts", bench.sized(200)),
        &|outcome| outcome.value::<f64>("thread_ps") / 1000.0,
    );
    measure(
        "instructions",
        1,
        load("bursts", bench.sized(10)).under(CALLGRIND),
        &|outcome| instructions_each(outcome)[0],
    );
}
