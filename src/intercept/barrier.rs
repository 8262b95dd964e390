//! Barriers for interceptors to insert.

use aqltap_trace::model::Flags;

use super::Gate;
use crate::aql::{Header, Kind, Scope};
use crate::trace::Label;

/// A barrier-AND packet to insert. No later packet of its queue starts until it is done.
#[derive(Clone, Debug)]
#[must_use = "a barrier does nothing until it is inserted"]
pub struct Barrier {
    pub(super) header: Header,
    pub(super) tag: Option<u64>,
    pub(super) gate: Option<Gate>,
    pub(super) labels: Flags,
}

impl Default for Barrier {
    fn default() -> Self {
        Self::new()
    }
}

impl Barrier {
    /// A barrier that waits for every earlier packet of its queue, and has no fences.
    pub fn new() -> Self {
        Self {
            header: Header::new(Kind::BARRIER_AND).with_barrier(true),
            tag: None,
            gate: None,
            labels: Flags::empty(),
        }
    }

    /// Lets it finish while earlier kernels still run.
    pub fn unordered(mut self) -> Self {
        self.header = self.header.with_barrier(false);
        self
    }

    /// Gives it memory fences.
    pub fn fences(mut self, acquire: Scope, release: Scope) -> Self {
        self.header = self.header.with_fences(acquire, release);
        self
    }

    /// Makes it a timing packet: [`on_completion`](crate::Interceptor::on_completion) gets the
    /// time at which the GPU passed it, with `tag`.
    pub fn timed(mut self, tag: u64) -> Self {
        self.tag = Some(tag);
        self
    }

    /// Makes it wait until `gate` is open, and so hold the queue.
    pub fn until(mut self, gate: &Gate) -> Self {
        self.gate = Some(gate.clone());
        self
    }

    /// Marks it in the trace.
    pub fn label(mut self, label: Label) -> Self {
        self.labels |= label.flag();
        self
    }
}
