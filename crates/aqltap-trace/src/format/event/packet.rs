//! Barriers, and dispatches that are in flight.

use super::{Row, pair};
use crate::format::bytes::{In, Out};
use crate::format::record::Record;
use crate::model::{Barrier, Dispatch, Packet};

pub type PacketRow = Row<19>;

/// A dispatch in flight is stored as a barrier is, with its own fields in the five words.
fn as_barrier(d: &Dispatch) -> Barrier {
    let [x, y, z] = d.workgroup.map(u32::from);
    let words = [
        d.id,
        d.grid[0].into(),
        pair(d.grid[1], d.grid[2]),
        pair(x | y << 16, z),
        pair(d.lds, d.scratch),
    ];
    let Dispatch {
        queue,
        sequence,
        kernel,
        thread,
        stream,
        correlation,
        range,
        flags,
        ..
    } = *d;
    let Dispatch {
        header,
        setup,
        signal,
        submit_ns,
        start_ns,
        end_ns,
        ..
    } = *d;
    Barrier {
        queue,
        sequence,
        kernel,
        thread,
        stream,
        correlation,
        range,
        flags,
        header,
        setup,
        words,
        signal,
        submit_ns,
        start_ns,
        end_ns,
    }
}

fn as_dispatch(b: &Barrier) -> Dispatch {
    let [id, x, yz, workgroup, memory] = b.words;
    let Barrier {
        queue,
        sequence,
        kernel,
        thread,
        stream,
        correlation,
        range,
        flags,
        ..
    } = *b;
    let Barrier {
        header,
        setup,
        signal,
        submit_ns,
        start_ns,
        end_ns,
        ..
    } = *b;
    Dispatch {
        id,
        queue,
        sequence,
        kernel,
        thread,
        stream,
        correlation,
        range,
        flags,
        header,
        setup,
        workgroup: [0, 16, 32].map(|shift| (workgroup >> shift) as u16),
        grid: [x as u32, yz as u32, (yz >> 32) as u32],
        lds: memory as u32,
        scratch: (memory >> 32) as u32,
        signal,
        submit_ns,
        start_ns,
        end_ns,
    }
}

impl Record for Packet {
    type State = PacketRow;

    fn max_len(&self) -> usize {
        PacketRow::MAX_LEN
    }

    fn encode(&self, state: &mut PacketRow, out: &mut Out<'_>) {
        let (b, is_dispatch) = match self {
            Packet::Dispatch(dispatch) => (as_barrier(dispatch), 1),
            Packet::Barrier(barrier) => (*barrier, 0),
        };
        let row = [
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
        ];
        state.encode(row, out);
    }
}

pub fn decode_packet(input: &mut In<'_>, state: &mut PacketRow) -> Option<Packet> {
    let r = state.decode(input);
    let barrier = Barrier {
        submit_ns: r[0],
        sequence: r[1],
        start_ns: r[2],
        end_ns: r[2].wrapping_add(r[3]),
        signal: r[4],
        correlation: r[5],
        queue: r[7] as u32,
        flags: crate::model::Flags::from_bits_retain(r[8] as u32),
        header: r[9] as u16,
        setup: (r[9] >> 16) as u16,
        thread: r[10] as u32,
        stream: r[11] as u32,
        range: r[12],
        kernel: r[13] as u32,
        words: [r[6], r[14], r[15], r[16], r[17]],
    };
    input.checked(if r[18] == 0 {
        Packet::Barrier(barrier)
    } else {
        Packet::Dispatch(as_dispatch(&barrier))
    })
}
