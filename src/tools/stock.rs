//! The tool library that the `aqltap` command carries: the built-in interceptors, as the
//! environment asks for them.

use super::Tracer;
use super::limits::Limits;
use super::patcher::Patcher;
use super::rules::Rules;
use super::selection::{FilteredTracer, periods::Collector};
use crate::runtime::{allocator, life, options, preload};
use crate::{Stack, api, trace};

/// Nearest the application first.
#[cfg_attr(
    not(payload),
    expect(dead_code, reason = "only the shared library exports a tool")
)]
fn stack() -> Stack {
    allocator::excuse_leaks();
    let traces_kernels = api::stock::traces_kernels();
    if !traces_kernels {
        // Reports know this text, and then give no other reason for an empty trace.
        _ = trace::STANDING_NOTE.set("kernel tracing was off");
    }
    api::stock::configure();
    let mut stack = crate::ffi::with_c_tools(Stack::new());
    if let Some(rules) = Rules::from_environment() {
        stack = stack.with_named("of the rules", rules);
    }
    if let Some(patcher) = Patcher::from_environment(options::switch("AQLTAP_STRICT")) {
        stack = stack.with(patcher);
    }
    if let Some(limits) = Limits::from_environment() {
        stack = stack.with(limits);
    }
    if let Some(collector) = Collector::from_environment() {
        stack = stack.with(collector);
    }
    if traces_kernels {
        stack = match FilteredTracer::from_environment() {
            Some(selection) => stack.with(selection),
            None => stack.with(Tracer::new()),
        };
    }
    stack
}

/// Leaves a trace that says why it is empty, if the program used a runtime that never loaded us.
#[cfg_attr(
    not(payload),
    expect(dead_code, reason = "only the shared library exports a tool")
)]
extern "C" fn explain_if_passed_over() {
    life::contain("the exit handler", || {
        if preload::runtime_passed_us_over() {
            trace::open();
            trace::warn(
                "nothing was captured: the HSA runtime started but never loaded aqltap. The program may \
             have changed HSA_TOOLS_LIB, or HSA_TOOLS_ROCPROFILER_V1_TOOLS; both must reach hsa_init \
             as `aqltap run` sets them",
            );
            trace::recorder().inspect(|recorder| recorder.flush(true));
        }
    });
}

#[cfg(payload)]
const _: () = {
    crate::export_tool!(stack: stack());

    #[global_allocator]
    static ALLOCATOR: allocator::Allocator = allocator::Allocator;

    #[used]
    #[unsafe(link_section = ".fini_array")]
    static AT_END: extern "C" fn() = explain_if_passed_over;
};
