//! `AQLTAP_RANGE`: records only the dispatches that are launched inside a roctx range whose text
//! matches a pattern. Such a range is called selected.
//!
//! roctx has two kinds of range. A pushed range belongs to one thread, and each packet carries the
//! id of its thread's innermost one. The packet may reach the tracer on another thread, after the
//! range has been popped. So whether the range is selected is kept in the lowest bit of its id.
//!
//! A started range belongs to no thread, and selects the packets of all threads. For those we keep
//! a history of how many were open, and look up the time at which a packet was submitted.

use std::collections::VecDeque;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use aqltap_trace::names::decode;

use crate::options::{self, Pattern};
use crate::os::PerProcess;

/// The latest changes in the number of selected, started ranges that are open, oldest first.
static STARTED_HISTORY: PerProcess<VecDeque<Change>> = PerProcess::new();
/// How many changes the history of started ranges keeps. Older ones are forgotten.
const MOST_CHANGES: usize = 65_536;
/// Whether a selected range has ever been started. Until then, no packet needs the history's lock.
/// Accesses are relaxed: if a launch comes after the start of a range, then whatever the program
/// used to order those two also orders this store before the load.
static ANY_STARTED: AtomicBool = AtomicBool::new(false);

/// The bit of a range's id that says that the range is selected.
const SELECTED: u64 = 1;

/// A moment at which a selected range was started or stopped.
struct Change {
    at_ns: u64,
    /// How many selected, started ranges were open from then on.
    open: u64,
}

/// Adds to the history that the number of open, selected, started ranges changes by `step` now.
fn count_started(step: i64) {
    ANY_STARTED.store(true, Relaxed);
    let mut changes = STARTED_HISTORY.lock();
    let open = changes.back().map_or(0, |last| last.open);
    if changes.len() == MOST_CHANGES {
        changes.pop_front();
    }
    changes.push_back(Change {
        at_ns: crate::now_ns(),
        open: open.saturating_add_signed(step),
    });
}

/// The pattern that selects ranges by their text, or `None` if the user gave none.
pub(crate) fn pattern() -> Option<&'static Pattern> {
    static PATTERN: OnceLock<Option<Pattern>> = OnceLock::new();
    PATTERN
        .get_or_init(|| crate::trace::setting(options::RANGE))
        .as_ref()
}

/// Notes that the process's `n`th range opens, inside the range with the id `parent`, and returns
/// the id to give it. A range is selected if its `text` matches, or if it is pushed inside a
/// selected one.
pub(crate) fn opened(n: u64, parent: u64, text: &[u8], started: bool) -> u64 {
    let Some(pattern) = pattern() else { return n };
    let selected = (!started && parent & SELECTED != 0) || pattern.is_in(&decode(text));
    if selected && started {
        count_started(1);
    }
    n << 1 | u64::from(selected)
}

/// Notes that the program has stopped the started range with this `id`.
pub(crate) fn stopped(id: u64) {
    if pattern().is_some() && id & SELECTED != 0 {
        count_started(-1);
    }
}

/// Whether a packet whose innermost range is `id` was launched in a selected range.
#[inline]
pub(super) fn selects(id: u64, submit_ns: impl FnOnce() -> u64) -> bool {
    id & SELECTED != 0 || ANY_STARTED.load(Relaxed) && was_started(submit_ns())
}

/// Whether any selected, started range was open at the time `at_ns`.
fn was_started(at_ns: u64) -> bool {
    let changes = STARTED_HISTORY.lock();
    let before = changes.partition_point(|change| change.at_ns <= at_ns);
    before
        .checked_sub(1)
        .is_some_and(|last| changes[last].open > 0)
}
