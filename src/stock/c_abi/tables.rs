//! API-table registration.

use std::ffi::c_void;

use super::{Guard, Status, load};
use crate::api::{self, ApiTables, Libraries};

/// `aqltap_table_callback_t`.
type TableCallback = unsafe extern "C-unwind" fn(u32, u64, u64, *mut *mut c_void, u64, *mut c_void);

pub(super) struct Registration {
    callback: TableCallback,
    libraries: Libraries,
    data: *mut c_void,
    guard: Guard,
}

// SAFETY: we only pass `data` back, and the header tells tools which threads call them.
unsafe impl Send for Registration {}
// SAFETY: as above.
unsafe impl Sync for Registration {}

impl Registration {
    pub(super) fn register(self) -> Status {
        let registered =
            api::at_table_registration(self.libraries, move |tables| self.call(tables));
        registered.map_or(Status::CONFIGURATION_LOCKED, |()| Status::SUCCESS)
    }

    fn call(&self, tables: &ApiTables<'_>) {
        let (library, version, instance) =
            (tables.library().bits(), tables.version(), tables.instance());
        // A copy, as the callback's pointer is not `const`.
        let mut list = tables.tables().to_vec();
        let (list, count) = (list.as_mut_ptr(), list.len() as u64);
        // SAFETY: the tool's own function, called as the header says.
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
    let mut registration = Some(Registration {
        callback,
        libraries,
        data,
        guard: Guard::current(),
    });
    // A tool's registrations wait for its `aqltap_configure` to succeed.
    load::with_configuring(|tool| tool.registrations.extend(registration.take()));
    registration.map_or(Status::SUCCESS, Registration::register)
}
