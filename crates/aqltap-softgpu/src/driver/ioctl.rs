//! The ioctls of `/dev/kfd`. Offsets are those of the structures in `linux/kfd_ioctl.h`.

use std::slice;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::device::Offset;
use super::events::{Entry, Kind};
use super::{Driver, Errno, topology};
use crate::clock::{self, TICK};
use crate::gpu::{Machine, QueueRequest};
use crate::report;

const GET_VERSION: u8 = 0x01;
const CREATE_QUEUE: u8 = 0x02;
const DESTROY_QUEUE: u8 = 0x03;
const SET_MEMORY_POLICY: u8 = 0x04;
const GET_CLOCK_COUNTERS: u8 = 0x05;
const UPDATE_QUEUE: u8 = 0x07;
const CREATE_EVENT: u8 = 0x08;
const DESTROY_EVENT: u8 = 0x09;
const SET_EVENT: u8 = 0x0a;
const RESET_EVENT: u8 = 0x0b;
const WAIT_EVENTS: u8 = 0x0c;
const SET_SCRATCH_BACKING_VA: u8 = 0x11;
const GET_TILE_CONFIG: u8 = 0x12;
const SET_TRAP_HANDLER: u8 = 0x13;
const GET_PROCESS_APERTURES: u8 = 0x14;
const ACQUIRE_VM: u8 = 0x15;
const ALLOC_MEMORY: u8 = 0x16;
const FREE_MEMORY: u8 = 0x17;
const MAP_MEMORY: u8 = 0x18;
const UNMAP_MEMORY: u8 = 0x19;
const SET_CU_MASK: u8 = 0x1a;
const ALLOC_QUEUE_GWS: u8 = 0x1e;
const SVM: u8 = 0x20;
const SET_XNACK_MODE: u8 = 0x21;
const AVAILABLE_MEMORY: u8 = 0x23;
const EXPORT_DMABUF: u8 = 0x24;
const RUNTIME_ENABLE: u8 = 0x25;
/// The debugger interface of AMD's own kernels, which ROCm 5 probes for.
const LEGACY_DEBUGGER: u8 = 0x82;

const SDMA_QUEUE: u32 = 1;
const AQL_QUEUE: u32 = 2;

const SIGNAL_EVENT: u32 = 0;
const MEMORY_EVENT: u32 = 8;

const WAIT_COMPLETE: u32 = 0;
const WAIT_TIMED_OUT: u32 = 1;
const WAIT_FAILED: u32 = 2;

/// The structure that an ioctl is given. Its size differs between ROCm releases, so its fields are
/// read and written by their byte offsets.
struct Argument<'a>(&'a mut [u8]);

impl Argument<'_> {
    fn bytes<const N: usize>(&mut self, offset: usize) -> Result<&mut [u8; N], Errno> {
        let rest = self.0.get_mut(offset..);
        rest.and_then(<[u8]>::first_chunk_mut).ok_or(libc::EINVAL)
    }

    fn u32(&mut self, offset: usize) -> Result<u32, Errno> {
        Ok(u32::from_le_bytes(*self.bytes(offset)?))
    }

    fn u64(&mut self, offset: usize) -> Result<u64, Errno> {
        Ok(u64::from_le_bytes(*self.bytes(offset)?))
    }

    fn set32(&mut self, offset: usize, value: u32) -> Result<(), Errno> {
        *self.bytes(offset)? = value.to_le_bytes();
        Ok(())
    }

    fn set64(&mut self, offset: usize, value: u64) -> Result<(), Errno> {
        *self.bytes(offset)? = value.to_le_bytes();
        Ok(())
    }

    /// The array of `len` items that the pointer field at byte `offset` of the ioctl's structure
    /// points to.
    fn array<'b, T>(&mut self, offset: usize, len: u32) -> Result<&'b mut [T], Errno> {
        match self.u64(offset)? {
            _ if len == 0 => Ok(&mut []),
            0 => Err(libc::EFAULT),
            // SAFETY: an `Argument` exists only within `Driver::ioctl`, whose caller vouches for
            // the arrays that it points to.
            address => Ok(unsafe { slice::from_raw_parts_mut(address as *mut T, len as usize) }),
        }
    }
}

impl Driver {
    /// # Safety
    /// `argument`, and all that it points to, must be as the real driver requires for `request`.
    pub unsafe fn ioctl(&'static self, request: u32, argument: *mut u8) -> Result<(), Errno> {
        if argument.is_null() {
            return Err(libc::EFAULT);
        }
        // SAFETY: bits 16 to 29 of an ioctl's request code give the size of its argument, and the
        // caller promises that the argument is as the request requires.
        let a = &mut Argument(unsafe {
            slice::from_raw_parts_mut(argument, request as usize >> 16 & 0x3fff)
        });
        match request as u8 {
            // The driver claims version 1.15. The runtime uses event ages from 1.14 on, and its
            // virtual-memory API needs 1.15.
            GET_VERSION => a.set32(0, 1).and(a.set32(4, 15)),
            GET_PROCESS_APERTURES => self.apertures(a),
            GET_CLOCK_COUNTERS => self.clock_counters(a),
            GET_TILE_CONFIG => a.set64(16, 0),
            ACQUIRE_VM | SET_MEMORY_POLICY | SET_SCRATCH_BACKING_VA | SET_TRAP_HANDLER => Ok(()),
            SET_XNACK_MODE if a.u32(0)? as i32 > 0 => Err(libc::EPERM),
            SET_XNACK_MODE => a.set32(0, 0),
            RUNTIME_ENABLE if self.config.exceptions => self.runtime_enable(a),
            ALLOC_MEMORY | FREE_MEMORY | MAP_MEMORY | UNMAP_MEMORY | AVAILABLE_MEMORY
            | EXPORT_DMABUF => self.memory_ioctl(request as u8, a),
            CREATE_EVENT..=WAIT_EVENTS => self.event_ioctl(request as u8, a),
            CREATE_QUEUE => self.create_queue(a),
            DESTROY_QUEUE => self.processor.lock().destroy_queue(a.u32(0)?),
            UPDATE_QUEUE => {
                self.processor
                    .lock()
                    .update_queue(a.u32(8)?, a.u32(16)? & 0xff != 0, a.u32(20)?)
            }
            SET_CU_MASK => {
                let words = a.u32(4)? / 32;
                self.processor
                    .lock()
                    .set_cu_mask(a.u32(0)?, a.array(8, words)?)
            }
            ALLOC_QUEUE_GWS => {
                self.processor.lock().make_cooperative(a.u32(0)?)?;
                a.set32(8, 0)
            }
            // The runtime tries these ioctls to see whether the driver has them, and works without
            // them, so they fail with no warning.
            SVM | RUNTIME_ENABLE | LEGACY_DEBUGGER => Err(libc::EINVAL),
            other => {
                report::warn(format_args!(
                    "KFD ioctl {other:#04x} is not modelled, and fails"
                ));
                Err(libc::EINVAL)
            }
        }
    }

    fn gpu(&self, id: u32) -> Result<u32, Errno> {
        topology::gpu_of(self.config, id)
    }

    fn apertures(&self, a: &mut Argument<'_>) -> Result<(), Errno> {
        const LDS: u64 = 1 << 48;
        const SCRATCH: u64 = 2 << 48;
        const LAST: u64 = u32::MAX as u64;
        let room = a.u32(8)?.min(self.config.gpus);
        for (gpu, aperture) in (0..).zip(a.array::<[u64; 7]>(0, room)?) {
            let id = topology::gpu_id(gpu).into();
            *aperture = [
                LDS,
                LDS + LAST,
                SCRATCH,
                SCRATCH + LAST,
                0x1_0000,
                (1 << 47) - 1,
                id,
            ];
        }
        a.set32(8, if room == 0 { self.config.gpus } else { room })
    }

    /// Reports the GPU's counter and the system clock. Both come from one reading of the clock,
    /// rounded to a GPU tick, so the runtime converts between them with no error but the offset that
    /// the user has set.
    fn clock_counters(&self, a: &mut Argument<'_>) -> Result<(), Errno> {
        let now = clock::now() / TICK * TICK;
        let ticks = self
            .gpu(a.u32(32)?)
            .map_or(0, |gpu| self.config.reported_ticks(gpu, now));
        a.set64(0, ticks)?;
        a.set64(8, now)?;
        a.set64(16, now)?;
        a.set64(24, 1_000_000_000)
    }

    fn runtime_enable(&self, a: &mut Argument<'_>) -> Result<(), Errno> {
        // The driver claims to write core dumps itself. Otherwise the runtime would write a GPU
        // core file on each fault.
        const DRIVER_DUMPS_CORE: u32 = 1 << 31;
        // Relaxed: only the creation of a queue reads this flag, and the runtime's own
        // synchronisation puts its start-up before any such creation.
        self.exceptions.store(a.u32(8)? & 1 != 0, Ordering::Relaxed);
        a.set32(12, DRIVER_DUMPS_CORE)
    }

    fn memory_ioctl(&self, number: u8, a: &mut Argument<'_>) -> Result<(), Errno> {
        match number {
            ALLOC_MEMORY => {
                let gpu = self.gpu(a.u32(32)?)?;
                // SAFETY: the runtime reserves each address range that it asks the driver to
                // allocate or pin, and keeps it until it frees the buffer.
                let handle =
                    unsafe { self.allocate(gpu, a.u64(0)?, a.u64(8)?, a.u32(36)?, a.u64(24)?) }?;
                a.set64(16, handle)?;
                a.set64(24, Offset::Memory { handle }.encode())
            }
            FREE_MEMORY => self.free(a.u64(0)?),
            AVAILABLE_MEMORY => {
                let gpu = self.gpu(a.u32(8)?)?;
                a.set64(0, self.allocations().available[gpu as usize])
            }
            EXPORT_DMABUF => {
                let fd = self.allocations().export(a.u64(0)?)?;
                a.set32(12, fd as u32)
            }
            _ => {
                let count = a.u32(16)?;
                let mut gpus = 0;
                for &mut id in a.array::<u32>(8, count)? {
                    gpus |= 1 << self.gpu(id)?;
                }
                match number {
                    MAP_MEMORY => self.map(a.u64(0)?, gpus, None)?,
                    _ => self.unmap(a.u64(0)?, gpus, None)?,
                }
                a.set32(20, count)
            }
        }
    }

    fn event_ioctl(&self, number: u8, a: &mut Argument<'_>) -> Result<(), Errno> {
        match number {
            CREATE_EVENT => {
                let kind = match a.u32(12)? {
                    SIGNAL_EVENT => Kind::Signal,
                    MEMORY_EVENT => Kind::MemoryFault,
                    _ => Kind::Other,
                };
                let id = self.events.create(kind, a.u32(16)? != 0)?;
                // The first field is the offset of the event page. Any value but 0 tells the
                // runtime that the event has a mailbox.
                a.set64(0, u64::from(kind == Kind::Signal))?;
                [8, 24, 28]
                    .into_iter()
                    .try_for_each(|offset| a.set32(offset, id))
            }
            DESTROY_EVENT => {
                // The runtime destroys its memory fault event only when it shuts down, so any
                // queues that are left can be dropped.
                if self.events.destroy(a.u32(0)?)? == Kind::MemoryFault {
                    self.processor.lock().abandon_queues();
                }
                Ok(())
            }
            SET_EVENT => {
                // The host sets an event after it has changed a signal. A barrier packet may be
                // waiting for that signal, so the packet processor is woken.
                self.processor.wake();
                self.events.raise(a.u32(0)?)
            }
            RESET_EVENT => self.events.reset(a.u32(0)?),
            _ => {
                // A thread that is about to wait has often just rung a doorbell, so the packet
                // processor is woken to look.
                self.processor.wake();
                let (count, milliseconds) = (a.u32(8)?, a.u32(16)?);
                let timeout =
                    (milliseconds != u32::MAX).then(|| Duration::from_millis(milliseconds.into()));
                let outcome =
                    self.events
                        .wait(a.array::<Entry>(0, count)?, a.u32(12)? != 0, timeout);
                a.set32(
                    20,
                    match outcome {
                        Ok(true) => WAIT_COMPLETE,
                        Ok(false) => WAIT_TIMED_OUT,
                        Err(_) => WAIT_FAILED,
                    },
                )?;
                outcome.map(drop)
            }
        }
    }

    fn create_queue(&'static self, a: &mut Argument<'_>) -> Result<(), Errno> {
        let create = match a.u32(40)? {
            AQL_QUEUE => Machine::create_queue,
            SDMA_QUEUE if self.config.sdma => Machine::create_engine,
            // If it is refused a queue for a copy engine, the runtime copies with kernels instead.
            _ => return Err(libc::EINVAL),
        };
        let gpu = self.gpu(a.u32(36)?)?;
        let save_area = a.u64(72)?;
        // Relaxed: the flag is set while the runtime starts, and the runtime's own synchronisation
        // puts that before the creation of any queue.
        let exception = (self.exceptions.load(Ordering::Relaxed) && save_area != 0).then(|| {
            // SAFETY: the queue's context save area is not null, and begins with a header of at
            // least five words that the runtime has just filled in.
            let header = unsafe { (save_area as *const [u64; 5]).read() };
            (header[3], header[4] as u32)
        });
        let request = QueueRequest {
            gpu,
            ring: a.u64(0)?,
            ring_bytes: a.u32(32)?,
            read_index: a.u64(16)?,
            active: a.u32(44)? & 0xff != 0,
            priority: a.u32(48)?,
            exception: exception.filter(|&(reason, _)| reason != 0),
            doorbells: self.devices.render[gpu as usize].doorbells,
        };
        self.processor.start()?;
        let (id, doorbell) = create(&mut self.processor.lock(), &request)?;
        self.processor.wake();
        a.set64(24, Offset::Doorbells { gpu }.encode() + 8 * doorbell as u64)?;
        a.set32(52, id)
    }
}
