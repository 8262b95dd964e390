//! Who is submitting: the calling thread, and the API call and range that it is in.

use std::cell::Cell;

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
    }

    /// Whether it says more than the thread.
    #[inline]
    pub(crate) fn has_context(&self) -> bool {
        self.correlation | self.range | u64::from(self.stream) != 0
    }
}
