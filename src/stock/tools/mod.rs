//! The user's tools, which `AQLTAP_TOOLS` lists. One in C uses the C ABI, and one in Rust joins as a
//! guest over the [link](crate::link).

mod answers;
mod guest;
mod packets;

use std::ffi::{CStr, CString, c_void};
use std::os::unix::ffi::OsStrExt;

use super::c_abi::load::configure;
use crate::os::linker;
use crate::trace::{self, warning};
use crate::{Stack, link, options};

/// Adds the interceptors of each tool. One that fails is left out, with a warning.
pub(super) fn with_tools(mut stack: Stack) -> Stack {
    let list = trace::setting(options::TOOLS).unwrap_or_default();
    let (paths, mut opened) = (list.as_bytes().split(|&byte| byte == b':'), Vec::new());
    for path in paths.filter(|path| !path.is_empty()) {
        let shown = String::from_utf8_lossy(path);
        let added = open(path).and_then(|library| {
            if opened.contains(&library) {
                return Ok(());
            }
            opened.push(library);
            // SAFETY: the library is open, and the entry point's name fixes its type.
            match unsafe { linker::function(library, link::ENTRY) } {
                Some(entry) => guest::join(entry, &mut stack),
                None => configure(library, &shown, &mut stack),
            }
        });
        if let Err(why) = added {
            warning!("the tool {shown} is left out: {why}");
        }
    }
    stack
}

/// Loads a tool's library, which is never unloaded.
///
/// A tool links against nothing, so the dynamic linker must find our functions for it in the global
/// scope. The runtime loads us outside that scope, so we first reopen our own library into it.
fn open(path: &[u8]) -> Result<*mut c_void, String> {
    let path = CString::new(path).map_err(|error| error.to_string())?;
    if let Some(own) = linker::own_file() {
        linker::reopen(own, libc::RTLD_GLOBAL);
    }
    // SAFETY: the path is terminated, and the user has asked for this library to be run. After a
    // failure, `dlerror` gives a terminated description of it.
    unsafe {
        // `RTLD_NOW` resolves every symbol here. If the tool needs a function that this version of
        // aqltap lacks, the user then gets a message now, and not a crash at the first call.
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_NODELETE);
        if library.is_null() {
            return Err(CStr::from_ptr(libc::dlerror())
                .to_string_lossy()
                .into_owned());
        }
        Ok(library)
    }
}
