//! Adds up all of a process's dispatches. Under a size limit the writer does that too, and stores the
//! sums before it overwrites their records. A reader goes on from there by the same rules, so no
//! number ever falls from one reading to the next.
#![forbid(unsafe_code)]

pub(crate) mod busy;

use std::collections::BTreeMap;

use crate::model::{Definitions, Dispatch, ToolUse};
use busy::Busy;

/// The upper bounds of all but the last of [`GpuTotals::durations`], from 1 µs to 10 s.
pub const DURATION_BOUNDS_NS: [u64; 22] = {
    let mut bounds = [0; 22];
    let mut n = 0;
    while n < bounds.len() {
        bounds[n] = [1000, 2000, 5000][n % 3] * 10u64.pow(n as u32 / 3);
        n += 1;
    }
    bounds
};

/// The most bytes that a kernel's totals take in a file, apart from its names.
pub(crate) const KERNEL_BYTES: usize = 56;

/// The sums over all dispatches that one process has recorded.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Totals {
    /// The kernels, in the order in which they first finished. One that is loaded twice is here once.
    pub kernels: Vec<KernelTotals>,
    /// The kernels whose names are missing, or do not fit in a 32nd of the size limit.
    pub other: KernelTotals,
    /// The GPUs, by logical node.
    pub gpus: BTreeMap<u32, GpuTotals>,
}

/// The sums for one kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelTotals {
    /// Its mangled symbol.
    pub name: String,
    /// How a tool ran it, unless its dispatches are the program's own.
    pub tool_use: Option<ToolUse>,
    /// Its dispatches.
    pub calls: u64,
    /// Those of them that have no times to use.
    pub without_times: u64,
    /// The sum of the others' durations.
    pub total_ns: u64,
    /// When the first ended, or was submitted if it has no times.
    pub first_ns: u64,
}

/// The sums for one GPU.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct GpuTotals {
    /// The dispatches.
    pub calls: u64,
    /// The sum of their durations.
    pub total_ns: u64,
    /// How many took more than the previous of [`DURATION_BOUNDS_NS`], and at most this one.
    pub durations: [u64; DURATION_BOUNDS_NS.len() + 1],
    pub(crate) busy: Busy,
}

impl GpuTotals {
    /// The time during which at least one of the process's kernels ran.
    pub fn busy_ns(&self) -> u64 {
        self.busy.busy_ns
    }

    /// The time between its kernels, by cause: `host` until the next was submitted, and then
    /// `throttled` if an interceptor held that back, or else `queued`.
    pub fn idle_ns(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
        busy::CAUSES.into_iter().zip(self.busy.most_idle_ns)
    }
}

/// What tells one kernel's totals from another's.
pub(crate) type KernelKey = (String, Option<ToolUse>);

/// Knows what the ids in a dispatch stand for.
pub(crate) trait Lookup {
    fn kernel_key(&self, kernel: u32) -> Option<KernelKey>;
    fn agent(&self, queue: u32) -> Option<u32>;
}

impl Lookup for Definitions {
    fn kernel_key(&self, kernel: u32) -> Option<KernelKey> {
        let kernel = self.kernels.get(&kernel)?;
        let name = crate::names::decode(&kernel.name).into_owned();
        Some((name, kernel.tool_use.clone()))
    }

    fn agent(&self, queue: u32) -> Option<u32> {
        Some(self.queues.get(&queue)?.agent)
    }
}

/// Remembers the latest answer for each of `N` classes of id.
#[derive(Debug, Default)]
struct Recent<const N: usize>(Vec<Option<(u32, u32)>>);

impl<const N: usize> Recent<N> {
    #[inline]
    fn get(&mut self, id: u32, find: impl FnOnce() -> Option<u32>) -> Option<u32> {
        self.0.resize(N, None);
        let entry = &mut self.0[id as usize % N];
        if entry.is_none_or(|(known, _)| known != id) {
            *entry = Some((id, find()?));
        }
        entry.map(|(_, answer)| answer)
    }
}

/// Keeps [`Totals`] up to date.
#[derive(Debug, Default)]
pub(crate) struct Adder {
    pub totals: Totals,
    /// How many more bytes the kernels may take in a file.
    room: usize,
    places: BTreeMap<KernelKey, u32>,
    kernels: Recent<4096>,
    agents: Recent<256>,
}

fn bytes_of(name: &str, tool_use: &Option<ToolUse>) -> usize {
    let replaced = match tool_use {
        Some(ToolUse::InPlaceOf(name)) => name.len(),
        _ => 0,
    };
    KERNEL_BYTES + name.len() + replaced
}

impl Adder {
    /// Goes on from `totals`. All the kernels together may take `room` bytes.
    pub fn new(totals: Totals, room: usize) -> Self {
        let kernels = totals.kernels.iter();
        let used = kernels.clone().map(|k| bytes_of(&k.name, &k.tool_use));
        let keys = kernels.map(|k| (k.name.clone(), k.tool_use.clone()));
        Self {
            room: room.saturating_sub(used.sum()),
            places: keys.zip(0..).collect(),
            totals,
            ..Self::default()
        }
    }

    #[inline]
    pub fn add(&mut self, dispatch: &Dispatch, lookup: &impl Lookup) {
        let Totals {
            kernels,
            other,
            gpus,
        } = &mut self.totals;
        let place = self.kernels.get(dispatch.kernel, || {
            let key = lookup.kernel_key(dispatch.kernel)?;
            Some(place_of(key, &mut self.places, kernels, &mut self.room))
        });
        let kernel = place.and_then(|place| kernels.get_mut(place as usize));
        let kernel = kernel.unwrap_or(other);
        let duration = dispatch.has_times().then(|| dispatch.duration_ns());
        if kernel.calls == 0 {
            kernel.first_ns = duration.map_or(dispatch.submit_ns, |_| dispatch.end_ns);
        }
        kernel.calls = kernel.calls.saturating_add(1);
        kernel.without_times = kernel
            .without_times
            .saturating_add(duration.is_none().into());
        kernel.total_ns = kernel.total_ns.saturating_add(duration.unwrap_or(0));

        let Some(agent) = (self.agents).get(dispatch.queue, || lookup.agent(dispatch.queue)) else {
            return;
        };
        let gpu = gpus.entry(agent).or_default();
        gpu.calls = gpu.calls.saturating_add(1);
        if let Some(duration) = duration {
            gpu.total_ns = gpu.total_ns.saturating_add(duration);
            let count = &mut gpu.durations[DURATION_BOUNDS_NS.partition_point(|&ns| ns < duration)];
            *count = count.saturating_add(1);
            gpu.busy.add(dispatch);
        }
    }
}

/// Finds or adds a kernel's entry. With no room left for it, the index is past the end.
#[cold]
fn place_of(
    key: KernelKey,
    places: &mut BTreeMap<KernelKey, u32>,
    kernels: &mut Vec<KernelTotals>,
    room: &mut usize,
) -> u32 {
    if let Some(&place) = places.get(&key) {
        return place;
    }
    let Some(left) = room.checked_sub(bytes_of(&key.0, &key.1)) else {
        return u32::MAX;
    };
    *room = left;
    let place = kernels.len() as u32;
    places.insert(key.clone(), place);
    kernels.push(KernelTotals {
        name: key.0,
        tool_use: key.1,
        ..KernelTotals::default()
    });
    place
}
