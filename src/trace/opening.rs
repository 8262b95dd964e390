//! Opening the trace, and keeping what is written before that.

use std::mem;
use std::sync::OnceLock;

use aqltap_trace::os::threads::uncancelled;
use aqltap_trace::write::{LogMode, Options, Recorder};

use super::{publish, recorder};
use crate::runtime::log::{try_to_say, warning};
use crate::runtime::options;
use crate::runtime::per_process::PerProcess;

/// A tool that never opens a trace keeps no more than this for one.
const MOST_EARLY_NOTES: usize = 256;

static EARLY_NOTES: PerProcess<Vec<String>> = PerProcess::new();
/// A note that is put in the trace of each forked child too. It is set before any trace is open.
pub(crate) static STANDING_NOTE: OnceLock<&str> = OnceLock::new();

/// Opens the trace unless it is open. One trace spans every run of the runtime in a process.
pub(crate) fn open() {
    static OPENING: PerProcess<()> = PerProcess::new();
    let _opening = OPENING.lock();
    if recorder().is_some() {
        return;
    }
    let mut settings = Options::default();
    settings.dir = options::output();
    settings.max_size = options::max_size();
    settings.paused = options::paused();
    settings.modelled_times = options::modelled_times();
    // The log gets a standing thread only when the runtime, which has threads anyway, starts.
    settings.log_mode = LogMode::OnDemand;
    settings.warn = Some(|text| {
        if !try_to_say(text) {
            note(text);
        }
    });
    match uncancelled(|| Recorder::start(settings)) {
        Ok(recorder) => {
            publish(recorder);
            STANDING_NOTE.get().inspect(|text| recorder.note(text));
            let early = mem::take(&mut *EARLY_NOTES.lock());
            early.iter().for_each(|text| recorder.note(text));
        }
        Err(error) => warning!(
            "cannot write a trace in {}: {error}; the program runs untraced. Set AQLTAP_OUTPUT to another folder",
            options::output().display()
        ),
    }
}

/// Adds a line to the trace's summary, even before the trace is open.
pub fn note(text: &str) {
    // Held while we look, so that `open` cannot pass between the look and the push.
    let mut early = EARLY_NOTES.lock();
    match recorder() {
        Some(recorder) => recorder.note(text),
        None if early.len() < MOST_EARLY_NOTES => early.push(text.into()),
        None => {}
    }
}
