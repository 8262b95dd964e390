//! Starts the program, passes signals on to it, and ends as it did.

use std::ffi::OsString;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fmt, io, mem, ptr};

use libc::c_int;

/// The program could not be started.
#[derive(Debug)]
pub struct CannotStart {
    program: OsString,
    cause: io::Error,
}

impl CannotStart {
    /// The status that a shell would give.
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

/// The signals by which a write fails. The launcher ignores them, so that its own output cannot
/// change how a run ends, and each has whether the caller did. Relaxed: written once, before `main`.
static WRITE_SIGNALS: [(c_int, AtomicBool); 2] = [
    (libc::SIGPIPE, AtomicBool::new(false)),
    (libc::SIGXFSZ, AtomicBool::new(false)),
];

// Rust's start-up code ignores SIGPIPE and opens any standard stream that is closed. The program
// should inherit neither change, so both are made before that.
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn note_inheritance() {
        for (signal, was_ignored) in &WRITE_SIGNALS {
            let was = set_action(*signal, libc::SIG_IGN);
            was_ignored.store(was == libc::SIG_IGN, Ordering::Relaxed);
        }
        for stream in 0..3 {
            // SAFETY: the path is terminated. `open` takes the lowest free number, which is this one.
            unsafe {
                if libc::fcntl(stream, libc::F_GETFD) < 0 {
                    libc::open(c"/dev/null".as_ptr(), libc::O_RDWR | libc::O_CLOEXEC);
                }
            }
        }
    }
    note_inheritance
};

/// Sets a signal's action to `SIG_DFL` or `SIG_IGN`, and returns what it was.
fn set_action(signal: c_int, action: libc::sighandler_t) -> libc::sighandler_t {
    // SAFETY: neither action runs any code of ours.
    unsafe { libc::signal(signal, action) }
}

fn send(pid: libc::pid_t, signal: c_int) {
    // SAFETY: `kill` takes no pointers.
    unsafe { libc::kill(pid, signal) };
}

#[derive(Clone, Copy)]
struct Signals(libc::sigset_t);

impl Signals {
    fn of(signals: impl IntoIterator<Item = c_int>) -> Self {
        // SAFETY: a signal set is plain bits, and all zero is the empty one.
        let mut set = unsafe { mem::zeroed() };
        for signal in signals {
            // SAFETY: `set` is a valid set.
            unsafe { libc::sigaddset(&mut set, signal) };
        }
        Self(set)
    }

    /// Changes this thread's mask, and returns the old one.
    fn mask(&self, how: c_int) -> Self {
        let mut old = Self::of([]);
        // SAFETY: both are valid sets.
        unsafe { libc::pthread_sigmask(how, &self.0, &mut old.0) };
        old
    }

    /// Takes one of these signals, which must be blocked. With `wait`, sleeps until there is one.
    fn take(&self, wait: bool) -> Option<libc::siginfo_t> {
        // SAFETY: both are plain integers, for which zero is valid.
        let (mut info, no_time) = unsafe { (mem::zeroed(), mem::zeroed()) };
        let timeout = if wait { ptr::null() } else { &no_time };
        // SAFETY: the set and `info` are valid, and the timeout is valid or null.
        (unsafe { libc::sigtimedwait(&self.0, &mut info, timeout) } > 0).then_some(info)
    }
}

/// Runs `command` to its end. Any other thread must block all signals.
pub fn run(command: &mut Command) -> anyhow::Result<ExitStatus> {
    use libc::{SIGABRT, SIGALRM, SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGPROF, SIGPWR, SIGQUIT};
    use libc::{SIGTERM, SIGTSTP, SIGURG, SIGUSR1, SIGUSR2, SIGVTALRM, SIGWINCH, SIGXCPU};
    let named = [
        SIGABRT, SIGALRM, SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGPROF, SIGPWR, SIGQUIT, SIGTERM,
        SIGTSTP, SIGURG, SIGUSR1, SIGUSR2, SIGVTALRM, SIGWINCH, SIGXCPU,
    ];
    let watched = Signals::of(named.into_iter().chain(libc::SIGRTMIN()..=libc::SIGRTMAX()));
    let callers_mask = watched.mask(libc::SIG_BLOCK);
    // While SIGCHLD is ignored, a child's status is thrown away.
    let callers_sigchld = set_action(SIGCHLD, libc::SIG_DFL);

    let launcher = std::process::id() as libc::pid_t;
    let prepare = move || {
        set_action(SIGCHLD, callers_sigchld);
        for (signal, was_ignored) in &WRITE_SIGNALS {
            match was_ignored.load(Ordering::Relaxed) {
                true => set_action(*signal, libc::SIG_IGN),
                false => set_action(*signal, libc::SIG_DFL),
            };
        }
        // SIGKILL cannot be caught and passed on, so the kernel is asked to do it.
        // SAFETY: these calls take no pointers.
        unsafe {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
            if libc::getppid() != launcher {
                libc::raise(libc::SIGKILL);
            }
        }
        callers_mask.mask(libc::SIG_SETMASK);
        Ok(())
    };
    // SAFETY: `prepare` makes only async-signal-safe calls.
    let started = unsafe { command.pre_exec(prepare) }.spawn();
    let mut child = started.map_err(|cause| CannotStart {
        program: command.get_program().to_owned(),
        cause,
    })?;

    let pid = child.id();
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if let Some(signal) = watched.take(true) {
            pass_on(&signal, pid as libc::pid_t);
        }
    };
    // What is still pending was meant for the program. From here on, a signal is meant for us.
    while watched.take(false).is_some() {}
    callers_mask.mask(libc::SIG_SETMASK);
    Ok(status)
}

fn pass_on(info: &libc::siginfo_t, child: libc::pid_t) {
    let signal = info.si_signo;
    // SAFETY: the kernel filled `info`, and the other calls take no pointers.
    let (sender, same_group, leads_session) = unsafe {
        (
            info.si_pid(),
            libc::getpgid(child) == libc::getpgrp(),
            libc::getsid(0) == libc::getpid(),
        )
    };
    // A terminal signals the whole group, save that a hang-up goes to the session's leader alone.
    // A second Ctrl-C would make many programs skip their clean-up.
    let has_it_already = match signal {
        libc::SIGCHLD => true,
        _ if info.si_code != libc::SI_KERNEL => sender == child,
        libc::SIGHUP => same_group && !leads_session,
        libc::SIGINT | libc::SIGQUIT | libc::SIGTSTP | libc::SIGWINCH => same_group,
        _ => false,
    };
    if !has_it_already {
        send(child, signal);
    }
    if signal == libc::SIGTSTP {
        // The shell waits for this process to stop.
        suffer(signal);
    }
}

/// Lets a signal take its effect on this process.
fn suffer(signal: c_int) {
    let before = Signals::of([signal]).mask(libc::SIG_UNBLOCK);
    send(std::process::id() as libc::pid_t, signal);
    before.mask(libc::SIG_SETMASK);
}

/// Gives the program's exit status, or dies by the signal that it died by.
pub fn end_like(status: ExitStatus) -> ExitCode {
    let Some(signal) = status.signal() else {
        return ExitCode::from(status.code().unwrap_or(1) as u8);
    };
    // A core dump of the launcher could overwrite the program's.
    // SAFETY: the call takes no pointers.
    unsafe { libc::prctl(libc::PR_SET_DUMPABLE, 0 as libc::c_ulong) };
    set_action(signal, libc::SIG_DFL);
    suffer(signal);
    // The first process of a container cannot signal itself to death.
    ExitCode::from(128 + signal as u8)
}
