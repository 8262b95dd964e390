//! Calling a tool's code, which may be C++ that throws.
//!
//! A foreign exception aborts the process when it reaches `catch_unwind`, and would leave a queue
//! locked if it got past us. So the header compiles a `try` block into each C++ tool, and we call
//! the tool through that.

use std::ffi::{CStr, c_char, c_void};
use std::panic;

use crate::os::panics::Thrown;

type Call = unsafe extern "C-unwind" fn(*mut c_void);
type Failed = unsafe extern "C" fn(*mut c_void, *const c_char);
/// The header's `aqltap_guard`.
pub(crate) type TryBlock = unsafe extern "C-unwind" fn(Call, Failed, *mut c_void);

/// The way into one tool. A tool in C has no `try` block, and is called directly.
#[derive(Clone, Copy, Default)]
pub(crate) struct Guard(pub Option<TryBlock>);

impl Guard {
    /// That of the tool whose `aqltap_configure` this thread is in.
    pub(crate) fn current() -> Self {
        super::load::with_configuring(|tool| tool.guard).unwrap_or_default()
    }

    /// Runs `call`, which calls the tool and must not itself panic. An exception comes out as a
    /// panic, for the caller's caller to contain.
    #[inline(always)]
    pub(crate) fn call(self, mut call: impl FnMut()) {
        match self.0 {
            None => call(),
            Some(try_block) => {
                std::hint::cold_path();
                let mut call = call;
                through(try_block, &mut call)
            }
        }
    }
}

fn through(try_block: TryBlock, call: &mut dyn FnMut()) {
    struct Context<'a> {
        call: &'a mut dyn FnMut(),
        thrown: Option<String>,
    }
    unsafe extern "C-unwind" fn enter(context: *mut c_void) {
        // SAFETY: the `try` block passes on the context below.
        unsafe { ((*context.cast::<Context>()).call)() }
    }
    unsafe extern "C" fn failed(context: *mut c_void, what: *const c_char) {
        // SAFETY: as above, and `what` is null or the exception's terminated message.
        unsafe {
            let what = if what.is_null() {
                c"no message"
            } else {
                CStr::from_ptr(what)
            };
            (*context.cast::<Context>()).thrown = Some(what.to_string_lossy().into_owned());
        }
    }
    let mut context = Context { call, thrown: None };
    // SAFETY: both functions get the context that they expect, which outlives the call.
    unsafe { try_block(enter, failed, (&raw mut context).cast()) };
    if let Some(what) = context.thrown {
        // Unlike `panic!`, this runs no panic hook.
        panic::resume_unwind(Box::new(Thrown(what)));
    }
}
