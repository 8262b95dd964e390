//! The `--delay` rule, which makes a dispatch start late.
//!
//! The delay counts from when the GPU reaches the dispatch. If it counted from the submission, it
//! could pass with no effect while the dispatch waited in a deep queue. So we put two things in
//! front of the dispatch: a timing packet, which tells us when the GPU has got there, and a gate,
//! which a thread of ours opens once the delay has passed.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use crate::hooks::session::or_pass_through;
use crate::os::PerProcess;
use crate::os::Worker;
use crate::{Barrier, Completion, Gate, Submission, now_ns};

static DELAYS: PerProcess<Delays> = PerProcess::new();

/// The gates of all the delayed dispatches that have not been let go yet.
#[derive(Default)]
struct Delays {
    /// The tag of the newest timing packet. Each delayed dispatch gets the next number.
    last_tag: u64,
    /// The gates that the GPU has not reached yet, each with the length of its delay. The key is
    /// the tag of the timing packet in front of the gate.
    not_reached: HashMap<u64, (Gate, Duration)>,
    /// The gates at which the GPU is waiting. The key is the time at which to open the gate, and
    /// then the tag, which keeps equal times apart.
    reached: BTreeMap<(u64, u64), Gate>,
    /// The thread that opens each gate when its delay has passed. It starts when it is first
    /// needed.
    opener: Option<&'static Worker>,
}

/// Makes the packet start no sooner than `delay` after the GPU reaches it.
pub(super) fn hold(packet: &mut Submission, delay: Duration) {
    let gate = Gate::new();
    let mut delays = DELAYS.lock();
    delays.last_tag += 1;
    let tag = delays.last_tag;
    delays.not_reached.insert(tag, (gate.clone(), delay));
    drop(delays);

    let arrival = Barrier::new().timed(tag);
    let ordered = packet.packet().header().barrier();
    packet.insert_before(if ordered {
        arrival
    } else {
        arrival.unordered()
    });
    packet.hold(&gate);
}

/// Starts the delay of a dispatch, now that the GPU has passed the timing packet which [`hold`] put
/// in front of it.
pub(super) fn reached(arrival: &Completion) {
    let mut delays = DELAYS.lock();
    let Some((gate, delay)) = delays.not_reached.remove(&arrival.tag()) else {
        return;
    };
    let reached_ns = (arrival.on_host_clock()).map_or_else(now_ns, |times| times.end);
    let opens_ns = reached_ns + delay.as_nanos() as u64;
    if opens_ns <= now_ns() {
        return gate.open();
    }
    let opener = *(delays.opener).get_or_insert_with(|| Box::leak(Box::default()));
    let round = || or_pass_through("ending a delay", open_what_is_due).unwrap_or(Duration::MAX);
    if opener.start(c"aqltap-delay", round).is_err() {
        gate.open();
        return crate::trace::warn("a delay was cut short: no thread can be started");
    }
    delays.reached.insert((opens_ns, arrival.tag()), gate);
    opener.wake();
}

/// Opens each gate whose delay has passed, and returns the time until the next one is due.
fn open_what_is_due() -> Duration {
    let mut delays = DELAYS.lock();
    while let Some(first) = delays.reached.first_entry() {
        match first.key().0.checked_sub(now_ns()) {
            Some(left) => return Duration::from_nanos(left),
            None => first.remove().open(),
        }
    }
    Duration::MAX
}

/// Cuts short the delays that are running, and ends the thread that opens their gates.
pub(super) fn end() {
    let mut delays = DELAYS.lock();
    // Clearing the map lets the delayed dispatches go, because a gate opens when it is dropped.
    delays.reached.clear();
    let opener = delays.opener.take();
    drop(delays);
    if let Some(opener) = opener {
        opener.stop();
    }
}
