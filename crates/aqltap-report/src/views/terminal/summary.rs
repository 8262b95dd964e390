//! Shows the summary of a set of traces as text.

use std::collections::BTreeMap;
use std::fmt::{self, Formatter};

use super::table::Table;
use crate::gather::machines::describe;
use crate::idle::IdleCause;
use crate::summary::{Ending, Process, Report, Span, Timed};
use crate::text::{Layout, TimeUnit, count, losses, ns, printable, shorten, shorten_apart};

/// What a user may choose about the summary, beside its size.
#[derive(Clone, Debug, Default)]
pub struct SummaryStyle {
    /// The unit of the times in its tables of kernels, copies, calls, ranges, GPUs, gaps and
    /// processes.
    pub unit: TimeUnit,
    /// Sets of [`SUMMARY_DOMAINS`](super::SUMMARY_DOMAINS), each of which gets a table of its own.
    pub groups: Vec<Vec<&'static str>>,
}

impl Report {
    pub(crate) fn headline(&self) -> String {
        format!(
            "aqltap: {} of {} on {}, from {}",
            count(self.ledger.recorded, "dispatch"),
            count(self.kernels.len() as u64, "kernel"),
            count(self.gpus.len() as u64, "GPU"),
            count(
                (self.processes.len() + self.missing_traces()) as u64,
                "process"
            ),
        )
    }

    /// Returns the sentences that a user should read before any of the report's figures, such as
    /// that the times are modelled.
    pub(crate) fn caveats(&self) -> impl Iterator<Item = String> {
        let modelled = "The times are modelled: the software GPU does not execute kernels.";
        let modelled = self.modelled_times.then(|| modelled.to_owned());
        let empty = self.empty_because.iter();
        let fault = self.processes.iter().find_map(|it| it.faults.first());
        let fault = fault.map(|text| format!("{text}. `aqltap explain` says what was running."));
        let reasons = self
            .processes
            .iter()
            .filter_map(|it| it.snapshot_reason.as_ref());
        let mut reasons = Vec::from_iter(reasons);
        reasons.sort_unstable();
        reasons.dedup();
        let snapshot = match reasons[..] {
            [] => None,
            [reason] => Some(format!("This is a snapshot: {reason}.")),
            _ => Some(format!(
                "These are {} snapshots together. Give one's folder to see it alone.",
                reasons.len()
            )),
        };
        let between = |it: Span| format!("from {} to {}", ns(it.from_ns), ns(it.to_ns));
        let window = (self.window).map(|it| format!("This covers the window {}.", between(it)));
        let kept = self.kept.map(|it| {
            let length = ns(it.to_ns - it.from_ns);
            format!(
                "--max-size has kept {length} of dispatches, {}.",
                between(it)
            )
        });
        let parts = snapshot.into_iter().chain(window).chain(kept);
        (fault.into_iter().chain(parts).chain(modelled))
            .chain(empty.map(|reason| format!("No kernel was recorded: {reason}.")))
    }

    /// Returns a sentence that counts the untimed dispatches and says why they are, if there are any.
    pub(crate) fn about_untimed(&self) -> Option<String> {
        (self.untimed > 0).then(|| {
            format!(
                "untimed: {} with no barrier bit and a shared or hand-built completion signal, \
                 because timing such a kernel would hold back the ones behind it",
                count(self.untimed, "dispatch")
            )
        })
    }

    /// Returns a sentence for each GPU whose clock is off the host's.
    pub(crate) fn about_clocks(&self) -> impl Iterator<Item = String> {
        /// A smaller offset is within the error with which we read the host's clock.
        const LEAST_NS: u64 = 1000;
        self.gpus.iter().filter_map(|gpu| {
            let [low, high] = gpu.clock_offset_range_ns?.map(i64::unsigned_abs);
            let (least, most) = (low.min(high), low.max(high));
            let side = if gpu.clock_offset_ns > 0 {
                "ahead of"
            } else {
                "behind"
            };
            (gpu.clock_offset_ns.unsigned_abs() >= LEAST_NS).then(|| {
                format!(
                    "clock offset: {} is {} to {} {side} the host, which changes no duration",
                    gpu.label,
                    ns(least),
                    ns(most)
                )
            })
        })
    }

    /// Returns the ledger written as an equation: the dispatches seen, as the sum of what became of
    /// them.
    pub(crate) fn balance(&self) -> String {
        let ledger = self.ledger;
        let overwritten = match ledger.overwritten {
            0 => String::new(),
            n => format!(" + {n} overwritten"),
        };
        format!(
            "{} seen = {} recorded{overwritten} + {} filtered + {} in flight + {} lost",
            ledger.seen,
            ledger.recorded,
            ledger.filtered,
            ledger.in_flight,
            ledger.really_lost()
        )
    }

    /// The summary as text for people. Control characters from the traces are escaped.
    pub fn display(&self, layout: Layout) -> impl fmt::Display {
        fmt::from_fn(move |f| write!(f, "{}", self.display_as(layout, &SummaryStyle::default())))
    }

    /// The summary as [`Self::display`] gives it, in another style.
    pub fn display_as(&self, layout: Layout, style: &SummaryStyle) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            self.write_failed_allocation(f, layout)?;
            let mut writer = SummaryWriter::new(self, layout, f);
            writer.unit = style.unit;
            writer.heading()?;
            writer.findings()?;
            writer.steps()?;
            writer.times()?;
            (style.groups.iter()).try_for_each(|group| writer.domains(group))?;
            writer.gpus()?;
            writer.gaps(GAPS)?;
            self.write_memory(writer.f, layout)?;
            writer.processes()?;
            writer.extras()?;
            writer.ledger()?;
            writer.shortfalls()?;
            writer.remarks()
        })
    }
}

pub(super) struct SummaryWriter<'a, 'f> {
    pub report: &'a Report,
    pub layout: Layout,
    pub unit: TimeUnit,
    pub f: &'a mut Formatter<'f>,
}

const TIMED: [&str; 7] = ["calls", "total", "mean", "p50", "p99", "max", "share"];

fn timed(row: &Timed, unit: TimeUnit) -> Vec<String> {
    let ns = |ns| unit.ns(ns);
    let figures = [
        ns(row.total_ns),
        unit.duration(row.mean_ns),
        ns(row.p50_ns),
        ns(row.p99_ns),
        ns(row.max_ns),
        format!("{:.1}%", row.percent),
    ];
    let figures = figures.map(|text| {
        if row.timed_calls() > 0 {
            text
        } else {
            "-".into()
        }
    });
    let cells = [row.calls.to_string()].into_iter().chain(figures);
    cells.chain([row.name.clone()]).collect()
}

impl<'a, 'f> SummaryWriter<'a, 'f> {
    pub fn new(report: &'a Report, layout: Layout, f: &'a mut Formatter<'f>) -> Self {
        Self {
            report,
            layout,
            unit: TimeUnit::Fitting,
            f,
        }
    }

    /// A function that formats nanoseconds in the summary's unit.
    fn in_unit(&self) -> impl Fn(u64) -> String + Copy + use<> {
        let unit = self.unit;
        move |ns| unit.ns(ns)
    }

    /// Writes a table with as many of `rows` as the layout allows. If there are no rows, it writes
    /// nothing.
    pub fn table(
        &mut self,
        title: &str,
        heading: &[&str],
        rows: impl Iterator<Item = Vec<String>>,
    ) -> fmt::Result {
        let mut rows = rows.peekable();
        if rows.peek().is_none() {
            return Ok(());
        }
        let mut table = Table::new(heading, self.layout.width);
        rows.by_ref()
            .take(self.layout.rows)
            .for_each(|row| table.row(row));
        write!(self.f, "\n{}\n{table}", printable(title))?;
        match rows.count() {
            0 => Ok(()),
            more => writeln!(
                self.f,
                "  and {more} more; `aqltap report --top 0` shows all"
            ),
        }
    }

    pub fn line(&mut self, text: &str) -> fmt::Result {
        writeln!(self.f, "{}", printable(text))
    }

    pub fn heading(&mut self) -> fmt::Result {
        let report = self.report;
        self.line(&report.headline())?;
        report.caveats().try_for_each(|text| self.line(&text))
    }

    fn times(&mut self) -> fmt::Result {
        let (report, unit, ns) = (self.report, self.unit, self.in_unit());
        let heading = |last| [&TIMED[..], &[last]].concat();
        let kernels = report
            .kernels
            .iter()
            .map(|kernel| timed(&kernel.timed, unit));
        self.table("Kernels", &heading("kernel"), kernels)?;
        self.since_start()?;
        self.copies()?;
        self.table(
            "Host calls",
            &heading("function"),
            report.apis.iter().map(|api| timed(api, unit)),
        )?;
        let ranges = report.range_groups.iter().map(|group| {
            let range = &group.totals;
            let times = [range.host_ns, group.p50_ns, group.p99_ns, group.max_ns].map(ns);
            let launched = [range.dispatches.to_string(), ns(range.gpu_ns)];
            let figures = [range.calls.to_string()].into_iter().chain(times);
            figures
                .chain(launched)
                .chain([range.name.clone()])
                .collect()
        });
        let heading = [
            "calls",
            "host time",
            "p50",
            "p99",
            "max",
            "dispatches",
            "GPU time",
            "range",
        ];
        self.table("Ranges", &heading, ranges)
    }

    fn since_start(&mut self) -> fmt::Result {
        let (Some(all), ns) = (&self.report.since_start, self.in_unit()) else {
            return Ok(());
        };
        let rows = all.kernels.iter().map(|it| {
            let share = 100.0 * it.total_ns as f64 / all.kernel_ns.max(1) as f64;
            vec![
                it.calls.to_string(),
                ns(it.total_ns),
                format!("{share:.1}%"),
                it.name.clone(),
            ]
        });
        let title = format!(
            "Since the start: {}, {}",
            count(all.dispatches, "dispatch"),
            ns(all.kernel_ns)
        );
        self.table(&title, &["calls", "total", "share", "kernel"], rows)
    }

    pub fn copies(&mut self) -> fmt::Result {
        let unit = self.unit;
        let copies = self.report.copies.iter().map(|copies| {
            let mut row = timed(&copies.timed, unit);
            row.insert(TIMED.len(), copies.bytes.to_string());
            row
        });
        self.table("Copies", &[&TIMED[..], &["bytes", "copy"]].concat(), copies)
    }

    pub fn gpus(&mut self) -> fmt::Result {
        let ns = self.in_unit();
        let gpus = self.report.gpus.iter().map(|gpu| {
            let busy = [ns(gpu.busy_ns), format!("{:.1}%", gpu.busy_percent)];
            let name = format!("{}: {} at {}", gpu.label, gpu.name, gpu.pci);
            let idle = gpu.idle.causes.parts().map(ns);
            let figures = [gpu.dispatches.to_string()].into_iter().chain(busy);
            figures.chain(idle).chain([name]).collect()
        });
        let causes = IdleCause::ALL.map(IdleCause::name);
        let heading = [&["dispatches", "busy", "share"], &causes[..], &["GPU"]].concat();
        self.table("GPUs: busy time, and idle time by cause", &heading, gpus)
    }

    /// Writes the largest gaps, up to `most` of them.
    pub fn gaps(&mut self, most: usize) -> fmt::Result {
        let (report, ns) = (self.report, self.in_unit());
        let gaps = Vec::from_iter(report.largest_gaps().take(most.min(self.layout.rows)));
        let widest = if self.layout.width == usize::MAX {
            usize::MAX
        } else {
            DURING_WIDTH
        };
        let doings = Vec::from_iter(gaps.iter().map(|(_, gap)| {
            let during = &gap.during;
            let parts = [
                ("in", &during.call),
                ("in range", &during.range),
                ("before", &during.caller),
            ];
            let known = parts.into_iter().filter_map(|(word, name)| {
                Some(format!("; {word} {}", shorten(name.as_ref()?, widest)))
            });
            known.collect::<String>()
        }));
        let longest = doings.iter().map(|text| text.chars().count()).max();
        let room = (self.layout.width).saturating_sub(GAP_FIGURES + longest.unwrap_or(0)) / 2;
        let names = gaps.iter().flat_map(|(_, gap)| [&*gap.before, &*gap.after]);
        let names = shorten_apart(&names.collect::<Vec<_>>(), room.max(SHORTEST_NAME));
        let texts = names.chunks(2).zip(&doings);
        let rows = gaps.iter().zip(texts).map(|((gpu, gap), (names, doing))| {
            vec![
                ns(gap.length_ns),
                ns(gap.at_ns),
                gap.cause.name().to_owned(),
                gpu.label.clone(),
                format!("{} → {}{doing}", names[0], names[1]),
            ]
        });
        let heading = [
            "length",
            "at",
            "cause",
            "GPU",
            "between, and what the host did",
        ];
        self.table("Largest idle gaps", &heading, rows)?;
        for (unseen, kind) in [
            (report.ledger.filtered, "Filtered"),
            (report.untimed, "Untimed"),
        ] {
            if unseen > 0 && !gaps.is_empty() {
                self.line(&format!(
                    "{kind} kernels may have run in these gaps, whatever cause is shown."
                ))?;
            }
        }
        Ok(())
    }

    pub fn processes(&mut self) -> fmt::Result {
        let (report, ns) = (self.report, self.in_unit());
        if report.processes.len() < 2 {
            return Ok(());
        }
        let processes = report.processes.iter().map(|process| {
            let gpus = process.gpus.iter();
            let gpus = gpus.map(|used| report.gpus[used.gpu].label.as_str());
            let gpus = gpus.collect::<Vec<_>>().join(", ");
            let name = describe(process.rank, process.pid, &process.host);
            vec![
                process.ledger.recorded.to_string(),
                ns(process.kernel_ns),
                if gpus.is_empty() {
                    name
                } else {
                    format!("{name}: {gpus}")
                },
            ]
        });
        self.table(
            "Processes",
            &["dispatches", "kernel time", "process"],
            processes,
        )?;
        if report.ranks.iter().all(|rank| rank.processes == 1) {
            return Ok(());
        }
        let ranks = report.ranks.iter().map(|rank| {
            vec![
                rank.dispatches.to_string(),
                ns(rank.kernel_ns),
                rank.processes.to_string(),
                rank.rank.to_string(),
            ]
        });
        self.table(
            "Ranks",
            &["dispatches", "kernel time", "processes", "rank"],
            ranks,
        )
    }

    /// Returns a suffix such as `, pid 7 on node` that says which process a line is about. It is
    /// empty if the report has only one process.
    fn of(&self, process: &Process) -> String {
        match self.report.processes.len() + self.report.missing_traces() {
            1 => String::new(),
            _ => format!(", {}", describe(process.rank, process.pid, &process.host)),
        }
    }

    fn extras(&mut self) -> fmt::Result {
        let report = self.report;
        let labels = report.labels.iter();
        let labels = labels.map(|(label, packets)| vec![packets.to_string(), label.clone()]);
        self.table("Rules and labels", &["packets", "label"], labels)?;
        self.tools()?;

        let (mut counters, mut in_flight) = (Vec::new(), Vec::new());
        for process in &report.processes {
            let of = self.of(process);
            for counter in &process.counters {
                let gpu = counter.gpu_index.map(|index| format!(", GPU {index}"));
                let name = format!("{}{}{of}", counter.name, gpu.unwrap_or_default());
                counters.push(vec![counter.value.to_string(), name]);
            }
            for queue in process.in_flight.chunk_by(|a, b| a.queue == b.queue) {
                // Thousands of dispatches may be queued behind the one that is stuck, so
                // consecutive dispatches of one kernel share a row, and only each queue's first few
                // rows are shown.
                for run in queue.chunk_by(|a, b| a.name == b.name).take(IN_FLIGHT_RUNS) {
                    let (age, queue) = (ns(run[0].age_ns), format!("{}{of}", run[0].queue));
                    in_flight.push(vec![queue, run.len().to_string(), age, run[0].name.clone()]);
                }
            }
        }
        self.table("Counters", &["value", "counter"], counters.into_iter())?;
        self.table(
            "In flight",
            &["queue", "calls", "age", "kernel in flight"],
            in_flight.into_iter(),
        )
    }

    fn ledger(&mut self) -> fmt::Result {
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
    fn shortfalls(&mut self) -> fmt::Result {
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
    fn remarks(&mut self) -> fmt::Result {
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

/// How many idle gaps are shown, and how many characters a row of their table takes without what
/// the host was doing and the names of its two kernels.
const GAPS: usize = 3;
const GAP_FIGURES: usize = 42;
/// The most characters that a call, a range or a caller takes in that table.
const DURING_WIDTH: usize = 40;

/// The fewest characters that a kernel's name is cut to in the table of idle gaps.
const SHORTEST_NAME: usize = 12;
/// A warning or a note is cut so that it takes at most this many lines.
const REMARK_LINES: usize = 10;

/// The most processes that are named as having lost records for one cause.
const NAMED_PROCESSES: usize = 4;

/// The most rows that one queue gets in the table of kernels in flight.
const IN_FLIGHT_RUNS: usize = 5;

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
