//! The calling thread's id and `errno`.

/// The id that Linux gives the calling thread. glibc has no function for it before 2.30.
#[inline]
pub fn thread_id() -> u32 {
    // SAFETY: the system call takes no argument and cannot fail.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}

/// Runs `work` and then puts `errno` back, so that the program still finds the value that its own
/// last call left there.
#[inline]
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: a thread's `errno` is valid for as long as the thread runs.
    let (errno, saved) = unsafe { (libc::__errno_location(), *libc::__errno_location()) };
    let result = work();
    // SAFETY: this is the same thread, so its `errno` is still valid.
    unsafe { errno.write(saved) };
    result
}
