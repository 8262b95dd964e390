//! Indexing a ring buffer by a counter that only ever grows, and prefetching the ring's next item.

use std::ops::Deref;

/// A boxed or borrowed slice in which an index past the end wraps round to the start. The length
/// must be a power of two, so that wrapping an index takes only a mask.
#[derive(Clone, Copy)]
pub(crate) struct WrappingSlice<S> {
    items: S,
    mask: usize,
}

impl<T> WrappingSlice<Box<[T]>> {
    pub(crate) fn owning(items: Box<[T]>) -> Self {
        let mask = WrappingSlice::of(&items).mask;
        Self { items, mask }
    }
}

impl<'a, T> WrappingSlice<&'a [T]> {
    pub(crate) fn of(items: &'a [T]) -> Self {
        assert!(items.len().is_power_of_two());
        let mask = items.len() - 1;
        Self { items, mask }
    }
}

impl<T, S: Deref<Target = [T]>> WrappingSlice<S> {
    pub(crate) fn len(&self) -> u64 {
        self.items.len() as u64
    }

    #[inline(always)]
    pub(crate) fn at(&self, index: u64) -> &T {
        // SAFETY: the mask is one less than the slice's length, which never changes, so a masked
        // index is always in bounds.
        unsafe { self.items.get_unchecked(index as usize & self.mask) }
    }
}

/// Asks the processor to fetch, for writing, the cache line that lies `OFFSET` bytes after the
/// start of `item`. The address may be outside `item`, and need not be valid.
///
/// The code that runs in a doorbell uses this on memory that the next packet will need. Its atomic
/// operations wait for all earlier stores to finish, so a single store that misses the cache would
/// cost as much as all the rest of its work.
#[inline(always)]
pub(crate) fn prefetch<const OFFSET: usize>(item: &impl Sized) {
    // SAFETY: a prefetch changes no state and never faults, and processors that lack it ignore it.
    unsafe {
        std::arch::asm!("prefetchw [{} + {}]", in(reg) item, const OFFSET, options(nostack, preserves_flags, readonly));
    }
}
