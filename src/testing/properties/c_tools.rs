//! Submit callbacks that follow a script, for the property tests. They use only what the header
//! offers.

use std::cell::Cell;
use std::ffi::{c_char, c_void};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex};

use crate::Gate;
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
    Forward,
    /// Writes a copy, having scribbled on what it was given.
    Copy,
    /// Sets the barrier bit in place.
    Order,
    /// Writes it with no signal, and in the same call a barrier that has the signal.
    MoveSignal,
    Time,
    Skip,
    /// Leaves it out, if it has no signal. Otherwise skips it.
    Swallow,
}

/// What else it writes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Extra {
    /// An [`own_barrier`].
    Barrier,
    /// The same, timed.
    TimedBarrier,
    TimingPacket,
    Gate,
    /// An empty batch.
    Nothing,
}

/// One call of a callback.
#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub before: Vec<Extra>,
    pub treat: Treat,
    pub after: Vec<Extra>,
    pub throws: bool,
}

/// A barrier that is like no other packet, as it depends on a signal made from `tag`.
pub(crate) fn own_barrier(tag: u64) -> Bytes {
    let mut bytes = [0; 64];
    bytes[..2].copy_from_slice(&[3, 1]);
    bytes[8..16].copy_from_slice(&(!tag).to_le_bytes());
    bytes
}

/// A callback's data. It serves one queue.
pub(crate) struct Callback {
    /// Repeated when they run out.
    pub plans: Vec<Plan>,
    /// Makes a tag from the number of a call and that of a write in it.
    pub tag: Box<dyn Fn(usize, usize) -> u64>,
    pub gates: Arc<Mutex<Vec<Gate>>>,
    pub seen: Cell<usize>,
}

impl Callback {
    /// # Safety
    /// `given` and `writer` are the arguments of a submit callback that is running.
    unsafe fn call(&self, given: *mut Bytes, writer: WriterFn) {
        let seen = self.seen.replace(self.seen.get() + 1);
        let plan = &self.plans[seen % self.plans.len()];
        let mut tags = (0..).map(|write| (self.tag)(seen, write));
        // SAFETY: the caller's promise, and the slice has that many packets.
        let write = |packets: &[Bytes]| unsafe { writer(packets.as_ptr(), packets.len() as u64) };
        for (&extra, tag) in plan.before.iter().zip(&mut tags) {
            self.write_extra(extra, tag, write);
        }
        let tag = tags.next().unwrap();
        // SAFETY: the caller's promise. The copy is the callback's to edit.
        unsafe {
            let mut copy = *given;
            match plan.treat {
                Treat::Forward => writer(given, 1),
                Treat::Copy => {
                    *given = [0xff; 64];
                    write(&[copy]);
                }
                Treat::Order => {
                    (*given)[1] |= 1;
                    writer(given, 1);
                }
                Treat::MoveSignal => {
                    let mut barrier = own_barrier(tag);
                    barrier[56..].swap_with_slice(&mut copy[56..]);
                    write(&[copy, barrier]);
                }
                Treat::Time => succeeds(aqltap_write_timed(Some(&*given), tag)),
                Treat::Swallow if copy[56..] == [0; 8] => {}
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
    // SAFETY: `interceptor` gave this data, and the rest are this call's arguments.
    unsafe { (*data.cast::<Callback>()).call(packets, writer) }
}

/// Stands in for the header's `aqltap_guard`.
unsafe extern "C-unwind" fn try_block(
    call: unsafe extern "C-unwind" fn(*mut c_void),
    failed: unsafe extern "C" fn(*mut c_void, *const c_char),
    context: *mut c_void,
) {
    // SAFETY: both functions get the context that came with them.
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
