//! Launching a tool's own kernel beside a packet of the program's, or in its place.

use std::io;

use aqltap_trace::model::Flags;

use super::arguments::{self, Given, parameters_of};
use super::work::Request;
use super::{Side, Submission};
use crate::aql::{DispatchPacket, Header, Kind, Packet, Scope, at};
use crate::hsa::device::Purpose;
use crate::hsa::{Kernel, Memory};
use crate::os::invalid;

/// When a [`Launch`] runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// When all earlier packets are done. The submitted packet waits for it.
    Before,
    /// In place of the submitted dispatch, with its barrier bit and its completion signal.
    Instead,
    /// When the submitted packet is done. The program sees that finish only afterwards, and the
    /// times that it reads for it stay true.
    After,
}

/// A kernel with its arguments, for [`Submission::launch`].
#[derive(Clone, Debug)]
#[must_use = "a launch does nothing until it is given to a submission"]
pub struct Launch {
    kernel: &'static Kernel,
    arguments: Vec<Argument>,
    size: Option<Size>,
}

#[derive(Clone, Debug)]
enum Argument {
    AllOfTheDispatch,
    Value(Vec<u8>),
    Memory(Memory, [u8; 8]),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Size {
    pub grid: [u32; 3],
    pub workgroup: [u16; 3],
    pub dimensions: u8,
    pub dynamic_lds: u32,
}

impl Launch {
    /// A launch of `kernel` with no arguments yet, and the size of the submitted dispatch.
    pub fn new(kernel: &'static Kernel) -> Self {
        Self {
            kernel,
            arguments: Vec::new(),
            size: None,
        }
    }

    /// Adds each argument of the submitted dispatch.
    pub fn same_arguments(self) -> Self {
        self.with(Argument::AllOfTheDispatch)
    }

    /// Adds one argument, as in `argument(&7u32.to_le_bytes())`.
    pub fn argument(self, value: &[u8]) -> Self {
        self.with(Argument::Value(value.into()))
    }

    /// Adds a pointer to `memory`, which is kept until the kernel is done.
    pub fn memory(self, memory: &Memory) -> Self {
        let pointer = memory.address().to_le_bytes();
        self.with(Argument::Memory(memory.clone(), pointer))
    }

    /// Gives it a size of its own. `grid` counts work-items, not workgroups.
    pub fn size(mut self, grid: [u32; 3], workgroup: [u16; 3], dynamic_lds_bytes: u32) -> Self {
        let is_used = |&axis: &usize| grid[axis] > 1 || workgroup[axis] > 1;
        self.size = Some(Size {
            grid,
            workgroup,
            dimensions: (0..3).rfind(is_used).map_or(1, |axis| axis as u8 + 1),
            dynamic_lds: dynamic_lds_bytes,
        });
        self
    }

    fn with(mut self, argument: Argument) -> Self {
        self.arguments.push(argument);
        self
    }
}

/// A launch that has been checked, and whose arguments are in place.
pub(crate) struct Prepared {
    pub place: Place,
    packet: Packet,
    /// The block of arguments, and the buffers that it points to.
    memory: Vec<Memory>,
}

/// Launching.
impl<State> Submission<'_, State> {
    /// Runs a kernel of the tool's own, from [`Gpu::load`](crate::Gpu::load), or one of the program's.
    ///
    /// aqltap lays out the arguments by the kernel's metadata, and keeps them until it is done. It
    /// gives the kernel its static LDS and scratch memory, and as much dynamic stack as the submitted
    /// dispatch has. It works out the hidden arguments, or takes them from that dispatch.
    ///
    /// # Errors
    /// If the arguments do not fit the parameters in number or size, if the LDS does not fit, if
    /// the kernel is not loaded, or if it needs something that the submitted packet lacks, such as
    /// HIP's buffer for `printf`. A clustered dispatch is refused. The packet is then as it was.
    ///
    /// # Safety
    /// The kernel must have been loaded for this queue's GPU, and stay loaded until it is done. With
    /// these arguments and this size, it must end, and stay within memory that is mapped until then.
    pub unsafe fn launch(&mut self, place: Place, launch: Launch) -> io::Result<()> {
        let prepared = self.prepare(place, launch)?;
        // SAFETY: the caller promises that the GPU can safely run the kernel.
        unsafe { self.launch_prepared(prepared) };
        Ok(())
    }

    /// Does all of [`Self::launch`] that can fail, and changes nothing.
    pub(crate) fn prepare(&self, place: Place, launch: Launch) -> io::Result<Prepared> {
        let kernel = launch.kernel;
        if !self.work.kernels.has(kernel) {
            return Err(invalid(format!("{} is not loaded", kernel.name())));
        }
        let dispatch = self.packet().as_dispatch();
        if dispatch.is_some_and(DispatchPacket::is_clustered) {
            return Err(invalid("the packet is a clustered dispatch"));
        }
        let is_copied = |it: &Argument| matches!(it, Argument::AllOfTheDispatch);
        let copies_arguments = launch.arguments.iter().any(is_copied);
        if place == Place::Instead {
            self.dispatched()?;
        }
        let size = match launch.size {
            Some(size) => checked(size)?,
            None => self.size()?,
        };
        let lds = kernel.static_lds_bytes().saturating_add(size.dynamic_lds);
        if let Some(most) = lds_of(self.queue().gpu().name()).filter(|&most| lds > most) {
            return Err(invalid(format!(
                "the launch needs {lds} bytes of LDS, and the GPU has {most}"
            )));
        }
        let given = match self.given() {
            Err(error) if copies_arguments => return Err(error),
            given => given.ok(),
        };
        let (mut values, mut memory) = (Vec::<&[u8]>::new(), Vec::new());
        for argument in &launch.arguments {
            match argument {
                Argument::AllOfTheDispatch => values.extend(given.iter().flat_map(Given::values)),
                Argument::Value(value) => values.push(value),
                Argument::Memory(buffer, pointer) => {
                    values.push(pointer);
                    memory.push(buffer.clone());
                }
            }
        }
        let has_own_grid = launch.size.is_some();
        let block = arguments::block(kernel, &values, &size, has_own_grid, given.as_ref())?;
        let block = Memory::new(self.queue().gpu(), Purpose::Arguments, &block)?;
        let dynamic_stack = dispatch.zip(self.kernel()).map_or(0, |(dispatch, theirs)| {
            (dispatch.scratch_bytes()).saturating_sub(theirs.static_scratch_bytes())
        });
        let packet = packet_for(kernel, &size, dynamic_stack, &block);
        memory.push(block);
        Ok(Prepared {
            place,
            packet,
            memory,
        })
    }

    /// # Safety
    /// As for [`Self::launch`].
    pub(crate) unsafe fn launch_prepared(&mut self, prepared: Prepared) {
        let (mut packet, keep) = (prepared.packet, Request::Keep(prepared.memory));
        let side = match prepared.place {
            Place::Instead => {
                let barrier = self.packet().header().barrier();
                packet.set_header(packet.header().with_barrier(barrier));
                if let Some(signal) = self.packet().signal() {
                    packet.set_signal(signal);
                }
                // SAFETY: the caller vouches for the kernel, and the packet has the old one's signal.
                unsafe { self.replace(packet) };
                return self.request(keep);
            }
            Place::Before => {
                self.set_barrier();
                self.widen_fences(Scope::Agent, Scope::None);
                Side::Before
            }
            Place::After => {
                self.widen_fences(Scope::None, Scope::Agent);
                self.signal_last();
                Side::After
            }
        };
        let mut item = self.work.injected(packet);
        item.flags |= Flags::REQUESTED;
        self.work.requests.push((item.id, keep));
        self.place(side, item, None, None);
    }

    fn size(&self) -> io::Result<Size> {
        let (kernel, dispatch) = (self.kernel().zip(self.packet().as_dispatch()))
            .ok_or_else(|| invalid("the packet is no dispatch, so the launch needs a size"))?;
        Ok(Size {
            grid: dispatch.grid(),
            workgroup: dispatch.workgroup(),
            dimensions: dispatch.dimensions(),
            dynamic_lds: (dispatch.lds_bytes()).saturating_sub(kernel.static_lds_bytes()),
        })
    }

    fn given(&self) -> io::Result<Given<'static>> {
        Ok(Given {
            parameters: parameters_of(self.dispatched()?)?,
            block: self.arguments()?,
        })
    }
}

/// The most LDS that a workgroup can have on a GPU with this instruction set, if that is known.
fn lds_of(gpu: &str) -> Option<u32> {
    const WITH_64_KIB: [&str; 6] = ["gfx8", "gfx90", "gfx94", "gfx10", "gfx11", "gfx120"];
    match gpu {
        "gfx950" => Some(160 << 10),
        _ => WITH_64_KIB
            .iter()
            .any(|it| gpu.starts_with(it))
            .then_some(64 << 10),
    }
}

/// Refuses a size that would stop the queue.
fn checked(size: Size) -> io::Result<Size> {
    const LARGEST_WORKGROUP: u64 = 1024;
    let items: u64 = size.workgroup.into_iter().map(u64::from).product();
    if size.grid.contains(&0) || !(1..=LARGEST_WORKGROUP).contains(&items) {
        return Err(invalid(format!(
            "a grid needs a work-item, and a workgroup from 1 to {LARGEST_WORKGROUP}"
        )));
    }
    Ok(size)
}

/// Its fences have system scope, because the host has written its arguments to a block that other
/// kernels have used, and a copy engine may read its results.
fn packet_for(kernel: &Kernel, size: &Size, dynamic_stack: u32, block: &Memory) -> Packet {
    let header = Header::new(Kind::KERNEL_DISPATCH).with_barrier(true);
    let mut packet = Packet::from_bytes([0; 64]);
    packet.set_header(header.with_fences(Scope::System, Scope::System));
    packet.put(at::SETUP, [size.dimensions]);
    packet.set_workgroup(size.workgroup);
    packet.set_grid(size.grid);
    let scratch = kernel.static_scratch_bytes().saturating_add(dynamic_stack);
    let lds = kernel.static_lds_bytes().saturating_add(size.dynamic_lds);
    packet.put(at::SCRATCH, scratch.to_le_bytes());
    packet.put(at::LDS, lds.to_le_bytes());
    packet.put(at::KERNEL_OBJECT, kernel.address().to_le_bytes());
    packet.put(at::KERNARG, block.address().to_le_bytes());
    packet
}
