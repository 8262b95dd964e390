//! The record of a packet, which is used for barriers and for dispatches that are still in flight.

use super::{Previous, pair};
use crate::format::bytes::{ByteReader, ByteWriter};
use crate::format::record::Record;
use crate::model::{Barrier, Dispatch, Flags, Packet};

pub type PreviousPacket = Previous<20>;

/// Packs a dispatch into the shape of a barrier, so that one kind of record serves for both. The
/// fields that only a dispatch has go into the five words that hold a barrier's dependencies.
fn as_barrier(d: &Dispatch) -> Barrier {
    let [x, y, z] = d.workgroup.map(u32::from);
    d.as_barrier([
        d.id,
        d.grid[0].into(),
        pair(d.grid[1], d.grid[2]),
        pair(x | y << 16, z),
        pair(d.lds, d.scratch),
    ])
}

fn as_dispatch(b: &Barrier) -> Dispatch {
    let [id, x, yz, workgroup, memory] = b.words;
    Dispatch {
        id,
        queue: b.queue,
        sequence: b.sequence,
        kernel: b.kernel,
        thread: b.thread,
        stream: b.stream,
        correlation: b.correlation,
        range: b.range,
        stack: b.stack,
        flags: b.flags,
        header: b.header,
        setup: b.setup,
        workgroup: [0, 16, 32].map(|shift| (workgroup >> shift) as u16),
        grid: [x as u32, yz as u32, (yz >> 32) as u32],
        lds: memory as u32,
        scratch: (memory >> 32) as u32,
        signal: b.signal,
        submit_ns: b.submit_ns,
        start_ns: b.start_ns,
        end_ns: b.end_ns,
    }
}

impl Record for Packet {
    type State = PreviousPacket;

    fn max_len(&self) -> usize {
        PreviousPacket::MAX_LEN
    }

    fn encode(&self, state: &mut PreviousPacket, out: &mut ByteWriter<'_>) {
        let (b, is_dispatch) = match self {
            Packet::Dispatch(dispatch) => (as_barrier(dispatch), 1),
            Packet::Barrier(barrier) => (*barrier, 0),
        };
        let fields = [
            b.submit_ns,
            b.sequence,
            b.start_ns,
            b.end_ns.wrapping_sub(b.start_ns),
            b.signal,
            b.correlation,
            b.words[0],
            b.queue.into(),
            b.flags.bits().into(),
            u64::from(b.header) | u64::from(b.setup) << 16,
            b.thread.into(),
            b.stream.into(),
            b.range,
            b.kernel.into(),
            b.words[1],
            b.words[2],
            b.words[3],
            b.words[4],
            is_dispatch,
            b.stack.into(),
        ];
        state.encode(fields, out);
    }
}

pub fn decode_packet(input: &mut ByteReader<'_>, state: &mut PreviousPacket) -> Option<Packet> {
    let r = state.decode(input);
    let barrier = Barrier {
        submit_ns: r[0],
        sequence: r[1],
        start_ns: r[2],
        end_ns: r[2].wrapping_add(r[3]),
        signal: r[4],
        correlation: r[5],
        queue: r[7] as u32,
        flags: Flags::from_bits_retain(r[8] as u32),
        header: r[9] as u16,
        setup: (r[9] >> 16) as u16,
        thread: r[10] as u32,
        stream: r[11] as u32,
        range: r[12],
        stack: r[19] as u32,
        kernel: r[13] as u32,
        words: [r[6], r[14], r[15], r[16], r[17]],
    };
    input.checked(if r[18] == 0 {
        Packet::Barrier(barrier)
    } else {
        Packet::Dispatch(as_dispatch(&barrier))
    })
}
