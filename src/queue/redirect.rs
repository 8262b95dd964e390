//! Hooks that apply to the real queue what the application asks of its proxy.

use std::ffi::{c_int, c_void};

use hsa_sys::{
    hsa_amd_queue_priority_t, hsa_queue_info_attribute_t as Attribute, hsa_queue_t, hsa_status_t,
};

use super::proxy;
use crate::runtime::tables::{SUCCESS, next};

/// # Safety
/// The application is using `queue`, and so not destroying it.
pub(crate) unsafe fn real(queue: *const hsa_queue_t) -> *mut hsa_queue_t {
    // SAFETY: the caller's promise.
    unsafe { proxy::behind(queue) }.map_or(queue.cast_mut(), |proxy| proxy.real)
}

pub(crate) unsafe extern "C-unwind" fn inactivate(queue: *mut hsa_queue_t) -> hsa_status_t {
    // SAFETY: the application's own call, on the real queue.
    unsafe { next!(core.hsa_queue_inactivate_fn(real(queue))) }
}

pub(crate) unsafe extern "C-unwind" fn set_priority(
    queue: *mut hsa_queue_t,
    priority: hsa_amd_queue_priority_t,
) -> hsa_status_t {
    // SAFETY: the application's own call, on the real queue.
    unsafe { next!(amd.hsa_amd_queue_set_priority_fn(real(queue), priority)) }
}

pub(crate) unsafe extern "C-unwind" fn cu_set_mask(
    queue: *const hsa_queue_t,
    bits: u32,
    mask: *const u32,
) -> hsa_status_t {
    // SAFETY: the application's own call, on the real queue.
    unsafe { next!(amd.hsa_amd_queue_cu_set_mask_fn(real(queue), bits, mask)) }
}

pub(crate) unsafe extern "C-unwind" fn cu_get_mask(
    queue: *const hsa_queue_t,
    bits: u32,
    mask: *mut u32,
) -> hsa_status_t {
    // SAFETY: the application's own call, on the real queue.
    unsafe { next!(amd.hsa_amd_queue_cu_get_mask_fn(real(queue), bits, mask)) }
}

pub(crate) unsafe extern "C-unwind" fn signal_semaphore(
    queue: *mut hsa_queue_t,
    semaphore: u64,
    value: u64,
) -> hsa_status_t {
    // SAFETY: the application's own call, on the real queue.
    unsafe {
        next!(newer.hsa_amd_queue_signal_external_semaphore_fn(real(queue), semaphore, value))
    }
}

pub(crate) unsafe extern "C-unwind" fn wait_semaphore(
    queue: *mut hsa_queue_t,
    semaphore: u64,
    value: u64,
) -> hsa_status_t {
    // SAFETY: the application's own call, on the real queue.
    unsafe { next!(newer.hsa_amd_queue_wait_external_semaphore_fn(real(queue), semaphore, value)) }
}

/// Whether HIP would write the real doorbell, whose address is its id, and so hang behind a proxy.
/// If it is refused the id, it rings through the runtime.
fn hip_rings_directly() -> bool {
    std::env::var_os("DEBUG_CLR_DIRECT_DOORBELL").is_some_and(|value| value != "0")
}

/// Whether the real queue's answer is the own ring's too. The rest lead to the real queue's indices,
/// or to memory that goes by its slots, or are unknown.
fn holds_for_the_proxy(attribute: Attribute) -> bool {
    // The agent, doorbell, use count and hardware id; then the properties, faults and engine.
    matches!(attribute.0, 0..=3 | 9..=14)
}

pub(crate) unsafe extern "C-unwind" fn get_info(
    queue: *mut hsa_queue_t,
    attribute: Attribute,
    value: *mut c_void,
) -> hsa_status_t {
    // SAFETY: the application's own call, on the real queue.
    unsafe {
        let real = real(queue);
        let bypass = attribute == Attribute::HSA_AMD_QUEUE_INFO_DOORBELL_ID
            && proxy::behind(queue).is_some()
            && hip_rings_directly();
        if bypass || real != queue && !holds_for_the_proxy(attribute) {
            return hsa_status_t::HSA_STATUS_ERROR_INVALID_ARGUMENT;
        }
        next!(amd.hsa_amd_queue_get_info_fn(real, attribute, value))
    }
}

/// Newer HIP picks a stream's queue by its depth, which it takes from this. A blocked queue must not
/// look empty. The acquiring form, with which programs wait for room, is left alone.
pub(crate) unsafe extern "C-unwind" fn load_read_index_relaxed(queue: *const hsa_queue_t) -> u64 {
    // SAFETY: the application's own call.
    unsafe {
        match proxy::behind(queue).and_then(|proxy| proxy.own_ring()) {
            Some(ring) => ring.gpus_read_index(),
            None => next!(core.hsa_queue_load_read_index_relaxed_fn(queue)),
        }
    }
}

/// Profiling stays on for a proxy's real queue, whatever the application asks.
pub(crate) unsafe extern "C-unwind" fn set_profiler_enabled(
    queue: *mut hsa_queue_t,
    on: c_int,
) -> hsa_status_t {
    // SAFETY: the application's own call.
    unsafe {
        match proxy::behind(queue) {
            Some(_) => SUCCESS,
            None => next!(amd.hsa_amd_profiling_set_profiler_enabled_fn(queue, on)),
        }
    }
}
