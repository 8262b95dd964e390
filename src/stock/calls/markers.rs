//! Acts on the program's roctx calls: records its marks and ranges, and pauses and resumes capture.
//!
//! roctx has two kinds of range. Pushed ranges nest, and each is popped by the thread that pushed
//! it. A started range has an id by which any thread may stop it, and encloses nothing.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::c_char;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use aqltap_apis::{Arguments, args};
use aqltap_trace::make;
use aqltap_trace::model::{Mark, Range};
use aqltap_trace::write::Recorder;

use super::{given_names, now};
use crate::api::Call;
use crate::api::calls::peek;
use crate::os::{Nanos, PerProcess, per_process};
use crate::stock::selection::{ranges, regions};
use crate::trace::{Origin, range_text, warning_once};

/// The most bytes of a mark's or a range's message that are recorded. A longer message is cut.
const MAX_MESSAGE: usize = 128 << 10;
/// The deepest nesting of a thread's pushed ranges that is recorded.
const MAX_DEPTH: usize = 128;
/// The most started ranges that can be open at once and still be recorded.
const MAX_STARTED: usize = 65_536;
/// How many bytes are copied at a time from a message that cannot be read in place.
const PIECE_BYTES: usize = 512;

/// The roctx ranges that one thread has pushed and not yet popped.
struct Pushed {
    /// The generation of the process in which the ranges were pushed.
    generation: Cell<u32>,
    /// How many ranges the thread has pushed and not popped. It goes on counting past
    /// [`MAX_DEPTH`], so that each pop is still matched with the right push.
    depth: Cell<usize>,
    /// For each open push, the id of the range that was the thread's innermost before it. The
    /// matching pop makes that range the innermost again.
    outer: [Cell<u64>; MAX_DEPTH],
}

thread_local! {
    // This has a constant initialiser and no destructor, so it is still usable while the thread or
    // the process exits, and ranges that are pushed then can be recorded.
    static PUSHED: Pushed = const { Pushed { generation: Cell::new(0), depth: Cell::new(0), outer: [const { Cell::new(0) }; MAX_DEPTH] } };
}

/// The started ranges that are open. It maps the id that roctx gave the program to the range's id
/// in the trace.
static STARTED: PerProcess<BTreeMap<u64, u64>> = PerProcess::new();

/// Runs `work` on the calling thread's pushed ranges.
#[inline]
fn with_pushed(work: impl FnOnce(&Pushed)) {
    PUSHED.with(|pushed| {
        // A forked child still has to match its pops with its parent's pushes, but those ranges
        // are in the parent's trace, and it must not refer to them.
        let generation = per_process::generation();
        if pushed.generation.replace(generation) != generation {
            pushed.outer.iter().for_each(|outer| outer.set(0));
        }
        work(pushed);
    });
}

/// The bytes of the string `message`, which is an argument of `_call`. They are borrowed for the
/// length of the call if the whole string is known to be readable, and are copied otherwise.
#[inline]
fn text(_call: &Call, message: *const c_char) -> Cow<'_, [u8]> {
    let known = peek::in_place(message.addr()).min(MAX_MESSAGE + 1);
    // SAFETY: `in_place` has found `known` bytes at `message` to be readable, and we read no more.
    // The program does not change or free a string while it is passing that string to a call.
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

/// Copies a string through a pointer that may be bad. A string that is too long, or that runs into
/// unreadable memory, is cut and ends in `...`. If none of it can be read, the result shows its
/// address.
#[cold]
fn copy_of(message: *const c_char) -> Vec<u8> {
    let (mut text, mut piece) = (Vec::new(), [0; PIECE_BYTES]);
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
///
/// Marks and ranges get records of their own kinds. For any other roctx function, this calls
/// `record`, which puts it in the trace as an ordinary API call.
pub(super) fn handle(
    recorder: &'static Recorder,
    call: &Call,
    start: Nanos,
    range: u64,
    record: impl FnOnce(),
) {
    let (thread, correlation, capturing) =
        (call.thread(), call.correlation(), recorder.capturing());
    // If `--range` is given, we follow ranges even while capture is off. A range that opens now may
    // still be open when capture comes on, and must then select the dispatches inside it.
    let follows_ranges = capturing || ranges::pattern().is_some();
    let open = |message, detached: bool| {
        // The counter is relaxed and pairs with nothing: it only has to give each range a different
        // id.
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let text = text(call, message);
        if !detached {
            range_text::push(&text);
        }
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
                    } else {
                        range_text::push(b"");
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
            if depth < MAX_DEPTH {
                range_text::pop();
            }
            // If the matching push was not recorded, it did not change the thread's innermost
            // range, and there is no range to close.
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
        given_names::record(recorder, call);
        let id = call.function().id();
        if id == args::roctxProfilerResume::ID {
            regions::request(true, || recorder.set_capturing(true));
        }
        if recorder.capturing() {
            record();
        }
        if id == args::roctxProfilerPause::ID {
            regions::request(false, || recorder.set_capturing(false));
        }
    }
}
