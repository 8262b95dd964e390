//! The environment variables that every tool built on this crate reads.

use std::env;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::str::FromStr;

use tracing::level_filters::LevelFilter;

use super::log::warning;
use crate::queue::BackEnd;

/// `ROCP_PROXY_QUEUE`.
pub(crate) fn back_end() -> BackEnd {
    back_end_named(&env::var_os("ROCP_PROXY_QUEUE").unwrap_or_default())
}

/// The own ring if that variable's `value` is empty or starts with `rocp`.
pub fn back_end_named(value: &OsStr) -> BackEnd {
    if value.is_empty() || value.as_encoded_bytes().starts_with(b"rocp") {
        BackEnd::OwnRing
    } else {
        BackEnd::Runtime
    }
}

/// `AQLTAP_OUTPUT`: the folder of the trace.
pub(crate) fn output() -> PathBuf {
    let value = env::var_os("AQLTAP_OUTPUT").filter(|value| !value.is_empty());
    value.map_or_else(|| "aqltap-out".into(), PathBuf::from)
}

/// `AQLTAP_MAX_SIZE`: the most bytes that this process's trace may take.
pub(crate) fn max_size() -> Option<u64> {
    struct Size(u64);
    impl FromStr for Size {
        type Err = String;
        fn from_str(text: &str) -> Result<Self, String> {
            crate::units::size(text).map(Self)
        }
    }
    parsed("AQLTAP_MAX_SIZE", "a size such as 64M").map(|Size(bytes)| bytes)
}

/// `AQLTAP_PAUSED` and `AQLTAP_SELECTED_REGIONS`: start with capture off.
pub(crate) fn paused() -> bool {
    switch("AQLTAP_PAUSED") || switch("AQLTAP_SELECTED_REGIONS")
}

/// `AQLTAP_MODELLED_TIMES`: copied into the trace, so that reports can say so.
pub(crate) fn modelled_times() -> bool {
    switch("AQLTAP_MODELLED_TIMES")
}

/// `AQLTAP_LOG`: which diagnostics to show.
pub(crate) fn log_level() -> Option<LevelFilter> {
    parsed(
        "AQLTAP_LOG",
        "one of off, error, warn, info, debug and trace",
    )
}

/// The variable's value. One that cannot be read draws a warning and counts as unset.
pub(crate) fn parsed<T: FromStr>(name: &str, expected: &str) -> Option<T> {
    let value = env::var_os(name).filter(|value| !value.is_empty())?;
    let parsed = value.to_str().and_then(|text| text.trim().parse().ok());
    if parsed.is_none() {
        warning!(
            "{name}={} is ignored: it must be {expected}",
            value.display()
        );
    }
    parsed
}

/// Whether the variable is set to a word for yes.
pub(crate) fn switch(name: &str) -> bool {
    struct Switch(bool);
    impl FromStr for Switch {
        type Err = ();
        fn from_str(text: &str) -> Result<Self, ()> {
            match text.to_ascii_lowercase().as_str() {
                "1" | "y" | "yes" | "t" | "true" | "on" => Ok(Self(true)),
                "0" | "n" | "no" | "f" | "false" | "off" => Ok(Self(false)),
                _ => Err(()),
            }
        }
    }
    parsed(name, "1 or 0").is_some_and(|Switch(on)| on)
}
