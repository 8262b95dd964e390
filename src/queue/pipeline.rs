//! The submit callback of every proxy: name the kernel, run the interceptors, time, write.

use std::sync::Arc;

use super::reserve::Origins;
use super::{SubmitCallback, Writer};
use crate::aql::Packet;
use crate::intercept::chain::{Chain, Sink};
use crate::intercept::work::Work;
use crate::runtime::kernels;
use crate::timing::Timer;

pub(super) struct Pipeline {
    pub origins: Arc<Origins>,
    pub chain: Chain,
    pub timer: Timer,
}

impl SubmitCallback for Pipeline {
    fn submit(&mut self, packets: &[Packet], first: u64, writer: &mut Writer) {
        for (packet, index) in packets.iter().zip(first..) {
            let kernel = packet
                .as_dispatch()
                .map(|dispatch| kernels::at(dispatch.kernel_object()));
            if kernel.is_none() && packet.is_marker() {
                writer.write(*packet);
                continue;
            }
            let mut sink = Timed {
                timer: &mut self.timer,
                writer,
            };
            self.chain
                .run(packet, kernel, index, self.origins.of(index), &mut sink);
        }
    }

    fn close(self: Box<Self>, stopped: bool) {
        self.timer.close(stopped);
        self.chain.close();
    }
}

struct Timed<'a> {
    timer: &'a mut Timer,
    writer: &'a mut Writer,
}

impl Sink for Timed<'_> {
    #[inline(always)]
    fn take(&mut self, work: &mut Work) {
        self.timer.send(work, self.writer);
    }
}
