//! The thread that finishes what a doorbell could not: it sends on backlogs, and takes packets that
//! their producers had not finished writing.
//!
//! It runs interceptors, and so can be held up by a tool's code. That is why the reaper, which must
//! never be, does not do this job.

use std::io;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::doorbell::Doorbell;
use crate::os::{Unpoison, Worker};

const SHORTEST_SLEEP: Duration = Duration::from_micros(50);
const LONGEST_SLEEP: Duration = Duration::from_millis(4);
/// How long a doorbell stays on the list after its work is done. A busy producer that falls behind
/// again within this time need not pay for waking the thread.
const LINGER: Duration = Duration::from_millis(10);

#[derive(Default)]
pub(super) struct RetryThread {
    pub worker: Worker,
    /// The doorbells that have left work since the thread's last round.
    added: Mutex<Vec<&'static Doorbell>>,
}

impl RetryThread {
    /// Starts the thread unless it is running.
    pub(super) fn start(&'static self) -> io::Result<()> {
        // The doorbells to retry, each with the time at which it last had work left.
        let mut listed: Vec<(&'static Doorbell, Instant)> = Vec::new();
        let mut last_progress = Instant::now();
        self.worker.start(c"aqltap-retry", move || {
            let now = Instant::now();
            for doorbell in self.added.lock().unpoison().drain(..) {
                listed.push((doorbell, now));
                last_progress = now;
            }
            listed.retain_mut(|(doorbell, last_work)| {
                let leaving = now - *last_work > LINGER;
                if leaving {
                    doorbell.mark_unlisted();
                }
                let (more, moved) = doorbell.retry();
                if more {
                    *last_work = now;
                }
                if moved {
                    last_progress = now;
                }
                !leaving || more && doorbell.mark_listed()
            });
            if listed.is_empty() {
                Duration::MAX
            } else {
                ((now - last_progress) / 8).clamp(SHORTEST_SLEEP, LONGEST_SLEEP)
            }
        })
    }

    /// Has `doorbell` retried until it has no work left.
    #[cold]
    pub(super) fn add(&self, doorbell: &'static Doorbell) {
        self.added.lock().unpoison().push(doorbell);
        self.worker.wake();
    }
}
