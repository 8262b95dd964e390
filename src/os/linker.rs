//! Asking the dynamic linker about loaded libraries and their symbols.
//!
//! In a forked child, a thread that is gone may hold the dynamic linker's locks. [`global`],
//! [`is_defined`] and [`loaded_library`] take none there. A child may call the rest only while the
//! runtime starts, which loads libraries itself.

use std::ffi::{CStr, c_int, c_void};
use std::mem;

pub(crate) use aqltap_shim::{is_defined, loaded_library};

/// The path of the loaded library or executable whose memory contains `address`.
pub(crate) fn object_at(address: *const c_void) -> Option<&'static CStr> {
    // SAFETY: `dladdr` only looks the address up. Its strings last while the object is loaded, and
    // we ask only about this library, the runtime and other tools, which stay loaded while we run.
    unsafe {
        let mut info: libc::Dl_info = mem::zeroed();
        let found = libc::dladdr(address, &mut info) != 0 && !info.dli_fname.is_null();
        found.then(|| CStr::from_ptr(info.dli_fname))
    }
}

/// The file of the library that this code is linked into.
pub(crate) fn own_file() -> Option<&'static CStr> {
    object_at(own_file as *const c_void)
}

/// Calls `dlopen` with extra `flags` on a library that is loaded already. The handle is never
/// closed, and is null if no such library is loaded.
pub(crate) fn reopen(file: &CStr, flags: c_int) -> *mut c_void {
    // SAFETY: with `RTLD_NOLOAD` nothing is loaded, so no constructor runs.
    unsafe { libc::dlopen(file.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD | flags) }
}

/// Finds a function in the process's global scope.
///
/// # Safety
/// `F` is the type of a pointer to that function.
pub(crate) unsafe fn global<F: Copy>(name: &CStr) -> Option<F> {
    const { assert!(size_of::<F>() == size_of::<usize>()) };
    // SAFETY: the caller promises that `F` is the right type of pointer for the function.
    aqltap_shim::global_symbol(name).map(|address| unsafe { mem::transmute_copy(&address) })
}

/// Finds a function in `library`. A failed look-up leaves no error for the program's next `dlerror`
/// to find.
///
/// # Safety
/// `library` is `RTLD_NEXT` or an open handle, and `F` is the type of a pointer to that function.
pub(crate) unsafe fn function<F: Copy>(library: *mut c_void, name: &CStr) -> Option<F> {
    const { assert!(size_of::<F>() == size_of::<*mut c_void>()) };
    // SAFETY: the name ends with a null byte. The caller promises that the library's handle is
    // open, and that `F` is the right type of pointer for the function.
    unsafe {
        let address = libc::dlsym(library, name.as_ptr());
        libc::dlerror();
        (!address.is_null()).then(|| mem::transmute_copy(&address))
    }
}
