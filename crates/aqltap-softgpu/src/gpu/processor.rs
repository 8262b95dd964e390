//! The processor's thread: when it spins, when it naps, and how others get at the machine.

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, Thread};
use std::time::Duration;

use super::machine::Machine;
use crate::clock::{self, Nanos};
use crate::config::Config;
use crate::driver::Errno;
use crate::driver::events::Events;
use crate::report;

/// How long to keep polling after a sign that the host is about to submit more.
const SPIN: Nanos = 50_000;
const SHORTEST_NAP: Nanos = 20_000;
const LONGEST_NAP: Nanos = 20_000_000;

pub struct Processor {
    machine: Mutex<Machine>,
    /// How many other threads want the machine. The mutex alone would let them starve.
    waiting: AtomicU32,
    thread: OnceLock<Option<Thread>>,
}

impl Processor {
    pub fn new(config: &'static Config, events: &'static Events) -> Self {
        Self {
            machine: Mutex::new(Machine::new(config, events)),
            waiting: AtomicU32::new(0),
            thread: OnceLock::new(),
        }
    }

    /// Holds the processor between two packets.
    pub fn lock(&self) -> MutexGuard<'_, Machine> {
        // Relaxed, here and in `run`: the count is only a hint, and the mutex orders the data.
        self.waiting.fetch_add(1, Ordering::Relaxed);
        let machine = self.machine.lock().unwrap_or_else(PoisonError::into_inner);
        self.waiting.fetch_sub(1, Ordering::Relaxed);
        machine
    }

    /// Cuts the current nap short.
    pub fn wake(&self) {
        if let Some(Some(thread)) = self.thread.get() {
            thread.unpark();
        }
    }

    /// Starts the thread, unless it runs already.
    pub fn start(&'static self) -> Result<(), Errno> {
        let thread = self.thread.get_or_init(|| {
            let builder = thread::Builder::new().name("softgpu".into());
            let spawned = with_signals_blocked(|| builder.spawn(|| self.run_or_stop()));
            spawned.ok().map(|handle| handle.thread().clone())
        });
        thread.as_ref().map(drop).ok_or(libc::EAGAIN)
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
                thread::sleep(Duration::from_nanos(SHORTEST_NAP));
            }
            let mut machine = self.machine.lock().unwrap_or_else(PoisonError::into_inner);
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
                let nap = (quiet / 8).min(due_in).clamp(SHORTEST_NAP, LONGEST_NAP);
                thread::park_timeout(Duration::from_nanos(nap));
            } else {
                thread::park();
            }
        }
    }
}

/// A thread inherits its creator's mask, and a GPU must not take the application's signals.
fn with_signals_blocked<T>(spawn: impl FnOnce() -> T) -> T {
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is filled before it is read.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
    }
    let result = spawn();
    // SAFETY: `before` was filled above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), std::ptr::null_mut()) };
    result
}
