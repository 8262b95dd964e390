//! Finds the kernels that were launched inside *started* marker ranges.
//!
//! Such a range belongs to no thread, so no dispatch's record names it. It holds whatever the
//! process launched while it was open.

use aqltap_trace::model::Range;
use rustc_hash::FxHashMap;

use super::families::Label;
use super::host::Span;
use super::names::entry;
use super::totals::Sum;

/// The most launches that wait for the records of the ranges of their time.
const MAX_LAUNCHES: usize = 1 << 17;
/// The most ranges that wait for the records of their kernels, which may take long to finish.
const MAX_RANGES: usize = 1 << 17;

#[derive(Default)]
pub struct StartedRanges {
    /// Whether the process that is being read has any started range.
    wanted: bool,
    /// When each kernel was launched, and how long it ran.
    launches: Vec<(u64, u64)>,
    open: FxHashMap<u64, Span>,
    closed: Vec<Span>,
    /// The kernels inside the ranges of each text, by the text's index.
    pub by_name: Vec<Sum>,
    /// The same for each label, and for each whole family.
    pub by_label: Vec<Sum>,
}

impl StartedRanges {
    /// Adds a started range that has opened, or that has closed if it has an end.
    pub fn range(&mut self, range: &Range, name: usize, label: Label) {
        let span = Span::of_range(range, name, label);
        if range.end_ns != 0 {
            self.open.remove(&range.id);
            self.closed.push(span);
        } else if self.open.len() < MAX_RANGES {
            self.open.insert(range.id, span);
        }
        if self.closed.len() >= MAX_RANGES {
            let (_, middle, _) =
                (self.closed).select_nth_unstable_by_key(MAX_RANGES / 2, |s| s.end);
            let until = middle.end;
            self.launches.sort_unstable();
            self.count(self.launches.partition_point(|&(at, _)| at <= until));
            self.closed.retain(|span| span.end > until);
        }
    }

    #[inline]
    pub fn launch(&mut self, at_ns: u64, ran_ns: u64) {
        if self.wanted {
            self.launches.push((at_ns, ran_ns));
            if self.launches.len() >= MAX_LAUNCHES {
                self.launches.sort_unstable();
                self.count(MAX_LAUNCHES / 2);
            }
        }
    }

    /// Begins a process. `wanted` says whether it has any started range.
    pub fn begin_process(&mut self, wanted: bool) {
        self.wanted = wanted;
        self.launches.clear();
        self.open.clear();
        self.closed.clear();
    }

    pub fn end_process(&mut self) {
        self.launches.sort_unstable();
        self.count(self.launches.len());
    }

    /// Adds the first of the launches, which are sorted, to the ranges that they lie in.
    #[cold]
    fn count(&mut self, launches: usize) {
        let mut launches: Vec<_> = self.launches.drain(..launches).collect();
        let Some(&(first, _)) = launches.first() else {
            return;
        };
        // Each launch's time becomes the sum of all up to it, so that a range's is one subtraction.
        let mut total = 0u64;
        for (_, ns) in &mut launches {
            total = total.saturating_add(*ns);
            *ns = total;
        }
        let ns_before = |place: usize| place.checked_sub(1).map_or(0, |last| launches[last].1);
        let all = self.closed.iter().chain(self.open.values());
        let mut spans: Vec<_> = all.filter(|span| span.end >= first).collect();
        spans.sort_by_key(|span| span.start);

        // Ranges of one name may overlap, and a kernel counts for the name once. So we remember how
        // many of the launches each name and label has passed.
        let mut passed = FxHashMap::<(bool, u32), usize>::default();
        for span in spans {
            let from = launches.partition_point(|&(at, _)| at < span.start);
            let to = launches.partition_point(|&(at, _)| at <= span.end);
            let family = Label(span.tag).family().0;
            for (is_name, index) in [(true, span.name), (false, span.tag), (false, family)] {
                let passed = passed.entry((is_name, index)).or_default();
                let from = from.max(*passed);
                if from < to {
                    *passed = to;
                    let sums = match is_name {
                        true => &mut self.by_name,
                        false => &mut self.by_label,
                    };
                    let ns = ns_before(to) - ns_before(from);
                    entry(sums, index as usize).add((to - from) as u64, ns);
                }
            }
        }
    }
}
