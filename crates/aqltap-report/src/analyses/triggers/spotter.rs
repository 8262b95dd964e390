//! Looks for events among one process's new records.

use std::time::Duration;

use aqltap_trace::model::{Definitions, Dispatch, Ending, MemoryEvent, Packet, Range, Summary};
use aqltap_trace::names::{decode, demangle};
use aqltap_trace::read::{Follower, Trace, Visitor, Wants};
use rustc_hash::FxHashMap;

use super::{Event, Kind, PerKind, Trigger};
use crate::Naming;
use crate::explain::fault_headline;
use crate::gather::history::by_queue;
use crate::gather::machines::rank_or_pid;
use crate::gather::names::unknown_kernel;
use crate::gather::steps::LiveSteps;
use crate::text::{bytes, ns, shorten};

/// The most characters of a name in an event's text.
const NAME_WIDTH: usize = 200;
/// The most long gaps that wait to be confirmed.
const MOST_GAPS: usize = 1024;

pub struct Spotter<'a> {
    follower: Follower,
    records: Records<'a>,
    /// How many faults have been seen, and how many dispatches have not.
    faults: usize,
    unseen: u64,
}

/// A gap between a process's kernels on one GPU.
struct Gap {
    agent: u32,
    start: u64,
    end: u64,
}

struct Records<'a> {
    triggers: &'a [Trigger],
    /// For each kind, the shortest time that any trigger names.
    longer_than_ns: [Option<u64>; Kind::ALL.len()],
    naming: Naming,
    apart_ns: u64,
    events: Vec<Event>,
    /// For each kind, the time before which an event that ends is left out.
    quiet_until: PerKind,
    /// For each kernel that has been slow, the shortest time of the triggers that cover it.
    kernels: FxHashMap<u32, u64>,
    steps: LiveSteps,
    /// The steps that were slow by the kernels alone, which count only if no kernel is missing.
    slow_steps: Vec<(u64, u64)>,
    /// When each GPU last finished a kernel, by logical node.
    busy_until: FxHashMap<u32, u64>,
    /// The long gaps, which a kernel that is recorded later may yet fill.
    gaps: Vec<Gap>,
    /// Some dispatch since the last poll had no times.
    lacks_times: bool,
}

impl<'a> Spotter<'a> {
    pub fn new(
        trace: &Trace,
        triggers: &'a [Trigger],
        apart: Duration,
        naming: Naming,
    ) -> Option<Self> {
        let mut follower = trace.follow().ok()?;
        follower.look_up_symbols(false);
        let shortest = |(kind, _)| {
            let of_kind = triggers.iter().filter(|it| it.kind == kind);
            of_kind.map(|it| it.longer_than_ns).min()
        };
        let records = Records {
            triggers,
            longer_than_ns: Kind::ALL.map(shortest),
            naming,
            apart_ns: u64::try_from(apart.as_nanos()).unwrap_or(u64::MAX),
            events: Vec::new(),
            quiet_until: PerKind::default(),
            kernels: FxHashMap::default(),
            steps: LiveSteps::default(),
            slow_steps: Vec::new(),
            busy_until: FxHashMap::default(),
            gaps: Vec::new(),
            lacks_times: false,
        };
        Some(Self {
            follower,
            records,
            faults: 0,
            unseen: 0,
        })
    }

    /// Adds the new events to `events`. Returns whether the process still runs.
    pub fn poll(&mut self, quiet_until: PerKind, events: &mut Vec<Event>) -> bool {
        let records = &mut self.records;
        records.quiet_until = quiet_until;
        let Ok(summary) = self.follower.poll(records) else {
            return true;
        };
        let (definitions, ledger) = (&summary.definitions, summary.ledger);
        for fault in definitions.faults.iter().skip(self.faults) {
            if records.watches(Kind::Fault) {
                let text = || fault_headline(definitions, fault);
                records.found(Kind::Fault, (fault.at_ns, fault.at_ns), text);
            }
        }
        self.faults = definitions.faults.len();

        // Where kernels went unseen, neither a gap nor a step is known for what it seems.
        let unseen = ledger.lost.saturating_add(ledger.filtered);
        let has_missed = std::mem::replace(&mut self.unseen, unseen) != unseen;
        if std::mem::take(&mut records.lacks_times) || has_missed {
            records.gaps.clear();
            records.busy_until.clear();
            records.slow_steps.clear();
            records.steps.interrupt();
        }
        for (start, end) in std::mem::take(&mut records.slow_steps) {
            let text = || format!("a step took {}", ns(end - start));
            records.found(Kind::Step, (start, end), text);
        }
        records.confirm_gaps(summary);

        let who = rank_or_pid(definitions.process.rank, definitions.process.pid);
        events.extend(records.events.drain(..).map(|event| Event {
            text: format!("{} in {who}", event.text),
            ..event
        }));
        summary.ending == Ending::Running
    }
}

impl Records<'_> {
    fn watches(&self, kind: Kind) -> bool {
        self.longer_than_ns[kind as usize].is_some()
    }

    #[inline]
    fn is_slow(&self, kind: Kind, (start, end): (u64, u64)) -> bool {
        self.longer_than_ns[kind as usize].is_some_and(|ns| end.saturating_sub(start) > ns)
    }

    /// The shortest time of the triggers of a kind that cover any of these names.
    fn limit_for(triggers: &[Trigger], kind: Kind, names: &[&str]) -> u64 {
        let covers = |it: &&Trigger| it.kind == kind && names.iter().any(|name| it.covers(name));
        let limits = triggers.iter().filter(covers).map(|it| it.longer_than_ns);
        limits.min().unwrap_or(u64::MAX)
    }

    fn is_too_soon(&self, kind: Kind, end_ns: u64) -> bool {
        end_ns < self.quiet_until[kind as usize]
    }

    fn found(&mut self, kind: Kind, (start_ns, end_ns): (u64, u64), text: impl FnOnce() -> String) {
        if !self.is_too_soon(kind, end_ns) {
            self.quiet_until[kind as usize] = end_ns.saturating_add(self.apart_ns);
            self.events.push(Event {
                kind,
                start_ns,
                end_ns,
                text: text(),
            });
        }
    }

    #[cold]
    fn slow_kernel(&mut self, definitions: &Definitions, dispatch: &Dispatch) {
        let symbol = || match definitions.kernels.get(&dispatch.kernel) {
            Some(kernel) => kernel.name.clone(),
            None => unknown_kernel(dispatch.kernel).into_bytes(),
        };
        let limit = *self.kernels.entry(dispatch.kernel).or_insert_with(|| {
            let symbol = symbol();
            Self::limit_for(
                self.triggers,
                Kind::Kernel,
                &[&decode(&symbol), &demangle(&symbol)],
            )
        });
        let (naming, took) = (self.naming, dispatch.duration_ns());
        if took > limit {
            self.found(Kind::Kernel, (dispatch.start_ns, dispatch.end_ns), || {
                let name = naming.of_symbol(&symbol());
                format!(
                    "the kernel {} took {}",
                    shorten(&name, NAME_WIDTH),
                    ns(took)
                )
            });
        }
    }

    fn note_busy(&mut self, agent: u32, dispatch: &Dispatch) {
        let (start, end) = (dispatch.start_ns, dispatch.end_ns);
        let until = self.busy_until.entry(agent).or_insert(start);
        let before = std::mem::replace(until, end.max(*until));
        if start < before {
            for gap in self.gaps.iter_mut().filter(|it| it.agent == agent) {
                // Of a gap that the kernel divides, the longer part stays.
                match start.saturating_sub(gap.start) >= gap.end.saturating_sub(end) {
                    true => gap.end = gap.end.min(start),
                    false => gap.start = gap.start.max(end),
                }
            }
        } else if self.is_slow(Kind::Idle, (before, start)) && self.gaps.len() < MOST_GAPS {
            self.gaps.push(Gap {
                agent,
                start: before,
                end: start,
            });
        }
    }

    /// Makes events of the gaps during which no unfinished kernel can have been running.
    fn confirm_gaps(&mut self, summary: &Summary) {
        let definitions = &summary.definitions;
        for gap in std::mem::take(&mut self.gaps) {
            let may_fill = |packets: &[Packet]| match &packets[0] {
                Packet::Dispatch(it) => {
                    let agent = definitions.queues.get(&it.queue).map(|queue| queue.agent);
                    agent == Some(gap.agent) && it.sent_ns().is_some_and(|ns| ns < gap.end)
                }
                Packet::Barrier(_) => false,
            };
            if !self.is_slow(Kind::Idle, (gap.start, gap.end)) {
                continue;
            }
            if by_queue(summary).any(may_fill) {
                self.gaps.push(gap);
                continue;
            }
            let index = definitions
                .agents
                .get(&gap.agent)
                .and_then(|it| it.gpu_index);
            let gpu = index.map_or("a GPU".into(), |index| format!("GPU {index}"));
            let text = || format!("{gpu} was idle for {}", ns(gap.end - gap.start));
            self.found(Kind::Idle, (gap.start, gap.end), text);
        }
    }
}

impl Visitor for Records<'_> {
    fn wants(&self) -> Wants {
        let of_kernels = [Kind::Kernel, Kind::Step, Kind::Idle];
        let mut wants = Wants::empty();
        wants.set(
            Wants::DISPATCHES,
            of_kernels.iter().any(|&it| self.watches(it)),
        );
        wants.set(Wants::MEMORY, self.watches(Kind::Oom));
        wants
    }

    fn dispatch(&mut self, definitions: &Definitions, dispatch: &Dispatch) {
        if !dispatch.has_times() {
            self.lacks_times = true;
            return;
        }
        if self.is_slow(Kind::Kernel, (dispatch.start_ns, dispatch.end_ns)) {
            self.slow_kernel(definitions, dispatch);
        }
        if self.watches(Kind::Idle)
            && let Some(queue) = definitions.queues.get(&dispatch.queue)
        {
            self.note_busy(queue.agent, dispatch);
        }
        if self.watches(Kind::Step)
            && let Some(step) = self.steps.add(dispatch)
            && self.is_slow(Kind::Step, step)
            && !self.is_too_soon(Kind::Step, step.1)
        {
            self.slow_steps.push(step);
        }
    }

    fn range(&mut self, _: &Definitions, range: &Range) {
        let (span, took) = (
            (range.start_ns, range.end_ns),
            range.end_ns.saturating_sub(range.start_ns),
        );
        let text = |what| {
            let text = decode(&range.text);
            format!(
                "the {what} \"{}\" took {}",
                shorten(&text, NAME_WIDTH),
                ns(took)
            )
        };
        if self.is_slow(Kind::Range, span)
            && took > Self::limit_for(self.triggers, Kind::Range, &[&decode(&range.text)])
        {
            self.found(Kind::Range, span, || text("range"));
        }
        if self.watches(Kind::Step) && self.steps.is_step(range) && self.is_slow(Kind::Step, span) {
            self.found(Kind::Step, span, || text("step"));
        }
    }

    fn memory(&mut self, _: &Definitions, event: &MemoryEvent) {
        if event.action.is_failure() {
            let text = || format!("an allocation of {} failed", bytes(event.buffer.bytes));
            self.found(Kind::Oom, (event.at_ns(), event.at_ns()), text);
        }
    }
}
