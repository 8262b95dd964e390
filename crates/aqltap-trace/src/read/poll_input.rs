//! What a poll starts from: whether the process lives, its best checkpoint, and the records that
//! only its live segment may have.

use super::file::FileReader;
use super::{apparent_ending, is_alive, writer_liveness};
use crate::format::checkpoint::Checkpoint;
use crate::format::chunk::{Chunk, RecordSpan};
use crate::format::{PerStream, stream};
use crate::model::{Damage, DamageKind, Ending};
use crate::os::clock;
use crate::os::host::Liveness;
use crate::segment::reader::SegmentReader;
use std::io;

const MAX_DAMAGE: usize = 100;
/// If we cannot check a process directly, as on another host, we take it for dead once its last
/// checkpoint is this old.
const SILENCE_NS: u64 = 30_000_000_000;

/// What one poll has gathered before it reads the file's chunks.
pub struct PollInput {
    pub checkpoint: Checkpoint,
    /// Copies of the live segment's buffers that have unread records.
    pub chunks: Vec<Chunk>,
    /// The process has ended and the checkpoint comes from the file, so the file may hold records
    /// that were written after that checkpoint.
    pub outdated: bool,
    /// From this offset on, the file may be in the middle of a write, or may end in a torn chunk
    /// that the segment still has. Bytes that look damaged there are not reported.
    pub being_written_from: u64,
    /// For each stream, the lowest number at which a chunk with unread records begins.
    pub first_unread: PerStream,
}

impl PollInput {
    /// Gets the checkpoint, and then the segment's chunks that `is_unread` picks. A missing checkpoint
    /// is added to `damage`.
    pub fn gather(
        reader: &FileReader,
        segment: Option<&SegmentReader>,
        is_unread: impl Fn(RecordSpan) -> bool,
        damage: &mut Vec<Damage>,
    ) -> io::Result<Self> {
        let header = &reader.header;

        // Whether the process lives is asked before any checkpoint is read. In the other order, a
        // process that exited normally in between would look as if it had been killed.
        let liveness = match segment {
            Some(segment) if is_alive(segment, header) => Liveness::Alive,
            Some(_) => Liveness::Dead,
            None => writer_liveness(header),
        };
        let live = segment.and_then(|segment| {
            let alive = liveness == Liveness::Alive;
            let checkpoint = segment.checkpoint(alive);
            segment.has_ledger(alive).then_some(checkpoint)
        });
        let stored = reader.checkpoint()?;
        let file_len = stored.as_ref().map_or(0, |stored| stored.file_len);
        let from_segment = live.is_some();
        let mut checkpoint = live.or(stored).unwrap_or_else(|| {
            damage.push(Damage {
                kind: DamageKind::NoCheckpoint,
                offset: 0,
                bytes: 0,
            });
            Checkpoint {
                at_ns: header.process.start_ns,
                ..Checkpoint::default()
            }
        });
        checkpoint.file_len = file_len;
        if checkpoint.ending == Ending::Running {
            let age_ns = clock::unix_ns().saturating_sub(checkpoint.unix_ns);
            match liveness {
                Liveness::Alive => checkpoint.at_ns = clock::boottime_ns(),
                Liveness::Unknown if age_ns < SILENCE_NS => {}
                _ => checkpoint.ending = Ending::CutShort,
            }
        }
        if checkpoint.ending == Ending::CutShort && segment.is_some() {
            checkpoint.ending = apparent_ending(header);
        }
        let writing = checkpoint.ending == Ending::Running || liveness == Liveness::Alive;
        let outdated = !from_segment && checkpoint.ending != Ending::Running;
        let segment = segment.filter(|_| from_segment || !writing);
        let chunks = segment.map_or_else(Vec::new, |segment| segment.chunks(is_unread));
        let being_written_from = match reader.layout.cell_layout {
            Some(_) if writing => 0,
            None if writing || segment.is_some() => file_len,
            _ => u64::MAX,
        };
        Ok(Self {
            checkpoint,
            chunks,
            outdated,
            being_written_from,
            first_unread: [u64::MAX; stream::COUNT],
        })
    }

    /// Adds `damage` to `list`, unless it is there already or may be only an unfinished write.
    /// Returns whether the damage is permanent, so that later polls need not look at those bytes
    /// again.
    pub fn damaged(&self, list: &mut Vec<Damage>, damage: Damage) -> bool {
        let real = damage.offset < self.being_written_from;
        let known = |other: &Damage| {
            other.kind == damage.kind
                && (other.offset == damage.offset || damage.kind == DamageKind::Truncated)
        };
        if real && list.len() < MAX_DAMAGE && !list.iter().any(known) {
            list.push(damage);
        }
        real && damage.kind == DamageKind::Corrupt
    }
}
