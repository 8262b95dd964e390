//! An in-order HSA queue with one producer.

use std::cell::RefCell;
use std::ffi::c_void;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use std::{mem, ptr, thread};

use anyhow::{Result, ensure};
use hsa_sys::*;

use super::{Gpu, Kernel, Runtime, call, function};

const SLOTS: u32 = 1024;
/// Header bits: wait for earlier packets, and fence at system scope before and after.
const IN_ORDER: u16 = 1 << 8 | 2 << 9 | 2 << 11;

/// An AQL packet. Its first word holds the header.
type Packet = [u32; 16];

pub struct Queue<'r> {
    runtime: &'r Runtime,
    raw: *mut hsa_queue_t,
    /// They live as long as it does.
    signals: RefCell<Vec<hsa_signal_t>>,
}

impl<'r> Queue<'r> {
    pub fn new(runtime: &'r Runtime, gpu: &Gpu) -> Result<Self> {
        let kind = hsa_queue_type_t::HSA_QUEUE_TYPE_SINGLE.0;
        let (mut raw, no_data, any) = (ptr::null_mut(), ptr::null_mut(), u32::MAX);
        // SAFETY: the error callback may be null, and it writes one pointer.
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

    /// Launches `kernel` on a square grid of square workgroups.
    ///
    /// # Safety
    /// `arguments` lie in shared memory, and are sound for the kernel and the grid until it ends.
    pub unsafe fn dispatch(
        &self,
        kernel: Kernel,
        side: u32,
        tile: u16,
        arguments: *mut c_void,
    ) -> Result<()> {
        // SAFETY: the caller's promise, and there is no signal.
        unsafe { self.dispatch_signalled(kernel, side, tile, arguments, Default::default()) }
    }

    /// The same, and takes 1 from `done` when the kernel ends.
    ///
    /// # Safety
    /// As for [`Self::dispatch`]. `done` is null, or lives until then.
    pub unsafe fn dispatch_signalled(
        &self,
        kernel: Kernel,
        side: u32,
        tile: u16,
        arguments: *mut c_void,
        done: hsa_signal_t,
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
            completion_signal: done,
            ..Default::default()
        };
        // SAFETY: the packet is 64 bytes with no padding.
        self.submit(unsafe { mem::transmute::<hsa_kernel_dispatch_packet_t, Packet>(packet) })
    }

    /// Returns a signal that falls to 0 once all earlier packets have ended, and `after` has too.
    /// Later packets wait for that. A queue that waits for the signal must be dropped first.
    pub fn barrier(&self, after: Option<hsa_signal_t>) -> Result<hsa_signal_t> {
        let mut packet = hsa_barrier_and_packet_t {
            header: hsa_packet_type_t::HSA_PACKET_TYPE_BARRIER_AND.0 as u16 | IN_ORDER,
            ..Default::default()
        };
        packet.dep_signal[0] = after.unwrap_or_default();
        packet.completion_signal = self.signal(1)?;
        // SAFETY: the packet is 64 bytes with no padding.
        self.submit(unsafe { mem::transmute::<hsa_barrier_and_packet_t, Packet>(packet) })?;
        Ok(packet.completion_signal)
    }

    /// Makes a signal that lives as long as the queue.
    pub fn signal(&self, value: hsa_signal_value_t) -> Result<hsa_signal_t> {
        let mut signal = hsa_signal_t::default();
        // SAFETY: an empty list of consumers may be null, and it writes one handle.
        unsafe {
            call!(
                self.runtime,
                hsa_signal_create_fn(value, 0, ptr::null(), &mut signal)
            )
        }?;
        self.signals.borrow_mut().push(signal);
        Ok(signal)
    }

    /// The value of one of its signals.
    pub fn value(&self, signal: hsa_signal_t) -> Result<hsa_signal_value_t> {
        self.check_own(signal)?;
        // SAFETY: the signal lives as long as `self`.
        Ok(unsafe { function!(self.runtime, hsa_signal_load_scacquire_fn)?(signal) })
    }

    /// Sets one of its signals.
    pub fn set(&self, signal: hsa_signal_t, value: hsa_signal_value_t) -> Result<()> {
        self.check_own(signal)?;
        // SAFETY: the signal lives as long as `self`.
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
        // SAFETY: the signal lives as long as `self`. The wait may return early, hence the loop.
        while unsafe { wait(done, below, 1, u64::MAX, asleep) } > 0 {}
        Ok(())
    }

    fn submit(&self, packet: Packet) -> Result<()> {
        let reserve = function!(self.runtime, hsa_queue_add_write_index_relaxed_fn)?;
        let read_index = function!(self.runtime, hsa_queue_load_read_index_scacquire_fn)?;
        let ring = function!(self.runtime, hsa_signal_store_screlease_fn)?;
        // SAFETY: the queue lives as long as `self`. The slot lies in its ring, and is ours from
        // when the read index has passed its last use until we store a valid header.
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
            // Release: pairs with the packet processor's acquire of the header.
            AtomicU32::from_ptr(slot).store(packet[0], Ordering::Release);
            ring((*self.raw).doorbell_signal, index as hsa_signal_value_t);
        }
        Ok(())
    }
}

impl Drop for Queue<'_> {
    fn drop(&mut self) {
        // SAFETY: the queue is alive, and is not used again.
        let _ = unsafe { call!(self.runtime, hsa_queue_destroy_fn(self.raw)) };
        for signal in self.signals.take() {
            // SAFETY: the signal is alive, and the queue that would have completed it is gone.
            let _ = unsafe { call!(self.runtime, hsa_signal_destroy_fn(signal)) };
        }
    }
}
