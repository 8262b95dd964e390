//! The details that a timeline shows for a kernel, a copy and a call. Most keys are rocprofv3's.

use aqltap_trace::model::Dispatch;

use super::AgentIndex;
use super::agents::type_name;
use super::numbers::put_decimal;
use super::operations::{self, KERNEL_DISPATCH, MEMORY_COPY};
use super::records::{ExportedCopy, ExportedDispatch, Region};

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Number(u64),
    Text(&'a str),
    /// A word and a number, such as `Agent-1`.
    Label(&'static str, u32),
    /// A size in three dimensions, such as `64x1x1`.
    Triple([u32; 3]),
    /// The slice does not have this key.
    Absent,
}

impl Value<'_> {
    /// Appends the value as text, with no quotes and no escapes.
    #[inline(always)]
    pub fn append_to(self, text: &mut Vec<u8>) {
        match self {
            Self::Number(number) => put_decimal(text, number),
            Self::Text(piece) => text.extend_from_slice(piece.as_bytes()),
            Self::Label(word, number) => {
                text.extend_from_slice(word.as_bytes());
                text.push(b'-');
                put_decimal(text, number.into());
            }
            Self::Triple(sizes) => {
                for size in sizes {
                    put_decimal(text, size.into());
                    text.push(b'x');
                }
                text.pop();
            }
            Self::Absent => {}
        }
    }
}

pub type Detail<'a> = (&'static str, Value<'a>);

fn number(number: impl Into<u64>) -> Value<'static> {
    Value::Number(number.into())
}

fn flag(is_set: bool) -> Value<'static> {
    if is_set { number(1u8) } else { Value::Absent }
}

fn volume(sizes: [u32; 3]) -> Value<'static> {
    number(
        sizes
            .into_iter()
            .map(u64::from)
            .fold(1, u64::saturating_mul),
    )
}

/// The details of a kernel that its shape decides. `device` and `stream` are keys of PyTorch's traces.
pub fn of_shape(row: &ExportedDispatch<'_>, agent_index: AgentIndex) -> [Detail<'static>; 16] {
    let (d, kernel, agent) = (row.dispatch, row.kernel, &row.device.agent);
    let (word, index) = agent_index.label(row.device);
    let (stream, workgroup) = (
        row.stream.map_or(Value::Absent, number),
        d.workgroup.map(u32::from),
    );
    [
        ("kind", number(KERNEL_DISPATCH as u64)),
        ("agent", Value::Label(word, index)),
        ("agent_type", Value::Text(type_name(agent))),
        ("queue", number(d.queue)),
        ("tid", number(d.thread)),
        ("kernel_id", number(d.kernel)),
        ("Scratch_Size", number(d.scratch)),
        ("LDS_Block_Size", number(d.lds)),
        ("VGPR_Count", number(kernel.vgprs)),
        ("Accum_VGPR_Count", number(kernel.accum_vgprs)),
        ("SGPR_Count", number(kernel.sgprs)),
        ("workgroup_size", volume(workgroup)),
        ("stream_ID", stream),
        ("workgroup", Value::Triple(workgroup)),
        ("device", number(agent.gpu_index.unwrap_or(0))),
        ("stream", stream),
    ]
}

/// Gives `put` the other details of a kernel, which is drawn from `start_ns` to `end_ns`. It always gets
/// the same keys in the same order. `correlation` is a key of PyTorch's traces.
///
/// It is inlined so that each key, and the kind of each value, is a constant in the format's code.
#[inline(always)]
pub fn of_dispatch(
    d: &Dispatch,
    (start_ns, end_ns): (u64, u64),
    mut put: impl FnMut(&'static str, Value<'static>),
) {
    put("begin_ns", number(start_ns));
    put("end_ns", number(end_ns));
    put("delta_ns", number(end_ns - start_ns));
    put("corr_id", number(d.correlation));
    put("grid_size", volume(d.grid));
    put("dispatch_id", number(d.id));
    put("grid", Value::Triple(d.grid));
    put("correlation", number(d.correlation));
    put("untimed", flag(d.untimed()));
    put("suspect", flag(d.suspect()));
}

/// The details of a copy that is drawn from `start_ns` to `end_ns`. Its agents are bare numbers,
/// which is the only form in which TraceLens reads them.
pub fn of_copy(
    row: &ExportedCopy<'_>,
    (start_ns, end_ns): (u64, u64),
    agent_index: AgentIndex,
) -> [Detail<'static>; 14] {
    let (copy, stream) = (&row.copy, row.stream.map_or(Value::Absent, number));
    [
        ("begin_ns", number(start_ns)),
        ("end_ns", number(end_ns)),
        ("delta_ns", number(end_ns - start_ns)),
        ("kind", number(MEMORY_COPY as u64)),
        (
            "operation",
            number(operations::of_copy(copy.direction) as u64),
        ),
        ("src_agent", number(agent_index.label(row.source).1)),
        ("dst_agent", number(agent_index.label(row.destination).1)),
        ("copy_bytes", number(copy.bytes)),
        ("corr_id", number(copy.correlation)),
        ("tid", number(copy.thread)),
        ("stream_ID", stream),
        ("correlation", number(copy.correlation)),
        ("stream", stream),
        ("suspect", flag(copy.suspect)),
    ]
}

pub fn of_region(row: &Region<'_>, (kind, operation): (usize, usize)) -> [Detail<'static>; 8] {
    [
        ("begin_ns", number(row.start_ns)),
        ("end_ns", number(row.end_ns)),
        ("delta_ns", number(row.end_ns - row.start_ns)),
        ("tid", number(row.thread)),
        ("kind", number(kind as u64)),
        ("operation", number(operation as u64)),
        ("corr_id", number(row.correlation)),
        ("correlation", number(row.correlation)),
    ]
}
