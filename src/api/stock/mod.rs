//! The stock tool library's tracing of API calls, roctx ranges and copies.

pub(crate) mod copies;
mod markers;

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Once, OnceLock};
use std::{env, ptr};

use aqltap_apis::{Domain, Function};
use aqltap_trace::make;
use aqltap_trace::model;
use aqltap_trace::os::clock::FastClock;
use aqltap_trace::write::Recorder;

use super::{Call, Libraries, routes, wrappers};
use crate::runtime::log::warning;
use crate::runtime::{life, options, preload};
use crate::sync::AtomicRef;
use crate::trace;

/// For each domain: its variable, and the one for the group that it is part of.
const VARIABLES: [(Domain, &str, &str); 5] = [
    (Domain::HsaCore, "AQLTAP_HSA_CORE_TRACE", "AQLTAP_HSA_TRACE"),
    (Domain::HsaAmd, "AQLTAP_HSA_AMD_TRACE", "AQLTAP_HSA_TRACE"),
    (
        Domain::HipRuntime,
        "AQLTAP_HIP_RUNTIME_TRACE",
        "AQLTAP_HIP_TRACE",
    ),
    (
        Domain::HipCompiler,
        "AQLTAP_HIP_COMPILER_TRACE",
        "AQLTAP_HIP_TRACE",
    ),
    (Domain::Marker, "AQLTAP_MARKER_TRACE", "AQLTAP_MARKER_TRACE"),
];

struct Settings {
    domains: Vec<Domain>,
    arguments: bool,
}

static SETTINGS: OnceLock<Settings> = OnceLock::new();

/// Switches on what the environment asks for. It runs while the tool is built.
pub(crate) fn configure() {
    let (system, runtime) = (
        options::switch("AQLTAP_SYS_TRACE"),
        options::switch("AQLTAP_RUNTIME_TRACE"),
    );
    let is_on = |&(domain, own, group): &(Domain, &str, &str)| {
        let implied = system
            || runtime && matches!(domain, Domain::HipRuntime | Domain::Marker)
            || domain == Domain::Marker && crate::tools::selection::needs_markers();
        implied || options::switch(own) || own != group && options::switch(group)
    };
    let domains: Vec<_> = VARIABLES
        .into_iter()
        .filter(is_on)
        .map(|row| row.0)
        .collect();
    if system || runtime || options::switch("AQLTAP_MEMORY_COPY_TRACE") {
        routes::INNERMOST.get_or_init(|| copies::install);
    }
    if !domains.is_empty() {
        SETTINGS.get_or_init(|| Settings {
            domains,
            arguments: options::switch("AQLTAP_ARGS"),
        });
        wrappers::enable();
        _ = super::at_table_registration(Libraries::ALL, |tables| start(tables.library()));
    }
    // SAFETY: the handler is in a library that is never unloaded.
    unsafe { libc::atexit(at_exit) };
}

/// Whether dispatches are wanted: they are unless `AQLTAP_KERNEL_TRACE` says no.
pub(crate) fn traces_kernels() -> bool {
    env::var_os("AQLTAP_KERNEL_TRACE").is_none_or(|value| value.is_empty())
        || options::switch("AQLTAP_KERNEL_TRACE")
}

fn is_on(domain: Domain) -> bool {
    SETTINGS
        .get()
        .is_some_and(|settings| settings.domains.contains(&domain))
}

pub(super) fn records(function: &Function) -> bool {
    is_on(function.domain())
}

/// Calls come before the HSA runtime starts, and in programs that never start it.
fn start(library: Libraries) {
    static ONCE: Once = Once::new();
    trace::open();
    // SAFETY: the handler is in a library that is never unloaded.
    ONCE.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_forked_child)) });
    let worker_threads =
        env::var_os("AMD_DIRECT_DISPATCH").is_some_and(|value| value == "0" || value == "false");
    if library == Libraries::HSA && worker_threads {
        warning!(
            "with AMD_DIRECT_DISPATCH=0, HIP submits from threads of its own, so kernels and copies will not be linked to calls or ranges"
        );
    }
}

/// Whether this is a forked child with no trace yet. Relaxed: it guards no data.
static FORKED: AtomicBool = AtomicBool::new(false);

extern "C" fn in_forked_child() {
    markers::forget();
    FORKED.store(true, Relaxed);
}

/// A child gets a trace of its own at its first HIP or roctx call. Exit handlers make the others.
#[cold]
fn open_in_child(domain: Domain) {
    if matches!(domain, Domain::HipRuntime | Domain::Marker) && FORKED.swap(false, Relaxed) {
        wrappers::aside(trace::open);
    }
}

extern "C" fn at_exit() {
    life::contain("the exit handler", || {
        if life::loaded_here() || trace::recorder().is_some() {
            warn_of_unseen_calls();
        }
        // Once the runtime has loaded us, the tool's own handlers do this.
        if let Some(recorder) = trace::recorder().filter(|_| !life::loaded_here()) {
            recorder.flush(true);
        }
    });
}

fn warn_of_unseen_calls() {
    let is_wanted = |domain| {
        let mut functions = Function::all().iter().filter(|f| f.domain() == domain);
        functions.any(|function| wrappers::needs(function) != 0)
    };
    let is_loaded = |name| preload::loaded_library(name).is_some();
    let has_come = |library: Libraries| routes::SEEN.load(Relaxed) & library.bits() != 0;
    if (is_wanted(Domain::HipRuntime) || is_wanted(Domain::HipCompiler))
        && !has_come(Libraries::HIP_RUNTIME | Libraries::HIP_COMPILER)
        && is_loaded("libamdhip64")
    {
        if preload::global(c"aqltap_hip_subscribe").is_null() {
            warning!(
                "HIP calls cannot be seen: use `aqltap run --hip-trace`, or add `aqltap lib --hip` to LD_PRELOAD"
            );
        } else {
            warning!(
                "HIP is loaded, but no call to it was seen; calls from a library opened with RTLD_DEEPBIND or dlmopen cannot be"
            );
        }
    }
    if is_wanted(Domain::Marker)
        && !has_come(Libraries::ROCTX)
        && preload::global(c"aqltap_roctx_subscribe").is_null()
        && (is_loaded("libroctx64") || is_loaded("librocprofiler-sdk-roctx"))
    {
        warning!(
            "roctx calls cannot be seen: use `aqltap run --marker-trace`, or add `aqltap lib --roctx` to LD_PRELOAD"
        );
    }
}

thread_local! {
    // Constant and without `Drop`, so that calls can be traced while the thread or process exits.
    static CLOCK: UnsafeCell<FastClock> = const { UnsafeCell::new(FastClock::new()) };
}

#[inline]
fn now() -> u64 {
    // SAFETY: the clock is this thread's, and reading it calls nothing of ours.
    CLOCK.with(|clock| unsafe { (*clock.get()).now() })
}

/// When a call began, if it is to be recorded.
pub(super) struct Entered(Option<u64>);

#[inline]
pub(super) fn enter(function: &Function) -> Entered {
    if trace::recorder().is_none() {
        open_in_child(function.domain());
    }
    // Ranges must balance, and a resume must be heard, while capture is off.
    Entered((trace::is_capturing() || function.domain() == Domain::Marker).then(now))
}

/// `range` is the one in which the call began.
#[inline]
pub(super) fn exit(entered: Entered, call: &Call, range: u64) {
    let (Entered(Some(start_ns)), Some(recorder)) = (entered, trace::recorder()) else {
        return;
    };
    if call.function.domain() == Domain::Marker {
        wrappers::aside(|| markers::handle(recorder, call, start_ns, range));
    } else {
        record(recorder, call, start_ns, range);
    }
    if recorder.should_write_out(start_ns) {
        write_out(recorder);
    }
}

/// While the runtime is not running we keep no thread, so the program's own calls drive the log.
#[cold]
fn write_out(recorder: &Recorder) {
    wrappers::aside(|| life::contain("writing the trace", || recorder.write_out()));
}

#[inline]
fn record(recorder: &'static Recorder, call: &Call, start_ns: u64, range: u64) {
    /// The trace that has each function's name. A forked child starts another.
    static NAMED_IN: [AtomicRef<Recorder>; Function::COUNT] =
        [const { AtomicRef::none() }; Function::COUNT];

    let (end_ns, function) = (now(), call.function);
    let (domain, api) = (model::Domain(function.domain() as u8), function.id());
    let named_in = &NAMED_IN[api as usize];
    if !named_in
        .get()
        .is_some_and(|named_in| ptr::eq(named_in, recorder))
    {
        wrappers::aside(|| {
            recorder.api(&make!(model::Api {
                domain,
                id: api,
                name: function.name().into(),
            }))
        });
        named_in.replace(Some(recorder));
    }
    let (thread, correlation, result) = (
        call.thread,
        call.correlation,
        call.result_bits().unwrap_or(0),
    );
    let plain = make!(model::Call {
        domain,
        api,
        thread,
        correlation,
        range,
        start_ns,
        end_ns,
        result,
        args: &[],
    });
    if SETTINGS.get().is_some_and(|settings| settings.arguments) {
        wrappers::aside(|| {
            let mut args = Vec::with_capacity(128);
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
