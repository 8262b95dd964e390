//! Buffers that the runtime has allocated or pinned, and the budget of device memory.

use std::collections::HashMap;
use std::ffi::c_void;
use std::fs::File;
use std::os::fd::{IntoRawFd, RawFd};

use super::device::{self, Offset, READ_WRITE, errno, last_errno};
use super::{Driver, Errno};
use crate::config::Config;
use crate::memory::Mapping;

const VRAM: u32 = 1 << 0;
const USERPTR: u32 = 1 << 2;
const HOST_ACCESS: u32 = 1 << 29;

/// Host memory that the software GPU maps for itself, to hold a buffer that has no address yet or
/// that the program must not be able to reach.
struct Backing {
    host: u64,
    len: u64,
}

impl Backing {
    fn new(len: u64) -> Result<Self, Errno> {
        let flags = libc::MAP_SHARED | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: no address is asked for, so the kernel picks a free range and replaces no
        // existing mapping.
        let host = unsafe { device::mmap(0, len, READ_WRITE, flags, -1, 0) }?;
        // SAFETY: the range was just mapped, and the advice only keeps it from forked children,
        // which do not inherit real device memory either.
        unsafe { libc::madvise(host as *mut c_void, len as usize, libc::MADV_DONTFORK) };
        Ok(Self { host, len })
    }
}

impl Drop for Backing {
    fn drop(&mut self) {
        // SAFETY: this `Backing` mapped the range and owns it, and `Driver::free` has already taken
        // it away from every GPU.
        unsafe { libc::munmap(self.host as *mut c_void, self.len as usize) };
    }
}

struct Allocation {
    /// The buffer's GPU address, or 0 if it came from the virtual-memory API, which chooses
    /// addresses later.
    address: u64,
    len: u64,
    host: u64,
    backing: Option<Backing>,
    /// The GPU against whose device memory the buffer counts, or `None` for host memory.
    charged_to: Option<u32>,
    /// The GPU addresses at which the buffer has been mapped.
    mapped_at: Vec<u64>,
}

pub struct Allocations {
    by_handle: HashMap<u64, Allocation>,
    last_handle: u64,
    /// Bytes of device memory left on each GPU.
    pub available: Vec<u64>,
    /// The handle of each exported buffer, by the device and inode numbers of the file that stands
    /// for the buffer.
    exports: HashMap<(u64, u64), u64>,
}

impl Allocations {
    pub fn new(config: &Config) -> Self {
        Self {
            by_handle: HashMap::new(),
            last_handle: 0,
            available: vec![config.vram_bytes; config.gpus as usize],
            exports: HashMap::new(),
        }
    }

    fn get(&mut self, handle: u64) -> Result<&mut Allocation, Errno> {
        self.by_handle.get_mut(&handle).ok_or(libc::EINVAL)
    }

    /// Makes a file descriptor that stands for a buffer, as a DMA-BUF does. It can be imported only
    /// within this process.
    pub fn export(&mut self, handle: u64) -> Result<RawFd, Errno> {
        self.get(handle)?;
        let fd = device::anonymous_file()
            .map(File::into_raw_fd)
            .map_err(errno)?;
        self.exports
            .insert(device::identity(fd).ok_or(libc::EIO)?, handle);
        Ok(fd)
    }

    /// The handle and size of the buffer that `fd` stands for.
    pub fn import(&mut self, fd: RawFd) -> Result<(u64, u64), Errno> {
        let identity = device::identity(fd).ok_or(libc::EBADF)?;
        let handle = *self.exports.get(&identity).ok_or(libc::EINVAL)?;
        Ok((handle, self.get(handle)?.len))
    }
}

/// Part of a buffer, at an address that the virtual-memory API chose.
#[derive(Clone, Copy)]
pub struct Placement {
    pub address: u64,
    pub offset: u64,
    pub len: u64,
}

impl Driver {
    /// Creates a buffer and returns its handle. If the flags ask to pin the program's own memory,
    /// `pinned` is the host address of that memory.
    ///
    /// # Safety
    /// The caller must own the range at `address`, if not 0, and any at `pinned`, until it frees
    /// the buffer.
    pub unsafe fn allocate(
        &self,
        gpu: u32,
        address: u64,
        len: u64,
        flags: u32,
        pinned: u64,
    ) -> Result<u64, Errno> {
        let mut allocations = self.allocations();
        let charged_to = (flags & VRAM != 0).then_some(gpu);
        if charged_to.is_some() && len > allocations.available[gpu as usize] {
            return Err(libc::ENOMEM);
        }
        let hidden = address == 0 || flags & (VRAM | HOST_ACCESS) == VRAM;
        let backing = hidden.then(|| Backing::new(len)).transpose()?;
        let host = match &backing {
            Some(backing) => backing.host,
            None if flags & USERPTR != 0 => pinned,
            // The runtime has only reserved this address range, and may never map the buffer for
            // the host. The software GPU must reach it all the same, so the range is made
            // accessible.
            None => {
                // SAFETY: the caller promises that it owns this address range, so changing its
                // protection affects no other memory.
                match unsafe { libc::mprotect(address as *mut c_void, len as usize, READ_WRITE) } {
                    0 => address,
                    _ => return Err(last_errno()),
                }
            }
        };
        if charged_to.is_some() {
            allocations.available[gpu as usize] -= len;
        }
        allocations.last_handle += 1;
        let handle = allocations.last_handle;
        let allocation = Allocation {
            address,
            len,
            host,
            backing,
            charged_to,
            mapped_at: Vec::new(),
        };
        allocations.by_handle.insert(handle, allocation);
        Ok(handle)
    }

    pub fn free(&self, handle: u64) -> Result<(), Errno> {
        let mut allocations = self.allocations();
        let allocation = allocations.by_handle.remove(&handle).ok_or(libc::EINVAL)?;
        allocations
            .exports
            .retain(|_, exported| *exported != handle);
        let mut machine = self.processor.lock();
        for &address in &allocation.mapped_at {
            let host = allocation.host..allocation.host + allocation.len;
            machine.unmap(address, u32::MAX, host);
        }
        if let Some(gpu) = allocation.charged_to {
            allocations.available[gpu as usize] += allocation.len;
        }
        Ok(())
    }

    /// Lets the GPUs in the bit mask `gpus` reach a buffer. Without a `placement`, the whole buffer
    /// is mapped at its own address.
    pub fn map(&self, handle: u64, gpus: u32, placement: Option<Placement>) -> Result<(), Errno> {
        let mut allocations = self.allocations();
        let allocation = allocations.get(handle)?;
        let whole = Placement {
            address: allocation.address,
            offset: 0,
            len: allocation.len,
        };
        let Placement {
            address: start,
            offset,
            len,
        } = placement.unwrap_or(whole);
        if start == 0 || offset.saturating_add(len) > allocation.len {
            return Err(libc::EINVAL);
        }
        if !allocation.mapped_at.contains(&start) {
            allocation.mapped_at.push(start);
        }
        let host = allocation.host + offset;
        // SAFETY: the host range was checked to lie within the buffer, and `Driver::free` takes it
        // away from every GPU before the buffer's memory is released.
        unsafe {
            self.processor.lock().memory.map(Mapping {
                start,
                len,
                host,
                gpus,
            })
        };
        Ok(())
    }

    pub fn unmap(&self, handle: u64, gpus: u32, address: Option<u64>) -> Result<(), Errno> {
        let mut allocations = self.allocations();
        let allocation = allocations.get(handle)?;
        let host = allocation.host..allocation.host + allocation.len;
        self.processor
            .lock()
            .unmap(address.unwrap_or(allocation.address), gpus, host);
        Ok(())
    }

    /// Serves an `mmap` call on one of the driver's device files, whose offset names a buffer or a
    /// GPU's doorbell page.
    ///
    /// # Safety
    /// With `MAP_FIXED`, the caller must own the address range, since whatever is mapped there is
    /// replaced.
    pub unsafe fn mmap(
        &self,
        address: u64,
        len: u64,
        prot: i32,
        flags: i32,
        offset: u64,
    ) -> Result<u64, Errno> {
        let handle = match Offset::decode(offset) {
            Offset::Memory { handle } => handle,
            Offset::Doorbells { gpu } => {
                let node = self.devices.render.get(gpu as usize).ok_or(libc::EINVAL)?;
                // SAFETY: the address and `MAP_FIXED` are the caller's own, and the caller promises
                // that it may replace that range.
                return unsafe {
                    device::mmap(address, len, prot, flags, node.device.descriptor(), 0)
                };
            }
        };
        let mut allocations = self.allocations();
        let allocation = allocations.get(handle)?;
        if allocation.backing.is_none() {
            // A buffer that the host can reach already lies at its own address, and the runtime
            // never asks to map it anywhere else.
            return (address == allocation.host)
                .then_some(address)
                .ok_or(libc::EINVAL);
        }
        let anonymous =
            flags & libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: the address and `MAP_FIXED` are the caller's own, and the caller promises that it
        // may replace that range.
        let address = unsafe { device::mmap(address, len, libc::PROT_NONE, anonymous, -1, 0) }?;
        if prot == libc::PROT_NONE {
            return Ok(address);
        }
        let (from, to) = (allocation.host as *mut c_void, address as *mut c_void);
        let len = len.min(allocation.len) as usize;
        // SAFETY: `mremap` with an old size of 0 maps the buffer's shared memory a second time. It
        // replaces only the range that was just reserved for that purpose.
        let mapped = unsafe {
            libc::mremap(from, 0, len, libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED, to) == to
                && libc::mprotect(to, len, prot) == 0
        };
        mapped.then_some(address).ok_or_else(last_errno)
    }
}
