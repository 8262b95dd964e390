//! Decides what the time was lost to, for each kernel that the GPU had to wait for or that left
//! much of it unused.

use std::ops::Range;

use super::run::{Role, Run};
use super::tally::Tally;
use crate::gather::families::Label;
use crate::gather::host::{CallKind, HostLog, Span};

/// No launch takes longer than this. A thread that stays away for longer does something else.
const LONGEST_LAUNCH_NS: u64 = 1_000_000;
/// A wait that is shorter than this is the ordinary cost of a launch, even if it comes seldom.
const SHORTEST_ABSENCE_NS: u64 = 50_000;
/// A burst of at most this many kernels means that the GPU keeps running dry.
const FEW_KERNELS: u8 = 4;

/// What time was lost to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Cause {
    /// The host was launching kernels, and more slowly than they ran.
    #[default]
    Launching,
    /// The host was doing something other than launching or waiting.
    Elsewhere,
    /// The host had waited for the queue to run empty.
    Synchronizing,
    /// No kernel ran during a copy.
    Copying,
    Allocating,
    Loading,
    /// The next kernel stood behind a barrier, and no copy that the trace shows explains that.
    Barrier,
    /// A kernel ran alone, with fewer workgroups than the GPU has compute units.
    SmallGrid,
}

/// What time was lost to, and where in the program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Place {
    pub cause: Cause,
    /// The index of the name of the function that is to blame.
    pub call: Option<u32>,
    /// The index of the name of the kernel that is to blame.
    pub kernel: Option<u32>,
    pub range: Label,
    pub stack: u32,
}

/// The time that a GPU waited for the host, by what the submitting thread was in, and by who
/// launched the kernel that ended the wait. What the tallies lack of the total was in none.
#[derive(Clone, Debug, Default)]
pub struct HostTime {
    pub total_ns: u64,
    pub by_call: Tally<u32>,
    pub by_range: Tally<Label>,
    pub by_stack: Tally<u32>,
}

/// How much of a gap one kind of call took, and the call that took most.
#[derive(Clone, Copy, Default)]
struct InCalls {
    ns: u64,
    longest_ns: u64,
    /// The index of that call's name.
    call: Option<u32>,
    stack: u32,
}

impl InCalls {
    #[inline]
    fn add(&mut self, call: &Span, ns: u64) {
        self.ns += ns;
        if ns >= self.longest_ns {
            (self.longest_ns, self.call, self.stack) = (ns, Some(call.name), call.tag);
        }
    }
}

/// How much of a gap each kind of call took.
#[derive(Default)]
struct Doings {
    waits: InCalls,
    copies: InCalls,
    allocations: InCalls,
    loads: InCalls,
    others: InCalls,
}

/// Judges the kernels of one process on one GPU.
pub struct Judge<'a> {
    pub host: &'a HostLog,
    /// The GPU's logical node.
    pub node: u32,
    /// How many compute units it has, or 0 if that is not known.
    pub compute_units: u64,
    pub host_time: &'a mut HostTime,
    /// The log of the host has nothing in the time of these runs, as in a trace of kernels alone.
    pub is_quiet: bool,
}

impl Judge<'_> {
    /// Calls `lost` with each loss of time before or during a run.
    #[inline]
    pub fn judge(&mut self, run: &Run, mut lost: impl FnMut(Place, u64)) {
        if run.host_ns() > 0 || run.barrier_ns() > 0 {
            match self.is_quiet {
                true => self.divide_gap::<true>(run, &mut lost),
                false => self.divide_gap::<false>(run, &mut lost),
            }
        }
        let unused = self.compute_units.saturating_sub(run.workgroups.into());
        let (cause, ns) = match run.role {
            Role::Copy => (Cause::Copying, run.alone_ns),
            Role::Compute if unused > 0 && run.workgroups > 0 => {
                let share = unused as f64 / self.compute_units as f64;
                (Cause::SmallGrid, (run.alone_ns as f64 * share) as u64)
            }
            _ => return,
        };
        let place = Place {
            cause,
            kernel: Some(run.kernel),
            stack: run.stack,
            ..Place::default()
        };
        lost(place, ns);
    }

    /// `QUIET` is `is_quiet`. As a constant, it lets the compiler drop most of the work for each gap.
    #[inline]
    fn divide_gap<const QUIET: bool>(&mut self, run: &Run, lost: &mut impl FnMut(Place, u64)) {
        let gap = run.start - run.idle_ns..run.start;
        let waiting = gap.start..gap.start + run.host_ns();
        let (range, is_a_task) = if QUIET {
            Default::default()
        } else {
            self.range_during(run, &waiting)
        };
        let Doings {
            waits,
            copies,
            allocations,
            loads,
            others,
        } = if QUIET {
            Doings::default()
        } else {
            self.calls_during(run, &waiting)
        };
        self.host_time.total_ns += run.host_ns();
        if run.stack != 0 {
            self.host_time.by_stack.add(run.stack, 1, run.host_ns());
        }
        let at_barrier = run.barrier_ns();
        let mut lose = |cause, calls: InCalls, ns| {
            let place = Place {
                cause,
                call: calls.call,
                kernel: None,
                range,
                stack: if calls.stack != 0 {
                    calls.stack
                } else {
                    run.stack
                },
            };
            lost(place, ns);
        };

        // A copy that merely runs while the thread is elsewhere holds nothing up.
        let may_wait = !self.host.evidence.calls || waits.call.or(copies.call).is_some();
        let (mut copied_for_host, mut copied_at_barrier) = (0, 0);
        if !QUIET && self.host.evidence.copies {
            for copy in self.host.copies(self.node).pieces(gap.clone()) {
                copied_at_barrier += copy.overlap(&(gap.end - at_barrier..gap.end));
                if may_wait && copy.tag == run.thread && copy.end <= gap.end {
                    copied_for_host += copy.overlap(&waiting);
                }
            }
        }
        let preparing = allocations.ns + loads.ns;
        let copying = (copies.ns.max(copied_for_host)).min(run.host_ns() - preparing);
        let away = run.host_ns() - preparing - copying;

        // The time from the submission to the start is lost too, since it would have passed while
        // earlier kernels ran. It goes to the same cause as the time that the thread was away. If
        // it is longer than that and than any launch, something other than the host held the GPU up.
        let latency = match waiting.is_empty() || run.throttled {
            true => 0,
            false => gap.end - waiting.end - at_barrier,
        };
        let is_the_hosts = latency <= run.host_ns().max(LONGEST_LAUNCH_NS);
        let latency = if is_the_hosts { latency } else { 0 };
        let drained_by = if waits.call.is_some() { waits } else { copies };
        let working = away.saturating_sub(waits.ns);
        let is_brief = working < LONGEST_LAUNCH_NS;
        let keeps_draining = run.burst <= FEW_KERNELS;
        // Without the wait, the thread's own work would have passed while those kernels ran. Work
        // that has a range to itself is better named by that.
        let would_hide = keeps_draining && !is_a_task && working / 2 < run.burst_ns;
        // The little time around calls that load or allocate would go with them.
        let is_part_of = |calls: InCalls| {
            calls.ns
                > if is_brief {
                    working / 4
                } else {
                    working.saturating_mul(4)
                }
        };
        let (cause, calls) = match () {
            () if is_part_of(loads) => (Cause::Loading, loads),
            () if is_part_of(allocations) => (Cause::Allocating, allocations),
            () if copying > away => (Cause::Copying, copies),
            () if drained_by.call.is_some() && (is_brief || would_hide) => {
                (Cause::Synchronizing, drained_by)
            }
            // Without calls, the sign of a wait is that each launch follows the end of a kernel
            // that took much longer than the launch did.
            () if !self.host.evidence.calls
                && keeps_draining
                && away < run.burst_ns / 2
                && is_brief =>
            {
                (Cause::Synchronizing, InCalls::default())
            }
            () if working < SHORTEST_ABSENCE_NS || is_brief && keeps_draining => {
                (Cause::Launching, InCalls::default())
            }
            () if others.longest_ns > away / 2 => (Cause::Elsewhere, others),
            () => (Cause::Elsewhere, InCalls::default()),
        };
        // A brief time in a copy's call is what it takes to return from any wait.
        let is_only_a_wait = cause == Cause::Synchronizing && copying < SHORTEST_ABSENCE_NS;
        let waking = if is_only_a_wait { copying } else { 0 };
        if away + latency + waking > 0 {
            lose(cause, calls, away + latency + waking);
        }
        if preparing + copying + at_barrier > 0 {
            let parts = [
                (Cause::Copying, copies, copying - waking + copied_at_barrier),
                (Cause::Allocating, allocations, allocations.ns),
                (Cause::Loading, loads, loads.ns),
                (
                    Cause::Barrier,
                    InCalls::default(),
                    at_barrier - copied_at_barrier,
                ),
            ];
            for (cause, calls, ns) in parts.into_iter().filter(|part| part.2 > 0) {
                lose(cause, calls, ns);
            }
        }
    }

    /// Divides a wait for the host among the thread's calls.
    #[inline]
    fn calls_during(&mut self, run: &Run, waiting: &Range<u64>) -> Doings {
        let mut doings = Doings::default();
        let thread = self.host.thread(run.thread);
        if self.host.evidence.calls {
            // The thread was polling if it asked while the GPU was busy, and next asked the same again.
            let mut may_be_polling = true;
            let asked_before = |call: &Span| {
                let before = thread.calls.last_before(waiting.start);
                before.is_some_and(|before| before.name == call.name)
            };
            for call in thread
                .calls
                .pieces(waiting.clone())
                .filter(|_| !waiting.is_empty())
            {
                let ns = call.overlap(waiting);
                self.host_time.by_call.add(call.name, 1, ns);
                let loads_code = || thread.loads.pieces(call.start..call.end).next().is_some();
                let kind = match self.host.kind(call) {
                    CallKind::Wait => &mut doings.waits,
                    CallKind::Ask if may_be_polling && asked_before(call) => &mut doings.waits,
                    CallKind::Copy => &mut doings.copies,
                    CallKind::Allocate => &mut doings.allocations,
                    CallKind::Load => &mut doings.loads,
                    _ if loads_code() => &mut doings.loads,
                    CallKind::Ask | CallKind::LaunchGraph | CallKind::Other => &mut doings.others,
                };
                may_be_polling &= self.host.kind(call) == CallKind::Ask;
                kind.add(call, ns);
            }
        } else {
            for load in thread.loads.pieces(waiting.clone()) {
                doings.loads.ns += load.overlap(waiting);
            }
            for allocation in thread.allocations.pieces(waiting.clone()) {
                doings.allocations.ns += allocation.overlap(waiting);
                doings.allocations.stack = allocation.tag;
            }
            doings.allocations.ns = doings.allocations.ns.min(run.host_ns() - doings.loads.ns);
        }
        doings
    }

    /// Divides a wait for the host among the innermost ranges. Returns the range with the longest
    /// stretch of it, and whether that stretch began and ended within the wait.
    #[inline]
    fn range_during(&mut self, run: &Run, waiting: &Range<u64>) -> (Label, bool) {
        let mut outside = waiting.end - waiting.start;
        let mut longest = (0, Label::default(), false);
        if self.host.evidence.ranges {
            let mut count = |piece: &Span, time: &Range<u64>| {
                let (ns, label) = (piece.overlap(time), Label(piece.tag));
                outside -= ns;
                self.host_time.by_range.add(label, 1, ns);
                let is_within = waiting.start < piece.start && piece.end < waiting.end;
                longest = longest.max((ns, label, is_within));
            };
            // Started ranges get the time that the thread was in no pushed one.
            let (started, mut at) = (self.host.ranges(None), waiting.start);
            let pushed = self.host.ranges(Some(run.thread)).pieces(waiting.clone());
            for piece in pushed.map(Some).chain([None]) {
                let between = at..piece.map_or(waiting.end, |piece| piece.start);
                if !between.is_empty() {
                    (started.pieces(between.clone())).for_each(|piece| count(piece, &between));
                }
                if let Some(piece) = piece {
                    count(piece, waiting);
                    at = piece.end;
                }
            }
        }
        match longest {
            (ns, label, is_within) if ns > outside => (label, is_within),
            _ => (Label::default(), false),
        }
    }
}
