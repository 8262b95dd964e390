//! The start of a file: who wrote it and how the rest is laid out.

use super::bytes::{In, MAX_UINT, Out, little_endian};
use super::{checkpoint, chunk};
use crate::model::Process;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

pub const MAGIC: [u8; 8] = *b"\x89AQLTAP\n";
pub const VERSION: u32 = 1;
/// The magic, the version, and the body's length and checksum.
pub const PREFIX_LEN: usize = 20;
pub const MAX_BODY: u64 = 1 << 20;
/// The least size limit.
pub const MIN_SIZE: u64 = 64 << 10;
const MIN_CELL: u64 = 2 << 10;
const CELLS: u64 = 32;

#[derive(Clone, Debug, Default)]
pub struct Header {
    /// Random. It names the live segment and seeds the checksums.
    pub id: u128,
    pub max_size: Option<u64>,
    /// The folder of the live segment; empty if there never was one.
    pub segment_dir: PathBuf,
    /// The inode of the process's pid namespace, or 0.
    pub pid_namespace: u64,
    /// When the process started, as `/proc` gives it.
    pub start_ticks: u64,
    pub process: Process,
}

/// Where things are in a file.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub seed: u32,
    /// The offset of the first of the two checkpoints.
    checkpoints: u64,
    /// The offset of the first chunk.
    pub data: u64,
    /// Under a size limit, the chunks lie in cells that are reused.
    pub ring: Option<Ring>,
}

#[derive(Clone, Copy, Debug)]
pub struct Ring {
    pub cell_size: u64,
    /// How many cells fit within the limit.
    pub cells: u64,
}

impl Layout {
    pub fn checkpoint(&self, number: u64) -> u64 {
        self.checkpoints + number % 2 * checkpoint::SIZE as u64
    }

    /// The largest body to write. Two such chunks fill a cell.
    pub fn capacity(&self) -> usize {
        let half_cell = self.ring.map_or(u64::MAX, |ring| {
            ring.cell_size / 2 - chunk::HEADER_LEN as u64 - 8
        });
        half_cell.min(chunk::CAPACITY as u64) as usize
    }
}

impl Header {
    /// The layout of a file whose header has `len` bytes.
    pub fn layout(&self, len: u64) -> Layout {
        let data = len + 2 * checkpoint::SIZE as u64;
        let ring = self.max_size.map(|max_size| {
            let room = max_size.saturating_sub(data);
            let cell_size = (room / CELLS).max(MIN_CELL);
            Ring {
                cell_size,
                cells: room / cell_size,
            }
        });
        Layout {
            seed: self.id as u32,
            checkpoints: len,
            data,
            ring,
        }
    }

    pub fn encode(&self) -> Vec<u8> {
        let p = &self.process;
        let texts = [&p.host, &p.boot_id, &p.run, &p.writer];
        let text_len: usize = texts
            .into_iter()
            .chain(&p.command)
            .map(|text| text.len() + MAX_UINT)
            .sum();
        let body = Out::collect(
            16 * MAX_UINT + text_len + self.segment_dir.as_os_str().len(),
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
            },
        );
        let numbers = [VERSION, body.len() as u32, chunk::checksum(0, &body)].map(u32::to_le_bytes);
        [&MAGIC, numbers.as_flattened(), &body].concat()
    }

    /// The version, the body's length and its checksum.
    pub fn decode_prefix(prefix: &[u8; PREFIX_LEN]) -> [u32; 3] {
        [8, 12, 16].map(|at| little_endian(&prefix[at..at + 4]) as u32)
    }

    pub fn decode_body(body: &[u8]) -> Option<Self> {
        let mut i = In::new(body);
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
                command: i.list(In::text),
            },
        };
        i.checked(header)
    }
}
