//! Moves what dead processes left in their live segments into their files, and frees the memory.
//!
//! A trace reads the same before and after; afterwards it does so on any host.

use crate::format::checkpoint::Checkpoint;
use crate::format::file::{Position, Room, TraceFile};
use crate::format::{PerStream, stream};
use crate::host;
use crate::model::{DamageKind, Ending};
use crate::read::source::{Found, Source};
use crate::read::{Error, ErrorKind, TraceSet, is_alive, open_segment, segment_path};
use crate::segment::{self, viewer::Viewer};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

/// A younger segment is left to its own launcher.
const STALE_AFTER: Duration = Duration::from_secs(60);
/// A segment whose file cannot be found or written is kept this long: it may have been moved.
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
        let name = entry.file_name();
        let id = name
            .to_str()
            .and_then(|name| name.strip_prefix(segment::NAME_PREFIX));
        if !id.is_some_and(|id| id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit())) {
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
        if let Ok(segment) = Viewer::open(&path, host::user()) {
            let _ = fold_file(&segment.trace_path());
        }
        if age >= ORPHANED_AFTER {
            let _ = fs::remove_file(&path);
        }
    }
}

fn fold_file(path: &Path) -> Result<(), ErrorKind> {
    let source = Source::open(path, false)?;
    let Some(segment) = open_segment(&source).filter(|segment| !is_alive(segment, &source.header))
    else {
        return Ok(());
    };
    let id = source.header.id;
    let mut source = Source::open(&fs::canonicalize(path)?, true)?;
    // Keeps two folders apart. Some network file systems have no locks, and the work is the same.
    let _ = source.file.lock();
    if source.header.id != id || !segment.is_linked() {
        return Ok(());
    }
    source.refresh()?;
    let stored = source.checkpoint()?.unwrap_or_default();
    let (mut position, written) = survey(&mut source)?;
    // The process may have spilled packets under the next number without writing the checkpoint.
    position.last_checkpoint = stored.number + 2;
    if position.len != source.len {
        source.file.set_len(position.len)?;
    }

    let original = segment.trace_path();
    let is_copy = original.exists() && !source.is_at(&original);
    let mut file = TraceFile::resume(source.file, source.layout, position);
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
        // The original still needs the segment.
        return Ok(());
    }
    match segment_path(&source.header).map_or(Ok(()), fs::remove_file) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}

/// Finds where the writer left off, and how many records of each stream the file reaches.
fn survey(source: &mut Source) -> io::Result<(Position, PerStream)> {
    let mut position = Position {
        len: source.len.max(source.layout.data),
        ..Position::default()
    };
    let mut written = [0; stream::COUNT];
    for cell in source.cells()? {
        let mut offset = cell.start;
        loop {
            match source.find(&cell, offset)? {
                Found::Chunk(header) => {
                    position.next_serial = position.next_serial.max(header.serial + 1);
                    if let Some(written) = written.get_mut(header.span.stream) {
                        *written = header.span.end().max(*written);
                    }
                    offset += header.size();
                }
                Found::Damage(damage) if damage.kind == DamageKind::Truncated => {
                    // The process died while it wrote this chunk, which is still in the segment.
                    position.len = offset;
                    break;
                }
                Found::Damage(damage) => offset += damage.bytes,
                Found::End => break,
            }
        }
        if let Some(ring) = source.layout.ring {
            let room = Room {
                at: offset,
                end: cell.start + ring.cell_size,
            };
            position.cells += 1;
            if cell.is_kept() {
                position.definitions = room;
            } else {
                position.reusable.push_back(cell.index);
                position.records = room;
            }
        }
    }
    Ok((position, written))
}
