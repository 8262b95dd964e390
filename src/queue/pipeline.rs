//! The submit callback of every proxy: it runs the interceptors, and then the timer.

use std::sync::Arc;

use super::SubmitCallback;
use super::guarded::Guarded;
use super::origins::Origins;
use crate::aql::Packet;
use crate::intercept::Writer;
use crate::intercept::chain::{Chain, Sink};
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
}

impl SubmitCallback for Pipeline {
    #[inline(always)]
    fn submit(&mut self, packet: &Packet, index: u64, writer: &mut Writer) {
        let kernel = self.chain.kernel_of(packet);
        if kernel.is_none() && packet.is_marker() {
            // A marker is a note from another tool to the runtime, and no work for the GPU.
            writer.write(packet);
        } else {
            let queue = Arc::as_ptr(&self.origins).addr();
            let stack = |origin: &_| {
                let name = kernel.map(|kernel| kernel.name_bytes());
                graphs::stack_of_packet(origin, packet, name, queue)
            };
            let origin = |into: &mut _| self.origins.read(index, into, stack);
            let timer = &mut self.timer;
            (self.chain).run(
                packet,
                kernel,
                index,
                origin,
                &mut ToTimer { timer, writer },
            );
        }
    }

    fn announcement(&self) -> Announcement {
        self.chain.announcement()
    }

    fn backdate(&mut self, announced: Option<Announcement>) {
        self.chain.backdate(announced);
    }
}

/// Hands each packet that leaves the chain to the timer, which writes it.
struct ToTimer<'a> {
    timer: &'a mut Timer,
    writer: &'a mut Writer,
}

impl Sink for ToTimer<'_> {
    #[inline(always)]
    fn take(&mut self, work: &mut Work) {
        self.timer.send(work, self.writer);
    }
}
