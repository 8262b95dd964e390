//! Keeps a random sample of the steady steps, to tell what a kernel does in a usual one. A mean
//! would not do, since the slow steps are part of it.

use crate::gather::totals::Sum;

/// How many steps are kept.
const KEPT: u64 = 31;

/// The calls of each kernel that ran in one step, sorted by the index of the kernel's name.
pub type Calls = Vec<(usize, Sum)>;

#[derive(Default)]
pub struct UsualSteps {
    seen: u64,
    kept: Vec<Calls>,
}

impl UsualSteps {
    /// Offers the next step. `calls` is called only if the step is kept.
    #[inline]
    pub fn offer(&mut self, calls: impl FnOnce() -> Calls) {
        self.seen += 1;
        if self.seen <= KEPT {
            return self.kept.push(calls());
        }
        // A hash stands in for a random number, so that a trace always gives the same report.
        let mixed = self.seen.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let random = (mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93);
        let place = ((u128::from(random) * u128::from(self.seen)) >> 64) as u64;
        if place < KEPT {
            self.kept[place as usize] = calls();
        }
    }

    /// The median number of a kernel's calls in a step, and the median of their time.
    pub fn of(&self, kernel: usize) -> Sum {
        let find = |calls: &Calls| {
            let place = calls.binary_search_by_key(&kernel, |&(index, _)| index);
            place.map_or(Sum::default(), |place| calls[place].1)
        };
        Sum {
            count: self.median(|calls| find(calls).count),
            ns: self.median(|calls| find(calls).ns),
        }
    }

    /// The median time of all of a step's kernels.
    pub fn kernel_ns(&self) -> u64 {
        self.median(|calls| (calls.iter().map(|(_, sum)| sum.ns)).fold(0, u64::saturating_add))
    }

    fn median(&self, figure: impl Fn(&Calls) -> u64) -> u64 {
        let mut all = Vec::from_iter(self.kept.iter().map(figure));
        all.sort_unstable();
        all.get(all.len().saturating_sub(1) / 2).map_or(0, |&n| n)
    }
}
