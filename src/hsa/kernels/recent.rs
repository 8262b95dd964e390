//! One queue's own table of the kernels that it has run.
//!
//! A look-up in the map of all kernels reads three places that are far apart, and a program that goes
//! through hundreds of kernels misses the cache at each. Here it reads one, in a small table.

use super::{Kernel, KernelMap};
use crate::os::spread;

/// The table has this many entries at first. It grows before a quarter of them are used, and starts
/// afresh once it has the most.
const FEWEST: usize = 64;
const MOST: usize = 1 << 15;

/// A kernel, with what the timer would otherwise have to read from it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Found {
    pub kernel: Option<&'static Kernel>,
    /// Its id if the trace is known to have its definition, and otherwise 0.
    pub defined_id: u32,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    address: u64,
    /// It is `None` in an entry that is not used.
    kernel: Option<&'static Kernel>,
    defined_id: u32,
    /// The map's version when the entry was made. That of an unused entry is none that a map has.
    version: u32,
}

pub(crate) struct RecentKernels {
    all: &'static KernelMap,
    /// An entry is at the place that its address gives, or at the next free one.
    entries: Box<[Entry]>,
    used: usize,
}

impl RecentKernels {
    pub(crate) fn new(all: &'static KernelMap) -> Self {
        Self {
            all,
            entries: vec![Entry::default(); FEWEST].into(),
            used: 0,
        }
    }

    #[inline(always)]
    fn home(&self, address: u64) -> usize {
        ((u64::from(spread(address)) * self.entries.len() as u64) >> u32::BITS) as usize
    }

    /// Gives what [`KernelMap::at`] would.
    #[inline(always)]
    pub(crate) fn at(&mut self, address: u64) -> Found {
        let entry = &self.entries[self.home(address)];
        if entry.address == address && entry.version == self.all.version() && entry.defined_id != 0
        {
            return Found {
                kernel: entry.kernel,
                defined_id: entry.defined_id,
            };
        }
        self.search(address)
    }

    #[inline(never)]
    fn search(&mut self, address: u64) -> Found {
        let (version, place) = (self.all.version(), self.place_of(address));
        let entry = &mut self.entries[place];
        if entry.version != version {
            self.used += usize::from(entry.kernel.is_none());
            *entry = Entry {
                address,
                kernel: Some(self.all.at(address)),
                defined_id: 0,
                version,
            };
        }
        if entry.defined_id == 0 {
            entry.defined_id = entry
                .kernel
                .filter(|it| it.is_defined())
                .map_or(0, Kernel::id);
        }
        let Entry {
            kernel, defined_id, ..
        } = *entry;
        if self.used > self.entries.len() / 4 {
            self.grow();
        }
        Found { kernel, defined_id }
    }

    #[inline]
    fn place_of(&self, address: u64) -> usize {
        let mut place = self.home(address);
        while self.entries[place].kernel.is_some() && self.entries[place].address != address {
            place = (place + 1) & (self.entries.len() - 1);
        }
        place
    }

    /// Leaves out the entries that are out of date, so that loading code for ever does not fill the
    /// table.
    #[cold]
    fn grow(&mut self) {
        let version = self.all.version();
        let mut kept = Vec::from_iter(
            self.entries
                .iter()
                .filter(|it| it.version == version)
                .copied(),
        );
        if kept.len() > MOST / 4 {
            kept.clear();
        }
        let len = (6 * kept.len()).next_power_of_two().clamp(FEWEST, MOST);
        (self.entries, self.used) = (vec![Entry::default(); len].into(), kept.len());
        for entry in kept {
            self.entries[self.place_of(entry.address)] = entry;
        }
    }
}

#[cfg(test)]
mod tests {
    use aqltap_trace::{make, model};

    use super::*;
    use crate::hsa::CodeObject;

    #[test]
    fn it_agrees_with_the_map_while_it_grows_and_code_comes_and_goes() {
        static ALL: KernelMap = KernelMap::new();
        let (mut recent, mut random) = (RecentKernels::new(&ALL), fastrand::Rng::with_seed(1));
        for round in 0..60_000 {
            let address = 64 * random.u64(..if round < 20_000 { 40 } else { 12_000 });
            if round < 20_000 && random.u8(..50) == 0 {
                let kernels = vec![Kernel::register(make!(model::Kernel { address }))];
                let code = CodeObject { handle: 1, kernels };
                ALL.add(&code);
                if random.bool() {
                    ALL.remove(&code);
                }
            }
            let found = recent.at(address);
            assert_eq!(
                (found.kernel.map(Kernel::id), found.defined_id),
                (Some(ALL.at(address).id()), 0)
            );
            assert!(recent.entries.len() <= MOST);
        }
    }
}
