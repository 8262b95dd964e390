//! Takes a packet through one queue's interceptors.

use std::any::Any;
use std::mem::ManuallyDrop;

use aqltap_trace::model::Flags;
use aqltap_trace::write::Recorder;

use super::early::{Outlet, Rest};
use super::stack::Installed;
use super::work::{Announcement, Item, Work};
use super::{Interceptor, Stack, Submission};
use crate::aql::Packet;
use crate::hsa::kernels::KernelMap;
use crate::hsa::{Kernel, Queue};
use crate::os::Nanos;
use crate::trace::Origin;

/// An interceptor with its state for one queue.
pub(crate) trait Stage: Send {
    fn created(&mut self, queue: &Queue);
    fn packet(&mut self, work: &mut Work);
    fn destroyed(&mut self, queue: &Queue);
    fn installed(&self) -> &'static Installed;
    fn state(&mut self) -> &mut dyn Any;
}

pub(super) struct Bound<I: 'static, State> {
    pub interceptor: &'static I,
    pub installed: &'static Installed,
    pub state: State,
}

impl<State: Send + 'static, I: Interceptor<State>> Stage for Bound<I, State> {
    fn created(&mut self, queue: &Queue) {
        self.interceptor.on_queue_created(queue, &mut self.state);
    }

    fn packet(&mut self, work: &mut Work) {
        let (installed, state) = (self.installed, &mut self.state);
        let outcome = installed.guard_in_doorbell(|| {
            self.interceptor.on_packet(&mut Submission {
                work,
                installed,
                state,
            })
        });
        if outcome.is_err() {
            work.undo();
        }
    }

    fn destroyed(&mut self, queue: &Queue) {
        self.interceptor.on_queue_destroyed(queue, &mut self.state);
    }

    fn installed(&self) -> &'static Installed {
        self.installed
    }

    fn state(&mut self) -> &mut dyn Any {
        &mut self.state
    }
}

/// Drops an interceptor's state. Its destructor is the author's code too, so it runs under the
/// guard or not at all; and never during a panic, where a second one would abort.
fn retire(stage: Box<dyn Stage>) {
    let (installed, stage) = (stage.installed(), ManuallyDrop::new(stage));
    installed.guard(|| drop(ManuallyDrop::into_inner(stage)));
}

/// Where packets go when they leave the chain.
pub(crate) trait Sink {
    /// Takes `work.item`, and its requests if it has any.
    fn take(&mut self, work: &mut Work);

    /// Completes the signals that are held back until the end of a submission: all, or `only` one.
    fn release(&mut self, _only: Option<u64>) {}

    /// The way on to the GPU, if the sink has one.
    fn outlet(&mut self) -> Option<&mut dyn Outlet> {
        None
    }
}

impl Sink for &mut dyn Sink {
    fn take(&mut self, work: &mut Work) {
        (**self).take(work);
    }

    fn release(&mut self, only: Option<u64>) {
        (**self).release(only);
    }

    fn outlet(&mut self) -> Option<&mut dyn Outlet> {
        (**self).outlet()
    }
}

/// One queue's interceptors.
pub(crate) struct Chain {
    stages: Vec<Box<dyn Stage>>,
    work: Work,
    /// The packets that have yet to pass the later stages, each with the number of its next stage.
    /// The one that goes next is at the end.
    waiting: Vec<(Item, usize)>,
}

impl Chain {
    /// Tells each interceptor of the new queue.
    pub(crate) fn new(
        stack: &Stack,
        queue: Queue,
        kernels: &'static KernelMap,
        recorder: Option<&'static Recorder>,
    ) -> Self {
        let mut stages = Vec::<Box<dyn Stage>>::new();
        for &installed in &stack.0 {
            installed.guard(|| {
                stages
                    .push_mut(installed.interceptor.stage(installed))
                    .created(&queue);
            });
        }
        Self {
            stages,
            work: Work::new(queue, kernels, recorder),
            waiting: Vec::new(),
        }
    }

    /// The kernel that `packet` runs, if it is a dispatch.
    #[inline(always)]
    pub(crate) fn kernel_of(&mut self, packet: &Packet) -> Option<&'static Kernel> {
        self.work.kernel_of(packet)
    }

    /// Takes the packet at `index` in the program's queue through the interceptors. `sink` gets it
    /// and everything that they insert, in the order in which the GPU is to see them.
    /// `origin` fills in where the packet came from. With `EARLY`, interceptors can send packets early.
    #[inline(always)]
    pub(crate) fn run<const EARLY: bool>(
        &mut self,
        packet: &Packet,
        kernel: Option<&'static Kernel>,
        index: u64,
        origin: impl FnOnce(&mut Origin),
        sink: &mut impl Sink,
    ) {
        let work = &mut self.work;
        work.index = index;
        origin(&mut work.origin);
        work.item.kernel = kernel;
        (work.item.packet, work.item.flags, work.item.id) = (*packet, Flags::empty(), 0);
        match advance::<EARLY>(&mut self.stages, work, sink) {
            None => sink.take(work),
            Some(left) => self.run_changed::<EARLY>(left, sink),
        }
    }

    /// As [`Self::run`], for a packet that is partway through another library's chain. It was
    /// `submitted` then, or just now.
    pub(crate) fn resume(
        &mut self,
        (item, index, origin): (Item, u64, Origin),
        (submitted, capturing): (Option<Nanos>, bool),
        sink: &mut impl Sink,
    ) {
        let work = &mut self.work;
        (work.item, work.index, work.origin) = (item, index, origin);
        work.announced = submitted.map(|at| Announcement { at, capturing });
        work.fix_capture(capturing);
        match advance::<false>(&mut self.stages, work, sink) {
            None => sink.take(work),
            Some(left) => self.run_changed::<false>(left, sink),
        }
    }

    /// Whether an interceptor may wait for packets that it has written.
    pub(crate) fn may_wait(&self) -> bool {
        self.stages.iter().any(|stage| stage.installed().may_wait)
    }

    /// The time and the state of capture now, to keep for packets that must wait in the program's ring.
    pub(crate) fn announcement(&self) -> Announcement {
        Announcement {
            at: Nanos::now(),
            capturing: self.work.is_capturing_now(),
        }
    }

    /// Has the next packets count as submitted at `announced`. With `None`, each counts as submitted
    /// when it comes.
    pub(crate) fn backdate(&mut self, announced: Option<Announcement>) {
        self.work.backdate(announced);
    }

    /// Goes on after a stage has edited the packet or inserted others, with `left` stages to go.
    #[inline(never)]
    fn run_changed<const EARLY: bool>(&mut self, left: usize, sink: &mut impl Sink) {
        self.work
            .spread(&mut self.waiting, self.stages.len() - left);
        run_waiting::<EARLY>(&mut self.stages, &mut self.work, &mut self.waiting, sink);
        sink.release(None);
    }

    /// Tells each interceptor that the queue is gone.
    pub(crate) fn close(self) {
        for mut stage in self.stages {
            stage
                .installed()
                .guard(|| stage.destroyed(&self.work.queue));
            retire(stage);
        }
    }

    /// The first state of this type.
    pub(crate) fn state<State: Any>(&mut self) -> Option<&mut State> {
        self.stages
            .iter_mut()
            .find_map(|stage| stage.state().downcast_mut())
    }
}

/// Takes each packet in `waiting` through the stages that it has left.
///
/// Each passes them all before the next one starts, so every stage and the sink see the packets in
/// the order in which they will run.
pub(super) fn run_waiting<const EARLY: bool>(
    stages: &mut [Box<dyn Stage>],
    work: &mut Work,
    waiting: &mut Vec<(Item, usize)>,
    sink: &mut impl Sink,
) {
    while let Some((item, stage)) = waiting.pop() {
        work.item = item;
        match advance::<EARLY>(&mut stages[stage..], work, sink) {
            None => sink.take(work),
            Some(left) => work.spread(waiting, stages.len() - left),
        }
    }
}

/// Runs `stages` in turn. Stops after one that edits or inserts, and says how many are left.
#[inline(always)]
fn advance<const EARLY: bool>(
    mut stages: &mut [Box<dyn Stage>],
    work: &mut Work,
    sink: &mut impl Sink,
) -> Option<usize> {
    while let Some(stage) = stages.split_off_first_mut() {
        if EARLY {
            let mut rest = Rest { stages, sink };
            work.rest = (&raw mut rest).expose_provenance();
            stage.packet(work);
            work.rest = 0;
        } else {
            stage.packet(work);
        }
        if work.touched {
            return Some(stages.len());
        }
    }
    None
}
