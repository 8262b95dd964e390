//! Takes a packet through one queue's interceptors.

use std::any::Any;
use std::mem::ManuallyDrop;

use super::stack::Member;
use super::work::{Item, Work};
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
        if member.guard_in_place(|| {
            self.interceptor.on_packet(&mut Submission {
                work,
                member,
                state,
            })
        }) {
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
    /// Items that wait their turn, last first, each with the stage that it goes on from.
    waiting: Vec<(Item, usize)>,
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

    /// Gives `sink` all that comes of one of the application's packets, in order.
    #[inline(always)]
    pub(crate) fn run(
        &mut self,
        packet: &Packet,
        kernel: Option<&'static Kernel>,
        index: u64,
        origin: Origin,
        sink: &mut impl Sink,
    ) {
        self.work.item = Item {
            packet: *packet,
            kernel,
            flags: 0,
            id: 0,
        };
        (self.work.index, self.work.origin) = (index, origin);
        let mut from = 0;
        loop {
            match self.advance(from) {
                None => sink.take(&mut self.work),
                Some(next) => self.set_aside(next),
            }
            let Some(waiting) = self.waiting.pop() else {
                return;
            };
            (self.work.item, from) = waiting;
        }
    }

    /// Runs the stages from `from` on. Stops after one that inserts, and gives the one after it.
    #[inline(always)]
    fn advance(&mut self, from: usize) -> Option<usize> {
        let work = &mut self.work;
        let count = self.stages.len();
        let mut stages = self.stages[from..].iter_mut();
        while let Some(stage) = stages.next() {
            stage.packet(work);
            if work.touched {
                work.touched = false;
                if !(work.before.is_empty() && work.after.is_empty()) {
                    return Some(count - stages.len());
                }
            }
        }
        None
    }

    #[cold]
    fn set_aside(&mut self, next: usize) {
        let work = &mut self.work;
        let items = work
            .before
            .drain(..)
            .chain([work.item])
            .chain(work.after.drain(..));
        self.waiting.extend(items.rev().map(|item| (item, next)));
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
