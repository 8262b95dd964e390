//! Living beside a sanitizer that has replaced `malloc`, such as ASan.

use std::sync::OnceLock;

use super::preload::global;

/// Whether there is one. It is first asked while the tool is loaded.
pub(crate) fn is_present() -> bool {
    static ANSWER: OnceLock<bool> = OnceLock::new();
    *ANSWER.get_or_init(|| !global(c"__sanitizer_get_allocated_size").is_null())
}

/// TSan sees our calls to `memcpy` and `free`, but neither our locks nor our atomics, and would fail
/// the program for races that are not there. GCC's asks the preloaded library for this text.
#[cfg(all(payload, feature = "built-in"))]
#[unsafe(no_mangle)]
extern "C" fn __tsan_default_suppressions() -> *const std::ffi::c_char {
    c"called_from_lib:libaqltap.so\n".as_ptr()
}
