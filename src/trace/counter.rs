//! Counters, which live in the trace's live segment.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::recorder;
use crate::link::{self, Ask};
use crate::os::per_process;

/// A named number that the trace keeps and its summary shows. It starts at 0. In a forked child,
/// its parent's counters do nothing.
// Every access to a counter is relaxed, because no other data is published through it.
#[derive(Clone, Copy, Debug)]
pub struct Counter {
    value: Option<&'static AtomicU64>,
    /// The generation of the process whose live segment holds the value.
    generation: u32,
}

impl Counter {
    /// The counter with this name. It belongs to the agent whose logical node number is `node`, or
    /// with `None` to the whole process.
    pub(crate) fn of_node(name: &str, node: Option<u32>) -> Self {
        let hosts = link::ask(Ask::Counter(name.into(), node.unwrap_or(u32::MAX)));
        // SAFETY: the host has answered with the address of a counter, which is never freed.
        let hosts = (hosts.filter(|&it| it != 0)).map(|it| unsafe { link::follow(it as usize) });
        Self {
            value: hosts.or_else(|| recorder().map(|recorder| recorder.counter(name, node))),
            generation: per_process::generation(),
        }
    }

    pub(crate) fn own_value(self) -> Option<&'static AtomicU64> {
        (self.value).filter(|_| per_process::is_current(self.generation))
    }

    /// Adds to it.
    pub fn add(self, amount: u64) {
        if let Some(value) = self.own_value() {
            value.fetch_add(amount, Relaxed);
        }
    }

    /// Makes it at least `least`.
    pub fn raise_to(self, least: u64) {
        if let Some(value) = self.own_value() {
            value.fetch_max(least, Relaxed);
        }
    }
}
