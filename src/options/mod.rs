//! The name and the parser of every environment variable that the library reads.
//!
//! The command takes the same names and parsers for its options, so the two cannot disagree.

pub mod tools_lib;
pub mod units;
#[cfg(feature = "built-in")]
mod values;

use std::env;
use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;

use tracing::level_filters::LevelFilter;

#[cfg(feature = "built-in")]
pub use self::{stock::*, values::*};

/// The folder that `aqltap run` adds to each path in `LD_PRELOAD`, and that glibc replaces. Without
/// it, the path leads to the same file.
pub const PLATFORM_FOLDER: &str = "$PLATFORM";

/// An environment variable whose value is a `T`.
pub struct Variable<T> {
    /// The variable's name in the environment.
    pub name: &'static str,
    /// Parses the variable's value. An error says what is wrong with the value but does not quote
    /// it, because the caller's message does that.
    pub parse: fn(&OsStr) -> Result<T, String>,
}

impl<T> Variable<T> {
    /// Reads the variable from this process's environment. An empty variable counts as unset.
    ///
    /// # Errors
    /// If the value cannot be parsed, the error is the whole warning to show to the user.
    pub(crate) fn read(&self) -> Result<Option<T>, String> {
        let Some(value) = env::var_os(self.name).filter(|value| !value.is_empty()) else {
            return Ok(None);
        };
        let ignore = |why| format!("{}={} is ignored: {why}", self.name, value.display());
        (self.parse)(&value).map(Some).map_err(ignore)
    }
}

/// Declares a [`Variable`] for each line of the form `CONSTANT: Type = "NAME", parser;`.
macro_rules! variables {
    ($($constant:ident: $type:ty = $name:literal, $parse:expr;)+) => {$(
        #[doc = concat!("`", $name, "`.")]
        pub const $constant: Variable<$type> = Variable { name: $name, parse: $parse };
    )+};
}

// Every tool that is built on this crate reads the following variables.
variables! {
    PROXY_QUEUE: BackEnd = "ROCP_PROXY_QUEUE", |value| Ok(BackEnd::named(value));
    OUTPUT: PathBuf = "AQLTAP_OUTPUT", as_it_is;
    MAX_SIZE: u64 = "AQLTAP_MAX_SIZE", |value| units::size(&value.to_string_lossy());
    PAUSED: bool = "AQLTAP_PAUSED", switch;
    SELECTED_REGIONS: bool = "AQLTAP_SELECTED_REGIONS", switch;
    MODELLED_TIMES: bool = "AQLTAP_MODELLED_TIMES", switch;
    LOG: LevelFilter = "AQLTAP_LOG", |value| {
        parsed(value).map_err(|_| "expected one of off, error, warn, info, debug and trace".into())
    };
    TOOLS_LIB: OsString = "HSA_TOOLS_LIB", as_it_is;
    LOAD_OLD_TOOLS: OsString = "HSA_TOOLS_ROCPROFILER_V1_TOOLS", as_it_is;
}

/// The variables that only the stock tool reads.
#[cfg(feature = "built-in")]
mod stock {
    use std::num::NonZeroU64;

    use super::*;

    variables! {
        KERNEL_TRACE: bool = "AQLTAP_KERNEL_TRACE", switch;
        MEMORY_COPY_TRACE: bool = "AQLTAP_MEMORY_COPY_TRACE", switch;
        MEMORY_ALLOCATION_TRACE: bool = "AQLTAP_MEMORY_ALLOCATION_TRACE", switch;
        MARKER_TRACE: bool = "AQLTAP_MARKER_TRACE", switch;
        HIP_TRACE: bool = "AQLTAP_HIP_TRACE", switch;
        HIP_RUNTIME_TRACE: bool = "AQLTAP_HIP_RUNTIME_TRACE", switch;
        HIP_COMPILER_TRACE: bool = "AQLTAP_HIP_COMPILER_TRACE", switch;
        HSA_TRACE: bool = "AQLTAP_HSA_TRACE", switch;
        HSA_CORE_TRACE: bool = "AQLTAP_HSA_CORE_TRACE", switch;
        HSA_AMD_TRACE: bool = "AQLTAP_HSA_AMD_TRACE", switch;
        RUNTIME_TRACE: bool = "AQLTAP_RUNTIME_TRACE", switch;
        SYS_TRACE: bool = "AQLTAP_SYS_TRACE", switch;
        ARGS: bool = "AQLTAP_ARGS", switch;
        STREAMS: bool = "AQLTAP_STREAMS", switch;
        STACKS: bool = "AQLTAP_STACKS", switch;

        KERNEL_INCLUDE_REGEX: Pattern = "AQLTAP_KERNEL_INCLUDE_REGEX", parsed;
        KERNEL_EXCLUDE_REGEX: Pattern = "AQLTAP_KERNEL_EXCLUDE_REGEX", parsed;
        KERNEL_ITERATION_RANGE: Numbers = "AQLTAP_KERNEL_ITERATION_RANGE", parsed;
        SELECTED_REGIONS_REF_COUNT: bool = "AQLTAP_SELECTED_REGIONS_REF_COUNT", switch;
        RANGE: Pattern = "AQLTAP_RANGE", parsed;
        SAMPLE: NonZeroU64 = "AQLTAP_SAMPLE", |value| {
            parsed(value).map_err(|_| "expected a whole number from 1".into())
        };
        COLLECTION_PERIOD: Periods = "AQLTAP_COLLECTION_PERIOD", parsed;
        COLLECTION_PERIOD_UNIT: Unit = "AQLTAP_COLLECTION_PERIOD_UNIT", parsed;

        SERIALIZE: String = "AQLTAP_SERIALIZE", text;
        FENCE: String = "AQLTAP_FENCE", text;
        DELAY: String = "AQLTAP_DELAY", text;
        SKIP: String = "AQLTAP_SKIP", text;
        TOOLS: OsString = "AQLTAP_TOOLS", as_it_is;

        PATCH: String = "AQLTAP_PATCH", text;
        DUMP_CODE: PathBuf = "AQLTAP_DUMP_CODE", as_it_is;
        REPLACE_CODE: PathBuf = "AQLTAP_REPLACE_CODE", as_it_is;
        STRICT: bool = "AQLTAP_STRICT", switch;

        MEMORY_LIMIT: Size = "AQLTAP_MEMORY_LIMIT", parsed;
        HAMI_MEMORY_LIMIT: Size = "HIP_DEVICE_MEMORY_LIMIT", parsed;
        LIMIT_GROUP: GroupName = "AQLTAP_LIMIT_GROUP", parsed;
        CU_MASK: CuMask = "AQLTAP_CU_MASK", parsed;
        CU_SHARE: Percent = "AQLTAP_CU_SHARE", parsed;
        GPU_TIME: Percent = "AQLTAP_GPU_TIME", parsed;
    }

    fn text(value: &OsStr) -> Result<String, String> {
        Ok(value.to_string_lossy().into_owned())
    }
}

/// The parser for a path or a list of paths, whose bytes are kept unchanged.
fn as_it_is<T: From<OsString>>(value: &OsStr) -> Result<T, String> {
    Ok(value.to_owned().into())
}

/// The parser for a type that implements `FromStr`. Space around the value is ignored.
fn parsed<T: FromStr<Err: Display>>(value: &OsStr) -> Result<T, String> {
    let text = value.to_str().ok_or("it is not UTF-8")?;
    text.trim().parse().map_err(|why: T::Err| why.to_string())
}

/// The parser for a variable that is either on or off.
fn switch(value: &OsStr) -> Result<bool, String> {
    Ok(truth(&value.to_string_lossy())?)
}

/// Reads a word for yes or no, in any letter case.
///
/// # Errors
/// If the word means neither yes nor no, the error lists the words that are understood.
pub fn truth(word: &str) -> Result<bool, &'static str> {
    match word.trim().to_ascii_lowercase().as_str() {
        "1" | "y" | "yes" | "t" | "true" | "on" => Ok(true),
        "0" | "n" | "no" | "f" | "false" | "off" => Ok(false),
        _ => Err("expected yes or no (or 1, 0, true, false, on, off)"),
    }
}

/// A kind of proxy queue. `ROCP_PROXY_QUEUE` chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BackEnd {
    /// A soft queue in front of an untouched real one. The default.
    OwnRing,
    /// The runtime's `hsa_amd_queue_intercept_create`.
    Runtime,
}

impl BackEnd {
    /// The back end that this value of `ROCP_PROXY_QUEUE` chooses.
    #[doc(hidden)]
    pub fn named(value: &OsStr) -> Self {
        if value.is_empty() || value.as_encoded_bytes().starts_with(b"rocp") {
            Self::OwnRing
        } else {
            Self::Runtime
        }
    }
}
