//! Finds what the host was doing in a few gaps, by reading a trace's calls and ranges again.
//!
//! That is needed only for gaps that were not known when the trace was first read: those that
//! several processes left on a GPU, and those that a late record of a long kernel cut short.

use std::collections::BTreeMap;
use std::ops::Range;

use aqltap_trace::model::{self, Call, Definitions};
use aqltap_trace::read::{Trace, Visitor, Wants};

use crate::gather::families::Label;
use crate::gather::host::{HostLog, Inside};
use crate::gather::names::api_name;
use crate::gather::ranges::RangeNames;

/// For each thread and time on the host's clock, returns what the thread was in. `functions` and
/// `ranges` give the indices of the names.
pub fn revisit(
    trace: &Trace,
    gaps: &[(u32, Range<u64>)],
    functions: &BTreeMap<String, usize>,
    ranges: &mut RangeNames,
) -> Vec<Inside> {
    let mut reader = Reader {
        gaps,
        functions,
        ranges,
        host: HostLog::default(),
    };
    // If the trace has been deleted since, the gaps stay without a call and a range.
    if let Ok(summary) = trace.read(&mut reader) {
        (summary.in_flight.ranges.iter()).for_each(|open| reader.add_range(open));
    }
    reader.host.prepare();
    let inside = |(thread, time): &(u32, Range<u64>)| reader.host.inside(*thread, time);
    gaps.iter().map(inside).collect()
}

struct Reader<'a> {
    gaps: &'a [(u32, Range<u64>)],
    functions: &'a BTreeMap<String, usize>,
    ranges: &'a mut RangeNames,
    host: HostLog,
}

impl Reader<'_> {
    /// Whether something that lasted from `start` to `end` overlaps a gap. It makes room for it.
    fn admits(&mut self, start: u64, end: u64) -> bool {
        if self.host.is_full() {
            self.host.make_room();
        }
        (self.gaps.iter()).any(|(_, gap)| start < gap.end && gap.start < end)
    }

    fn add_range(&mut self, range: &model::Range) {
        let end = Some(range.end_ns).filter(|&end| end != 0);
        if self.admits(range.start_ns, end.unwrap_or(u64::MAX)) {
            let name = self.ranges.intern(&range.text);
            self.host.range(range, name, Label::default());
        }
    }
}

impl Visitor for Reader<'_> {
    fn wants(&self) -> Wants {
        Wants::CALLS
    }

    fn call(&mut self, definitions: &Definitions, call: &Call<'_>) {
        if self.admits(call.start_ns, call.end_ns) {
            let name = api_name(definitions, call);
            if let Some(&index) = self.functions.get(name) {
                self.host.learn_function(index, name);
                self.host.call(call, index);
            }
        }
    }

    fn range(&mut self, _: &Definitions, range: &model::Range) {
        self.add_range(range);
    }
}
