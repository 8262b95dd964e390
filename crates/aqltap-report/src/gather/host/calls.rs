//! Sorts the functions of HIP and HSA by how they can leave a GPU idle.

/// What a function does, as far as that matters to the GPU's idle time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CallKind {
    /// It waits for the GPU.
    Wait,
    /// It asks whether the GPU is done. Asking again and again is a way to wait.
    Ask,
    /// It copies memory.
    Copy,
    /// It allocates, frees or pins memory.
    Allocate,
    /// It loads or unloads code.
    Load,
    /// It launches a graph.
    LaunchGraph,
    #[default]
    Other,
}

/// How the names of each kind's functions begin.
const BEGINNINGS: [(CallKind, &str); 6] = [
    (
        CallKind::Wait,
        "hipDeviceSynchronize hipStreamSynchronize hipEventSynchronize hipCtxSynchronize \
         hsa_signal_wait hsa_signal_group_wait hsa_amd_signal_wait",
    ),
    (CallKind::Ask, "hipStreamQuery hipEventQuery"),
    (
        CallKind::Copy,
        "hipMemcpy hipDrvMemcpy hsa_memory_copy hsa_amd_memory_async_copy",
    ),
    (
        CallKind::Allocate,
        "hipMalloc hipExtMalloc hipMemAlloc hipHostMalloc hipHostAlloc hipFree hipHostFree \
         hipHostRegister hipHostUnregister hipMemCreate hipMemMap hipMemUnmap hipMemRelease \
         hsa_memory_allocate hsa_memory_free hsa_amd_memory_pool_allocate hsa_amd_memory_pool_free \
         hsa_amd_memory_lock hsa_amd_memory_unlock hsa_amd_vmem_handle hsa_amd_vmem_map \
         hsa_amd_vmem_unmap",
    ),
    (
        CallKind::Load,
        "hipModuleLoad hipModuleUnload hipLibraryLoad hsa_executable_create hsa_executable_load \
         hsa_executable_freeze hsa_executable_destroy hsa_code_object_reader",
    ),
    (CallKind::LaunchGraph, "hipGraphLaunch"),
];

impl CallKind {
    pub fn of(function: &str) -> Self {
        let fits = |list: &str| list.split(' ').any(|start| function.starts_with(start));
        let found = BEGINNINGS.iter().find(|(_, list)| fits(list));
        found.map_or(Self::Other, |&(kind, _)| kind)
    }

    /// Whether a call of this kind says more about where the time went than the call of kind
    /// `outer` that made it. HIP loads a kernel's code inside its first launch, for example.
    pub fn explains(self, outer: Self) -> bool {
        matches!(self, Self::Load | Self::Allocate)
            && matches!(outer, Self::Other | Self::LaunchGraph)
    }
}
