//! The columns of Parquet's table of kernels, which the `kernels` view of SQLite has too.

use super::super::records::ExportedDispatch;
use Source::{Own, Shared, SharedOrNull, SharedText, Time};

pub type Get<T> = fn(&ExportedDispatch<'_>) -> T;

/// How a column gets its value from a dispatch. A shared column may depend only on the dispatch's
/// shape, its range, and whether it is suspect.
#[derive(Clone, Copy)]
pub enum Source {
    SharedText(for<'a> fn(&ExportedDispatch<'a>) -> &'a str),
    Shared(Get<i64>),
    SharedOrNull(Get<Option<i64>>),
    Own(Get<i64>),
    /// It is null for an untimed dispatch, so that a query counts that and leaves it out of every sum.
    Time(Get<i64>),
}

/// The columns. `rank` is not among them, because it is in the folder's name.
#[rustfmt::skip]
pub const COLUMNS: &[(&str, Source)] = &[
    ("name",             SharedText(|row| &row.name.shown)),
    ("mangled_name",     SharedText(|row| row.name.symbol.as_deref().unwrap_or(""))),
    ("region",           SharedText(|row| row.range.map_or("", |(_, text)| text))),
    ("hostname",         SharedText(|row| &row.process.host)),
    ("start",            Time(|row| row.dispatch.start_ns as i64)),
    ("end",              Time(|row| row.dispatch.end_ns as i64)),
    ("duration",         Time(|row| row.dispatch.end_ns.wrapping_sub(row.dispatch.start_ns) as i64)),
    ("pid",              Shared(|row| row.process.pid.into())),
    ("tid",              Shared(|row| row.dispatch.thread.into())),
    ("agent_abs_index",  Shared(|row| row.device.agent.node.into())),
    ("agent_log_index",  Shared(|row| row.device.agent.logical_node.into())),
    ("agent_type_index", Shared(|row| row.device.agent.gpu_index.unwrap_or(0).into())),
    ("agent_id",         Shared(|row| row.device.id.into())),
    ("queue_id",         Shared(|row| row.dispatch.queue.into())),
    ("stream_id",        SharedOrNull(|row| row.stream.map(i64::from))),
    ("dispatch_id",      Own(|row| row.dispatch.id as i64)),
    ("kernel_id",        Shared(|row| row.dispatch.kernel.into())),
    ("stack_id",         Own(|row| row.dispatch.correlation as i64)),
    ("grid_x",           Own(|row| row.dispatch.grid[0].into())),
    ("grid_y",           Own(|row| row.dispatch.grid[1].into())),
    ("grid_z",           Own(|row| row.dispatch.grid[2].into())),
    ("workgroup_x",      Shared(|row| row.dispatch.workgroup[0].into())),
    ("workgroup_y",      Shared(|row| row.dispatch.workgroup[1].into())),
    ("workgroup_z",      Shared(|row| row.dispatch.workgroup[2].into())),
    ("lds_size",         Shared(|row| row.dispatch.lds.into())),
    ("scratch_size",     Shared(|row| row.dispatch.scratch.into())),
    ("static_lds_size",  Shared(|row| row.kernel.static_lds.into())),
    ("vgpr_count",       Shared(|row| row.kernel.vgprs.into())),
    ("accum_vgpr_count", Shared(|row| row.kernel.accum_vgprs.into())),
    ("sgpr_count",       Shared(|row| row.kernel.sgprs.into())),
    ("submit",           Own(|row| row.dispatch.submit_ns as i64)),
    ("suspect",          Shared(|row| row.dispatch.suspect().into())),
    ("caller",           SharedText(|row| row.site.map_or("", |site| &site.caller))),
    ("call_stack_id",    Shared(|row| row.site.map_or(0, |site| site.id as i64))),
];

/// The columns whose values rise steadily and hardly repeat, and so get no dictionary.
pub const RISING: [&str; 5] = ["start", "end", "submit", "dispatch_id", "stack_id"];

impl Source {
    /// The line of the schema for a column with this source.
    pub fn declare(self, name: &str) -> String {
        match self {
            SharedText(_) => format!("required binary {name} (STRING);"),
            Shared(_) | Own(_) => format!("required int64 {name};"),
            SharedOrNull(_) | Time(_) => format!("optional int64 {name};"),
        }
    }
}
