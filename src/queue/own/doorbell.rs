//! The doorbell of our own ring. It is rung in two ways: by a call to the runtime, which a hook
//! passes here, and by a plain store to memory, which the poller finds.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hsa_sys::hsa_signal_t;

use super::combining_lock::CombiningLock;
use super::ends::RealQueue;
use super::pace::Pace;
use super::program::ProgramRing;
use super::relay::{Left, Relay};
use super::ring::RealRing;
use crate::aql::Signal;
use crate::intercept::Writer;
use crate::os::sync::atomic::AtomicBool;
use crate::os::sync::atomic::Ordering::{AcqRel, Relaxed};
use crate::os::sync::{Mutex, RwLock};
use crate::os::threads::AbortOnPanic;
use crate::os::{AtomicRef, HandleMap, Unpoison, Worker};
use crate::queue::SubmitCallback;
use crate::queue::pipeline::GuardedPipeline;
use crate::trace::Origin;

/// The doorbell of a real proxy. The loom tests make ones with a model of the real queue.
pub(crate) type QueueDoorbell = Doorbell<RealQueue, GuardedPipeline>;

/// The doorbells of open queues, by their signals. Looking one up takes no lock.
pub(crate) struct DoorbellMap(HandleMap<AtomicRef<QueueDoorbell>, 1024>);

impl DoorbellMap {
    pub(crate) const fn new() -> Self {
        Self(HandleMap::new())
    }

    #[inline(always)]
    pub(crate) fn get(&self, signal: hsa_signal_t) -> Option<&'static QueueDoorbell> {
        self.0.get(signal.handle)?.get()
    }

    pub(super) fn set(&self, signal: Signal, doorbell: Option<&'static QueueDoorbell>) {
        self.0.entry(signal.handle()).replace(doorbell);
    }
}

/// A doorbell is never freed; a later queue reuses it. One thread may still be inside the doorbell
/// when another, having seen the packet finish, destroys the queue.
#[repr(align(128))]
pub(crate) struct Doorbell<R, C> {
    /// `None` while no queue has this doorbell.
    relay: CombiningLock<Option<Relay<R, C>>>,
    /// The same queue, for threads that do not hold the relay. It is locked for writing only while
    /// a queue comes or goes, and the queue's memory stays in place while it is locked for reading.
    queue: RwLock<Option<Connected<R>>>,
    /// Whether the poller is to call the relay again, for work that a ring has left undone.
    retrying: AtomicBool,
    poller: &'static Worker,
}

struct Connected<R> {
    program: Arc<ProgramRing<R>>,
    /// Only the poller uses this.
    pace: Mutex<Pace>,
}

impl<R: RealRing, C: SubmitCallback> Doorbell<R, C> {
    /// `poller` is the thread that calls [`Self::poll`].
    pub(super) fn new(poller: &'static Worker) -> &'static Self
    where
        Self: 'static,
    {
        Box::leak(Box::new(Self {
            relay: CombiningLock::default(),
            queue: RwLock::new(None),
            retrying: AtomicBool::new(false),
            poller,
        }))
    }

    /// Has the packets of a ring go to a callback, or with `None` nowhere. Returns the callback that
    /// got them before, once no thread is using that or its ring.
    pub(super) fn connect(&self, new: Option<(Arc<ProgramRing<R>>, Box<C>)>) -> Option<Box<C>> {
        let mut queue = self.queue.write().unpoison();
        *queue = new.as_ref().map(|(program, _)| Connected {
            program: program.clone(),
            pace: Mutex::default(),
        });
        let writer = Writer::retried_by(self.poller);
        let relay = new.map(|(program, callback)| Relay::new(program, callback, writer));
        self.relay.replace(relay).map(Relay::into_callback)
    }

    /// Moves the packets that a ring with `value` announces to the real queue. Whatever cannot go
    /// now is left to the poller.
    #[inline(never)]
    pub(crate) fn ring(&self, value: i64) {
        let announced = |program: &ProgramRing<R>| {
            program.announced_by(value.cast_unsigned(), || Some(Origin::current().thread))
        };
        // The lock refuses a reader only while the queue is being destroyed, and then the packets
        // do not matter.
        let request = || match self.queue.try_read().as_deref() {
            Ok(Some(queue)) => announced(&queue.program),
            _ => 0,
        };
        // A relay that has stopped halfway cannot say which packets the GPU has got.
        let must_finish = AbortOnPanic("moving packets to the GPU");
        let more = self.relay.run(
            request,
            #[inline(always)]
            |relay, requested| match relay {
                Some(relay) => {
                    let rung = requested.unwrap_or_else(|| announced(relay.program()));
                    relay.serve(rung) == Left::Work
                }
                None => false,
            },
        );
        must_finish.finished();
        if more {
            self.retry_later();
        }
    }

    #[cold]
    fn retry_later(&self) {
        // AcqRel: pairs with the swap in `poll`. If the poller is just ending its retries, either
        // we see that and wake it, or its last retry sees the work that we left.
        if !self.retrying.swap(true, AcqRel) {
            self.poller.wake();
        }
    }

    /// Runs `work` on the callback, unless another thread is using that.
    pub(super) fn if_unused(&self, work: impl Fn(&mut C)) {
        let work = |relay: &mut Option<Relay<R, C>>, requested: Option<u64>| {
            relay.as_mut().is_some_and(|relay| {
                work(relay.callback());
                // A thread that has rung meanwhile has left its packets to us.
                requested.is_some_and(|rung| relay.serve(rung) == Left::Work)
            })
        };
        let must_finish = AbortOnPanic("giving back a queue's signals");
        let more = self.relay.run(|| 0, work);
        must_finish.finished();
        if more {
            self.retry_later();
        }
    }

    /// Does what no call of the program's will: serves plain stores to the doorbell, tries again
    /// what a ring left undone, and brings the read index in memory up to date.
    ///
    /// Returns how soon to call this again, if a queue has the doorbell.
    pub(super) fn poll(&self, now: Instant) -> Option<Duration> {
        let queue = self.queue.read().unpoison();
        let Connected { program, pace } = queue.as_ref()?;
        let mut pace = pace.lock().unpoison();

        let mut rung = pace.take_overdue(now);
        if let Some(value) = program.take_plain_store() {
            let announced = program.announced_by(value, || None);
            pace.note_plain_store(now, program.end_of_written(announced));
            rung = rung.max(Some(announced));
        }

        // Relaxed: whoever sets the flag also wakes the poller, and that wake-up publishes it.
        let retrying = self.retrying.load(Relaxed);
        if retrying || rung.is_some() {
            let ending = !retrying || pace.retries_can_end(now);
            if ending {
                // AcqRel: pairs with the swap in `ring`, by a thread that has left work behind.
                self.retrying.swap(false, AcqRel);
            }
            let (more, moved) = self.serve(rung.unwrap_or(0));
            if more {
                // Relaxed: only this thread acts on the flag. A ring that sees it set need not wake us.
                self.retrying.swap(true, Relaxed);
            }
            pace.note_retry(now, more || !ending, more, moved);
        }

        let (stored, relayed) = (program.stored_read_index(), program.relayed());
        if stored < relayed {
            let indices = [stored, program.read_index(), relayed];
            pace.note_read_index(now, indices, program.size());
        }
        Some(pace.pause(now))
    }

    /// Has the relay pass on its backlog and the packets below `rung`. Returns whether work is still
    /// left, and whether any packet reached the real queue.
    fn serve(&self, rung: u64) -> (bool, bool) {
        let mut moved = false;
        let more = self.relay.run(
            || rung,
            |relay, requested| {
                relay.as_mut().is_some_and(|relay| {
                    let before = relay.progress();
                    let left = relay.serve(requested.unwrap_or(rung));
                    moved |= relay.progress() != before;
                    left == Left::Work
                })
            },
        );
        (more, moved)
    }

    /// Whether a ring has left work for the poller.
    #[cfg(all(test, loom))]
    pub(super) fn is_retrying(&self) -> bool {
        self.retrying.load(Relaxed)
    }
}
