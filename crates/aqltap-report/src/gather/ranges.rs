//! Remembers the name of every marker range and of the ranges around it. A kernel's record refers
//! to its range only by id, and may come long after that range has closed.

use std::collections::HashMap;
use std::rc::Rc;

use aqltap_trace::model::{Dispatch, Range, Stacks};
use aqltap_trace::names::decode;
use rustc_hash::FxHashMap;

/// The most different marker texts that are remembered, and the most bytes that they may take. Any
/// further text is reported as [`OTHER`].
const MAX_NAMES: usize = 200_000;
const MAX_BYTES: usize = 32 << 20;
/// The most different paths of nested ranges that are remembered, and the deepest that a path may
/// be. Past these limits, a range loses some or all of the ranges around it.
const MAX_PATHS: usize = 400_000;
const MAX_DEPTH: u8 = 64;
/// The name that is shown for all marker texts that there was no room to remember.
pub const OTHER: &str = "(other markers)";

/// A process numbers its ranges nearly consecutively, so the path of each range is kept in arrays
/// of this many consecutive ids. That takes four bytes for each range.
const PAGE: u64 = 32;

/// A range's name together with the path of the range that encloses it. All ranges that have the
/// same name and the same enclosing names share one path. Path 0 stands for no range.
#[derive(Clone, Copy, Default)]
struct RangePath {
    parent: u32,
    name: u32,
    depth: u8,
}

/// The marker texts of all processes, and the path of each range of the process that is being read.
pub struct RangeNames {
    names: Vec<Rc<str>>,
    by_text: HashMap<Rc<str>, u32>,
    bytes: usize,
    paths: Vec<RangePath>,
    by_parent_and_name: FxHashMap<(u32, u32), u32>,
    pages: FxHashMap<u64, Box<[u32; PAGE as usize]>>,
    /// The name of the range in which each stack that a graph replays was captured.
    captures: FxHashMap<u32, usize>,
}

impl Default for RangeNames {
    fn default() -> Self {
        Self {
            names: vec![OTHER.into()],
            by_text: HashMap::new(),
            bytes: 0,
            paths: vec![RangePath::default()],
            by_parent_and_name: FxHashMap::default(),
            pages: FxHashMap::default(),
            captures: FxHashMap::default(),
        }
    }
}

impl RangeNames {
    /// Forgets the range ids of the previous process, since the next one uses the same numbers for
    /// other ranges.
    pub fn next_process(&mut self) {
        self.pages.clear();
        self.captures.clear();
    }

    /// Remembers the ranges in which the current process captured its graphs.
    pub fn learn_captures(&mut self, stacks: &Stacks) {
        for (stack, text) in stacks
            .ids()
            .filter_map(|id| Some((id, stacks.captured_in(id)?)))
        {
            let name = self.intern(text.as_bytes());
            self.captures.insert(stack, name);
        }
    }

    /// The index of the name of the range in which a dispatch was captured, if it was replayed. A
    /// graph that is captured in `step 0` and launched in `step 7` is no part of the former.
    #[inline]
    fn of_capture(&self, d: &Dispatch) -> Option<usize> {
        let capture = (d.stack != 0).then(|| self.captures.get(&d.stack).copied())??;
        fn letters(text: &str) -> impl Iterator<Item = u8> {
            text.bytes().filter(|byte| !byte.is_ascii_digit())
        }
        let is_alike = |(_, launch)| letters(launch).eq(letters(&self.names[capture]));
        (!self.name(d.range).is_some_and(is_alike)).then_some(capture)
    }

    /// As [`RangeNames::name`], for the range that a dispatch belongs to. That is the innermost around
    /// its capture if it has one, and otherwise the innermost around its launch.
    #[inline]
    pub fn of_launch(&self, d: &Dispatch) -> Option<(usize, &str)> {
        match self.of_capture(d) {
            Some(index) => Some((index, &*self.names[index])),
            None => self.name(d.range),
        }
    }

    /// Returns the index of a marker's text in [`RangeNames::names`], and adds the text if it is
    /// new.
    pub fn intern(&mut self, text: &[u8]) -> usize {
        let text = decode(text);
        if let Some(&index) = self.by_text.get(&*text) {
            return index as usize;
        }
        if self.names.len() > MAX_NAMES || self.bytes + text.len() > MAX_BYTES {
            return 0;
        }
        self.bytes += text.len();
        let (text, index) = (Rc::<str>::from(text), self.names.len());
        self.by_text.insert(text.clone(), index as u32);
        self.names.push(text);
        index
    }

    /// All the different marker texts that have been read so far.
    pub fn names(&self) -> &[Rc<str>] {
        &self.names
    }

    /// Remembers the name and the enclosing ranges of a range that the current process has opened.
    pub fn open(&mut self, range: &Range) {
        let name = self.intern(&range.text) as u32;
        let path = self.path_inside(self.path(range.parent) as u32, name);
        self.pages.entry(range.id / PAGE).or_default()[(range.id % PAGE) as usize] = path;
    }

    /// The path of a dispatch's launch, and inside that of its capture if it was replayed.
    #[inline]
    pub fn path_of_launch(&mut self, d: &Dispatch) -> usize {
        let launch = self.path(d.range);
        (self.of_capture(d)).map_or(launch, |name| {
            self.path_inside(launch as u32, name as u32) as usize
        })
    }

    fn path_inside(&mut self, mut parent: u32, name: u32) -> u32 {
        if self.paths[parent as usize].depth == MAX_DEPTH {
            parent = self.paths[parent as usize].parent;
        }
        if self.paths.len() > MAX_PATHS && !self.by_parent_and_name.contains_key(&(parent, name)) {
            parent = 0;
        }
        *self
            .by_parent_and_name
            .entry((parent, name))
            .or_insert_with(|| {
                let depth = self.paths[parent as usize].depth + 1;
                self.paths.push(RangePath {
                    parent,
                    name,
                    depth,
                });
                self.paths.len() as u32 - 1
            })
    }

    /// Returns the index of the path of the range with this id, which stands for its name and those
    /// of the ranges around it. Returns 0 if there is no such range.
    #[inline]
    pub fn path(&self, id: u64) -> usize {
        if id == 0 {
            return 0;
        }
        let page = self.pages.get(&(id / PAGE));
        page.map_or(0, |page| page[(id % PAGE) as usize] as usize)
    }

    /// Returns the index in [`RangeNames::names`] and the text of the range with this id, if its
    /// text is known.
    pub fn name(&self, id: u64) -> Option<(usize, &str)> {
        let index = self.paths[self.path(id)].name as usize;
        (index != 0).then(|| (index, &*self.names[index]))
    }

    /// Returns the indices of the names in a path, innermost first. A name that is nested in itself
    /// is listed once.
    pub fn enclosing(&self, mut path: usize) -> Vec<usize> {
        let mut names = Vec::new();
        while path != 0 {
            let RangePath { parent, name, .. } = self.paths[path];
            if !names.contains(&(name as usize)) {
                names.push(name as usize);
            }
            path = parent as usize;
        }
        names
    }
}

#[cfg(test)]
mod tests {
    use aqltap_trace::make;

    use super::*;

    #[test]
    fn ranges_that_are_never_popped_stay_within_the_depth() {
        let mut ranges = RangeNames::default();
        for id in 1..=1000 {
            ranges.open(&make!(Range {
                id,
                parent: id - 1,
                text: format!("step {id}").into_bytes(),
            }));
        }
        assert_eq!(ranges.name(1000).unwrap().1, "step 1000");
        assert_eq!(ranges.enclosing(ranges.path(1000)).len(), 64);
        assert_eq!(ranges.enclosing(ranges.path(3)), [3, 2, 1]);
        assert_eq!(ranges.name(1001), None);
    }
}
