//! What the operating system says about this host, this process and other processes.

use super::clock;
use std::fs;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;

/// The superuser's user id.
pub const ROOT: u32 = 0;
/// The size of a page of memory on x86-64.
pub const PAGE: usize = 4096;
const MAX_COMMAND_BYTES: u64 = 16 << 10;

/// Returns a random number to identify a trace by.
pub fn random_id() -> u128 {
    let mut bytes = [0_u8; 16];
    // SAFETY: `getrandom` writes at most `bytes.len()` bytes, to the array that it is given.
    unsafe { libc::getrandom(bytes.as_mut_ptr().cast(), bytes.len(), libc::GRND_NONBLOCK) };
    // The pid and the time keep ids apart even if `getrandom` failed and left the bytes at zero.
    u128::from_le_bytes(bytes) ^ u128::from(std::process::id()) << 64 ^ u128::from(clock::unix_ns())
}

pub fn user() -> u32 {
    // SAFETY: `geteuid` takes no arguments and cannot fail.
    unsafe { libc::geteuid() }
}

/// The size in bytes past which a write to a file makes the kernel send this process SIGXFSZ.
pub fn file_size_limit() -> u64 {
    let mut limit = libc::rlimit {
        rlim_cur: libc::RLIM_INFINITY,
        rlim_max: libc::RLIM_INFINITY,
    };
    // SAFETY: `getrlimit` writes only to `limit`, which is a valid `rlimit`.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    limit.rlim_cur
}

/// Raises this process's limit on open descriptors as far as it may.
pub fn allow_more_descriptors() {
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: both calls touch only `limit`, which is a valid `rlimit`.
    unsafe {
        if libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) == 0 {
            limit.rlim_cur = limit.rlim_max;
            libc::setrlimit(libc::RLIMIT_NOFILE, &limit);
        }
    }
}

pub fn boot_id() -> String {
    fs::read_to_string("/proc/sys/kernel/random/boot_id")
        .unwrap_or_default()
        .trim()
        .to_owned()
}

pub fn pid_namespace() -> u64 {
    fs::metadata("/proc/self/ns/pid").map_or(0, |metadata| metadata.ino())
}

/// This host's name.
pub fn name() -> String {
    let mut name = [0_u8; 256];
    // SAFETY: `gethostname` writes at most `name.len()` bytes, to the array that it is given.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len()) };
    String::from_utf8_lossy(name.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}

pub fn command_line() -> io::Result<Vec<String>> {
    let mut bytes = Vec::with_capacity(1024);
    fs::File::open("/proc/self/cmdline")?
        .take(MAX_COMMAND_BYTES)
        .read_to_end(&mut bytes)?;
    let words = bytes
        .strip_suffix(&[0])
        .unwrap_or(&bytes)
        .split(|&byte| byte == 0);
    Ok(words
        .map(|word| String::from_utf8_lossy(word).into_owned())
        .collect())
}

/// What `/proc/PID/stat` says of a process.
pub struct Stat {
    /// All of its threads have ended.
    pub is_zombie: bool,
    pub parent: u32,
    /// The kernel's flags for its first thread.
    pub flags: u64,
    /// When it started, in clock ticks since boot.
    pub start_ticks: u64,
    /// It is not running on a processor. This is false for a reader that may not look into it.
    pub is_waiting: bool,
    /// A zombie's status, as `wait` would give it.
    pub status: i32,
}

impl Stat {
    /// `pid` is a number or `self`.
    pub fn of(pid: &str) -> Option<Self> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let after_name = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
        let fields: Vec<&str> = after_name.split_whitespace().collect();
        // Fields are numbered as in the manual page, where the one after the name is the third.
        let number = |field: usize| fields.get(field - 3)?.parse::<u64>().ok();
        Some(Self {
            is_zombie: *fields.first()? == "Z" && number(20)? == 1,
            parent: number(4)? as u32,
            flags: number(9)?,
            start_ticks: number(22)?,
            is_waiting: number(35).is_some_and(|waiting| waiting != 0),
            status: number(52).unwrap_or(0) as i32,
        })
    }
}

/// The process `pid`, its parent, its parent's parent and so on.
pub fn lineage(pid: u32) -> impl Iterator<Item = u32> {
    std::iter::successors(Some(pid), |pid| Some(Stat::of(&pid.to_string())?.parent))
}

/// Returns when a process started, in clock ticks since boot, or 0 if the process is a zombie.
/// `pid` is a number or `self`.
pub fn start_ticks(pid: &str) -> Option<u64> {
    Stat::of(pid).map(|stat| if stat.is_zombie { 0 } else { stat.start_ticks })
}

/// Whether `/proc` numbers processes as we do. One that was mounted in another pid namespace does
/// not.
pub fn proc_is_ours() -> bool {
    let own_pid = std::process::id().to_string();
    fs::read_link("/proc/self").is_ok_and(|link| link.as_os_str() == &*own_pid)
}

/// Whether a process is running, as far as this process can tell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Liveness {
    Alive,
    Dead,
    Unknown,
}

/// Whether the process of our pid namespace that had this `pid` and these [`start_ticks`] still runs.
/// The start time tells it from a later process with the same pid; 0 means that it is not known.
pub fn liveness(pid: u32, started: u64) -> Liveness {
    let Ok(pid @ 1..) = i32::try_from(pid) else {
        return Liveness::Unknown;
    };
    // SAFETY: `kill` takes no pointer, and with signal 0 it only asks whether the process exists.
    if unsafe { libc::kill(pid, 0) } != 0
        && io::Error::last_os_error().raw_os_error() == Some(libc::ESRCH)
    {
        return Liveness::Dead;
    }
    match start_ticks(&pid.to_string()).filter(|_| started != 0 && proc_is_ours()) {
        Some(ticks) if ticks == started => Liveness::Alive,
        Some(_) => Liveness::Dead,
        None => Liveness::Unknown,
    }
}
