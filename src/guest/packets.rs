//! Gives one of the tool's interceptors a packet of the host's, and tells the host what became of it.

use std::sync::Arc;

use aqltap_trace::model::Flags;

use super::mirrors;
use crate::aql::Packet;
use crate::hsa::{Memory, Queue};
use crate::intercept::chain::{Chain, Sink};
use crate::intercept::stack::Installed;
use crate::intercept::work::{Item, Request, Work};
use crate::intercept::{Side, Stack};
use crate::link::{self, Ask, Handle, PacketFacts, Put, Twin, Wish};
use crate::os::Nanos;
use crate::trace::Origin;

/// The flags that a tracer sets. They need no more than the answer to the host's event.
const MARKS: Flags = Flags::COUNTED.union(Flags::RECORDED);

/// One interceptor with its state for one queue.
pub(super) struct QueueStage(Chain);

impl QueueStage {
    pub(super) fn new(installed: &'static Installed, queue: Queue) -> Self {
        Self(Chain::new(
            &Stack(vec![installed]),
            queue,
            &mirrors::LOADED,
            None,
        ))
    }

    /// Returns the flags that the host is to add to its packet.
    #[inline]
    pub(super) fn run(&mut self, submission: Handle, facts: &PacketFacts<'_>) -> u64 {
        let given = Flags::from_bits_retain(facts.flags) - Flags::REQUESTED;
        let item = Item {
            packet: Packet::from_bytes(*facts.packet),
            kernel: mirrors::kernel(facts.kernel),
            flags: given,
            id: 0,
        };
        let origin = Origin {
            thread: facts.thread,
            stream: facts.stream,
            correlation: facts.correlation,
            range: facts.range,
            stack: facts.stack,
        };
        let submitted = (facts.submit_ns != 0).then_some(Nanos(facts.submit_ns));
        let mut sink = ToHost {
            submission,
            given: (facts.packet, given),
            marks: None,
        };
        (self.0).resume(
            (item, facts.index, origin),
            (submitted, facts.is_captured),
            &mut sink,
        );
        sink.marks.map_or(0, |marks| marks.bits().into())
    }

    pub(super) fn close(self) {
        self.0.close();
    }
}

struct ToHost<'a> {
    submission: Handle,
    given: (&'a [u8; 64], Flags),
    /// The marks of the given packet, once that has passed.
    marks: Option<Flags>,
}

impl Sink for ToHost<'_> {
    #[inline]
    fn take(&mut self, work: &mut Work) {
        let item = &work.item;
        let place = match (item.id, self.marks) {
            (0, _) => Put::Instead,
            (_, None) => Put::Before,
            _ => Put::After,
        };
        if place == Put::Instead {
            self.marks = Some(item.flags & MARKS);
            if (item.packet.as_bytes(), item.flags | MARKS) == (self.given.0, self.given.1 | MARKS)
            {
                return;
            }
        }
        put(self.submission, place, work);
    }
}

/// Sends the packet in `work` to the host, with its requests.
#[cold]
fn put(submission: Handle, place: Put, work: &mut Work) {
    // The host takes references of its own to these, and needs them alive until it has.
    let (mut gates, mut memory) = (Vec::<Arc<Twin>>::new(), Vec::<Memory>::new());
    let (mut wishes, mut annotations) = (Vec::new(), Vec::new());
    for request in work.take_requests() {
        match request {
            Request::Time(_, tag) => wishes.push(Wish::Time(tag)),
            Request::Wait(wait) => wishes.push(Wish::Wait(gates.push_mut(wait.twin()).0)),
            Request::Defer(wait) => wishes.push(Wish::Defer(gates.push_mut(wait.twin()).0)),
            Request::Stop(side, job) => {
                wishes.push(Wish::Stop(link::lend(job), side == Side::After));
            }
            Request::Keep(kept) => memory.extend(kept),
            Request::SignalLast(signal) => wishes.push(Wish::SignalLast(signal)),
            Request::Annotate(key, value) => annotations.push((key, value)),
        }
    }
    wishes.extend(memory.iter().map(|it| Wish::Keep(it.address())));
    wishes.extend((annotations.iter()).map(|(key, value)| Wish::Annotate((**key).into(), *value)));
    let (packet, flags) = (work.item.packet.as_bytes(), work.item.flags.bits());
    link::ask(Ask::Put(
        submission,
        place,
        packet,
        flags,
        wishes[..].into(),
    ));
}
