//! Describing a packet in a slot of the live segment, where readers see it while it is in flight.

use std::ops::Range;
use std::sync::atomic::AtomicU64;

use aqltap_trace::model::Flags;
use aqltap_trace::slot::{Slot, word};
use aqltap_trace::write::Recorder;

use super::Origin;
use crate::aql::Packet;
use crate::os::sync::atomic::Ordering::{Relaxed, Release};
use crate::os::{Nanos, PerProcess};

/// Slots that nothing is using. They belong to the process's trace, so they are kept when the
/// runtime restarts, and a forked child starts with none.
static SPARE: PerProcess<Vec<&'static Slot>> = PerProcess::new();

/// A free slot. It lies in the live segment if there is a trace, and otherwise on the heap.
pub(crate) fn take(recorder: Option<&Recorder>) -> &'static Slot {
    let mut spare = SPARE.lock();
    if let Some(recorder) = recorder.filter(|_| spare.is_empty()) {
        spare.extend(recorder.slots().iter().rev());
    }
    spare.pop().unwrap_or_else(|| Box::leak(Box::default()))
}

/// Gives back a free slot.
pub(crate) fn keep(slot: &'static Slot) {
    SPARE.lock().push(slot);
}

/// Makes a slot that has been filled in visible to other threads and processes, in this `state`.
#[inline(always)]
pub(crate) fn publish(slot: &Slot, flags: Flags, state: u32) {
    slot.flags.store(flags.bits(), Relaxed);
    // Release: pairs with the load of the state by the reaper, and by readers of the live segment.
    // Whoever sees the new state also sees every field that was stored before it.
    slot.state.store(state, Release);
}

/// Numbers one queue's packets, and fills in their slots.
pub(crate) struct SlotFiller {
    queue: u32,
    /// The sequence number of the next packet.
    pub sequence: u64,
    /// The dispatch ids that this queue may still use.
    dispatch_ids: Range<u64>,
}

impl SlotFiller {
    /// For the queue with this id.
    pub(crate) fn new(queue: u32) -> Self {
        Self {
            queue,
            sequence: 0,
            dispatch_ids: 0..0,
        }
    }

    /// Describes `packet` in `slot`. `kernel` is the id of its kernel, or 0. Only a dispatch that is
    /// `numbered` gets a dispatch id.
    ///
    /// All stores are relaxed, because [`publish`] releases them together.
    #[inline(always)]
    pub(crate) fn fill(
        &mut self,
        slot: &Slot,
        packet: &Packet,
        kernel: u32,
        origin: &Origin,
        numbered: bool,
    ) {
        for n in 0..8 {
            let word = match n {
                word::RELEASED if numbered => 0,
                word::DISPATCH_ID if numbered => self.dispatch_id(),
                word::CORRELATION => origin.correlation,
                _ => packet.u64_at(8 * n),
            };
            slot.packet[n].store(word, Relaxed);
        }
        slot.queue.store(self.queue, Relaxed);
        slot.kernel.store(kernel, Relaxed);
        slot.thread.store(origin.thread, Relaxed);
        slot.stream.store(origin.stream, Relaxed);
        slot.sequence.store(self.sequence, Relaxed);
        self.sequence += 1;
        (slot.context).store(Slot::range_and_stack(origin.range, origin.stack), Relaxed);
    }

    /// The id of the last dispatch that was numbered.
    pub(crate) fn last_dispatch_id(&self) -> u64 {
        self.dispatch_ids.start - 1
    }

    /// Each queue takes 1,024 ids at a time from the process's counter, so that queues on different
    /// threads do not fight over its cache line at every dispatch.
    #[inline(always)]
    fn dispatch_id(&mut self) -> u64 {
        const AT_A_TIME: u64 = 1024;
        static NEXT: AtomicU64 = AtomicU64::new(1);
        self.dispatch_ids.next().unwrap_or_else(|| {
            // Relaxed: the counter only has to give each queue different ids.
            let first = NEXT.fetch_add(AT_A_TIME, Relaxed);
            self.dispatch_ids = first + 1..first + AT_A_TIME;
            first
        })
    }
}

/// When the packet in `slot` was submitted.
#[inline(always)]
pub(crate) fn submitted(slot: &Slot) -> Nanos {
    // Relaxed: the caller has acquired the slot through its state.
    Nanos(slot.submit_ns.load(Relaxed))
}
