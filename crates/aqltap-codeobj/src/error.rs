//! Why a file or a rule was refused.

use std::fmt;

/// This crate's result.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A refusal. Text from the input is escaped when one is displayed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The file is truncated or contradicts itself.
    Corrupt(String),
    /// The file is of a kind, version or target that this crate does not know.
    Unsupported(String),
    /// The input or the result passes a stated limit.
    TooLarge(String),
    /// The words do not make a rule.
    BadRule(String),
    /// The code object was patched before, with these other rules.
    AlreadyPatched(String),
    /// A function that a rule selects cannot be patched safely.
    #[non_exhaustive]
    Refused {
        /// The kernel or device function.
        function: String,
        /// The instruction at fault, as `llvm-objdump -d` numbers it.
        address: u64,
        /// What is wrong there.
        reason: String,
    },
}

impl Error {
    pub(crate) fn corrupt(what: impl Into<String>) -> Self {
        Self::Corrupt(what.into())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Corrupt(what) => write!(f, "truncated or corrupt file: {what}"),
            Self::Unsupported(what) => write!(f, "unsupported file: {what}"),
            Self::TooLarge(what) => write!(f, "too large: {what}"),
            Self::BadRule(what) => write!(f, "bad patch rule: {}", Printable(what)),
            Self::AlreadyPatched(rules) => write!(
                f,
                "already patched with `{}`; patch the original, with all the rules at once",
                Printable(rules)
            ),
            Self::Refused {
                function,
                address,
                reason,
            } => {
                write!(
                    f,
                    "cannot patch {} at {address:#x}: {reason}",
                    Printable(function)
                )
            }
        }
    }
}

impl std::error::Error for Error {}

/// Whether a terminal would act on `c`, or let it reorder the text around it.
fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text with its control characters escaped, so that it cannot drive a terminal.
pub struct Printable<'a>(pub &'a str);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match is_active(c) {
            true => write!(f, "{}", c.escape_default()),
            false => write!(f, "{c}"),
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn nothing_printed_can_drive_the_terminal_or_reorder_a_line() {
        assert_eq!(
            super::Printable("a\x1b\n\u{2028}\u{202e}\u{2066}\u{2069}é").to_string(),
            r"a\u{1b}\n\u{2028}\u{202e}\u{2066}\u{2069}é"
        );
    }
}
