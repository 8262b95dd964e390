//! The heaps from which glibc's `malloc` serves threads other than the main one.
//!
//! Each lies at a multiple of 64 MiB, and begins with a header that says how much of it is in use.
//! An arena's first heap holds the arena itself, and is never unmapped. Only those are known here.

use std::ops::Range;
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const HEAP: usize = 64 << 20;
const PAGE: usize = 4096;

/// The words that begin a heap: its arena, the heap before it, its size, and its greatest size.
pub(super) type Header = [usize; 4];
const SIZE_WORD: usize = 2;

/// Blocks that have been looked at: each one's address, plus one of the answers below.
/// Relaxed throughout: a heap's header was written before anything was allocated from it.
static BLOCKS: [AtomicUsize; 256] = [const { AtomicUsize::new(0) }; 256];
const FIRST_HEAP: usize = 1;
const OTHER: usize = 2;

/// The start of the block that holds `address`, and its entry.
#[inline]
fn block(address: usize) -> (usize, &'static AtomicUsize) {
    let number = address / HEAP;
    (number * HEAP, &BLOCKS[number % BLOCKS.len()])
}

/// The part in use of the known heap whose block holds `address`.
#[inline]
pub(super) fn heap_at(address: usize) -> Option<Range<usize>> {
    let (start, entry) = block(address);
    if entry.load(Relaxed) != start + FIRST_HEAP {
        return None;
    }
    let size = ptr::with_exposed_provenance::<AtomicUsize>(start).wrapping_add(SIZE_WORD);
    // SAFETY: the header is mapped for ever, and glibc stores this aligned word whole.
    Some(start..start + unsafe { &*size }.load(Relaxed))
}

/// Finds out, once, whether the block that holds `address` is such a heap. `read` must be safe at
/// any address: the block's start may belong to anything, and go at any time.
pub(super) fn learn(address: usize, read: impl FnOnce(usize) -> Option<Header>) {
    let (start, entry) = block(address);
    if ![start + FIRST_HEAP, start + OTHER].contains(&entry.load(Relaxed)) {
        let is_heap = read(start).is_some_and(|header| is_first_heap(start, header));
        entry.store(start + if is_heap { FIRST_HEAP } else { OTHER }, Relaxed);
    }
}

fn is_first_heap(start: usize, [arena, previous, size, greatest]: Header) -> bool {
    (size_of::<Header>()..=128).contains(&arena.wrapping_sub(start))
        && previous == 0
        && (PAGE..=greatest).contains(&size)
        && greatest <= HEAP
        && (size | greatest).is_multiple_of(PAGE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_heap_that_holds_its_own_arena_is_taken_for_one() {
        let start = 5 * HEAP;
        assert!(is_first_heap(start, [start + 48, 0, PAGE, 2 * PAGE]));
        for header in [
            [0; 4],
            [start, 0, PAGE, PAGE],
            [HEAP + 48, HEAP, PAGE, PAGE],
            [start + 48, HEAP, PAGE, PAGE],
            [start + 48, 0, 2 * PAGE, PAGE],
            [start + 48, 0, PAGE + 8, 2 * PAGE],
            [start + 48, 0, PAGE, 2 * HEAP],
        ] {
            assert!(!is_first_heap(start, header), "{header:x?}");
        }
    }
}
