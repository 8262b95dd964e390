//! What limits cost while they are not reached, and how well the one on time is kept.

use aqltap_testbed::{Launches, Run};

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

pub fn busy_shares(bench: &Bench) {
    // Each case takes five seconds, whatever the size of the run.
    let percents: &[u64] = if bench.sized(100) < 100 {
        &[25]
    } else {
        &[25, 50, 75]
    };
    for launches in [Launches::Queues(1), Launches::Graphs] {
        for (length, kernel_ns) in [("10 µs", 10_000), ("10 ms", 10_000_000)] {
            println!("\n  Kernels of {length}, {launches:?}");
            for &percent in percents {
                let outcome = BED.duty_cycle(percent, kernel_ns, launches).success();
                let busy = outcome.busy_percent();
                let what = format!("busy for {}%, points from {percent}%", number(busy));
                bench.target(&what, (busy - percent as f64).abs(), 3.0);
            }
        }
    }
}
