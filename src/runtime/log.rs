//! What the library says. It all goes to stderr, a whole line in one write; never to stdout.

use std::fmt::{self, Write};

use tracing::field::Field;
use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

/// Writes `aqltap: TEXT` to stderr, with control characters and direction marks escaped.
pub(crate) fn say(text: &str) {
    try_to_say(text);
}

/// The same. Returns whether stderr took it.
pub(crate) fn try_to_say(text: &str) -> bool {
    let mut line = String::from("aqltap: ");
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            line.extend(c.escape_default());
        } else {
            line.push(c);
        }
    }
    line.push('\n');
    super::stderr::write(line.as_bytes())
}

/// Tells the user, on stderr and in the trace.
macro_rules! warning {
    ($($format:tt)+) => { $crate::trace::warn(&format!($($format)+)) };
}
pub(crate) use warning;

/// The same, for what could otherwise be said once per queue or packet.
macro_rules! warning_once {
    ($($format:tt)+) => {{
        static SAID: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);
        // Relaxed: the flag guards no data.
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

/// Unlike `tracing-subscriber`'s, this keeps no thread-local, so it works while the process exits.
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
