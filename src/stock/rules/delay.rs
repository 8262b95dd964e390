//! Starting a dispatch late. The time counts from when the GPU reaches the dispatch: counted from
//! its submission, it would pass unseen while the dispatch waited in a deep queue.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use crate::os::PerProcess;
use crate::os::Worker;
use crate::{Barrier, Completion, Gate, Submission, now_ns};

static GATES: PerProcess<Gates> = PerProcess::new();

#[derive(Default)]
struct Gates {
    last_tag: u64,
    /// Those that the GPU has not reached, by the tag of the timing packet ahead of them.
    ahead: HashMap<u64, (Gate, Duration)>,
    /// Those that it waits at, by when they open and by tag.
    reached: BTreeMap<(u64, u64), Gate>,
    /// The thread that opens them.
    opener: Option<&'static Worker>,
}

pub(super) fn hold(packet: &mut Submission, delay: Duration) {
    let gate = Gate::new();
    let mut gates = GATES.lock();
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

/// The GPU has passed a timing packet of [`hold`].
pub(super) fn reached(arrival: &Completion) {
    let mut gates = GATES.lock();
    let Some((gate, delay)) = gates.ahead.remove(&arrival.tag()) else {
        return;
    };
    let opens_ns = arrival.end_ns().unwrap_or_else(now_ns) + delay.as_nanos() as u64;
    if opens_ns <= now_ns() {
        return gate.open();
    }
    let opener = *(gates.opener).get_or_insert_with(|| Box::leak(Box::default()));
    if opener.start(c"aqltap-delay", open_what_is_due).is_err() {
        gate.open();
        return crate::trace::warn("a delay was cut short: no thread can be started");
    }
    gates.reached.insert((opens_ns, arrival.tag()), gate);
    opener.wake();
}

/// Returns the time until the next is due.
fn open_what_is_due() -> Duration {
    let mut gates = GATES.lock();
    while let Some(first) = gates.reached.first_entry() {
        match first.key().0.checked_sub(now_ns()) {
            Some(left) => return Duration::from_nanos(left),
            None => first.remove().open(),
        }
    }
    Duration::MAX
}

/// Ends every delay, and the thread.
pub(super) fn end() {
    let mut gates = GATES.lock();
    // Dropping a gate opens it.
    gates.reached.clear();
    let opener = gates.opener.take();
    drop(gates);
    opener.inspect(|opener| opener.stop());
}
