//! Hooks on each way of allocating, freeing and asking about a GPU's memory.

pub(crate) mod queries;
pub(crate) mod virtual_memory;

use std::collections::HashMap;
use std::ffi::c_void;
use std::sync::{Mutex, OnceLock};

use hsa_sys::{hsa_amd_memory_pool_t, hsa_region_t, hsa_status_t};

use super::session::Session;
use crate::hsa::memory::{MemoryPool, pools_of};
use crate::hsa::tables::{SUCCESS, next};
use crate::intercept::{Allocation, Stack};
use crate::os::Unpoison;

/// The GPU memory that the program has allocated in this session.
#[derive(Default)]
pub(super) struct Memory {
    /// The pools of device memory of all the GPUs. They are listed when first needed.
    pools: OnceLock<Vec<MemoryPool>>,
    /// The allocations from pools and regions that have not been freed, by their addresses.
    allocations: Mutex<HashMap<usize, Allocation>>,
    /// The allocations that were made as virtual memory, which are known by handles.
    handles: Mutex<virtual_memory::Handles>,
}

impl Memory {
    fn remember(&self, address: *mut c_void, allocation: Allocation) {
        let mut allocations = self.allocations.lock().unpoison();
        allocations.insert(address.addr(), allocation);
    }

    /// Tells the interceptors that every remaining allocation is freed, as the runtime shuts down.
    pub(super) fn clear(&self, stack: &Stack) {
        let allocations = std::mem::take(&mut *self.allocations.lock().unpoison());
        let handles = std::mem::take(&mut *self.handles.lock().unpoison());
        for allocation in allocations.into_values().chain(handles.into_allocations()) {
            freed(stack, &allocation);
        }
    }
}

/// The current session, and the pool of GPU memory with this `handle`. It is `None` if the handle
/// is of host memory or LDS, or if there is no session, as in a forked child.
fn device_pool(handle: u64) -> Option<(&'static Session, &'static MemoryPool)> {
    let session = Session::current()?;
    let pools = session
        .memory
        .pools
        .get_or_init(|| session.runtime.gpus().flat_map(pools_of).collect());
    Some((session, pools.iter().find(|pool| pool.handle == handle)?))
}

fn freed(stack: &Stack, allocation: &Allocation) {
    stack.each(|interceptor| interceptor.on_freed(allocation));
}

/// Handles a request for `bytes` from a pool. The interceptors are asked first, and any of them may
/// refuse. If none does, `make` has the runtime allocate, and `keep` stores the allocation so that
/// it can be found when it is freed.
fn allocate(
    pool: u64,
    bytes: usize,
    make: impl FnOnce() -> hsa_status_t,
    keep: impl FnOnce(&Memory, Allocation),
) -> hsa_status_t {
    let Some((session, pool)) = device_pool(pool) else {
        return make();
    };
    let rounded = (bytes as u64).checked_next_multiple_of(pool.granule);
    let mut allocation = Allocation {
        gpu: pool.gpu.clone(),
        bytes: rounded.unwrap_or(u64::MAX),
        refused: false,
    };
    let stack = &session.stack.0;
    let refused_by = stack.iter().position(|installed| {
        installed.call(|interceptor| interceptor.on_allocating(&mut allocation));
        allocation.refused
    });
    let status = if allocation.refused {
        hsa_status_t::HSA_STATUS_ERROR_OUT_OF_RESOURCES
    } else {
        make()
    };
    if status == SUCCESS {
        (session.stack).each(|interceptor| interceptor.on_allocated(&allocation));
        keep(&session.memory, allocation);
    } else {
        // The interceptors that agreed may have counted the allocation already, so they are told
        // that it is freed. They are the ones ahead of any that refused.
        for installed in &stack[..refused_by.unwrap_or(stack.len())] {
            installed.call(|interceptor| interceptor.on_freed(&allocation));
        }
    }
    status
}

/// Frees the memory at `address` by calling `release`, and tells the interceptors if that worked.
///
/// We forget the allocation before the runtime frees it, because another thread may be given the
/// same address at once. If the runtime refuses, we remember it again.
fn free(address: *mut c_void, release: impl FnOnce() -> hsa_status_t) -> hsa_status_t {
    let known = Session::current().and_then(|session| {
        let allocation = session
            .memory
            .allocations
            .lock()
            .unpoison()
            .remove(&address.addr());
        Some((session, allocation?))
    });
    let status = release();
    match known {
        Some((session, allocation)) if status == SUCCESS => freed(session.stack, &allocation),
        Some((session, allocation)) => session.memory.remember(address, allocation),
        None => {}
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
        allocate(pool.handle, bytes, make, |memory, allocation| {
            memory.remember(*address, allocation);
        })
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
        allocate(region.handle, bytes, make, |memory, allocation| {
            memory.remember(*address, allocation);
        })
    }
}

pub(crate) unsafe extern "C-unwind" fn pool_free(address: *mut c_void) -> hsa_status_t {
    // SAFETY: this passes the program's call on unchanged.
    unsafe { free(address, || next!(amd.hsa_amd_memory_pool_free_fn(address))) }
}

pub(crate) unsafe extern "C-unwind" fn region_free(address: *mut c_void) -> hsa_status_t {
    // SAFETY: this passes the program's call on unchanged.
    unsafe { free(address, || next!(core.hsa_memory_free_fn(address))) }
}
