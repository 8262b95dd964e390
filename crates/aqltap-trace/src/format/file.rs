//! Puts chunks and checkpoints in their places in a file.

use super::checkpoint::{self, Checkpoint};
use super::chunk::{self, Gatherer, Span};
use super::event::PacketRow;
use super::header::{Header, Layout, Ring};
use super::{record, stream};
use std::collections::VecDeque;
use std::io;
use std::os::unix::fs::FileExt;

/// Follows the last chunk of a cell, over whatever the cell held before.
pub const END_OF_CELL: [u8; 8] = [0; 8];
/// Definitions may push the file past its limit, but never leave the records fewer cells than this.
const MIN_RECORD_CELLS: usize = 8;
/// Under a size limit, the most chunks that the packets in flight may take from the records.
const MAX_SPILL: usize = 4;

/// Where a trace's bytes go.
pub trait Disk {
    fn write_at(&mut self, bytes: &[u8], offset: u64) -> io::Result<()>;
    fn truncate(&mut self, len: u64) -> io::Result<()>;
}

impl Disk for std::fs::File {
    fn write_at(&mut self, bytes: &[u8], offset: u64) -> io::Result<()> {
        self.write_all_at(bytes, offset)
    }

    fn truncate(&mut self, len: u64) -> io::Result<()> {
        self.set_len(len)
    }
}

/// The bytes of a new file: its header and a first checkpoint.
pub fn beginning(header: &Header, first: &Checkpoint) -> (Vec<u8>, Layout) {
    let mut bytes = header.encode();
    let layout = header.layout(bytes.len() as u64);
    let first = Checkpoint {
        number: 0,
        file_len: layout.data,
        ..first.clone()
    };
    bytes.extend(first.encode(layout.seed).0);
    bytes.resize(layout.data as usize, 0);
    (bytes, layout)
}

/// The unused rest of a cell.
#[derive(Clone, Copy, Debug, Default)]
pub struct Room {
    pub at: u64,
    pub end: u64,
}

/// How far a file has been written.
#[derive(Debug, Default)]
pub struct Position {
    pub len: u64,
    pub next_serial: u64,
    pub last_checkpoint: u64,
    /// How many cells there are.
    pub cells: u64,
    /// The cells that may be reused, oldest first. Those with definitions never are.
    pub reusable: VecDeque<u64>,
    pub definitions: Room,
    pub records: Room,
}

pub struct TraceFile<D> {
    pub disk: D,
    pub layout: Layout,
    position: Position,
    scratch: Vec<u8>,
}

impl<D: Disk> TraceFile<D> {
    /// For a file that holds its [`beginning`].
    pub fn new(disk: D, layout: Layout) -> Self {
        Self::resume(
            disk,
            layout,
            Position {
                len: layout.data,
                ..Position::default()
            },
        )
    }

    pub fn resume(disk: D, layout: Layout, position: Position) -> Self {
        Self {
            disk,
            layout,
            position,
            scratch: Vec::new(),
        }
    }

    /// Writes a chunk. After a failure the file is valid, and lacks the chunk.
    pub fn append(&mut self, span: Span, body: &[u8]) -> io::Result<()> {
        let seed = self.layout.seed;
        let serial = self.position.next_serial;
        let header = chunk::Header {
            span,
            serial,
            len: body.len() as u32,
            checksum: chunk::checksum(seed, body),
        };
        self.position.next_serial += 1;
        self.scratch.clear();
        self.scratch.extend_from_slice(&header.encode(seed));
        self.scratch.extend_from_slice(body);
        if let Some(ring) = self.layout.ring {
            return self.put_in_cell(ring, span.stream == stream::DEFINITIONS);
        }
        if let Err(error) = self.disk.write_at(&self.scratch, self.position.len) {
            // If this fails too, readers skip the torn chunk.
            let _ = self.disk.truncate(self.position.len);
            return Err(error);
        }
        self.position.len += header.size();
        Ok(())
    }

    fn put_in_cell(&mut self, ring: Ring, keep: bool) -> io::Result<()> {
        let size = self.scratch.len() as u64;
        self.scratch.extend_from_slice(&END_OF_CELL);
        let mut room = *self.room(keep);
        if room.at + self.scratch.len() as u64 > room.end {
            room = self.take_cell(ring, keep)?;
            *self.room(keep) = room;
        }
        // The end of the cell is overwritten last, so a chunk appears whole or not at all.
        let (head, rest) = self.scratch.split_at(END_OF_CELL.len());
        self.disk.write_at(rest, room.at + head.len() as u64)?;
        self.disk.write_at(head, room.at)?;
        self.position.len = self.position.len.max(room.at + self.scratch.len() as u64);
        self.room(keep).at += size;
        Ok(())
    }

    fn room(&mut self, keep: bool) -> &mut Room {
        if keep {
            &mut self.position.definitions
        } else {
            &mut self.position.records
        }
    }

    fn take_cell(&mut self, ring: Ring, keep: bool) -> io::Result<Room> {
        let position = &mut self.position;
        let reuse = position.cells >= ring.cells
            && position.reusable.len() >= MIN_RECORD_CELLS + usize::from(keep);
        let cell = if reuse {
            position.reusable[0]
        } else {
            position.cells
        };
        let at = self.layout.data + cell * ring.cell_size;
        self.disk.write_at(&END_OF_CELL, at)?;
        if reuse {
            position.reusable.pop_front();
        } else {
            position.cells += 1;
        }
        if !keep {
            position.reusable.push_back(cell);
        }
        Ok(Room {
            at,
            end: at + ring.cell_size,
        })
    }

    /// Numbers a checkpoint and writes it over the older of the two. With `spill`, the packets
    /// that do not fit in it go into chunks.
    pub fn checkpoint(&mut self, checkpoint: &mut Checkpoint, spill: bool) -> io::Result<()> {
        checkpoint.number = self.position.last_checkpoint + 1;
        if spill {
            let listed = checkpoint.encode(self.layout.seed).1;
            let mut chunks = Gatherer::new(stream::IN_FLIGHT, self.layout.capacity());
            let mut row = PacketRow::default();
            checkpoint.packets[listed..]
                .iter()
                .for_each(|packet| record::put(&mut chunks, &mut row, packet));
            chunks.seal();
            let most = if self.layout.ring.is_some() {
                MAX_SPILL
            } else {
                usize::MAX
            };
            // The ledger matters more than the list, and needs no new space.
            let _ = (chunks.sealed.iter().take(most)).try_for_each(|chunk| {
                self.append(
                    Span {
                        first: checkpoint.number,
                        ..chunk.span
                    },
                    &chunk.body,
                )
            });
        }
        checkpoint.file_len = self.position.len;
        let bytes = checkpoint.encode(self.layout.seed).0;
        debug_assert!(bytes.len() <= checkpoint::SIZE);
        self.disk
            .write_at(&bytes, self.layout.checkpoint(checkpoint.number))?;
        self.position.last_checkpoint = checkpoint.number;
        Ok(())
    }
}
