//! One side of a comparison: the part of a summary that `diff` needs.

use std::io::Read;

use anyhow::{Result, ensure};
use aqltap_trace::read::TraceSet;
use serde::Deserialize;

use super::chosen::Texts;
use crate::Naming;
use crate::groups::{Groups, Key, group};
use crate::steps::Steps;
use crate::summary::{Ending, Grid, Report, Sample, Timed};

/// No series that aqltap writes has more sums. Comparing two takes the square of their length.
const MOST_SUMS: usize = 1024;

#[derive(Debug, Deserialize)]
pub(super) struct Kernel {
    #[serde(flatten)]
    pub timed: Timed,
    pub mangled_name: Option<String>,
}

impl Kernel {
    /// What identifies it in both runs: its symbol, or else the range that it is named after.
    pub fn key(&self) -> Result<String, String> {
        (self.mangled_name.clone()).ok_or_else(|| self.timed.name.clone())
    }
}

#[derive(Debug, Deserialize)]
struct Ledger {
    lost: u64,
}

#[derive(Debug, Deserialize)]
struct Process {
    ending: Ending,
}

/// One run, from its traces or from what `aqltap report --json` printed for it.
#[derive(Debug, Deserialize)]
pub struct Run {
    pub(super) kernels: Vec<Kernel>,
    /// A summary that release 0.1.0 saved has no grids and no steps.
    #[serde(default)]
    pub(super) grids: Vec<Grid>,
    pub(super) steps: Option<Steps>,
    pub(super) modelled_times: bool,
    #[serde(default)]
    pub(super) untimed: u64,
    ledger: Ledger,
    processes: Vec<Process>,
    #[serde(skip)]
    lost_other_records: bool,
    /// The calls by kernel, grid and the other keys that [`Run::divide`] was given.
    #[serde(skip)]
    divided: Option<Groups>,
}

impl From<Report> for Run {
    fn from(report: Report) -> Self {
        let lost_other_records = report.lost_anything();
        let kernels = report.kernels.into_iter().map(|kernel| Kernel {
            timed: kernel.timed,
            mangled_name: kernel.mangled_name,
        });
        let endings = report
            .processes
            .iter()
            .filter(|it| !it.ran_on)
            .map(|process| process.ending);
        Self {
            kernels: kernels.collect(),
            grids: report.grids,
            steps: report.steps,
            modelled_times: report.modelled_times,
            untimed: report.untimed,
            ledger: Ledger {
                lost: report.ledger.lost,
            },
            processes: endings.map(|ending| Process { ending }).collect(),
            lost_other_records,
            divided: None,
        }
    }
}

impl Run {
    /// Reads what `aqltap report --json` printed.
    pub fn from_json(json: impl Read) -> Result<Self> {
        let run: Self = serde_json::from_reader(json)?;
        let has_kernel = |grid: &Grid| grid.kernel < run.kernels.len();
        ensure!(
            run.grids.iter().all(has_kernel),
            "one of its grids has no kernel"
        );
        let adds_up = |kernel: &Kernel| kernel.timed.untimed_calls <= kernel.timed.calls;
        ensure!(
            run.kernels.iter().all(adds_up),
            "a kernel has more untimed calls than calls"
        );
        let of_steps = (run.steps.iter()).flat_map(|s| [&s.time_series, &s.kernel_time_series]);
        let is_short = (of_steps.chain(run.grids.iter().map(|grid| &grid.series)))
            .all(|series| series.sums_ns.len() <= MOST_SUMS);
        ensure!(is_short, "one of its series is too long");
        Ok(run)
    }

    /// Whether it can be compared by these keys without [`Run::divide`].
    pub fn knows(&self, keys: &[Key]) -> bool {
        keys.iter()
            .all(|key| matches!(key, Key::Kernel | Key::Grid) && !self.grids.is_empty())
    }

    /// Reads the run's traces again, so that it can be compared by these keys.
    pub fn divide(&mut self, set: &TraceSet, keys: &[Key], naming: Naming) {
        self.divided = Some(group(
            set,
            &[keys, &[Key::Kernel, Key::Grid]].concat(),
            naming,
        ));
    }

    /// What the division lacks, in sentences.
    pub(super) fn warnings(&self) -> &[String] {
        self.divided.as_ref().map_or(&[], |groups| &groups.warnings)
    }

    /// The calls of each kernel with each grid, divided further if [`Run::divide`] was called.
    pub(super) fn parts(&self) -> Vec<(Texts, Sample)> {
        let Some(divided) = &self.divided else {
            let part = |grid: &Grid| {
                let kernel = self.kernels[grid.kernel].timed.name.clone();
                (
                    [("kernel", kernel), ("grid", grid.label())].into(),
                    grid.all,
                )
            };
            return self.grids.iter().map(part).collect();
        };
        let parts = divided.groups.iter().map(|group| {
            let sample = Sample {
                calls: group.timed_calls,
                mean_ns: group.mean_ns,
                stddev_ns: group.stddev_ns,
            };
            (group.key.clone(), sample)
        });
        parts.collect()
    }

    /// Whether any call of a kernel has a time.
    pub fn has_times(&self) -> bool {
        (self.kernels.iter()).any(|kernel| kernel.timed.timed_calls() > 0)
    }

    pub(super) fn kernel_ns(&self) -> u64 {
        let times = self.kernels.iter().map(|kernel| kernel.timed.total_ns);
        times.fold(0, u64::saturating_add)
    }

    pub(super) fn lost_anything(&self) -> bool {
        self.ledger.lost > 0 || self.lost_other_records
    }

    pub(super) fn is_unfinished(&self) -> bool {
        let mut endings = self.processes.iter().map(|process| process.ending);
        endings.any(|ending| matches!(ending, Ending::Running | Ending::CutShort))
    }
}
