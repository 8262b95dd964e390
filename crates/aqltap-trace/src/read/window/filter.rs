//! Passes on to a visitor only what lies in a window, and makes the summary describe that.

use super::{Window, overlaps};
use crate::model::{
    Annotation, Barrier, Call, Definitions, Dispatch, Ending, InventoryLine, Losses, Mark,
    MemoryCopy, MemoryEvent, Packet, Range, Summary,
};
use crate::read::{Visitor, Wants};

/// What has gone through the filters of one follower.
#[derive(Debug, Default)]
pub struct Passed {
    has_begun: bool,
    /// How many dispatches, if the visitor wanted them.
    dispatches: Option<u64>,
}

pub struct Filter<'a, V: ?Sized> {
    pub window: &'a Window,
    pub passed: &'a mut Passed,
    pub visitor: &'a mut V,
}

impl<V: Visitor + ?Sized> Filter<'_, V> {
    fn has(&self, span: (u64, u64)) -> bool {
        overlaps(&self.window.span, span)
    }

    fn has_time(&self, ns: u64) -> bool {
        self.window.span.contains(&ns)
    }
}

impl<V: Visitor + ?Sized> Visitor for Filter<'_, V> {
    fn wants(&self) -> Wants {
        self.visitor.wants()
    }

    fn begin(&mut self, definitions: &Definitions) {
        self.visitor.begin(definitions);
        if self.wants().contains(Wants::DISPATCHES) {
            self.passed.dispatches.get_or_insert(0);
        }
        if !std::mem::replace(&mut self.passed.has_begun, true) {
            self.window.opening.tell(definitions, self.visitor);
        }
    }

    fn dispatch(&mut self, definitions: &Definitions, dispatch: &Dispatch) {
        if self.has(Packet::Dispatch(*dispatch).span()) {
            *self.passed.dispatches.get_or_insert(0) += 1;
            self.visitor.dispatch(definitions, dispatch);
        }
    }

    fn barrier(&mut self, definitions: &Definitions, barrier: &Barrier) {
        if self.has(Packet::Barrier(*barrier).span()) {
            self.visitor.barrier(definitions, barrier);
        }
    }

    fn call(&mut self, definitions: &Definitions, call: &Call<'_>) {
        if self.has((call.start_ns, call.end_ns)) {
            self.visitor.call(definitions, call);
        }
    }

    fn copy(&mut self, definitions: &Definitions, copy: &MemoryCopy) {
        if self.has(copy.span()) {
            self.visitor.copy(definitions, copy);
        }
    }

    fn memory(&mut self, definitions: &Definitions, event: &MemoryEvent) {
        if self.has_time(event.at_ns()) {
            self.visitor.memory(definitions, event);
        }
    }

    fn inventory(&mut self, definitions: &Definitions, line: &InventoryLine) {
        if self.has_time(line.changed_ns) {
            let mut line = line.clone();
            if !self.has_time(line.peak_ns) {
                line.peak = 0;
            }
            self.visitor.inventory(definitions, &line);
        }
    }

    fn mark(&mut self, definitions: &Definitions, mark: &Mark) {
        if self.has_time(mark.at_ns) {
            self.visitor.mark(definitions, mark);
        }
    }

    fn annotation(&mut self, definitions: &Definitions, annotation: &Annotation) {
        if self.has_time(annotation.at_ns) {
            self.visitor.annotation(definitions, annotation);
        }
    }

    fn range_opened(&mut self, definitions: &Definitions, range: &Range) {
        if self.has_time(range.start_ns) {
            self.visitor.range_opened(definitions, range);
        }
    }

    fn range(&mut self, definitions: &Definitions, range: &Range) {
        if self.has((range.start_ns, range.end_ns)) {
            self.visitor.range(definitions, range);
        }
    }

    fn stop(&self) -> bool {
        self.visitor.stop()
    }

    fn progress(&mut self, bytes: u64) {
        self.visitor.progress(bytes);
    }
}

impl Window {
    /// Takes out of the definitions what happened at other times.
    pub fn narrow_definitions(&self, definitions: &mut Definitions) {
        (definitions.faults).retain(|fault| self.span.contains(&fault.at_ns));
        (definitions.code_loads).retain(|it| overlaps(&self.span, (it.start_ns, it.end_ns)));
    }

    /// Makes the summary of a reading describe the window.
    pub fn narrow(&self, passed: &Passed, summary: &mut Summary) {
        let (to, in_flight) = (*self.span.end(), &mut summary.in_flight);
        let ledger = &mut summary.ledger;
        for later in in_flight.packets.extract_if(.., |it| it.submit_ns() > to) {
            let is_dispatch = matches!(later, Packet::Dispatch(_));
            ledger.in_flight = ledger.in_flight.saturating_sub(is_dispatch.into());
            let depth = in_flight.depths.entry(later.place().0).or_default();
            *depth = depth.saturating_sub(1);
        }
        in_flight.depths.retain(|_, depth| *depth > 0);
        in_flight.copies.retain(|copy| copy.submit_ns <= to);
        in_flight.ranges.retain(|range| range.start_ns <= to);

        ledger.recorded = passed.dispatches.unwrap_or(self.dispatches);
        (ledger.lost, ledger.overwritten) = (ledger.really_lost(), 0);
        let parts = [ledger.filtered, ledger.in_flight, ledger.lost];
        ledger.seen = parts.into_iter().fold(ledger.recorded, u64::saturating_add);
        summary.overwritten = Losses::default();
        let kept_from_ns = summary.kept_from_ns.filter(|ns| ns > self.span.start());
        summary.kept_from_ns = kept_from_ns.or(self.kept_from_ns);
        if to < summary.as_of_ns {
            (summary.ending, summary.as_of_ns) = (Ending::Snapshot, to);
        }
        summary.memory.clear();
        summary.window = Some(self.span.clone());
    }
}
