//! The packet writer that a C tool's submit callback is given, and the header's other ways to write.
//!
//! A C callback writes the packets that it wants, where a Rust interceptor edits the one that it is
//! given. So we collect what the callback writes, and then make the edits that amount to the same.
//! The written packet that is most like the original replaces it, and so keeps its flags and whatever
//! earlier interceptors asked for it. The others are inserted before and after.
//!
//! That happens when the callback returns, or sooner if it is about to wait for what it has written.

use std::cell::Cell;
use std::ffi::CString;
use std::{mem, ptr, slice};

use super::context::COrigin;
use super::describe::{Bytes, CQueue};
use super::interceptor::Data;
use super::status::status_of;
use super::{Guard, Status};
use crate::aql::{Kind, Packet};
use crate::intercept::Side;
use crate::intercept::early::Look;
use crate::os::invalid;
use crate::trace::warning_once;
use crate::{BackEnd, Barrier, Gate, Submission};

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
    /// A stop or a launch, and whether it takes the packet's place.
    Afterwards(Edit, bool),
}

/// A change to the packet that is made once the written packets are in place.
type Edit = Box<dyn FnOnce(&mut Current<'_>)>;

impl Written {
    /// The packet that the callback passed, which is none for a barrier that aqltap makes.
    fn packet(&self) -> Option<&Packet> {
        match self {
            Self::Packet(packet, _) | Self::Skipped(packet) => Some(packet),
            Self::Barrier(_) | Self::Afterwards(..) => None,
        }
    }
}

/// What a C interceptor keeps for each queue.
#[derive(Default)]
pub(crate) struct QueueState {
    pub(super) queue: Option<CQueue>,
    /// What the submit callback gets as its `data`.
    pub(super) data: Data,
    pub(super) guard: Guard,
    /// The last origin that the tool asked for, with its packet's index and the text of its range.
    pub(super) origin: Option<(u64, COrigin, Option<CString>)>,
    /// What the callback that is running has written so far.
    written: Vec<Written>,
}

// SAFETY: we only pass `data` back to the tool, and the header tells tools which threads call them.
// `written` is empty between callbacks, and `origin` points only to its own text.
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
    let Current { work, state, .. } = packet;
    if let [Written::Packet(only, None)] = &state.written[..]
        && *only == work.item.packet
        && !work.touched
    {
        // SAFETY: the one element needs no dropping.
        unsafe { state.written.set_len(0) };
    } else {
        // SAFETY: the caller promises that the written packets are fit for the GPU.
        unsafe { rewrite(packet, true) };
    }
}

/// Sends on what the callback that this thread is in has written, if `look` may be for that.
pub(super) fn before_looking(look: Look<'_>) {
    with_current(|current| match look {
        Look::Wait(signal, is_over) => send_early(current, signal, is_over),
        Look::At(signal) => {
            let mut written = current.state().written.iter().filter_map(Written::packet);
            if written.any(|it| it.completion_signal() == Some(signal))
                || current.holds_back(signal)
            {
                send_early(current, Some(signal), &|| true);
            }
        }
    });
}

/// Sends on what has been written, for a callback that waits for the `awaited` signal or for several.
#[cold]
fn send_early(current: &mut Current<'_>, awaited: Option<u64>, is_over: &dyn Fn() -> bool) {
    if !current.can_send_early() {
        return;
    }
    // Later interceptors may look at signals too, which must not bring them back here.
    let _restore = Restore(CURRENT.replace(ptr::null_mut()));
    if !current.state().written.is_empty() {
        // SAFETY: whoever runs the callback has promised that what it writes is fit for the GPU.
        let has_packet = unsafe { rewrite(current, false) };
        current.pass_on(has_packet);
    }
    current.release(awaited);
    current.send(is_over);
}

/// Edits `packet`, and inserts beside it, so that the GPU gets what the callback has written. Unless
/// that `is_all`, the packet itself may be yet to come. Returns whether it has been written.
///
/// # Safety
/// The written packets are fit to be given to the GPU.
#[inline(never)]
unsafe fn rewrite(packet: &mut Current<'_>, is_all: bool) -> bool {
    let (given, is_gone) = (*packet.packet(), packet.is_gone());
    let mut written = mem::take(&mut packet.state().written);
    let is_replaced = |one: &Written| matches!(one, Written::Afterwards(_, true));
    if is_all
        && written.iter().any(is_replaced)
        && written.iter().all(|one| likeness(&given, one) == 0)
    {
        written.insert(0, Written::Packet(given, None));
    }
    let mut edits = Vec::new();
    let ranked = written.iter().map(|one| likeness(&given, one)).enumerate();
    // Among equally good candidates this picks the first, because `max_by_key` picks the last.
    let best = ranked.rev().max_by_key(|&(_, rank)| rank);
    let least = if is_all { 1 } else { SURE };
    let replacement = best.filter(|&(_, rank)| rank >= least && !is_gone);
    let replacement = replacement.map(|(place, _)| place);
    if is_all && !is_gone {
        if let Some(signal) = given.completion_signal() {
            warn_of_misuse(signal, &written);
        }
        if replacement.is_none() {
            leave_stand_in(packet);
        }
    }
    let has_packet = is_all || is_gone || replacement.is_some();
    for (place, written) in written.drain(..).enumerate() {
        let side = if !has_packet || replacement.is_some_and(|replacement| place < replacement) {
            Side::Before
        } else {
            Side::After
        };
        // SAFETY: the caller promises that the written packets are fit for the GPU.
        unsafe {
            match written {
                Written::Barrier(barrier) => packet.insert(side, barrier),
                Written::Afterwards(edit, replaces) => edits.push((edit, replaces)),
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
    for (edit, replaces) in edits {
        match has_packet {
            true => edit(packet),
            false => written.push(Written::Afterwards(edit, replaces)),
        }
    }
    packet.state().written = written;
    has_packet
}

/// The least likeness at which a packet is taken for the given one, while a better one may yet come.
const SURE: u8 = 3;
/// The likeness of a packet that differs from the given one only in its header and its signal.
const SAME_WORK: u8 = 5;

/// How surely `written` is the packet that the callback was `given`. 0 says that it is not.
fn likeness(given: &Packet, written: &Written) -> u8 {
    let Some(new) = written.packet() else {
        return 0;
    };
    let same_kind = new.header().kind() == given.header().kind();
    let same_signal =
        new.completion_signal().is_some() && new.completion_signal() == given.completion_signal();
    let kernels = given.as_dispatch().zip(new.as_dispatch());
    match kernels {
        _ if new == given => 6,
        _ if same_kind && new.work() == given.work() => SAME_WORK,
        Some((old, new)) if old.kernel_object() == new.kernel_object() => 4,
        Some((old, new)) if old.grid() == new.grid() => SURE,
        Some(_) => 2,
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
pub(super) fn with_current<R>(work: impl FnOnce(&mut Current<'_>) -> R) -> Option<R> {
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
        let (all, mut has_own_signal) = (
            unsafe { slice::from_raw_parts(packets, count as usize) },
            false,
        );
        for bytes in all {
            match runnable(bytes) {
                Some(packet) => {
                    has_own_signal |=
                        packet.completion_signal() != current.packet().completion_signal();
                    current.state().written.push(Written::Packet(packet, None));
                }
                None => warning_once!(
                    "a submit callback wrote an INVALID packet or an intercept marker, which is left out"
                ),
            }
        }
        if has_own_signal {
            send_if_watched(current);
        }
    });
    if taken.is_none() {
        warning_once!(
            "a tool called its packet writer outside its submit callback, so those packets are left out"
        );
    }
}

/// Sends on what has been written if the callback has put a signal of its own in the given packet, which
/// it may watch without a call to HSA. The runtime's queue is left to send everything in one go.
#[cold]
fn send_if_watched(current: &mut Current<'_>) {
    let given = *current.packet();
    let is_watched = |one: &Written| {
        let signal = one.packet().and_then(Packet::completion_signal);
        likeness(&given, one) >= SAME_WORK
            && signal.is_some()
            && signal != given.completion_signal()
    };
    if current.queue().back_end() == BackEnd::OwnRing
        && current.state().written.iter().any(is_watched)
    {
        // No signal has the handle 0, so none that is held back is released.
        send_early(current, Some(0), &|| true);
    }
}

fn write(written: Option<Written>) -> Status {
    let Some(written) = written else {
        return Status::INVALID_ARGUMENT;
    };
    let taken = with_current(|current| current.state().written.push(written));
    taken.map_or(Status::NOT_IN_CALLBACK, |()| Status::SUCCESS)
}

/// Has `edit` made to the current packet once the callback has returned. If it `replaces` the packet,
/// the callback need not write that.
pub(super) fn afterwards(replaces: bool, edit: impl FnOnce(&mut Current<'_>) + 'static) -> Status {
    if with_current(|current| current.is_gone()) == Some(true) {
        return status_of(Err(invalid(
            "the packet has been sent; ask before writing it",
        )));
    }
    write(Some(Written::Afterwards(Box::new(edit), replaces)))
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
