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
    /// Runs the calling test again in a child process. In the child, this same call runs `body`
    /// with a temporary folder and `case`, and then exits.
    pub fn spawn(case: u64, body: impl FnOnce(&Path, u64)) -> Self {
        if let (Some(dir), Ok(case)) = (env::var_os(DIR), env::var(CASE)) {
            // SAFETY: `alarm` takes no pointer. It only sets a timer, which kills a child that
            // hangs.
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

    /// Waits for the next number that the child prints with [`say`], and returns it.
    pub fn hear(&mut self) -> u64 {
        let mut lines = (&mut self.output).lines().map(Result::unwrap);
        lines
            .find_map(|line| line.split_once(PREFIX)?.1.parse().ok())
            .expect("the child ended early")
    }

    /// Waits for the child to end. Its standard input stays open, so that any process that it
    /// forked goes on waiting in [`linger`].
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
        crate::data::segment_in(&self.dir).is_some()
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

/// Blocks the child process until the test drops its [`Child`], which closes the child's input.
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

/// The state of the simulated disk. It is one of the negative constants below, or else the number
/// of bytes that may still be written before the process is killed.
static DISK: AtomicI64 = AtomicI64::new(WORKING);
pub const WORKING: i64 = -1;
pub const BLOCKED: i64 = -2;
/// The disk is full: a file can be overwritten, but cannot grow.
pub const FULL: i64 = -3;
pub const BROKEN: i64 = -4;

pub fn set_disk(state: i64) {
    DISK.store(state, SeqCst);
}

/// Replaces the C library's `pwrite64`, to simulate the disk that `DISK` describes. In a child
/// process, only the log thread calls it.
#[unsafe(no_mangle)]
extern "C" fn pwrite64(fd: i32, bytes: *const u8, len: usize, offset: i64) -> isize {
    while DISK.load(SeqCst) == BLOCKED {
        thread::sleep(Duration::from_millis(5));
    }
    // SAFETY: the caller's descriptor and pointer go to the real system call unchanged, with a
    // length that is no greater than the caller's. `__errno_location` points to this thread's
    // `errno`.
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
                // A real kill can cut a write short only at a page boundary, so this one does the
                // same.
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
