//! Takes a packet through one queue's interceptors.

use std::any::Any;
use std::mem::ManuallyDrop;

use super::stack::Member;
use super::work::{Item, Moment, Work};
use crate::aql::Packet;
use crate::runtime::origin::Origin;
use crate::{Interceptor, Kernel, Queue, Stack, Submission};

/// An interceptor with its state for one queue.
pub(crate) trait Stage: Send {
    fn created(&mut self, queue: &Queue);
    fn packet(&mut self, work: &mut Work);
    fn destroyed(&mut self, queue: &Queue);
    fn member(&self) -> &'static Member;
    fn state(&mut self) -> &mut dyn Any;
}

pub(super) struct Bound<I: 'static, State> {
    pub interceptor: &'static I,
    pub member: &'static Member,
    pub state: State,
}

impl<State: Send + 'static, I: Interceptor<State>> Stage for Bound<I, State> {
    fn created(&mut self, queue: &Queue) {
        self.interceptor.on_queue_created(queue, &mut self.state);
    }

    // The panic hook knows it by its address, so there must be one copy, with a frame of its own.
    #[inline(never)]
    fn packet(&mut self, work: &mut Work) {
        let (member, state) = (self.member, &mut self.state);
        let outcome = member.guard_in_place(|| {
            self.interceptor.on_packet(&mut Submission {
                work,
                member,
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

    fn member(&self) -> &'static Member {
        self.member
    }

    fn state(&mut self) -> &mut dyn Any {
        &mut self.state
    }
}

/// Drops an interceptor's state. Its destructor is the author's code too, so it runs under the
/// guard or not at all; and never during a panic, where a second one would abort.
fn retire(stage: Box<dyn Stage>) {
    let (member, stage) = (stage.member(), ManuallyDrop::new(stage));
    member.guard(|| drop(ManuallyDrop::into_inner(stage)));
}

/// Where packets go when they leave the chain.
pub(crate) trait Sink {
    /// Takes `work.item`, and its requests if it has any.
    fn take(&mut self, work: &mut Work);
}

/// One queue's interceptors.
pub(crate) struct Chain {
    stages: Vec<Box<dyn Stage>>,
    work: Work,
    /// Items that wait their turn, last first, each with the stage and step that it goes on from.
    waiting: Vec<(Item, usize, usize)>,
}

impl Chain {
    /// Tells each interceptor of the new queue.
    pub(crate) fn new(stack: &Stack, queue: Queue, kernel_at: fn(u64) -> &'static Kernel) -> Self {
        let mut stages = Vec::<Box<dyn Stage>>::new();
        for &member in &stack.0 {
            member.guard(|| {
                stages
                    .push_mut(member.interceptor.stage(member))
                    .created(&queue);
            });
        }
        Self {
            stages,
            work: Work::new(queue, kernel_at),
            waiting: Vec::new(),
        }
    }

    /// Gives `sink` all that comes of one of the application's packets, in order. `origin` writes
    /// where it came from.
    #[inline(always)]
    pub(crate) fn run(
        &mut self,
        packet: &Packet,
        kernel: Option<&'static Kernel>,
        index: u64,
        origin: impl FnOnce(&mut Origin),
        sink: &mut impl Sink,
    ) {
        let work = &mut self.work;
        work.item.packet = *packet;
        (work.item.kernel, work.item.flags, work.item.id) = (kernel, Default::default(), 0);
        work.index = index;
        origin(&mut work.origin);
        match advance(&mut self.stages, work) {
            None => sink.take(work),
            Some(left) => self.fan_out(left, sink),
        }
    }

    /// Has the next packets count as submitted at `moment`; with `None`, as they come.
    pub(crate) fn date(&mut self, moment: Option<Moment>) {
        self.work.date(moment);
    }

    /// Goes on after a stage has edited or inserted, with `left` stages behind it.
    #[inline(never)]
    fn fan_out(&mut self, left: usize, sink: &mut impl Sink) {
        let (work, count) = (&mut self.work, self.stages.len());
        let mut touched = Some(left);
        loop {
            match touched {
                None => sink.take(work),
                Some(left) => {
                    work.touched = false;
                    let (stage, step) = match work.next_step.take() {
                        Some(step) => (count - left - 1, step),
                        None => (count - left, 0),
                    };
                    let items = work
                        .before
                        .drain(..)
                        .chain([work.item])
                        .chain(work.after.drain(..));
                    self.waiting
                        .extend(items.rev().map(|item| (item, stage, step)));
                }
            }
            let Some((item, stage, step)) = self.waiting.pop() else {
                return;
            };
            (work.item, work.first_step) = (item, step);
            touched = advance(&mut self.stages[stage..], work);
        }
    }

    /// Tells each interceptor that the queue is gone.
    pub(crate) fn close(self) {
        for mut stage in self.stages {
            stage.member().guard(|| stage.destroyed(&self.work.queue));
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

/// Runs `stages` in turn. Stops after one that edits or inserts, and says how many are left.
#[inline(always)]
fn advance(stages: &mut [Box<dyn Stage>], work: &mut Work) -> Option<usize> {
    let mut stages = stages.iter_mut();
    while let Some(stage) = stages.next() {
        stage.packet(work);
        if work.touched {
            return Some(stages.len());
        }
    }
    None
}
