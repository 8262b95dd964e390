//! The thread that notices finished packets and records them. It does no I/O and runs no
//! interceptor's code, so nothing outside it can make it late.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock, RwLock};
use std::time::{Duration, Instant};
use std::{io, mem};

use aqltap_trace::model::{ClockOffset, Flags};
use aqltap_trace::slot::{Slot, state};
use aqltap_trace::write::Recorder;

use super::completions::{Completions, Verdict};
use super::convert::Converter;
use super::copies::Copies;
use super::gates::Gates;
use super::queue_tickets::{Demand, QueueTickets, ROUNDS_PER_LAP, Search, TicketService};
use super::running::Running;
use super::signals::{KnownSignal, SignalMap};
use super::stops::Stops;
use super::ticket::{BLOCK, Progress, SpareTickets, Ticket};
use crate::aql::Signal;
use crate::hsa::{Queue, Runtime};
use crate::intercept::Stack;
use crate::intercept::gate::GateWait;
use crate::os::reentry::{holding_locks, unless_holding_locks};
use crate::os::threads::without_signals;
use crate::os::{Nanos, Span, Unpoison, Worker, panics};
use crate::trace::slots;

/// The usual sleep between polls. The GPU writes the stamps, so sleeping makes no time less exact.
/// It only decides how soon a packet that the program does not wait for is recorded.
const USUAL_SLEEP: Duration = Duration::from_micros(800);
/// The sleep between polls while an interceptor is waiting for completions.
const SHORTEST_SLEEP: Duration = Duration::from_micros(50);
/// The longest sleep while a gate is closed and an interceptor waits for a completion, which may be
/// what opens it.
const GATED_SLEEP: Duration = Duration::from_micros(200);
/// The sleep between polls when packets have been in flight for a long time and none has finished.
const LONGEST_SLEEP: Duration = Duration::from_millis(25);
/// With nothing in flight for this long, the thread stops polling. The next packet then pays for a
/// system call to wake it.
const PARK_AFTER: Duration = Duration::from_millis(50);
/// How often a thread that has stopped polling looks all the same, in case it missed a wake-up.
const PARKED_SLEEP: Duration = Duration::from_secs(5);
/// The longest that an exiting thread waits for the last packets to be recorded.
const LONGEST_CATCH_UP: Duration = Duration::from_secs(2);

pub(crate) struct Reaper {
    stack: &'static Stack,
    pub(super) recorder: Option<&'static Recorder>,
    pub(super) signals: &'static SignalMap,
    pub(super) completions: &'static Completions,
    pub(super) stops: &'static Stops,
    gates: Gates,
    /// `None` unless copies are traced.
    pub copies: Option<Copies>,
    /// Whether the thread has stopped polling, and must be woken for the next packet.
    ///
    /// Every access is relaxed, because a fence would slow each doorbell. A doorbell may therefore
    /// miss that this has just been set, so the thread polls once more after setting it.
    parked: AtomicBool,
    /// How many times [`Self::catch_up`] has asked the thread for a thorough search.
    asked: AtomicU64,
    /// The value of `asked` before the last such search that the thread has finished.
    answered: AtomicU64,
    /// The thread did not answer such a request in time. Relaxed: it guards no data.
    stuck: AtomicBool,
    worker: Worker,
    queues: RwLock<Vec<Arc<QueueTickets>>>,
    spare: SpareTickets,
    on_stall: OnceLock<Box<dyn Fn(Running) + Send + Sync>>,
}

impl Reaper {
    /// A reaper whose thread has not been started. It times `copies` only if there is a trace.
    pub(crate) fn new(
        runtime: &'static Runtime,
        stack: &'static Stack,
        signals: &'static SignalMap,
        recorder: Option<&'static Recorder>,
        copies: bool,
    ) -> &'static Self {
        let copies = recorder.filter(|_| copies);
        Box::leak(Box::new(Self {
            stack,
            recorder,
            signals,
            completions: Completions::new(stack),
            stops: Stops::new(runtime),
            gates: Gates::default(),
            copies: copies.map(|recorder| Copies::new(recorder, signals)),
            parked: AtomicBool::new(false),
            asked: AtomicU64::new(0),
            answered: AtomicU64::new(0),
            stuck: AtomicBool::new(false),
            worker: Worker::default(),
            queues: RwLock::default(),
            spare: SpareTickets::default(),
            on_stall: OnceLock::new(),
        }))
    }

    /// Has the thread call `tell` for each dispatch that stalls. `tell` must only hand it on.
    pub(crate) fn on_stall(&self, tell: impl Fn(Running) + Send + Sync + 'static) {
        _ = self.on_stall.set(Box::new(tell));
    }

    /// Starts the thread unless it is running.
    pub(crate) fn start(&'static self) -> io::Result<()> {
        let (mut queues, mut last_round) = (Vec::new(), Instant::now());
        let (mut last_change, mut last_waiter, mut was_busy) = (Instant::now(), None, false);
        let mut round = move || {
            // Acquire: pairs with the addition in `catch_up`, so that the search finds every packet
            // that the asking thread has seen finish.
            let asked = self.asked.load(Acquire);
            if asked != self.answered.load(Relaxed) {
                self.reap_all();
                // Release: pairs with the load in `catch_up`, whose caller goes on to flush the records.
                self.answered.store(asked, Release);
            }
            let now = Instant::now();
            queues.clone_from(&self.queues.read().unpoison());
            let (mut finished, mut busy) = (false, false);
            // How soon the next round must come, for the busiest queue not to run out of tickets.
            let mut in_time = Duration::MAX;
            let (is_gated, mut for_gates) = self.gates.poll();
            for queue in queues.drain(..) {
                if is_gated && let Some(installed) = queue.waiters.interceptor() {
                    // The completion may open the gate, so its way is readied now.
                    self.completions.inbox(installed);
                    for_gates = for_gates.min(GATED_SLEEP);
                }
                if !queue.waiters.is_empty() {
                    last_waiter = Some(now);
                }
                let found = queue.reap(Search::Quick, self);
                let Demand { used, owned } = queue.top_up(self);
                if used >= BLOCK {
                    let lap = (now - last_round).mul_f32(owned as f32 / used as f32);
                    in_time = in_time.min(lap / ROUNDS_PER_LAP as u32);
                }
                finished |= found.finished || used > 0;
                busy |= found.in_flight;
                if let Some(tell) = self.on_stall.get().filter(|_| found.in_flight)
                    && let Some(stalled) = queue.newly_stalled(now)
                {
                    tell(stalled);
                }
            }
            last_round = now;
            if let Some(recorder) = self.recorder.filter(|_| in_time < Duration::MAX) {
                recorder.prepare_buffers();
            }
            busy |= self.copies.as_ref().is_some_and(Copies::poll);
            if finished || busy != mem::replace(&mut was_busy, busy) {
                last_change = now;
            }
            let awaited = last_waiter.is_some_and(|last| now - last < PARK_AFTER);
            let shortest = if awaited { SHORTEST_SLEEP } else { USUAL_SLEEP };
            let sleep = self.choose_sleep(now - last_change, busy, shortest);
            sleep.min(in_time.max(SHORTEST_SLEEP)).min(for_gates)
        };
        self.worker.start(c"aqltap-reaper", move || {
            let mut sleep = Duration::MAX;
            if let Err(failure) = panics::catch(|| sleep = round()) {
                self.give_up(&failure);
            }
            sleep
        })
    }

    /// Stops all timing after a panic. The tickets may be in any state, so the queues' are forgotten.
    #[cold]
    fn give_up(&self, failure: &str) {
        self.stack.give_up("recording packets", failure);
        mem::forget(mem::take(&mut *self.queues.write().unpoison()));
    }

    /// How long to sleep when nothing has changed for the time `quiet`: the longer that is, the
    /// longer the sleep. `busy` says that something is in flight.
    fn choose_sleep(&self, quiet: Duration, busy: bool, shortest: Duration) -> Duration {
        let idle = !busy && quiet > PARK_AFTER;
        let was_parked = self.parked.load(Relaxed);
        if idle != was_parked {
            self.parked.store(idle, Relaxed);
        }
        match (idle, was_parked) {
            (true, true) => PARKED_SLEEP,
            _ if busy => (quiet / 16).clamp(shortest, LONGEST_SLEEP),
            _ => (quiet / 16).clamp(shortest, USUAL_SLEEP),
        }
    }

    /// Has the thread poll again if it has stopped, because a packet or a copy is now in flight.
    #[inline(always)]
    pub(crate) fn unpark(&self) {
        if self.parked.load(Relaxed) {
            self.parked.store(false, Relaxed);
            self.worker.wake();
        }
    }

    /// Notes that a packet waits at a gate.
    pub(super) fn watch(&self, wait: &Arc<GateWait>) {
        if holding_locks(|| self.gates.add(wait)) {
            self.worker.wake();
        }
    }

    /// Starts to poll a new queue, whose ring holds `capacity` packets.
    pub(super) fn add_queue(&self, queue: Queue, capacity: u32) -> Arc<QueueTickets> {
        let tickets = Arc::new(QueueTickets::new(queue, capacity));
        holding_locks(|| self.queues.write().unpoison().push(tickets.clone()));
        tickets
    }

    /// Records the finished packets of a queue that is going away, and the rest as never finished.
    /// `stopped` says that the GPU will touch none of its packets again.
    pub(super) fn remove_queue(&self, queue: &Arc<QueueTickets>, stopped: bool) {
        let mut queues = self.queues.write().unpoison();
        // A queue is missing from the list only if we have given up on it.
        let Some(place) = queues.iter().position(|other| Arc::ptr_eq(other, queue)) else {
            return;
        };
        queues.remove(place);
        drop(queues);
        let (free, unfinished) = queue.close(self);
        self.spare.keep(free);
        for mut ticket in unfinished {
            let slot = ticket.slot;
            // Relaxed: closing the queue's tickets has acquired the slot.
            let has_our_signal = slot.state.load(Relaxed) == state::PENDING;
            // This last poll ends the loan of a borrowed signal, and resets one of our own if it
            // has fired just now.
            let mut is_done =
                || ticket.poll(true, |signal| self.known(signal)) != Progress::Running;
            while !has_our_signal && !is_done() {}
            let signal_is_free = !has_our_signal || is_done() || stopped;
            if let Some(recorder) = self
                .recorder
                .filter(|_| slot.flags().contains(Flags::RECORDED))
            {
                recorder.packets().abandoned(slot);
            }
            self.tell_waiters(queue, slot, None, !stopped);
            ticket.free();
            if signal_is_free {
                self.spare.keep([ticket]);
            } else {
                // The GPU may still write to the signal, so only the slot can be used again.
                slots::keep(slot);
            }
        }
    }

    /// Makes a queue's free tickets spare ones. Its timer must have let go of them.
    pub(super) fn take_free_tickets(&self, queue: &QueueTickets) {
        self.spare.keep(queue.take_free(self));
    }

    pub(crate) fn destroy_spare_tickets(&self) {
        self.spare.destroy();
    }

    fn tell_waiters(
        &self,
        queue: &QueueTickets,
        slot: &Slot,
        times: Option<Span<Nanos>>,
        may_still_run: bool,
    ) {
        let verdict = Verdict {
            submitted: slots::submitted(slot),
            times,
            may_still_run,
        };
        // Relaxed: the caller has acquired the slot through its state.
        let sequence = slot.sequence.load(Relaxed);
        (queue.waiters).tell(sequence, verdict, &queue.queue, self.completions);
    }

    /// Records every packet that has finished by now, on the calling thread.
    fn reap_all(&self) {
        for queue in self.queues.read().unpoison().iter() {
            queue.reap(Search::Thorough, self);
        }
    }

    /// The dispatches that may be running now on the queues that `is_wanted` picks. What has finished
    /// on those is recorded first, on the calling thread.
    pub(crate) fn running(&self, is_wanted: impl Fn(&Queue) -> bool) -> Vec<Running> {
        let queues = self.queues.read().unpoison();
        let wanted = queues.iter().filter(|tickets| is_wanted(&tickets.queue));
        wanted.flat_map(|tickets| tickets.running(self)).collect()
    }

    /// Records, on the calling thread, the packets and copies that the program may have seen finish.
    pub(crate) fn collect(&self) {
        if self.recorder.is_none() {
            return;
        }
        let search = || {
            let queues = self.queues.read().unpoison();
            for queue in queues.iter().filter(|queue| !queue.is_idle()) {
                queue.reap(Search::Quick, self);
            }
        };
        // Programs spend much of their time in waits, so that is where a signal tends to arrive. If
        // its handler exited while we held a lock, the exit handlers would wait for that for ever.
        without_signals(|| {
            if let Some(Err(failure)) = unless_holding_locks(|| panics::catch_quickly(search)) {
                self.give_up(&failure);
            }
            if let Some(copies) = &self.copies {
                copies.catch_up();
            }
        });
    }

    /// The times of the program's last packet with this signal, if a barrier of ours completed the
    /// signal in its place. The signal itself then holds the times of our barrier.
    pub(crate) fn forwarded_times(&self, signal: Signal) -> Option<Span<Nanos>> {
        let known = self
            .signals
            .get(signal)
            .filter(|known| known.is_forwarded())?;
        without_signals(|| unless_holding_locks(|| self.reap_all()));
        known.kept_times()
    }

    /// Has all that has finished by now recorded, and its completions delivered. It does not wait
    /// for the GPU.
    ///
    /// The caller may be in a signal handler that interrupted one of our hooks, and so may hold any
    /// lock of ours. That is why the reaper's thread does the search, and why we wait only so long.
    pub(crate) fn catch_up(&self) {
        // Release: pairs with the thread's load of `asked`.
        let earlier = self.asked.fetch_add(1, Release);
        // Acquire: pairs with the thread's store, which follows its writing of the records.
        let answered = || self.answered.load(Acquire);
        // If the thread was stuck last time, it is not waited for again.
        if self.worker.is_started() && !self.stuck.load(Relaxed) {
            self.worker.wake();
            let deadline = Instant::now() + LONGEST_CATCH_UP;
            while answered() <= earlier && Instant::now() < deadline {
                std::thread::sleep(SHORTEST_SLEEP);
            }
            self.stuck.store(answered() <= earlier, Relaxed);
        }
        if let Some(copies) = &self.copies {
            copies.catch_up();
        }
        self.completions.wait();
    }

    /// Waits for the tools' stops, which does wait for the GPU. If they make no headway, it drops them.
    pub(crate) fn finish_stops(&self) {
        self.stops.finish();
    }

    /// Ends the threads and destroys our signals. Every queue has been removed by now.
    pub(crate) fn stop(&self) {
        self.stops.stop();
        self.worker.stop();
        if let Some(copies) = &self.copies {
            copies.catch_up();
        }
        self.completions.stop();
        self.spare.destroy();
        self.signals.clear();
    }
}

impl TicketService for Reaper {
    fn more_tickets(&self) -> Vec<Ticket> {
        self.spare.take(self.recorder)
    }

    fn known(&self, signal: Signal) -> &'static KnownSignal {
        self.signals.entry(signal)
    }

    fn record(&self, queue: &QueueTickets, finished: &[(Ticket, Progress)]) {
        let batch = match finished {
            [
                (_, Progress::Stamped(first)),
                _,
                ..,
                (_, Progress::Stamped(last)),
            ] => Some(Span {
                start: first.start,
                end: last.end,
            }),
            _ => None,
        };
        let gpu = queue.queue.gpu();
        let converter = Converter::new(gpu, batch);
        let now = Nanos::now();
        let (mut offset, mut any_untimed) = (ClockOffset::UNKNOWN, false);
        let mut narrowed = None;
        let mut records = self.recorder.map(Recorder::packets);
        if let Some(records) = &records {
            records.expect(finished.iter().map(|(ticket, _)| ticket.slot));
        }
        for &(Ticket { slot, .. }, progress) in finished {
            let mut flags = slot.flags();
            let stamps = progress
                .stamps()
                .filter(|_| !flags.intersects(Flags::WITHOUT_TIMES));
            let times = stamps.and_then(|stamps| converter.both(stamps));
            if let Some(times @ Span { start, end }) = times {
                if end < start {
                    flags |= Flags::SKEWED;
                } else {
                    let moments = [slots::submitted(slot), start, end, now];
                    offset = offset.and(ClockOffset::of_packet(moments.map(|at| at.0)));
                }
                if let Some(signal) = Signal::new(slot.signal())
                    && !flags.contains(Flags::BORROWED)
                {
                    self.signals.entry(signal).keep_times(times);
                }
            } else if flags.contains(Flags::SHARED) {
                any_untimed = true;
            } else {
                flags |= Flags::UNSTAMPED;
            }
            if let Some(records) = records.as_mut().filter(|_| flags.contains(Flags::RECORDED)) {
                let Span { start, end } = times.unwrap_or_default();
                records.finished(slot, flags - Flags::UNRECORDED, start.0, end.0);
            }
            if flags.contains(Flags::AWAITED) {
                // The waiter may ask for the offset at once, and it must allow for this packet.
                narrowed = gpu.0.clock.narrow(offset).or(narrowed);
                let trusted = times.filter(|_| !flags.intersects(Flags::SUSPECT));
                self.tell_waiters(queue, slot, trusted, flags.contains(Flags::SHARED));
            }
        }
        drop(records);
        narrowed = gpu.0.clock.narrow(offset).or(narrowed);
        if let Some(recorder) = self.recorder {
            if let Some(offset) = narrowed {
                recorder.clock(gpu.0.about.logical_node, offset);
            }
            if any_untimed {
                recorder.untimed_finished(now.0);
            }
        }
    }
}
