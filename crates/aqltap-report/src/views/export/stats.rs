//! Collects the durations of the exported records by name, for the formats that have files of
//! statistics.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::records::{RecordGroup, Stat};
use crate::gather::durations::Durations;
use crate::gather::names::{KernelNames, entry};
use crate::gather::ranges::RangeNames;

#[derive(Default)]
pub struct Stats {
    groups: [Durations; RecordGroup::ALL.len()],
    kernels: Vec<Durations>,
    markers: Vec<Durations>,
    others: [FxHashMap<String, Durations>; RecordGroup::ALL.len()],
}

impl Stats {
    /// Counts a dispatch. `name` is the index of its name in [`KernelNames`], and `ns` is
    /// `None` if it was not timed.
    #[inline]
    pub fn add_kernel(&mut self, name: usize, ns: Option<u64>) {
        self.groups[RecordGroup::Kernel as usize].add_call(ns);
        entry(&mut self.kernels, name).add_call(ns);
    }

    /// Counts a mark or a range. `name` is the index of its text in [`RangeNames`].
    pub fn add_marker(&mut self, name: usize, ns: u64) {
        self.groups[RecordGroup::Marker as usize].add(ns);
        entry(&mut self.markers, name).add(ns);
    }

    pub fn add(&mut self, group: RecordGroup, name: &str, ns: u64) {
        self.groups[group as usize].add(ns);
        let names = &mut self.others[group as usize];
        match names.get_mut(name) {
            Some(durations) => durations.add(ns),
            None => names.entry(name.to_owned()).or_default().add(ns),
        }
    }

    pub fn sorted<'a>(
        &'a self,
        names: &'a KernelNames,
        ranges: &'a RangeNames,
    ) -> BTreeMap<RecordGroup, (&'a Durations, Vec<Stat<'a>>)> {
        let plain = |name: &'a str, durations| Stat {
            name,
            symbol: None,
            durations,
        };
        let mut all = BTreeMap::new();
        for group in RecordGroup::ALL {
            let others = self.others[group as usize].iter();
            let mut rows: Vec<_> = others
                .map(|(name, durations)| plain(name, durations))
                .collect();
            if group == RecordGroup::Kernel {
                rows.extend(
                    names
                        .all()
                        .iter()
                        .zip(&self.kernels)
                        .map(|(name, durations)| Stat {
                            symbol: name.symbol.as_deref(),
                            ..plain(&name.shown, durations)
                        }),
                );
            } else if group == RecordGroup::Marker {
                let markers = ranges.names().iter().zip(&self.markers);
                rows.extend(markers.map(|(name, durations)| plain(name, durations)));
            }
            rows.retain(|row| row.durations.calls() > 0);
            rows.sort_by_key(|row| (Reverse(row.durations.total()), row.name));
            if !rows.is_empty() {
                all.insert(group, (&self.groups[group as usize], rows));
            }
        }
        all
    }
}
