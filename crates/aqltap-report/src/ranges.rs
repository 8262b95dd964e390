//! Remembers what each marker range was called, since a kernel may end long after its range.

use std::collections::HashMap;
use std::rc::Rc;

use aqltap_trace::model::Range;
use aqltap_trace::names::decode;
use rustc_hash::FxHashMap;

/// Past this many different texts, or this many bytes of them, new ones count as [`OTHER`].
const MAX_NAMES: usize = 200_000;
const MAX_BYTES: usize = 32 << 20;
/// Past this many different nestings, or this depth, a range's outer ranges are not followed.
const MAX_PATHS: usize = 400_000;
const MAX_DEPTH: u8 = 64;
/// The name for everything past the limits.
const OTHER: &str = "(other markers)";

/// Range ids are nearly dense, so they are kept in pages, at four bytes each.
const PAGE: u64 = 32;

/// A name within a chain of enclosing names. Path 0 stands for no range.
#[derive(Clone, Copy, Default)]
struct Path {
    parent: u32,
    name: u32,
    depth: u8,
}

/// The texts of markers in all processes, and which range of the current process has which.
pub struct Ranges {
    names: Vec<Rc<str>>,
    by_text: HashMap<Rc<str>, u32>,
    bytes: usize,
    paths: Vec<Path>,
    by_step: FxHashMap<(u32, u32), u32>,
    pages: FxHashMap<u64, Box<[u32; PAGE as usize]>>,
}

impl Default for Ranges {
    fn default() -> Self {
        Self {
            names: vec![OTHER.into()],
            by_text: HashMap::new(),
            bytes: 0,
            paths: vec![Path::default()],
            by_step: FxHashMap::default(),
            pages: FxHashMap::default(),
        }
    }
}

impl Ranges {
    /// Forgets the last process's range ids.
    pub fn next_process(&mut self) {
        self.pages.clear();
    }

    /// The index of a marker's text among [`Ranges::names`].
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

    /// Every text met so far.
    pub fn names(&self) -> &[Rc<str>] {
        &self.names
    }

    /// Takes note of a range of the current process.
    pub fn open(&mut self, range: &Range) {
        let name = self.intern(&range.text) as u32;
        let mut parent = self.path(range.parent) as u32;
        if self.paths[parent as usize].depth == MAX_DEPTH {
            parent = self.paths[parent as usize].parent;
        }
        if self.paths.len() > MAX_PATHS && !self.by_step.contains_key(&(parent, name)) {
            parent = 0;
        }
        let path = *self.by_step.entry((parent, name)).or_insert_with(|| {
            let depth = self.paths[parent as usize].depth + 1;
            self.paths.push(Path {
                parent,
                name,
                depth,
            });
            self.paths.len() as u32 - 1
        });
        self.pages.entry(range.id / PAGE).or_default()[(range.id % PAGE) as usize] = path;
    }

    /// A small number that stands for a range's name and those around it; 0 if there is no range.
    #[inline]
    pub fn path(&self, id: u64) -> usize {
        if id == 0 {
            return 0;
        }
        let page = self.pages.get(&(id / PAGE));
        page.map_or(0, |page| page[(id % PAGE) as usize] as usize)
    }

    /// A range's index among [`Ranges::names`], and its text.
    pub fn name(&self, id: u64) -> Option<(usize, &str)> {
        let index = self.paths[self.path(id)].name as usize;
        (index != 0).then(|| (index, &*self.names[index]))
    }

    /// The names along a path, innermost first, each once.
    pub fn enclosing(&self, mut path: usize) -> Vec<usize> {
        let mut names = Vec::new();
        while path != 0 {
            let Path { parent, name, .. } = self.paths[path];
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
    use super::*;

    #[test]
    fn ranges_that_are_never_popped_stay_within_the_depth() {
        let mut ranges = Ranges::default();
        for id in 1..=1000 {
            ranges.open(&aqltap_trace::make!(Range {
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
