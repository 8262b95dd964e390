//! The header of a trace file, which says which process wrote the file and how the rest is laid
//! out.

use super::bytes::{ByteReader, ByteWriter, MAX_UINT, little_endian};
use super::file::END_OF_CELL;
use super::{checkpoint, chunk};
use crate::model::Process;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

pub const MAGIC: [u8; 8] = *b"\x89AQLTAP\n";
pub const VERSION: u32 = 1;
/// The length of the header's fixed part: the magic, the version, and the length and checksum of
/// the header's body.
pub const PREFIX_LEN: usize = 20;
pub const MAX_BODY: u64 = 1 << 20;
/// The smallest size limit that a trace file can have, in bytes.
pub const MIN_SIZE: u64 = 64 << 10;
/// The header has no more numbers than this, apart from the lengths of its texts.
const MAX_FIELDS: usize = 16;
const MAX_HOST_CHARS: usize = 64;
const MIN_CELL: u64 = 2 << 10;
/// Under a size limit, the space for chunks is divided into this many cells, unless they would be
/// smaller than `MIN_CELL` bytes.
const CELLS: u64 = 32;
/// Definitions leave this many cells for the other records.
const MIN_RECORD_CELLS: u64 = 8;
/// The most bytes of a waypoint's kernels, and of its open ranges or copies, however large the file.
const MOST_TOTALS: u64 = 4 << 20;
const MOST_OPEN: u64 = 128 << 10;

#[derive(Clone, Debug, Default)]
pub struct FileHeader {
    /// The trace's random id. It is part of the live segment's name, and its low bits seed the
    /// checksums.
    pub id: u128,
    pub max_size: Option<u64>,
    /// The folder that holds the live segment. It is empty for a trace that never had a segment.
    pub segment_dir: PathBuf,
    /// The inode of the process's pid namespace, or 0 if that is not known.
    pub pid_namespace: u64,
    /// When the process started, in the clock ticks of `/proc/PID/stat`. Readers use it to tell the
    /// process from a later one with the same pid.
    pub start_ticks: u64,
    pub process: Process,
}

/// Where the checkpoints and the chunks lie in a trace file.
#[derive(Clone, Copy, Debug)]
pub struct FileLayout {
    /// The value that the checksums of the file's chunks and checkpoints start from.
    pub seed: u32,
    /// The offset of the first of the two checkpoints.
    checkpoints: u64,
    /// The offset of the first chunk.
    pub data: u64,
    /// The cells that hold the chunks, if the file has a size limit. Cells are overwritten in turn.
    pub cell_layout: Option<CellLayout>,
}

#[derive(Clone, Copy, Debug)]
pub struct CellLayout {
    pub cell_size: u64,
    /// How many cells fit within the file's size limit.
    pub cells: u64,
}

impl CellLayout {
    /// The most cells that hold definitions. There is one more while some are being moved.
    pub fn definition_cells(&self) -> u64 {
        self.cells.saturating_sub(MIN_RECORD_CELLS + 1).max(1)
    }
}

impl FileLayout {
    /// How many bytes of definitions a file with a size limit is sure to keep. They fill half of
    /// their cells, so there is always a cell from which they can be moved into half of another.
    pub fn room_for_definitions(&self) -> usize {
        self.cell_layout.map_or(0, |all| {
            // Half of a large cell takes several chunks, and a 256th of it is ample for their headers.
            let half = all.cell_size / 2;
            let in_chunks = (half - half / 256).saturating_sub(2 * chunk::HEADER_LEN as u64);
            all.definition_cells() as usize * self.capacity().max(in_chunks as usize)
        })
    }

    /// How many bytes the kernels' totals may take.
    pub fn room_for_totals(&self) -> usize {
        (self.cell_layout).map_or(usize::MAX, |all| all.cell_size.min(MOST_TOTALS) as usize)
    }

    /// How many bytes a waypoint's open ranges may take, and its open copies.
    pub fn room_for_open(&self) -> usize {
        (self.cell_layout).map_or(MOST_OPEN, |all| (all.cell_size / 4).min(MOST_OPEN)) as usize
    }

    /// Whether a file of this length has begun its last cell, and so may have overwritten others.
    pub fn is_full(&self, len: u64) -> bool {
        let last = |all: CellLayout| all.cells.saturating_sub(1) * all.cell_size;
        (self.cell_layout).is_some_and(|all| len.saturating_sub(self.data) > last(all))
    }

    pub fn checkpoint(&self, number: u64) -> u64 {
        self.checkpoints + number % 2 * checkpoint::SIZE as u64
    }

    /// The most bytes of records that a writer puts in one chunk. Under a size limit, it is chosen
    /// so that two full chunks fit in a cell.
    pub fn capacity(&self) -> usize {
        let half_cell = self.cell_layout.map_or(u64::MAX, |cell_layout| {
            cell_layout.cell_size / 2 - chunk::HEADER_LEN as u64 - END_OF_CELL.len() as u64
        });
        half_cell.min(chunk::CAPACITY as u64) as usize
    }
}

impl FileHeader {
    /// Returns `HOST-PID-RANDOM.aqltap`, where `RANDOM` is 48 bits of the trace's id.
    pub fn file_name(&self) -> String {
        let Self { process, id, .. } = self;
        let host: String = process
            .host
            .chars()
            .filter(|&c| c.is_ascii_alphanumeric() || "-_.".contains(c))
            .take(MAX_HOST_CHARS)
            .collect();
        format!(
            "{}-{}-{:012x}.aqltap",
            host.trim_start_matches(['.', '-']),
            process.pid,
            *id as u64 >> 16
        )
    }

    /// Drops words from the end of the command until the header takes at most half of the size limit.
    pub fn fit_to_limit(&mut self) {
        let most = self.max_size.map_or(u64::MAX, |max_size| max_size / 2);
        while self.encode().len() as u64 > most && !self.process.command.is_empty() {
            let words = &mut self.process.command;
            words.truncate(words.len() * 7 / 8);
        }
    }

    /// The layout of a file whose header has `len` bytes.
    pub fn layout(&self, len: u64) -> FileLayout {
        let data = len + 2 * checkpoint::SIZE as u64;
        let cell_layout = self.max_size.map(|max_size| {
            let room = max_size.saturating_sub(data);
            let cell_size = (room / CELLS).max(MIN_CELL);
            CellLayout {
                cell_size,
                cells: room / cell_size,
            }
        });
        FileLayout {
            seed: self.id as u32,
            checkpoints: len,
            data,
            cell_layout,
        }
    }

    pub fn encode(&self) -> Vec<u8> {
        let p = &self.process;
        let texts = [&p.host, &p.boot_id, &p.run, &p.writer];
        let text_len: usize = texts
            .into_iter()
            .chain(&p.command)
            .chain(&p.snapshot_reason)
            .map(|text| text.len() + MAX_UINT)
            .sum();
        let body = ByteWriter::collect(
            MAX_FIELDS * MAX_UINT + text_len + self.segment_dir.as_os_str().len(),
            |out| {
                out.uint(self.id as u64);
                out.uint((self.id >> 64) as u64);
                out.uint(self.max_size.unwrap_or(0));
                out.string(self.segment_dir.as_os_str().as_bytes());
                out.uint(self.pid_namespace);
                out.uint(self.start_ticks);
                out.uint(p.pid);
                out.uint(p.ppid);
                out.option(p.rank);
                out.uint(p.start_ns);
                out.uint(p.start_unix_ns);
                out.uint(p.modelled_times);
                texts.into_iter().for_each(|text| out.string(text));
                out.uint(p.command.len() as u64);
                p.command.iter().for_each(|word| out.string(word));
                p.snapshot_reason.iter().for_each(|text| out.string(text));
            },
        );
        let numbers = [VERSION, body.len() as u32, chunk::checksum(0, &body)].map(u32::to_le_bytes);
        [&MAGIC, numbers.as_flattened(), &body].concat()
    }

    /// Returns the format's version, the length of the header's body, and that body's checksum.
    pub fn decode_prefix(prefix: &[u8; PREFIX_LEN]) -> [u32; 3] {
        [8, 12, 16].map(|at| little_endian(&prefix[at..at + 4]) as u32)
    }

    pub fn decode_body(body: &[u8]) -> Option<Self> {
        let mut i = ByteReader::new(body);
        let header = Self {
            id: u128::from(i.uint()) | u128::from(i.uint()) << 64,
            max_size: Some(i.uint()).filter(|&size| size != 0),
            segment_dir: OsStr::from_bytes(i.string()).into(),
            pid_namespace: i.uint(),
            start_ticks: i.uint(),
            process: Process {
                pid: i.u32(),
                ppid: i.u32(),
                rank: i.option(),
                start_ns: i.uint(),
                start_unix_ns: i.uint(),
                modelled_times: i.bool(),
                host: i.text(),
                boot_id: i.text(),
                run: i.text(),
                writer: i.text(),
                command: i.list(ByteReader::text),
                snapshot_reason: (!i.is_empty()).then(|| i.text()),
            },
        };
        i.checked(header)
    }
}
