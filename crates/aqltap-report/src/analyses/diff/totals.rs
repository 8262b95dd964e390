//! Compares two runs as wholes: their kernel time, and the time of their steps.

use serde::Serialize;

use super::estimate::{Estimate, Shift};
use super::groups::Pair;
use super::pace::Pace;
use super::run::Run;
use crate::steps::{Series, Steps};
use crate::summary::Sample;

/// One figure of each whole run.
#[derive(Debug, Serialize)]
pub struct Total {
    /// What it is, such as `kernel time` or `median step time`.
    pub name: &'static str,
    /// Its value in the first run.
    pub before_ns: f64,
    /// Its value in the second. The kernel time is that of a run with as many steps as the first.
    pub after_ns: f64,
    /// How it changed.
    #[serde(flatten)]
    pub shift: Shift,
}

impl Total {
    fn new(name: &'static str, [before, after]: [Estimate; 2]) -> Self {
        Self {
            name,
            before_ns: before.ns,
            after_ns: after.ns,
            shift: Shift::between(before, after),
        }
    }
}

/// The kernel time of one run's steady steps, for each step.
struct InStep {
    /// The time on all GPUs that another step would add.
    growing: Estimate,
    /// The part of the mean step that is one-off work.
    one_off_ns: f64,
}

impl InStep {
    fn new(run: &Run, side: usize, pace: Pace<'_>, pairs: &[Pair], noise: f64) -> Self {
        let steady_ns = |is_one_off: bool| {
            let pairs = pairs.iter().filter(|p| pace.is_one_off(p) == is_one_off);
            let calls = pairs.filter_map(|pair| pair.sides[side].as_ref());
            calls.map(|calls| calls.steady.total_ns()).sum::<f64>() / pace.steady_steps(side)
        };
        // The steps are those of one process on one GPU, and the others are taken to keep pace. Calls
        // may also be steady in another loop of the program, so neither figure alone can be trusted.
        let own = pace.steps[side];
        let all_gpus = (run.kernel_ns() as f64 / own.run_kernel_ns.max(1) as f64).max(1.0);
        let step =
            Estimate::of_mean(own.kernel_time, noise).times(all_gpus / [1.0, pace.size][side]);
        let ns = step.ns.min(steady_ns(false));
        Self {
            growing: Estimate { ns, ..step },
            one_off_ns: (step.ns - ns).min(steady_ns(true)) / all_gpus,
        }
    }
}

pub(super) fn compare(
    runs: [&Run; 2],
    pace: Option<Pace<'_>>,
    pairs: &[Pair],
    noise: f64,
) -> Vec<Total> {
    // The kernel time of a whole run, with the variance of the calls that are in no step.
    let whole = |side: usize| {
        let calls = pairs.iter().filter_map(|pair| pair.sides[side].as_ref());
        let loose = calls.filter(|calls| pace.is_none() || calls.steady.calls == 0);
        let loose = loose.map(|c| Estimate::of_mean(c.all, noise).times(c.all.calls as f64));
        Estimate {
            ns: runs[side].kernel_ns() as f64,
            ..Estimate::sum(loose)
        }
    };
    let Some(pace) = pace else {
        return vec![Total::new("kernel time", [0, 1].map(whole))];
    };
    let in_step = [0, 1].map(|side| InStep::new(runs[side], side, pace, pairs, noise));
    let scales = [1.0, 1.0 / pace.size];
    let scaled = |side: usize| {
        let (whole, step) = (whole(side), in_step[side].growing);
        Estimate {
            ns: whole.ns + [0.0, pace.added_steps()][side] * step.ns,
            ..Estimate::sum([whole, step.times(pace.steps[0].count as f64)])
        }
    };
    let mean = |name, figure: fn(&Steps) -> (Sample, &Series)| {
        let figures = pace.steps.map(figure);
        let samples = [0, 1].map(|side| Sample {
            calls: figures[side].0.calls,
            mean_ns: figures[side].0.mean_ns * scales[side] - in_step[side].one_off_ns,
            stddev_ns: figures[side].0.stddev_ns * scales[side],
        });
        let series = (pace.size == 1.0).then_some(figures.map(|(_, series)| series));
        Total {
            name,
            before_ns: samples[0].mean_ns,
            after_ns: samples[1].mean_ns,
            shift: Shift::of_means(samples, series, noise),
        }
    };
    let median = |side: usize| {
        let s = pace.steps[side];
        Estimate::of_median([s.p25_ns, s.p50_ns, s.p75_ns], s.time.calls).times(scales[side])
    };

    let mut all = Total::new("kernel time", [0, 1].map(scaled));
    let step = mean("kernel time in a step", |s| {
        (s.kernel_time, &s.kernel_time_series)
    });
    // The whole is no more uncertain than its steps and the calls outside them together.
    let outside = Shift::between(whole(0), whole(1)).margin_percent;
    let margin = &mut all.shift.margin_percent;
    *margin = margin.min(outside.hypot(step.shift.margin_percent));
    vec![
        all,
        step,
        mean("mean step time", |s| (s.time, &s.time_series)),
        Total::new("median step time", [0, 1].map(median)),
    ]
}
