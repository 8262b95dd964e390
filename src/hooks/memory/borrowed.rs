//! Hooks on memory that the runtime does not allocate, but lets a GPU reach: the program's own, another
//! process's or another API's.

use std::ffi::{c_int, c_void};
use std::slice;

use aqltap_trace::model::BufferKind;
use hsa_sys::{
    hsa_agent_t, hsa_amd_ipc_memory_t, hsa_amd_memory_pool_t,
    hsa_amd_svm_attribute_pair_t as AttributePair, hsa_amd_svm_attribute_s as Attribute,
    hsa_signal_t, hsa_status_t,
};

use super::{free, pool};
use crate::hooks::session::Session;
use crate::hsa::buffers::{self, Entry, Family, MemoryCall};
use crate::hsa::memory;
use crate::hsa::tables::{SUCCESS, next};

/// Makes the program's call to `pin` its memory at `host`, which gives the address for kernels. Pinned
/// memory counts toward the total of the CPU whose `pool` was named, or else of the first.
fn lock_with(
    (host, bytes): (*mut c_void, usize),
    named: Option<hsa_amd_memory_pool_t>,
    pin: impl FnOnce() -> hsa_status_t,
    pinned_at: impl FnOnce() -> u64,
) -> hsa_status_t {
    let Some(session) = Session::current() else {
        return pin();
    };
    let named = named.and_then(|named| Some(&pool(session, named.handle)?.agent));
    let cpu = (named.into_iter().chain(&session.runtime.agents)).find(|agent| !agent.is_gpu());
    let call = MemoryCall::starting();
    let mut entry = Entry::new(&call, BufferKind::Locked, bytes);
    entry.buffer.agent = cpu.map(|cpu| cpu.about.logical_node);
    entry.counted = bytes as u64;
    let status = pin();
    // A failure is no event here. HIP pins the memory of a large copy if it can, and otherwise copies
    // it another way; and the runtime gives the same status for a bad address as for a lack of room.
    if status == SUCCESS {
        entry.buffer.address = pinned_at();
        buffers::with(|ledger| ledger.add((Family::Locked, host as u64), entry, &call));
    }
    status
}

pub(crate) unsafe extern "C-unwind" fn lock(
    host: *mut c_void,
    bytes: usize,
    agents: *mut hsa_agent_t,
    count: c_int,
    address: *mut *mut c_void,
) -> hsa_status_t {
    // SAFETY: this passes the program's call on unchanged, and reads `address` only after the
    // runtime has written it.
    unsafe {
        let pin = || next!(amd.hsa_amd_memory_lock_fn(host, bytes, agents, count, address));
        lock_with((host, bytes), None, pin, || *address as u64)
    }
}

pub(crate) unsafe extern "C-unwind" fn lock_to_pool(
    host: *mut c_void,
    bytes: usize,
    agents: *mut hsa_agent_t,
    count: c_int,
    pool: hsa_amd_memory_pool_t,
    flags: u32,
    address: *mut *mut c_void,
) -> hsa_status_t {
    // SAFETY: this passes the program's call on unchanged, and reads `address` only after the
    // runtime has written it.
    unsafe {
        let pin =
            || {
                next!(amd.hsa_amd_memory_lock_to_pool_fn(
                    host, bytes, agents, count, pool, flags, address
                ))
            };
        lock_with((host, bytes), Some(pool), pin, || *address as u64)
    }
}

pub(crate) unsafe extern "C-unwind" fn unlock(host: *mut c_void) -> hsa_status_t {
    // SAFETY: this passes the program's call on unchanged.
    let release = || unsafe { next!(amd.hsa_amd_memory_unlock_fn(host)) };
    free((Family::Locked, host as u64), release)
}

/// Makes the program's call to `get` memory that counts toward no total of this process. If that
/// works, `got` gives the memory's address and size.
fn borrow(
    (family, kind): (Family, BufferKind),
    get: impl FnOnce() -> hsa_status_t,
    got: impl FnOnce() -> (*mut c_void, usize),
) -> hsa_status_t {
    let Some(session) = Session::current() else {
        return get();
    };
    let call = MemoryCall::starting();
    let status = get();
    if status != SUCCESS {
        return status;
    }
    let (address, bytes) = got();
    let mut entry = Entry::new(&call, kind, bytes);
    entry.buffer.address = address as u64;
    if family == Family::Ipc {
        let owner = memory::owner(session.runtime, address, hsa_agent_t { handle: 0 });
        entry.buffer.agent = owner.map(|owner| owner.about.logical_node);
    }
    buffers::with(|ledger| {
        // Advice about a part of managed memory uses the same calls as its allocation.
        if bytes > 0 && !(family == Family::Managed && ledger.is_managed(&entry.buffer)) {
            ledger.add((family, address as u64), entry, &call);
        }
    });
    status
}

pub(crate) unsafe extern "C-unwind" fn register(host: *mut c_void, bytes: usize) -> hsa_status_t {
    // SAFETY: this passes the program's call on unchanged.
    let get = || unsafe { next!(core.hsa_memory_register_fn(host, bytes)) };
    let sort = (Family::Registered, BufferKind::Registered);
    borrow(sort, get, || (host, bytes))
}

pub(crate) unsafe extern "C-unwind" fn deregister(host: *mut c_void, bytes: usize) -> hsa_status_t {
    // SAFETY: this passes the program's call on unchanged.
    let release = || unsafe { next!(core.hsa_memory_deregister_fn(host, bytes)) };
    free((Family::Registered, host as u64), release)
}

pub(crate) unsafe extern "C-unwind" fn ipc_attach(
    handle: *const hsa_amd_ipc_memory_t,
    bytes: usize,
    count: u32,
    agents: *const hsa_agent_t,
    address: *mut *mut c_void,
) -> hsa_status_t {
    // SAFETY: this passes the program's call on unchanged, and reads `address` only after the
    // runtime has written it.
    unsafe {
        let get = || next!(amd.hsa_amd_ipc_memory_attach_fn(handle, bytes, count, agents, address));
        borrow((Family::Ipc, BufferKind::Ipc), get, || (*address, bytes))
    }
}

pub(crate) unsafe extern "C-unwind" fn ipc_detach(address: *mut c_void) -> hsa_status_t {
    // SAFETY: this passes the program's call on unchanged.
    let release = || unsafe { next!(amd.hsa_amd_ipc_memory_detach_fn(address)) };
    free((Family::Ipc, address as u64), release)
}

pub(crate) unsafe extern "C-unwind" fn interop_map(
    count: u32,
    agents: *mut hsa_agent_t,
    handle: c_int,
    flags: u32,
    bytes: *mut usize,
    address: *mut *mut c_void,
    metadata_bytes: *mut usize,
    metadata: *mut *const c_void,
) -> hsa_status_t {
    // SAFETY: this passes the program's call on unchanged, and reads `address` and `bytes` only after
    // the runtime has written them.
    unsafe {
        let get = || {
            next!(amd.hsa_amd_interop_map_buffer_fn(
                count,
                agents,
                handle,
                flags,
                bytes,
                address,
                metadata_bytes,
                metadata
            ))
        };
        let sort = (Family::Interop, BufferKind::Interop);
        borrow(sort, get, || (*address, *bytes))
    }
}

pub(crate) unsafe extern "C-unwind" fn interop_unmap(address: *mut c_void) -> hsa_status_t {
    // SAFETY: this passes the program's call on unchanged.
    let release = || unsafe { next!(amd.hsa_amd_interop_unmap_buffer_fn(address)) };
    free((Family::Interop, address as u64), release)
}

const MANAGED: (Family, BufferKind) = (Family::Managed, BufferKind::Managed);

/// The hook on setting the attributes of shared virtual memory. HIP makes managed memory by mapping
/// pages itself and giving the GPUs access with this call.
pub(crate) unsafe extern "C-unwind" fn svm_set(
    address: *mut c_void,
    bytes: usize,
    attributes: *mut AttributePair,
    count: usize,
) -> hsa_status_t {
    const ACCESS: [Attribute; 2] = [
        Attribute::HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE,
        Attribute::HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE_IN_PLACE,
    ];
    let gives_access =
        |pair: &AttributePair| ACCESS.iter().any(|it| pair.attribute == u64::from(it.0));
    // SAFETY: this passes the program's call on unchanged, and reads the attributes only after the
    // runtime has accepted them.
    unsafe {
        let set = || next!(amd.hsa_amd_svm_attributes_set_fn(address, bytes, attributes, count));
        borrow(MANAGED, set, || {
            let is_reached = !attributes.is_null()
                && (slice::from_raw_parts(attributes, count).iter()).any(gives_access);
            (address, if is_reached { bytes } else { 0 })
        })
    }
}

pub(crate) unsafe extern "C-unwind" fn svm_prefetch(
    address: *mut c_void,
    bytes: usize,
    agent: hsa_agent_t,
    count: u32,
    waits: *const hsa_signal_t,
    signal: hsa_signal_t,
) -> hsa_status_t {
    // SAFETY: this passes the program's call on unchanged.
    let prefetch = || unsafe {
        next!(amd.hsa_amd_svm_prefetch_async_fn(address, bytes, agent, count, waits, signal))
    };
    borrow(MANAGED, prefetch, || (address, bytes))
}
