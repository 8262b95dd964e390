//! The library as the dynamic linker sees it: staying loaded, and getting in through `LD_PRELOAD`.

use std::borrow::Cow;
use std::ffi::{CStr, OsStr, OsString, c_void};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::{env, mem};

/// The file of the loaded object that holds `address`.
pub(crate) fn object_at(address: *const c_void) -> Option<&'static CStr> {
    // SAFETY: `dladdr` only looks the address up. Its strings last while the object is loaded,
    // which for us and for the runtime that calls us is as long as we run.
    unsafe {
        let mut info: libc::Dl_info = mem::zeroed();
        let found = libc::dladdr(address, &mut info) != 0 && !info.dli_fname.is_null();
        found.then(|| CStr::from_ptr(info.dli_fname))
    }
}

/// The tool that a function in the runtime's table belongs to, or `None` if it is the runtime's.
pub(crate) fn tool_at(function: *const c_void) -> Option<Cow<'static, str>> {
    let file = object_at(function).map_or("another tool".into(), CStr::to_string_lossy);
    (!file.contains("libhsa-runtime64")).then_some(file)
}

/// The address of a symbol in the process's global scope.
pub(crate) fn global(symbol: &CStr) -> *mut c_void {
    // SAFETY: the name is terminated. The error of a failed look-up is not left for the program.
    unsafe {
        let address = libc::dlsym(libc::RTLD_DEFAULT, symbol.as_ptr());
        libc::dlerror();
        address
    }
}

fn own_file() -> Option<&'static CStr> {
    object_at(own_file as *const c_void)
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Keeps the library mapped when the runtime closes it, however it was linked: exit handlers and
/// threads of ours outlive `OnUnload`.
pub(super) fn pin_library() {
    if let Some(file) = own_file() {
        // SAFETY: the library is loaded already, so no constructor runs.
        unsafe {
            libc::dlopen(
                file.as_ptr(),
                libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE,
            )
        };
    }
}

/// The body of the library's constructor. When preloaded, it has the runtime load it as a tool:
/// ROCm 5.2 does not look among loaded libraries, and from 6.1 a registered profiler makes the
/// runtime skip tools.
pub extern "C" fn on_library_start() {
    super::stderr::remember();
    let Some(file) = own_file().map(CStr::to_bytes) else {
        return;
    };
    let is_listed = |variable, separators: &[u8]| {
        let list = env::var_os(variable).unwrap_or_default();
        let mut entries = list.as_bytes().split(|byte| separators.contains(byte));
        entries.any(|entry| {
            entry == file || Some(OsStr::from_bytes(entry)) == as_path(file).file_name()
        })
    };
    if !is_listed("LD_PRELOAD", b" :") {
        return;
    }
    // SAFETY: a preloaded library's constructor runs before `main`, so the program has not started
    // the threads that could read the environment meanwhile.
    unsafe {
        if env::var_os("HSA_TOOLS_ROCPROFILER_V1_TOOLS").is_none() {
            env::set_var("HSA_TOOLS_ROCPROFILER_V1_TOOLS", "1");
        }
        if !is_listed("HSA_TOOLS_LIB", b" \"") {
            let others = env::var_os("HSA_TOOLS_LIB").unwrap_or_default();
            env::set_var("HSA_TOOLS_LIB", with_tool(others, file));
        }
    }
}

/// `list` with `file` at its end, escaped as the runtime expects.
fn with_tool(list: OsString, file: &[u8]) -> OsString {
    let mut list = list.into_vec();
    if !list.is_empty() {
        list.push(b' ');
    }
    for &byte in file {
        if b" \"\\".contains(&byte) {
            list.push(b'\\');
        }
        list.push(byte);
    }
    OsString::from_vec(list)
}

/// The path of a loaded library whose file's name begins with `name`.
#[cfg(feature = "api-calls")]
pub(crate) fn loaded_library(name: &str) -> Option<std::ffi::CString> {
    type Search<'a> = (&'a str, Option<std::ffi::CString>);
    unsafe extern "C" fn visit(
        object: *mut libc::dl_phdr_info,
        _: usize,
        search: *mut c_void,
    ) -> libc::c_int {
        // SAFETY: the dynamic linker describes a loaded object, and `search` is the variable below.
        let (path, (name, found)) = unsafe {
            (
                CStr::from_ptr((*object).dlpi_name),
                &mut *search.cast::<Search>(),
            )
        };
        let file = as_path(path.to_bytes()).file_name().unwrap_or_default();
        *found = (file.as_bytes().starts_with(name.as_bytes())).then(|| path.to_owned());
        found.is_some().into()
    }
    let mut search: Search = (name, None);
    // SAFETY: `visit` gets the variable that it expects.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.1
}

/// Whether an HSA runtime is running in this process without having loaded us.
#[cfg(feature = "built-in")]
pub(crate) fn runtime_passed_us_over() -> bool {
    if super::life::ever_loaded() {
        return false;
    }
    let Some(runtime) = loaded_library("libhsa-runtime64") else {
        return false;
    };
    type GetInfo = unsafe extern "C" fn(u32, *mut u16) -> u32;
    // SAFETY: the library is loaded already, and the function has that signature. Attribute 0, the
    // major version, is 16 bits wide; a runtime that is not running answers with an error.
    unsafe {
        let library = libc::dlopen(runtime.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        if library.is_null() {
            return false;
        }
        let symbol = libc::dlsym(library, c"hsa_system_get_info".as_ptr());
        mem::transmute::<*mut c_void, Option<GetInfo>>(symbol)
            .is_some_and(|ask| ask(0, &mut 0) == 0)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn our_entry_follows_the_callers_and_is_escaped() {
        assert_eq!(
            super::with_tool("a.so".into(), br#"/x y/"z\.so"#),
            r#"a.so /x\ y/\"z\\.so"#
        );
        assert_eq!(super::with_tool("".into(), b"/b.so"), "/b.so");
    }
}
