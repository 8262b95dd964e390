//! `--minimum-output-data`: whether traces hold enough to be exported.

use aqltap_trace::model::{Call, Definitions, Dispatch, Mark, MemoryCopy, Range};
use aqltap_trace::read::{Trace, Visitor, Wants};

/// What one record counts as. A trace's own size would not do, because it stores records in far fewer
/// bytes than rocprofv3, for which the option's values were chosen.
const RECORD_BYTES: u64 = 128;

/// Whether the dispatches, calls, copies, marks and ranges in `traces` come to `kib` KiB. A trace
/// that cannot be read counts as enough, so that the export says what is wrong with it.
pub fn holds_kib(traces: &[Trace], kib: u64) -> bool {
    let mut missing = Missing(kib.saturating_mul(1024 / RECORD_BYTES));
    (traces.iter())
        .any(|trace| missing.stop() || trace.read(&mut missing).is_err() || missing.stop())
}

/// How many records are still needed.
struct Missing(u64);

impl Missing {
    fn count(&mut self) {
        self.0 = self.0.saturating_sub(1);
    }
}

impl Visitor for Missing {
    fn wants(&self) -> Wants {
        Wants::DISPATCHES | Wants::CALLS
    }

    fn dispatch(&mut self, _: &Definitions, _: &Dispatch) {
        self.count();
    }

    fn call(&mut self, _: &Definitions, _: &Call<'_>) {
        self.count();
    }

    fn copy(&mut self, _: &Definitions, _: &MemoryCopy) {
        self.count();
    }

    fn mark(&mut self, _: &Definitions, _: &Mark) {
        self.count();
    }

    fn range(&mut self, _: &Definitions, _: &Range) {
        self.count();
    }

    fn stop(&self) -> bool {
        self.0 == 0
    }
}
