//! Starting a dispatch late. The time counts from when the GPU reaches the dispatch: counted from
//! its submission, it would pass unseen while the dispatch waited in a deep queue.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Duration;
use std::{process, thread};

use crate::sync::Unpoison;
use crate::{Barrier, Completion, Gate, Submission, now_ns};

#[derive(Default)]
pub(super) struct Delays(Arc<Shared>);

#[derive(Default)]
struct Shared {
    gates: Mutex<Gates>,
    changed: Condvar,
}

#[derive(Default)]
struct Gates {
    last_tag: u64,
    /// Those that the GPU has not reached, by the tag of the timing packet ahead of them.
    ahead: HashMap<u64, (Gate, Duration)>,
    /// Those that it waits at, by when they open and by tag.
    reached: BTreeMap<(u64, u64), Gate>,
    /// The process in which a thread is opening them. A forked child has no such thread.
    served_in: Option<u32>,
}

impl Delays {
    pub(super) fn hold(&self, packet: &mut Submission, delay: Duration) {
        let gate = Gate::new();
        let mut gates = self.0.lock();
        gates.last_tag += 1;
        let tag = gates.last_tag;
        gates.ahead.insert(tag, (gate.clone(), delay));
        drop(gates);

        let arrival = Barrier::new().timed(tag);
        let ordered = packet.packet().header().barrier();
        packet.insert_before(if ordered {
            arrival
        } else {
            arrival.unordered()
        });
        packet.hold(&gate);
    }

    /// Ends every delay, and with that the thread.
    pub(super) fn end(&self) {
        // Dropping a gate opens it.
        self.0.lock().reached.clear();
        self.0.changed.notify_one();
    }

    /// The GPU has passed a timing packet of [`Self::hold`].
    pub(super) fn reached(&self, arrival: &Completion) {
        let mut gates = self.0.lock();
        let Some((gate, delay)) = gates.ahead.remove(&arrival.tag()) else {
            return;
        };
        let opens_ns = arrival.end_ns().unwrap_or_else(now_ns) + delay.as_nanos() as u64;
        if opens_ns <= now_ns() {
            return gate.open();
        }
        gates.reached.insert((opens_ns, arrival.tag()), gate);
        if gates.served_in.replace(process::id()) == Some(process::id()) {
            return self.0.changed.notify_one();
        }
        // It inherits this thread's mask, and so takes none of the application's signals.
        let shared = self.0.clone();
        if thread::Builder::new()
            .name("aqltap-delay".into())
            .spawn(move || shared.serve())
            .is_err()
        {
            gates.reached.clear();
            gates.served_in = None;
            crate::trace::warn("a delay was cut short: no thread can be started");
        }
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Gates> {
        self.gates.lock().unpoison()
    }

    /// Opens each gate at its time, until none is left.
    fn serve(&self) {
        let mut gates = self.lock();
        while let Some(first) = gates.reached.first_entry() {
            let left = Duration::from_nanos(first.key().0.saturating_sub(now_ns()));
            if left.is_zero() {
                first.remove().open();
            } else {
                gates = self.changed.wait_timeout(gates, left).unpoison().0;
            }
        }
        gates.served_in = None;
    }
}
