//! The C ABI's functions for a packet's context: its origin, arguments, code and buffers.

use std::ffi::{CString, c_char};
use std::ptr;

use aqltap_metadata::{Parameter, ParameterKind};

use super::Status;
use super::describe::{CKernel, leaked_c_string};
use super::pointers::{copy_all, copy_text, output};
use super::status::status_of;
use super::writer::with_current;
use crate::CallStack;
use crate::hsa::buffers;
use crate::stock::per_kernel::PerKernel;
use crate::trace::range_text;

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
    _ = unsafe { output(into, size) }.and_then(|into| copy_all(&code, into, "no room"));
    code.len()
}

/// # Safety
/// `into` is null, or points to `size` bytes.
#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn aqltap_current_arguments(into: *mut u8, size: usize) -> Status {
    let copy = |arguments: Vec<u8>| {
        // SAFETY: the caller promises that many bytes.
        let into = unsafe { output(into, size) }?;
        copy_all(
            &arguments,
            into,
            "the arguments need the kernel's kernarg_bytes",
        )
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
    copy_text(&text, unsafe { output(into, size) }.unwrap_or_default())
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_buffer_at(address: u64, start: Option<&mut u64>) -> usize {
    let buffer = buffers::with(|ledger| ledger.holding(address)).flatten();
    if let Some((buffer, start)) = buffer.zip(start) {
        *start = buffer.address;
    }
    buffer.map_or(0, |buffer| buffer.bytes as usize)
}
