//! The streams of API calls. Each thread keeps to one, so threads seldom share a cache line, and
//! nothing has to be freed when a thread ends.

use super::pool::{Outlet, Pool};
use crate::format::event::CallRow;
use crate::format::record::put;
use crate::format::{PerStream, stream};
use crate::model::Call;
use std::cell::{Cell, UnsafeCell};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

const LANES: usize = stream::CALLS.end - stream::CALLS.start;
/// How long to wait for a lane whose holder is probably running.
const SPINS: usize = 100;

thread_local! {
    /// The thread's lane, if it has had one. It has no destructor, so it works in exit handlers.
    static LANE: Cell<usize> = const { Cell::new(usize::MAX) };
}

#[repr(align(128))]
struct Lane {
    busy: AtomicBool,
    writer: UnsafeCell<(Outlet, CallRow)>,
}

// SAFETY: `writer` is only reached through `try_with`, by the one thread that set `busy`.
unsafe impl Sync for Lane {}

impl Lane {
    #[inline(always)]
    fn try_with(&self, work: impl FnOnce(&mut Outlet, &mut CallRow)) -> bool {
        // Acquire: pairs with the Release below, of the lane's previous holder.
        if self.busy.swap(true, Acquire) {
            return false;
        }
        // SAFETY: this thread set `busy`.
        let (outlet, row) = unsafe { &mut *self.writer.get() };
        work(outlet, row);
        self.busy.store(false, Release);
        true
    }

    fn wait_briefly(&self) {
        // Relaxed: only a hint; `try_with` decides.
        (0..SPINS)
            .take_while(|_| self.busy.load(Relaxed))
            .for_each(|_| std::hint::spin_loop());
    }
}

pub struct Lanes {
    lanes: Box<[Lane]>,
    next: AtomicUsize,
}

impl Lanes {
    pub fn new(pool: &'static Pool) -> Self {
        let lane = |stream| Lane {
            busy: AtomicBool::new(false),
            writer: UnsafeCell::new((Outlet::new(pool, stream), CallRow::default())),
        };
        Self {
            lanes: stream::CALLS.map(lane).collect(),
            next: AtomicUsize::new(0),
        }
    }

    #[inline]
    pub fn record(&self, call: &Call<'_>) {
        let mut lane = self.lanes.get(LANE.get());
        let mut tries = 0;
        while !lane.is_some_and(|lane| lane.try_with(|outlet, row| put(outlet, row, call))) {
            lane = Some(self.choose(lane, tries));
            tries += 1;
        }
    }

    /// The lane to try next: the thread's own once more, and then each of the others.
    #[cold]
    fn choose<'a>(&'a self, last: Option<&'a Lane>, tries: usize) -> &'a Lane {
        if let (Some(lane), 0) = (last, tries) {
            lane.wait_briefly();
            return lane;
        }
        if tries > LANES {
            std::thread::yield_now();
        }
        // Relaxed: the count only spreads the threads.
        LANE.set(self.next.fetch_add(1, Relaxed) % LANES);
        &self.lanes[LANE.get()]
    }

    /// Seals each lane and notes its count. False if some lane was busy throughout, and so was left.
    pub fn seal(&self, counts: &mut PerStream) -> bool {
        let mut all = true;
        for (lane, count) in self.lanes.iter().zip(&mut counts[stream::CALLS]) {
            all &= (0..SPINS).any(|_| {
                lane.wait_briefly();
                lane.try_with(|outlet, _| *count = outlet.seal())
            });
        }
        all
    }
}
