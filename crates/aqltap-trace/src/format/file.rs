//! Decides where in a trace file each chunk and checkpoint goes, and writes it there.
//!
//! Without a size limit, chunks are appended. With one, the space for chunks is divided into cells
//! of equal size, which are filled one after another. When all are used, the oldest cell is
//! overwritten. Definitions have cells of their own, and [`kept`](super::kept) says which stay.

use super::checkpoint::{self, Checkpoint};
use super::chunk::{self, ChunkBuilder, ChunkHeader, RecordSpan};
use super::event::PreviousPacket;
use super::header::{CellLayout, FileHeader, FileLayout};
use super::kept::{Copies, KeptDefinitions};
use super::waypoint::{WaypointMaker, WaypointRecord, each_dispatch};
use super::{definition, record, stream};
use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::ops::Deref;
use std::os::unix::fs::FileExt;

/// These bytes follow the last chunk of a cell. They stop a reader before it reaches the stale
/// chunks from the cell's previous use.
pub const END_OF_CELL: [u8; 8] = [0; 8];
/// Under a size limit, the list of packets in flight may take at most this many chunks, since each
/// of them displaces records.
const MAX_OVERFLOW_CHUNKS: usize = 4;

/// The storage that a trace file is written to.
pub trait Disk {
    /// Returns the open file, for one operation.
    fn file(&mut self) -> io::Result<impl Deref<Target = File>>;
}

impl Disk for File {
    fn file(&mut self) -> io::Result<impl Deref<Target = File>> {
        Ok(self)
    }
}

/// Returns the bytes that a new file starts with, which are its header and a first checkpoint, and
/// the layout of the file.
pub fn beginning(header: &FileHeader, first: &Checkpoint) -> (Vec<u8>, FileLayout) {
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

/// The file offsets of the part of a cell that has not been filled yet.
#[derive(Clone, Copy, Debug, Default)]
pub struct FreeSpace {
    pub at: u64,
    pub end: u64,
}

/// How far a trace file has been written, which is all that is needed to go on writing it.
#[derive(Debug, Default)]
pub struct Position {
    pub len: u64,
    pub next_serial: u64,
    pub last_checkpoint: u64,
    /// How many cells the file has so far.
    pub cells: u64,
    /// The indices of the cells that may be overwritten, oldest first. Cells that hold definitions
    /// are never among them.
    pub reusable: VecDeque<u64>,
    pub definitions: FreeSpace,
    pub records: FreeSpace,
    pub kept: KeptDefinitions,
    pub waypoints: WaypointMaker,
}

pub struct TraceFile<D> {
    pub disk: D,
    pub layout: FileLayout,
    position: Position,
    scratch: Vec<u8>,
}

impl<D: Disk> TraceFile<D> {
    /// Starts to write to a file that holds only the bytes from [`beginning`].
    pub fn new(disk: D, layout: FileLayout) -> Self {
        Self::resume(
            disk,
            layout,
            Position {
                len: layout.data,
                kept: KeptDefinitions::new(layout.room_for_definitions()),
                waypoints: WaypointMaker::new(&layout, Default::default()),
                ..Position::default()
            },
        )
    }

    pub fn resume(disk: D, layout: FileLayout, position: Position) -> Self {
        Self {
            disk,
            layout,
            position,
            scratch: Vec::new(),
        }
    }

    /// Writes a chunk, and divides one of dispatches that is too large for the file's cells. If that
    /// fails, the file is still valid and merely lacks records.
    pub fn append(&mut self, span: RecordSpan, body: &[u8]) -> io::Result<()> {
        if span.stream != stream::DISPATCHES || body.len() <= self.layout.capacity() {
            return self.append_whole(span, body);
        }
        let mut chunks = ChunkBuilder::new(span.stream, self.layout.capacity());
        let mut state = Box::default();
        each_dispatch(span, body, 0..u64::MAX, |it| {
            record::put(&mut chunks, &mut *state, it)
        });
        chunks.seal();
        chunks.sealed.iter().try_for_each(|chunk| {
            let first = span.first + chunk.span.first;
            self.append_whole(
                RecordSpan {
                    first,
                    ..chunk.span
                },
                &chunk.body,
            )
        })
    }

    fn append_whole(&mut self, span: RecordSpan, body: &[u8]) -> io::Result<()> {
        self.put(span, body)?;
        let Position {
            waypoints, kept, ..
        } = &mut self.position;
        waypoints.take(span, body, kept);
        // A waypoint that cannot be written stays due.
        if waypoints.is_due() && self.put_waypoint().is_ok() {
            self.position.waypoints.written();
        }
        Ok(())
    }

    fn put_waypoint(&mut self) -> io::Result<()> {
        let maker = &self.position.waypoints;
        let mut chunks = ChunkBuilder::new(stream::WAYPOINTS, self.layout.capacity());
        let waypoint = WaypointRecord(&maker.waypoint, &maker.adder.totals);
        record::put(&mut chunks, &mut (), &waypoint);
        chunks.seal();
        // Its pieces are numbered from a serial, so that they follow those of no other waypoint.
        let serial = self.position.next_serial;
        chunks.sealed.iter().try_for_each(|chunk| {
            let first = serial + chunk.span.first;
            self.put(
                RecordSpan {
                    first,
                    ..chunk.span
                },
                &chunk.body,
            )
        })
    }

    fn put(&mut self, span: RecordSpan, body: &[u8]) -> io::Result<()> {
        let Some(cell_layout) = self.layout.cell_layout else {
            return self.put_at_end(span, body);
        };
        if span.stream != stream::DEFINITIONS {
            self.position.kept.use_chunk(span.stream, body);
            self.restore_definitions(cell_layout);
        }
        self.make_room(cell_layout, span, body)?;
        let cell = self.put_in_cell(cell_layout, span, body)?;
        if span.stream == stream::DEFINITIONS {
            let kept = &mut self.position.kept;
            definition::each_in(span, body, |number, kind, body| {
                kept.add(number, kind, body, cell)
            });
        }
        Ok(())
    }

    /// Puts a chunk's header and body in `scratch`, and returns their length.
    fn encode(&mut self, span: RecordSpan, body: &[u8]) -> u64 {
        let seed = self.layout.seed;
        let serial = self.position.next_serial;
        let header = ChunkHeader {
            span,
            serial,
            len: body.len() as u32,
            checksum: chunk::checksum(seed, body),
        };
        self.position.next_serial += 1;
        self.scratch.clear();
        self.scratch.extend_from_slice(&header.encode(seed));
        self.scratch.extend_from_slice(body);
        header.size()
    }

    fn put_at_end(&mut self, span: RecordSpan, body: &[u8]) -> io::Result<()> {
        let size = self.encode(span, body);
        let file = self.disk.file()?;
        if let Err(error) = file.write_all_at(&self.scratch, self.position.len) {
            // Cut off the part of the chunk that was written. If that fails too, readers skip the
            // torn chunk because its checksum is wrong.
            let _ = file.set_len(self.position.len);
            return Err(error);
        }
        self.position.len += size;
        Ok(())
    }

    /// Sees to it that the current cell for a chunk's stream has room for the chunk.
    fn make_room(
        &mut self,
        cell_layout: CellLayout,
        span: RecordSpan,
        body: &[u8],
    ) -> io::Result<()> {
        let keep = stream::holds_definitions(span.stream);
        let needed = (chunk::HEADER_LEN + body.len() + END_OF_CELL.len()) as u64;
        if self.room(keep).at + needed > self.room(keep).end {
            *self.room(keep) = self.take_cell(cell_layout, keep)?;
        }
        if keep && self.position.kept.cell_count() > cell_layout.definition_cells() {
            self.give_up_definitions(cell_layout, needed)?;
        }
        Ok(())
    }

    /// Frees a cell of definitions. The wanted ones are first copied to the current cell, so that the
    /// file has them at every instant, but `needed` bytes of that cell are left free.
    fn give_up_definitions(&mut self, cell_layout: CellLayout, needed: u64) -> io::Result<()> {
        let capacity = self.layout.capacity();
        let Some((cell, chunks)) = self.position.kept.least_wanted_cell(capacity) else {
            return Ok(());
        };
        for copies in &chunks {
            let room = self.position.definitions;
            if room.at + (chunk::HEADER_LEN + copies.body.len()) as u64 + needed <= room.end {
                self.put_copies(cell_layout, copies)?;
            }
        }
        self.empty_cell(cell_layout, cell)?;
        self.position.kept.remove_cell(cell);
        self.position.reusable.push_front(cell);
        Ok(())
    }

    /// Writes again the definitions that have been given up, and that are about to be named. If that
    /// fails, the next record that names one tries again.
    fn restore_definitions(&mut self, cell_layout: CellLayout) {
        let chunks = self.position.kept.restore(self.layout.capacity());
        let _ = chunks.iter().try_for_each(|copies| {
            self.make_room(cell_layout, copies.span(), &copies.body)?;
            self.put_copies(cell_layout, copies)
        });
    }

    fn put_copies(&mut self, cell_layout: CellLayout, copies: &Copies) -> io::Result<()> {
        let cell = self.put_in_cell(cell_layout, copies.span(), &copies.body)?;
        self.position.kept.copied(copies, cell);
        Ok(())
    }

    /// Writes a chunk to the current cell for its stream, which must have room. Returns that cell.
    fn put_in_cell(
        &mut self,
        cell_layout: CellLayout,
        span: RecordSpan,
        body: &[u8],
    ) -> io::Result<u64> {
        let keep = stream::holds_definitions(span.stream);
        let (room, size) = (*self.room(keep), self.encode(span, body));
        self.scratch.extend_from_slice(&END_OF_CELL);
        // The chunk's first bytes replace the mark that ends the cell, and are written last. Until
        // then readers stop at the mark, so they see the chunk whole or not at all.
        let (head, rest) = self.scratch.split_at(END_OF_CELL.len());
        self.disk
            .file()?
            .write_all_at(rest, room.at + head.len() as u64)?;
        self.disk.file()?.write_all_at(head, room.at)?;
        self.position.len = self.position.len.max(room.at + self.scratch.len() as u64);
        self.room(keep).at += size;
        Ok((room.at - self.layout.data) / cell_layout.cell_size)
    }

    /// The rest of the current cell: with `keep`, that of definitions.
    fn room(&mut self, keep: bool) -> &mut FreeSpace {
        if keep {
            &mut self.position.definitions
        } else {
            &mut self.position.records
        }
    }

    /// Takes a cell that has never been used, or else the oldest that holds no definitions.
    fn take_cell(&mut self, cell_layout: CellLayout, keep: bool) -> io::Result<FreeSpace> {
        let reuse = self.position.cells >= cell_layout.cells;
        let cell = match self.position.reusable.front() {
            _ if !reuse => self.position.cells,
            Some(&oldest) => oldest,
            None => return Err(io::ErrorKind::FileTooLarge.into()),
        };
        let room = self.empty_cell(cell_layout, cell)?;
        let position = &mut self.position;
        if reuse {
            position.reusable.pop_front();
        } else {
            position.cells += 1;
        }
        if keep {
            position.kept.add_cell(cell);
        } else {
            position.reusable.push_back(cell);
            position.waypoints.cell_begun();
        }
        Ok(room)
    }

    fn empty_cell(&mut self, cell_layout: CellLayout, cell: u64) -> io::Result<FreeSpace> {
        let at = self.layout.data + cell * cell_layout.cell_size;
        self.disk.file()?.write_all_at(&END_OF_CELL, at)?;
        Ok(FreeSpace {
            at,
            end: at + cell_layout.cell_size,
        })
    }

    /// Gives a checkpoint its number and writes it over the older of the file's two. With
    /// `overflow`, the packets in flight that do not fit in the checkpoint are written as chunks
    /// before it.
    pub fn checkpoint(&mut self, checkpoint: &mut Checkpoint, overflow: bool) -> io::Result<()> {
        checkpoint.number = self.position.last_checkpoint + 1;
        if let Some(cell_layout) = self.layout.cell_layout {
            // A queue's oldest packet tells the most about a hang, so it is used last.
            let kept = &mut self.position.kept;
            checkpoint
                .packets
                .iter()
                .rev()
                .for_each(|packet| kept.use_packet(packet));
            self.restore_definitions(cell_layout);
        }
        if overflow {
            let listed = checkpoint.encode(self.layout.seed).1;
            let mut chunks = ChunkBuilder::new(stream::IN_FLIGHT, self.layout.capacity());
            let mut previous = PreviousPacket::default();
            checkpoint.packets[listed..]
                .iter()
                .for_each(|packet| record::put(&mut chunks, &mut previous, packet));
            chunks.seal();
            let most = if self.layout.cell_layout.is_some() {
                MAX_OVERFLOW_CHUNKS
            } else {
                usize::MAX
            };
            // A failure to write these chunks is ignored. The checkpoint holds the ledger, which
            // matters more than the list of packets, and it can be written even to a full disk.
            let _ = (chunks.sealed.iter().take(most)).try_for_each(|chunk| {
                self.append(
                    RecordSpan {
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
            .file()?
            .write_all_at(&bytes, self.layout.checkpoint(checkpoint.number))?;
        self.position.last_checkpoint = checkpoint.number;
        self.position.kept.after_checkpoint();
        Ok(())
    }
}
