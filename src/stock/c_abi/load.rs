//! Calling a C tool's `aqltap_configure`.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};
use std::ptr;
use std::sync::OnceLock;

use super::interceptor::CInterceptor;
use super::status::aqltap_status_string;
use super::tables::CRegistration;
use super::{ABI_VERSION, Guard, Status};
use crate::Stack;
use crate::os::{linker, panics};

/// What a tool's `aqltap_configure` is told about this library: the header's `aqltap_host_t`.
#[repr(C)]
struct Host {
    size: usize,
    abi_version: u32,
    version: *const c_char,
}

type Configure = unsafe extern "C-unwind" fn(&Host) -> Status;

/// What a tool has asked for so far in its running `aqltap_configure`. None of it takes effect
/// unless that function succeeds.
pub(super) struct Configuring {
    path: String,
    pub guard: Guard,
    /// The interceptors that the tool has added, each with the name that messages call it by.
    added: Vec<(String, CInterceptor)>,
    pub registrations: Vec<CRegistration>,
    /// This is set once the tool's `aqltap_configure` has succeeded. The tool's callbacks on API
    /// calls are registered at once, and stay silent until then.
    pub accepted: &'static OnceLock<()>,
}

impl Configuring {
    pub(super) fn add(&mut self, name: Option<String>, interceptor: CInterceptor) {
        self.added
            .push((name.unwrap_or_else(|| self.path.clone()), interceptor));
    }
}

thread_local! {
    /// The tool whose `aqltap_configure` is running on this thread, or null.
    static CONFIGURING: Cell<*mut Configuring> = const { Cell::new(ptr::null_mut()) };
}

/// Runs `work` on the state of the tool whose `aqltap_configure` is running on this thread. Returns
/// `None` if there is no such tool. `work` must not call the tool, which could call back into here.
pub(super) fn with_configuring<R>(work: impl FnOnce(&mut Configuring) -> R) -> Option<R> {
    // SAFETY: the pointer is set only while `configure` is calling the tool on this thread. For
    // that time, `configure` keeps the value alive and does not touch it.
    unsafe { CONFIGURING.get().as_mut() }.map(work)
}

/// Calls the `aqltap_configure` of a loaded tool. It adds the tool's interceptors to `stack`, or
/// returns the reason why the tool must be left out.
pub(crate) fn configure(library: *mut c_void, path: &str, stack: &mut Stack) -> Result<(), String> {
    // SAFETY: the library is open, and the header gives both functions these types.
    let (entry, guard) = unsafe {
        (
            linker::function::<Configure>(library, c"aqltap_configure"),
            Guard(linker::function(library, c"aqltap_guard")),
        )
    };
    let entry = entry.ok_or(
        "it exports no aqltap_configure. A tool in Rust that was built with another release of aqltap belongs in HSA_TOOLS_LIB",
    )?;
    let version = concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast();
    let host = Host {
        size: size_of::<Host>(),
        abi_version: ABI_VERSION,
        version,
    };

    let mut tool = Configuring {
        path: path.into(),
        guard,
        added: Vec::new(),
        registrations: Vec::new(),
        accepted: Box::leak(Box::default()),
    };
    let mut status = Status::ERROR;
    CONFIGURING.set(&raw mut tool);
    // SAFETY: `entry` is the tool's `aqltap_configure`, whose type the header fixes, and `host`
    // outlives the call.
    let returned = panics::catch(|| guard.call(|| status = unsafe { entry(&host) }));
    CONFIGURING.set(ptr::null_mut());

    returned.map_err(|what| format!("its aqltap_configure {what}"))?;
    if status != Status::SUCCESS {
        // SAFETY: `aqltap_status_string` returns a static C string for any value, even an unknown
        // one.
        let text = unsafe { CStr::from_ptr(aqltap_status_string(status)) }.to_string_lossy();
        return Err(format!(
            "its aqltap_configure returned {} ({text})",
            status.0
        ));
    }
    for registration in tool.registrations {
        registration.register();
    }
    tool.accepted.get_or_init(|| ());
    for (name, interceptor) in tool.added {
        *stack = interceptor.add_to(std::mem::take(stack), &name);
    }
    Ok(())
}
