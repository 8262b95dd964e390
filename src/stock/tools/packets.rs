//! Shows a packet to a guest, and makes the changes that the guest sends back.

use aqltap_trace::model::Flags;

use super::answers;
use super::guest::{State, handle_of_kernel};
use crate::aql::Packet;
use crate::intercept::Side;
use crate::intercept::work::Request;
use crate::link::{self, Event, GuestFn, Handle, PacketFacts, Put, Reply, Wish};
use crate::{Gate, Stopped, Submission};

#[inline]
pub(super) fn show(packet: &mut Submission<'_, State>) {
    let Some((guest, theirs)) = *packet.state() else {
        return;
    };
    let (work, bytes) = (&*packet.work, *packet.packet().as_bytes());
    let facts = PacketFacts {
        packet: &bytes,
        kernel: handle_of_kernel(work.item.kernel),
        index: work.index,
        correlation: work.origin.correlation,
        range: work.origin.range,
        submit_ns: work.announced.map_or(0, |announced| announced.at.0),
        flags: work.item.flags.bits(),
        thread: work.origin.thread,
        stream: work.origin.stream,
        stack: work.origin.stack,
        is_captured: packet.is_captured(),
    };
    let submission = std::ptr::from_mut(packet).expose_provenance();
    let marks = guest(Event::Packet(theirs, submission, &facts), Reply::none());
    packet.work.item.flags |= Flags::from_bits_retain(marks as u32);
}

/// Puts a guest's packet beside the one that it was shown, or in its place.
///
/// # Safety
/// The packet is fit for the GPU. Each gate in `wishes` is one that we have lent.
pub(super) unsafe fn put(
    submission: &mut Submission<'_, State>,
    place: Put,
    (packet, flags): (Packet, Flags),
    wishes: &[Wish<'_>],
) {
    let id = if place == Put::Instead {
        // SAFETY: the caller vouches for the packet.
        unsafe { submission.replace(packet) };
        // Whether it has replaced the program's is for this chain to say.
        submission.edit().flags |= flags - Flags::REPLACED;
        submission.work.item.id
    } else {
        let mut item = submission.work.injected(packet);
        item.flags |= flags;
        match place {
            Put::Before => submission.work.before.push(item),
            _ => submission.work.after.push(item),
        }
        item.id
    };
    for wish in wishes {
        // SAFETY: the caller vouches for the gates.
        let request = unsafe { request(submission, wish) };
        submission.work.requests.extend(request.map(|it| (id, it)));
    }
}

/// # Safety
/// A gate in `wish` is one that we have lent.
unsafe fn request(submission: &mut Submission<'_, State>, wish: &Wish<'_>) -> Option<Request> {
    let installed = submission.installed;
    // SAFETY: the caller promises a gate that we have lent.
    let wait = |gate| installed.track_gate(unsafe { link::follow::<Gate>(gate) });
    Some(match *wish {
        Wish::Time(tag) => Request::Time(installed, tag),
        Wish::Wait(gate) => Request::Wait(wait(gate)),
        Wish::Defer(gate) => Request::Defer(wait(gate)),
        Wish::Stop(job, is_after) => {
            let job = GuestJob(submission.state().as_ref()?.0, job);
            let side = if is_after { Side::After } else { Side::Before };
            Request::Stop(side, submission.job(Box::new(|stopped| job.run(stopped))))
        }
        Wish::Keep(address) => {
            Request::Keep(vec![answers::memory_at(submission.queue().gpu(), address)?])
        }
        Wish::SignalLast(signal) => Request::SignalLast(signal),
        Wish::Annotate(key, value) => Request::Annotate(key.text().into(), value),
    })
}

/// A job that a guest has lent us, and gets back when it is run or dropped.
struct GuestJob(GuestFn, Handle);

impl GuestJob {
    fn run(self, stopped: &Stopped) {
        let Self(guest, job) = *std::mem::ManuallyDrop::new(self);
        guest(
            Event::Stop(job, answers::handle_of_gpu(&stopped.gpu)),
            Reply::none(),
        );
    }
}

impl Drop for GuestJob {
    fn drop(&mut self) {
        self.0(Event::Stop(self.1, 0), Reply::none());
    }
}
