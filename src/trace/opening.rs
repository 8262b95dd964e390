//! Opening the trace while the program gets on with its start-up.
//!
//! Creating the files takes longer than all else that we add to `hsa_init`. So a thread does it,
//! and whoever first needs the trace waits for that thread, or does the work if it has not begun.

use std::cell::Cell;
use std::sync::{Condvar, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;
use std::{io, mem};

use aqltap_trace::threads;
use aqltap_trace::write::{Options, Plan, Recorder};

use super::{RECORDER, publish};
use crate::runtime::log::{say, warning};
use crate::runtime::per_process::PerProcess;
use crate::runtime::{options, preload};
use crate::sync::{AtomicRef, Unpoison};

/// How long the program waits for a disk that does not answer, before it runs untraced.
const PATIENCE: Duration = Duration::from_secs(60);
/// A tool that never opens a trace keeps no more than this for one.
const MOST_EARLY: usize = 256;

type Opened = io::Result<(&'static Recorder, Option<String>)>;
type Early = Box<dyn FnOnce(&Recorder) + Send>;

enum Stage {
    Planned(Box<Plan>),
    Running,
    Done(Opened),
    Finished,
}

struct Opening {
    state: Mutex<(Stage, Option<JoinHandle<()>>)>,
    done: Condvar,
}

static PENDING: AtomicRef<Opening> = AtomicRef::none();
/// What is to be written as soon as there is a trace.
static EARLY: PerProcess<Vec<Early>> = PerProcess::new();

/// Has the trace opened when it is first needed. One spans every run of the runtime in a process.
pub(crate) fn plan() {
    static PLANNING: PerProcess<()> = PerProcess::new();
    let _planning = PLANNING.lock();
    // In this order, as `finish` publishes the one before it clears the other.
    if PENDING.get().is_some() || RECORDER.get().is_some() {
        return;
    }
    let mut settings = Options::default();
    settings.dir = options::output();
    settings.max_size = options::max_size();
    settings.paused = options::paused();
    settings.modelled_times = options::modelled_times();
    settings.warn = Some(say);
    match Plan::new(settings) {
        Ok(plan) => {
            PENDING.replace(Some(Box::leak(Box::new(Opening {
                state: Mutex::new((Stage::Planned(Box::new(plan)), None)),
                done: Condvar::new(),
            }))));
        }
        Err(error) => give_up(&error),
    }
}

/// Has a thread open a trace that is planned. Without one, [`finish`] does.
pub(crate) fn hasten() {
    if let Some(opening) = PENDING.get() {
        let mut state = opening.state.lock().unpoison();
        if let (Stage::Planned(_), None) = &*state {
            state.1 = threads::spawn("aqltap-open", || opening.run_aside()).ok();
        }
    }
}

impl Opening {
    fn run_aside(&self) {
        // This waits for the dynamic linker's lock. A program that starts the runtime in a library's
        // constructor holds that, and must not come to wait for us, who may need it.
        preload::own_file();
        let mut state = self.state.lock().unpoison();
        // The program may close any descriptor meanwhile.
        if !(matches!(state.0, Stage::Planned(_)) && threads::own_descriptors()) {
            return;
        }
        let Stage::Planned(plan) = mem::replace(&mut state.0, Stage::Running) else {
            return;
        };
        drop(state);
        threads::skip_low_descriptors();
        let opened = plan.carry_out().inspect(|opened| write_early(opened.0));
        self.state.lock().unpoison().0 = Stage::Done(opened);
        self.done.notify_all();
    }

    fn finish(&self) {
        let is_running = |state: &mut (Stage, _)| matches!(state.0, Stage::Running);
        let state = self.state.lock().unpoison();
        let waited = self.done.wait_timeout_while(state, PATIENCE, is_running);
        let (stage, thread) = &mut *waited.unpoison().0;
        let opened = match mem::replace(stage, Stage::Finished) {
            Stage::Planned(plan) => plan.carry_out(),
            Stage::Running => Err(io::ErrorKind::TimedOut.into()),
            Stage::Done(opened) => {
                // Were it the last thread, it would run the exit handlers without the program's files.
                thread.take().map(JoinHandle::join);
                opened
            }
            Stage::Finished => return,
        };
        match opened {
            Ok((recorder, warning)) => {
                publish(recorder);
                write_early(recorder);
                warning.inspect(|text| say(text));
            }
            Err(error) => give_up(&error),
        }
        PENDING.replace(None);
    }
}

/// Returns once a planned trace is open, or has failed to open.
#[cold]
pub(super) fn finish() {
    thread_local! {
        /// A signal handler may call `exit` in the middle of it.
        static FINISHING: Cell<bool> = const { Cell::new(false) };
    }
    if let Some(opening) = PENDING.get()
        && !FINISHING.replace(true)
    {
        opening.finish();
        FINISHING.set(false);
    }
}

fn give_up(error: &io::Error) {
    warning!(
        "cannot write a trace in {}: {error}; the program runs untraced. Set AQLTAP_OUTPUT to another folder",
        options::output().display()
    );
}

/// Has `write` run on the trace, now or when there is one. It never waits for that.
pub(crate) fn when_open(write: impl FnOnce(&Recorder) + Send + 'static) {
    if RECORDER.get().is_none() {
        let mut early = EARLY.lock();
        // Again, since `write_early` may have run meanwhile.
        if RECORDER.get().is_none() {
            if early.len() < MOST_EARLY {
                early.push(Box::new(write));
            }
            return;
        }
    }
    RECORDER.get().map(write);
}

fn write_early(recorder: &Recorder) {
    let early = mem::take(&mut *EARLY.lock());
    early.into_iter().for_each(|write| write(recorder));
}

/// Leaves the trace to the parent, after a fork.
pub(crate) fn forget() {
    PENDING.replace(None);
    RECORDER.replace(None);
}
