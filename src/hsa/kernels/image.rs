//! The loader's copy of a code object in host memory, where a kernel's metadata can be read when it
//! is first wanted. Libraries load thousands of kernels, so none is read in advance.

use std::collections::HashMap;
use std::ffi::c_void;
use std::ops::Range;
use std::sync::{Arc, Mutex, RwLock};
use std::{ptr, slice};

use hsa_sys::{
    hsa_executable_t, hsa_loaded_code_object_t, hsa_status_t,
    hsa_ven_amd_loader_1_01_pfn_t as LoaderTable,
    hsa_ven_amd_loader_loaded_code_object_info_t as Info,
};

use crate::hsa::tables::{check, collect};
use crate::os::Unpoison;

/// The files of an executable's code objects, by the handles that those have once they are loaded.
pub(crate) type Files = HashMap<u64, Arc<[u8]>>;

/// One loaded code object. Like its kernels, this is never freed.
pub(crate) struct Image {
    /// The addresses at which the GPU sees it.
    pub addresses: Range<u64>,
    /// `None` once it has been unloaded.
    bytes: RwLock<Option<&'static [u8]>>,
    /// The file that it was loaded from, if a tool has asked for that, until it is unloaded.
    pub file: Mutex<Option<Arc<[u8]>>>,
}

impl std::fmt::Debug for Image {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Image({:#x?})", self.addresses)
    }
}

impl Image {
    /// The code objects of a frozen executable, each with its entry in `files`. Each must be
    /// [withdrawn](Self::withdraw) before the executable is destroyed, or never be read.
    pub(super) fn all_of(
        executable: hsa_executable_t,
        loader: &LoaderTable,
        files: &Files,
    ) -> Vec<&'static Self> {
        let objects = objects_of(executable, loader).into_iter();
        let images = objects.filter_map(|it| Self::of(it, loader, files.get(&it.handle).cloned()));
        images.map(|image| &*Box::leak(Box::new(image))).collect()
    }

    fn of(
        object: hsa_loaded_code_object_t,
        loader: &LoaderTable,
        file: Option<Arc<[u8]>>,
    ) -> Option<Self> {
        let get_info = loader.hsa_ven_amd_loader_loaded_code_object_get_info?;
        let number = |attribute| {
            let mut value = 0u64;
            // SAFETY: both attributes that are asked for here have 64 bits.
            check(unsafe { get_info(object, attribute, (&raw mut value).cast()) }).ok()?;
            Some(value)
        };
        let base = number(Info::HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_BASE)?;
        let size = number(Info::HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_SIZE)?;
        let last = size.checked_sub(1)?;
        let host = host_address(loader, base)?;
        if host_address(loader, base + last)? != host.wrapping_add(last as usize) {
            return None;
        }
        // SAFETY: the loader has said that its copy begins and ends there. That copy no longer
        // changes, and lives until the executable is destroyed, before which it is withdrawn.
        let bytes = unsafe { slice::from_raw_parts(host, size as usize) };
        Some(Self {
            addresses: base..base + size,
            bytes: RwLock::new(Some(bytes)),
            file: Mutex::new(file),
        })
    }

    /// An image that is only a file, for the test kit.
    pub(super) fn fake(file: Option<Arc<[u8]>>) -> &'static Self {
        Box::leak(Box::new(Self {
            addresses: 0..0,
            bytes: RwLock::default(),
            file: Mutex::new(file),
        }))
    }

    /// Calls `look` with the code object's bytes, unless it has been unloaded.
    pub(super) fn read(&self, look: impl FnOnce(&[u8])) {
        if let Some(bytes) = *self.bytes.read().unpoison() {
            look(bytes);
        }
    }

    /// Waits for those who are reading the code object, and lets nobody read it afterwards.
    pub(super) fn withdraw(&self) {
        *self.bytes.write().unpoison() = None;
        *self.file.lock().unpoison() = None;
    }
}

/// Where the loader keeps its copy of the loaded code that is at a device address. The host may be
/// unable to read the device's memory itself.
pub(super) fn host_address(loader: &LoaderTable, address: u64) -> Option<*const u8> {
    let query = loader.hsa_ven_amd_loader_query_host_address?;
    let mut host: *const c_void = ptr::null();
    // SAFETY: the loader only looks the address up, and `host` takes the result.
    check(unsafe { query(ptr::without_provenance(address as usize), &mut host) }).ok()?;
    (!host.is_null()).then_some(host.cast())
}

/// Does what [`collect`] does, for the functions that go through an executable's contents.
///
/// # Safety
/// As for [`collect`].
pub(super) unsafe extern "C-unwind" fn visit<T>(
    _: hsa_executable_t,
    item: T,
    list: *mut c_void,
) -> hsa_status_t {
    // SAFETY: the caller's promise is the one that `collect` asks for.
    unsafe { collect(item, list) }
}

/// The code objects of an executable, in the order in which they were loaded.
pub(super) fn objects_of(
    executable: hsa_executable_t,
    loader: &LoaderTable,
) -> Vec<hsa_loaded_code_object_t> {
    let mut objects = Vec::<hsa_loaded_code_object_t>::new();
    if let Some(iterate) = loader.hsa_ven_amd_loader_executable_iterate_loaded_code_objects {
        // SAFETY: `visit` expects a pointer to a vector of code objects, and this one outlives the
        // call.
        unsafe { iterate(executable, Some(visit), (&raw mut objects).cast()) };
    }
    objects
}
