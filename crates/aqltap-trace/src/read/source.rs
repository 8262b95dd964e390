//! An open trace file: its header, its checkpoints, and the walk over its chunks.

use super::ErrorKind;
use crate::format::checkpoint::{self, Checkpoint};
use crate::format::chunk::{self, HEADER_LEN};
use crate::format::file::END_OF_CELL;
use crate::format::header::{self, Header, Layout};
use crate::format::stream;
use crate::model::{Damage, DamageKind};
use std::collections::BTreeMap;
use std::fs::{File, Metadata, OpenOptions};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

/// The least that is read at a time, so that a run of small chunks takes few calls.
const WINDOW: usize = 4096;
const PAGE: u64 = 4096;

#[derive(Debug)]
pub struct Source {
    pub file: File,
    pub header: Header,
    pub layout: Layout,
    pub owner: u32,
    /// As of the last [`Source::refresh`].
    pub len: u64,
    window: Vec<u8>,
    window_at: u64,
    window_len: usize,
}

/// Reads until `bytes` is full or the file ends.
fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<usize> {
    let mut len = 0;
    while len < bytes.len() {
        match file.read_at(&mut bytes[len..], offset + len as u64) {
            Ok(0) => break,
            Ok(more) => len += more,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(len)
}

impl Source {
    pub fn open(path: &Path, write: bool) -> Result<Self, ErrorKind> {
        // Without O_NONBLOCK, opening a FIFO would wait for ever.
        let flags = libc::O_NONBLOCK | libc::O_NOCTTY | if write { libc::O_NOFOLLOW } else { 0 };
        let file = OpenOptions::new()
            .read(true)
            .write(write)
            .custom_flags(flags)
            .open(path)?;
        let metadata = file.metadata()?;
        let mut prefix = [0; header::PREFIX_LEN];
        let got = if metadata.is_file() {
            read_at(&file, &mut prefix, 0)?
        } else {
            0
        };
        if !prefix.starts_with(&header::MAGIC) {
            return Err(ErrorKind::NotATrace);
        }
        let [version, len, checksum] = Header::decode_prefix(&prefix);
        if version > header::VERSION {
            return Err(ErrorKind::Version(version));
        }
        if version == 0 || got < prefix.len() || u64::from(len) > header::MAX_BODY {
            return Err(ErrorKind::BadHeader);
        }
        let mut body = vec![0; len as usize];
        let whole = read_at(&file, &mut body, got as u64)? == body.len()
            && chunk::checksum(0, &body) == checksum;
        let header = whole
            .then(|| Header::decode_body(&body))
            .flatten()
            .ok_or(ErrorKind::BadHeader)?;
        let layout = header.layout((got + body.len()) as u64);
        Ok(Self {
            file,
            header,
            layout,
            owner: metadata.uid(),
            len: metadata.len(),
            window: Vec::new(),
            window_at: 0,
            window_len: 0,
        })
    }

    /// Whether `path` names this very file.
    pub fn is_at(&self, path: &Path) -> bool {
        let identity = |metadata: Metadata| (metadata.dev(), metadata.ino());
        let named = path.metadata().map(identity);
        named.is_ok_and(|named| self.file.metadata().is_ok_and(|own| identity(own) == named))
    }

    /// Forgets what it has read, and notes how long the file is now.
    pub fn refresh(&mut self) -> io::Result<()> {
        self.window_len = 0;
        self.len = self.file.metadata()?.len();
        Ok(())
    }

    /// The newer of the checkpoints that can be read.
    pub fn checkpoint(&self) -> io::Result<Option<Checkpoint>> {
        let mut bytes = vec![0; 2 * checkpoint::SIZE];
        let len = read_at(&self.file, &mut bytes, self.layout.checkpoint(0))?;
        let readable = bytes[..len]
            .chunks(checkpoint::SIZE)
            .filter_map(|bytes| Checkpoint::decode(bytes, self.layout.seed));
        Ok(readable.max_by_key(|checkpoint| checkpoint.number))
    }

    /// `len` bytes from `offset`, or fewer if the file ends first.
    fn bytes(&mut self, offset: u64, len: usize) -> io::Result<&[u8]> {
        if offset < self.window_at || offset + len as u64 > self.window_at + self.window_len as u64
        {
            // The next chunk's header comes along.
            let wanted = (len + HEADER_LEN).max(WINDOW);
            self.window.resize(self.window.len().max(wanted), 0);
            self.window_len = 0;
            self.window_len = read_at(&self.file, &mut self.window[..wanted], offset)?;
            self.window_at = offset;
        }
        let bytes = &self.window[(offset - self.window_at) as usize..self.window_len];
        Ok(&bytes[..len.min(bytes.len())])
    }

    fn chunk_header(&mut self, offset: u64) -> io::Result<Option<chunk::Header>> {
        let seed = self.layout.seed;
        Ok(chunk::Header::decode(self.bytes(offset, HEADER_LEN)?, seed))
    }

    /// A chunk's body, if it passes its checksum.
    pub fn body(&mut self, offset: u64, header: &chunk::Header) -> io::Result<Option<&[u8]>> {
        let seed = self.layout.seed;
        let body = self.bytes(offset + HEADER_LEN as u64, header.len as usize)?;
        Ok(
            (body.len() == header.len as usize && chunk::checksum(seed, body) == header.checksum)
                .then_some(body),
        )
    }

    /// The offset of the first chunk from `offset` on, or `end`.
    fn find_chunk(&mut self, mut offset: u64, end: u64) -> io::Result<u64> {
        let seed = self.layout.seed;
        while offset < end {
            let bytes = self.bytes(offset, WINDOW + HEADER_LEN - 1)?;
            if bytes.len() < HEADER_LEN {
                break;
            }
            if let Some(at) = bytes
                .windows(HEADER_LEN)
                .position(|bytes| chunk::Header::decode(bytes, seed).is_some())
            {
                return Ok(end.min(offset + at as u64));
            }
            offset += WINDOW as u64;
        }
        Ok(end)
    }

    /// Whether [`END_OF_CELL`] is at `offset`. Where it spans two pages, a kill may have cut its
    /// writing or its overwriting short between them.
    fn ends_cell(&mut self, offset: u64) -> io::Result<bool> {
        let is_header = self.chunk_header(offset)?.is_some();
        let bytes = self.bytes(offset, END_OF_CELL.len())?;
        let is_mark = |part: &[u8]| part.iter().all(|&byte| byte == END_OF_CELL[0]);
        let in_page = (PAGE - offset % PAGE) as usize;
        Ok(match bytes.split_at_checked(in_page) {
            Some((first, second)) if in_page < END_OF_CELL.len() && !is_header => {
                // Bytes 5 to 7 are zero in every header, so they prove nothing.
                is_mark(first) || in_page < 5 && !second.is_empty() && is_mark(second)
            }
            _ => bytes == END_OF_CELL,
        })
    }

    /// The cells, oldest first. A file without a size limit is one cell.
    pub fn cells(&mut self) -> io::Result<Vec<Cell>> {
        let data = self.layout.data;
        let Some(ring) = self.layout.ring else {
            return Ok(vec![Cell {
                index: 0,
                start: data,
                end: self.len,
                first: None,
                next_serial: u64::MAX,
            }]);
        };
        let mut cells = Vec::new();
        for index in 0..self.len.saturating_sub(data).div_ceil(ring.cell_size) {
            let start = data + index * ring.cell_size;
            let end = self.len.min(start + ring.cell_size);
            let first = match self.ends_cell(start)? {
                true => None,
                false => self
                    .find_chunk(start, end)
                    .and_then(|offset| match offset < end {
                        true => self.chunk_header(offset),
                        false => Ok(None),
                    })?,
            };
            cells.push(Cell {
                index,
                start,
                end,
                first,
                next_serial: u64::MAX,
            });
        }
        cells.sort_by_key(Cell::serial);
        let mut next_serial = u64::MAX;
        for cell in cells.iter_mut().rev().filter(|cell| !cell.is_kept()) {
            cell.next_serial = next_serial;
            next_serial = cell.serial().unwrap_or(next_serial);
        }
        Ok(cells)
    }

    /// What lies at `offset` in a cell.
    pub fn find(&mut self, cell: &Cell, offset: u64) -> io::Result<Found> {
        if offset >= cell.end {
            return Ok(Found::End);
        }
        let rest = cell.end - offset;
        let cut_short = Found::Damage(Damage {
            kind: DamageKind::Truncated,
            offset,
            bytes: rest,
        });
        match self.chunk_header(offset)? {
            // The cell has been reused since it was listed.
            Some(header) if header.serial >= cell.next_serial => return Ok(Found::End),
            Some(header) if header.size() <= rest => return Ok(Found::Chunk(header)),
            Some(_) if cell.end == self.len => return Ok(cut_short),
            None if self.layout.ring.is_some() && self.ends_cell(offset)? => return Ok(Found::End),
            None if rest < HEADER_LEN as u64 && cell.end == self.len => return Ok(cut_short),
            _ => {}
        }
        let bytes = self.find_chunk(offset + 1, cell.end)? - offset;
        Ok(Found::Damage(Damage {
            kind: DamageKind::Corrupt,
            offset,
            bytes,
        }))
    }
}

/// A run of chunks in the order of their writing.
#[derive(Clone, Copy, Debug)]
pub struct Cell {
    pub index: u64,
    pub start: u64,
    pub end: u64,
    first: Option<chunk::Header>,
    /// No chunk of it was written this late.
    next_serial: u64,
}

impl Cell {
    pub fn serial(&self) -> Option<u64> {
        self.first.map(|first| first.serial)
    }

    /// Whether it holds definitions, and so is never reused.
    pub fn is_kept(&self) -> bool {
        self.first
            .is_some_and(|first| first.span.stream == stream::DEFINITIONS)
    }
}

pub enum Found {
    Chunk(chunk::Header),
    Damage(Damage),
    End,
}

/// Remembers how far each cell has been read.
#[derive(Debug, Default)]
pub struct Walk {
    /// By cell: its serial then, and the offset to go on from.
    places: BTreeMap<u64, (Option<u64>, u64)>,
}

impl Walk {
    /// Shows `visit` each chunk and each damaged place, with its offset. What it answers false to
    /// is shown again the next time, with all that follows in its cell.
    pub fn resume(
        &mut self,
        source: &mut Source,
        mut visit: impl FnMut(
            &mut Source,
            u64,
            Result<chunk::Header, Damage>,
        ) -> Result<bool, ErrorKind>,
    ) -> Result<(), ErrorKind> {
        for cell in source.cells()? {
            let place = self
                .places
                .entry(cell.index)
                .or_insert((cell.serial(), cell.start));
            if place.0 != cell.serial() {
                *place = (cell.serial(), cell.start);
            }
            let mut offset = place.1;
            loop {
                let (found, size) = match source.find(&cell, offset)? {
                    Found::Chunk(header) => (Ok(header), header.size()),
                    Found::Damage(damage) => (Err(damage), damage.bytes),
                    Found::End => break,
                };
                if visit(source, offset, found)? && place.1 == offset {
                    place.1 += size;
                }
                offset += size;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::chunk::Span;

    /// Whether a cell ends with `bytes`, the first three of which lie in one page.
    fn ends_with(source: &mut Source, bytes: &[u8]) -> bool {
        let offset = 4 * PAGE - 3;
        source.file.set_len(offset).unwrap();
        source.file.write_all_at(bytes, offset).unwrap();
        source.refresh().unwrap();
        source.ends_cell(offset).unwrap()
    }

    #[test]
    fn a_mark_that_a_kill_tore_between_pages_still_ends_its_cell() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("sample.aqltap");
        std::fs::write(
            &path,
            include_bytes!("../../../../tests/samples/version-1.aqltap"),
        )
        .unwrap();
        let mut source = Source::open(&path, true).unwrap();
        let span = Span {
            stream: stream::DISPATCHES,
            first: 1,
            count: 1,
        };
        let header = chunk::Header {
            span,
            serial: 1,
            len: 0,
            checksum: 0,
        };
        let whole = header.encode(source.layout.seed);
        assert!(!ends_with(&mut source, &whole));
        assert!(!ends_with(&mut source, &whole[..3]));
        assert!(ends_with(&mut source, &[0; 3]));
        for zeros in [0..3, 3..8, 0..8] {
            let mut torn = whole;
            torn[zeros].fill(0);
            assert!(ends_with(&mut source, &torn));
        }
    }
}
