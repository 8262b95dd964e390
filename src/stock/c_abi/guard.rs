//! Calling a C tool's code, which may really be C++ that throws.
//!
//! Rust cannot catch a C++ exception: the process aborts when one reaches `catch_unwind`. Letting
//! it pass through our code would leave a queue locked. So the header compiles a small function
//! with a `try` block into each C++ tool, and we make every call to the tool from inside that
//! function.

use std::ffi::{c_char, c_void};
use std::panic;

use super::pointers::input_text;
use crate::os::panics::Thrown;

/// The function of ours that a tool's `try` block calls, with a context pointer.
type Enter = unsafe extern "C-unwind" fn(*mut c_void);
/// The function of ours that a tool's `catch` block calls, with the context and the exception's
/// message.
type Failed = unsafe extern "C" fn(*mut c_void, *const c_char);
/// The type of the header's `aqltap_guard`, the function that holds a C++ tool's `try` block.
pub(crate) type TryBlock = unsafe extern "C-unwind" fn(Enter, Failed, *mut c_void);

/// How to call one tool: through its `try` block if it has one. A tool written in C has none, and
/// is called directly.
#[derive(Clone, Copy, Default)]
pub(crate) struct Guard(pub Option<TryBlock>);

impl Guard {
    /// The guard of the tool whose `aqltap_configure` is running on this thread. Outside any such
    /// call, it is a guard that calls directly.
    pub(crate) fn current() -> Self {
        super::load::with_configuring(|tool| tool.guard).unwrap_or_default()
    }

    /// Runs `call`, which calls the tool and must not itself panic. If the tool throws, this
    /// function panics, so that the code which switches off a panicking interceptor or callback
    /// handles both alike.
    #[inline(always)]
    pub(crate) fn call(self, mut call: impl FnMut()) {
        match self.0 {
            None => call(),
            Some(try_block) => {
                std::hint::cold_path();
                let mut call = call;
                call_in_try_block(try_block, &mut call)
            }
        }
    }
}

/// Runs `call` inside a tool's `try` block, and turns an exception that the block catches into a
/// panic.
fn call_in_try_block(try_block: TryBlock, call: &mut dyn FnMut()) {
    struct GuardedCall<'a> {
        call: &'a mut dyn FnMut(),
        thrown: Option<String>,
    }
    unsafe extern "C-unwind" fn enter(context: *mut c_void) {
        // SAFETY: the `try` block passes back the pointer that we gave it, which is to a live
        // `GuardedCall` that nothing else uses meanwhile.
        unsafe { ((*context.cast::<GuardedCall>()).call)() }
    }
    unsafe extern "C" fn failed(context: *mut c_void, what: *const c_char) {
        // SAFETY: the `catch` block passes back our pointer to the live `GuardedCall`. `what` is
        // null, or is the exception's message as a NUL-terminated string.
        unsafe {
            let what = input_text(what).unwrap_or(c"no message");
            (*context.cast::<GuardedCall>()).thrown = Some(what.to_string_lossy().into_owned());
        }
    }
    let mut context = GuardedCall { call, thrown: None };
    // SAFETY: `try_block` is the header's `aqltap_guard`, which only passes the context to `enter`
    // and `failed`. Both expect a `GuardedCall`, and this one outlives the call.
    unsafe { try_block(enter, failed, (&raw mut context).cast()) };
    if let Some(what) = context.thrown {
        // Unlike `panic!`, this runs no panic hook, so Rust prints no panic report for a C++
        // exception.
        panic::resume_unwind(Box::new(Thrown(what)));
    }
}
