//! Measures a limit on GPU time by the software GPU's log, for the tests and the benchmark.

use crate::{Backend, Outcome, Run, Testbed};

/// The stretch over which the busy share is taken.
const WINDOW_NS: u64 = 5_000_000_000;

/// How a program submits its kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launches {
    /// In batches, to each of this many HSA queues.
    Queues(u32),
    /// As HIP graphs.
    Graphs,
}

impl Testbed {
    /// Prepares a program that has work for just over five seconds under a limit of `percent`.
    pub fn duty_cycle(&self, percent: u64, kernel_ns: u64, launches: Launches) -> Run {
        let count = (WINDOW_NS + WINDOW_NS / 20) / 100 * percent / kernel_ns;
        let (program, scenario, queues) = match launches {
            Launches::Queues(queues) => ("limits/queues.cpp", "busy", queues),
            Launches::Graphs => ("limits/app.hip", "graphs", 1),
        };
        let run = self.run(program).arg(scenario).traced(Backend::OwnRing);
        run.args([kernel_ns, count, queues.into()].map(|number| number.to_string()))
            .env("AQLTAP_GPU_TIME", format!("{percent}%"))
            .env("AQLTAP_SOFTGPU_PREFETCH", "0")
    }
}

impl Outcome {
    /// For how much of the time at least one `spin_ns` kernel ran, in percent: over five seconds
    /// from the first, or up to the last if that is sooner.
    #[track_caller]
    pub fn busy_percent(&self) -> f64 {
        let log = self.gpu_log();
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
}
