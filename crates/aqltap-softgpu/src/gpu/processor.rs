//! The packet processor's thread: when it spins, when it sleeps, and how other threads get at the
//! GPUs' state.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock};
use std::thread;
use std::time::Duration;

use aqltap_trace::os::threads::{Alarm, spawn};

use super::machine::Machine;
use crate::clock::{self, Nanos};
use crate::config::Config;
use crate::driver::Errno;
use crate::driver::events::Events;
use crate::{report, unpoisoned};

/// How long to keep polling after a sign that the host is about to submit more.
const SPIN: Nanos = 50_000;
const SHORTEST_SLEEP: Nanos = 20_000;
const LONGEST_SLEEP: Nanos = 20_000_000;
/// [`Processor::settle`] waits for the packets that are due to start or to end within this time.
const SOON: Nanos = 1_000_000;

pub struct Processor {
    machine: Mutex<Machine>,
    /// How many other threads are waiting to lock the GPUs' state. The packet processor pauses
    /// while there are any, since it would otherwise retake the mutex so quickly that they starve.
    waiting: AtomicU32,
    started: OnceLock<bool>,
    alarm: Alarm,
}

impl Processor {
    pub fn new(config: &'static Config, events: &'static Events) -> Self {
        Self {
            machine: Mutex::new(Machine::new(config, events)),
            waiting: AtomicU32::new(0),
            started: OnceLock::new(),
            alarm: Alarm::default(),
        }
    }

    /// Locks the GPUs' state, which keeps the packet processor paused between two packets.
    pub fn lock(&self) -> MutexGuard<'_, Machine> {
        // Relaxed, here and where the packet processor reads it: the count of waiting threads is
        // only a hint to pause, and the mutex orders the data.
        self.waiting.fetch_add(1, Ordering::Relaxed);
        let machine = unpoisoned(self.machine.lock());
        self.waiting.fetch_sub(1, Ordering::Relaxed);
        machine
    }

    /// Wakes the packet processor's thread if it is asleep.
    pub fn wake(&self) {
        self.alarm.wake();
    }

    /// Serves all queues on the calling thread, until each of them is empty, waits for the host, or
    /// has nothing due soon.
    pub fn settle(&self) {
        let mut machine = self.lock();
        loop {
            let round = machine
                .round()
                .unwrap_or_else(|message| report::stop(message));
            if !round.progressed && round.next_due > round.now + SOON {
                return;
            }
        }
    }

    /// Starts the packet processor's thread, unless it runs already.
    pub fn start(&'static self) -> Result<(), Errno> {
        let started =
            (self.started).get_or_init(|| spawn(c"softgpu", || self.run_or_stop()).is_ok());
        started.then_some(()).ok_or(libc::EAGAIN)
    }

    fn run_or_stop(&self) {
        let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| self.run()));
        report::stop("the packet processor panicked");
    }

    fn run(&self) {
        // SAFETY: this only sets the calling thread's timer slack, in nanoseconds.
        unsafe { libc::prctl(libc::PR_SET_TIMERSLACK, 1000u64) };
        let mut last_activity = clock::now();
        loop {
            if self.waiting.load(Ordering::Relaxed) != 0 {
                thread::sleep(Duration::from_nanos(SHORTEST_SLEEP));
            }
            let mut machine = unpoisoned(self.machine.lock());
            let round = machine
                .round()
                .unwrap_or_else(|message| report::stop(message));
            let needs_polling = machine.needs_polling();
            drop(machine);
            if round.expects_host {
                last_activity = round.now;
            }
            let quiet = round.now - last_activity;
            if round.progressed || quiet < SPIN {
                std::hint::spin_loop();
            } else if needs_polling {
                let due_in = round.next_due.saturating_sub(round.now);
                let sleep = (quiet / 8).min(due_in).clamp(SHORTEST_SLEEP, LONGEST_SLEEP);
                self.alarm.sleep(Duration::from_nanos(sleep));
            } else {
                self.alarm.sleep(Duration::MAX);
            }
        }
    }
}
