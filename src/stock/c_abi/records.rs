//! The C ABI's functions for adding to the trace.

use std::ffi::c_char;

use super::pointers::input_text;
use super::status::status_of;
use super::{Status, writer};
use crate::os::invalid;
use crate::trace::{self, Counter, Label};

/// Gives `work` a copy of a tool's text.
///
/// # Safety
/// `text` is null, or a terminated string.
unsafe fn with_text(text: *const c_char, work: impl FnOnce(String) -> Status) -> Status {
    // SAFETY: the caller vouches for the text.
    match unsafe { input_text(text) } {
        Some(text) => work(text.to_string_lossy().into()),
        None => status_of(Err(invalid("the text is NULL"))),
    }
}

/// # Safety
/// `key` is null, or a terminated string.
#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn aqltap_annotate(key: *const c_char, value: i64) -> Status {
    let annotate = |key: String| writer::afterwards(false, move |it| it.annotate(&key, value));
    // SAFETY: the caller vouches for the text.
    unsafe { with_text(key, annotate) }
}

/// # Safety
/// `text` is null, or a terminated string.
#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn aqltap_label(text: *const c_char) -> Status {
    let label = |text: String| writer::afterwards(false, move |it| it.label(Label::new(&text)));
    // SAFETY: the caller vouches for the text.
    unsafe { with_text(text, label) }
}

/// # Safety
/// `text` is null, or a terminated string.
#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn aqltap_note(text: *const c_char) -> Status {
    let note = |text: String| {
        trace::note(&text);
        Status::SUCCESS
    };
    // SAFETY: the caller vouches for the text.
    unsafe { with_text(text, note) }
}

/// # Safety
/// `name` is null, or a terminated string.
#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn aqltap_count(name: *const c_char, amount: u64) -> Status {
    let count = |name: String| {
        Counter::new(&name, None).add(amount);
        Status::SUCCESS
    };
    // SAFETY: the caller vouches for the text.
    unsafe { with_text(name, count) }
}
