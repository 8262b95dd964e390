//! What we know of each of the application's signals, and the hooks that keep it true.

use std::ffi::c_void;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32};

use aqltap_trace::slot::Slot;
use hsa_sys::{
    hsa_agent_t, hsa_amd_copy_direction_t, hsa_amd_ipc_signal_t, hsa_amd_profiling_dispatch_time_t,
    hsa_amd_sdma_engine_id_t, hsa_dim3_t, hsa_pitched_ptr_t, hsa_signal_t, hsa_status_t,
};

use super::borrow;
use crate::handle_map::HandleMap;
use crate::runtime::session::Session;
use crate::runtime::signal::SignalMemory;
use crate::runtime::tables::{SUCCESS, next};
use crate::sync::{AtomicRef, Unpoison};

/// The flags are relaxed: the application orders its own uses of a signal, and with them these.
#[derive(Default)]
pub(super) struct KnownSignal {
    /// The slot that it was last lent to. That may have finished and gone to another packet.
    lent_to: AtomicRef<Slot>,
    /// One of [`class`].
    class: AtomicU8,
    /// How often it is yet to be destroyed. Only an IPC signal can be attached more than once.
    holders: AtomicU32,
    /// It was last completed by a barrier of ours, so its stamps are not the packet's.
    forwarded: AtomicBool,
    /// The times, in the system's domain, of the last packet to finish that it was forwarded for.
    times: Mutex<[u64; 2]>,
}

mod class {
    /// The runtime did not make it. It may lie in memory that only the GPU can read, and its owner
    /// may read its stamps or free it with no call that we see. So it is left alone.
    pub const FOREIGN: u8 = 0;
    pub const ORDINARY: u8 = 1;
    /// It counts packets, or was seen in two at once; so it is never borrowed.
    pub const SHARED: u8 = 2;
}

static KNOWN: HandleMap<KnownSignal, 16384> = HandleMap::new();

impl KnownSignal {
    #[inline(always)]
    pub(super) fn of(signal: u64) -> &'static Self {
        KNOWN.entry(signal)
    }

    /// Gets ready for something new to complete the signal. Returns the slot whose loan it ended.
    #[inline(always)]
    fn prepare(&self, signal: u64) -> Option<&'static Slot> {
        self.forwarded.store(false, Relaxed);
        self.lent_to.get().inspect(|slot| self.settle(slot, signal))
    }

    #[inline(always)]
    fn settle(&self, slot: &Slot, signal: u64) {
        if !borrow::settle(slot, signal) {
            self.class.store(class::SHARED, Relaxed);
        }
    }

    /// Lends the signal to `slot` unless it is counted or shared, and says whether it did.
    /// `publish` makes the slot visible as a loan.
    #[inline(always)]
    pub(super) fn lend(&self, signal: u64, slot: &'static Slot, publish: impl FnOnce()) -> bool {
        let settled = self.prepare(signal).map(std::ptr::from_ref);
        if self.class.load(Relaxed) != class::ORDINARY {
            return false;
        }
        // SAFETY: a packet's signal must live until the packet is done, and this one has not begun.
        let memory = unsafe { SignalMemory::of(signal) };
        if memory.value() != 1 {
            return false;
        }
        borrow::begin(slot, memory);
        publish();
        let last = self.lent_to.replace(Some(slot));
        if last.map(std::ptr::from_ref) != settled {
            // Another thread lent it to another queue just now, so neither may trust its stamps.
            std::hint::cold_path();
            last.into_iter()
                .chain([slot])
                .for_each(|slot| self.settle(slot, signal));
        }
        true
    }

    /// Notes that a barrier of ours will complete it. Returns `false` if none may.
    pub(super) fn forward(&self) -> bool {
        if self.class.load(Relaxed) == class::FOREIGN {
            return false;
        }
        self.forwarded.store(true, Relaxed);
        // It may fall to 1 while our barrier, which would stamp it, is still to come.
        self.class.store(class::SHARED, Relaxed);
        true
    }

    /// Keeps the times that the GPU would have left in the signal.
    pub(super) fn keep_times(&self, times: [u64; 2]) {
        let mut kept = self.times.lock().unpoison();
        if times[1] >= kept[1] {
            *kept = times;
        }
    }

    fn reset(&self) {
        self.holders.store(0, Relaxed);
        if self.class.swap(class::FOREIGN, Relaxed) == class::SHARED {
            *self.times.lock().unpoison() = [0; 2];
        }
        self.forwarded.store(false, Relaxed);
    }
}

/// To be called before anything that we do not time is given `signal` to complete.
#[inline]
pub(crate) fn before_reuse(signal: u64) {
    if let Some(known) = known(signal) {
        known.prepare(signal);
    }
}

/// A forked child knows none, as it may have inherited a held lock or claim.
#[inline]
fn known(signal: u64) -> Option<&'static KnownSignal> {
    KNOWN.get(signal).filter(|_| Session::current().is_some())
}

/// Forgets every signal, as the runtime shuts down.
pub(super) fn forget_all() {
    for known in KNOWN.values() {
        known.reset();
        known.lent_to.replace(None);
    }
}

macro_rules! creation_hooks {
    ($($hook:ident $table:ident.$entry:ident($($parameter:ident: $type:ty),+),)+) => {$(
        pub(crate) unsafe extern "C-unwind" fn $hook($($parameter: $type,)+ signal: *mut hsa_signal_t) -> hsa_status_t {
            // SAFETY: the application's own call. `signal` is read once the runtime has written it.
            unsafe {
                let status = next!($table.$entry($($parameter,)+ signal));
                if status == SUCCESS {
                    let known = KnownSignal::of((*signal).handle);
                    known.holders.fetch_add(1, Relaxed);
                    known.class.fetch_max(class::ORDINARY, Relaxed);
                }
                status
            }
        }
    )+};
}

creation_hooks! {
    create core.hsa_signal_create_fn(value: i64, count: u32, consumers: *const hsa_agent_t),
    amd_create amd.hsa_amd_signal_create_fn(value: i64, count: u32, consumers: *const hsa_agent_t, attributes: u64),
    ipc_attach amd.hsa_amd_ipc_signal_attach_fn(handle: *const hsa_amd_ipc_signal_t),
}

pub(crate) unsafe extern "C-unwind" fn destroy(signal: hsa_signal_t) -> hsa_status_t {
    if let Some(known) = known(signal.handle) {
        known.prepare(signal.handle);
        if known.holders.fetch_sub(1, Relaxed) <= 1 {
            known.reset();
        }
    }
    // SAFETY: the application's own call.
    unsafe { next!(core.hsa_signal_destroy_fn(signal)) }
}

/// A signal that is counted up has value 1 for its first packet, and the next overwrites its stamps.
macro_rules! add_hooks {
    ($($hook:ident $entry:ident,)+) => {$(
        pub(crate) unsafe extern "C-unwind" fn $hook(signal: hsa_signal_t, amount: i64) {
            if amount > 0 {
                KnownSignal::of(signal.handle).class.store(class::SHARED, Relaxed);
            }
            // SAFETY: the application's own call.
            unsafe { next!(core.$entry(signal, amount)) }
        }
    )+};
}

add_hooks! {
    add_relaxed hsa_signal_add_relaxed_fn,
    add_scacquire hsa_signal_add_scacquire_fn,
    add_screlease hsa_signal_add_screlease_fn,
    add_scacq_screl hsa_signal_add_scacq_screl_fn,
}

/// A copy that the runtime does with a kernel stamps the same fields as a dispatch.
macro_rules! copy_hooks {
    ($($hook:ident $entry:ident($($before:ident: $a:ty),+; $($after:ident: $b:ty),*),)+) => {$(
        pub(crate) unsafe extern "C-unwind" fn $hook(
            $($before: $a,)+ waits: u32, wait_for: *const hsa_signal_t, signal: hsa_signal_t, $($after: $b),*
        ) -> hsa_status_t {
            before_reuse(signal.handle);
            // SAFETY: the application's own call.
            unsafe { next!(amd.$entry($($before,)+ waits, wait_for, signal, $($after),*)) }
        }
    )+};
}

copy_hooks! {
    async_copy hsa_amd_memory_async_copy_fn(
        to: *mut c_void, to_agent: hsa_agent_t, from: *const c_void, from_agent: hsa_agent_t, bytes: usize;
    ),
    async_copy_on_engine hsa_amd_memory_async_copy_on_engine_fn(
        to: *mut c_void, to_agent: hsa_agent_t, from: *const c_void, from_agent: hsa_agent_t, bytes: usize;
        engine: hsa_amd_sdma_engine_id_t, force: bool
    ),
    async_copy_rect hsa_amd_memory_async_copy_rect_fn(
        to: *const hsa_pitched_ptr_t, to_offset: *const hsa_dim3_t,
        from: *const hsa_pitched_ptr_t, from_offset: *const hsa_dim3_t,
        extent: *const hsa_dim3_t, agent: hsa_agent_t, direction: hsa_amd_copy_direction_t;
    ),
}

/// A forwarded signal has our barrier's stamps; the application gets its own packet's times.
pub(crate) unsafe extern "C-unwind" fn get_dispatch_time(
    agent: hsa_agent_t,
    signal: hsa_signal_t,
    time: *mut hsa_amd_profiling_dispatch_time_t,
) -> hsa_status_t {
    // SAFETY: the application's own call.
    let status = unsafe { next!(amd.hsa_amd_profiling_get_dispatch_time_fn(agent, signal, time)) };
    let forwarded = KNOWN
        .get(signal.handle)
        .filter(|known| known.forwarded.load(Relaxed));
    if let (SUCCESS, Some(known), Some(session)) = (status, forwarded, Session::current()) {
        session.reaper.harvest_all();
        let [start, end] = *known.times.lock().unpoison();
        if end != 0 {
            // SAFETY: the runtime has just written through the pointer.
            unsafe { time.write(hsa_amd_profiling_dispatch_time_t { start, end }) };
        }
    }
    status
}
