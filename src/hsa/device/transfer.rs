//! Copies between the host and a GPU's memory, which the host may be unable to touch.
//!
//! The runtime makes each copy with a copy engine or a queue of its own, so none waits for a queue of
//! the program's.

use std::ops::Range;
use std::time::Duration;
use std::{io, ptr};

use aqltap_trace::model::{Buffer, BufferKind};
use hsa_sys::{
    hsa_access_permission_t as Access, hsa_agent_t, hsa_amd_pointer_type_t as PointerType,
};

use super::blocks::Blocks;
use super::{attempt, unreadable};
use crate::hsa::buffers::Pinned;
use crate::hsa::memory::pointer_info;
use crate::hsa::signal::{self, SignalMemory};
use crate::hsa::tables::{SUCCESS, next};
use crate::hsa::{Gpu, Runtime};
use crate::os::{foreign, poll_for};

/// The most bytes of one copy.
const PIECE: usize = 4 << 20;
/// How long one copy may take.
const PATIENCE: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_micros(20);

pub(super) struct Transfer<'a> {
    pub runtime: &'a Runtime,
    pub blocks: &'a Blocks,
    pub gpu: &'a Gpu,
}

/// How some memory can be read.
enum Source {
    /// By a copy from this GPU.
    Gpu(hsa_agent_t),
    /// By the host, at this address, if at all.
    Host(u64),
}

fn pointer<T>(address: u64) -> *mut T {
    ptr::with_exposed_provenance_mut(address as usize)
}

impl Transfer<'_> {
    pub(super) fn read(&self, address: u64, into: &mut [u8]) -> io::Result<()> {
        let length = into.len();
        let refusal = || unreadable(address, length);
        let end = address.checked_add(length as u64).ok_or_else(refusal)?;
        let pinned = Pinned::at(address).ok_or_else(refusal)?;
        match self.source(address..end, pinned.buffer) {
            None => Err(refusal()),
            Some(Source::Host(at)) => foreign::read(at, into).then_some(()).ok_or_else(refusal),
            Some(Source::Gpu(owner)) => self.with_block(length, |block| {
                for (piece, from) in into.chunks_mut(PIECE).zip((address..end).step_by(PIECE)) {
                    // SAFETY: the runtime has said that the GPU has all of the range, which is pinned.
                    // The block is ours, and has room for the piece.
                    unsafe {
                        self.copy((block, self.cpu()?), (from, owner), piece.len())?;
                        ptr::copy_nonoverlapping(pointer(block), piece.as_mut_ptr(), piece.len());
                    }
                }
                Ok(())
            }),
        }
    }

    /// # Safety
    /// The GPU has that many bytes at `address`, and nothing else uses them.
    pub(super) unsafe fn write(&self, address: u64, contents: &[u8]) -> io::Result<()> {
        self.with_block(contents.len(), |block| {
            for (piece, to) in contents.chunks(PIECE).zip((address..).step_by(PIECE)) {
                // SAFETY: the caller vouches for the target. The block is ours, and has room for the
                // piece.
                unsafe {
                    ptr::copy_nonoverlapping(piece.as_ptr(), pointer(block), piece.len());
                    self.copy((to, self.gpu.agent()), (block, self.cpu()?), piece.len())?;
                }
            }
            Ok(())
        })
    }

    /// Finds out how to read `range`, whose start the ledger has in `buffer`. The result is `None` if
    /// a copy would fault the GPU.
    fn source(&self, range: Range<u64>, buffer: Option<Buffer>) -> Option<Source> {
        if let Some(mapping) = buffer.filter(|it| it.kind == BufferKind::Mapping) {
            let may_read = |gpu: &Gpu| {
                let (mut access, at) = (Access(0), pointer(mapping.address));
                // SAFETY: the runtime only looks the address up, and `access` takes the result.
                unsafe { next!(amd.hsa_amd_vmem_get_access_fn(at, &mut access, gpu.agent())) };
                access.0 & Access::HSA_ACCESS_PERMISSION_RO.0 != 0
            };
            let mut gpus = [self.gpu.clone()].into_iter().chain(self.runtime.gpus());
            let reader = gpus.find(may_read).filter(|_| range.end <= mapping.end());
            return reader.map(|gpu| Source::Gpu(gpu.agent()));
        }
        let Some(info) = pointer_info(pointer(range.start)) else {
            return Some(Source::Host(range.start));
        };
        let base = info.agentBaseAddress.addr() as u64;
        let is_inside = base <= range.start && range.end - base <= info.sizeInBytes as u64;
        match info.type_ {
            // A GPU may see pinned memory at another address than the host does.
            PointerType::HSA_EXT_POINTER_TYPE_LOCKED if is_inside => Some(Source::Host(
                info.hostBaseAddress.addr() as u64 + (range.start - base),
            )),
            PointerType::HSA_EXT_POINTER_TYPE_HSA
            | PointerType::HSA_EXT_POINTER_TYPE_IPC
            | PointerType::HSA_EXT_POINTER_TYPE_GRAPHICS
                if self.runtime.gpu(info.agentOwner.handle).is_some() =>
            {
                is_inside.then_some(Source::Gpu(info.agentOwner))
            }
            _ => Some(Source::Host(range.start)),
        }
    }

    fn cpu(&self) -> io::Result<hsa_agent_t> {
        let cpu = self.runtime.agents.iter().find(|agent| !agent.is_gpu());
        let cpu = cpu.ok_or_else(|| io::Error::other("the runtime lists no CPU"))?;
        Ok(cpu.as_hsa())
    }

    /// Lends `work` a block for the pieces of `bytes`. If a copy may still use it, it is never reused.
    fn with_block(&self, bytes: usize, work: impl FnOnce(u64) -> io::Result<()>) -> io::Result<()> {
        let block = self.blocks.take(self.gpu, bytes.min(PIECE))?;
        let result = work(block);
        if !(result.as_ref()).is_err_and(|error| error.kind() == io::ErrorKind::TimedOut) {
            self.blocks.give_back(block, bytes.min(PIECE));
        }
        result
    }

    /// Makes one copy, and waits for it. Each end is an address with the agent that owns it.
    ///
    /// # Safety
    /// The GPU among the two agents can reach `bytes` at both addresses.
    unsafe fn copy(
        &self,
        to: (u64, hsa_agent_t),
        from: (u64, hsa_agent_t),
        bytes: usize,
    ) -> io::Result<()> {
        let done = signal::create_gpu_only()
            .ok_or_else(|| io::Error::other("the runtime has no signal left"))?;
        // SAFETY: the caller vouches for the memory. The signal is ours, and is destroyed only if the
        // copy has ended or never began.
        unsafe {
            let status = next!(amd.hsa_amd_memory_async_copy_fn(
                pointer(to.0),
                to.1,
                pointer(from.0),
                from.1,
                bytes,
                0,
                ptr::null(),
                done.into()
            ));
            let has_ended = || (SignalMemory::of(done).value() <= 0).then_some(());
            if status == SUCCESS && poll_for(PATIENCE, PAUSE, has_ended).is_none() {
                let text = format!("the GPU did not finish a copy in {PATIENCE:?}");
                return Err(io::Error::new(io::ErrorKind::TimedOut, text));
            }
            // The runtime makes the signal negative if a copy fails.
            let has_failed = SignalMemory::of(done).value() < 0;
            signal::destroy(done);
            if has_failed {
                return Err(io::Error::other("the GPU could not make a copy"));
            }
            attempt("copy memory", status)
        }
    }
}
