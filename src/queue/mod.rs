//! Proxy queues: what the program holds in place of a real queue.
//!
//! There are two back ends: our own ring, and the runtime's intercept queue. Each hands the packets
//! that the program submits to a [`SubmitCallback`], and puts what that writes on the real queue.

mod back_end;
mod control;
mod cu_masks;
mod error_callback;
mod guarded;
pub(crate) mod origins;
pub(crate) mod own;
mod pipeline;
mod proxies;
mod proxy;
mod rocr;

pub(crate) use error_callback::ErrorCallback;
pub(crate) use proxies::{Context, LastUse, NewQueue, Proxies};
pub(crate) use proxy::{Proxy, ProxyMap};

use crate::aql::Packet;
use crate::intercept::Writer;
use crate::intercept::early::Outlet;
use crate::intercept::work::Announcement;
use crate::os::Nanos;

/// What a proxy does with the packets that are submitted to it. Calls for one queue never overlap.
pub(crate) trait SubmitCallback: Send {
    /// Takes the packet at `index` in the program's queue, and writes none, one or many in its place.
    fn submit(&mut self, packet: &Packet, index: u64, writer: &mut Writer);

    /// Whether it may wait for packets that it has written, and so needs [`Self::submit_to`].
    fn may_wait(&self) -> bool {
        false
    }

    /// As [`Self::submit`], with the means to send packets on before it returns.
    fn submit_to(&mut self, packet: &Packet, index: u64, outlet: &mut impl Outlet) {
        self.submit(packet, index, outlet.writer());
    }

    /// What to remember of a doorbell that has just rung for packets which must wait their turn.
    fn announcement(&self) -> Announcement {
        Announcement {
            at: Nanos::now(),
            capturing: false,
        }
    }

    /// Has the next packets count as submitted at an earlier doorbell, or with `None` as they come.
    fn backdate(&mut self, _announced: Option<Announcement>) {}
}
