//! A queue, and a GPU behind it that runs one packet at a time when it is told to.

use std::collections::{HashMap, VecDeque};
use std::fmt;
use std::time::Duration;

use aqltap_trace::model::Flags;

use super::{Rig, kernels};
use crate::aql::{Packet, View};
use crate::hsa::{Kernel, Queue};
use crate::intercept::chain::{Chain, Sink};
use crate::intercept::work::{Item, Request, Work};
use crate::intercept::{Completion, Side};
use crate::os::{Nanos, Span, Unpoison};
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

    /// The keys and values that it is annotated with.
    pub fn annotations(&self) -> Vec<(&str, i64)> {
        let requests = self.requests.iter();
        Vec::from_iter(requests.filter_map(|request| match request {
            Request::Annotate(key, value) => Some((&**key, *value)),
            _ => None,
        }))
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

    /// Runs the jobs of its stop on one side.
    fn stop(&mut self, queue: &Queue, side: Side) {
        let is_due =
            |request: &mut Request| matches!(request, Request::Stop(its, _) if *its == side);
        for request in self.requests.extract_if(.., is_due) {
            if let Request::Stop(_, job) = request {
                job.run(queue.gpu());
            }
        }
    }

    /// Whether it is a barrier that waits for signals, of which `is_pending` says that they have not
    /// fired.
    fn waits(&self, is_pending: impl Fn(u64) -> bool) -> bool {
        match self.packet().view() {
            View::BarrierAnd(barrier) => barrier.dependencies().any(is_pending),
            View::BarrierOr(barrier) => {
                barrier.dependencies().next().is_some() && barrier.dependencies().all(is_pending)
            }
            View::BarrierValue(barrier) => barrier.signal().is_some_and(is_pending),
            _ => false,
        }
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
                    may_still_run: false,
                    clock_offset_ns: 0,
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
    /// The signals that are completed after the last packet of the submission that is running.
    held_signals: Vec<u64>,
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
            held_signals: Vec::new(),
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
        let packet: &Packet = self.unseen.push_back_mut(packet.into());
        if let Some(signal) = packet.completion_signal() {
            let mut unfinished = self.rig.unfinished.lock().unpoison();
            *unfinished.entry((signal, self.queue.id())).or_default() += 1;
        }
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
            self.chain.run::<false>(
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

    /// Runs the next packet with its stops, and delivers its completions, unless it is held. A closed
    /// gate holds it, and a barrier waits for a signal that a packet of another queue has yet to
    /// complete. So a deadlock leaves packets [pending](Self::pending).
    ///
    /// It starts when the last one ended, or when it is reached if the GPU had stopped.
    #[track_caller]
    pub fn step(&mut self) -> Option<Sent> {
        self.step_with(|_| {})
    }

    /// As [`Self::step`], where `effect` stands for what the packet does, such as [`Rig::write`].
    #[track_caller]
    pub fn step_with(&mut self, effect: impl FnOnce(&Sent)) -> Option<Sent> {
        self.drain();
        let is_pending = |signal| {
            let unfinished = self.rig.unfinished.lock().unpoison();
            (unfinished.keys()).any(|&(theirs, queue)| theirs == signal && queue != self.queue.id())
        };
        let is_free = |sent: &mut Sent| !sent.is_held() && !sent.waits(is_pending);
        let Some(mut sent) = self.pending.pop_front_if(is_free) else {
            self.free_at = self.free_at.max(Nanos::now());
            return None;
        };
        let start = self.free_at.max(sent.submitted);
        let time = self
            .kernel_time
            .filter(|_| sent.kernel().is_some())
            .unwrap_or_default();
        self.free_at = start + time;
        sent.stop(&self.queue, Side::Before);
        effect(&sent);
        sent.stop(&self.queue, Side::After);
        self.complete_signals(&sent);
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

    /// Completes the signal of a packet that has run, or those that were waiting for it to.
    fn complete_signals(&mut self, sent: &Sent) {
        let mut due = Vec::from_iter(sent.packet().completion_signal());
        if (sent.requests.iter()).any(|request| matches!(request, Request::SignalLast(_))) {
            self.held_signals.append(&mut due);
        }
        if (self.pending.front()).is_none_or(|next| next.index != sent.index) {
            due.append(&mut self.held_signals);
        }
        let mut unfinished = self.rig.unfinished.lock().unpoison();
        for signal in due {
            *self.completions.entry(signal).or_default() += 1;
            let key = (signal, self.queue.id());
            if let Some(left @ 2..) = unfinished.remove(&key) {
                unfinished.insert(key, left - 1);
            }
        }
    }

    /// Runs packets back to back until none is left or the next is held, and gives them.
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

    /// Tells the interceptors that the runtime has stopped the queue with this `hsa_status_t`.
    #[track_caller]
    pub fn fail(&self, status: u32) {
        (self.rig.stack).each(|interceptor| interceptor.on_queue_error(&self.queue, status));
        self.rig.check();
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
