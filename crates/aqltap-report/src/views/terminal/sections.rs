//! Shows one topic of a summary in full. These tables are the evidence for the findings.

use std::fmt;
use std::str::FromStr;

use super::diff::GRID;
use super::summary::SummaryWriter;
use crate::gather::machines::rank_or_pid;
use crate::idle::Idle;
use crate::summary::{Extreme, Report};
use crate::text::{Layout, duration, ns};

/// A topic of a summary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Section {
    /// The slowest steps.
    Steps,
    /// The idle time by call, range and caller, and the largest gaps.
    Idle,
    /// How the ranks arrive at collectives, and how kernels differ between them.
    Ranks,
    /// The kernels by grid.
    Grids,
    /// The copies, and the idle time by call.
    Copies,
}

impl Section {
    /// The words for the sections, in the order of their declaration.
    pub const NAMES: [&str; 5] = ["steps", "idle", "ranks", "grids", "copies"];
}

impl FromStr for Section {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        let all = [
            Self::Steps,
            Self::Idle,
            Self::Ranks,
            Self::Grids,
            Self::Copies,
        ];
        let found = Self::NAMES
            .into_iter()
            .zip(all)
            .find(|(name, _)| *name == word);
        let expected = || format!("expected one of {}", Self::NAMES.join(", "));
        found.map(|(_, section)| section).ok_or_else(expected)
    }
}

impl Report {
    /// One topic of the summary in full, as text for people.
    pub fn display_section(&self, section: Section, layout: Layout) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            let mut writer = SummaryWriter::new(self, layout, f);
            writer.heading()?;
            match section {
                Section::Steps => writer.slowest_steps(),
                Section::Idle => {
                    writer.gpus()?;
                    writer.waits_for_the_host()?;
                    writer.gaps(usize::MAX)
                }
                Section::Ranks => writer.ranks(),
                Section::Grids => writer.grids(),
                Section::Copies => {
                    writer.copies()?;
                    writer.gpus()?;
                    writer.waits_for_the_host()
                }
            }
        })
    }
}

impl SummaryWriter<'_, '_> {
    fn slowest_steps(&mut self) -> fmt::Result {
        let Some(steps) = &self.report.steps else {
            return self
                .line("No steps were found. Mark them with roctx, and run with `--marker-trace`.");
        };
        self.steps()?;
        let rows = steps.slowest.iter().map(|step| {
            let busy_ns = step.length_ns - step.idle_ns;
            let times = [step.length_ns, busy_ns, step.idle_ns, step.at_ns].map(ns);
            let how = step.difference.as_ref().map(|how| format!(": {how}"));
            let what = step.name(steps.count) + &how.unwrap_or_default();
            times
                .into_iter()
                .chain([step.dispatches.to_string(), what])
                .collect()
        });
        let heading = ["time", "busy", "idle", "at", "kernels", "step"];
        self.table("Slowest steps", &heading, rows)
    }

    fn waits_for_the_host(&mut self) -> fmt::Result {
        let report = self.report;
        let topics = [
            (
                "call",
                "--hip-trace",
                (|idle| &idle.by_call) as fn(&Idle) -> &Vec<_>,
            ),
            ("range", "--marker-trace", |idle| &idle.by_range),
            ("caller", "--stacks", |idle| &idle.by_caller),
        ];
        for (topic, flag, shares) in topics {
            let all = report.waits(shares);
            let title = format!("Waits for the host, by {topic}");
            if all.is_empty() {
                writeln!(
                    self.f,
                    "\n{title}: none is known; `run {flag}` records them"
                )?;
                continue;
            }
            let rows = all.into_iter().map(|(gpu, share)| {
                let name = share.name.clone().unwrap_or_else(|| "(none)".into());
                vec![ns(share.total_ns), gpu.label.clone(), name]
            });
            self.table(&title, &["time", "GPU", topic], rows)?;
        }
        Ok(())
    }

    fn ranks(&mut self) -> fmt::Result {
        let report = self.report;
        let arrivals = report.ranks.iter().filter_map(|rank| {
            let arrivals = rank.collectives.as_ref()?;
            Some(vec![
                arrivals.matched.to_string(),
                arrivals.last.to_string(),
                duration(arrivals.late_ns),
                ns(arrivals.waited_ns),
                format!("rank {}", rank.rank),
            ])
        });
        let heading = [
            "matched",
            "arrived last",
            "later than others",
            "waited",
            "rank",
        ];
        self.table("Collectives", &heading, arrivals)?;
        self.processes()?;
        let place = |at: Extreme| [rank_or_pid(at.rank, at.pid), duration(at.mean_ns)];
        let extremes = report.kernels.iter().filter_map(|kernel| {
            let mut row = [place(kernel.slowest?), place(kernel.fastest?)].concat();
            row.push(kernel.timed.name.clone());
            Some(row)
        });
        let heading = ["slowest", "mean", "fastest", "mean", "kernel"];
        self.table("Kernels across ranks", &heading, extremes)
    }

    fn grids(&mut self) -> fmt::Result {
        let report = self.report;
        let rows = report.grids.iter().map(|grid| {
            vec![
                grid.all.calls.to_string(),
                duration(grid.all.total_ns()),
                duration(grid.all.mean_ns),
                if grid.max_ns > 0 {
                    ns(grid.max_ns)
                } else {
                    "-".into()
                },
                grid.workgroups.map_or("-".into(), |n| n.to_string()),
                grid.label(),
                report.kernels[grid.kernel].timed.name.clone(),
            ]
        });
        let heading = [
            "calls",
            "total",
            "mean",
            "warm max",
            "workgroups",
            GRID,
            "kernel",
        ];
        self.table("Kernels by grid", &heading, rows)
    }
}
