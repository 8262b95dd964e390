//! One queue's share of the ledger, which accounts for every dispatch that a tracer saw.

use aqltap_trace::model::Flags;
use aqltap_trace::slot::Tally;
use aqltap_trace::write::Recorder;

use crate::os::PerProcess;
use crate::os::sync::atomic::AtomicU64;
use crate::os::sync::atomic::Ordering::{Relaxed, Release};

/// The tallies of destroyed queues. A later queue carries on from their counts, so a program that
/// keeps making queues does not fill the trace with tallies.
static SPARE: PerProcess<Vec<&'static Tally>> = PerProcess::new();

/// The counts of dispatches seen, filtered and lost that one queue adds to. When this is dropped, a
/// later queue can take the counts over.
pub(crate) struct QueueTally(&'static Tally);

impl QueueTally {
    pub(crate) fn new(recorder: &Recorder) -> Self {
        let spare = SPARE.lock().pop();
        Self(spare.unwrap_or_else(|| recorder.tally()))
    }

    /// Counts a dispatch as seen, if its `flags` say that a tracer saw it. It also counts as
    /// filtered if it was left out or skipped, and as lost if it was to be recorded but could not
    /// be `timed`.
    #[inline(always)]
    pub(crate) fn count(&mut self, flags: Flags, timed: bool) {
        // Only this queue writes the counts, so a load and a store do the work of an atomic
        // addition. Release: pairs with a reader of the live segment, which loads `seen` first, and
        // must then find the dispatch's slot or the count that says what became of it.
        let add_one = |count: &AtomicU64| count.store(count.load(Relaxed) + 1, Release);
        if !flags.contains(Flags::COUNTED) {
            return;
        }
        if flags & (Flags::RECORDED | Flags::DROPPED) != Flags::RECORDED {
            add_one(&self.0.filtered);
        } else if !timed {
            add_one(&self.0.lost);
        }
        add_one(&self.0.seen);
    }
}

impl Drop for QueueTally {
    fn drop(&mut self) {
        SPARE.lock().push(self.0);
    }
}
