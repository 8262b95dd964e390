//! Formats names and numbers for people to read, and makes text from a trace safe to print.

mod apart;

use std::borrow::Cow;

use aqltap_trace::model::Ending;

pub(crate) use apart::shorten_apart;
pub use aqltap_trace::names::printable;

/// How much of a result to show.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// How many characters a line may have. Names are shortened to keep within it.
    pub width: usize,
    /// The most rows in a table.
    pub rows: usize,
}

impl Layout {
    /// How many rows of a table are shown unless the user asks for another number.
    pub const ROWS: usize = 30;
    /// The same for the summary, which has many tables and is meant to fit a screen.
    pub const SUMMARY_ROWS: usize = 8;
}

/// Shortens text to `width` characters by cutting out its middle. Both ends are kept because the
/// names of templates often differ only at the end.
pub fn shorten(text: &str, width: usize) -> Cow<'_, str> {
    let length = text.chars().count();
    if length <= width {
        return text.into();
    }
    let kept = width.saturating_sub(1);
    let head = text.chars().take(kept - kept / 3);
    let tail = text.chars().skip(length - kept / 3);
    head.chain(['…']).chain(tail).take(width).collect()
}

/// Nanoseconds in the unit that suits them: `850 ns`, `12.30 µs`, `1.50 s`.
pub fn duration(ns: f64) -> String {
    match ns.abs() {
        ..999.5 => format!("{ns:.0} ns"),
        ..999_995.0 => format!("{:.2} µs", ns / 1e3),
        ..999_995_000.0 => format!("{:.2} ms", ns / 1e6),
        _ => format!("{:.2} s", ns / 1e9),
    }
}

/// Formats a whole number of nanoseconds as [`duration`] does.
pub(crate) fn ns(ns: u64) -> String {
    duration(ns as f64)
}

/// The unit in which a table shows its times.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TimeUnit {
    /// The one that suits each time.
    #[default]
    Fitting,
    /// Seconds.
    Second,
    /// Milliseconds.
    Millisecond,
    /// Microseconds.
    Microsecond,
    /// Nanoseconds.
    Nanosecond,
}

impl TimeUnit {
    /// Formats nanoseconds in this unit. A fixed unit has the digits to show a single nanosecond.
    pub(crate) fn duration(self, ns: f64) -> String {
        match self {
            Self::Fitting => duration(ns),
            Self::Second => format!("{:.9} s", ns / 1e9),
            Self::Millisecond => format!("{:.6} ms", ns / 1e6),
            Self::Microsecond => format!("{:.3} µs", ns / 1e3),
            Self::Nanosecond => format!("{ns:.0} ns"),
        }
    }

    pub(crate) fn ns(self, ns: u64) -> String {
        self.duration(ns as f64)
    }
}

/// Bytes in the unit that suits them: `512 B`, `4.00 KiB`, `1.50 GiB`.
pub fn bytes(bytes: u64) -> String {
    let (mut size, mut units) = (
        bytes as f64,
        ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"].iter(),
    );
    let mut unit = None;
    while size >= 1023.995 {
        (size, unit) = (size / 1024.0, units.next());
    }
    unit.map_or_else(|| format!("{bytes} B"), |unit| format!("{size:.2} {unit}"))
}

/// A count and its noun: `1 queue`, `2 queues`, `3 dispatches`.
pub fn count(n: u64, noun: &str) -> String {
    let ending = match noun {
        _ if n == 1 => "",
        "copy" => return format!("{n} copies"),
        _ if noun.ends_with("ch") || noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{n} {noun}{ending}")
}

/// A sentence for each kind of record of which some were lost.
pub fn losses<'a>(
    by_kind: impl IntoIterator<Item = (&'a str, u64)>,
) -> impl Iterator<Item = String> {
    let lost = by_kind.into_iter().filter(|&(_, lost)| lost > 0);
    lost.map(|(kind, lost)| match kind {
        "definitions" => format!(
            "records of definitions were lost: {lost}; a kernel or queue without one is shown by its number"
        ),
        _ => format!("records of {kind} were lost: {lost}"),
    })
}

/// Says how a process ended, as the rest of a sentence about it. There is nothing to say of one that
/// runs, or that exited in the ordinary way.
pub(crate) fn how_ended(ending: Ending) -> Option<String> {
    /// The names of Linux's first signals, from number 1 on.
    const SIGNALS: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM \
        STKFLT CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";
    Some(match ending {
        Ending::Running | Ending::Exited | Ending::Snapshot => return None,
        Ending::Left(status) => format!("left by _exit or exec, and ended with status {status}"),
        Ending::Replaced => "called exec".into(),
        Ending::Terminated => "was stopped by SIGTERM".into(),
        Ending::Killed(signal) => match (1..).zip(SIGNALS.split(' ')).find(|(n, _)| *n == signal) {
            Some((_, name)) => format!("was killed by SIG{name}"),
            None => format!("was killed by signal {signal}"),
        },
        _ => "ended by _exit, exec or a signal".into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortening_keeps_both_ends_within_the_width() {
        assert_eq!(shorten("äbcdefghijkl", 7), "äbcd…kl");
        assert_eq!(shorten("abc", 3), "abc");
        assert_eq!(shorten("abc", 0), "");
    }

    #[test]
    fn a_duration_never_rounds_up_to_a_thousand() {
        assert_eq!(duration(999.0), "999 ns");
        assert_eq!(duration(999.6), "1.00 µs");
        assert_eq!(duration(999_999.0), "1.00 ms");
    }
}
