//! Moves the records that dead processes left in their live segments into their trace files, and
//! frees the shared memory. This is called folding.
//!
//! On the process's own host, a trace reads the same before and after. Afterwards it reads that way
//! on any host.

use crate::format::checkpoint::Checkpoint;
use crate::format::chunk::ChunkBuilder;
use crate::format::definition::Definition;
use crate::format::file::TraceFile;
use crate::format::{record, stream};
use crate::model::Ending;
use crate::os::{clock, host, threads};
use crate::read::file::FileReader;
use crate::read::resume::find_end;
use crate::read::{
    Error, ErrorKind, TraceSet, apparent_ending, is_alive, open_segment, segment_path,
};
use crate::segment::{self, reader::SegmentReader, room};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use std::{fs, io};

/// Where shared memory is plentiful, a segment whose trace cannot be found is kept for this long.
/// The file may only have been moved, or be in another container, and a reader then needs the
/// segment. One that we cannot read, as of another release, is kept for this long anywhere.
const ORPHANED_AFTER: Duration = Duration::from_secs(3600);
/// How long a traced process that is starting waits for the traces of others to be written.
const SWEEP_TIMEOUT: Duration = Duration::from_secs(2);
const SWEEP_STACK_BYTES: usize = 1 << 20;

/// Folds the segments of the dead processes whose traces are at or below `path`.
///
/// It returns what went wrong. A segment stays if not even its ledger could be written.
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
pub fn sweep() {
    sweep_in(Path::new(segment::DEFAULT_DIR));
}

/// As [`sweep`], for another folder of segments.
pub fn sweep_in(dir: &Path) {
    left_in(dir).for_each(|path| fold_or_remove(dir, &path));
}

/// As [`sweep_in`], from inside a traced program. The writing is left to a thread that takes no
/// signal, because the traces may lie on a disk that is blocked.
pub(crate) fn sweep_from_program(dir: &Path) {
    // Under a limit on file sizes, records that another process can save would be lost.
    if host::file_size_limit() != libc::RLIM_INFINITY || left_in(dir).next().is_none() {
        return;
    }
    let dir = dir.to_owned();
    let sweep = move || sweep_in(&dir);
    if let Ok(thread) = threads::spawn_with_stack(c"aqltap-sweep", SWEEP_STACK_BYTES, sweep) {
        thread.join_within(SWEEP_TIMEOUT);
    }
}

/// The segments of this user's in `dir` that no process holds any more.
fn left_in(dir: &Path) -> impl Iterator<Item = PathBuf> {
    room::segments_in(dir).filter_map(|entry| {
        let (metadata, path) = (entry.metadata().ok()?, entry.path());
        if !metadata.is_file() || metadata.uid() != host::user() {
            return None;
        }
        // A process locks its segment before it gives it a length. Trying the lock any earlier
        // could keep the process from getting it.
        let is_unlocked = || fs::File::open(&path).is_ok_and(|file| file.try_lock_shared().is_ok());
        ((metadata.len() > 0 || is_old(&path)) && is_unlocked()).then_some(path)
    })
}

fn is_old(path: &Path) -> bool {
    let made = path.metadata().and_then(|metadata| metadata.modified());
    made.is_ok_and(|made| made.elapsed().is_ok_and(|age| age >= ORPHANED_AFTER))
}

fn fold_or_remove(dir: &Path, path: &Path) {
    let is_useless = match SegmentReader::open(path, host::user()) {
        Ok(segment) => {
            // Relaxed: the process that wrote this time is dead, so there is no store to pair with.
            let died_ns = segment.control().alive_ns.load(Relaxed);
            let age = Duration::from_nanos(clock::boottime_ns().saturating_sub(died_ns));
            match fold_file(&segment.trace_path()) {
                Err(ErrorKind::Io(error)) if error.kind() != io::ErrorKind::NotFound => {
                    age >= ORPHANED_AFTER
                }
                _ => {
                    age >= ORPHANED_AFTER
                        || !segment.failure().is_empty()
                        || room::free_if_small(dir).is_some()
                }
            }
        }
        Err(error) => error.kind() == io::ErrorKind::InvalidData && is_old(path),
    };
    if is_useless {
        _ = fs::remove_file(path);
    }
}

/// Folds the segment of the trace at `path` into that file, if it has one and its process is dead.
fn fold_file(path: &Path) -> Result<(), ErrorKind> {
    let reader = FileReader::open(path, false)?;
    let header = &reader.header;
    let Some(segment) = open_segment(&reader).filter(|segment| !is_alive(segment, header)) else {
        return Ok(());
    };
    let real = fs::canonicalize(path)?;
    let failure = complete(&real, header.id, Some(&segment), apparent_ending(header))?;
    // If this file is a copy of the trace, the segment stays, because the original file still lacks
    // its records.
    let original = segment.trace_path();
    let is_copy = original.exists() && !reader.is_at(&original);
    let removed = (segment_path(header).filter(|_| !is_copy)).map_or(Ok(()), fs::remove_file);
    let not_removed = (removed.err()).filter(|error| error.kind() != io::ErrorKind::NotFound);
    failure
        .or(not_removed)
        .map_or(Ok(()), |error| Err(error.into()))
}

/// Keeps two processes from writing to the same trace at once. Closing the file would not release
/// the lock if the program had forked meanwhile.
struct Lock(fs::File);

impl Drop for Lock {
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}

/// Opens the trace with this `id` for writing, once nobody else is writing to it.
fn open_alone(path: &Path, id: u128) -> Result<(FileReader, Lock), ErrorKind> {
    let mut reader = FileReader::open(path, true)?;
    if reader.header.id != id {
        return Err(ErrorKind::NotATrace);
    }
    // Some network file systems have no locks. We go on without one, since both processes would
    // write the same records.
    let lock = Lock(reader.file.try_clone()?);
    _ = lock.0.lock();
    reader.refresh()?;
    Ok((reader, lock))
}

/// Adds definitions to the folded trace with this `id`.
///
/// The checkpoints stay as they are. A reader of a process that has ended takes in the records that
/// follow the last one.
pub(crate) fn add_definitions<'a>(
    path: &Path,
    id: u128,
    definitions: impl Iterator<Item = Definition<'a>>,
) -> Result<(), ErrorKind> {
    let (mut reader, _lock) = open_alone(path, id)?;
    let counted = reader.checkpoint()?.unwrap_or_default().counts;
    let (position, written) = find_end(&mut reader)?;
    let first = counted[stream::DEFINITIONS].max(written[stream::DEFINITIONS]);
    let mut chunks = ChunkBuilder::new(stream::DEFINITIONS, reader.layout.capacity());
    definitions.for_each(|definition| record::put(&mut chunks, &mut (), &definition));
    chunks.seal();
    let mut file = TraceFile::resume(reader.file, reader.layout, position);
    for mut chunk in chunks.sealed {
        chunk.span.first += first;
        file.append(chunk.span, &chunk.body)?;
    }
    Ok(())
}

/// Writes to the trace with this `id` all that its dead process left in `segment`, and how it ended.
/// Doing that again changes nothing, except to name an ending that was not known.
///
/// Records that cannot be written are counted as lost, and the reason is returned inside `Ok`.
pub(crate) fn complete(
    path: &Path,
    id: u128,
    segment: Option<&SegmentReader>,
    ending: Ending,
) -> Result<Option<io::Error>, ErrorKind> {
    let (mut reader, _lock) = open_alone(path, id)?;
    let stored = reader.checkpoint()?.unwrap_or_default();
    let from_segment = segment.filter(|segment| segment.has_ledger(false));
    let mut last = from_segment.map_or_else(|| stored.clone(), |segment| segment.checkpoint(false));
    last.ending = match (stored.ending, last.ending, ending) {
        (
            Ending::Running | Ending::Exited | Ending::CutShort,
            Ending::Exited,
            Ending::Killed(_),
        ) => ending,
        (Ending::Running | Ending::Exited | Ending::CutShort, Ending::Exited, _) => Ending::Exited,
        (Ending::Running | Ending::CutShort, ..) => ending,
        (known, ..) => known,
    };
    let mut chunks = segment.map_or_else(Vec::new, |segment| segment.chunks(|_| true));
    let gist = |of: &Checkpoint| (of.ending, of.exact, of.seen, of.counts);
    if chunks.is_empty() && gist(&last) == gist(&stored) {
        return Ok(None);
    }

    let (mut position, written) = find_end(&mut reader)?;
    // The process may have died after it wrote a list of packets in flight under the next
    // checkpoint's number, but before it wrote that checkpoint. We skip that number, so that
    // readers do not attach the stale list to our checkpoint.
    position.last_checkpoint = stored.number + 2;
    if position.len != reader.len {
        reader.file.set_len(position.len)?;
    }
    let mut file = TraceFile::resume(reader.file, reader.layout, position);
    chunks.retain(|chunk| chunk.span.end() > written[chunk.span.stream]);
    let mut failure = None;
    for chunk in chunks {
        failure = failure.or(file.append(chunk.span, &chunk.body).err());
    }
    file.checkpoint(&mut last, from_segment.is_some())?;
    Ok(failure)
}
