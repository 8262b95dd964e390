//! The bytes behind each of the program's code object readers.

use std::collections::HashMap;
use std::ffi::{c_char, c_void};
use std::mem::offset_of;
use std::slice;
use std::sync::{Arc, Mutex, RwLock};

use hsa_sys::{
    hsa_code_object_reader_t, hsa_code_object_t, hsa_extension_t, hsa_file_t, hsa_status_t,
    hsa_ven_amd_loader_1_02_pfn_s as VendorTable,
};
use memmap2::{Mmap, MmapOptions};

use crate::hooks::session::Session;
use crate::hsa::tables::{SUCCESS, next};
use crate::os::Unpoison;

/// What the program names a code object by.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Handle {
    Reader(u64),
    Deserialized(u64),
}

pub(super) enum CodeBytes {
    /// The program's memory, which it must keep for as long as the reader.
    Memory { address: usize, length: usize },
    /// The program may close its file at once.
    File { map: Mmap, length: usize },
    /// The program may free what it deserialized at once.
    Copied(Box<[u8]>),
}

impl CodeBytes {
    /// # Safety
    /// The program has not destroyed the reader.
    pub(super) unsafe fn bytes(&self) -> &[u8] {
        match self {
            // SAFETY: the runtime accepted this range, and the caller says that it is still lent.
            Self::Memory { address, length } => unsafe {
                slice::from_raw_parts(*address as *const u8, *length)
            },
            Self::File { map, length } => &map[..*length],
            Self::Copied(bytes) => bytes,
        }
    }

    /// Maps at most `length` bytes from `offset` on, and leaves the descriptor's own offset alone.
    fn map(file: hsa_file_t, offset: usize, length: usize) -> Option<Self> {
        // SAFETY: the runtime has just mapped the descriptor, so it is open, and this read-only
        // mapping relies on the file no more than the runtime's does.
        let map = unsafe {
            MmapOptions::new()
                .offset(offset as u64)
                .map_copy_read_only(file)
        }
        .ok()?;
        Some(Self::File {
            length: length.min(map.len()),
            map,
        })
    }
}

#[derive(Default)]
pub(super) struct Readers(Mutex<HashMap<Handle, Arc<CodeBytes>>>);

impl Readers {
    pub(super) fn get(&self, handle: Handle) -> Option<Arc<CodeBytes>> {
        self.0.lock().unpoison().get(&handle).cloned()
    }
}

/// If `status` says that a handle was made, notes what is behind it.
fn note(status: hsa_status_t, made: impl FnOnce() -> (Handle, Option<CodeBytes>)) -> hsa_status_t {
    if let (SUCCESS, Some(session)) = (status, Session::current())
        && let (handle, Some(content)) = made()
    {
        session
            .code
            .readers
            .0
            .lock()
            .unpoison()
            .insert(handle, Arc::new(content));
    }
    status
}

/// Comes before the runtime frees the handle, since another thread may then be given it.
fn forget(handle: Handle) {
    if let Some(session) = Session::current() {
        session.code.readers.0.lock().unpoison().remove(&handle);
    }
}

pub(crate) unsafe extern "C-unwind" fn from_memory(
    bytes: *const c_void,
    length: usize,
    reader: *mut hsa_code_object_reader_t,
) -> hsa_status_t {
    // SAFETY: the program's own call, which on success has filled `reader`.
    unsafe {
        let status =
            next!(core.hsa_code_object_reader_create_from_memory_fn(bytes, length, reader));
        note(status, || {
            (
                Handle::Reader((*reader).handle),
                Some(CodeBytes::Memory {
                    address: bytes as usize,
                    length,
                }),
            )
        })
    }
}

pub(crate) unsafe extern "C-unwind" fn from_file(
    file: hsa_file_t,
    reader: *mut hsa_code_object_reader_t,
) -> hsa_status_t {
    // SAFETY: the program's own call, which on success has filled `reader`.
    unsafe {
        let status = next!(core.hsa_code_object_reader_create_from_file_fn(file, reader));
        note(status, || {
            (
                Handle::Reader((*reader).handle),
                CodeBytes::map(file, 0, usize::MAX),
            )
        })
    }
}

pub(crate) unsafe extern "C-unwind" fn reader_destroy(
    reader: hsa_code_object_reader_t,
) -> hsa_status_t {
    forget(Handle::Reader(reader.handle));
    // SAFETY: the program's own call.
    unsafe { next!(core.hsa_code_object_reader_destroy_fn(reader)) }
}

pub(crate) unsafe extern "C-unwind" fn deserialize(
    bytes: *mut c_void,
    length: usize,
    options: *const c_char,
    object: *mut hsa_code_object_t,
) -> hsa_status_t {
    // SAFETY: the program's own call, which on success has read the bytes and filled `object`.
    unsafe {
        let status = next!(core.hsa_code_object_deserialize_fn(bytes, length, options, object));
        note(status, || {
            let copy = slice::from_raw_parts(bytes.cast::<u8>(), length).into();
            (
                Handle::Deserialized((*object).handle),
                Some(CodeBytes::Copied(copy)),
            )
        })
    }
}

pub(crate) unsafe extern "C-unwind" fn object_destroy(object: hsa_code_object_t) -> hsa_status_t {
    forget(Handle::Deserialized(object.handle));
    // SAFETY: the program's own call.
    unsafe { next!(core.hsa_code_object_destroy_fn(object)) }
}

type FromFilePart = unsafe extern "C-unwind" fn(
    hsa_file_t,
    usize,
    usize,
    *mut hsa_code_object_reader_t,
) -> hsa_status_t;

/// The vendor's reader is in no API table: the program gets it in a table of its own. This is
/// the function that ours took the place of. It outlives a session, as the program's table does.
static FROM_FILE_PART: RwLock<Option<FromFilePart>> = RwLock::new(None);

unsafe extern "C-unwind" fn from_file_part(
    file: hsa_file_t,
    offset: usize,
    length: usize,
    reader: *mut hsa_code_object_reader_t,
) -> hsa_status_t {
    let Some(below) = *FROM_FILE_PART.read().unpoison() else {
        return hsa_status_t::HSA_STATUS_ERROR;
    };
    // SAFETY: the program's own call, which on success has filled `reader`.
    unsafe {
        let status = below(file, offset, length, reader);
        note(status, || {
            (
                Handle::Reader((*reader).handle),
                CodeBytes::map(file, offset, length),
            )
        })
    }
}

/// Puts our reader into the program's copy of an extension's table, if that is the loader's and
/// is long enough.
///
/// # Safety
/// The runtime has just filled `length` bytes of `table`.
unsafe fn wrap_vendor_reader(extension: u16, major: u16, length: usize, table: *mut c_void) {
    const SLOT: usize = offset_of!(
        VendorTable,
        hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size
    );
    let is_loader =
        u32::from(extension) == hsa_extension_t::HSA_EXTENSION_AMD_LOADER.0 && major == 1;
    if is_loader && length >= size_of::<VendorTable>() && Session::current().is_some() {
        // SAFETY: the slot is within `length`, and has this type in every version that has it.
        let slot = unsafe { &mut *table.byte_add(SLOT).cast::<Option<FromFilePart>>() };
        if slot.is_some() {
            *FROM_FILE_PART.write().unpoison() = slot.replace(from_file_part);
        }
    }
}

pub(crate) unsafe extern "C-unwind" fn get_major_extension_table(
    extension: u16,
    major: u16,
    length: usize,
    table: *mut c_void,
) -> hsa_status_t {
    // SAFETY: the program's own call, which on success has filled the table.
    unsafe {
        let status =
            next!(core.hsa_system_get_major_extension_table_fn(extension, major, length, table));
        if status == SUCCESS {
            wrap_vendor_reader(extension, major, length, table);
        }
        status
    }
}

/// The runtime passes this one on to the other directly, not through the table.
pub(crate) unsafe extern "C-unwind" fn get_extension_table(
    extension: u16,
    major: u16,
    minor: u16,
    table: *mut c_void,
) -> hsa_status_t {
    // SAFETY: the program's own call, which on success has filled the table of that version.
    unsafe {
        let status = next!(core.hsa_system_get_extension_table_fn(extension, major, minor, table));
        if status == SUCCESS && minor >= 2 {
            wrap_vendor_reader(extension, major, size_of::<VendorTable>(), table);
        }
        status
    }
}
