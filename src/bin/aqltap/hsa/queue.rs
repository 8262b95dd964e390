//! An HSA queue with one producer.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::time::Duration;
use std::{mem, ptr, thread};

use anyhow::{Result, ensure};
use hsa_sys::*;

use super::{Gpu, Launch, Runtime, call, function};

const SLOTS: u32 = 1024;
/// The bits of a packet's header that give it acquire and release fences of system scope.
const FENCES: u16 = 2 << 9 | 2 << 11;

/// When a packet may start, as the barrier bit of its header.
#[derive(Clone, Copy)]
pub enum Order {
    AfterEarlier = 1 << 8,
    BesideEarlier = 0,
}

fn header(kind: hsa_packet_type_t, order: Order) -> u16 {
    kind.0 as u16 | FENCES | order as u16
}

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
        launch: Launch,
        side: u32,
        tile: u16,
        done: Option<hsa_signal_t>,
    ) -> Result<()> {
        let packet = Self::packet(launch, (side, tile), Order::AfterEarlier, done);
        self.ring(self.write(packet)?)
    }

    /// Writes a dispatch of one work-item, and returns the index to ring the doorbell with.
    ///
    /// # Safety
    /// The launch's arguments must be valid for its kernel until the kernel ends.
    pub unsafe fn write_single(&self, launch: Launch, order: Order) -> Result<u64> {
        self.write(Self::packet(launch, (1, 1), order, None))
    }

    fn packet(
        Launch { kernel, arguments }: Launch,
        (side, tile): (u32, u16),
        order: Order,
        done: Option<hsa_signal_t>,
    ) -> Packet {
        let packet = hsa_kernel_dispatch_packet_t {
            header: header(hsa_packet_type_t::HSA_PACKET_TYPE_KERNEL_DISPATCH, order),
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
        unsafe { mem::transmute::<hsa_kernel_dispatch_packet_t, Packet>(packet) }
    }

    /// Submits a barrier packet, which holds back later packets until all earlier ones have ended
    /// and the signal `after` is 0. Returns a signal that falls to 0 at that time. Another queue
    /// that waits for the returned signal must be dropped before this one.
    pub fn barrier(&self, after: Option<hsa_signal_t>) -> Result<hsa_signal_t> {
        let mut packet = hsa_barrier_and_packet_t {
            header: header(
                hsa_packet_type_t::HSA_PACKET_TYPE_BARRIER_AND,
                Order::AfterEarlier,
            ),
            ..Default::default()
        };
        packet.dep_signal[0] = after.unwrap_or_default();
        packet.completion_signal = self.signal(1)?;
        // SAFETY: an AQL packet is 64 bytes with no padding, so it can be read as sixteen
        // initialised words.
        let words = unsafe { mem::transmute::<hsa_barrier_and_packet_t, Packet>(packet) };
        self.ring(self.write(words)?)?;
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

    /// The read index as the runtime's function gives it, and as the queue's memory holds it.
    pub fn read_indices(&self) -> Result<[u64; 2]> {
        let load = function!(self.runtime, hsa_queue_load_read_index_scacquire_fn)?;
        // SAFETY: the HSA queue lives as long as `self`, and is the start of an `amd_queue_t`, whose
        // read index is an aligned word that everyone accesses atomically.
        unsafe {
            let field = &raw mut (*self.raw.cast::<amd_queue_t>()).read_dispatch_id;
            // Acquire: pairs with the release by which the queue's consumer moves the index.
            let in_memory = AtomicU64::from_ptr(field).load(Ordering::Acquire);
            Ok([load(self.raw), in_memory])
        }
    }

    pub fn write_index(&self) -> Result<u64> {
        let load = function!(self.runtime, hsa_queue_load_write_index_relaxed_fn)?;
        // SAFETY: the HSA queue lives as long as `self`.
        Ok(unsafe { load(self.raw) })
    }

    pub fn doorbell(&self) -> hsa_signal_t {
        // SAFETY: the HSA queue lives as long as `self`, and this field of it never changes.
        unsafe { (*self.raw).doorbell_signal }
    }

    /// Announces the packets up to `index`, through the runtime.
    pub fn ring(&self, index: u64) -> Result<()> {
        let store = function!(self.runtime, hsa_signal_store_screlease_fn)?;
        // SAFETY: the doorbell's signal lives as long as the queue.
        unsafe { store(self.doorbell(), index as hsa_signal_value_t) };
        Ok(())
    }

    /// Announces them without the runtime, and returns whether the doorbell has an address for that.
    pub fn ring_by_plain_store(&self, index: u64) -> bool {
        let signal: *const amd_signal_t = ptr::with_exposed_provenance(self.doorbell().handle as _);
        // SAFETY: a signal's handle is the address of its `amd_signal_t`. In one of the doorbell kind,
        // the value is the address of an aligned word, which lives as long as the queue.
        unsafe {
            let has_address =
                (*signal).kind == i64::from(amd_signal_kind_t::AMD_SIGNAL_KIND_DOORBELL.0);
            if has_address {
                let word = AtomicU64::from_ptr((*signal).__bindgen_anon_1.hardware_doorbell_ptr);
                // Release: pairs with the consumer's acquiring read of the doorbell, after which it
                // reads the packets.
                word.store(index, Ordering::Release);
            }
            has_address
        }
    }

    /// Puts a packet in the ring, and returns its index.
    fn write(&self, packet: Packet) -> Result<u64> {
        let reserve = function!(self.runtime, hsa_queue_add_write_index_relaxed_fn)?;
        let read_index = function!(self.runtime, hsa_queue_load_read_index_scacquire_fn)?;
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
            Ok(index)
        }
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
