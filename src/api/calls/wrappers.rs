//! Puts the generated wrappers into the libraries' tables. Every wrapper calls [`around`], which
//! tells the tool's callbacks of the call, has it recorded, and makes it the origin of the packets
//! that it submits.

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize};

use aqltap_apis::wrap::{self, Invoke};
use aqltap_apis::{Arguments, Domain, Function, args};
use aqltap_trace::model::Hip;

use super::call::{Call, SUBSCRIBERS};
use super::{correlation, streams};
use crate::api::{ApiTables, Libraries, routes};
use crate::os::{Nanos, keeping_errno};
use crate::stacks::graphs::LAUNCHING;
use crate::trace::Origin;

/// Something that puts API calls in the trace. Only the stock tool has one.
pub(crate) trait CallRecorder: Sync {
    /// Whether calls of this function are recorded.
    fn records(&self, function: &Function) -> bool;
    /// The function is about to be called. Returns the time now, if this call is to be recorded.
    fn enter(&self, function: &Function) -> Option<Nanos>;
    /// The call that began at `start`, with these ids of its range and its stack, has returned.
    fn exit(&self, call: &Call, start: Nanos, range: u64, stack: u32);
}

static RECORDER: OnceLock<&dyn CallRecorder> = OnceLock::new();

/// Has `recorder` told of the calls that it wants. This must come while the tool is being built.
pub(crate) fn record_with(recorder: &'static dyn CallRecorder) {
    _ = RECORDER.set(recorder);
    enable();
}

/// Something that gives calls their stacks. Only the stock tool has one.
pub(crate) trait StackTaker: Sync {
    /// Whether it wants the program's calls of this function.
    fn wants(&self, function: &Function) -> bool;
    /// The call is about to be made. Returns the stack of all that it submits, or 0.
    fn enter(&self, call: &Call) -> u32;
    /// The call has returned. `stack` is what [`Self::enter`] gave.
    fn exit(&self, call: &Call, stack: u32);
}

static STACK_TAKER: OnceLock<&dyn StackTaker> = OnceLock::new();

/// Has `taker` told of the calls that it wants. This must come while the tool is being built.
pub(crate) fn take_stacks_with(taker: &'static dyn StackTaker) {
    _ = STACK_TAKER.set(taker);
    enable();
}

/// Whether what HIP's calls submit is to have their streams and ids, even if nothing else is wanted of
/// them. Relaxed: it is set while the tool is built.
static WANTS_STREAMS: AtomicBool = AtomicBool::new(false);

/// Has kernels and copies given their streams. This must come while the tool is being built.
pub(crate) fn follow_streams() {
    WANTS_STREAMS.store(true, Relaxed);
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
        /// The call is given a stack.
        const STACK = 8;
        /// The function has no argument for the stream that it launches on.
        const HIDDEN_STREAM = 16;
    }
}

/// What the wrapper of one API function needs to know at each call.
struct Wrapped {
    /// The address of the function that the wrapper replaced in the table, and must call. It is 0
    /// until the wrapper is installed.
    next: AtomicUsize,
    /// The function's [`Needs`], as bits. Accesses are relaxed, because it is stored before the
    /// release store of `next`, and loaded after the acquire load of `next`.
    needs: AtomicU8,
}

static WRAPPED: [Wrapped; Function::COUNT] = [const {
    Wrapped {
        next: AtomicUsize::new(0),
        needs: AtomicU8::new(0),
    }
}; Function::COUNT];

/// Arranges for the wrappers to be put into each library's tables when those reach us.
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
    let taker = STACK_TAKER.get();
    needs.set(Needs::STACK, taker.is_some_and(|it| it.wants(function)));
    needs
}

/// Whether any call is wanted for more than its stream. Those who see calls may order them by their ids.
fn are_calls_seen() -> bool {
    RECORDER.get().is_some() || STACK_TAKER.get().is_some() || !SUBSCRIBERS.all().is_empty()
}

/// Puts a wrapper into `tables` for each of their functions whose calls the tool wants.
fn install(tables: &ApiTables<'_>) {
    for (function, wrapped) in Function::all().iter().zip(&WRAPPED) {
        let mut needs = needs(function);
        let is_wanted =
            !needs.is_empty() || WANTS_STREAMS.load(Relaxed) && streams::submits(function);
        let Some(next) = tables.get(function).filter(|_| is_wanted) else {
            continue;
        };
        // SAFETY: `around` is the only function that this library ever gives to the wrappers, and
        // it invokes the function that a wrapper replaced exactly once, with the call's pointers.
        let (next, wrapper) = (next as usize, unsafe { wrap::wrapper(function, around) });
        // A wrapper can remember only one function to call next. When the HSA runtime restarts, the
        // old function is no longer in use, so we replace it. But if a second copy of another
        // library appears, the first is still in use, so we leave the second unwrapped. The load is
        // relaxed because we only compare the address.
        let is_free =
            tables.library() == Libraries::HSA || [0, next].contains(&wrapped.next.load(Relaxed));
        if is_free && next != wrapper {
            needs.set(Needs::PER_THREAD, function.name().ends_with("_spt"));
            needs.set(Needs::HIDDEN_STREAM, streams::is_hidden(function.id()));
            if function.id() == args::hipLaunchKernel::ID {
                Origin::record_streams();
            }
            wrapped.needs.store(needs.bits(), Relaxed);
            // Release: pairs with the load of `next` in `around`, and publishes `needs` to it.
            wrapped.next.store(next, Release);
            // SAFETY: the wrapper was generated from the function's declaration, so it has the same
            // signature, and this library is never unloaded.
            unsafe { tables.set(function, wrapper as *mut c_void) };
        }
    }
}

/// Whose code a thread is running, and so who is making any API call that it makes now.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Caller {
    /// The program, outside any wrapped HIP call. All its calls are reported.
    Program,
    /// HIP, working on a call of the program's. Its calls to other libraries are reported, but not
    /// its calls to itself.
    Hip,
    /// aqltap, or a tool's callback. None of its calls is reported.
    Tool,
}

thread_local! {
    static CALLER: Cell<Caller> = const { Cell::new(Caller::Program) };
}

/// A thread's state from before a wrapped call. Dropping this restores that state, even if a C++
/// exception passes through the call.
struct StateBeforeCall {
    caller: Caller,
    origin: Origin,
}

impl Drop for StateBeforeCall {
    #[inline]
    fn drop(&mut self) {
        CALLER.set(self.caller);
        // The thread's innermost range is not restored, because the call may have been a roctx push
        // or pop.
        Origin {
            correlation: self.origin.correlation,
            stream: self.origin.stream,
            stack: self.origin.stack,
            ..Origin::current()
        }
        .make_current();
    }
}

/// Runs `work`, which is our own code or a tool's, so that the program does not notice: API calls
/// that it makes are neither reported nor recorded, and `errno` keeps its value.
#[inline(never)]
pub(crate) fn untraced(work: impl FnOnce()) {
    let before = CALLER.replace(Caller::Tool);
    keeping_errno(work);
    CALLER.set(before);
}

/// Handles one call of the wrapped function `id`. It calls the real function through `invoke`, and
/// does what the tool wants done before and after.
///
/// # Safety
/// `arguments`, `result` and `invoke` are the ones that the wrapper of the function `id` passes.
unsafe fn around(id: u32, arguments: *const u8, result: *mut u8, invoke: Invoke) {
    let (function, wrapped) = (&Function::all()[id as usize], &WRAPPED[id as usize]);
    // Acquire: pairs with the store of `next` in `install`, so that we see the `needs` stored
    // before it.
    let (next, needs) = (
        wrapped.next.load(Acquire),
        Needs::from_bits_retain(wrapped.needs.load(Relaxed)),
    );
    // SAFETY: `next` was in this function's entry of the table, so it has the signature that
    // `invoke` expects, and the arguments are the caller's own.
    let invoke = || unsafe { invoke(next, arguments, result) };
    let is_hip = matches!(function.domain(), Domain::HipRuntime | Domain::HipCompiler);
    let caller = CALLER.get();
    if caller == Caller::Tool || caller == Caller::Hip && is_hip {
        return invoke();
    }

    let before = StateBeforeCall {
        caller,
        origin: Origin::current(),
    };
    let (correlation, thread) = (correlation::next(are_calls_seen), before.origin.thread);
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
    // SAFETY: `arguments` points to this very function's arguments, as its wrapper laid them out.
    let stream = unsafe { function.stream(arguments) }.unwrap_or(0);
    let taker = (STACK_TAKER.get()).filter(|_| needs.contains(Needs::STACK));
    let stack = taker.map_or(0, |taker| taker.enter(&call));
    // Only a call that the program itself makes becomes the origin of packets. So a kernel is
    // linked to the program's HIP call, and not to the HSA calls that HIP makes to launch it.
    if caller == Caller::Program {
        let stream = match needs.contains(Needs::HIDDEN_STREAM) {
            true => streams::hidden_id(&call),
            false if !is_hip && Origin::has_streams() => Hip::UNKNOWN_STREAM,
            false => streams::id(stream, needs.contains(Needs::PER_THREAD)),
        };
        Origin {
            correlation,
            stream,
            stack,
            ..before.origin
        }
        .make_current();
    }
    if is_hip {
        CALLER.set(Caller::Hip);
        if id == args::hipStreamDestroy::ID {
            streams::forget(stream);
        }
    }

    let recorder = RECORDER.get().filter(|_| needs.contains(Needs::RECORD));
    let start = recorder.and_then(|recorder| recorder.enter(function));
    invoke();
    call.result = Some(result.cast_const());
    if let (Some(recorder), Some(start)) = (recorder, start) {
        recorder.exit(&call, start, before.origin.range, stack & !LAUNCHING);
    }
    if let Some(taker) = taker {
        taker.exit(&call, stack);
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
