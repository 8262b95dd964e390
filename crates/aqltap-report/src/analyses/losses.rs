//! The time that one process lost on one GPU, in the part of its run that is worth judging.
//!
//! If steps hold most of the work, that part is the steady steps. Set-up and warm-up are expected to
//! be slow, and do not grow with the run.

use std::collections::BTreeMap;

use crate::gather::flow::{Cause, LaneTotals, Place};
use crate::gather::steps::Phase;

/// The share of the kernel time that steps must hold for the rest to be left out.
const MOST: f64 = 0.7;

/// The time that was lost at one place, and how many times.
#[derive(Clone, Copy, Debug)]
pub struct Loss {
    pub place: Place,
    pub count: u64,
    pub ns: f64,
}

#[derive(Clone)]
pub struct Losses<'a> {
    pub lane: &'a LaneTotals,
    /// The steps, if only they are judged.
    pub steps: Option<&'a Phase>,
    /// The length of what is judged.
    pub whole_ns: f64,
    pub all: Vec<Loss>,
}

impl<'a> Losses<'a> {
    pub fn new(lane: &'a LaneTotals) -> Self {
        let holds_most = |steps: &&Phase| {
            let work_ns = lane.kernel_ns.saturating_sub(steps.tuning_ns);
            steps.all_kernel_ns as f64 >= MOST * work_ns as f64
        };
        let steps = lane.steps.as_ref().filter(holds_most);
        let in_steps = lane.steps.iter().flat_map(|steps| steps.waste.rows());
        let outside = lane.waste.rows().iter().filter(|_| steps.is_none());
        let all = in_steps.chain(outside).map(|&(place, sum)| Loss {
            place,
            count: sum.count,
            ns: sum.ns as f64,
        });
        let mut losses = Self {
            lane,
            steps,
            whole_ns: (lane.span.end - lane.span.start) as f64,
            all: all.collect(),
        };
        if let Some(steps) = steps {
            // What happens in most steady steps happened in the warm-up too, where it could not be
            // told from the costs of starting.
            let steady = steps.lengths.count();
            let scale = steps.count as f64 / steady as f64;
            losses.whole_ns = steps.lengths.total() as f64 * scale;
            let recurring = losses.all.iter_mut().filter(|loss| 2 * loss.count > steady);
            recurring.for_each(|loss| loss.ns *= scale);
        }
        losses
    }

    pub fn of(&self, cause: Cause) -> impl Iterator<Item = &Loss> + Clone {
        self.all
            .iter()
            .filter(move |loss| loss.place.cause == cause)
    }

    pub fn ns(&self, cause: Cause) -> f64 {
        self.of(cause).map(|loss| loss.ns).sum()
    }

    pub fn count(&self, cause: Cause) -> u64 {
        self.of(cause).map(|loss| loss.count).sum()
    }

    /// The time that a cause cost each time that it struck, on average.
    pub fn each_ns(&self, cause: Cause) -> f64 {
        let scale = self
            .steps
            .map_or(1.0, |s| s.count as f64 / s.lengths.count() as f64);
        self.ns(cause) / scale / self.count(cause).max(1) as f64
    }

    /// Returns the name that has the most of a cause's time, with its share of that time.
    pub fn main<T: Ord>(&self, cause: Cause, name: impl Fn(Place) -> T) -> Option<(T, f64)> {
        let mut sums = BTreeMap::<T, f64>::new();
        (self.of(cause)).for_each(|loss| *sums.entry(name(loss.place)).or_default() += loss.ns);
        let (name, ns) = sums.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
        Some((name, ns / self.ns(cause).max(1.0)))
    }

    /// Takes out time that something else accounts for.
    pub fn excuse(&mut self, place: Place, ns: u64) {
        if let Some(loss) = self.all.iter_mut().find(|loss| loss.place == place) {
            loss.ns = (loss.ns - ns as f64).max(0.0);
        }
    }
}
