//! Opening the trace, and keeping the notes that are added before it is open.

use std::mem;
use std::sync::OnceLock;

use aqltap_trace::model::Note;
use aqltap_trace::write::{LogMode, Options, Recorder};

use super::{is_on, publish, recorder, setting, warning, warnings};
use crate::link::{self, Ask};
use crate::options;
use crate::os::PerProcess;
use crate::os::threads::uncancelled;

/// The most notes that are kept while no trace is open. Without a limit, they would pile up in a
/// tool that never opens one.
const MOST_EARLY_NOTES: usize = 256;

static EARLY_NOTES: PerProcess<Vec<String>> = PerProcess::new();
static STANDING_NOTE: OnceLock<Note> = OnceLock::new();

/// Has `note` put in every trace that is opened from now on, those of forked children included.
pub(crate) fn standing_note(note: Note) {
    _ = STANDING_NOTE.set(note);
}

/// Opens the trace unless it is open. One trace spans every run of the runtime in a process.
pub(crate) fn open() {
    static OPENING: PerProcess<()> = PerProcess::new();
    let _opening = OPENING.lock();
    if recorder().is_some() || link::ask(Ask::OpenTrace).is_some() {
        return;
    }
    let mut settings = Options::default();
    let folder = setting(options::OUTPUT).unwrap_or_else(|| "aqltap-out".into());
    settings.dir = folder.clone();
    settings.max_size = setting(options::MAX_SIZE);
    settings.paused = is_on(options::PAUSED) || is_on(options::SELECTED_REGIONS);
    settings.modelled_times = is_on(options::MODELLED_TIMES);
    // Until the runtime starts, the thread that writes the file lives only for each flush. That way
    // we add no lasting thread to a process before the runtime has added its own.
    settings.log_mode = LogMode::OnDemand;
    // The recorder's own warnings go to stderr, and become notes only if that fails.
    settings.warn = Some(|text| warnings::show(text, false));
    match uncancelled(|| Recorder::start(settings)) {
        Ok(recorder) => {
            publish(recorder);
            if let Some(note) = STANDING_NOTE.get() {
                recorder.note(note.as_str());
            }
            let early = mem::take(&mut *EARLY_NOTES.lock());
            early.iter().for_each(|text| recorder.note(text));
        }
        Err(error) => warning!(
            "cannot write a trace in {}: {error}; the program runs untraced. Set AQLTAP_OUTPUT to another folder",
            folder.display()
        ),
    }
}

/// Adds a line to the trace's summary, even before the trace is open.
pub fn note(text: &str) {
    if link::ask(Ask::Note(text.into())).is_some() {
        return;
    }
    // Take the lock on the early notes before checking whether the trace is open. Otherwise `open`
    // could empty the list between our check and our push, and this note would never reach the
    // trace.
    let mut early = EARLY_NOTES.lock();
    match recorder() {
        Some(recorder) => recorder.note(text),
        None if early.len() < MOST_EARLY_NOTES => early.push(text.into()),
        None => {}
    }
}
