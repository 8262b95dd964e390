//! Telling interceptors that a packet is done, on a thread that no packet waits for.

use std::collections::VecDeque;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};
use std::{mem, ptr};

use crossbeam_queue::ArrayQueue;

use crate::hsa::{Kernel, Queue};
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
}

/// Everything that waits for packets of one queue, in the order of the packets' sequence numbers.
#[derive(Default)]
pub(super) struct Waiters(Mutex<VecDeque<(u64, Waiter)>>);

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
        self.0.lock().unpoison().push_back((sequence, waiter));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.lock().unpoison().is_empty()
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
            let mut waiters = self.0.lock().unpoison();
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
                    };
                    completions.post(installed, completion);
                }
                // Dropping the last wait destroys the gate's signal, which the GPU may still read.
                Waiter::Gate(wait) if verdict.may_still_run => mem::forget(wait),
                Waiter::Gate(_) => {}
            }
        }
    }
}

/// How many completions may wait for one interceptor. It misses any further ones.
const MOST_WAITING: usize = 1 << 16;
/// How long an exit waits while no `on_completion` returns.
const PATIENCE: Duration = Duration::from_millis(500);

/// The completions that have yet to be delivered, and the thread that delivers them.
pub(super) struct Completions {
    /// Each interceptor has a queue of its own, so that a slow one cannot make another miss a
    /// completion. The queue and the thread are made only when a first completion needs them.
    queues: Vec<(&'static Installed, OnceLock<ArrayQueue<Completion>>)>,
    worker: Worker,
    /// How many completions have been queued. Relaxed: the queue itself publishes each one.
    posted: AtomicU64,
    delivered: AtomicU64,
}

impl Completions {
    pub(super) fn new(stack: &Stack) -> &'static Self {
        let no_queue_yet = |&installed| (installed, OnceLock::new());
        Box::leak(Box::new(Self {
            queues: stack.0.iter().map(no_queue_yet).collect(),
            worker: Worker::default(),
            posted: AtomicU64::new(0),
            delivered: AtomicU64::new(0),
        }))
    }

    fn post(&'static self, installed: &Installed, completion: Completion) {
        let Some((_, queue)) = self.queues.iter().find(|entry| ptr::eq(entry.0, installed)) else {
            return;
        };
        let queue = queue.get_or_init(|| {
            if let Err(error) = self.worker.start(c"aqltap-callback", || self.deliver()) {
                warning_once!("interceptors get no completions: cannot start a thread: {error}");
            }
            ArrayQueue::new(MOST_WAITING)
        });
        match queue.push(completion) {
            Ok(()) => _ = self.posted.fetch_add(1, Relaxed),
            Err(_) => warning_once!(
                "an interceptor's on_completion is more than {MOST_WAITING} packets behind, so it misses some"
            ),
        }
        self.worker.wake();
    }

    /// Gives each interceptor one completion in turn, until none is left. Returns how long to sleep.
    fn deliver(&self) -> Duration {
        let deliver_one = |(installed, queue): &(&Installed, OnceLock<ArrayQueue<_>>)| {
            let completion = queue.get()?.pop()?;
            installed.call(|interceptor| interceptor.on_completion(&completion));
            // Release: pairs with the load in `wait`, so that `on_exit` sees what the callback did.
            Some(self.delivered.fetch_add(1, Release))
        };
        while self.queues.iter().filter_map(deliver_one).count() > 0 {}
        Duration::MAX
    }

    /// Waits until as many completions have been delivered as were queued by now. Returns `false`
    /// if an interceptor seems to be stuck in its callback.
    pub(super) fn wait(&self) -> bool {
        let wanted = self.posted.load(Relaxed);
        let mut progress = (0, Instant::now());
        loop {
            // Acquire: pairs with the addition in `deliver`.
            match self.delivered.load(Acquire) {
                delivered if delivered >= wanted => return true,
                delivered if delivered > progress.0 => progress = (delivered, Instant::now()),
                _ if progress.1.elapsed() > PATIENCE => return false,
                _ => std::thread::sleep(Duration::from_micros(200)),
            }
        }
    }

    /// Delivers what is queued and ends the thread, unless that is stuck in an interceptor's code.
    pub(super) fn stop(&self) {
        if self.wait() {
            self.worker.stop();
        }
    }
}
