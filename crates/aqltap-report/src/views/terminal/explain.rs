//! Shows the explanation of a job's state as text.

use std::fmt::{self, Display};

use super::dispatch;
use crate::explain::{
    Cause, Explanation, Fault, Finding, Packet, PacketKind, Process, Queue, QueueOrCopy, Signal,
    State,
};
use crate::gather::machines::describe;
use crate::text::{Layout, count, ns, printable, shorten};

/// The most characters of a name that are shown, and the most items that one line lists, whether
/// they are groups of waiting packets or pieces of work that would complete a signal.
const NAME: usize = 120;
const ITEMS: usize = 4;

impl Display for PacketKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Dispatch => "dispatch",
            Self::BarrierAnd => "barrier-and",
            Self::BarrierOr => "barrier-or",
            Self::BarrierValue => "barrier-value",
            Self::Copy => "copy",
            Self::Other => "other",
        })
    }
}

/// Appends the lines that `each` makes for the first `most` items, and then a line that says how
/// many items were left out.
fn some<T>(lines: &mut Vec<String>, items: &[T], most: usize, each: impl Fn(&T) -> Vec<String>) {
    lines.extend(items.iter().take(most).flat_map(each));
    if let more @ 1.. = items.len().saturating_sub(most) {
        lines.push(format!(
            "  and {more} more; `aqltap explain --json` has all"
        ));
    }
}

impl Explanation {
    /// The explanation as text for people. Control characters from the traces are escaped.
    pub fn display(&self, layout: Layout) -> impl Display {
        let mut lines = vec![self.verdict()];
        some(&mut lines, &self.findings, layout.rows, |finding| {
            vec![format!("  {}", self.sentence(finding))]
        });

        // If there are too many processes to show them all, those that the findings name are moved
        // to the front.
        let mut order: Vec<_> = self.processes.iter().enumerate().collect();
        if order.len() > layout.rows {
            order.sort_by_cached_key(|(index, _)| {
                let named = self.findings.iter().position(|f| f.process == *index);
                named.unwrap_or(usize::MAX)
            });
        }
        some(&mut lines, &order, layout.rows, |(_, process)| {
            process_lines(process, layout.rows)
        });

        if !self.unknown.is_empty() {
            lines.extend([String::new(), "What the trace cannot tell:".into()]);
            lines.extend(self.unknown.iter().map(|text| format!("  - {text}")));
        }
        if self.earlier_processes > 0 {
            let earlier = count(self.earlier_processes as u64, "process");
            lines.push(format!(
                "note: {earlier} of earlier runs left out; `--all` includes them"
            ));
        }
        lines.extend(self.unreadable.iter().map(|why| format!("warning: {why}")));
        escaped(lines)
    }

    /// Only the faults, each with the kernels that were running. Control characters are escaped.
    pub fn display_faults(&self, layout: Layout) -> impl Display {
        let findings = self.findings.iter().filter(|it| it.cause == Cause::Fault);
        let faults = self.processes.iter().flat_map(|process| &process.faults);
        let (mut lines, both) = (Vec::new(), Vec::from_iter(findings.zip(faults)));
        some(&mut lines, &both, ITEMS, |(finding, fault)| {
            [
                vec![self.sentence(finding)],
                suspect_lines(fault, layout.rows),
            ]
            .concat()
        });
        escaped(lines)
    }

    /// A finding's text, with its process if there are several.
    fn sentence(&self, finding: &Finding) -> String {
        let (text, process) = (&finding.text, &self.processes[finding.process]);
        match self.processes.len() {
            1 => text.clone(),
            _ => format!(
                "{text} [{}]",
                describe(process.rank, process.pid, &process.host)
            ),
        }
    }

    fn verdict(&self) -> String {
        let faulted = self.processes.iter().filter(|p| !p.faults.is_empty());
        match (faulted.count(), self.processes.len()) {
            (0, _) => {}
            (_, 1) => return "Fault: the runtime reported an error on a GPU.".into(),
            (some, all) => {
                return format!(
                    "Fault: the runtime reported an error on a GPU, in {some} of {all} processes."
                );
            }
        }
        let alike = self.processes.iter().filter(|p| p.state == self.state);
        let stalled = ns(alike.clone().map(|p| p.stalled_ns).max().unwrap_or(0));
        let which = match self.processes.len() {
            1 => "the process".to_owned(),
            all => format!("{} of {all} processes", alike.count()),
        };
        match self.state {
            State::Hung => {
                format!("Hung: {which} finished no packet for {stalled}, while work was pending.")
            }
            State::CutShort => format!("Cut short: {which} ended abruptly."),
            State::Busy => format!(
                "No hang: work is pending, and no process has waited {} for a packet to finish.",
                ns(self.hang_timeout_ns)
            ),
            State::Idle => "No hang on the GPU: no recorded work is pending.".into(),
            State::Ended => "No hang: every process has ended.".into(),
            State::Exited => "No hang: every process has exited.".into(),
        }
    }
}

fn escaped(lines: Vec<String>) -> impl Display {
    fmt::from_fn(move |f| (lines.iter()).try_for_each(|line| writeln!(f, "{}", printable(line))))
}

fn process_lines(process: &Process, rows: usize) -> Vec<String> {
    let state = match process.state {
        State::Exited => "exited",
        State::Ended => "ended",
        State::Idle if !process.capturing => "running, with capture off",
        State::Idle => "running, with nothing on the GPU",
        State::Busy => "busy",
        State::CutShort => "cut short",
        State::Hung => "hung",
    };
    let launched = count(process.launched, "dispatch");
    let mut lines = vec![
        String::new(),
        format!(
            "{}: {state}; {} of {launched} finished",
            describe(process.rank, process.pid, &process.host),
            process.finished
        ),
    ];
    lines.extend(process.how_ended.iter().map(|how| format!("  it {how}")));
    if let Some(name) = &process.last_kernel {
        lines.push(format!("  last finished: {}", shorten(name, NAME)));
    }
    if !process.open_ranges.is_empty() {
        lines.push(format!(
            "  open ranges: {}",
            list(&process.open_ranges, ", ")
        ));
    }
    some(&mut lines, &process.faults, rows, |fault| {
        suspect_lines(fault, rows)
    });
    some(&mut lines, &process.queues, rows, |queue| {
        queue_lines(queue, process)
    });
    let listed = process.copies.len();
    for copy in process.copies.iter().take(rows) {
        let (id, bytes) = (copy.packet.sequence, count(copy.bytes, "byte"));
        lines.push(format!("  copy {id}: {bytes}, {}", copy.direction));
        lines.extend(packet_lines(&copy.packet));
    }
    if let more @ 1.. = process.copies_in_flight - listed.min(rows) {
        let has = match listed == process.copies_in_flight {
            true => "all".to_owned(),
            false => format!("the oldest {listed}"),
        };
        lines.push(format!(
            "  and {more} more; `aqltap explain --json` has {has}"
        ));
    }
    some(&mut lines, &process.notes, rows, |note| {
        vec![format!("  note: {}", shorten(note, 10 * NAME))]
    });
    lines
}

fn list(names: &[String], separator: &str) -> String {
    let names: Vec<_> = names.iter().map(|name| shorten(name, NAME)).collect();
    names.join(separator)
}

fn suspect_lines(fault: &Fault, rows: usize) -> Vec<String> {
    let mut lines = Vec::new();
    some(&mut lines, &fault.running, rows, |suspect| {
        let (queue, packet) = (suspect.queue, &suspect.packet);
        let first = format!(
            "  running at the fault, on queue {queue}: {}",
            title(packet)
        );
        [vec![first], packet_lines(packet)].concat()
    });
    lines
}

fn title(packet: &Packet) -> String {
    let what = match &packet.kernel {
        Some(kernel) => format!(
            "{}, grid {:?} work-items, workgroup {:?}",
            shorten(&kernel.name, NAME),
            kernel.grid,
            kernel.workgroup
        ),
        None => packet.kind.to_string(),
    };
    format!("packet {}, {what}", packet.sequence)
}

fn queue_lines(queue: &Queue, process: &Process) -> Vec<String> {
    let gpu = queue.gpu_index.map(|index| format!(" on GPU {index}"));
    let oldest = &queue.oldest;
    let progress = match queue.cause {
        Cause::NotSeenToFinish => "not seen to finish".to_owned(),
        Cause::Fault => "in flight since the fault".to_owned(),
        _ => format!("in flight, no progress for {}", ns(queue.stalled_ns)),
    };
    let mut lines = vec![
        format!(
            "  queue {}{}: {} {progress}",
            queue.id,
            gpu.unwrap_or_default(),
            count(queue.depth, "packet"),
        ),
        format!("    oldest:    {}", title(oldest)),
    ];
    let mut suspects = process.faults.iter().flat_map(|fault| &fault.running);
    if !suspects.any(|it| (it.queue, it.packet.sequence) == (queue.id, oldest.sequence)) {
        lines.extend(packet_lines(oldest));
    }
    let shown = &queue.behind[..queue.behind.len().min(ITEMS)];
    let mut runs: Vec<_> = (shown.iter())
        .map(|run| format!("{} × {}", run.count, shorten(&run.name, NAME / 2)))
        .collect();
    let listed = 1 + shown.iter().map(|run| run.count).sum::<u64>();
    if let more @ 1.. = queue.depth.saturating_sub(listed) {
        runs.push(format!("{more} more"));
    }
    if !runs.is_empty() {
        lines.push(format!("    behind it: {}", runs.join(", then ")));
    }
    lines
}

fn packet_lines(packet: &Packet) -> Vec<String> {
    let mut launch = format!("{} ago by thread {}", ns(packet.age_ns), packet.thread);
    if let Some(call) = &packet.call {
        launch += &format!(" in {}", shorten(call, NAME));
    }
    if !packet.ranges.is_empty() {
        launch += &format!(", inside {}", list(&packet.ranges, " > "));
    }
    let waits = packet.waits_for.iter().map(signal_line);
    std::iter::once(format!("    submitted: {launch}"))
        .chain(waits)
        .chain(dispatch::details(packet))
        .collect()
}

fn signal_line(signal: &Signal) -> String {
    let mut completers: Vec<_> = (signal.completed_by.iter().take(ITEMS))
        .map(|by| match by.place {
            QueueOrCopy::Copy(_) => by.place.to_string(),
            QueueOrCopy::Queue(_) => {
                let name = shorten(&by.name, NAME);
                format!("packet {} ({name}) of {}", by.sequence, by.place)
            }
        })
        .collect();
    if let more @ 1.. = signal.completed_by.len() - completers.len() {
        completers.push(format!("{more} more"));
    }
    let whose = match signal.last_completed_ns {
        _ if !completers.is_empty() => format!("which {} would complete", completers.join(" and ")),
        Some(ago) => format!(
            "which was completed {} ago; if it was reset since, only the host can set it",
            ns(ago)
        ),
        None => "which only the host can set".to_owned(),
    };
    let condition = signal.condition.as_ref().map(|test| format!(" {test}"));
    let condition = condition.unwrap_or_default();
    format!(
        "    waits for: signal {}{condition}, {whose}",
        signal.handle
    )
}
