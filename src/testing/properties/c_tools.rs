//! Submit callbacks that follow a script, for the property tests. They use only the functions that
//! the C header offers to tools.

use std::cell::Cell;
use std::ffi::{c_char, c_void};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex};

use super::script::{BARRIER_AND, BARRIER_BIT, SIGNAL_AT};
use crate::intercept::Gate;
use crate::stock::c_abi::describe::Bytes;
use crate::stock::c_abi::interceptor::{CInterceptor, Data};
use crate::stock::c_abi::writer::{
    WriterFn, aqltap_write_gate, aqltap_write_skipped, aqltap_write_timed,
    aqltap_write_timing_packet,
};
use crate::stock::c_abi::{Guard, Status};

/// What a callback does with the packet that it is given.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Treat {
    /// Writes the packet unchanged.
    Forward,
    /// Forwards a copy of the packet, after filling the original with rubbish. This checks that
    /// the GPU gets what a C tool passes to its writer, and not the buffer that the tool was given.
    Copy,
    /// Sets the barrier bit in the packet that it was given, and writes that packet.
    Order,
    /// Writes the packet without its completion signal, and in the same call a barrier that has
    /// that signal.
    MoveSignal,
    /// Writes the packet, and asks for it to be timed.
    Time,
    /// Writes the packet as skipped.
    Skip,
    /// Does not write the packet at all if it has no completion signal. Otherwise writes it as
    /// skipped.
    Swallow,
}

/// Something that a callback writes before or after the packet that it was given.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Extra {
    /// A barrier that the callback has made itself, with [`own_barrier`].
    Barrier,
    /// A barrier that the callback has made itself, and asks to have timed.
    TimedBarrier,
    TimingPacket,
    Gate,
    /// A call to the writer with no packets.
    Nothing,
}

/// What a submit callback does in one call: what it writes, and whether it then throws an
/// exception.
#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub before: Vec<Extra>,
    pub treat: Treat,
    pub after: Vec<Extra>,
    pub throws: bool,
}

/// A barrier-AND that differs from every other packet in the test, because it waits for a signal
/// whose handle is made from `tag`.
pub(crate) fn own_barrier(tag: u64) -> Bytes {
    let mut bytes = [0; 64];
    bytes[..2].copy_from_slice(&[BARRIER_AND, BARRIER_BIT]);
    bytes[8..16].copy_from_slice(&(!tag).to_le_bytes());
    bytes
}

/// The state of one scripted submit callback, which it gets as its `data`. It serves a single
/// queue.
pub(crate) struct Callback {
    /// The plan for each call in turn. The list starts again when it runs out.
    pub plans: Vec<Plan>,
    /// Makes a tag from two numbers: which call of the callback this is, and which write within
    /// that call.
    pub tag: Box<dyn Fn(usize, usize) -> u64>,
    pub gates: Arc<Mutex<Vec<Gate>>>,
    pub seen: Cell<usize>,
}

impl Callback {
    /// Carries out the next plan on the packet at `given`.
    ///
    /// # Safety
    /// `given` and `writer` are the arguments of a submit callback that is running.
    unsafe fn call(&self, given: *mut Bytes, writer: WriterFn) {
        let seen = self.seen.replace(self.seen.get() + 1);
        let plan = &self.plans[seen % self.plans.len()];
        let mut tags = (0..).map(|write| (self.tag)(seen, write));
        // SAFETY: the caller promises that `writer` belongs to a submit callback that is running,
        // and we pass it a slice's pointer with that slice's length.
        let write = |packets: &[Bytes]| unsafe { writer(packets.as_ptr(), packets.len() as u64) };
        for (&extra, tag) in plan.before.iter().zip(&mut tags) {
            self.write_extra(extra, tag, write);
        }
        let tag = tags.next().unwrap();
        // SAFETY: the caller promises that `given` and `writer` belong to a submit callback that is
        // running. `given` points to a copy of the packet, which the callback may edit.
        unsafe {
            let mut copy = *given;
            match plan.treat {
                Treat::Forward => writer(given, 1),
                Treat::Copy => {
                    *given = [0xff; 64];
                    write(&[copy]);
                }
                Treat::Order => {
                    (*given)[1] |= BARRIER_BIT;
                    writer(given, 1);
                }
                Treat::MoveSignal => {
                    let mut barrier = own_barrier(tag);
                    barrier[SIGNAL_AT..].swap_with_slice(&mut copy[SIGNAL_AT..]);
                    write(&[copy, barrier]);
                }
                Treat::Time => succeeds(aqltap_write_timed(Some(&*given), tag)),
                Treat::Swallow if copy[SIGNAL_AT..] == [0; 8] => {}
                Treat::Skip | Treat::Swallow => succeeds(aqltap_write_skipped(Some(&*given))),
            }
        }
        for (&extra, tag) in plan.after.iter().zip(tags) {
            self.write_extra(extra, tag, write);
        }
        if plan.throws {
            panic::resume_unwind(Box::new("as scripted"));
        }
    }

    fn write_extra(&self, extra: Extra, tag: u64, write: impl Fn(&[Bytes])) {
        match extra {
            Extra::Barrier => write(&[own_barrier(tag)]),
            Extra::TimedBarrier => succeeds(aqltap_write_timed(Some(&own_barrier(tag)), tag)),
            Extra::TimingPacket => succeeds(aqltap_write_timing_packet(tag)),
            Extra::Gate => {
                let mut gates = self.gates.lock().unwrap();
                succeeds(aqltap_write_gate(Some(gates.push_mut(Gate::new()))));
            }
            Extra::Nothing => write(&[]),
        }
    }
}

fn succeeds(status: Status) {
    assert_eq!(status, Status::SUCCESS);
}

unsafe extern "C-unwind" fn on_submit(
    packets: *mut Bytes,
    count: u64,
    _index: u64,
    data: Data,
    writer: WriterFn,
) {
    assert_eq!(count, 1);
    // SAFETY: `interceptor` registered this function with a leaked `Callback` as its data. The
    // packet and the writer are the arguments of this submit callback, which is running.
    unsafe { (*data.cast::<Callback>()).call(packets, writer) }
}

/// Stands in for the C header's `aqltap_guard`, which runs a C++ tool's callback in a `try` block.
/// Here a panic plays the part of the exception.
unsafe extern "C-unwind" fn try_block(
    call: unsafe extern "C-unwind" fn(*mut c_void),
    failed: unsafe extern "C" fn(*mut c_void, *const c_char),
    context: *mut c_void,
) {
    // SAFETY: `call` and `failed` are each given the context that the library passed along with
    // them.
    unsafe {
        if panic::catch_unwind(AssertUnwindSafe(|| call(context))).is_err() {
            failed(context, c"as scripted".as_ptr());
        }
    }
}

/// The interceptor of a tool whose submit callback is `callback`. A `guarded` tool is like one in
/// C++, which is called through a `try` block.
pub(crate) fn interceptor(callback: Callback, guarded: bool) -> CInterceptor {
    let data = Box::into_raw(Box::new(callback)).cast();
    CInterceptor::submitting(on_submit, data, Guard(guarded.then_some(try_block)))
}
