//! Working in a program that runs under a sanitizer which has replaced `malloc`, such as ASan.

use std::sync::OnceLock;

use super::linker;

/// What was found of a sanitizer in this process.
struct Sanitizer {
    is_present: bool,
    /// The functions that switch its leak checker off and on again for the calling thread.
    leak_switches: Option<(extern "C" fn(), extern "C" fn())>,
}

static FOUND: OnceLock<Sanitizer> = OnceLock::new();

/// Looks for a sanitizer in the process. This is done once, at start-up, because a look-up from a
/// hook could wait for the dynamic linker's lock.
pub(crate) fn look_for() {
    // SAFETY: `__lsan_disable` and `__lsan_enable` take no argument and return nothing.
    let find = |name| unsafe { linker::global(name) };
    _ = FOUND.set(Sanitizer {
        is_present: linker::is_defined(c"__sanitizer_get_allocated_size"),
        leak_switches: find(c"__lsan_disable").zip(find(c"__lsan_enable")),
    });
}

pub(crate) fn is_present() -> bool {
    FOUND.get().is_some_and(|found| found.is_present)
}

/// Runs `allocate` so that a leak checker ignores the memory that it takes.
///
/// Some memory is never freed: other threads may still be using it inside a hook, and ROCr 7.2
/// refuses to destroy our signals as it shuts down. A leak checker would fail the program for that.
#[inline]
pub(crate) fn ignoring_leaks<T>(allocate: impl FnOnce() -> T) -> T {
    let Some((off, on)) = FOUND.get().and_then(|found| found.leak_switches) else {
        return allocate();
    };
    off();
    let made = allocate();
    on();
    made
}
