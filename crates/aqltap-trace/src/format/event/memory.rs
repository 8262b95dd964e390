//! The records of the memory stream: events, and the lines of inventories.

use std::sync::Arc;

use super::Previous;
use crate::format::bytes::{ByteReader, ByteWriter, MAX_UINT, cut};
use crate::format::record::{MAIN, Record};
use crate::model::{Amount, Buffer, BufferKind, Holder, InventoryLine, MemoryAction, MemoryEvent};

const INVENTORY_LINE: u8 = 1;

/// What a buffer is encoded against. A record that stands alone uses the default.
pub type PreviousBuffer = Previous<10>;
/// The most bytes that [`encode_buffer`] writes.
pub const MAX_BUFFER_LEN: usize = PreviousBuffer::MAX_LEN;

pub fn encode_buffer(buffer: &Buffer, state: &mut PreviousBuffer, out: &mut ByteWriter<'_>) {
    let fields = [
        buffer.allocated_ns,
        buffer.address,
        buffer.bytes,
        buffer.freed_ns,
        buffer.kind as u64,
        buffer.agent.map_or(0, |agent| u64::from(agent) + 1),
        buffer.range,
        buffer.stack.into(),
        buffer.freed_stack.into(),
        buffer.thread.into(),
    ];
    state.encode(fields, out);
}

/// Decodes what [`encode_buffer`] wrote. The caller must check that `input` has not overrun.
pub fn decode_buffer(input: &mut ByteReader<'_>, state: &mut PreviousBuffer) -> Buffer {
    let r = state.decode(input);
    Buffer {
        allocated_ns: r[0],
        address: r[1],
        bytes: r[2],
        freed_ns: r[3],
        kind: (BufferKind::ALL.get(r[4] as usize).copied()).unwrap_or_default(),
        agent: r[5].checked_sub(1).map(|agent| agent as u32),
        range: r[6],
        stack: r[7] as u32,
        freed_stack: r[8] as u32,
        thread: r[9] as u32,
    }
}

#[derive(Default)]
pub struct PreviousMemory {
    event: Previous<7>,
    buffer: PreviousBuffer,
    line: Previous<11>,
    text: Arc<[u8]>,
}

impl PreviousMemory {
    /// Writes 0 for a text that repeats the last one, and otherwise 1 and the text.
    fn encode_text(&mut self, text: &Arc<[u8]>, out: &mut ByteWriter<'_>) {
        let is_new = *text != self.text;
        out.uint(is_new);
        if is_new {
            out.string(cut(text, Holder::MOST_TEXT));
            self.text = text.clone();
        }
    }

    fn decode_text(&mut self, input: &mut ByteReader<'_>) -> Arc<[u8]> {
        if input.bool() {
            self.text = cut(input.string(), Holder::MOST_TEXT).into();
        }
        self.text.clone()
    }
}

fn max_text_len(text: &[u8]) -> usize {
    2 * MAX_UINT + cut(text, Holder::MOST_TEXT).len()
}

impl Record for MemoryEvent {
    type State = PreviousMemory;

    fn max_len(&self) -> usize {
        Previous::<7>::MAX_LEN + MAX_BUFFER_LEN + max_text_len(&self.range_text)
    }

    fn encode(&self, state: &mut PreviousMemory, out: &mut ByteWriter<'_>) {
        let fields = [
            self.action as u64,
            self.number,
            self.held,
            self.counted,
            self.duration_ns,
            self.correlation,
            self.thread.into(),
        ];
        state.event.encode(fields, out);
        encode_buffer(&self.buffer, &mut state.buffer, out);
        state.encode_text(&self.range_text, out);
    }
}

impl Record for InventoryLine {
    type State = PreviousMemory;

    fn kind(&self) -> u8 {
        INVENTORY_LINE
    }

    fn max_len(&self) -> usize {
        Previous::<11>::MAX_LEN + max_text_len(&self.holder.range)
    }

    fn encode(&self, state: &mut PreviousMemory, out: &mut ByteWriter<'_>) {
        let fields = [
            self.now.bytes,
            self.now.buffers,
            self.at_peak.bytes,
            self.at_peak.buffers,
            self.holder.stack.into(),
            self.agent.into(),
            self.number,
            self.changed_ns,
            self.held,
            self.peak,
            self.peak_ns,
        ];
        state.line.encode(fields, out);
        state.encode_text(&self.holder.range, out);
    }
}

pub enum MemoryRecord {
    Event(MemoryEvent),
    Line(InventoryLine),
    /// A kind or an action that this version does not know.
    Unknown,
}

/// Decodes a record of the memory stream. Returns `None` if it is cut short.
pub fn decode_memory(
    kind: u8,
    mut input: ByteReader<'_>,
    state: &mut PreviousMemory,
) -> Option<MemoryRecord> {
    let record = match kind {
        MAIN => {
            let r = state.event.decode(&mut input);
            let buffer = decode_buffer(&mut input, &mut state.buffer);
            let range_text = state.decode_text(&mut input);
            let action = MemoryAction::ALL.get(r[0] as usize);
            action.map_or(MemoryRecord::Unknown, |&action| {
                MemoryRecord::Event(MemoryEvent {
                    action,
                    number: r[1],
                    held: r[2],
                    counted: r[3],
                    duration_ns: r[4],
                    correlation: r[5],
                    thread: r[6] as u32,
                    buffer,
                    range_text,
                })
            })
        }
        INVENTORY_LINE => {
            let r = state.line.decode(&mut input);
            let amount = |bytes, buffers| Amount { bytes, buffers };
            MemoryRecord::Line(InventoryLine {
                now: amount(r[0], r[1]),
                at_peak: amount(r[2], r[3]),
                holder: Holder {
                    stack: r[4] as u32,
                    range: state.decode_text(&mut input),
                },
                agent: r[5] as u32,
                number: r[6],
                changed_ns: r[7],
                held: r[8],
                peak: r[9],
                peak_ns: r[10],
            })
        }
        _ => MemoryRecord::Unknown,
    };
    input.checked(record)
}
