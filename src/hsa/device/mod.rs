//! What a tool can do with a GPU's memory and code. The runtime does it in a real run, and a model
//! in the test kit.

mod blocks;
mod code;
mod real;
mod transfer;

use std::panic::RefUnwindSafe;
use std::sync::Arc;
use std::{fmt, io};

use hsa_sys::hsa_status_t;

pub(crate) use self::real::RealDevice;
use super::tables::check;
use super::{CodeObject, Gpu};
use crate::os::invalid;

/// The memory and the code loader that all GPUs of a process share.
pub(crate) trait Device: fmt::Debug + RefUnwindSafe + Send + Sync {
    fn buffer_at(&self, address: u64) -> Option<Buffer>;

    /// Copies memory of any kind. A bad address is an error.
    fn read(&self, gpu: &Gpu, address: u64, into: &mut [u8]) -> io::Result<()>;

    /// As [`Self::read`], for a few bytes that the host has written.
    fn read_arguments(&self, gpu: &Gpu, address: u64, into: &mut [u8]) -> io::Result<()> {
        self.read(gpu, address, into)
    }

    /// Gets memory for `purpose`, fills it with `contents`, and returns its address.
    fn allocate(&self, gpu: &Gpu, purpose: Purpose, contents: &[u8]) -> io::Result<u64>;

    /// # Safety
    /// [`Self::allocate`] gave `address` for that purpose and size, and nothing will use it again.
    unsafe fn free(&self, purpose: Purpose, address: u64, bytes: usize);

    /// # Safety
    /// `elf` is a whole code object.
    unsafe fn load(&self, gpu: &Gpu, elf: &[u8]) -> io::Result<CodeObject>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Data,
    Arguments,
}

/// Turns the status of the runtime's call to do `what` into a result.
pub(crate) fn attempt(what: &str, status: hsa_status_t) -> io::Result<()> {
    let failure = |status: hsa_status_t| {
        io::Error::other(format!(
            "the runtime cannot {what} (status {:#x})",
            status.0
        ))
    };
    check(status).map_err(failure)
}

/// The error for `bytes` at `address` that are not all in one piece of readable memory.
pub(crate) fn unreadable(address: u64, bytes: usize) -> io::Error {
    invalid(format!(
        "the {bytes} bytes at {address:#x} are not readable memory"
    ))
}

/// A piece of the program's memory that a GPU can reach. See [`Gpu::buffer_at`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Buffer {
    /// Where a kernel finds its first byte.
    pub address: u64,
    /// The size that the program asked the HSA runtime for.
    pub bytes: usize,
}

/// A tool's own buffer in a GPU's memory. Clones are the same buffer, which is freed with the last
/// of them, or when the runtime shuts down.
#[derive(Clone, Debug)]
pub struct Memory(Arc<Allocated>);

#[derive(Debug)]
struct Allocated {
    gpu: Gpu,
    purpose: Purpose,
    address: u64,
    bytes: usize,
}

impl Drop for Allocated {
    fn drop(&mut self) {
        // SAFETY: this is the allocation's only owner, and each launch that uses it holds a clone.
        unsafe { (self.gpu.device()).free(self.purpose, self.address, self.bytes) }
    }
}

impl Memory {
    pub(crate) fn new(gpu: &Gpu, purpose: Purpose, contents: &[u8]) -> io::Result<Self> {
        Ok(Self(Arc::new(Allocated {
            address: gpu.device().allocate(gpu, purpose, contents)?,
            gpu: gpu.clone(),
            purpose,
            bytes: contents.len(),
        })))
    }

    /// Where a kernel finds its first byte.
    pub fn address(&self) -> u64 {
        self.0.address
    }

    /// Copies all of it to the host. This does not wait for kernels that write to it, so call it in
    /// a [stop](crate::Submission::after), or once they are done.
    ///
    /// # Errors
    /// If the runtime has shut down, or cannot make the copy.
    pub fn read(&self) -> io::Result<Vec<u8>> {
        self.0.gpu.read(self.0.address, self.0.bytes)
    }
}

/// Memory and code.
impl Gpu {
    pub(crate) fn device(&self) -> &dyn Device {
        &**(self.0.device.get()).expect("a GPU gets its device before any tool sees it")
    }

    pub(crate) fn read(&self, address: u64, bytes: usize) -> io::Result<Vec<u8>> {
        let mut copy = Vec::new();
        copy.try_reserve_exact(bytes)?;
        copy.resize(bytes, 0);
        self.device().read(self, address, &mut copy)?;
        Ok(copy)
    }

    /// The program's live buffer that holds `address`, in any GPU's memory or the host's. It needs
    /// [`Setup::track_buffers`](crate::Setup::track_buffers).
    ///
    /// A buffer is what the HSA runtime handed out, so one may hold many of a framework's tensors.
    /// A `__device__` variable is in none.
    pub fn buffer_at(&self, address: u64) -> Option<Buffer> {
        self.device().buffer_at(address)
    }

    /// Allocates a buffer in this GPU's memory, and fills it with `contents`.
    ///
    /// # Errors
    /// If `contents` is empty, the GPU has no room, or the runtime has shut down.
    pub fn allocate(&self, contents: &[u8]) -> io::Result<Memory> {
        if contents.is_empty() {
            return Err(invalid("a buffer needs at least one byte"));
        }
        Memory::new(self, Purpose::Data, contents)
    }

    /// Loads a tool's own code object, for [`Submission::launch`](crate::Submission::launch) on this
    /// GPU's queues. It stays until the runtime shuts down, and interceptors are not told of it.
    ///
    /// # Errors
    /// If the runtime rejects it, as it does one for another GPU.
    ///
    /// # Safety
    /// `elf` must be a whole code object, as the runtime trusts the sizes in one.
    pub unsafe fn load(&self, elf: &[u8]) -> io::Result<CodeObject> {
        // SAFETY: the caller promises a whole code object.
        unsafe { self.device().load(self, elf) }
    }
}
