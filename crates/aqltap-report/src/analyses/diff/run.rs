//! One side of a comparison: the part of a summary that `diff` needs.

use std::io::Read;

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::steps::Steps;
use crate::summary::{Ending, Grid, Report, Timed};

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
}

impl From<Report> for Run {
    fn from(report: Report) -> Self {
        let lost_other_records = report.lost_anything();
        let kernels = report.kernels.into_iter().map(|kernel| Kernel {
            timed: kernel.timed,
            mangled_name: kernel.mangled_name,
        });
        let endings = report.processes.iter().map(|process| process.ending);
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
        Ok(run)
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
