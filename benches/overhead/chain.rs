//! The section that measures what one more interceptor costs, if it only forwards each packet.

use std::path::PathBuf;
use std::sync::LazyLock;

use aqltap_testbed::{Backend, OutsideCrate, Program, Run};

use crate::bench::{Bench, Contender, cost, interleave, load};
use crate::figures::{Figures, print_figure, ratio};
use crate::instructions::{CALLGRIND, instructions_each};

/// How many more interceptors the long chain has than the short chain, which has one. The cost of
/// one interceptor is the difference between the two chains' costs, divided by this number.
const FURTHER: u32 = 16;

/// The language of a tool's interceptors, and so the API through which aqltap calls them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Rust,
    C,
}

/// Loads `count` forwarding interceptors into `workload`. The Rust tool is a library that stands
/// alone and records nothing. The C tool is loaded by aqltap's own library, ahead of the tracer.
pub fn with_forwarders(workload: Run, language: Language, count: u32) -> Run {
    static RUST_TOOL: LazyLock<PathBuf> = LazyLock::new(|| {
        OutsideCrate::new(env!("CARGO_TARGET_TMPDIR"), !cfg!(debug_assertions)).build("forwarders")
    });
    let workload = workload.env("FORWARDERS", count.to_string());
    match language {
        Language::Rust => workload.tool(&*RUST_TOOL),
        Language::C => {
            let source = Program::new("benches/programs/forwarders.c").flags(["-O2"]);
            workload
                .traced(Backend::OwnRing)
                .env("AQLTAP_TOOLS", source.library())
        }
    }
}

fn short_and_long_chain(language: Language) -> [Contender; 2] {
    [1, 1 + FURTHER].map(|count| Contender::Forwarders { language, count })
}

fn check_targets(bench: &Bench, figures: &Figures) {
    let baseline = figures.added(&Contender::Baseline);
    for (language, at_most) in [(Language::Rust, 0.1), (Language::C, 0.3)] {
        let [short, long] = short_and_long_chain(language).map(|chain| figures.added(&chain));
        let each = (long - short) / f64::from(FURTHER);
        let what = format!("each further one in {language:?}");
        print_figure(&what, each);
        bench.target(
            &format!("{what}, over the baseline's"),
            ratio(each, baseline),
            at_most,
        );
    }
}

pub fn forwarders(bench: &Bench) {
    const TITLE: &str = "Forwarding interceptors (those in C ahead of the tracer)";
    let mut contenders = vec![Contender::Untraced, Contender::Baseline];
    contenders.extend(short_and_long_chain(Language::Rust));
    contenders.extend(short_and_long_chain(Language::C));

    let workloads = [load("bursts", bench.sized(200))];
    let [[mean, p99]] = interleave(&contenders, bench.rounds, &workloads, |outcome| {
        cost(outcome, "thread")
    });
    mean.print_with_p99(&format!("{TITLE}: ns a dispatch"), &p99);
    check_targets(bench, &mean);

    let workloads = [load("bursts", bench.sized(10)).under(CALLGRIND)];
    let [[instructions]] = interleave(&contenders, 1, &workloads, instructions_each);
    instructions.print(&format!("{TITLE}: instructions a dispatch"));
    check_targets(bench, &instructions);
}
