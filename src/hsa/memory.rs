//! The runtime's regions and pools of memory.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use hsa_sys::{
    hsa_agent_t, hsa_amd_memory_pool_info_t as PoolInfo, hsa_amd_memory_pool_t,
    hsa_amd_pointer_info_t, hsa_amd_pointer_type_t as PointerType, hsa_amd_segment_t,
    hsa_region_global_flag_t as RegionFlag, hsa_region_info_t as RegionInfo, hsa_region_segment_t,
    hsa_region_t,
};

use super::agents::Agent;
use super::tables::{SUCCESS, collect, next};
use super::{Gpu, Runtime};

/// Finds the region of host memory that `gpu` reads and writes coherently. The runtime keeps the
/// rings of queues in that kind of memory.
pub(crate) fn ring_region(gpu: &Gpu) -> Option<hsa_region_t> {
    let mut regions = Vec::<hsa_region_t>::new();
    // SAFETY: the runtime passes each region to `collect` with our pointer, which is to a vector of
    // regions that outlives the call.
    unsafe {
        next!(core.hsa_agent_iterate_regions_fn(
            gpu.agent(),
            Some(collect),
            (&raw mut regions).cast()
        ))
    };
    let ask = |region, attribute| {
        let mut value = 0u32;
        // SAFETY: we ask only for a region's segment and its flags. The runtime writes each as 32
        // bits, which is the size of `value`.
        unsafe { next!(core.hsa_region_get_info_fn(region, attribute, (&raw mut value).cast())) };
        value
    };
    // A GPU's own memory can be fine-grained too. Only host memory also has the flag for kernel
    // arguments, so asking for both flags picks host memory.
    let wanted = RegionFlag::HSA_REGION_GLOBAL_FLAG_FINE_GRAINED.0
        | RegionFlag::HSA_REGION_GLOBAL_FLAG_KERNARG.0;
    regions.into_iter().find(|&region| {
        ask(region, RegionInfo::HSA_REGION_INFO_SEGMENT)
            == hsa_region_segment_t::HSA_REGION_SEGMENT_GLOBAL.0
            && ask(region, RegionInfo::HSA_REGION_INFO_GLOBAL_FLAGS) & wanted == wanted
    })
}

/// A pool of a GPU's or a CPU's memory. The runtime's region for the same memory has the same handle.
pub(crate) struct MemoryPool {
    pub handle: u64,
    pub agent: Arc<Agent>,
    /// The pool rounds every allocation up to a multiple of this many bytes.
    pub granule: u64,
}

/// The pools from which a program can allocate this agent's memory.
pub(crate) fn pools_of(agent: &Arc<Agent>) -> impl Iterator<Item = MemoryPool> {
    let mut pools = Vec::<hsa_amd_memory_pool_t>::new();
    // SAFETY: the runtime passes each pool to `collect` with our pointer, which is to a vector of
    // pools that outlives the call.
    unsafe {
        next!(amd.hsa_amd_agent_iterate_memory_pools_fn(
            agent.as_hsa(),
            Some(collect),
            (&raw mut pools).cast()
        ))
    };
    pools.into_iter().filter_map(move |pool| {
        let (mut segment, mut granule) = (u32::MAX, 0usize);
        // SAFETY: the runtime writes a pool's segment as 32 bits and its granule as a `size_t`,
        // which are the sizes of the two variables.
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
        (segment == hsa_amd_segment_t::HSA_AMD_SEGMENT_GLOBAL.0).then(|| MemoryPool {
            handle: pool.handle,
            agent: agent.clone(),
            granule: granule.max(1) as u64,
        })
    })
}

/// What the runtime knows of the memory at `address`, unless it refuses to say.
pub(super) fn pointer_info(address: *const c_void) -> Option<hsa_amd_pointer_info_t> {
    let mut info = hsa_amd_pointer_info_t {
        size: size_of::<hsa_amd_pointer_info_t>() as u32,
        ..Default::default()
    };
    let (no_count, no_agents) = (ptr::null_mut(), ptr::null_mut());
    // SAFETY: the runtime writes no more of `info` than the size that we have put in it. It only
    // looks `address` up, and does not read the memory there.
    let status = unsafe {
        next!(amd.hsa_amd_pointer_info_fn(address, &mut info, None, no_count, no_agents))
    };
    (status == SUCCESS).then_some(info)
}

/// Finds the agent that owns the memory at `address`, which is one end of a copy.
///
/// `named` is the agent that the program gave for that end. Programs often give the GPU for both
/// ends, so it is used only if the runtime does not know the owner.
pub(crate) fn owner(
    runtime: &Runtime,
    address: *const c_void,
    named: hsa_agent_t,
) -> Option<&Agent> {
    let agents = || runtime.agents.iter().map(|agent| &**agent);
    let find = |wanted: hsa_agent_t| agents().find(|agent| agent.handle == wanted.handle);
    let is_cpu = |agent: &&Agent| !agent.is_gpu();
    match pointer_info(address).map(|info| (info.type_, info.agentOwner)) {
        // Locked memory is host memory that the program has pinned, so a CPU owns it.
        Some((PointerType::HSA_EXT_POINTER_TYPE_LOCKED, _)) => {
            find(named).filter(is_cpu).or_else(|| agents().find(is_cpu))
        }
        Some((
            PointerType::HSA_EXT_POINTER_TYPE_HSA | PointerType::HSA_EXT_POINTER_TYPE_IPC,
            owner,
        )) => find(owner).or(find(named)),
        _ => find(named),
    }
}
