//! Measures what tracing costs, compared with no tool, with ROCr's own intercept queue, and with
//! any other tracer that `--peer` names.
//!
//! `cargo xtask bench` runs it. Every round runs each of those contenders once, so that a change in
//! the machine's load affects them all alike. Most targets are ratios between contenders.

mod allocations;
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
mod server;
mod stacks;
mod timing;
mod watching;
mod window;

use std::path::PathBuf;
use std::process::ExitCode;

use aqltap_testbed::Rocm;
use clap::{Parser, ValueEnum};

use bench::Bench;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Section {
    /// CPU time added to each dispatch, in held bursts of 1,000 with 250 kernels and grids that vary
    Dispatch,
    /// The same with 64 queues, and with 100,000 kernels loaded
    Scale,
    /// Submit one dispatch with a signal, and wait for it
    Wait,
    /// HIP launching kernels of 10 µs, one by one and in graphs, and empty kernels
    Hip,
    /// Records lost, memory and disk over 1 and 10 million dispatches
    FlatOut,
    /// Packets added to the real queue
    Packets,
    /// What loading aqltap adds to hsa_init, and to the time until the first kernel ends
    StartUp,
    /// CPU time that a traced process takes while it does nothing
    Idle,
    /// Time to exit, after a short run and a long one
    Exit,
    /// How long after its end a kernel's record is safe from SIGKILL
    Kill,
    /// Instructions added to the submitting thread, counted by callgrind
    Instructions,
    /// The same, against the counts that CI holds it to
    Guard,
    /// Each further interceptor that only forwards, in time and in instructions
    Chain,
    /// Instructions that limits add while they are not reached
    Limits,
    /// The GPU's busy share under --gpu-time, over five seconds
    GpuTime,
    /// Time and memory of report and each export, on 1 and 10 million dispatches
    Exports,
    /// CPU time that a stream's id adds to a HIP launch
    Streams,
    /// CPU time added to an API call, and memory over 10 million calls
    Calls,
    /// CPU time, memory and disk that --stacks adds
    Stacks,
    /// CPU time added to each dispatch while paused, and under `aqltap top`
    Watching,
    /// Memory over 4 million allocations and frees
    Allocations,
    /// Patching rocRAND, beside llvm-objdump printing it
    Patch,
    /// What scraping a server and watching it for events cost
    Server,
    /// Memory, disk, open files and counts of a server that is left on for --minutes
    Soak,
    /// `report --last 1s` on 10 million dispatches, beside the whole report
    Window,
}

impl Section {
    fn run(self, bench: &Bench, args: &Args) {
        match self {
            Self::Dispatch => timing::dispatch(bench),
            Self::Scale => timing::scale(bench),
            Self::Wait => timing::wait(bench),
            Self::Hip => timing::hip(bench),
            Self::FlatOut => footprint::flat_out(bench),
            Self::Packets => footprint::packets(bench),
            Self::StartUp => process::start_up(bench),
            Self::Idle => process::idle(bench),
            Self::Exit => process::exit(bench),
            Self::Kill => process::kill(bench),
            Self::Instructions => instructions::count(bench),
            Self::Guard => instructions::guard(bench),
            Self::Chain => chain::forwarders(bench),
            Self::Limits => limits::unreached(bench),
            Self::GpuTime => limits::busy_shares(bench),
            Self::Exports => exports::exports(bench),
            Self::Streams => calls::streams(bench),
            Self::Calls => calls::calls(bench),
            Self::Stacks => stacks::stacks(bench),
            Self::Watching => watching::watching(bench),
            Self::Allocations => allocations::growth(bench),
            Self::Patch => patching::rocrand(bench),
            Self::Server => server::watched(bench),
            Self::Soak => server::soak(bench, args.minutes),
            Self::Window => window::window(bench),
        }
    }
}

/// Measures what tracing costs, on the software GPU and the newest ROCm.
#[derive(Parser)]
#[command(name = "cargo xtask bench", bin_name = "cargo xtask bench")]
struct Args {
    /// What to measure [default: everything]
    #[arg(value_name = "SECTION")]
    sections: Vec<Section>,
    /// Another tracer's tool library, to measure too. Its own variables are passed on
    #[arg(long = "peer", value_name = "LIB", value_parser = |path: &str| std::fs::canonicalize(path))]
    peers: Vec<PathBuf>,
    /// How often each contender runs
    #[arg(long, default_value_t = 15, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// How long the soak lasts
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u64).range(1..))]
    minutes: u64,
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
    for section in Section::value_variants() {
        if args.sections.is_empty() || args.sections.contains(section) {
            let listed = section.to_possible_value().expect("no section is hidden");
            let about = listed.get_help().expect("each section has a comment");
            println!("\n== {}: {about}", listed.get_name());
            section.run(&bench, &args);
        }
    }
    let missed = bench.missed();
    println!("\nTargets missed: {missed}");
    ExitCode::from(u8::from(args.check && missed > 0))
}
