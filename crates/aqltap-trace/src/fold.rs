//! Moves the records that dead processes left in their live segments into their trace files, and
//! frees the shared memory. This is called folding.
//!
//! On the process's own host, a trace reads the same before and after. Afterwards it reads that way
//! on any host.

use crate::format::checkpoint::Checkpoint;
use crate::format::file::{FreeSpace, Position, TraceFile};
use crate::format::{PerStream, stream};
use crate::model::{DamageKind, Ending};
use crate::os::host;
use crate::read::file::{FileEntry, FileReader};
use crate::read::{Error, ErrorKind, TraceSet, is_alive, open_segment, segment_path};
use crate::segment::{self, reader::SegmentReader};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

/// A dead process's segment that is younger than this is left alone, because the `aqltap run` that
/// started the process is probably about to fold it.
const STALE_AFTER: Duration = Duration::from_secs(60);
/// A segment whose trace file cannot be found or written is removed once it is this old. It is kept
/// until then because the file may only have been moved, and a reader still needs the segment.
const ORPHANED_AFTER: Duration = Duration::from_secs(3600);

/// Folds the segments of the dead processes whose traces are at or below `path`.
///
/// It returns what went wrong. A segment that could not be folded stays, and readers still merge it.
pub fn fold(path: &Path) -> Vec<Error> {
    match TraceSet::open([path]) {
        Ok(set) => (set.traces.iter())
            .filter_map(|trace| {
                fold_file(trace.path())
                    .err()
                    .map(|kind| Error::new(trace.path(), kind))
            })
            .collect(),
        Err(error) => vec![error],
    }
}

/// Folds or removes the segments that this user's dead processes left in `/dev/shm`, wherever
/// their traces are.
pub fn clean_stale() {
    clean_stale_in(Path::new(segment::DEFAULT_DIR));
}

/// As [`clean_stale`], for another folder of segments.
pub fn clean_stale_in(dir: &Path) {
    for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
        if !entry.file_name().to_str().is_some_and(segment::is_name) {
            continue;
        }
        let Ok(metadata) = entry.metadata() else {
            continue;
        };
        let age = metadata
            .modified()
            .ok()
            .and_then(|time| time.elapsed().ok())
            .unwrap_or_default();
        if !metadata.is_file() || metadata.uid() != host::user() || age < STALE_AFTER {
            continue;
        }
        let path = entry.path();
        if !fs::File::open(&path).is_ok_and(|file| file.try_lock_shared().is_ok()) {
            continue;
        }
        if let Ok(segment) = SegmentReader::open(&path, host::user()) {
            let _ = fold_file(&segment.trace_path());
        }
        if age >= ORPHANED_AFTER {
            let _ = fs::remove_file(&path);
        }
    }
}

/// Folds the segment of the trace at `path` into that file, if it has one and its process is dead.
fn fold_file(path: &Path) -> Result<(), ErrorKind> {
    let reader = FileReader::open(path, false)?;
    let Some(segment) = open_segment(&reader).filter(|segment| !is_alive(segment, &reader.header))
    else {
        return Ok(());
    };
    let id = reader.header.id;
    let mut reader = FileReader::open(&fs::canonicalize(path)?, true)?;
    // The lock keeps two processes from folding the same trace at once. Some network file systems
    // have no locks; we go on without one, since both processes would write the same bytes.
    let _ = reader.file.lock();
    if reader.header.id != id || !segment.is_linked() {
        return Ok(());
    }
    reader.refresh()?;
    let stored = reader.checkpoint()?.unwrap_or_default();
    let (mut position, written) = find_end(&mut reader)?;
    // The process may have died after it wrote a list of packets in flight under the next
    // checkpoint's number, but before it wrote that checkpoint. We skip that number, so that
    // readers do not attach the stale list to our checkpoint.
    position.last_checkpoint = stored.number + 2;
    if position.len != reader.len {
        reader.file.set_len(position.len)?;
    }

    let original = segment.trace_path();
    let is_copy = original.exists() && !reader.is_at(&original);
    let mut file = TraceFile::resume(reader.file, reader.layout, position);
    for chunk in segment.chunks(|span| span.end() > written[span.stream]) {
        file.append(chunk.span, &chunk.body)?;
    }
    let mut last = segment.checkpoint(false);
    let whole = !segment.is_partial();
    if !whole {
        let ending = if stored.ending == Ending::Running {
            Ending::CutShort
        } else {
            stored.ending
        };
        last = Checkpoint { ending, ..stored };
    }
    file.checkpoint(&mut last, whole)?;
    if is_copy {
        // This file is a copy of the trace. The segment stays, because the original file still
        // lacks its records.
        return Ok(());
    }
    match segment_path(&reader.header).map_or(Ok(()), fs::remove_file) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}

/// Finds the position at which the dead process stopped writing its file, and for each stream the
/// number of the record after the last one in the file.
fn find_end(reader: &mut FileReader) -> io::Result<(Position, PerStream)> {
    let mut position = Position {
        len: reader.len.max(reader.layout.data),
        kept: reader.kept_definitions()?,
        ..Position::default()
    };
    let mut written = [0; stream::COUNT];
    for cell in reader.cells()? {
        let mut offset = cell.start;
        loop {
            match reader.find(&cell, offset)? {
                FileEntry::Chunk(header) => {
                    position.next_serial = position.next_serial.max(header.serial + 1);
                    if let Some(written) = written.get_mut(header.span.stream) {
                        *written = header.span.end().max(*written);
                    }
                    offset += header.size();
                }
                FileEntry::Damage(damage) if damage.kind == DamageKind::Truncated => {
                    // The process died while it was writing this chunk. The chunk is still in the
                    // segment, so the torn part is cut off and the chunk is written again.
                    position.len = offset;
                    break;
                }
                FileEntry::Damage(damage) => offset += damage.bytes,
                FileEntry::End => break,
            }
        }
        if let Some(cell_layout) = reader.layout.cell_layout {
            let room = FreeSpace {
                at: offset,
                end: cell.start + cell_layout.cell_size,
            };
            position.cells += 1;
            if cell.holds_definitions() {
                position.definitions = room;
            } else {
                position.reusable.push_back(cell.index);
                position.records = room;
            }
        }
    }
    Ok((position, written))
}
