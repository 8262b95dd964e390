//! The thread that finishes what a doorbell could not: backlogs, and packets not ready at the time.
//!
//! It runs interceptors, so it is not the reaper, whose work must not wait for a tool's code.

use std::io;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::doorbell::Doorbell;
use crate::runtime::signal;
use crate::runtime::worker::Worker;
use crate::sync::Unpoison;

const SHORTEST_NAP: Duration = Duration::from_micros(50);
const LONGEST_NAP: Duration = Duration::from_millis(4);
/// How long a queue stays on the list with nothing to do, so that busy producers need not wake us.
const LINGER: Duration = Duration::from_millis(10);
const UNTIL_WOKEN: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub(crate) struct Pump {
    worker: Worker,
    /// Doorbells that have asked for attention since the last round.
    arrivals: Mutex<Vec<&'static Doorbell>>,
    /// Doorbells of destroyed queues.
    spare: Mutex<Vec<&'static Doorbell>>,
}

impl Pump {
    pub(super) fn start(&'static self) -> io::Result<()> {
        // Each with when it last had work.
        let mut watched: Vec<(&'static Doorbell, Instant)> = Vec::new();
        let mut last_progress = Instant::now();
        self.worker.start(c"aqltap-pump", move || {
            let now = Instant::now();
            for doorbell in self.arrivals.lock().unpoison().drain(..) {
                watched.push((doorbell, now));
                last_progress = now;
            }
            watched.retain_mut(|(doorbell, last_work)| {
                let leaving = now - *last_work > LINGER;
                if leaving {
                    doorbell.end_watch();
                }
                let (more, moved) = doorbell.retry();
                if more {
                    *last_work = now;
                }
                if moved {
                    last_progress = now;
                }
                !leaving || more && doorbell.start_watch()
            });
            if watched.is_empty() {
                UNTIL_WOKEN
            } else {
                ((now - last_progress) / 8).clamp(SHORTEST_NAP, LONGEST_NAP)
            }
        })
    }

    #[cold]
    pub(super) fn watch(&self, doorbell: &'static Doorbell) {
        self.arrivals.lock().unpoison().push(doorbell);
        self.wake();
    }

    /// Has backlogs retried now.
    pub(crate) fn wake(&self) {
        self.worker.wake();
    }

    /// Ends the thread and destroys the spare doorbells' signals, as the runtime shuts down.
    pub(crate) fn stop(&self) {
        self.worker.stop();
        for doorbell in self.spare.lock().unpoison().drain(..) {
            // SAFETY: no queue has the doorbell, and it is not handed out again. The runtime drops
            // the handler of a destroyed signal.
            unsafe { signal::destroy(doorbell.signal().handle) };
        }
    }

    pub(super) fn spare_doorbell(&self) -> Option<&'static Doorbell> {
        self.spare.lock().unpoison().pop()
    }

    pub(super) fn keep_doorbell(&self, doorbell: &'static Doorbell) {
        self.spare.lock().unpoison().push(doorbell);
    }
}
