//! Who is submitting: the calling thread, and the API call and range that it is in.

use std::cell::Cell;
use std::num::NonZeroU32;

/// Where a packet comes from. Ids of 0 mean none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Origin {
    pub thread: u32,
    pub stream: u32,
    pub correlation: u64,
    pub range: u64,
}

thread_local! {
    // Constant and without `Drop`, so that hooks can use it while the thread or process exits.
    static CURRENT: Cell<Origin> =
        const { Cell::new(Origin { thread: 0, stream: 0, correlation: 0, range: 0 }) };
    static BARE_THREAD: Cell<Option<NonZeroU32>> = const { Cell::new(None) };
}

impl Origin {
    /// The calling thread's.
    #[inline]
    pub(crate) fn current() -> Self {
        let origin = CURRENT.get();
        if origin.thread == 0 {
            origin.identify()
        } else {
            origin
        }
    }

    /// The calling thread's id, if that is known already and is all there is to say.
    #[inline(always)]
    pub(crate) fn bare_thread() -> Option<NonZeroU32> {
        BARE_THREAD.get()
    }

    #[cold]
    fn identify(mut self) -> Self {
        // SAFETY: the call takes no argument and cannot fail. glibc has no wrapper before 2.30.
        self.thread = unsafe { libc::syscall(libc::SYS_gettid) } as u32;
        self.make_current();
        self
    }

    /// Makes this what [`Self::current`] gives on the calling thread.
    #[inline]
    pub(crate) fn make_current(self) {
        CURRENT.set(self);
        BARE_THREAD.set(NonZeroU32::new(self.thread).filter(|_| !self.has_context()));
    }

    /// Whether it says more than the thread.
    #[inline]
    pub(crate) fn has_context(&self) -> bool {
        self.correlation | self.range | u64::from(self.stream) != 0
    }
}
