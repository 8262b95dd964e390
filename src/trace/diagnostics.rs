//! The library's warnings and debug messages. Each goes to stderr as a whole line in one write.
//! Nothing ever goes to stdout, which belongs to the program.

use std::fmt::{self, Write};

use tracing::field::Field;
use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

use crate::options::Variable;
use crate::os::panics;
use crate::os::stderr::say;

/// The value of an environment variable. A value that cannot be parsed draws a warning, and the
/// variable then counts as unset.
pub(crate) fn setting<T>(variable: Variable<T>) -> Option<T> {
    match variable.read() {
        Ok(value) => value,
        Err(why) => {
            super::warn(&why);
            None
        }
    }
}

/// Whether an environment variable is set to a word for yes.
pub(crate) fn is_on(variable: Variable<bool>) -> bool {
    setting(variable) == Some(true)
}

/// Runs `body`, and turns a panic in it into a warning that names `what` failed. No panic may
/// unwind into the runtime or the C library.
pub(crate) fn contain(what: &str, body: impl FnOnce()) {
    if let Err(failure) = panics::catch(body) {
        super::warn(&format!("{what} {failure}; the program goes on"));
    }
}

/// Formats a warning, prints it on stderr, and adds it to the trace's notes.
macro_rules! warning {
    ($($format:tt)+) => { $crate::trace::warn(&format!($($format)+)) };
}
pub(crate) use warning;

/// Gives a warning only the first time that its call site is reached. This is for a problem that
/// every queue or packet could run into.
macro_rules! warning_once {
    ($($format:tt)+) => {{
        static SAID: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);
        // Relaxed: the swap only has to pick one thread to give the warning. No other data is
        // published through the flag.
        if !SAID.swap(true, std::sync::atomic::Ordering::Relaxed) {
            $crate::trace::warn(&format!($($format)+));
        }
    }};
}
pub(crate) use warning_once;

/// Shows `tracing` events up to `level`, unless the tool has set a subscriber of its own.
pub(crate) fn show_diagnostics(level: LevelFilter) {
    _ = tracing::subscriber::set_global_default(Diagnostics(level));
}

/// A `tracing` subscriber that prints events up to a given level on stderr, and ignores spans.
/// Unlike those of the `tracing-subscriber` crate it uses no thread-local, so it still works while
/// the process exits.
struct Diagnostics(LevelFilter);

impl Subscriber for Diagnostics {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event() && *metadata.level() <= self.0
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(self.0)
    }

    fn event(&self, event: &Event<'_>) {
        let mut line = format!("{}:", event.metadata().level().as_str().to_lowercase());
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            _ = match field.name() {
                "message" => write!(line, " {value:?}"),
                name => write!(line, " {name}={value:?}"),
            };
        });
        say(&line);
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}
