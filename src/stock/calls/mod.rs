//! Putting API calls and roctx ranges in the trace.

mod given_names;
mod markers;
pub(super) mod refusals;

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::{env, ptr};

use aqltap_apis::{Domain, Function};
use aqltap_trace::write::Recorder;
use aqltap_trace::{make, model};

use super::selection;
use crate::api::calls::wrappers::{self, CallRecorder, untraced};
use crate::api::{Call, Libraries, routes};
use crate::options;
use crate::os::clock::FastClock;
use crate::os::{AtomicRef, Nanos, linker, per_process};
use crate::trace::{self, is_on, warning};

/// The room that is first set aside for a copy of one call's arguments. Most calls need no more.
const USUAL_ARGUMENT_BYTES: usize = 128;

/// Records the calls of the families of functions that the environment asks for.
pub(super) struct CallTracer {
    domains: Vec<Domain>,
    /// Whether each call's arguments are recorded too.
    arguments: bool,
}

impl CallTracer {
    /// Starts tracing calls if the environment asks for any, and returns whether it does. `system`
    /// and `runtime` say whether `--sys-trace` and `--runtime-trace` were given.
    pub(super) fn start(system: bool, runtime: bool) -> bool {
        let (hsa, hip) = (is_on(options::HSA_TRACE), is_on(options::HIP_TRACE));
        let markers = runtime || selection::needs_markers();
        let domains = [
            (Domain::HsaCore, hsa || is_on(options::HSA_CORE_TRACE)),
            (Domain::HsaAmd, hsa || is_on(options::HSA_AMD_TRACE)),
            (
                Domain::HipRuntime,
                hip || runtime || is_on(options::HIP_RUNTIME_TRACE),
            ),
            (
                Domain::HipCompiler,
                hip || is_on(options::HIP_COMPILER_TRACE),
            ),
            (Domain::Marker, markers || is_on(options::MARKER_TRACE)),
        ];
        let wanted = |(domain, on)| (system || on).then_some(domain);
        let domains: Vec<_> = domains.into_iter().filter_map(wanted).collect();
        if domains.is_empty() {
            return false;
        }
        let arguments = is_on(options::ARGS);
        wrappers::record_with(Box::leak(Box::new(Self { domains, arguments })));
        true
    }
}

/// Opens the trace when any library's tables appear, because HIP and roctx calls come before the
/// HSA runtime starts, and in programs that never start it.
pub(super) fn library_started(library: Libraries) {
    trace::open();
    let worker_threads =
        env::var_os("AMD_DIRECT_DISPATCH").is_some_and(|value| value == "0" || value == "false");
    if library == Libraries::HSA && worker_threads {
        warning!(
            "with AMD_DIRECT_DISPATCH=0, HIP submits from threads of its own, so kernels and copies will not be linked to calls, ranges or lines"
        );
    }
}

/// Opens a trace for a forked child at its first call to the HIP runtime or to roctx. Calls of the
/// other families of functions do not open one, because every child makes those from its exit
/// handlers, even if it never uses a GPU.
#[cold]
fn open_in_child(domain: Domain) {
    /// The generation of the last process that tried to open its trace here, so that a process
    /// whose trace cannot be opened tries only once. The swap is relaxed and pairs with nothing,
    /// since the number publishes no other data.
    static TRIED_IN: AtomicU32 = AtomicU32::new(0);
    let generation = per_process::generation();
    if per_process::is_child()
        && matches!(domain, Domain::HipRuntime | Domain::Marker)
        && TRIED_IN.swap(generation, Relaxed) != generation
    {
        untraced(trace::open);
    }
}

/// Tells the user, at exit, if the program has loaded HIP or roctx and we wanted their calls, but
/// their tables never reached us.
pub(super) fn warn_of_unseen_calls() {
    let is_wanted = |domain| {
        let mut functions = Function::all().iter().filter(|f| f.domain() == domain);
        functions.any(|function| !wrappers::needs(function).is_empty())
    };
    let is_loaded = |name| linker::loaded_library(name).is_some();
    if (is_wanted(Domain::HipRuntime) || is_wanted(Domain::HipCompiler))
        && !routes::have_appeared(Libraries::HIP_RUNTIME | Libraries::HIP_COMPILER)
        && is_loaded("libamdhip64")
    {
        if linker::is_defined(c"aqltap_hip_subscribe") {
            warning!(
                "HIP is loaded, but no call to it was seen; calls from a library opened with RTLD_DEEPBIND or dlmopen cannot be"
            );
        } else {
            warning!(
                "HIP calls cannot be seen: use `aqltap run --hip-trace`, or add `aqltap lib --hip` to LD_PRELOAD"
            );
        }
    }
    if is_wanted(Domain::Marker)
        && !routes::have_appeared(Libraries::ROCTX)
        && !linker::is_defined(c"aqltap_roctx_subscribe")
        && (is_loaded("libroctx64") || is_loaded("librocprofiler-sdk-roctx"))
    {
        warning!(
            "roctx calls cannot be seen: use `aqltap run --marker-trace`, or add `aqltap lib --roctx` to LD_PRELOAD"
        );
    }
}

thread_local! {
    // The clock has a constant initialiser and no destructor, so it is still usable while the
    // thread or the process exits, and calls made then can be traced.
    static CLOCK: UnsafeCell<FastClock> = const { UnsafeCell::new(FastClock::new()) };
}

#[inline]
fn now() -> Nanos {
    // SAFETY: the clock belongs to this thread, and reading it calls nothing that could use it again.
    Nanos(CLOCK.with(|clock| unsafe { (*clock.get()).now() }))
}

impl CallRecorder for CallTracer {
    fn records(&self, function: &Function) -> bool {
        self.domains.contains(&function.domain())
    }

    fn enter(&self, function: &Function) -> Option<Nanos> {
        if trace::recorder().is_none() {
            open_in_child(function.domain());
        }
        // roctx calls are followed even while capture is off: pops must match their pushes, and
        // `roctxProfilerResume` must be heard.
        (trace::is_capturing() || function.domain() == Domain::Marker).then(now)
    }

    fn exit(&self, call: &Call, start: Nanos, range: u64, stack: u32) {
        let Some(recorder) = trace::recorder() else {
            return;
        };
        let record = || self.record(recorder, call, start, range, stack);
        if call.function().domain() == Domain::Marker {
            untraced(|| markers::handle(recorder, call, start, range, record));
        } else {
            record();
        }
        // While the runtime is not running we keep no log thread, so it falls to the program's own
        // calls to have the records written out.
        if recorder.should_write_out(start.0) {
            untraced(|| trace::contain("writing the trace", || recorder.write_out()));
        }
    }
}

impl CallTracer {
    /// Records a call that has just returned. It began at `start`, and has these ids of its range
    /// and its stack.
    #[inline(always)]
    fn record(
        &self,
        recorder: &'static Recorder,
        call: &Call,
        start: Nanos,
        range: u64,
        stack: u32,
    ) {
        /// For each function, the trace that its name has been written to. A flag would not do,
        /// because a forked child starts a trace of its own, and must write the name again there.
        static NAMED_IN: [AtomicRef<Recorder>; Function::COUNT] =
            [const { AtomicRef::none() }; Function::COUNT];

        let (end, function) = (now(), call.function());
        let (domain, api) = (model::Domain(function.domain() as u8), function.id());
        let named_in = &NAMED_IN[api as usize];
        if !named_in
            .get()
            .is_some_and(|named_in| ptr::eq(named_in, recorder))
        {
            untraced(|| {
                recorder.api(&make!(model::Api {
                    domain,
                    id: api,
                    name: function.name().into()
                }))
            });
            named_in.replace(Some(recorder));
        }
        let plain = make!(model::Call {
            domain,
            api,
            thread: call.thread(),
            correlation: call.correlation(),
            range,
            stack,
            start_ns: start.0,
            end_ns: end.0,
            result: call.result_bits().unwrap_or(0),
        });
        if self.arguments {
            untraced(|| {
                let mut args = Vec::with_capacity(USUAL_ARGUMENT_BYTES);
                call.snapshot(&mut args);
                recorder.call(&make!(model::Call {
                    args: &args,
                    ..plain
                }));
            });
        } else {
            recorder.call(&plain);
        }
    }
}
