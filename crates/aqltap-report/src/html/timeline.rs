//! A timeline of bounded size, for any number of dispatches.

/// The most bars in all lanes together. Each takes at most 60 bytes of the page.
const MAX_BARS: usize = 100_000;

/// One kernel, or several in a row.
#[derive(Clone, Copy, Debug)]
pub struct Bar {
    pub start: u64,
    pub end: u64,
    pub count: u64,
    /// The sum of the kernels' times.
    pub kernel_ns: u64,
    /// The time and the name of the longest.
    pub longest: (u64, usize),
}

/// Neighbours merge as long as they span no more than the grain, which doubles when room runs out.
#[derive(Default)]
pub struct Timeline {
    pub lanes: Vec<Vec<Bar>>,
    pub grain_ns: u64,
    bars: usize,
}

impl Bar {
    #[inline]
    fn absorb(&mut self, other: &Self, grain_ns: u64) -> bool {
        let (start, end) = (self.start.min(other.start), self.end.max(other.end));
        let fits = end - start <= grain_ns && grain_ns > 0;
        if fits {
            (self.start, self.end) = (start, end);
            self.count += other.count;
            self.kernel_ns = self.kernel_ns.saturating_add(other.kernel_ns);
            self.longest = self.longest.max(other.longest);
        }
        fits
    }
}

impl Timeline {
    /// There must be far fewer lanes than [`MAX_BARS`].
    #[inline]
    pub fn add(&mut self, lane: usize, start: u64, ns: u64, name: usize) {
        let bar = Bar {
            start,
            end: start.saturating_add(ns),
            count: 1,
            kernel_ns: ns,
            longest: (ns, name),
        };
        let lane = crate::names::entry(&mut self.lanes, lane);
        if !(lane.last_mut()).is_some_and(|last| last.absorb(&bar, self.grain_ns)) {
            lane.push(bar);
            self.bars += 1;
            if self.bars > MAX_BARS {
                self.coarsen();
            }
        }
    }

    #[cold]
    fn coarsen(&mut self) {
        self.sort();
        while self.bars > MAX_BARS * 3 / 4 {
            self.grain_ns = self.grain_ns.saturating_mul(2).max(1000);
            for lane in &mut self.lanes {
                lane.dedup_by(|later, earlier| earlier.absorb(later, self.grain_ns));
                lane.shrink_to_fit();
            }
            self.bars = self.lanes.iter().map(Vec::len).sum();
        }
    }

    /// Puts each lane in the order of its starts.
    pub fn sort(&mut self) {
        (self.lanes.iter_mut()).for_each(|lane| lane.sort_by_key(|bar| bar.start));
    }
}
