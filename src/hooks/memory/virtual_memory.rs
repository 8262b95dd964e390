//! Hooks on the runtime's virtual memory, which the program first creates as a handle and later
//! maps at addresses of its choice. The memory is freed only when the last reference to the handle
//! and its last mapping are both gone, so we count those as the handle's users.

use std::collections::{BTreeMap, HashMap};
use std::ffi::{c_int, c_void};

use aqltap_trace::model::BufferKind;
use hsa_sys::{
    hsa_amd_memory_pool_t, hsa_amd_memory_type_t, hsa_amd_vmem_alloc_handle_t as Handle,
    hsa_status_t,
};

use super::pools::allocate;
use super::{free_all, tell_of_frees};
use crate::hooks::session::Session;
use crate::hsa::buffers::{self, Entry, Family, MemoryCall, Name};
use crate::hsa::tables::{SUCCESS, next};
use crate::os::Unpoison;

/// Who uses the handles. Their lock is held over the runtime's calls, which could otherwise give a
/// freed handle or address to another thread before we had forgotten its old use.
#[derive(Default)]
pub(super) struct Handles {
    /// How many references and mappings each handle that this process created has in all. One that it
    /// imported is not here, because that memory counts toward the process that created it.
    users: HashMap<u64, usize>,
    /// The handle that is mapped at each address.
    mappings: BTreeMap<u64, u64>,
}

/// Makes the program's `call`. If it works, `update` notes the new user, and returns its handle.
fn add_user(
    call: impl FnOnce() -> hsa_status_t,
    update: impl FnOnce(&mut Handles) -> u64,
) -> hsa_status_t {
    let Some(session) = Session::current() else {
        return call();
    };
    let mut handles = session.memory.handles.lock().unpoison();
    let status = call();
    if status == SUCCESS {
        let handle = update(&mut handles);
        handles.users.entry(handle).and_modify(|users| *users += 1);
    }
    status
}

/// Makes the program's `call`, which ends some uses of handles. `ending` lists each as its handle, and
/// as its address if it is a mapping.
fn drop_users(
    ending: impl FnOnce(&Handles) -> Vec<(Option<u64>, u64)>,
    call: impl FnOnce() -> hsa_status_t,
) -> hsa_status_t {
    let Some(session) = Session::current() else {
        return call();
    };
    let mut handles = session.memory.handles.lock().unpoison();
    let ending = ending(&handles);
    let (mut names, mut users_left) = (Vec::<Name>::new(), BTreeMap::new());
    for &(address, handle) in &ending {
        names.extend(address.map(|address| (Family::Mapping, address)));
        if let Some(&users) = handles.users.get(&handle) {
            let left = users_left.entry(handle).or_insert(users);
            *left = left.saturating_sub(1);
            names.extend((*left == 0).then_some((Family::Handle, handle)));
        }
    }
    let (status, gone) = free_all(&names, call);
    if status == SUCCESS {
        for address in ending.iter().filter_map(|&(address, _)| address) {
            handles.mappings.remove(&address);
        }
        for (handle, left) in users_left {
            match left {
                0 => handles.users.remove(&handle),
                _ => handles.users.insert(handle, left),
            };
        }
    }
    drop(handles);
    tell_of_frees(session, gone);
    status
}

pub(crate) unsafe extern "C-unwind" fn create(
    pool: hsa_amd_memory_pool_t,
    bytes: usize,
    kind: hsa_amd_memory_type_t,
    flags: u64,
    handle: *mut Handle,
) -> hsa_status_t {
    // SAFETY: this passes the program's call on unchanged, and reads `handle` only after the
    // runtime has written it.
    unsafe {
        let make = || next!(amd.hsa_amd_vmem_handle_create_fn(pool, bytes, kind, flags, handle));
        allocate(Family::Handle, (pool.handle, bytes), make, || {
            if let Some(session) = Session::current() {
                let mut handles = session.memory.handles.lock().unpoison();
                handles.users.insert((*handle).handle, 1);
            }
            (*handle).handle
        })
    }
}

pub(crate) unsafe extern "C-unwind" fn release(handle: Handle) -> hsa_status_t {
    drop_users(
        |_| vec![(None, handle.handle)],
        // SAFETY: this passes the program's call on unchanged.
        || unsafe { next!(amd.hsa_amd_vmem_handle_release_fn(handle)) },
    )
}

pub(crate) unsafe extern "C-unwind" fn retain(
    handle: *mut Handle,
    address: *mut c_void,
) -> hsa_status_t {
    // SAFETY: this passes the program's call on unchanged, and reads `handle` only after the
    // runtime has written it.
    unsafe {
        let call = || next!(amd.hsa_amd_vmem_retain_alloc_handle_fn(handle, address));
        add_user(call, |_| (*handle).handle)
    }
}

/// The hook on importing a handle. A process that imports its own memory may get one more reference
/// to the handle that it has.
pub(crate) unsafe extern "C-unwind" fn import(file: c_int, handle: *mut Handle) -> hsa_status_t {
    // SAFETY: this passes the program's call on unchanged, and reads `handle` only after the
    // runtime has written it.
    unsafe {
        let call = || next!(amd.hsa_amd_vmem_import_shareable_handle_fn(file, handle));
        add_user(call, |_| (*handle).handle)
    }
}

pub(crate) unsafe extern "C-unwind" fn map(
    address: *mut c_void,
    bytes: usize,
    offset: usize,
    handle: Handle,
    flags: u64,
) -> hsa_status_t {
    // SAFETY: this passes the program's call on unchanged.
    let map = || unsafe { next!(amd.hsa_amd_vmem_map_fn(address, bytes, offset, handle, flags)) };
    if Session::current().is_none() {
        return map();
    }
    let (call, address) = (MemoryCall::starting(), address as u64);
    add_user(map, |handles| {
        handles.mappings.insert(address, handle.handle);
        buffers::with(|ledger| {
            let memory = ledger.find((Family::Handle, handle.handle));
            let mut entry = Entry::new(&call, BufferKind::Mapping, bytes);
            entry.buffer.address = address;
            entry.buffer.agent = memory.and_then(|(_, memory)| memory.buffer.agent);
            ledger.add((Family::Mapping, address), entry, &call);
        });
        handle.handle
    })
}

/// The hook on unmapping virtual memory. Some runtimes let one call unmap several mappings, so we
/// drop every mapping that starts within the range.
pub(crate) unsafe extern "C-unwind" fn unmap(address: *mut c_void, bytes: usize) -> hsa_status_t {
    let range = address as u64..(address as u64).saturating_add(bytes as u64);
    drop_users(
        |handles| {
            let within = handles.mappings.range(range);
            within.map(|(&at, &handle)| (Some(at), handle)).collect()
        },
        // SAFETY: this passes the program's call on unchanged.
        || unsafe { next!(amd.hsa_amd_vmem_unmap_fn(address, bytes)) },
    )
}
