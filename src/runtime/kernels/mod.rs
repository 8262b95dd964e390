//! Which kernel a dispatch's `kernel_object` stands for.

mod descriptor;
mod kernel;
#[cfg(feature = "built-in")]
mod per_kernel;
mod symbols;

use std::collections::HashMap;
use std::ffi::c_char;
use std::sync::Mutex;

use aqltap_trace::make;
use aqltap_trace::model;
use hsa_sys::{hsa_executable_t, hsa_status_t};

pub use kernel::{CodeObject, Kernel};
#[cfg(feature = "built-in")]
pub(crate) use per_kernel::PerKernel;

use super::session::Session;
use super::tables::{SUCCESS, next};
use crate::handle_map::HandleMap;
use crate::sync::{AtomicRef, Unpoison};

static BY_ADDRESS: HandleMap<AtomicRef<Kernel>, 65536> = HandleMap::new();

/// The kernel that is at `address` now. Addresses are reused, so ask when a packet is submitted.
#[inline]
pub(crate) fn at(address: u64) -> &'static Kernel {
    BY_ADDRESS
        .get(address)
        .and_then(AtomicRef::get)
        .unwrap_or_else(|| unknown(address))
}

#[cold]
fn unknown(address: u64) -> &'static Kernel {
    let name = format!("<unknown kernel at {address:#x}>").into_bytes();
    BY_ADDRESS
        .entry(address)
        .get_or_set(Kernel::register(make!(model::Kernel { name, address })))
}

/// The code that is loaded, by executable.
#[derive(Default)]
pub(crate) struct LoadedCode(Mutex<HashMap<u64, CodeObject>>);

impl LoadedCode {
    /// Forgets all of it, as the runtime shuts down.
    pub(crate) fn clear(&self, session: &Session) {
        let loaded = std::mem::take(&mut *self.0.lock().unpoison());
        loaded.values().for_each(|code| forget(session, code));
    }
}

fn forget(session: &Session, code: &CodeObject) {
    session.stack.each(|member| member.on_code_unloaded(code));
    for kernel in &code.kernels {
        BY_ADDRESS.entry(kernel.address()).replace(None);
    }
}

pub(crate) unsafe extern "C-unwind" fn freeze(
    executable: hsa_executable_t,
    options: *const c_char,
) -> hsa_status_t {
    // SAFETY: the application's own call.
    let status = unsafe { next!(core.hsa_executable_freeze_fn(executable, options)) };
    if let (SUCCESS, Some(session)) = (status, Session::current()) {
        let kernels: Vec<_> = symbols::kernels_of(executable, session)
            .map(Kernel::register)
            .collect();
        for &kernel in &kernels {
            BY_ADDRESS.entry(kernel.address()).replace(Some(kernel));
        }
        tracing::debug!(kernels = kernels.len(), "code loaded");
        let code = CodeObject {
            handle: executable.handle,
            kernels,
        };
        session.stack.each(|member| member.on_code_loaded(&code));
        session
            .code
            .0
            .lock()
            .unpoison()
            .insert(executable.handle, code);
    }
    status
}

pub(crate) unsafe extern "C-unwind" fn destroy(executable: hsa_executable_t) -> hsa_status_t {
    if let Some(session) = Session::current() {
        // First, because another thread may load something at the same addresses straight after.
        let code = session.code.0.lock().unpoison().remove(&executable.handle);
        code.inspect(|code| forget(session, code));
    }
    // SAFETY: the application's own call.
    let destroy = || unsafe { next!(core.hsa_executable_destroy_fn(executable)) };
    super::loader::release_after(executable, destroy)
}
