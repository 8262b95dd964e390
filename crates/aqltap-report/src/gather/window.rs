//! Confines a set of traces to a span of time, so that every reading sees only that.

use std::ops::RangeInclusive;

use aqltap_trace::read::{Placement, TraceSet};

use super::machines::Clocks;

/// The time that some traces cover, on the clock that the exports have.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    /// When the first trace began.
    pub start_ns: u64,
    /// The time of the newest record.
    pub newest_ns: u64,
    /// When that clock stood at 0, in nanoseconds since 1970.
    pub zero_unix_ns: u64,
}

/// Confines the traces to the window that `choose` returns, and leaves out the processes that did not
/// live then. One stays if none did. Returns how many dispatches the window holds.
pub fn narrow<E>(
    set: &mut TraceSet,
    choose: impl FnOnce(Extent) -> Result<RangeInclusive<u64>, E>,
) -> Result<u64, E> {
    let traces = std::mem::take(&mut set.traces);
    let (clocks, mut indices) = (Clocks::new(&traces), Vec::new());
    for trace in &traces {
        match trace.index() {
            Ok(index) => indices.push((index, clocks.shift(trace.process()))),
            Err(error) => set.unreadable.push(error),
        }
    }
    let newest = (indices.iter()).map(|(index, shift)| index.newest_ns().saturating_add(*shift));
    let first_start_ns = clocks.first_start_ns();
    let span = choose(Extent {
        start_ns: first_start_ns,
        newest_ns: newest.fold(first_start_ns, u64::max),
        zero_unix_ns: clocks.zero_unix_ns,
    })?;
    let (mut dispatches, mut spare) = (0, None);
    for (index, shift_ns) in indices {
        let own = |&ns: &u64| {
            if ns == u64::MAX {
                ns
            } else {
                ns.saturating_sub(shift_ns)
            }
        };
        match index.window(own(span.start())..=own(span.end())) {
            Ok(mut narrowed) => {
                narrowed.trace.placement = Some(Placement {
                    shift_ns,
                    first_start_ns,
                });
                dispatches += narrowed.dispatches;
                match narrowed.has_lived || narrowed.dispatches > 0 {
                    true => set.traces.push(narrowed.trace),
                    false => spare = Some(narrowed.trace),
                }
            }
            Err(error) => set.unreadable.push(error),
        }
    }
    set.traces.extend(spare.filter(|_| set.traces.is_empty()));
    Ok(dispatches)
}
