//! The definitions that describe a fault, and the arguments of a dispatch.
//!
//! Each item of their lists is stored as a string, so that a later release can add fields to it.

use std::collections::BTreeSet;
use std::slice;

use super::bytes::{ByteReader, ByteWriter, MAX_UINT};
use super::event::{MAX_BUFFER_LEN, PreviousPacket, decode_buffer, decode_packet, encode_buffer};
use super::record::Record;
use super::stacks::StackPart;
use crate::model::{Argument, Arguments, Definitions, Fault, FaultKind, Packet, Pointee};

/// A reader keeps the arguments of this many dispatches of each queue, the newest. A job whose
/// kernels are merely slow stores arguments for each of them.
const KEPT_PER_QUEUE: usize = 64;

fn nested(out: &mut ByteWriter<'_>, room: usize, encode: impl FnOnce(&mut ByteWriter<'_>)) {
    out.string(ByteWriter::collect(room, encode));
}

/// Reads a list whose items were written with [`nested`].
fn nested_list<T>(
    input: &mut ByteReader<'_>,
    item: impl Fn(&mut ByteReader<'_>) -> Option<T>,
) -> Option<Vec<T>> {
    let items = input.list(|input| item(&mut ByteReader::new(input.string())));
    items.into_iter().collect()
}

/// Both records begin with the stacks of their buffers, so that a file with a size limit can keep
/// those when it has only the first piece of a split record.
fn encode_stacks<'a>(pointees: impl Iterator<Item = &'a Pointee>, out: &mut ByteWriter<'_>) {
    let stacks = pointees.flat_map(|it| [it.buffer.stack, it.buffer.freed_stack]);
    let stacks = BTreeSet::from_iter(stacks.filter(|&stack| stack != 0));
    out.uint(stacks.len() as u64);
    stacks.into_iter().for_each(|stack| out.uint(stack));
}

pub fn decode_stacks(input: &mut ByteReader<'_>) -> Vec<StackPart> {
    input.list(|input| StackPart::Stack(input.u32()))
}

fn room_for_pointees(pointees: &[Pointee]) -> usize {
    let room = |pointee: &Pointee| 5 * MAX_UINT + MAX_BUFFER_LEN + pointee.range.len();
    pointees.iter().map(room).sum()
}

fn encode_pointees(pointees: &[Pointee], out: &mut ByteWriter<'_>) {
    out.uint(pointees.len() as u64);
    for pointee in pointees {
        nested(out, room_for_pointees(slice::from_ref(pointee)), |out| {
            out.uint(pointee.address);
            out.string(&pointee.range);
            encode_buffer(&pointee.buffer, &mut Default::default(), out);
        });
    }
}

fn decode_pointees(input: &mut ByteReader<'_>) -> Option<Vec<Pointee>> {
    nested_list(input, |item| {
        let pointee = Pointee {
            address: item.uint(),
            range: item.string().to_vec(),
            buffer: decode_buffer(item, &mut Default::default()),
        };
        item.checked(pointee)
    })
}

/// The most bytes that a fault's lists take.
pub fn room_for_fault(fault: &Fault) -> usize {
    let room = |&dispatch| MAX_UINT + Packet::Dispatch(dispatch).max_len();
    room_for_pointees(fault.pointee.as_slice()) + fault.running.iter().map(room).sum::<usize>()
}

pub fn encode_fault(fault: &Fault, out: &mut ByteWriter<'_>) {
    let kind = FaultKind::ALL.iter().position(|&kind| kind == fault.kind);
    encode_stacks(fault.pointee.iter(), out);
    out.uint(fault.at_ns);
    out.uint(kind.unwrap_or(0) as u64);
    out.uint(fault.code);
    out.uint(fault.agent);
    out.uint(fault.queue);
    out.uint(fault.address);
    encode_pointees(fault.pointee.as_slice(), out);
    out.option(fault.running_count);
    out.uint(fault.running.len() as u64);
    for packet in fault.running.iter().copied().map(Packet::Dispatch) {
        nested(out, packet.max_len(), |out| {
            packet.encode(&mut PreviousPacket::default(), out);
        });
    }
}

pub fn apply_fault(input: &mut ByteReader<'_>, into: &mut Definitions) -> Option<()> {
    decode_stacks(input);
    let fault = Fault {
        at_ns: input.uint(),
        kind: (FaultKind::ALL.get(input.uint() as usize).copied()).unwrap_or_default(),
        code: input.u32(),
        agent: input.u32(),
        queue: input.u32(),
        address: input.uint(),
        pointee: decode_pointees(input)?.into_iter().next(),
        running_count: input.option(),
        running: nested_list(input, |item| {
            match decode_packet(item, &mut PreviousPacket::default())? {
                Packet::Dispatch(dispatch) => Some(dispatch),
                Packet::Barrier(_) => None,
            }
        })?,
    };
    into.faults.push(input.checked(fault)?);
    Some(())
}

fn room_for_argument(value: &Argument) -> usize {
    let strings = value.name.len() + value.type_name.len() + value.bytes.len();
    6 * MAX_UINT + strings + room_for_pointees(&value.pointees)
}

/// The most bytes that the list of values takes.
pub fn room_for_arguments(arguments: &Arguments) -> usize {
    arguments.values.iter().map(room_for_argument).sum()
}

pub fn encode_arguments(arguments: &Arguments, out: &mut ByteWriter<'_>) {
    encode_stacks(arguments.values.iter().flat_map(|it| &it.pointees), out);
    out.uint(arguments.queue);
    out.uint(arguments.dispatch);
    out.uint(arguments.at_ns);
    out.uint(arguments.values.len() as u64);
    for value in &arguments.values {
        nested(out, room_for_argument(value), |out| {
            out.string(&value.name);
            out.string(&value.type_name);
            out.uint(value.is_pointer);
            out.string(&value.bytes);
            encode_pointees(&value.pointees, out);
        });
    }
}

pub fn apply_arguments(input: &mut ByteReader<'_>, into: &mut Definitions) -> Option<()> {
    decode_stacks(input);
    let arguments = Arguments {
        queue: input.u32(),
        dispatch: input.uint(),
        at_ns: input.uint(),
        values: nested_list(input, |item| {
            let value = Argument {
                name: item.text(),
                type_name: item.text(),
                is_pointer: item.bool(),
                bytes: item.string().to_vec(),
                pointees: decode_pointees(item)?,
            };
            item.checked(value)
        })?,
    };
    let arguments = input.checked(arguments)?;
    let of_queue = into.arguments.entry(arguments.queue).or_default();
    of_queue.insert(arguments.dispatch, arguments);
    if of_queue.len() > KEPT_PER_QUEUE {
        of_queue.pop_first();
    }
    Some(())
}
