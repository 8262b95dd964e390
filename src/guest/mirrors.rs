//! The tool's own values for the host's GPUs, kernels and queues. What they cannot know, they ask.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use aqltap_trace::{make, model};

use crate::hsa::agents::Agent;
use crate::hsa::device::{Device, Purpose};
use crate::hsa::kernels::KernelMap;
use crate::hsa::queue::{Control, QueueInfo};
use crate::hsa::{Buffer, CodeObject, Gpu, Kernel, Priority, Queue};
use crate::link::{self, Ask, GpuFacts, Handle, KernelFacts, QueueFacts, QueueName};
use crate::options::BackEnd;
use crate::os::{AtomicRef, HandleMap, PerProcess};

/// The kernels that are loaded, by their addresses.
pub(super) static LOADED: KernelMap = KernelMap::new();
// The host never frees a GPU or a kernel that it has named, so their handles are not reused.
static GPUS: HandleMap<AtomicRef<Gpu>, 16> = HandleMap::new();
static KERNELS: HandleMap<AtomicRef<Kernel>, 16384> = HandleMap::new();
/// The queues that have not been destroyed, by their ids.
static QUEUES: PerProcess<BTreeMap<u32, Queue>> = PerProcess::new();

pub(super) fn gpu(handle: Handle) -> Gpu {
    GPUS.entry(handle as u64)
        .get_or_make(|| new_gpu(handle))
        .clone()
}

fn new_gpu(handle: Handle) -> Gpu {
    let mut facts = GpuFacts::default();
    let (_, texts) = link::ask_for(Ask::DescribeGpu(handle, &mut facts)).unwrap_or_default();
    let texts = String::from_utf8_lossy(&texts);
    let (name, uuid) = texts.split_once('\0').unwrap_or_default();
    Gpu(Arc::new(Agent {
        handle: facts.handle,
        about: make!(model::Agent {
            gpu_index: Some(facts.index),
            logical_node: facts.logical_node,
            name: name.into(),
            uuid: uuid.into(),
            pci_domain: facts.pci[0],
            pci_bdf: facts.pci[1],
        }),
        compute_units: facts.compute_units,
        asic_revision: Some(facts.asic_revision).filter(|&it| it != u32::MAX),
        device: (Arc::new(HostDevice(handle)) as Arc<dyn Device>).into(),
        ..Agent::default()
    }))
}

#[inline]
pub(super) fn kernel(handle: Handle) -> Option<&'static Kernel> {
    let entry = (handle != 0).then(|| KERNELS.entry(handle as u64))?;
    Some(entry.get().unwrap_or_else(|| new_kernel(handle, entry)))
}

#[cold]
fn new_kernel(handle: Handle, entry: &AtomicRef<Kernel>) -> &'static Kernel {
    let mut facts = KernelFacts::default();
    let (_, name) = link::ask_for(Ask::DescribeKernel(handle, &mut facts)).unwrap_or_default();
    let [
        static_lds,
        static_scratch,
        kernarg_size,
        vgprs,
        accum_vgprs,
        sgprs,
        wave_size,
    ] = facts.sizes;
    let about = make!(model::Kernel {
        id: facts.id,
        name,
        address: facts.address,
        static_lds,
        static_scratch,
        kernarg_size,
        vgprs,
        accum_vgprs,
        sgprs,
        wave_size,
    });
    let kernel = entry.get_or_set(Kernel::of_host(about, handle));
    if facts.is_loaded {
        let kernels = vec![kernel];
        LOADED.add(&CodeObject { handle: 0, kernels });
    }
    kernel
}

/// The queue that has just been created. Each of the tool's interceptors gets the same.
pub(super) fn new_queue(name: QueueName) -> Queue {
    let queue = queue(name);
    QUEUES.lock().insert(name.id, queue.clone());
    queue
}

pub(super) fn forget_queue(name: QueueName) {
    QUEUES.lock().remove(&name.id);
}

pub(super) fn queue(name: QueueName) -> Queue {
    let known = QUEUES.lock().get(&name.id).cloned();
    known.unwrap_or_else(|| {
        let mut facts = QueueFacts::default();
        let kept = link::ask(Ask::KeepQueue(name.handle, &mut facts)).unwrap_or(0);
        Queue::new(QueueInfo {
            id: name.id,
            handle: facts.handle,
            gpu: gpu(facts.gpu),
            size: facts.size,
            back_end: match facts.is_own_ring {
                true => BackEnd::OwnRing,
                false => BackEnd::Runtime,
            },
            control: Arc::new(HostQueue(kept as Handle)),
        })
    })
}

#[derive(Debug)]
struct HostQueue(Handle);

impl Drop for HostQueue {
    fn drop(&mut self) {
        link::ask(Ask::DropQueue(self.0));
    }
}

impl Control for HostQueue {
    fn priority(&self) -> Priority {
        let number = link::ask(Ask::Priority(self.0));
        (number.and_then(|it| Priority::numbered(it as u32))).unwrap_or_default()
    }

    fn set_priority(&self, priority: Priority) -> io::Result<()> {
        link::ask_for(Ask::SetPriority(self.0, priority as u32)).map(drop)
    }

    fn compute_units(&self) -> io::Result<Vec<u32>> {
        let (_, bytes) = link::ask_for(Ask::ComputeUnits(self.0))?;
        Ok((bytes.as_chunks().0.iter().copied().map(u32::from_ne_bytes)).collect())
    }

    fn set_compute_units(&self, mask: &[u32]) -> io::Result<()> {
        link::ask_for(Ask::SetComputeUnits(self.0, mask.into())).map(drop)
    }
}

/// The memory and the code loader, as the host's GPU with this handle has them.
#[derive(Debug)]
struct HostDevice(Handle);

impl HostDevice {
    fn copy(&self, address: u64, into: &mut [u8], is_arguments: bool) -> io::Result<()> {
        let (start, bytes) = (into.as_mut_ptr(), into.len());
        link::ask_for(Ask::Read(self.0, address, start, bytes, is_arguments)).map(drop)
    }
}

impl Device for HostDevice {
    fn buffer_at(&self, inside: u64) -> Option<Buffer> {
        let mut address = 0;
        let bytes = link::ask(Ask::BufferAt(self.0, inside, &mut address))? as usize;
        (bytes > 0).then_some(Buffer { address, bytes })
    }

    fn read(&self, _: &Gpu, address: u64, into: &mut [u8]) -> io::Result<()> {
        self.copy(address, into, false)
    }

    fn read_arguments(&self, _: &Gpu, address: u64, into: &mut [u8]) -> io::Result<()> {
        self.copy(address, into, true)
    }

    fn allocate(&self, _: &Gpu, purpose: Purpose, contents: &[u8]) -> io::Result<u64> {
        let is_arguments = purpose == Purpose::Arguments;
        Ok(link::ask_for(Ask::Allocate(self.0, contents.into(), is_arguments))?.0)
    }

    unsafe fn free(&self, _: Purpose, address: u64, _: usize) {
        link::ask(Ask::Free(self.0, address));
    }

    unsafe fn load(&self, _: &Gpu, elf: &[u8]) -> io::Result<CodeObject> {
        let (handle, bytes) = link::ask_for(Ask::Load(self.0, elf.into()))?;
        let handles = (bytes.as_chunks().0.iter()).map(|&it| Handle::from_ne_bytes(it));
        let kernels = handles.filter_map(kernel).collect();
        Ok(CodeObject { handle, kernels })
    }
}
