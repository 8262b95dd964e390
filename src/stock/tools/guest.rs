//! The stage of the chain that stands for one interceptor of a guest's.

use std::cell::RefCell;
use std::mem;

use super::{answers, packets};
use crate::link::{self, CompletionFacts, Event, GuestFn, Handle, HostFn, LoadVerdict, Moment};
use crate::link::{QueueName, Reply};
use crate::{
    Allocation, CodeLoad, CodeObject, Completion, ComputeUnits, Interceptor, Kernel, MemoryQuery,
    Queue, Setup, Stack, Submission,
};

/// A guest's entry point. It gets the host's function, and returns its own unless it cannot join.
type Join = extern "C" fn(HostFn) -> Option<GuestFn>;

thread_local! {
    /// The interceptors that the guest which is joining on this thread has added.
    static JOINING: RefCell<Vec<(String, Handle)>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn add_interceptor(name: String, handle: Handle) {
    JOINING.with_borrow_mut(|added| added.push((name, handle)));
}

/// Has a guest build its interceptors, and adds them to `stack`.
pub(super) fn join(entry: Join, stack: &mut Stack) -> Result<(), String> {
    let guest = entry(answers::answer);
    let guest = guest.ok_or("it is running already, from LD_PRELOAD or HSA_TOOLS_LIB")?;
    for (name, handle) in JOINING.take() {
        *stack = mem::take(stack).with_named(&name, Guest { guest, handle });
    }
    Ok(())
}

struct Guest {
    guest: GuestFn,
    /// The guest's handle for the interceptor.
    handle: Handle,
}

/// The guest's function, and its handle for the interceptor's state of one queue.
pub(super) type State = Option<(GuestFn, Handle)>;

pub(super) fn handle_of_kernel(kernel: Option<&'static Kernel>) -> Handle {
    kernel.map_or(0, link::handle_of)
}

fn name_of(queue: &Queue) -> QueueName {
    QueueName {
        id: queue.id(),
        handle: link::handle_of(queue),
    }
}

impl Guest {
    fn tell(&self, event: Event<'_>) -> u64 {
        (self.guest)(event, Reply::none())
    }

    fn tell_of_code(&self, code: &CodeObject, is_loaded: bool) {
        let kernels = Vec::from_iter(code.kernels().iter().map(|&it| link::handle_of(it)));
        self.tell(Event::Code(
            self.handle,
            code.handle(),
            kernels[..].into(),
            is_loaded,
        ));
    }

    fn tell_of_memory(&self, moment: Moment, it: &Allocation) -> bool {
        let gpu = answers::handle_of_gpu(it.gpu());
        self.tell(Event::Allocation(
            self.handle,
            moment,
            gpu,
            it.bytes,
            it.refused,
        )) != 0
    }
}

impl Interceptor<State> for Guest {
    fn on_load(&self, setup: &mut Setup) {
        setup.add_bits(self.tell(Event::Load(self.handle)));
    }

    #[inline]
    fn on_packet(&self, packet: &mut Submission<'_, State>) {
        packets::show(packet);
    }

    fn on_completion(&self, completion: &Completion) {
        let facts = CompletionFacts {
            tag: completion.tag,
            queue: name_of(&completion.queue),
            kernel: handle_of_kernel(completion.kernel),
            submit_ns: completion.submit_ns(),
            times: [completion.start_ns(), completion.end_ns()].map(Option::unwrap_or_default),
            clock_offset_ns: completion.clock_offset_ns,
            may_still_run: completion.may_still_run,
        };
        self.tell(Event::Completion(self.handle, &facts));
    }

    fn on_completions_missed(&self, count: u64) {
        self.tell(Event::CompletionsMissed(self.handle, count));
    }

    fn on_queue_created(&self, queue: &Queue, state: &mut State) {
        let theirs = self.tell(Event::QueueCreated(self.handle, name_of(queue)));
        *state = (theirs != 0).then_some((self.guest, theirs as Handle));
    }

    fn on_queue_destroyed(&self, queue: &Queue, state: &mut State) {
        if let Some((_, theirs)) = state.take() {
            self.tell(Event::QueueDestroyed(theirs, name_of(queue)));
        }
    }

    fn on_queue_error(&self, queue: &Queue, status: u32) {
        self.tell(Event::QueueError(self.handle, name_of(queue), status));
    }

    fn on_code_loading(&self, code: &mut CodeLoad<'_>) {
        let (gpu, mut replacement) = (code.gpu().map_or(0, answers::handle_of_gpu), None);
        let mut verdict = LoadVerdict {
            fallback: code.fallback,
            failed: code.failed,
        };
        let event = Event::CodeLoading(self.handle, gpu, code.bytes().into(), &mut verdict);
        (self.guest)(
            event,
            Reply::to(&mut |bytes: &[u8]| replacement = Some(bytes.to_vec())),
        );
        (code.fallback, code.failed) = (verdict.fallback, verdict.failed);
        code.replacement = replacement.or(code.replacement.take());
    }

    fn on_code_loaded(&self, code: &CodeObject) {
        self.tell_of_code(code, true);
    }

    fn on_code_unloaded(&self, code: &CodeObject) {
        self.tell_of_code(code, false);
    }

    fn on_compute_units(&self, units: &mut ComputeUnits) {
        let (gpu, allowed) = (answers::handle_of_gpu(units.gpu()), units.allowed.clone());
        let mut narrow = |kept: &[u8]| units.retain(|unit| kept[unit as usize] != 0);
        let event = Event::ComputeUnits(self.handle, gpu, allowed[..].into());
        (self.guest)(event, Reply::to(&mut narrow));
    }

    fn on_allocating(&self, allocation: &mut Allocation) {
        allocation.refused |= self.tell_of_memory(Moment::Allocating, allocation);
    }

    fn on_allocated(&self, allocation: &Allocation) {
        self.tell_of_memory(Moment::Allocated, allocation);
    }

    fn on_freed(&self, allocation: &Allocation) {
        self.tell_of_memory(Moment::Freed, allocation);
    }

    fn on_memory_query(&self, query: &mut MemoryQuery) {
        let (gpu, mut caps) = (
            answers::handle_of_gpu(query.gpu()),
            [query.total, query.free],
        );
        self.tell(Event::MemoryQuery(self.handle, gpu, &mut caps));
        [query.total, query.free] = caps;
    }

    fn on_unload(&self) {
        self.tell(Event::Unload(self.handle));
    }

    fn on_exit(&self) {
        self.tell(Event::Exit(self.handle));
    }
}
