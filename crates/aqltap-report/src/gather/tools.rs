//! What tools and rules did to packets.

use std::collections::BTreeMap;

use aqltap_trace::model::{Annotation, Barrier, Definitions, Dispatch, Flags};
use serde::Serialize;

use super::names::KernelNames;

/// The most rows. Further annotations count under the key [`OTHER_KEYS`].
const MAX_ROWS: usize = 100_000;
const OTHER_KEYS: &str = "(other keys)";
/// What stands for the kernel of a packet that has none.
pub const NO_KERNEL: &str = "(barrier)";

/// One thing that a tool can do to a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    /// The program did not submit it.
    Injected,
    /// It ran with another kernel, grid or arguments than the program gave.
    Replaced,
    /// Its work was dropped.
    Skipped,
    /// It was marked with a label.
    Labelled,
    /// A number was recorded with it.
    Annotated,
}

impl Action {
    /// Its name in text and JSON.
    pub fn name(self) -> &'static str {
        ["injected", "replaced", "skipped", "labelled", "annotated"][self as usize]
    }

    /// What the flags of a packet say was done to it, labels aside.
    #[inline]
    pub(crate) fn of(flags: Flags) -> Option<Self> {
        match flags & (Flags::DROPPED | Flags::INJECTED | Flags::REPLACED) {
            none if none.is_empty() => None,
            some if some.contains(Flags::DROPPED) => Some(Self::Skipped),
            some if some.contains(Flags::INJECTED) => Some(Self::Injected),
            _ => Some(Self::Replaced),
        }
    }
}

/// The count, the sum and the extremes of some durations or values.
#[derive(Clone, Copy, Default)]
pub struct Figures {
    pub count: u64,
    pub sum: i128,
    pub extremes: Option<(i64, i64)>,
}

/// The figures by action, the index of the kernel's name, and an annotation's key.
#[derive(Default)]
pub struct ToolTotals(pub BTreeMap<(Action, Option<usize>, String), Figures>);

impl ToolTotals {
    fn add(&mut self, mut key: (Action, Option<usize>, String), value: i64) {
        if self.0.len() >= MAX_ROWS && key.0 == Action::Annotated && !self.0.contains_key(&key) {
            key = (key.0, None, OTHER_KEYS.into());
        }
        let it = self.0.entry(key).or_default();
        let (least, most) = it.extremes.unwrap_or((value, value));
        (it.count, it.sum) = (it.count + 1, it.sum + i128::from(value));
        it.extremes = Some((least.min(value), most.max(value)));
    }

    /// `name` is the index of its kernel's name.
    #[inline]
    pub fn dispatch(&mut self, d: &Dispatch, name: usize) {
        if let Some(action) = Action::of(d.flags) {
            let ns = if d.has_times() { d.duration_ns() } else { 0 };
            self.add(
                (action, Some(name), String::new()),
                ns.try_into().unwrap_or(i64::MAX),
            );
        }
    }

    pub fn barrier(&mut self, definitions: &Definitions, names: &mut KernelNames, b: &Barrier) {
        if let Some(action) = Action::of(b.flags) {
            let name = (b.kernel != 0).then(|| names.of_kernel(definitions, b.kernel).index);
            let has_times = action == Action::Injected && !b.flags.intersects(Flags::WITHOUT_TIMES);
            let ns = b.end_ns.saturating_sub(b.start_ns) * u64::from(has_times);
            self.add(
                (action, name, String::new()),
                ns.try_into().unwrap_or(i64::MAX),
            );
        }
    }

    pub fn annotation(
        &mut self,
        definitions: &Definitions,
        names: &mut KernelNames,
        a: &Annotation,
    ) {
        let name = (a.kernel != 0).then(|| names.of_kernel(definitions, a.kernel).index);
        self.add((Action::Annotated, name, a.key.clone()), a.value);
    }
}
