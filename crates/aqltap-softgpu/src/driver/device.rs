//! Device files and doorbell pages.
//!
//! Each device, such as `/dev/kfd`, is an anonymous file, and opening the device duplicates that
//! file's descriptor. A descriptor is recognised by its inode, so nothing has to track `close`,
//! `dup` or `vfork`.

use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd, RawFd};
use std::sync::atomic::AtomicU64;

use super::Errno;

pub const DOORBELLS_PER_GPU: usize = 1024;
const DOORBELL_BYTES: u64 = 8 * DOORBELLS_PER_GPU as u64;

pub const READ_WRITE: i32 = libc::PROT_READ | libc::PROT_WRITE;

pub fn errno(error: io::Error) -> Errno {
    error.raw_os_error().unwrap_or(libc::EIO)
}

pub fn last_errno() -> Errno {
    errno(io::Error::last_os_error())
}

/// The `mmap` system call, bypassing every interposer, ours included.
///
/// # Safety
/// With `MAP_FIXED`, the caller must own the address range, since whatever is mapped there is
/// replaced.
pub unsafe fn mmap(
    address: u64,
    len: u64,
    prot: i32,
    flags: i32,
    fd: RawFd,
    offset: u64,
) -> Result<u64, Errno> {
    let [prot, flags, fd] = [prot, flags, fd].map(i64::from);
    // SAFETY: the system call replaces memory only with `MAP_FIXED`, and then the caller promises
    // that it owns the range.
    match unsafe { libc::syscall(libc::SYS_mmap, address, len, prot, flags, fd, offset) } {
        -1 => Err(last_errno()),
        address => Ok(address as u64),
    }
}

pub fn anonymous_file() -> io::Result<File> {
    // SAFETY: `memfd_create` only reads the file's name, which is a C string literal.
    match unsafe { libc::memfd_create(c"softgpu".as_ptr(), libc::MFD_CLOEXEC) } {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: the descriptor is new, so nothing else owns it.
        fd => Ok(unsafe { File::from_raw_fd(fd) }),
    }
}

/// The device and inode numbers of an open file.
pub fn identity(fd: RawFd) -> Option<(u64, u64)> {
    let mut status = MaybeUninit::<libc::stat>::uninit();
    // SAFETY: `status` is writable, and is read only after `fstat` has filled it.
    let status =
        unsafe { (libc::fstat(fd, status.as_mut_ptr()) == 0).then(|| status.assume_init()) }?;
    Some((status.st_dev, status.st_ino))
}

pub struct Device {
    file: File,
    identity: Option<(u64, u64)>,
}

impl Device {
    fn new() -> io::Result<Self> {
        let file = anonymous_file()?;
        let identity = identity(file.as_raw_fd());
        Ok(Self { file, identity })
    }

    pub fn open(&self) -> Result<RawFd, Errno> {
        Ok(self.file.try_clone().map_err(errno)?.into_raw_fd())
    }

    /// The descriptor that the software GPU itself holds for the device. The caller must not close
    /// it.
    pub fn descriptor(&self) -> RawFd {
        self.file.as_raw_fd()
    }
}

/// A GPU's render node, `/dev/dri/renderD*`. The anonymous file behind it holds the GPU's
/// doorbells.
pub struct RenderNode {
    pub device: Device,
    pub doorbells: &'static [AtomicU64; DOORBELLS_PER_GPU],
}

impl RenderNode {
    fn new() -> io::Result<Self> {
        let device = Device::new()?;
        device.file.set_len(DOORBELL_BYTES)?;
        // SAFETY: no address is asked for, so the kernel picks a free range and replaces no
        // existing mapping.
        let page = unsafe {
            mmap(
                0,
                DOORBELL_BYTES,
                READ_WRITE,
                libc::MAP_SHARED,
                device.descriptor(),
                0,
            )
        }
        .map_err(io::Error::from_raw_os_error)?;
        // SAFETY: the doorbell mapping is as large as the array of doorbells, is page-aligned, and
        // is never unmapped.
        let doorbells = unsafe { &*(page as *const _) };
        Ok(Self { device, doorbells })
    }
}

pub struct Devices {
    pub kfd: Device,
    pub render: Vec<RenderNode>,
}

impl Devices {
    pub fn new(gpus: u32) -> io::Result<Self> {
        Ok(Self {
            kfd: Device::new()?,
            render: (0..gpus)
                .map(|_| RenderNode::new())
                .collect::<io::Result<_>>()?,
        })
    }

    pub fn is_kfd(&self, fd: RawFd) -> bool {
        identity(fd) == self.kfd.identity
    }

    /// The GPU whose render node `fd` is.
    pub fn gpu_of(&self, fd: RawFd) -> Option<u32> {
        let identity = identity(fd);
        let position = self
            .render
            .iter()
            .position(|node| node.device.identity == identity);
        position.map(|gpu| gpu as u32)
    }
}

/// What an `mmap` offset on a device file stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offset {
    Doorbells { gpu: u32 },
    Memory { handle: u64 },
}

impl Offset {
    const DOORBELLS: u64 = 1 << 62;

    /// Packs this value into an `mmap` offset. The low 32 bits stay clear, because ROCm 5 takes
    /// them for the offset within the doorbell page.
    pub fn encode(self) -> u64 {
        match self {
            Self::Doorbells { gpu } => Self::DOORBELLS | u64::from(gpu) << 32,
            Self::Memory { handle } => handle << 32,
        }
    }

    pub fn decode(offset: u64) -> Self {
        let number = (offset & !Self::DOORBELLS) >> 32;
        match offset & Self::DOORBELLS {
            0 => Self::Memory { handle: number },
            _ => Self::Doorbells { gpu: number as u32 },
        }
    }
}
