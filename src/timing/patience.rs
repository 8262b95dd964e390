//! Waiting, at exit, for a thread that runs a tool's code.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};
use std::{ptr, thread};

/// How long an exit waits while no piece of work ends.
pub(super) const PATIENCE: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_micros(200);

thread_local! {
    /// The backlog that this thread works off. If a tool's code exits, that cannot be waited for.
    static SERVES: Cell<*const Backlog> = const { Cell::new(ptr::null()) };
}

/// Counts a thread's work. It has no lock, because a signal handler may exit anywhere.
#[derive(Default)]
pub(super) struct Backlog {
    /// Relaxed: the work itself is published in another way.
    added: AtomicU64,
    ended: AtomicU64,
    /// One more than `ended` was when a wait last gave up. Relaxed: it guards no data.
    stuck_at: AtomicU64,
}

impl Backlog {
    pub(super) fn add(&self) {
        self.added.fetch_add(1, Relaxed);
    }

    pub(super) fn end(&self) {
        // Release: pairs with the load in `wait`, so that `on_exit` sees what the work did.
        self.ended.fetch_add(1, Release);
    }

    /// Notes that the calling thread is the one that does the work.
    pub(super) fn serve(&self) {
        SERVES.set(self);
    }

    /// Waits until as much work has ended as has been added by now. Returns how much is left if it
    /// gives up, which it does at once if nothing has ended since it last did.
    pub(super) fn wait(&self) -> u64 {
        let wanted = self.added.load(Relaxed);
        let mut progress = (0, Instant::now());
        loop {
            // Acquire: pairs with the addition in `end`.
            let ended = self.ended.load(Acquire);
            if ended > progress.0 {
                progress = (ended, Instant::now());
            }
            if ended >= wanted {
                return 0;
            }
            if ptr::eq(SERVES.get(), self)
                || self.stuck_at.load(Relaxed) == ended + 1
                || progress.1.elapsed() > PATIENCE
            {
                self.stuck_at.store(ended + 1, Relaxed);
                return wanted - ended;
            }
            thread::sleep(PAUSE);
        }
    }
}
