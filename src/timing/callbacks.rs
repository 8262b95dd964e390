//! Telling interceptors that a packet is done, on a thread that no packet waits for.

use std::collections::VecDeque;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use crossbeam_queue::SegQueue;

use crate::intercept::gate::Latch;
use crate::intercept::stack::Member;
use crate::runtime::log::warning_once;
use crate::runtime::session::Session;
use crate::runtime::worker::Worker;
use crate::sync::Unpoison;
use crate::{Completion, Kernel, Queue};

/// Something that waits for a packet to be done.
pub(super) enum Watch {
    Time {
        member: &'static Member,
        tag: u64,
        kernel: Option<&'static Kernel>,
    },
    /// A gate whose signal the packet depends on, and which must last as long.
    Keep(Arc<Latch>),
}

/// One queue's watches, by their packets' sequence numbers, in order.
#[derive(Default)]
pub(super) struct Watches(Mutex<VecDeque<(u64, Watch)>>);

/// How a watched packet ended.
pub(super) struct Ending {
    pub submit_ns: u64,
    pub times: Option<[u64; 2]>,
    /// The GPU may yet run it.
    pub may_still_run: bool,
}

impl Watches {
    pub(super) fn add(&self, sequence: u64, watch: Watch) {
        self.0.lock().unpoison().push_back((sequence, watch));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.lock().unpoison().is_empty()
    }

    pub(super) fn end(&self, sequence: u64, ending: &Ending, queue: &Queue, callbacks: &Callbacks) {
        let take = || {
            let mut watches = self.0.lock().unpoison();
            let place = watches.partition_point(|&(earlier, _)| earlier < sequence);
            (watches.get(place)?.0 == sequence).then(|| watches.remove(place))?
        };
        while let Some((_, watch)) = take() {
            match watch {
                Watch::Time {
                    member,
                    tag,
                    kernel,
                } => {
                    let Ending {
                        submit_ns, times, ..
                    } = *ending;
                    callbacks.post(
                        member,
                        Completion {
                            tag,
                            queue: queue.clone(),
                            kernel,
                            submit_ns,
                            times,
                        },
                    );
                }
                Watch::Keep(latch) if ending.may_still_run => std::mem::forget(latch),
                Watch::Keep(_) => {}
            }
        }
    }

    /// Ends the watches of a packet that goes to the GPU untimed.
    #[cold]
    pub(super) fn give_up(&self, sequence: u64, queue: &Queue, callbacks: &Callbacks) {
        self.end(
            sequence,
            &Ending {
                submit_ns: crate::now_ns(),
                times: None,
                may_still_run: true,
            },
            queue,
            callbacks,
        );
    }
}

/// How many completions may wait for one interceptor.
const BACKLOG: usize = 1 << 16;
/// How long an exit waits for callbacks that are making no progress.
const PATIENCE: Duration = Duration::from_millis(500);

/// The thread, and its queue, exist only once an interceptor has asked for times.
#[derive(Default)]
pub(super) struct Callbacks {
    waiting: OnceLock<SegQueue<(&'static Member, Completion)>>,
    worker: Worker,
    posted: AtomicU64,
    delivered: AtomicU64,
}

impl Callbacks {
    fn post(&self, member: &'static Member, completion: Completion) {
        let waiting = self.waiting.get_or_init(|| {
            if let Some(Err(error)) =
                Session::current().map(|session| session.reaper.callbacks.start())
            {
                warning_once!("interceptors get no completions: cannot start a thread: {error}");
            }
            SegQueue::new()
        });
        // Relaxed, throughout: the queue publishes the completion; these are only counts.
        if member.behind.load(Relaxed) < BACKLOG {
            member.behind.fetch_add(1, Relaxed);
            waiting.push((member, completion));
            self.posted.fetch_add(1, Relaxed);
        } else {
            warning_once!(
                "an interceptor's on_completion is more than {BACKLOG} packets behind, so it misses some"
            );
        }
        self.worker.wake();
    }

    fn start(&'static self) -> std::io::Result<()> {
        self.worker.start(c"aqltap-callback", move || {
            while let Some((member, completion)) = self.waiting.wait().pop() {
                member.complete(&completion);
                member.behind.fetch_sub(1, Relaxed);
                // Release: pairs with `wait`, so that `on_exit` sees what the callbacks did.
                self.delivered.fetch_add(1, Release);
            }
            Duration::from_secs(3600)
        })
    }

    /// Waits until what has been posted is delivered. Returns `false` if a callback seems stuck.
    pub(super) fn wait(&self) -> bool {
        let wanted = self.posted.load(Relaxed);
        let mut progress = (0, Instant::now());
        loop {
            // Acquire: see `start`.
            match self.delivered.load(Acquire) {
                delivered if delivered >= wanted => return true,
                delivered if delivered > progress.0 => progress = (delivered, Instant::now()),
                _ if progress.1.elapsed() > PATIENCE => return false,
                _ => std::thread::sleep(Duration::from_micros(200)),
            }
        }
    }

    /// Ends the thread, unless it is stuck in an interceptor's code.
    pub(super) fn stop(&self) {
        if self.wait() {
            self.worker.stop();
        }
    }
}
