//! The thread that does for every own ring what no call of the program's will. It hears plain
//! stores to doorbells, sends on backlogs, and keeps the read indices in memory up to date.
//!
//! It runs interceptors, and so can be held up by a tool's code. That is why the reaper, which must
//! never be, does not do this job.

use std::io;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::doorbell::QueueDoorbell;
use crate::os::{Unpoison, Worker};

#[derive(Default)]
pub(super) struct Poller {
    pub worker: Worker,
    /// The doorbells that have been made since the thread's last round.
    added: Mutex<Vec<&'static QueueDoorbell>>,
}

impl Poller {
    /// Starts the thread unless it is running. With no queue open, it sleeps until it is woken.
    pub(super) fn start(&'static self) -> io::Result<()> {
        let mut doorbells = Vec::new();
        self.worker.start(c"aqltap-poller", move || {
            doorbells.append(&mut self.added.lock().unpoison());
            let now = Instant::now();
            let pauses = doorbells.iter().filter_map(|doorbell| doorbell.poll(now));
            pauses.min().unwrap_or(Duration::MAX)
        })
    }

    /// Makes a doorbell, which the thread polls whenever a queue has it.
    pub(super) fn new_doorbell(&'static self) -> &'static QueueDoorbell {
        let doorbell = QueueDoorbell::new(&self.worker);
        self.added.lock().unpoison().push(doorbell);
        doorbell
    }
}
