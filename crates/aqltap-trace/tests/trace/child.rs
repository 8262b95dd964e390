//! Runs part of a test in a process of its own, on a disk that can be made to fail.

use aqltap_trace::read::{Trace, TraceSet};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{self, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{env, thread};
use tempfile::TempDir;

const DIR: &str = "AQLTAP_TEST_CHILD_DIR";
const CASE: &str = "AQLTAP_TEST_CHILD_CASE";
const PREFIX: &str = "child says ";
const LIMIT_SECONDS: u32 = 60;

pub struct Child {
    process: process::Child,
    output: BufReader<ChildStdout>,
    pub dir: TempDir,
}

impl Child {
    /// Starts the calling test again, where this call runs `body` on the folder and case instead.
    pub fn spawn(case: u64, body: impl FnOnce(&Path, u64)) -> Self {
        if let (Some(dir), Ok(case)) = (env::var_os(DIR), env::var(CASE)) {
            // SAFETY: the call has no preconditions.
            unsafe { libc::alarm(LIMIT_SECONDS) };
            body(dir.as_ref(), case.parse().unwrap());
            process::exit(0);
        }
        let dir = tempfile::tempdir().unwrap();
        let mut process = Command::new(env::current_exe().unwrap())
            .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
            .env(DIR, dir.path())
            .env(CASE, case.to_string())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        Self {
            output: BufReader::new(process.stdout.take().unwrap()),
            process,
            dir,
        }
    }

    /// The next number that the child [says](say).
    pub fn hear(&mut self) -> u64 {
        let mut lines = (&mut self.output).lines().map(Result::unwrap);
        lines
            .find_map(|line| line.split_once(PREFIX)?.1.parse().ok())
            .expect("the child ended early")
    }

    /// Leaves the child's input open, for any children of its own.
    pub fn wait(&mut self) -> ExitStatus {
        let input = self.process.stdin.take();
        let status = self.process.wait().unwrap();
        self.process.stdin = input;
        status
    }

    pub fn kill(&mut self) {
        self.process.kill().unwrap();
        self.wait();
    }

    pub fn trace(&self) -> Trace {
        let mut set = TraceSet::open([self.dir.path()]).unwrap();
        assert_eq!((set.traces.len(), set.unreadable.len()), (1, 0));
        set.traces.remove(0)
    }

    pub fn has_segment(&self) -> bool {
        let mut names = self
            .dir
            .path()
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().file_name());
        names.any(|name| name.to_string_lossy().starts_with("aqltap-"))
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.kill();
    }
}

pub fn say(number: u64) {
    println!("{PREFIX}{number}");
}

/// Returns when the test lets go of its [`Child`].
pub fn linger() {
    let _ = std::io::stdin().read_line(&mut String::new());
}

pub fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(
            start.elapsed().as_secs() < LIMIT_SECONDS.into(),
            "it never came to hold"
        );
        thread::sleep(Duration::from_millis(5));
    }
}

/// One of the constants below, or how many more bytes may be written before the process is killed.
static DISK: AtomicI64 = AtomicI64::new(WORKING);
pub const WORKING: i64 = -1;
pub const BLOCKED: i64 = -2;
/// A file cannot grow.
pub const FULL: i64 = -3;
pub const BROKEN: i64 = -4;

pub fn set_disk(state: i64) {
    DISK.store(state, SeqCst);
}

/// Takes the place of the C library's function, which only the log thread calls.
#[unsafe(no_mangle)]
extern "C" fn pwrite(fd: i32, bytes: *const u8, len: usize, offset: i64) -> isize {
    while DISK.load(SeqCst) == BLOCKED {
        thread::sleep(Duration::from_millis(5));
    }
    // SAFETY: the arguments are passed on as they came, with a length that is no greater.
    unsafe {
        let write = |len: usize| libc::syscall(libc::SYS_pwrite64, fd, bytes, len, offset) as isize;
        let fail = |error| {
            *libc::__errno_location() = error;
            -1
        };
        match DISK.load(SeqCst) {
            BROKEN => fail(libc::EIO),
            FULL if offset + len as i64 > libc::lseek(fd, 0, libc::SEEK_END) => fail(libc::ENOSPC),
            left @ 0.. if left < len as i64 => {
                // A kill cuts a write short only between pages.
                write(((offset + left) / 4096 * 4096 - offset).max(0) as usize);
                libc::raise(libc::SIGKILL) as isize
            }
            0.. => {
                DISK.fetch_sub(len as i64, SeqCst);
                write(len)
            }
            _ => write(len),
        }
    }
}
