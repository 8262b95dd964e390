//! Keeps the counters and gauges of `aqltap metrics`, in a bounded number of series.
//!
//! Kernels and GPUs get series of their own in the order in which they first appeared, until there
//! is no more room. A ranking by time would move work out of "other", and so make that counter fall.
//! The order is the traces' own, so a new reader of the same traces makes the same choice.

use std::collections::{BTreeMap, HashMap};

use aqltap_trace::read::{Error, Trace};

use crate::gather::names::Naming;
use crate::gather::rises::{Dated, Gpu, GpuUse, Kernel, Processes, Work, add};

/// The label of all that has no series of its own.
pub(crate) const OTHER: &str = "other";
/// How many GPUs have series of their own.
const MOST_GPUS: usize = 256;
/// A longer name is cut, and a digest of the whole keeps it apart from others.
const MOST_NAME_BYTES: usize = 1024;

/// The sums over all the traces that it has been shown. They never fall.
pub struct Metrics {
    processes: Processes,
    naming: Naming,
    most_kernels: usize,
    /// The label of each kernel that has one. Several may have the same.
    labels: HashMap<Kernel, String>,
    /// By label.
    pub(crate) kernels: BTreeMap<String, Work>,
    /// `None` stands for the other GPUs.
    pub(crate) gpus: BTreeMap<Option<Gpu>, GpuUse>,
    pub(crate) lost: BTreeMap<&'static str, u64>,
    pub(crate) living: u64,
    /// What could not be read at the latest update.
    pub unreadable: Vec<Error>,
}

impl Metrics {
    /// Returns metrics of no trace yet, in which at most `most_kernels` kernels will be named.
    pub fn new(naming: Naming, most_kernels: usize) -> Self {
        Self {
            processes: Processes::default(),
            naming,
            most_kernels,
            labels: HashMap::new(),
            kernels: BTreeMap::new(),
            gpus: BTreeMap::new(),
            lost: BTreeMap::from([("dispatches", 0)]),
            living: 0,
            unreadable: Vec::new(),
        }
    }

    /// Takes in what is new in `traces`. What an earlier trace added stays, even if it is gone.
    pub fn update(&mut self, traces: &[Trace], unreadable: Vec<Error>) {
        let rises = self.processes.look(traces);
        let mut other = rises.other_kernels;
        for (kernel, work) in oldest_first(rises.kernels) {
            if self.labels.len() < self.most_kernels && !self.labels.contains_key(&kernel) {
                let name = cut(self.naming.of_symbol(kernel.0.as_bytes()));
                let label = name + &cut(self.naming.of_use(&kernel.1));
                self.labels.insert(kernel.clone(), label);
            }
            match self.labels.get(&kernel) {
                Some(label) => self.kernels.entry(label.clone()).or_default().add(work),
                None => other.add(work),
            }
        }
        self.kernels.entry(OTHER.into()).or_default().add(other);

        for gpu in self.gpus.values_mut() {
            (gpu.memory_bytes, gpu.oldest_ns) = (0, 0);
        }
        for (gpu, more) in oldest_first(rises.gpus) {
            let named = self.gpus.len() - usize::from(self.gpus.contains_key(&None));
            let has_room = named < MOST_GPUS || self.gpus.contains_key(&gpu);
            let sums = self.gpus.entry(gpu.filter(|_| has_room)).or_default();
            for (count, more) in more.counts {
                add(sums.counts.entry(count).or_default(), more);
            }
            add(&mut sums.memory_bytes, more.memory_bytes);
            sums.oldest_ns = sums.oldest_ns.max(more.oldest_ns);
        }

        for (kind, more) in rises.lost {
            add(self.lost.entry(kind).or_default(), more);
        }
        self.living = rises.living;
        self.unreadable = unreadable;
        self.unreadable.extend(rises.errors);
    }
}

fn oldest_first<K: Ord, T>(all: HashMap<K, Dated<T>>) -> impl Iterator<Item = (K, T)> {
    let mut all = Vec::from_iter(all);
    all.sort_unstable_by(|(a, (a_ns, _)), (b, (b_ns, _))| (a_ns, a).cmp(&(b_ns, b)));
    all.into_iter().map(|(key, (_, value))| (key, value))
}

fn cut(name: String) -> String {
    if name.len() <= MOST_NAME_BYTES {
        return name;
    }
    let start = &name[..name.floor_char_boundary(MOST_NAME_BYTES)];
    format!("{start}… {:08x}", crc32fast::hash(name.as_bytes()))
}
