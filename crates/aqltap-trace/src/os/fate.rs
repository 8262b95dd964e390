//! How another process ended, as far as the kernel tells a process that is not its parent.

use super::host;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

/// Where a process is on its way from running to being forgotten.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Running,
    /// It has begun to end, and its status cannot be read yet.
    Ending,
    /// It has ended, and its parent has not yet waited for it.
    Ended(ExitStatus),
    /// Its parent has waited for it, or `/proc` does not show it.
    Gone,
}

/// The fate of the process of our pid namespace that had this `pid` and these
/// [`host::start_ticks`].
pub fn of(pid: u32, started: u64) -> Fate {
    const PF_EXITING: u64 = 4;
    let stat = host::Stat::of(&pid.to_string());
    let is_the_one = |stat: &host::Stat| stat.start_ticks == started && host::proc_is_ours();
    match stat.filter(is_the_one) {
        None => Fate::Gone,
        // A reader that may not look into the process gets zeros for the status and for whether it
        // is waiting, so a status of 0 counts only beside a sign that the fields are filled in.
        Some(stat) if stat.is_zombie && (stat.status != 0 || stat.is_waiting) => {
            Fate::Ended(ExitStatus::from_raw(stat.status))
        }
        Some(stat) if stat.flags & PF_EXITING != 0 => Fate::Ending,
        Some(_) => Fate::Running,
    }
}

/// The status of a process for which its parent has waited. Linux tells this from 6.15 on.
pub fn status_of(pidfd: BorrowedFd<'_>) -> Option<ExitStatus> {
    /// The first version of the kernel's `pidfd_info`.
    #[derive(Default)]
    #[repr(C)]
    struct Info {
        mask: u64,
        cgroup: u64,
        ids: [u32; 11],
        status: i32,
    }
    const PIDFD_GET_INFO: libc::Ioctl = libc::_IOWR::<Info>(0xff, 11);
    const PIDFD_INFO_EXIT: u64 = 1 << 3;
    let mut info = Info {
        mask: PIDFD_INFO_EXIT,
        ..Info::default()
    };
    // SAFETY: the request's number holds the size of `info`, and the kernel writes no more.
    let result = unsafe { libc::ioctl(pidfd.as_raw_fd(), PIDFD_GET_INFO, &raw mut info) };
    (result == 0 && info.mask & PIDFD_INFO_EXIT != 0).then(|| ExitStatus::from_raw(info.status))
}
