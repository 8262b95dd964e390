//! Finding a function's entry in the tables of whichever release is running.

use std::ffi::c_void;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use aqltap_apis::{Function, Table};
use hsa_sys::ApiTableVersion;
use hsa_sys::layout::Layout;

use crate::api::{ApiTables, Libraries};

impl ApiTables<'_> {
    /// What `function`'s entry holds, in whatever release; `None` if these tables lack it.
    pub fn get(&self, function: &Function) -> Option<*mut c_void> {
        // Acquire: pairs with the store in `set`, by another tool, so that whatever that tool
        // prepared for its function is visible before we call it.
        Some(self.entry(function)?.load(Acquire)).filter(|address| !address.is_null())
    }

    /// Sends the program's calls to `replacement`. Returns whether the tables have the entry.
    /// Calls may arrive at once, so first keep what [`Self::get`] gives, to call next.
    ///
    /// # Safety
    /// `replacement` has `function`'s signature and contract, and is never unloaded.
    pub unsafe fn set(&self, function: &Function, replacement: *mut c_void) -> bool {
        // Release: pairs with the load by which a call goes through the entry, so that
        // `replacement` sees whatever the caller has stored for it, such as the function to call
        // next.
        self.entry(function)
            .map(|entry| entry.store(replacement, Release))
            .is_some()
    }

    /// The entry for `function` in these tables. It is `None` if the function belongs to another
    /// library, or if this release's table does not have it.
    fn entry(&self, function: &Function) -> Option<&AtomicPtr<c_void>> {
        let (table, index) = function.place();
        let (library, which) = match table {
            Table::HsaCore | Table::HsaAmd => (Libraries::HSA, 0),
            Table::HipRuntime => (Libraries::HIP_RUNTIME, 0),
            Table::HipCompiler => (Libraries::HIP_COMPILER, 0),
            Table::HipOther => (Libraries::HIP_OTHER, 0),
            Table::RoctxCore => (Libraries::ROCTX, 0),
            Table::RoctxControl => (Libraries::ROCTX, 1),
            Table::RoctxName => (Libraries::ROCTX, 2),
        };
        let base = *self
            .tables
            .get(which)
            .filter(|base| library == self.library && !base.is_null())?;
        // SAFETY: every table begins with its size, and we check that the entry lies within that
        // size. HSA's root table is handed out only after we have found its core and AMD tables to
        // be there.
        unsafe {
            let (base, offset) = if let Some(root) = self.hsa() {
                let is_core = table == Table::HsaCore;
                let base: *mut c_void = if is_core {
                    (*root).core_.cast()
                } else {
                    (*root).amd_ext_.cast()
                };
                let version = base.cast::<ApiTableVersion>().read();
                let layout = if is_core {
                    Layout::core(version)
                } else {
                    Layout::amd(version)
                };
                (base, layout.ok()?.offset_of(index)?)
            } else {
                // A table of HIP or roctx is one word for its size, and then one for each function.
                let offset = (1 + index) * size_of::<usize>();
                (offset + size_of::<usize>() <= base.cast::<usize>().read())
                    .then_some((base, offset))?
            };
            Some(AtomicPtr::from_ptr(base.byte_add(offset).cast()))
        }
    }
}
