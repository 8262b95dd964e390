//! The Unix socket on which a launcher hears from its processes. Its address is abstract, so it is
//! no file, and it goes when the launcher does. No call here blocks.

use crate::os::host;
use std::ffi::c_int;
use std::fs::File;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::{io, mem, ptr};

/// A run's id ends in this many characters that the innermost launcher chose.
const OWN_ID_LEN: usize = 16;
const MAX_MESSAGE: usize = 128 << 10;

pub struct Socket(OwnedFd);

/// The control data of a message that carries one descriptor.
#[repr(C)]
struct OneDescriptor {
    header: libc::cmsghdr,
    fd: c_int,
}

impl OneDescriptor {
    const LEN: usize = mem::offset_of!(Self, fd) + size_of::<c_int>();
}

fn checked(result: isize) -> io::Result<usize> {
    usize::try_from(result).map_err(|_| io::Error::last_os_error())
}

/// Takes over the descriptor that a system call has just returned.
///
/// # Safety
/// `result` is negative, or an open descriptor that nothing else owns.
unsafe fn owned(result: c_int) -> io::Result<OwnedFd> {
    // SAFETY: the caller promises that a result which is not negative is ours to close.
    checked(result as isize).map(|_| unsafe { OwnedFd::from_raw_fd(result) })
}

fn address(run: &[u8]) -> libc::sockaddr_un {
    let own_id = &run[run.len().saturating_sub(OWN_ID_LEN)..];
    let mut name = b"\0aqltap-".iter().chain(own_id);
    libc::sockaddr_un {
        sun_family: libc::AF_UNIX as _,
        sun_path: std::array::from_fn(|_| name.next().map_or(0, |&byte| byte as _)),
    }
}

impl Socket {
    /// Makes a socket, and gives it the address of `run` through `attach`, which is `bind` or
    /// `connect`.
    fn new(
        run: &[u8],
        attach: unsafe extern "C" fn(c_int, *const libc::sockaddr, libc::socklen_t) -> c_int,
    ) -> io::Result<Self> {
        let kind = libc::SOCK_SEQPACKET | libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK;
        // SAFETY: `socket` takes no pointer, and returns a new descriptor.
        let fd = unsafe { owned(libc::socket(libc::AF_UNIX, kind, 0)) }?;
        let address = address(run);
        let (at, len) = (ptr::from_ref(&address), size_of_val(&address));
        // SAFETY: both functions only read the address, whose length they are given.
        checked(unsafe { attach(fd.as_raw_fd(), at.cast(), len as _) } as isize)?;
        Ok(Self(fd))
    }

    pub fn listen(run: &str) -> io::Result<Self> {
        let socket = Self::new(run.as_bytes(), libc::bind)?;
        // SAFETY: `listen` takes no pointer.
        checked(unsafe { libc::listen(socket.0.as_raw_fd(), c_int::MAX) } as isize)?;
        Ok(socket)
    }

    /// Connects to the launcher of `run`, if it is there and belongs to this user or to root.
    pub fn connect(run: &[u8]) -> Option<Self> {
        let socket = Self::new(run, libc::connect).ok()?;
        let (_, user) = socket.peer()?;
        [host::user(), host::ROOT].contains(&user).then_some(socket)
    }

    pub fn accept(&self) -> io::Result<Self> {
        let (fd, flags) = (self.0.as_raw_fd(), libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK);
        // SAFETY: `accept4` allows null for the peer's address, and returns a new descriptor.
        unsafe { owned(libc::accept4(fd, ptr::null_mut(), ptr::null_mut(), flags)) }.map(Self)
    }

    fn option<const N: usize>(&self, name: c_int) -> Option<[c_int; N]> {
        let mut value = [0; N];
        let mut len = size_of_val(&value) as libc::socklen_t;
        let (fd, at) = (self.0.as_raw_fd(), value.as_mut_ptr().cast());
        // SAFETY: the call writes at most `len` bytes to `value`, for which any bytes are valid.
        let result = unsafe { libc::getsockopt(fd, libc::SOL_SOCKET, name, at, &mut len) };
        (result == 0).then_some(value)
    }

    /// The process at the other end, and its user.
    pub fn peer(&self) -> Option<(u32, u32)> {
        let [pid, user, _group] = self.option(libc::SO_PEERCRED)?;
        Some((pid as u32, user as u32))
    }

    /// A pidfd of the process at the other end. Linux has this from 6.5 on.
    pub fn peer_pidfd(&self) -> Option<OwnedFd> {
        const SO_PEERPIDFD: c_int = 77;
        let [fd] = self.option(SO_PEERPIDFD)?;
        // SAFETY: this option gives a new descriptor each time that it is read.
        unsafe { owned(fd) }.ok()
    }

    pub fn send(&self, bytes: &[u8], file: Option<&File>) -> io::Result<()> {
        let mut data = libc::iovec {
            iov_base: bytes.as_ptr().cast_mut().cast(),
            iov_len: bytes.len(),
        };
        // SAFETY: all zeros is a valid value of these C structures.
        let (mut message, mut control): (libc::msghdr, OneDescriptor) = unsafe { mem::zeroed() };
        (message.msg_iov, message.msg_iovlen) = (&raw mut data, 1);
        if let Some(file) = file {
            control.header.cmsg_len = OneDescriptor::LEN;
            control.header.cmsg_level = libc::SOL_SOCKET;
            control.header.cmsg_type = libc::SCM_RIGHTS;
            control.fd = file.as_raw_fd();
            message.msg_control = (&raw mut control).cast();
            message.msg_controllen = OneDescriptor::LEN;
        }
        // SAFETY: `sendmsg` only reads the message and what it points to, all of which is alive.
        checked(unsafe { libc::sendmsg(self.0.as_raw_fd(), &message, libc::MSG_NOSIGNAL) })?;
        Ok(())
    }

    /// Takes a message and the file that came with it. The message is empty if the other end has
    /// closed without sending one.
    pub fn receive(&self) -> io::Result<(Vec<u8>, Option<File>)> {
        let mut bytes = vec![0_u8; MAX_MESSAGE];
        let mut data = libc::iovec {
            iov_base: bytes.as_mut_ptr().cast(),
            iov_len: bytes.len(),
        };
        // SAFETY: all zeros is a valid value of these C structures.
        let (mut message, mut control): (libc::msghdr, OneDescriptor) = unsafe { mem::zeroed() };
        (message.msg_iov, message.msg_iovlen) = (&raw mut data, 1);
        message.msg_control = (&raw mut control).cast();
        message.msg_controllen = OneDescriptor::LEN;
        let fd = self.0.as_raw_fd();
        // SAFETY: `recvmsg` writes only within the lengths that the message gives for its buffers.
        let len = checked(unsafe { libc::recvmsg(fd, &mut message, libc::MSG_CMSG_CLOEXEC) })?;
        bytes.truncate(len);
        let has_file = message.msg_controllen >= OneDescriptor::LEN
            && control.header.cmsg_type == libc::SCM_RIGHTS;
        // SAFETY: the kernel has just made this descriptor for us.
        let file = has_file.then(|| unsafe { File::from_raw_fd(control.fd) });
        Ok((bytes, file))
    }
}

impl AsFd for Socket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
