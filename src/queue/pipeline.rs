//! The submit callback of every proxy: name the kernel, run the interceptors, time, write.

use std::sync::Arc;

use super::reserve::Origins;
use super::{SubmitCallback, Writer};
use crate::aql::Packet;
use crate::intercept::chain::{Chain, Sink};
use crate::intercept::work::{Moment, Work};
use crate::runtime::kernels;
use crate::timing::Timer;

pub(crate) struct Pipeline {
    pub(super) origins: Arc<Origins>,
    pub(super) chain: Chain,
    pub(super) timer: Timer,
}

impl SubmitCallback for Pipeline {
    #[inline(always)]
    fn submit(&mut self, packets: &[Packet], first: u64, writer: &mut Writer) {
        self.run::<false>(packets, first, writer);
    }

    fn submit_late(&mut self, packets: &[Packet], first: u64, moment: Moment, writer: &mut Writer) {
        self.chain.date(Some(moment));
        self.run::<true>(packets, first, writer);
        self.chain.date(None);
    }

    fn close(self: Box<Self>, stopped: bool) {
        self.timer.close(stopped);
        self.chain.close();
    }
}

impl Pipeline {
    #[inline(always)]
    fn run<const LATE: bool>(&mut self, packets: &[Packet], first: u64, writer: &mut Writer) {
        for (packet, index) in packets.iter().zip(first..) {
            let kernel = match packet.as_dispatch() {
                Some(dispatch) => Some(kernels::at(dispatch.kernel_object())),
                None if packet.is_marker() => {
                    writer.write(packet);
                    continue;
                }
                None => None,
            };
            let mut sink = Timed::<LATE> {
                timer: &mut self.timer,
                writer,
            };
            let origin = |origin: &mut _| self.origins.read(index, origin);
            self.chain.run(packet, kernel, index, origin, &mut sink);
        }
    }
}

struct Timed<'a, const LATE: bool> {
    timer: &'a mut Timer,
    writer: &'a mut Writer,
}

impl<const LATE: bool> Sink for Timed<'_, LATE> {
    #[inline(always)]
    fn take(&mut self, work: &mut Work) {
        if LATE {
            self.timer.send_any(work, self.writer);
        } else {
            self.timer.send(work, self.writer);
        }
    }
}
