//! The statistics that an export gathers on its way.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::rows::{Family, Stat};
use crate::durations::Durations;
use crate::names::{Names, entry};
use crate::ranges::Ranges;

#[derive(Default)]
pub struct Stats {
    families: [Durations; Family::ALL.len()],
    kernels: Vec<Durations>,
    markers: Vec<Durations>,
    others: [FxHashMap<String, Durations>; Family::ALL.len()],
}

impl Stats {
    /// Counts a kernel, by its place among the [`Names`].
    #[inline]
    pub fn add_kernel(&mut self, name: usize, ns: u64) {
        self.families[Family::Kernel as usize].add(ns);
        entry(&mut self.kernels, name).add(ns);
    }

    /// Counts a marker, by its place among the names of [`Ranges`].
    pub fn add_marker(&mut self, name: usize, ns: u64) {
        self.families[Family::Marker as usize].add(ns);
        entry(&mut self.markers, name).add(ns);
    }

    pub fn add(&mut self, family: Family, name: &str, ns: u64) {
        self.families[family as usize].add(ns);
        let names = &mut self.others[family as usize];
        match names.get_mut(name) {
            Some(durations) => durations.add(ns),
            None => names.entry(name.to_owned()).or_default().add(ns),
        }
    }

    pub fn sorted<'a>(
        &'a self,
        names: &'a Names,
        ranges: &'a Ranges,
    ) -> BTreeMap<Family, (&'a Durations, Vec<Stat<'a>>)> {
        let plain = |name: &'a str, durations| Stat {
            name,
            symbol: None,
            durations,
        };
        let mut all = BTreeMap::new();
        for family in Family::ALL {
            let others = self.others[family as usize].iter();
            let mut rows: Vec<_> = others
                .map(|(name, durations)| plain(name, durations))
                .collect();
            if family == Family::Kernel {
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
            } else if family == Family::Marker {
                let markers = ranges.names().iter().zip(&self.markers);
                rows.extend(markers.map(|(name, durations)| plain(name, durations)));
            }
            rows.retain(|row| row.durations.count() > 0);
            rows.sort_by_key(|row| (Reverse(row.durations.total()), row.name));
            if !rows.is_empty() {
                all.insert(family, (&self.families[family as usize], rows));
            }
        }
        all
    }
}
