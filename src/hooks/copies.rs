//! Hooks on asynchronous memory copies. The runtime does those without any queue that has a proxy,
//! so we cannot see them as packets, and hook the calls that start them instead.

use std::ffi::c_void;
use std::slice;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use aqltap_trace::make;
use aqltap_trace::model::{Direction, MemoryCopy};
use hsa_sys::{
    hsa_agent_t, hsa_amd_copy_direction_t, hsa_amd_sdma_engine_id_t, hsa_dim3_t, hsa_pitched_ptr_t,
    hsa_signal_t, hsa_status_t,
};

use super::session::{SIGNALS, Session};
use crate::aql::Signal;
use crate::hsa::agents::Agent;
use crate::hsa::tables::{SUCCESS, next};
use crate::hsa::{Runtime, memory};
use crate::os::now_ns;
use crate::stacks::{self, graphs};
use crate::trace::warning;

/// Asks the runtime to time every copy that the process makes. Returns whether it agreed.
pub(super) fn switch_timing_on() -> bool {
    // SAFETY: the runtime's tables have been saved, and this function takes only a flag.
    let status = unsafe { next!(amd.hsa_amd_profiling_async_copy_enable_fn(true)) };
    if status != SUCCESS {
        warning!(
            "copies are not traced: the runtime refuses to time them (status {:#x})",
            status.0
        );
    }
    status == SUCCESS
}

/// Ignores the program's request to switch the timing of copies on or off. The runtime has one such
/// switch for the whole process, and while we trace copies it must stay on.
pub(super) unsafe extern "C-unwind" fn async_copy_enable(_: bool) -> hsa_status_t {
    SUCCESS
}

/// What a copy moves. Each end is an address, with the agent that the program named for it.
struct Transfer {
    from: (*const c_void, hsa_agent_t),
    to: (*const c_void, hsa_agent_t),
    bytes: u64,
}

/// Defines the hooks on the two calls that copy a run of bytes.
macro_rules! linear_hooks {
    ($($hook:ident $entry:ident($($more:ident: $type:ty),*),)+) => {$(
        pub(super) unsafe extern "C-unwind" fn $hook(
            to: *mut c_void, to_agent: hsa_agent_t, from: *const c_void, from_agent: hsa_agent_t, bytes: usize,
            count: u32, waits: *const hsa_signal_t, signal: hsa_signal_t, $($more: $type),*
        ) -> hsa_status_t {
            let transfer = Transfer { from: (from, from_agent), to: (to, to_agent), bytes: bytes as u64 };
            // SAFETY: this passes the program's call on unchanged, and gives `submit` its signals.
            unsafe {
                let call = || next!(amd.$entry(to, to_agent, from, from_agent, bytes, count, waits, signal, $($more),*));
                submit(signal, waits, count, Some(transfer), call)
            }
        }
    )+};
}

linear_hooks! {
    async_copy hsa_amd_memory_async_copy_fn(),
    async_copy_on_engine hsa_amd_memory_async_copy_on_engine_fn(engine: hsa_amd_sdma_engine_id_t, force: bool),
}

pub(super) unsafe extern "C-unwind" fn async_copy_rect(
    to: *const hsa_pitched_ptr_t,
    to_offset: *const hsa_dim3_t,
    from: *const hsa_pitched_ptr_t,
    from_offset: *const hsa_dim3_t,
    extent: *const hsa_dim3_t,
    agent: hsa_agent_t,
    direction: hsa_amd_copy_direction_t,
    count: u32,
    waits: *const hsa_signal_t,
    signal: hsa_signal_t,
) -> hsa_status_t {
    // SAFETY: this passes the program's call on unchanged. It reads `from`, `to` and `extent` only
    // if they are not null, and the runtime then reads them too.
    unsafe {
        let transfer = || {
            let hsa_dim3_t { x, y, z } = *extent.as_ref()?;
            Some(Transfer {
                from: (from.as_ref()?.base, agent),
                to: (to.as_ref()?.base, agent),
                bytes: (u64::from(x) * u64::from(y)).saturating_mul(z.into()),
            })
        };
        let call = || {
            next!(amd.hsa_amd_memory_async_copy_rect_fn(
                to,
                to_offset,
                from,
                from_offset,
                extent,
                agent,
                direction,
                count,
                waits,
                signal
            ))
        };
        submit(signal, waits, count, transfer(), call)
    }
}

/// Makes the program's `call`. If copies are traced and the runtime accepts this one, it is recorded
/// when its signal completes.
///
/// # Safety
/// The signals are the ones that `call` passes to the runtime: `signal` is null or alive, and
/// `waits` is null or points to `count` of them.
unsafe fn submit(
    signal: hsa_signal_t,
    waits: *const hsa_signal_t,
    count: u32,
    transfer: Option<Transfer>,
    call: impl FnOnce() -> hsa_status_t,
) -> hsa_status_t {
    let (Some(session), Some(signal)) = (Session::current(), Signal::new(signal.handle)) else {
        return call();
    };
    // The runtime may do the copy with a kernel, which overwrites the stamps of a packet that has
    // borrowed the signal.
    SIGNALS.before_reuse(signal);
    let Some(copies) = &session.reaper.copies else {
        return call();
    };
    // The runtime clears the signal's times for any copy, even one that we will not record.
    let shares_signal = copies.before_reuse(signal);
    // For a copy of no bytes the runtime does nothing, and never completes the signal.
    let Some(transfer) = transfer.filter(|it| it.bytes > 0 && copies.recorder.capturing()) else {
        return call();
    };
    let mut copy = describe(session.runtime, &transfer);
    (copy.signal, copy.suspect) = (signal.handle(), shares_signal);
    if !waits.is_null() {
        // SAFETY: `waits` is not null here, so the caller promises that it points to `count`
        // signals.
        let waits = unsafe { slice::from_raw_parts(waits, count as usize) };
        (copy.dependencies.iter_mut().zip(waits)).for_each(|(to, from)| *to = from.handle);
    }
    // We start to follow the signal before we make the call, because another thread may see it
    // fire, and reset or destroy it, before the call returns.
    // SAFETY: the caller promises that the signal is alive.
    unsafe { copies.add(signal, copy) };
    session.reaper.unpark();
    let status = call();
    copies.conclude(signal, &copy, status == SUCCESS);
    status
}

/// The record of a copy that the calling thread is submitting now, without its signals.
fn describe(runtime: &Runtime, transfer: &Transfer) -> MemoryCopy {
    // The counter is relaxed and pairs with nothing: it only has to give each copy a different id.
    static NEXT_ID: AtomicU64 = AtomicU64::new(1);
    let owner = |(address, named)| memory::owner(runtime, address, named);
    let (source, destination) = (owner(transfer.from), owner(transfer.to));
    let node = |agent: Option<&Agent>| agent.map_or(0, |agent| agent.about.logical_node);
    let origin = stacks::origin();
    make!(MemoryCopy {
        id: NEXT_ID.fetch_add(1, Relaxed),
        direction: match source
            .map(Agent::is_gpu)
            .zip(destination.map(Agent::is_gpu))
        {
            Some((false, false)) => Direction::HostToHost,
            Some((false, true)) => Direction::HostToDevice,
            Some((true, false)) => Direction::DeviceToHost,
            Some((true, true)) => Direction::DeviceToDevice,
            None => Direction::Unknown,
        },
        bytes: transfer.bytes,
        source: node(source),
        destination: node(destination),
        stream: origin.stream,
        thread: origin.thread,
        correlation: origin.correlation,
        range: origin.range,
        stack: graphs::stack_of_copy(&origin),
        submit_ns: now_ns(),
    })
}
