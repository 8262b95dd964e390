//! Hooks on each way of taking, giving back and asking about a GPU's memory.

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

/// What the program holds of the GPUs' memory.
#[derive(Default)]
pub(super) struct Memory {
    pools: OnceLock<Vec<MemoryPool>>,
    /// By address.
    held: Mutex<HashMap<usize, Allocation>>,
    handles: Mutex<virtual_memory::Handles>,
}

impl Memory {
    fn hold(&self, address: *mut c_void, allocation: Allocation) {
        let mut held = self.held.lock().unpoison();
        held.insert(address.addr(), allocation);
    }

    /// Tells the interceptors of what is freed as the runtime shuts down.
    pub(super) fn clear(&self, stack: &Stack) {
        let held = std::mem::take(&mut *self.held.lock().unpoison());
        let handles = std::mem::take(&mut *self.handles.lock().unpoison());
        for allocation in held.into_values().chain(handles.into_allocations()) {
            freed(stack, &allocation);
        }
    }
}

/// `None` for host memory and LDS, and in a forked child.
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

/// Asks the interceptors, has the runtime `make` the allocation, and lets `keep` note it.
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
    let mut agreed = 0;
    session.stack.each(|installed| {
        if !allocation.refused {
            installed.on_allocating(&mut allocation);
            agreed += usize::from(!allocation.refused);
        }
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
        let mut those = 0..agreed;
        session.stack.each(|installed| {
            if those.next().is_some() {
                installed.on_freed(&allocation);
            }
        });
    }
    status
}

/// The record goes before the memory does, since another thread may get the address at once.
fn free(address: *mut c_void, release: impl FnOnce() -> hsa_status_t) -> hsa_status_t {
    let record = Session::current().and_then(|session| {
        let allocation = session
            .memory
            .held
            .lock()
            .unpoison()
            .remove(&address.addr());
        Some((session, allocation?))
    });
    let status = release();
    match record {
        Some((session, allocation)) if status == SUCCESS => freed(session.stack, &allocation),
        Some((session, allocation)) => session.memory.hold(address, allocation),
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
    // SAFETY: the program's own call. `address` is read only after the runtime has written it.
    unsafe {
        let make = || next!(amd.hsa_amd_memory_pool_allocate_fn(pool, bytes, flags, address));
        allocate(pool.handle, bytes, make, |memory, allocation| {
            memory.hold(*address, allocation);
        })
    }
}

pub(crate) unsafe extern "C-unwind" fn region_allocate(
    region: hsa_region_t,
    bytes: usize,
    address: *mut *mut c_void,
) -> hsa_status_t {
    // SAFETY: as in `pool_allocate`.
    unsafe {
        let make = || next!(core.hsa_memory_allocate_fn(region, bytes, address));
        allocate(region.handle, bytes, make, |memory, allocation| {
            memory.hold(*address, allocation);
        })
    }
}

pub(crate) unsafe extern "C-unwind" fn pool_free(address: *mut c_void) -> hsa_status_t {
    // SAFETY: the program's own call.
    unsafe { free(address, || next!(amd.hsa_amd_memory_pool_free_fn(address))) }
}

pub(crate) unsafe extern "C-unwind" fn region_free(address: *mut c_void) -> hsa_status_t {
    // SAFETY: the program's own call.
    unsafe { free(address, || next!(core.hsa_memory_free_fn(address))) }
}
