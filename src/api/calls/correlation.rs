//! Gives each call an id that no other call of the process has.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// How many ids a thread takes at once, if they need not follow the order of all threads' calls.
/// Taking them is an atomic addition, which costs as much as the rest of following a call's stream.
const BLOCK: u64 = 256;

/// The lowest id that no thread has taken. Relaxed, and it pairs with nothing: an id publishes no data.
static UNTAKEN: AtomicU64 = AtomicU64::new(1);

thread_local! {
    /// The start and the end of the ids that this thread has taken and not used.
    static UNUSED: Cell<(u64, u64)> = const { Cell::new((0, 0)) };
}

/// The id of a call that the calling thread begins. A thread's ids always rise. If `in_order` always
/// holds, so do those of the whole process, without gaps.
#[inline]
pub(super) fn next(in_order: impl FnOnce() -> bool) -> u64 {
    let (mut id, mut end) = UNUSED.get();
    if id == end {
        let count = if in_order() { 1 } else { BLOCK };
        id = UNTAKEN.fetch_add(count, Relaxed);
        end = id + count;
    }
    UNUSED.set((id + 1, end));
    id
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on_another_thread(count: u64, in_order: bool) -> Vec<u64> {
        let take = move || Vec::from_iter((0..count).map(|_| next(|| in_order)));
        std::thread::spawn(take).join().unwrap()
    }

    #[test]
    fn threads_share_no_id_and_keep_one_order_if_asked() {
        let (first, other) = (next(|| true), on_another_thread(2, true));
        assert_eq!(
            [other[0], other[1], next(|| true)],
            [1, 2, 3].map(|n| first + n)
        );

        let mut ids = vec![next(|| false)];
        ids.extend(on_another_thread(BLOCK + 1, false));
        ids.extend((0..BLOCK + 1).map(|_| next(|| false)));
        assert_eq!(ids.len(), std::collections::BTreeSet::from_iter(&ids).len());
    }
}
