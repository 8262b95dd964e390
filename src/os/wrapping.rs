//! A ring's items, reached by an index that only ever grows.

use std::ops::Deref;

/// A boxed or borrowed slice whose length is a power of two.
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
        // SAFETY: both constructors take a slice that cannot change its length, and set the mask
        // to one less.
        unsafe { self.items.get_unchecked(index as usize & self.mask) }
    }
}

/// Fetches the cache line `OFFSET` bytes past `item`, ready for writing. That may lie past its end.
///
/// A doorbell's atomic operations wait for all earlier stores, so one store that misses the cache
/// costs as much as all the rest.
#[inline(always)]
pub(crate) fn prefetch<const OFFSET: usize>(item: &impl Sized) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch changes no state and never faults, and processors that lack it ignore it.
    unsafe {
        std::arch::asm!("prefetchw [{} + {}]", in(reg) item, const OFFSET, options(nostack, preserves_flags, readonly));
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = item;
}
