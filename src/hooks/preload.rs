//! Getting the runtime to load us as a tool when the dynamic linker has already loaded us.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::hsa::tables::RUNTIME_LIBRARY;
use crate::options::{self, tools_lib};
use crate::os::{environment, linker};

/// The file name of the stock tool.
const STOCK_TOOL: &str = "libaqltap.so";

fn own_path() -> Option<&'static Path> {
    linker::own_file().map(|file| OsStr::from_bytes(file.to_bytes()).as_ref())
}

/// Whether an entry of `LD_PRELOAD` or `HSA_TOOLS_LIB` names this library. `aqltap run` spells its
/// path differently in the two, so files of the same name are compared.
pub(super) fn is_this_library(entry: &Path) -> bool {
    let Some(own) = own_path().filter(|own| own.file_name() == entry.file_name()) else {
        return false;
    };
    let identity = |path: &Path| fs::metadata(path).map(|file| (file.dev(), file.ino())).ok();
    let without_token = entry
        .iter()
        .filter(|&part| part != options::PLATFORM_FOLDER);
    entry == own
        || Some(entry.as_os_str()) == own.file_name()
        || identity(own)
            .is_some_and(|own| Some(own) == identity(&PathBuf::from_iter(without_token)))
}

/// The entries of `HSA_TOOLS_LIB`. The first ends up nearest the GPU.
pub(super) fn listed_tools() -> Vec<PathBuf> {
    tools_lib::split(&env::var_os(options::TOOLS_LIB.name).unwrap_or_default())
}

/// Whether the runtime has been told to load its tools even if a profiler takes its table.
pub(super) fn runtime_loads_tools_beside_a_profiler() -> bool {
    env::var_os(options::LOAD_OLD_TOOLS.name).is_some_and(|value| value == "1")
}

/// If this library is in `LD_PRELOAD`, sets the variables that make the runtime load it as a tool.
///
/// ROCm 5.2 does not look for tools among the loaded libraries. From ROCm 6.1 on, the runtime skips
/// all tools once a profiler has registered, unless it is told otherwise. A value that tells it to
/// skip them is replaced, because rocprofiler-sdk leaves one behind for every child to inherit.
pub(super) fn ask_to_be_loaded() {
    let preloaded = env::var_os("LD_PRELOAD").unwrap_or_default();
    let mut preloaded = preloaded.as_bytes().split(|byte| b" :".contains(byte));
    let is_preloaded = preloaded.any(|entry| is_this_library(OsStr::from_bytes(entry).as_ref()));
    let Some(file) = own_path().filter(|_| is_preloaded) else {
        return;
    };
    let mut changes = Vec::new();
    if !runtime_loads_tools_beside_a_profiler() {
        changes.push((options::LOAD_OLD_TOOLS.name, "1".into()));
    }
    let mut tools = listed_tools();
    if !tools.iter().any(|tool| is_this_library(tool)) {
        // We go first, to be nearest the GPU. Only the stock tool stays ahead of us, so that its
        // trace shows the packets as we leave them.
        let stock_is_first = tools.first().is_some_and(|tool| tool.ends_with(STOCK_TOOL));
        tools.insert(stock_is_first.into(), file.into());
        changes.push((options::TOOLS_LIB.name, tools_lib::join(tools)));
    }
    if !changes.is_empty() {
        environment::set(&changes);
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
