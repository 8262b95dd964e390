//! `AQLTAP_RANGE`: which roctx ranges select the dispatches launched in them.
//!
//! A packet may reach the tracer on another thread, after its range has been popped. So the verdict
//! travels with it, as the lowest bit of the range's id.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use aqltap_trace::names::decode;

use crate::runtime::options;
use crate::tools::kernel_match::Pattern;

/// How many selected ranges are open that were started, not pushed, and so hold for every thread.
/// Relaxed: whatever orders a launch after the start or the stop orders this too.
static STARTED: AtomicU64 = AtomicU64::new(0);

pub(crate) fn pattern() -> Option<&'static Pattern> {
    static PATTERN: OnceLock<Option<Pattern>> = OnceLock::new();
    PATTERN
        .get_or_init(|| options::parsed("AQLTAP_RANGE", super::A_PATTERN))
        .as_ref()
}

/// The id of the process's `n`th range, which opens inside the range `parent`.
pub(crate) fn opened(n: u64, parent: u64, text: &[u8], started: bool) -> u64 {
    let Some(pattern) = pattern() else { return n };
    let selected = (!started && parent & 1 == 1) || pattern.is_in(&decode(text));
    if selected && started {
        STARTED.fetch_add(1, Relaxed);
    }
    n << 1 | u64::from(selected)
}

/// A range that was started has been stopped.
pub(crate) fn stopped(id: u64) {
    if pattern().is_some() && id & 1 == 1 {
        STARTED.fetch_sub(1, Relaxed);
    }
}

/// Whether a packet whose innermost range is `id` was launched in a selected range.
#[inline]
pub(super) fn selects(id: u64) -> bool {
    id & 1 == 1 || STARTED.load(Relaxed) > 0
}
