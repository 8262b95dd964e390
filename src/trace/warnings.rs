//! Getting warnings to stderr without holding up packets.
//!
//! A warning may arise in a doorbell, or under a lock that packets wait on, and stderr may be a full
//! pipe or a slow disk. So while the runtime runs, a short-lived thread does the writing.

use std::mem;
use std::time::Duration;

use super::note;
use crate::os::threads::{Thread, spawn, without_signals};
use crate::os::{PerProcess, keeping_errno, poll_for, stderr};

/// The most warnings that wait for stderr. Further ones go only to the trace.
const MOST_WAITING: usize = 256;
/// How long a thread lets the writer get ahead of it. A warning is usually out by then, so it keeps
/// its place among the program's own output, and shows even if the program aborts next.
const HEAD_START: Duration = Duration::from_millis(2);

#[derive(Default)]
struct Outbox {
    /// Whether warnings are left to the writer, and not written by the thread that gives them.
    defers: bool,
    waiting: Vec<Warning>,
    /// Whether the writer will look at `waiting` again.
    is_writing: bool,
    writer: Option<Thread>,
}

struct Warning {
    text: String,
    /// Whether the trace has it already. If not, it gets there when stderr does not take it.
    is_noted: bool,
}

static OUTBOX: PerProcess<Outbox> = PerProcess::new();

impl Warning {
    fn write(self) -> bool {
        let is_written = stderr::say(&self.text);
        if !is_written {
            self.give_up();
        }
        is_written
    }

    fn give_up(self) {
        if !self.is_noted {
            note(&self.text);
        }
    }
}

/// Says `text` on stderr. Unless it `is_noted` in the trace already, it goes there if that fails.
pub(super) fn show(text: &str, is_noted: bool) {
    let text = text.into();
    // A signal handler that exited while this thread held the lock would wait for it for ever.
    without_signals(|| post(Warning { text, is_noted }));
}

fn post(warning: Warning) {
    let mut outbox = OUTBOX.lock();
    if !outbox.defers {
        drop(outbox);
        warning.write();
    } else if outbox.waiting.len() >= MOST_WAITING {
        drop(outbox);
        warning.give_up();
    } else {
        outbox.waiting.push(warning);
        if !outbox.is_writing {
            // If no thread can be started, the warning waits for `flush`.
            outbox.writer = keeping_errno(|| spawn(c"aqltap-warn", write_waiting)).ok();
            outbox.is_writing = outbox.writer.is_some();
            drop(outbox);
            give_head_start();
        }
    }
}

fn give_head_start() {
    let is_done = || (!OUTBOX.lock().is_writing).then_some(());
    keeping_errno(|| poll_for(HEAD_START, HEAD_START / 32, is_done));
}

fn write_waiting() {
    loop {
        let mut outbox = OUTBOX.lock();
        let mut warnings = mem::take(&mut outbox.waiting).into_iter();
        if warnings.len() == 0 {
            outbox.is_writing = false;
            return;
        }
        drop(outbox);
        // Once stderr has refused one warning, waiting for it again would only delay the exit.
        warnings.all(Warning::write);
        warnings.for_each(Warning::give_up);
    }
}

/// Says whether packets may be in flight. If so, a thread that gives a warning does not write it.
pub(crate) fn defer(defers: bool) {
    OUTBOX.lock().defers = defers;
}

/// Writes the warnings that are waiting. Afterwards no thread is left for them.
pub(crate) fn flush() {
    let writer = OUTBOX.lock().writer.take();
    if let Some(writer) = writer {
        writer.join();
    }
    write_waiting();
}
