//! Who is submitting: the calling thread, and the API call and range that it is in.

use std::cell::Cell;
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use aqltap_trace::model::Hip;

use crate::os::{linker, per_process, thread_id};

/// Where a packet or a copy comes from. An id of 0 means that there is no such thing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Origin {
    pub thread: u32,
    pub stream: u32,
    pub correlation: u64,
    pub range: u64,
    pub stack: u32,
}

/// Whether call stacks are recorded. Accesses are relaxed: it is set while the tool is built, and so
/// before any hook is installed.
static HAS_STACKS: AtomicBool = AtomicBool::new(false);

/// Whether HIP's launches are given their streams. Relaxed: it is set by HIP's first call, and read
/// by the calls that make queues.
static HAS_STREAMS: AtomicBool = AtomicBool::new(false);

thread_local! {
    // The calling thread's origin. It has a constant start and no destructor, so that hooks can
    // still use it while the thread or the process is exiting.
    static CURRENT: Cell<Origin> =
        const { Cell::new(Origin { thread: 0, stream: 0, correlation: 0, range: 0, stack: 0 }) };
    // What `Origin::bare_thread` returns. It is kept ready so that reserving a packet is quick.
    static BARE_THREAD: Cell<Option<NonZeroU32>> = const { Cell::new(None) };
    // The generation of the process in which the two values above were set. The thread that forks
    // keeps them in the child, where they are wrong.
    static SET_IN: Cell<u32> = const { Cell::new(0) };
}

impl Origin {
    /// Has call stacks recorded. This must come while the tool is being built.
    pub(crate) fn record_stacks() {
        HAS_STACKS.store(true, Relaxed);
        BARE_THREAD.set(None);
    }

    /// Notes that HIP's launches are given their streams.
    pub(crate) fn record_streams() {
        HAS_STREAMS.store(true, Relaxed);
    }

    #[inline]
    pub(crate) fn has_streams() -> bool {
        HAS_STREAMS.load(Relaxed)
    }

    /// Whether the process has HIP, and whether origins have its streams.
    pub(crate) fn of_hip() -> Hip {
        match Self::has_streams() {
            true => Hip::Followed,
            false => linker::loaded_library("libamdhip64").map_or(Hip::Absent, |_| Hip::Unseen),
        }
    }

    #[inline]
    pub(crate) fn has_stacks() -> bool {
        HAS_STACKS.load(Relaxed)
    }

    /// The origin of whatever the calling thread submits now.
    #[inline]
    pub(crate) fn current() -> Self {
        let origin = CURRENT.get();
        if origin.thread != 0 && per_process::is_current(SET_IN.get()) {
            origin
        } else {
            Self::first()
        }
    }

    /// The calling thread's id, if we know it already and there is no more to say of its packets.
    #[inline(always)]
    pub(crate) fn bare_thread() -> Option<NonZeroU32> {
        (BARE_THREAD.get()).filter(|_| per_process::is_current(SET_IN.get()))
    }

    /// Gives the calling thread its first origin in this process, which has only the thread's id.
    #[cold]
    fn first() -> Self {
        let origin = Self {
            thread: thread_id(),
            ..Self::default()
        };
        origin.make_current();
        origin
    }

    /// Makes this the origin of whatever the calling thread submits from now on.
    #[inline]
    pub(crate) fn make_current(self) {
        CURRENT.set(self);
        SET_IN.set(per_process::generation());
        let is_bare = !self.has_context() && !Self::has_stacks();
        BARE_THREAD.set(NonZeroU32::new(self.thread).filter(|_| is_bare));
    }

    /// Whether the origin names a stream, an API call, a range or a stack, and not just a thread.
    #[inline]
    pub(crate) fn has_context(&self) -> bool {
        self.correlation | self.range | u64::from(self.stream | self.stack) != 0
    }
}
