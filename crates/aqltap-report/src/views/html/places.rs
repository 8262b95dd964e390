//! The stretches of time that the page links to. Their times count from the start of the first trace.

use serde::Serialize;

use crate::findings::{Finding, Kind};
use crate::idle::LargeGap;
use crate::steps::SlowStep;
use crate::summary::Report;

/// The most idle gaps that the page lists.
pub const MAX_GAPS: usize = 20;

/// A start and a length.
#[derive(Clone, Copy, Serialize)]
pub struct Place(pub u64, pub u64);

impl Place {
    pub fn of_step(step: &SlowStep) -> Self {
        Self(step.at_ns, step.length_ns)
    }

    pub fn of_gap(gap: &LargeGap) -> Self {
        Self(gap.at_ns, gap.length_ns)
    }

    /// Where a finding can be seen. A fault that comes in every step is shown in a steady one, and
    /// otherwise in its process's largest gap.
    pub fn of_finding(report: &Report, finding: &Finding) -> Option<Self> {
        if let Some(at_ns) = finding.at_ns {
            return Some(Self(at_ns, finding.length_ns?));
        }
        let steps = report.steps.iter();
        let steps = steps.filter(|it| it.process == finding.process || finding.rank.is_some());
        // The last of the slowest steps is the nearest to a usual one.
        let step = steps.flat_map(|it| &it.slowest).last().map(Self::of_step);
        let mut gaps = report.largest_gaps().map(|(_, gap)| gap);
        let gap = gaps.find(|gap| gap.process == finding.process);
        let gap = gap.filter(|_| finding.kind != Kind::SmallKernels);
        step.or(gap.map(Self::of_gap))
    }

    /// Every place that the page links to.
    pub fn all(report: &Report) -> impl Iterator<Item = Self> {
        let findings = report.findings.iter();
        let steps = report.steps.iter().flat_map(|steps| &steps.slowest);
        let gaps = report.largest_gaps().take(MAX_GAPS);
        (findings.filter_map(|finding| Self::of_finding(report, finding)))
            .chain(steps.map(Self::of_step))
            .chain(gaps.map(|(_, gap)| Self::of_gap(gap)))
    }

    /// The times that the page shows for it, if the first trace began at `origin_ns`.
    pub fn surroundings(self, origin_ns: u64) -> std::ops::Range<u64> {
        let (start, margin) = (origin_ns.saturating_add(self.0), self.1 / 4);
        start.saturating_sub(margin)..start.saturating_add(self.1).saturating_add(margin)
    }
}
