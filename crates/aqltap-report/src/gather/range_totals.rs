//! Adds up the marker ranges, and the kernels that were launched inside them.

use aqltap_trace::model::{self, Dispatch, Stacks};
use rustc_hash::FxHashMap;

use super::durations::Durations;
use super::families::{Families, Label};
use super::names::entry;
use super::ranges::RangeNames;
use super::started::StartedRanges;
use super::totals::Sum;

/// The ranges of one text or label.
#[derive(Clone, Copy, Default)]
pub struct RangeSums {
    pub on_host: Sum,
    pub on_gpu: Sum,
}

/// The ranges of all processes that have been read so far.
#[derive(Default)]
pub struct RangeTotals {
    pub names: RangeNames,
    pub families: Families,
    pub started: StartedRanges,
    /// The label of each text, and for how long its ranges were open, by the text's index.
    texts: Vec<(Label, Sum)>,
    /// For how long the ranges of each label, and of each whole family, were open.
    pub lengths: FxHashMap<Label, Durations>,
    /// The time of the kernels that were launched inside pushed ranges, by [`RangeNames::path`].
    on_gpu: Vec<Sum>,
}

impl RangeTotals {
    /// Begins a process that has these stacks.
    pub fn next_process(&mut self, stacks: &Stacks) {
        self.names.next_process();
        self.names.learn_captures(stacks);
        for text in stacks.ids().filter_map(|id| stacks.captured_in(id)) {
            self.identify(text.as_bytes());
        }
    }

    /// Returns the index of a range's text, and its label.
    pub fn identify(&mut self, text: &[u8]) -> (usize, Label) {
        let name = self.names.intern(text);
        let (label, _) = entry(&mut self.texts, name);
        if name == 0 {
            *label = Families::OTHERS;
            return (name, self.families.label(text));
        }
        if *label == Label::default() {
            *label = self.families.label(text);
        }
        (name, *label)
    }

    /// Adds a range that has opened, or that has closed if it has an end. Returns the index of its
    /// text, and its label.
    pub fn add(&mut self, range: &model::Range) -> (usize, Label) {
        match range.end_ns {
            0 => self.names.open(range),
            end_ns => self.count(range, end_ns),
        }
        let (name, label) = self.identify(&range.text);
        if range.detached {
            self.started.range(range, name, label);
        }
        (name, label)
    }

    /// Counts a range as open on the host from its start until `end_ns`.
    pub fn count(&mut self, range: &model::Range, end_ns: u64) {
        let (name, label) = self.identify(&range.text);
        let ns = end_ns.saturating_sub(range.start_ns);
        self.texts[name].1.add(1, ns);
        // The table shows a range whose text there was no room for among the other markers.
        let label = self.texts[name].0.min(label);
        let family = Some(label.family()).filter(|&family| family != label);
        for label in family.into_iter().chain([label]) {
            self.lengths.entry(label).or_default().add(ns);
        }
    }

    #[inline]
    pub fn launch(&mut self, dispatch: &Dispatch, ran_ns: u64) {
        entry(&mut self.on_gpu, self.names.path_of_launch(dispatch)).add(1, ran_ns);
        self.started.launch(dispatch.submit_ns, ran_ns);
    }

    /// The label under which the text with this index is shown.
    pub fn label(&self, name: usize) -> Label {
        let label = self.texts.get(name).map(|&(label, _)| label);
        self.families.settled(label.unwrap_or(Families::OTHERS))
    }

    /// Returns the sums of each text, by its index, and those of each label that is shown.
    pub fn sums(&self) -> (Vec<RangeSums>, FxHashMap<Label, RangeSums>) {
        let mut by_name = vec![RangeSums::default(); self.names.names().len()];
        let mut by_label = FxHashMap::<Label, RangeSums>::default();
        for (name, &(_, on_host)) in self.texts.iter().enumerate() {
            by_name[name].on_host = on_host;
            by_name[name].on_gpu = self.started.by_name.get(name).copied().unwrap_or_default();
            let sums = by_label.entry(self.label(name)).or_default();
            sums.on_host.add(on_host.count, on_host.ns);
        }
        for (label, sums) in &mut by_label {
            let started = self.started.by_label.get(label.0 as usize);
            sums.on_gpu = started.copied().unwrap_or_default();
        }
        for (path, sum) in self.on_gpu.iter().enumerate() {
            let mut labels = Vec::new();
            for name in self.names.enclosing(path) {
                by_name[name].on_gpu.add(sum.count, sum.ns);
                let label = self.label(name);
                if !labels.contains(&label) {
                    labels.push(label);
                    let sums = by_label.entry(label).or_default();
                    sums.on_gpu.add(sum.count, sum.ns);
                }
            }
        }
        (by_name, by_label)
    }
}
