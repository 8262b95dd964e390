//! The columns of Parquet's table of kernels, which the `kernels` view of SQLite has too.

use super::records::ExportedDispatch;

/// An integer column: its name, and the function that gets its value from a dispatch.
pub type Number = (&'static str, fn(&ExportedDispatch<'_>) -> i64);

/// The integer columns. `rank` is not among them, because it is in the folder's name.
#[rustfmt::skip]
pub const NUMBERS: &[Number] = &[
    ("start",            |row| row.dispatch.start_ns as i64),
    ("end",              |row| row.dispatch.end_ns as i64),
    ("duration",         |row| row.dispatch.end_ns.wrapping_sub(row.dispatch.start_ns) as i64),
    ("pid",              |row| row.process.pid.into()),
    ("tid",              |row| row.dispatch.thread.into()),
    ("agent_abs_index",  |row| row.device.agent.node.into()),
    ("agent_log_index",  |row| row.device.agent.logical_node.into()),
    ("agent_type_index", |row| row.device.agent.gpu_index.unwrap_or(0).into()),
    ("agent_id",         |row| row.device.id.into()),
    ("queue_id",         |row| row.dispatch.queue.into()),
    ("stream_id",        |row| row.stream.unwrap_or(0).into()),
    ("dispatch_id",      |row| row.dispatch.id as i64),
    ("kernel_id",        |row| row.dispatch.kernel.into()),
    ("stack_id",         |row| row.dispatch.correlation as i64),
    ("grid_x",           |row| row.dispatch.grid[0].into()),
    ("grid_y",           |row| row.dispatch.grid[1].into()),
    ("grid_z",           |row| row.dispatch.grid[2].into()),
    ("workgroup_x",      |row| row.dispatch.workgroup[0].into()),
    ("workgroup_y",      |row| row.dispatch.workgroup[1].into()),
    ("workgroup_z",      |row| row.dispatch.workgroup[2].into()),
    ("lds_size",         |row| row.dispatch.lds.into()),
    ("scratch_size",     |row| row.dispatch.scratch.into()),
    ("static_lds_size",  |row| row.kernel.static_lds.into()),
    ("vgpr_count",       |row| row.kernel.vgprs.into()),
    ("accum_vgpr_count", |row| row.kernel.accum_vgprs.into()),
    ("sgpr_count",       |row| row.kernel.sgprs.into()),
    ("submit",           |row| row.dispatch.submit_ns as i64),
    ("suspect",          |row| row.dispatch.suspect().into()),
];

/// The function that says whether a dispatch has a value in a column, if the column can be null.
/// An untimed dispatch has no times, so that a query counts it and leaves it out of every sum.
pub fn presence(column: &str) -> Option<Presence> {
    match column {
        "start" | "end" | "duration" => Some(|row| !row.dispatch.untimed()),
        "stream_id" => Some(|row| row.stream.is_some()),
        _ => None,
    }
}

pub type Presence = fn(&ExportedDispatch<'_>) -> bool;

/// The text columns, in the order of [`texts`].
pub const TEXTS: [&str; 4] = ["name", "mangled_name", "region", "hostname"];

/// Returns a dispatch's values for the columns in [`TEXTS`]. A value that it does not have is
/// empty.
pub fn texts<'a>(row: &ExportedDispatch<'a>) -> [&'a str; 4] {
    [
        &row.name.shown,
        row.name.symbol.as_deref().unwrap_or(""),
        row.range.map_or("", |(_, text)| text),
        &row.process.host,
    ]
}
