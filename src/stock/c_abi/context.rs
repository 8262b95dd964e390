//! The C ABI's functions for a packet's context: its origin, arguments, code and buffers.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::{io, ptr, slice};

use aqltap_metadata::{Parameter, ParameterKind};

use super::Status;
use super::describe::{CKernel, leaked_c_string};
use super::writer::with_current;
use crate::CallStack;
use crate::hsa::buffers;
use crate::stock::per_kernel::PerKernel;
use crate::trace::range_text;

thread_local! {
    /// Why the thread's last call failed, in bytes that need no destructor.
    static LAST_ERROR: RefCell<[u8; 512]> = const { RefCell::new([0; _]) };
}

/// Copies `text` as `snprintf` would, and returns its whole length.
fn copy_text(text: &[u8], into: &mut [u8]) -> usize {
    if let Some(room) = into.len().checked_sub(1) {
        let length = text.len().min(room);
        into[..length].copy_from_slice(&text[..length]);
        into[length] = 0;
    }
    text.len()
}

/// The status for a result, whose error is kept for `aqltap_last_error`.
pub(super) fn status_of(result: io::Result<()>) -> Status {
    let Err(error) = result else {
        return Status::SUCCESS;
    };
    LAST_ERROR.with_borrow_mut(|last| copy_text(error.to_string().as_bytes(), last));
    match error.kind() {
        io::ErrorKind::InvalidInput => Status::INVALID_ARGUMENT,
        _ => Status::ERROR,
    }
}

pub(super) fn invalid(text: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, text)
}

/// # Safety
/// `start` is null, or points to `count` values that nothing else uses meanwhile.
pub(super) unsafe fn output<'a, T>(start: *mut T, count: usize) -> io::Result<&'a mut [T]> {
    match (start.is_null(), count) {
        (_, 0) => Ok(&mut []),
        (true, _) => Err(invalid("a pointer is NULL")),
        // SAFETY: the caller promises that many values.
        _ => Ok(unsafe { slice::from_raw_parts_mut(start, count) }),
    }
}

/// # Safety
/// `start` is null, or points to `count` values that do not change meanwhile.
pub(super) unsafe fn input<'a, T>(start: *const T, count: usize) -> io::Result<&'a [T]> {
    match (start.is_null(), count) {
        (_, 0) => Ok(&[]),
        (true, _) => Err(invalid("a pointer is NULL")),
        // SAFETY: the caller promises that many values.
        _ => Ok(unsafe { slice::from_raw_parts(start, count) }),
    }
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_last_error() -> *const c_char {
    LAST_ERROR.with(|last| last.as_ptr().cast_const().cast())
}

/// The header's `aqltap_parameter_t`.
#[repr(C)]
struct CParameter {
    size: usize,
    name: Option<&'static c_char>,
    type_name: Option<&'static c_char>,
    offset: u32,
    bytes: u32,
    kind: u32,
}

impl CParameter {
    fn leaked(parameter: &Parameter) -> &'static Self {
        let text = |text: &Option<String>| Some(leaked_c_string(text.as_ref()?.as_bytes()));
        Box::leak(Box::new(Self {
            size: size_of::<Self>(),
            name: text(&parameter.name),
            type_name: text(&parameter.type_name),
            offset: parameter.offset,
            bytes: parameter.bytes,
            kind: match parameter.kind {
                ParameterKind::Pointer => 1,
                ParameterKind::Hidden => 2,
                _ => 0,
            },
        }))
    }
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_kernel_parameters(
    kernel: Option<&CKernel>,
    count: Option<&mut usize>,
) -> *const &'static CParameter {
    static DESCRIBED: PerKernel<Option<&[&CParameter]>> = PerKernel::new();
    let list = kernel.and_then(|&CKernel { kernel, .. }| {
        *DESCRIBED.get(kernel, || {
            Some(Vec::from_iter(kernel.parameters()?.iter().map(CParameter::leaked)).leak())
        })
    });
    if let Some(count) = count {
        *count = list.map_or(0, <[_]>::len);
    }
    list.map_or(ptr::null(), <[_]>::as_ptr)
}

/// # Safety
/// `into` is null, or points to `size` bytes.
#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn aqltap_kernel_code(
    kernel: Option<&CKernel>,
    into: *mut u8,
    size: usize,
) -> usize {
    let Some(code) = kernel.and_then(|described| described.kernel.code()) else {
        return 0;
    };
    // SAFETY: the caller promises that many bytes.
    if let Some(into) = unsafe { output(into, size) }
        .ok()
        .and_then(|into| into.get_mut(..code.len()))
    {
        into.copy_from_slice(&code);
    }
    code.len()
}

/// # Safety
/// `into` is null, or points to `size` bytes.
#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn aqltap_current_arguments(into: *mut u8, size: usize) -> Status {
    let copy = |arguments: Vec<u8>| {
        // SAFETY: the caller promises that many bytes.
        let into = unsafe { output(into, size) }?.get_mut(..arguments.len());
        let into = into.ok_or_else(|| invalid("the arguments need the kernel's kernarg_bytes"))?;
        into.copy_from_slice(&arguments);
        Ok(())
    };
    let arguments = with_current(|current| current.arguments());
    arguments.map_or(Status::NOT_IN_CALLBACK, |it| status_of(it.and_then(copy)))
}

/// The header's `aqltap_origin_t`.
#[repr(C)]
pub(super) struct COrigin {
    size: usize,
    thread: u32,
    stream: u32,
    range: u64,
    range_text: *const c_char,
    stack: u32,
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_current_origin() -> *const COrigin {
    let origin = with_current(|current| {
        let range = current.range_id();
        let text = range_text::of(range).map(|text| CString::new(text).unwrap_or_default());
        let origin = COrigin {
            size: size_of::<COrigin>(),
            thread: current.thread(),
            stream: current.stream().unwrap_or(0),
            range,
            range_text: text.as_ref().map_or(ptr::null(), |text| text.as_ptr()),
            stack: current.stack().map_or(0, CallStack::id),
        };
        let (index, kept) = (current.index(), &mut current.state().origin);
        // A second call in one callback must leave the first one's result valid.
        kept.take_if(|(earlier, ..)| *earlier != index);
        ptr::from_ref(&kept.get_or_insert((index, origin, text)).1)
    });
    origin.unwrap_or(ptr::null())
}

/// # Safety
/// `into` is null, or points to `size` bytes.
#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn aqltap_stack_format(stack: u32, into: *mut u8, size: usize) -> usize {
    let text = CallStack::with_id(stack).map_or_else(String::new, |stack| stack.to_string());
    // SAFETY: the caller promises that many bytes.
    copy_text(
        text.as_bytes(),
        unsafe { output(into, size) }.unwrap_or_default(),
    )
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_buffer_at(address: u64, start: Option<&mut u64>) -> usize {
    let buffer = buffers::with(|ledger| ledger.holding(address)).flatten();
    if let Some((buffer, start)) = buffer.zip(start) {
        *start = buffer.address;
    }
    buffer.map_or(0, |buffer| buffer.bytes as usize)
}
