//! Hooks on the program's questions about a GPU's total and free memory. They lower the runtime's
//! answers to what the interceptors allow.

use std::ffi::c_void;

use hsa_sys::{
    hsa_agent_info_t, hsa_agent_t, hsa_amd_agent_info_t as AmdInfo,
    hsa_amd_memory_pool_info_t as PoolInfo, hsa_amd_memory_pool_t, hsa_region_info_t as RegionInfo,
    hsa_region_t, hsa_status_t,
};

use crate::hooks::session::Session;
use crate::hsa::Gpu;
use crate::hsa::tables::{SUCCESS, next};
use crate::intercept::MemoryQuery;

/// Asks the interceptors how much total and free memory the program may be told that `gpu` has.
fn ask(session: &Session, gpu: Gpu) -> MemoryQuery {
    let mut query = MemoryQuery {
        gpu,
        total: u64::MAX,
        free: u64::MAX,
    };
    (session.stack).each(|interceptor| interceptor.on_memory_query(&mut query));
    query
}

/// Lowers the size at `value` to `most`, if it is larger.
///
/// # Safety
/// The runtime has just written a 64-bit size at `value`.
unsafe fn lower(value: *mut c_void, most: u64) {
    let value = value.cast::<u64>();
    // SAFETY: the caller promises that the runtime has just written 64 bits at `value`, so we can
    // read and write them too. They need not be aligned.
    unsafe { value.write_unaligned(value.read_unaligned().min(most)) }
}

/// If `pool` is a GPU's memory, lowers the size at `value` to the total that the interceptors
/// allow.
///
/// # Safety
/// The runtime has just written a 64-bit size at `value`.
unsafe fn lower_size(pool: u64, value: *mut c_void) {
    if let Some(session) = Session::current()
        && let Some(pool) = super::pool(session, pool).filter(|pool| pool.agent.is_gpu())
    {
        // SAFETY: the caller promises that the runtime has just written a 64-bit size at `value`.
        unsafe { lower(value, ask(session, Gpu(pool.agent.clone())).total) }
    }
}

pub(crate) unsafe extern "C-unwind" fn pool_info(
    pool: hsa_amd_memory_pool_t,
    attribute: PoolInfo,
    value: *mut c_void,
) -> hsa_status_t {
    const SIZES: [PoolInfo; 2] = [
        PoolInfo::HSA_AMD_MEMORY_POOL_INFO_SIZE,
        PoolInfo::HSA_AMD_MEMORY_POOL_INFO_ALLOC_MAX_SIZE,
    ];
    // SAFETY: this passes the program's call on unchanged. We touch `value` only after a successful
    // call for an attribute that is a 64-bit size.
    unsafe {
        let status = next!(amd.hsa_amd_memory_pool_get_info_fn(pool, attribute, value));
        if status == SUCCESS && SIZES.contains(&attribute) {
            lower_size(pool.handle, value);
        }
        status
    }
}

pub(crate) unsafe extern "C-unwind" fn region_info(
    region: hsa_region_t,
    attribute: RegionInfo,
    value: *mut c_void,
) -> hsa_status_t {
    const SIZES: [RegionInfo; 2] = [
        RegionInfo::HSA_REGION_INFO_SIZE,
        RegionInfo::HSA_REGION_INFO_ALLOC_MAX_SIZE,
    ];
    // SAFETY: this passes the program's call on unchanged. We touch `value` only after a successful
    // call for an attribute that is a 64-bit size.
    unsafe {
        let status = next!(core.hsa_region_get_info_fn(region, attribute, value));
        if status == SUCCESS && SIZES.contains(&attribute) {
            lower_size(region.handle, value);
        }
        status
    }
}

pub(crate) unsafe extern "C-unwind" fn agent_info(
    agent: hsa_agent_t,
    attribute: hsa_agent_info_t,
    value: *mut c_void,
) -> hsa_status_t {
    // SAFETY: this passes the program's call on unchanged. We touch `value` only after a successful
    // call for an attribute that is a 64-bit size.
    unsafe {
        let status = next!(core.hsa_agent_get_info_fn(agent, attribute, value));
        if status == SUCCESS
            && attribute.0 == AmdInfo::HSA_AMD_AGENT_INFO_MEMORY_AVAIL.0
            && let Some(session) = Session::current()
            && let Some(gpu) = session.runtime.gpu(agent.handle)
        {
            let query = ask(session, gpu);
            lower(value, query.free.min(query.total));
        }
        status
    }
}
