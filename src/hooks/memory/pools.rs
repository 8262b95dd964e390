//! Hooks on allocating from the runtime's pools and regions, and on freeing that memory.

use std::ffi::c_void;

use aqltap_trace::model::{BufferKind, MemoryAction};
use hsa_sys::{hsa_amd_memory_pool_t, hsa_region_t, hsa_status_t};

use super::{HAS_FAILED, failure, free, pool, tell_of_frees};
use crate::hooks::session::Session;
use crate::hsa::Gpu;
use crate::hsa::buffers::{self, Entry, Family, MemoryCall};
use crate::hsa::tables::{SUCCESS, next};
use crate::intercept::Allocation;

/// Handles a request for `bytes` from a pool. If that is a GPU's, the interceptors are asked first, and
/// any of them may refuse. If none does, `make` has the runtime allocate, and `made` then gives the
/// address or the handle.
pub(super) fn allocate(
    family: Family,
    (handle, bytes): (u64, usize),
    make: impl FnOnce() -> hsa_status_t,
    made: impl FnOnce() -> u64,
) -> hsa_status_t {
    let Some((session, pool)) = Session::current().and_then(|it| Some((it, pool(it, handle)?)))
    else {
        return make();
    };
    let kind = match family {
        Family::Handle => BufferKind::Handle,
        _ if pool.agent.is_gpu() => BufferKind::Device,
        _ => BufferKind::Host,
    };
    let (call, node) = (MemoryCall::starting(), pool.agent.about.logical_node);
    let counted = ((bytes as u64).checked_next_multiple_of(pool.granule)).unwrap_or(u64::MAX);
    let mut entry = Entry::new(&call, kind, bytes);
    (entry.buffer.agent, entry.counted) = (Some(node), counted);

    let mut allocation = Allocation::new(Gpu(pool.agent.clone()), counted);
    let asked = match session.memory.is_intercepted && pool.agent.is_gpu() {
        true => &session.stack.0[..],
        false => &[],
    };
    let refused_by = asked.iter().position(|installed| {
        installed.call(|interceptor| interceptor.on_allocating(&mut allocation));
        allocation.refused
    });
    let (status, failed) = match refused_by {
        Some(_) => (
            hsa_status_t::HSA_STATUS_ERROR_OUT_OF_RESOURCES,
            Some(MemoryAction::Refused),
        ),
        None => {
            let status = make();
            (status, failure(status))
        }
    };

    if failed.is_some() {
        HAS_FAILED.set(true);
    }
    let id = (status == SUCCESS).then(made);
    let stale = buffers::with(|ledger| {
        if allocation.is_reserved {
            ledger.accounts.release(node, counted);
        }
        let Some(id) = id else {
            ledger.fail(failed?, entry, &call);
            return None;
        };
        // A buffer that still has this name was freed past our hooks, as by a tool below us.
        let stale = ledger.find((family, id)).map(|(key, _)| key);
        let stale = stale.and_then(|key| ledger.drop_buffer(key));
        entry.buffer.address = id;
        ledger.add((family, id), entry, &call);
        stale
    });
    tell_of_frees(session, stale.flatten());
    // After a failure, the interceptors that agreed may have counted the allocation already, so they
    // are told that it is freed. They are the ones ahead of any that refused.
    for installed in &asked[..refused_by.unwrap_or(asked.len())] {
        installed.call(|interceptor| match status {
            SUCCESS => interceptor.on_allocated(&allocation),
            _ => interceptor.on_freed(&allocation),
        });
    }
    status
}

pub(crate) unsafe extern "C-unwind" fn pool_allocate(
    pool: hsa_amd_memory_pool_t,
    bytes: usize,
    flags: u32,
    address: *mut *mut c_void,
) -> hsa_status_t {
    // SAFETY: this passes the program's call on unchanged, and reads `address` only after the
    // runtime has written it.
    unsafe {
        let make = || next!(amd.hsa_amd_memory_pool_allocate_fn(pool, bytes, flags, address));
        allocate(Family::Pool, (pool.handle, bytes), make, || *address as u64)
    }
}

pub(crate) unsafe extern "C-unwind" fn region_allocate(
    region: hsa_region_t,
    bytes: usize,
    address: *mut *mut c_void,
) -> hsa_status_t {
    // SAFETY: this passes the program's call on unchanged, and reads `address` only after the
    // runtime has written it.
    unsafe {
        let make = || next!(core.hsa_memory_allocate_fn(region, bytes, address));
        allocate(Family::Pool, (region.handle, bytes), make, || {
            *address as u64
        })
    }
}

pub(crate) unsafe extern "C-unwind" fn pool_free(address: *mut c_void) -> hsa_status_t {
    // SAFETY: this passes the program's call on unchanged.
    let release = || unsafe { next!(amd.hsa_amd_memory_pool_free_fn(address)) };
    free((Family::Pool, address as u64), release)
}

pub(crate) unsafe extern "C-unwind" fn region_free(address: *mut c_void) -> hsa_status_t {
    // SAFETY: this passes the program's call on unchanged.
    let release = || unsafe { next!(core.hsa_memory_free_fn(address)) };
    free((Family::Pool, address as u64), release)
}
