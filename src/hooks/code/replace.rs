//! Shows each code object to the interceptors as it is loaded, and loads what they put in its
//! place.
//!
//! This happens at the load, and not when the program makes its reader, because only then is it
//! known which GPU the code is for.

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

/// The replacement code objects that have been loaded into each executable, by the executable's
/// handle. Each is kept until its executable is destroyed.
///
/// The runtime destroys the last executables after it has unloaded us, so a replacement that is
/// still here by then is never freed.
#[derive(Default)]
pub(super) struct Replacements(Mutex<HashMap<u64, Vec<Replacement>>>);

impl Replacements {
    fn keep(&self, executable: hsa_executable_t, more: impl IntoIterator<Item = Replacement>) {
        let mut all = self.0.lock().unpoison();
        all.entry(executable.handle).or_default().extend(more);
    }

    /// Calls `destroy`, which destroys `executable`. If that works, this frees the replacements
    /// that were loaded into it.
    pub(super) fn free_after(
        &self,
        executable: hsa_executable_t,
        destroy: impl FnOnce() -> hsa_status_t,
    ) -> hsa_status_t {
        // The replacements are taken out of the map first, because once the executable is destroyed
        // another thread may be given the same handle.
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

/// A code object that was loaded in place of the program's, with the reader that we made for it.
/// The bytes must stay alive, because the runtime keeps a pointer to them and hands that to
/// profilers and debuggers.
struct Replacement {
    reader: hsa_code_object_reader_t,
    _bytes: Vec<u8>,
}

/// Shows the code behind `handle` to the interceptors, and loads it. If they left it unchanged,
/// this calls `load_original`, which is the program's own call. Otherwise it makes a reader for the
/// new bytes and calls `load_reader` with that.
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
    let load_original = || super::timed(load_original);
    let Some(code_bytes) = session.code.readers.get(handle) else {
        let status = load_original();
        if status == SUCCESS {
            warning_once!("a code object whose bytes aqltap could not see was loaded unchanged");
        }
        return status;
    };
    let mut code = CodeLoad {
        // SAFETY: the program is loading from this reader now, so it cannot destroy it until we
        // return.
        original: unsafe { code_bytes.bytes() },
        gpu: agent.and_then(|agent| session.runtime.gpu(agent.handle)),
        replacement: None,
        fallback: true,
        failed: false,
    };
    let keep = |status, file: &[u8]| {
        if status == SUCCESS {
            session.code.keep_file(executable, file);
        }
        status
    };
    let original = code.original;
    let load_original = || keep(load_original(), original);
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
        status = keep(super::timed(|| load_reader(reader)), &bytes);
        // We keep the replacement even if the load failed, because the runtime may have stored a
        // pointer to its bytes before it gave up.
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
    // We warn only if the original does load. Programs try code on GPUs that it may not suit, and
    // if the original fails too, then the change was not at fault.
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
    // SAFETY: this passes the program's call on, with either its own reader or a live one that we
    // made.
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
    // SAFETY: this passes the program's call on, with either its own reader or a live one that we
    // made.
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

/// The hook on `hsa_executable_load_code_object`, a deprecated way to load code that older OpenMP
/// runtimes still use.
pub(crate) unsafe extern "C-unwind" fn load_code_object(
    executable: hsa_executable_t,
    agent: hsa_agent_t,
    object: hsa_code_object_t,
    options: *const c_char,
) -> hsa_status_t {
    // SAFETY: this passes the program's call on unchanged.
    let original = || unsafe {
        next!(core.hsa_executable_load_code_object_fn(executable, agent, object, options))
    };
    // SAFETY: the executable, agent and options are the program's own, and the reader is a live one
    // that we made. The last parameter is an optional output, and may be null.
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
