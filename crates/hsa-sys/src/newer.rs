//! Entries that later runtimes append to the AMD table, and for which no package has headers yet.

#![allow(non_camel_case_types)]

use core::ffi::c_void;
use core::mem::offset_of;

use crate::{
    AmdExtTable, hsa_agent_t, hsa_amd_queue_priority_t, hsa_queue_t, hsa_signal_condition_t,
    hsa_signal_t, hsa_status_t, hsa_wait_state_t,
};

/// What the runtime calls when a queue stops on an error.
pub type QueueErrorCallback =
    Option<unsafe extern "C-unwind" fn(hsa_status_t, *mut hsa_queue_t, *mut c_void)>;

/// The entries that follow those of [`AmdExtTable`], from index 71 on.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct AmdExtTail {
    /// Waits for all of several signals. It takes what `hsa_amd_signal_wait_any` does.
    pub hsa_amd_signal_wait_all_fn: Option<
        unsafe extern "C-unwind" fn(
            u32,
            *mut hsa_signal_t,
            *mut hsa_signal_condition_t,
            *mut i64,
            u64,
            hsa_wait_state_t,
            *mut i64,
        ) -> u32,
    >,
    _undeclared_72: [usize; 4],
    /// Takes a share of a hardware queue: agent, type, priority, callback, its data, flags, result.
    pub hsa_amd_counted_queue_acquire_fn: Option<
        unsafe extern "C-unwind" fn(
            hsa_agent_t,
            u32,
            hsa_amd_queue_priority_t,
            QueueErrorCallback,
            *mut c_void,
            u64,
            *mut *mut hsa_queue_t,
        ) -> hsa_status_t,
    >,
    /// Gives back a share of a hardware queue that `hsa_amd_counted_queue_acquire` took.
    pub hsa_amd_counted_queue_release_fn:
        Option<unsafe extern "C-unwind" fn(*mut hsa_queue_t) -> hsa_status_t>,
    _undeclared_78: [usize; 8],
    /// Creates a queue for each descriptor. One that fails gets a null queue; the others stand.
    pub hsa_amd_queue_create_fn: Option<
        unsafe extern "C-unwind" fn(
            hsa_agent_t,
            *mut hsa_amd_queue_create_desc_t,
            u32,
        ) -> hsa_status_t,
    >,
    /// Has a queue signal another API's semaphore.
    pub hsa_amd_queue_signal_external_semaphore_fn: SemaphoreCall,
    /// Has a queue wait for another API's semaphore.
    pub hsa_amd_queue_wait_external_semaphore_fn: SemaphoreCall,
}

/// A function that has a queue signal or wait for a semaphore. It takes the queue, the semaphore's
/// handle and a value.
pub type SemaphoreCall =
    Option<unsafe extern "C-unwind" fn(*mut hsa_queue_t, u64, u64) -> hsa_status_t>;

/// One queue asked of `hsa_amd_queue_create`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct hsa_amd_queue_create_desc_t {
    /// The version of this struct's layout, which must be [`Self::VERSION`].
    pub version: u16,
    /// Bit 0 puts the ring in device memory, and bit 1 the queue's struct.
    pub flags: u16,
    /// The engine that serves the queue: [`Self::COMPUTE`], or 1 for a copy engine.
    pub engine: u8,
    _reserved_5: [u8; 3],
    /// The ring's size in bytes.
    pub size_bytes: u32,
    /// The queue's priority.
    pub priority: hsa_amd_queue_priority_t,
    /// Called when the queue stops on an error.
    pub callback: QueueErrorCallback,
    /// The pointer that is passed to the error callback.
    pub callback_data: *mut c_void,
    /// The created queue, which the runtime writes here.
    pub queue: *mut hsa_queue_t,
    /// The compute units to use, or null for all.
    pub cu_mask: *const u32,
    /// The queue's type, as a value of `hsa_queue_type_t`.
    pub queue_type: u32,
    /// A hint of the scratch memory that each work-item needs.
    pub private_segment_size: u32,
    /// How many bits `cu_mask` has.
    pub cu_mask_bits: u32,
    _reserved_60: [u8; 36],
}

impl hsa_amd_queue_create_desc_t {
    /// The only version whose layout is known.
    pub const VERSION: u16 = 1;
    /// The engine that takes AQL packets.
    pub const COMPUTE: u8 = 0;
}

const _: () = {
    let first = (size_of::<AmdExtTable>() - 16) / 8;
    assert!(first + offset_of!(AmdExtTail, hsa_amd_counted_queue_acquire_fn) / 8 == 76);
    assert!(first + offset_of!(AmdExtTail, hsa_amd_queue_create_fn) / 8 == 86);
    assert!(offset_of!(hsa_amd_queue_create_desc_t, queue) == 32);
    assert!(size_of::<hsa_amd_queue_create_desc_t>() == 96);
};
