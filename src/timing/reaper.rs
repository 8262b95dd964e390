//! The thread that notices finished packets. It does no I/O and runs no interceptor's code.

use std::io;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use aqltap_trace::model::Flags;
use aqltap_trace::os::clock::boottime_ns;
use aqltap_trace::slot::state;

use super::callbacks::{Callbacks, Ending};
use super::convert::{self, Converter};
use super::lane::{Lane, Search, Services};
use super::signals::{self, KnownSignal};
use super::ticket::{Pool, Spares, Ticket, Ticks};
use crate::runtime::worker::Worker;
use crate::sync::Unpoison;
use crate::{Queue, trace};

/// The GPU writes the stamps, so a nap costs no accuracy: only how much a killed process loses.
const USUAL_NAP: Duration = Duration::from_micros(800);
/// While an interceptor waits for completions.
const SHORTEST_NAP: Duration = Duration::from_micros(50);
const LONGEST_NAP: Duration = Duration::from_millis(25);
/// With nothing in flight for this long it parks, and the next packet costs a system call.
const PARK_AFTER: Duration = Duration::from_millis(50);
/// The longest that an exiting thread waits for the last harvest.
const LAST_HARVEST: Duration = Duration::from_secs(2);
const PARKED_NAP: Duration = Duration::from_secs(5);

pub(crate) struct Reaper {
    /// Relaxed throughout. The doorbell reads it without a fence, so may see it late; hence the
    /// thread looks once more, a nap after setting it, and wakes by itself now and then.
    parked: AtomicBool,
    /// How often an exiting thread has asked for a thorough harvest, and the last that was done.
    asked: AtomicU64,
    answered: AtomicU64,
    /// Such a request went unanswered. Relaxed: it guards no data.
    stuck: AtomicBool,
    worker: Worker,
    lanes: Mutex<Vec<Arc<Lane>>>,
    pool: Pool,
    pub(super) callbacks: Callbacks,
}

impl Reaper {
    pub(crate) fn new() -> Self {
        Self {
            parked: AtomicBool::new(false),
            asked: AtomicU64::new(0),
            answered: AtomicU64::new(0),
            stuck: AtomicBool::new(false),
            worker: Worker::default(),
            lanes: Mutex::default(),
            pool: Pool::default(),
            callbacks: Callbacks::default(),
        }
    }

    /// Starts the thread unless it is running.
    pub(crate) fn start(&'static self) -> io::Result<()> {
        let mut lanes = Vec::new();
        let (mut last_change, mut last_watch, mut was_busy) = (Instant::now(), None, false);
        self.worker.start(c"aqltap-reaper", move || {
            // Acquire: pairs with `catch_up`, so that the harvest sees what its caller saw finish.
            let asked = self.asked.load(Acquire);
            if asked != self.answered.load(Relaxed) {
                self.harvest_all();
                // Release: pairs with `catch_up`, whose caller goes on to flush the records.
                self.answered.store(asked, Release);
            }
            let now = Instant::now();
            lanes.clone_from(&self.lanes.lock().unpoison());
            let (mut finished, mut busy) = (false, false);
            for lane in lanes.drain(..) {
                if !lane.watches.is_empty() {
                    last_watch = Some(now);
                }
                let harvest = lane.harvest(Search::Quick, self);
                if harvest.in_flight {
                    lane.top_up(self);
                }
                finished |= harvest.finished;
                busy |= harvest.in_flight;
            }
            if finished || busy != std::mem::replace(&mut was_busy, busy) {
                last_change = now;
            }
            let watched = last_watch.is_some_and(|last| now - last < PARK_AFTER);
            self.nap(
                now - last_change,
                busy,
                if watched { SHORTEST_NAP } else { USUAL_NAP },
            )
        })
    }

    /// The longer nothing has changed, the longer the nap.
    fn nap(&self, quiet: Duration, busy: bool, shortest: Duration) -> Duration {
        let idle = !busy && quiet > PARK_AFTER;
        let was_parked = self.parked.load(Relaxed);
        if idle != was_parked {
            self.parked.store(idle, Relaxed);
        }
        match (idle, was_parked) {
            (true, true) => PARKED_NAP,
            _ if busy => (quiet / 16).clamp(shortest, LONGEST_NAP),
            _ => (quiet / 16).clamp(shortest, USUAL_NAP),
        }
    }

    /// Tells it that a packet is in flight.
    #[inline(always)]
    pub(super) fn notice(&self) {
        if self.parked.load(Relaxed) {
            self.parked.store(false, Relaxed);
            self.worker.wake();
        }
    }

    pub(super) fn open_lane(&self, queue: Queue, capacity: u32) -> Arc<Lane> {
        let lane = Arc::new(Lane::new(queue, capacity));
        self.lanes.lock().unpoison().push(lane.clone());
        lane
    }

    /// Records what a queue finished, and the rest as never finished.
    pub(super) fn close_lane(&self, lane: &Arc<Lane>, stopped: bool) {
        self.lanes
            .lock()
            .unpoison()
            .retain(|other| !Arc::ptr_eq(other, lane));
        let (free, unfinished) = lane.close(self);
        self.pool.keep(free);
        for mut ticket in unfinished {
            let slot = ticket.slot;
            // Relaxed: the lane's harvest has acquired the slot.
            let pooled = slot.state.load(Relaxed) == state::PENDING;
            // Ends a loan, and resets a signal that fired just now.
            let signal_is_free = ticket.poll(true).is_some() || stopped;
            let flags = slot.flags();
            if let Some(recorder) = trace::recorder().filter(|_| flags.contains(Flags::RECORDED)) {
                recorder.packets().abandoned(slot);
            }
            let ending = Ending {
                submit_ns: slot.submit_ns.load(Relaxed),
                times: None,
                may_still_run: !stopped,
            };
            lane.watches.end(
                slot.sequence.load(Relaxed),
                &ending,
                &lane.queue,
                &self.callbacks,
            );
            ticket.free();
            if signal_is_free || !pooled {
                self.pool.keep([ticket]);
            } else {
                Spares::keep_slot(slot);
            }
        }
    }

    /// Records everything that has finished by now.
    pub(super) fn harvest_all(&self) {
        let lanes = self.lanes.lock().unpoison().clone();
        for lane in lanes {
            lane.harvest(Search::Thorough, self);
        }
    }

    /// The same, and has interceptors told of it. It does not wait for the GPU.
    ///
    /// The thread does the work, and is waited for only so long: the caller may be in a signal
    /// handler that interrupted a hook, and so hold any lock of ours.
    pub(crate) fn catch_up(&self) {
        // Release and Acquire: see `start`.
        let earlier = self.asked.fetch_add(1, Release);
        let answered = || self.answered.load(Acquire);
        // A thread that is stuck is not waited for twice.
        if self.worker.is_started() && !self.stuck.load(Relaxed) {
            self.worker.wake();
            let deadline = Instant::now() + LAST_HARVEST;
            while answered() <= earlier && Instant::now() < deadline {
                std::thread::sleep(SHORTEST_NAP);
            }
            self.stuck.store(answered() <= earlier, Relaxed);
        }
        self.callbacks.wait();
    }

    /// Ends the threads and destroys the signals, once every lane is closed.
    pub(crate) fn stop(&self) {
        self.worker.stop();
        self.callbacks.stop();
        self.pool.close();
        signals::forget_all();
    }
}

impl Services for Reaper {
    fn more_tickets(&self) -> Vec<Ticket> {
        self.pool.take()
    }

    /// Slot fields are read relaxed: the lane's harvest has acquired them.
    fn finished(&self, lane: &Lane, packets: &[(Ticket, Ticks)]) {
        let stamp = |packet: Option<&(Ticket, Ticks)>, which: usize| {
            packet
                .and_then(|packet| packet.1)
                .map_or(0, |ticks| ticks[which])
        };
        let converter = Converter::new(
            lane.queue.gpu(),
            stamp(packets.first(), 0),
            stamp(packets.last(), 1),
            packets.len(),
        );
        let now_ns = boottime_ns();
        let mut records = trace::recorder().map(|recorder| recorder.packets());
        for &(Ticket { slot, .. }, ticks) in packets {
            let (mut flags, submit_ns) = (slot.flags(), slot.submit_ns.load(Relaxed));
            let mut times = [0; 2];
            if let Some(ticks) =
                ticks.filter(|ticks| !ticks.contains(&0) && !flags.contains(Flags::UNSTAMPED))
            {
                times = converter.both(ticks);
                flags |= convert::skew(times, submit_ns, now_ns);
                let signal = slot.signal();
                if signal != 0 && !flags.contains(Flags::BORROWED) {
                    KnownSignal::of(signal).keep_times(times);
                }
            } else {
                flags |= Flags::UNSTAMPED;
            }
            if let Some(records) = records.as_mut().filter(|_| flags.contains(Flags::RECORDED)) {
                records.finished(slot, flags & !Flags::UNRECORDED, times[0], times[1]);
            }
            if flags.contains(Flags::AWAITED) {
                let ending = Ending {
                    submit_ns,
                    times: (!flags.intersects(Flags::SUSPECT)).then_some(times),
                    may_still_run: false,
                };
                lane.watches.end(
                    slot.sequence.load(Relaxed),
                    &ending,
                    &lane.queue,
                    &self.callbacks,
                );
            }
        }
    }
}
