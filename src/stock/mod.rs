//! The stock tool: the library that the `aqltap` command carries, and all that is built into it.
//!
//! Its rules, limits, patcher and filters change packets, code and memory through the public API, as
//! any tool does. The C ABI and the link, which serve other tools, also use what lies under that.

// Only the shared library that the command carries, which is built with `cfg(payload)`, exports the
// tool and the C ABI. In any other build, nothing calls most of this module.
#![cfg_attr(not(payload), allow(dead_code))]

mod allocator;
pub(crate) mod c_abi;
mod calls;
pub(crate) mod limits;
mod patcher;
mod per_kernel;
mod rules;
mod selection;
mod stacks;
mod tools;

use aqltap_trace::model::Note;

use self::calls::CallTracer;
use self::limits::Limits;
use self::patcher::Patcher;
use self::rules::Rules;
use self::selection::FilteredTracer;
use self::selection::periods::CollectionPeriods;
use crate::hooks::life;
use crate::trace::{self, is_on};
use crate::{Interceptor, Setup, Stack, Tracer, api, options};

#[cfg(payload)]
crate::export_tool!(stack: stack());

/// The interceptors that the environment asks for, nearest the program first.
fn stack() -> Stack {
    let traces_kernels = trace::setting(options::KERNEL_TRACE).unwrap_or(true);
    if !traces_kernels {
        trace::standing_note(Note::KernelTracingOff);
    }
    let (system, runtime) = (is_on(options::SYS_TRACE), is_on(options::RUNTIME_TRACE));
    let (calls, stacks) = (CallTracer::start(system, runtime), stacks::start());
    let streams = stacks || is_on(options::STREAMS);
    if calls || streams {
        // For streams alone, a process that has loaded HIP and never starts it gets no trace.
        let libraries = if calls || stacks {
            api::Libraries::ALL
        } else {
            api::Libraries::HSA
        };
        let started = |tables: &api::ApiTables<'_>| calls::library_started(tables.library());
        _ = api::at_table_registration(libraries, started);
    }
    if streams {
        api::calls::wrappers::follow_streams();
    }
    // HIP's allocations reach us only in these cases.
    if stacks || system || runtime || is_on(options::HIP_TRACE) || is_on(options::HIP_RUNTIME_TRACE)
    {
        calls::refusals::watch();
    }
    let copies = system || runtime || is_on(options::MEMORY_COPY_TRACE);
    life::also_at_exit(calls::warn_of_unseen_calls);

    let mut stack = tools::with_tools(Stack::new());
    if let Some(rules) = Rules::from_environment() {
        stack = stack.with_named("of the rules", rules);
    }
    if let Some(patcher) = Patcher::from_environment() {
        stack = stack.with(patcher);
    }
    if let Some(limits) = Limits::from_environment() {
        stack = stack.with(limits);
    }
    if let Some(periods) = CollectionPeriods::from_environment() {
        stack = stack.with(periods);
    }
    if calls || copies || is_on(options::MEMORY_ALLOCATION_TRACE) {
        stack = stack.with(CallAndCopySetup { copies });
    }
    if traces_kernels {
        stack = match FilteredTracer::from_environment() {
            Some(tracer) => stack.with(tracer),
            None => stack.with(Tracer::new()),
        };
    }
    stack
}

/// An interceptor that only sets up a run that traces API calls, copies or allocations. It opens
/// the trace as the runtime starts, so that the trace lists the agents and queues even if kernels are
/// not traced.
struct CallAndCopySetup {
    /// Whether the hooks that trace copies are to be installed.
    copies: bool,
}

impl Interceptor for CallAndCopySetup {
    fn on_load(&self, setup: &mut Setup) {
        setup.open_trace();
        setup.copies = self.copies;
    }
}

/// Tells ThreadSanitizer to ignore the calls that this library makes.
///
/// In a program built with it, the sanitizer sees our calls to `memcpy` and `free`, but neither our
/// locks nor our atomics. It would therefore fail the program for races that are not there. GCC's
/// version of it finds this function in a preloaded library, and calls it for a list of
/// suppressions.
#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn __tsan_default_suppressions() -> *const std::ffi::c_char {
    c"called_from_lib:libaqltap.so\n".as_ptr()
}
