//! An in-order HSA queue with one producer.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use std::{mem, ptr, thread};

use anyhow::{Result, ensure};
use hsa_sys::*;

use super::{Gpu, Launch, Runtime, call, function};

const SLOTS: u32 = 1024;
/// The bits of a packet's header that make it wait for all earlier packets (bit 8), and give it
/// acquire and release fences of system scope (bits 9 to 12).
const IN_ORDER: u16 = 1 << 8 | 2 << 9 | 2 << 11;

/// An AQL packet as sixteen 32-bit words, of which the first holds the header.
type Packet = [u32; 16];

pub struct Queue<'r> {
    runtime: &'r Runtime,
    raw: *mut hsa_queue_t,
    /// The signals that were made through this queue. They are destroyed when the queue is dropped.
    signals: RefCell<Vec<hsa_signal_t>>,
}

impl<'r> Queue<'r> {
    pub fn new(runtime: &'r Runtime, gpu: &Gpu) -> Result<Self> {
        let kind = hsa_queue_type_t::HSA_QUEUE_TYPE_SINGLE.0;
        let (mut raw, no_data, any) = (ptr::null_mut(), ptr::null_mut(), u32::MAX);
        // SAFETY: HSA allows a queue without an error callback, and `hsa_queue_create` writes one
        // pointer, to the local `raw`.
        unsafe {
            call!(
                runtime,
                hsa_queue_create_fn(gpu.agent, SLOTS, kind, None, no_data, any, any, &mut raw)
            )
        }?;
        Ok(Self {
            runtime,
            raw,
            signals: RefCell::default(),
        })
    }

    /// Launches a kernel on a square grid of square workgroups. When the kernel ends, 1 is
    /// subtracted from the signal `done`.
    ///
    /// # Safety
    /// The launch's arguments must be valid for its kernel on a grid of this size until the kernel
    /// ends, and `done` must live until then.
    pub unsafe fn dispatch(
        &self,
        Launch { kernel, arguments }: Launch,
        side: u32,
        tile: u16,
        done: Option<hsa_signal_t>,
    ) -> Result<()> {
        let packet = hsa_kernel_dispatch_packet_t {
            header: hsa_packet_type_t::HSA_PACKET_TYPE_KERNEL_DISPATCH.0 as u16 | IN_ORDER,
            setup: 2,
            workgroup_size_x: tile,
            workgroup_size_y: tile,
            workgroup_size_z: 1,
            grid_size_x: side,
            grid_size_y: side,
            grid_size_z: 1,
            private_segment_size: kernel.scratch_bytes,
            group_segment_size: kernel.lds_bytes,
            kernel_object: kernel.object,
            kernarg_address: arguments,
            completion_signal: done.unwrap_or_default(),
            ..Default::default()
        };
        // SAFETY: an AQL packet is 64 bytes with no padding, so it can be read as sixteen
        // initialised words.
        self.submit(unsafe { mem::transmute::<hsa_kernel_dispatch_packet_t, Packet>(packet) })
    }

    /// Submits a barrier packet, which holds back later packets until all earlier ones have ended
    /// and the signal `after` is 0. Returns a signal that falls to 0 at that time. Another queue
    /// that waits for the returned signal must be dropped before this one.
    pub fn barrier(&self, after: Option<hsa_signal_t>) -> Result<hsa_signal_t> {
        let mut packet = hsa_barrier_and_packet_t {
            header: hsa_packet_type_t::HSA_PACKET_TYPE_BARRIER_AND.0 as u16 | IN_ORDER,
            ..Default::default()
        };
        packet.dep_signal[0] = after.unwrap_or_default();
        packet.completion_signal = self.signal(1)?;
        // SAFETY: an AQL packet is 64 bytes with no padding, so it can be read as sixteen
        // initialised words.
        self.submit(unsafe { mem::transmute::<hsa_barrier_and_packet_t, Packet>(packet) })?;
        Ok(packet.completion_signal)
    }

    /// Makes a signal that lives as long as the queue.
    pub fn signal(&self, value: hsa_signal_value_t) -> Result<hsa_signal_t> {
        let mut signal = hsa_signal_t::default();
        // SAFETY: HSA allows a null pointer for an empty list of consumers, and `hsa_signal_create`
        // writes one handle, to the local `signal`.
        unsafe {
            call!(
                self.runtime,
                hsa_signal_create_fn(value, 0, ptr::null(), &mut signal)
            )
        }?;
        self.signals.borrow_mut().push(signal);
        Ok(signal)
    }

    /// Reads a signal that was made through this queue.
    pub fn value(&self, signal: hsa_signal_t) -> Result<hsa_signal_value_t> {
        self.check_own(signal)?;
        // SAFETY: `check_own` has shown that the signal belongs to this queue, which destroys it
        // only when dropped.
        Ok(unsafe { function!(self.runtime, hsa_signal_load_scacquire_fn)?(signal) })
    }

    /// Sets a signal that was made through this queue.
    pub fn set(&self, signal: hsa_signal_t, value: hsa_signal_value_t) -> Result<()> {
        self.check_own(signal)?;
        // SAFETY: `check_own` has shown that the signal belongs to this queue, which destroys it
        // only when dropped.
        unsafe { function!(self.runtime, hsa_signal_store_screlease_fn)?(signal, value) };
        Ok(())
    }

    fn check_own(&self, signal: hsa_signal_t) -> Result<()> {
        let known = (self.signals.borrow().iter()).any(|own| own.handle == signal.handle);
        ensure!(known, "the signal belongs to another queue");
        Ok(())
    }

    /// Waits for everything submitted so far.
    pub fn finish(&self) -> Result<()> {
        let done = self.barrier(None)?;
        let wait = function!(self.runtime, hsa_signal_wait_scacquire_fn)?;
        let below = hsa_signal_condition_t::HSA_SIGNAL_CONDITION_LT;
        let asleep = hsa_wait_state_t::HSA_WAIT_STATE_BLOCKED;
        // SAFETY: the barrier's signal belongs to this queue, which destroys it only when dropped.
        // HSA's wait may return before the signal has fallen, so it is repeated.
        while unsafe { wait(done, below, 1, u64::MAX, asleep) } > 0 {}
        Ok(())
    }

    fn submit(&self, packet: Packet) -> Result<()> {
        let reserve = function!(self.runtime, hsa_queue_add_write_index_relaxed_fn)?;
        let read_index = function!(self.runtime, hsa_queue_load_read_index_scacquire_fn)?;
        let ring = function!(self.runtime, hsa_signal_store_screlease_fn)?;
        // SAFETY: the HSA queue is destroyed only when `self` is dropped. The slot lies inside the
        // queue's ring, and no one else uses it between the read index passing its previous packet
        // and our storing a valid header.
        unsafe {
            let size = u64::from((*self.raw).size);
            let index = reserve(self.raw, 1);
            while index - read_index(self.raw) >= size {
                thread::sleep(Duration::from_micros(100));
            }
            let slot = (*self.raw)
                .base_address
                .cast::<Packet>()
                .add((index % size) as usize)
                .cast::<u32>();
            slot.add(1)
                .copy_from_nonoverlapping(packet[1..].as_ptr(), 15);
            // Release: pairs with the GPU's acquiring read of the header, so that the GPU sees the
            // rest of the packet once it sees a valid header.
            AtomicU32::from_ptr(slot).store(packet[0], Ordering::Release);
            ring((*self.raw).doorbell_signal, index as hsa_signal_value_t);
        }
        Ok(())
    }
}

impl Drop for Queue<'_> {
    fn drop(&mut self) {
        // SAFETY: the HSA queue was created in `new`, is destroyed only here, and is not used
        // afterwards.
        let _ = unsafe { call!(self.runtime, hsa_queue_destroy_fn(self.raw)) };
        for signal in self.signals.take() {
            // SAFETY: each of the queue's signals is destroyed only here, and the HSA queue whose
            // packets would have completed it is already gone.
            let _ = unsafe { call!(self.runtime, hsa_signal_destroy_fn(signal)) };
        }
    }
}
