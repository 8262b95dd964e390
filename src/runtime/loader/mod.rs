//! Shows each code object to the interceptors as it is loaded, and loads what they put in its place.
//!
//! A reader is made before its agent is known, so its bytes are only noted then.

pub(crate) mod sources;

use std::collections::HashMap;
use std::ffi::c_char;
use std::ptr;
use std::sync::Mutex;

use hsa_sys::{
    hsa_agent_info_t, hsa_agent_t, hsa_code_object_reader_t, hsa_code_object_t, hsa_executable_t,
    hsa_loaded_code_object_t, hsa_status_t,
};

use super::log::{warning, warning_once};
use super::session::Session;
use super::tables::{SUCCESS, next};
use crate::sync::Unpoison;
use crate::{CodeLoad, Gpu};
use sources::{Handle, Sources};

/// What the load hooks remember.
#[derive(Default)]
pub(crate) struct Loader {
    sources: Sources,
    /// By executable. The runtime destroys the last of those after it has unloaded us, so what is
    /// still here then is never freed.
    replacements: Mutex<HashMap<u64, Vec<Replacement>>>,
}

/// Code that stands in for the application's. The runtime keeps a pointer to the bytes, and hands
/// it to profilers and debuggers.
struct Replacement {
    reader: hsa_code_object_reader_t,
    _bytes: Vec<u8>,
}

pub(crate) fn asic_revision(gpu: &Gpu) -> Option<u32> {
    const REVISION: hsa_agent_info_t =
        hsa_agent_info_t(hsa_sys::hsa_amd_agent_info_t::HSA_AMD_AGENT_INFO_ASIC_REVISION.0);
    let mut revision = 0u32;
    // SAFETY: the attribute is 32 bits wide.
    let status = unsafe {
        next!(core.hsa_agent_get_info_fn(gpu.agent(), REVISION, (&raw mut revision).cast()))
    };
    (status == SUCCESS).then_some(revision)
}

/// Runs the interceptors, and then the application's call or the same with a reader of ours.
fn load(
    executable: hsa_executable_t,
    agent: Option<hsa_agent_t>,
    handle: Handle,
    load_original: impl FnOnce() -> hsa_status_t,
    load_reader: impl FnOnce(hsa_code_object_reader_t) -> hsa_status_t,
) -> hsa_status_t {
    let Some(session) = Session::current() else {
        return load_original();
    };
    let Some(source) = session.loader.sources.get(handle) else {
        let status = load_original();
        if status == SUCCESS {
            warning_once!("a code object whose bytes aqltap could not see was loaded unchanged");
        }
        return status;
    };
    let mut code = CodeLoad {
        // SAFETY: the application is loading from this source, so it is still valid.
        original: unsafe { source.bytes() },
        gpu: agent.and_then(|agent| session.gpu(agent.handle)),
        replacement: None,
        fallback: true,
        failed: false,
    };
    session
        .stack
        .each(|member| member.on_code_loading(&mut code));
    if code.failed {
        return hsa_status_t::HSA_STATUS_ERROR_INVALID_CODE_OBJECT;
    }
    let Some(bytes) = code.replacement.filter(|bytes| bytes != code.original) else {
        return load_original();
    };

    let mut reader = hsa_code_object_reader_t { handle: 0 };
    // SAFETY: the bytes outlive the reader, and moving their vector does not move them.
    let mut status = unsafe {
        next!(core.hsa_code_object_reader_create_from_memory_fn(
            bytes.as_ptr().cast(),
            bytes.len(),
            &mut reader
        ))
    };
    if status == SUCCESS {
        status = load_reader(reader);
        // A load that failed half-way may have kept the pointer too.
        let mut replacements = session.loader.replacements.lock().unpoison();
        replacements
            .entry(executable.handle)
            .or_default()
            .push(Replacement {
                reader,
                _bytes: bytes,
            });
    }
    if status == SUCCESS {
        return status;
    }
    if !code.fallback {
        warning!(
            "the runtime rejected a changed code object (status {:#x}), so the load fails",
            status.0
        );
        return status;
    }
    // Programs try code on agents that it may not suit. Then the change is not at fault.
    let second = load_original();
    if second == SUCCESS {
        warning!(
            "the runtime rejected a changed code object (status {:#x}), so the original is loaded",
            status.0
        );
    }
    second
}

pub(crate) unsafe extern "C-unwind" fn load_agent_code_object(
    executable: hsa_executable_t,
    agent: hsa_agent_t,
    reader: hsa_code_object_reader_t,
    options: *const c_char,
    loaded: *mut hsa_loaded_code_object_t,
) -> hsa_status_t {
    // SAFETY: the application's own call, with its reader or a live one of ours.
    let call =
        |reader| unsafe {
            next!(core.hsa_executable_load_agent_code_object_fn(
                executable, agent, reader, options, loaded
            ))
        };
    load(
        executable,
        Some(agent),
        Handle::Reader(reader.handle),
        || call(reader),
        call,
    )
}

pub(crate) unsafe extern "C-unwind" fn load_program_code_object(
    executable: hsa_executable_t,
    reader: hsa_code_object_reader_t,
    options: *const c_char,
    loaded: *mut hsa_loaded_code_object_t,
) -> hsa_status_t {
    // SAFETY: the application's own call, with its reader or a live one of ours.
    let call = |reader| unsafe {
        next!(core.hsa_executable_load_program_code_object_fn(executable, reader, options, loaded))
    };
    load(
        executable,
        None,
        Handle::Reader(reader.handle),
        || call(reader),
        call,
    )
}

/// The deprecated way, which older OpenMP runtimes take.
pub(crate) unsafe extern "C-unwind" fn load_code_object(
    executable: hsa_executable_t,
    agent: hsa_agent_t,
    object: hsa_code_object_t,
    options: *const c_char,
) -> hsa_status_t {
    // SAFETY: the application's own call.
    let original = || unsafe {
        next!(core.hsa_executable_load_code_object_fn(executable, agent, object, options))
    };
    // SAFETY: the application's arguments with a live reader of ours; the last one is optional.
    let with_reader = |reader| unsafe {
        next!(core.hsa_executable_load_agent_code_object_fn(
            executable,
            agent,
            reader,
            options,
            ptr::null_mut()
        ))
    };
    load(
        executable,
        Some(agent),
        Handle::Deserialized(object.handle),
        original,
        with_reader,
    )
}

/// Calls `destroy`, and frees the replacements in `executable` if that worked.
pub(crate) fn release_after(
    executable: hsa_executable_t,
    destroy: impl FnOnce() -> hsa_status_t,
) -> hsa_status_t {
    let Some(loader) = Session::current().map(|session| &session.loader) else {
        return destroy();
    };
    // First, because another thread may be given the same handle straight after.
    let replacements = loader
        .replacements
        .lock()
        .unpoison()
        .remove(&executable.handle);
    let status = destroy();
    if let Some(replacements) = replacements {
        if status == SUCCESS {
            for replacement in &replacements {
                // SAFETY: the reader is ours, and the only executable that used it is gone.
                unsafe { next!(core.hsa_code_object_reader_destroy_fn(replacement.reader)) };
            }
        } else {
            loader
                .replacements
                .lock()
                .unpoison()
                .entry(executable.handle)
                .or_default()
                .extend(replacements);
        }
    }
    status
}
