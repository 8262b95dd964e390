//! Where submit callbacks write. They write packets where a Rust interceptor edits one.
//!
//! What a callback writes is collected. One of those packets then takes the place of the one that
//! it was given, and so keeps its marks and whatever earlier interceptors asked for it; the others
//! are inserted around that.

use std::cell::Cell;
use std::{ptr, slice};

use super::Status;
use super::describe::{Bytes, CQueue};
use super::loan::{Loan, OwnLoan};
use crate::aql::{Kind, Packet, at};
use crate::intercept::Side;
use crate::runtime::log::warning_once;
use crate::{Barrier, Gate, Submission};

/// `aqltap_writer_t`.
pub(super) type Writer = unsafe extern "C" fn(*const Bytes, u64);

enum Written {
    /// With its tag, if it is to be timed.
    Packet(Packet, Option<u64>),
    /// What is left of a dropped packet.
    Skipped(Packet),
    Barrier(Barrier),
}

impl Written {
    /// The packet, unless it is a barrier that aqltap makes.
    fn packet(&self) -> Option<&Packet> {
        match self {
            Self::Packet(packet, _) | Self::Skipped(packet) => Some(packet),
            Self::Barrier(_) => None,
        }
    }
}

/// Where one queue's callbacks write.
#[derive(Default)]
pub(super) struct Output {
    queue: Option<CQueue>,
    /// That of the packet in hand.
    correlation: u64,
    loan: OwnLoan,
    /// All but a packet that the loan has taken back.
    written: Vec<Written>,
}

thread_local! {
    /// A writer has no argument to find its queue by.
    static CURRENT: Cell<*mut Output> = const { Cell::new(ptr::null_mut()) };
}

/// Puts the outer output back: a callback may ring another queue's doorbell.
struct Entered<'a>(&'a Cell<*mut Output>, *mut Output);

impl Drop for Entered<'_> {
    fn drop(&mut self) {
        self.0.set(self.1);
    }
}

impl Output {
    pub(super) fn connect(&mut self, queue: CQueue) -> &CQueue {
        self.queue.insert(queue)
    }

    /// Has writers write here during `callbacks`, which gets the loan of `packet`.
    #[inline(always)]
    pub(super) fn during<R>(
        &mut self,
        packet: &Submission,
        callbacks: impl FnOnce(&Loan) -> R,
    ) -> R {
        let loan = self.loan.0;
        loan.begin(packet.packet());
        self.correlation = packet.correlation();
        CURRENT.with(|current| {
            let entered = Entered(current, current.replace(self));
            // SAFETY: as in `with_output`. What is written now is for this queue, even the outer
            // queue's copy.
            unsafe { entered.1.as_ref() }.inspect(|outer| outer.loan.close());
            callbacks(loan)
        })
    }

    /// Forgets what the last callback wrote.
    pub(super) fn discard(&mut self) {
        self.loan.close();
        self.written.clear();
    }

    fn push(&mut self, written: Written) {
        self.loan.close();
        self.written.push(written);
    }

    /// Does to `packet` what the last callback asked for.
    ///
    /// # Safety
    /// The GPU may be given what was written.
    #[inline(never)]
    pub(super) unsafe fn rewrite(&mut self, packet: &mut Submission) {
        let given = *packet.packet();
        self.loan.close();
        if self.loan.came_back() {
            self.written.insert(0, Written::Packet(given, None));
        }
        let ranked = self
            .written
            .iter()
            .map(|written| likeness(&given, written))
            .enumerate();
        let heir = ranked
            .rev()
            .max_by_key(|&(_, rank)| rank)
            .filter(|&(_, rank)| rank > 0)
            .map(|(place, _)| place);
        if let Some(signal) = given.completion_signal() {
            warn_of_misuse(signal, &self.written);
        }
        if heir.is_none() {
            leave_stand_in(packet);
        }
        for (place, written) in self.written.drain(..).enumerate() {
            let side = if heir.is_some_and(|heir| place < heir) {
                Side::Before
            } else {
                Side::After
            };
            // SAFETY: the caller's promise.
            unsafe {
                match written {
                    Written::Barrier(barrier) => packet.insert(side, barrier),
                    Written::Packet(new, tag) if heir == Some(place) => {
                        packet.replace(new);
                        tag.inspect(|&tag| packet.time(tag));
                    }
                    Written::Skipped(new) if heir == Some(place) => {
                        packet.replace(new);
                        packet.skip();
                    }
                    Written::Packet(new, tag) => packet.insert_raw(side, new, tag),
                    Written::Skipped(new) => packet.insert_raw(side, new.without_work(), None),
                }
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
fn leave_stand_in(packet: &mut Submission) {
    // SAFETY: the barrier names no memory. The signal has passed to the tool.
    unsafe { packet.replace(Packet::barrier(packet.packet().header())) };
    packet.skip();
}

/// Gives `work`, which calls no tool, the output of the callback that this thread is in.
#[inline(always)]
fn with_output(work: impl FnOnce(&mut Output)) -> Status {
    // SAFETY: `Output::during` sets the pointer only while it leaves the output alone.
    match unsafe { CURRENT.get().as_mut() } {
        Some(output) => {
            work(output);
            Status::SUCCESS
        }
        None => Status::NOT_IN_CALLBACK,
    }
}

/// The packet, unless it would stop a real queue.
#[inline(always)]
fn runnable(bytes: &Bytes) -> Option<Packet> {
    Some(Packet::from_bytes(*bytes))
        .filter(|packet| packet.header().kind() != Kind::INVALID && !packet.is_marker())
}

/// The body of a [`Writer`].
///
/// # Safety
/// `packets` is null, or points to `count` packets.
#[inline(always)]
pub(super) unsafe fn write_packets(packets: *const Bytes, count: u64) {
    if !(count == 1 && Loan::take_back_copy(packets)) {
        // SAFETY: the caller's promise.
        unsafe { collect(packets, count) };
    }
}

/// # Safety
/// As for [`write_packets`].
#[cold]
#[inline(never)]
unsafe extern "C" fn collect(packets: *const Bytes, count: u64) {
    if packets.is_null() {
        return;
    }
    let status = with_output(|output| {
        // SAFETY: the caller's promise.
        for bytes in unsafe { slice::from_raw_parts(packets, count as usize) } {
            if output.loan.take_back(bytes) {
                continue;
            }
            match runnable(bytes) {
                Some(packet) => output.push(Written::Packet(packet, None)),
                None => warning_once!(
                    "a submit callback wrote an INVALID packet or an intercept marker, which is left out"
                ),
            }
        }
    });
    if status != Status::SUCCESS {
        warning_once!(
            "a tool called its packet writer outside its submit callback, so those packets are left out"
        );
    }
}

fn write(written: Option<Written>) -> Status {
    written.map_or(Status::INVALID_ARGUMENT, |written| {
        with_output(|output| output.push(written))
    })
}

#[cfg_attr(payload, unsafe(no_mangle))]
pub(super) extern "C" fn aqltap_write_timed(packet: Option<&Bytes>, tag: u64) -> Status {
    write(
        packet
            .and_then(runnable)
            .map(|packet| Written::Packet(packet, Some(tag))),
    )
}

#[cfg_attr(payload, unsafe(no_mangle))]
pub(super) extern "C" fn aqltap_write_timing_packet(tag: u64) -> Status {
    write(Some(Written::Barrier(Barrier::new().timed(tag))))
}

#[cfg_attr(payload, unsafe(no_mangle))]
pub(super) extern "C" fn aqltap_write_skipped(packet: Option<&Bytes>) -> Status {
    write(packet.and_then(runnable).map(Written::Skipped))
}

#[cfg_attr(payload, unsafe(no_mangle))]
pub(super) extern "C" fn aqltap_write_gate(gate: Option<&Gate>) -> Status {
    write(gate.map(|gate| Written::Barrier(Barrier::new().unordered().until(gate))))
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_current_queue() -> *const CQueue {
    let mut queue = ptr::null();
    with_output(|output| queue = output.queue.as_ref().map_or(ptr::null(), ptr::from_ref));
    queue
}

#[cfg_attr(payload, unsafe(no_mangle))]
extern "C" fn aqltap_current_correlation() -> u64 {
    let mut correlation = 0;
    with_output(|output| correlation = output.correlation);
    correlation
}
