//! The life cycle: load, unload, exit and fork.

use std::ffi::c_void;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Once, OnceLock, RwLock};

use aqltap_trace::write::LogMode;

use super::log::{self, warning};
use super::origin::Origin;
use super::per_process::PerProcess;
use super::session::{CURRENT, Session};
use super::tables::{self, LiveTables, Tables, Unusable};
use super::{agents, hooks, options, per_process, preload};
use crate::intercept::{Setup, Stack, panics};
use crate::sync::Unpoison;
use crate::timing::Reaper;
use crate::{api, queue, trace};

/// The tool's interceptors. They are made once, and outlive each run of the runtime.
static STACK: OnceLock<Stack> = OnceLock::new();
/// The same, from their `on_load` to their `on_unload`, even if no session could be opened.
static LOADED_MEMBERS: PerProcess<Option<&Stack>> = PerProcess::new();
/// The last process in which the runtime loaded us. Relaxed throughout: it guards no data.
static LOADED_IN: AtomicU32 = AtomicU32::new(0);

/// Whether a runtime has loaded us, here or in the process that this one was forked from.
#[cfg(feature = "built-in")]
pub(super) fn ever_loaded() -> bool {
    LOADED_IN.load(Relaxed) != 0
}

pub(crate) fn loaded_here() -> bool {
    LOADED_IN.load(Relaxed) == std::process::id()
}

/// No panic may cross into the runtime or into libc.
pub(crate) fn contain(what: &str, body: impl FnOnce()) {
    if let Err(failure) = panics::contain(body) {
        warning!("{what} {failure}; the program goes on");
    }
}

/// The body of `OnLoad`.
///
/// # Safety
/// `table` is what the runtime gave to `OnLoad`, which is running.
pub unsafe fn on_load(table: *mut c_void, make_stack: fn() -> Stack) -> bool {
    // The runtime may find one library both in its list and among those already loaded.
    if Session::current().is_none() {
        contain("loading the tool", || {
            LOADED_IN.store(std::process::id(), Relaxed);
            api::routes::claim_start();
            let stack = build_tool(make_stack);
            // Only now, so that it runs before the destructors of a C++ tool's statics.
            watch_exit();
            let mut setup = Setup::NOTHING;
            // A runtime that we cannot patch may call us twice before it unloads us.
            unload_members();
            *LOADED_MEMBERS.lock() = Some(stack);
            stack.each(|member| member.on_load(&mut setup));
            // SAFETY: the caller's promise.
            if let Err(why) = unsafe { open_session(table, stack, &setup) } {
                warning!(
                    "{why}, so nothing is patched and nothing will be traced; a newer aqltap may know this ROCm"
                );
            }
        });
        contain("loading the tool", || {
            trace::recorder().inspect(|recorder| recorder.set_log_mode(LogMode::Continuous));
        });
    }
    // Given `false`, the runtime closes the library, and ROCm 5 then calls into it all the same.
    true
}

/// The body of `aqltap_attach`, which a preload library calls when it has tables to offer. That is
/// usually before the runtime starts.
pub fn on_attach(make_stack: fn() -> Stack) {
    if api::routes::claim_start() {
        contain("loading the tool", || _ = build_tool(make_stack));
    }
}

fn watch_exit() {
    static ONCE: Once = Once::new();
    // SAFETY: the handler is in a library that is never unloaded.
    ONCE.call_once(|| _ = unsafe { libc::atexit(on_exit) });
}

fn build_tool(make_stack: fn() -> Stack) -> &'static Stack {
    let stack = STACK.get_or_init(|| {
        preload::pin_library();
        if let Some(level) = options::log_level() {
            log::show_diagnostics(level);
        }
        panics::quieten_default_hook();
        // SAFETY: the handler is in a library that is never unloaded.
        unsafe { libc::pthread_atfork(None, None, Some(in_forked_child)) };
        make_stack()
    });
    api::routes::open();
    stack
}

/// # Safety
/// As for [`on_load`].
unsafe fn open_session(
    table: *mut c_void,
    stack: &'static Stack,
    setup: &Setup,
) -> Result<(), Unusable> {
    // SAFETY: the caller's promise.
    let live = unsafe { LiveTables::locate(table.cast()) }?;
    let below = live.read();
    require(&below)?;
    // SAFETY: the runtime is starting, so no other thread is using it.
    unsafe { tables::save(below) };

    let session = Box::leak(Box::new(Session {
        stack,
        back_end: queue::choose_back_end(options::back_end(), &below),
        agents: agents::discover(),
        code: Default::default(),
        loader: Default::default(),
        memory: Default::default(),
        cu_masks: setup.compute_units.then(Default::default),
        proxies: Default::default(),
        pump: Default::default(),
        reaper: Reaper::new(),
        tables: live,
        hooks: hooks::select(setup),
        running: RwLock::new(true),
    }));
    if let Some(recorder) = trace::recorder() {
        for agent in &session.agents {
            recorder.agent(&agent.with_properties());
        }
    }
    CURRENT.replace(Some(session));
    session.tables.install(&session.hooks);
    // SAFETY: the caller's promise.
    unsafe { api::routes::hsa_started(table, &session.tables) };
    tracing::debug!(back_end = ?session.back_end, amd_table = ?below.amd.version, "loaded");
    Ok(())
}

/// Checks for the functions without which a proxy would hang or mislead.
fn require(tables: &Tables) -> Result<(), Unusable> {
    macro_rules! require {
        ($($table:ident.$entry:ident),+) => {$(
            tables.$table.$entry.ok_or(Unusable::Lacks(stringify!($entry).trim_end_matches("_fn")))?;
        )+};
    }
    require!(
        core.hsa_queue_load_read_index_scacquire_fn,
        core.hsa_queue_load_write_index_relaxed_fn,
        core.hsa_queue_store_write_index_relaxed_fn,
        core.hsa_queue_cas_write_index_relaxed_fn,
        core.hsa_signal_store_screlease_fn,
        amd.hsa_amd_profiling_convert_tick_to_system_domain_fn,
        amd.hsa_amd_signal_create_fn
    );
    Ok(())
}

/// ROCr 7.2 refuses every call from within `OnUnload`, so what has finished is recorded before.
pub(super) unsafe extern "C-unwind" fn shut_down() -> hsa_sys::hsa_status_t {
    contain("the last harvest", || {
        Session::current().inspect(|session| session.reaper.catch_up());
        #[cfg(feature = "built-in")]
        api::stock::copies::catch_up();
    });
    // SAFETY: the application's own call.
    unsafe { tables::next!(core.hsa_shut_down_fn()) }
}

/// The body of `OnUnload`. Up to ROCm 6 the runtime still works here; after it, every handle is dead.
pub fn on_unload() {
    contain("unloading the tool", || {
        if let Some(session) = Session::current() {
            queue::explain_if_unused(session);
            api::routes::hsa_stopping(&session.tables);
            session.pump.stop();
            session.proxies.forget_all();
            session.reaper.stop();
            session.code.clear(session);
            session.memory.clear(session);
            unload_members();
            *session.running.write().unpoison() = false;
            session.tables.restore(&session.hooks, tables::saved());
            CURRENT.replace(None);
            tracing::debug!("unloaded");
        } else {
            unload_members();
        }
        // A program that has shut the runtime down may end with its last thread.
        trace::recorder().inspect(|recorder| recorder.set_log_mode(LogMode::OnDemand));
        flush();
    });
}

fn unload_members() {
    let stack = LOADED_MEMBERS.lock().take();
    stack.inspect(|stack| stack.each(|member| member.on_unload()));
}

/// Relaxed throughout: exit handlers run on one thread.
static EXITING: AtomicBool = AtomicBool::new(false);

/// Everything goes on working after this: later exit handlers and other threads still submit.
extern "C" fn on_exit() {
    if loaded_here() && !EXITING.swap(true, Relaxed) {
        contain("the exit handler", || {
            if let Some(session) = Session::current() {
                session.while_running(|| session.reaper.catch_up());
                queue::explain_if_unused(session);
            }
            STACK
                .get()
                .inspect(|stack| stack.each(|member| member.on_exit()));
            flush();
        });
    }
}

/// The body of the library's destructor, which runs after the application's exit handlers.
pub extern "C" fn on_library_end() {
    contain("the exit handler", || {
        if let Some(session) = Session::current().filter(|_| loaded_here()) {
            session.while_running(|| session.reaper.catch_up());
        }
        // Without the runtime, no handler of this module's has marked the exit.
        let exiting = EXITING.load(Relaxed) || !loaded_here();
        trace::recorder().inspect(|recorder| recorder.flush(exiting));
    });
}

fn flush() {
    if let Some(recorder) = trace::recorder() {
        recorder.flush(EXITING.load(Relaxed));
    }
}

/// Cuts the child loose from its parent's state, taking no lock.
extern "C" fn in_forked_child() {
    CURRENT.replace(None);
    trace::forget();
    per_process::forked();
    Origin::default().make_current();
    EXITING.store(false, Relaxed);
}
