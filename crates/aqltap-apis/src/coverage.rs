//! Which of ROCm's exported functions are traced, and why the others are not.

use crate::Function;

/// A stated reason why some of ROCm's functions are not traced, or have a signature that differs
/// between releases.
struct Gap {
    /// True if the functions are traced and the reason is about a differing signature. False if the
    /// reason says why they are not traced.
    traced: bool,
    reason: &'static str,
    /// The names of the functions that the reason covers. A final `*` matches any ending.
    patterns: &'static [&'static str],
}

include!("generated/coverage.rs");

/// What becomes of calls to an exported symbol.
#[derive(Clone, Copy, Debug)]
pub struct Coverage {
    /// The function that they are traced as, or `None` if they pass untouched.
    pub traced_as: Option<&'static Function>,
    /// Why they are not traced, or how the signature differs between releases. A symbol that is
    /// not traced has no reason only if it is newer than this crate.
    pub reason: Option<&'static str>,
}

/// Looks up a symbol of the HSA runtime, HIP or roctx.
pub fn of(symbol: &str) -> Coverage {
    let alias = ALIASES.iter().find(|alias| alias.0 == symbol);
    let traced_as = Function::named(alias.map_or(symbol, |alias| alias.1));
    let matches = |pattern: &&str| {
        pattern
            .strip_suffix('*')
            .map_or(*pattern == symbol, |start| symbol.starts_with(start))
    };
    let gap = GAPS
        .iter()
        .find(|gap| gap.traced == traced_as.is_some() && gap.patterns.iter().any(matches));
    Coverage {
        traced_as,
        reason: gap.map(|gap| gap.reason),
    }
}
