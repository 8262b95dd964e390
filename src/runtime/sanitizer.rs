//! Living beside a sanitizer that has replaced `malloc`, such as ASan.

use std::ffi::c_void;
use std::mem;
use std::sync::OnceLock;

use super::preload::global;

type Switch = Option<extern "C" fn()>;

/// If there is one, what turns its leak checker off and on for a thread. It is first asked while
/// the tool is loaded, since a later lookup could wait for the dynamic linker.
fn switches() -> Option<[Switch; 2]> {
    static ANSWER: OnceLock<Option<[Switch; 2]>> = OnceLock::new();
    // SAFETY: both functions have this type, and null is `None`.
    let find = |name| unsafe { mem::transmute::<*mut c_void, Switch>(global(name)) };
    *ANSWER.get_or_init(|| {
        let is_present = !global(c"__sanitizer_get_allocated_size").is_null();
        is_present.then(|| [c"__lsan_disable", c"__lsan_enable"].map(find))
    })
}

pub(crate) fn is_present() -> bool {
    switches().is_some()
}

/// Runs `create`, which has the runtime allocate for us, unseen by a leak checker. ROCr 7.2 refuses
/// to destroy our signals when it shuts down, and the checker would fail the program for that.
pub(crate) fn unwatched<T>(create: impl FnOnce() -> T) -> T {
    let Some([Some(off), Some(on)]) = switches() else {
        return create();
    };
    off();
    let made = create();
    on();
    made
}

/// TSan sees our calls to `memcpy` and `free`, but neither our locks nor our atomics, and would fail
/// the program for races that are not there. GCC's asks the preloaded library for this text.
#[cfg(all(payload, feature = "built-in"))]
#[unsafe(no_mangle)]
extern "C" fn __tsan_default_suppressions() -> *const std::ffi::c_char {
    c"called_from_lib:libaqltap.so\n".as_ptr()
}
