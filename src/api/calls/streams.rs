//! Small numbers for HIP's streams: 0 for the default stream, and then from 1 in order of first use.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::os::HandleMap;

/// `hipStreamLegacy`.
const LEGACY: u64 = 1;
/// `hipStreamPerThread`.
const PER_THREAD: u64 = 2;

/// Relaxed throughout: the numbers guard no data.
static IDS: HandleMap<AtomicU32, 256> = HandleMap::new();
static NEXT: AtomicU32 = AtomicU32::new(1);

thread_local! {
    static OWN: Cell<u32> = const { Cell::new(0) };
}

/// The number of the stream that `handle` names. In HIP's `_spt` functions, null is `per_thread`.
#[inline]
pub(super) fn id(handle: u64, per_thread: bool) -> u32 {
    match handle {
        0 if !per_thread => 0,
        LEGACY => 0,
        0 | PER_THREAD => {
            if OWN.get() == 0 {
                OWN.set(NEXT.fetch_add(1, Relaxed));
            }
            OWN.get()
        }
        _ => {
            let id = IDS.entry(handle);
            if id.load(Relaxed) == 0 {
                // A thread that loses the race takes the winner's number.
                _ = id.compare_exchange(0, NEXT.fetch_add(1, Relaxed), Relaxed, Relaxed);
            }
            id.load(Relaxed)
        }
    }
}

/// The stream is being destroyed, and the next at its address is another.
pub(super) fn forget(handle: u64) {
    IDS.get(handle).inspect(|id| id.store(0, Relaxed));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_names_one_stream() {
        assert_eq!((id(0, false), id(LEGACY, true)), (0, 0));
        let (first, own) = (id(0x1000, false), id(0, true));
        assert_eq!((id(0x1000, true), id(PER_THREAD, false)), (first, own));
        forget(0x1000);
        let others = std::thread::spawn(|| id(PER_THREAD, false)).join().unwrap();
        let all = std::collections::BTreeSet::from([0, first, own, others, id(0x1000, false)]);
        assert_eq!(all.len(), 5);
    }
}
