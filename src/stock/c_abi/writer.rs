//! The packet writer that a C tool's submit callback is given, and the header's other ways to write.
//!
//! A C callback writes the packets that it wants, where a Rust interceptor edits the one that it is
//! given. So we collect what the callback writes, and then make the edits that amount to the same.
//! The written packet that is most like the original replaces it, and so keeps its flags and whatever
//! earlier interceptors asked for it. The others are inserted before and after.

use std::cell::Cell;
use std::{mem, ptr, slice};

use super::Status;
use super::describe::{Bytes, CQueue};
use super::interceptor::Data;
use crate::aql::{Kind, Packet, at};
use crate::intercept::Side;
use crate::trace::warning_once;
use crate::{Barrier, Gate, Submission};

/// The header's `aqltap_writer_t`.
pub(crate) type WriterFn = unsafe extern "C" fn(*const Bytes, u64);

/// One thing that a submit callback has written.
enum Written {
    /// A packet, with the tag to report its times with if the callback wants it timed.
    Packet(Packet, Option<u64>),
    /// A packet whose work the callback wants dropped.
    Skipped(Packet),
    /// A timing packet, or the barrier of a gate.
    Barrier(Barrier),
}

impl Written {
    /// The packet that the callback passed, which is none for a barrier that aqltap makes.
    fn packet(&self) -> Option<&Packet> {
        match self {
            Self::Packet(packet, _) | Self::Skipped(packet) => Some(packet),
            Self::Barrier(_) => None,
        }
    }
}

/// What a C interceptor keeps for each queue.
#[derive(Default)]
pub(crate) struct QueueState {
    pub(super) queue: Option<CQueue>,
    /// What the submit callback gets as its `data`.
    pub(super) data: Data,
    /// What the callback that is running has written so far.
    written: Vec<Written>,
}

// SAFETY: we only pass `data` back to the tool, and the header tells tools which threads call them.
unsafe impl Send for QueueState {}

type Current<'a> = Submission<'a, QueueState>;

thread_local! {
    /// The packet whose submit callback this thread is in, or null. A writer has no argument by
    /// which it could find that.
    static CURRENT: Cell<*mut Current<'static>> = const { Cell::new(ptr::null_mut()) };
}

/// Puts the earlier value of [`CURRENT`] back, even if the callback throws. That value is not null
/// when another queue's callback has rung this queue's doorbell.
struct Restore(*mut Current<'static>);

impl Drop for Restore {
    #[inline(always)]
    fn drop(&mut self) {
        CURRENT.set(self.0);
    }
}

/// Runs `callback` with a writer, and then makes what it wrote take the place of `packet`.
///
/// # Safety
/// Whatever the callback writes is fit to be given to the GPU.
#[inline(always)]
pub(super) unsafe fn collect(packet: &mut Current<'_>, callback: impl FnOnce(WriterFn)) {
    let restore = Restore(CURRENT.replace(ptr::from_mut(packet).cast()));
    callback(write_packets);
    drop(restore);
    let mut written = mem::take(&mut packet.state().written);
    if !matches!(&written[..], [Written::Packet(only, None)] if only == packet.packet()) {
        // SAFETY: the caller promises that the written packets are fit for the GPU.
        unsafe { rewrite(packet, &mut written) };
    }
    written.clear();
    packet.state().written = written;
}

/// Edits `packet`, and inserts beside it, so that the GPU gets what is in `written`.
///
/// # Safety
/// The written packets are fit to be given to the GPU.
#[inline(never)]
unsafe fn rewrite(packet: &mut Current<'_>, written: &mut Vec<Written>) {
    let given = *packet.packet();
    let ranked = written.iter().map(|one| likeness(&given, one)).enumerate();
    // Among equally good candidates this picks the first, because `max_by_key` picks the last.
    let best = ranked.rev().max_by_key(|&(_, rank)| rank);
    let replacement = best.filter(|&(_, rank)| rank > 0).map(|(place, _)| place);
    if let Some(signal) = given.completion_signal() {
        warn_of_misuse(signal, written);
    }
    if replacement.is_none() {
        leave_stand_in(packet);
    }
    for (place, written) in written.drain(..).enumerate() {
        let side = if replacement.is_some_and(|replacement| place < replacement) {
            Side::Before
        } else {
            Side::After
        };
        // SAFETY: the caller promises that the written packets are fit for the GPU.
        unsafe {
            match written {
                Written::Barrier(barrier) => packet.insert(side, barrier),
                Written::Packet(new, tag) if replacement == Some(place) => {
                    packet.replace(new);
                    if let Some(tag) = tag {
                        packet.time(tag);
                    }
                }
                Written::Skipped(new) if replacement == Some(place) => {
                    packet.replace(new);
                    packet.skip();
                }
                Written::Packet(new, tag) => packet.insert_raw(side, new, tag),
                Written::Skipped(new) => packet.insert_raw(side, new.without_work(), None),
            }
        }
    }
}

/// How surely `written` is the packet that the callback was `given`. 0 says that it is not.
fn likeness(given: &Packet, written: &Written) -> u8 {
    let Some(new) = written.packet() else {
        return 0;
    };
    let same_kind = new.header().kind() == given.header().kind();
    let same_signal =
        new.completion_signal().is_some() && new.completion_signal() == given.completion_signal();
    let kernels = given.as_dispatch().zip(new.as_dispatch());
    let body = 2..at::COMPLETION_SIGNAL;
    match kernels.map(|(old, new)| old.kernel_object() == new.kernel_object()) {
        _ if new == given => 5,
        _ if same_kind && new.as_bytes()[body.clone()] == given.as_bytes()[body] => 4,
        Some(true) => 3,
        Some(false) => 2,
        None => same_signal.into(),
    }
}

/// Tells of the two mistakes with a packet's completion `signal` that hang a program without a word.
fn warn_of_misuse(signal: u64, written: &[Written]) {
    let packets = || written.iter().filter_map(Written::packet);
    let mut completing = packets().filter(|packet| packet.completion_signal() == Some(signal));
    if packets().next().is_none() {
        warning_once!(
            "a submit callback did not write a packet that has a completion signal, so the program waits until the \
             tool completes that; aqltap_write_skipped drops a packet and still completes it"
        );
    } else if completing.nth(1).is_some() {
        warning_once!(
            "a submit callback wrote a packet's completion signal more than once, which the program will not expect; \
             aqltap_write_timed and aqltap_write_skipped write the packet themselves, in place of the writer"
        );
    }
}

/// Leaves an empty barrier to carry the marks of a packet that was not written. It has no signal:
/// a handler for ROCr completes that itself, or writes the packet later.
fn leave_stand_in(packet: &mut Current<'_>) {
    // SAFETY: the barrier names no memory. The signal has passed to the tool.
    unsafe { packet.replace(Packet::barrier(packet.packet().header())) };
    packet.skip();
}

/// Gives `work` the packet whose submit callback this thread is in, if it is in one. `work` must not
/// call the tool.
#[inline(always)]
fn with_current<R>(work: impl FnOnce(&mut Current<'_>) -> R) -> Option<R> {
    // SAFETY: the pointer is set only while `collect` runs the callback, and leaves the packet alone.
    unsafe { CURRENT.get().as_mut() }.map(work)
}

/// The packet with these bytes, unless it is of a kind that would stop a real queue.
#[inline(always)]
fn runnable(bytes: &Bytes) -> Option<Packet> {
    Some(Packet::from_bytes(*bytes))
        .filter(|packet| packet.header().kind() != Kind::INVALID && !packet.is_marker())
}

/// The writer that every submit callback is given.
///
/// # Safety
/// `packets` is null, or points to `count` packets.
unsafe extern "C" fn write_packets(packets: *const Bytes, count: u64) {
    if packets.is_null() {
        return;
    }
    let taken = with_current(|current| {
        // SAFETY: the caller promises `count` packets.
        for bytes in unsafe { slice::from_raw_parts(packets, count as usize) } {
            match runnable(bytes) {
                Some(packet) => current.state().written.push(Written::Packet(packet, None)),
                None => warning_once!(
                    "a submit callback wrote an INVALID packet or an intercept marker, which is left out"
                ),
            }
        }
    });
    if taken.is_none() {
        warning_once!(
            "a tool called its packet writer outside its submit callback, so those packets are left out"
        );
    }
}

fn write(written: Option<Written>) -> Status {
    let Some(written) = written else {
        return Status::INVALID_ARGUMENT;
    };
    let taken = with_current(|current| current.state().written.push(written));
    taken.map_or(Status::NOT_IN_CALLBACK, |()| Status::SUCCESS)
}

#[cfg_attr(payload, unsafe(no_mangle))]
pub(crate) extern "C" fn aqltap_write_timed(packet: Option<&Bytes>, tag: u64) -> Status {
    write(
        packet
            .and_then(runnable)
            .map(|packet| Written::Packet(packet, Some(tag))),
    )
}

#[cfg_attr(payload, unsafe(no_mangle))]
pub(crate) extern "C" fn aqltap_write_timing_packet(tag: u64) -> Status {
    write(Some(Written::Barrier(Barrier::new().timed(tag))))
}

#[cfg_attr(payload, unsafe(no_mangle))]
pub(crate) extern "C" fn aqltap_write_skipped(packet: Option<&Bytes>) -> Status {
    write(packet.and_then(runnable).map(Written::Skipped))
}

#[cfg_attr(payload, unsafe(no_mangle))]
pub(crate) extern "C" fn aqltap_write_gate(gate: Option<&Gate>) -> Status {
    write(gate.map(|gate| Written::Barrier(Barrier::new().unordered().until(gate))))
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_current_queue() -> *const CQueue {
    let queue = with_current(|current| current.state().queue.as_ref().map(ptr::from_ref));
    queue.flatten().unwrap_or(ptr::null())
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_current_correlation() -> u64 {
    with_current(|current| current.correlation()).unwrap_or(0)
}
