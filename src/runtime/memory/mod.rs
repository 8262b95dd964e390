//! Hooks on each way of taking, giving back and asking about a GPU's memory.

pub(crate) mod queries;
pub(crate) mod virtual_memory;

use std::collections::HashMap;
use std::ffi::c_void;
use std::sync::{Mutex, OnceLock};

use hsa_sys::{
    hsa_amd_memory_pool_info_t as PoolInfo, hsa_amd_memory_pool_t, hsa_amd_segment_t, hsa_region_t,
    hsa_status_t,
};

use super::agents::collect;
use super::session::Session;
use super::tables::{SUCCESS, next};
use crate::sync::Unpoison;
use crate::{Allocation, Gpu};

/// What the application holds of the GPUs' memory.
#[derive(Default)]
pub(crate) struct Memory {
    pools: OnceLock<Vec<Pool>>,
    /// By address.
    held: Mutex<HashMap<usize, Allocation>>,
    handles: Mutex<virtual_memory::Handles>,
}

/// A pool of device memory. The runtime's region for the same memory has the same handle.
struct Pool {
    handle: u64,
    gpu: Gpu,
    granule: u64,
}

impl Memory {
    fn hold(&self, address: *mut c_void, allocation: Allocation) {
        let mut held = self.held.lock().unpoison();
        held.insert(address.addr(), allocation);
    }

    /// Tells the interceptors of what is freed as the runtime shuts down.
    pub(crate) fn clear(&self, session: &Session) {
        let held = std::mem::take(&mut *self.held.lock().unpoison());
        let handles = std::mem::take(&mut *self.handles.lock().unpoison());
        for allocation in held.into_values().chain(handles.into_allocations()) {
            freed(session, &allocation);
        }
    }
}

fn pools_of(gpu: Gpu) -> impl Iterator<Item = Pool> {
    let mut pools = Vec::<hsa_amd_memory_pool_t>::new();
    // SAFETY: `collect` gets the vector that it expects.
    unsafe {
        next!(amd.hsa_amd_agent_iterate_memory_pools_fn(
            gpu.agent(),
            Some(collect),
            (&raw mut pools).cast()
        ))
    };
    pools.into_iter().filter_map(move |pool| {
        let (mut segment, mut granule) = (u32::MAX, 0usize);
        // SAFETY: each attribute has the type of its variable.
        unsafe {
            let ask = |what, to| next!(amd.hsa_amd_memory_pool_get_info_fn(pool, what, to));
            ask(
                PoolInfo::HSA_AMD_MEMORY_POOL_INFO_SEGMENT,
                (&raw mut segment).cast(),
            );
            ask(
                PoolInfo::HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE,
                (&raw mut granule).cast(),
            );
        }
        (segment == hsa_amd_segment_t::HSA_AMD_SEGMENT_GLOBAL.0).then(|| Pool {
            handle: pool.handle,
            gpu: gpu.clone(),
            granule: granule.max(1) as u64,
        })
    })
}

/// `None` for host memory and LDS, and in a forked child.
fn device_pool(handle: u64) -> Option<(&'static Session, &'static Pool)> {
    let session = Session::current()?;
    let pools = session.memory.pools.get_or_init(|| {
        let gpus = session.agents.iter().filter_map(|a| session.gpu(a.handle));
        gpus.flat_map(pools_of).collect()
    });
    Some((session, pools.iter().find(|pool| pool.handle == handle)?))
}

fn freed(session: &Session, allocation: &Allocation) {
    session.stack.each(|member| member.on_freed(allocation));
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
    session.stack.each(|member| {
        if !allocation.refused {
            member.on_allocating(&mut allocation);
            agreed += usize::from(!allocation.refused);
        }
    });
    let status = if allocation.refused {
        hsa_status_t::HSA_STATUS_ERROR_OUT_OF_RESOURCES
    } else {
        make()
    };
    if status == SUCCESS {
        (session.stack).each(|member| member.on_allocated(&allocation));
        keep(&session.memory, allocation);
    } else {
        let mut those = 0..agreed;
        session.stack.each(|member| {
            if those.next().is_some() {
                member.on_freed(&allocation);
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
        Some((session, allocation)) if status == SUCCESS => freed(session, &allocation),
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
    // SAFETY: the application's own call. `address` is read only after the runtime has written it.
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
    // SAFETY: the application's own call.
    unsafe { free(address, || next!(amd.hsa_amd_memory_pool_free_fn(address))) }
}

pub(crate) unsafe extern "C-unwind" fn region_free(address: *mut c_void) -> hsa_status_t {
    // SAFETY: the application's own call.
    unsafe { free(address, || next!(core.hsa_memory_free_fn(address))) }
}
