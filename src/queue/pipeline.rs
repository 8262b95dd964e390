//! The submit callback of every proxy: it runs the interceptors, and then the timer.

use std::sync::Arc;

use super::SubmitCallback;
use super::guarded::Guarded;
use super::origins::Origins;
use crate::aql::Packet;
use crate::intercept::Writer;
use crate::intercept::chain::{Chain, Sink};
use crate::intercept::early::Outlet;
use crate::intercept::work::{Announcement, Work};
use crate::stacks::graphs;
use crate::timing::Timer;

pub(crate) struct Pipeline {
    pub origins: Arc<Origins>,
    pub chain: Chain,
    pub timer: Timer,
}

/// The callback that a back end holds.
pub(crate) type GuardedPipeline = Guarded<Pipeline>;

impl Pipeline {
    /// Tells the timer and the interceptors that the queue is gone. `stopped` says that the GPU will
    /// touch none of its packets again.
    pub(super) fn close(self, stopped: bool) {
        self.timer.close(stopped);
        self.chain.close();
    }

    #[inline(always)]
    fn take<const EARLY: bool>(&mut self, packet: &Packet, index: u64, outlet: &mut impl Outlet) {
        let kernel = self.chain.kernel_of(packet);
        if kernel.is_none() && packet.is_marker() {
            // A marker is a note from another tool to the runtime, and no work for the GPU.
            outlet.writer().write(packet);
        } else {
            let queue = Arc::as_ptr(&self.origins).addr();
            let stack = |origin: &_| {
                let name = kernel.map(|kernel| kernel.name_bytes());
                graphs::stack_of_packet(origin, packet, name, queue)
            };
            let origin = |into: &mut _| self.origins.read(index, into, stack);
            let timer = &mut self.timer;
            let sink = &mut ToTimer { timer, outlet };
            (self.chain).run::<EARLY>(packet, kernel, index, origin, sink);
        }
    }
}

impl SubmitCallback for Pipeline {
    #[inline(always)]
    fn submit(&mut self, packet: &Packet, index: u64, writer: &mut Writer) {
        self.take::<false>(packet, index, writer);
    }

    fn may_wait(&self) -> bool {
        self.chain.may_wait()
    }

    #[inline(always)]
    fn submit_to(&mut self, packet: &Packet, index: u64, outlet: &mut impl Outlet) {
        self.take::<true>(packet, index, outlet);
    }

    fn announcement(&self) -> Announcement {
        self.chain.announcement()
    }

    fn backdate(&mut self, announced: Option<Announcement>) {
        self.chain.backdate(announced);
    }
}

/// Hands each packet that leaves the chain to the timer, which writes it.
struct ToTimer<'a, O> {
    timer: &'a mut Timer,
    outlet: &'a mut O,
}

impl<O: Outlet> Sink for ToTimer<'_, O> {
    #[inline(always)]
    fn take(&mut self, work: &mut Work) {
        self.timer.send(work, self.outlet.writer());
    }

    fn release(&mut self, only: Option<u64>) {
        self.timer.complete_held_signals(only, self.outlet.writer());
    }

    fn outlet(&mut self) -> Option<&mut dyn Outlet> {
        Some(self.outlet)
    }
}
