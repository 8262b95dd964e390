//! Shows each code object to the interceptors as it is loaded, and loads what they put in its place.
//!
//! A reader is made before its agent is known, so its bytes are only noted then.

use std::collections::HashMap;
use std::ffi::c_char;
use std::ptr;
use std::sync::Mutex;

use hsa_sys::{
    hsa_agent_t, hsa_code_object_reader_t, hsa_code_object_t, hsa_executable_t,
    hsa_loaded_code_object_t, hsa_status_t,
};

use super::readers::Handle;
use crate::hooks::session::Session;
use crate::hsa::tables::{SUCCESS, next};
use crate::intercept::CodeLoad;
use crate::os::Unpoison;
use crate::trace::{warning, warning_once};

/// The replacements that each executable holds, by its handle.
///
/// The runtime destroys the last executables after it has unloaded us, so what is still here by
/// then is never freed.
#[derive(Default)]
pub(super) struct Replacements(Mutex<HashMap<u64, Vec<Replacement>>>);

impl Replacements {
    fn keep(&self, executable: hsa_executable_t, more: impl IntoIterator<Item = Replacement>) {
        let mut all = self.0.lock().unpoison();
        all.entry(executable.handle).or_default().extend(more);
    }

    /// Calls `destroy`, and frees the replacements in `executable` if that worked.
    pub(super) fn free_after(
        &self,
        executable: hsa_executable_t,
        destroy: impl FnOnce() -> hsa_status_t,
    ) -> hsa_status_t {
        // They are taken out first, because once the executable is destroyed another thread may be
        // given the same handle.
        let replacements = self.0.lock().unpoison().remove(&executable.handle);
        let status = destroy();
        for replacement in replacements.into_iter().flatten() {
            if status == SUCCESS {
                // SAFETY: the reader is ours, and the only executable that used it is gone.
                unsafe { next!(core.hsa_code_object_reader_destroy_fn(replacement.reader)) };
            } else {
                self.keep(executable, [replacement]);
            }
        }
        status
    }
}

/// Code that stands in for the program's. The runtime keeps a pointer to the bytes, and hands
/// it to profilers and debuggers.
struct Replacement {
    reader: hsa_code_object_reader_t,
    _bytes: Vec<u8>,
}

/// Runs the interceptors, and then the program's call or the same with a reader of ours.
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
    let Some(content) = session.code.readers.get(handle) else {
        let status = load_original();
        if status == SUCCESS {
            warning_once!("a code object whose bytes aqltap could not see was loaded unchanged");
        }
        return status;
    };
    let mut code = CodeLoad {
        // SAFETY: the program is loading from this source, so it is still valid.
        original: unsafe { content.bytes() },
        gpu: agent.and_then(|agent| session.runtime.gpu(agent.handle)),
        replacement: None,
        fallback: true,
        failed: false,
    };
    session
        .stack
        .each(|interceptor| interceptor.on_code_loading(&mut code));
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
        let replacement = Replacement {
            reader,
            _bytes: bytes,
        };
        session.code.replacements.keep(executable, [replacement]);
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
    // SAFETY: the program's own call, with its reader or a live one of ours.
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
    // SAFETY: the program's own call, with its reader or a live one of ours.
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
    // SAFETY: the program's own call.
    let original = || unsafe {
        next!(core.hsa_executable_load_code_object_fn(executable, agent, object, options))
    };
    // SAFETY: the program's arguments with a live reader of ours; the last one is optional.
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
