//! How each kernel's time changed between two runs. The fields are those of `aqltap diff --json`.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::summary::{Ending, Kernel, Report, Timed};

/// Two runs side by side.
#[derive(Debug, Serialize)]
pub struct Diff {
    /// The sum of all kernels' times in the first run.
    pub before_ns: u64,
    /// The sum of all kernels' times in the second run.
    pub after_ns: u64,
    /// The kernels, sorted by how much their total time changed in either direction, largest first.
    pub kernels: Vec<Change>,
    /// What makes the comparison doubtful.
    pub warnings: Vec<&'static str>,
}

/// One kernel in both runs.
#[derive(Debug, Serialize)]
pub struct Change {
    /// Its name.
    pub name: String,
    /// Its statistics in the first run, if it ran there.
    pub before: Option<Timed>,
    /// Its statistics in the second run, if it ran there.
    pub after: Option<Timed>,
    /// The change in its mean time, as a share of the first mean, if it was timed in both runs.
    pub change_percent: Option<f64>,
    /// Half the width of that change's 95% confidence interval. It takes two calls in each run.
    pub margin_percent: Option<f64>,
}

impl Change {
    fn new(before: Option<Timed>, after: Option<Timed>) -> Self {
        let name = after.as_ref().or(before.as_ref()).map(|t| t.name.clone());
        let both = before.as_ref().zip(after.as_ref());
        let both = both.filter(|(a, b)| a.timed_calls() > 0 && b.timed_calls() > 0);
        let percent = |ns: f64, of: &Timed| 100.0 * ns / of.mean_ns.max(1.0);
        Self {
            name: name.unwrap_or_default(),
            change_percent: both.map(|(a, b)| percent(b.mean_ns - a.mean_ns, a)),
            margin_percent: both.and_then(|(a, b)| Some(percent(margin_ns(a, b)?, a))),
            before,
            after,
        }
    }

    /// Whether the change in the kernel's mean time is within its confidence interval, so that the
    /// variation between calls could account for it.
    pub(crate) fn is_noise(&self) -> bool {
        let both = self.change_percent.zip(self.margin_percent);
        both.is_some_and(|(change, margin)| change.abs() <= margin && margin > 0.0)
    }

    /// Whether the mean rose by more than `percent`, and by more than noise.
    pub fn rose_above(&self, percent: f64) -> bool {
        self.change_percent.is_some_and(|change| change > percent) && !self.is_noise()
    }

    fn total_change_ns(&self) -> f64 {
        let total = |side: &Option<Timed>| side.as_ref().map_or(0.0, |t| t.total_ns as f64);
        total(&self.after) - total(&self.before)
    }
}

/// Returns half the width of Welch's 95% confidence interval for the difference between two mean
/// times. Returns `None` unless each side has at least two timed calls.
fn margin_ns(a: &Timed, b: &Timed) -> Option<f64> {
    if a.timed_calls() < 2 || b.timed_calls() < 2 {
        return None;
    }
    let [(va, na), (vb, nb)] = [a, b].map(|t| {
        let calls = t.timed_calls() as f64;
        (t.stddev_ns.powi(2) / calls, calls)
    });
    if va + vb == 0.0 {
        return Some(0.0);
    }
    let freedom = (va + vb).powi(2) / (va * va / (na - 1.0) + vb * vb / (nb - 1.0));
    Some(student_975(freedom) * (va + vb).sqrt())
}

/// The 97.5th percentile of Student's t, to within 1% at whole degrees of freedom.
fn student_975(freedom: f64) -> f64 {
    match freedom {
        ..1.999 => 12.706,
        ..2.999 => 4.303,
        _ => 1.96 + 2.372 / freedom + 2.823 / freedom.powi(2) + 2.556 / freedom.powi(3),
    }
}

/// Compares two runs. Kernels are matched by their symbols.
pub fn compare(before: Report, after: Report) -> Diff {
    let mut warnings = Vec::new();
    let either = |test: fn(&Report) -> bool| test(&before) || test(&after);
    if before.modelled_times != after.modelled_times {
        warnings.push("only one of the runs has modelled times");
    }
    if either(Report::lost_anything) {
        warnings.push("records were lost, so calls and totals are too low");
    }
    if either(|report| report.untimed > 0) {
        warnings.push("some dispatches were not timed, so totals are too low");
    }
    if either(|report| {
        let mut endings = report.processes.iter().map(|process| process.ending);
        endings.any(|ending| matches!(ending, Ending::Running | Ending::CutShort))
    }) {
        warnings.push("a process is still running, or was cut short");
    }
    let total = |report: &Report| {
        let times = report.kernels.iter().map(|kernel| kernel.timed.total_ns);
        times.fold(0, u64::saturating_add)
    };
    let (before_ns, after_ns) = (total(&before), total(&after));

    let mut pairs = BTreeMap::<_, [Option<Timed>; 2]>::new();
    for (side, report) in [before, after].into_iter().enumerate() {
        for Kernel {
            timed,
            mangled_name,
            ..
        } in report.kernels
        {
            let key = mangled_name.ok_or_else(|| timed.name.clone());
            pairs.entry(key).or_default()[side] = Some(timed);
        }
    }
    let changes = pairs.into_values().map(|[a, b]| Change::new(a, b));
    let mut kernels: Vec<_> = changes.collect();
    kernels.sort_by(|a, b| (b.total_change_ns().abs()).total_cmp(&a.total_change_ns().abs()));
    Diff {
        before_ns,
        after_ns,
        kernels,
        warnings,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_quantile_matches_the_printed_tables() {
        for (freedom, t) in [(1.0, 12.706), (3.0, 3.182), (10.0, 2.228), (1e6, 1.96)] {
            assert!((super::student_975(freedom) / t - 1.0).abs() < 0.01);
        }
    }
}
