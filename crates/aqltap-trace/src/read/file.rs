//! An open trace file: its header, its checkpoints, and the walk over its chunks.

use super::ErrorKind;
use crate::format::checkpoint::{self, Checkpoint};
use crate::format::chunk::{self, ChunkHeader, HEADER_LEN};
use crate::format::file::END_OF_CELL;
use crate::format::header::{self, FileHeader, FileLayout};
use crate::format::stream;
use crate::model::{Damage, DamageKind};
use crate::os::host;
use std::collections::{BTreeMap, HashMap};
use std::fs::{File, Metadata, OpenOptions};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

/// The fewest bytes that are read from the file at a time, so that a series of small chunks takes
/// few system calls.
const WINDOW: usize = 4096;
const PAGE: u64 = host::PAGE as u64;
/// A chunk's header has its magic and the low byte of its stream in its first five bytes.
const TELLING_BYTES: usize = 5;

/// An open trace file, with a cache of the bytes that were read last.
#[derive(Debug)]
pub struct FileReader {
    pub file: File,
    pub header: FileHeader,
    pub layout: FileLayout,
    pub owner: u32,
    /// The file's length when it was opened, or at the last [`FileReader::refresh`].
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

impl FileReader {
    pub fn open(path: &Path, write: bool) -> Result<Self, ErrorKind> {
        // The path may turn out to be a FIFO, and without `O_NONBLOCK` opening that would wait for
        // ever.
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
        let [version, len, checksum] = FileHeader::decode_prefix(&prefix);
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
            .then(|| FileHeader::decode_body(&body))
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

    /// Whether `path` leads to the same file that this reader has open, and not to a copy of it.
    pub fn is_at(&self, path: &Path) -> bool {
        let identity = |metadata: Metadata| (metadata.dev(), metadata.ino());
        let named = path.metadata().map(identity);
        named.is_ok_and(|named| self.file.metadata().is_ok_and(|own| identity(own) == named))
    }

    /// Empties the cache and looks up the file's length again, so that later reads see what has
    /// been written since.
    pub fn refresh(&mut self) -> io::Result<()> {
        self.window_len = 0;
        self.len = self.file.metadata()?.len();
        Ok(())
    }

    /// Returns the newer of the file's two checkpoints, leaving out any that fails its checksum.
    pub fn checkpoint(&self) -> io::Result<Option<Checkpoint>> {
        let mut bytes = vec![0; 2 * checkpoint::SIZE];
        let len = read_at(&self.file, &mut bytes, self.layout.checkpoint(0))?;
        let readable = bytes[..len]
            .chunks(checkpoint::SIZE)
            .filter_map(|bytes| Checkpoint::decode(bytes, self.layout.seed));
        Ok(readable.max_by_key(|checkpoint| checkpoint.number))
    }

    /// Returns `len` bytes from `offset`, or fewer if the file ends first.
    fn bytes(&mut self, offset: u64, len: usize) -> io::Result<&[u8]> {
        if offset < self.window_at || offset + len as u64 > self.window_at + self.window_len as u64
        {
            // Read a little more than was asked for, so that the next chunk's header is already in
            // the cache.
            let wanted = (len + HEADER_LEN).max(WINDOW);
            self.window.resize(self.window.len().max(wanted), 0);
            self.window_len = 0;
            self.window_len = read_at(&self.file, &mut self.window[..wanted], offset)?;
            self.window_at = offset;
        }
        let bytes = &self.window[(offset - self.window_at) as usize..self.window_len];
        Ok(&bytes[..len.min(bytes.len())])
    }

    fn chunk_header(&mut self, offset: u64) -> io::Result<Option<ChunkHeader>> {
        let seed = self.layout.seed;
        Ok(ChunkHeader::decode(self.bytes(offset, HEADER_LEN)?, seed))
    }

    /// Returns the records of the chunk at `offset`, or `None` if they are cut short or fail their
    /// checksum.
    pub fn body(&mut self, offset: u64, header: &ChunkHeader) -> io::Result<Option<&[u8]>> {
        let seed = self.layout.seed;
        let body = self.bytes(offset + HEADER_LEN as u64, header.len as usize)?;
        Ok(
            (body.len() == header.len as usize && chunk::checksum(seed, body) == header.checksum)
                .then_some(body),
        )
    }

    /// Searches for a valid chunk header from `offset` on. Returns its offset, or `end` if there is
    /// none before that.
    fn find_chunk(&mut self, mut offset: u64, end: u64) -> io::Result<u64> {
        let seed = self.layout.seed;
        while offset < end {
            let bytes = self.bytes(offset, WINDOW + HEADER_LEN - 1)?;
            if bytes.len() < HEADER_LEN {
                break;
            }
            if let Some(at) = bytes
                .windows(HEADER_LEN)
                .position(|bytes| ChunkHeader::decode(bytes, seed).is_some())
            {
                return Ok(end.min(offset + at as u64));
            }
            offset += WINDOW as u64;
        }
        Ok(end)
    }

    /// Whether the mark that ends a cell, [`END_OF_CELL`], is at `offset`.
    ///
    /// A kill can cut a write short at a page boundary. If the mark spans two pages, only one part
    /// of it may have been written, or only one part overwritten by the next chunk's header. So
    /// zeros in either part count as the mark, unless a whole valid header is there.
    fn ends_cell(&mut self, offset: u64) -> io::Result<bool> {
        let is_header = self.chunk_header(offset)?.is_some();
        let bytes = self.bytes(offset, END_OF_CELL.len())?;
        let is_mark = |part: &[u8]| part.iter().all(|&byte| byte == END_OF_CELL[0]);
        let in_page = (PAGE - offset % PAGE) as usize;
        Ok(match bytes.split_at_checked(in_page) {
            Some((first, second)) if in_page < END_OF_CELL.len() && !is_header => {
                // Bytes 5 to 7 of every chunk header are zero. If only those lie in the second
                // page, zeros there are no evidence of the mark.
                is_mark(first) || in_page < TELLING_BYTES && !second.is_empty() && is_mark(second)
            }
            _ => bytes == END_OF_CELL,
        })
    }

    /// Lists the file's cells, oldest first. A file without a size limit is treated as one large
    /// cell.
    pub fn cells(&mut self) -> io::Result<Vec<Cell>> {
        let data = self.layout.data;
        let Some(cell_layout) = self.layout.cell_layout else {
            return Ok(vec![Cell {
                index: 0,
                start: data,
                end: self.len,
                first: None,
                next_serial: u64::MAX,
            }]);
        };
        let mut cells = Vec::new();
        for index in 0..self
            .len
            .saturating_sub(data)
            .div_ceil(cell_layout.cell_size)
        {
            let start = data + index * cell_layout.cell_size;
            let end = self.len.min(start + cell_layout.cell_size);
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
        for cell in cells
            .iter_mut()
            .rev()
            .filter(|cell| !cell.holds_definitions())
        {
            cell.next_serial = next_serial;
            next_serial = cell.serial().unwrap_or(next_serial);
        }
        Ok(cells)
    }

    /// Returns what lies at `offset` in a cell: a chunk, some damaged bytes, or the end of the
    /// cell.
    pub fn find(&mut self, cell: &Cell, offset: u64) -> io::Result<FileEntry> {
        if offset >= cell.end {
            return Ok(FileEntry::End);
        }
        let rest = cell.end - offset;
        let cut_short = FileEntry::Damage(Damage {
            kind: DamageKind::Truncated,
            offset,
            bytes: rest,
        });
        match self.chunk_header(offset)? {
            // This chunk is newer than the next cell, so the writer has overwritten the cell since
            // we listed it. Its new chunks are left for the next poll, to keep them in order.
            Some(header) if header.serial >= cell.next_serial => return Ok(FileEntry::End),
            // So it has if a cell of definitions now holds other records.
            Some(header)
                if cell.holds_definitions() && !stream::holds_definitions(header.span.stream) =>
            {
                return Ok(FileEntry::End);
            }
            Some(header) if header.size() <= rest => return Ok(FileEntry::Chunk(header)),
            Some(_) if cell.end == self.len => return Ok(cut_short),
            None if self.layout.cell_layout.is_some() && self.ends_cell(offset)? => {
                return Ok(FileEntry::End);
            }
            None if rest < HEADER_LEN as u64 && cell.end == self.len => return Ok(cut_short),
            _ => {}
        }
        let bytes = self.find_chunk(offset + 1, cell.end)? - offset;
        Ok(FileEntry::Damage(Damage {
            kind: DamageKind::Corrupt,
            offset,
            bytes,
        }))
    }
}

/// A region of the file whose chunks lie in the order in which they were written.
#[derive(Clone, Copy, Debug)]
pub struct Cell {
    pub index: u64,
    pub start: u64,
    pub end: u64,
    first: Option<ChunkHeader>,
    /// The serial of the first chunk of the next newer cell. A chunk in this cell with that serial
    /// or a later one shows that the cell has been overwritten.
    next_serial: u64,
}

impl Cell {
    pub fn serial(&self) -> Option<u64> {
        self.first.map(|first| first.serial)
    }

    /// Whether the cell holds definitions, and so nothing else.
    pub fn holds_definitions(&self) -> bool {
        self.first
            .is_some_and(|first| stream::holds_definitions(first.span.stream))
    }
}

pub enum FileEntry {
    Chunk(ChunkHeader),
    Damage(Damage),
    End,
}

/// Remembers how far each cell of a file has been read, so that the next poll goes on from there.
#[derive(Debug, Default)]
pub struct ChunkCursor {
    /// For each cell's index, the serial of the cell's first chunk and the offset to go on from. If
    /// that serial changes, the cell has been overwritten and is read from its start.
    positions: BTreeMap<u64, (Option<u64>, u64)>,
    /// For the serial of a chunk that is to be passed over, the offset to go on from.
    pub jumps: HashMap<u64, u64>,
}

impl ChunkCursor {
    /// Calls `visit` with the offset of each unread chunk or damaged region. If `visit` returns
    /// false, the next call shows it that entry again, along with all that follows it in the same
    /// cell.
    pub fn resume(
        &mut self,
        reader: &mut FileReader,
        mut visit: impl FnMut(
            &mut FileReader,
            u64,
            Result<ChunkHeader, Damage>,
        ) -> Result<bool, ErrorKind>,
    ) -> Result<(), ErrorKind> {
        for cell in reader.cells()? {
            let place = self
                .positions
                .entry(cell.index)
                .or_insert((cell.serial(), cell.start));
            if place.0 != cell.serial() {
                *place = (cell.serial(), cell.start);
            }
            let mut offset = place.1;
            loop {
                let (found, size) = match reader.find(&cell, offset)? {
                    FileEntry::Chunk(header) => match self.jumps.get(&header.serial) {
                        Some(&to) if to > offset => {
                            place.1 = if place.1 == offset { to } else { place.1 };
                            offset = to;
                            continue;
                        }
                        _ => (Ok(header), header.size()),
                    },
                    FileEntry::Damage(damage) => (Err(damage), damage.bytes),
                    FileEntry::End => break,
                };
                if visit(reader, offset, found)? && place.1 == offset {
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
    use crate::format::chunk::RecordSpan;

    /// Writes `bytes` across a page boundary, with the first three in the earlier page, and returns
    /// whether the reader takes them for the end of a cell.
    fn ends_with(reader: &mut FileReader, bytes: &[u8]) -> bool {
        let offset = 4 * PAGE - 3;
        reader.file.set_len(offset).unwrap();
        reader.file.write_all_at(bytes, offset).unwrap();
        reader.refresh().unwrap();
        reader.ends_cell(offset).unwrap()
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
        let mut reader = FileReader::open(&path, true).unwrap();
        let span = RecordSpan {
            stream: stream::DISPATCHES,
            first: 1,
            count: 1,
        };
        let header = ChunkHeader {
            span,
            serial: 1,
            len: 0,
            checksum: 0,
        };
        let whole = header.encode(reader.layout.seed);
        assert!(!ends_with(&mut reader, &whole));
        assert!(!ends_with(&mut reader, &whole[..3]));
        assert!(ends_with(&mut reader, &[0; 3]));
        for zeros in [0..3, 3..8, 0..8] {
            let mut torn = whole;
            torn[zeros].fill(0);
            assert!(ends_with(&mut reader, &torn));
        }
    }
}
