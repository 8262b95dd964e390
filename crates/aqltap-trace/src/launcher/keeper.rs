//! The launcher's thread, which hears of each process and folds its segment when it has ended.

use super::socket::Socket;
use super::watched::{Outcome, Watched};
use super::{Greeting, Shortfall, handed_over};
use crate::fold;
use crate::model::Binary;
use crate::os::{host, threads};
use crate::symbols::{OpenFiles, Symbolizer};
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsFd, AsRawFd};
use std::process::ExitStatus;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

/// How often the processes are looked at, and how often while one of them is ending.
const LOOK_EVERY: Duration = Duration::from_millis(100);
const LOOK_SOON: Duration = Duration::from_millis(5);
/// How often `/dev/shm` is searched for segments of processes that could not reach the launcher.
const SWEEP_EVERY: Duration = Duration::from_secs(1);
const STACK_BYTES: usize = 2 << 20;
/// Callers are taken this many at a time.
const BATCH: usize = 4;
/// How many descriptors must be free before that: three for each caller, and some for folding.
const SPARE_DESCRIPTORS: usize = 3 * BATCH + 12;

/// Looks after the traces of one run, from before its program starts until that has ended.
pub struct Keeper {
    /// Closing this tells the thread to hand its state back and end.
    stop: PipeWriter,
    state: Receiver<State>,
    program: Arc<OnceLock<u32>>,
}

struct State {
    listener: Socket,
    /// The program's pid, once it has been started.
    program: Arc<OnceLock<u32>>,
    /// Callers may be waiting until there are descriptors for them.
    is_crowded: bool,
    /// The connections whose message has not arrived yet.
    callers: Vec<Socket>,
    watched: Vec<Watched>,
    outcomes: Vec<Outcome>,
    /// The binaries that each living process has sent, by the id of its trace.
    binaries: HashMap<u128, OpenFiles>,
    symbolizer: Symbolizer,
}

impl Keeper {
    /// Starts to listen for the processes of the run with this id.
    pub fn start(run: &str) -> io::Result<Self> {
        let program = Arc::<OnceLock<u32>>::default();
        let mut state = State {
            program: program.clone(),
            is_crowded: false,
            listener: Socket::listen(run)?,
            callers: Vec::new(),
            watched: Vec::new(),
            outcomes: Vec::new(),
            binaries: HashMap::new(),
            symbolizer: Symbolizer::start()?,
        };
        let (stopped, stop) = io::pipe()?;
        let (give_back, taken) = mpsc::channel();
        threads::spawn_with_stack(c"aqltap-keeper", STACK_BYTES, move || {
            state.serve(&stopped);
            _ = give_back.send(state);
        })?;
        Ok(Self {
            stop,
            state: taken,
            program,
        })
    }

    /// Notes the program's pid. A launcher that is a container's first process has other children too:
    /// every process that has lost its parent.
    pub fn program_has_started(&self, pid: u32) {
        _ = self.program.set(pid);
    }

    /// Folds what is left, now that the program has ended with this status. Returns what the traces
    /// lack.
    pub fn finish(self, status: ExitStatus) -> Vec<Shortfall> {
        drop(self.stop);
        let Ok(mut state) = self.state.recv() else {
            return Vec::new();
        };
        state.take_greetings();
        loop {
            let (was_crowded, folded) = (state.is_crowded, state.outcomes.len());
            for watched in &mut state.watched {
                watched.program_has_ended(status);
            }
            if state.look(true) {
                std::thread::sleep(LOOK_SOON);
            } else if !was_crowded || state.outcomes.len() == folded {
                break;
            }
        }
        state.symbolizer.finish();
        let running = state.watched.iter().map(Watched::outcome);
        let all = state.outcomes.into_iter().chain(running);
        all.filter_map(Outcome::shortfall).collect()
    }
}

impl State {
    fn serve(&mut self, stopped: &PipeReader) {
        let mut swept = Instant::now();
        loop {
            self.take_greetings();
            let is_due = swept.elapsed() >= SWEEP_EVERY;
            let timeout = match self.look(is_due) {
                true => LOOK_SOON,
                false if self.watched.is_empty() => SWEEP_EVERY,
                false => LOOK_EVERY,
            };
            if is_due {
                fold::sweep();
                swept = Instant::now();
            }
            if self.wait(stopped, timeout) {
                return;
            }
        }
    }

    /// Waits for a caller, a message or the timeout. Returns whether the thread is to stop.
    fn wait(&self, stopped: &PipeReader, timeout: Duration) -> bool {
        let listener = Some(&self.listener).filter(|_| !self.is_crowded);
        let sockets = self.callers.iter().chain(listener).map(AsFd::as_fd);
        let fds = [stopped.as_fd()].into_iter().chain(sockets);
        let mut fds = Vec::from_iter(fds.map(|fd| libc::pollfd {
            fd: fd.as_raw_fd(),
            events: libc::POLLIN,
            revents: 0,
        }));
        // SAFETY: `poll` writes only to the entries of `fds`, whose number it is given.
        unsafe { libc::poll(fds.as_mut_ptr(), fds.len() as _, timeout.as_millis() as _) };
        fds[0].revents != 0
    }

    /// Starts to watch each process whose message has arrived, as far as the descriptors last. A
    /// message that has to wait keeps its segment, even if the process ends meanwhile.
    fn take_greetings(&mut self) {
        loop {
            self.receive();
            // The limit is raised only once the program has started, so that it does not inherit that.
            if self.program.get().is_some() {
                host::allow_more_descriptors();
            }
            let spare = (0..SPARE_DESCRIPTORS).map(|_| self.listener.as_fd().try_clone_to_owned());
            self.is_crowded = spare.collect::<io::Result<Vec<_>>>().is_err();
            if self.is_crowded {
                return;
            }
            for _ in 0..BATCH {
                match self.listener.accept() {
                    Ok(caller) if is_ours(&caller) => self.callers.push(caller),
                    Ok(_) => {}
                    Err(error) => {
                        self.is_crowded = error.kind() != io::ErrorKind::WouldBlock;
                        return self.receive();
                    }
                }
            }
        }
    }

    /// Takes the messages that have arrived from the callers.
    fn receive(&mut self) {
        self.callers.retain(|caller| match caller.receive() {
            Ok((bytes, file)) => {
                if let Some((id, binary)) = handed_over(&bytes) {
                    hold(&mut self.binaries, id, binary, file);
                } else {
                    let watch = |greeting| Watched::new(greeting, file, caller.peer_pidfd());
                    self.watched.extend(Greeting::decode(&bytes).map(watch));
                }
                false
            }
            Err(error) => error.kind() == io::ErrorKind::WouldBlock,
        });
    }

    /// Folds the segments of the processes that have ended. Returns whether any other is ending.
    fn look(&mut self, thoroughly: bool) -> bool {
        let before = self.outcomes.len();
        self.watched.retain_mut(|watched| {
            if let Some(&pid) = self.program.get() {
                watched.program_is(pid);
            }
            let Some(ending) = watched.ending(thoroughly) else {
                return true;
            };
            self.outcomes.push(watched.fold(ending));
            false
        });
        if self.outcomes.len() > before {
            // A process may have sent a binary just before it ended.
            self.take_greetings();
        }
        for Outcome { id, trace, .. } in &self.outcomes[before..] {
            if let Some(open) = self.binaries.remove(id) {
                self.symbolizer.add_to(trace.clone(), *id, open);
            }
        }
        self.watched.iter().any(Watched::is_ending)
    }
}

/// Keeps a binary open for the trace with this `id`. Processes that run the same one share it.
fn hold(binaries: &mut HashMap<u128, OpenFiles>, id: u128, binary: Binary, file: Option<File>) {
    let shared = binaries.values().find_map(|open| open.get(&binary));
    let file = shared.cloned().or(file.map(Arc::new));
    (binaries.entry(id).or_default()).extend(file.map(|file| (binary, file)));
}

/// Whether a caller belongs to this user, or is a process of the run that has changed its user.
/// Anyone can connect to an abstract address.
fn is_ours(caller: &Socket) -> bool {
    caller.peer().is_some_and(|(pid, user)| {
        user == host::user() || host::lineage(pid).any(|pid| pid == std::process::id())
    })
}
