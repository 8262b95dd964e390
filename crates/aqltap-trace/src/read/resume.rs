//! Works out from a dead process's file what its writer knew, so that another can go on writing.

use super::file::{Cell, FileEntry, FileReader};
use crate::format::chunk::RecordSpan;
use crate::format::file::{FreeSpace, Position};
use crate::format::kept::KeptDefinitions;
use crate::format::record::PartJoiner;
use crate::format::waypoint::{self, WaypointMaker};
use crate::format::{PerStream, definition, stream};
use crate::model::DamageKind;
use std::collections::BTreeMap;
use std::io;

/// Finds the position at which the dead process stopped writing its file, and for each stream the
/// number of the record after the last one in the file.
pub fn find_end(reader: &mut FileReader) -> io::Result<(Position, PerStream)> {
    let mut position = Position {
        len: reader.len.max(reader.layout.data),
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
    match reader.layout.cell_layout {
        Some(_) => recall(reader, &mut position)?,
        None => position.waypoints.is_incomplete = true,
    }
    position.waypoints.waypoint.next[stream::DEFINITIONS] = written[stream::DEFINITIONS];
    Ok((position, written))
}

/// Finds out which definitions a file with a size limit holds and uses, and what its next waypoint
/// must say.
fn recall(reader: &mut FileReader, position: &mut Position) -> io::Result<()> {
    let layout = reader.layout;
    let mut kept = KeptDefinitions::new(layout.room_for_definitions());
    let (of_definitions, of_records): (Vec<_>, Vec<_>) =
        (reader.cells()?.into_iter()).partition(|cell| cell.holds_definitions());
    let mut records = BTreeMap::new();
    for cell in &of_definitions {
        kept.add_cell(cell.index);
        each_chunk(reader, cell, |span, body| {
            definition::each_in(span, body, |number, kind, body| {
                records.insert(number, (kind, body.to_vec(), cell.index));
            });
        })?;
    }
    for (number, (kind, body, cell)) in records {
        kept.add(number, kind, &body, cell);
    }
    let mut maker = WaypointMaker::new(&layout, Default::default());
    let mut parts = PartJoiner::default();
    for cell in &of_records {
        maker.cell_begun();
        each_chunk(reader, cell, |span, body| {
            kept.use_chunk(span.stream, body);
            maker.take(span, body, &kept);
            if span.stream == stream::WAYPOINTS
                && let Some(stored) = waypoint::read(span, body, &mut parts)
            {
                maker = WaypointMaker::new(&layout, stored);
            }
        })?;
    }
    (position.kept, position.waypoints) = (kept, maker);
    Ok(())
}

fn each_chunk(
    reader: &mut FileReader,
    cell: &Cell,
    mut visit: impl FnMut(RecordSpan, &[u8]),
) -> io::Result<()> {
    let mut offset = cell.start;
    loop {
        offset += match reader.find(cell, offset)? {
            FileEntry::Chunk(header) => {
                if let Some(body) = reader.body(offset, &header)? {
                    visit(header.span, body);
                }
                header.size()
            }
            FileEntry::Damage(damage) => damage.bytes,
            FileEntry::End => return Ok(()),
        };
    }
}
