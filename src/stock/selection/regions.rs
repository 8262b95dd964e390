//! Decides which calls of `roctxProfilerPause` and `roctxProfilerResume` switch capture.

use std::sync::OnceLock;

use crate::options;
use crate::os::PerProcess;
use crate::trace::is_on;

/// How many regions are open. Under `--selected-regions` a region opens with a resume, and
/// otherwise with a pause.
static OPEN: PerProcess<u64> = PerProcess::new();

/// Calls `switch` if the program's wish to have capture `on` or off takes effect. It always does,
/// unless regions are counted, and then only for the outermost pair of calls.
pub(crate) fn request(on: bool, switch: impl FnOnce()) {
    static SETTINGS: OnceLock<[bool; 2]> = OnceLock::new();
    let names = [
        options::SELECTED_REGIONS_REF_COUNT,
        options::SELECTED_REGIONS,
    ];
    let [counted, resume_opens] = *SETTINGS.get_or_init(|| names.map(is_on));
    if !counted {
        return switch();
    }
    // The lock is held over the switch, so that two threads switch in the order of their counts.
    let mut open = OPEN.lock();
    let opens = on == resume_opens;
    *open = open.saturating_add_signed(if opens { 1 } else { -1 });
    if *open == u64::from(opens) {
        switch();
    }
}
