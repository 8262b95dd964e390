//! Measures what tracing costs, compared with no tool, with ROCr's own intercept queue, and with
//! any other tracer that `--peer` names.
//!
//! `cargo xtask bench` runs it. Every round runs each of those contenders once, so that a change in
//! the machine's load affects them all alike. Most targets are ratios between contenders.

mod bench;
mod calls;
mod chain;
mod exports;
mod figures;
mod footprint;
mod instructions;

mod limits;
mod patching;
mod process;
mod timing;
mod watching;

use std::path::PathBuf;
use std::process::ExitCode;

use aqltap_testbed::Rocm;
use clap::Parser;
use clap::builder::{PossibleValue, PossibleValuesParser};

use bench::Bench;

struct Section {
    name: &'static str,
    about: &'static str,
    run: fn(&Bench),
}

const SECTIONS: &[Section] = &[
    Section {
        name: "dispatch",
        about: "CPU time added to each dispatch, in held bursts of 1,000",
        run: timing::dispatch,
    },
    Section {
        name: "scale",
        about: "the same with 64 queues, and with 100,000 kernels loaded",
        run: timing::scale,
    },
    Section {
        name: "wait",
        about: "submit one dispatch with a signal, and wait for it",
        run: timing::wait,
    },
    Section {
        name: "hip",
        about: "HIP launching kernels of 10 µs, one by one and in graphs, and empty kernels",
        run: timing::hip,
    },
    Section {
        name: "flat-out",
        about: "records lost, memory and disk over 1 and 10 million dispatches",
        run: footprint::flat_out,
    },
    Section {
        name: "packets",
        about: "packets added to the real queue",
        run: footprint::packets,
    },
    Section {
        name: "start-up",
        about: "what loading aqltap adds to hsa_init, and to the time until the first kernel ends",
        run: process::start_up,
    },
    Section {
        name: "idle",
        about: "CPU time that a traced process takes while it does nothing",
        run: process::idle,
    },
    Section {
        name: "exit",
        about: "time to exit, after a short run and a long one",
        run: process::exit,
    },
    Section {
        name: "kill",
        about: "how long after its end a kernel's record is safe from SIGKILL",
        run: process::kill,
    },
    Section {
        name: "instructions",
        about: "instructions added to the submitting thread, counted by callgrind",
        run: instructions::count,
    },
    Section {
        name: "guard",
        about: "the same, against the counts that CI holds it to",
        run: instructions::guard,
    },
    Section {
        name: "chain",
        about: "each further interceptor that only forwards, in time and in instructions",
        run: chain::forwarders,
    },
    Section {
        name: "limits",
        about: "instructions that limits add while they are not reached",
        run: limits::unreached,
    },
    Section {
        name: "gpu-time",
        about: "the GPU's busy share under --gpu-time, over five seconds",
        run: limits::busy_shares,
    },
    Section {
        name: "exports",
        about: "time and memory of report and each export, on 1 and 10 million dispatches",
        run: exports::exports,
    },
    Section {
        name: "calls",
        about: "CPU time added to an API call, and memory over 10 million calls",
        run: calls::calls,
    },
    Section {
        name: "watching",
        about: "CPU time added to each dispatch while paused, and under `aqltap top`",
        run: watching::watching,
    },
    Section {
        name: "patch",
        about: "patching rocRAND, beside llvm-objdump printing it",
        run: patching::rocrand,
    },
];

/// Measures what tracing costs, on the software GPU and the newest ROCm.
#[derive(Parser)]
#[command(name = "cargo xtask bench", bin_name = "cargo xtask bench")]
struct Args {
    /// What to measure [default: everything]
    #[arg(value_name = "SECTION", value_parser = section_names())]
    sections: Vec<String>,
    /// Another tracer's tool library, to measure too. Its own variables are passed on
    #[arg(long = "peer", value_name = "LIB", value_parser = |path: &str| std::fs::canonicalize(path))]
    peers: Vec<PathBuf>,
    /// How often each contender runs
    #[arg(long, default_value_t = 15, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// One round at a hundredth of the size: shows that it works, and little else
    #[arg(long)]
    quick: bool,
    /// Fail if a target is missed
    #[arg(long)]
    check: bool,
    /// `cargo bench` passes `--bench` to every benchmark, so the option is accepted and has no
    /// effect.
    #[arg(long, hide = true)]
    bench: bool,
}

fn section_names() -> PossibleValuesParser {
    let value = |section: &Section| PossibleValue::new(section.name).help(section.about);
    PossibleValuesParser::new(SECTIONS.iter().map(value))
}

fn main() -> ExitCode {
    let args = Args::parse();
    let bench = Bench::new(&args);
    println!(
        "ROCm {} on the software GPU. Rounds: {}.\n\
         A cost is a run's total over all its operations. Shown are the median and quartiles of the runs.",
        Rocm::newest(),
        bench.rounds
    );
    if cfg!(debug_assertions) || args.quick {
        println!("This is a quick run or a debug build: do not quote its figures.");
    }
    for section in SECTIONS {
        if args.sections.is_empty() || args.sections.iter().any(|name| name == section.name) {
            println!("\n== {}: {}", section.name, section.about);
            (section.run)(&bench);
        }
    }
    let missed = bench.missed();
    println!("\nTargets missed: {missed}");
    ExitCode::from(u8::from(args.check && missed > 0))
}
