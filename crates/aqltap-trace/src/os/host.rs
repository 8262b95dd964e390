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

pub fn boot_id() -> String {
    fs::read_to_string("/proc/sys/kernel/random/boot_id")
        .unwrap_or_default()
        .trim()
        .to_owned()
}

pub fn pid_namespace() -> u64 {
    fs::metadata("/proc/self/ns/pid").map_or(0, |metadata| metadata.ino())
}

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

/// Returns when a process started, in clock ticks since boot, or 0 if the process is a zombie.
/// `pid` is a number or `self`.
pub fn start_ticks(pid: &str) -> Option<u64> {
    // The positions of three fields of `/proc/PID/stat`, counted from the end of the command's name.
    const STATE: usize = 0;
    const THREADS: usize = 17;
    const START: usize = 19;
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let after_name = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
    let fields: Vec<&str> = after_name.split_whitespace().collect();
    let (state, threads, start) = (
        *fields.get(STATE)?,
        *fields.get(THREADS)?,
        fields.get(START)?,
    );
    if state == "Z" && threads == "1" {
        Some(0)
    } else {
        start.parse().ok()
    }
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
    // A /proc that was mounted in another pid namespace numbers processes differently, so what it
    // says about `pid` counts only if it gives this process the right number.
    let own_pid = std::process::id().to_string();
    let proc_is_ours = fs::read_link("/proc/self").is_ok_and(|link| link.as_os_str() == &*own_pid);
    match start_ticks(&pid.to_string()).filter(|_| proc_is_ours && started != 0) {
        Some(ticks) if ticks == started => Liveness::Alive,
        Some(_) => Liveness::Dead,
        None => Liveness::Unknown,
    }
}
