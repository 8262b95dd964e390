//! The sections that measure what resource limits cost while a program stays below them, and how
//! closely the GPU's busy share follows `--gpu-time`.

use aqltap_testbed::{Backend, Outcome, Run};

use crate::bench::{BED, Bench, Contender, DEFAULT, load};
use crate::figures::{number, ratio};
use crate::instructions::{CALLGRIND, instructions_each};
use crate::timing::SIGNALS;

fn limited(run: Run) -> Run {
    run.env("AQLTAP_MEMORY_LIMIT", "8G")
        .env("AQLTAP_CU_SHARE", "50")
        .env("AQLTAP_GPU_TIME", "50")
}

pub fn unreached(bench: &Bench) {
    let count = |contender: &Contender, run: &Run| instructions_each(&contender.run(run))[0];
    for (kind, mode) in SIGNALS {
        let bursts = load("bursts", bench.sized(10)).env("LOAD_SIGNALS", mode);
        let bursts = bursts.under(CALLGRIND);
        let baseline = count(&Contender::Baseline, &bursts) - count(&Contender::Untraced, &bursts);
        println!("\n  Instructions a dispatch, {kind}");
        println!("  the baseline adds {}", number(baseline));
        for (tracing, switch) in [("on", "1"), ("off", "0")] {
            let run = bursts.clone().env("AQLTAP_KERNEL_TRACE", switch);
            let added = count(&DEFAULT, &limited(run.clone())) - count(&DEFAULT, &run);
            println!("  with tracing {tracing}, all limits add {}", number(added));
            bench.target("over the baseline's", ratio(added, baseline), 0.25);
        }
    }
}

/// The length of the window over which the GPU's busy share is measured.
const WINDOW_NS: u64 = 5_000_000_000;

/// The percentage of time during which at least one `spin_ns` kernel ran, by the software GPU's
/// log. The window opens when the first kernel starts, and closes [`WINDOW_NS`] later or at the
/// end of the last kernel, whichever is sooner.
fn busy_percent(outcome: &Outcome) -> f64 {
    let log = outcome.gpu_log();
    let kernels = log.packets.iter().filter(|p| p.name.contains("spin_ns"));
    let mut times: Vec<_> = kernels.map(|p| (p.start_ns, p.end_ns)).collect();
    times.sort_unstable();
    let first = times.first().expect("a kernel ran").0;
    let (mut busy, mut reached) = (0, first);
    for (start, end) in times {
        let end = end.min(first + WINDOW_NS);
        busy += end.saturating_sub(start.max(reached));
        reached = reached.max(end);
    }
    100.0 * busy as f64 / (reached - first) as f64
}

pub fn busy_shares(bench: &Bench) {
    // A quick run cannot make a case shorter than the window, so it takes fewer cases instead.
    let percents: &[u64] = if bench.quick { &[25] } else { &[25, 50, 75] };
    for (how, program, scenario, queues) in [
        ("on one queue", "limits/queues.cpp", "busy", 1),
        ("on three queues", "limits/queues.cpp", "busy", 3),
        ("in HIP graphs", "limits/app.hip", "graphs", 1),
    ] {
        for (length, kernel_ns) in [("10 µs", 10_000), ("10 ms", 10_000_000)] {
            println!("\n  Kernels of {length}, {how}");
            for &percent in percents {
                // Under the limit, this many kernels take 5% longer than the window.
                let count = (WINDOW_NS + WINDOW_NS / 20) / 100 * percent / kernel_ns;
                let run = BED
                    .run(program)
                    .arg(scenario)
                    .traced(Backend::OwnRing)
                    .args([kernel_ns, count, queues].map(|number| number.to_string()))
                    .env("AQLTAP_GPU_TIME", format!("{percent}%"))
                    .env("AQLTAP_SOFTGPU_PREFETCH", "0");
                let busy = busy_percent(&run.success());
                let what = format!("busy for {}%, points from {percent}%", number(busy));
                bench.target(&what, (busy - percent as f64).abs(), 3.0);
            }
        }
    }
}
