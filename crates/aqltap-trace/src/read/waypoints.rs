//! Remembers where a file's waypoints are, and decodes one when it is needed.

use super::file::FileReader;
use crate::format::chunk::ChunkHeader;
use crate::format::record::PartJoiner;
use crate::format::waypoint::{self, Waypoint};
use crate::totals::Totals;

/// A file with a size limit never holds more waypoints than this.
const MOST_UNDER_LIMIT: usize = 64;

/// The offset and the header of each chunk of one waypoint.
type Pieces = Vec<(u64, ChunkHeader)>;

#[derive(Clone, Debug, Default)]
pub struct Waypoints {
    /// Oldest first. Some may have been overwritten since.
    all: Vec<Pieces>,
    /// The serial of the newest chunk in `all`, and of the newest that has been decoded.
    noted: Option<u64>,
    decoded: Option<u64>,
    pub newest: Option<Box<(Waypoint, Totals)>>,
}

fn decode(reader: &mut FileReader, pieces: &Pieces) -> Option<(Waypoint, Totals)> {
    let mut parts = PartJoiner::default();
    pieces.iter().find_map(|(offset, header)| {
        waypoint::read(header.span, reader.body(*offset, header).ok()??, &mut parts)
    })
}

impl Waypoints {
    /// Takes note of a chunk of the stream of waypoints. They come in the order of their writing.
    pub fn note(&mut self, offset: u64, header: ChunkHeader) {
        if self.noted >= Some(header.serial) {
            return;
        }
        self.noted = Some(header.serial);
        let goes_on = |pieces: &Pieces| pieces[pieces.len() - 1].1.span.end() == header.span.first;
        match self.all.last_mut() {
            Some(pieces) if goes_on(pieces) => pieces.push((offset, header)),
            _ => self.all.push(vec![(offset, header)]),
        }
    }

    /// Brings [`Self::newest`] up to date, in a file with a size limit.
    pub fn read_newest(&mut self, reader: &mut FileReader) {
        self.all
            .drain(..self.all.len().saturating_sub(MOST_UNDER_LIMIT));
        let serial = |pieces: &Pieces| pieces.last().map(|(_, header)| header.serial);
        let news = self.all.iter().rev();
        let mut news = news.take_while(|pieces| serial(pieces) > self.decoded);
        if let Some((pieces, newest)) = news.find_map(|it| Some((it, decode(reader, it)?))) {
            (self.decoded, self.newest) = (serial(pieces), Some(Box::new(newest)));
        }
    }

    /// Divides the waypoints into those of which `is_early` holds, and the later ones. Returns the
    /// last of the former and the first of the latter.
    pub fn around(
        &self,
        reader: &mut FileReader,
        is_early: impl Fn(&Waypoint) -> bool,
    ) -> (Option<Waypoint>, Option<Waypoint>) {
        let (mut early, mut late) = (None, None);
        let mut rest = Vec::from_iter(&self.all);
        while !rest.is_empty() {
            let middle = rest.len() / 2;
            match decode(reader, rest[middle]) {
                Some((one, _)) if is_early(&one) => (early, _) = (Some(one), rest.drain(..=middle)),
                Some((one, _)) => (late, _) = (Some(one), rest.truncate(middle)),
                None => _ = rest.remove(middle),
            }
        }
        (early, late)
    }
}
