//! Controls a test program while it runs, and reads its output and files once it has ended.

use std::fmt;
use std::fs::{self, File};
use std::io::Write as _;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::str::FromStr;
use std::thread;
use std::time::{Duration, Instant};

use aqltap_softgpu::log;
use nix::sys::signal::{SigHandler, Signal, kill, killpg};
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::Pid;
use tempfile::TempDir;

pub(crate) const TRACE_DIR: &str = "aqltap-out";
pub(crate) const GPU_LOG_DIR: &str = "gpu-log";
const POLL: Duration = Duration::from_millis(5);

/// The working folder of one run. It is kept if the test fails.
struct WorkingFolder {
    dir: TempDir,
    /// A shell command that repeats the run.
    command_line: String,
}

impl WorkingFolder {
    fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    fn text(&self, name: &str) -> String {
        let bytes = fs::read(self.path(name)).expect("the output file was made at the start");
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

impl fmt::Display for WorkingFolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "--- command\n{}", self.command_line)?;
        for name in ["stdout", "stderr"] {
            let text = self.text(name);
            let tail = text.floor_char_boundary(text.len().saturating_sub(4000));
            write!(f, "--- {name}\n{}", &text[tail..])?;
        }
        Ok(())
    }
}

impl Drop for WorkingFolder {
    fn drop(&mut self) {
        if thread::panicking() {
            self.dir.disable_cleanup(true);
            eprintln!("kept {}, from:\n{self}", self.dir.path().display());
        }
    }
}

/// A child process that leads a process group of its own. Dropping this value kills the whole
/// group.
struct ProcessGroup {
    leader: Child,
    reaped: bool,
}

impl ProcessGroup {
    fn pid(&self) -> Pid {
        Pid::from_raw(self.leader.id().try_into().expect("a pid fits its type"))
    }

    /// Whether the group's first process has ended. This does not reap the process, so its id
    /// cannot be reused by an unrelated process before we have sent SIGKILL to the group.
    fn leader_ended(&self) -> bool {
        let flags = WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
        waitid(Id::Pid(self.pid()), flags) != Ok(WaitStatus::StillAlive)
    }

    /// Kills every process that is left in the group, and returns the exit status of the first
    /// process.
    fn end(&mut self) -> ExitStatus {
        if !std::mem::replace(&mut self.reaped, true) {
            _ = killpg(self.pid(), Signal::SIGKILL);
        }
        self.leader.wait().expect("the child is ours")
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.end();
    }
}

fn signal_numbered(number: i32) -> Signal {
    Signal::try_from(number).expect("the number is a signal's")
}

/// A program that has started. Dropping it kills its process group.
pub struct Running {
    group: ProcessGroup,
    folder: WorkingFolder,
    deadline: Instant,
}

impl Running {
    #[track_caller]
    pub(crate) fn start(mut command: Command, dir: TempDir, timeout: Duration) -> Self {
        // `Command` prints itself as a shell command, with its folder and its variables.
        let command_line = format!("{command:?}");
        // The program's output goes to files. With a pipe, reading to the end would wait for every
        // descendant of the program that had inherited the pipe.
        let file = |name| File::create(dir.path().join(name)).expect("the folder is ours");
        command
            .stdin(Stdio::piped())
            .stdout(file("stdout"))
            .stderr(file("stderr"));
        // Restore the default action of the signals that tests send. If the tests were started by
        // `nohup` or as a shell's background job, these signals are ignored, and the program would
        // inherit that.
        let restore_signals = || {
            for signal in [Signal::SIGINT, Signal::SIGQUIT, Signal::SIGHUP] {
                // SAFETY: `SIG_DFL` installs no handler, so no code of ours can be run by the
                // signal.
                unsafe { nix::sys::signal::signal(signal, SigHandler::SigDfl) }?;
            }
            Ok(())
        };
        // SAFETY: the closure calls only `signal`, which is async-signal-safe and so may be called
        // between fork and exec.
        let child = unsafe { command.pre_exec(restore_signals) }
            .process_group(0)
            .spawn();
        Self {
            group: ProcessGroup {
                leader: child.unwrap_or_else(|error| panic!("{command_line}: {error}")),
                reaped: false,
            },
            folder: WorkingFolder { dir, command_line },
            deadline: Instant::now() + timeout,
        }
    }

    /// The id of the process that was started, which is also the id of its process group.
    pub fn pid(&self) -> u32 {
        self.group.leader.id()
    }

    /// Where aqltap writes the trace.
    pub fn trace_dir(&self) -> PathBuf {
        self.folder.path(TRACE_DIR)
    }

    /// Returns what the program has written to standard output so far.
    pub fn stdout(&self) -> String {
        self.folder.text("stdout")
    }

    /// Returns what the program has written to standard error so far.
    pub fn stderr(&self) -> String {
        self.folder.text("stderr")
    }

    /// Writes a line to the program's standard input.
    pub fn send_line(&mut self, line: &str) {
        let stdin = self.group.leader.stdin.as_mut().expect("stdin is a pipe");
        writeln!(stdin, "{line}").expect("the program still reads its input");
    }

    /// Sends a signal to the process that was started, and not to its children.
    pub fn signal(&self, signal: i32) {
        _ = kill(self.group.pid(), signal_numbered(signal));
    }

    /// Sends a signal to the whole process group.
    pub fn signal_group(&self, signal: i32) {
        _ = killpg(self.group.pid(), signal_numbered(signal));
    }

    /// Polls `condition`. Fails if the program ends or the time runs out before it holds.
    #[track_caller]
    pub fn wait_until(&self, what: &str, mut condition: impl FnMut() -> bool) {
        loop {
            let ended = self.group.leader_ended();
            if condition() {
                return;
            }
            assert!(!ended, "the program ended before {what}");
            assert!(
                Instant::now() < self.deadline,
                "timed out waiting for {what}"
            );
            thread::sleep(POLL);
        }
    }

    /// Waits until standard output contains `text`.
    #[track_caller]
    pub fn wait_for_output(&self, text: &str) {
        self.wait_until(&format!("the output {text:?}"), || {
            self.stdout().contains(text)
        });
    }

    /// Waits for the process that was started to end, then kills any process that is left in its
    /// group.
    #[track_caller]
    pub fn wait(mut self) -> Outcome {
        self.wait_until("the program's end", || self.group.leader_ended());
        Outcome {
            pid: self.pid(),
            status: self.group.end(),
            stdout: self.stdout(),
            stderr: self.stderr(),
            folder: self.folder,
        }
    }
}

/// The result of a program that has ended. Its working folder is deleted when this value is
/// dropped.
pub struct Outcome {
    /// The id of the process that was started.
    pub pid: u32,
    /// The exit status of the process that was started.
    pub status: ExitStatus,
    /// All that the program wrote to standard output.
    pub stdout: String,
    /// All that the program wrote to standard error.
    pub stderr: String,
    folder: WorkingFolder,
}

impl Outcome {
    /// The program's working folder.
    pub fn dir(&self) -> &Path {
        self.folder.dir.path()
    }

    /// Where aqltap wrote the trace.
    pub fn trace_dir(&self) -> PathBuf {
        self.folder.path(TRACE_DIR)
    }

    /// Returns the software GPU's log of what it ran, with one entry for each process that used it.
    #[track_caller]
    pub fn gpu_logs(&self) -> Vec<log::Process> {
        log::read_dir(self.folder.path(GPU_LOG_DIR)).expect("the software GPU's log is readable")
    }

    /// Returns the software GPU's log of what it ran. Panics unless exactly one process used the
    /// GPU.
    #[track_caller]
    pub fn gpu_log(&self) -> log::Process {
        let mut logs = self.gpu_logs();
        assert_eq!(logs.len(), 1, "processes that used the software GPU");
        logs.remove(0)
    }

    /// Parses the value of each line `KEY=VALUE` on standard output. Test programs print such lines
    /// with `report`, from `scenario.hpp`.
    #[track_caller]
    pub fn values<T: FromStr<Err: fmt::Debug>>(&self, key: &str) -> Vec<T> {
        self.stdout
            .lines()
            .filter_map(|line| line.strip_prefix(key)?.strip_prefix('='))
            .map(|value| value.parse().expect("the value has the expected type"))
            .collect()
    }

    /// Parses the value of the line `KEY=VALUE` on standard output. Panics unless there is exactly
    /// one such line.
    #[track_caller]
    pub fn value<T: FromStr<Err: fmt::Debug>>(&self, key: &str) -> T {
        let mut values = self.values(key);
        assert_eq!(values.len(), 1, "lines that start with `{key}=`");
        values.remove(0)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}", self.status, self.folder)
    }
}
