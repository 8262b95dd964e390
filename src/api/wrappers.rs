//! Puts the generated wrappers into tables, and does what each wrapped call needs.

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize};

use aqltap_apis::wrap::{self, Invoke};
use aqltap_apis::{Arguments, Domain, Function, args};

use super::call::{Call, SUBSCRIBERS};
use super::{ApiTables, Libraries, routes, streams};
use crate::runtime::origin::Origin;

/// What a function's calls need.
mod need {
    /// A subscriber is told.
    pub const TELL: u8 = 1;
    /// The trace gets a record.
    pub const RECORD: u8 = 2;
    /// Its null stream is the calling thread's own.
    pub const PER_THREAD: u8 = 4;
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
    routes::OUTERMOST.get_or_init(|| install);
}

pub(super) fn needs(function: &Function) -> u8 {
    #[cfg(feature = "built-in")]
    let recorded = super::stock::records(function);
    #[cfg(not(feature = "built-in"))]
    let recorded = false;
    let told = SUBSCRIBERS
        .all()
        .iter()
        .any(|subscriber| subscriber.selection.includes(function));
    (u8::from(told) * need::TELL) | (u8::from(recorded) * need::RECORD)
}

fn install(tables: &ApiTables<'_>) {
    for (function, wrapped) in Function::all().iter().zip(&WRAPPED) {
        let needs = needs(function);
        let Some(next) = tables.get(function).filter(|_| needs != 0) else {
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
            let per_thread = u8::from(function.name().ends_with("_spt")) * need::PER_THREAD;
            wrapped.needs.store(needs | per_thread, Relaxed);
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
    Application,
    Hip,
    Callback,
}

thread_local! {
    static INSIDE: Cell<Inside> = const { Cell::new(Inside::Application) };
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

/// Runs our own or a tool's code, whose calls are not the application's.
#[inline(never)]
pub(crate) fn aside(work: impl FnOnce()) {
    let inside = INSIDE.replace(Inside::Callback);
    // SAFETY: the thread's `errno` is valid for as long as the thread.
    let (errno, saved) = unsafe { (libc::__errno_location(), *libc::__errno_location()) };
    work();
    // SAFETY: as above.
    unsafe { errno.write(saved) };
    INSIDE.set(inside);
}

/// # Safety
/// The arguments are those that the wrapper of function `id` passes.
unsafe fn around(id: u32, arguments: *const u8, result: *mut u8, invoke: Invoke) {
    // Relaxed: the ids need only differ.
    static CORRELATION: AtomicU64 = AtomicU64::new(1);

    let (function, wrapped) = (&Function::all()[id as usize], &WRAPPED[id as usize]);
    // Acquire: pairs with the store in `install`.
    let (next, needs) = (wrapped.next.load(Acquire), wrapped.needs.load(Relaxed));
    // SAFETY: `next` stood in the function's entry, and these are the application's own arguments.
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
    if needs & need::TELL != 0 {
        aside(|| {
            SUBSCRIBERS
                .all()
                .iter()
                .for_each(|subscriber| subscriber.tell(&call))
        });
    }
    // SAFETY: it is this function's record.
    let stream = unsafe { function.stream(arguments) }.unwrap_or(0);
    // Packets belong to the HIP call, not to the HSA calls that HIP makes for it.
    if inside == Inside::Application {
        let stream = streams::id(stream, needs & need::PER_THREAD != 0);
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

    let mut make_call = || {
        invoke();
        call.result = Some(result.cast_const());
    };
    #[cfg(feature = "built-in")]
    if needs & need::RECORD != 0 {
        let entered = super::stock::enter(function);
        make_call();
        super::stock::exit(entered, &call, outer.1.range);
    } else {
        make_call();
    }
    #[cfg(not(feature = "built-in"))]
    make_call();

    if needs & need::TELL != 0 {
        aside(|| {
            SUBSCRIBERS
                .all()
                .iter()
                .rev()
                .for_each(|subscriber| subscriber.tell(&call))
        });
    }
}
