//! Hooks on the runtime's virtual memory, which the program first creates as a handle and later
//! maps at addresses of its choice. The memory is freed only when the last reference to the handle
//! and its last mapping are both gone, so we count those as the handle's users.

use std::collections::{BTreeMap, HashMap};
use std::ffi::c_void;

use hsa_sys::{
    hsa_amd_memory_pool_t, hsa_amd_memory_type_t, hsa_amd_vmem_alloc_handle_t as Handle,
    hsa_status_t,
};

use super::{allocate, freed};
use crate::Allocation;
use crate::hooks::session::Session;
use crate::hsa::tables::{SUCCESS, next};
use crate::os::Unpoison;

/// The handles of GPU memory that this process has created. A handle that it imported is not here,
/// because that memory counts toward the process that created it.
#[derive(Default)]
pub(super) struct Handles {
    /// For each handle, its allocation and how many references and mappings it has in all.
    users: HashMap<u64, (Allocation, usize)>,
    /// The handle that is mapped at each address.
    mappings: BTreeMap<usize, u64>,
}

impl Handles {
    pub(super) fn into_allocations(self) -> impl Iterator<Item = Allocation> {
        self.users.into_values().map(|(allocation, _)| allocation)
    }

    /// Counts one more reference to `handle`, or one more mapping of it. Returns `false`, and does
    /// nothing, if this process did not create the handle in a GPU's memory.
    fn add_user(&mut self, handle: u64) -> bool {
        let Some((_, users)) = self.users.get_mut(&handle) else {
            return false;
        };
        *users += 1;
        true
    }

    /// Counts one reference or mapping of `handle` less. If that was the last, this forgets the
    /// handle and returns its allocation, which is now free.
    fn drop_user(&mut self, handle: u64) -> Option<Allocation> {
        let (_, users) = self.users.get_mut(&handle)?;
        *users -= 1;
        if *users > 0 {
            return None;
        }
        self.users.remove(&handle).map(|(allocation, _)| allocation)
    }
}

/// Makes the program's `call`. If it works, `update` changes our counts and lists the allocations
/// that are now free, and the interceptors are told of those.
///
/// The lock is held over both the call and the update. Otherwise the runtime could give a freed
/// handle or address to another thread before we had forgotten its old use.
fn track(
    call: impl FnOnce() -> hsa_status_t,
    update: impl FnOnce(&mut Handles, &mut Vec<Allocation>),
) -> hsa_status_t {
    let Some(session) = Session::current() else {
        return call();
    };
    let mut gone = Vec::new();
    let mut handles = session.memory.handles.lock().unpoison();
    let status = call();
    if status == SUCCESS {
        update(&mut handles, &mut gone);
    }
    drop(handles);
    for allocation in &gone {
        freed(session.stack, allocation);
    }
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
        allocate(pool.handle, bytes, make, |memory, allocation| {
            let mut handles = memory.handles.lock().unpoison();
            handles.users.insert((*handle).handle, (allocation, 1));
        })
    }
}

pub(crate) unsafe extern "C-unwind" fn release(handle: Handle) -> hsa_status_t {
    track(
        // SAFETY: this passes the program's call on unchanged.
        || unsafe { next!(amd.hsa_amd_vmem_handle_release_fn(handle)) },
        |handles, gone| gone.extend(handles.drop_user(handle.handle)),
    )
}

pub(crate) unsafe extern "C-unwind" fn retain(
    handle: *mut Handle,
    address: *mut c_void,
) -> hsa_status_t {
    // SAFETY: this passes the program's call on unchanged, and reads `handle` only after the
    // runtime has written it.
    unsafe {
        track(
            || next!(amd.hsa_amd_vmem_retain_alloc_handle_fn(handle, address)),
            |handles, _| _ = handles.add_user((*handle).handle),
        )
    }
}

pub(crate) unsafe extern "C-unwind" fn map(
    address: *mut c_void,
    bytes: usize,
    offset: usize,
    handle: Handle,
    flags: u64,
) -> hsa_status_t {
    track(
        // SAFETY: this passes the program's call on unchanged.
        || unsafe { next!(amd.hsa_amd_vmem_map_fn(address, bytes, offset, handle, flags)) },
        |handles, _| {
            if handles.add_user(handle.handle) {
                handles.mappings.insert(address.addr(), handle.handle);
            }
        },
    )
}

/// The hook on unmapping virtual memory. Some runtimes let one call unmap several mappings, so we
/// drop every mapping that starts within the range.
pub(crate) unsafe extern "C-unwind" fn unmap(address: *mut c_void, bytes: usize) -> hsa_status_t {
    track(
        // SAFETY: this passes the program's call on unchanged.
        || unsafe { next!(amd.hsa_amd_vmem_unmap_fn(address, bytes)) },
        |handles, gone| {
            let range = address.addr()..address.addr().saturating_add(bytes);
            let unmapped: Vec<_> = handles.mappings.extract_if(range, |_, _| true).collect();
            for (_, handle) in unmapped {
                gone.extend(handles.drop_user(handle));
            }
        },
    )
}
