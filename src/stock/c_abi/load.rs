//! Loading the libraries of `AQLTAP_TOOLS`.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::ptr;

use super::interceptor::CInterceptor;
use super::tables::Registration;
use super::{ABI_VERSION, Guard, Status, aqltap_status_string};
use crate::Stack;
use crate::os::linker;
use crate::os::panics;
use crate::trace::warning;
use crate::{options, trace};

/// `aqltap_host_t`.
#[repr(C)]
struct Host {
    size: usize,
    abi_version: u32,
    version: *const c_char,
}

type Configure = unsafe extern "C-unwind" fn(&Host) -> Status;

/// A tool whose `aqltap_configure` is running.
pub(super) struct Configuring {
    path: String,
    pub guard: Guard,
    added: Vec<(String, CInterceptor)>,
    pub registrations: Vec<Registration>,
    /// Set once its `aqltap_configure` has succeeded.
    pub accepted: &'static std::sync::OnceLock<()>,
}

impl Configuring {
    pub(super) fn add(&mut self, name: Option<String>, interceptor: CInterceptor) {
        self.added
            .push((name.unwrap_or_else(|| self.path.clone()), interceptor));
    }
}

thread_local! {
    static CONFIGURING: Cell<*mut Configuring> = const { Cell::new(ptr::null_mut()) };
}

/// Gives `work`, which calls no tool, the tool that this thread is configuring.
pub(super) fn with_configuring<R>(work: impl FnOnce(&mut Configuring) -> R) -> Option<R> {
    // SAFETY: `configure` sets the pointer only while it leaves the value alone.
    unsafe { CONFIGURING.get().as_mut() }.map(work)
}

/// Adds the interceptors of each tool in `AQLTAP_TOOLS`. One that fails is left out, with a warning.
pub(crate) fn with_c_tools(mut stack: Stack) -> Stack {
    let list = trace::setting(options::TOOLS).unwrap_or_default();
    let mut opened = Vec::new();
    for path in list
        .as_bytes()
        .split(|&byte| byte == b':')
        .filter(|path| !path.is_empty())
    {
        let shown = String::from_utf8_lossy(path);
        let added = open(path).and_then(|library| {
            if opened.contains(&library) {
                return Ok(Vec::new());
            }
            opened.push(library);
            configure(library, &shown)
        });
        match added {
            Ok(added) => {
                for (name, interceptor) in added {
                    stack = stack.with_named(&name, interceptor);
                }
            }
            Err(why) => warning!("the tool {shown} is left out: {why}"),
        }
    }
    stack
}

/// Opens a tool for good. It links nothing, so our functions must be in the global scope for it;
/// the runtime opens us outside that.
fn open(path: &[u8]) -> Result<*mut c_void, String> {
    let path = CString::new(path).map_err(|error| error.to_string())?;
    if let Some(own) = linker::own_file() {
        linker::reopen(own, libc::RTLD_GLOBAL);
    }
    // SAFETY: the path is terminated, and the user has asked for this library to be run. After a
    // failure, `dlerror` gives a terminated description of it.
    unsafe {
        // Now, so that a function which this aqltap lacks is a message here, not a crash later.
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_NODELETE);
        if library.is_null() {
            return Err(CStr::from_ptr(libc::dlerror())
                .to_string_lossy()
                .into_owned());
        }
        Ok(library)
    }
}

fn configure(library: *mut c_void, path: &str) -> Result<Vec<(String, CInterceptor)>, String> {
    // SAFETY: the library is open, and the header gives both functions these types.
    let (entry, guard) = unsafe {
        (
            linker::function::<Configure>(library, c"aqltap_configure"),
            Guard(linker::function(library, c"aqltap_guard")),
        )
    };
    let entry = entry.ok_or(
        "it exports no aqltap_configure. A tool built with export_tool! belongs in HSA_TOOLS_LIB",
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
    // SAFETY: the tool's own function, called as the header says.
    let returned = panics::catch(|| guard.call(|| status = unsafe { entry(&host) }));
    CONFIGURING.set(ptr::null_mut());

    returned.map_err(|what| format!("its aqltap_configure {what}"))?;
    if status != Status::SUCCESS {
        // SAFETY: every status has a static string.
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
    Ok(tool.added)
}
