//! Hooks on the calls that a program makes to HSA, HIP and roctx.
//!
//! [`at_table_registration`] hands over each library's table of functions, to patch. With the
//! `api-calls` feature, `on_call` runs a closure on entry to and exit from any function, with typed
//! arguments. Register while the tool is being built, inside [`export_tool!`](crate::export_tool).
//!
//! HSA's table always arrives. Those of HIP and roctx arrive if their preload libraries are in the
//! process; see `aqltap lib --help`.

#[cfg(feature = "api-calls")]
pub(crate) mod calls;
mod registration;
pub(crate) mod routes;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::{fmt, mem};

pub(crate) use registration::deliver_from_host;
pub use registration::{ApiTables, Libraries, at_table_registration};
#[cfg(feature = "api-calls")]
pub use {
    aqltap_apis::{Arguments, Domain, Function, args, types},
    calls::{Call, Phase, Selection, on_call},
};

use crate::link::{self, Ask};
use crate::os::{Unpoison, panics};
use crate::trace::warning;

/// The tool has been built, and tables may have been handed out: it is too late to register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConfigurationLocked;

impl fmt::Display for ConfigurationLocked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            "configuration locked: API callbacks must be registered while the tool is built",
        )
    }
}

impl std::error::Error for ConfigurationLocked {}

/// Registers a callback with the library whose chain this one has joined.
fn in_host(ask: Ask<'_>) -> Result<(), ConfigurationLocked> {
    (link::ask(ask) == Some(1))
        .then_some(())
        .ok_or(ConfigurationLocked)
}

/// Whether the tool has been built, so that no more callbacks can be registered.
///
/// Accesses are relaxed. A registry is read only after this has been set, and its first reading
/// takes the same mutex as `push` does. So a `push` either comes before that reading, or sees the
/// flag.
static LOCKED: AtomicBool = AtomicBool::new(false);

/// A list of a tool's callbacks. It grows until the configuration is locked, and from then on it is
/// read without taking a lock.
struct Registry<T> {
    /// The callbacks while the tool is still being built.
    open: Mutex<Vec<T>>,
    /// The final list of callbacks, which is moved here from `open` when it is first read.
    locked: OnceLock<Vec<T>>,
}

impl<T> Registry<T> {
    const fn new() -> Self {
        Self {
            open: Mutex::new(Vec::new()),
            locked: OnceLock::new(),
        }
    }

    fn push(&self, item: T) -> Result<(), ConfigurationLocked> {
        let mut open = self.open.lock().unpoison();
        if LOCKED.load(Relaxed) {
            return Err(ConfigurationLocked);
        }
        open.push(item);
        Ok(())
    }

    /// All the registered callbacks, in the order of registration. Call this only once the
    /// configuration is locked: the first call fixes the list, and anything pushed later would be
    /// lost.
    #[inline]
    fn all(&self) -> &[T] {
        self.locked
            .get_or_init(|| mem::take(&mut *self.open.lock().unpoison()))
    }
}

/// Runs one of a tool's callbacks until it panics, and from then on skips it.
#[derive(Default)]
struct PanicSwitch(AtomicBool);

impl PanicSwitch {
    fn run(&self, what: &str, callback: impl FnOnce()) {
        // The flag is relaxed and pairs with nothing. A thread that sees it late only runs the
        // callback once more, and the swap lets only one thread give the warning.
        if !self.0.load(Relaxed)
            && let Err(failure) = panics::catch(callback)
            && !self.0.swap(true, Relaxed)
        {
            warning!("{what} {failure} and is switched off; the program goes on without it");
        }
    }
}
