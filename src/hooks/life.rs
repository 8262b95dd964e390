//! The library's life cycle. Every handler for loading, unloading and exit is here. A fork needs
//! none, because the kernel gives a child our per-process state empty.
//!
//! In the order in which they usually run:
//!
//! | When | Handler | What it does |
//! |---|---|---|
//! | the dynamic linker loads the library | `on_library_start` | asks to be loaded as a tool, if preloaded |
//! | the stock library loads this one as a tool | [`on_join`] | builds the tool's interceptors for that library's chain; nothing below then applies |
//! | a preload library has tables to offer | [`on_attach`] | builds the tool's interceptors |
//! | the runtime offers its table to a profiler | [`start_before_on_load`] | builds them if need be, opens a session, installs the hooks |
//! | the runtime loads its tools | [`on_load`] | does that unless it is done, and hands the table to the tool's callbacks |
//! | the program calls `hsa_shut_down` | [`shut_down`] | records what has finished |
//! | the runtime shuts down | [`on_unload`] | closes the session and takes the hooks out |
//! | the program exits | [`on_exit`] | records what has finished, tells the interceptors, flushes |
//! | the dynamic linker finishes | `on_library_end` | flushes what later exit handlers submitted |
//!
//! The runtime may start and shut down any number of times, and most programs never shut it down.

use std::ffi::c_void;
use std::process;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use aqltap_trace::write::{LogMode, Recorder};
use hsa_sys::hsa_status_t;

use super::code::Code;
use super::session::{CURRENT, DOORBELLS, KERNELS, PROXIES, SIGNALS, Session};
use super::{copies, events, memory, neighbours, preload, register, table};
use crate::faults::Faults;
use crate::hsa::device::RealDevice;
use crate::hsa::tables::{self, LiveTables, SUCCESS, Unusable, next};
use crate::hsa::{Runtime, buffers};
use crate::intercept::{Setup, Stack};
use crate::link::{self, GuestFn, HostFn};
use crate::options::{self, BackEnd};
use crate::os::{PerProcess, linker, per_process, sanitizer, stderr};
use crate::queue::{Context, Proxies};
use crate::timing::Reaper;
use crate::trace::{self, contain, warning, warning_once};
use crate::{api, guest};

/// The tool's interceptors. They are made once, and outlive each run of the runtime.
static STACK: OnceLock<Stack> = OnceLock::new();
/// The interceptors that have had `on_load` called in this process, and not yet `on_unload`.
static LOADED_STACK: PerProcess<Option<&Stack>> = PerProcess::new();
/// The id of the last process in which the runtime loaded us, or 0. Relaxed: it guards no data.
static LOADED_IN: AtomicU32 = AtomicU32::new(0);
/// The generation of the last process in which the exit handler has run, or 0. Relaxed: exit
/// handlers run on one thread.
static EXITING_IN: AtomicU32 = AtomicU32::new(0);
/// Whether the session was opened before `OnLoad`, and the runtime has yet to call that. Relaxed:
/// it is written while the runtime starts, and the runtime's lock orders that before any shutdown.
static AWAITS_ON_LOAD: AtomicBool = AtomicBool::new(false);
static ALSO_AT_EXIT: OnceLock<fn()> = OnceLock::new();

fn loaded_here() -> bool {
    LOADED_IN.load(Relaxed) == process::id()
}

/// Has `work` run at exit in each process that has started the runtime or opened a trace.
pub(crate) fn also_at_exit(work: fn()) {
    _ = ALSO_AT_EXIT.set(work);
}

ctor::declarative::ctor! {
    #[ctor(unsafe)]
    fn on_library_start() {
        stderr::remember();
        Recorder::prepare_for_forks();
        preload::ask_to_be_loaded();
    }
}

/// The body of `aqltap_attach`, which a preload library calls when it has tables to offer. That is
/// usually before the runtime starts.
pub fn on_attach(make_stack: fn() -> Stack) {
    if api::routes::claim_start() {
        contain("loading the tool", || {
            // A forked child takes no lock of the dynamic linker's or of the list of exit handlers.
            // It is here because we were preloaded, so we stay loaded, and `on_library_end` runs.
            if per_process::is_child() {
                build_tool(make_stack);
            } else {
                stay_loaded();
                build_tool(make_stack);
                register_exit_handler();
            }
        });
    }
}

/// The body of the entry point by which this library becomes the guest of another. It gives `None` if
/// the tool has begun to run by itself.
pub fn on_join(host: HostFn, make_stack: fn() -> Stack) -> Option<GuestFn> {
    api::routes::claim_start().then(|| {
        link::join(host, guest::hear);
        contain("loading the tool", || {
            guest::offer(STACK.get_or_init(make_stack))
        });
        guest::hear as GuestFn
    })
}

/// Installs the hooks while the runtime offers its table to a profiler, so that they lie below the
/// profiler's.
///
/// # Safety
/// `table` is the runtime's, and the runtime is loading its tools.
pub(super) unsafe fn start_before_on_load(table: *mut c_void, make_stack: fn() -> Stack) {
    // SAFETY: the caller's promise is the one that `start` asks for.
    if unsafe { start(table, make_stack) } {
        AWAITS_ON_LOAD.store(true, Relaxed);
    }
}

/// The body of `OnLoad`.
///
/// # Safety
/// `table` is what the runtime gave to `OnLoad`, which is running.
pub unsafe fn on_load(table: *mut c_void, make_stack: fn() -> Stack) -> bool {
    register::release_inspected_tool();
    // SAFETY: the caller promises that the table is the runtime's, inside `OnLoad`.
    let is_first_call = AWAITS_ON_LOAD.swap(false, Relaxed) | unsafe { start(table, make_stack) };
    // The tool's own patches and the tracing of HSA calls go in only now. They then lie above a
    // profiler, and see the calls that the program makes instead of those that the profiler makes.
    if let Some(session) = Session::current().filter(|_| is_first_call) {
        // SAFETY: `session.tables` was located in `table`, and `OnLoad` is still running.
        contain("loading the tool", || unsafe {
            api::routes::hsa_started(table, &session.tables);
        });
    }
    // Given `false`, the runtime closes the library, and ROCm 5 then calls into it all the same.
    true
}

/// Builds the tool, opens a session and installs the hooks. Returns whether it opened a session.
///
/// It does nothing if there is one already. We may have started before `OnLoad`, and the runtime
/// calls that twice if it finds the library both in its list and already loaded.
///
/// # Safety
/// `table` is the runtime's, and the runtime is loading its tools.
unsafe fn start(table: *mut c_void, make_stack: fn() -> Stack) -> bool {
    /// Relaxed: the runtime starts on one thread at a time.
    static IS_FIRST_LOAD: AtomicBool = AtomicBool::new(true);
    // The runtime may take any library that is loaded for a tool, a guest too.
    if Session::current().is_some() || link::is_guest() {
        return false;
    }
    contain("loading the tool", || {
        LOADED_IN.store(process::id(), Relaxed);
        api::routes::claim_start();
        stay_loaded();
        aqltap_trace::names::prepare_in_program();
        let Some(stack) = build_tool(make_stack) else {
            return warning!(
                "this process was forked while its parent was loading aqltap, so it runs untraced"
            );
        };
        if IS_FIRST_LOAD.swap(false, Relaxed) {
            register_exit_handler();
        }
        // If we could not patch the runtime, a second call also gets here, with no unloading in
        // between. Each `on_load` must still be followed by one `on_unload`.
        unload_interceptors();
        *LOADED_STACK.lock() = Some(stack);
        let mut setup = Setup::NOTHING;
        stack.each(|interceptor| interceptor.on_load(&mut setup));
        // SAFETY: the caller's promise is the one that `open_session` asks for.
        if let Err(why) = unsafe { open_session(table, stack, setup) } {
            warning!(
                "{why}, so nothing is patched and nothing will be traced; a newer aqltap may know this ROCm"
            );
        }
    });
    contain("loading the tool", || set_log_mode(LogMode::Continuous));
    Session::current().is_some()
}

/// The runtime closes the library when it shuts down, but our exit handler and some of our threads
/// outlive that. So the library must never be unmapped.
fn stay_loaded() {
    if let Some(file) = linker::own_file() {
        linker::reopen(file, libc::RTLD_NODELETE);
    }
}

/// Makes the tool's interceptors, unless they have been made. Returns `None` in a child that was
/// forked while another thread was making them, since that thread will never finish here.
fn build_tool(make_stack: fn() -> Stack) -> Option<&'static Stack> {
    /// The generation of the process that began to make them, or 0. Relaxed: it guards no data.
    static BEGUN_IN: AtomicU32 = AtomicU32::new(0);
    let generation = per_process::generation();
    let begun = BEGUN_IN.compare_exchange(0, generation, Relaxed, Relaxed);
    if begun.is_err_and(|begun_in| begun_in != generation) && STACK.get().is_none() {
        return None;
    }
    let stack = STACK.get_or_init(|| {
        sanitizer::look_for();
        if let Some(level) = trace::setting(options::LOG) {
            trace::show_diagnostics(level);
        }
        make_stack()
    });
    api::routes::open();
    Some(stack)
}

/// Exit handlers run in the reverse order of their registration. So this is called after the tool
/// has been built, and again when the runtime first starts: our handler then runs while the statics
/// of a C++ tool, and those of the runtime, are still alive.
fn register_exit_handler() {
    // SAFETY: the handler is in this library, which is never unmapped.
    unsafe { libc::atexit(on_exit) };
}

/// # Safety
/// `table` is the runtime's, and the runtime is loading its tools.
unsafe fn open_session(
    table: *mut c_void,
    stack: &'static Stack,
    mut setup: Setup,
) -> Result<(), Unusable> {
    // SAFETY: the caller promises that this is the runtime's table.
    let live = unsafe { LiveTables::locate(table.cast()) }?;
    let below = live.read();
    below.check_complete()?;
    // SAFETY: the runtime is starting, so no other thread is using it.
    unsafe { tables::save(below) };
    neighbours::warn_of_tools_below(&below);

    let (runtime, recorder) = (Runtime::starting(), trace::recorder());
    if let Some(recorder) = recorder {
        for agent in &runtime.agents {
            recorder.agent(&agent.with_properties());
        }
        recorder.on_inventory_due(buffers::take_inventory);
    }
    setup.ledger |= setup.memory || recorder.is_some();
    setup.copies = setup.copies && recorder.is_some() && copies::switch_timing_on();
    let reaper = Reaper::new(runtime, stack, &SIGNALS, recorder, setup.copies);
    if setup.copies
        && let Err(error) = reaper.start()
    {
        warning!("cannot start a thread ({error}), so copies will be recorded late");
    }
    let context = Context {
        runtime,
        stack,
        recorder,
        reaper,
        kernels: &KERNELS,
        by_handle: &PROXIES,
        doorbells: &DOORBELLS,
    };
    let back_end = trace::setting(options::PROXY_QUEUE).unwrap_or(BackEnd::OwnRing);
    let session = Box::leak(Box::new(Session {
        runtime,
        stack,
        reaper,
        faults: recorder.map(|recorder| Faults::new(recorder, reaper, &KERNELS)),
        hears_events: AtomicBool::new(false),
        proxies: Proxies::new(context, back_end, setup.compute_units),
        code: Code::new(setup.files),
        device: RealDevice::attach(runtime, &KERNELS, setup.ledger),
        memory: memory::Memory::new(setup.memory),
        tables: live,
        hooks: table::select(&setup),
    }));
    trace::warnings::defer(true);
    CURRENT.set(Some(session));
    session.tables.install(&session.hooks);
    events::listen(session);
    tracing::debug!(back_end = ?session.proxies.back_end, amd_table = ?below.amd.version, "loaded");
    Ok(())
}

/// The hook on `hsa_shut_down`. ROCr 7.2 refuses every call from within `OnUnload`, and we need it to
/// convert stamps and to destroy our signals. So both are done before the runtime begins to shut
/// down. It may have other users and go on running, so nothing is done that cannot be undone.
pub(super) unsafe extern "C-unwind" fn shut_down() -> hsa_status_t {
    if let Some(session) = Session::current() {
        contain("recording the last packets", || {
            session.reaper.catch_up();
            session.proxies.destroy_idle_signals();
        });
        // A runtime that never called `OnLoad` would not call `OnUnload` either, and would free the
        // queues and signals that our threads still read.
        if AWAITS_ON_LOAD.load(Relaxed) {
            warning_once!(
                "the runtime never loaded aqltap as a tool, so hsa_shut_down leaves the runtime running"
            );
            return SUCCESS;
        }
    }
    // SAFETY: this passes the program's call on unchanged.
    unsafe { next!(core.hsa_shut_down_fn()) }
}

/// The body of `OnUnload`. Up to ROCm 6 the runtime still works here; afterwards all its handles
/// are dead.
///
/// # Safety
/// The runtime is calling `OnUnload`, so no thread of the program is using a queue or a signal.
pub unsafe fn on_unload() {
    contain("unloading the tool", || {
        if let Some(session) = Session::current() {
            session.proxies.warn_if_bypassed();
            api::routes::hsa_stopping(&session.tables);
            session.faults.inspect(|faults| faults.stop());
            session.proxies.close_all();
            session.reaper.stop();
            session.code.clear(session.stack);
            memory::clear(session);
            unload_interceptors();
            session.device.clear();
            session.runtime.end();
            session.tables.restore(&session.hooks, tables::saved());
            CURRENT.set(None);
            trace::warnings::defer(false);
            tracing::debug!("unloaded");
        } else {
            unload_interceptors();
        }
        // A program that has shut the runtime down may end by letting its last thread return. A log
        // thread of ours that went on running would then keep the process alive.
        set_log_mode(LogMode::OnDemand);
        flush(EXITING_IN.load(Relaxed) == per_process::generation());
    });
}

fn unload_interceptors() {
    let loaded = LOADED_STACK.lock().take();
    if let Some(stack) = loaded {
        stack.each(|interceptor| interceptor.on_unload());
    }
}

/// The exit handler. It shuts nothing down, because later exit handlers and other threads may still
/// submit packets. It may be registered twice, and then does nothing twice.
extern "C" fn on_exit() {
    /// The id of the last process whose interceptors were told of its exit. Relaxed: exit handlers
    /// run on one thread.
    static TOLD_IN: AtomicU32 = AtomicU32::new(0);
    if !loaded_here() && trace::recorder().is_none() {
        return;
    }
    contain("the exit handler", || {
        let generation = per_process::generation();
        let is_first_call = EXITING_IN.swap(generation, Relaxed) != generation;
        if loaded_here() && TOLD_IN.swap(process::id(), Relaxed) != process::id() {
            catch_up();
            if let Some(session) = Session::current() {
                session.proxies.warn_if_bypassed();
            }
            if let Some(stack) = STACK.get() {
                stack.each(|interceptor| interceptor.on_exit());
            }
        } else if !is_first_call {
            return;
        }
        if let Some(work) = ALSO_AT_EXIT.get().filter(|_| is_first_call) {
            work();
        }
        flush(true);
    });
}

dtor::declarative::dtor! {
    #[dtor(unsafe)]
    fn on_library_end() {
        // A child that built the tool without starting the runtime has registered no exit handler.
        if !loaded_here() {
            on_exit();
        }
        contain("the exit handler", || {
            catch_up();
            // Only the library that `aqltap run` preloads is built as a payload. Its user expects a
            // trace, so it leaves one that says why it is empty.
            // A forked child cannot ask: it may have been forked while the runtime was being loaded.
            if cfg!(payload)
                && LOADED_IN.load(Relaxed) == 0
                && !per_process::is_child()
                && preload::runtime_is_running()
            {
                trace::open();
                trace::warn(NEVER_LOADED);
            }
            flush(true);
        });
    }
}

const NEVER_LOADED: &str = "nothing was captured: the HSA runtime started but never loaded aqltap. \
    The program may have changed HSA_TOOLS_LIB, or HSA_TOOLS_ROCPROFILER_V1_TOOLS; both must reach \
    hsa_init as `aqltap run` sets them";

/// Waits for stops and records what has finished, unless the runtime is down. The process id is
/// checked because a child of `vfork` shares its parent's memory, and so sees its session.
fn catch_up() {
    if let Some(session) = Session::current().filter(|_| loaded_here()) {
        session.runtime.while_running(|| {
            session.reaper.finish_stops();
            session.reaper.catch_up();
        });
    }
}

fn set_log_mode(mode: LogMode) {
    if let Some(recorder) = trace::recorder() {
        recorder.set_log_mode(mode);
    }
}

/// Writes the warnings and the trace out. With `exiting`, it also marks the process as having ended normally.
fn flush(exiting: bool) {
    if let Some(recorder) = trace::recorder() {
        // A child of `vfork` shares its parent's ledger, and a process with no runtime has none.
        if loaded_here() {
            buffers::catch_up();
        }
        recorder.flush(exiting);
    }
    trace::warnings::flush();
}
