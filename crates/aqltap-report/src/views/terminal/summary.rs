//! Shows the summary of a set of traces as text.

use std::fmt::{self, Formatter};

use aqltap_trace::model::Caller;

use super::table::Table;
use crate::gather::machines::describe;
use crate::idle::IdleCause;
use crate::summary::{Process, Report, Timed};
use crate::text::{Layout, TimeUnit, count, ns, printable, shorten, shorten_apart};

/// How many idle gaps are shown, and how many characters a row of their table takes without what
/// the host was doing and the names of its two kernels.
const GAPS: usize = 3;
const GAP_FIGURES: usize = 42;

/// The most characters that a call, a range or a caller takes in that table.
const DURING_WIDTH: usize = 40;

/// The fewest characters that a kernel's name is cut to in the table of idle gaps.
const SHORTEST_NAME: usize = 12;

/// The most rows that one queue gets in the table of kernels in flight.
const IN_FLIGHT_RUNS: usize = 5;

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
                // A caller's mark would take all the room that is kept for its file and line.
                let name = name.as_ref()?.trim_end_matches(Caller::MARK);
                Some(format!("; {word} {}", shorten(name, widest)))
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
    pub fn of(&self, process: &Process) -> String {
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
}
