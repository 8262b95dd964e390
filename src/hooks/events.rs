//! Hears the runtime's system events: a GPU's memory faults and resets.
//!
//! The runtime calls every handler, in the order in which they were registered. Unless one of them
//! returns success, it then prints its message and aborts. Ours comes before the program's and never
//! returns success, so the outcome stays the program's.

use std::ffi::c_void;
use std::sync::atomic::Ordering::Relaxed;
use std::{env, ptr};

use aqltap_trace::model::FaultKind;
use hsa_sys::{
    hsa_amd_event_t, hsa_amd_event_type_t as EventType, hsa_amd_system_event_callback_t,
    hsa_status_t,
};

use super::session::Session;
use crate::faults::Heard;
use crate::hsa::Release;
use crate::hsa::tables::{self, next};
use crate::trace;

/// Registers our handler as the runtime starts, unless the runtime would then act differently.
///
/// With its message switched off, ROCm 6.2 and later dump the GPU's core only if there is a handler.
/// Ours then waits until the program registers one.
pub(super) fn listen(session: &Session) {
    let is_silenced = env::var_os("HSA_ENABLE_VM_FAULT_MESSAGE").is_some_and(|it| it == "0");
    if !is_silenced || tables::saved().release() < Release::ROCM_6_2 {
        register_ours(session);
    } else if session.faults.is_some() {
        trace::note(
            "with HSA_ENABLE_VM_FAULT_MESSAGE=0, a memory fault is recorded only if the program has a handler for it",
        );
    }
}

fn register_ours(session: &Session) {
    if session.faults.is_some() && !session.hears_events.swap(true, Relaxed) {
        // SAFETY: the handler is in this library, which is never unmapped, and takes no data.
        unsafe { next!(amd.hsa_amd_register_system_event_handler_fn(Some(hear), ptr::null_mut())) };
    }
}

pub(super) unsafe extern "C-unwind" fn register_handler(
    handler: hsa_amd_system_event_callback_t,
    data: *mut c_void,
) -> hsa_status_t {
    if let Some(session) = Session::current() {
        register_ours(session);
    }
    // SAFETY: this passes the program's call on unchanged.
    unsafe { next!(amd.hsa_amd_register_system_event_handler_fn(handler, data)) }
}

unsafe extern "C-unwind" fn hear(event: *const hsa_amd_event_t, _: *mut c_void) -> hsa_status_t {
    // SAFETY: the runtime passes an event, of which we read only the member that its type names.
    let fault = unsafe {
        let details = &raw const (*event).__bindgen_anon_1;
        match (*event).event_type {
            EventType::HSA_AMD_GPU_MEMORY_FAULT_EVENT => {
                let it = (*details).memory_fault;
                let (code, address) = (it.fault_reason_mask, it.virtual_address);
                Some((FaultKind::Memory, it.agent, code, address))
            }
            EventType::HSA_AMD_GPU_HW_EXCEPTION_EVENT => {
                let it = (*details).hw_exception;
                Some((FaultKind::Reset, it.agent, it.reset_cause.0, 0))
            }
            _ => None,
        }
    };
    if let Some((kind, agent, code, address)) = fault
        && let Some(session) = Session::current()
        && let Some((faults, gpu)) = session.faults.zip(session.runtime.gpu(agent.handle))
    {
        faults.record(Heard {
            kind,
            code,
            gpu,
            queue: 0,
            address,
        });
    }
    hsa_status_t::HSA_STATUS_ERROR
}
