//! Takes a packet through one queue's interceptors.

use std::mem;

use super::stack::Member;
use super::work::{Item, Work};
use crate::aql::Packet;
use crate::runtime::origin::Origin;
use crate::{Interceptor, Kernel, Queue, Stack, Submission};

/// An interceptor with its state for one queue.
pub(crate) trait Stage: Send {
    fn created(&mut self, queue: &Queue);
    fn packet(&mut self, work: &mut Work);
    fn destroyed(self: Box<Self>, queue: &Queue);
}

pub(super) struct Bound<I: 'static, State> {
    pub interceptor: &'static I,
    pub member: &'static Member,
    pub state: State,
}

impl<State: Send, I: Interceptor<State>> Stage for Bound<I, State> {
    fn created(&mut self, queue: &Queue) {
        self.interceptor.on_queue_created(queue, &mut self.state);
    }

    fn packet(&mut self, work: &mut Work) {
        let (member, state) = (self.member, &mut self.state);
        if member.guard(|| {
            self.interceptor.on_packet(&mut Submission {
                work,
                member,
                state,
            })
        }) {
            work.undo();
        }
    }

    fn destroyed(self: Box<Self>, queue: &Queue) {
        // The state's destructor is the author's code too: it runs under the guard, or not at all.
        let mut this = mem::ManuallyDrop::new(Some(self));
        let Some(member) = this.as_ref().map(|this| this.member) else {
            return;
        };
        member.guard(|| {
            if let Some(mut this) = this.take() {
                this.interceptor.on_queue_destroyed(queue, &mut this.state);
            }
        });
    }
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
        let mut stages = Vec::new();
        for &member in &stack.0 {
            member.guard(|| {
                let mut stage = member.interceptor.stage(member);
                stage.created(&queue);
                stages.push(stage);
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
        for stage in self.stages {
            stage.destroyed(&self.work.queue);
        }
    }
}
