//! Setting environment variables in a process whose other threads may be reading them.

use std::ffi::{CStr, CString, OsString, c_char};
use std::os::unix::ffi::OsStrExt;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

unsafe extern "C" {
    /// The C library's pointer to the array of `NAME=value` strings.
    safe static environ: AtomicPtr<*mut c_char>;
}

/// Sets environment variables, by pointing `environ` at a new array and leaving the old one intact.
///
/// `setenv` would not do, even in a constructor: another library's constructor may have started a
/// thread, and `setenv` can free the array while that thread's `getenv` is reading it.
pub(crate) fn set(variables: &[(&str, OsString)]) {
    /// Keeps the new array of variables reachable after the program's next `setenv`, so that a leak
    /// checker does not report it. The store is relaxed, because no code reads the pointer back.
    static KEPT: AtomicPtr<*mut c_char> = AtomicPtr::new(ptr::null_mut());

    let is_replaced = |entry: &[u8]| {
        let name = entry.split(|&byte| byte == b'=').next();
        variables.iter().any(|new| Some(new.0.as_bytes()) == name)
    };
    let mut entries = Vec::new();
    // Acquire: pairs with the store to `environ` at the end of this function, which another tool
    // library built on this crate may have made.
    let mut next = environ.load(Acquire);
    // SAFETY: `environ` is null, or an array of terminated strings that ends with a null pointer.
    unsafe {
        while let Some(&entry) = next.as_ref().filter(|entry| !entry.is_null()) {
            entries.extend((!is_replaced(CStr::from_ptr(entry).to_bytes())).then_some(entry));
            next = next.add(1);
        }
    }
    for (name, value) in variables {
        let entry = CString::new([name.as_bytes(), b"=", value.as_bytes()].concat());
        entries.extend(entry.map(CString::into_raw));
    }
    entries.push(ptr::null_mut());
    let entries = entries.leak().as_mut_ptr();
    KEPT.store(entries, Relaxed);
    // Release: a thread whose `getenv` loads the new pointer must find the array filled in.
    environ.store(entries, Release);
}
