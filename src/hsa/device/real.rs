//! The [`Device`] of a real run.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::{fmt, io, mem, ptr};

use hsa_sys::{
    hsa_amd_memory_pool_global_flag_s as PoolFlag, hsa_amd_memory_pool_info_t as PoolInfo,
    hsa_amd_memory_pool_t,
};

use super::blocks::Blocks;
use super::transfer::Transfer;
use super::{Buffer, Device, Purpose, attempt, code};
use crate::hsa::kernels::KernelMap;
use crate::hsa::memory::pools_of;
use crate::hsa::tables::next;
use crate::hsa::{CodeObject, Gpu, Runtime, buffers};
use crate::os::{Unpoison, foreign};
use crate::trace::warning_once;

/// The memory and the code that tools have from one run of the runtime.
pub(crate) struct RealDevice {
    runtime: &'static Runtime,
    kernels: &'static KernelMap,
    has_ledger: bool,
    blocks: Blocks,
    allocated: Mutex<HashSet<u64>>,
    loaded: Mutex<Vec<CodeObject>>,
}

impl fmt::Debug for RealDevice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("RealDevice")
    }
}

impl RealDevice {
    /// Makes the device, and gives it to each of the runtime's GPUs.
    pub(crate) fn attach(
        runtime: &'static Runtime,
        kernels: &'static KernelMap,
        has_ledger: bool,
    ) -> Arc<Self> {
        let device = Arc::new(Self {
            runtime,
            kernels,
            has_ledger,
            blocks: Blocks::default(),
            allocated: Mutex::default(),
            loaded: Mutex::default(),
        });
        (runtime.gpus()).for_each(|gpu| _ = gpu.0.device.set(device.clone()));
        device
    }

    /// Forgets the tools' code and frees their memory, as the runtime shuts down.
    pub(crate) fn clear(&self) {
        for code in mem::take(&mut *self.loaded.lock().unpoison()) {
            self.kernels.remove(&code);
        }
        // A launch that has not finished still has its block, and may be using any of the memory.
        if self.blocks.free_if_unused() {
            let allocated = self.allocated.lock().unpoison().clone();
            // SAFETY: no launch is left, and a tool can make no more.
            (allocated.into_iter()).for_each(|address| unsafe { self.free_data(address) });
        }
    }

    /// Runs `work`, and keeps the runtime from shutting down meanwhile.
    fn running<T>(&self, work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        let mut result = None;
        self.runtime.while_running(|| result = Some(work()));
        result.unwrap_or_else(|| Err(io::Error::other("the GPU's runtime is no longer running")))
    }

    fn transfer<'a>(&'a self, gpu: &'a Gpu) -> Transfer<'a> {
        Transfer {
            runtime: self.runtime,
            blocks: &self.blocks,
            gpu,
        }
    }

    fn allocate_data(&self, gpu: &Gpu, contents: &[u8]) -> io::Result<u64> {
        let is_coarse = |&pool: &hsa_amd_memory_pool_t| {
            let (what, mut flags) = (PoolInfo::HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, 0u32);
            let into = (&raw mut flags).cast();
            // SAFETY: the runtime writes a pool's flags as 32 bits.
            unsafe { next!(amd.hsa_amd_memory_pool_get_info_fn(pool, what, into)) };
            flags & PoolFlag::HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED.0 != 0
        };
        let handles = pools_of(&gpu.0).map(|pool| pool.handle);
        let pool = (handles.map(|handle| hsa_amd_memory_pool_t { handle }))
            .min_by_key(|pool| !is_coarse(pool))
            .ok_or_else(|| io::Error::other("the GPU has no memory of its own"))?;
        let (bytes, mut memory) = (contents.len(), ptr::null_mut());
        // SAFETY: the pool is the runtime's, and `memory` takes the result.
        let status =
            unsafe { next!(amd.hsa_amd_memory_pool_allocate_fn(pool, bytes, 0, &mut memory)) };
        attempt(&format!("allocate {bytes} bytes"), status)?;
        let address = memory.expose_provenance() as u64;
        // If the copy fails, the memory stays until shutdown, because the GPU may yet write to it.
        self.allocated.lock().unpoison().insert(address);
        // SAFETY: the memory is new, and as long as the contents.
        unsafe { self.transfer(gpu).write(address, contents) }?;
        Ok(address)
    }

    /// # Safety
    /// Nothing will use the memory again.
    unsafe fn free_data(&self, address: u64) {
        if self.allocated.lock().unpoison().remove(&address) {
            let memory = ptr::with_exposed_provenance_mut(address as usize);
            // SAFETY: we allocated the memory and have not freed it. The caller promises the rest.
            unsafe { next!(amd.hsa_amd_memory_pool_free_fn(memory)) };
        }
    }
}

impl Device for RealDevice {
    fn buffer_at(&self, address: u64) -> Option<Buffer> {
        if !self.has_ledger {
            warning_once!("a tool looks for buffers, but has not called Setup::track_buffers");
        }
        let buffer = buffers::with(|ledger| ledger.holding(address))??;
        Some(Buffer {
            address: buffer.address,
            bytes: buffer.bytes as usize,
        })
    }

    fn read(&self, gpu: &Gpu, address: u64, into: &mut [u8]) -> io::Result<()> {
        if into.is_empty() {
            return Ok(());
        }
        self.running(|| self.transfer(gpu).read(address, into))
    }

    fn read_arguments(&self, gpu: &Gpu, address: u64, into: &mut [u8]) -> io::Result<()> {
        if foreign::read(address, into) {
            return Ok(());
        }
        self.read(gpu, address, into)
    }

    fn allocate(&self, gpu: &Gpu, purpose: Purpose, contents: &[u8]) -> io::Result<u64> {
        self.running(|| match purpose {
            Purpose::Data => self.allocate_data(gpu, contents),
            Purpose::Arguments => {
                let block = self.blocks.take(gpu, contents.len())?;
                let into = ptr::with_exposed_provenance_mut(block as usize);
                // SAFETY: the block is host memory of at least that size, and now ours alone.
                unsafe { ptr::copy_nonoverlapping(contents.as_ptr(), into, contents.len()) };
                Ok(block)
            }
        })
    }

    unsafe fn free(&self, purpose: Purpose, address: u64, bytes: usize) {
        self.runtime.while_running(|| match purpose {
            // SAFETY: the caller promises that nothing will use the memory again.
            Purpose::Data => unsafe { self.free_data(address) },
            Purpose::Arguments => self.blocks.give_back(address, bytes),
        });
    }

    unsafe fn load(&self, gpu: &Gpu, elf: &[u8]) -> io::Result<CodeObject> {
        self.running(|| {
            // SAFETY: the caller promises a whole code object.
            let code = unsafe { code::load(self.runtime, gpu, elf) }?;
            self.kernels.add(&code);
            self.loaded.lock().unpoison().push(code.clone());
            Ok(code)
        })
    }
}
