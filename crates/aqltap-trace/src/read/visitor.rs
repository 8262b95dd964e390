//! How records reach the reader's caller.

use crate::model::{
    Annotation, Barrier, Call, Definitions, Dispatch, InventoryLine, Mark, MemoryCopy, MemoryEvent,
    Range,
};

bitflags::bitflags! {
    /// The kinds of record that a [`Visitor`] wants. The others are not even read from the disk,
    /// except for marks, ranges, annotations and copies, which are always read.
    #[derive(Clone, Copy, Debug)]
    pub struct Wants: u8 {
        /// Dispatches.
        const DISPATCHES = 1;
        /// Barriers.
        const BARRIERS = 1 << 1;
        /// API calls.
        const CALLS = 1 << 2;
        /// Allocations, frees and inventories.
        const MEMORY = 1 << 3;
    }
}

/// Receives one process's finished records, each once.
///
/// Records of one kind come in the order in which they were seen to finish, which is roughly by
/// end time. Kinds, and the API calls of different threads, alternate in runs of about 100 ms; one
/// thread's calls can change places within such a run. A range opens before any record that names
/// it arrives, but may also close before that.
#[allow(unused_variables)]
pub trait Visitor {
    /// What to read.
    fn wants(&self) -> Wants {
        Wants::all()
    }
    /// Called before any record, with all the definitions that the records use.
    fn begin(&mut self, definitions: &Definitions) {}
    /// A dispatch has finished.
    fn dispatch(&mut self, definitions: &Definitions, dispatch: &Dispatch) {}
    /// A barrier has finished.
    fn barrier(&mut self, definitions: &Definitions, barrier: &Barrier) {}
    /// An API call has returned.
    fn call(&mut self, definitions: &Definitions, call: &Call<'_>) {}
    /// A copy has finished.
    fn copy(&mut self, definitions: &Definitions, copy: &MemoryCopy) {}
    /// Memory was allocated or freed, or could not be had. These come in the order of their times.
    fn memory(&mut self, definitions: &Definitions, event: &MemoryEvent) {}
    /// A line of an inventory, which sums up the memory events before it.
    fn inventory(&mut self, definitions: &Definitions, line: &InventoryLine) {}
    /// A mark was made.
    fn mark(&mut self, definitions: &Definitions, mark: &Mark) {}
    /// A tool has annotated a packet, whose own record may come before or after.
    fn annotation(&mut self, definitions: &Definitions, annotation: &Annotation) {}
    /// A range has opened. Its end is 0.
    fn range_opened(&mut self, definitions: &Definitions, range: &Range) {}
    /// A range has closed.
    fn range(&mut self, definitions: &Definitions, range: &Range) {}
    /// Called between chunks. Returning true ends the reading with [`super::ErrorKind::Stopped`].
    fn stop(&self) -> bool {
        false
    }
    /// Called between chunks, with the number of bytes of the file that were passed since the last
    /// call.
    fn progress(&mut self, bytes: u64) {}
}

/// Wants no records.
impl Visitor for () {
    fn wants(&self) -> Wants {
        Wants::empty()
    }
}

/// A visitor that keeps every record, for traces known to be small.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Records {
    /// The dispatches.
    pub dispatches: Vec<Dispatch>,
    /// The barriers.
    pub barriers: Vec<Barrier>,
    /// The calls, each with its arguments beside it.
    pub calls: Vec<(Call<'static>, Vec<u8>)>,
    /// The copies.
    pub copies: Vec<MemoryCopy>,
    /// The allocations, frees and failures.
    pub memory: Vec<MemoryEvent>,
    /// The marks.
    pub marks: Vec<Mark>,
    /// The closed ranges.
    pub ranges: Vec<Range>,
    /// The annotations.
    pub annotations: Vec<Annotation>,
}

impl Visitor for Records {
    fn dispatch(&mut self, _: &Definitions, dispatch: &Dispatch) {
        self.dispatches.push(*dispatch);
    }
    fn barrier(&mut self, _: &Definitions, barrier: &Barrier) {
        self.barriers.push(*barrier);
    }
    fn call(&mut self, _: &Definitions, call: &Call<'_>) {
        self.calls
            .push((Call { args: &[], ..*call }, call.args.to_vec()));
    }
    fn copy(&mut self, _: &Definitions, copy: &MemoryCopy) {
        self.copies.push(*copy);
    }
    fn memory(&mut self, _: &Definitions, event: &MemoryEvent) {
        self.memory.push(event.clone());
    }
    fn mark(&mut self, _: &Definitions, mark: &Mark) {
        self.marks.push(mark.clone());
    }
    fn annotation(&mut self, _: &Definitions, annotation: &Annotation) {
        self.annotations.push(annotation.clone());
    }
    fn range(&mut self, _: &Definitions, range: &Range) {
        self.ranges.push(range.clone());
    }
}
