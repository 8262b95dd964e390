//! `AQLTAP_RANGE`: which roctx ranges select the dispatches launched in them.
//!
//! A packet may reach the tracer on another thread, after its range has been popped. So the verdict
//! travels with it, as the lowest bit of the range's id.

use std::collections::VecDeque;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use aqltap_trace::names::decode;

use crate::options;
use crate::options::Pattern;
use crate::os::PerProcess;

/// How many selected ranges were open that were started, not pushed, and so hold for every thread:
/// from each of the last [`CHANGES`] changes on, with its time.
static STARTED: PerProcess<VecDeque<(u64, u64)>> = PerProcess::new();
const CHANGES: usize = 65_536;
/// Whether there has been such a range. Relaxed: whatever orders a launch after its start orders this.
static ANY_STARTED: AtomicBool = AtomicBool::new(false);

fn count_started(step: i64) {
    ANY_STARTED.store(true, Relaxed);
    let mut changes = STARTED.lock();
    let open = changes.back().map_or(0, |last| last.1);
    if changes.len() == CHANGES {
        changes.pop_front();
    }
    changes.push_back((crate::now_ns(), open.saturating_add_signed(step)));
}

pub(crate) fn pattern() -> Option<&'static Pattern> {
    static PATTERN: OnceLock<Option<Pattern>> = OnceLock::new();
    PATTERN
        .get_or_init(|| crate::trace::setting(options::RANGE))
        .as_ref()
}

/// The id of the process's `n`th range, which opens inside the range `parent`.
pub(crate) fn opened(n: u64, parent: u64, text: &[u8], started: bool) -> u64 {
    let Some(pattern) = pattern() else { return n };
    let selected = (!started && parent & 1 == 1) || pattern.is_in(&decode(text));
    if selected && started {
        count_started(1);
    }
    n << 1 | u64::from(selected)
}

/// A range that was started has been stopped.
pub(crate) fn stopped(id: u64) {
    if pattern().is_some() && id & 1 == 1 {
        count_started(-1);
    }
}

/// Whether a packet whose innermost range is `id` was launched in a selected range.
#[inline]
pub(super) fn selects(id: u64, submit_ns: impl FnOnce() -> u64) -> bool {
    id & 1 == 1 || ANY_STARTED.load(Relaxed) && was_started(submit_ns())
}

fn was_started(at_ns: u64) -> bool {
    let changes = STARTED.lock();
    let before = changes.partition_point(|change| change.0 <= at_ns);
    before
        .checked_sub(1)
        .is_some_and(|last| changes[last].1 > 0)
}
