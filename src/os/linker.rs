//! Asking the dynamic linker about loaded libraries and their symbols.

use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::mem;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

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

/// Finds a function in `library`, or with `RTLD_DEFAULT` in the process's global scope. A failed
/// look-up leaves no error for the program's next `dlerror` to find.
///
/// # Safety
/// `library` is `RTLD_DEFAULT` or an open handle, and `F` is the type of a pointer to that function.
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

/// Whether the program, or a library in its global scope, defines the function `name`.
pub(crate) fn is_defined(name: &CStr) -> bool {
    // SAFETY: the function is never called, so its real type does not matter.
    unsafe { function::<unsafe extern "C" fn()>(libc::RTLD_DEFAULT, name) }.is_some()
}

/// The path of a loaded library whose file name begins with `name`.
pub(crate) fn loaded_library(name: &str) -> Option<CString> {
    type Search<'a> = (&'a str, Option<CString>);
    unsafe extern "C" fn visit(
        object: *mut libc::dl_phdr_info,
        _: usize,
        search: *mut c_void,
    ) -> c_int {
        // SAFETY: the dynamic linker describes a loaded object, and passes on the pointer to the
        // `Search` that `loaded_library` gave it.
        let (path, (name, found)) = unsafe {
            (
                CStr::from_ptr((*object).dlpi_name),
                &mut *search.cast::<Search>(),
            )
        };
        let file = Path::new(OsStr::from_bytes(path.to_bytes())).file_name();
        let file = file.unwrap_or_default().as_bytes();
        *found = file.starts_with(name.as_bytes()).then(|| path.to_owned());
        found.is_some().into()
    }
    let mut search: Search = (name, None);
    // SAFETY: `visit` expects a pointer to a `Search`, and this one outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.1
}
