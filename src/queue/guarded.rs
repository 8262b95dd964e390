//! Keeping a queue running after a panic in our own handling of a packet.

use std::mem;

use super::SubmitCallback;
use crate::aql::Packet;
use crate::intercept::early::Outlet;
use crate::intercept::work::Announcement;
use crate::intercept::{Stack, Writer};
use crate::os::panics;

/// A submit callback that passes packets through unchanged once the callback in it has panicked.
///
/// Unless a tool has sent packets early, nothing has reached the GPU when a callback panics, so what it
/// wrote for the packet can be taken back. Its own state may be anything, so it is never called
/// again, nor dropped.
pub(crate) struct Guarded<C> {
    callback: C,
    has_failed: bool,
    /// The interceptors, which are all switched off on a failure. Otherwise one could hold packets
    /// of other queues for ever, while it waits to hear of a packet of this one.
    stack: &'static Stack,
}

impl<C> Guarded<C> {
    pub(super) fn new(callback: C, stack: &'static Stack) -> Self {
        Self {
            callback,
            has_failed: false,
            stack,
        }
    }

    /// The callback, unless it has failed.
    pub(super) fn get_mut(&mut self) -> Option<&mut C> {
        (!self.has_failed).then_some(&mut self.callback)
    }

    /// Gives up the callback, unless it has failed.
    pub(super) fn into_inner(self) -> Option<C> {
        if self.has_failed {
            mem::forget(self.callback);
            return None;
        }
        Some(self.callback)
    }

    #[inline(always)]
    fn guard<O: Outlet>(
        &mut self,
        packet: &Packet,
        outlet: &mut O,
        submit: impl FnOnce(&mut C, &mut O),
    ) {
        if !self.has_failed {
            let before = outlet.writer().len();
            let outcome = panics::catch_quickly(
                #[inline(always)]
                || submit(&mut self.callback, outlet),
            );
            let Err(failure) = outcome else { return };
            self.has_failed = true;
            self.stack.give_up("submitting a packet", &failure);
            if outlet.has_sent() {
                return;
            }
            outlet.writer().rewind(before);
        }
        outlet.writer().write(packet);
    }
}

impl<C: SubmitCallback> SubmitCallback for Guarded<C> {
    #[inline(always)]
    fn submit(&mut self, packet: &Packet, index: u64, writer: &mut Writer) {
        self.guard(
            packet,
            writer,
            #[inline(always)]
            |callback, writer| callback.submit(packet, index, writer),
        );
    }

    fn may_wait(&self) -> bool {
        self.callback.may_wait()
    }

    #[inline(always)]
    fn submit_to(&mut self, packet: &Packet, index: u64, outlet: &mut impl Outlet) {
        self.guard(
            packet,
            outlet,
            #[inline(always)]
            |callback, outlet| callback.submit_to(packet, index, outlet),
        );
    }

    fn announcement(&self) -> Announcement {
        self.callback.announcement()
    }

    fn backdate(&mut self, announced: Option<Announcement>) {
        self.callback.backdate(announced);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::aql::{Header, Kind, Signal};
    use crate::intercept::Interceptor;

    /// Writes each packet twice, and panics after the first copy of the second packet.
    struct Faulty;

    impl SubmitCallback for Faulty {
        fn submit(&mut self, packet: &Packet, index: u64, writer: &mut Writer) {
            writer.write(packet);
            assert_ne!(index, 1);
            writer.write(packet);
        }
    }

    #[test]
    fn after_a_panic_each_packet_goes_on_once_and_no_interceptor_is_called() {
        struct Idle;
        impl Interceptor for Idle {}
        let stack = &*Box::leak(Box::new(Stack::new().with(Idle)));
        let (mut guarded, mut writer) = (Guarded::new(Faulty, stack), Writer::default());
        for index in 0..3 {
            let mut packet = Packet::barrier(Header::new(Kind::BARRIER_AND));
            packet.set_signal(Signal::new(index + 10).unwrap());
            guarded.submit(&packet, index, &mut writer);
        }
        let mut sent = Vec::new();
        writer.flush(|packets| {
            sent.extend(packets.iter().filter_map(Packet::completion_signal));
            packets.len()
        });
        assert_eq!(sent, [10, 10, 11, 12]);
        stack.each(|_| sent.clear());
        assert_eq!(sent.len(), 4, "an interceptor is still on");
        assert!(guarded.into_inner().is_none());
    }
}
