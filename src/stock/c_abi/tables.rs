//! The C ABI's function by which a tool asks to be given each library's table of functions.

use std::ffi::c_void;

use super::{Guard, Status, load};
use crate::api::{self, ApiTables, Libraries};

/// A tool's callback that is given a library's tables: the header's `aqltap_table_callback_t`.
type TableCallback = unsafe extern "C-unwind" fn(u32, u64, u64, *mut *mut c_void, u64, *mut c_void);

/// A C tool's request to be called when the tables of certain libraries appear.
pub(super) struct CRegistration {
    callback: TableCallback,
    libraries: Libraries,
    data: *mut c_void,
    guard: Guard,
}

// SAFETY: we never follow the tool's `data` pointer, and the header tells tools that the callback
// runs on whichever thread starts a library.
unsafe impl Send for CRegistration {}
// SAFETY: the struct never changes once it is made, and we only ever copy the `data` pointer out of
// it.
unsafe impl Sync for CRegistration {}

impl CRegistration {
    pub(super) fn register(self) -> Status {
        let registered =
            api::at_table_registration(self.libraries, move |tables| self.call(tables));
        registered.map_or(Status::CONFIGURATION_LOCKED, |()| Status::SUCCESS)
    }

    fn call(&self, tables: &ApiTables<'_>) {
        let (library, version, instance) =
            (tables.library().bits(), tables.version(), tables.instance());
        // The callback gets a copy of the list of tables, because its parameter is not `const` and
        // it may write to the list.
        let mut list = tables.tables().to_vec();
        let (list, count) = (list.as_mut_ptr(), list.len() as u64);
        // SAFETY: the tool gave us this callback and its data, and the `count` pointers at `list`
        // outlive the call.
        self.guard.call(|| unsafe {
            (self.callback)(library, version, instance, list, count, self.data)
        });
    }
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_at_runtime_api_registration(
    callback: Option<TableCallback>,
    libraries: u32,
    data: *mut c_void,
) -> Status {
    let Some((callback, libraries)) = callback.zip(Libraries::from_bits(libraries)) else {
        return Status::INVALID_ARGUMENT;
    };
    let mut registration = Some(CRegistration {
        callback,
        libraries,
        data,
        guard: Guard::current(),
    });
    // Inside `aqltap_configure`, the request is put aside, and takes effect only if that function
    // succeeds. Anywhere else we try to register it at once.
    load::with_configuring(|tool| tool.registrations.extend(registration.take()));
    registration.map_or(Status::SUCCESS, CRegistration::register)
}
