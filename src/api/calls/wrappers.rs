//! Puts the generated wrappers into tables, and does what each wrapped call needs.

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize};

use aqltap_apis::wrap::{self, Invoke};
use aqltap_apis::{Arguments, Domain, Function, args};

use super::call::{Call, SUBSCRIBERS};
use super::streams;
use crate::api::{ApiTables, Libraries, routes};
use crate::os::{Nanos, keeping_errno};
use crate::trace::Origin;

/// Puts calls in the trace. The stock tool has one; other tools do not.
pub(crate) trait CallRecorder: Sync {
    /// Whether calls of this function are recorded.
    fn records(&self, function: &Function) -> bool;
    /// The function is about to be called. Returns the time now, if this call is to be recorded.
    fn enter(&self, function: &Function) -> Option<Nanos>;
    /// The call that began at `start`, inside the range with the id `range`, has returned.
    fn exit(&self, call: &Call, start: Nanos, range: u64);
}

static RECORDER: OnceLock<&dyn CallRecorder> = OnceLock::new();

/// Has `recorder` told of the calls that it wants. This must come while the tool is being built.
pub(crate) fn record_with(recorder: &'static dyn CallRecorder) {
    _ = RECORDER.set(recorder);
    enable();
}

bitflags::bitflags! {
    /// What has to be done for each call of a function.
    #[derive(Clone, Copy)]
    pub(crate) struct Needs: u8 {
        /// A tool's callback is told of the call.
        const TELL = 1;
        /// The call is put in the trace.
        const RECORD = 2;
        /// The function takes a null stream to mean the calling thread's own stream.
        const PER_THREAD = 4;
    }
}

struct Wrapped {
    /// What the wrapper replaced.
    next: AtomicUsize,
    /// Relaxed: `next` publishes it.
    needs: AtomicU8,
}

static WRAPPED: [Wrapped; Function::COUNT] = [const {
    Wrapped {
        next: AtomicUsize::new(0),
        needs: AtomicU8::new(0),
    }
}; Function::COUNT];

/// Has wrappers installed as tables appear.
pub(super) fn enable() {
    super::peek::prepare();
    routes::WRAP_CALLS.get_or_init(|| install);
}

/// What the tool wants done for calls of `function`. If that is nothing, it is not wrapped.
pub(crate) fn needs(function: &Function) -> Needs {
    let (subscribers, mut needs) = (SUBSCRIBERS.all(), Needs::empty());
    needs.set(
        Needs::TELL,
        subscribers
            .iter()
            .any(|one| one.selection.includes(function)),
    );
    needs.set(
        Needs::RECORD,
        RECORDER
            .get()
            .is_some_and(|recorder| recorder.records(function)),
    );
    needs
}

fn install(tables: &ApiTables<'_>) {
    for (function, wrapped) in Function::all().iter().zip(&WRAPPED) {
        let mut needs = needs(function);
        let Some(next) = tables.get(function).filter(|_| !needs.is_empty()) else {
            continue;
        };
        // SAFETY: `around` is the only function that this library ever gives to the wrappers, and
        // it invokes the function that a wrapper replaced exactly once, with the call's pointers.
        let (next, wrapper) = (next as usize, unsafe { wrap::wrapper(function, around) });
        // A wrapper has one function to call next. HSA's old one is gone after a restart, while a
        // second copy of another library leaves the first in use.
        let is_free =
            tables.library() == Libraries::HSA || [0, next].contains(&wrapped.next.load(Relaxed));
        if is_free && next != wrapper {
            needs.set(Needs::PER_THREAD, function.name().ends_with("_spt"));
            wrapped.needs.store(needs.bits(), Relaxed);
            // Release: pairs with the load in `around`.
            wrapped.next.store(next, Release);
            // SAFETY: the wrapper was generated from the function's declaration.
            unsafe { tables.set(function, wrapper as *mut c_void) };
        }
    }
}

/// Where a thread is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Inside {
    Program,
    Hip,
    Callback,
}

thread_local! {
    static INSIDE: Cell<Inside> = const { Cell::new(Inside::Program) };
}

/// Puts the thread back as the call found it, even if an exception passes through.
struct Outer(Inside, Origin);

impl Drop for Outer {
    #[inline]
    fn drop(&mut self) {
        INSIDE.set(self.0);
        // The call may have opened or closed a range.
        Origin {
            correlation: self.1.correlation,
            stream: self.1.stream,
            ..Origin::current()
        }
        .make_current();
    }
}

/// Runs our own or a tool's code, whose calls are not the program's.
#[inline(never)]
pub(crate) fn untraced(work: impl FnOnce()) {
    let inside = INSIDE.replace(Inside::Callback);
    keeping_errno(work);
    INSIDE.set(inside);
}

/// # Safety
/// The arguments are those that the wrapper of function `id` passes.
unsafe fn around(id: u32, arguments: *const u8, result: *mut u8, invoke: Invoke) {
    // Relaxed: the ids need only differ.
    static CORRELATION: AtomicU64 = AtomicU64::new(1);

    let (function, wrapped) = (&Function::all()[id as usize], &WRAPPED[id as usize]);
    // Acquire: pairs with the store in `install`.
    let (next, needs) = (
        wrapped.next.load(Acquire),
        Needs::from_bits_retain(wrapped.needs.load(Relaxed)),
    );
    // SAFETY: `next` stood in the function's entry, and these are the program's own arguments.
    let invoke = || unsafe { invoke(next, arguments, result) };
    let is_hip = matches!(function.domain(), Domain::HipRuntime | Domain::HipCompiler);
    let inside = INSIDE.get();
    if inside == Inside::Callback || inside == Inside::Hip && is_hip {
        return invoke();
    }

    let outer = Outer(inside, Origin::current());
    let (correlation, thread) = (CORRELATION.fetch_add(1, Relaxed), outer.1.thread);
    let mut call = Call {
        function,
        correlation,
        thread,
        arguments,
        result: None,
    };
    if needs.contains(Needs::TELL) {
        untraced(|| {
            SUBSCRIBERS
                .all()
                .iter()
                .for_each(|subscriber| subscriber.tell(&call))
        });
    }
    // SAFETY: it is this function's record.
    let stream = unsafe { function.stream(arguments) }.unwrap_or(0);
    // Packets belong to the HIP call, not to the HSA calls that HIP makes for it.
    if inside == Inside::Program {
        let stream = streams::id(stream, needs.contains(Needs::PER_THREAD));
        Origin {
            correlation,
            stream,
            ..outer.1
        }
        .make_current();
    }
    if is_hip {
        INSIDE.set(Inside::Hip);
        if id == args::hipStreamDestroy::ID {
            streams::forget(stream);
        }
    }

    let recorder = RECORDER.get().filter(|_| needs.contains(Needs::RECORD));
    let start = recorder.and_then(|recorder| recorder.enter(function));
    invoke();
    call.result = Some(result.cast_const());
    if let (Some(recorder), Some(start)) = (recorder, start) {
        recorder.exit(&call, start, outer.1.range);
    }

    if needs.contains(Needs::TELL) {
        untraced(|| {
            SUBSCRIBERS
                .all()
                .iter()
                .rev()
                .for_each(|subscriber| subscriber.tell(&call))
        });
    }
}
