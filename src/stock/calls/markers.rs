//! roctx: marks, ranges, and pausing and resuming capture.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::c_char;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use aqltap_apis::{Arguments, args};
use aqltap_trace::make;
use aqltap_trace::model::{Mark, Range};
use aqltap_trace::write::Recorder;

use super::now;
use crate::api::Call;
use crate::api::calls::peek;
use crate::os::PerProcess;
use crate::os::{Nanos, per_process};
use crate::stock::selection::ranges;
use crate::trace::Origin;
use crate::trace::warning_once;

/// The most bytes of a message that are kept.
const MAX_MESSAGE: usize = 128 << 10;
/// The deepest that a thread's ranges are recorded.
const MAX_DEPTH: usize = 128;
/// The most started ranges that are open at once.
const MAX_STARTED: usize = 65_536;

/// A thread's pushed ranges.
struct Pushed {
    /// The fork count of the process in which the ranges were pushed.
    forks: Cell<u32>,
    /// It goes on counting past [`MAX_DEPTH`], so that pops match their pushes.
    depth: Cell<usize>,
    /// What was the innermost range before each push.
    outer: [Cell<u64>; MAX_DEPTH],
}

thread_local! {
    // Constant and without `Drop`, so that ranges work while the thread or process exits.
    static PUSHED: Pushed = const { Pushed { forks: Cell::new(0), depth: Cell::new(0), outer: [const { Cell::new(0) }; MAX_DEPTH] } };
}

/// Our id for each started range, by the id that the program was given.
static STARTED: PerProcess<BTreeMap<u64, u64>> = PerProcess::new();

/// Runs `work` on the calling thread's pushed ranges.
#[inline]
fn with_pushed(work: impl FnOnce(&Pushed)) {
    PUSHED.with(|pushed| {
        // A forked child still has to match its pops with its parent's pushes, but those ranges
        // are in the parent's trace, and it must not refer to them.
        if pushed.forks.replace(per_process::forks()) != per_process::forks() {
            pushed.outer.iter().for_each(|outer| outer.set(0));
        }
        work(pushed);
    });
}

/// The message that `call` was given, where it lies if that is safe.
#[inline]
fn text(_call: &Call, message: *const c_char) -> Cow<'_, [u8]> {
    let known = peek::in_place(message.addr()).min(MAX_MESSAGE + 1);
    // SAFETY: that many bytes are readable, and the program leaves them alone during its call.
    unsafe {
        let length = if known > 0 {
            libc::strnlen(message, known)
        } else {
            0
        };
        if length < known {
            return Cow::Borrowed(std::slice::from_raw_parts(message.cast(), length));
        }
    }
    Cow::Owned(copy_of(message))
}

/// A message, with `...` where it was cut. One that cannot be read is shown as its address.
#[cold]
fn copy_of(message: *const c_char) -> Vec<u8> {
    let (mut text, mut piece) = (Vec::new(), [0; 512]);
    while !message.is_null() && text.len() <= MAX_MESSAGE {
        let read = peek::peek(
            (message as u64).wrapping_add(text.len() as u64),
            &mut piece,
            true,
        );
        let end = piece[..read].iter().position(|&byte| byte == 0);
        text.extend_from_slice(&piece[..end.unwrap_or(read)]);
        if end.is_some() && text.len() <= MAX_MESSAGE {
            return text;
        }
        if read < piece.len() {
            break;
        }
    }
    if text.is_empty() {
        return format!("<unreadable {message:p}>").into_bytes();
    }
    text.truncate(MAX_MESSAGE);
    text.extend_from_slice(b"...");
    text
}

/// Acts on a roctx call that has returned. `range` is the id of the thread's innermost range.
/// `record` puts the call in the trace as an ordinary one, which marks and ranges are not.
pub(super) fn handle(
    recorder: &'static Recorder,
    call: &Call,
    start: Nanos,
    range: u64,
    record: impl FnOnce(),
) {
    let (thread, correlation, capturing) =
        (call.thread(), call.correlation(), recorder.capturing());
    // A range that selects dispatches must be known by the time that capture comes on.
    let follows_ranges = capturing || ranges::pattern().is_some();
    let open = |message, detached| {
        // Relaxed: the ids need only differ.
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let text = text(call, message);
        let id = ranges::opened(NEXT.fetch_add(1, Relaxed), range, &text, detached);
        recorder.range_opened(&make!(Range::<Cow<[u8]>> {
            id,
            parent: range,
            thread,
            correlation,
            detached,
            start_ns: start.0,
            text,
        }));
        id
    };
    let enter = |range| {
        Origin {
            range,
            ..Origin::current()
        }
        .make_current()
    };

    if let Some(&args::roctxRangePushA { message }) = call.args() {
        with_pushed(|pushed| {
            match pushed
                .outer
                .get(pushed.depth.replace(pushed.depth.get() + 1))
            {
                Some(outer) => {
                    outer.set(range);
                    if follows_ranges {
                        enter(open(message, false));
                    }
                }
                None => warning_once!(
                    "roctx ranges nested more than {MAX_DEPTH} deep are not recorded; is a pop missing?"
                ),
            }
        });
    } else if let Some(args::roctxRangePop {}) = call.args() {
        with_pushed(|pushed| {
            let Some(depth) = pushed.depth.get().checked_sub(1) else {
                return warning_once!("roctxRangePop was called on a thread with no open range");
            };
            pushed.depth.set(depth);
            // A push that was not recorded left the innermost range as it was.
            if let Some(outer) = pushed
                .outer
                .get(depth)
                .map(Cell::get)
                .filter(|&outer| outer != range)
            {
                recorder.range_closed(range, now().0);
                enter(outer);
            }
        });
    } else if let Some(&args::roctxRangeStartA { message }) = call.args() {
        let mut started = STARTED.lock();
        if started.len() == MAX_STARTED {
            drop(started);
            warning_once!(
                "{MAX_STARTED} roctx ranges are open, and no more are recorded; is a stop missing?"
            );
        } else if follows_ranges {
            started.insert(call.result_bits().unwrap_or(0), open(message, true));
        }
    } else if let Some(args::roctxRangeStop { id }) = call.args() {
        let ours = STARTED.lock().remove(id);
        if let Some(ours) = ours {
            ranges::stopped(ours);
            recorder.range_closed(ours, now().0);
        }
    } else if let Some(&args::roctxMarkA { message }) = call.args() {
        if capturing {
            recorder.mark(&make!(Mark::<Cow<[u8]>> {
                thread,
                correlation,
                range,
                at_ns: start.0,
                text: text(call, message),
            }));
        }
    } else {
        let id = call.function().id();
        if id == args::roctxProfilerResume::ID {
            recorder.set_capturing(true);
        }
        if recorder.capturing() {
            record();
        }
        if id == args::roctxProfilerPause::ID {
            recorder.set_capturing(false);
        }
    }
}
