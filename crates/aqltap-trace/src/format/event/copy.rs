//! The record of a memory copy.

use super::{Previous, pair};
use crate::format::bytes::{ByteReader, ByteWriter};
use crate::format::record::Record;
use crate::model::{Direction, MemoryCopy};

pub type PreviousCopy = Previous<20>;

/// One record of a memory copy. Each copy is recorded in full twice: when it is submitted, and when
/// it has finished.
pub struct CopyEvent {
    pub copy: MemoryCopy,
    pub finished: bool,
}

impl Record for CopyEvent {
    type State = PreviousCopy;

    fn max_len(&self) -> usize {
        PreviousCopy::MAX_LEN
    }

    fn encode(&self, state: &mut PreviousCopy, out: &mut ByteWriter<'_>) {
        let c = &self.copy;
        let [d0, d1, d2, d3, d4] = c.dependencies;
        // A copy that was only just submitted has no times yet. Its record repeats those of the
        // previous record, since unchanged numbers take no bytes, and the decoder ignores them.
        let (start, duration) = match self.finished {
            true => (c.start_ns, c.end_ns.wrapping_sub(c.start_ns)),
            false => (state.0[3], state.0[4]),
        };
        let fields = [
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
            c.stack.into(),
        ];
        state.encode(fields, out);
    }
}

pub fn decode_copy(mut input: ByteReader<'_>, state: &mut PreviousCopy) -> Option<CopyEvent> {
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
        direction: Direction::ALL
            .get(r[8] as usize)
            .copied()
            .unwrap_or_default(),
        source: r[9] as u32,
        destination: (r[9] >> 32) as u32,
        stream: r[10] as u32,
        thread: r[11] as u32,
        range: r[12],
        stack: r[19] as u32,
        suspect: r[13] != 0,
        dependencies: [r[14], r[15], r[16], r[17], r[18]],
    };
    input.checked(CopyEvent { copy, finished })
}
