//! Barriers, calls, copies and markers. Each is a row of numbers, of which only those that differ
//! from the chunk's previous row are stored.

use super::bytes::{In, MAX_UINT, Out, cut};
use super::record::{MAIN, Record};
use crate::model::{Barrier, Call, Direction, Dispatch, Domain, Mark, MemoryCopy, Packet, Range};

/// A marker's text and a call's arguments are cut at this many bytes.
pub const MAX_TEXT: usize = 1 << 20;

/// The previous row.
pub struct Row<const N: usize>([u64; N]);

impl<const N: usize> Default for Row<N> {
    fn default() -> Self {
        Self([0; N])
    }
}

impl<const N: usize> Row<N> {
    const MAX_LEN: usize = (N + 1) * MAX_UINT;

    #[inline(always)]
    fn encode(&mut self, row: [u64; N], out: &mut Out<'_>) {
        let mask = (0..N).fold(0, |mask, i| mask | u32::from(row[i] != self.0[i]) << i);
        out.uint(mask);
        for (new, old) in row.into_iter().zip(&mut self.0) {
            if new != *old {
                out.delta(new, *old);
                *old = new;
            }
        }
    }

    #[inline(always)]
    fn decode(&mut self, input: &mut In<'_>) -> [u64; N] {
        let mask = input.uint();
        for (i, value) in self.0.iter_mut().enumerate() {
            if mask >> i & 1 != 0 {
                *value = input.delta(*value);
            }
        }
        self.0
    }
}

pub type PacketRow = Row<19>;

fn pair(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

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
            b.flags.into(),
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
        flags: r[8] as u32,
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

pub type CallRow = Row<9>;

impl Record for Call<'_> {
    type State = CallRow;

    #[inline(always)]
    fn max_len(&self) -> usize {
        CallRow::MAX_LEN + self.args.len().min(MAX_TEXT)
    }

    #[inline(always)]
    fn encode(&self, state: &mut CallRow, out: &mut Out<'_>) {
        let args = cut(self.args, MAX_TEXT);
        let row = [
            self.start_ns,
            self.end_ns.wrapping_sub(self.start_ns),
            self.correlation,
            self.api.into(),
            self.result,
            args.len() as u64,
            self.domain.0.into(),
            self.thread.into(),
            self.range,
        ];
        state.encode(row, out);
        if !args.is_empty() {
            out.raw(args);
        }
    }
}

#[inline]
pub fn decode_call<'a>(mut input: In<'a>, state: &mut CallRow) -> Option<Call<'a>> {
    let [
        start_ns,
        duration,
        correlation,
        api,
        result,
        len,
        domain,
        thread,
        range,
    ] = state.decode(&mut input);
    let args = input.take(len).rest();
    input.checked(Call {
        domain: Domain(domain as u8),
        api: api as u32,
        thread: thread as u32,
        correlation,
        range,
        start_ns,
        end_ns: start_ns.wrapping_add(duration),
        result,
        args,
    })
}

pub type CopyRow = Row<19>;

const DIRECTIONS: [Direction; 5] = [
    Direction::Unknown,
    Direction::HostToHost,
    Direction::HostToDevice,
    Direction::DeviceToHost,
    Direction::DeviceToDevice,
];

/// A copy is recorded whole when it is submitted, and again when it has finished.
pub struct CopyEvent {
    pub copy: MemoryCopy,
    pub finished: bool,
}

impl Record for CopyEvent {
    type State = CopyRow;

    fn max_len(&self) -> usize {
        CopyRow::MAX_LEN
    }

    fn encode(&self, state: &mut CopyRow, out: &mut Out<'_>) {
        let c = &self.copy;
        let [d0, d1, d2, d3, d4] = c.dependencies;
        // A submission repeats the previous times, which costs nothing.
        let (start, duration) = match self.finished {
            true => (c.start_ns, c.end_ns.wrapping_sub(c.start_ns)),
            false => (state.0[3], state.0[4]),
        };
        let row = [
            self.finished.into(),
            c.id,
            c.submit_ns,
            start,
            duration,
            c.correlation,
            c.signal,
            c.bytes,
            c.direction as u64,
            pair(c.source, c.destination),
            c.stream.into(),
            c.thread.into(),
            c.range,
            c.suspect.into(),
            d0,
            d1,
            d2,
            d3,
            d4,
        ];
        state.encode(row, out);
    }
}

pub fn decode_copy(mut input: In<'_>, state: &mut CopyRow) -> Option<CopyEvent> {
    let r = state.decode(&mut input);
    let finished = r[0] != 0;
    let (start_ns, end_ns) = if finished {
        (r[3], r[3].wrapping_add(r[4]))
    } else {
        (0, 0)
    };
    let copy = MemoryCopy {
        id: r[1],
        submit_ns: r[2],
        start_ns,
        end_ns,
        correlation: r[5],
        signal: r[6],
        bytes: r[7],
        direction: DIRECTIONS.get(r[8] as usize).copied().unwrap_or_default(),
        source: r[9] as u32,
        destination: (r[9] >> 32) as u32,
        stream: r[10] as u32,
        thread: r[11] as u32,
        range: r[12],
        suspect: r[13] != 0,
        dependencies: [r[14], r[15], r[16], r[17], r[18]],
    };
    input.checked(CopyEvent { copy, finished })
}

pub type MarkerRow = Row<6>;

const OPENED: u8 = 1;
const MARK: u8 = 2;

/// A record of the marker stream. The encoder borrows what the decoder owns.
pub enum Marker<M, R> {
    Mark(M),
    Opened(R),
    Closed { id: u64, end_ns: u64 },
}

impl Marker<&Mark, &Range> {
    fn text(&self) -> Option<&[u8]> {
        match self {
            Self::Mark(mark) => Some(cut(&mark.text, MAX_TEXT)),
            Self::Opened(range) => Some(cut(&range.text, MAX_TEXT)),
            Self::Closed { .. } => None,
        }
    }
}

impl Record for Marker<&Mark, &Range> {
    type State = MarkerRow;

    fn kind(&self) -> u8 {
        match self {
            Self::Mark(_) => MARK,
            Self::Opened(_) => OPENED,
            Self::Closed { .. } => MAIN,
        }
    }

    fn max_len(&self) -> usize {
        MarkerRow::MAX_LEN + MAX_UINT + self.text().map_or(0, <[u8]>::len)
    }

    fn encode(&self, state: &mut MarkerRow, out: &mut Out<'_>) {
        let [_, id, parent, correlation, thread, detached] = state.0;
        let row = match *self {
            Self::Mark(m) => [
                m.at_ns,
                id,
                m.range,
                m.correlation,
                m.thread.into(),
                detached,
            ],
            Self::Opened(r) => [
                r.start_ns,
                r.id,
                r.parent,
                r.correlation,
                r.thread.into(),
                r.detached.into(),
            ],
            Self::Closed { id, end_ns } => [end_ns, id, parent, correlation, thread, detached],
        };
        state.encode(row, out);
        if let Some(text) = self.text() {
            out.string(text);
        }
    }
}

/// Gives `Some(None)` for a kind that it does not know.
pub fn decode_marker(
    kind: u8,
    mut input: In<'_>,
    state: &mut MarkerRow,
) -> Option<Option<Marker<Mark, Range>>> {
    if kind > MARK {
        return Some(None);
    }
    let [at_ns, id, parent, correlation, thread, detached] = state.decode(&mut input);
    let (thread, detached) = (thread as u32, detached != 0);
    let marker = match kind {
        MARK => Marker::Mark(Mark {
            thread,
            correlation,
            range: parent,
            at_ns,
            text: input.string().to_vec(),
        }),
        OPENED => {
            let text = input.string().to_vec();
            Marker::Opened(Range {
                id,
                parent,
                thread,
                correlation,
                detached,
                start_ns: at_ns,
                end_ns: 0,
                text,
            })
        }
        _ => Marker::Closed { id, end_ns: at_ns },
    };
    input.checked(Some(marker))
}
