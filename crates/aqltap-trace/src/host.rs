//! What the system says about this process and others.

use crate::format::header::Header;
use crate::model::Process;
use crate::os::clock;
use std::fs;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const MAX_COMMAND: u64 = 16 << 10;

/// A number that no other trace has.
pub fn random_id() -> u128 {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    let mut bytes = [0_u8; 16];
    // SAFETY: the call writes at most the 16 bytes that it is given.
    unsafe { libc::getrandom(bytes.as_mut_ptr().cast(), bytes.len(), libc::GRND_NONBLOCK) };
    // These tell traces apart even if the call failed. Relaxed: the count orders nothing.
    let unique =
        u128::from(std::process::id()) << 96 | u128::from(CALLS.fetch_add(1, Relaxed)) << 64;
    u128::from_le_bytes(bytes) ^ unique ^ u128::from(clock::unix_ns())
}

pub fn user() -> u32 {
    // SAFETY: the call has no preconditions.
    unsafe { libc::geteuid() }
}

/// The longest file that this process may make without drawing SIGXFSZ.
pub fn file_size_limit() -> u64 {
    let mut limit = libc::rlimit {
        rlim_cur: libc::RLIM_INFINITY,
        rlim_max: libc::RLIM_INFINITY,
    };
    // SAFETY: `limit` is a valid place for the result.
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

fn host_name() -> String {
    let mut name = [0_u8; 256];
    // SAFETY: the call writes at most the length that it is given.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len()) };
    String::from_utf8_lossy(name.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}

fn command_line() -> io::Result<Vec<String>> {
    let mut bytes = Vec::with_capacity(1024);
    fs::File::open("/proc/self/cmdline")?
        .take(MAX_COMMAND)
        .read_to_end(&mut bytes)?;
    let words = bytes
        .strip_suffix(&[0])
        .unwrap_or(&bytes)
        .split(|&byte| byte == 0);
    Ok(words
        .map(|word| String::from_utf8_lossy(word).into_owned())
        .collect())
}

pub fn this_process() -> Process {
    Process {
        pid: std::process::id(),
        ppid: std::os::unix::process::parent_id(),
        host: host_name(),
        boot_id: boot_id(),
        rank: crate::job::rank(),
        run: std::env::var("AQLTAP_RUN_ID")
            .unwrap_or_default()
            .chars()
            .take(256)
            .collect(),
        command: command_line().unwrap_or_default(),
        start_ns: clock::boottime_ns(),
        start_unix_ns: clock::unix_ns(),
        modelled_times: false,
        writer: env!("CARGO_PKG_VERSION").to_owned(),
    }
}

/// When a process started, in ticks since boot; 0 if it is a zombie. `pid` may be `self`.
pub fn start_ticks(pid: &str) -> Option<u64> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let after_name = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
    let fields: Vec<&str> = after_name.split_whitespace().collect();
    let (state, threads, start) = (*fields.first()?, *fields.get(17)?, fields.get(19)?);
    if state == "Z" && threads == "1" {
        Some(0)
    } else {
        start.parse().ok()
    }
}

/// Whether the trace was written since this host last booted.
pub fn is_local(header: &Header) -> bool {
    !header.process.boot_id.is_empty() && header.process.boot_id == boot_id()
}

/// Whether a trace's writer still has its pid, if that can be told from here.
pub fn writer_exists(header: &Header) -> Option<bool> {
    let pid = i32::try_from(header.process.pid)
        .ok()
        .filter(|&pid| pid > 0)?;
    if header.pid_namespace == 0 || header.pid_namespace != pid_namespace() || !is_local(header) {
        return None;
    }
    // SAFETY: signal 0 is never sent; it only asks whether the process exists.
    if unsafe { libc::kill(pid, 0) } != 0
        && io::Error::last_os_error().raw_os_error() == Some(libc::ESRCH)
    {
        return Some(false);
    }
    // A /proc that was mounted in another namespace numbers processes differently.
    let ours =
        fs::read_link("/proc/self").ok()?.as_os_str() == std::process::id().to_string().as_str();
    let ticks = start_ticks(&pid.to_string()).filter(|_| ours && header.start_ticks != 0)?;
    Some(ticks == header.start_ticks)
}
