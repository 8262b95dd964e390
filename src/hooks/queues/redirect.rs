//! Hooks that apply to the real queue what the program asks of its proxy.

use std::ffi::{c_int, c_void};
use std::ops::RangeInclusive;
use std::slice;

use hsa_sys::{
    hsa_amd_queue_priority_t, hsa_queue_info_attribute_t as Attribute, hsa_queue_t, hsa_status_t,
};

use crate::hooks::session::{PROXIES, Session};
use crate::hsa::tables::{SUCCESS, next};
use crate::queue::Proxy;

/// A mask of compute units is an array of words, each of which has this many bits.
const MASK_WORD_BITS: u32 = u32::BITS;

/// The real queue behind `queue` if that is a proxy, and otherwise `queue` itself.
///
/// # Safety
/// No other thread destroys `queue` during this call.
pub(super) unsafe fn real(queue: *const hsa_queue_t) -> *mut hsa_queue_t {
    // SAFETY: the caller promises that the queue is not being destroyed, so its proxy stays alive.
    unsafe { PROXIES.get(queue) }.map_or(queue.cast_mut(), |proxy| proxy.real)
}

pub(crate) unsafe extern "C-unwind" fn inactivate(queue: *mut hsa_queue_t) -> hsa_status_t {
    // SAFETY: this passes the program's call on with the real queue in place of the proxy. The
    // program is using the queue, so it is not destroying it.
    unsafe { next!(core.hsa_queue_inactivate_fn(real(queue))) }
}

pub(crate) unsafe extern "C-unwind" fn set_priority(
    queue: *mut hsa_queue_t,
    priority: hsa_amd_queue_priority_t,
) -> hsa_status_t {
    // SAFETY: this passes the program's call on with the real queue in place of the proxy. The
    // program is using the queue, so it is not destroying it.
    unsafe {
        let status = next!(amd.hsa_amd_queue_set_priority_fn(real(queue), priority));
        if status == SUCCESS {
            note_priority(queue, priority);
        }
        status
    }
}

/// Notes the priority that the runtime has given `queue`, if that is a proxy.
///
/// # Safety
/// No other thread destroys `queue` during this call.
pub(super) unsafe fn note_priority(queue: *const hsa_queue_t, priority: hsa_amd_queue_priority_t) {
    // SAFETY: the caller promises that the queue is not being destroyed, so its proxy stays alive.
    if let Some(proxy) = unsafe { PROXIES.get(queue) } {
        proxy.control.note_priority(priority);
    }
}

/// If interceptors have restricted the queue's compute units, the program's mask is narrowed to
/// theirs. The program gets no status that it would not get without us.
pub(crate) unsafe extern "C-unwind" fn cu_set_mask(
    queue: *const hsa_queue_t,
    bits: u32,
    mask: *const u32,
) -> hsa_status_t {
    let is_well_formed = bits.is_multiple_of(MASK_WORD_BITS) && (bits == 0 || !mask.is_null());
    let masks = Session::current().and_then(|session| session.proxies.cu_masks.as_ref());
    // SAFETY: this makes the program's call on the real queue, with its own mask or with one that
    // lives through the call. We read its mask only if the runtime would, and no further.
    unsafe {
        let real = real(queue);
        let narrowed = masks.filter(|_| is_well_formed).and_then(|masks| {
            let theirs =
                (bits > 0).then(|| slice::from_raw_parts(mask, (bits / MASK_WORD_BITS) as usize));
            masks.narrow(real, theirs.unwrap_or_default())
        });
        let narrowed = narrowed
            .as_ref()
            .map(|mask| (MASK_WORD_BITS * mask.len() as u32, mask.as_ptr()));
        let (bits, mask) = narrowed.unwrap_or((bits, mask));
        next!(amd.hsa_amd_queue_cu_set_mask_fn(real, bits, mask))
    }
}

pub(crate) unsafe extern "C-unwind" fn cu_get_mask(
    queue: *const hsa_queue_t,
    bits: u32,
    mask: *mut u32,
) -> hsa_status_t {
    // SAFETY: this passes the program's call on with the real queue in place of the proxy. The
    // program is using the queue, so it is not destroying it.
    unsafe { next!(amd.hsa_amd_queue_cu_get_mask_fn(real(queue), bits, mask)) }
}

pub(crate) unsafe extern "C-unwind" fn signal_semaphore(
    queue: *mut hsa_queue_t,
    semaphore: u64,
    value: u64,
) -> hsa_status_t {
    // SAFETY: this passes the program's call on with the real queue in place of the proxy. The
    // program is using the queue, so it is not destroying it.
    unsafe {
        next!(newer.hsa_amd_queue_signal_external_semaphore_fn(real(queue), semaphore, value))
    }
}

pub(crate) unsafe extern "C-unwind" fn wait_semaphore(
    queue: *mut hsa_queue_t,
    semaphore: u64,
    value: u64,
) -> hsa_status_t {
    // SAFETY: this passes the program's call on with the real queue in place of the proxy. The
    // program is using the queue, so it is not destroying it.
    unsafe { next!(newer.hsa_amd_queue_wait_external_semaphore_fn(real(queue), semaphore, value)) }
}

/// Whether HIP has been told to ring doorbells by writing to them directly.
///
/// HIP would get the doorbell's address by asking for the queue's doorbell id. If we refuse to give
/// that, HIP rings through the runtime as usual. An own ring then hears it at once and not at the
/// next poll, and the runtime's intercept queue would not hear a plain store at all.
fn hip_rings_directly() -> bool {
    std::env::var_os("DEBUG_CLR_DIRECT_DOORBELL").is_some_and(|value| value != "0")
}

/// Whether the real queue's value of `attribute` is also true of our own ring in front of it.
///
/// The other attributes lead to the real queue's indices, or to memory that is laid out by its
/// packets, or are unknown to us. A program that used them would get wrong results.
fn holds_for_the_proxy(attribute: Attribute) -> bool {
    /// The attributes from the queue's agent to its hardware id, with its doorbell and use count.
    const IDENTITY: RangeInclusive<u32> = 0..=3;
    /// The attributes for the queue's properties, its faults and its engine.
    const PROPERTIES: RangeInclusive<u32> = 9..=14;
    IDENTITY.contains(&attribute.0) || PROPERTIES.contains(&attribute.0)
}

pub(crate) unsafe extern "C-unwind" fn get_info(
    queue: *mut hsa_queue_t,
    attribute: Attribute,
    value: *mut c_void,
) -> hsa_status_t {
    // SAFETY: this passes the program's call on with the real queue in place of the proxy. The
    // program is using the queue, so it is not destroying it. We write a doorbell's address only
    // where the runtime has just written one.
    unsafe {
        let (real, proxy) = (real(queue), PROXIES.get(queue));
        let wants_doorbell = attribute == Attribute::HSA_AMD_QUEUE_INFO_DOORBELL_ID;
        let bypass = wants_doorbell && proxy.is_some() && hip_rings_directly();
        if bypass || real != queue && !holds_for_the_proxy(attribute) {
            return hsa_status_t::HSA_STATUS_ERROR_INVALID_ARGUMENT;
        }
        let status = next!(amd.hsa_amd_queue_get_info_fn(real, attribute, value));
        let own_doorbell = proxy.and_then(Proxy::doorbell_address);
        if let Some(address) = own_doorbell.filter(|_| wants_doorbell && status == SUCCESS) {
            value.cast::<u64>().write_unaligned(address);
        }
        status
    }
}

/// Defines the hooks that report how far the GPU has read. The index in an own ring's memory, which
/// the runtime would report, may be behind.
macro_rules! read_index_hooks {
    ($($hook:ident $entry:ident,)+) => {$(
        pub(crate) unsafe extern "C-unwind" fn $hook(queue: *const hsa_queue_t) -> u64 {
            // SAFETY: the program is using the queue, so it is not destroying the proxy. If we pass
            // its call on, we do so unchanged.
            unsafe {
                match PROXIES.get(queue).and_then(Proxy::read_index) {
                    Some(index) => index,
                    None => next!(core.$entry(queue)),
                }
            }
        }
    )+};
}

read_index_hooks! {
    load_read_index_relaxed hsa_queue_load_read_index_relaxed_fn,
    load_read_index_scacquire hsa_queue_load_read_index_scacquire_fn,
}

/// Ignores the program's request to switch profiling on or off for a proxy. The GPU stamps signals
/// only while profiling is on, so it must stay on for the real queue.
pub(crate) unsafe extern "C-unwind" fn set_profiler_enabled(
    queue: *mut hsa_queue_t,
    on: c_int,
) -> hsa_status_t {
    // SAFETY: the program is using the queue, so it is not destroying the proxy. If we pass its
    // call on, we do so unchanged.
    unsafe {
        match PROXIES.get(queue) {
            Some(_) => SUCCESS,
            None => next!(amd.hsa_amd_profiling_set_profiler_enabled_fn(queue, on)),
        }
    }
}
