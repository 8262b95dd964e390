//! Shows the use of memory as text: a failed allocation, and each GPU's peak.

use std::fmt::{self, Formatter};

use super::table::Table;
use crate::gather::machines::rank_or_pid;
use crate::memory::{Failure, Holding, Memory};
use crate::summary::Report;
use crate::text::{Layout, bytes, count, printable};

/// How many holders are shown of a failure or a peak, unless all rows were asked for.
const HOLDERS: usize = 5;
const UNKNOWN_GPU: &str = "one of the GPUs";

/// Where some memory was asked for, as in ` by main (app.py:3) in range "load"`.
fn place(caller: &Option<String>, range: &Option<String>) -> String {
    let by = caller.iter().map(|caller| format!(" by {caller}"));
    let within = range.iter().map(|range| format!(" in range \"{range}\""));
    by.chain(within).collect()
}

impl Report {
    /// Each GPU's and CPU's use of memory, with a name for that memory.
    pub(crate) fn memories(&self) -> impl Iterator<Item = (String, &Memory)> {
        let gpus = self.gpus.iter();
        let gpus = gpus.map(|gpu| (gpu.label.clone(), &gpu.memory));
        let hosts = self.host_memory.iter().map(|host| {
            let name = &self.processes[host.process].host;
            (format!("the host {name}"), &host.memory)
        });
        (gpus.chain(hosts)).chain([(UNKNOWN_GPU.into(), &self.unknown_gpu_memory)])
    }

    /// The failure that is told of: the last on the GPU or CPU that had the latest.
    pub(crate) fn last_failure(&self) -> Option<(String, &Failure)> {
        let last = (self.memories()).filter_map(|(name, it)| Some((name, it.failures.last()?)));
        last.max_by_key(|(_, failure)| failure.at_ns)
    }

    /// Names a process, unless it is the only one.
    fn which(&self, process: usize) -> Option<String> {
        let process = &self.processes[process];
        (self.processes.len() > 1).then(|| rank_or_pid(process.rank, process.pid))
    }

    /// Says what the last failed allocation asked for, and how much was held then.
    pub(crate) fn about_failed_allocation(&self) -> Option<String> {
        let counts = self.memories().map(|(_, memory)| memory.failure_count);
        let failures = Some(counts.fold(0, u64::saturating_add)).filter(|&all| all > 0)?;
        let failed = format!("{} failed", count(failures, "allocation"));
        let Some((memory, failure)) = self.last_failure() else {
            return Some(format!(
                "Out of memory: {failed}, of which the trace has no record left."
            ));
        };
        let who = (self.which(failure.process)).unwrap_or_else(|| "the process".into());
        let others = (failure.held_by_others_bytes.filter(|&held| held > 0))
            .map(|held| format!(" and other processes {}", bytes(held)));
        let held = match (&*memory, others.unwrap_or_default()) {
            (UNKNOWN_GPU, _) => String::new(),
            (_, others) => format!(" while {who} held {}{others}", bytes(failure.held_bytes)),
        };
        let asked = Some(place(&failure.caller, &failure.range)).filter(|it| !it.is_empty());
        Some(format!(
            "Out of memory: a request for {} on {memory}{} {}{held}.{}",
            bytes(failure.bytes),
            asked.map_or_else(String::new, |place| format!(",{place},")),
            match failure.refused {
                true => "was refused by a limit or a tool",
                false => "failed",
            },
            match failures {
                1 => String::new(),
                _ => format!(" In all, {failed}; this was the last."),
            },
        ))
    }

    fn write_holders(
        &self,
        f: &mut Formatter<'_>,
        layout: Layout,
        (holdings, total): (&[Holding], u64),
    ) -> fmt::Result {
        let most = match layout.rows {
            rows if rows > Layout::ROWS => rows,
            rows => rows.min(HOLDERS),
        };
        let mut table = Table::new(&["held", "buffers", "allocated"], layout.width);
        let mut rest = total;
        for holding in holdings.iter().take(most) {
            rest = rest.saturating_sub(holding.bytes);
            let (buffers, place) = match place(&holding.caller, &holding.range).trim_start() {
                _ if holding.unknown => ("?".into(), "at places that the trace lacks".into()),
                "" => (
                    holding.buffers.to_string(),
                    "outside any traced range".into(),
                ),
                place => (holding.buffers.to_string(), place.to_owned()),
            };
            let of = self.which(holding.process).map(|who| format!(", {who}"));
            table.row([
                bytes(holding.bytes),
                buffers,
                place + &of.unwrap_or_default(),
            ]);
        }
        if rest > 0 {
            table.row([bytes(rest), String::new(), "elsewhere".into()]);
        }
        write!(f, "{table}")
    }

    /// Writes the last failed allocation with the largest holders, and a blank line, if one failed.
    pub(super) fn write_failed_allocation(
        &self,
        f: &mut Formatter<'_>,
        layout: Layout,
    ) -> fmt::Result {
        let Some(sentence) = self.about_failed_allocation() else {
            return Ok(());
        };
        writeln!(f, "{}", printable(&sentence))?;
        if let Some((_, failure)) = self.last_failure().filter(|it| !it.1.holders.is_empty()) {
            let total =
                (failure.held_bytes).saturating_add(failure.held_by_others_bytes.unwrap_or(0));
            self.write_holders(f, layout, (&failure.holders, total))?;
            if failure.holders.iter().all(|it| it.caller.is_none()) {
                writeln!(
                    f,
                    "  `aqltap run --stacks` names the line of each allocation."
                )?;
            }
        }
        writeln!(f)
    }

    /// Writes each GPU's peak, with its largest holders if the trace tells them apart.
    pub(super) fn write_memory(&self, f: &mut Formatter<'_>, layout: Layout) -> fmt::Result {
        let gpus = self.memories().take(self.gpus.len());
        let mut used = gpus.filter(|(_, memory)| memory.peak_bytes > 0).peekable();
        if used.peek().is_some() {
            writeln!(f)?;
        }
        for (name, memory) in used.by_ref().take(layout.rows) {
            let bound = if memory.peak_is_lower_bound {
                "at least "
            } else {
                ""
            };
            let peak = bytes(memory.peak_bytes);
            writeln!(f, "peak memory: {bound}{peak} on {}", printable(&name))?;
            let tells = |it: &Holding| it.range.is_some() || it.caller.is_some() || it.unknown;
            if memory.at_peak.len() > 1 || memory.at_peak.iter().any(tells) {
                self.write_holders(f, layout, (&memory.at_peak, memory.peak_bytes))?;
            }
        }
        match used.count() {
            0 => Ok(()),
            more => writeln!(f, "  and {more} more; `aqltap report --top 0` shows all"),
        }
    }
}
