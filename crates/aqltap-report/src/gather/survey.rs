//! Reads what must be known of a process before its dispatches: its waits at barriers, and what
//! marker ranges it has. The dispatches and calls, which are most of a trace, are skipped.

use aqltap_trace::model::{Barrier, Definitions, Range};
use aqltap_trace::read::{Trace, Visitor, Wants};

use super::families::Families;
use super::idle::Waits;
use super::steps::MarkCounter;

pub struct Survey<'a> {
    pub waits: Waits,
    pub marks: MarkCounter,
    pub has_started_ranges: bool,
    families: &'a mut Families,
}

impl<'a> Survey<'a> {
    /// `process` is the index of the trace's process in the report.
    pub fn read(trace: &Trace, process: usize, families: &'a mut Families) -> Self {
        let mut survey = Self {
            waits: Waits::new(process),
            marks: MarkCounter::default(),
            has_started_ranges: false,
            families,
        };
        // An error is ignored here, because the caller reads the same trace again and reports the
        // error then.
        let _ = trace.read(&mut survey);
        survey.waits.sort();
        survey
    }
}

impl Visitor for Survey<'_> {
    fn wants(&self) -> Wants {
        Wants::BARRIERS
    }

    fn barrier(&mut self, definitions: &Definitions, barrier: &Barrier) {
        self.waits.barrier(definitions, barrier);
    }

    fn range_opened(&mut self, _: &Definitions, range: &Range) {
        self.has_started_ranges |= range.detached;
    }

    fn range(&mut self, _: &Definitions, range: &Range) {
        self.marks.add(range, self.families.label(&range.text));
    }
}
