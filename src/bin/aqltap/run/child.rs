//! Starts the traced program, passes signals on to it, and ends the command with the program's exit
//! status or fatal signal.

use std::ffi::OsString;
use std::os::fd::AsRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fmt, io, mem};

use libc::c_int;
use nix::errno::Errno;
use nix::fcntl::{OFlag, open};
use nix::sys::prctl;
use nix::sys::signal::{SigSet, SigmaskHow, Signal, raise};
use nix::sys::signalfd::{SfdFlags, SignalFd, siginfo};
use nix::sys::stat::Mode;
use nix::unistd::{Pid, getpgid, getpgrp, getpid, getppid, getsid};

use crate::signals::{send, set_ignored};

/// The program could not be started.
#[derive(Debug)]
pub struct CannotStart {
    program: OsString,
    cause: io::Error,
}

impl CannotStart {
    /// The exit status that a shell gives for a program that it cannot start: 127 if the program is
    /// missing, and otherwise 126.
    pub fn status(&self) -> ExitCode {
        let missing = self.cause.kind() == io::ErrorKind::NotFound;
        ExitCode::from(if missing { 127 } else { 126 })
    }
}

impl fmt::Display for CannotStart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let program = self.program.display();
        write!(f, "cannot run `{program}`: {}", self.cause)?;
        let is_bare = !self.program.as_encoded_bytes().contains(&b'/');
        if self.cause.kind() == io::ErrorKind::NotFound && is_bare {
            write!(f, "\n  It was not found on PATH.")?;
            if std::path::Path::new(&self.program).is_file() {
                write!(f, " For the file in this folder, write `./{program}`.")?;
            }
        }
        Ok(())
    }
}

impl std::error::Error for CannotStart {}

/// The signals that a failed write raises, each with whether it was ignored when this command
/// started. The command ignores them, so that a closed pipe or a limit on file sizes gives an error
/// instead of killing it, and restores them for the traced program. The flags are accessed with
/// relaxed ordering, because they are written once, before `main` and so before any other thread.
static WRITE_SIGNALS: [(c_int, AtomicBool); 2] = [
    (libc::SIGPIPE, AtomicBool::new(false)),
    (libc::SIGXFSZ, AtomicBool::new(false)),
];

ctor::declarative::ctor! {
    /// Rust's start-up code ignores SIGPIPE, and opens `/dev/null` for any standard stream that is
    /// closed. The traced program should inherit neither change, so this runs first. It notes which
    /// signals were ignored, and fills the closed streams with descriptors that close on `exec`.
    // SAFETY: the function makes only system calls, and so needs nothing that Rust's start-up code
    // sets up.
    #[ctor(unsafe)]
    fn before_main() {
        for (signal, was_ignored) in &WRITE_SIGNALS {
            was_ignored.store(set_ignored(*signal, true), Ordering::Relaxed);
        }
        // `open` takes the lowest free descriptor, so it fills the closed standard streams first.
        while let Ok(null) = open(c"/dev/null", OFlag::O_RDWR | OFlag::O_CLOEXEC, Mode::empty())
            && null.as_raw_fd() <= libc::STDERR_FILENO
        {
            mem::forget(null);
        }
    }
}

/// The signals that the command waits for while the program runs. These are all signals, including
/// the real-time ones, except those that cannot be caught and those that concern the command's own
/// faults or its own input and output.
fn watched_signals() -> SigSet {
    use Signal::*;
    let mut watched = SigSet::all();
    for own in [
        SIGKILL, SIGSTOP, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSTKFLT, SIGSYS, SIGTRAP, SIGIO,
        SIGPIPE, SIGTTIN, SIGTTOU, SIGXFSZ,
    ] {
        watched.remove(own);
    }
    watched
}

/// Relaxed: only the main thread uses it.
static WAS_ASKED_TO_END: AtomicBool = AtomicBool::new(false);

/// Whether a signal that asks a process to end has come while a program ran.
pub fn was_asked_to_end() -> bool {
    WAS_ASKED_TO_END.load(Ordering::Relaxed)
}

fn note(info: &siginfo) {
    let asks = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];
    WAS_ASKED_TO_END.fetch_or(asks.contains(&(info.ssi_signo as c_int)), Ordering::Relaxed);
}

/// Runs `command` to its end, and meanwhile passes on the signals that this process gets. Every
/// other thread must block all signals, so that none is delivered there instead. `on_start` gets
/// the program's pid.
pub fn run(command: &mut Command, on_start: impl FnOnce(u32)) -> anyhow::Result<ExitStatus> {
    let watched = watched_signals();
    let arriving = SignalFd::with_flags(&watched, SfdFlags::SFD_CLOEXEC)?;
    let pending = SignalFd::with_flags(&watched, SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK)?;
    let inherited_mask = watched.thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    // While SIGCHLD is ignored, the kernel throws a child's exit status away.
    let sigchld_was_ignored = set_ignored(libc::SIGCHLD, false);

    let launcher = getpid();
    let prepare = move || {
        set_ignored(libc::SIGCHLD, sigchld_was_ignored);
        for (signal, was_ignored) in &WRITE_SIGNALS {
            set_ignored(*signal, was_ignored.load(Ordering::Relaxed));
        }
        // The command cannot catch SIGKILL and pass it on, so the kernel is asked to kill the
        // program when the command dies. The command may have died before that request.
        let _ = prctl::set_pdeathsig(Signal::SIGKILL);
        if getppid() != launcher {
            raise(Signal::SIGKILL)?;
        }
        Ok(inherited_mask.thread_set_mask()?)
    };
    // SAFETY: `prepare` runs between `fork` and `exec`, and makes only async-signal-safe calls.
    let started = unsafe { command.pre_exec(prepare) }.spawn();
    let child = started.map_err(|cause| CannotStart {
        program: command.get_program().to_owned(),
        cause,
    })?;

    on_start(child.id());

    let status = loop {
        if let Some(status) = reap(child.id())? {
            break status;
        }
        match arriving.read_signal() {
            Ok(Some(signal)) => pass_on(&signal, Pid::from_raw(child.id() as i32))?,
            Ok(None) | Err(Errno::EINTR) => {}
            Err(error) => return Err(error.into()),
        }
    };
    // Signals that are still pending were meant for the program, which has ended, so they are
    // discarded. A signal that comes later is meant for the command, and takes its usual effect.
    pending.for_each(|signal| note(&signal));
    inherited_mask.thread_set_mask()?;
    Ok(status)
}

/// Waits for every child that has ended, and returns the status of `program` if that is among them.
/// As a container's first process, the command is given each process that loses its parent, and those
/// would otherwise stay as zombies.
fn reap(program: u32) -> nix::Result<Option<ExitStatus>> {
    loop {
        let mut status = 0;
        // SAFETY: `waitpid` writes only to `status`.
        match Errno::result(unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) })? {
            0 => return Ok(None),
            pid if pid as u32 == program => return Ok(Some(ExitStatus::from_raw(status))),
            _ => {}
        }
    }
}

/// Sends the program a signal that the command got, unless the program has got it too.
fn pass_on(info: &siginfo, child: Pid) -> nix::Result<()> {
    note(info);
    let signal = info.ssi_signo as c_int;
    let same_group = getpgid(Some(child)) == Ok(getpgrp());
    let leads_session = getsid(None) == Ok(getpid());
    // A terminal signals the whole process group, except that a hang-up goes to the session's
    // leader alone. Such a signal must not be sent again: a second Ctrl-C makes many programs skip
    // their clean-up.
    let has_it_already = match signal {
        libc::SIGCHLD => true,
        _ if info.ssi_code != libc::SI_KERNEL => info.ssi_pid as i32 == child.as_raw(),
        libc::SIGHUP => same_group && !leads_session,
        libc::SIGINT | libc::SIGQUIT | libc::SIGTSTP | libc::SIGWINCH => same_group,
        _ => false,
    };
    if !has_it_already {
        send(child, signal);
    }
    if signal == libc::SIGTSTP {
        // After Ctrl-Z the shell waits for the command itself to stop, so the signal is raised
        // again here while it is unblocked.
        let stop = SigSet::from(Signal::SIGTSTP);
        stop.thread_unblock()?;
        raise(Signal::SIGTSTP)?;
        stop.thread_block()?;
    }
    Ok(())
}

/// Returns the program's exit status, or kills the command by the signal that killed the program.
pub fn end_like(status: ExitStatus) -> ExitCode {
    let Some(signal) = status.signal() else {
        return ExitCode::from(status.code().unwrap_or(1) as u8);
    };
    // The command must dump no core, since its core file could overwrite the program's.
    let _ = prctl::set_dumpable(false);
    set_ignored(signal, false);
    let _ = SigSet::all().thread_unblock();
    send(getpid(), signal);
    // The first process of a container survives a signal from itself. It exits with the status that
    // a shell reports for a death by that signal.
    ExitCode::from(128 + signal as u8)
}
