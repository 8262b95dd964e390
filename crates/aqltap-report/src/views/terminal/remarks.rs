//! Shows the ledger, the warnings and the notes, with which a summary ends.

use std::collections::BTreeMap;
use std::fmt;

use super::summary::SummaryWriter;
use crate::gather::machines::describe;
use crate::summary::{Ending, Process, Report};
use crate::text::{Layout, count, losses, shorten};

/// A warning or a note is cut so that it takes at most this many lines.
const REMARK_LINES: usize = 10;

/// The most processes that are named as having lost records for one cause.
const NAMED_PROCESSES: usize = 4;

impl SummaryWriter<'_, '_> {
    pub(super) fn ledger(&mut self) -> fmt::Result {
        let Report {
            suspect_times,
            suspect_copies,
            serialized,
            ..
        } = *self.report;
        writeln!(self.f, "\nledger: {}", self.report.balance())?;
        for (suspects, what) in [(suspect_times, "dispatch"), (suspect_copies, "copy")] {
            if suspects > 0 {
                self.line(&format!(
                    "suspect times: {}, kept in exports and left out of the statistics",
                    count(suspects, what)
                ))?;
            }
        }
        if serialized > 0 {
            self.line(&format!(
                "serialised: {} with a shared or counted signal, which later packets waited for",
                count(serialized, "dispatch")
            ))?;
        }
        let (untimed, clocks) = (self.report.about_untimed(), self.report.about_clocks());
        let mut lines = untimed.into_iter().chain(clocks.take(self.layout.rows));
        lines.try_for_each(|text| self.line(&text))
    }

    /// Names the processes whose traces are missing or could not be written, with a line for each
    /// cause.
    pub(super) fn shortfalls(&mut self) -> fmt::Result {
        let mut by_cause = BTreeMap::<_, Vec<_>>::new();
        for shortfall in &self.report.shortfalls {
            by_cause
                .entry(&shortfall.cause)
                .or_default()
                .push(shortfall);
        }
        for (cause, shortfalls) in by_cause {
            let named = shortfalls.iter().take(NAMED_PROCESSES);
            let named = named.map(|one| describe(one.rank, one.pid, &one.host));
            let mut who = named.collect::<Vec<_>>().join("; ");
            if let more @ 1.. = shortfalls.len().saturating_sub(NAMED_PROCESSES) {
                who += &format!(" and {more} more");
            }
            self.line(&format!("warning: the trace {cause} [{who}]"))?;
        }
        Ok(())
    }

    /// Writes the warnings and notes. One that applies to several processes is written once, with a
    /// count of them.
    pub(super) fn remarks(&mut self) -> fmt::Result {
        let mut said = BTreeMap::<String, (usize, Vec<&Process>)>::new();
        for process in &self.report.processes {
            for remark in remarks(process) {
                let order = said.len();
                let (_, processes) = said.entry(remark).or_insert((order, Vec::new()));
                if !processes
                    .last()
                    .is_some_and(|last| std::ptr::eq(*last, process))
                {
                    processes.push(process);
                }
            }
        }
        // The summary's tables are kept short, but a warning is worth its line.
        let most = self.layout.rows.max(Layout::ROWS);
        let mut said: Vec<_> = said.into_iter().collect();
        said.sort_by_key(|(remark, (order, _))| (remark.starts_with("note"), *order));
        for (remark, (_, processes)) in said.iter().take(most) {
            let of = match processes.len() - 1 {
                0 => self.of(processes[0]),
                more => format!("{} and {more} more", self.of(processes[0])),
            };
            let of = of.strip_prefix(", ").map(|of| format!(" [{of}]"));
            let remark = shorten(remark, self.layout.width.saturating_mul(REMARK_LINES));
            self.line(&format!("{remark}{}", of.unwrap_or_default()))?;
        }
        if let more @ 1.. = said.len().saturating_sub(most) {
            self.line(&format!(
                "and {more} more; `aqltap report --top 0` shows all"
            ))?;
        }
        for file in &self.report.unreadable {
            self.line(&format!("warning: {file}"))?;
        }
        Ok(())
    }
}

fn remarks(process: &Process) -> Vec<String> {
    let mut remarks = Vec::new();
    remarks.extend(match (process.ending, &process.how_ended) {
        (Ending::Running, _) if process.ran_on => None,
        (Ending::Running, _) => Some("note: the process is still running".to_owned()),
        (_, None) => None,
        (Ending::CutShort, Some(how)) => {
            Some(format!("warning: the run was cut short: the process {how}"))
        }
        (Ending::Ended, Some(how)) => {
            Some(format!("note: the process {how}, with no work in flight"))
        }
        (_, Some(how)) => Some(format!("note: the process {how}")),
    });
    if process.lacks_its_end {
        remarks.push(
            "warning: the last records may be missing, and are not counted: the process did not \
             close its trace, and its shared memory was never had or is out of reach"
                .to_owned(),
        );
    }
    let by_kind = process
        .other_losses
        .iter()
        .map(|(&kind, &lost)| (kind, lost));
    remarks.extend(losses(by_kind).map(|loss| format!("warning: {loss}")));
    let damage = process.damage.iter();
    remarks.extend(damage.map(|what| format!("warning: {} is damaged: {what}", process.file)));
    remarks.extend(process.notes.iter().map(|note| format!("note: {note}")));
    remarks
}
