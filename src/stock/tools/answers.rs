//! Does what a guest asks.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::{io, ptr, slice};

use aqltap_trace::model::Flags;

use super::guest::{self, State};
use super::packets;
use crate::api::{self, ApiTables, Call, Function, Libraries, Selection};
use crate::aql::Packet;
use crate::hooks::session::KERNELS;
use crate::hsa::device::Purpose;
use crate::link::{
    self, Answer, Ask, Calls, Event, GpuFacts, GuestFn, Handle, KernelFacts, QueueFacts, Reply,
};
use crate::os::{AtomicRef, HandleMap, PerProcess, panics};
use crate::trace::{self, Counter, Label, range_text};
use crate::{BackEnd, CallStack, Gate, Gpu, Kernel, Memory, Priority, Queue, Submission};

/// The memory that guests have allocated, by its address and the run of the runtime that it is from.
static MEMORY: PerProcess<BTreeMap<(u64, usize), Memory>> = PerProcess::new();

/// The handle of a GPU, which stays good for ever.
pub(super) fn handle_of_gpu(gpu: &Gpu) -> Handle {
    static KEPT: HandleMap<AtomicRef<Gpu>, 16> = HandleMap::new();
    let entry = KEPT.entry(Arc::as_ptr(&gpu.0).addr() as u64);
    link::handle_of(entry.get_or_make(|| gpu.clone()))
}

fn key(gpu: &Gpu, address: u64) -> (u64, usize) {
    (address, ptr::from_ref(gpu.device()).addr())
}

pub(super) fn memory_at(gpu: &Gpu, address: u64) -> Option<Memory> {
    MEMORY.lock().get(&key(gpu, address)).cloned()
}

/// The function that guests send their questions to.
pub(super) extern "C" fn answer<'a>(ask: Ask<'a>, mut reply: Reply<'a>) -> Answer {
    let mut result = Ok(0);
    // SAFETY: a guest names only what we have given it. It passes on what its tool has vouched for.
    if let Err(failure) = panics::catch_quickly(|| result = unsafe { serve(ask, &mut reply) }) {
        result = Err(io::Error::other(format!("aqltap {failure}")));
    }
    result.map_or_else(
        |error| {
            reply.give(error.to_string().as_bytes());
            match error.kind() {
                io::ErrorKind::InvalidInput => Answer::Invalid,
                _ => Answer::Failed,
            }
        },
        Answer::Done,
    )
}

/// # Safety
/// Each handle of ours is one that we made for what its place stands for, and is still good. Packets and
/// code are fit for the GPU, and memory to read into is the guest's to give.
unsafe fn serve(ask: Ask<'_>, reply: &mut Reply<'_>) -> io::Result<u64> {
    // SAFETY: the caller promises that each handle is good, and of the kind that it is taken for.
    let (gpu, kernel, queue) = unsafe {
        (
            |handle| link::follow::<Gpu>(handle),
            |handle| link::follow::<Kernel>(handle),
            |handle| link::follow::<Queue>(handle),
        )
    };
    match ask {
        Ask::AddInterceptor(handle, name) => guest::add_interceptor(name.text(), handle),
        Ask::OnTables(guest, callback, libraries) => {
            return Ok(on_tables(guest, callback, libraries).into());
        }
        Ask::OnCalls(guest, callback, calls) => return Ok(on_calls(guest, callback, calls).into()),
        Ask::OpenTrace => trace::open(),
        Ask::Note(text) => trace::note(&text.text()),
        Ask::Warn(text) => trace::warn(&text.text()),
        Ask::IsCapturing => return Ok(trace::is_capturing().into()),
        Ask::SetCapturing(on) => trace::set_capturing(on),
        Ask::Counter(name, node) => {
            let counter = Counter::of_node(&name.text(), Some(node).filter(|&it| it != u32::MAX));
            return Ok(counter.own_value().map_or(0, link::handle_of) as u64);
        }
        Ask::Label(text) => return Ok(Label::new(&text.text()).flag().bits().into()),
        Ask::KeepStacks => crate::stacks::keep(),
        Ask::StackText(id) => {
            _ = CallStack::with_id(id).map(|it| reply.give(it.to_string().as_bytes()))
        }
        Ask::RangeText(id) => _ = range_text::of(id).map(|text| reply.give(&text)),
        Ask::DescribeGpu(it, facts) => *facts = describe_gpu(gpu(it), reply),
        Ask::DescribeKernel(it, facts) => *facts = describe_kernel(kernel(it), reply),
        Ask::KernelImage(it) => kernel(it).read_image(&mut |bytes| reply.give(bytes)),
        Ask::KernelFile(it) => _ = kernel(it).code().map(|file| reply.give(&file)),
        Ask::KeepQueue(it, facts) => {
            *facts = describe_queue(queue(it));
            return Ok(link::lend(queue(it).clone()) as u64);
        }
        // SAFETY: this is the guest's last use of a queue that we have lent it.
        Ask::DropQueue(it) => drop(unsafe { link::take_back::<Queue>(it) }),
        Ask::Priority(it) => return Ok(queue(it).priority() as u64),
        Ask::SetPriority(it, number) => {
            queue(it).set_priority(Priority::numbered(number).unwrap_or_default())?
        }
        Ask::ComputeUnits(it) => {
            let words = queue(it).compute_units()?.into_iter();
            reply.give(&Vec::from_iter(words.flat_map(u32::to_ne_bytes)));
        }
        Ask::SetComputeUnits(it, mask) => queue(it).set_compute_units(mask.get())?,
        Ask::BufferAt(on, address, start) => {
            let buffer = gpu(on).buffer_at(address);
            *start = buffer.map_or(0, |it| it.address);
            return Ok(buffer.map_or(0, |it| it.bytes as u64));
        }
        Ask::Read(on, address, into, bytes, is_arguments) => {
            // SAFETY: the guest has lent us that many bytes for the call.
            let (gpu, into) = (gpu(on), unsafe { slice::from_raw_parts_mut(into, bytes) });
            match is_arguments {
                true => gpu.device().read_arguments(gpu, address, into)?,
                false => gpu.device().read(gpu, address, into)?,
            }
        }
        Ask::Allocate(on, contents, is_arguments) => {
            let purpose = if is_arguments {
                Purpose::Arguments
            } else {
                Purpose::Data
            };
            let memory = Memory::new(gpu(on), purpose, contents.get())?;
            let address = memory.address();
            MEMORY.lock().insert(key(gpu(on), address), memory);
            return Ok(address);
        }
        Ask::Free(on, address) => {
            // Freeing calls the runtime, so it must not happen under the lock.
            let memory = MEMORY.lock().remove(&key(gpu(on), address));
            drop(memory);
        }
        Ask::Load(on, elf) => {
            // SAFETY: the caller vouches for the code.
            let code = unsafe { gpu(on).load(elf.get()) }?;
            let handles = code.kernels().iter().map(|&it| link::handle_of(it));
            reply.give(&Vec::from_iter(handles.flat_map(Handle::to_ne_bytes)));
            return Ok(code.handle());
        }
        Ask::NewGate(deadline_ns) => {
            let gate = Gate::until(Some(deadline_ns).filter(|&it| it != u64::MAX));
            return Ok(link::lend(gate) as u64);
        }
        // SAFETY: this is the guest's last use of a gate that we have lent it.
        Ask::DropGate(it) => unsafe { link::take_back::<Gate>(it) }.open(),
        Ask::Put(submission, place, packet, flags, wishes) => {
            let packet = (Packet::from_bytes(*packet), Flags::from_bits_retain(flags));
            // SAFETY: the submission is being shown to the guest, so nothing else uses it. The caller
            // vouches for the rest.
            unsafe {
                let submission = link::follow_mut::<Submission<'_, State>>(submission);
                packets::put(submission, place, packet, wishes.get());
            }
        }
    }
    Ok(0)
}

fn describe_gpu(gpu: &Gpu, reply: &mut Reply<'_>) -> GpuFacts {
    reply.give(format!("{}\0{}", gpu.name(), gpu.uuid()).as_bytes());
    let about = &gpu.0.about;
    GpuFacts {
        handle: gpu.handle(),
        index: gpu.index(),
        logical_node: about.logical_node,
        pci: [about.pci_domain, about.pci_bdf],
        compute_units: gpu.compute_units(),
        asic_revision: gpu.0.asic_revision.unwrap_or(u32::MAX),
    }
}

fn describe_kernel(kernel: &Kernel, reply: &mut Reply<'_>) -> KernelFacts {
    reply.give(kernel.name_bytes());
    KernelFacts {
        id: kernel.id(),
        address: kernel.address(),
        sizes: [
            kernel.static_lds_bytes(),
            kernel.static_scratch_bytes(),
            kernel.kernarg_bytes(),
            kernel.vgprs(),
            kernel.accum_vgprs(),
            kernel.sgprs(),
            kernel.wave_size(),
        ],
        is_loaded: KERNELS.has(kernel),
    }
}

fn describe_queue(queue: &Queue) -> QueueFacts {
    QueueFacts {
        handle: queue.handle(),
        gpu: handle_of_gpu(queue.gpu()),
        size: queue.size(),
        is_own_ring: queue.back_end() == BackEnd::OwnRing,
    }
}

fn on_tables(guest: GuestFn, callback: Handle, libraries: u32) -> bool {
    let tell = move |it: &ApiTables<'_>| {
        let (library, tables) = (it.library().bits(), it.tables().into());
        let event = Event::Tables(callback, library, it.version(), it.instance(), tables);
        guest(event, Reply::none());
    };
    Libraries::from_bits(libraries).is_some_and(|it| api::at_table_registration(it, tell).is_ok())
}

fn on_calls(guest: GuestFn, callback: Handle, calls: Calls) -> bool {
    let tell = move |call: &Call| {
        let (function, result) = (call.function().id(), call.result.unwrap_or(ptr::null()));
        let event = Event::Call(
            callback,
            function,
            call.thread(),
            call.correlation(),
            call.arguments,
            result,
        );
        guest(event, Reply::none());
    };
    let selection = match calls {
        Calls::All => Some(Selection::All),
        Calls::Function(id) => Some(Selection::Id(id)),
        Calls::Domain(number) => (Function::all().iter().map(Function::domain))
            .find(|&domain| domain as u32 == number)
            .map(Selection::Domain),
    };
    selection.is_some_and(|it| api::on_call(it, tell).is_ok())
}
