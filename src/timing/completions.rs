//! Telling interceptors that a packet is done, on a thread that no packet waits for.

use std::collections::VecDeque;
use std::mem::{self, ManuallyDrop};
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use crossbeam_queue::ArrayQueue;

use super::patience::{Backlog, PATIENCE};
use crate::hsa::{Kernel, Memory, Queue};
use crate::intercept::gate::GateWait;
use crate::intercept::stack::Installed;
use crate::intercept::{Completion, Stack};
use crate::os::{Nanos, Span, Unpoison, Worker};
use crate::trace::warning_once;

/// Something that waits for a packet to be done.
pub(super) enum Waiter {
    /// An interceptor that asked for the packet's times.
    Interceptor {
        installed: &'static Installed,
        tag: u64,
        kernel: Option<&'static Kernel>,
    },
    /// A gate whose signal the packet depends on. The signal must last until the packet is done.
    Gate(Arc<GateWait>),
    /// Memory of a tool's that the packet uses.
    Memory(Vec<Memory>),
}

/// Everything that waits for packets of one queue, in the order of the packets' sequence numbers.
#[derive(Default)]
pub(super) struct Waiters {
    list: Mutex<VecDeque<(u64, Waiter)>>,
    /// The memory of packets that we gave up on. It is never dropped here, as the GPU may still use it.
    orphans: Mutex<ManuallyDrop<Vec<Memory>>>,
}

/// What the waiters of a packet are told when we stop following it.
#[derive(Clone, Copy)]
pub(super) struct Verdict {
    pub submitted: Nanos,
    /// `None` if the packet has no times that can be trusted.
    pub times: Option<Span<Nanos>>,
    /// We gave up on the packet before it finished, and the GPU may yet run it.
    pub may_still_run: bool,
}

impl Waiters {
    pub(super) fn add(&self, sequence: u64, waiter: Waiter) {
        self.list.lock().unpoison().push_back((sequence, waiter));
    }

    /// Takes the memory of the packets that we gave up on. The caller keeps it until they are done.
    pub(super) fn take_orphans(&self) -> Vec<Memory> {
        mem::take(&mut **self.orphans.lock().unpoison())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.list.lock().unpoison().is_empty()
    }

    /// An interceptor that waits for the times of one of the oldest packets.
    pub(super) fn interceptor(&self) -> Option<&'static Installed> {
        const OLDEST: usize = 64;
        let waiters = self.list.lock().unpoison();
        (waiters.iter().take(OLDEST)).find_map(|(_, waiter)| match waiter {
            Waiter::Interceptor { installed, .. } => Some(*installed),
            _ => None,
        })
    }

    /// Removes the waiters of the packet with this sequence number, and tells them how it ended.
    pub(super) fn tell(
        &self,
        sequence: u64,
        verdict: Verdict,
        queue: &Queue,
        completions: &'static Completions,
    ) {
        let take = || {
            let mut waiters = self.list.lock().unpoison();
            let place = waiters.partition_point(|&(earlier, _)| earlier < sequence);
            (waiters.get(place)?.0 == sequence).then(|| waiters.remove(place))?
        };
        while let Some((_, waiter)) = take() {
            match waiter {
                Waiter::Interceptor {
                    installed,
                    tag,
                    kernel,
                } => {
                    let completion = Completion {
                        tag,
                        queue: queue.clone(),
                        kernel,
                        submitted: verdict.submitted,
                        times: verdict.times,
                        may_still_run: verdict.may_still_run,
                        clock_offset_ns: queue.gpu().clock_offset_ns(),
                    };
                    completions.post(installed, completion);
                }
                // Dropping the last wait destroys the gate's signal, which the GPU may still read.
                Waiter::Gate(wait) if verdict.may_still_run => mem::forget(wait),
                Waiter::Memory(memory) if verdict.may_still_run => {
                    self.orphans.lock().unpoison().extend(memory)
                }
                Waiter::Gate(_) | Waiter::Memory(_) => {}
            }
        }
    }
}

/// How many completions may wait for one interceptor. It misses any further ones.
const MOST_WAITING: usize = 1 << 16;

pub(super) struct Inbox {
    waiting: ArrayQueue<Completion>,
    /// How many there was no room for, since the interceptor was last told. Relaxed: it guards no data.
    missed: AtomicU64,
}

/// The completions that have yet to be delivered, and the thread that delivers them.
pub(super) struct Completions {
    /// Each interceptor has a queue of its own, so that a slow one cannot make another miss a
    /// completion. The queue and the thread are made only when a first completion needs them.
    queues: Vec<(&'static Installed, OnceLock<Inbox>)>,
    worker: Worker,
    backlog: Backlog,
}

impl Completions {
    pub(super) fn new(stack: &Stack) -> &'static Self {
        let no_queue_yet = |&installed| (installed, OnceLock::new());
        Box::leak(Box::new(Self {
            queues: stack.0.iter().map(no_queue_yet).collect(),
            worker: Worker::default(),
            backlog: Backlog::default(),
        }))
    }

    /// An interceptor's inbox. The first call makes it and starts the thread, which takes milliseconds.
    pub(super) fn inbox(&'static self, installed: &Installed) -> Option<&'static Inbox> {
        let (_, queue) = self
            .queues
            .iter()
            .find(|entry| ptr::eq(entry.0, installed))?;
        Some(queue.get_or_init(|| {
            if let Err(error) = self.worker.start(c"aqltap-callback", || self.deliver()) {
                warning_once!("interceptors get no completions: cannot start a thread: {error}");
            }
            Inbox {
                waiting: ArrayQueue::new(MOST_WAITING),
                missed: AtomicU64::new(0),
            }
        }))
    }

    fn post(&'static self, installed: &Installed, completion: Completion) {
        let Some(queue) = self.inbox(installed) else {
            return;
        };
        match queue.waiting.push(completion) {
            Ok(()) => self.backlog.add(),
            Err(_) => {
                queue.missed.fetch_add(1, Relaxed);
                warning_once!(
                    "an interceptor's on_completion is more than {MOST_WAITING} packets behind, so it misses some"
                );
            }
        }
        self.worker.wake();
    }

    /// Gives each interceptor one completion in turn, until none is left. Returns how long to sleep.
    fn deliver(&self) -> Duration {
        let deliver_one = |(installed, queue): &(&Installed, OnceLock<Inbox>)| {
            let queue = queue.get()?;
            if let missed @ 1.. = queue.missed.swap(0, Relaxed) {
                installed.call(|interceptor| interceptor.on_completions_missed(missed));
            }
            let completion = queue.waiting.pop()?;
            installed.call(|interceptor| interceptor.on_completion(&completion));
            self.backlog.end();
            Some(())
        };
        self.backlog.serve();
        while self.queues.iter().filter_map(deliver_one).count() > 0 {}
        Duration::MAX
    }

    /// Waits until as many completions have been delivered as were queued by now. Returns `false`,
    /// and tells the user, if an interceptor seems to be stuck in its callback.
    pub(super) fn wait(&self) -> bool {
        let left = self.backlog.wait();
        if left > 0 {
            warning_once!(
                "{left} completions may never be delivered: an on_completion exited, or has not returned for {PATIENCE:?}"
            );
        }
        left == 0
    }

    /// Delivers what is queued and ends the thread, unless that is stuck in an interceptor's code.
    pub(super) fn stop(&self) {
        if self.wait() {
            self.worker.stop();
        }
    }
}
