//! Hooks on loading and unloading code. They learn each kernel's name and resources, and let
//! interceptors see and replace code objects.

pub(super) mod readers;
pub(super) mod replace;

use std::collections::HashMap;
use std::ffi::c_char;
use std::mem;
use std::sync::Mutex;

use aqltap_trace::make;
use aqltap_trace::model::CodeLoad;
use hsa_sys::{
    hsa_agent_t, hsa_code_object_reader_t, hsa_executable_t, hsa_loaded_code_object_t, hsa_status_t,
};

use self::readers::Readers;
use self::replace::Replacements;
use super::session::{KERNELS, Session};
use crate::hsa::CodeObject;
use crate::hsa::kernels::{Files, kernels_of, last_loaded};
use crate::hsa::tables::{SUCCESS, next};
use crate::intercept::Stack;
use crate::os::{Unpoison, now_ns};
use crate::trace::{Origin, recorder};

/// What a session remembers about the code that the program has loaded or is about to load.
#[derive(Default)]
pub(super) struct Code {
    /// The executables that are ready to run, by their handles.
    loaded: Mutex<HashMap<u64, CodeObject>>,
    readers: Readers,
    replacements: Replacements,
    /// The files of the executables that are not frozen yet, if a tool has asked for those.
    files: Option<Mutex<HashMap<u64, Files>>>,
}

impl Code {
    pub(super) fn new(keeps_files: bool) -> Self {
        Self {
            files: keeps_files.then(Mutex::default),
            ..Self::default()
        }
    }

    /// Keeps a copy of the `file` that has just been loaded into `executable`, if that is wanted.
    fn keep_file(&self, executable: hsa_executable_t, file: &[u8]) {
        if let Some(files) = &self.files
            && let Some(object) = last_loaded(executable)
        {
            let (copy, mut files) = (file.into(), files.lock().unpoison());
            (files.entry(executable.handle).or_default()).insert(object, copy);
        }
    }

    fn take_files(&self, executable: hsa_executable_t) -> Files {
        let take =
            |files: &Mutex<HashMap<_, _>>| files.lock().unpoison().remove(&executable.handle);
        self.files.as_ref().and_then(take).unwrap_or_default()
    }

    /// Tells the interceptors that all code is being unloaded, as the runtime shuts down.
    pub(super) fn clear(&self, stack: &Stack) {
        let loaded = mem::take(&mut *self.loaded.lock().unpoison());
        loaded.values().for_each(|code| unload(stack, code));
    }
}

/// Makes a call that loads code, and records when it did. A report can then tell that from the rest
/// of a HIP launch, inside which it often happens.
fn timed(load: impl FnOnce() -> hsa_status_t) -> hsa_status_t {
    let start_ns = now_ns();
    let status = load();
    if let Some(recorder) = recorder().filter(|recorder| recorder.capturing()) {
        recorder.code_load(make!(CodeLoad {
            thread: Origin::current().thread,
            start_ns,
            end_ns: now_ns(),
        }));
    }
    status
}

/// The hook on loading a code object while no interceptor wants to see it.
pub(super) unsafe extern "C-unwind" fn load(
    executable: hsa_executable_t,
    agent: hsa_agent_t,
    reader: hsa_code_object_reader_t,
    options: *const c_char,
    loaded: *mut hsa_loaded_code_object_t,
) -> hsa_status_t {
    // SAFETY: this passes the program's call on unchanged.
    timed(|| unsafe {
        next!(
            core.hsa_executable_load_agent_code_object_fn(
                executable, agent, reader, options, loaded
            )
        )
    })
}

fn unload(stack: &Stack, code: &CodeObject) {
    stack.each(|interceptor| interceptor.on_code_unloaded(code));
    KERNELS.remove(code);
}

pub(super) unsafe extern "C-unwind" fn freeze(
    executable: hsa_executable_t,
    options: *const c_char,
) -> hsa_status_t {
    // SAFETY: this passes the program's call on unchanged.
    let status = timed(|| unsafe { next!(core.hsa_executable_freeze_fn(executable, options)) });
    if let (SUCCESS, Some(session)) = (status, Session::current()) {
        let files = session.code.take_files(executable);
        let code = CodeObject {
            handle: executable.handle,
            kernels: kernels_of(executable, session.runtime, &files).collect(),
        };
        KERNELS.add(&code);
        tracing::debug!(kernels = code.kernels.len(), "code loaded");
        session
            .stack
            .each(|interceptor| interceptor.on_code_loaded(&code));
        session
            .code
            .loaded
            .lock()
            .unpoison()
            .insert(code.handle, code);
    }
    status
}

pub(super) unsafe extern "C-unwind" fn destroy(executable: hsa_executable_t) -> hsa_status_t {
    // SAFETY: this passes the program's call on unchanged.
    let destroy = || unsafe { next!(core.hsa_executable_destroy_fn(executable)) };
    let Some(session) = Session::current() else {
        return destroy();
    };
    // We forget the kernels first, because once they are destroyed another thread may load
    // something at the same addresses.
    let code = session
        .code
        .loaded
        .lock()
        .unpoison()
        .remove(&executable.handle);
    if let Some(code) = code {
        unload(session.stack, &code);
    }
    session.code.take_files(executable);
    session.code.replacements.free_after(executable, destroy)
}
