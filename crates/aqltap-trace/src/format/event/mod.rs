//! The records of barriers, calls, copies, markers and memory. Most are a fixed list of
//! numbers, of which only those that differ from the chunk's previous record are stored.

mod annotation;
mod call;
mod copy;
mod marker;
mod memory;
mod packet;

pub use annotation::{ANNOTATION, decode_annotation};
pub use call::{PreviousCall, decode_call};
pub use copy::{CopyEvent, PreviousCopy, decode_copy};
pub use marker::{BorrowedMarker, Marker, PreviousMarker, decode_marker, is_marker_kind};
pub use memory::{MAX_BUFFER_LEN, decode_buffer, encode_buffer};
pub use memory::{MemoryRecord, PreviousMemory, decode_memory};
pub use packet::{PreviousPacket, decode_packet};

use super::bytes::{ByteReader, ByteWriter, MAX_UINT};

/// A marker's text and a call's arguments are cut at this many bytes.
pub const MAX_TEXT: usize = 1 << 20;

/// The `N` numbers of the chunk's previous record, against which the next record is encoded.
pub struct Previous<const N: usize>([u64; N]);

impl<const N: usize> Default for Previous<N> {
    fn default() -> Self {
        Self([0; N])
    }
}

impl<const N: usize> Previous<N> {
    const MAX_LEN: usize = (N + 1) * MAX_UINT;

    #[inline(always)]
    fn encode(&mut self, fields: [u64; N], out: &mut ByteWriter<'_>) {
        let mask = (0..N).fold(0, |mask, i| mask | u32::from(fields[i] != self.0[i]) << i);
        out.uint(mask);
        for (new, old) in fields.into_iter().zip(&mut self.0) {
            if new != *old {
                out.delta(new, *old);
                *old = new;
            }
        }
    }

    #[inline(always)]
    fn decode(&mut self, input: &mut ByteReader<'_>) -> [u64; N] {
        let mask = input.uint();
        for (i, value) in self.0.iter_mut().enumerate() {
            if mask >> i & 1 != 0 {
                *value = input.delta(*value);
            }
        }
        self.0
    }
}

fn pair(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}
