//! Memory that is made as a handle and mapped later. It lasts until the last reference to the
//! handle and its last mapping are gone.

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

/// The handles that this process created. Imported ones belong to their creator.
#[derive(Default)]
pub(super) struct Handles {
    /// Each with its number of references and mappings.
    users: HashMap<u64, (Allocation, usize)>,
    /// The handle that is mapped at each address.
    mappings: BTreeMap<usize, u64>,
}

impl Handles {
    pub(super) fn into_allocations(self) -> impl Iterator<Item = Allocation> {
        self.users.into_values().map(|(allocation, _)| allocation)
    }

    /// Returns whether the handle is one of ours.
    fn add_user(&mut self, handle: u64) -> bool {
        let known = self.users.get_mut(&handle);
        known.map(|(_, users)| *users += 1).is_some()
    }

    /// Returns the allocation if that was its last user.
    fn drop_user(&mut self, handle: u64) -> Option<Allocation> {
        let (_, users) = self.users.get_mut(&handle)?;
        *users -= 1;
        (*users == 0).then(|| Some(self.users.remove(&handle)?.0))?
    }
}

/// Makes `call`, and if it works lets `note` update the handles and say what has gone. The lock
/// spans both, since the runtime reuses handles and addresses.
fn track(
    call: impl FnOnce() -> hsa_status_t,
    note: impl FnOnce(&mut Handles, &mut Vec<Allocation>),
) -> hsa_status_t {
    let Some(session) = Session::current() else {
        return call();
    };
    let mut gone = Vec::new();
    let mut handles = session.memory.handles.lock().unpoison();
    let status = call();
    if status == SUCCESS {
        note(&mut handles, &mut gone);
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
    // SAFETY: the program's own call. `handle` is read only after the runtime has written it.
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
        // SAFETY: the program's own call.
        || unsafe { next!(amd.hsa_amd_vmem_handle_release_fn(handle)) },
        |handles, gone| gone.extend(handles.drop_user(handle.handle)),
    )
}

pub(crate) unsafe extern "C-unwind" fn retain(
    handle: *mut Handle,
    address: *mut c_void,
) -> hsa_status_t {
    // SAFETY: as in `create`.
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
        // SAFETY: the program's own call.
        || unsafe { next!(amd.hsa_amd_vmem_map_fn(address, bytes, offset, handle, flags)) },
        |handles, _| {
            if handles.add_user(handle.handle) {
                handles.mappings.insert(address.addr(), handle.handle);
            }
        },
    )
}

/// The range may span several mappings, where the runtime allows that.
pub(crate) unsafe extern "C-unwind" fn unmap(address: *mut c_void, bytes: usize) -> hsa_status_t {
    track(
        // SAFETY: the program's own call.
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
