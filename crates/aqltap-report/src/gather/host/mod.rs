//! Remembers what a process's threads were recently doing: their calls, marker ranges and copies.
//!
//! A kernel's record arrives well before or after those of the calls around its launch, so the
//! calls are kept until the kernels of their time have been dealt with.

mod calls;
mod track;

use std::ops::Range;

use aqltap_trace::model::{
    self, BufferKind, Call, Definitions, MemoryAction, MemoryCopy, MemoryEvent,
};
use rustc_hash::FxHashMap;

use super::families::Label;
use super::names::entry;
pub use calls::CallKind;
pub use track::{Span, Track};

/// The most spans that are kept. Beyond that, the shorter half is forgotten.
const MAX_SPANS: usize = 3 << 17;
/// The most spans that are kept from before the kernels that have been dealt with. They serve a GPU
/// that has been idle since then.
const OLD_SPANS: usize = 4096;
/// The most ranges that are remembered while they are open.
const MAX_OPEN: usize = 1 << 16;

/// One thread's calls, pushed ranges, allocations and loads of code.
#[derive(Default)]
pub struct Thread {
    pub calls: Track,
    pub ranges: Track,
    /// Its allocations and frees, which stand in for the calls if those were not traced.
    pub allocations: Track,
    /// The times for which the runtime loaded code for it.
    pub loads: Track,
}

impl Thread {
    fn tracks(&mut self) -> [&mut Track; 4] {
        [
            &mut self.calls,
            &mut self.ranges,
            &mut self.allocations,
            &mut self.loads,
        ]
    }
}

/// Whose a range is: that of the thread which pushed it, or with `None` the whole process's, because
/// it was started.
pub type Owner = Option<u32>;

pub fn owner(range: &model::Range) -> Owner {
    (!range.detached).then_some(range.thread)
}

/// The indices of the names of the innermost call and range that a thread was in for most of a time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Inside {
    pub call: Option<u32>,
    pub range: Option<u32>,
}

/// Which kinds of record a process has, apart from packets.
#[derive(Clone, Copy, Debug, Default)]
pub struct Evidence {
    pub calls: bool,
    pub ranges: bool,
    pub copies: bool,
}

/// One process's recent calls, ranges and copies. All times are on the host's clock.
#[derive(Default)]
pub struct HostLog {
    threads: FxHashMap<u32, Thread>,
    /// What a thread without any call or range has.
    nothing: Thread,
    started: Track,
    /// The copies to or from each agent, by its logical node.
    copies: FxHashMap<u32, Track>,
    open: FxHashMap<u64, (Owner, Span)>,
    /// Each function's kind, by the index of its name.
    kinds: Vec<CallKind>,
    count: usize,
    pub evidence: Evidence,
}

impl HostLog {
    /// Begins the log of a process with its loads of code, which are among its definitions.
    pub fn new(definitions: &Definitions) -> Self {
        let mut log = Self::default();
        for load in &definitions.code_loads {
            log.count += 1;
            log.threads
                .entry(load.thread)
                .or_default()
                .loads
                .spans
                .push(Span {
                    start: load.start_ns,
                    end: load.end_ns,
                    ..Span::default()
                });
        }
        log
    }

    /// Notes the kind of the function whose name has this index, before its first call is added.
    pub fn learn_function(&mut self, index: usize, name: &str) {
        *entry(&mut self.kinds, index) = CallKind::of(name);
    }

    #[inline]
    pub fn kind(&self, call: &Span) -> CallKind {
        self.kinds[call.name as usize]
    }

    #[inline]
    pub fn call(&mut self, call: &Call<'_>, name: usize) {
        self.evidence.calls = true;
        self.count += 1;
        let calls = &mut self.threads.entry(call.thread).or_default().calls;
        calls.spans.push(Span {
            start: call.start_ns,
            end: call.end_ns,
            name: name as u32,
            tag: call.stack,
        });
    }

    pub fn memory(&mut self, event: &MemoryEvent) {
        let tag = match event.action {
            MemoryAction::Allocated => event.buffer.stack,
            MemoryAction::Freed => event.buffer.freed_stack,
            _ => return,
        };
        // HIP pins memory for a copy, which is the copy's cost.
        if !self.evidence.calls && event.buffer.kind != BufferKind::Locked {
            self.count += 1;
            let allocations = &mut self.threads.entry(event.thread).or_default().allocations;
            allocations.spans.push(Span {
                start: event.at_ns().saturating_sub(event.duration_ns),
                end: event.at_ns(),
                name: 0,
                tag,
            });
        }
    }

    pub fn copy(&mut self, definitions: &Definitions, copy: &MemoryCopy) {
        self.evidence.copies = true;
        let other = (copy.source != copy.destination).then_some(copy.destination);
        for node in other.into_iter().chain([copy.source]) {
            if (definitions.agents.get(&node)).is_some_and(|agent| agent.gpu_index.is_some()) {
                let on_host = |ns: u64| ns.saturating_sub_signed(definitions.clock_offset_ns(node));
                self.count += 1;
                self.copies.entry(node).or_default().spans.push(Span {
                    start: on_host(copy.start_ns),
                    end: on_host(copy.end_ns),
                    name: copy.direction as u32,
                    tag: copy.thread,
                });
            }
        }
    }

    /// Adds a range that has opened, or that has closed if it has an end.
    pub fn range(&mut self, range: &model::Range, name: usize, label: Label) {
        self.evidence.ranges = true;
        let span = Span::of_range(range, name, label);
        if range.end_ns != 0 {
            self.open.remove(&range.id);
            self.count += 1;
            self.ranges_mut(owner(range)).spans.push(span);
        } else if self.open.len() < MAX_OPEN {
            (self.open).insert(range.id, (owner(range), span));
        }
    }

    fn ranges_mut(&mut self, owner: Owner) -> &mut Track {
        match owner {
            Some(thread) => &mut self.threads.entry(thread).or_default().ranges,
            None => &mut self.started,
        }
    }

    pub fn is_full(&self) -> bool {
        self.count >= MAX_SPANS
    }

    /// Makes all that has been added ready to be looked up, until the next `forget`.
    pub fn prepare(&mut self) {
        for (owner, span) in self.open.values().copied().collect::<Vec<_>>() {
            self.ranges_mut(owner).spans.push(span);
        }
        let kind = |span: &Span| self.kinds[span.name as usize];
        for thread in self.threads.values_mut() {
            (thread.calls).prepare(|inner, outer| kind(inner).explains(kind(outer)));
            thread.ranges.prepare(|_, _| true);
            thread.allocations.prepare(|_, _| true);
            thread.loads.prepare(|_, _| true);
        }
        for track in self.copies.values_mut().chain([&mut self.started]) {
            track.prepare(|_, _| true);
        }
    }

    #[inline]
    pub fn thread(&self, thread: u32) -> &Thread {
        self.threads.get(&thread).unwrap_or(&self.nothing)
    }

    /// Whether nothing that the log has lies within `time`.
    pub fn is_quiet(&self, time: Range<u64>) -> bool {
        let of_threads =
            (self.threads.values()).flat_map(|t| [&t.calls, &t.ranges, &t.allocations, &t.loads]);
        let mut tracks = of_threads
            .chain(self.copies.values())
            .chain([&self.started]);
        tracks.all(|track| track.pieces(time.clone()).next().is_none())
    }

    pub fn ranges(&self, owner: Owner) -> &Track {
        owner.map_or(&self.started, |thread| &self.thread(thread).ranges)
    }

    pub fn copies(&self, node: u32) -> &Track {
        self.copies.get(&node).unwrap_or(&self.nothing.calls)
    }

    /// The calls of all threads that launched a graph, in order.
    pub fn graph_launches(&self) -> Vec<Span> {
        let calls = self.threads.values().flat_map(|thread| &thread.calls.spans);
        let launches = calls.filter(|call| self.kind(call) == CallKind::LaunchGraph);
        let mut launches: Vec<_> = launches.copied().collect();
        launches.sort_by_key(|launch| launch.start);
        launches
    }

    /// When any thread began to load code, in order.
    pub fn load_starts(&self) -> Vec<u64> {
        let loads = self.threads.values().flat_map(|thread| &thread.loads.spans);
        let mut starts = Vec::from_iter(loads.map(|load| load.start));
        starts.sort_unstable();
        starts
    }

    /// Returns the call and the range that a thread was in for most of `time`. A started range
    /// counts if no pushed one does.
    pub fn inside(&self, thread: u32, time: &Range<u64>) -> Inside {
        let Thread { calls, ranges, .. } = self.thread(thread);
        Inside {
            call: calls.most_of(time),
            range: ranges.most_of(time).or_else(|| self.started.most_of(time)),
        }
    }

    /// Forgets the spans that ended before `old.start`, and all but the longest of those that ended
    /// within `old`.
    pub fn forget(&mut self, old: Range<u64>) {
        let too_short = self.length_of_nth_longest(OLD_SPANS, |span| old.contains(&span.end));
        self.retain(|span| {
            span.end >= old.end || span.end >= old.start && span.length() > too_short
        });
    }

    /// Forgets the shorter spans, so that the log is at most half full.
    #[cold]
    pub fn make_room(&mut self) {
        if self.count > MAX_SPANS / 2 {
            let too_short = self.length_of_nth_longest(MAX_SPANS / 2, |_| true);
            self.retain(|span| span.length() > too_short);
        }
    }

    fn tracks(&mut self) -> impl Iterator<Item = &mut Track> {
        let threads = self.threads.values_mut();
        let of_threads = threads.flat_map(Thread::tracks);
        (of_threads.chain(self.copies.values_mut())).chain([&mut self.started])
    }

    /// The length that at most `n` of the spans for which `among` is true exceed.
    fn length_of_nth_longest(&mut self, n: usize, among: impl Fn(&Span) -> bool) -> u64 {
        let spans = self.tracks().flat_map(|track| &track.spans);
        let mut lengths: Vec<_> = spans.filter(|span| among(span)).map(Span::length).collect();
        let place = lengths.len().checked_sub(n + 1);
        place.map_or(0, |place| *lengths.select_nth_unstable(place).1)
    }

    /// Keeps the closed spans for which `keep` is true. `prepare` adds the open ones again.
    fn retain(&mut self, keep: impl Fn(&Span) -> bool) {
        let mut count = 0;
        for track in self.tracks() {
            track.retain(|span| span.end != Span::OPEN && keep(span));
            count += track.spans.len();
        }
        self.count = count;
        (self.threads)
            .retain(|_, thread| thread.tracks().iter().any(|track| !track.spans.is_empty()));
    }
}
