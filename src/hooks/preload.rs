//! Getting the runtime to load us as a tool when the dynamic linker has already loaded us.

use std::env;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::hsa::tables::RUNTIME_LIBRARY;
use crate::options::{self, tools_lib};
use crate::os::{environment, linker};

/// If this library is in `LD_PRELOAD`, sets the variables that make the runtime load it as a tool.
///
/// ROCm 5.2 does not look for tools among the loaded libraries. From ROCm 6.1 on, the runtime skips
/// all tools once a profiler has registered, unless it is told otherwise.
pub(super) fn ask_to_be_loaded() {
    let Some(file) = linker::own_file() else {
        return;
    };
    let file = Path::new(OsStr::from_bytes(file.to_bytes()));
    let is_us = |entry: &OsStr| entry == file || Some(entry) == file.file_name();
    let preloaded = env::var_os("LD_PRELOAD").unwrap_or_default();
    let mut preloaded = preloaded.as_bytes().split(|byte| b" :".contains(byte));
    if !preloaded.any(|entry| is_us(OsStr::from_bytes(entry))) {
        return;
    }
    let mut missing = Vec::new();
    if env::var_os(options::LOAD_OLD_TOOLS.name).is_none() {
        missing.push((options::LOAD_OLD_TOOLS.name, "1".into()));
    }
    let mut tools = tools_lib::split(&env::var_os(options::TOOLS_LIB.name).unwrap_or_default());
    if !tools.iter().any(|tool| is_us(tool.as_os_str())) {
        tools.push(file.into());
        missing.push((options::TOOLS_LIB.name, tools_lib::join(tools)));
    }
    if !missing.is_empty() {
        environment::set(&missing);
    }
}

/// Whether an HSA runtime is running in this process. It is asked directly, since it may never have
/// given us its tables.
pub(super) fn runtime_is_running() -> bool {
    type GetInfo = unsafe extern "C" fn(attribute: u32, value: &mut u16) -> u32;
    const MAJOR_VERSION: u32 = 0;
    let library = linker::loaded_library(RUNTIME_LIBRARY).map(|file| linker::reopen(&file, 0));
    let Some(library) = library.filter(|library| !library.is_null()) else {
        return false;
    };
    // SAFETY: the library's handle is open. `hsa_system_get_info` has the type `GetInfo` when it is
    // asked for the major version, which is 16 bits wide. A runtime that is not running only
    // answers with an error.
    unsafe {
        linker::function::<GetInfo>(library, c"hsa_system_get_info")
            .is_some_and(|ask| ask(MAJOR_VERSION, &mut 0) == 0)
    }
}
