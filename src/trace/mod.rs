//! The trace. Under `aqltap run --tool` it is the launcher's. A tool that runs by itself has the one that
//! [`Setup::open_trace`](crate::Setup::open_trace) opens; without that, what is here does nothing.

mod counter;
mod diagnostics;
mod ledger;
mod opening;
mod origin;
pub(crate) mod range_text;
pub(crate) mod slots;
pub(crate) mod warnings;

use aqltap_trace::model::Flags;
use aqltap_trace::write::Recorder;

pub use counter::Counter;
pub(crate) use diagnostics::{contain, is_on, setting, show_diagnostics, warning, warning_once};
pub(crate) use ledger::QueueTally;
pub use opening::note;
pub(crate) use opening::{open, standing_note};
pub(crate) use origin::Origin;

use crate::link::{self, Ask};
use crate::os::{AtomicRef, PerProcess, ProcessRef};

/// The writer of this process's trace, once the trace is open. A forked child has none at first.
static RECORDER: ProcessRef<Recorder> = ProcessRef::none();
/// The text of each label, in the order of their numbers. Labels can be made before the trace is
/// open.
static LABELS: [AtomicRef<String>; Flags::MOST_LABELS as usize] = [const { AtomicRef::none() }; _];
/// Held while a label is added or a trace is opened, so that every trace gets every label. A forked
/// child keeps the labels but has a lock of its own, since a thread that it lacks may hold this one.
static LABELLING: PerProcess<()> = PerProcess::new();

#[inline]
pub(crate) fn recorder() -> Option<&'static Recorder> {
    RECORDER.get()
}

/// Makes `recorder` the one that all threads write to, after giving it the labels made so far.
fn publish(recorder: &'static Recorder) {
    let _labelling = LABELLING.lock();
    for (number, text) in (0..).zip(LABELS.iter().map_while(AtomicRef::get)) {
        recorder.label(number, text);
    }
    RECORDER.set(Some(recorder));
}

/// Whether a trace is open and capture is on.
#[inline]
pub fn is_capturing() -> bool {
    match recorder() {
        Some(recorder) => recorder.capturing(),
        None => link::ask(Ask::IsCapturing) == Some(1),
    }
}

/// Switches capture on or off, as `aqltap start` and `aqltap stop` do.
pub fn set_capturing(on: bool) {
    link::ask(Ask::SetCapturing(on));
    if let Some(recorder) = recorder() {
        recorder.set_capturing(on);
    }
}

/// Adds a [`note`], and says it on stderr. While the runtime runs, another thread does the writing,
/// so a blocked stderr holds up no packet.
pub fn warn(text: &str) {
    if link::ask(Ask::Warn(text.into())).is_none() {
        note(text);
        warnings::show(text, true);
    }
}

/// A mark on packets that the trace keeps and its summary counts, such as a rule's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(Flags);

impl Label {
    /// The label with this text. A process has 16; further ones draw a warning and mark nothing.
    pub fn new(text: &str) -> Self {
        if let Some(flag) = link::ask(Ask::Label(text.into())) {
            return Self(Flags::from_bits_retain(flag as u32));
        }
        let _labelling = LABELLING.lock();
        for (number, label) in (0..).zip(&LABELS) {
            let known = label.get_or_make(|| {
                if let Some(recorder) = recorder() {
                    recorder.label(number, text);
                }
                text.into()
            });
            if known == text {
                return Self(Flags::label(number));
            }
        }
        let most = Flags::MOST_LABELS;
        warning!("a trace has {most} labels at most, so packets will not show `{text}`");
        Self(Flags::empty())
    }

    /// The bit that stands for this label among the flags of a packet's record.
    pub(crate) fn flag(self) -> Flags {
        self.0
    }
}
