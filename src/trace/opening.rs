//! Opening the trace when it is first needed, which as a rule is for the first queue.
//!
//! Its files and its thread cost several times all else that we add to `hsa_init`.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::{io, mem};

use aqltap_trace::write::{Options, Plan, Recorder};

use super::{RECORDER, publish};
use crate::runtime::log::{say, warning};
use crate::runtime::options;
use crate::runtime::per_process::PerProcess;

/// A tool that never opens a trace keeps no more than this for one.
const MOST_EARLY: usize = 256;

type Write = Box<dyn FnOnce(&Recorder) + Send>;

static PLAN: PerProcess<Option<Plan>> = PerProcess::new();
/// Whether there is a plan, or one is being carried out.
static PENDING: AtomicBool = AtomicBool::new(false);
/// What is to be written as soon as there is a trace.
static EARLY: PerProcess<Vec<Write>> = PerProcess::new();

/// Has the trace opened when it is first needed. One spans every run of the runtime in a process.
pub(crate) fn plan() {
    let mut plan = PLAN.lock();
    if plan.is_some() || RECORDER.get().is_some() {
        return;
    }
    let mut settings = Options::default();
    settings.dir = options::output();
    settings.max_size = options::max_size();
    settings.paused = options::paused();
    settings.modelled_times = options::modelled_times();
    settings.warn = Some(say);
    *plan = Plan::new(settings).map_err(give_up).ok();
    // Release: as in `finish`.
    PENDING.store(plan.is_some(), Release);
    drop(plan);
    // `aqltap start` must find the process.
    if options::paused() {
        finish();
    }
}

/// Returns once a planned trace is open, or has failed to open.
#[cold]
pub(super) fn finish() {
    thread_local! {
        /// A signal handler may call `exit` in the middle of it.
        static FINISHING: Cell<bool> = const { Cell::new(false) };
    }
    // Acquire: pairs with the store below, which follows the publishing of the trace.
    if !PENDING.load(Acquire) || FINISHING.replace(true) {
        return;
    }
    let mut plan = PLAN.lock();
    if let Some(recorder) = plan
        .take()
        .and_then(|plan| plan.carry_out().map_err(give_up).ok())
    {
        publish(recorder);
        let early = mem::take(&mut *EARLY.lock());
        early.into_iter().for_each(|write| write(recorder));
    }
    PENDING.store(false, Release);
    drop(plan);
    FINISHING.set(false);
}

fn give_up(error: io::Error) {
    warning!(
        "cannot write a trace in {}: {error}; the program runs untraced. Set AQLTAP_OUTPUT to another folder",
        options::output().display()
    );
}

/// Has `write` run on the trace, now or when there is one. It opens none.
pub(crate) fn when_open(write: impl FnOnce(&Recorder) + Send + 'static) {
    if RECORDER.get().is_none() {
        let mut early = EARLY.lock();
        // Again, since `finish` may have run meanwhile.
        if RECORDER.get().is_none() {
            if early.len() < MOST_EARLY {
                early.push(Box::new(write));
            }
            return;
        }
    }
    RECORDER.get().map(write);
}

/// Leaves the trace to the parent, after a fork.
pub(crate) fn forget() {
    RECORDER.replace(None);
}
