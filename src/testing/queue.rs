//! A queue, and a GPU behind it that runs one packet at a time when it is told to.

use std::collections::{HashMap, VecDeque};
use std::fmt;
use std::time::Duration;

use aqltap_trace::model::Flags;

use super::{Rig, kernels};
use crate::aql::Packet;
use crate::hsa::{Kernel, Queue};
use crate::intercept::Completion;
use crate::intercept::chain::{Chain, Sink};
use crate::intercept::work::{Item, Request, Work};
use crate::os::{Nanos, Span};
use crate::trace::{Label, Origin};

/// How long each kernel takes, until the test sets another time.
const DEFAULT_KERNEL_TIME: Duration = Duration::from_micros(10);

/// A packet as it left the last interceptor.
pub struct Sent {
    item: Item,
    index: u64,
    requests: Vec<Request>,
    submitted: Nanos,
}

impl Sent {
    /// The packet, without the signals that timing it or holding it would add.
    pub fn packet(&self) -> &Packet {
        &self.item.packet
    }

    /// The kernel that it runs, if any.
    pub fn kernel(&self) -> Option<&'static Kernel> {
        self.item.running_kernel()
    }

    /// Whether an interceptor inserted it.
    pub fn is_injected(&self) -> bool {
        self.item.flags.contains(Flags::INJECTED)
    }

    /// Whether it is the barrier that took the place of a skipped packet.
    pub fn is_skipped(&self) -> bool {
        self.item.flags.contains(Flags::DROPPED)
    }

    /// Whether an interceptor asked for it to be in the trace.
    pub fn is_recorded(&self) -> bool {
        self.item.flags.contains(Flags::RECORDED)
    }

    /// Whether it has this label.
    pub fn has_label(&self, label: Label) -> bool {
        self.item.flags.intersects(label.flag())
    }

    /// The tags that it is timed with.
    pub fn tags(&self) -> Vec<u64> {
        let tag = |request: &Request| match request {
            Request::Time(_, tag) => Some(*tag),
            _ => None,
        };
        self.requests.iter().filter_map(tag).collect()
    }

    /// Whether it waits for a gate that is closed.
    pub fn is_held(&self) -> bool {
        let closed = |request: &Request| matches!(request, Request::Wait(wait) | Request::Defer(wait) if !wait.is_open());
        self.requests.iter().any(closed)
    }

    fn is_deferred(&self) -> bool {
        let closed = |request: &Request| matches!(request, Request::Defer(wait) if !wait.is_open());
        self.requests.iter().any(closed)
    }

    fn complete(&self, queue: &Queue, times: Option<Span<Nanos>>) {
        for request in &self.requests {
            if let &Request::Time(installed, tag) = request {
                let completion = Completion {
                    tag,
                    queue: queue.clone(),
                    kernel: self.kernel(),
                    submitted: self.submitted,
                    times,
                };
                installed.call(|interceptor| interceptor.on_completion(&completion));
            }
        }
    }
}

impl fmt::Debug for Sent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Sent");
        fields
            .field("header", &self.packet().header())
            .field("kernel", &self.kernel().map(Kernel::name));
        fields
            .field("injected", &self.is_injected())
            .field("skipped", &self.is_skipped());
        fields
            .field("tags", &self.tags())
            .field("held", &self.is_held())
            .finish_non_exhaustive()
    }
}

impl Sink for VecDeque<Sent> {
    fn take(&mut self, work: &mut Work) {
        let item = work.item;
        self.push_back(Sent {
            item,
            index: work.index,
            requests: work.take_requests().collect(),
            submitted: Nanos::now(),
        });
    }
}

/// A queue of a [`Rig`]. Its GPU does nothing until [`Self::run`] or [`Self::step`].
///
/// Dropping it is a process's exit with the queue alive: interceptors hear nothing.
pub struct FakeQueue<'a> {
    rig: &'a Rig,
    queue: Queue,
    chain: Chain,
    next_index: u64,
    /// The packets that wait in the program's ring behind a deferred packet. No interceptor has
    /// seen them yet.
    unseen: VecDeque<Packet>,
    /// The packets that have passed the interceptors, and that the GPU has not run yet.
    pending: VecDeque<Sent>,
    kernel_time: Option<Duration>,
    /// When the GPU finished its last packet.
    free_at: Nanos,
    /// How often the GPU has completed each signal, by the signal's handle.
    completions: HashMap<u64, u64>,
}

impl<'a> FakeQueue<'a> {
    pub(super) fn new(rig: &'a Rig, queue: Queue) -> Self {
        Self {
            rig,
            chain: Chain::new(&rig.stack, queue.clone(), &kernels::LOADED, None),
            queue,
            next_index: 0,
            unseen: VecDeque::new(),
            pending: VecDeque::new(),
            kernel_time: Some(DEFAULT_KERNEL_TIME),
            free_at: Nanos(0),
            completions: HashMap::new(),
        }
    }

    /// The queue as interceptors see it.
    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// This queue's state for the first interceptor that keeps one of this type.
    ///
    /// # Panics
    /// If none does.
    #[track_caller]
    pub fn state<State: 'static>(&mut self) -> &mut State {
        self.chain
            .state()
            .expect("an interceptor keeps a state of that type")
    }

    /// Takes a packet through the interceptors, and gives what came of it. Behind a deferred packet
    /// that is nothing yet.
    #[track_caller]
    pub fn submit(&mut self, packet: impl Into<Packet>) -> &[Sent] {
        self.drain();
        let before = self.pending.len();
        self.unseen.push_back(packet.into());
        self.drain();
        &self.pending.make_contiguous()[before..]
    }

    /// Takes waiting packets through the interceptors, until none is left or one is deferred.
    #[track_caller]
    fn drain(&mut self) {
        // No packet is taken in behind a deferred one. So only the program's latest packet, and
        // those inserted beside it, need to be checked for a closed gate.
        let is_free = |pending: &VecDeque<Sent>, last| {
            let mut newest = pending
                .iter()
                .rev()
                .take_while(|sent| sent.index + 1 == last);
            !newest.any(Sent::is_deferred)
        };
        while let Some(packet) =
            (self.unseen).pop_front_if(|_| is_free(&self.pending, self.next_index))
        {
            let kernel = self.chain.kernel_of(&packet);
            self.chain.run(
                &packet,
                kernel,
                self.next_index,
                |origin| *origin = Origin::current(),
                &mut self.pending,
            );
            self.next_index += 1;
            self.rig.check();
        }
    }

    /// Sets how long kernels take from now on: 10 µs at first. Other packets take no time. With
    /// `None`, completions have no times, as when a GPU's stamps cannot be trusted.
    pub fn set_kernel_time(&mut self, time: Option<Duration>) {
        self.kernel_time = time;
    }

    /// Runs the next packet and delivers its completions, unless a closed gate holds it. The
    /// program's signals never hold a barrier.
    ///
    /// It starts when the last one ended, or when it is reached if the GPU had stopped.
    #[track_caller]
    pub fn step(&mut self) -> Option<Sent> {
        self.drain();
        let Some(sent) = self.pending.pop_front_if(|sent| !sent.is_held()) else {
            self.free_at = self.free_at.max(Nanos::now());
            return None;
        };
        let start = self.free_at.max(sent.submitted);
        let time = self
            .kernel_time
            .filter(|_| sent.kernel().is_some())
            .unwrap_or_default();
        self.free_at = start + time;
        if let Some(signal) = sent.packet().completion_signal() {
            *self.completions.entry(signal).or_default() += 1;
        }
        sent.complete(
            &self.queue,
            self.kernel_time.map(|_| Span {
                start,
                end: self.free_at,
            }),
        );
        self.rig.check();
        Some(sent)
    }

    /// Runs packets back to back until none is left or a closed gate holds the next, and gives them.
    #[track_caller]
    pub fn run(&mut self) -> Vec<Sent> {
        self.free_at = self.free_at.max(Nanos::now());
        let mut ran = Vec::new();
        while let Some(sent) = self.step() {
            ran.push(sent);
        }
        ran
    }

    /// How many packets have yet to run.
    pub fn pending(&self) -> usize {
        self.pending.len() + self.unseen.len()
    }

    /// How often the GPU has completed this signal.
    pub fn completions_of(&self, signal: u64) -> u64 {
        self.completions.get(&signal).copied().unwrap_or(0)
    }

    /// Destroys the queue. Timed packets that have not run get completions with no times.
    #[track_caller]
    pub fn destroy(self) {
        for sent in &self.pending {
            sent.complete(&self.queue, None);
        }
        self.chain.close();
        self.rig.check();
    }
}

impl fmt::Debug for FakeQueue<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("FakeQueue");
        fields
            .field("id", &self.queue.id())
            .field("pending", &self.pending)
            .finish_non_exhaustive()
    }
}
