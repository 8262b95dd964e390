//! Containing a panic in a tool's code, so that it makes one message: ours.
//!
//! Rust's panic hook runs before anyone knows that the panic will be caught. Ours stands in for
//! the default one, and is silent only where we are about to catch. The doorbell cannot afford to
//! flag that for each call, so there the hook looks for the catching function on the stack.

use std::any::Any;
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::mem::{self, ManuallyDrop};
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::sync::{Mutex, Once};
use std::{ptr, thread};

use aqltap_trace::os::threads::uncancelled;

use crate::runtime::log::say;
use crate::sync::Unpoison;

thread_local! {
    // Neither has `Drop`, so that both work while the thread or the process exits.
    static CONTAINING: Cell<bool> = const { Cell::new(false) };
    /// What the hook kept back, until the panic is caught.
    static UNSAID: Cell<ManuallyDrop<Option<String>>> = const { Cell::new(ManuallyDrop::new(None)) };
}

/// The addresses of the functions that catch without [`contain`].
static CATCHERS: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// The payload of a panic that stands for a C++ exception, with its message.
pub(crate) struct Thrown(pub String);

/// Runs `call`. If it fails, gives words to follow its name: `panicked (MESSAGE, at FILE:LINE)`.
pub(crate) fn contain(call: impl FnOnce()) -> Result<(), String> {
    let outer = CONTAINING.replace(true);
    let result = uncancelled(|| panic::catch_unwind(AssertUnwindSafe(call)));
    CONTAINING.set(outer);
    result.map_err(describe)
}

/// Declares that `function` catches every panic below it, and passes it to [`describe`].
pub(super) fn caught_by(function: *const ()) {
    let mut catchers = CATCHERS.lock().unpoison();
    if !catchers.contains(&function.addr()) {
        catchers.push(function.addr());
    }
}

/// What [`contain`] says of a panic that this thread has just caught.
#[cold]
pub(crate) fn describe(panic: Box<dyn Any + Send>) -> String {
    let text = match (keep_back(None), panic.downcast_ref()) {
        (_, Some(Thrown(what))) => format!("threw an exception ({what})"),
        (Some(placed), None) => format!("panicked ({placed})"),
        (None, None) => format!("panicked ({})", message(&*panic)),
    };
    // Its destructor could panic in turn.
    mem::forget(panic);
    text
}

fn message(panic: &(dyn Any + Send)) -> &str {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    text.or(panic.downcast_ref::<&str>().copied())
        .unwrap_or("no message")
}

fn keep_back(text: Option<String>) -> Option<String> {
    ManuallyDrop::into_inner(UNSAID.replace(ManuallyDrop::new(text)))
}

/// Puts our hook in place of the default one. Any other stays, and so does one set later.
///
/// A `cdylib` has a standard library of its own, so a host written in Rust keeps its hook anyway.
pub(crate) fn quieten_default_hook() {
    static ONCE: Once = Once::new();
    if cfg!(panic = "abort") || thread::panicking() {
        return;
    }
    ONCE.call_once(|| {
        // Taking a hook leaves the default, which the second call gives us to compare with.
        let (current, default) = (panic::take_hook(), panic::take_hook());
        if !ptr::eq(&raw const *current, &raw const *default) {
            return panic::set_hook(current);
        }
        panic::set_hook(Box::new(move |info| {
            if !stays_quiet(info) {
                default(info);
            }
        }));
    });
}

fn stays_quiet(info: &PanicHookInfo<'_>) -> bool {
    // The last panic never reached us: the tool caught it, or this is the abort that it led to.
    if let Some(earlier) = keep_back(None) {
        say(&format!("an earlier panic on this thread: {earlier}"));
        return false;
    }
    // Whoever is debugging wants Rust's report, with its backtrace.
    if tracing::enabled!(kind: tracing::metadata::Kind::EVENT, tracing::Level::DEBUG)
        || !(CONTAINING.get() || catcher_on_stack())
    {
        return false;
    }
    let place = info
        .location()
        .map(|at| format!(", at {}:{}", at.file(), at.line()));
    keep_back(Some(format!(
        "{}{}",
        message(info.payload()),
        place.unwrap_or_default()
    )));
    true
}

fn catcher_on_stack() -> bool {
    type Visit = unsafe extern "C" fn(frame: *mut c_void, found: *mut c_void) -> c_int;
    // The unwinder that the standard library itself links.
    unsafe extern "C" {
        fn _Unwind_Backtrace(visit: Visit, found: *mut c_void) -> c_int;
        fn _Unwind_GetRegionStart(frame: *mut c_void) -> usize;
    }
    unsafe extern "C" fn visit(frame: *mut c_void, found: *mut c_void) -> c_int {
        // SAFETY: the unwinder passes a live frame, and `found` is the variable below.
        unsafe {
            let catches = CATCHERS
                .lock()
                .unpoison()
                .contains(&_Unwind_GetRegionStart(frame));
            *found.cast() = catches;
            // Anything but 0 ends the walk.
            catches.into()
        }
    }
    let mut found = false;
    // SAFETY: `visit` gets the variable that it expects.
    unsafe { _Unwind_Backtrace(visit, (&raw mut found).cast()) };
    found
}
