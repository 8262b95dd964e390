//! Interceptors that are written in C: the functions by which a tool adds one, and the adapter that
//! calls its callbacks.

use std::ffi::{c_char, c_void};
use std::mem::{self, offset_of};
use std::{ptr, slice};

use super::describe::{Bytes, CCompletion, CKernel, CQueue};
use super::pointers::input_text;
use super::writer::{self, QueueState, WriterFn};
use super::{Guard, Status, load};
use crate::intercept::early::BEFORE_LOOKING;
use crate::trace::warning;
use crate::{CodeObject, Completion, Interceptor, Queue, Setup, Stack, Submission};

/// A pointer of a tool's own, which we never follow and only pass back to the tool's callbacks.
pub(crate) type Data = *mut c_void;
/// A tool's callback for each submitted packet: the header's `aqltap_submit_callback_t`.
type SubmitFn = unsafe extern "C-unwind" fn(*mut Bytes, u64, u64, Data, WriterFn);
type CodeCallback = unsafe extern "C-unwind" fn(u64, *const &CKernel, usize, Data);

/// The callbacks that make up a C interceptor: the header's `aqltap_interceptor_t`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Callbacks {
    size: usize,
    name: *const c_char,
    data: Data,
    on_submit: Option<SubmitFn>,
    on_completion: Option<unsafe extern "C-unwind" fn(&CCompletion, Data)>,
    on_queue_created: Option<unsafe extern "C-unwind" fn(&CQueue, Data) -> Data>,
    on_queue_destroyed: Option<unsafe extern "C-unwind" fn(&CQueue, Data, Data)>,
    on_code_loaded: Option<CodeCallback>,
    on_code_unloaded: Option<CodeCallback>,
    on_exit: Option<unsafe extern "C-unwind" fn(Data)>,
    needs: u64,
    on_queue_error: Option<unsafe extern "C-unwind" fn(&CQueue, u32, Data)>,
    on_completions_missed: Option<unsafe extern "C-unwind" fn(u64, Data)>,
}

// The bits of `needs`.
const NEEDS_BUFFERS: u64 = 1;
const NEEDS_CODE: u64 = 2;
const NEEDS_STACKS: u64 = 4;

impl Callbacks {
    // SAFETY: the struct holds only integers, raw pointers and optional functions, and all zeros
    // is a valid value of each.
    const NONE: Self = unsafe { mem::zeroed() };
    /// No version of the header will make the struct larger than this. A larger `size` therefore
    /// means that the tool did not set that field.
    const LARGEST: usize = 4096;

    /// Copies the struct from a tool that was built with any version of the header. The fields that
    /// an older version lacks become null. The fields that a newer version adds must be null, since
    /// we could not act on them.
    ///
    /// # Safety
    /// `theirs` is null, or points to as many bytes as its first field says.
    unsafe fn read(theirs: *const Self) -> Result<Self, String> {
        // SAFETY: the caller promises that `theirs` is null or points to a struct that starts with
        // its size.
        let size = *unsafe { theirs.cast::<usize>().as_ref() }.ok_or("it is NULL")?;
        if !(offset_of!(Self, on_completion)..=Self::LARGEST).contains(&size)
            || !size.is_multiple_of(align_of::<Self>())
        {
            return Err(format!(
                "its size is {size}; set `size` to sizeof(aqltap_interceptor_t)"
            ));
        }
        // SAFETY: `theirs` is not null, so the caller promises that it points to `size` bytes.
        let bytes = unsafe { slice::from_raw_parts(theirs.cast::<u8>(), size) };
        let (known, newer) = bytes.split_at(size.min(size_of::<Self>()));
        let mut ours = Self::NONE;
        // SAFETY: `known` is no longer than our struct. Its length is a multiple of the size of a
        // field, so each field is either copied whole or stays null.
        unsafe { ptr::copy_nonoverlapping(known.as_ptr(), (&raw mut ours).cast(), known.len()) };
        let unknown_needs = ours.needs & !(NEEDS_BUFFERS | NEEDS_CODE | NEEDS_STACKS);
        if unknown_needs != 0 || newer.iter().any(|&byte| byte != 0) {
            return Err("it sets a field that needs a newer aqltap".into());
        }
        Ok(ours)
    }
}

/// An interceptor that a C tool has added. It is one stage of the chain, like any other.
pub(crate) struct CInterceptor {
    callbacks: Callbacks,
    guard: Guard,
}

// SAFETY: we never follow the tool's `data` pointer, and read `name` only while the interceptor is
// being added. `aqltap.h` says that a C tool must be thread-safe, and is called on other threads.
unsafe impl Send for CInterceptor {}
// SAFETY: the struct never changes once it is made, and `aqltap.h` tells a C tool which of its
// callbacks may run at the same time, so it is the tool's duty to make those thread-safe.
unsafe impl Sync for CInterceptor {}

impl CInterceptor {
    /// An interceptor whose only callback is `on_submit`.
    pub(crate) fn submitting(on_submit: SubmitFn, data: Data, guard: Guard) -> Self {
        let callbacks = Callbacks {
            on_submit: Some(on_submit),
            data,
            ..Callbacks::NONE
        };
        Self { callbacks, guard }
    }

    /// Adds it to `stack`, under the name that messages call it by.
    pub(super) fn add_to(self, stack: Stack, name: &str) -> Stack {
        if self.callbacks.on_submit.is_none() {
            return stack.with_named(name, self);
        }
        BEFORE_LOOKING.get_or_init(|| writer::before_looking);
        stack.with_waiting(name, self)
    }

    /// Passes a code object and its kernels to `callback`, which is the tool's `on_code_loaded` or
    /// `on_code_unloaded`.
    fn tell_of(&self, code: &CodeObject, callback: Option<CodeCallback>) {
        let Some(callback) = callback else { return };
        let kernels: Vec<_> = code
            .kernels()
            .iter()
            .map(|kernel| CKernel::of(kernel))
            .collect();
        let handle = code.handle();
        // SAFETY: the tool gave us this callback and its data, and the array of kernels outlives
        // the call.
        self.guard.call(|| unsafe {
            callback(handle, kernels.as_ptr(), kernels.len(), self.callbacks.data)
        });
    }
}

impl Interceptor<QueueState> for CInterceptor {
    fn on_load(&self, setup: &mut Setup) {
        if self.callbacks.needs & NEEDS_BUFFERS != 0 {
            setup.track_buffers();
        }
        if self.callbacks.needs & NEEDS_CODE != 0 {
            setup.keep_code();
        }
    }

    #[inline]
    fn on_packet(&self, packet: &mut Submission<'_, QueueState>) {
        let Some(callback) = self.callbacks.on_submit else {
            return;
        };
        // The callback gets a copy of the packet, because handlers that were written for ROCr often
        // cast the `const` away and edit it.
        let mut copy = *packet.packet();
        let (index, data) = (packet.index(), packet.state().data);
        // SAFETY: the tool gave us this callback, and the one packet that we pass outlives the
        // call. The tool answers for the packets that it writes, as it would under the runtime's
        // intercept queue.
        unsafe {
            writer::collect(packet, |write| {
                (self.guard).call(|| callback((&raw mut copy).cast(), 1, index, data, write));
            });
        }
    }

    fn on_queue_created(&self, queue: &Queue, state: &mut QueueState) {
        let (queue, data) = (state.queue.insert(CQueue::of(queue)), self.callbacks.data);
        (state.data, state.guard) = (data, self.guard);
        if let Some(callback) = self.callbacks.on_queue_created {
            // SAFETY: the tool gave us this callback and its data, and `queue` outlives the call.
            (self.guard).call(|| state.data = unsafe { callback(queue, data) });
        }
    }

    fn on_queue_destroyed(&self, queue: &Queue, state: &mut QueueState) {
        if let Some(callback) = self.callbacks.on_queue_destroyed {
            let queue = CQueue::of(queue);
            // SAFETY: the tool gave us this callback and both data pointers, and `queue` outlives
            // the call.
            (self.guard).call(|| unsafe { callback(&queue, state.data, self.callbacks.data) });
        }
    }

    fn on_completion(&self, completion: &Completion) {
        let Some(callback) = self.callbacks.on_completion else {
            return;
        };
        let queue = CQueue::of(completion.queue());
        let completion = CCompletion::of(completion, &queue);
        // SAFETY: the tool gave us this callback and its data. The completion, and the queue that
        // it points to, outlive the call.
        self.guard
            .call(|| unsafe { callback(&completion, self.callbacks.data) });
    }

    fn on_completions_missed(&self, count: u64) {
        if let Some(callback) = self.callbacks.on_completions_missed {
            // SAFETY: the tool gave us this callback and its data.
            (self.guard).call(|| unsafe { callback(count, self.callbacks.data) });
        }
    }

    fn on_queue_error(&self, queue: &Queue, status: u32) {
        if let Some(callback) = self.callbacks.on_queue_error {
            let queue = CQueue::of(queue);
            // SAFETY: the tool gave us this callback and its data, and `queue` outlives the call.
            (self.guard).call(|| unsafe { callback(&queue, status, self.callbacks.data) });
        }
    }

    fn on_code_loaded(&self, code: &CodeObject) {
        self.tell_of(code, self.callbacks.on_code_loaded);
    }

    fn on_code_unloaded(&self, code: &CodeObject) {
        self.tell_of(code, self.callbacks.on_code_unloaded);
    }

    fn on_exit(&self) {
        let Some(callback) = self.callbacks.on_exit else {
            return;
        };
        // SAFETY: the tool gave us this callback, and its only argument is the tool's own data.
        self.guard.call(|| unsafe { callback(self.callbacks.data) });
    }
}

/// Adds an interceptor for the tool whose `aqltap_configure` is running on this thread. At any
/// other time, the status says that the configuration is locked.
fn add(name: Option<String>, interceptor: CInterceptor) -> Status {
    let added = load::with_configuring(|tool| {
        // This cannot wait for `on_load`: the HIP call that starts the runtime has a stack too.
        if interceptor.callbacks.needs & NEEDS_STACKS != 0 {
            crate::stacks::keep();
        }
        tool.add(name, interceptor);
    });
    added.map_or(Status::CONFIGURATION_LOCKED, |()| Status::SUCCESS)
}

/// # Safety
/// `interceptor` is null, or points to as many bytes as its first field says. Its `name` is null or
/// points to a NUL-terminated string.
#[cfg_attr(payload, unsafe(no_mangle))]
unsafe extern "C" fn aqltap_add_interceptor(interceptor: *const Callbacks) -> Status {
    // SAFETY: the caller promises that the pointer is null or to as many bytes as its `size` field
    // says.
    let callbacks = match unsafe { Callbacks::read(interceptor) } {
        Ok(callbacks) => callbacks,
        Err(why) => {
            warning!("aqltap_add_interceptor refuses an interceptor: {why}");
            return Status::INVALID_ARGUMENT;
        }
    };
    // SAFETY: the caller vouches for the name.
    let name = unsafe { input_text(callbacks.name) };
    add(
        name.map(|name| name.to_string_lossy().into_owned()),
        CInterceptor {
            callbacks,
            guard: Guard::current(),
        },
    )
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_add_submit_callback(on_submit: Option<SubmitFn>, data: Data) -> Status {
    on_submit.map_or(Status::INVALID_ARGUMENT, |on_submit| {
        add(
            None,
            CInterceptor::submitting(on_submit, data, Guard::current()),
        )
    })
}
