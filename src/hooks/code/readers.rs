//! Hooks that remember the bytes behind each of the program's code object readers.
//!
//! A program first wraps its code in a reader, and later loads from that reader. The runtime has no
//! way to get the bytes back out of one, so we note where they are when the reader is made.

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
use crate::hsa::kernels::LOADER_MAJOR_VERSION;
use crate::hsa::tables::{SUCCESS, next};
use crate::os::Unpoison;

/// The handle by which the program refers to code that it has not loaded yet: a reader, or a code
/// object that it made with the deprecated `hsa_code_object_deserialize`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Handle {
    Reader(u64),
    Deserialized(u64),
}

/// Where to find the bytes of a code object that the program may load.
pub(super) enum CodeBytes {
    /// The bytes are in the program's memory, which it must keep valid for as long as the reader
    /// exists.
    Memory { address: usize, length: usize },
    /// The bytes are in a file. We keep a mapping of our own, because the program may close the
    /// file as soon as it has made the reader.
    File { map: Mmap, length: usize },
    /// The bytes are our own copy, because the program may free its buffer as soon as it has
    /// deserialized the code object.
    Copied(Box<[u8]>),
}

impl CodeBytes {
    /// The bytes of the code object.
    ///
    /// # Safety
    /// The program does not destroy the reader that they belong to while the result is in use.
    pub(super) unsafe fn bytes(&self) -> &[u8] {
        match self {
            // SAFETY: the runtime accepted this range of memory for a reader, and the caller
            // promises that the reader still exists, so the program must still keep the range
            // valid.
            Self::Memory { address, length } => unsafe {
                slice::from_raw_parts(*address as *const u8, *length)
            },
            Self::File { map, length } => &map[..*length],
            Self::Copied(bytes) => bytes,
        }
    }

    /// Maps at most `length` bytes of `file`, from `offset` on. Unlike reading the file, this does
    /// not move the position of the program's descriptor.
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

/// The bytes behind each reader and each deserialized code object that the program now has.
#[derive(Default)]
pub(super) struct Readers(Mutex<HashMap<Handle, Arc<CodeBytes>>>);

impl Readers {
    pub(super) fn get(&self, handle: Handle) -> Option<Arc<CodeBytes>> {
        self.0.lock().unpoison().get(&handle).cloned()
    }
}

/// If `status` says that the runtime has made a reader or a code object, remembers the handle and
/// the bytes that `made` gives for it. Returns `status` unchanged.
fn remember(
    status: hsa_status_t,
    made: impl FnOnce() -> (Handle, Option<CodeBytes>),
) -> hsa_status_t {
    if let (SUCCESS, Some(session)) = (status, Session::current())
        && let (handle, Some(code_bytes)) = made()
    {
        session
            .code
            .readers
            .0
            .lock()
            .unpoison()
            .insert(handle, Arc::new(code_bytes));
    }
    status
}

/// Forgets the bytes behind `handle`. This must come before the runtime frees the handle, because
/// the runtime may then give the same handle to another thread.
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
    // SAFETY: this passes the program's call on unchanged, and reads `reader` only if the call
    // succeeded, in which case the runtime has written it.
    unsafe {
        let status =
            next!(core.hsa_code_object_reader_create_from_memory_fn(bytes, length, reader));
        remember(status, || {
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
    // SAFETY: this passes the program's call on unchanged, and reads `reader` only if the call
    // succeeded, in which case the runtime has written it.
    unsafe {
        let status = next!(core.hsa_code_object_reader_create_from_file_fn(file, reader));
        remember(status, || {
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
    // SAFETY: this passes the program's call on unchanged.
    unsafe { next!(core.hsa_code_object_reader_destroy_fn(reader)) }
}

pub(crate) unsafe extern "C-unwind" fn deserialize(
    bytes: *mut c_void,
    length: usize,
    options: *const c_char,
    object: *mut hsa_code_object_t,
) -> hsa_status_t {
    // SAFETY: this passes the program's call on unchanged. We read the bytes and `object` only if
    // it succeeded, in which case the runtime has read the former and written the latter.
    unsafe {
        let status = next!(core.hsa_code_object_deserialize_fn(bytes, length, options, object));
        remember(status, || {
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
    // SAFETY: this passes the program's call on unchanged.
    unsafe { next!(core.hsa_code_object_destroy_fn(object)) }
}

/// The first minor version in which that table can make a reader from part of a file.
const FIRST_MINOR_WITH_READER: u16 = 2;

/// The type of the loader extension's function that makes a reader from part of a file.
type FromFilePart = unsafe extern "C-unwind" fn(
    hsa_file_t,
    usize,
    usize,
    *mut hsa_code_object_reader_t,
) -> hsa_status_t;

/// The runtime's own function for making a reader from part of a file, which our hook calls.
///
/// That function is in none of the API tables. The program gets it in a copy of the loader
/// extension's table, and we put our hook into that copy. The program may keep the copy after the
/// runtime has shut down, so this is not part of the session.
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
    // SAFETY: this passes the program's call on unchanged, and reads `reader` only if the call
    // succeeded, in which case the runtime has written it.
    unsafe {
        let status = below(file, offset, length, reader);
        remember(status, || {
            (
                Handle::Reader((*reader).handle),
                CodeBytes::map(file, offset, length),
            )
        })
    }
}

/// Puts our hook on making a reader from part of a file into the program's copy of an extension's
/// table. It does nothing unless that is the loader extension's table, and is long enough to have
/// the entry.
///
/// # Safety
/// The runtime has just filled `length` bytes of `table`.
unsafe fn wrap_vendor_reader(extension: u16, major: u16, length: usize, table: *mut c_void) {
    const ENTRY: usize = offset_of!(
        VendorTable,
        hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size
    );
    let is_loader = u32::from(extension) == hsa_extension_t::HSA_EXTENSION_AMD_LOADER.0
        && major == LOADER_MAJOR_VERSION;
    if is_loader && length >= size_of::<VendorTable>() && Session::current().is_some() {
        // SAFETY: we have checked that the entry lies within the `length` bytes that the runtime
        // filled, and it has this type in every version of the table that has it.
        let entry = unsafe { &mut *table.byte_add(ENTRY).cast::<Option<FromFilePart>>() };
        if entry.is_some() {
            *FROM_FILE_PART.write().unpoison() = entry.replace(from_file_part);
        }
    }
}

pub(crate) unsafe extern "C-unwind" fn get_major_extension_table(
    extension: u16,
    major: u16,
    length: usize,
    table: *mut c_void,
) -> hsa_status_t {
    // SAFETY: this passes the program's call on unchanged. We touch the table only if the call
    // succeeded, in which case the runtime has filled `length` bytes of it.
    unsafe {
        let status =
            next!(core.hsa_system_get_major_extension_table_fn(extension, major, length, table));
        if status == SUCCESS {
            wrap_vendor_reader(extension, major, length, table);
        }
        status
    }
}

/// The hook on the older call for getting an extension's table. The runtime implements it by
/// calling the newer one directly and not through the API table, so our hook on that one does not
/// run.
pub(crate) unsafe extern "C-unwind" fn get_extension_table(
    extension: u16,
    major: u16,
    minor: u16,
    table: *mut c_void,
) -> hsa_status_t {
    // SAFETY: this passes the program's call on unchanged. We touch the table only if the call
    // succeeded for a version whose table is at least as long as `VendorTable`.
    unsafe {
        let status = next!(core.hsa_system_get_extension_table_fn(extension, major, minor, table));
        if status == SUCCESS && minor >= FIRST_MINOR_WITH_READER {
            wrap_vendor_reader(extension, major, size_of::<VendorTable>(), table);
        }
        status
    }
}
