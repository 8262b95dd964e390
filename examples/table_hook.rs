//! Patches HSA's table so that no queue holds more than 128 packets. That brings out faults which
//! need a full ring.

use std::ffi::c_void;
use std::sync::RwLock;

use aqltap::Stack;
use aqltap::api::{self, ApiTables, Libraries};
use aqltap::hsa_sys::{hsa_agent_t, hsa_queue_t, hsa_status_t};

const MOST_PACKETS: u32 = 128;

type OnError = Option<unsafe extern "C-unwind" fn(hsa_status_t, *mut hsa_queue_t, *mut c_void)>;
type Create = unsafe extern "C-unwind" fn(
    hsa_agent_t,
    u32,
    u32,
    OnError,
    *mut c_void,
    u32,
    u32,
    *mut *mut hsa_queue_t,
) -> hsa_status_t;

/// The function that was in the table's entry before our patch, and that ours calls. It is read
/// anew each time that the runtime starts.
static NEXT: RwLock<Option<Create>> = RwLock::new(None);

unsafe extern "C-unwind" fn create_small_queue(
    agent: hsa_agent_t,
    size: u32,
    kind: u32,
    on_error: OnError,
    data: *mut c_void,
    scratch: u32,
    lds: u32,
    queue: *mut *mut hsa_queue_t,
) -> hsa_status_t {
    let Some(next) = NEXT.read().ok().and_then(|next| *next) else {
        return hsa_status_t::HSA_STATUS_ERROR;
    };
    // SAFETY: this passes on the program's own arguments, except for a smaller size. A program
    // reads the real size back from the queue, so it does not overrun the ring.
    unsafe {
        next(
            agent,
            size.min(MOST_PACKETS),
            kind,
            on_error,
            data,
            scratch,
            lds,
            queue,
        )
    }
}

fn patch(tables: &ApiTables) {
    let Some(root) = tables.hsa() else { return };
    // SAFETY: every release's core table has this entry, and the runtime is still starting, so no
    // other thread reads it.
    let entry = unsafe { &mut (*(*root).core_).hsa_queue_create_fn };
    *NEXT.write().unwrap() = entry.replace(create_small_queue);
}

aqltap::export_tool!(stack: {
    api::at_table_registration(Libraries::HSA, patch).expect("the tool is still being built");
    Stack::new()
});
