//! What many dispatches have in common, so that a format can encode it once for all of them.

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::records::ExportedDispatch;

/// When the encodings that are kept take this many bytes, they are dropped and made again as needed.
const MAX_BYTES: usize = 16 << 20;
/// An estimate of the bytes that keeping a string of bytes takes, beyond the string itself.
const OVERHEAD: usize = 128;

/// Dispatches of one process that have the same shape differ only in their ids, times, flags, grid
/// and range. The queue stands for the device.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Shape(u64, u64, u64, u64, u64, u64);

impl Shape {
    /// The fields are packed into words, which makes a shape quicker to hash and to compare.
    #[inline]
    pub fn of(row: &ExportedDispatch<'_>) -> Self {
        let (d, pair) = (row.dispatch, |a: u32, b: u32| {
            u64::from(a) << 32 | u64::from(b)
        });
        let [x, y, z] = d.workgroup.map(u32::from);
        Self(
            row.site.map_or(0, |site| site.id),
            pair(row.name.index as u32, d.kernel),
            pair(d.queue, d.thread),
            row.stream.map_or(u64::MAX, u64::from),
            pair(d.lds, d.scratch),
            pair(x << 16 | y, z),
        )
    }
}

/// What a format has made of each of one process's shapes, as `N` strings of bytes, in bounded memory.
#[derive(Default)]
pub struct Encodings<const N: usize> {
    places: FxHashMap<Shape, usize>,
    all: Vec<[Vec<u8>; N]>,
    bytes: usize,
}

impl<const N: usize> Encodings<N> {
    /// The encoding of a dispatch's shape, which `encode` makes if there is none.
    #[inline]
    pub fn of(
        &mut self,
        row: &ExportedDispatch<'_>,
        encode: impl FnOnce() -> Result<[Vec<u8>; N]>,
    ) -> Result<&[Vec<u8>; N]> {
        let place = match self.places.get(&Shape::of(row)) {
            Some(&place) => place,
            None => self.add(row, encode()?),
        };
        Ok(&self.all[place])
    }

    #[cold]
    fn add(&mut self, row: &ExportedDispatch<'_>, encoding: [Vec<u8>; N]) -> usize {
        if self.bytes > MAX_BYTES {
            self.clear();
        }
        let place = self.all.len();
        self.bytes += encoding
            .iter()
            .map(|it| it.capacity() + OVERHEAD)
            .sum::<usize>();
        self.places.insert(Shape::of(row), place);
        self.all.push(encoding);
        place
    }

    pub fn clear(&mut self) {
        *self = Self::default();
    }
}
