//! Regular expressions that choose kernels or ranges by name.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use aqltap_trace::names::{decode, demangle};
use regex_lite::{Regex, RegexBuilder};

/// The most bytes that a pattern may compile to.
const SIZE_LIMIT: usize = 1 << 20;
/// How deeply the groups of a pattern may nest.
const NEST_LIMIT: u32 = 50;

/// A regular expression that is searched for in a kernel's demangled name, and in its mangled one.
#[derive(Clone, Debug)]
pub struct Pattern(Regex);

impl Pattern {
    pub(crate) fn is_in(&self, text: &str) -> bool {
        self.0.is_match(text)
    }

    pub(crate) fn matches(&self, names: &KernelNames) -> bool {
        self.0.is_match(&names.demangled) || self.0.is_match(&names.mangled)
    }
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut builder = RegexBuilder::new(text);
        let built = builder
            .size_limit(SIZE_LIMIT)
            .nest_limit(NEST_LIMIT)
            .build();
        built
            .map(Self)
            .map_err(|error| format!("not a regular expression: {error}"))
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A kernel's mangled name and its demangled name, both spelled as reports show them.
pub(crate) struct KernelNames<'a> {
    mangled: Cow<'a, str>,
    demangled: String,
}

impl<'a> KernelNames<'a> {
    pub(crate) fn of(symbol: &'a [u8]) -> Self {
        Self {
            mangled: decode(symbol),
            demangled: demangle(symbol),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_is_searched_for_in_both_names() {
        let names = KernelNames::of(b"_Z7diffusejPfPKf");
        let matches = |text: &str| text.parse::<Pattern>().unwrap().matches(&names);
        assert!(matches(r"^diffuse\(unsigned int") && matches("^_Z7") && matches("ffu"));
        assert!(!matches("^diffuse$") && !matches("residual"));
    }

    #[test]
    fn a_malformed_huge_or_deep_pattern_is_refused() {
        let deep = format!("{}a{}", "(".repeat(100), ")".repeat(100));
        for text in ["(", "a{1000}{1000}{1000}", &deep] {
            assert!(text.parse::<Pattern>().is_err(), "{text}");
        }
    }
}
