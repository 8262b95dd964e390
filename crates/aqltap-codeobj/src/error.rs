//! Why a file or a rule was refused.

use std::fmt;

use aqltap_trace::names::printable;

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
            Self::BadRule(what) => write!(f, "bad patch rule: {}", printable(what)),
            Self::AlreadyPatched(rules) => write!(
                f,
                "already patched with `{}`; patch the original, with all the rules at once",
                printable(rules)
            ),
            Self::Refused {
                function,
                address,
                reason,
            } => {
                write!(
                    f,
                    "cannot patch {} at {address:#x}: {reason}",
                    printable(function)
                )
            }
        }
    }
}

impl std::error::Error for Error {}
