//! Finds the unit that repeats in a sequence of kernels.
//!
//! We look for an *anchor*: a kernel, or a pair of kernels in a row, that comes once in each step.
//! The steps between its calls need not be alike. Loops nest, so anchors fall into levels, such as
//! those of a model's layers and those of its tokens.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::gather::flow::Run;

/// The fewest calls of an anchor. With fewer, chance would often look like a loop.
const FEWEST_CALLS: usize = 4;
/// A step is *typical* if it has between a quarter of the median number of kernels and four times it.
const SPREAD: usize = 4;
/// The share of the steps that must be typical.
const TYPICAL: f64 = 0.8;
/// The most that the typical steps' lengths may vary, as their deviation over their mean. In a random
/// sequence that is 0.7 or more.
const VARIATION: f64 = 0.62;
/// The share of the kernels that must be the ones which followed the same kernels the last time.
const PREDICTABLE: f64 = 0.65;
/// The share of the kernels, or of their time, that the steps must hold.
const COVERAGE: f64 = 0.5;
/// Anchors whose steps are at least this long, compared with a level's, belong to that level.
const SAME_LEVEL: f64 = 0.75;

/// The kernel that marks each step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Anchor {
    /// The kernel that must come just before it, if any must.
    pub after: Option<u32>,
    pub kernel: u32,
}

/// How a sequence divides into steps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Repetition {
    pub anchor: Anchor,
    /// The anchor's numbers are those of grids, so calls of one kernel with two grids differ.
    pub by_grid: bool,
    /// The anchor is a step's last kernel, and not its first.
    pub closes: bool,
    /// The index of the first step's first kernel.
    pub first: usize,
    /// How many kernels a step has, on average.
    pub period: f64,
    /// At least two different kernels come once in each step.
    pub is_distinct: bool,
}

/// Where an anchor occurs, if that is regular enough for steps.
struct Candidate {
    anchor: Anchor,
    places: Vec<u32>,
    typical: usize,
    period: f64,
    coverage: f64,
}

/// Running sums over the sequence, each with a 0 in front.
struct Sums<'a> {
    symbols: &'a [u32],
    /// It takes long to work out, and is needed only once some anchor has proved regular.
    predicted: OnceCell<Vec<u32>>,
    ns: Vec<f64>,
    /// How often the GPU had to wait for the host.
    drains: Vec<u32>,
}

fn running<T: Copy + Default + std::ops::Add<Output = T>>(all: impl Iterator<Item = T>) -> Vec<T> {
    let mut sums = vec![T::default()];
    all.for_each(|one| sums.push(sums[sums.len() - 1] + one));
    sums
}

/// Finds the repeating unit of some runs, which are in the order of their submission.
pub fn find(runs: &[Run]) -> Option<Repetition> {
    find_by(runs, false).or_else(|| find_by(runs, true))
}

/// The number by which anchors know a run.
#[inline]
pub fn symbol(run: &Run, by_grid: bool) -> u32 {
    if by_grid { run.grid } else { run.kernel }
}

fn find_by(runs: &[Run], by_grid: bool) -> Option<Repetition> {
    let symbols: Vec<_> = runs.iter().map(|run| symbol(run, by_grid)).collect();
    let mut places = FxHashMap::<Anchor, Vec<u32>>::default();
    for (place, &kernel) in symbols.iter().enumerate() {
        let before = place.checked_sub(1).map(|before| symbols[before]);
        let pair = before.filter(|&before| before != kernel).map(Some);
        for after in pair.into_iter().chain([None]) {
            let anchor = Anchor { after, kernel };
            places.entry(anchor).or_default().push(place as u32);
        }
    }
    let commonest = places.values().map(Vec::len).max()?;
    let sums = Sums {
        symbols: &symbols,
        predicted: OnceCell::new(),
        ns: running(runs.iter().map(|run| run.duration() as f64)),
        drains: running(runs.iter().map(|run| u32::from(run.host_ns() > 0))),
    };
    let judged = |(anchor, places)| Candidate::new(anchor, places, &sums);
    let mut all: Vec<_> = places.into_iter().filter_map(judged).collect();
    let widest = all.iter().map(|one| one.coverage).reduce(f64::max)?;
    all.retain(|one| one.coverage >= 0.7 * widest);
    all.sort_by(|a, b| b.period.total_cmp(&a.period).then(a.anchor.cmp(&b.anchor)));

    // The outermost level is the step, unless the one inside it looks more like one. Then the outer
    // is only something that is done every few steps.
    let (mut level, mut inner) = split_level(&all);
    while let (next @ [first, ..], rest) = split_level(inner) {
        let has_a_loop = commonest >= 3 * first.places.len();
        let signs = usize::from(has_a_loop) + usize::from(first.drains_each_step(&sums));
        if signs <= usize::from(is_distinct(level)) {
            break;
        }
        (level, inner) = (next, rest);
    }
    Some(align(level, &symbols, by_grid))
}

/// Splits the outermost level off candidates that are sorted by their period, longest first.
fn split_level(all: &[Candidate]) -> (&[Candidate], &[Candidate]) {
    all.split_at(all.partition_point(|one| one.period >= SAME_LEVEL * all[0].period))
}

fn is_distinct(level: &[Candidate]) -> bool {
    level
        .iter()
        .filter(|one| one.anchor.after.is_none())
        .count()
        >= 2
}

/// Chooses the anchor of a level that lies at one end of the program's own step.
fn align(level: &[Candidate], symbols: &[u32], by_grid: bool) -> Repetition {
    let earliest = |one: &&Candidate| (Reverse(one.typical), one.places[0], one.anchor);
    let opener = level.iter().min_by_key(earliest).unwrap_or(&level[0]);
    // If the same kernels come before its first call as before its second, the step begins earlier.
    let [first, second] = [0, 1].map(|n| opener.places[n] as usize);
    let leading = (symbols[..first].iter().rev())
        .zip(symbols[first + 1..second].iter().rev())
        .take_while(|(a, b)| a == b)
        .count();
    let latest = |one: &&Candidate| (one.typical, one.places[0], Reverse(one.anchor));
    let closer = level.iter().max_by_key(latest).filter(|_| leading > 0);
    Repetition {
        anchor: closer.unwrap_or(opener).anchor,
        by_grid,
        closes: closer.is_some(),
        first: first - leading,
        period: opener.period,
        is_distinct: is_distinct(level),
    }
}

/// Says of each kernel whether it is the one that came after the same kernels the last time. The
/// longest run of them that has been seen before decides.
fn predictions(symbols: &[u32]) -> impl Iterator<Item = bool> {
    // The last eight kernels are kept as the low 16 bits of their numbers, the latest lowest.
    let (mut followers, mut recent) = (FxHashMap::<(u32, u128), u32>::default(), 0u128);
    symbols.iter().map(move |&symbol| {
        let last = |length: u32| followers.insert((length, recent << (128 - 16 * length)), symbol);
        let follower = [1, 3, 8]
            .into_iter()
            .filter_map(last)
            .reduce(|_, longer| longer);
        recent = recent << 16 | u128::from(symbol as u16);
        follower == Some(symbol)
    })
}

impl Candidate {
    fn new(anchor: Anchor, mut places: Vec<u32>, sums: &Sums<'_>) -> Option<Self> {
        if places.len() < FEWEST_CALLS {
            return None;
        }
        let length = |step: &[u32]| (step[1] - step[0]) as usize;
        let mut lengths: Vec<_> = places.windows(2).map(length).collect();
        let middle = lengths.len() / 2;
        let median = *lengths.select_nth_unstable(middle).1;
        // Set-up code may call the anchor many times in a row.
        let is_crowded = |step: &&[u32]| length(step) * SPREAD < median;
        places.drain(..places.windows(2).take_while(is_crowded).count());
        if median < 2 || places.len() < FEWEST_CALLS {
            return None;
        }

        let usual = median.div_ceil(SPREAD)..=median * SPREAD;
        let steps = places
            .windows(2)
            .map(|step| step[0] as usize..step[1] as usize);
        let steps = steps.filter(|step| usual.contains(&step.len()));
        let (mut typical, mut kernels, mut squares, mut ns) = (0.0, 0.0, 0.0, 0.0);
        for step in steps.clone() {
            typical += 1.0;
            kernels += step.len() as f64;
            squares += (step.len() as f64).powi(2);
            ns += sums.ns[step.end] - sums.ns[step.start];
        }
        let period = kernels / typical;
        let deviation = (squares / typical - period * period).max(0.0).sqrt();
        let whole = sums.symbols.len();
        let share = f64::max(kernels / whole as f64, ns / sums.ns[whole].max(1.0));
        // There is one more step than there are spaces between anchors.
        let coverage = share * (typical + 1.0) / typical;
        let is_predictable = || {
            let predicted =
                (sums.predicted).get_or_init(|| running(predictions(sums.symbols).map(u32::from)));
            // Nothing could have predicted the first step, so it counts as predicted.
            let in_step = |step: Range<usize>| match step.start == places[0] as usize {
                true => step.len() as u32,
                false => predicted[step.end] - predicted[step.start],
            };
            // A few steps can look predictable by chance, so they have to be more so.
            let needed = PREDICTABLE + (1.0 - PREDICTABLE) * (2.5 / typical).min(1.0);
            f64::from(steps.clone().map(in_step).sum::<u32>()) >= needed * kernels
        };
        let is_a_step = typical >= TYPICAL * (places.len() - 1) as f64
            && deviation <= VARIATION * period
            && coverage >= COVERAGE
            && (deviation == 0.0 && typical >= 8.0 || is_predictable());
        is_a_step.then_some(Self {
            anchor,
            places,
            typical: typical as usize,
            period,
            coverage,
        })
    }

    /// Whether the GPU waits for the host once or twice in nearly every step, as it does when the
    /// program reads each step's result.
    fn drains_each_step(&self, sums: &Sums<'_>) -> bool {
        let drains = |step: &[u32]| sums.drains[step[1] as usize] - sums.drains[step[0] as usize];
        let most = (self.period as u32 / 3).clamp(1, 2);
        let steps = self.places.windows(2);
        let draining = steps.filter(|step| (1..=most).contains(&drains(step)));
        draining.count() as f64 >= TYPICAL * (self.places.len() - 1) as f64
    }
}
